//! Finds who holds the quota or nodes that a workload waits for, at the forecast's time zero.

use std::cell::OnceCell;

use super::ForecastVariant;
use crate::analysis::explain::{Cause, Holders, Holdings, MeterReading, NodeHolders};
use crate::analysis::setup::Setup;
use crate::experiment::Simulation;
use crate::model::{Decisions, Event, JobId, Note, Sink, SinkOptions, Time, WorkerId};

pub struct HoldersNow<'a> {
    variant: &'a ForecastVariant<'a>,
    cluster: Option<WorkerId>,
    pub setup: Setup<'a>,
    pods: OnceCell<PodsOnNodes>,
}

impl<'a> HoldersNow<'a> {
    pub fn new(variant: &'a ForecastVariant<'a>, cluster: Option<WorkerId>) -> Self {
        HoldersNow { variant, cluster, setup: Setup::new(variant.scenario.cluster(cluster)), pods: OnceCell::new() }
    }

    /// `None` if the workload waits for nothing that others hold. `cause` is what it waits for on this cluster.
    pub fn of(&self, waiter: JobId, cause: Cause) -> Option<Holdings> {
        let (setup, states) = (&self.setup, self.variant.state.cluster(self.cluster).workloads.iter());
        let mut admissions = states.filter_map(|(id, state)| Some((*id, &state.holding.as_ref()?.admission)));
        let held = match cause {
            Cause::Quota(_) | Cause::Limit(..) => {
                let mut holders = Holders::new(waiter);
                for (id, admission) in admissions.filter(|&(id, _)| id != waiter) {
                    holders.set(setup, id, Some(admission));
                }
                holders.holdings(setup, cause, MeterReading::Latest)
            }
            Cause::Topology(..) | Cause::NoNode => {
                let mut holders = NodeHolders::new(waiter);
                for (id, admission) in admissions.clone() {
                    holders.count_assignments(setup.scenario, id, admission, 1);
                }
                for note in &self.pods.get_or_init(|| self.place_pods(waiter)).1 {
                    holders.note(setup.scenario, note);
                }
                let own = admissions.find(|&(id, _)| id == waiter).map(|(_, admission)| admission);
                holders.holdings(setup, own, cause, MeterReading::Latest)
            }
            _ => None,
        };
        held.filter(|held| !held.teams.is_empty())
    }

    /// A state need not say where its pods are, so they are placed as at the start of each future.
    fn place_pods(&self, waiter: JobId) -> PodsOnNodes {
        let (scenario, mut pods) = (self.variant.scenario, PodsOnNodes(waiter, Vec::new(), self.cluster));
        // The futures have reported any run that halts.
        _ = Simulation::new(scenario, scenario.seed).resume(self.variant.state, &|| true).sink(Some(&mut pods)).run();
        pods
    }
}

/// Keeps each `Note::NodeHeld` of one cluster. A run sends these for all workloads, once any is being explained.
struct PodsOnNodes(JobId, Vec<Note>, Option<WorkerId>);

impl PodsOnNodes {
    fn keep(&mut self, cluster: Option<WorkerId>, time: Time, note: &Note) {
        if cluster == self.2 && time == Time::ZERO && matches!(note, Note::NodeHeld { .. }) {
            self.1.push(note.clone());
        }
    }
}

impl Sink for PodsOnNodes {
    fn event(&mut self, _: &Event) {}

    fn note(&mut self, time: Time, note: &Note) {
        self.keep(None, time, note);
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.keep(Some(worker), time, note);
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { decisions: Decisions::About(self.0), ..SinkOptions::default() }
    }
}
