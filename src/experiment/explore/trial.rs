//! Runs a scenario under one timing, and checks its expectations.

use crate::analysis::expect::{ExpectationOutcome, ExpectationResult};
use crate::engine::KeyedRng;
use crate::experiment::{Halted, Simulation};
use crate::model::{
    Delay, Dist, Duration, Event, Latency, Note, Purpose, Reaction, RngKey, Scenario, Sink, SinkOptions, Time, WorkerId,
};

/// The median of a cycle that the scenario gives no time, as a share of the `scheduler` latency.
const CYCLE_SHARE: f64 = 0.2;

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
pub fn randomised(scenario: &Scenario, seed: u64, spread: f64) -> Scenario {
    let mut randomised = scenario.clone();
    randomised.seed = seed;
    randomised.phase = Duration((KeyedRng::new(seed, Purpose::Phase, RngKey(0)).hash() % 1000) as i64);
    let phase = randomised.phase;
    randomised.change_clusters(&|cluster| {
        cluster.phase = phase;
        randomise_latencies(cluster, spread);
    });
    randomised
}

fn randomise_latencies(scenario: &mut Scenario, spread: f64) {
    // Workload creation takes a fixed time, so that workloads submitted a second apart never tie.
    let (takes, reaction) = (scenario.latency.controller.median(), Reaction::CreateWorkload);
    scenario.delays.push(Delay { workload: None, reaction, occurrence: None, takes, cluster: None });
    let latency = &mut scenario.latency;
    if latency.cycle == Dist::ZERO {
        latency.cycle = Dist::Fixed(latency.scheduler.median().scaled(CYCLE_SHARE));
    }
    latency.reset_pods_ready = latency.controller;
    let Latency { controller, scheduler, cycle, pod_placement, pod_removal, reset_pods_ready, .. } = latency;
    let of_fleet = [&mut latency.sync_workers, &mut latency.worker_request];
    for delay in
        [controller, scheduler, cycle, pod_placement, pod_removal, reset_pods_ready].into_iter().chain(of_fleet)
    {
        *delay = Dist::LogNormal { median: delay.median(), p95: delay.median().scaled(spread) };
    }
}

/// Runs a scenario under its own seed, and returns the result of each expectation.
pub fn judge(scenario: &Scenario, log: Option<&mut RunLog>) -> Result<Vec<ExpectationResult>, Halted> {
    let run = Simulation::new(scenario, scenario.seed).expectations().sink(log).measure()?;
    Ok(run.checker.judge(&run.measured, None))
}

pub fn trial(scenario: &Scenario) -> Result<SeedTrial, Halted> {
    Ok(SeedTrial::of(&judge(scenario, None)?))
}

/// Every event of a run, inner steps included, and the delay of every reaction.
#[derive(Default)]
pub struct RunLog {
    /// Each event, with its worker if it has one.
    pub events: Vec<(Option<WorkerId>, Event)>,
    pub reactions: Vec<Delay>,
}

impl Sink for RunLog {
    fn event(&mut self, event: &Event) {
        self.events.push((None, event.clone()));
    }

    fn note(&mut self, _: Time, note: &Note) {
        if let Note::Reacting(delay) = note {
            self.reactions.push(*delay);
        }
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.events.push((Some(worker), event.clone()));
    }

    fn worker_note(&mut self, worker: WorkerId, _: Time, note: &Note) {
        if let Note::Reacting(delay) = note {
            self.reactions.push(Delay { cluster: Some(worker), ..*delay });
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { steps: true, reactions: true, ..SinkOptions::default() }
    }
}
