//! Builds the report of a forecast.

use std::borrow::Cow;

use super::prose::Prose;
use super::section::{self, Section, SectionBlock};
use super::{Drawing, Report, ReportOrigin, ReportVariant};
use crate::analysis::samples::Samples;
use crate::experiment::forecast::Forecast;
use crate::output::forecast::{self, tables};

/// The most rows in each table. A browser is slow to lay out many more.
const ROWS: usize = 500;

const ONE_FUTURE: &str = "The charts show one of the futures, from now until the workloads of today are over. \
    Each “(arrival N)” is a later job, drawn from the history.";

impl<'a> Report<'a> {
    pub fn of_forecast(origin: ReportOrigin<'a>, forecast: &Forecast, samples: &'a [Samples]) -> Report<'a> {
        let mut sentences = forecast::headline(forecast).into_iter();
        let headline = sentences.next().unwrap_or_default();
        let context = sentences.chain(origin.description.map(Into::into)).chain(forecast::notes(forecast));
        let section = |id, heading, grid: Option<_>| Section::new(id, heading, grid.map(SectionBlock::table));
        let decision = [
            section("gate", "Requirements", forecast::gate(forecast).requirements()),
            section("submitted", "When the new jobs would start", tables::submitted(forecast, ROWS)),
            section("evicted", "Who would be evicted", tables::evicted(forecast, ROWS)),
            section("moved", "Whose start would move", tables::moved(forecast, ROWS)),
            section("waiting", "When each waiting workload will start", tables::waiting(forecast, ROWS)),
            section("nodes-back", "What depends on the nodes that are down", tables::nodes_back(forecast, ROWS)),
        ];
        let evidence = section("running", "When each running workload will finish", tables::running(forecast, ROWS));
        let drawing = |(variant, samples)| Drawing { variant, seed: "0".into(), samples: Cow::Borrowed(samples) };
        Report {
            name: origin.name,
            headline,
            context: context.map(|text| Prose::plain(&text)).collect(),
            decision: decision.into_iter().flatten().collect(),
            evidence: evidence.into_iter().collect(),
            closing: section::closing(&origin, &[], None),
            seed_note: Some(ONE_FUTURE.into()),
            variants: forecast.variants.iter().map(|each| ReportVariant { name: each.name, featured: true }).collect(),
            is_forecast: true,
            trade_off: None,
            cost_and_wait: Vec::new(),
            drawings: samples.iter().enumerate().map(drawing).collect(),
        }
    }
}
