//! `explain`: why one workload waited, and behind whom.

use clap::Args;

use super::flags::ScenarioFlags;
use super::progress::Progress;
use super::{Failure, Status, console};
use crate::analysis::explain::Explainer;
use crate::analysis::tracker::Tracker;
use crate::input::{InputError, quoted, suggest};
use crate::model::{WorkloadId, WorkloadNames};
use crate::output::explanation;
use crate::sim;
use crate::text::words;

const EXAMPLES: &str = "\
Examples:
  kueue-sim explain scenario.yaml train
  kueue-sim explain scenario.yaml train --set timestamp=Creation --seed 7
  kueue-sim explain -f queues.yaml --trace jobs.csv team-a/train";

/// Tell one workload's life, and split its time by cause
#[derive(Args)]
#[command(after_help = EXAMPLES, override_usage = "kueue-sim explain [OPTIONS] [SCENARIO] <WORKLOAD>")]
pub struct Explain {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// The workload, named as in workloads.csv
    workload: Option<String>,

    /// Run one of the scenario's named variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// Tell a long life in full, not only how it begins and ends
    #[arg(long)]
    all: bool,
}

impl Explain {
    pub fn execute(mut self) -> Result<Status, Failure> {
        // A lone word is the workload. clap's own way to skip a positional allows no flag between the two.
        let flags = &mut self.scenario;
        let workload = self.workload.or_else(|| flags.scenario.take().map(|word| word.display().to_string()));
        let has_input = flags.scenario.is_some() || !flags.trace.is_empty() || !flags.files.is_empty();
        let workload = workload.filter(|_| has_input).ok_or_else(|| {
            InputError::new("explain needs both a scenario and a workload")
                .fix("write `kueue-sim explain SCENARIO WORKLOAD`")
        })?;
        let scenario = self.scenario.open_one(self.variant.as_deref())?.1.scenario;
        let mut explainer = Explainer::new(&scenario, find(&scenario.names.workloads, &workload)?);
        let mut tracker = Tracker::new(&scenario);
        let ending =
            sim::run(&scenario, scenario.seed, &mut (tracker.telling(&mut explainer), Progress::new(&scenario)));
        let ending = ending.map_err(|halt| Failure::halted(&halt, &scenario.names))?;
        console::print(explanation(&scenario, &explainer.finish(&tracker, &ending), &ending, self.all))?;
        Ok(Status::Success)
    }
}

/// The namespace may be left out where only one has that name.
fn find(names: &WorkloadNames, typed: &str) -> Result<WorkloadId, InputError> {
    if let Some(workload) = names.find(typed) {
        return Ok(workload);
    }
    let is_it = |name: &str| name.split_once('/').is_some_and(|(_, bare)| bare == typed);
    match names.iter().filter(|(_, name)| is_it(name)).collect::<Vec<_>>()[..] {
        [] => Err(suggest::unknown_workload(typed, names.iter().map(|(_, name)| name))),
        [(workload, _)] => Ok(workload),
        ref several => Err(InputError::new(format!("{} is in several namespaces", quoted(typed)))
            .fix(format!("name one of {}", words::some_of(several.iter().map(|&(_, name)| name))))),
    }
}
