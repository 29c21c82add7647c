//! Builds `report.html`, one file that works offline. It lays an answer's document out in sections, and the scripts in
//! `web/` draw the charts.
//!
//! The page reads from top to bottom: the first screen, the context, `decision`, `evidence`, the charts and warnings.

pub(super) mod first_screen;
mod of_comparison;
mod page;

use std::borrow::Cow;

use serde::Serialize;

use self::first_screen::FirstScreen;
use super::document::{Document, Topic};
use crate::analysis::samples::Samples;
use crate::experiment::ReportOrigin;
use crate::experiment::forecast::Forecast;
use crate::experiment::plan::Plan;
use crate::experiment::tune::Tuned;
use crate::model::{AsStr, Time};
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "report.html", mark: r#"<meta name="generator" content="kueue-sim">"# };

/// A tuning's report has its own name, so that it does not replace a comparison's report in the same folder.
pub const TUNING_FILE: ResultFile = ResultFile { name: "tuning.html", ..FILE };

pub const PLAN_FILE: ResultFile = ResultFile { name: "plan.html", ..FILE };

/// The topic of a section, and its heading. A section is left out if the document has nothing on its topic.
type Section = (Topic, &'static str);

const TEAMS: Section = (Topic::Teams, "Who wins and who loses");
const FINDINGS: Section = (Topic::Findings, super::findings::HEADING);
const FIGURES: Section = (Topic::Figures, "The figures");

const ONE_FUTURE: &str = "The charts show one of the futures, from now until the workloads of today are over. \
    Each “(arrival N)” is a later job, drawn from the history.";

pub struct Report<'a> {
    origin: &'a ReportOrigin,
    document: &'a Document,
    first_screen: FirstScreen,
    decision: Vec<Section>,
    evidence: Vec<Section>,
    charts: Charts<'a>,
}

#[derive(Default, Serialize)]
struct Charts<'a> {
    /// Which seed the charts show, where the tables have several.
    seed_note: Option<String>,
    /// A forecast's runs start from a cluster's current state, so their waits mean nothing.
    is_forecast: bool,
    /// Where the charts begin, unless the reader zooms out.
    begins: Time,
    variants: Vec<ReportVariant<'a>>,
    trade_off: Option<TradeOff>,
    /// By variant: the p95 wait in milliseconds, and the cost. Empty without prices.
    cost_and_wait: Vec<(i64, f64)>,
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
    samples: Cow<'a, Samples>,
}

impl<'a> Charts<'a> {
    /// Charts one run of each variant, all shown when the page opens.
    fn side_by_side(names: &[&'a str], seed: u64, samples: &'a [Samples]) -> Charts<'a> {
        let mut charts = Charts::default();
        for (variant, (name, samples)) in names.iter().zip(samples).enumerate() {
            charts.variants.push(ReportVariant { name, featured: true });
            charts.drawings.push(Drawing { variant, seed: seed.to_string(), samples: Cow::Borrowed(samples) });
        }
        charts
    }
}

impl<'a> Report<'a> {
    pub fn of_run(origin: &'a ReportOrigin, document: &'a Document, seed: u64, samples: &'a Samples) -> Self {
        let charts = Charts::side_by_side(&[&origin.name], seed, std::slice::from_ref(samples));
        let decision = vec![(Topic::Teams, "How each queue fared")];
        let first_screen = FirstScreen::of_run(document);
        Report { origin, document, first_screen, decision, evidence: vec![FINDINGS, FIGURES], charts }
    }

    pub fn of_tuning(origin: &'a ReportOrigin, document: &'a Document, tuned: &'a Tuned) -> Self {
        let seed = tuned.baseline.seed;
        let mut charts = Charts::side_by_side(&["baseline", tuned.subject()], seed, &tuned.samples);
        charts.seed_note = tuned.is_random().then(|| format!("Drawn from one run, on seed {seed}."));
        let decision = vec![TEAMS, (Topic::Changes, "What to change")];
        let evidence = vec![(Topic::Verdicts, "The settings that were tried"), FIGURES];
        Report { origin, document, first_screen: tuned.first_screen(), decision, evidence, charts }
    }

    pub fn of_plan(origin: &'a ReportOrigin, document: &'a Document, plan: &'a Plan) -> Self {
        let names = [plan.baseline().role.word(), plan.pick().role.word()];
        let mut charts = Charts::side_by_side(&names, plan.first_seed, &plan.samples);
        charts.seed_note = Some(format!("Drawn from the later part of the log, on seed {}.", plan.first_seed));
        let decision = vec![(Topic::Verdicts, "The choice"), TEAMS, (Topic::Changes, "How to apply it")];
        charts.begins = plan.redesign.split.unwrap_or(Time::ZERO);
        Report { origin, document, first_screen: plan.first_screen(), decision, evidence: vec![FIGURES], charts }
    }

    pub fn of_forecast(origin: &'a ReportOrigin, document: &'a Document, of: &Forecast, runs: &'a [Samples]) -> Self {
        let mut charts = Charts::side_by_side(&Vec::from_iter(of.variants.iter().map(|each| each.name)), 0, runs);
        (charts.seed_note, charts.is_forecast) = (Some(ONE_FUTURE.into()), true);
        let decision = vec![
            (Topic::Gate, "Requirements"),
            (Topic::Submitted, "When the new jobs would start"),
            (Topic::Evicted, "Who would be evicted"),
            (Topic::Moved, "Whose start would move"),
            (Topic::Waiting, "When each waiting workload will start"),
            (Topic::NodesBack, "What depends on the nodes that are down"),
        ];
        let evidence = vec![(Topic::Running, "When each running workload will finish")];
        Report { origin, document, first_screen: super::forecast::first_screen(of), decision, evidence, charts }
    }
}
