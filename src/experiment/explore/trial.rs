//! Runs a scenario under one timing, and checks its expectations.

use crate::analysis::expect::{ExpectationChecker, ExpectationOutcome, ExpectationResult};
use crate::analysis::metrics::Metrics;
use crate::analysis::tracker::Tracker;
use crate::engine::KeyedRng;
use crate::model::{
    Delay, Dist, Duration, Event, Halt, Note, Purpose, Reaction, RngKey, Scenario, Sink, SinkOptions, Time,
};
use crate::sim;

/// The result of one seed, with the index of the first expectation that failed, or else of the first that was not
/// reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeedTrial {
    Passed,
    Failed(usize),
    NotReached(usize),
}

impl SeedTrial {
    pub fn of(judgements: &[ExpectationResult]) -> SeedTrial {
        let first = |outcome| judgements.iter().position(|judgement| judgement.outcome == outcome);
        first(ExpectationOutcome::Failed)
            .map(SeedTrial::Failed)
            .or(first(ExpectationOutcome::NotReached).map(SeedTrial::NotReached))
            .unwrap_or(SeedTrial::Passed)
    }
}

/// A copy of the scenario with random control-plane latencies and phase. `spread` is each latency's p95 over its
/// median.
pub fn shaken(scenario: &Scenario, seed: u64, spread: f64) -> Scenario {
    let mut shaken = scenario.clone();
    shaken.seed = seed;
    shaken.phase = Duration((KeyedRng::new(seed, Purpose::Phase, RngKey(0)).hash() % 1000) as i64);
    // Workload creation takes a fixed time, so that workloads submitted a second apart never tie.
    let takes = scenario.latency.controller.median();
    shaken.delays.push(Delay { workload: None, reaction: Reaction::CreateWorkload, occurrence: None, takes });
    let latency = &mut shaken.latency;
    for delay in [&mut latency.controller, &mut latency.scheduler, &mut latency.pod_placement, &mut latency.pod_removal]
    {
        *delay = Dist::LogNormal { median: delay.median(), p95: delay.median().scaled(spread) };
    }
    shaken
}

/// Runs a scenario under its own seed, and returns the result of each expectation.
pub fn judge(scenario: &Scenario, tape: Option<&mut RunLog>) -> Result<Vec<ExpectationResult>, Halt> {
    let (mut tracker, mut metrics) = (Tracker::new(scenario), Metrics::new(scenario, scenario.seed));
    let mut sinks = ((tracker.with_observer(&mut metrics), ExpectationChecker::new(scenario)), tape);
    let ending = sim::run(scenario, scenario.seed, &mut sinks)?;
    let (_, checker) = sinks.0;
    Ok(checker.judge(&metrics.finish(&tracker, ending), None))
}

pub fn trial(scenario: &Scenario) -> Result<SeedTrial, Halt> {
    Ok(SeedTrial::of(&judge(scenario, None)?))
}

/// Every event of a run, inner steps included, and the delay of every reaction.
#[derive(Default)]
pub struct RunLog {
    pub events: Vec<Event>,
    pub reactions: Vec<Delay>,
}

impl Sink for RunLog {
    fn event(&mut self, event: &Event) {
        self.events.push(event.clone());
    }

    fn note(&mut self, _: Time, note: &Note) {
        if let Note::Reacting(delay) = note {
            self.reactions.push(*delay);
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { steps: true, reactions: true, ..SinkOptions::default() }
    }
}
