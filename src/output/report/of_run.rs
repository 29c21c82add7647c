//! Builds the report of one run.

use std::borrow::Cow;

use super::prose::Mentions;
use super::section::{self, Section, SectionBlock};
use super::{Drawing, Report, ReportOrigin, ReportVariant};
use crate::analysis::findings::Finding;
use crate::analysis::metrics::Measured;
use crate::analysis::samples::Samples;
use crate::model::Metric;
use crate::output::{findings, run_text, trust};
use crate::text::words;

impl<'a> Report<'a> {
    pub fn of_run(
        origin: ReportOrigin<'a>,
        measured: &Measured,
        found: &[Finding],
        samples: &'a Samples,
    ) -> Report<'a> {
        let mentions = [Mentions { workloads: &samples.named, run: None }];
        let backtest_diagnosis = trust::warning(&measured.backtest());
        let notes = [run_text::headline(origin.name, measured)].into_iter().chain(run_text::notes(measured));
        let mut tables = run_text::grids(measured).into_iter().map(SectionBlock::table);
        Report {
            name: origin.name,
            headline: backtest_diagnosis.into_iter().chain([headline(measured, found)]).collect::<Vec<_>>().join("\n"),
            context: origin.context(notes, &mentions),
            decision: Section::new("teams", "How each queue fared", tables.next()).into_iter().collect(),
            evidence: [section::findings(&findings::of_run(found)), Section::new("figures", "The figures", tables)]
                .into_iter()
                .flatten()
                .collect(),
            closing: section::closing(&origin, &mentions, None),
            is_forecast: false,
            seed_note: None,
            variants: vec![ReportVariant { name: origin.name, featured: true }],
            trade_off: None,
            cost_and_wait: Vec::new(),
            drawings: vec![Drawing {
                variant: 0,
                seed: measured.scenario.seed.to_string(),
                samples: Cow::Borrowed(samples),
            }],
        }
    }
}

fn headline(measured: &Measured, found: &[Finding]) -> String {
    let figures = &measured.figures;
    let workloads = words::counted(measured.lives.len(), "workload");
    let mut headline = format!("{} of {workloads} finished", words::count(figures.count(Metric::Finished)));
    if let lost @ 1.. = figures.count(Metric::Deactivated) {
        headline += &format!(" and {} {} deactivated", words::count(lost), if lost == 1 { "was" } else { "were" });
    }
    if let Some(wait) = figures[Metric::WaitP95] {
        headline += &format!(", with a p95 wait of {}", words::duration(wait));
    }
    if let Some(cost) = figures[Metric::Cost] {
        headline += &format!(", at a cost of {}", words::money(cost));
    }
    let titles = found.iter().map(|finding| findings::title(finding.kind));
    let titles: Vec<_> = titles.map(|title| title[..1].to_lowercase() + &title[1..]).collect();
    if !titles.is_empty() {
        headline += &format!("; flagged: {}", titles.join(", "));
    }
    headline + "."
}
