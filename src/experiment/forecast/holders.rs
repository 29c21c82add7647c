//! Finds who holds the quota or nodes that a workload waits for, at the forecast's time zero.

use std::cell::OnceCell;

use super::{ForecastVariant, WorkloadForecast};
use crate::analysis::explain::{Cause, Holders, Holdings, MeterReading, NodeHolders};
use crate::analysis::setup::Setup;
use crate::experiment::Simulation;
use crate::model::{Decisions, Event, JobId, Note, Sink, SinkOptions, Time};

pub struct HoldersNow<'a> {
    variant: &'a ForecastVariant<'a>,
    pub setup: Setup<'a>,
    pods: OnceCell<PodsOnNodes>,
}

impl<'a> HoldersNow<'a> {
    pub fn new(variant: &'a ForecastVariant<'a>) -> Self {
        HoldersNow { variant, setup: Setup::new(variant.scenario), pods: OnceCell::new() }
    }

    /// `None` if the workload waits for nothing that others hold.
    pub fn of(&self, prediction: &WorkloadForecast) -> Option<Holdings> {
        let (setup, waiter, cause) = (&self.setup, prediction.workload, prediction.waits_for.0);
        let states = self.variant.state.workloads.iter();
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
        let (scenario, mut pods) = (self.variant.scenario, PodsOnNodes(waiter, Vec::new()));
        // The futures have reported any run that halts.
        _ = Simulation::new(scenario, scenario.seed).resume(self.variant.state, &|| true).sink(Some(&mut pods)).run();
        pods
    }
}

/// Keeps each `Note::NodeHeld`. A run sends these for all workloads, once any workload is being explained.
struct PodsOnNodes(JobId, Vec<Note>);

impl Sink for PodsOnNodes {
    fn event(&mut self, _: &Event) {}

    fn note(&mut self, time: Time, note: &Note) {
        if time == Time::ZERO && matches!(note, Note::NodeHeld { .. }) {
            self.1.push(note.clone());
        }
    }

    fn wants(&self) -> SinkOptions {
        SinkOptions { decisions: Decisions::About(self.0), ..SinkOptions::default() }
    }
}
