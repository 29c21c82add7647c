//! The comparison's tables, worded once for the terminal and the report.

use crate::analysis::compare::{Comparison, Measure, OfResource, Paired, Verdict};
use crate::analysis::estimate::Estimate;
use crate::model::{Metric, Worded};
use crate::output::{Grid, words};

/// Of more groups than this, those that gain most and lose most are shown.
const MOST_GROUPS: usize = 6;

/// A figure with its unit.
pub fn show(measure: Measure, resources: &[String], value: f64) -> String {
    match measure {
        Measure::Resource(OfResource::Utilization, _) => words::percent(value),
        Measure::Resource(_, resource) => words::resource_time(&resources[resource], value),
        _ if measure.is_time() => words::duration(value),
        _ => words::number(value),
    }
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
    let shown = columns.iter().filter(|&&(measure, _, always)| always || occurs(measure));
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
            (Measure::Resource(OfResource::Utilization, 0), "utilization", true),
            (Measure::WASTE, "quota wasted", true),
            (Measure::Resource(OfResource::HeldInTail, 0), "in stalled tail", false),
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
            "{}. Utilization and waste (quota held while not ready) are of {}, over the first {window}.",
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
            (Measure::Paired(Paired::WaitMean), "mean wait", true),
            (Measure::Paired(Paired::WaitP95), "p95 wait", true),
            (Measure::Flat(Metric::Finished), "finished", true),
            (Measure::Flat(Metric::DeactivatedSound), "sound lost", false),
            (Measure::Flat(Metric::NeverStarted), "never started", false),
            (Measure::WASTE, "quota wasted", true),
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
            "Differences from the baseline{}. Waits are of the workloads that started under both.",
            if sweep.seeds > 1 { ", with 95% intervals" } else { "" }
        ),
        header: ["variant"].into_iter().chain(titles).chain(["verdict"]).map(Into::into).collect(),
        rows: rows.collect(),
        text_columns: vec![0, columns.len() + 1],
    })
}

/// For the variant that the finding names.
pub fn winners(comparison: &Comparison) -> Option<Grid> {
    let (sweep, variant) = (comparison.sweep, comparison.featured()?);
    let row = &comparison.rows[variant];
    let mut rows = Vec::new();
    let groupings = || sweep.roster.groupings.iter().zip(&row.groups);
    let any_splits = groupings().any(|(_, groups)| groups.len() > 1);
    for (grouping, groups) in
        groupings().filter(|(_, groups)| groups.len() > 1).chain(groupings().take(usize::from(!any_splits)))
    {
        let mut shown: Vec<_> = grouping.groups.iter().zip(groups).collect();
        if shown.len() > MOST_GROUPS {
            shown.sort_by(|(_, a), (_, b)| a.wait.mean().unwrap_or(0.0).total_cmp(&b.wait.mean().unwrap_or(0.0)));
            shown.drain(MOST_GROUPS / 2..groups.len() - MOST_GROUPS / 2);
        }
        rows.extend(shown.into_iter().map(|((name, workloads), group)| {
            vec![
                format!("{} {name}", grouping.by),
                words::count(*workloads as u64),
                show_difference(&group.wait, words::duration),
                show_difference(&group.deactivated, words::number),
                outcome(comparison.group_verdict(group)).to_owned(),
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

fn outcome(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Better => "wins",
        Verdict::Worse => "loses",
        Verdict::TooFewSeeds => "",
        other => other.word(),
    }
}
