//! Simulates single runs, when only their figures or their charts are needed.

use crate::analysis::metrics::{Measured, Metrics};
use crate::analysis::samples::{self, Sampler, Samples};
use crate::analysis::tracker::Tracker;
use crate::input::Diagnostic;
use crate::model::{Ending, Halt, Scenario, Sink};
use crate::sim;
use crate::text::words;

#[cfg(test)]
thread_local! {
    /// How many runs this thread has made.
    pub static RUNS_MADE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

fn run_once(scenario: &Scenario, seed: u64, sink: &mut dyn Sink) -> Result<Ending, Halt> {
    #[cfg(test)]
    RUNS_MADE.set(RUNS_MADE.get() + 1);
    sim::run(scenario, seed, sink)
}

pub fn measure(scenario: &Scenario, seed: u64) -> Result<Measured<'_>, Halt> {
    let (mut tracker, mut metrics) = (Tracker::new(scenario), Metrics::new(scenario, seed));
    let ending = run_once(scenario, seed, &mut tracker.with_observer(&mut metrics))?;
    Ok(metrics.finish(&tracker, ending))
}

/// One run of each scenario, to be drawn side by side.
pub fn sample(scenarios: &[&Scenario], seed: u64) -> Result<Vec<Samples>, Diagnostic> {
    let run = |(index, &scenario): (usize, &&Scenario)| {
        let mut tracker = Tracker::new(scenario);
        let mut observers = (Metrics::new(scenario, seed), Sampler::of_sweep(scenario, index, scenarios.len()));
        let ending = run_once(scenario, seed, &mut tracker.with_observer(&mut observers));
        let ending = ending.map_err(|halt| Diagnostic::error(words::halt(&halt, &scenario.names)))?;
        Ok(observers.1.finish(&observers.0.finish(&tracker, ending), &[]))
    };
    let mut all = scenarios.iter().enumerate().map(run).collect::<Result<Vec<_>, Diagnostic>>()?;
    samples::share_lanes(all.iter_mut());
    Ok(all)
}
