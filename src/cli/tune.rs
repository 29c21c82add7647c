//! The `tune` command searches for the settings that serve a goal best.

use clap::{Args, ValueEnum};
use indexmap::IndexSet;

use super::answer::{self, OutputFlag};
use super::flags::{JobsFlag, ScenarioFlags, ToleranceFlag, warn};
use super::out::OutFlag;
use super::{ExitStatus, Failure};
use crate::experiment::tune::{SearchKind, TuneOptions, Tuner};
use crate::experiment::{Axis, CommandLine, RUNS, Study, Tolerance, Warning};
use crate::input::syntax::values::whole;
use crate::output::report::{self, Report};
use crate::output::tuning::files;

const EXAMPLES: &str = "\
With no goal it seeks the least quota_held_not_ready and hurts nobody beyond --tolerance; --search nodes seeks the least
cost, or the fewest GPUs. No pick loses more workloads than the baseline. A figure is a flat key of summary.json, or
goodput, utilization, quota_held_not_ready or work_lost, with an optional :RESOURCE. FIGURE[queue=NAME] is that of one
LocalQueue, and FIGURE[queue=*] of each. changes.md lists what to change, and pick.yaml is the scenario with that done.

Examples:
  kueue-sim tune scenario.yaml
  kueue-sim tune scenario.yaml --minimize wait_p95 --vary timeout=2m,5m,10m --vary timestamp=Eviction,Creation
  kueue-sim tune scenario.yaml --search quotas,limits
  kueue-sim tune scenario.yaml --search nodes --require 'delay_p95[queue=*]<=1h'
  kueue-sim tune scenario.yaml --minimize capacity --vary capacity=0.5..2:0.125 --require 'wait_p95[queue=*]<=1h'";

/// Search settings for a goal, and confirm the pick on fresh seeds
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct TuneArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// The goal: a figure, a varied key, `nodes` or `gpus` to make small
    #[arg(long, value_name = "FIGURE", conflicts_with = "maximize")]
    minimize: Option<String>,

    /// The goal: a figure or a varied key to make large
    #[arg(long, value_name = "FIGURE")]
    maximize: Option<String>,

    /// A bound on a figure's mean over the seeds, such as 'wait_p95<=1h' or 'wait_p95[queue=*]<=baseline+10%' (repeatable)
    #[arg(long, value_name = "CONSTRAINT")]
    require: Vec<String>,

    /// A key to search, with its values or a range A..B:STEP (repeatable)
    #[arg(long, value_name = "KEY=A,B,...")]
    vary: Vec<Axis>,

    /// Kinds of setting to search, with values worked out from the scenario [default: pods-ready, with no --vary]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    search: Vec<SearchKind>,

    #[command(flatten)]
    tolerance: ToleranceFlag,

    /// The most runs to make, for the search and everything else
    #[arg(long, value_name = "RUNS", default_value_t = 400, value_parser = whole(30_u64, RUNS.most))]
    budget: u64,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,

    #[command(flatten)]
    output: OutputFlag,
}

impl TuneArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("tune");
        let (study, baseline, mut warnings) = self.scenario.open_one(None)?;
        let workers = self.jobs.workers()?;
        let goal = self.minimize.as_deref().or(self.maximize.as_deref());
        let options = TuneOptions {
            goal,
            maximize: self.maximize.is_some(),
            require: &self.require,
            vary: &self.vary,
            search: &self.search,
            tolerance: self.tolerance.tolerance,
            budget: self.budget as usize,
        };
        let tuner = workers.install(|| Tuner::new(&study, &baseline, &options))?;
        warn(&tuner.warnings);
        let mut out = self.out.open(study.source.name(), &self.scenario.paths(), files::ALL)?;
        files::ALL.iter().try_for_each(|file| out.check(file.name))?;

        let tuned = tuner.tune(&workers)?;
        files::write_all(&mut out, &tuned)?;
        let of_pick = tuned.advice.as_ref().map_or(&[][..], |advice| &advice.warnings);
        warn(of_pick);
        // The report draws the baseline and the pick, so only their warnings link to workloads.
        let in_run = |variant, each: &Warning| Warning {
            text: each.text.clone().in_run(variant, baseline.seed),
            ..each.clone()
        };
        warnings =
            warnings.iter().map(|each| in_run(0, each)).chain(of_pick.iter().map(|each| in_run(1, each))).collect();
        warnings.extend(tuner.warnings.iter().map(|each| each.diagnostic.clone().into()));
        let mut seen = IndexSet::new();
        warnings.retain(|each| seen.insert(each.diagnostic.to_string()));
        let (origin, document) =
            (study.origin(self.command_line(&study).option("--seed", baseline.seed), &warnings), tuned.document());
        out.write(report::TUNING_FILE.name, |file| Report::of_tuning(&origin, &document, &tuned).write(file))?;
        answer::publish(out, &document, &tuned.keys)?;
        Ok(ExitStatus::Success)
    }

    fn command_line(&self, study: &Study) -> CommandLine {
        let search_axes = self
            .search
            .iter()
            .filter_map(SearchKind::to_possible_value)
            .map(|search_kind| search_kind.get_name().to_owned());
        study
            .command_line("tune", &study.changes(None))
            .options("--minimize", &self.minimize)
            .options("--maximize", &self.maximize)
            .options("--require", &self.require)
            .options("--vary", &self.vary)
            .options("--search", search_axes)
            .options("--tolerance", Some(self.tolerance.tolerance).filter(|&each| each != Tolerance::default()))
            .option("--budget", self.budget)
    }
}
