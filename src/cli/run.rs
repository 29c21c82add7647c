//! The `run` command simulates one scenario on one seed.

use std::path::PathBuf;

use clap::Args;

use super::flags::ScenarioFlags;
use super::out::OutFlag;
use super::progress::Progress;
use super::{ExitStatus, Failure, console};
use crate::analysis::expect::{ExpectationChecker, relative_bounds};
use crate::analysis::findings::Findings;
use crate::analysis::metrics::Metrics;
use crate::analysis::samples::Sampler;
use crate::analysis::tracker::Tracker;
use crate::experiment::{BASELINE, Changes, Study, measure};
use crate::model::{Ending, Scenario, Sink};
use crate::output::perfetto::{self, PerfettoWriter};
use crate::output::report::{self, Report, ReportOrigin};
use crate::output::timeline::{self, TimelineWriter};
use crate::output::verdicts::Verdicts;
use crate::output::{findings, gantt, run_files, run_text, summary};
use crate::sim;
use crate::write::{OutDir, OutFile, ResultFile};

const EXAMPLES: &str = "\
Examples:
  kueue-sim run scenario.yaml
  kueue-sim run scenario.yaml --set timestamp=Creation --set backoffLimitCount=3 --seed 7
  kueue-sim run -f queues.yaml --trace jobs.csv --stockout 2h:4h --summary-only";

const FILES: &[ResultFile] =
    &[summary::FILE, timeline::FILE, run_files::WORKLOADS, run_files::QUEUES, report::FILE, perfetto::FILE];

/// Simulate a scenario once, and write its timeline and summary
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// Run one of the scenario's named variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// Run with these manifests in the place of the last -f, or else of the scenario's own
    #[arg(long, value_name = "PATH")]
    instead: Option<PathBuf>,

    #[command(flatten)]
    out: OutFlag,

    /// Write summary.json alone, which is faster
    #[arg(long)]
    summary_only: bool,

    /// Add the controllers' inner steps to the timeline
    #[arg(long, conflicts_with = "summary_only")]
    steps: bool,

    /// Also write perfetto.json: every workload at full detail, as a Chrome trace for Perfetto
    #[arg(long, conflicts_with = "summary_only")]
    perfetto: bool,

    /// Also write the verdicts on the scenario's expectations to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl RunArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        let study = self.scenario.open()?;
        let changes = Changes { instead: self.instead.clone(), ..study.changes(self.variant.as_deref()) };
        let mut resolved = study.resolve(&changes)?;
        resolved.warnings.iter().for_each(console::warn);
        let as_written = self.baseline(&study, &resolved.scenario)?;
        resolved.scenario.is_what_if |=
            changes.instead.is_some() || self.variant.as_ref().is_some_and(|name| name != BASELINE);
        let (name, scenario) = (&study.source.name().to_owned(), &resolved.scenario);
        let command = &study.command_line("run", &changes).option("--seed", scenario.seed).to_string();
        let (description, inputs) = (study.source.description().map(str::to_owned), &study.inputs());
        // Frees the trace's rows, so that the run can use their memory.
        drop(study);
        let warnings: Vec<String> = resolved.warnings.iter().map(ToString::to_string).collect();
        let junit = self.junit.as_deref().map(OutFile::open).transpose()?;
        let mut out = self.out.open(name, &self.scenario.paths(), FILES)?;

        let metrics = if self.summary_only {
            Metrics::new(scenario, scenario.seed)
        } else {
            Metrics::new(scenario, scenario.seed).with_queue_states()
        };
        let sampler = (!self.summary_only).then(|| Sampler::new(scenario));
        let (mut tracker, mut observers) = (Tracker::new(scenario), ((metrics, Findings::new(scenario)), sampler));
        let mut sinks = (tracker.with_observer(&mut observers), ExpectationChecker::new(scenario));
        let ending = self.simulate(scenario, &mut out, &mut sinks)?;
        let (checker, ((metrics, findings), sampler)) = (sinks.1, observers);
        let (measured, found) = (metrics.finish(&tracker, ending), findings.finish(&tracker, &ending));

        let mut document = summary::document(&measured, &warnings);
        document.insert("findings".into(), serde_json::json!(found));
        out.write(summary::FILE.name, |file| summary::write(file, &document))?;
        let mut paragraphs = run_text::paragraphs(name, &measured);
        if let Some(samples) = sampler.map(|sampler| sampler.finish(&measured, &found)) {
            out.write(run_files::WORKLOADS.name, |file| run_files::write_workloads(file, &measured))?;
            out.write(run_files::QUEUES.name, |file| run_files::write_queues(file, &measured))?;
            let origin =
                ReportOrigin { name, description: description.as_deref(), inputs, command, warnings: &warnings };
            out.write(report::FILE.name, |file| Report::of_run(origin, &measured, &found, &samples).write(file))?;
            paragraphs.extend(gantt(&samples));
        }
        if self.perfetto {
            self.write_trace(scenario, &mut out)?;
        }
        paragraphs.extend(findings::paragraph(&findings::of_run(&found)));
        let run = |baseline| measure(baseline, scenario.seed).map_err(|halt| Failure::halted(&halt, &baseline.names));
        let verdicts = Verdicts::new(&checker, &measured, as_written.as_ref().map(run).transpose()?.as_ref());
        paragraphs.extend(verdicts.paragraph());
        if let Some(junit) = junit {
            junit.write(|file| verdicts.write_junit(file, name))?;
        }
        console::publish(out, &paragraphs)?;
        Ok(if verdicts.all_passed() { ExitStatus::Success } else { ExitStatus::Unmet })
    }

    /// The scenario without the variant or `--instead`, if it differs and an expectation is relative to the baseline.
    fn baseline(&self, study: &Study, scenario: &Scenario) -> Result<Option<Scenario>, Failure> {
        let is_relative = scenario.expectations.iter().any(|each| relative_bounds(&each.rule).next().is_some());
        if !is_relative || (self.variant.is_none() && self.instead.is_none()) {
            return Ok(None);
        }
        Ok(Some(study.resolve(&study.changes(None))?.scenario).filter(|baseline| baseline != scenario))
    }

    /// Writes perfetto.json from a second run, since the results folder writes one file at a time.
    fn write_trace(&self, scenario: &Scenario, out: &mut OutDir) -> Result<(), Failure> {
        let ended = out.write(perfetto::FILE.name, |file| {
            let (mut tracker, metrics) =
                (Tracker::new(scenario), Metrics::new(scenario, scenario.seed).with_every_queue_state());
            let mut observers = (metrics, PerfettoWriter::new(file, scenario, self.steps));
            match sim::run(scenario, scenario.seed, &mut tracker.with_observer(&mut observers)) {
                Ok(ending) => observers.1.finish(&observers.0.finish(&tracker, ending)).map(Ok),
                Err(halt) => Ok(Err(halt)),
            }
        })?;
        ended.map_err(|halt| Failure::halted(&halt, &scenario.names))
    }

    /// Runs the simulation, and streams the timeline to its file unless `--summary-only` is given.
    fn simulate(&self, scenario: &Scenario, out: &mut OutDir, sink: &mut impl Sink) -> Result<Ending, Failure> {
        let mut sink = (Some(sink), Progress::new(scenario));
        let ending = if self.summary_only {
            sim::run(scenario, scenario.seed, &mut sink)
        } else {
            out.write(timeline::FILE.name, |file| {
                let mut sinks = (sink, TimelineWriter::new(file, &scenario.names, self.steps));
                let ending = sim::run(scenario, scenario.seed, &mut sinks);
                sinks.1.finish().map(|()| ending)
            })?
        };
        ending.map_err(|halt| Failure::halted(&halt, &scenario.names))
    }
}
