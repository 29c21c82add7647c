//! The pods of one start of a Job, and the work that they get done.

mod resize;

use std::sync::Arc;

use smallvec::SmallVec;

use super::failures::Failures;
use super::lockstep::Lockstep;
use super::slowdown::slowdown;
use super::tasks::{PodChange, Tasks};
use crate::cluster::kube_scheduler::unplaced::{KindId, LinePosition};
use crate::cluster::nodes::NodeRef;
use crate::model::{
    Admission, Completion, Dist, Duration, JobId, Note, Purpose, Reaction, Scenario, StartupPer, Time,
    TopologyAssignment,
};
use crate::runtime::{ClusterTask, JobReport, KueueTask, Runtime, startup};

/// One pod on its node or, in lockstep and in a cluster without nodes, all pods of a set.
#[derive(Clone, Copy)]
pub struct PodBatch {
    pub node: Option<NodeRef>,
    pub set: u32,
    /// Distinguishes this entry from the workload's other pods, across all starts.
    pub serial: u32,
    /// When the pod gets its node. In the future for a pod that waits for its preemption victims to leave.
    pub bound_at: Time,
    ready_at: Time,
}

pub type PodList = SmallVec<[PodBatch; 1]>;

/// The pods of one pod set that have no node.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub pods: u32,
    /// The kind in whose scheduling queue the pods wait, if they are queued.
    pub line: Option<KindId>,
    /// How many pods the Job controller has yet to create. They are not counted in `pods`.
    pub missing: u32,
}

pub enum GangWork {
    Lockstep(Lockstep),
    Tasks(Box<Tasks>),
}

/// The pods of one start of a Job. The work done and the count of failed pods carry over to the next start.
pub struct Gang {
    pub workload: JobId,
    pub start: u32,
    pub admission: Arc<Admission>,
    /// Incremented to make any scheduled `AllReady` or `WorkDone` stale.
    pub version: u32,
    /// The position of the gang's first pending pod in kube-scheduler's queue.
    pub turn: LinePosition,
    pub waiting: SmallVec<[Waiting; 1]>,
    pub pods: PodList,
    /// The pods that are lost and have yet to fail: the time at which each fails, and its pod set.
    pub failing: Vec<(Time, u32)>,
    pub failures: Failures,
    pub stopped: bool,
    pub outcome: Option<Completion>,
    pub work: GangWork,
    /// A `ClusterTask::Sync` is scheduled for this Job.
    pub sync_due: bool,
    pub is_resubmitted: bool,
    pub is_elastic: bool,
    /// How many pods the gang needs at present.
    size: u32,
    serials: u32,
    pub startup: Dist,
    /// Start-up draws made, replacements included.
    pods_started: u64,
    /// How many times the gang has lost pods. Keys the shared start-up draw under `startupPer: workload`.
    losses: u64,
    /// When the latest report reaches Kueue. No later report may arrive before then, even under random delays.
    last_report: Time,
}

/// How many pods of a set the Job wants now.
#[inline(always)]
fn needed(rt: &Runtime, workload: JobId, work: &GangWork, set: usize) -> u32 {
    match work {
        GangWork::Lockstep(work) => rt.pod_count(workload, set) - work.succeeded(rt, workload, set),
        GangWork::Tasks(tasks) => rt.pod_count(workload, set).min(tasks.remaining()),
    }
}

impl Gang {
    /// A gang whose pods are all yet to be created. `before` is the gang of the Job's previous start, whose
    /// work is taken over. With `failing`,
    /// the pods never become ready.
    #[inline(always)]
    pub fn new(
        rt: &Runtime,
        workload: JobId,
        start: u32,
        admission: Arc<Admission>,
        failing: bool,
        before: Option<&mut Gang>,
    ) -> Gang {
        let (version, serials, failures, is_resubmitted) = before.as_ref().map_or_else(Default::default, |before| {
            (before.version + 1, before.serials, before.failures, before.is_resubmitted)
        });
        let mut work = before
            .map(|before| std::mem::replace(&mut before.work, GangWork::Lockstep(Lockstep::default())))
            .unwrap_or_else(|| {
                let tasks = rt.scenario.behaviour_of(workload).completions.map(|count| Box::new(Tasks::new(count)));
                tasks.map_or_else(|| GangWork::Lockstep(Lockstep::default()), GangWork::Tasks)
            });
        if let GangWork::Lockstep(work) = &mut work {
            work.disrupted_until = Time::ZERO;
        }
        let sets = admission.pod_sets.iter().enumerate();
        let sizes = sets.map(|(index, set)| set.pods.min(needed(rt, workload, &work, index)));
        let mut waiting = SmallVec::<[_; 1]>::new();
        for missing in sizes {
            waiting.push(Waiting { pods: 0, line: None, missing });
        }
        Gang {
            workload,
            start,
            version,
            turn: LinePosition::default(),
            size: waiting.iter().map(|set| set.missing).sum(),
            waiting,
            admission,
            pods: SmallVec::new(),
            failing: Vec::new(),
            failures,
            stopped: false,
            outcome: None,
            work,
            sync_due: false,
            is_resubmitted,
            is_elastic: rt.scenario.behaviour_of(workload).elastic,
            serials,
            startup: if failing { Dist::NEVER } else { startup(rt, workload, start) },
            pods_started: 0,
            losses: 0,
            last_report: Time::ZERO,
        }
    }

    /// Makes a new Job go on from `done`. Its version and its pods are numbered apart from those of an earlier Job on
    /// this cluster, whose tasks and terminating pods may still be there.
    pub fn follow_earlier_job(&mut self, done: Duration) {
        (self.version, self.serials) = (self.start << 16, self.start << 20);
        if let GangWork::Lockstep(work) = &mut self.work {
            work.go_on_from(done);
        }
    }

    pub fn assignment_of(&self, scenario: &Scenario, set: usize) -> Option<&TopologyAssignment> {
        self.admission.topology.iter().find(|each| each.pod_set == scenario.shape_of(self.workload).pod_sets[set].name)
    }

    /// Records that `pods` pods of a set are placed, and begin their start-up at `bound_at`.
    #[inline]
    pub fn placed(&mut self, rt: &mut Runtime, set: usize, pods: u32, node: Option<NodeRef>, bound_at: Time) {
        let (entries, each) = if matches!(self.work, GangWork::Tasks(_)) { (pods, 1) } else { (1, pods) };
        for _ in 0..entries {
            let (serial, ready_at) = (self.serials, bound_at + self.draw_startup(rt, each));
            if let GangWork::Tasks(tasks) = &mut self.work {
                tasks.assign(rt, self.workload, serial, self.pods.len(), ready_at);
            }
            self.serials = serial.wrapping_add(1);
            self.pods.push(PodBatch { node, set: set as u32, serial, bound_at, ready_at });
        }
        self.waiting[set].pods -= pods;
    }

    /// Draws the time until the slowest of `pods` new pods is ready.
    #[inline(always)]
    fn draw_startup(&mut self, rt: &Runtime, pods: u32) -> Duration {
        let (rng, first) = (rt.rng(Purpose::Startup, self.workload).nth(self.start), self.pods_started);
        self.pods_started += u64::from(pods);
        match rt.scenario.behaviour_of(self.workload).startup_per {
            StartupPer::Pod if self.startup.is_random() => {
                (first..self.pods_started).map(|pod| rng.part(pod).span(self.startup)).max().unwrap_or_default()
            }
            _ => rng.part(self.losses).span(self.startup),
        }
    }

    fn unplaced(&self) -> u32 {
        self.waiting.iter().map(|set| set.pods + set.missing).sum::<u32>() + self.failing.len() as u32
    }

    /// Reports how many pods are placed and, for lockstep work with all pods placed, schedules `AllReady`.
    #[inline(always)]
    pub fn review(&mut self, rt: &mut Runtime) {
        rt.note(Note::Placed { workload: self.workload, placed: self.size - self.unplaced(), pods: self.size });
        if rt.scenario.settings.tracks_scheduling() {
            self.report_scheduling(rt);
        }
        self.plan_readiness(rt);
    }

    /// Tells Kueue whether every pod has a node or has succeeded. Kueue watches the pods for this, so the Job
    /// controller adds no delay.
    #[cold]
    pub fn report_scheduling(&self, rt: &mut Runtime) {
        let (workload, start) = (self.workload, self.start);
        let report = |are_all| KueueTask::JobChanged { workload, start, report: JobReport::Scheduled(are_all) };
        let succeeded = if let GangWork::Tasks(tasks) = &self.work { tasks.succeeded } else { 0 };
        let bound_at = match self.unplaced() <= succeeded {
            true => self.pods.iter().map(|pods| pods.bound_at).fold(rt.now(), Time::max),
            false => Time::NEVER,
        };
        if bound_at > rt.now() {
            rt.at(rt.now(), report(false));
        }
        rt.at(bound_at, report(true));
    }

    #[inline]
    fn plan_readiness(&mut self, rt: &mut Runtime) {
        self.version += 1;
        if let (GangWork::Lockstep(_), 0) = (&self.work, self.unplaced()) {
            rt.at(self.ready_at(), ClusterTask::AllReady { workload: self.workload, version: self.version });
        }
        // An elastic job works on while its new pods start.
        if self.is_elastic && matches!(&self.work, GangWork::Lockstep(work) if work.is_advancing()) {
            self.resume_work(rt);
        }
    }

    /// When the placed pods will all be ready.
    pub fn ready_at(&self) -> Time {
        let disrupted_until = if let GangWork::Lockstep(work) = &self.work { work.disrupted_until } else { Time::ZERO };
        self.pods.iter().map(|pods| pods.ready_at).fold(disrupted_until, Time::max)
    }

    #[inline(always)]
    pub fn begin_work(&mut self, rt: &mut Runtime) {
        if self.is_elastic {
            return self.begin_elastic_work(rt);
        }
        self.report(rt, JobReport::Ready);
        self.resume_work(rt);
    }

    #[inline]
    fn resume_work(&mut self, rt: &mut Runtime) {
        if let GangWork::Lockstep(work) = &mut self.work {
            let nodes = self.pods.iter().filter_map(|pods| Some(pods.node?.id()));
            let goal = work.resume(rt, self.workload, slowdown(rt.scenario, self.workload, nodes));
            rt.at(goal, ClusterTask::WorkDone { workload: self.workload, version: self.version });
        }
    }

    /// Handles `ClusterTask::WorkDone`. Returns the pods that have succeeded, which leave their nodes at once.
    pub fn work_done(&mut self, rt: &mut Runtime) -> PodList {
        let GangWork::Lockstep(work) = &mut self.work else { return PodList::new() };
        let Some(early) = work.reach_goal(rt, self.workload) else { return self.succeed(rt) };
        let (set, pods) = (early.set as u32, work.succeeded(rt, self.workload, early.set));
        self.report(rt, JobReport::Reclaimable { set, pods });
        self.size -= early.pods;
        let mut counted = 0;
        let ended = self.extract(|each| {
            counted += u32::from(each.set == set);
            each.set == set && each.node.is_some() && counted <= early.pods
        });
        self.resume_work(rt);
        ended
    }

    /// The pod of a task becomes ready or succeeds. Returns the pods that leave their nodes.
    #[inline(never)]
    pub fn pod_due(&mut self, rt: &mut Runtime, pod: u32) -> PodList {
        let GangWork::Tasks(tasks) = &mut self.work else { return PodList::new() };
        let Some(PodChange::Succeeded { slot }) = tasks.advance(rt, self.workload, pod) else {
            self.ask_for_sync(rt);
            return PodList::new();
        };
        // A resubmitted Job begins its tasks again, perhaps for ever, so those tasks must not put off a stall.
        if !self.is_resubmitted {
            rt.progress(Duration::ZERO);
        }
        if tasks.remaining() == 0 {
            self.report(rt, JobReport::Ready);
            return self.succeed(rt);
        }
        let ended = self.pods.swap_remove(slot);
        self.pods.get(slot).inspect(|moved| tasks.moved(moved.serial, slot));
        if tasks.remaining() < self.size {
            self.size -= 1;
        } else {
            self.waiting[0].missing += 1;
        }
        self.failures.pod_succeeded();
        self.ask_for_sync(rt);
        PodList::from_buf([ended])
    }

    fn succeed(&mut self, rt: &mut Runtime) -> PodList {
        self.outcome = Some(Completion::Succeeded);
        self.report(rt, JobReport::Finished(Completion::Succeeded));
        self.end()
    }

    /// Stops the gang and returns its pods, which begin to terminate. No pod counts as failed.
    pub fn stop(&mut self, rt: &mut Runtime) -> PodList {
        let pods = self.end();
        self.lose_work(rt, &pods);
        pods
    }

    /// Stops the gang with none of its work lost, and returns its pods.
    pub fn end(&mut self) -> PodList {
        self.stopped = true;
        self.version += 1;
        std::mem::take(&mut self.pods)
    }

    pub fn disrupt(&mut self, rt: &mut Runtime, until: Time) {
        let Some(first) = self.pods.first() else { return };
        match &mut self.work {
            GangWork::Lockstep(work) => work.disrupted_until = work.disrupted_until.max(until),
            GangWork::Tasks(tasks) => tasks.disrupt(rt, self.workload, first.serial, until),
        }
        self.interrupt(rt);
        self.plan_readiness(rt);
    }

    /// Removes and returns the pods that `is_lost` selects. The pods stop being ready at once, and fail at `fail_at`.
    pub fn lose_pods(&mut self, rt: &mut Runtime, fail_at: Time, is_lost: impl FnMut(&PodBatch) -> bool) -> PodList {
        let lost = self.extract(is_lost);
        if !lost.is_empty() {
            self.failing.extend(lost.iter().map(|pods| (fail_at, pods.set)));
            self.losses += 1;
            self.interrupt(rt);
            self.lose_work(rt, &lost);
            self.review(rt);
            rt.at(fail_at, ClusterTask::PodsFail { workload: self.workload, start: self.start });
        }
        lost
    }

    fn extract(&mut self, mut is_taken: impl FnMut(&PodBatch) -> bool) -> PodList {
        let (taken, kept) = std::mem::take(&mut self.pods).into_iter().partition(&mut is_taken);
        self.pods = kept;
        if let GangWork::Tasks(tasks) = &mut self.work {
            for (slot, pods) in self.pods.iter().enumerate() {
                tasks.moved(pods.serial, slot);
            }
        }
        taken
    }

    /// Reacts to a pod that has stopped being ready: pauses lockstep work, or has the Job controller recount tasks.
    fn interrupt(&mut self, rt: &mut Runtime) {
        match &mut self.work {
            GangWork::Lockstep(work) => {
                if work.pause(rt.now()) {
                    self.report(rt, JobReport::NotReady);
                }
            }
            GangWork::Tasks(_) => self.ask_for_sync(rt),
        }
    }

    fn lose_work(&mut self, rt: &mut Runtime, gone: &[PodBatch]) {
        let workload = self.workload;
        let lost = match &mut self.work {
            GangWork::Lockstep(work) => {
                work.pause(rt.now());
                work.fall_back_to_checkpoint(rt, workload)
            }
            // Divide by the number of pods, to express the loss as run time of the whole Job.
            GangWork::Tasks(tasks) => {
                let lost = gone.iter().map(|pods| tasks.interrupt(rt, workload, pods.serial));
                Duration(lost.fold(Duration::ZERO, |sum, lost| sum + lost).0 / i64::from(self.size.max(1)))
            }
        };
        if lost > Duration::ZERO {
            // The run must not end before its last loss of work, even if Kueue never sees that loss.
            rt.keep_open();
            rt.note(Note::WorkLost { workload, lost });
        }
    }

    /// Schedules a sync of the Job, unless one is due. The Job controller batches pod changes: the first change opens a
    /// window, and the sync comes when the window ends.
    pub fn ask_for_sync(&mut self, rt: &mut Runtime) {
        if !self.sync_due {
            let sync = ClusterTask::Sync { workload: self.workload, start: self.start };
            self.sync_due = rt.react(Reaction::JobStatus, Some(self.workload), sync);
        }
    }

    fn report(&mut self, rt: &mut Runtime, report: JobReport) {
        let time = rt.reaction_time(Reaction::JobStatus, Some(self.workload));
        self.report_at(rt, time, report);
    }

    #[inline]
    pub fn report_at(&mut self, rt: &mut Runtime, time: Time, report: JobReport) {
        if time != Time::NEVER {
            self.last_report = self.last_report.max(time);
            rt.at(self.last_report, KueueTask::JobChanged { workload: self.workload, start: self.start, report });
        }
    }
}
