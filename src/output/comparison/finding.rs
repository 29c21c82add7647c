//! Words a comparison's conclusion, and the caveats that go with it.

use std::collections::BTreeSet;

use super::gate;
use super::tables::{show, title_of};
use crate::experiment::compare::{ClearChange, Comparison, Measure, Verdict};
use crate::experiment::estimate::MORE_SEEDS;
use crate::model::{Ended, Metric};
use crate::output::summary::{LOWER_BOUNDS_NOTE, release_note};
use crate::output::{losses, trust};
use crate::text::words;

const NOT_EXERCISED: &str = "No timeout fired in any run, so the pods-ready settings were never exercised.";

const HOW_TO_EXERCISE: &str = "To exercise them, give pods a reason not to start: an outage (--stockout 1h:4h), \
    failed starts (--set defaults.startFailureRate=0.02), or start-up times near the timeout (--set defaults.startup=20m).";

const BASELINE_IS_CHEAPEST: &str = "The baseline is the cheapest variant that hurts nobody.";

pub fn never_exercised() -> String {
    format!("{NOT_EXERCISED}\n{HOW_TO_EXERCISE}")
}

/// The conclusion, a sentence to a line: any backtest warning, the gate's result, the answer, and how certain that is.
pub fn finding(comparison: &Comparison) -> String {
    let lead = [trust::warning(comparison.backtest()), gate::sentence(comparison)];
    lead.into_iter().flatten().chain(answers(comparison)).collect::<Vec<_>>().join("\n")
}

/// The conclusion without the gate's sentence, for output that lists a branch's changes between the two.
pub fn answer_beside_gate(comparison: &Comparison) -> Option<String> {
    let lines: Vec<_> = trust::warning(comparison.backtest()).into_iter().chain(answers(comparison)).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn answers(comparison: &Comparison) -> impl Iterator<Item = String> {
    let answer = match comparison.featured() {
        // With no variant to compare with the baseline, the gate's sentence is enough.
        None if comparison.rows.len() == 1 && comparison.sweep.is_gate() => Vec::new(),
        Some(variant) => {
            let answers = match comparison.cheapest_harmless() {
                Some(0) => [Some(BASELINE_IS_CHEAPEST.into()), Some(answer(comparison, variant))],
                Some(_) => [Some(cheapest(comparison, variant)), None],
                None => [Some(answer(comparison, variant)), None],
            };
            answers.into_iter().chain([suspects(comparison, variant), rivals(comparison, variant)]).collect()
        }
        None => vec![Some(no_difference(comparison)), least_sure(comparison)],
    };
    answer.into_iter().flatten()
}

fn cheapest(comparison: &Comparison, variant: usize) -> String {
    let name = words::printable(&comparison.sweep.variants[variant].name);
    let [from, to] =
        [0, variant].map(|row| words::or_dash(comparison.rows[row].get(Measure::COST).value.mean(), words::money));
    let opening = if comparison.has_intervals() { "" } else { "On this one seed, " };
    let price = match list_changes(comparison, variant, false) {
        losses if losses.is_empty() => losses,
        losses => format!(" It has {losses}, which is within the tolerance."),
    };
    format!("{opening}{name} is the cheapest variant that hurts nobody: the cost falls from {from} to {to}.{price}")
}

/// Lists a variant's clear gains, or its clear losses. Of consecutive changes in one unit only the first is named,
/// since the others mostly repeat it.
fn list_changes(comparison: &Comparison, variant: usize, is_gain: bool) -> String {
    let mut changes = comparison.changes(variant);
    changes.retain(|change| change.is_gain == is_gain);
    changes.dedup_by_key(|change| change.measure.unit());
    let phrases: Vec<_> = changes.iter().map(|change| phrase(comparison, change)).collect();
    words::some_of(phrases.iter().map(String::as_str))
}

fn answer(comparison: &Comparison, variant: usize) -> String {
    let (name, roster) = (words::printable(&comparison.sweep.variants[variant].name), &comparison.sweep.roster);
    let [gains, costs] = [true, false].map(|is_gain| list_changes(comparison, variant, is_gain));
    let losers = losses::list(&losses::hurt(&comparison.rows[variant].harm, roster), roster);
    let hurts = format!("it hurts {losers}");
    let price = match (costs.is_empty(), losers.is_empty()) {
        (true, _) => hurts,
        (false, true) => costs.clone(),
        (false, false) => format!("{costs}, and {hurts}"),
    };
    let opening = if comparison.has_intervals() { "No" } else { "On this one seed, no" };
    match comparison.lean(variant) {
        Verdict::Better if comparison.has_intervals() => format!("{name} does better than the baseline, with {gains}."),
        Verdict::Better => format!("On this one seed, {name} does better than the baseline, with {gains}."),
        Verdict::TradeOff => {
            let gains = if gains.is_empty() { "gains for some queues" } else { &gains };
            format!("{opening} variant is simply better than the baseline: {name} has {gains}, but {price}.")
        }
        Verdict::NothingFinishes => {
            format!("{opening} variant does better than the baseline; under {name} no workload finishes.")
        }
        Verdict::Unclear => format!(
            "{name} leads on every count, but {} cannot tell it from the baseline; {}.",
            words::counted(comparison.sweep.seeds, "seed"),
            might_tell(comparison.seeds_to_tell(variant, 0)),
        ),
        _ if costs.is_empty() => {
            format!("{opening} variant does better than the baseline; {name} does worse: {price}.")
        }
        _ => format!("{opening} variant does better than the baseline; {name} does worse, with {price}."),
    }
}

fn might_tell(seeds: Option<usize>) -> String {
    match seeds {
        Some(seeds) => format!("about {} might", words::count(seeds as u64)),
        None => format!("even {} might not", words::count(MORE_SEEDS[MORE_SEEDS.len() - 1] as u64)),
    }
}

/// A sentence about the groups whose mean loss exceeds the tolerance, but could be random variation.
fn suspects(comparison: &Comparison, variant: usize) -> Option<String> {
    let harm = &comparison.rows[variant].harm;
    let suspects = losses::perhaps_hurt(harm, &comparison.sweep.roster);
    let gravest = suspects.first()?;
    let comparisons = harm.confidence(gravest.group).comparisons;
    let others = match suspects.len() - 1 {
        0 => String::new(),
        more => format!(" and {} more", words::count(more as u64)),
    };
    Some(format!(
        "Luck could explain what {} does to {}{others}: {} cannot tell, and {}.",
        words::printable(&comparison.sweep.variants[variant].name),
        words::printable(&losses::phrase(gravest, &comparison.sweep.roster)),
        words::counted(comparison.sweep.seeds, "seed"),
        might_tell(gravest.contrast.difference.seeds_to_tell(comparisons)),
    ))
}

fn rivals(comparison: &Comparison, variant: usize) -> Option<String> {
    let (sweep, rivals) = (comparison.sweep, comparison.rivals(variant));
    let is_advice = matches!(comparison.verdict(variant), Verdict::Better | Verdict::TradeOff);
    (is_advice && !rivals.is_empty()).then(|| {
        format!(
            "{} cannot tell it from {}; {}.",
            words::counted(sweep.seeds, "seed"),
            words::some_of(rivals.iter().map(|&(rival, _)| sweep.variants[rival].name.as_str())),
            might_tell(
                rivals
                    .iter()
                    .map(|&(_, seeds)| seeds)
                    .collect::<Option<Vec<_>>>()
                    .and_then(|all| all.into_iter().max())
            ),
        )
    })
}

/// A sentence about the first variant that may hurt a group: a team may lose even if no difference is clear.
fn least_sure(comparison: &Comparison) -> Option<String> {
    (1..comparison.rows.len()).find_map(|variant| suspects(comparison, variant))
}

fn is_unexercised(comparison: &Comparison) -> bool {
    (1..comparison.rows.len()).any(|variant| comparison.verdict(variant) == Verdict::NotExercised)
}

fn no_difference(comparison: &Comparison) -> String {
    let variants = || 1..comparison.rows.len();
    if variants().is_empty() {
        "Every variant is the same as the baseline, so there is no difference at all.".into()
    } else if is_unexercised(comparison) {
        NOT_EXERCISED.into()
    } else if variants().all(|variant| comparison.verdict(variant) == Verdict::Identical) {
        "There is no difference at all: under each variant, every workload fared exactly as in the baseline.".into()
    } else if comparison.sweep.seeds == 1 {
        "There is no clear difference between any variant and the baseline.".into()
    } else {
        format!(
            "There is no clear difference between any variant and the baseline: {} cannot tell them apart, and {}.",
            words::counted(comparison.sweep.seeds, "seed"),
            might_tell(variants().filter_map(|variant| comparison.seeds_to_tell(variant, 0)).min()),
        )
    }
}

fn phrase(comparison: &Comparison, change: &ClearChange) -> String {
    let size = show(change.measure, &comparison.sweep.resources, change.by.abs());
    let pick = |less, more| if change.by < 0.0 { less } else { more };
    let workloads = if size == "1" { "workload" } else { "workloads" };
    match change.measure {
        Measure::Flat(Metric::Lost) => format!("{size} {} {workloads} lost", pick("fewer", "more")),
        Measure::Flat(Metric::DeactivatedSound) => {
            format!("{size} {} good {workloads} deactivated", pick("fewer", "more"))
        }
        Measure::Flat(Metric::Finished) => format!("{size} {} {workloads} finished", pick("fewer", "more")),
        Measure::Flat(Metric::NeverStarted) => format!("{size} {} {workloads} started", pick("more", "fewer")),
        Measure::COST => format!("a cost {size} {}", pick("lower", "higher")),
        Measure::Resource(..) => format!("{size} {} quota wasted", pick("less", "more")),
        duration => format!("a {} {size} {}", title_of(duration), pick("shorter", "longer")),
    }
}

/// The caveats of a comparison, each a short paragraph.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let sweep = comparison.sweep;
    let mut notes = Vec::new();
    if comparison.no_timeout_fired() && sweep.variants.iter().any(|variant| variant.changes_pods_ready) {
        let is_the_finding = comparison.featured().is_none() && is_unexercised(comparison);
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
         Timeouts count the stalled tail; waits, delays, cost, goodput and waste do not.",
        words::count(stalled.len() as u64),
        words::counted(sweep.runs(), "run"),
        words::printable(&variant.name),
        run.seed,
        run.result.unfinished,
    ))
}
