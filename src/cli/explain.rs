//! The `explain` command says why a workload waits or waited, and behind which others.

use std::path::Path;

use clap::Args;

use super::answer::{self, OutputFlag};
use super::flags::{JobsFlag, ScenarioFlags, ToleranceFlag, warn};
use super::progress::Progress;
use super::{ExitStatus, Failure, console};
use crate::experiment::forecast::{Forecast, ForecastOptions, ForecastPlan};
use crate::experiment::what_if::Question;
use crate::experiment::{Simulation, Study};
use crate::input::live::timeline::PastEventsByName;
use crate::input::scenario::lookup;
use crate::input::scenario::present::Histories;
use crate::input::syntax::values::whole;
use crate::input::{Diagnostic, quoted};
use crate::model::{JobId, LocalQueueId, Scenario};
use crate::output::document::{Document, Topic};
use crate::output::{explanation, json, present, what_if};
use crate::text::program;

const EXAMPLES: &str = "\
On a snapshot or a dump it tells the past, the state now and a forecast. Otherwise it tells of one simulated run.

Examples:
  kueue-sim explain cluster/scenario.yaml team-a/train
  kueue-sim explain cluster/scenario.yaml team-a/train --what-if
  kueue-sim explain cluster/scenario.yaml --queue team-a
  kueue-sim explain scenario.yaml train --set timestamp=Creation --seed 7
  kueue-sim explain -f queues.yaml --trace jobs.csv team-a/train";

const USAGE: &str = "kueue-sim explain [OPTIONS] [SCENARIO] [WORKLOAD]";

const REPLAY_NOTE: &str = "This is a simulated replay of the history, and not what the cluster did or will do.";

/// Say why a workload waits or waited, and on whom
#[derive(Args)]
#[command(after_help = EXAMPLES, override_usage = program::as_called(USAGE))]
pub struct ExplainArgs {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// The workload or its job; left out, each queue is summed up
    workload: Option<String>,

    /// Sum up this LocalQueue, or those of this ClusterQueue
    #[arg(long, value_name = "NAME", conflicts_with_all = ["workload", "replay", "variant"])]
    queue: Option<String>,

    /// Tell of the state at this date, or this long into the history [default: a snapshot's own time]
    #[arg(long, value_name = "TIME", conflicts_with_all = ["replay", "variant"])]
    now: Option<String>,

    /// How many runs the forecast makes; 20 by default with --what-if
    #[arg(default_value_if("what_if", "true", "20"))]
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = whole(1, u32::MAX))]
    seeds: u32,

    /// Simulate a snapshot's history from its start, as `run` does, and tell of that run
    #[arg(long)]
    replay: bool,

    /// Tell of a run of one of the scenario's named variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// Tell a long life in full, not only how it begins and ends
    #[arg(long)]
    all: bool,

    /// Find the smallest changes that would start the workload now, or would have started it sooner
    #[arg(long, conflicts_with = "queue")]
    what_if: bool,

    #[command(flatten)]
    tolerance: ToleranceFlag,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    output: OutputFlag,
}

impl ExplainArgs {
    pub fn execute(mut self) -> Result<ExitStatus, Failure> {
        self.output.begin("explain");
        self.take_lone_word();
        let mut study = self.scenario.open()?;
        let is_of_run = self.replay || self.variant.is_some();
        let history = if is_of_run { None } else { study.source.histories()? };
        let document = match &self.workload {
            _ if history.is_some() || self.now.is_some() => self.of_state(&mut study, history.as_ref())?,
            Some(workload) => self.of_run(&study, workload)?,
            None => {
                let error = Diagnostic::error("explain needs both a scenario and a workload, or else a snapshot");
                let fix =
                    "write `kueue-sim explain SCENARIO WORKLOAD`, or add --now TIME to sum up the queues at that time";
                return Err(error.help(fix).into());
            }
        };
        answer::print(&document)?;
        Ok(ExitStatus::Success)
    }

    /// With `-f` or `--trace`, a lone argument that names no file is the workload. clap's own way to skip a positional
    /// argument allows no flag between the two.
    fn take_lone_word(&mut self) {
        let flags = &mut self.scenario;
        if self.workload.is_none() && !(flags.trace.is_empty() && flags.files.is_empty()) {
            self.workload = flags.scenario.take_if(|word| !Path::is_file(word)).map(|word| word.display().to_string());
        }
    }

    fn of_run(&self, study: &Study, workload: &str) -> Result<Document, Failure> {
        let (scenario, warnings) = &study.resolve(&study.changes(self.variant.as_deref()))?;
        warn(warnings);
        let names = &scenario.names.workloads;
        let name = lookup::workload(workload, names.iter().map(|(_, name)| name))?;
        let id = names.find(name).expect("a name from that list");
        let (life, ending) =
            Simulation::new(scenario, scenario.seed).sink(Progress::new(scenario).as_mut()).explain(id)?;
        let mut document = explanation(scenario, &life, &ending, self.all);
        answer::set("explanation", &|| json::explanation(scenario, &life));
        let is_replay = scenario.workloads.values().any(|each| each.real_start().is_some()) || self.replay;

        if self.what_if {
            self.add_changes(&mut document, study, scenario, id, None)?;
        }
        document.add(Topic::Context, is_replay.then(|| REPLAY_NOTE.to_owned()));
        Ok(document)
    }

    fn add_changes(
        &self,
        document: &mut Document,
        study: &Study,
        scenario: &Scenario,
        job: JobId,
        plan: Option<&ForecastPlan>,
    ) -> Result<(), Failure> {
        let overrides = &study.overrides(&study.changes(self.variant.as_deref()))?;
        let question =
            Question { source: &study.source, overrides, scenario, job, plan, tolerance: self.tolerance.tolerance };
        let changes = question.answer(&self.jobs.workers()?)?;
        what_if(document, &changes);
        answer::set("what_if", &|| json::what_if(&changes));
        Ok(())
    }

    /// Answers `--what-if` by replaying the history, for a workload that has already started or ended.
    fn add_changes_in_replay(&self, document: &mut Document, study: &mut Study, name: &str) -> Result<(), Failure> {
        study.source.forget_observation();
        let (scenario, warnings) = study.resolve(&study.changes(None))?;
        warn(&warnings);
        let Some(id) = scenario.names.workloads.find(name) else {
            let error = Diagnostic::error(format!("{} is left out of a replay of the history", quoted(name)));
            return Err(error.help("give unfinished workloads a run time, as in --set defaults.runtime=1h").into());
        };
        self.add_changes(document, study, &scenario, id, None)?;
        document.add(Topic::Context, REPLAY_NOTE.to_owned());
        Ok(())
    }

    fn of_state(&self, study: &mut Study, history: Option<&Histories>) -> Result<Document, Failure> {
        if self.what_if && (history.is_none() || self.workload.is_none()) {
            let error = Diagnostic::error("--what-if needs a workload, and takes --now only for a snapshot or a dump");
            return Err(error.help("write `kueue-sim explain SCENARIO WORKLOAD --what-if`").into());
        }
        let options = ForecastOptions {
            now: self.now.as_deref(),
            has_arrivals: true,
            horizon: self.scenario.horizon()?,
            stockouts: self.scenario.stockouts.len(),
            seeds: self.seeds as usize,
            ..ForecastOptions::default()
        };
        let mut plan = ForecastPlan::of_history(study, history, &options)?;
        plan.warnings.iter().for_each(console::warn);
        let workers = self.jobs.workers()?;
        let Some(typed) = &self.workload else {
            let queues = self.queue.as_deref().map(|name| lookup::queues(name, plan.scenario())).transpose()?;
            return Ok(of_queues(&plan.forecast(&workers)?, &queues.unwrap_or_default()));
        };
        let stories = history
            .zip(plan.date())
            .map(|(histories, now)| PastEventsByName::read(&histories.texts(), now))
            .transpose()?
            .unwrap_or_default();
        let existing = plan.scenario().names.workloads.iter().map(|(_, name)| name);
        let name = match lookup::workload(typed, existing.chain(stories.ended())) {
            Ok(name) => name.to_owned(),
            Err(error) if self.what_if => return Err(error.into()),
            Err(error) => {
                let queues = lookup::queues(typed, plan.scenario()).map_err(|_| error)?;
                return Ok(of_queues(&plan.forecast(&workers)?, &queues));
            }
        };
        let id = plan.scenario().names.workloads.find(&name);
        let mut document = match id {
            Some(id) => {
                // The JSON also has the finish and the chance of eviction, so its futures must go on after the start.
                if !answer::is_json() {
                    plan.focus_on(id);
                }
                let forecast = plan.forecast(&workers)?;
                add_forecast(&forecast, "workload", &[&name]);
                present::workload(&forecast, id, stories.of(&name), self.all)
            }
            None => stories.of(&name).map(|story| present::ended(&name, story, self.all)).unwrap_or_default(),
        };
        if self.what_if {
            match id.filter(|&id| !plan.is_running(id)) {
                Some(id) => self.add_changes(&mut document, study, plan.scenario(), id, Some(&plan))?,
                None => self.add_changes_in_replay(&mut document, study, &name)?,
            }
        }
        Ok(document)
    }
}

fn of_queues(forecast: &Forecast, queues: &[LocalQueueId]) -> Document {
    let names = &forecast.last().scenario.names.local_queues;
    add_forecast(forecast, "queue", &Vec::from_iter(queues.iter().map(|&queue| names[queue].as_str())));
    present::queues(forecast, queues)
}

fn add_forecast(forecast: &Forecast, column: &str, names: &[&str]) {
    answer::set("basis", &|| json::basis(forecast));
    answer::set("forecast", &|| json::forecast_rows(forecast, column, names));
}
