//! `tune`: the settings that serve a goal best.

use clap::Args;

use super::flags::{JobsFlag, OutFlag, ScenarioFlags};
use super::{Failure, Status, console};
use crate::experiment::tune::{Brief, Tuner};
use crate::experiment::{Axis, RUNS};
use crate::output::{OutDir, ResultFile, configuration, tuning};

const EXAMPLES: &str = "\
With no goal it seeks the least quota_held_not_ready; with no constraint either, it requires deactivated_sound<=0.
A figure is a flat key of summary.json, or utilization, quota_held_not_ready or work_lost, with an optional :RESOURCE.

Examples:
  kueue-sim tune scenario.yaml --require 'deactivated_sound<=0' --require 'wait_p95<=1h'
  kueue-sim tune scenario.yaml --minimize wait_p95 --vary timeout=2m,5m,10m --vary timestamp=Eviction,Creation
  kueue-sim tune scenario.yaml --vary 'nodes[gpu].count=8,12,16' --minimize 'nodes[gpu].count' --require 'wait_p95<=1h'";

const FILES: &[ResultFile] = &[tuning::FILE, configuration::FILE];

/// Search settings for a goal, and confirm the pick on fresh seeds
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Tune {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// The goal: a figure or a varied key to make small
    #[arg(long, value_name = "FIGURE", conflicts_with = "maximize")]
    minimize: Option<String>,

    /// The goal: a figure or a varied key to make large
    #[arg(long, value_name = "FIGURE")]
    maximize: Option<String>,

    /// A bound on a figure's mean over the seeds, such as 'wait_p95<=1h' or 'utilization>=80%' (repeatable)
    #[arg(long, value_name = "CONSTRAINT")]
    require: Vec<String>,

    /// A key to search, with its values (repeatable) [default: ordering, timeout, limit and backoff]
    #[arg(long, value_name = "KEY=A,B,...")]
    vary: Vec<Axis>,

    /// The most runs to spend, confirmation included
    #[arg(long, value_name = "RUNS", default_value_t = 400, value_parser = clap::value_parser!(u64).range(30..=RUNS.most))]
    budget: u64,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,
}

impl Tune {
    pub fn execute(self) -> Result<Status, Failure> {
        let (study, baseline) = self.scenario.open_one(None)?;
        let workers = self.jobs.workers()?;
        let goal = self.minimize.as_deref().or(self.maximize.as_deref());
        let brief = Brief { goal, maximize: self.maximize.is_some(), require: &self.require, vary: &self.vary };
        let tuner = workers.install(|| Tuner::new(&study, &baseline.scenario, &brief))?;
        tuner.warnings.iter().for_each(console::warn);
        let mut out = OutDir::open(&self.out.folder(study.source.name()), FILES)?;
        FILES.iter().try_for_each(|file| out.check(file.name))?;

        let tuned = tuner.tune(self.budget as usize, &workers)?;
        out.write(tuning::FILE.name, |file| tuned.write_csv(file))?;
        if let Some(snippet) = tuned.configuration.as_ref().map(configuration::snippet) {
            out.write(configuration::FILE.name, |file| write!(file, "{}\n{snippet}", configuration::FILE.mark))?;
        }
        console::publish(out, &tuned.paragraphs())?;
        Ok(Status::Success)
    }
}
