//! Puts one run together with its sinks. Every command simulates through [`Simulation`].

use crate::analysis::expect::ExpectationChecker;
use crate::analysis::explain::{Explainers, Explanation};
use crate::analysis::findings::{Finding, Findings};
use crate::analysis::metrics::{Measured, Metrics};
use crate::analysis::samples::{Sampler, Samples};
use crate::analysis::tracker::{Observer, StageChange, Tracker};
use crate::input::Diagnostic;
use crate::model::{
    ClusterState, Ending, Event, Halt, Id, JobId, Names, Note, Scenario, Sink, SinkOptions, Time, WorkerId,
};
use crate::sim;
use crate::text::words;

#[cfg(test)]
thread_local! {
    /// How many runs this thread has made.
    pub static RUNS_MADE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// Why a run could not go on, and what to do about it.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Halted(pub String);

/// Why an experiment has no answer.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Input(#[from] Diagnostic),
    #[error(transparent)]
    Halted(#[from] Halted),
}

impl Halted {
    pub fn new(halt: &Halt, names: &Names) -> Halted {
        Halted(words::halt(halt, names))
    }
}

/// A run that is being put together. It pays only for the sinks and analyses that are added.
pub struct Simulation<'s, 'a> {
    scenario: &'s Scenario,
    seed: u64,
    /// The state to begin from, and whether the run has gone far enough.
    resume: Option<(&'a ClusterState, &'a dyn Fn() -> bool)>,
    /// The scenario whose workloads are analysed, if they are only the first of the run's.
    known: Option<&'s Scenario>,
    metrics: Option<Metrics<'s>>,
    has_findings: bool,
    has_expectations: bool,
    sampler: Option<Sampler<'s>>,
    observer: Option<&'a mut dyn Observer>,
    sinks: Vec<&'a mut dyn Sink>,
}

/// What a measured run gives. An analysis that was not asked for is empty.
pub struct RunOutcome<'s> {
    pub measured: Measured<'s>,
    pub findings: Vec<Finding>,
    pub samples: Option<Samples>,
    pub checker: ExpectationChecker,
    pub tracker: Tracker<'s>,
}

impl<'s, 'a> Simulation<'s, 'a> {
    pub fn new(scenario: &'s Scenario, seed: u64) -> Self {
        let (resume, known, metrics, has_findings, has_expectations, sampler, observer, sinks) = Default::default();
        Simulation { scenario, seed, resume, known, metrics, has_findings, has_expectations, sampler, observer, sinks }
    }

    /// Begins from `state`, and stops once `is_enough` says so.
    pub fn resume(self, state: &'a ClusterState, is_enough: &'a dyn Fn() -> bool) -> Self {
        Simulation { resume: Some((state, is_enough)), ..self }
    }

    pub fn sink<S: Sink + 'a>(mut self, sink: Option<&'a mut S>) -> Self {
        self.sinks.extend(sink.map(|sink| sink as &mut dyn Sink));
        self
    }

    pub fn observer<O: Observer + 'a>(self, observer: Option<&'a mut O>) -> Self {
        Simulation { observer: observer.map(|observer| observer as &mut dyn Observer), ..self }
    }

    /// Measures with these metrics in place of the plain ones. With `known`, only its workloads are measured.
    pub fn metrics(self, metrics: Metrics<'s>, known: Option<&'s Scenario>) -> Self {
        Simulation { metrics: Some(metrics), known, ..self }
    }

    pub fn findings(self) -> Self {
        Simulation { has_findings: true, ..self }
    }

    pub fn expectations(self) -> Self {
        Simulation { has_expectations: !self.scenario.expectations.is_empty(), ..self }
    }

    pub fn sampler(self, sampler: Option<Sampler<'s>>) -> Self {
        Simulation { sampler, ..self }
    }

    /// Runs for the sinks alone.
    pub fn run(self) -> Result<Ending, Halted> {
        self.run_with(Vec::new())
    }

    pub fn explain(self, workload: JobId) -> Result<(Explanation, Ending), Halted> {
        let (mut lives, ending) = self.explain_each(&[workload])?;
        Ok((lives.remove(0), ending))
    }

    fn explain_each(self, workloads: &[JobId]) -> Result<(Vec<Explanation>, Ending), Halted> {
        let (mut tracker, mut explainers) = (Tracker::new(self.scenario), Explainers::new(self.scenario, workloads));
        let ending = self.run_with(vec![&mut tracker.with_observer(&mut explainers)])?;
        Ok((explainers.finish(&tracker, &ending), ending))
    }

    pub fn measure(mut self) -> Result<RunOutcome<'s>, Halted> {
        let scenario = self.known.unwrap_or(self.scenario);
        let metrics = self.metrics.take().unwrap_or_else(|| Metrics::new(scenario, self.seed));
        let findings = self.has_findings.then(|| Findings::new(scenario));
        let mut observers = Observers { metrics, findings, sampler: self.sampler.take(), other: self.observer.take() };
        let mut tracker = Tracker::new(scenario);
        let mut checker = if self.has_expectations { ExpectationChecker::new(scenario) } else { Default::default() };
        let (mut observed, mut known_only) = (tracker.with_observer(&mut observers), None);
        let mut sinks: Vec<&mut dyn Sink> = match self.known {
            Some(known) => vec![known_only.insert(KnownOnly(known.workloads.len(), &mut observed))],
            None => vec![&mut observed],
        };
        if self.has_expectations {
            sinks.push(&mut checker);
        }
        let seed = self.seed;
        let ending = self.run_with(sinks)?;
        let measured = observers.metrics.finish(&tracker, ending);
        let findings = observers.findings.map_or(Vec::new(), |findings| findings.finish(&tracker, &ending));
        let explain = |jobs: &_| Simulation::new(scenario, seed).explain_each(jobs).map_or(Vec::new(), |all| all.0);
        let samples = observers.sampler.map(|sampler| sampler.finish(&measured, &findings, &explain));
        Ok(RunOutcome { measured, findings, samples, checker, tracker })
    }

    fn run_with<'b>(self, mut sinks: Vec<&'b mut dyn Sink>) -> Result<Ending, Halted>
    where
        'a: 'b,
    {
        #[cfg(test)]
        RUNS_MADE.set(RUNS_MADE.get() + 1);
        for sink in self.sinks {
            sinks.push(sink);
        }
        let mut all = AllSinks(sinks);
        let sink: &mut dyn Sink = if all.0.len() == 1 { all.0[0] } else { &mut all };
        let ending = match self.resume {
            Some((state, is_enough)) => sim::resume(self.scenario, state, self.seed, sink, is_enough),
            None => sim::run(self.scenario, self.seed, sink),
        };
        ending.map_err(|halt| Halted::new(&halt, &self.scenario.names))
    }
}

pub fn measure(scenario: &Scenario, seed: u64) -> Result<Measured<'_>, Halted> {
    Ok(Simulation::new(scenario, seed).measure()?.measured)
}

struct Observers<'s, 'a> {
    metrics: Metrics<'s>,
    findings: Option<Findings<'s>>,
    sampler: Option<Sampler<'s>>,
    other: Option<&'a mut dyn Observer>,
}

/// Calls the method on each observer that is there, with no indirect call for the usual ones.
macro_rules! forward {
    ($all:ident.$method:ident($($argument:expr),*)) => {{
        $all.metrics.$method($($argument),*);
        if let Some(findings) = &mut $all.findings { findings.$method($($argument),*) }
        if let Some(sampler) = &mut $all.sampler { sampler.$method($($argument),*) }
        if let Some(other) = &mut $all.other { other.$method($($argument),*) }
    }};
}

impl Observer for Observers<'_, '_> {
    #[inline]
    fn before(&mut self, tracker: &Tracker, time: Time) {
        forward!(self.before(tracker, time));
    }

    #[inline(always)]
    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        forward!(self.event(tracker, event, moved));
    }

    fn slice_event(&mut self, tracker: &Tracker, event: &Event) {
        forward!(self.slice_event(tracker, event));
    }

    #[inline]
    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>) {
        forward!(self.note(tracker, time, note, moved));
    }

    fn before_worker(&mut self, tracker: &Tracker, worker: WorkerId, time: Time) {
        forward!(self.before_worker(tracker, worker, time));
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        forward!(self.worker_event(tracker, worker, event, moved));
    }

    fn worker_note(
        &mut self,
        tracker: &Tracker,
        worker: WorkerId,
        time: Time,
        note: &Note,
        moved: Option<StageChange>,
    ) {
        forward!(self.worker_note(tracker, worker, time, note, moved));
    }

    fn wants(&self) -> SinkOptions {
        self.other.as_ref().map(|other| other.wants()).unwrap_or_default()
    }
}

struct AllSinks<'a>(Vec<&'a mut dyn Sink>);

impl Sink for AllSinks<'_> {
    fn event(&mut self, event: &Event) {
        self.0.iter_mut().for_each(|sink| sink.event(event));
    }

    fn note(&mut self, time: Time, note: &Note) {
        self.0.iter_mut().for_each(|sink| sink.note(time, note));
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.0.iter_mut().for_each(|sink| sink.worker_event(worker, event));
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.0.iter_mut().for_each(|sink| sink.worker_note(worker, time, note));
    }

    fn wants(&self) -> SinkOptions {
        self.0.iter().map(|sink| sink.wants()).fold(SinkOptions::default(), SinkOptions::or)
    }
}

/// Forwards only what concerns that many first workloads. In a forecast the others are randomly drawn arrivals.
struct KnownOnly<'a>(usize, &'a mut dyn Sink);

impl KnownOnly<'_> {
    fn passes(&self, note: &Note) -> bool {
        match *note {
            Note::Placed { workload, .. }
            | Note::WorkLost { workload, .. }
            | Note::Won { workload, .. }
            | Note::LeftBehind { workload, .. } => workload.index() < self.0,
            _ => matches!(note, Note::Acted { .. }),
        }
    }
}

impl Sink for KnownOnly<'_> {
    fn event(&mut self, event: &Event) {
        if event.workload.index() < self.0 {
            self.1.event(event);
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        if self.passes(note) {
            self.1.note(time, note);
        }
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        if event.workload.index() < self.0 {
            self.1.worker_event(worker, event);
        }
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        if self.passes(note) {
            self.1.worker_note(worker, time, note);
        }
    }
}
