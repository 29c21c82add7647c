//! Folds a sweep's runs, in order, into a `Comparison` that keeps only what the outputs need.

use super::checks::Checks;
use super::clusters::{self, ClusterStatistics};
use super::pairing::{self, PairedFigures};
use super::ranking::RankingScores;
use super::verdict::CRITERIA;
use super::{Measure, RunResult, Sweep, WorkloadDifference, stored};
use crate::analysis::metrics::Backtest;
use crate::analysis::samples;
use crate::experiment::estimate::{Confidence, Estimate, Pair, Side, difference};
use crate::experiment::{GroupDifference, GroupFigures, GroupRun, Harm, WHOLE_CLUSTER};
use crate::model::{Ended, Metric, OfResource, Time};

pub struct Comparison<'a> {
    pub sweep: &'a Sweep,
    pub measures: Vec<Measure>,
    /// One for each variant; the baseline comes first.
    pub rows: Vec<VariantRow>,
}

/// One variant over all seeds.
pub struct VariantRow {
    /// By seed.
    pub runs: Vec<SeedRun>,
    pub statistics: Vec<Statistic>,
    /// Whether every workload had the same outcome as in the baseline, on every seed.
    pub identical: bool,
    /// One entry for each workload, in the order of `Sweep::roster`. Empty for the baseline, and with `--summary-only`.
    pub workloads: Vec<WorkloadDifference>,
    pub checks: Checks,
    pub harm: Harm,
    /// Empty unless the variant has workers.
    pub clusters: ClusterStatistics,
    pub(super) costs: RankingScores,
}

pub struct SeedRun {
    pub seed: u64,
    pub result: RunResult,
    /// One value for each of `Comparison::measures`.
    pub values: Vec<Option<f64>>,
    /// The difference from the baseline for each of `CRITERIA`.
    pub(super) differences: [Option<f64>; CRITERIA.len()],
}

#[derive(Clone, Copy, Debug)]
pub struct Statistic {
    pub measure: Measure,
    pub value: Estimate,
    /// The variant's value minus the baseline's, paired by seed.
    pub difference: Estimate,
}

impl Comparison<'_> {
    pub fn name(&self, variant: usize) -> &str {
        &self.sweep.variants[variant].name
    }

    /// The backtest of the baseline's run on the first seed.
    pub fn backtest(&self) -> &[Backtest] {
        self.rows[0].runs.first().map_or(&[], |run| &run.result.backtest)
    }
}

impl VariantRow {
    /// The width of the intervals of this variant's whole-cluster figures.
    pub fn confidence(&self) -> Confidence {
        self.harm.confidence(WHOLE_CLUSTER)
    }

    pub fn mean(&self, measure: impl Into<Measure>) -> Option<f64> {
        self.get(measure.into()).value.mean()
    }

    /// Panics unless `measure` is one of the comparison's measures.
    pub fn get(&self, measure: Measure) -> &Statistic {
        self.statistics.iter().find(|each| each.measure == measure).expect("a row has every measure")
    }
}

/// A run that waits for the other variants of its seed, which decide where the window ends.
struct OpenRun {
    result: RunResult,
    paired: PairedFigures,
    /// The paired group figures of a run from a format 1 shard, which stores no groups.
    stored_groups: Option<Vec<GroupFigures<Pair>>>,
    /// Each workload whose delay lasts to the end of the window, with its side: 0 for this run, 1 for the baseline.
    open_delays: Vec<(usize, usize)>,
}

pub struct Fold<'a> {
    comparison: Comparison<'a>,
    /// The runs so far of the seed at hand, the baseline first.
    open: Vec<OpenRun>,
    taken: usize,
}

impl<'a> Fold<'a> {
    pub fn new(sweep: &'a Sweep) -> Self {
        let measures = Measure::all(sweep.resources.len());
        let blank = |&measure| Statistic { measure, value: Estimate::default(), difference: Estimate::default() };
        let row = |variant: usize| VariantRow {
            runs: Vec::new(),
            statistics: measures.iter().map(blank).collect(),
            identical: true,
            checks: Checks::default(),
            harm: Harm::default(),
            clusters: ClusterStatistics::default(),
            costs: RankingScores::default(),
            workloads: match variant > 0 && !sweep.summary_only {
                true => vec![WorkloadDifference::default(); sweep.roster.len()],
                false => Vec::new(),
            },
        };
        let rows = (0..sweep.variants.len()).map(row).collect();
        Fold { comparison: Comparison { sweep, measures, rows }, open: Vec::new(), taken: 0 }
    }

    /// Adds the sweep's next run. Runs must come in the order of `Sweep::run`.
    pub fn add(&mut self, mut result: RunResult) {
        let sweep = self.comparison.sweep;
        let (variant, seed) = sweep.run(self.taken);
        self.taken += 1;
        let baseline = self.open.first().map_or(&result, |baseline| &baseline.result);
        let (row, mut open_delays) = (&mut self.comparison.rows[variant], Vec::new());
        let paired = pairing::figures(&result.outcomes, &baseline.outcomes);
        let stored_groups =
            result.groups.is_empty().then(|| stored::pair_groups(&sweep.roster, &result.outcomes, &baseline.outcomes));
        if variant > 0 {
            row.identical &= result.is_like(baseline);
            for (index, (sums, (here, there))) in
                row.workloads.iter_mut().zip(result.outcomes.iter().zip(&baseline.outcomes)).enumerate()
            {
                sums.add(here, there, |side| open_delays.push((index, side)));
            }
            result.outcomes = Vec::new();
        }
        self.open.push(OpenRun { result, paired, stored_groups, open_delays });
        if self.open.len() == sweep.variants.len() {
            self.close(seed);
        }
    }

    pub fn finish(mut self) -> Comparison<'a> {
        let (tolerance, exact) = (self.comparison.sweep.tolerance, self.comparison.one_seed_is_enough());
        for row in &mut self.comparison.rows {
            let criteria = CRITERIA.map(|(measure, _)| row.get(measure).difference);
            row.harm = Harm::of(std::mem::take(&mut row.harm.groups), &criteria, tolerance, exact);
            row.costs = CRITERIA.map(|(measure, good)| {
                row.get(measure).difference.mean().unwrap_or(0.0) * if good == Side::Below { 1.0 } else { -1.0 }
            });
        }
        self.comparison
    }

    /// Measures the runs of a seed once all variants have run, since only then is their common window known.
    fn close(&mut self, seed: u64) {
        let ends = self.open.iter().map(|run| run.result.ending.within(run.result.given_end.unwrap_or_default()));
        let window = ends.max().unwrap_or_default();
        let Comparison { sweep, measures, rows } = &mut self.comparison;
        samples::share_lanes(self.open.iter_mut().filter_map(|run| run.result.samples.as_mut()));
        let (baseline, mut figures) = (&self.open[0].result, Vec::<(Vec<_>, _)>::new());
        for (variant, (row, run)) in rows.iter_mut().zip(&self.open).enumerate() {
            let OpenRun { result, paired, .. } = run;
            row.checks.add(sweep, seed, result, (variant > 0).then_some(baseline), window);
            let lost = row.add_groups(run, baseline, window);
            let own = |&measure: &Measure| match measure {
                Measure::Flat(Metric::Lost) => {
                    lost.map(|lost| lost.max(result.figures.value(Metric::Lost, window).unwrap_or(0.0)))
                }
                _ => value(measure, result, paired, window),
            };
            let values: Vec<_> = measures.iter().map(own).collect();
            let differences = row.add_values(&values, figures.first().map_or(&values, |(first, _)| first), paired);
            figures.push((values, differences));
        }
        for ((row, OpenRun { mut result, .. }), (values, differences)) in
            rows.iter_mut().zip(self.open.drain(..)).zip(figures)
        {
            result.slim_down();
            result.samples = result.samples.take().filter(|_| row.keeps_samples_of(&result));
            row.runs.push(SeedRun { seed, result, values, differences });
        }
    }
}

impl VariantRow {
    /// Adds one seed's values to the statistics. Returns the difference from the baseline for each of `CRITERIA`.
    fn add_values(
        &mut self,
        values: &[Option<f64>],
        baseline: &[Option<f64>],
        paired: &PairedFigures,
    ) -> [Option<f64>; CRITERIA.len()] {
        let mut differences = [None; CRITERIA.len()];
        for ((statistic, &value), &theirs) in self.statistics.iter_mut().zip(values).zip(baseline) {
            let reference =
                if let Measure::Paired(each) = statistic.measure { paired[each as usize].1 } else { theirs };
            statistic.value.add(value);
            statistic.difference.add(difference(value, reference));
            if let Some(at) = CRITERIA.iter().position(|&(measure, _)| measure == statistic.measure) {
                differences[at] = difference(value, reference);
            }
        }
        differences
    }

    /// Whether to keep the samples of `result`, so that the outputs can name its workloads. They are kept for the first
    /// run, the first stalled run, and the first run with each kind of finding.
    fn keeps_samples_of(&self, result: &RunResult) -> bool {
        let seen = || self.runs.iter().map(|run| &run.result).filter(|each| each.samples.is_some());
        let stalled = |each: &RunResult| each.ending.ended == Ended::Stalled;
        let is_new = |kind| !seen().flat_map(|each| &each.findings).any(|finding| finding.kind == kind);
        self.runs.is_empty()
            || (stalled(result) && !seen().any(stalled))
            || result.findings.iter().any(|finding| is_new(finding.kind))
    }

    /// Compares each group with the baseline's, and ends the open delays. Returns the number of lost workloads.
    fn add_groups(&mut self, run: &OpenRun, baseline: &RunResult, window: Time) -> Option<f64> {
        let ends = [&run.result, baseline].map(|each| each.ending.within(window));
        let groups =
            run.stored_groups.clone().unwrap_or_else(|| GroupRun::pair_all(&run.result.groups, &baseline.groups, ends));
        GroupDifference::add_all(&mut self.harm.groups, &groups);
        clusters::add(&mut self.clusters, &run.result.clusters, &baseline.clusters, ends);
        for &(workload, side) in &run.open_delays {
            self.workloads[workload].end_delay(side, ends[side]);
        }
        groups.get(WHOLE_CLUSTER)?[Metric::Lost][0]
    }
}

fn value(measure: Measure, result: &RunResult, paired: &PairedFigures, window: Time) -> Option<f64> {
    let (end, window) = (result.ending.time, result.ending.within(window));
    match measure {
        Measure::Flat(metric) => result.figures.value(metric, window),
        Measure::Paired(each) => paired[each as usize].0,
        Measure::Window => Some(window.seconds()),
        Measure::StalledTail => Some((end.max(window) - window).seconds()),
        Measure::Resource(figure, resource) => {
            let unknown = Default::default();
            let usage = result.usage.get(resource).and_then(Option::as_ref).unwrap_or(&unknown);
            match figure {
                OfResource::HeldInTail => Some((usage.not_ready.at(end) - usage.not_ready.at(window)).max(0.0)),
                _ => usage.value(figure, window),
            }
        }
    }
}
