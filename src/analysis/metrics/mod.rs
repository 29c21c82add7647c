//! Turns a run's events into a row per workload, and those into figures.

mod backlog;
mod backtest;
mod curve;
mod figures;
mod ledger;
mod life;
mod measured;

pub use backlog::QueueState;
pub use backtest::Backtest;
pub use curve::Curve;
pub use figures::{Figures, Sample};
pub use ledger::{Usage, main_resource, ranked_resources};
pub use life::{Life, Outcome};
pub use measured::{Group, Measured};

use self::backlog::Backlog;
use self::ledger::{Account, Ledger};
use self::life::Phase;
use super::setup::Setup;
use crate::model::{Action, Ending, Event, Note, Object, Scenario, Sink, Table, Time, WorkloadId};

pub struct Metrics<'s> {
    setup: Setup<'s>,
    lives: Table<WorkloadId, Life>,
    ledger: Ledger<'s>,
    backlog: Option<Backlog>,
    /// Entered only once an event follows: a run that is done ends at its last event, even if an `apply` came later.
    applied: Vec<(Time, &'s [Object])>,
    rested_a_loop: bool,
}

impl<'s> Metrics<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        Metrics {
            setup: Setup::new(scenario),
            lives: Table::filled(scenario.workloads.len(), Life::default),
            ledger: Ledger::new(scenario),
            backlog: None,
            applied: Vec::new(),
            rested_a_loop: false,
        }
    }

    /// Also keeps each ClusterQueue's usage and backlog over time.
    pub fn with_queue_states(self) -> Self {
        Metrics { backlog: Some(Backlog::new(self.setup.scenario)), ..self }
    }

    pub fn finish(mut self, ending: Ending) -> Measured<'s> {
        self.enter_applied(ending.time);
        for id in self.lives.ids() {
            let life = &mut self.lives[id];
            life.charge(ending.time);
            life.cluster_queue = life.cluster_queue.or_else(|| self.setup.cluster_queue_of(id));
        }
        let scenario = self.setup.scenario;
        Measured {
            scenario,
            ending,
            figures: Figures::of(scenario, &self.lives, self.lives.ids(), ending.time),
            lives: self.lives,
            queue_states: self.backlog.map(|backlog| backlog.finish(&self.ledger)).unwrap_or_default(),
            lower_bounds: self.rested_a_loop,
            ledger: self.ledger,
            queues: Default::default(),
        }
    }

    fn enter_applied(&mut self, now: Time) {
        for (time, objects) in self.applied.drain(..).filter(|&(time, _)| time <= now) {
            if let Some(backlog) = &mut self.backlog {
                backlog.before_apply(time, objects, &self.ledger);
            }
            self.ledger.apply(time, objects);
        }
    }

    /// Adds the workload, as it stands, to its queue's totals; a `sign` of -1 takes it out again.
    fn count(&mut self, time: Time, workload: WorkloadId, sign: i64) {
        let life = &self.lives[workload];
        let phase = life.phase();
        if let (Some(backlog), Some(queue)) = (&mut self.backlog, life.cluster_queue) {
            backlog.count(time, queue, phase, sign, &self.ledger);
        }
        if let (Phase::NotReady | Phase::Running, Some(admission)) = (phase, &life.admission) {
            self.ledger.hold(time, workload, admission, phase == Phase::Running, sign);
        }
    }
}

impl Sink for Metrics<'_> {
    fn event(&mut self, event: &Event) {
        let (time, id) = (event.time, event.workload);
        let life = &mut self.lives[id];
        let stage = life.stage.after(&event.kind);
        if Phase::of(stage) == life.phase() {
            return life.record(event, stage);
        }
        life.charge(time);
        if !self.applied.is_empty() {
            self.enter_applied(time);
        }
        self.count(time, id, -1);
        let life = &mut self.lives[id];
        life.record(event, stage);
        life.cluster_queue = life.cluster_queue.or_else(|| self.setup.cluster_queue_of(id));
        self.count(time, id, 1);
    }

    fn note(&mut self, time: Time, note: &Note) {
        match *note {
            Note::Acted { index } => {
                if let Action::Apply(objects) = self.setup.act(time, index) {
                    self.applied.push((time, objects));
                }
            }
            Note::WorkLost { workload, lost } => {
                let life = &mut self.lives[workload];
                life.work_lost += lost;
                if let Some(admission) = &life.admission {
                    self.ledger.lose(workload, admission, lost);
                }
            }
            Note::PreemptionLoop { .. } => self.rested_a_loop = true,
            _ => {}
        }
    }
}
