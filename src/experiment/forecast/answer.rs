//! A forecast, and how its proposal differs from its baseline.

use rustc_hash::FxHashMap;

use super::workload_forecast::WorkloadForecast;
use crate::experiment::{Harm, Requirement, RequirementResult, Tolerance, WorkloadGroups};
use crate::model::{ClusterState, Duration, JobId, Scenario, Table, Time};

/// Time zero of a forecast.
#[derive(Clone, Copy)]
pub enum Now {
    Date(Time),
    /// So far into the scenario's own run.
    Simulated(Time),
}

/// What was asked, and what the answer rests on.
pub struct ForecastBasis {
    pub now: Now,
    pub horizon: Time,
    pub seeds: usize,
    /// The workloads of the history, and those of them that are known to the end.
    pub seen: usize,
    pub finished: usize,
    /// `None` if none are wanted.
    pub arrivals_until: Option<Time>,
    pub requirements: Vec<Requirement>,
    /// A proposal that hurts anybody fails.
    pub is_gated: bool,
    /// Why the cluster would refuse the proposal, each with its file and line.
    pub refusals: Vec<String>,
    pub tolerance: Tolerance,
}

pub struct Forecast<'a> {
    pub basis: &'a ForecastBasis,
    /// The baseline, then any proposal.
    pub variants: Vec<ForecastVariant<'a>>,
    /// By requirement, of the last variant.
    pub standings: Vec<RequirementResult>,
    /// What any proposal does to the workloads that exist now, and their groups.
    pub harm: Option<(Harm, WorkloadGroups)>,
}

pub struct ForecastVariant<'a> {
    pub name: &'static str,
    pub scenario: &'a Scenario,
    pub state: &'a ClusterState,
    pub prospects: Table<JobId, WorkloadForecast>,
}

impl ForecastVariant<'_> {
    pub fn name_of(&self, prospect: &WorkloadForecast) -> &str {
        &self.scenario.names.workloads[prospect.workload]
    }

    /// How long ago it was created. `None` if it does not exist yet.
    pub fn age_of(&self, workload: JobId) -> Option<Duration> {
        let at = self.state.workloads.binary_search_by_key(&workload, |&(id, _)| id).ok()?;
        Some((Time::ZERO - self.state.workloads[at].1.created).max(Duration::ZERO))
    }

    pub fn queue_of(&self, prospect: &WorkloadForecast) -> &str {
        &self.scenario.names.local_queues[self.scenario.workloads[prospect.workload].queue]
    }
}

impl<'a> Forecast<'a> {
    pub fn last(&self) -> &ForecastVariant<'a> {
        &self.variants[self.variants.len() - 1]
    }

    pub fn hurts_anybody(&self) -> bool {
        self.harm.as_ref().is_some_and(|(harm, _)| harm.hurts_anybody())
    }

    pub fn passes_gate(&self) -> bool {
        let is_blocked = self.basis.is_gated && (self.hurts_anybody() || !self.basis.refusals.is_empty());
        !is_blocked && self.standings.iter().all(RequirementResult::is_met)
    }

    /// Those that only the proposal has.
    pub fn submitted(&self) -> impl Iterator<Item = &WorkloadForecast> {
        self.pairs().filter(|(before, _)| before.is_none()).map(|(_, after)| after)
    }

    /// Under the baseline and under the proposal; the most affected first.
    pub fn evicted(&self) -> Vec<(&WorkloadForecast, &WorkloadForecast)> {
        let pairs = self.pairs().filter_map(|(before, after)| Some((before?, after)));
        let mut evicted: Vec<_> = pairs.filter(|(before, after)| after.is_evicted_more_than(before)).collect();
        let rise =
            |(before, after): &(&WorkloadForecast, &WorkloadForecast)| after.eviction_chance - before.eviction_chance;
        evicted.sort_by(|a, b| rise(b).total_cmp(&rise(a)));
        evicted
    }

    /// The same, with how many seconds later each starts.
    pub fn moved(&self) -> Vec<(&WorkloadForecast, &WorkloadForecast, f64)> {
        let moved = self.pairs().filter_map(|(before, after)| Some((before?, after, after.moved_from(before?)?)));
        let mut moved: Vec<_> = moved.collect();
        moved.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
        moved
    }

    /// Under the baseline and under the last variant. Ids differ between variants, so they are paired by name.
    pub fn pairs(&self) -> impl Iterator<Item = (Option<&WorkloadForecast>, &WorkloadForecast)> {
        let (baseline, last) = (&self.variants[0], self.last());
        let before: FxHashMap<_, _> = baseline.prospects.values().map(|each| (baseline.name_of(each), each)).collect();
        last.prospects.values().map(move |after| (before.get(last.name_of(after)).copied(), after))
    }
}
