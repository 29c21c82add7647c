//! Explains several jobs from one run.

use super::Explanation;
use super::fleet::FleetExplainer;
use crate::analysis::tracker::{Observer, StageChange, Tracker};
use crate::model::{Ending, Event, JobId, Note, Scenario, SinkOptions, Time, WorkerId};

/// With more than one job the scheduler skips no cycle, and no story says who overtook its job.
pub struct Explainers(Vec<FleetExplainer>);

impl Explainers {
    pub fn new(scenario: &Scenario, jobs: &[JobId]) -> Self {
        Explainers(jobs.iter().map(|&job| FleetExplainer::new(scenario, job)).collect())
    }

    pub fn finish(self, tracker: &Tracker, ending: &Ending) -> Vec<Explanation> {
        self.0.into_iter().map(|explainer| explainer.finish(tracker, ending)).collect()
    }
}

impl Observer for Explainers {
    fn before(&mut self, tracker: &Tracker, time: Time) {
        for explainer in &mut self.0 {
            explainer.before(tracker, time);
        }
    }

    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        for explainer in &mut self.0 {
            explainer.event(tracker, event, moved);
        }
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>) {
        for explainer in &mut self.0 {
            explainer.note(tracker, time, note, moved);
        }
    }

    fn before_worker(&mut self, tracker: &Tracker, worker: WorkerId, time: Time) {
        for explainer in &mut self.0 {
            explainer.before_worker(tracker, worker, time);
        }
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        for explainer in &mut self.0 {
            explainer.worker_event(tracker, worker, event, moved);
        }
    }

    fn worker_note(&mut self, all: &Tracker, worker: WorkerId, time: Time, note: &Note, moved: Option<StageChange>) {
        for explainer in &mut self.0 {
            explainer.worker_note(all, worker, time, note, moved);
        }
    }

    fn wants(&self) -> SinkOptions {
        self.0.iter().map(FleetExplainer::wants).fold(SinkOptions::default(), SinkOptions::or)
    }
}
