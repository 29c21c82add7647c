//! The public API: open a scenario, change it, run it.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::metrics::Figures;
use crate::experiment::Simulation;
use crate::input::{Diagnostic, Override, Request, Resolved, Source};
use crate::model::{self, AsStr, Metric, Sink, WorkerId};

/// A scenario with its manifests and trace, read and checked.
pub struct Scenario {
    source: Arc<Source>,
    overrides: Vec<Override>,
    resolved: Resolved,
}

/// What one run did.
pub struct Run {
    timeline: Vec<Event>,
    figures: Figures,
}

/// A row of `timeline.csv`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// From time zero.
    pub seconds: f64,
    pub workload: String,
    /// Such as `Admitted` or `Evicted`.
    pub name: &'static str,
    /// Such as `PodsReadyTimeout`; empty for an event that has none.
    pub reason: &'static str,
    /// In a fleet, the worker whose Workload has the event. `None` for the manager, and where there are no workers.
    pub cluster: Option<String>,
}

/// Bad input, a limit or a stuck clock. Its text names the place and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

fn bad_input(error: Diagnostic) -> Error {
    Error(error.to_string())
}

impl Scenario {
    /// Reads a scenario file in YAML or JSON, and the files that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Scenario, Error> {
        let request = Request { scenario: Some(path.as_ref().into()), ..Request::default() };
        Scenario::resolve(Arc::new(Source::open(&request).map_err(bad_input)?), Vec::new())
    }

    /// This scenario with one setting changed, as by `--set KEY=VALUE`. No file is read again.
    pub fn with(&self, key: &str, value: &str) -> Result<Scenario, Error> {
        let change = Override { key: key.into(), value: value.into() };
        Scenario::resolve(self.source.clone(), [&self.overrides[..], &[change]].concat())
    }

    /// What was assumed, left out or not modelled.
    pub fn warnings(&self) -> Vec<String> {
        self.resolved.warnings.iter().map(ToString::to_string).collect()
    }

    /// Runs it to its end. The same seed gives the same run.
    pub fn run(&self, seed: u64) -> Result<Run, Error> {
        let scenario = &self.resolved.scenario;
        let mut timeline = Timeline(scenario, Vec::new());
        let run = Simulation::new(scenario, seed).sink(Some(&mut timeline)).measure();
        Ok(Run { figures: run.map_err(|halted| Error(halted.0))?.measured.figures, timeline: timeline.1 })
    }

    fn resolve(source: Arc<Source>, overrides: Vec<Override>) -> Result<Scenario, Error> {
        Ok(Scenario { resolved: source.resolve(&overrides).map_err(bad_input)?, source, overrides })
    }
}

impl Run {
    /// In time order.
    pub fn timeline(&self) -> &[Event] {
        &self.timeline
    }

    /// A numeric flat key of `summary.json`, such as `timeouts` or `wait_p95`; times are in seconds.
    /// `None` for a figure over no workloads, or a key that is no such figure.
    pub fn figure(&self, key: &str) -> Option<f64> {
        self.figures[Metric::from_word(key)?]
    }
}

struct Timeline<'a>(&'a model::Scenario, Vec<Event>);

impl Timeline<'_> {
    fn add(&mut self, worker: Option<WorkerId>, model::Event { time, workload, kind, .. }: &model::Event) {
        self.1.push(Event {
            seconds: time.seconds(),
            workload: self.0.names.workloads[*workload].into(),
            name: kind.name().word(),
            reason: kind.reason(),
            cluster: worker.map(|worker| self.0.workers[worker].name.clone()),
        });
    }
}

impl Sink for Timeline<'_> {
    fn event(&mut self, event: &model::Event) {
        self.add(None, event);
    }

    fn worker_event(&mut self, worker: WorkerId, event: &model::Event) {
        self.add(Some(worker), event);
    }
}
