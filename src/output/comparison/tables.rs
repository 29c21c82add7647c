//! Builds the comparison's tables.

use super::why::why;
use crate::experiment::compare::{ClearChange, Comparison, Measure, OF_CLUSTER, Paired, VariantRow, Verdict};
use crate::experiment::estimate::{Contrast, Side};
use crate::experiment::{Harm, JUDGED};
use crate::model::{AsStr, Metric, OfResource, SharedSort};
use crate::output::costs::Costs;
use crate::output::document::{Cell, ColumnKind, TableBuilder, TextTable};
use crate::output::losses;
use crate::output::units::{resource_title, show_difference, show_in, show_metric, title};
use crate::text::words;

/// If a grouping has more groups than this, only the most affected are printed.
pub const MOST_GROUPS: usize = 6;

pub fn show(measure: Measure, resources: &[String], value: f64) -> String {
    let resource = if let Measure::Resource(_, resource) = measure { resource } else { 0 };
    show_in(measure.unit(), &resources[resource], value)
}

pub fn title_of(measure: Measure) -> &'static str {
    match measure {
        Measure::Flat(metric) => title(metric),
        Measure::Resource(figure, _) => resource_title(figure),
        Measure::Paired(paired) => paired.word(),
        Measure::Window | Measure::StalledTail => "window",
    }
}

/// Selects the columns to show. A column flagged `true` needs a value in some row, and any other needs a nonzero value.
fn in_use(comparison: &Comparison, columns: &[(Measure, bool)]) -> Vec<Measure> {
    let is_shown = |&&(measure, always): &&(Measure, bool)| {
        comparison.rows.iter().any(|row| row.mean(measure).is_some_and(|mean| always || mean != 0.0))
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

/// Begins a table with a row for each of these variants.
fn of_variants<'a>(comparison: &Comparison, variants: &'a [usize]) -> TableBuilder<'a, usize> {
    let mut table = TextTable::of(variants);
    table.column(ColumnKind::Variant, "variant", |&variant| comparison.name(variant).to_owned());
    table
}

pub fn means(comparison: &Comparison) -> TextTable {
    let (sweep, rows, variants) = (comparison.sweep, &comparison.rows, Vec::from_iter(0..comparison.rows.len()));
    let columns = [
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
    ];
    let mut table = of_variants(comparison, &variants);
    for measure in in_use(comparison, &columns) {
        let show = |mean| show(measure, &sweep.resources, mean);
        table.figure(title_of(measure), |&variant| words::or_dash(rows[variant].mean(measure), show));
    }
    let window = words::or_dash(rows[0].mean(Measure::Window), words::duration);
    let what = match sweep.seeds {
        1 => "The figures are".into(),
        seeds => format!("Each figure is the mean of {},", words::counted(seeds, "run")),
    };
    table.finish(format!("{what} for {}, over the first {window}.", sweep.resources[0]))
}

/// Each worker under each variant or, past `most_rows`, under the baseline and the featured variant.
pub fn clusters(comparison: &Comparison, most_rows: usize) -> Option<TextTable> {
    let all = comparison.rows.iter().enumerate();
    let mut rows = Vec::from_iter(all.flat_map(|(variant, row)| row.clusters.iter().map(move |each| (variant, each))));
    let (total_rows, featured) = (rows.len(), comparison.featured().unwrap_or(1));
    rows.retain(|&(variant, _)| total_rows <= most_rows || [0, featured].contains(&variant));
    rows.shared_sort_by_key(|&(_, (worker, _))| comparison.rows[0].clusters.get_index_of(worker).unwrap_or(usize::MAX));
    let mut table = TextTable::of(&rows);
    table.text("worker", |&(_, (worker, _))| worker.clone());
    table.text("variant", |&(variant, _)| comparison.name(variant).to_owned());
    for (index, measure) in OF_CLUSTER.into_iter().enumerate() {
        if rows.iter().any(|(_, (_, figures))| figures[index].0.mean().is_some()) {
            let show = |mean| show(measure, &comparison.sweep.resources, mean);
            table.figure(title_of(measure), |(_, (_, figures))| words::or_dash(figures[index].0.mean(), show));
        }
    }
    let table =
        table.finish("Each worker, with the jobs that last ran on it. Under another variant those may be other jobs.");
    let whole_in = (!comparison.sweep.summary_only).then_some(super::files::CLUSTERS.name);
    (total_rows > 0).then_some(TextTable { total_rows, whole_in, printed_rows: most_rows, ..table })
}

pub fn differences(comparison: &Comparison) -> TextTable {
    let (sweep, rows, variants) = (comparison.sweep, &comparison.rows, Vec::from_iter(1..comparison.rows.len()));
    let usual = [Metric::DelayMean, Metric::WaitMean, Metric::WaitP95, Metric::Lost].map(|each| (each.into(), true));
    let mut columns = in_use(comparison, &[&usual[..], &[(Measure::WASTE, true), (Measure::COST, false)]].concat());
    // A rise in lost work counts even where it is not clear, and must not hide a figure that is.
    let clear_changes = |&variant: &usize| {
        let (row, mut changes) = (&rows[variant], comparison.changes(variant));
        changes.retain(|change| row.confidence().side(&row.get(change.measure).difference) != Side::Unclear);
        changes
    };
    add_deciding(&mut columns, variants.iter().map(clear_changes));
    add_deciding(&mut columns, variants.iter().map(|&variant| comparison.changes(variant)));
    let mut table = of_variants(comparison, &variants);
    for measure in columns {
        let show = |value| show(measure, &sweep.resources, value);
        let cell = |row: &VariantRow| show_difference(&row.get(measure).difference, row.confidence(), &show);
        table.figure(title_of(measure), |&variant| cell(&rows[variant]));
    }
    table.text("hurts", |&variant| match losses::hurt(&rows[variant].harm, &sweep.roster)[..] {
        [] => "nobody".into(),
        [only] => losses::who(sweep.roster.group(only.group)),
        ref several => words::counted(several.len(), "group"),
    });
    table.column(ColumnKind::Verdict, "verdict", |&variant| comparison.verdict(variant).word());
    table.finish(format!("Differences from the baseline{}.", if sweep.seeds > 1 { ", with 95% intervals" } else { "" }))
}

/// The groups that each variant hurts, with the worst loss of each. The featured variant comes first.
pub fn losers(comparison: &Comparison) -> TextTable {
    let (sweep, featured, mut rows) = (comparison.sweep, comparison.featured(), Vec::new());
    for variant in featured.into_iter().chain((1..comparison.rows.len()).filter(|&each| Some(each) != featured)) {
        let hurt = losses::hurt(&comparison.rows[variant].harm, &sweep.roster);
        rows.extend(hurt.into_iter().map(|loss| (variant, loss)));
    }
    let mut table = TextTable::of(&rows);
    table.column(ColumnKind::Variant, "variant", |&(variant, _)| comparison.name(variant).to_owned());
    table.text("who", |(_, loss)| losses::who(sweep.roster.group(loss.group)));
    table.text("figure", |(_, loss)| title(loss.metric));
    table.figures(None, &["baseline", "here", "difference", ""].map(Cell::from), &|&(variant, loss)| {
        losses::of_group(&comparison.rows[variant].harm, loss.group, loss.metric)
    });
    table.text("why", |&(variant, loss)| why(comparison, variant, loss.group));
    let tolerance = losses::tolerance(sweep.tolerance);
    table.finish(format!("Who is hurt: more jobs lost, or a wait or delay longer by more than {tolerance}."))
}

/// The table of which groups win and lose under the featured variant.
pub fn winners(comparison: &Comparison, most_groups: usize) -> Option<TextTable> {
    let (sweep, variant) = (comparison.sweep, comparison.featured()?);
    let (row, mut ranges) = (&comparison.rows[variant], sweep.roster.ranges().to_vec());
    match ranges.iter().any(|groups| groups.len() > 1) {
        true => ranges.retain(|groups| groups.len() > 1),
        false => ranges.truncate(1),
    }
    let (harm, mut columns) = (&row.harm, Vec::new());
    let groups = Vec::from_iter(ranges.into_iter().flat_map(|all| most_affected(harm, all.collect(), most_groups)));
    for metric in [Metric::DelayMean, Metric::WaitMean, Metric::Lost] {
        if groups.iter().any(|&group| harm.groups[group][metric].means().is_some()) {
            columns.push(Measure::Flat(metric));
        }
    }
    // A group that is hurt shows the figure that hurts it.
    let worst = |&group: &usize| {
        let own = harm.clear_losses().filter(|loss| loss.group == group);
        own.map(|loss| ClearChange { measure: loss.metric.into(), by: loss.excess, is_gain: false }).collect()
    };
    add_deciding(&mut columns, groups.iter().map(worst).chain(groups.iter().map(|&group| harm.changes(group))));
    let mut table = TextTable::of(&groups);
    table.text("group", |&group| losses::who(sweep.roster.group(group)));
    table.figure("workloads", |&group| words::count(sweep.roster.group(group).workloads as u64));
    for metric in columns.iter().filter_map(|&measure| JUDGED.into_iter().find(|&each| measure == each.into())) {
        let show = |value| show_metric(metric, value);
        let cell = |&at: &usize| show_difference(&harm.groups[at][metric].difference, harm.confidence(at), &show);
        table.figure(title(metric), cell);
    }
    table.column(ColumnKind::Verdict, "", |&group| match comparison.group_verdict(variant, group) {
        Verdict::TooFewSeeds => "",
        _ if harm.hurts(group) => "hurt",
        Verdict::Better => "wins",
        Verdict::Worse => "loses, but is not hurt",
        other => other.word(),
    });
    let count = |paired| words::or_dash(row.mean(Measure::Paired(paired)), words::number);
    let (name, sooner, later) = (comparison.name(variant), count(Paired::StartedSooner), count(Paired::StartedLater));
    Some(table.finish(format!(
        "Who wins and who loses under {name}: on average, {sooner} jobs start sooner, and {later} later."
    )))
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

pub fn costs_of<'a>(comparison: &'a Comparison, row: &VariantRow) -> Option<Costs<'a>> {
    let [whole, idle] = [Metric::Cost, Metric::CostIdle].map(|metric| Contrast {
        baseline: comparison.rows[0].get(Measure::Flat(metric)).value,
        difference: row.get(Measure::Flat(metric)).difference,
    });
    Costs::new(&comparison.sweep.roster, &row.harm, whole, idle)
}

/// The cost by team, under the baseline and under the featured variant.
pub fn costs(comparison: &Comparison) -> Option<TextTable> {
    let variant = comparison.featured().unwrap_or(0);
    let name = (variant > 0).then(|| comparison.name(variant));
    Some(costs_of(comparison, &comparison.rows[variant])?.table(name))
}
