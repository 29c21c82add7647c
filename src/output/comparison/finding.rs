//! The comparison's answer in a sentence, and what a reader must know beside it.

use std::collections::BTreeSet;

use super::show;
use crate::experiment::compare::{Change, Comparison, Measure, Paired, Verdict};
use crate::model::{Ended, Metric};
use crate::output::summary::{LOWER_BOUNDS_NOTE, release_note};
use crate::text::words;

const NOT_EXERCISED: &str = "No timeout fired in any run, so the pods-ready settings were never exercised.";

const HOW_TO_EXERCISE: &str = "To exercise them, give pods a reason not to start: an outage (--stockout 1h:4h), \
    failed starts (--set defaults.startFailureRate=0.02), or start-up times near the timeout (--set defaults.startup=20m).";

pub fn never_exercised() -> String {
    format!("{NOT_EXERCISED}\n{HOW_TO_EXERCISE}")
}

pub fn finding(comparison: &Comparison) -> String {
    let Some(variant) = comparison.featured() else { return no_difference(comparison).into() };
    let name = words::printable(&comparison.sweep.variants[variant].name);
    let mut changes = comparison.changes(variant);
    // The same few workloads are often deactivated, unfinished and never started at once.
    changes.dedup_by(|a, b| a.is_gain == b.is_gain && (a.by.abs() - b.by.abs()).abs() < 1e-6);
    let list = |is_gain| {
        let phrases: Vec<_> =
            changes.iter().filter(|each| each.is_gain == is_gain).map(|each| phrase(comparison, each)).collect();
        words::some_of(phrases.iter().map(String::as_str))
    };
    let (gains, losses) = (list(true), list(false));
    let opening = if comparison.has_intervals() { "No" } else { "On this one seed, no" };
    match comparison.lean(variant) {
        Verdict::Better if comparison.has_intervals() => format!("{name} does better than the baseline, with {gains}."),
        Verdict::Better => format!("On this one seed, {name} does better than the baseline, with {gains}."),
        Verdict::TradeOff => {
            format!("{opening} variant is simply better than the baseline: {name} has {gains}, but {losses}.")
        }
        _ => format!("{opening} variant does better than the baseline; {name} does worse, with {losses}."),
    }
}

fn no_difference(comparison: &Comparison) -> &'static str {
    let verdicts: Vec<_> = (1..comparison.rows.len()).map(|variant| comparison.verdict(variant)).collect();
    if verdicts.is_empty() {
        "Every variant is the same as the baseline, so there is no difference at all."
    } else if verdicts.contains(&Verdict::NotExercised) {
        NOT_EXERCISED
    } else if verdicts.iter().all(|&verdict| verdict == Verdict::Identical) {
        "There is no difference at all: under each variant, every workload fared exactly as in the baseline."
    } else {
        "There is no clear difference between any variant and the baseline."
    }
}

fn phrase(comparison: &Comparison, change: &Change) -> String {
    let size = show(change.measure, &comparison.sweep.resources, change.by.abs());
    let pick = |less, more| if change.by < 0.0 { less } else { more };
    let workloads = if size == "1" { "workload" } else { "workloads" };
    match change.measure {
        Measure::Flat(Metric::DeactivatedSound) => {
            format!("{size} {} sound {workloads} deactivated", pick("fewer", "more"))
        }
        Measure::Flat(Metric::Finished) => format!("{size} {} {workloads} finished", pick("fewer", "more")),
        Measure::Flat(_) => format!("{size} {} {workloads} started", pick("more", "fewer")),
        Measure::Resource(..) => format!("{size} {} quota wasted", pick("less", "more")),
        Measure::Paired(Paired::WaitP95) => format!("a p95 wait {size} {}", pick("shorter", "longer")),
        _ => format!("a mean wait {size} {}", pick("shorter", "longer")),
    }
}

/// Each is a short paragraph.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let sweep = comparison.sweep;
    let mut notes = Vec::new();
    if comparison.no_timeout_fired() {
        let is_the_finding = finding(comparison) == NOT_EXERCISED;
        notes.push(if is_the_finding { HOW_TO_EXERCISE.into() } else { never_exercised() });
    }
    if !comparison.has_intervals() {
        notes.push("One seed gives no intervals, so any difference may be luck. Try --seeds 5 or more.".into());
    }
    if !sweep.same_as_baseline.is_empty() {
        let names = words::some_of(sweep.same_as_baseline.iter().map(String::as_str));
        notes.push(format!("The same as the baseline, and so not run twice: {names}."));
    }
    notes.extend(stalls(comparison));
    if comparison.rows.iter().flat_map(|row| &row.runs).any(|run| run.result.lower_bounds) {
        notes.push(LOWER_BOUNDS_NOTE.into());
    }
    let releases: BTreeSet<_> = sweep.variants.iter().map(|variant| variant.release).collect();
    notes.extend(releases.into_iter().filter_map(release_note));
    notes
}

fn stalls(comparison: &Comparison) -> Option<String> {
    let sweep = comparison.sweep;
    let runs = sweep
        .variants
        .iter()
        .zip(&comparison.rows)
        .flat_map(|(variant, row)| row.runs.iter().map(move |run| (variant, run)));
    let stalled: Vec<_> = runs.filter(|(_, run)| run.result.ending.ended == Ended::Stalled).collect();
    let (variant, run) = stalled.first()?;
    Some(format!(
        "{} of {} stalled; the first, {} on seed {}, left {} unfinished.\n\
         Timeouts and waits count the stalled tail; utilization and waste do not.",
        words::count(stalled.len() as u64),
        words::counted(sweep.runs(), "run"),
        words::printable(&variant.name),
        run.seed,
        run.result.unfinished,
    ))
}
