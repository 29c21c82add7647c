//! Builds the report of a tuning.

use std::borrow::Cow;

use super::prose::Mentions;
use super::section::{self, Section, SectionBlock};
use super::{Drawing, Report, ReportOrigin, ReportVariant};
use crate::experiment::tune::Tuned;
use crate::output::Grid;

const LINES_UNFOLDED: usize = 40;

impl<'a> Report<'a> {
    pub fn of_tuning(origin: ReportOrigin<'a>, tuned: &'a Tuned) -> Report<'a> {
        let (seed, samples) = (tuned.baseline.seed, &tuned.samples);
        let named = samples.iter().enumerate();
        let mentions: Vec<_> =
            named.map(|(variant, each)| Mentions { workloads: &each.named, run: Some((variant, seed)) }).collect();
        let notes = [tuned.heading()].into_iter().chain(tuned.notes());
        let changes = [
            ("Kueue's Configuration, with its changes made:", tuned.configuration()),
            ("The manifests to apply:", tuned.manifests()),
        ];
        let changes =
            changes.into_iter().filter_map(|(what, yaml)| Some([SectionBlock::text(what), folded_if_long(yaml?)]));
        let remarks = tuned.notes_on_changes().into_iter().map(|note| SectionBlock::text(&note));
        let changes = tuned.changes().map(SectionBlock::table).into_iter().chain(remarks).chain(changes.flatten());
        let decision = [
            Section::new(
                "teams",
                "Who wins and who loses",
                [with_figures_named(tuned.queues())].into_iter().chain(tuned.cost_by_team()).map(SectionBlock::table),
            ),
            Section::new("changes", "What to change", changes),
        ];
        let evidence = [
            Section::new("verdicts", "The settings that were tried", [SectionBlock::table(tuned.tried())]),
            Section::new("figures", "The figures", [SectionBlock::table(tuned.totals())]),
        ];
        let rerun = tuned.advice.as_ref().map(|advice| SectionBlock::Folded {
            summary: "The pick alone, with its full timeline",
            blocks: vec![SectionBlock::code(advice.rerun.to_string())],
        });
        let names = ["baseline", tuned.subject()].into_iter().take(samples.len());
        let drawing = |(variant, samples)| Drawing { variant, seed: seed.to_string(), samples: Cow::Borrowed(samples) };
        Report {
            name: origin.name,
            headline: tuned.finding(),
            context: origin.context(notes, &[]),
            decision: decision.into_iter().flatten().collect(),
            evidence: evidence.into_iter().flatten().collect(),
            closing: section::closing(&origin, &mentions, rerun),
            is_forecast: false,
            seed_note: tuned.is_random().then(|| format!("Drawn from one run, on seed {seed}.")),
            variants: names.map(|name| ReportVariant { name, featured: true }).collect(),
            trade_off: None,
            cost_and_wait: Vec::new(),
            drawings: samples.iter().enumerate().map(drawing).collect(),
        }
    }
}

fn folded_if_long(yaml: String) -> SectionBlock {
    match yaml.lines().count() {
        ..=LINES_UNFOLDED => SectionBlock::code(yaml),
        _ => SectionBlock::Folded { summary: "The YAML", blocks: vec![SectionBlock::code(yaml)] },
    }
}

/// Puts each figure's name into the headings of the columns that follow it, since the page may split the table there.
fn with_figures_named(mut grid: Grid) -> Grid {
    let mut figure = None;
    for (column, title) in grid.header.iter_mut().enumerate() {
        if title.starts_with("mean ") || title.starts_with("p95 ") || title == "lost" {
            figure = Some(title.clone());
        } else if let Some(figure) = figure.as_ref().filter(|_| !grid.text_columns.contains(&column)) {
            *title = format!("{figure}, {}", if title.is_empty() { "change" } else { title.as_str() });
        }
    }
    grid
}
