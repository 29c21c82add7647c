//! Finds who holds the quota or nodes that a workload waits for, at the forecast's time zero.

use super::{ForecastVariant, WorkloadForecast};
use crate::analysis::explain::{Cause, Holdings};
use crate::analysis::metrics::main_resource;
use crate::analysis::setup::Setup;
use crate::model::{Admission, FlavorId, FlavorResource, JobId, TopologyFailure};

impl ForecastVariant<'_> {
    /// `None` if the workload waits for nothing that others hold.
    pub fn holders(&self, setup: &Setup, prospect: &WorkloadForecast) -> Option<Holdings> {
        let queue = setup.cluster_queue_of(prospect.workload)?;
        let others = || self.admissions().filter(|&(id, _)| id != prospect.workload);
        let held = match prospect.waits_for.0 {
            Cause::Quota(key) | Cause::Limit(key, _) => Holdings::of_quota(setup, queue, key, others()),
            Cause::Topology(flavor, TopologyFailure::NoRoom(_)) => self.on_nodes_of(flavor, others()),
            Cause::NoNode => {
                let (_, own) = self.admissions().find(|&(id, _)| id == prospect.workload)?;
                let resource = main_resource(self.scenario);
                let flavor = own.usage.iter().find(|(key, _)| key.resource == resource)?.0.flavor;
                let running = self.state.workloads.iter().filter(|(_, state)| state.is_running());
                self.on_nodes_of(
                    flavor,
                    running.filter_map(|(id, state)| Some((*id, &*state.holding.as_ref()?.admission))),
                )
            }
            _ => return None,
        };
        Some(held).filter(|held| !held.teams.is_empty())
    }

    fn admissions(&self) -> impl Iterator<Item = (JobId, &Admission)> {
        self.state.workloads.iter().filter_map(|(id, state)| Some((*id, &*state.holding.as_ref()?.admission)))
    }

    /// Every ClusterQueue counts, since a flavor's nodes are shared across cohorts.
    fn on_nodes_of<'a>(&self, flavor: FlavorId, admissions: impl Iterator<Item = (JobId, &'a Admission)>) -> Holdings {
        let key = FlavorResource { flavor, resource: main_resource(self.scenario) };
        let held = |(id, admission): (_, &Admission)| {
            let &(_, amount) = admission.usage.iter().find(|(each, _)| *each == key)?;
            Some((id, admission.cluster_queue, amount.units(key.resource)))
        };
        Holdings::new(self.scenario, key.resource, 0.0, &admissions.filter_map(held).collect::<Vec<_>>(), |_, _| 0.0)
    }
}
