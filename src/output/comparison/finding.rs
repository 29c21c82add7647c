//! Words a comparison's conclusion, and the caveats that go with it.

use super::tables::{show, title_of};
use crate::experiment::compare::{ClearChange, Comparison, Measure, Verdict};
use crate::experiment::estimate::MORE_SEEDS;
use crate::input::Override;
use crate::model::{Ended, Metric, SharedSort};
use crate::output::document::{Document, Topic};
use crate::output::summary::{LOWER_BOUNDS_NOTE, release_note};
use crate::output::{advice, losses};
use crate::text::{Prose, prose, words};

const NOT_EXERCISED: &str = "No timeout fired in any run, so the pods-ready settings were never exercised.";

const HOW_TO_EXERCISE: &str = "To exercise them, give pods a reason not to start: an outage (--stockout 1h:4h), \
    failed starts (--set defaults.startFailureRate=0.02), or start-up times near the timeout (--set defaults.startup=20m).";

pub fn never_exercised() -> Vec<&'static str> {
    vec![NOT_EXERCISED, HOW_TO_EXERCISE]
}

/// The conclusion, a sentence to a line: the answer, and how certain that is.
pub fn answers(comparison: &Comparison) -> Vec<String> {
    let Some(variant) = comparison.featured() else {
        // With no variant to compare with the baseline, the gate's sentence is enough.
        if comparison.rows.len() == 1 && comparison.sweep.is_gate() {
            return Vec::new();
        }
        // A team may lose even if no difference is clear.
        let unclear = (1..comparison.rows.len()).find_map(|variant| unclear_losses(comparison, variant));
        return [no_difference(comparison)].into_iter().chain(unclear).collect();
    };
    let mut lines = match comparison.cheapest_harmless() {
        Some(0) => {
            let keep = "Keep the settings as they are: the baseline is the cheapest variant that hurts nobody.";
            [vec![keep.into()], answer(comparison, variant, false)].concat()
        }
        Some(_) => cheapest(comparison, variant),
        None => answer(comparison, variant, true),
    };
    lines.extend(unclear_losses(comparison, variant).into_iter().chain(rivals(comparison, variant)));
    lines
}

/// The variant's varied keys that differ from the baseline's. Empty if the variant has a name of its own.
pub(super) fn changes(comparison: &Comparison, variant: usize) -> Vec<Override> {
    let sweep = comparison.sweep;
    let (own, baseline) = (&sweep.variants[variant], &sweep.variants[0]);
    let set = |(key, value): (&String, &String)| Override { key: key.clone(), value: value.clone() };
    let sets = Vec::from_iter(sweep.keys.iter().zip(&own.values).map(set));
    if Vec::from_iter(sets.iter().map(ToString::to_string)).join(" ") != own.name {
        return Vec::new();
    }
    sets.into_iter().zip(&baseline.values).filter(|(set, old)| set.value != **old).map(|(set, _)| set).collect()
}

/// What to do to have the variant, as an order in lower case.
pub(super) fn order(comparison: &Comparison, variant: usize) -> String {
    advice::in_words(&changes(comparison, variant)).unwrap_or_else(|| format!("use “{}”", comparison.name(variant)))
}

fn on_one_seed(comparison: &Comparison) -> &'static str {
    if comparison.has_intervals() { "" } else { "on this one seed, " }
}

fn cheapest(comparison: &Comparison, variant: usize) -> Vec<String> {
    let (name, order) = (comparison.name(variant), words::capitalized(&order(comparison, variant)));
    let [from, to] = [0, variant].map(|row| words::or_dash(comparison.rows[row].mean(Metric::Cost), words::money));
    let price = match list_changes(comparison, variant, false) {
        losses if losses.is_empty() => losses,
        losses => format!(" It has {losses}, which is within the tolerance."),
    };
    vec![
        format!("{order}: {}the cost falls from {from} to {to}.", on_one_seed(comparison)),
        format!("{name} is the cheapest variant that hurts nobody.{price}"),
    ]
}

/// Lists a variant's clear gains, or its clear losses. Of consecutive changes in one unit only the first is named,
/// since the others mostly repeat it.
fn list_changes(comparison: &Comparison, variant: usize, is_gain: bool) -> String {
    let mut changes = comparison.changes(variant);
    changes.retain(|change| change.is_gain == is_gain);
    changes.dedup_by_key(|change| change.measure.unit());
    words::some_of(changes.iter().map(|change| phrase(comparison, change)))
}

/// What to do and what it gives, and then the same by the variant's name. Only an answer that `leads` gives an order.
fn answer(comparison: &Comparison, variant: usize, leads: bool) -> Vec<String> {
    let (name, roster, order) = (comparison.name(variant), &comparison.sweep.roster, order(comparison, variant));
    let [gains, costs] = [true, false].map(|is_gain| list_changes(comparison, variant, is_gain));
    let gains = if gains.is_empty() { "gains for some jobs".into() } else { gains };
    let losers = losses::list(&losses::hurt(&comparison.rows[variant].harm, roster), roster);
    let once = on_one_seed(comparison);
    let keep = leads.then(|| format!("keep the settings as they are: {once}no variant does better than the baseline."));
    let (first, second) = match comparison.verdict_on_changes(variant) {
        Verdict::Better if leads => {
            (Some(format!("{order}: {once}that gives {gains}.")), format!("{name} does better than the baseline."))
        }
        Verdict::Better => (None, format!("{name} does better than the baseline, with {gains}.")),
        Verdict::TradeOff => {
            // The sentence leads with the weightiest change, so that a gain of seconds does not hide a loss of hours.
            let effects = match comparison.changes(variant).first() {
                _ if costs.is_empty() => format!("{gains}, but some jobs pay for it"),
                Some(weightiest) if !weightiest.is_gain => format!("{costs}, in return for {gains}"),
                _ => format!("{gains}, but also {costs}"),
            };
            let hurts = if losers.is_empty() { losers } else { format!(", and it hurts {losers}") };
            let others = if comparison.rows.len() > 2 { "No variant is simply better than the baseline. " } else { "" };
            (
                Some(format!("{once}if you {order}, you get {effects}.")),
                format!("{others}{name} is a trade-off{hurts}."),
            )
        }
        Verdict::NothingFinishes => (keep, format!("Under {name} no workload finishes.")),
        Verdict::Unclear => {
            let (seeds, more) = (seeds(comparison), more_seeds(comparison.seeds_needed(variant, 0)));
            (
                leads.then(|| format!("it may help to {order}, but that could be luck.")),
                format!("{name} leads on every count, but {seeds} cannot tell it from the baseline; {more}."),
            )
        }
        _ if costs.is_empty() => (keep, format!("{name} does worse: it hurts {losers}.")),
        _ if losers.is_empty() => (keep, format!("{name} does worse, with {costs}.")),
        _ => (keep, format!("{name} does worse, with {costs}, and it hurts {losers}.")),
    };
    first.as_deref().map(words::capitalized).into_iter().chain([second]).collect()
}

fn seeds(comparison: &Comparison) -> String {
    words::counted(comparison.sweep.seeds, "seed")
}

/// Says how many seeds might show a difference that the sweep's seeds do not.
fn more_seeds(needed: Option<usize>) -> String {
    match needed {
        Some(seeds) => format!("about {} might", words::count(seeds as u64)),
        None => format!("even {} might not", words::count(MORE_SEEDS[MORE_SEEDS.len() - 1] as u64)),
    }
}

/// A sentence about the groups whose mean loss exceeds the tolerance, but could be random variation.
fn unclear_losses(comparison: &Comparison, variant: usize) -> Option<String> {
    let (harm, roster) = (&comparison.rows[variant].harm, &comparison.sweep.roster);
    let unclear = losses::perhaps_hurt(harm, roster);
    let (worst, others) = unclear.split_first()?;
    let others =
        if others.is_empty() { String::new() } else { format!(" and {} more", words::count(others.len() as u64)) };
    let more = more_seeds(worst.contrast.difference.seeds_needed(harm.confidence(worst.group).comparisons));
    let (name, loss, seeds) = (comparison.name(variant), losses::phrase(worst, roster), seeds(comparison));
    Some(format!("Luck could explain what {name} does to {loss}{others}: {seeds} cannot tell, and {more}."))
}

fn rivals(comparison: &Comparison, variant: usize) -> Option<String> {
    let rivals = comparison.rivals(variant);
    let is_advice = matches!(comparison.verdict(variant), Verdict::Better | Verdict::TradeOff);
    let names = words::some_of(rivals.iter().map(|&(rival, _)| comparison.name(rival)));
    let more = more_seeds(rivals.iter().try_fold(0, |most, &(_, seeds)| Some(seeds?.max(most))));
    (is_advice && !rivals.is_empty()).then(|| format!("{} cannot tell it from {names}; {more}.", seeds(comparison)))
}

fn is_unexercised(comparison: &Comparison) -> bool {
    (1..comparison.rows.len()).any(|variant| comparison.verdict(variant) == Verdict::NotExercised)
}

fn no_difference(comparison: &Comparison) -> String {
    const UNCLEAR: &str = "There is no clear difference between any variant and the baseline";
    let variants = || 1..comparison.rows.len();
    if variants().is_empty() {
        "There is nothing to compare, since no variant differs from the baseline. Its figures follow.".into()
    } else if is_unexercised(comparison) {
        NOT_EXERCISED.into()
    } else if variants().all(|variant| comparison.verdict(variant) == Verdict::Identical) {
        "There is no difference at all: under each variant, every workload fared exactly as in the baseline.".into()
    } else if comparison.sweep.seeds == 1 {
        format!("{UNCLEAR}.")
    } else {
        let more = more_seeds(variants().filter_map(|variant| comparison.seeds_needed(variant, 0)).min());
        format!("{UNCLEAR}: {} cannot tell them apart, and {more}.", seeds(comparison))
    }
}

fn phrase(comparison: &Comparison, change: &ClearChange) -> String {
    let size = show(change.measure, &comparison.sweep.resources, change.by.abs());
    let pick = |less, more| if change.by < 0.0 { less } else { more };
    let (more, workloads) = (pick("fewer", "more"), if size == "1" { "workload" } else { "workloads" });
    match change.measure {
        Measure::Flat(Metric::Lost) => format!("{size} {more} {workloads} lost"),
        Measure::Flat(Metric::DeactivatedSound) => format!("{size} {more} good {workloads} deactivated"),
        Measure::Flat(Metric::Finished) => format!("{size} {more} {workloads} finished"),
        Measure::Flat(Metric::NeverStarted) => format!("{size} {} {workloads} started", pick("more", "fewer")),
        Measure::COST => format!("a cost {size} {}", pick("lower", "higher")),
        Measure::Resource(..) => format!("{size} {} quota wasted", pick("less", "more")),
        duration => format!("a {} {size} {}", title_of(duration), pick("shorter", "longer")),
    }
}

/// Adds the caveats of a comparison, each a short paragraph.
pub fn add_notes(document: &mut Document, comparison: &Comparison) {
    let sweep = comparison.sweep;
    if comparison.no_timeout_fired() && sweep.variants.iter().any(|variant| variant.changes_pods_ready) {
        let is_the_answer = comparison.featured().is_none() && is_unexercised(comparison);
        document.add(Topic::Context, if is_the_answer { vec![HOW_TO_EXERCISE] } else { never_exercised() });
    }
    if !comparison.has_intervals() {
        let note = "One seed gives no intervals, so any difference may be luck. Try --seeds 5 or more.";
        document.add(Topic::Context, note.to_owned());
    }
    if !sweep.same_as_baseline.is_empty() {
        let names = words::some_of(&sweep.same_as_baseline);
        document.add(Topic::Context, format!("The same as the baseline, and so not run twice: {names}."));
    }
    document.add(Topic::Context, stalls(comparison));
    if comparison.rows.iter().flat_map(|row| &row.runs).any(|run| run.result.lower_bounds) {
        document.add(Topic::Context, LOWER_BOUNDS_NOTE.to_owned());
    }
    let mut releases: Vec<_> = sweep.variants.iter().map(|variant| variant.release).collect();
    releases.shared_sort();
    releases.dedup();
    for release in releases {
        document.add(Topic::Context, release_note(release));
    }
}

fn stalls(comparison: &Comparison) -> Option<Vec<Prose>> {
    let runs = comparison.rows.iter().enumerate().flat_map(|(at, row)| row.runs.iter().map(move |run| (at, run)));
    let stalled: Vec<_> = runs.filter(|(_, run)| run.result.ending.ended == Ended::Stalled).collect();
    let &(variant, run) = stalled.first()?;
    let (count, all) = (words::count(stalled.len() as u64), words::counted(comparison.sweep.runs(), "run"));
    let first =
        format!("{count} of {all} stalled; the first, {} on seed {}, left ", comparison.name(variant), run.seed);
    Some(vec![
        prose![first, &run.result.unfinished, " unfinished."].in_run(variant, run.seed),
        "Timeouts are counted to the end of such a run. Waits, delays, cost, goodput and waste leave out the stall."
            .into(),
    ])
}
