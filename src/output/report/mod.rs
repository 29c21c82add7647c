//! `report.html`: one file that works offline. The words are made here, and the page draws the charts.

use std::io::{self, Write};

use serde::Serialize;

use super::findings::{self, Told};
use super::{Grid, ResultFile, comparison, run_text};
use crate::analysis::findings::Finding;
use crate::analysis::metrics::{Measured, main_resource};
use crate::analysis::samples::Samples;
use crate::experiment::compare::{Comparison, Measure};
use crate::model::{Id, Metric};
use crate::text::words;

pub const FILE: ResultFile = ResultFile { name: "report.html", mark: r#"<meta name="generator" content="kueue-sim">"# };

/// More lines than this cannot be told apart, and would make the file large.
const MOST_DRAWN: usize = 8;

const SCRIPT: &str =
    concat!(include_str!("draw.js"), include_str!("timeline.js"), include_str!("outcomes.js"), include_str!("page.js"));

/// Where the results came from.
#[derive(Serialize)]
pub struct Origin<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub inputs: &'a [String],
    pub command: &'a str,
    pub warnings: &'a [String],
}

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(skip)]
    headline: String,
    origin: Origin<'a>,
    version: &'static str,
    /// What was run, and what a reader must know beside the headline.
    context: Vec<String>,
    tables: Vec<Grid>,
    findings: Vec<Told>,
    seeds: usize,
    variants: Vec<Variant<'a>>,
    /// Of the resource that `Variant::wasted` counts.
    waste_unit: String,
}

#[derive(Serialize)]
struct Variant<'a> {
    name: &'a str,
    command: Option<String>,
    /// Shown when the page opens.
    featured: bool,
    lost: f64,
    wasted: f64,
    samples: Option<&'a Samples>,
}

impl<'a> Report<'a> {
    pub fn of_run(origin: Origin<'a>, measured: &Measured, found: &[Finding], samples: &'a Samples) -> Report<'a> {
        let resource = main_resource(measured.scenario);
        let (waste_unit, size) = waste_unit(&measured.scenario.names.resources[resource]);
        let variant = Variant {
            name: origin.name,
            command: None,
            featured: true,
            lost: measured.figures.count(Metric::Deactivated) as f64,
            wasted: measured.usage()[resource.index()].not_ready / size,
            samples: Some(samples),
        };
        Report {
            headline: run_headline(measured, found),
            context: [run_text::headline(origin.name, measured)].into_iter().chain(run_text::notes(measured)).collect(),
            origin,
            version: env!("CARGO_PKG_VERSION"),
            tables: run_text::grids(measured),
            findings: findings::of_run(found),
            seeds: 1,
            variants: vec![variant],
            waste_unit,
        }
    }

    pub fn of_comparison(comparison: &'a Comparison) -> Report<'a> {
        let sweep = comparison.sweep;
        let (waste_unit, size) = waste_unit(&sweep.resources[0]);
        let featured = comparison.featured().unwrap_or(1);
        let variant = |index: usize| {
            let row = &comparison.rows[index];
            let mean = |measure| row.get(measure).value.mean().unwrap_or(0.0);
            let is_drawn = index == featured || index + usize::from(featured > index) < MOST_DRAWN;
            Variant {
                name: &sweep.variants[index].name,
                command: Some(format!("{} --seed {}", sweep.variants[index].rerun, sweep.first_seed)),
                featured: index == 0 || index == featured,
                lost: mean(Measure::Flat(Metric::Deactivated)),
                wasted: mean(Measure::WASTE) / size,
                samples: row.runs.first().and_then(|run| run.result.samples.as_ref()).filter(|_| is_drawn),
            }
        };
        Report {
            headline: comparison::finding(comparison),
            origin: Origin {
                name: &sweep.name,
                description: sweep.description.as_deref(),
                inputs: &sweep.inputs,
                command: &sweep.command,
                warnings: &sweep.warnings,
            },
            version: env!("CARGO_PKG_VERSION"),
            context: [comparison::heading(comparison)].into_iter().chain(comparison::notes(comparison)).collect(),
            tables: comparison::grids(comparison),
            findings: findings::of_comparison(comparison),
            seeds: sweep.seeds,
            variants: (0..sweep.variants.len()).map(variant).collect(),
            waste_unit,
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(
            out,
            include_str!("page.html"),
            title = as_text(self.origin.name),
            headline = as_text(&self.headline),
            style = include_str!("page.css"),
            // `</script>` or `<!--` in a name would end the element that holds the data.
            data = serde_json::to_string(self)?.replace('<', "\\u003c"),
            script = SCRIPT,
        )
    }
}

/// For the content of an element; never an attribute's.
fn as_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// Its name, and its size in the resource's own unit times seconds.
fn waste_unit(resource: &str) -> (String, f64) {
    let (unit, size) = words::resource_unit(resource);
    (format!("{unit}-hours"), size * 3600.0)
}

fn run_headline(measured: &Measured, found: &[Finding]) -> String {
    let figures = &measured.figures;
    let workloads = words::counted(measured.lives.len(), "workload");
    let mut headline = format!("{} of {workloads} finished", words::count(figures.count(Metric::Finished)));
    if let lost @ 1.. = figures.count(Metric::Deactivated) {
        headline += &format!(" and {} {} deactivated", words::count(lost), if lost == 1 { "was" } else { "were" });
    }
    if let Some(wait) = figures[Metric::WaitP95] {
        headline += &format!(", with a p95 wait of {}", words::duration(wait));
    }
    let titles = found.iter().map(|finding| findings::title(finding.kind));
    let titles: Vec<_> = titles.map(|title| title[..1].to_lowercase() + &title[1..]).collect();
    if !titles.is_empty() {
        headline += &format!("; flagged: {}", titles.join(", "));
    }
    headline + "."
}
