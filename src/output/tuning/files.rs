//! Writes the result files of `tune`.

use std::io::{self, Write};

use crate::experiment::tune::{Effect, Tuned, mean_total};
use crate::output::comparison::files::group_columns;
use crate::output::csv_buffer::{CsvBuffer, owned};
use crate::output::{costs, losses, pick, report};
use crate::write::{OutDir, ResultFile, WriteError};

const PICKED: &str = "# Picked by kueue-sim tune.";

const TUNING: ResultFile = ResultFile { name: "tuning.csv", mark: ",meets_constraints,search_seeds,fresh_seeds," };
pub const CHANGES: ResultFile = ResultFile { name: "changes.md", mark: super::changes::HEADING };
pub const PICK: ResultFile = ResultFile { name: pick::NAME, mark: PICKED };
pub const CONFIGURATION: ResultFile = ResultFile { name: "kueue-config.yaml", mark: PICKED };
pub const MANIFESTS: ResultFile = ResultFile { name: "manifests.yaml", mark: PICKED };
pub const QUEUES: ResultFile =
    ResultFile { name: "tuning-queues.csv", mark: "queue,workloads,baseline_wait_mean,wait_mean_diff," };

const COSTS: ResultFile = ResultFile { name: "tuning-costs.csv", mark: "queue,cost,baseline_cost,cost_diff," };

const OF_WORKERS: [ResultFile; 2] =
    [ResultFile { name: "kueue-config-*.yaml", mark: PICKED }, ResultFile { name: "manifests-*.yaml", mark: PICKED }];

pub const ALL: &[ResultFile] = &[
    OF_WORKERS[0],
    OF_WORKERS[1],
    TUNING,
    QUEUES,
    COSTS,
    CHANGES,
    PICK,
    CONFIGURATION,
    MANIFESTS,
    report::TUNING_FILE,
];

pub fn write_all(out: &mut OutDir, tuned: &Tuned) -> Result<(), WriteError> {
    out.write(TUNING.name, |file| write_trials(file, tuned))?;
    out.write(QUEUES.name, |file| write_queues(file, tuned))?;
    if let Some(bill) = tuned.costs() {
        out.write(COSTS.name, |file| {
            let mut sheet = CsvBuffer::new(file, costs::COLUMNS);
            bill.write(&mut sheet, None);
            sheet.finish()
        })?;
    }
    if tuned.to_apply().is_some() {
        let folder = out.folder().to_owned();
        out.write(CHANGES.name, |file| tuned.write_changes(file))?;
        out.write(PICK.name, |file| {
            let scenario = pick::scenario(&tuned.edits.saved, &folder, tuned.first_seed(), tuned.pick().readings())?;
            write!(file, "{PICKED}\n{scenario}")
        })?;
    }
    for to_apply in tuned.files_to_apply() {
        out.write(&to_apply.name, |file| write!(file, "{PICKED}\n{}", to_apply.yaml))?;
    }
    Ok(())
}

/// A row for each setting that was tried, best first.
fn write_trials(out: &mut dyn Write, tuned: &Tuned) -> io::Result<()> {
    let columns = tuned.columns();
    let names: Vec<_> = columns.iter().map(|column| column.0.to_string()).collect();
    let (totals, more): (Vec<_>, Vec<_>) =
        tuned.other_totals().into_iter().map(|(total, figure)| (total, figure.to_string())).unzip();
    let fixed = owned(&["baseline", "meets_constraints", "search_seeds", "fresh_seeds"]);
    let mut last = owned(if tuned.supplies.is_empty() {
        &["losers", "possible_losers"]
    } else {
        &["losers", "possible_losers", "quota", "node_count"]
    });
    last.extend(tuned.node_goal());
    let mut sheet = CsvBuffer::new(out, [owned(&["rank"]), tuned.keys.clone(), fixed, names, more, last].concat());
    for (rank, (trial, values)) in tuned.tuning.trials.iter().zip(&tuned.values).enumerate() {
        values.iter().fold(sheet.whole(rank + 1), |sheet, value| sheet.setting(value));
        sheet.flag(trial.point.is_none()).flag(trial.meets());
        sheet.whole(trial.searched.len()).whole(trial.fresh.len());
        columns.iter().fold(&mut sheet, |sheet, &column| sheet.number(tuned.mean(column, trial.readings()).0));
        totals.iter().fold(&mut sheet, |sheet, total| sheet.number(mean_total(total, trial.readings())));
        let harm = Effect::of(trial.readings(), tuned.objective.tolerance).harm;
        for losers in [losses::hurt(&harm, tuned.roster), losses::perhaps_hurt(&harm, tuned.roster)] {
            sheet.text(&losses::column(&losers, tuned.roster));
        }
        if !tuned.supplies.is_empty() {
            let supply = tuned.supply(trial);
            sheet.number(supply.and_then(|supply| supply.quota)).number(supply.and_then(|supply| supply.nodes));
        }
        if tuned.node_goal().is_some() {
            sheet.number(trial.readings()[0].goal);
        }
        sheet.end_row();
    }
    sheet.finish()
}

/// Writes the effect of the best setting on each queue.
fn write_queues(out: &mut dyn Write, tuned: &Tuned) -> io::Result<()> {
    let (mut sheet, harm) = (CsvBuffer::new(out, group_columns(&["queue", "workloads"])), &tuned.effect.harm);
    for queue in tuned.roster.queue_groups() {
        sheet.text(queue.name).whole(queue.workloads).group(harm, queue.index, harm.confidence(queue.index));
    }
    sheet.finish()
}
