//! The comparison's tables, worded once for the terminal and the report.

use std::collections::BTreeSet;

use crate::experiment::GroupDifference;
use crate::experiment::compare::{Comparison, Measure, Paired, Verdict};
use crate::experiment::estimate::Estimate;
use crate::model::{Metric, OfResource, Worded};
use crate::output::units::show_in;
use crate::output::{Grid, losses};
use crate::text::words;

/// Of more groups than this, the most affected are printed.
pub const MOST_GROUPS: usize = 6;

pub fn show(measure: Measure, resources: &[String], value: f64) -> String {
    let resource = if let Measure::Resource(_, resource) = measure { resource } else { 0 };
    show_in(measure.unit(), &resources[resource], value)
}

/// `+4m10s ±35s`, with a unit that both share said once.
pub fn show_difference(difference: &Estimate, show: impl Fn(f64) -> String) -> String {
    let Some(mean) = difference.mean() else { return "-".into() };
    let margin = difference.margin(false).filter(|&margin| margin > 0.0).map(&show);
    let shown = format!("{}{}", if mean > 0.0 { "+" } else { "" }, show(mean));
    let Some(margin) = margin else { return if mean == 0.0 { "0".into() } else { shown } };
    let unit = margin.find(' ').map_or("", |gap| &margin[gap..]);
    format!("{} ±{margin}", shown.strip_suffix(unit).unwrap_or(&shown))
}

/// The columns that are always shown, and those that are not zero throughout.
fn in_use<'a>(comparison: &Comparison, columns: &[(Measure, &'a str, bool)]) -> Vec<(Measure, &'a str)> {
    let occurs =
        |measure| comparison.rows.iter().any(|row| row.get(measure).value.mean().is_some_and(|mean| mean != 0.0));
    let shown =
        columns.iter().filter(|&&(measure, _, always)| comparison.sweep.weighs(measure) && (always || occurs(measure)));
    shown.map(|&(measure, title, _)| (measure, title)).collect()
}

pub fn means(comparison: &Comparison) -> Grid {
    let sweep = comparison.sweep;
    let columns = in_use(
        comparison,
        &[
            (Measure::Flat(Metric::Finished), "finished", true),
            (Measure::Flat(Metric::Deactivated), "deactivated", true),
            (Measure::Flat(Metric::Deleted), "deleted", false),
            (Measure::Flat(Metric::Unfinished), "unfinished", false),
            (Measure::Flat(Metric::Timeouts), "timeouts", true),
            (Measure::Flat(Metric::Preemptions), "preemptions", false),
            (Measure::Flat(Metric::WaitP95), "p95 wait", true),
            (Measure::Resource(OfResource::UtilizationArrivals, 0), "utilization", false),
            (Measure::Resource(OfResource::Utilization, 0), "with the drain", true),
            (Measure::WASTE, "quota wasted", true),
            (Measure::Resource(OfResource::Stranded, 0), "stranded", false),
            (Measure::Resource(OfResource::HeldInTail, 0), "in stalled tail", false),
            (Measure::COST, "cost", false),
            (Measure::Flat(Metric::CostIdle), "idle cost", false),
        ],
    );
    let rows = sweep.variants.iter().zip(&comparison.rows).map(|(variant, row)| {
        let cell = |&(measure, _): &(Measure, &str)| {
            words::or_dash(row.get(measure).value.mean(), |mean| show(measure, &sweep.resources, mean))
        };
        [variant.name.clone()].into_iter().chain(columns.iter().map(cell)).collect()
    });
    let window = words::or_dash(comparison.rows[0].get(Measure::Window).value.mean(), words::duration);
    Grid {
        title: format!(
            "{}, of {}. Utilization is while workloads arrive; with the drain, it is over the first {window},\n\
             as is waste (quota held while not ready).",
            if sweep.seeds > 1 { "Means over the seeds" } else { "Results" },
            words::printable(&sweep.resources[0])
        ),
        header: ["variant"].into_iter().chain(columns.iter().map(|&(_, title)| title)).map(Into::into).collect(),
        rows: rows.collect(),
        text_columns: vec![0],
    }
}

pub fn differences(comparison: &Comparison) -> Option<Grid> {
    let sweep = comparison.sweep;
    let columns = in_use(
        comparison,
        &[
            (Measure::Paired(Paired::TurnaroundMean), "turnaround", true),
            (Measure::Paired(Paired::WaitMean), "mean wait", true),
            (Measure::Paired(Paired::WaitP95), "p95 wait", true),
            (Measure::Flat(Metric::WaitMeanWeighted), "weighted wait", false),
            (Measure::Flat(Metric::Finished), "finished", true),
            (Measure::Flat(Metric::DeactivatedSound), "sound lost", false),
            (Measure::Flat(Metric::NeverStarted), "never started", false),
            (Measure::WASTE, "quota wasted", true),
            (Measure::COST, "cost", false),
        ],
    );
    let rows = sweep.variants.iter().zip(&comparison.rows).enumerate().skip(1).map(|(index, (variant, row))| {
        let cell = |&(measure, _): &(Measure, &str)| {
            show_difference(&row.get(measure).difference, |value| show(measure, &sweep.resources, value))
        };
        let verdict = comparison.verdict(index).word().to_owned();
        [variant.name.clone()].into_iter().chain(columns.iter().map(cell)).chain([verdict]).collect()
    });
    let titles = columns.iter().map(|&(_, title)| title);
    (sweep.variants.len() > 1).then(|| Grid {
        title: format!(
            "Differences from the baseline{}. Mean and p95 wait are of the workloads that started under both.",
            if sweep.seeds > 1 { ", with 95% intervals" } else { "" }
        ),
        header: ["variant"].into_iter().chain(titles).chain(["verdict"]).map(Into::into).collect(),
        rows: rows.collect(),
        text_columns: vec![0, columns.len() + 1],
    })
}

/// Each variant's clear losers, with the gravest loss of each. The variant that the finding names comes first.
pub fn losers(comparison: &Comparison) -> Option<Grid> {
    let (sweep, featured) = (comparison.sweep, comparison.featured());
    let mut grid = Grid::new(["variant", "who", "figure", "baseline", "here", "difference", ""]);
    for variant in featured.into_iter().chain((1..comparison.rows.len()).filter(|&each| Some(each) != featured)) {
        for loss in comparison.named_losers(variant).filter(|loss| loss.is_clear) {
            let names =
                [sweep.variants[variant].name.clone(), losses::who(loss, &sweep.roster), losses::what(loss).into()];
            let growth = losses::growth(&loss.contrast).unwrap_or_default();
            grid.row(names.into_iter().chain(losses::cells(&loss.contrast, losses::unit(loss))).chain([growth]));
        }
    }
    grid.title = format!("Who clearly loses, by more than {}.", losses::tolerance(sweep.tolerance));
    grid.text_columns = vec![0, 1, 2];
    (!grid.rows.is_empty()).then_some(grid)
}

/// For the variant that the finding names.
pub fn winners(comparison: &Comparison, most_groups: usize) -> Option<Grid> {
    let (sweep, variant) = (comparison.sweep, comparison.featured()?);
    let row = &comparison.rows[variant];
    let mut groupings: Vec<_> = sweep.roster.groupings.iter().zip(&row.groups).collect();
    match groupings.iter().any(|(_, groups)| groups.len() > 1) {
        true => groupings.retain(|(_, groups)| groups.len() > 1),
        false => groupings.truncate(1),
    }
    let mut rows = Vec::new();
    for (grouping, groups) in groupings {
        rows.extend(most_affected(groups, most_groups).into_iter().map(|index| {
            let ((name, workloads), group) = (&grouping.groups[index], &groups[index]);
            vec![
                format!("{} {name}", grouping.by),
                words::count(*workloads as u64),
                show_difference(&group.wait.difference, words::duration),
                show_difference(&group.deactivated.difference, words::number),
                outcome(comparison.group_verdict(group, groups.len())).to_owned(),
            ]
        }));
    }
    let count = |paired| words::or_dash(row.get(Measure::Paired(paired)).value.mean(), words::number);
    Some(Grid {
        title: format!(
            "Who wins and who loses under {}: {} start sooner, and {} later.",
            words::printable(&sweep.variants[variant].name),
            count(Paired::StartedSooner),
            count(Paired::StartedLater),
        ),
        header: ["group", "workloads", "mean wait", "deactivated", ""].map(Into::into).into(),
        rows,
        text_columns: vec![0, 4],
    })
}

/// Those whose wait surely moves most or that surely lose most workloads, by turns; in their own order.
fn most_affected(groups: &[GroupDifference], most: usize) -> BTreeSet<usize> {
    let surely = |estimate: Estimate| estimate.mean().unwrap_or(0.0).abs() - estimate.margin(true).unwrap_or(0.0);
    let by = |of: fn(&GroupDifference) -> Estimate| {
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_by(|&a, &b| surely(of(&groups[b])).total_cmp(&surely(of(&groups[a]))));
        order
    };
    let turns = by(|group| group.wait.difference)
        .into_iter()
        .zip(by(|group| group.deactivated.difference))
        .flat_map(<[usize; 2]>::from);
    let mut chosen = BTreeSet::new();
    for index in turns {
        if chosen.len() < most {
            chosen.insert(index);
        }
    }
    chosen
}

fn outcome(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Better => "wins",
        Verdict::Worse => "loses",
        Verdict::TooFewSeeds => "",
        other => other.word(),
    }
}
