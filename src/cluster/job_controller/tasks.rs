//! The work of a Job with `completions`: tasks that do not wait for each other, one to a pod.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::{Duration, JobId, Time};
use crate::runtime::{ClusterTask, Runtime, last_checkpoint, runtime};

#[derive(Clone, Default)]
pub struct Tasks {
    pub completions: u32,
    pub succeeded: u32,
    pub ready: u32,
    /// The first task that no pod has had.
    next: u32,
    /// The tasks that lost their pod, each with the work that its checkpoint kept.
    interrupted: BTreeMap<u32, Duration>,
    /// The tasks that have a pod, by the pod's serial number.
    running: FxHashMap<u32, TaskRun>,
}

#[derive(Clone)]
struct TaskRun {
    task: u32,
    /// The index of the task's pod in `Gang::pods`.
    slot: usize,
    ready_at: Time,
    is_ready: bool,
    /// The work done on the task before `ready_at`.
    done: Duration,
}

/// What has become of a pod.
pub enum PodChange {
    Ready,
    Succeeded { slot: usize },
}

impl TaskRun {
    fn due(&self, rt: &Runtime, workload: JobId) -> Time {
        if self.is_ready { self.ready_at + (runtime(rt, workload, self.task) - self.done) } else { self.ready_at }
    }

    fn plan(&self, rt: &mut Runtime, workload: JobId, pod: u32) {
        rt.at(self.due(rt, workload), ClusterTask::PodDue { workload, pod });
    }

    /// Marks the pod as not ready, and keeps its work. Returns 1 if the pod was ready, or else 0.
    fn pause(&mut self, now: Time) -> u32 {
        if self.is_ready {
            self.done += now - self.ready_at;
        }
        std::mem::take(&mut self.is_ready).into()
    }
}

impl Tasks {
    pub fn new(completions: u32) -> Tasks {
        Tasks { completions, ..Tasks::default() }
    }

    pub fn remaining(&self) -> u32 {
        self.completions - self.succeeded
    }

    pub fn has_pod(&self, pod: u32) -> bool {
        self.running.contains_key(&pod)
    }

    /// Gives a new pod the first unfinished task that has no pod.
    pub fn assign(&mut self, rt: &mut Runtime, workload: JobId, pod: u32, slot: usize, ready_at: Time) {
        let (task, done) = self.interrupted.pop_first().unwrap_or((self.next, Duration::ZERO));
        self.next = self.next.max(task + 1);
        let run = TaskRun { task, slot, ready_at, is_ready: false, done };
        run.plan(rt, workload, pod);
        self.running.insert(pod, run);
    }

    pub fn moved(&mut self, pod: u32, slot: usize) {
        self.running.entry(pod).and_modify(|run| run.slot = slot);
    }

    /// Makes the pod ready or, if it is ready, makes it succeed. `None` if a disruption has put off that change.
    pub fn advance(&mut self, rt: &mut Runtime, workload: JobId, pod: u32) -> Option<PodChange> {
        let run = self.running.get_mut(&pod).filter(|run| run.due(rt, workload) <= rt.now())?;
        if std::mem::replace(&mut run.is_ready, true) {
            (self.ready, self.succeeded) = (self.ready - 1, self.succeeded + 1);
            return self.running.remove(&pod).map(|run| PodChange::Succeeded { slot: run.slot });
        }
        self.ready += 1;
        run.plan(rt, workload, pod);
        Some(PodChange::Ready)
    }

    pub fn disrupt(&mut self, rt: &mut Runtime, workload: JobId, pod: u32, until: Time) {
        if let Some(run) = self.running.get_mut(&pod) {
            self.ready -= run.pause(rt.now());
            run.ready_at = run.ready_at.max(until);
            run.plan(rt, workload, pod);
        }
    }

    /// Removes a pod whose task is not done. Returns the work that is lost.
    pub fn interrupt(&mut self, rt: &Runtime, workload: JobId, pod: u32) -> Duration {
        let Some(mut run) = self.running.remove(&pod) else { return Duration::ZERO };
        self.ready -= run.pause(rt.now());
        let kept = last_checkpoint(rt, workload, run.done);
        self.interrupted.insert(run.task, kept);
        run.done - kept
    }
}
