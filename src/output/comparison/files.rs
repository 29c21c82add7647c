//! Writes the CSV files of a comparison.

use std::io::{self, Write};

use super::markdown;
use super::tables::costs_of;
use crate::analysis::metrics::Backtest;
use crate::experiment::compare::{Comparison, Measure, OF_CLUSTER, Sweep, Variant, VariantRow};
use crate::experiment::estimate::{Confidence, Contrast, Estimate, difference};
use crate::experiment::{Harm, JUDGED};
use crate::model::{AsStr, Ended, Id, Metric};
use crate::output::csv_buffer::{CsvBuffer, owned};
use crate::output::document::Document;
use crate::output::report::{self, Report};
use crate::output::{costs, losses};
use crate::write::{OutDir, ResultFile, WriteError};

pub const RUNS: ResultFile =
    ResultFile { name: "runs.csv", mark: ",seed,workloads,finished,deactivated,deleted,failed," };

pub const COMPARISON: ResultFile =
    ResultFile { name: "comparison.csv", mark: ",seeds,verdict,workloads,finished,deactivated,deleted,failed," };

pub const GROUPS: ResultFile =
    ResultFile { name: "group-differences.csv", mark: "variant,by,group,workloads,verdict,baseline_wait_mean," };

pub const WORKLOADS: ResultFile = ResultFile {
    name: "workload-differences.csv",
    mark: "variant,workload,queue,priority,size,started_under_both,wait,baseline_wait,wait_diff,\
           deactivated,baseline_deactivated,never_started,baseline_never_started",
};

pub const BACKTEST: ResultFile = ResultFile {
    name: "backtest.csv",
    mark: "cluster_queue,workloads,not_started,observed_mean,simulated_mean,observed_p50,simulated_p50,\
           observed_p95,simulated_p95,error_p50",
};

pub const COSTS: ResultFile = ResultFile { name: "costs.csv", mark: "variant,queue,cost,baseline_cost,cost_diff," };

pub const CLUSTERS: ResultFile = ResultFile { name: "clusters.csv", mark: "variant,cluster,workloads,finished," };

const JUDGEMENT_COLUMNS: [&str; 5] = ["hurt", "losers", "beaten_by", "meets_requirements", "expectations_missed"];

const RELEASE_COLUMNS: [&str; 2] = ["pods_ready_release", "scheduler_release"];

pub const ALL: &[ResultFile] =
    &[COMPARISON, RUNS, GROUPS, WORKLOADS, COSTS, CLUSTERS, BACKTEST, markdown::FILE, report::FILE];

pub fn write_all(out: &mut OutDir, comparison: &Comparison, document: &Document) -> Result<(), WriteError> {
    out.write(COMPARISON.name, |file| write_comparison(file, comparison))?;
    out.write(RUNS.name, |file| write_runs(file, comparison))?;
    if comparison.sweep.summary_only {
        return Ok(());
    }
    Report::of_comparison(&comparison.sweep.origin(), document, comparison).write_beside(out, &|out| {
        out.write(GROUPS.name, |file| write_groups(file, comparison))?;
        out.write(WORKLOADS.name, |file| write_workloads(file, comparison))?;
        if costs_of(comparison, &comparison.rows[0]).is_some() {
            out.write(COSTS.name, |file| write_costs(file, comparison))?;
        }
        if comparison.rows.iter().any(|row| !row.clusters.is_empty()) {
            out.write(CLUSTERS.name, |file| write_clusters(file, comparison))?;
        }
        if !comparison.backtest().is_empty() {
            out.write(BACKTEST.name, |file| write_backtest(file, comparison.backtest()))?;
        }
        out.write(markdown::FILE.name, |file| file.write_all(markdown::text(comparison, document).as_bytes()))
    })
}

impl CsvBuffer<'_> {
    /// Writes a time with three decimals, and any other figure with as many as it needs.
    fn measure(&mut self, measure: Measure, value: Option<f64>) -> &mut Self {
        if measure.is_time() { self.decimal(value) } else { self.number(value) }
    }

    /// Writes a varied key's value. A negative integer gets no formula guard, so that it stays a number.
    pub fn setting(&mut self, value: &str) -> &mut Self {
        match value.parse::<i64>() {
            Ok(number) if number < 0 => self.whole(number),
            _ => self.text(value),
        }
    }

    fn variant(&mut self, variant: &Variant) -> &mut Self {
        variant.values.iter().fold(self.text(&variant.name), |sheet, value| sheet.setting(value))
    }

    fn releases(&mut self, variant: &Variant) -> &mut Self {
        self.text(&variant.release.to_string()).text(&variant.release.of_scheduler().to_string())
    }

    /// Writes each measure's mean, then the differences from the baseline.
    fn statistics(&mut self, row: &VariantRow, confidence: Confidence) -> &mut Self {
        for each in &row.statistics {
            self.measure(each.measure, each.value.mean());
        }
        let differing = row.statistics.iter().filter(|each| each.measure.has_difference());
        differing.fold(self, |sheet, each| sheet.difference(each.measure.is_time(), &each.difference, confidence))
    }

    /// Writes the mean difference, and the two ends of its interval.
    pub fn difference(&mut self, is_time: bool, difference: &Estimate, confidence: Confidence) -> &mut Self {
        let (low, high) = confidence.interval(difference).unzip();
        let cell = if is_time { Self::decimal } else { Self::number };
        [difference.mean(), low, high].into_iter().fold(self, cell)
    }

    /// Ends a row with the cells that [`group_columns`] adds.
    pub fn group(&mut self, harm: &Harm, group: usize, confidence: Confidence) {
        for metric in JUDGED {
            let Contrast { baseline, difference } = &harm.groups[group][metric];
            self.measure(metric.into(), baseline.mean()).difference(metric.is_time(), difference, confidence);
        }
        self.flag(harm.hurts(group)).end_row();
    }
}

/// The `first` columns, then each figure of a group in the baseline and its difference, and whether the group is hurt.
pub fn group_columns(first: &[&str]) -> Vec<String> {
    let mut columns = owned(first);
    for figure in JUDGED.map(Metric::word) {
        columns.push(format!("baseline_{figure}"));
        columns.extend(difference_columns(figure));
    }
    columns.push("hurt".into());
    columns
}

fn difference_columns(figure: &str) -> [String; 3] {
    ["diff", "diff_low", "diff_high"].map(|part| format!("{figure}_{part}"))
}

fn header(sweep: &Sweep, columns: &[&[String]]) -> Vec<String> {
    [&["variant".to_owned()], &sweep.keys[..]].iter().chain(columns).flat_map(|part| part.to_vec()).collect()
}

fn names(measures: &[Measure], sweep: &Sweep) -> Vec<String> {
    measures.iter().map(|measure| measure.column(&sweep.resources)).collect()
}

fn write_runs(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let (sweep, measures) = (comparison.sweep, &comparison.measures);
    let remarks = [owned(&["ended", "lower_bounds"]), owned(&RELEASE_COLUMNS)].concat();
    let mut sheet = CsvBuffer::new(out, header(sweep, &[&owned(&["seed"]), &names(measures, sweep), &remarks]));
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows) {
        for run in &row.runs {
            sheet.variant(variant).whole(run.seed);
            for (&measure, &value) in measures.iter().zip(&run.values) {
                sheet.measure(measure, value);
            }
            sheet.text(run.result.ending.ended.word()).flag(run.result.lower_bounds).releases(variant).end_row();
        }
    }
    sheet.finish()
}

/// The confidence for printed intervals. One seed of a random scenario gets no interval, although the verdicts treat
/// that seed as exact.
fn printed(confidence: Confidence, sweep: &Sweep) -> Confidence {
    Confidence { exact: sweep.exact, ..confidence }
}

fn write_comparison(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let (sweep, measures) = (comparison.sweep, &comparison.measures);
    let differing = measures.iter().filter(|measure| measure.has_difference());
    let differences: Vec<_> =
        differing.flat_map(|measure| difference_columns(&measure.column(&sweep.resources))).collect();
    let remarks =
        [owned(&["stalled_runs", "lower_bounds"]), owned(&RELEASE_COLUMNS), owned(&JUDGEMENT_COLUMNS)].concat();
    let mut sheet = CsvBuffer::new(
        out,
        header(sweep, &[&owned(&["seeds", "verdict"]), &names(measures, sweep), &differences, &remarks]),
    );
    for (index, (variant, row)) in sweep.variants.iter().zip(&comparison.rows).enumerate() {
        sheet.variant(variant).whole(sweep.seeds).text(comparison.verdict(index).word());
        sheet.statistics(row, printed(row.confidence(), sweep));
        sheet.whole(row.runs.iter().filter(|run| run.result.ending.ended == Ended::Stalled).count());
        sheet.flag(row.runs.iter().any(|run| run.result.lower_bounds)).releases(variant);
        sheet.flag(row.harm.hurts_anybody());
        sheet.text(&losses::column(&losses::hurt(&row.harm, &sweep.roster), &sweep.roster));
        sheet.text(comparison.better_than(index).next().map_or("", |other| &sweep.variants[other].name));
        let is_gated = index > 0 && !sweep.requirements.is_empty();
        sheet.text(&if is_gated { row.checks.meets_requirements().to_string() } else { String::new() });
        sheet.whole(row.checks.expectations.iter().filter(|each| each.misses > 0).count()).end_row();
    }
    sheet.finish()
}

fn write_groups(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let sweep = comparison.sweep;
    let mut sheet = CsvBuffer::new(out, group_columns(&["variant", "by", "group", "workloads", "verdict"]));
    for (variant, VariantRow { harm, .. }) in comparison.rows.iter().enumerate().skip(1) {
        for index in 0..harm.groups.len() {
            let (group, confidence) = (sweep.roster.group(index), printed(harm.confidence(index), sweep));
            // The whole cluster's row is in comparison.csv.
            let Some(by) = group.by else { continue };
            sheet.text(&sweep.variants[variant].name).text(by).setting(group.name).whole(group.workloads);
            sheet.text(comparison.group_verdict(variant, index).word()).group(harm, index, confidence);
        }
    }
    sheet.finish()
}

fn write_clusters(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let (sweep, names) = (comparison.sweep, names(&OF_CLUSTER, comparison.sweep));
    let differences = names.iter().flat_map(|name| difference_columns(name)).collect();
    let mut sheet = CsvBuffer::new(out, [owned(&["variant", "cluster"]), names, differences].concat());
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows) {
        for (worker, figures) in &row.clusters {
            sheet.text(&variant.name).text(worker);
            for (&measure, (value, _)) in OF_CLUSTER.iter().zip(figures) {
                sheet.measure(measure, value.mean());
            }
            for (measure, (_, difference)) in OF_CLUSTER.iter().zip(figures) {
                sheet.difference(measure.is_time(), difference, printed(row.confidence(), sweep));
            }
            sheet.end_row();
        }
    }
    sheet.finish()
}

fn write_costs(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let mut sheet = CsvBuffer::new(out, ["variant"].into_iter().chain(costs::COLUMNS));
    for (variant, row) in comparison.sweep.variants.iter().zip(&comparison.rows) {
        if let Some(costs) = costs_of(comparison, row) {
            costs.write(&mut sheet, Some(&variant.name));
        }
    }
    sheet.finish()
}

fn write_workloads(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let roster = &comparison.sweep.roster;
    let [queues, priorities, sizes] = &roster.groupings;
    let mut sheet = CsvBuffer::new(out, WORKLOADS.mark.split(',').chain(["delay", "baseline_delay", "delay_diff"]));
    for (variant, row) in comparison.sweep.variants.iter().zip(&comparison.rows) {
        for ((id, name), sums) in roster.names.iter().zip(&row.workloads) {
            let (index, [wait, baseline_wait]) = (id.index(), sums.mean_waits());
            sheet.text(&variant.name).text(name).text(queues.name_of(index));
            sheet.setting(priorities.name_of(index)).text(sizes.name_of(index)).whole(sums.started_under_both);
            sheet.decimal(wait).decimal(baseline_wait).decimal(difference(wait, baseline_wait));
            for count in sums.deactivated.into_iter().chain(sums.never_started) {
                sheet.whole(count);
            }
            let [delay, baseline_delay] = sums.mean_delays();
            sheet.decimal(delay).decimal(baseline_delay).decimal(difference(delay, baseline_delay)).end_row();
        }
    }
    sheet.finish()
}

fn write_backtest(out: &mut dyn Write, rows: &[Backtest]) -> io::Result<()> {
    let mut sheet = CsvBuffer::new(out, BACKTEST.mark.split(','));
    for row in rows {
        sheet.text(row.cluster_queue.as_deref().unwrap_or("")).whole(row.workloads).whole(row.not_started);
        for wait in row.side_by_side() {
            sheet.decimal(wait);
        }
        sheet.decimal(row.error_p50).end_row();
    }
    sheet.finish()
}
