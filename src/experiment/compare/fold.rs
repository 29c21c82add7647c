//! Takes a sweep's runs in order, and keeps only what the outputs need.

use super::checks::Checks;
use super::pairing::{self, PairedFigures};
use super::ranking::Costs;
use super::verdict::CRITERIA;
use super::{Measure, RunResult, Sweep, WorkloadDifference};
use crate::analysis::metrics::{Backtest, Usage};
use crate::analysis::samples;
use crate::experiment::estimate::{Contrast, Estimate, Side, difference};
use crate::experiment::{Fate, GroupDifference, Impact};
use crate::model::{Ended, Ending, Metric, OfResource, Time};

pub struct Comparison<'a> {
    pub sweep: &'a Sweep,
    pub measures: Vec<Measure>,
    /// One for each variant; the baseline comes first.
    pub rows: Vec<Row>,
}

/// One variant over all seeds.
pub struct Row {
    /// By seed.
    pub runs: Vec<Run>,
    pub statistics: Vec<Statistic>,
    /// Every workload fared exactly as in the baseline, on every seed.
    pub identical: bool,
    /// By the roster's groupings, then by group.
    pub groups: [Vec<GroupDifference>; 3],
    /// In the roster's order; empty for the baseline, and with `--summary-only`.
    pub workloads: Vec<WorkloadDifference>,
    pub checks: Checks,
    pub impact: Impact,
    pub(super) costs: Costs,
}

pub struct Run {
    pub seed: u64,
    pub result: RunResult,
    /// By measure.
    pub values: Vec<Option<f64>>,
    /// From the baseline, by criterion.
    pub(super) differences: [Option<f64>; CRITERIA.len()],
}

#[derive(Clone, Copy, Debug)]
pub struct Statistic {
    pub measure: Measure,
    pub value: Estimate,
    /// Less the baseline's, seed by seed.
    pub difference: Estimate,
}

impl Comparison<'_> {
    /// Of the baseline's first seed.
    pub fn backtest(&self) -> &[Backtest] {
        self.rows[0].runs.first().map_or(&[], |run| &run.result.backtest)
    }
}

impl Row {
    /// For any of the comparison's measures.
    pub fn get(&self, measure: Measure) -> &Statistic {
        self.statistics.iter().find(|each| each.measure == measure).expect("a row has every measure")
    }
}

pub struct Fold<'a> {
    comparison: Comparison<'a>,
    /// The runs so far of the seed at hand, the baseline first.
    open: Vec<(RunResult, PairedFigures)>,
    taken: usize,
}

impl<'a> Fold<'a> {
    pub fn new(sweep: &'a Sweep) -> Self {
        let measures = Measure::all(sweep.resources.len());
        let blank = |&measure| Statistic { measure, value: Estimate::default(), difference: Estimate::default() };
        let row = |variant: usize| Row {
            runs: Vec::new(),
            statistics: measures.iter().map(blank).collect(),
            identical: true,
            checks: Checks::default(),
            impact: Impact::default(),
            costs: Costs::default(),
            groups: sweep.roster.groupings.each_ref().map(|by| vec![GroupDifference::default(); by.groups.len()]),
            workloads: match variant > 0 && !sweep.summary_only {
                true => vec![WorkloadDifference::default(); sweep.roster.len()],
                false => Vec::new(),
            },
        };
        let rows = (0..sweep.variants.len()).map(row).collect();
        Fold { comparison: Comparison { sweep, measures, rows }, open: Vec::new(), taken: 0 }
    }

    /// The sweep's next run.
    pub fn add(&mut self, mut result: RunResult) {
        let sweep = self.comparison.sweep;
        let (variant, seed) = sweep.run(self.taken);
        self.taken += 1;
        let baseline = self.open.first().map_or(&result, |(baseline, _)| baseline);
        let paired = pairing::figures(&result.fates, &baseline.fates);
        let row = &mut self.comparison.rows[variant];
        row.checks.add(sweep, seed, &result, (variant > 0).then_some(baseline));
        if variant > 0 {
            row.identical &= result.is_like(baseline);
            row.add_fates(sweep, &result.fates, &baseline.fates);
            result.fates = Vec::new();
        }
        self.open.push((result, paired));
        if self.open.len() == sweep.variants.len() {
            self.close(seed);
        }
    }

    pub fn finish(mut self) -> Comparison<'a> {
        const WEIGHTED: Measure = Measure::Flat(Metric::WaitMeanWeighted);
        let (tolerance, exact) = (self.comparison.sweep.tolerance, self.comparison.takes_one_seed_at_its_word());
        let (baseline, sweep) = (self.comparison.rows[0].get(WEIGHTED).value, self.comparison.sweep);
        for row in &mut self.comparison.rows {
            let weighted = Contrast { baseline, difference: row.get(WEIGHTED).difference };
            row.impact = Impact::of(&row.groups[0], weighted, tolerance, exact);
            row.costs = CRITERIA.map(|(measure, good)| {
                row.get(measure).difference.mean().filter(|_| sweep.weighs(measure)).unwrap_or(0.0)
                    * if good == Side::Below { 1.0 } else { -1.0 }
            });
        }
        self.comparison
    }

    /// With every variant of the seed in, their common window is known.
    fn close(&mut self, seed: u64) {
        let window = self.open.iter().map(|(result, _)| active_until(&result.ending)).max().unwrap_or_default();
        let Comparison { measures, rows, .. } = &mut self.comparison;
        samples::share_lanes(self.open.iter_mut().filter_map(|(result, _)| result.samples.as_mut()));
        let mut baseline = None;
        for (row, (mut result, paired)) in rows.iter_mut().zip(self.open.drain(..)) {
            let values: Vec<_> = measures.iter().map(|&measure| value(measure, &result, &paired, window)).collect();
            let baseline = baseline.get_or_insert_with(|| values.clone());
            let mut differences = [None; CRITERIA.len()];
            for ((statistic, &value), &theirs) in row.statistics.iter_mut().zip(&values).zip(baseline.iter()) {
                let reference =
                    if let Measure::Paired(each) = statistic.measure { paired[each as usize].1 } else { theirs };
                statistic.value.add(value);
                statistic.difference.add(difference(value, reference));
                if let Some(at) = CRITERIA.iter().position(|&(measure, _)| measure == statistic.measure) {
                    differences[at] = difference(value, reference);
                }
            }
            (result.fates, result.curves) = (Vec::new(), Vec::new());
            result.samples = result.samples.take().filter(|_| row.tells_of(&result));
            (result.readings, result.expectations) = (Vec::new(), Vec::new());
            row.runs.push(Run { seed, result, values, differences });
        }
    }
}

impl Row {
    /// Whether the outputs may name workloads of this next run: the first, or the first to go wrong in its way.
    fn tells_of(&self, result: &RunResult) -> bool {
        let told = || self.runs.iter().map(|run| &run.result).filter(|each| each.samples.is_some());
        let stalled = |each: &RunResult| each.ending.ended == Ended::Stalled;
        let is_new = |kind| !told().flat_map(|each| &each.findings).any(|finding| finding.kind == kind);
        self.runs.is_empty()
            || (stalled(result) && !told().any(stalled))
            || result.findings.iter().any(|finding| is_new(finding.kind))
    }

    fn add_fates(&mut self, sweep: &Sweep, run: &[Fate], baseline: &[Fate]) {
        for (groups, grouping) in self.groups.iter_mut().zip(&sweep.roster.groupings) {
            groups.iter_mut().zip(grouping.pair(run, baseline)).for_each(|(group, seed)| group.add(&seed));
        }
        for (sums, (here, there)) in self.workloads.iter_mut().zip(run.iter().zip(baseline)) {
            sums.add(here, there);
        }
    }
}

/// The days that it takes to call a stall are no part of the run proper.
fn active_until(ending: &Ending) -> Time {
    if ending.ended == Ended::Stalled { ending.last_progress } else { ending.time }
}

fn value(measure: Measure, result: &RunResult, paired: &PairedFigures, window: Time) -> Option<f64> {
    let end = result.ending.time;
    // Nothing is known of a run beyond its `until`.
    let window = if result.ending.ended == Ended::Until { window.min(end) } else { window };
    match measure {
        Measure::Flat(metric) => result.figures[metric],
        Measure::Paired(each) => paired[each as usize].0,
        Measure::Window => Some(window.seconds()),
        Measure::StalledTail => Some((end.max(window) - window).seconds()),
        Measure::Resource(figure, resource) => {
            let curve = result.curves.get(resource).and_then(Option::as_ref);
            let at = |time| curve.map_or_else(Usage::default, |curve| curve.at(time));
            match figure {
                OfResource::HeldInTail => Some((at(end).not_ready - at(window).not_ready).max(0.0)),
                _ => at(window).figure(figure),
            }
        }
    }
}
