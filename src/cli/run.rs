//! The `run` command simulates one scenario on one seed.

use std::path::PathBuf;

use clap::Args;

use super::answer::{self, OutputFlag};
use super::flags::{ScenarioFlags, warn};
use super::out::OutFlag;
use super::progress::Progress;
use super::{ExitStatus, Failure};
use crate::experiment::{Changes, RunPlan, Simulation};
use crate::output::perfetto::{self, PerfettoWriter};
use crate::output::timeline::{self, TimelineWriter};
use crate::output::{json, junit, run, run_files};
use crate::write::OutFile;

const EXAMPLES: &str = "\
Examples:
  kueue-sim run scenario.yaml
  kueue-sim run scenario.yaml --set timestamp=Creation --set backoffLimitCount=3 --seed 7
  kueue-sim run -f queues.yaml --trace jobs.csv --stockout 2h:4h --summary-only";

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

    #[command(flatten)]
    output: OutputFlag,
}

impl RunArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("run");
        let study = self.scenario.open()?;
        let changes = Changes { instead: self.instead.clone(), ..study.changes(self.variant.as_deref()) };
        let plan = RunPlan::new(study, &changes)?;
        warn(&plan.warnings);
        let (scenario, name) = (&plan.scenario, &plan.origin.name);
        let junit = self.junit.as_deref().map(OutFile::open).transpose()?;
        let mut out = self.out.open(name, &self.scenario.paths(), run_files::ALL)?;
        let open = |is_wanted: bool, name| is_wanted.then(|| out.create(name)).transpose();
        let mut rows =
            open(!self.summary_only, timeline::FILE.name)?.map(|file| TimelineWriter::new(file, scenario, self.steps));
        let mut trace =
            open(self.perfetto, perfetto::FILE.name)?.map(|file| PerfettoWriter::new(file, scenario, self.steps));

        let mut progress = Progress::new(scenario);
        let simulation = Simulation::new(scenario, scenario.seed).sink(rows.as_mut()).sink(progress.as_mut());
        let answer = plan.run(simulation.observer(trace.as_mut()), !self.summary_only)?;
        drop(progress);

        let document = run::document(name, &answer);
        rows.map(|rows| out.finish(timeline::FILE.name, rows.finish())).transpose()?;
        run_files::write_all(&mut out, &plan.origin, &answer.outcome, &document)?;
        trace.map(|trace| out.finish(perfetto::FILE.name, trace.finish(&answer.outcome))).transpose()?;
        junit.map(|junit| junit.write(|file| junit::write(file, name, &run::cases(&answer)))).transpose()?;
        answer::set("checks", &|| json::checks(&run::cases(&answer)));
        answer::publish(out, &document, &[])?;
        Ok(if answer.all_passed() { ExitStatus::Success } else { ExitStatus::Unmet })
    }
}
