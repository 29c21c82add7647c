//! Measures a change's effect on the job and on all other workloads, in whole runs.

use indexmap::IndexSet;

use super::probe::{Start, follow};
use crate::experiment::forecast::{Future, InitialState};
use crate::experiment::{GroupDifference, GroupRun, Halted, Harm, Tolerance, WorkloadGroups};
use crate::model::{Ending, JobId, Scenario, Time};

/// One run, or one future.
pub struct ProbeOutcome {
    /// When the job's pods are ready, or `NEVER`.
    pub start: Time,
    ending: Ending,
    /// The end of the scenario's own window.
    given_end: Time,
    groups: Vec<GroupRun>,
}

pub fn of_run(scenario: &Scenario, job: JobId, roster: &WorkloadGroups) -> Result<(ProbeOutcome, Start), Halted> {
    let (start, measured) = follow(scenario, None, job, false, |run| Ok(run.measure()?.measured))?;
    let ending = measured.ending;
    let (given_end, groups) = (measured.given_end.unwrap_or_default(), GroupRun::of_all(&measured, roster));
    Ok((ProbeOutcome { start: start.ready, ending, given_end, groups }, start))
}

pub fn of_future(
    initial_state: &InitialState,
    seed: u64,
    job: JobId,
    roster: &WorkloadGroups,
) -> Result<ProbeOutcome, Halted> {
    let future = Future::new(initial_state, seed, &[], Some(roster))?;
    let figures = future.figures.expect("a future that is given a roster has figures");
    let (start, ending, groups) = (future.trajectories[job].start, figures.ending, figures.groups);
    Ok(ProbeOutcome { start, ending, given_end: Time::ZERO, groups })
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
