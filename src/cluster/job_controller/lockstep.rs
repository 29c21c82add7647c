//! Tracks work that advances only while every pod is ready, as training does.

use crate::model::{Duration, JobId, ReclaimablePods, Time, WorkloadState};
use crate::runtime::{Runtime, last_checkpoint, runtime};

#[derive(Clone, Default)]
pub struct Lockstep {
    pub disrupted_until: Time,
    /// The work done before the current stretch of `working`.
    done: Duration,
    /// While the work advances: since when, and the slowdown factor of the pods' placement.
    working: Option<(Time, f64)>,
    /// How many entries of the workload's `reclaimablePods` have ended.
    early_ends: usize,
}

impl Lockstep {
    /// The workload's progress at the start of a resumed run.
    pub fn resumed(rt: &Runtime, workload: JobId, state: &WorkloadState) -> Lockstep {
        let mut left: u32 = state.reclaimed.iter().sum();
        let early = rt.scenario.behaviour_of(workload).reclaimable_pods.iter();
        let ended = early.map_while(|early| left.checked_sub(early.pods).map(|rest| left = rest));
        Lockstep { done: state.work_done, early_ends: ended.count(), ..Lockstep::default() }
    }

    pub fn go_on_from(&mut self, done: Duration) {
        self.done = done;
    }

    pub fn is_advancing(&self) -> bool {
        self.working.is_some()
    }

    pub fn done_by(&self, now: Time) -> Duration {
        self.done + self.working.map_or(Duration::ZERO, |(since, slowdown)| (now - since).scaled(slowdown.recip()))
    }

    /// Starts or continues the work. Returns when the next pods succeed early or, if none will, when the work ends.
    pub fn resume(&mut self, rt: &Runtime, workload: JobId, slowdown: f64) -> Time {
        self.pause(rt.now());
        self.working = Some((rt.now(), slowdown));
        let goal = self.next_early_end(rt, workload).map_or_else(|| runtime(rt, workload, 0), |early| early.after);
        rt.now() + (goal - self.done).scaled(slowdown)
    }

    /// Called at the time that `resume` returned. Returns the pods that succeed early, or `None` if the whole Job is
    /// done.
    pub fn reach_goal(&mut self, rt: &Runtime, workload: JobId) -> Option<ReclaimablePods> {
        self.pause(rt.now());
        self.next_early_end(rt, workload).inspect(|_| self.early_ends += 1)
    }

    #[inline(always)]
    fn next_early_end(&self, rt: &Runtime, workload: JobId) -> Option<ReclaimablePods> {
        let next = rt.scenario.behaviour_of(workload).reclaimable_pods.get(self.early_ends);
        next.copied().filter(|early| early.after < runtime(rt, workload, 0))
    }

    /// How many pods of the set have ended early.
    pub fn succeeded(&self, rt: &Runtime, workload: JobId, set: usize) -> u32 {
        let ended = rt.scenario.behaviour_of(workload).reclaimable_pods.iter().take(self.early_ends);
        ended.filter(|early| early.set == set).map(|early| early.pods).sum()
    }

    /// Stops the work, and returns whether the work was advancing.
    pub fn pause(&mut self, now: Time) -> bool {
        self.done = self.done_by(now);
        self.working.take().is_some()
    }

    /// Discards the work done since the last checkpoint, and returns how much that was.
    pub fn fall_back_to_checkpoint(&mut self, rt: &Runtime, workload: JobId) -> Duration {
        let kept = last_checkpoint(rt, workload, self.done);
        std::mem::replace(&mut self.done, kept) - kept
    }
}
