//! Implements `explain --what-if`: the smallest changes that start a job now, or would have started it sooner.
//!
//! The search edits the resolved scenario, which is quick. The edits that it finds are then applied as `--set` flags to
//! the user's files, and every reported figure comes from resolving those files again.

mod candidates;
mod edit;
mod effects;
mod probe;
mod search;

use self::candidates::{Rounds, candidates};
pub use self::edit::{Edit, quantity};
use self::effects::ProbeOutcome;
use self::probe::Start;
use super::forecast::{ForecastPlan, InitialState};
use super::{Halted, Harm, RunError, Tolerance, Workers, WorkloadGroups, in_parallel};
use crate::input::{Diagnostic, Override, Source};
use crate::model::{ClusterState, Duration, JobId, Scenario, SharedSort, Time};

/// A job starts now if all its pods have nodes this soon, though no other job finishes or arrives.
pub const NOW: Duration = Duration::MINUTE.times(10);
/// Kueue's own reactions take up to this long, so a shorter time counts neither as a wait nor as a gain.
const REACTION: Duration = Duration::SECOND.times(5);
/// A change helps if it saves this share of the wait, and ends the wait if at most this share is left.
const SHARE: f64 = 0.1;
/// The futures of one change hold about this many workloads in all.
const WORKLOADS_IN_FUTURES: usize = 10_000;

pub struct Question<'a> {
    pub source: &'a Source,
    /// The variant's overrides and the user's `--set` flags.
    pub overrides: &'a [Override],
    pub scenario: &'a Scenario,
    pub job: JobId,
    /// Set for a job that waits in a cluster's state. `scenario` is then the scenario of the plan's initial state.
    pub plan: Option<&'a ForecastPlan>,
    pub tolerance: Tolerance,
}

pub struct WhatIf<'a> {
    pub question: Question<'a>,
    pub submit: Time,
    /// False if the job did not wait, or starts now as things stand. Nothing is tried then.
    pub waits: bool,
    /// The job's start with nothing changed: in the run, or in each future. `NEVER` where it does not start.
    pub starts: Vec<Time>,
    pub roster: WorkloadGroups,
    /// The changes to the job come first.
    pub advice: Vec<WhatIfAdvice>,
}

pub struct WhatIfAdvice {
    pub edits: Vec<Edit>,
    pub flags: Vec<Override>,
    /// As [`WhatIf::starts`], on the same seeds.
    pub starts: Vec<Time>,
    pub harm: Harm,
    /// The workloads that the job preempts.
    pub evicts: Vec<JobId>,
    /// The workloads that other workloads preempt only with this change.
    pub others_evict: Vec<JobId>,
}

/// The cluster that probes run in.
struct ProbedCluster {
    scenario: Scenario,
    /// Empty for a run from the beginning.
    state: ClusterState,
    initial_state: Option<InitialState>,
}

impl<'a> Question<'a> {
    pub fn answer(self, workers: &Workers) -> Result<WhatIf<'a>, RunError> {
        if let Some(given) = self.overrides.iter().find(|given| given.scales_quotas()) {
            return Err(Diagnostic::error(format!(
                "--what-if cannot give exact values under `{given}`, which would scale them"
            ))
            .help("set each quota and `nodes[POOL].count` instead")
            .into());
        }

        let resolved = self.source.resolve(self.overrides)?;
        let base = self.cluster(resolved.scenario)?;
        let (start, wait) = probe::wait(&base.scenario, &base.state, self.job)?;
        let (deadlines, roster) = (self.deadlines(&start, wait.submit), WorkloadGroups::of(self.scenario));
        if deadlines.is_empty() {
            let (submit, starts) = (wait.submit, vec![start.ready]);
            return Ok(WhatIf { question: self, submit, waits: false, starts, roster, advice: Vec::new() });
        }
        let candidates = candidates(&base.scenario, self.job, &wait, &resolved.priority_classes);
        let bar = workers.progress(candidates.len(), "kinds of change");
        let search = |index: usize| Ok::<_, Halted>(self.search(&base, &candidates[index], &deadlines));
        let mut found: Vec<Vec<Edit>> = Vec::new();
        for edits in workers.collect(candidates.len(), &bar, search)?.into_iter().flatten() {
            if !found.contains(&edits) {
                found.push(edits);
            }
        }
        found.shared_sort_by_key(|edits| !edits.iter().all(Edit::is_of_job));
        let (baseline, unchanged) = workers.install(|| self.outcomes(&base, &roster))?;
        let confirm = |index: usize| {
            let (flags, cluster) = self.with_flags(&found[index])?;
            let (outcomes, start) = self.outcomes(&cluster, &roster).ok()?;
            (self.reached(&start) <= deadlines[0]).then(|| (found[index].clone(), flags, outcomes, start))
        };
        let changed = workers.install(|| in_parallel(found.len(), &confirm));
        let starts = |outcomes: &[ProbeOutcome]| outcomes.iter().map(|outcome| outcome.start).collect();
        let advice = changed.into_iter().flatten().map(|(edits, flags, outcomes, start)| {
            let [evicts, others_evict] = effects::victims(&start, &unchanged, self.job);
            let harm = effects::harm(&outcomes, &baseline, self.tolerance);
            WhatIfAdvice { edits, flags, starts: starts(&outcomes), harm, evicts, others_evict }
        });
        let advice = advice.collect();
        Ok(WhatIf { question: self, submit: wait.submit, waits: true, starts: starts(&baseline), roster, advice })
    }

    /// In a cluster's state no run time is drawn and no job arrives, so a probe there depends on nothing unknown.
    fn cluster(&self, scenario: Scenario) -> Result<ProbedCluster, Diagnostic> {
        let Some(plan) = self.plan else {
            return Ok(ProbedCluster { scenario, state: ClusterState::default(), initial_state: None });
        };
        let initial_state = plan.initial_state_of(scenario)?;
        let scenario = Scenario { until: Some(Time::ZERO + NOW), ..initial_state.scenario.clone() };
        Ok(ProbedCluster { scenario, state: initial_state.state.clone(), initial_state: Some(initial_state) })
    }

    /// The time that is compared with a deadline. A forecast uses pod placement, since start-up times are not known
    /// yet.
    fn reached(&self, start: &Start) -> Time {
        if self.plan.is_some() { start.placed } else { start.ready }
    }

    /// The start times to aim for, easiest first. Empty for a job that does not wait.
    fn deadlines(&self, start: &Start, submit: Time) -> Vec<Time> {
        let any_time = Time(Time::NEVER.0 - 1);
        let waited = start.placed - submit;
        match self.reached(start) {
            Time::NEVER if submit == Time::NEVER => Vec::new(),
            Time::NEVER => vec![any_time],
            _ if self.plan.is_some() || waited <= REACTION => Vec::new(),
            ready => {
                let little = waited.scaled(SHARE).max(REACTION);
                [little, (waited - little).max(little)].map(|saved| Time(ready.0 - saved.0)).into()
            }
        }
    }

    /// The least edits for each deadline, from the first round that meets it.
    fn search(&self, base: &ProbedCluster, rounds: &Rounds, deadlines: &[Time]) -> Vec<Vec<Edit>> {
        let mut tried: Vec<(Vec<Edit>, Time)> = vec![(Vec::new(), Time::NEVER)];
        let mut resolved: (Vec<Edit>, Option<ProbedCluster>) = (Vec::new(), None);
        let mut reached = |edits: &[Edit]| {
            if let Some(&(_, time)) = tried.iter().find(|(each, _)| each == edits) {
                return time;
            }
            let (of_files, others): (Vec<_>, Vec<_>) =
                edits.iter().cloned().partition(|edit| edit.needs_resolving(self.scenario));
            if !of_files.is_empty() && of_files != resolved.0 {
                resolved = (of_files.clone(), self.with_flags(&of_files).map(|(_, cluster)| cluster));
            }
            let cluster = if of_files.is_empty() { Some(base) } else { resolved.1.as_ref() };
            let time = cluster.and_then(|cluster| self.probe(cluster, &others, deadlines[0])).unwrap_or(Time::NEVER);
            tried.push((edits.to_vec(), time));
            time
        };
        let mut found = Vec::new();
        for &deadline in deadlines {
            let before = found.len();
            for round in rounds {
                found.extend(
                    round.iter().filter_map(|attempt| search::least(attempt, |edits| reached(edits) <= deadline)),
                );
                if found.len() > before {
                    break;
                }
            }
        }
        found
    }

    /// `None` if the run halts.
    fn probe(&self, cluster: &ProbedCluster, edits: &[Edit], deadline: Time) -> Option<Time> {
        let mut scenario = cluster.scenario.clone();
        for edit in edits {
            edit.apply(&mut scenario, self.job);
        }
        // A run with `until` is never detected as stalled, so no `until` is set when any start time would do.
        if deadline + REACTION < Time::NEVER {
            scenario.until = Some(scenario.until.map_or(deadline, |until| until.min(deadline)));
        }
        let (start, _) = probe::follow(&scenario, Some(&cluster.state), self.job, true, |run| run.run()).ok()?;
        Some(self.reached(&start))
    }

    /// The user's files with the edits as flags. `None` if they are refused, as more nodes than the limit are.
    fn with_flags(&self, edits: &[Edit]) -> Option<(Vec<Override>, ProbedCluster)> {
        // A lone pod set may be written with or without `podSets`, and the flag for the other spelling is refused.
        let has_several = self.scenario.shape_of(self.job).pod_sets.len() > 1;
        [true, false].into_iter().filter(|&has_pod_sets| has_pod_sets || !has_several).find_map(|has_pod_sets| {
            let flags: Vec<_> =
                edits.iter().flat_map(|edit| edit.flags(self.scenario, self.job, has_pod_sets)).collect();
            let resolved = self.source.resolve(&[self.overrides, &flags].concat()).ok()?;
            Some((flags, self.cluster(resolved.scenario).ok()?))
        })
    }

    /// The whole run or a few futures, and the start that a probe would see.
    fn outcomes(&self, cluster: &ProbedCluster, roster: &WorkloadGroups) -> Result<(Vec<ProbeOutcome>, Start), Halted> {
        let Some((plan, initial_state)) = self.plan.zip(cluster.initial_state.as_ref()) else {
            let (outcome, start) = effects::of_run(&cluster.scenario, self.job, roster)?;
            return Ok((vec![outcome], start));
        };
        let futures = (WORKLOADS_IN_FUTURES / self.scenario.workloads.len()).clamp(4, 20);
        let future = |index| effects::of_future(initial_state, plan.seed(index), self.job, roster);
        let futures = in_parallel(futures, &future);
        let (start, _) = probe::follow(&cluster.scenario, Some(&cluster.state), self.job, false, |run| run.run())?;
        Ok((futures.into_iter().collect::<Result<_, _>>()?, start))
    }
}
