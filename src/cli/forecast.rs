//! The `forecast` command predicts what will happen from a cluster's state.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};

use super::answer::{self, OutputFlag};
use super::flags::{JobsFlag, ScenarioFlags, ToleranceFlag};
use super::out::OutFlag;
use super::{ExitStatus, Failure, console};
use crate::experiment::forecast::{ForecastOptions, ForecastPlan};
use crate::experiment::{CommandLine, Study, Tolerance};
use crate::input::syntax::values::whole;
use crate::output::forecast::{self, file, prometheus};
use crate::output::report::{self, Report};
use crate::output::{json, junit};
use crate::write::{OutFile, ResultFile};

const EXAMPLES: &str = "\
Examples:
  kueue-sim forecast cluster/scenario.yaml
  kueue-sim forecast cluster/scenario.yaml --submit job.yaml
  kueue-sim forecast cluster/scenario.yaml --propose queues.yaml --require 'evictions<=baseline'
  kueue-sim forecast -f queues.json --trace workloads.json --arrivals none

Here --until and --stockout count from now. The forecast looks 7d ahead by default.";

const FILES: &[ResultFile] = &[file::FILE, prometheus::FILE, report::FILE];

/// Say when each waiting workload will start, and what a change or a new job would do
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group(ArgGroup::new("change").args(["propose", "submit"]).multiple(true)))]
#[command(group(ArgGroup::new("judged").args(["gate", "require"]).multiple(true)))]
pub struct ForecastArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// Forecast from this date, or this long into the history [default: the history's last timestamp]
    #[arg(long, value_name = "TIME")]
    now: Option<String>,

    /// Manifests to apply now; shows who would be evicted and whose start would move (repeatable)
    #[arg(long, value_name = "FILE")]
    propose: Vec<PathBuf>,

    /// Jobs or Workloads to submit now; shows when they would start (repeatable)
    #[arg(long, value_name = "FILE")]
    submit: Vec<PathBuf>,

    /// Whether new workloads keep coming as in the history
    #[arg(long, value_enum, default_value = "history")]
    arrivals: ArrivalsFlag,

    /// How many runs the forecast makes
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = whole(1, u32::MAX))]
    seeds: u32,

    /// Exit 1 if the proposal misses this bound, such as 'evictions<=baseline' (repeatable)
    #[arg(long, value_name = "CONSTRAINT")]
    require: Vec<String>,

    /// Exit 1 if the proposal hurts anybody
    #[arg(long, requires = "change")]
    gate: bool,

    #[command(flatten)]
    tolerance: ToleranceFlag,

    /// Also write how it stands to --gate and each --require to this file, as JUnit XML
    #[arg(long, value_name = "FILE", requires = "judged")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,

    /// Write forecast.csv and forecast.prom, and no report
    #[arg(long)]
    summary_only: bool,

    #[command(flatten)]
    output: OutputFlag,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ArrivalsFlag {
    History,
    None,
}

impl ForecastArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("forecast");
        let mut study = self.scenario.open()?;
        let options = ForecastOptions {
            now: self.now.as_deref(),
            propose: &self.propose,
            submit: &self.submit,
            has_arrivals: self.arrivals == ArrivalsFlag::History,
            horizon: self.scenario.horizon()?,
            stockouts: self.scenario.stockouts.len(),
            seeds: self.seeds as usize,
            require: &self.require,
            is_gated: self.gate,
            tolerance: self.tolerance.tolerance,
        };
        let plan = ForecastPlan::new(&mut study, &options)?;
        plan.warnings.iter().for_each(console::warn);
        let name = study.source.name();
        let junit = self.junit.as_deref().map(OutFile::open).transpose()?;
        // The default folder gets a suffix, since `compare` of the same scenario writes a report.html too.
        let mut out = self.out.open(&format!("{name}-forecast"), &self.scenario.paths(), FILES)?;
        let workers = self.jobs.workers()?;
        let (samples, forecast) =
            workers.join(|| (!self.summary_only).then(|| plan.samples()), || plan.forecast(&workers));
        let forecast = forecast?;
        let document = forecast::document(&forecast);
        out.write(file::FILE.name, |file| file::write(file, &forecast))?;
        out.write(prometheus::FILE.name, |file| prometheus::write(file, &forecast))?;
        if let Some(mut samples) = samples.transpose()? {
            forecast::add_listed(&mut samples, &forecast, &document);
            let warnings: Vec<_> = plan.warnings.iter().cloned().map(Into::into).collect();
            let origin = study.origin(self.command_line(&study), &warnings);
            out.write(report::FILE.name, |file| {
                Report::of_forecast(&origin, &document, &forecast, &samples).write(file)
            })?;
        }
        if let Some(junit) = junit {
            junit.write(|file| junit::write(file, name, &forecast::cases(&forecast)))?;
        }
        answer::set("basis", &|| json::basis(&forecast));
        answer::set("checks", &|| json::checks(&forecast::cases(&forecast)));
        answer::publish(out, &document, &[])?;
        Ok(if forecast.passes_gate() { ExitStatus::Success } else { ExitStatus::Unmet })
    }

    fn command_line(&self, study: &Study) -> CommandLine {
        let line = study.command_line("forecast", &study.changes(None)).options("--now", &self.now);
        let line = if self.gate { line.word("--gate") } else { line };
        line.options("--propose", self.propose.iter().map(|path| path.display()))
            .options("--submit", self.submit.iter().map(|path| path.display()))
            .options("--arrivals", (self.arrivals == ArrivalsFlag::None).then_some("none"))
            .options("--require", &self.require)
            .options("--tolerance", Some(self.tolerance.tolerance).filter(|&each| each != Tolerance::default()))
            .options("--seed", self.scenario.seed)
            .option("--seeds", self.seeds)
    }
}
