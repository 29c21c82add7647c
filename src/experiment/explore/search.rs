//! Runs a scenario under many timings, and groups the failures by the expectation that they break.

use super::shrink::{ShrunkReplay, shrink};
use super::trial::{RunLog, SeedTrial, judge, randomised, trial};
use crate::analysis::expect::ExpectationResult;
use crate::experiment::{Halted, Workers, in_parallel};
use crate::model::Scenario;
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
    pub fn search(scenario: &'s Scenario, seeds: usize, spread: f64, workers: &Workers) -> Result<Self, Halted> {
        let trials = workers.collect(seeds, &workers.progress(seeds, "seeds"), |offset| {
            let seed = scenario.seed.wrapping_add(offset as u64);
            Ok::<_, Halted>((seed, trial(&randomised(scenario, seed, spread))?))
        })?;
        let failing = (0..scenario.expectations.len()).map(|index| {
            let failed = trials.iter().filter(|(_, trial)| *trial == SeedTrial::Failed(index));
            (index, Vec::from_iter(failed.map(|&(seed, _)| seed)))
        });
        let passing = trials.iter().find(|(_, trial)| *trial == SeedTrial::Passed);
        let passing = passing.map(|&(seed, _)| randomised(scenario, seed, spread));
        let group = |(expectation, seeds): (usize, Vec<u64>)| {
            let shrunk = |index: usize| shrink(scenario, &randomised(scenario, seeds[index], spread));
            let replays = workers.install(|| in_parallel(seeds.len().min(SHRUNK_PER_GROUP), &shrunk));
            let replays = replays.into_iter().collect::<Result<Vec<_>, _>>()?;
            let replay = replays.into_iter().min_by_key(|replay| replay.changed.len()).expect("a group has a seed");
            FailureGroup::new(expectation, seeds.len(), replay, passing.as_ref())
        };
        let groups = failing.filter(|(_, seeds)| !seeds.is_empty()).map(group).collect::<Result<_, _>>()?;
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
    ) -> Result<FailureGroup, Halted> {
        let play = |scenario: &Scenario| {
            let mut log = RunLog::default();
            let judgement = judge(scenario, Some(&mut log))?.swap_remove(expectation);
            let rows = log.events.iter().map(|(worker, event)| TimelineCells::on_cluster(scenario, *worker, event));
            Ok::<_, Halted>((judgement, Vec::from_iter(rows)))
        };
        let (judgement, failing) = play(&replay.scenario)?;
        let unchanged = replay.unchanged();
        let passing = if trial(&unchanged)? == SeedTrial::Passed { Some(&unchanged) } else { passing };
        let passing = passing.map(play).transpose()?.map(|(_, rows)| rows);
        Ok(FailureGroup { expectation, seeds, replay, judgement, failing, passing })
    }
}
