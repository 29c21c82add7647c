//! Explains a job on every cluster that has a Workload of it: the manager and the workers that it asks.

use super::explainer::Explainer;
use super::{Cause, Explanation, StoryStep};
use crate::analysis::tracker::{Observer, StageChange, Tracker};
use crate::model::{
    Action, Duration, Ending, Event, EventKind, JobId, Note, Scenario, SinkOptions, Table, Time, WorkerId,
};

/// With no workers, this is the one cluster's `Explainer`.
pub struct FleetExplainer {
    own: Explainer,
    workers: Table<WorkerId, Explainer>,
    /// The worker that the manager last picked.
    winner: Option<WorkerId>,
}

impl FleetExplainer {
    pub fn new(scenario: &Scenario, job: JobId) -> Self {
        let on_worker = |(id, worker): (_, &crate::model::Worker)| {
            let mut explainer = Explainer::new(&worker.scenario, job);
            explainer.is_copy = scenario.home_of(job) != Some(id);
            explainer
        };
        FleetExplainer {
            own: Explainer::new(scenario, job),
            workers: scenario.workers.iter().map(on_worker).collect(),
            winner: None,
        }
    }

    pub fn finish(self, tracker: &Tracker, ending: &Ending) -> Explanation {
        let (job, mut copies) = (self.own.workload, Vec::new());
        for (worker, explainer) in self.workers.ids().zip(self.workers) {
            let life = Explanation { cluster: Some(worker), ..explainer.finish(&tracker.workers[worker], ending) };
            if tracker.setup.scenario.home_of(job) == Some(worker) {
                return life;
            }
            if life.story.iter().any(|(_, step)| matches!(step, StoryStep::Event(EventKind::Created))) {
                copies.push(life);
            }
        }
        for copy in &mut copies {
            copy.parts.retain(|part| part.cause != Cause::NotAsked);
            copy.story.retain(|(_, step)| !matches!(step, StoryStep::Stretch(part) if part.cause == Cause::NotAsked));
        }
        Explanation { copies, ..self.own.finish(tracker, ending) }
    }
}

impl Observer for FleetExplainer {
    fn before(&mut self, tracker: &Tracker, time: Time) {
        self.own.before(tracker, time);
    }

    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        self.own.event(tracker, event, moved);
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>) {
        let job = self.own.workload;
        let step = match *note {
            Note::Won { workload, worker } if workload == job => {
                self.before_worker(tracker, worker, time);
                (self.workers[worker].has_job, self.workers[worker].is_left_behind) = (true, false);
                StoryStep::Won(*self.winner.insert(worker))
            }
            Note::LeftBehind { workload, worker, kept } if workload == job => {
                self.workers[worker].is_left_behind = true;
                let running = self.own.totals.get(&Cause::Running).map_or(Duration::ZERO, |tally| tally.span);
                return self.own.lose_work(time, (running - kept).max(Duration::ZERO));
            }
            Note::GateOpened { workload, worker } if workload == job => StoryStep::GateOpened(worker),
            Note::StatusRefused { workload, worker } if workload == job => StoryStep::StatusRefused(worker),
            Note::Connection { worker, is_up } if self.winner == Some(worker) => StoryStep::Connection(worker, is_up),
            Note::Acted { index } if tracker.setup.scenario.events[index].action == Action::Submit(job) => {
                self.workers.values_mut().for_each(|explainer| explainer.clock = time);
                return self.own.note(tracker, time, note, moved);
            }
            _ => return self.own.note(tracker, time, note, moved),
        };
        if !self.own.over {
            self.own.add_step(time, step);
        }
    }

    fn before_worker(&mut self, tracker: &Tracker, worker: WorkerId, time: Time) {
        self.workers[worker].before(&tracker.workers[worker], time);
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        self.workers[worker].event(&tracker.workers[worker], event, moved);
    }

    fn worker_note(
        &mut self,
        tracker: &Tracker,
        worker: WorkerId,
        time: Time,
        note: &Note,
        moved: Option<StageChange>,
    ) {
        let explainer = &mut self.workers[worker];
        match *note {
            Note::WorkLost { workload, lost } if workload == self.own.workload && explainer.is_copy => {
                if !self.own.over && !explainer.is_left_behind {
                    self.own.before(tracker, time);
                    self.own.lose_work(time, lost);
                }
            }
            _ => explainer.note(&tracker.workers[worker], time, note, moved),
        }
    }

    fn wants(&self) -> SinkOptions {
        self.own.wants()
    }
}
