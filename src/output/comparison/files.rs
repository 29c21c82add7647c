//! The CSV files of a comparison.

use std::collections::BTreeSet;
use std::io::{self, Write};

use crate::analysis::metrics::Backtest;
use crate::experiment::compare::{Comparison, Measure, Statistic, Sweep, Variant};
use crate::experiment::estimate::Estimate;
use crate::model::{Ended, Id, Release, Worded};
use crate::output::sheet::{Sheet, owned};
use crate::output::{OutDir, ResultFile, WriteError, losses};

pub const RUNS: ResultFile =
    ResultFile { name: "runs.csv", mark: ",seed,workloads,finished,deactivated,deleted,failed," };

pub const COMPARISON: ResultFile =
    ResultFile { name: "comparison.csv", mark: ",seeds,verdict,workloads,finished,deactivated,deleted,failed," };

pub const GROUPS: ResultFile = ResultFile {
    name: "group-differences.csv",
    mark: "variant,by,group,workloads,verdict,baseline_wait_mean,wait_mean_diff,wait_mean_diff_low,wait_mean_diff_high,\
           deactivated_diff,deactivated_diff_low,deactivated_diff_high,\
           never_started_diff,never_started_diff_low,never_started_diff_high",
};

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

const JUDGEMENT_COLUMNS: [&str; 4] = ["losers", "beaten_by", "meets_requirements", "expectations_missed"];

const MORE_GROUP_COLUMNS: [&str; 5] =
    ["baseline_wait_p95", "wait_p95_diff", "wait_p95_diff_low", "wait_p95_diff_high", "hurt"];

const RELEASE_COLUMNS: [&str; 2] = ["pods_ready_release", "scheduler_release"];

pub fn write_all(out: &mut OutDir, comparison: &Comparison) -> Result<(), WriteError> {
    out.write(COMPARISON.name, |file| write_comparison(file, comparison))?;
    out.write(RUNS.name, |file| write_runs(file, comparison))?;
    if comparison.sweep.summary_only {
        return Ok(());
    }
    out.write(GROUPS.name, |file| write_groups(file, comparison))?;
    out.write(WORKLOADS.name, |file| write_workloads(file, comparison))?;
    match comparison.backtest() {
        [] => Ok(()),
        rows => out.write(BACKTEST.name, |file| write_backtest(file, rows)),
    }
}

impl<W: Write> Sheet<W> {
    /// A count as it is; any other figure with fixed decimals.
    fn measure(&mut self, measure: Measure, value: Option<f64>) -> &mut Self {
        if measure.is_time() { self.decimal(value) } else { self.number(value) }
    }

    /// A varied key's value. A negative number needs no guard, and must stay a number.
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
        self.text(&variant.release.to_string()).text(&Release::RECORDED.to_string())
    }

    /// The means, then the differences.
    fn statistics(&mut self, statistics: &[Statistic], sweep: &Sweep) -> &mut Self {
        for each in statistics {
            self.measure(each.measure, each.value.mean());
        }
        let differing = statistics.iter().filter(|each| each.measure.has_difference());
        differing.fold(self, |sheet, each| sheet.difference(each.measure.is_time(), &each.difference, sweep.exact))
    }

    /// The mean, and the ends of its interval.
    pub fn difference(&mut self, is_time: bool, difference: &Estimate, exact: bool) -> &mut Self {
        let (low, high) = difference.interval(exact).unzip();
        let cell = if is_time { Self::decimal } else { Self::number };
        [difference.mean(), low, high].into_iter().fold(self, cell)
    }
}

fn header(sweep: &Sweep, columns: &[&[String]]) -> Vec<String> {
    [&["variant".to_owned()], &sweep.keys[..]].iter().chain(columns).flat_map(|part| part.to_vec()).collect()
}

fn names(measures: &[Measure], sweep: &Sweep) -> Vec<String> {
    measures.iter().map(|measure| measure.column(&sweep.resources)).collect()
}

fn write_runs(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let (sweep, measures) = (comparison.sweep, &comparison.measures);
    let flat = measures.iter().take_while(|measure| matches!(measure, Measure::Flat(_))).count();
    let appended = measures.partition_point(|measure| !measure.is_appended());
    let parts = [0..flat, flat..appended, appended..measures.len()];
    let [first, second, third] = parts.clone().map(|part| names(&measures[part], sweep));
    let (ending, releases) = (owned(&["ended", "lower_bounds"]), owned(&RELEASE_COLUMNS));
    let mut sheet = Sheet::new(out, header(sweep, &[&owned(&["seed"]), &first, &ending, &second, &releases, &third]));
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows) {
        for run in &row.runs {
            let figures = |sheet: &mut Sheet<_>, part: usize| {
                parts[part].clone().fold(sheet, |sheet, at| sheet.measure(measures[at], run.values[at]));
            };
            figures(sheet.variant(variant).whole(run.seed), 0);
            figures(sheet.text(run.result.ending.ended.word()).text(&run.result.lower_bounds.to_string()), 1);
            figures(sheet.releases(variant), 2);
            sheet.end_row();
        }
    }
    sheet.finish()
}

fn write_comparison(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let sweep = comparison.sweep;
    let appended = comparison.measures.partition_point(|measure| !measure.is_appended());
    let (first, later) = comparison.measures.split_at(appended);
    let [first, later] = [first, later].map(|measures| {
        let differences = measures.iter().filter(|measure| measure.has_difference()).flat_map(|measure| {
            ["diff", "diff_low", "diff_high"].map(|part| format!("{}_{part}", measure.column(&sweep.resources)))
        });
        names(measures, sweep).into_iter().chain(differences).collect::<Vec<_>>()
    });
    let remarks = [owned(&["stalled_runs", "lower_bounds"]), owned(&RELEASE_COLUMNS)].concat();
    let mut sheet = Sheet::new(
        out,
        header(sweep, &[&owned(&["seeds", "verdict"]), &first, &remarks, &owned(&JUDGEMENT_COLUMNS), &later]),
    );
    for (index, (variant, row)) in sweep.variants.iter().zip(&comparison.rows).enumerate() {
        let (first, later) = row.statistics.split_at(appended);
        sheet.variant(variant).whole(sweep.seeds).text(comparison.verdict(index).word()).statistics(first, sweep);
        sheet.whole(row.runs.iter().filter(|run| run.result.ending.ended == Ended::Stalled).count());
        sheet.text(&row.runs.iter().any(|run| run.result.lower_bounds).to_string()).releases(variant);
        let losers = comparison.named_losers(index).filter(|loss| loss.is_clear);
        sheet.text(&losses::column(losers, &sweep.roster));
        sheet.text(comparison.beaters(index).next().map_or("", |other| &sweep.variants[other].name));
        let is_gated = index > 0 && !sweep.requirements.is_empty();
        sheet.text(&if is_gated { row.checks.meets_requirements().to_string() } else { String::new() });
        sheet.whole(row.checks.expectations.iter().filter(|each| each.misses > 0).count());
        sheet.statistics(later, sweep).end_row();
    }
    sheet.finish()
}

fn write_groups(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let sweep = comparison.sweep;
    let mut sheet = Sheet::new(out, GROUPS.mark.split(',').chain(MORE_GROUP_COLUMNS));
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows).skip(1) {
        let hurt: BTreeSet<usize> = row.impact.clear_losses().filter_map(|loss| loss.queue).collect();
        for (by, (grouping, groups)) in sweep.roster.groupings.iter().zip(&row.groups).enumerate() {
            for (index, ((name, workloads), group)) in grouping.groups.iter().zip(groups).enumerate() {
                sheet.text(&variant.name).text(&grouping.by).setting(name).whole(*workloads);
                sheet.text(comparison.group_verdict(group, groups.len()).word());
                sheet.decimal(group.wait.baseline.mean()).difference(true, &group.wait.difference, sweep.exact);
                for count in [group.deactivated, group.never_started] {
                    sheet.difference(false, &count.difference, sweep.exact);
                }
                sheet.decimal(group.wait_p95.baseline.mean()).difference(true, &group.wait_p95.difference, sweep.exact);
                sheet.text(&if by == 0 { hurt.contains(&index).to_string() } else { String::new() }).end_row();
            }
        }
    }
    sheet.finish()
}

fn write_workloads(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let roster = &comparison.sweep.roster;
    let [queues, priorities, sizes] = &roster.groupings;
    let mut sheet = Sheet::new(out, WORKLOADS.mark.split(','));
    for (variant, row) in comparison.sweep.variants.iter().zip(&comparison.rows) {
        for ((id, name), sums) in roster.names.iter().zip(&row.workloads) {
            let (index, [wait, baseline_wait]) = (id.index(), sums.mean_waits());
            sheet.text(&variant.name).text(name).text(queues.name_of(index));
            sheet.setting(priorities.name_of(index)).text(sizes.name_of(index)).whole(sums.started_under_both);
            sheet.decimal(wait).decimal(baseline_wait).decimal(sums.wait_difference());
            for count in sums.deactivated.into_iter().chain(sums.never_started) {
                sheet.whole(count);
            }
            sheet.end_row();
        }
    }
    sheet.finish()
}

fn write_backtest(out: &mut dyn Write, rows: &[Backtest]) -> io::Result<()> {
    let mut sheet = Sheet::new(out, BACKTEST.mark.split(','));
    for row in rows {
        sheet.text(row.cluster_queue.as_deref().unwrap_or("")).whole(row.workloads).whole(row.not_started);
        for wait in row.side_by_side() {
            sheet.decimal(wait);
        }
        sheet.decimal(row.error_p50).end_row();
    }
    sheet.finish()
}
