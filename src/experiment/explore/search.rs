//! Runs a scenario under many timings, and groups the failures by the expectation that they break.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::shrink::{ShrunkReplay, shrink};
use super::trial::{RunLog, SeedTrial, judge, shaken, trial};
use crate::analysis::expect::ExpectationResult;
use crate::experiment::Workers;
use crate::model::{Halt, Scenario};
use crate::text::rows::TimelineCells;

/// How many failing seeds of each group are shrunk. The smallest replay is kept.
const SHRUNK_PER_GROUP: usize = 4;

pub struct Exploration<'s> {
    pub scenario: &'s Scenario,
    pub spread: f64,
    pub trials: Vec<(u64, SeedTrial)>,
    pub groups: Vec<FailureGroup>,
}

/// The seeds whose first failed expectation is the same.
pub struct FailureGroup {
    pub expectation: usize,
    pub seeds: usize,
    pub replay: ShrunkReplay,
    pub judgement: ExpectationResult,
    /// The replay's timeline.
    pub failing: Vec<TimelineCells>,
    /// A passing timeline for contrast: the replay without its changed delays if that passes, or else the first seed
    /// that passed.
    pub passing: Option<Vec<TimelineCells>>,
}

impl<'s> Exploration<'s> {
    /// `spread` is each delay's p95 over its median.
    pub fn search(scenario: &'s Scenario, seeds: usize, spread: f64, workers: &Workers) -> Result<Self, Halt> {
        let trials = workers.collect(seeds, &workers.progress(seeds, "seeds"), |offset| {
            let seed = scenario.seed.wrapping_add(offset as u64);
            Ok((seed, trial(&shaken(scenario, seed, spread))?))
        })?;
        let mut failing = BTreeMap::<usize, Vec<u64>>::new();
        for &(seed, trial) in &trials {
            if let SeedTrial::Failed(expectation) = trial {
                failing.entry(expectation).or_default().push(seed);
            }
        }
        let passing = trials.iter().find(|(_, trial)| *trial == SeedTrial::Passed);
        let passing = passing.map(|&(seed, _)| shaken(scenario, seed, spread));
        let group = |(expectation, seeds): (usize, Vec<u64>)| {
            let shrunk =
                seeds.par_iter().take(SHRUNK_PER_GROUP).map(|&seed| shrink(scenario, &shaken(scenario, seed, spread)));
            let replays = workers.install(|| shrunk.collect::<Result<Vec<ShrunkReplay>, _>>())?;
            let replay = replays.into_iter().min_by_key(|replay| replay.changed.len()).expect("a group has a seed");
            FailureGroup::new(expectation, seeds.len(), replay, passing.as_ref())
        };
        let groups = failing.into_iter().map(group).collect::<Result<_, _>>()?;
        Ok(Exploration { scenario, spread, trials, groups })
    }

    pub fn all_passed(&self) -> bool {
        self.trials.iter().all(|&(_, trial)| trial == SeedTrial::Passed)
    }
}

impl FailureGroup {
    fn new(
        expectation: usize,
        seeds: usize,
        replay: ShrunkReplay,
        passing: Option<&Scenario>,
    ) -> Result<FailureGroup, Halt> {
        let play = |scenario: &Scenario| {
            let mut tape = RunLog::default();
            let judgement = judge(scenario, Some(&mut tape))?.swap_remove(expectation);
            Ok((
                judgement,
                tape.events.iter().map(|event| TimelineCells::of(event, &scenario.names)).collect::<Vec<_>>(),
            ))
        };
        let (judgement, failing) = play(&replay.scenario)?;
        let unchanged = replay.unchanged();
        let passing = if trial(&unchanged)? == SeedTrial::Passed { Some(&unchanged) } else { passing };
        let passing = passing.map(play).transpose()?.map(|(_, rows)| rows);
        Ok(FailureGroup { expectation, seeds, replay, judgement, failing, passing })
    }
}
