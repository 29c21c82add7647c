//! The files that `tune` writes.

use std::io::{self, Write};

use crate::experiment::tune::{Effect, Total, Tuned};
use crate::model::Worded;
use crate::output::sheet::{Sheet, owned};
use crate::output::{OutDir, ResultFile, WriteError, losses, report};

const PICKED: &str = "# Picked by kueue-sim tune.";

const TUNING: ResultFile = ResultFile { name: "tuning.csv", mark: ",meets_constraints,search_seeds,fresh_seeds," };
const CONFIGURATION: ResultFile = ResultFile { name: "kueue-config.yaml", mark: PICKED };
pub const MANIFESTS: ResultFile = ResultFile { name: "manifests.yaml", mark: PICKED };
pub const QUEUES: ResultFile = ResultFile {
    name: "tuning-queues.csv",
    mark: "queue,workloads,baseline_wait_mean,wait_mean_diff,wait_mean_diff_low,wait_mean_diff_high,\
           baseline_wait_p95,wait_p95_diff,wait_p95_diff_low,wait_p95_diff_high,deactivated_diff,never_started_diff",
};

pub const ALL: &[ResultFile] = &[TUNING, QUEUES, CONFIGURATION, MANIFESTS, report::TUNING_FILE];

pub fn write_all(out: &mut OutDir, tuned: &Tuned) -> Result<(), WriteError> {
    out.write(TUNING.name, |file| write_trials(file, tuned))?;
    out.write(QUEUES.name, |file| write_queues(file, tuned))?;
    for (file, yaml) in [(CONFIGURATION, tuned.configuration()), (MANIFESTS, tuned.manifests())] {
        yaml.map(|yaml| out.write(file.name, |file| write!(file, "{PICKED}\n{yaml}"))).transpose()?;
    }
    Ok(())
}

/// A row for each setting that was tried, best first.
fn write_trials(out: &mut dyn Write, tuned: &Tuned) -> io::Result<()> {
    let columns = tuned.columns();
    let names: Vec<_> = columns.iter().map(|column| column.figure.to_string()).collect();
    let named = |total: &Total| (*total, total.figure().of_resource(&tuned.aim.resource).to_string());
    let (totals, more): (Vec<_>, Vec<_>) =
        Total::ALL.iter().map(named).filter(|(_, name)| !names.contains(name)).unzip();
    let fixed = owned(&["baseline", "meets_constraints", "search_seeds", "fresh_seeds"]);
    let last = owned(if tuned.supplies.is_empty() { &["losers"] } else { &["losers", "quota", "node_count"] });
    let mut sheet = Sheet::new(out, [owned(&["rank"]), tuned.keys.clone(), fixed, names, more, last].concat());
    for (rank, (trial, values)) in tuned.tuning.trials.iter().zip(&tuned.values).enumerate() {
        values.iter().fold(sheet.whole(rank + 1), |sheet, value| sheet.setting(value));
        sheet.text(&trial.point.is_none().to_string()).text(&trial.meets().to_string());
        sheet.whole(trial.searched.len()).whole(trial.fresh.len());
        columns.iter().fold(&mut sheet, |sheet, column| sheet.number(tuned.mean(column, trial.readings()).0));
        totals.iter().fold(&mut sheet, |sheet, total| sheet.number(total.mean(trial.readings())));
        let impact = Effect::of(trial.readings(), tuned.aim.tolerance).impact;
        sheet.text(&losses::column(impact.losers(), tuned.roster));
        if !tuned.supplies.is_empty() {
            let supply = tuned.supply(trial);
            sheet.number(supply.and_then(|supply| supply.quota)).number(supply.and_then(|supply| supply.nodes));
        }
        sheet.end_row();
    }
    sheet.finish()
}

/// What the first setting does to each queue.
fn write_queues(out: &mut dyn Write, tuned: &Tuned) -> io::Result<()> {
    let mut sheet = Sheet::new(out, QUEUES.mark.split(','));
    for ((name, workloads), queue) in tuned.roster.queues().groups.iter().zip(&tuned.effect.queues) {
        sheet.text(name).whole(*workloads);
        for wait in [queue.wait, queue.wait_p95] {
            sheet.decimal(wait.baseline.mean()).difference(true, &wait.difference, true);
        }
        sheet.number(queue.deactivated.difference.mean()).number(queue.never_started.difference.mean()).end_row();
    }
    sheet.finish()
}
