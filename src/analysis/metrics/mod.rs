//! Turns a run's events into a row per workload, and those into figures.

mod backlog;
mod backtest;
mod bill;
mod curve;
mod distrust;
mod figures;
mod ledger;
mod life;
mod measured;
mod read;
mod usage;

pub use backlog::QueueState;
pub use backtest::Backtest;
pub use bill::{Bill, PoolBill, Tariff};
pub use curve::Curve;
pub use distrust::Cause;
pub use figures::{Figures, Sample};
pub use ledger::{main_amounts, main_resource, ranked_resources};
pub use life::{Life, Outcome};
pub use measured::{Group, Measured};
pub use usage::Usage;

use self::backlog::Backlog;
use self::ledger::{Account, Ledger};
use self::life::Phase;
use super::tracker::{Move, Observer, Tracker};
use crate::model::{Action, Ending, Event, EventKind, Note, Object, Scenario, Shrunk, Table, Time, WorkloadId};

pub struct Metrics<'s> {
    scenario: &'s Scenario,
    lives: Table<WorkloadId, Life>,
    ledger: Ledger<'s>,
    bill: Bill<'s>,
    backlog: Option<Backlog>,
    /// Entered only once an event follows: a run that is done ends at its last event, even if an `apply` came later.
    applied: Vec<(Time, &'s [Object])>,
    rested_a_loop: bool,
}

impl<'s> Metrics<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        Metrics {
            scenario,
            lives: Table::filled(scenario.workloads.len(), Life::default),
            ledger: Ledger::new(scenario),
            bill: Bill::new(scenario),
            backlog: None,
            applied: Vec::new(),
            rested_a_loop: false,
        }
    }

    /// Also keeps each ClusterQueue's usage and backlog over time.
    pub fn with_queue_states(self) -> Self {
        Metrics { backlog: Some(Backlog::new(self.scenario, backlog::MOST_STATES)), ..self }
    }

    /// The same, never thinned.
    pub fn with_every_queue_state(self) -> Self {
        Metrics { backlog: Some(Backlog::new(self.scenario, usize::MAX)), ..self }
    }

    pub fn finish(mut self, tracker: &Tracker, ending: Ending) -> Measured<'s> {
        self.enter_applied(ending.time);
        for id in self.lives.ids() {
            let life = &mut self.lives[id];
            life.end(ending.time, tracker.stage(id));
            life.cluster_queue = life.cluster_queue.or_else(|| tracker.setup.cluster_queue_of(id));
        }
        self.bill.finish(ending.time);
        let scenario = self.scenario;
        let mut measured = Measured {
            scenario,
            ending,
            figures: Figures::default(),
            late_submits: tracker.late_submits.clone(),
            amounts: main_amounts(scenario),
            lives: self.lives,
            queue_states: self.backlog.map(|backlog| backlog.finish(&self.ledger)).unwrap_or_default(),
            lower_bounds: self.rested_a_loop,
            ledger: self.ledger,
            bill: self.bill,
            queues: Default::default(),
            backtests: Default::default(),
        };
        measured.figures = Figures::of(&measured, measured.lives.ids(), ending.time).with_whole_bill(&measured.bill);
        measured
    }

    fn enter_applied(&mut self, now: Time) {
        for (time, objects) in self.applied.drain(..).filter(|&(time, _)| time <= now) {
            if let Some(backlog) = &mut self.backlog {
                backlog.before_apply(time, objects, &self.ledger);
            }
            self.ledger.apply(time, objects);
        }
    }

    fn shrink(&mut self, time: Time, workload: WorkloadId, phase: Phase, shrunk: &Shrunk) {
        self.enter_applied(time);
        for (admission, sign, from, to) in [(&shrunk.from, -1, phase, Phase::Out), (&shrunk.to, 1, Phase::Out, phase)] {
            if let Some(backlog) = &mut self.backlog {
                backlog.count(time, admission.cluster_queue, phase, sign, &self.ledger);
            }
            self.ledger.shift(time, workload, admission, from, to);
        }
    }

    /// Adds the workload, in that phase, to its queue's backlog; a `sign` of -1 takes it out again.
    fn count(&mut self, time: Time, workload: WorkloadId, phase: Phase, sign: i64) {
        if let (Some(backlog), Some(queue)) = (&mut self.backlog, self.lives[workload].cluster_queue) {
            backlog.count(time, queue, phase, sign, &self.ledger);
        }
    }
}

impl Observer for Metrics<'_> {
    fn event(&mut self, tracker: &Tracker, event: &Event, moved: Move) {
        let (time, id) = (event.time, event.workload);
        let life = &mut self.lives[id];
        let (from, to) = (Phase::of(moved.from), Phase::of(moved.to));
        if let EventKind::PodsReclaimed { shrunk: Some(shrunk), .. } = &event.kind {
            return self.shrink(time, id, to, shrunk);
        }
        if from == to {
            return life.record(event);
        }
        life.charge(time, from);
        self.bill.set_ready(time, id, to == Phase::Running);
        if !self.applied.is_empty() {
            self.enter_applied(time);
        }
        self.count(time, id, from, -1);
        let life = &mut self.lives[id];
        life.record(event);
        life.cluster_queue = life.cluster_queue.or_else(|| tracker.setup.cluster_queue_of(id));
        self.count(time, id, to, 1);
        if let Some(admission) = tracker.admission(id) {
            self.ledger.shift(time, id, admission, from, to);
        }
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, _: Option<Move>) {
        match *note {
            Note::Acted { index } => match &self.scenario.events[index].action {
                Action::Apply(objects) => self.applied.push((time, objects)),
                Action::Submit(_) => self.ledger.arrive(time),
                _ => {}
            },
            Note::WorkLost { workload, lost } => {
                self.lives[workload].work_lost += lost;
                if let Some(admission) = tracker.admission(workload) {
                    self.ledger.lose(workload, admission, lost);
                }
            }
            Note::Stranded(ref free) => self.ledger.strand(time, free),
            Note::Node { node, change } => self.bill.node(time, node, change),
            Note::Pod { workload, set, node, is_bound } => self.bill.pod(time, workload, set, node, is_bound),
            Note::PreemptionLoop { .. } | Note::RetryLoop { .. } => self.rested_a_loop = true,
            _ => {}
        }
    }
}
