//! Builds the report of a comparison.

use std::borrow::Cow;

use super::{Charts, Drawing, FIGURES, FINDINGS, Report, ReportVariant, TEAMS, TradeOff};
use crate::analysis::samples::MOST_DRAWN;
use crate::experiment::ReportOrigin;
use crate::experiment::compare::{Comparison, Measure};
use crate::model::{Duration, Metric, Time};
use crate::output::document::{Block, Document, Medium, Topic};
use crate::text::{Prose, Span, words};

impl<'a> Report<'a> {
    pub fn of_comparison(origin: &'a ReportOrigin, document: &'a Document, comparison: &'a Comparison) -> Self {
        let (sweep, featured) = (comparison.sweep, comparison.featured().unwrap_or(1));
        let mut decision = vec![
            (Topic::Changes, "What changes"),
            (Topic::Gate, "Requirements and expectations"),
            (Topic::Verdicts, "The verdict on each variant"),
        ];
        decision.insert(if sweep.leads_with_losers() { 1 } else { decision.len() }, TEAMS);
        let mut lines: Vec<_> = origin.warnings.iter().collect();
        for part in document.parts(Medium::Report) {
            if let Block::Paragraph(own) | Block::Finding { cases: own, .. } = &part.block {
                lines.extend(own);
            }
        }
        let variants = sweep.variants.iter().enumerate();
        let charts = Charts {
            is_forecast: false,
            begins: Time::ZERO,
            seed_note: (sweep.seeds > 1).then(|| format!("Drawn from the first of {} seeds.", sweep.seeds)),
            variants: variants
                .map(|(index, each)| ReportVariant { name: &each.name, featured: [0, featured].contains(&index) })
                .collect(),
            trade_off: (sweep.variants.len() > 1).then(|| trade_off(comparison)),
            cost_and_wait: cost_and_wait(comparison).unwrap_or_default(),
            drawings: drawings(comparison, featured, &lines),
        };
        let first_screen = crate::output::comparison::first_screen(comparison);
        Report { origin, document, first_screen, decision, evidence: vec![FINDINGS, FIGURES], charts }
    }
}

/// The runs to chart. The first seed of the featured variant and of the first few variants is drawn whole. Any other
/// run has only the workloads that `lines` link to.
fn drawings<'a>(comparison: &'a Comparison, featured: usize, lines: &[&Prose]) -> Vec<Drawing<'a>> {
    let mut drawings = Vec::new();
    for (variant, row) in comparison.rows.iter().enumerate() {
        let is_drawn = variant == featured || variant + usize::from(featured > variant) < MOST_DRAWN;
        for (index, run) in row.runs.iter().enumerate() {
            let Some(samples) = &run.result.samples else { continue };
            let this_run = Some((variant, run.seed.to_string()));
            let linked = lines.iter().flat_map(|line| &line.0).filter_map(|span| match span {
                Span::Workload { workload, run } if *run == this_run => Some(workload.as_str()),
                _ => None,
            });
            let samples = match Vec::from_iter(linked) {
                _ if is_drawn && index == 0 => Cow::Borrowed(samples),
                linked if linked.is_empty() => continue,
                linked => Cow::Owned(samples.only(|name| linked.contains(&name))),
            };
            drawings.push(Drawing { variant, seed: run.seed.to_string(), samples });
        }
    }
    drawings
}

fn trade_off(comparison: &Comparison) -> TradeOff {
    let (unit, size) = words::resource_unit(&comparison.sweep.resources[0]);
    let points = comparison.rows.iter().map(|row| {
        // Shards of format 1 have no `lost`.
        let lost = row.mean(Metric::Lost).or(row.mean(Metric::Deactivated));
        (lost.unwrap_or(0.0), row.mean(Measure::WASTE).unwrap_or(0.0) / size / 3600.0)
    });
    TradeOff { waste_unit: format!("{unit}-hours"), seeds: comparison.sweep.seeds, points: points.collect() }
}

/// `None` unless every variant has prices.
fn cost_and_wait(comparison: &Comparison) -> Option<Vec<(i64, f64)>> {
    let waits = comparison.rows.iter().map(|row| Duration::from_seconds(row.mean(Metric::WaitP95).unwrap_or(0.0)));
    waits.zip(&comparison.rows).map(|(wait, row)| Some((wait.0, row.mean(Metric::Cost)?))).collect()
}
