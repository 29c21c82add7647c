//! Measures a change's effect on the job and on all other workloads, in whole runs.

use std::cell::Cell;

use indexmap::IndexSet;

use super::probe::{Follower, Start};
use crate::analysis::metrics::Metrics;
use crate::analysis::tracker::Tracker;
use crate::experiment::forecast::{Future, InitialState};
use crate::experiment::{GroupDifference, GroupRun, Harm, Tolerance, WorkloadGroups};
use crate::input::Diagnostic;
use crate::model::{ClusterState, Ending, Halt, JobId, Scenario, Time};
use crate::sim;

/// One run, or one future.
pub struct ProbeOutcome {
    /// When the job's pods are ready, or `NEVER`.
    pub start: Time,
    ending: Ending,
    /// The end of the scenario's own window.
    given_end: Time,
    groups: Vec<GroupRun>,
}

pub fn of_run(scenario: &Scenario, job: JobId, roster: &WorkloadGroups) -> Result<(ProbeOutcome, Start), Halt> {
    let (mut tracker, mut metrics) = (Tracker::new(scenario), Metrics::new(scenario, scenario.seed));
    let has_started = Cell::new(false);
    let mut sinks = (Follower::new(job, &has_started), tracker.with_observer(&mut metrics));
    let ending = sim::run(scenario, scenario.seed, &mut sinks)?;
    let start = sinks.0.start;
    let measured = metrics.finish(&tracker, ending);
    let (given_end, groups) = (measured.given_end.unwrap_or_default(), GroupRun::of_all(&measured, roster));
    Ok((ProbeOutcome { start: start.ready, ending, given_end, groups }, start))
}

/// A run from a state, which goes on after the job has started.
pub fn of_state(scenario: &Scenario, state: &ClusterState, job: JobId) -> Result<Start, Halt> {
    let has_started = Cell::new(false);
    let mut follower = Follower::new(job, &has_started);
    sim::resume(scenario, state, scenario.seed, &mut follower, || false)?;
    Ok(follower.start)
}

pub fn of_future(
    initial_state: &InitialState,
    seed: u64,
    job: JobId,
    roster: &WorkloadGroups,
) -> Result<ProbeOutcome, Diagnostic> {
    let future = Future::new(initial_state, seed, &[], Some(roster))?;
    let figures = future.figures.expect("a future that is given a roster has figures");
    Ok(ProbeOutcome {
        start: future.trajectories[job].start,
        ending: figures.ending,
        given_end: Time::ZERO,
        groups: figures.groups,
    })
}

/// Each outcome is set against the baseline's on the same seed.
pub fn harm(changed: &[ProbeOutcome], baseline: &[ProbeOutcome], tolerance: Tolerance) -> Harm {
    let mut groups = Vec::new();
    for (here, there) in changed.iter().zip(baseline) {
        let window = here.ending.within(here.given_end).max(there.ending.within(there.given_end));
        let ends = [here, there].map(|each| each.ending.within(window));
        GroupDifference::add_all(&mut groups, &GroupRun::pair_all(&here.groups, &there.groups, ends));
    }
    Harm::of(groups, &[], tolerance, true)
}

/// The job's own victims, and the other workloads that are preempted only with the change.
pub fn victims(changed: &Start, baseline: &Start, job: JobId) -> [Vec<JobId>; 2] {
    let victims = |start: &Start, is_wanted: &dyn Fn(JobId) -> bool| -> IndexSet<JobId> {
        start.preemptions.iter().filter(|&&(victim, by)| victim != job && is_wanted(by)).map(|each| each.0).collect()
    };
    let (own, anyway) = (victims(changed, &|by| by == job), victims(baseline, &|_| true));
    let mut others = victims(changed, &|_| true);
    others.retain(|victim| !own.contains(victim) && !anyway.contains(victim));
    [own, others].map(Vec::from_iter)
}
