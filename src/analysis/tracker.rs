//! Tracks a run's state once for all observers: each workload's stage and admission, and the queues and nodes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::setup::Setup;
use super::slices::Slices;
use super::stage::Stage;
use crate::model::{
    Action, Admission, Event, EventKind, JobId, Note, Scenario, Sink, SinkOptions, Table, Time, WorkerId,
};

pub struct Tracker<'s> {
    pub setup: Setup<'s>,
    stages: Table<JobId, Stage>,
    admissions: Table<JobId, Option<Arc<Admission>>>,
    slices: Slices,
    /// The submit times of the workloads with a `submitAfter` that have been submitted so far.
    pub late_submits: FxHashMap<JobId, Time>,
    /// In a fleet, a tracker for each worker. This one is then the manager's.
    pub workers: Table<WorkerId, Tracker<'s>>,
}

/// A workload's stage before and after something happened to it. The two may be equal.
#[derive(Clone, Copy, Debug)]
pub struct StageChange {
    pub workload: JobId,
    pub from: Stage,
    pub to: Stage,
}

impl StageChange {
    #[inline(always)]
    pub fn is_change(self) -> bool {
        self.from != self.to
    }
}

/// A sink that can read the tracker. When `event` or `note` is called, the tracker already reflects that event or note.
pub trait Observer {
    /// Something is about to happen at `time`, and the tracker still shows what held until then.
    fn before(&mut self, _tracker: &Tracker, _time: Time) {}

    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange);

    /// Gets each event of an elastic job as the timeline has it. `event` then gets what that means for the job.
    fn slice_event(&mut self, _tracker: &Tracker, _event: &Event) {}

    /// `moved` is set for a note that can change a workload's stage.
    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<StageChange>);

    /// Like `before`, for what is about to happen on a worker. Here and below, `tracker` is the manager's.
    fn before_worker(&mut self, _tracker: &Tracker, _worker: WorkerId, _time: Time) {}

    fn worker_event(&mut self, _tracker: &Tracker, _worker: WorkerId, _event: &Event, _moved: StageChange) {}

    fn worker_note(&mut self, _: &Tracker, _worker: WorkerId, _time: Time, _note: &Note, _moved: Option<StageChange>) {}

    fn wants(&self) -> SinkOptions {
        SinkOptions::default()
    }
}

impl<'s> Tracker<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        Tracker {
            setup: Setup::new(scenario),
            stages: Table::filled(scenario.workloads.len(), Stage::default),
            admissions: Table::filled(scenario.workloads.len(), || None),
            slices: Slices::default(),
            late_submits: FxHashMap::default(),
            workers: scenario.workers.values().map(|worker| Tracker::new(&worker.scenario)).collect(),
        }
    }

    /// The tracker of a worker or, for `None`, this one.
    pub fn cluster(&self, worker: Option<WorkerId>) -> &Tracker<'s> {
        worker.map_or(self, |worker| &self.workers[worker])
    }

    /// The sink to give to a run.
    pub fn with_observer<'a, O: Observer>(&'a mut self, observer: &'a mut O) -> ObservedTracker<'a, 's, O> {
        ObservedTracker { tracker: self, observer }
    }

    /// When the workload is submitted. `NEVER` while it still waits for its `submitAfter`.
    pub fn submit(&self, workload: JobId) -> Time {
        self.late_submits.get(&workload).copied().unwrap_or(self.setup.scenario.workloads[workload].submit)
    }

    pub fn stage(&self, workload: JobId) -> Stage {
        self.stages[workload]
    }

    /// The workload's latest admission. It is kept after the quota is released, since lost work may be reported after a
    /// deactivation.
    pub fn admission(&self, workload: JobId) -> Option<&Arc<Admission>> {
        self.admissions[workload].as_ref()
    }

    /// Takes in an event of a workload that is in the stage `from`.
    #[inline(always)]
    fn enter(&mut self, event: &Event, from: Stage) -> StageChange {
        let moved = StageChange { workload: event.workload, from, to: from.after(&event.kind) };
        self.stages[event.workload] = moved.to;
        let held = &mut self.admissions[event.workload];
        match &event.kind {
            EventKind::QuotaReserved(admission) => *held = Some(admission.clone()),
            kind if let Some(change) = kind.admission_change() => *held = Some(change.to.clone()),
            _ => {}
        }
        moved
    }

    /// Forgets the admission of a workload that is gone, once the observers have seen the event.
    #[inline(always)]
    fn leave(&mut self, moved: StageChange) {
        if moved.to == Stage::Absent {
            self.admissions[moved.workload] = None;
        }
    }

    /// What an event of an elastic job's slice means for the job.
    fn of_job(&mut self, event: &Event) -> impl Iterator<Item = Event> + use<> {
        let Event { time, workload, slice, .. } = *event;
        let kinds = self.slices.of_job(event, self.stages[workload], self.admissions[workload].as_ref());
        kinds.into_iter().map(move |kind| Event { time, workload, slice, kind })
    }

    #[inline(always)]
    fn enter_note(&mut self, time: Time, note: &Note) -> Option<StageChange> {
        match *note {
            Note::Placed { workload, placed, pods } => {
                return Some(self.shift(workload, |stage| stage.with_pods_placed(placed == pods)));
            }
            Note::Acted { index } => {
                self.setup.act(time, index);
                if let Action::Submit(workload) = self.setup.scenario.events[index].action {
                    self.late_submits.insert(workload, time);
                    self.workers.values_mut().for_each(|worker| _ = worker.late_submits.insert(workload, time));
                }
            }
            _ => {}
        }
        None
    }

    fn shift(&mut self, workload: JobId, next: impl FnOnce(Stage) -> Stage) -> StageChange {
        let stage = &mut self.stages[workload];
        let from = std::mem::replace(stage, next(*stage));
        StageChange { workload, from, to: *stage }
    }
}

pub struct ObservedTracker<'a, 's, O> {
    tracker: &'a mut Tracker<'s>,
    observer: &'a mut O,
}

impl<O: Observer> ObservedTracker<'_, '_, O> {
    #[inline(always)]
    fn follow(&mut self, event: &Event, from: Stage) {
        let moved = self.tracker.enter(event, from);
        self.observer.event(self.tracker, event, moved);
        self.tracker.leave(moved);
    }

    fn follow_on_worker(&mut self, worker: WorkerId, event: &Event) {
        let own = &mut self.tracker.workers[worker];
        let moved = own.enter(event, own.stage(event.workload));
        self.observer.worker_event(self.tracker, worker, event, moved);
        self.tracker.workers[worker].leave(moved);
    }

    #[inline(never)]
    fn follow_any(&mut self, event: &Event) {
        self.follow(event, self.tracker.stage(event.workload));
    }

    #[cold]
    fn follow_slice(&mut self, event: &Event) {
        self.observer.slice_event(self.tracker, event);
        for event in self.tracker.of_job(event) {
            self.follow_any(&event);
        }
    }
}

impl<O: Observer> Sink for ObservedTracker<'_, '_, O> {
    fn event(&mut self, event: &Event) {
        self.observer.before(self.tracker, event.time);
        // The five steps of a job that simply runs are each compiled apart, so that no observer need test the stages.
        match (&event.kind, self.tracker.stage(event.workload)) {
            _ if event.slice > 0 => self.follow_slice(event),
            (EventKind::Created, Stage::Absent) => self.follow(event, Stage::Absent),
            (EventKind::QuotaReserved(_), Stage::Queued) => self.follow(event, Stage::Queued),
            (EventKind::Admitted, Stage::Checks) => self.follow(event, Stage::Checks),
            (EventKind::PodsReady(_), Stage::Starting) => self.follow(event, Stage::Starting),
            (EventKind::Finished(_), Stage::Running) => self.follow(event, Stage::Running),
            _ => self.follow_any(event),
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        self.observer.before(self.tracker, time);
        let moved = self.tracker.enter_note(time, note);
        self.observer.note(self.tracker, time, note, moved);
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.observer.before_worker(self.tracker, worker, event.time);
        if event.slice == 0 {
            return self.follow_on_worker(worker, event);
        }
        for event in self.tracker.workers[worker].of_job(event) {
            self.follow_on_worker(worker, &event);
        }
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.observer.before_worker(self.tracker, worker, time);
        let moved = self.tracker.workers[worker].enter_note(time, note);
        self.observer.worker_note(self.tracker, worker, time, note, moved);
    }

    fn wants(&self) -> SinkOptions {
        self.observer.wants()
    }
}
