//! Shrinks a failing seed to the few delays that make it fail.

use super::trial::{RunLog, SeedTrial, judge, trial};
use crate::experiment::Halted;
use crate::model::{Delay, Duration, Scenario};

/// Shrinking stops after this many runs, so that a large scenario is not shrunk for hours.
const MOST_RUNS: usize = 3000;

/// The scenario with its usual latencies and `changed` ahead of its own delays.
pub struct ShrunkReplay {
    pub scenario: Scenario,
    pub changed: Vec<Delay>,
}

impl ShrunkReplay {
    /// The same seed and phase, with nothing changed.
    pub fn unchanged(&self) -> Scenario {
        Scenario { delays: self.scenario.delays[self.changed.len()..].to_vec(), ..self.scenario.clone() }
    }
}

struct Shrinker<'a> {
    original: &'a Scenario,
    scenario: Scenario,
    failure: SeedTrial,
    runs: usize,
}

/// `randomised` must fail; the replay fails on the same expectation.
pub fn shrink(original: &Scenario, randomised: &Scenario) -> Result<ShrunkReplay, Halted> {
    let mut log = RunLog::default();
    let failure = SeedTrial::of(&judge(randomised, Some(&mut log))?);
    let mut scenario = Scenario { seed: randomised.seed, ..original.clone() };
    scenario.change_clusters(&|cluster| cluster.phase = randomised.phase);
    let mut shrinker = Shrinker { original, scenario, failure, runs: 0 };
    let mut changed = shrinker.drop_delays(log.reactions);
    shrinker.scenario.change_clusters(&|cluster| cluster.phase = original.phase);
    if shrinker.still_fails(&changed) {
        changed = shrinker.drop_delays(changed);
    } else {
        shrinker.scenario.change_clusters(&|cluster| cluster.phase = randomised.phase);
    }
    for index in 0..changed.len() {
        shrinker.round(&mut changed, index);
    }
    shrinker.set(&changed);
    Ok(ShrunkReplay { scenario: shrinker.scenario, changed })
}

impl Shrinker<'_> {
    fn set(&mut self, changed: &[Delay]) {
        self.scenario.delays = [changed, &self.original.delays].concat();
    }

    fn still_fails(&mut self, changed: &[Delay]) -> bool {
        self.runs += 1;
        self.runs <= MOST_RUNS && {
            self.set(changed);
            trial(&self.scenario) == Ok(self.failure)
        }
    }

    /// Removes ever smaller chunks of delays while the scenario still fails, until no single delay can be removed.
    fn drop_delays(&mut self, mut changed: Vec<Delay>) -> Vec<Delay> {
        let mut stretch = changed.len();
        while stretch > 0 && self.runs < MOST_RUNS {
            let (before, mut start) = (changed.len(), 0);
            while start < changed.len() && self.runs < MOST_RUNS {
                let without = [&changed[..start], &changed[changed.len().min(start + stretch)..]].concat();
                if self.still_fails(&without) { changed = without } else { start += stretch }
            }
            if stretch > 1 || changed.len() == before {
                stretch /= 2;
            }
        }
        changed
    }

    /// Rounds the delay at `index`, if the scenario still fails with the round value.
    fn round(&mut self, changed: &mut [Delay], index: usize) {
        let drawn = changed[index].takes;
        let steps = [1000, 100, 10].into_iter().filter(|&step| drawn.0 >= step && drawn != Duration::NEVER);
        for rounded in steps.flat_map(|step| [drawn.0 / step * step, (drawn.0 / step + 1) * step]) {
            changed[index].takes = Duration(rounded);
            if self.still_fails(changed) {
                return;
            }
        }
        changed[index].takes = drawn;
    }
}
