//! Names what goes wrong in a run. docs/reference/explain.md has the thresholds.

mod blocking;
mod deadlock;
mod log;
mod loops;
mod starvation;
mod stocked_out;

use std::sync::Arc;

pub use log::{Case, Finding, FindingKind};

use self::log::Log;
use super::setup::Setup;
use super::stage::Stage;
use crate::model::{Admission, Ending, Event, EventKind, Note, Scenario, Sink, Table, Time, WorkloadId};

/// Hears every run, so an event that shows nothing wrong costs a few additions.
pub struct Findings<'s> {
    setup: Setup<'s>,
    lives: Lives,
    log: Log<'s>,
    loops: loops::Loops,
    starvation: starvation::Starvation,
    returns: stocked_out::Returns,
    gangs: deadlock::Gangs,
    blocking: blocking::Blocking,
}

type Lives = Table<WorkloadId, Life>;

#[derive(Default)]
struct Life {
    stage: Stage,
    admission: Option<Arc<Admission>>,
    /// When it last joined its queue or reserved quota.
    since: Time,
    /// How many had joined its queue before it did.
    ticket: u32,
}

impl<'s> Findings<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        Findings {
            setup: Setup::new(scenario),
            lives: Table::filled(scenario.workloads.len(), Life::default),
            log: Log::new(&scenario.names),
            loops: loops::Loops::default(),
            starvation: starvation::Starvation::new(scenario),
            returns: stocked_out::Returns::new(scenario),
            gangs: deadlock::Gangs::default(),
            blocking: blocking::Blocking::default(),
        }
    }

    /// At most one finding of each kind.
    pub fn finish(mut self, ending: &Ending) -> Vec<Finding> {
        self.starvation.finish(&self.setup, &self.lives, ending, &mut self.log);
        self.gangs.finish(&self.setup, ending, &mut self.log);
        self.blocking.finish(ending, &mut self.log);
        self.log.finish()
    }

    fn timed_out(&mut self, time: Time, workload: WorkloadId) {
        let life = &self.lives[workload];
        self.blocking.timed_out(workload);
        self.gangs.timed_out(&self.setup, time, workload, &mut self.log);
        if let (Stage::NoNode, Some(admission)) = (life.stage, &life.admission) {
            self.returns.found_no_node(workload, admission);
        }
    }

    fn moved(&mut self, event: &Event, from: Stage, to: Stage) {
        let (time, workload) = (event.time, event.workload);
        let life = &mut self.lives[workload];
        life.stage = to;
        if from.is_admitted() && !to.is_admitted() {
            self.gangs.forget(workload);
        }
        if !to.holds_quota()
            && let Some(admission) = life.admission.take()
        {
            self.starvation.released(&self.setup, time, life, admission.cluster_queue);
            self.returns.released(&admission);
        }
        if let EventKind::QuotaReserved(admission) = &event.kind {
            self.returns.reserved(&self.setup, time, workload, admission, &mut self.log);
            self.starvation.reserved(&self.setup, event, from, life, admission.cluster_queue, &mut self.log);
            (life.admission, life.since) = (Some(admission.clone()), time);
        } else if from == Stage::Queued {
            self.starvation.gave_up(&self.setup, time, workload);
        } else if to == Stage::Queued {
            (life.ticket, life.since) = (self.starvation.joined(&self.setup, time, workload), time);
        }
    }

    fn placed(&mut self, time: Time, workload: WorkloadId, placed: u32, pods: u32) {
        let life = &mut self.lives[workload];
        life.stage = life.stage.with_pods_placed(placed == pods);
        match &life.admission {
            Some(admission) if life.stage.is_admitted() && (1..pods).contains(&placed) => {
                self.gangs.half_placed(time, workload, placed, admission);
            }
            _ => self.gangs.forget(workload),
        }
        if placed == pods {
            self.returns.found_nodes(workload);
        }
    }
}

impl Sink for Findings<'_> {
    fn event(&mut self, event: &Event) {
        if event.kind.is_timeout() {
            self.timed_out(event.time, event.workload);
        } else if let EventKind::Evicted { by: Some(preemptor), .. } = event.kind {
            self.loops.preempted(event.time, event.workload, preemptor, &mut self.log);
        }
        let from = self.lives[event.workload].stage;
        let to = from.after(&event.kind);
        if from != to {
            self.moved(event, from, to);
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        match *note {
            Note::Acted { index } => {
                self.setup.act(time, index);
            }
            Note::Placed { workload, placed, pods } => self.placed(time, workload, placed, pods),
            Note::Blocked { head, waiting_for } => self.blocking.blocked(time, head, waiting_for, &mut self.log),
            Note::Unblocked => self.blocking.unblocked(time),
            Note::PreemptionLoop { preemptor, ref victims, since } => {
                loops::rested(since, preemptor, victims, &mut self.log);
            }
            Note::PassedOver { workload, shapes } => {
                self.log.flag(FindingKind::ManyShapes, shapes.into(), time, &[workload], |names| {
                    format!("{} was admitted only after {shapes} other shapes had been tried and had failed", names[0])
                });
            }
            Note::WorkLost { .. } | Note::Decided { .. } | Note::Reacting(_) => {}
        }
    }
}
