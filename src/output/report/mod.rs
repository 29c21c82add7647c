//! Builds `report.html`, one file that works offline. The text is made here, and the scripts in `web/` draw the charts.
//!
//! The page reads from top to bottom: the headline, `decision`, `evidence`, the charts, `closing`.

mod of_comparison;
mod of_forecast;
mod of_run;
mod of_tuning;
mod page;
mod prose;
mod section;
mod table;
mod terms;

use serde::Serialize;

use self::prose::{Mentions, Prose};
use self::section::Section;
use crate::analysis::samples::Samples;
use crate::model::Duration;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "report.html", mark: r#"<meta name="generator" content="kueue-sim">"# };

/// A tuning's report has its own name, so that it does not replace a comparison's report in the same folder.
pub const TUNING_FILE: ResultFile = ResultFile { name: "tuning.html", ..FILE };

/// Where the results came from.
pub struct ReportOrigin<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub inputs: &'a [String],
    pub command: &'a str,
    pub warnings: &'a [String],
}

impl ReportOrigin<'_> {
    /// The description, and then the notes.
    fn context(&self, notes: impl Iterator<Item = String>, mentions: &[Mentions]) -> Vec<Prose> {
        self.description.map(Prose::plain).into_iter().chain(Prose::notes(notes, mentions)).collect()
    }
}

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(skip)]
    name: &'a str,
    /// A sentence to a line.
    #[serde(skip)]
    headline: String,
    /// What was run, and what a reader must know beside the headline.
    context: Vec<Prose>,
    decision: Vec<Section>,
    evidence: Vec<Section>,
    closing: Vec<Section>,
    /// Which seed the charts show, where the tables have several.
    seed_note: Option<String>,
    /// A forecast's runs start from a cluster's current state, so their waits mean nothing.
    is_forecast: bool,
    variants: Vec<ReportVariant<'a>>,
    trade_off: Option<TradeOff>,
    /// By variant: the p95 wait, and the cost. Empty without prices.
    cost_and_wait: Vec<(Duration, f64)>,
    /// The runs to chart. The first is the first variant's run on the first seed.
    #[serde(skip)]
    drawings: Vec<Drawing<'a>>,
}

#[derive(Serialize)]
struct ReportVariant<'a> {
    name: &'a str,
    /// Whether the variant is shown when the page opens.
    featured: bool,
}

#[derive(Serialize)]
struct TradeOff {
    waste_unit: String,
    seeds: usize,
    /// By variant: the workloads lost, and the quota wasted.
    points: Vec<(f64, f64)>,
}

/// One run in the charts.
#[derive(Serialize)]
struct Drawing<'a> {
    variant: usize,
    /// A string, since a JavaScript number holds only 53 bits.
    seed: String,
    samples: std::borrow::Cow<'a, Samples>,
}
