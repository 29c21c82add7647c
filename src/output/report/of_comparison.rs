//! Builds the report of a comparison.

use std::borrow::Cow;

use super::prose::Mentions;
use super::section::{self, Section, SectionBlock};
use super::{Drawing, Report, ReportOrigin, ReportVariant, TradeOff};
use crate::analysis::samples::MOST_DRAWN;
use crate::experiment::compare::{Comparison, Measure};
use crate::model::{Duration, Ended, Metric};
use crate::output::comparison::gate;
use crate::output::findings::{self, FindingText};
use crate::output::{comparison, run_text};
use crate::text::words;

impl<'a> Report<'a> {
    pub fn of_comparison(comparison: &'a Comparison) -> Report<'a> {
        let sweep = comparison.sweep;
        let origin = ReportOrigin {
            name: &sweep.name,
            description: sweep.description.as_deref(),
            inputs: &sweep.inputs,
            command: &sweep.command,
            warnings: &sweep.warnings,
        };
        let (featured, told) = (comparison.featured().unwrap_or(1), findings::of_comparison(comparison));
        let (stalled, doubted) = (first_stall(comparison), doubted(comparison));
        let notes = [comparison::heading(comparison)].into_iter().chain(comparison::notes(comparison));
        let backtest = run_text::backtest(comparison.backtest());
        let verdicts = comparison::differences(comparison);
        let gate = [gate::of(comparison).requirements(), gate::expectations(comparison)].into_iter().flatten();
        let teams = [
            comparison::losers(comparison),
            comparison::winners(comparison, usize::MAX),
            comparison::costs(comparison),
        ]
        .into_iter()
        .flatten();
        let mut decision = [
            Section::new(
                "changes",
                "What changes",
                comparison::branches::grids(sweep, usize::MAX).into_iter().map(SectionBlock::table),
            ),
            Section::new("gate", "Requirements and expectations", gate.map(SectionBlock::table)),
            Section::new("verdicts", "The verdict on each variant", verdicts.map(SectionBlock::table)),
            Section::new("teams", "Who wins and who loses", teams.map(SectionBlock::table)),
        ];
        if comparison::leads_with_losers(sweep) {
            decision[1..].rotate_right(1);
        }
        let figures = [comparison::means(comparison)].into_iter().chain(backtest).map(SectionBlock::table);
        let evidence = [section::findings(&told), Section::new("figures", "The figures", figures)];
        let variants = sweep.variants.iter().enumerate();
        let reruns = sweep
            .variants
            .iter()
            .map(|variant| SectionBlock::code(format!("{} --seed {}", variant.rerun, sweep.first_seed)));
        let reruns =
            SectionBlock::Folded { summary: "Each variant alone, with its full timeline", blocks: reruns.collect() };
        Report {
            name: origin.name,
            headline: comparison::finding(comparison),
            context: origin.context(notes, stalled.as_slice()),
            decision: decision.into_iter().flatten().collect(),
            evidence: evidence.into_iter().flatten().collect(),
            closing: section::closing(&origin, &doubted, Some(reruns)),
            is_forecast: false,
            seed_note: (sweep.seeds > 1).then(|| format!("Drawn from the first of {} seeds.", sweep.seeds)),
            variants: variants
                .map(|(index, each)| ReportVariant { name: &each.name, featured: [0, featured].contains(&index) })
                .collect(),
            trade_off: (sweep.variants.len() > 1).then(|| trade_off(comparison)),
            cost_and_wait: cost_and_wait(comparison).unwrap_or_default(),
            drawings: drawings(comparison, featured, &cases(&told).chain(stalled).chain(doubted).collect::<Vec<_>>()),
        }
    }
}

fn cases(told: &[FindingText]) -> impl Iterator<Item = Mentions<'_>> {
    told.iter().flat_map(|each| &each.cases).map(Mentions::from)
}

fn first_stall<'a>(comparison: &'a Comparison) -> Option<Mentions<'a>> {
    comparison.rows.iter().enumerate().find_map(|(variant, row)| {
        let run = row.runs.iter().find(|run| run.result.ending.ended == Ended::Stalled)?;
        Some(Mentions { workloads: &run.result.samples.as_ref()?.named, run: Some((variant, run.seed)) })
    })
}

/// The runs to which workload names in warnings link: for each name, the first variant that has the workload.
fn doubted<'a>(comparison: &'a Comparison) -> Vec<Mentions<'a>> {
    let mut seen = std::collections::BTreeSet::new();
    let is_warned_of = |name: &String| comparison.sweep.warnings.iter().any(|warning| warning.contains(name));
    let rows = comparison.rows.iter().enumerate().filter_map(|(variant, row)| {
        let run = row.runs.first()?;
        let workloads = &run.result.samples.as_ref()?.named;
        let news = workloads.iter().filter(|&name| is_warned_of(name) && seen.insert(name)).count();
        (news > 0).then_some(Mentions { workloads, run: Some((variant, run.seed)) })
    });
    rows.collect()
}

/// The runs to chart. The first seed of the featured variant and of the first few variants is drawn whole. Any other
/// run has only the workloads that the page names.
fn drawings<'a>(comparison: &'a Comparison, featured: usize, mentions: &[Mentions]) -> Vec<Drawing<'a>> {
    let mut drawings = Vec::new();
    for (variant, row) in comparison.rows.iter().enumerate() {
        let is_drawn = variant == featured || variant + usize::from(featured > variant) < MOST_DRAWN;
        for (index, run) in row.runs.iter().enumerate() {
            let Some(samples) = &run.result.samples else { continue };
            let named = mentions.iter().filter(|each| each.run == Some((variant, run.seed)));
            let named: Vec<_> = named.flat_map(|each| each.workloads).map(String::as_str).collect();
            let samples = match is_drawn && index == 0 {
                true => Cow::Borrowed(samples),
                false if named.is_empty() => continue,
                false => Cow::Owned(samples.only(|name| named.contains(&name))),
            };
            drawings.push(Drawing { variant, seed: run.seed.to_string(), samples });
        }
    }
    drawings
}

fn trade_off(comparison: &Comparison) -> TradeOff {
    let (unit, size) = words::resource_unit(&comparison.sweep.resources[0]);
    let points = comparison.rows.iter().map(|row| {
        let mean = |measure| row.get(measure).value.mean().unwrap_or(0.0);
        // Shards of format 1 have no `lost`.
        let lost = row.get(Measure::Flat(Metric::Lost)).value.mean();
        (lost.unwrap_or_else(|| mean(Measure::Flat(Metric::Deactivated))), mean(Measure::WASTE) / size / 3600.0)
    });
    TradeOff { waste_unit: format!("{unit}-hours"), seeds: comparison.sweep.seeds, points: points.collect() }
}

/// `None` unless every variant has prices.
fn cost_and_wait(comparison: &Comparison) -> Option<Vec<(Duration, f64)>> {
    let points = comparison.rows.iter().map(|row| {
        let wait = row.get(Measure::Flat(Metric::WaitP95)).value.mean().unwrap_or(0.0);
        Some((Duration::from_seconds(wait), row.get(Measure::COST).value.mean()?))
    });
    points.collect()
}
