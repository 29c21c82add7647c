//! Converts runs from format 1 shards to the current form. A figure that format 1 cannot give stays empty.

use serde::Deserialize;

use crate::analysis::metrics::{DurationSample, GrowingTotal, Usage};
use crate::experiment::estimate::Pair;
use crate::experiment::{GroupFigures, WorkloadGroups, WorkloadOutcome};
use crate::model::{Metric, Time};

/// One resource's totals at rising instants. The last lies a day after the run's end.
#[derive(Clone, Debug, Deserialize)]
pub struct StoredCurve(Vec<(Time, StoredTotals)>);

#[derive(Clone, Debug, Deserialize)]
struct StoredTotals {
    quota: f64,
    unlimited: bool,
    ready: f64,
    not_ready: f64,
    lost: f64,
    utilization_arrivals: Option<f64>,
    #[serde(default)]
    stranded: f64,
}

impl StoredCurve {
    pub fn usage(&self) -> Option<Usage> {
        let [.., (end, at_end), (_, last)] = &self.0[..] else { return None };
        let line = |of: fn(&StoredTotals) -> f64| {
            let steps = self.0.iter().zip(&self.0[1..]);
            let rates: Vec<_> =
                steps.map(|((a, from), (b, to))| (*a, (of(to) - of(from)) / (*b - *a).seconds().max(1e-3))).collect();
            let changes = rates.iter().zip(&rates[1..]).map(|((_, before), (time, after))| (*time, after - before));
            GrowingTotal { end: *end, total: of(at_end), rate: rates[rates.len() - 1].1, changes: changes.collect() }
        };
        Some(Usage {
            quota: line(|totals| totals.quota),
            unlimited: last.unlimited,
            ready: line(|totals| totals.ready),
            not_ready: line(|totals| totals.not_ready),
            kept: None,
            stranded: line(|totals| totals.stranded),
            lost: last.lost,
            utilization_arrivals: last.utilization_arrivals,
        })
    }
}

/// Pairs the group figures of two format 1 runs. Format 1 has no submit times, so waits cover only the workloads that
/// started in both runs.
pub fn pair_groups(
    roster: &WorkloadGroups,
    run: &[WorkloadOutcome],
    baseline: &[WorkloadOutcome],
) -> Vec<GroupFigures<Pair>> {
    let group = |members: Vec<usize>| {
        let pairs = || members.iter().filter_map(|&index| run.get(index).zip(baseline.get(index)));
        let (here, there) = pairs().filter_map(|(here, there)| here.wait.zip(there.wait)).unzip();
        let mut waits = [DurationSample(here), DurationSample(there)];
        let count = |test: fn(&WorkloadOutcome) -> bool| {
            let counts = [pairs().filter(|pair| test(pair.0)).count(), pairs().filter(|pair| test(pair.1)).count()];
            counts.map(|count| Some(count as f64))
        };
        let mut figures = GroupFigures::<Pair>::default();
        figures[Metric::WaitMean] = waits.each_ref().map(DurationSample::mean);
        figures[Metric::WaitP95] = waits.each_mut().map(|sample| sample.percentiles([95])[0]);
        figures[Metric::Deactivated] = count(|outcome| outcome.deactivated);
        figures[Metric::NeverStarted] = count(|outcome| outcome.wait.is_none());
        figures
    };
    roster.members().map(group).collect()
}
