//! The pods of one start of a Job, and the work that they get done.

use std::sync::Arc;

use smallvec::SmallVec;

use super::nodes::NodeRef;
use super::slowdown::slowdown;
use super::unplaced::{KindId, Turn};
use crate::model::{
    Admission, Dist, Note, Purpose, Reaction, Scenario, Span, StartupPer, Time, TopologyAssignment, WorkloadId,
};
use crate::runtime::{ClusterTask, JobReport, KueueTask, Runtime, runtime, startup};

/// One pod on its node or, in a cluster without nodes, all pods of a set.
#[derive(Clone, Copy)]
pub struct Pods {
    pub node: Option<NodeRef>,
    pub set: u32,
    ready_at: Time,
}

/// The pods of one pod set that have no node.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub pods: u32,
    /// The line that they are in, if any.
    pub line: Option<KindId>,
}

pub struct Gang {
    pub workload: WorkloadId,
    pub start: u32,
    pub admission: Arc<Admission>,
    /// Rises whenever a planned `AllReady` or `WorkDone` stops being true.
    pub version: u32,
    /// Its first waiting pod's place in line.
    pub turn: Turn,
    pub waiting: SmallVec<[Waiting; 1]>,
    pub pods: SmallVec<[Pods; 1]>,
    pub stopped: bool,
    pub succeeded: bool,
    pub(super) progress: Progress,
}

/// How far the start-up and the work have come.
pub struct Progress {
    startup: Dist,
    /// Start-up draws made, replacements included.
    pods_started: u64,
    /// Keys the gang's one draw under `startupPer: workload`.
    losses: u64,
    disrupted_until: Time,
    done: Span,
    working_since: Option<Time>,
    /// How many times as long the work takes where its pods now are.
    slowdown: f64,
    /// Keeps the Job's reports in order under random delays.
    last_report: Time,
}

impl Gang {
    pub fn new(
        rt: &Runtime,
        workload: WorkloadId,
        start: u32,
        admission: Arc<Admission>,
        failing: bool,
        before: Option<&Gang>,
    ) -> Gang {
        Gang {
            workload,
            start,
            version: before.map_or(0, |before| before.version + 1),
            turn: Turn::default(),
            waiting: admission.pod_sets.iter().map(|set| Waiting { pods: set.pods, line: None }).collect(),
            admission,
            pods: SmallVec::new(),
            stopped: false,
            succeeded: false,
            progress: Progress {
                startup: if failing { Dist::NEVER } else { startup(rt, workload, start) },
                pods_started: 0,
                losses: 0,
                disrupted_until: Time::ZERO,
                done: before.map_or(Span::ZERO, |before| before.progress.done),
                working_since: None,
                slowdown: 1.0,
                last_report: Time::ZERO,
            },
        }
    }

    pub fn assignment_of(&self, scenario: &Scenario, set: usize) -> Option<&TopologyAssignment> {
        self.admission.topology.iter().find(|each| each.pod_set == scenario.shape_of(self.workload).pod_sets[set].name)
    }

    /// So many pods of a set have found their place, and begin to start.
    pub fn placed(&mut self, rt: &Runtime, set: usize, pods: u32, node: Option<NodeRef>) {
        let dice = rt.dice(Purpose::Startup, self.workload).nth(self.start);
        let progress = &mut self.progress;
        let startup = match rt.scenario.behaviour_of(self.workload).startup_per {
            StartupPer::Pod if progress.startup.is_random() => {
                let first = progress.pods_started;
                (first..first + u64::from(pods))
                    .map(|pod| dice.part(pod).span(progress.startup))
                    .max()
                    .unwrap_or_default()
            }
            _ => dice.part(progress.losses).span(progress.startup),
        };
        progress.pods_started += u64::from(pods);
        self.waiting[set].pods -= pods;
        self.pods.push(Pods { node, set: set as u32, ready_at: rt.now() + startup });
    }

    /// Tells how placing went, and plans for when the last pod will be ready.
    pub fn review(&mut self, rt: &mut Runtime) {
        let pods = self.admission.pods();
        let placed = pods - self.waiting.iter().map(|set| set.pods).sum::<u32>();
        rt.note(Note::Placed { workload: self.workload, placed, pods });
        self.plan_readiness(rt);
    }

    fn plan_readiness(&mut self, rt: &mut Runtime) {
        self.version += 1;
        if self.waiting.iter().all(|set| set.pods == 0) {
            let ready_at = self.pods.iter().map(|pods| pods.ready_at).fold(self.progress.disrupted_until, Time::max);
            rt.at(ready_at, ClusterTask::AllReady { workload: self.workload, version: self.version });
        }
    }

    pub fn begin_work(&mut self, rt: &mut Runtime) {
        self.progress.working_since = Some(rt.now());
        self.report(rt, JobReport::Ready);
        let nodes = self.pods.iter().filter_map(|pods| Some(pods.node?.id()));
        self.progress.slowdown = slowdown(rt.scenario, self.workload, nodes);
        let left = (runtime(rt, self.workload) - self.progress.done).scaled(self.progress.slowdown);
        rt.at(rt.now() + left, ClusterTask::WorkDone { workload: self.workload, version: self.version });
    }

    /// Returns the pods, which leave their nodes at once.
    pub fn succeed(&mut self, rt: &mut Runtime) -> SmallVec<[Pods; 1]> {
        (self.succeeded, self.stopped) = (true, true);
        self.report(rt, JobReport::Succeeded);
        std::mem::take(&mut self.pods)
    }

    /// Returns the pods, which begin to terminate.
    pub fn stop(&mut self, rt: &mut Runtime) -> SmallVec<[Pods; 1]> {
        self.stopped = true;
        self.version += 1;
        self.pause(rt.now());
        self.fall_back_to_checkpoint(rt);
        std::mem::take(&mut self.pods)
    }

    pub fn disrupt(&mut self, rt: &mut Runtime, until: Time) {
        if !self.pods.is_empty() {
            self.progress.disrupted_until = self.progress.disrupted_until.max(until);
            self.interrupt(rt);
            self.plan_readiness(rt);
        }
    }

    /// Pods whose node is gone are replaced by waiting ones, which queue from `turn`.
    pub fn lose_pods(&mut self, rt: &mut Runtime, turn: Turn, is_lost: impl Fn(&Pods) -> bool) {
        if self.waiting.iter().all(|set| set.pods == 0) {
            self.turn = turn;
        }
        for lost in self.pods.iter().filter(|pods| is_lost(pods)) {
            self.waiting[lost.set as usize].pods += 1;
        }
        self.pods.retain(|pods| !is_lost(pods));
        self.progress.losses += 1;
        self.interrupt(rt);
        self.fall_back_to_checkpoint(rt);
        self.review(rt);
    }

    fn interrupt(&mut self, rt: &mut Runtime) {
        if self.progress.working_since.is_some() {
            self.pause(rt.now());
            self.report(rt, JobReport::NotReady);
        }
    }

    fn pause(&mut self, now: Time) {
        if let Some(since) = self.progress.working_since.take() {
            self.progress.done += (now - since).scaled(self.progress.slowdown.recip());
        }
    }

    fn fall_back_to_checkpoint(&mut self, rt: &mut Runtime) {
        let dice = rt.dice(Purpose::Checkpoint, self.workload);
        let every = rt.scenario.behaviour_of(self.workload).checkpoint.map_or(Span::NEVER, |every| dice.span(every));
        let lost = Span(self.progress.done.0.checked_rem(every.0).unwrap_or(0));
        if lost > Span::ZERO {
            self.progress.done = self.progress.done - lost;
            rt.note(Note::WorkLost { workload: self.workload, lost });
        }
    }

    fn report(&mut self, rt: &mut Runtime, report: JobReport) {
        let time = rt.reaction_time(Reaction::JobStatus, Some(self.workload), rt.scenario.latency.job_status);
        if time != Time::NEVER {
            self.progress.last_report = self.progress.last_report.max(time);
            rt.at(
                self.progress.last_report,
                KueueTask::JobChanged { workload: self.workload, start: self.start, report },
            );
        }
    }
}
