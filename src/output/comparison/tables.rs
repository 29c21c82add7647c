//! Builds the comparison's tables, for both the terminal and the report.

use super::why::why;
use crate::experiment::compare::{ClearChange, Comparison, Measure, Paired, VariantRow, Verdict};
use crate::experiment::estimate::{Confidence, Contrast, Estimate, Side};
use crate::experiment::{Harm, JUDGED};
use crate::model::{AsStr, Metric, OfResource, SharedSort};
use crate::output::costs::Costs;
use crate::output::units::{show_in, title};
use crate::output::{Grid, losses};
use crate::text::words;

/// If a grouping has more groups than this, only the most affected are printed.
pub const MOST_GROUPS: usize = 6;

pub fn show(measure: Measure, resources: &[String], value: f64) -> String {
    let resource = if let Measure::Resource(_, resource) = measure { resource } else { 0 };
    show_in(measure.unit(), &resources[resource], value)
}

/// Formats a difference and its margin, as in `+4m10s ±35s`. A unit that both share is written once.
pub fn show_difference(difference: &Estimate, confidence: Confidence, show: impl Fn(f64) -> String) -> String {
    let Some(mean) = difference.mean() else { return "-".into() };
    if difference.is_nothing() {
        return "0".into();
    }
    let shown = format!("{}{}", if mean > 0.0 { "+" } else { "" }, show(mean));
    let Some(margin) = confidence.margin(difference).filter(|&margin| margin > 0.0).map(&show) else { return shown };
    let unit = margin.find(' ').map_or("", |gap| &margin[gap..]);
    format!("{} ±{margin}", shown.strip_suffix(unit).unwrap_or(&shown))
}

pub(super) fn title_of(measure: Measure) -> &'static str {
    match measure {
        Measure::Flat(metric) => title(metric),
        Measure::Resource(OfResource::UtilizationArrivals, _) => "utilization",
        Measure::Resource(OfResource::HeldNotReady, _) => "quota wasted",
        Measure::Resource(OfResource::HeldInTail, _) => "in stalled tail",
        Measure::Resource(figure, _) => figure.word(),
        Measure::Paired(paired) => paired.word(),
        Measure::Window | Measure::StalledTail => "window",
    }
}

/// Selects the columns to show. A column flagged `true` needs a value in some row, and any other needs a nonzero value.
fn in_use(comparison: &Comparison, columns: &[(Measure, bool)]) -> Vec<Measure> {
    let is_shown = |&&(measure, always): &&(Measure, bool)| {
        comparison.rows.iter().any(|row| row.get(measure).value.mean().is_some_and(|mean| always || mean != 0.0))
    };
    columns.iter().filter(is_shown).map(|&(measure, _)| measure).collect()
}

/// Adds a column for a row's first clear gain, and for its first clear loss, unless `columns` already shows one.
fn add_deciding(columns: &mut Vec<Measure>, rows: impl Iterator<Item = Vec<ClearChange>>) {
    for changes in rows {
        for is_gain in [true, false] {
            let these = || changes.iter().filter(|change| change.is_gain == is_gain).map(|change| change.measure);
            if !these().any(|measure| columns.contains(&measure)) {
                columns.extend(these().next());
            }
        }
    }
}

pub fn means(comparison: &Comparison) -> Grid {
    let sweep = comparison.sweep;
    let columns = in_use(
        comparison,
        &[
            (Measure::Resource(OfResource::Goodput, 0), true),
            (Measure::Flat(Metric::Finished), true),
            (Measure::Flat(Metric::Lost), true),
            (Measure::Flat(Metric::Deactivated), false),
            (Measure::Flat(Metric::Failed), false),
            (Measure::Flat(Metric::Deleted), false),
            (Measure::Flat(Metric::Unfinished), false),
            (Measure::Flat(Metric::Timeouts), true),
            (Measure::Flat(Metric::Preemptions), false),
            (Measure::Flat(Metric::DelayMean), true),
            (Measure::Flat(Metric::WaitP95), true),
            (Measure::Resource(OfResource::UtilizationArrivals, 0), false),
            (Measure::WASTE, true),
            (Measure::Resource(OfResource::Stranded, 0), false),
            (Measure::Resource(OfResource::HeldInTail, 0), false),
            (Measure::COST, false),
            (Measure::Flat(Metric::CostIdle), false),
        ],
    );
    let mut grid = Grid::new(["variant"].into_iter().chain(columns.iter().copied().map(title_of)));
    for (variant, row) in sweep.variants.iter().zip(&comparison.rows) {
        let cell = |&measure: &Measure| {
            words::or_dash(row.get(measure).value.mean(), |mean| show(measure, &sweep.resources, mean))
        };
        grid.row([variant.name.clone()].into_iter().chain(columns.iter().map(cell)));
    }
    let window = words::or_dash(comparison.rows[0].get(Measure::Window).value.mean(), words::duration);
    let what = match sweep.seeds {
        1 => "The figures are".into(),
        seeds => format!("Each figure is the mean of {},", words::counted(seeds, "run")),
    };
    Grid { title: format!("{what} for {}, up to {window}.", words::printable(&sweep.resources[0])), ..grid }
}

pub fn differences(comparison: &Comparison) -> Option<Grid> {
    let sweep = comparison.sweep;
    let mut columns = in_use(
        comparison,
        &[
            (Measure::Flat(Metric::DelayMean), true),
            (Measure::Flat(Metric::WaitMean), true),
            (Measure::Flat(Metric::WaitP95), true),
            (Measure::Flat(Metric::Lost), true),
            (Measure::WASTE, true),
            (Measure::COST, false),
        ],
    );
    // A rise in lost work counts even where it is not clear, and must not hide a figure that is.
    let clear_changes = |variant: usize| {
        let (row, mut changes) = (&comparison.rows[variant], comparison.changes(variant));
        changes.retain(|change| row.confidence().side(&row.get(change.measure).difference) != Side::Unclear);
        changes
    };
    add_deciding(&mut columns, (1..comparison.rows.len()).map(clear_changes));
    add_deciding(&mut columns, (1..comparison.rows.len()).map(|variant| comparison.changes(variant)));
    let mut grid =
        Grid::new(["variant"].into_iter().chain(columns.iter().copied().map(title_of)).chain(["hurts", "verdict"]));
    for (index, (variant, row)) in sweep.variants.iter().zip(&comparison.rows).enumerate().skip(1) {
        let cell = |&measure: &Measure| {
            show_difference(&row.get(measure).difference, row.confidence(), |value| {
                show(measure, &sweep.resources, value)
            })
        };
        let hurts = match losses::hurt(&row.harm, &sweep.roster)[..] {
            [] => "nobody".into(),
            [only] => losses::who(sweep.roster.group(only.group)),
            ref several => words::counted(several.len(), "group"),
        };
        let labels = [hurts, comparison.verdict(index).word().to_owned()];
        grid.row([variant.name.clone()].into_iter().chain(columns.iter().map(cell)).chain(labels));
    }
    grid.title = format!("Differences from the baseline{}.", if sweep.seeds > 1 { ", with 95% intervals" } else { "" });
    grid.text_columns = vec![0, columns.len() + 1, columns.len() + 2];
    (!grid.rows.is_empty()).then_some(grid)
}

/// The groups that each variant hurts, with the worst loss of each. The featured variant comes first.
pub fn losers(comparison: &Comparison) -> Option<Grid> {
    let (sweep, featured) = (comparison.sweep, comparison.featured());
    let mut grid = Grid::new(["variant", "who", "figure", "baseline", "here", "difference", "", "why"]);
    for variant in featured.into_iter().chain((1..comparison.rows.len()).filter(|&each| Some(each) != featured)) {
        let harm = &comparison.rows[variant].harm;
        for loss in losses::hurt(harm, &sweep.roster) {
            let cells = losses::row(loss, harm, &sweep.roster).chain([why(comparison, variant, loss.group)]);
            grid.row([sweep.variants[variant].name.clone()].into_iter().chain(cells));
        }
    }
    grid.title = format!(
        "Who is hurt: more jobs lost, or a wait or delay longer by more than {}.",
        losses::tolerance(sweep.tolerance)
    );
    grid.text_columns = vec![0, 1, 2, 7];
    (!grid.rows.is_empty()).then_some(grid)
}

/// The table of which groups win and lose under the featured variant.
pub fn winners(comparison: &Comparison, most_groups: usize) -> Option<Grid> {
    let (sweep, variant) = (comparison.sweep, comparison.featured()?);
    let (row, mut ranges) = (&comparison.rows[variant], sweep.roster.ranges().to_vec());
    match ranges.iter().any(|groups| groups.len() > 1) {
        true => ranges.retain(|groups| groups.len() > 1),
        false => ranges.truncate(1),
    }
    let (harm, mut columns) = (&row.harm, Vec::new());
    let groups: Vec<_> =
        ranges.into_iter().flat_map(|groups| most_affected(harm, groups.collect(), most_groups)).collect();
    for metric in [Metric::DelayMean, Metric::WaitMean, Metric::Lost] {
        if groups.iter().any(|&group| harm.groups[group][metric].means().is_some()) {
            columns.push(Measure::Flat(metric));
        }
    }
    // A group that is hurt shows the figure that hurts it.
    let gravest = |&group: &usize| {
        harm.clear_losses()
            .filter(|loss| loss.group == group)
            .map(|loss| ClearChange { measure: Measure::Flat(loss.metric), by: loss.excess, is_gain: false })
            .collect()
    };
    add_deciding(&mut columns, groups.iter().map(gravest).chain(groups.iter().map(|&group| harm.changes(group))));
    let metrics: Vec<_> =
        columns.iter().filter_map(|&measure| JUDGED.into_iter().find(|&each| measure == Measure::Flat(each))).collect();
    let mut grid = Grid::new(["group", "workloads"].into_iter().chain(metrics.iter().copied().map(title)).chain([""]));
    for index in groups {
        let group = sweep.roster.group(index);
        let cell = |&metric: &Metric| {
            show_difference(&harm.groups[index][metric].difference, harm.confidence(index), |value| {
                show_in(metric.unit(), "", value)
            })
        };
        let outcome = match comparison.group_verdict(variant, index) {
            Verdict::TooFewSeeds => "",
            _ if harm.hurts(index) => "hurt",
            Verdict::Better => "wins",
            Verdict::Worse => "loses",
            other => other.word(),
        };
        let names = [losses::who(group), words::count(group.workloads as u64)];
        grid.row(names.into_iter().chain(metrics.iter().map(cell)).chain([outcome.to_owned()]));
    }
    let count = |paired| words::or_dash(row.get(Measure::Paired(paired)).value.mean(), words::number);
    grid.title = format!(
        "Who wins and who loses under {}: {} start sooner, and {} later.",
        words::printable(&sweep.variants[variant].name),
        count(Paired::StartedSooner),
        count(Paired::StartedLater),
    );
    grid.text_columns = vec![0, grid.header.len() - 1];
    Some(grid)
}

/// Keeps `most` groups, in their original order: first the groups that are hurt, then those whose delay or wait changes
/// furthest beyond its margin of error.
fn most_affected(harm: &Harm, mut groups: Vec<usize>, most: usize) -> Vec<usize> {
    let surely = |group: usize| {
        let moves = [Metric::DelayMean, Metric::WaitMean].map(|metric| harm.groups[group][metric].difference);
        let beyond_chance =
            moves.map(|by| by.mean().unwrap_or(0.0).abs() - harm.confidence(group).margin(&by).unwrap_or(0.0));
        beyond_chance[0].max(beyond_chance[1]) as i64
    };
    groups.shared_sort_by_cached_key(|&group| std::cmp::Reverse((harm.hurts(group), surely(group))));
    groups.truncate(most);
    groups.shared_sort();
    groups
}

pub(super) fn costs_of<'a>(comparison: &'a Comparison, row: &VariantRow) -> Option<Costs<'a>> {
    let [whole, idle] = [Metric::Cost, Metric::CostIdle].map(|metric| Contrast {
        baseline: comparison.rows[0].get(Measure::Flat(metric)).value,
        difference: row.get(Measure::Flat(metric)).difference,
    });
    Costs::new(&comparison.sweep.roster, &row.harm, whole, idle)
}

/// The cost by team, under the baseline and under the featured variant.
pub fn costs(comparison: &Comparison) -> Option<Grid> {
    let variant = comparison.featured().unwrap_or(0);
    let name = (variant > 0).then(|| comparison.sweep.variants[variant].name.as_str());
    Some(costs_of(comparison, &comparison.rows[variant])?.grid(name))
}
