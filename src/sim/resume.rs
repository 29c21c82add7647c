//! Resumes a run from a cluster's state, and captures that state in the middle of a run.

use super::Site;
use crate::kueue::Shortcuts;
use crate::model::{
    ClusterState, Duration, Ended, Ending, Halt, JobId, PodsCondition, Scenario, SharedSort, Sink, Table, Time,
};

/// Runs from `state` to the scenario's end, or until `enough` returns true.
///
/// The timeline begins with the events that bring each workload to where it stands, all at time zero.
pub fn resume(
    scenario: &Scenario,
    state: &ClusterState,
    seed: u64,
    sink: &mut dyn Sink,
    enough: impl Fn() -> bool,
) -> Result<Ending, Halt> {
    if !scenario.workers.is_empty() {
        return super::fleet::run(scenario, Some(state), seed, sink, Shortcuts::All, &enough);
    }
    let mut site = Site::new(scenario, seed, sink, Shortcuts::All);
    site.resume(state);
    loop {
        match site.step()? {
            Some(ending) => return Ok(ending),
            None if enough() => {
                let (time, last_progress) = (site.rt.shared.last_event, site.rt.shared.last_progress);
                return Ok(Ending { ended: Ended::Done, time, last_progress: last_progress.min(time) });
            }
            None => {}
        }
    }
}

/// Runs up to and including `at`, and returns the cluster's state with its times counted from `at`.
pub fn cut(scenario: &Scenario, seed: u64, at: Time, sink: &mut dyn Sink) -> Result<ClusterState, Halt> {
    if !scenario.workers.is_empty() {
        return super::fleet::cut(scenario, seed, at, sink);
    }
    let mut site = Site::new(scenario, seed, sink, Shortcuts::All);
    site.run_to(at)?;
    Ok(site.state())
}

impl Site<'_> {
    pub(super) fn resume(&mut self, state: &ClusterState) {
        let mut exists = Table::<JobId, _>::filled(self.rt.shared.scenario.workloads.len(), || false);
        for &(workload, _) in state.workloads.iter() {
            exists[workload] = true;
        }
        self.arrivals.retain(|&workload| !exists[workload]);
        self.rt.shared.ran_before = state.ran_before;
        self.rt.resume_conditions(state);
        self.kueue.resume(&mut self.rt, state);
        self.cluster.resume(&mut self.rt.shared, state);
        self.execute_commands();
    }

    fn run_to(&mut self, time: Time) -> Result<(), Halt> {
        self.run_instant()?;
        while self.rt.now() < time {
            self.advance_to(self.next_instant().min(time));
            self.run_instant()?;
        }
        Ok(())
    }

    pub(super) fn state(&self) -> ClusterState {
        let mut state = self.kueue.state(&self.rt);
        state.workloads.shared_sort_by_key(|&(job, _)| job);
        self.cluster.add_to(&self.rt.shared, &mut state);
        let back = Duration(-self.rt.now().0);
        let shift = |time: &mut Time| *time = if *time == Time::NEVER { *time } else { *time + back };
        for usage in state.usage.iter_mut() {
            shift(&mut usage.sampled);
        }
        for (_, workload) in &mut state.workloads {
            let evicted = workload.evicted.as_mut().map(|(_, time)| time);
            evicted.into_iter().chain(&mut workload.requeue_at).chain([&mut workload.created]).for_each(shift);
            for check in workload.retries.iter_mut() {
                shift(&mut check.pending_since);
            }
            let Some(holding) = &mut workload.holding else { continue };
            holding.admitted.iter_mut().chain([&mut holding.since, &mut holding.ready_at]).for_each(shift);
            if let PodsCondition::WaitForRecovery { since } = &mut holding.pods {
                shift(since);
            }
        }
        state
    }
}
