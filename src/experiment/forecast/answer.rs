//! Holds a forecast's result, and works out how the proposal differs from the baseline.

use rustc_hash::FxHashMap;

use super::workload_forecast::WorkloadForecast;
use crate::experiment::{Harm, Requirement, RequirementResult, Tolerance, WorkloadGroups};
use crate::model::{ClusterState, Duration, JobId, Scenario, SharedSort, Table, Time};

/// Time zero of a forecast.
#[derive(Clone, Copy)]
pub enum Now {
    Date(Time),
    /// A time within the scenario's own simulated run.
    Simulated(Time),
}

/// The options and the history that a forecast is based on.
pub struct ForecastBasis {
    pub now: Now,
    pub horizon: Time,
    pub seeds: usize,
    /// The number of workloads in the history. `finished` counts those whose whole run time is known.
    pub seen: usize,
    pub finished: usize,
    /// The time up to which new workloads arrive, or `None` if arrivals are off.
    pub arrivals_until: Option<Time>,
    pub requirements: Vec<Requirement>,
    /// Whether a proposal fails if it hurts any group or would be refused.
    pub is_gated: bool,
    /// Why the cluster would refuse the proposal, each with its file and line.
    pub refusals: Vec<String>,
    pub tolerance: Tolerance,
}

pub struct Forecast<'a> {
    pub basis: &'a ForecastBasis,
    /// The baseline, then any proposal.
    pub variants: Vec<ForecastVariant<'a>>,
    /// The last variant's result for each requirement.
    pub results: Vec<RequirementResult>,
    /// The proposal's effect on the baseline's workloads, and the groups of those workloads. `None` without a proposal.
    pub harm: Option<(Harm, WorkloadGroups)>,
}

pub struct ForecastVariant<'a> {
    pub name: &'static str,
    pub scenario: &'a Scenario,
    pub state: &'a ClusterState,
    pub predictions: Table<JobId, WorkloadForecast>,
}

impl ForecastVariant<'_> {
    pub fn name_of(&self, prediction: &WorkloadForecast) -> &str {
        &self.scenario.names.workloads[prediction.workload]
    }

    /// How long ago the workload was created. `None` if it does not exist yet.
    pub fn age_of(&self, workload: JobId) -> Option<Duration> {
        let state = self.state.cluster(self.scenario.home_of(workload)).of(workload)?;
        Some((Time::ZERO - state.created).max(Duration::ZERO))
    }

    /// The scenario of the cluster to which the workload is submitted.
    pub fn home_of(&self, prediction: &WorkloadForecast) -> &Scenario {
        self.scenario.cluster(self.scenario.home_of(prediction.workload))
    }

    /// The name of the worker on which the workload most likely runs, and the share of the futures in which it does.
    pub fn worker_of(&self, prediction: &WorkloadForecast) -> Option<(&str, f64)> {
        prediction.workers.first().map(|&(worker, share)| (self.scenario.workers[worker].name.as_str(), share))
    }

    pub fn queue_of(&self, prediction: &WorkloadForecast) -> &str {
        &self.scenario.names.local_queues[self.scenario.workloads[prediction.workload].queue]
    }
}

impl<'a> Forecast<'a> {
    pub fn last(&self) -> &ForecastVariant<'a> {
        &self.variants[self.variants.len() - 1]
    }

    pub fn horizon(&self) -> Duration {
        self.basis.horizon - Time::ZERO
    }

    pub fn hurts_anybody(&self) -> bool {
        self.harm.as_ref().is_some_and(|(harm, _)| harm.hurts_anybody())
    }

    pub fn passes_gate(&self) -> bool {
        let is_blocked = self.basis.is_gated && (self.hurts_anybody() || !self.basis.refusals.is_empty());
        !is_blocked && self.results.iter().all(RequirementResult::is_met)
    }

    /// The workloads that only the proposal has.
    pub fn submitted(&self) -> impl Iterator<Item = &WorkloadForecast> {
        self.pairs().filter(|(before, _)| before.is_none()).map(|(_, after)| after)
    }

    /// The workloads that the proposal makes likelier to be evicted, as (baseline, proposal), largest rise first.
    pub fn evicted(&self) -> Vec<(&WorkloadForecast, &WorkloadForecast)> {
        let pairs = self.pairs().filter_map(|(before, after)| Some((before?, after)));
        let mut evicted: Vec<_> = pairs.filter(|(before, after)| after.is_evicted_more_than(before)).collect();
        let rise =
            |(before, after): &(&WorkloadForecast, &WorkloadForecast)| after.eviction_chance - before.eviction_chance;
        evicted.shared_sort_by(|a, b| rise(b).total_cmp(&rise(a)));
        evicted
    }

    /// The workloads whose median start the proposal moves, as (baseline, proposal, seconds later), largest move first.
    pub fn moved(&self) -> Vec<(&WorkloadForecast, &WorkloadForecast, f64)> {
        let moved = self.pairs().filter_map(|(before, after)| Some((before?, after, after.moved_from(before?)?)));
        let mut moved: Vec<_> = moved.collect();
        moved.shared_sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
        moved
    }

    /// Each workload's forecast under the baseline and under the last variant. Ids differ between variants, so
    /// workloads are paired by name.
    pub fn pairs(&self) -> impl Iterator<Item = (Option<&WorkloadForecast>, &WorkloadForecast)> {
        let (baseline, last) = (&self.variants[0], self.last());
        let before: FxHashMap<_, _> =
            baseline.predictions.values().map(|each| (baseline.name_of(each), each)).collect();
        last.predictions.values().map(move |after| (before.get(last.name_of(after)).copied(), after))
    }
}
