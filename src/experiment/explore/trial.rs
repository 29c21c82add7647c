//! One timing of a scenario, run and judged.

use crate::analysis::expect::{Judgement, Outcome, Witness};
use crate::analysis::metrics::Metrics;
use crate::analysis::tracker::Tracker;
use crate::engine::Dice;
use crate::model::{Delay, Dist, Event, Halt, Luck, Note, Purpose, Reaction, Scenario, Sink, Span, Time, Wants};
use crate::sim;

/// How one seed went: the first expectation that failed or, failing that, was not reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trial {
    Passed,
    Failed(usize),
    NotReached(usize),
}

impl Trial {
    pub fn of(judgements: &[Judgement]) -> Trial {
        let first = |outcome| judgements.iter().position(|judgement| judgement.outcome == outcome);
        first(Outcome::Failed)
            .map(Trial::Failed)
            .or(first(Outcome::NotReached).map(Trial::NotReached))
            .unwrap_or(Trial::Passed)
    }
}

/// The scenario under one seed of the delay model: `spread` is each delay's p95 over its median.
pub fn shaken(scenario: &Scenario, seed: u64, spread: f64) -> Scenario {
    let mut shaken = scenario.clone();
    shaken.seed = seed;
    shaken.phase = Span((Dice::new(seed, Purpose::Phase, Luck(0)).hash() % 1000) as i64);
    // Not drawn, so that workloads submitted a second apart never tie.
    let takes = scenario.latency.controller.median();
    shaken.delays.push(Delay { workload: None, reaction: Reaction::CreateWorkload, occurrence: None, takes });
    let latency = &mut shaken.latency;
    for delay in [&mut latency.controller, &mut latency.scheduler, &mut latency.pod_placement, &mut latency.pod_removal]
    {
        *delay = Dist::LogNormal { median: delay.median(), p95: delay.median().scaled(spread) };
    }
    shaken
}

/// Runs a scenario under its own seed, and judges it.
pub fn judge(scenario: &Scenario, tape: Option<&mut Tape>) -> Result<Vec<Judgement>, Halt> {
    let (mut tracker, mut metrics) = (Tracker::new(scenario), Metrics::new(scenario, scenario.seed));
    let mut sinks = ((tracker.telling(&mut metrics), Witness::new(scenario)), tape);
    let ending = sim::run(scenario, scenario.seed, &mut sinks)?;
    let (_, witness) = sinks.0;
    Ok(witness.judge(&metrics.finish(&tracker, ending), None))
}

pub fn trial(scenario: &Scenario) -> Result<Trial, Halt> {
    Ok(Trial::of(&judge(scenario, None)?))
}

/// All that a run did, inner steps included.
#[derive(Default)]
pub struct Tape {
    pub events: Vec<Event>,
    pub reactions: Vec<Delay>,
}

impl Sink for Tape {
    fn event(&mut self, event: &Event) {
        self.events.push(event.clone());
    }

    fn note(&mut self, _: Time, note: &Note) {
        if let Note::Reacting(delay) = note {
            self.reactions.push(*delay);
        }
    }

    fn wants(&self) -> Wants {
        Wants { steps: true, reactions: true, ..Wants::default() }
    }
}
