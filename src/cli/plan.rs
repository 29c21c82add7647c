//! The `plan` command designs the queues for a job log and its nodes.

use clap::Args;

use super::answer::{self, OutputFlag};
use super::flags::{JobsFlag, ScenarioFlags, ToleranceFlag, warn};
use super::out::OutFlag;
use super::{ExitStatus, Failure};
use crate::experiment::plan::{PlanOptions, Planner};
use crate::experiment::{RUNS, Tolerance};
use crate::input::syntax::values::whole;
use crate::output::plan::files;
use crate::output::report::{self, Report};

const EXAMPLES: &str = "\
It designs on the earlier two thirds of the log, and gives its figures from the rest. With no goal it seeks \
short delays for small and large jobs alike. If the scenario has queues, the plan hurts nobody beyond --tolerance. \
queues.yaml and kueue-config.yaml are ready for kubectl apply, and pick.yaml is the scenario that gives the figures.

Examples:
  kueue-sim plan --trace jobs.csv --nodes 64x8 --out plan
  kueue-sim plan --trace sacct.txt --nodes sinfo.txt --team Account
  kueue-sim plan scenario.yaml --require 'delay_p95[queue=prod]<=10m'";

/// Design the queues for a job log and its nodes, ready for kubectl apply
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct PlanArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// The log's column that says whose a job is [default: the queue, else the account]
    #[arg(long, value_name = "COLUMN")]
    team: Option<String>,

    /// The goal: a figure to make small
    #[arg(long, value_name = "FIGURE", conflicts_with = "maximize")]
    minimize: Option<String>,

    /// The goal: a figure to make large
    #[arg(long, value_name = "FIGURE")]
    maximize: Option<String>,

    /// A bound on a figure, such as 'delay_p95[queue=prod]<=10m' or 'delay_mean[queue=*]<=baseline' (repeatable)
    #[arg(long, value_name = "CONSTRAINT")]
    require: Vec<String>,

    #[command(flatten)]
    tolerance: ToleranceFlag,

    /// The most designs to try
    #[arg(long, value_name = "DESIGNS", default_value_t = 36, value_parser = whole(10_u64, RUNS.most))]
    budget: u64,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,

    #[command(flatten)]
    output: OutputFlag,
}

impl PlanArgs {
    pub fn execute(self) -> Result<ExitStatus, Failure> {
        self.output.begin("plan");
        let (study, tolerance) = (self.scenario.open()?, self.tolerance.tolerance);
        let (redesign, name) = (study.source.redesign(self.team.as_deref())?, study.source.name());
        let goal = self.minimize.as_deref().or(self.maximize.as_deref());
        let (maximize, budget) = (self.maximize.is_some(), self.budget as usize);
        let planner =
            Planner::new(&redesign, &PlanOptions { goal, maximize, require: &self.require, tolerance, budget })?;
        warn(&planner.warnings);
        let mut out = self.out.open(&format!("{name}-plan"), &self.scenario.paths(), files::ALL)?;
        files::ALL.iter().try_for_each(|file| out.check(file.name))?;

        let plan = planner.plan(&self.jobs.workers()?)?;
        let of_plan = planner.warnings_of(&plan)?;
        warn(&of_plan);
        files::write_all(&mut out, &plan)?;
        let command = (study.command_line("plan", &study.changes(None)))
            .options("--team", &self.team)
            .options("--minimize", &self.minimize)
            .options("--maximize", &self.maximize)
            .options("--require", &self.require)
            .options("--tolerance", Some(tolerance).filter(|&each| each != Tolerance::default()))
            .option("--budget", self.budget)
            .option("--seed", redesign.whole.scenario.seed);
        // The report draws only the later part, so a warning's workloads are not links.
        let warnings =
            Vec::from_iter(planner.warnings.iter().chain(&of_plan).map(|each| each.diagnostic.clone().into()));
        let (origin, document) = (study.origin(command, &warnings), plan.document());
        out.write(report::PLAN_FILE.name, |file| Report::of_plan(&origin, &document, &plan).write(file))?;
        answer::publish(out, &document, &[])?;
        Ok(ExitStatus::Success)
    }
}
