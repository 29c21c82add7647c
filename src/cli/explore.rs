//! `explore`: search timings for one that breaks an expectation.

use std::collections::BTreeMap;

use clap::Args;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::flags::{JobsFlag, OutFlag, ScenarioFlags};
use super::shell::CommandLine;
use super::study::Study;
use super::sweep::in_order;
use super::{Failure, Status, console};
use crate::analysis::explore::{Replay, Trial, shaken, shrink, trial};
use crate::model::{Halt, Scenario};
use crate::output::exploration::{self, Exploration, Group};
use crate::output::{OutDir, replay};

const EXAMPLES: &str = "\
Examples:
  kueue-sim explore scenarios/flakes/reactivation-race.yaml --seeds 1000
  kueue-sim explore scenarios/flakes/reactivation-race.yaml --set release=0.6.3";

/// So many failing seeds of a group are shrunk, and the smallest replay is kept.
const SHRUNK_PER_GROUP: usize = 4;

/// Search timings for one that breaks an expectation, and shrink it to a replay
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explore {
    #[command(flatten)]
    scenario: ScenarioFlags,

    /// Explore one of the scenario's named variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,

    /// How many timings to try
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    seeds: u32,

    /// Each delay's 95th percentile, as a multiple of its median
    #[arg(long, value_name = "FACTOR", default_value_t = 5.0, value_parser = spread)]
    spread: f64,

    #[command(flatten)]
    jobs: JobsFlag,

    #[command(flatten)]
    out: OutFlag,
}

fn spread(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| (1.0..=1000.0).contains(factor)).ok_or("give a number from 1 to 1000")
}

impl Explore {
    pub fn execute(self) -> Result<Status, Failure> {
        let study = Study::open(&self.scenario)?;
        let scenario = &study.resolve_one(self.variant.as_deref())?.scenario;
        if scenario.expectations.is_empty() {
            return Err(Failure::input(
                "the scenario expects nothing, so no timing can break it\n\
                 Add an `expect` list, such as: expect: [{event: a.Admitted, within: 30s}]",
            ));
        }
        let family = [exploration::SEEDS, replay::FILE];
        let mut out = OutDir::open(&self.out.folder(study.source.name()), &family)?;
        let found = self.search(scenario, &self.jobs.pool()?);
        let exploration = found.map_err(|halt| Failure::halted(&halt, &scenario.names))?;

        out.write(exploration::SEEDS.name, |file| exploration.write_seeds(file))?;
        let mut paragraphs = vec![exploration.overview(study.source.name())];
        for group in &exploration.groups {
            let document = study.source.self_contained(&study.overrides(&study.changes(self.variant.as_deref()))?)?;
            let name = replay::file_name(group.expectation);
            out.write(&name, |file| replay::write(file, document, &group.replay, group.expectation))?;
            let command = CommandLine::new("run").paths([out.path(&name)]).word("--steps");
            paragraphs.extend(exploration.account_of(group, &command.to_string()));
        }
        console::publish(out, &paragraphs)?;
        let all_passed = exploration.trials.iter().all(|&(_, trial)| trial == Trial::Passed);
        Ok(if all_passed { Status::Success } else { Status::Unmet })
    }

    fn search<'s>(&self, scenario: &'s Scenario, pool: &ThreadPool) -> Result<Exploration<'s>, Halt> {
        let (mut trials, progress) = (Vec::new(), console::progress(self.seeds as usize, "seeds"));
        let attempt = |offset: usize| {
            let seed = scenario.seed.wrapping_add(offset as u64);
            Ok((seed, trial(&shaken(scenario, seed, self.spread))?))
        };
        in_order(pool, self.seeds as usize, attempt, |tried| {
            progress.inc(1);
            trials.push(tried);
            Ok(())
        })?;

        let mut failing = BTreeMap::<usize, Vec<u64>>::new();
        for &(seed, trial) in &trials {
            if let Trial::Failed(expectation) = trial {
                failing.entry(expectation).or_default().push(seed);
            }
        }
        let passing = trials.iter().find(|(_, trial)| *trial == Trial::Passed);
        let passing = passing.map(|&(seed, _)| shaken(scenario, seed, self.spread));
        let group = |(expectation, seeds): (usize, Vec<u64>)| {
            let shrunk = seeds
                .par_iter()
                .take(SHRUNK_PER_GROUP)
                .map(|&seed| shrink(scenario, &shaken(scenario, seed, self.spread)));
            let replays = pool.install(|| shrunk.collect::<Result<Vec<Replay>, _>>())?;
            let replay = replays.into_iter().min_by_key(|replay| replay.changed.len()).expect("a group has a seed");
            Group::new(expectation, seeds.len(), replay, passing.as_ref())
        };
        let groups = failing.into_iter().map(group).collect::<Result<_, _>>()?;
        Ok(Exploration { scenario, spread: self.spread, trials, groups })
    }
}
