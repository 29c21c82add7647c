//! Work that advances only while every pod is ready, as training does.

use crate::model::{Duration, JobId, ReclaimablePods, Time, WorkloadState};
use crate::runtime::{Runtime, last_checkpoint, runtime};

#[derive(Clone, Default)]
pub struct Lockstep {
    pub disrupted_until: Time,
    done: Duration,
    /// Since when, and how many times as long the work takes where its pods are.
    working: Option<(Time, f64)>,
    /// How many entries of the workload's `reclaimablePods` have ended.
    early_ends: usize,
}

impl Lockstep {
    /// As a run finds it.
    pub fn resumed(rt: &Runtime, workload: JobId, state: &WorkloadState) -> Lockstep {
        let mut left: u32 = state.reclaimed.iter().sum();
        let early = rt.scenario.behaviour_of(workload).reclaimable_pods.iter();
        let ended = early.map_while(|early| left.checked_sub(early.pods).map(|rest| left = rest));
        Lockstep { done: state.work_done, early_ends: ended.count(), ..Lockstep::default() }
    }

    pub fn done_by(&self, now: Time) -> Duration {
        self.done + self.working.map_or(Duration::ZERO, |(since, slowdown)| (now - since).scaled(slowdown.recip()))
    }

    /// Returns when the work ends, or that of some pods does.
    pub fn resume(&mut self, rt: &Runtime, workload: JobId, slowdown: f64) -> Time {
        self.working = Some((rt.now(), slowdown));
        let goal = self.next_early_end(rt, workload).map_or_else(|| runtime(rt, workload, 0), |early| early.after);
        rt.now() + (goal - self.done).scaled(slowdown)
    }

    /// At the time that `resume` gave: the pods that end, or `None` if all do.
    pub fn reach_goal(&mut self, rt: &Runtime, workload: JobId) -> Option<ReclaimablePods> {
        self.pause(rt.now());
        self.next_early_end(rt, workload).inspect(|_| self.early_ends += 1)
    }

    fn next_early_end(&self, rt: &Runtime, workload: JobId) -> Option<ReclaimablePods> {
        let next = rt.scenario.behaviour_of(workload).reclaimable_pods.get(self.early_ends);
        next.copied().filter(|early| early.after < runtime(rt, workload, 0))
    }

    /// How many pods of the set have ended early.
    pub fn succeeded(&self, rt: &Runtime, workload: JobId, set: usize) -> u32 {
        let ended = rt.scenario.behaviour_of(workload).reclaimable_pods.iter().take(self.early_ends);
        ended.filter(|early| early.set == set).map(|early| early.pods).sum()
    }

    /// Returns whether it was working.
    pub fn pause(&mut self, now: Time) -> bool {
        self.done = self.done_by(now);
        self.working.take().is_some()
    }

    /// Returns the work that is lost.
    pub fn fall_back_to_checkpoint(&mut self, rt: &Runtime, workload: JobId) -> Duration {
        let kept = last_checkpoint(rt, workload, self.done);
        std::mem::replace(&mut self.done, kept) - kept
    }
}
