//! Follows the nodes for topology-aware scheduling (`pkg/controller/tas/node_controller.go`, `resource_flavor.go` and
//! `non_tas_usage_controller.go`).

use crate::kueue::client::Write;
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, Duration, Eviction, FlavorId, NodeId, Reaction, Time, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

/// How often Kueue looks for room that pods without a topology assignment have freed.
const TICK: Duration = Duration::SECOND.times(10);

#[derive(Default)]
pub struct NodeController {
    /// A retry of every queue is scheduled.
    batch_pending: bool,
    /// The flavors in which other pods have freed room since the last tick.
    freed: Vec<FlavorId>,
}

impl NodeController {
    pub fn node_changed(&mut self, rt: &mut KueueRuntime) {
        if !self.batch_pending {
            self.batch_pending = rt.react(Reaction::NodeBatch, None, KueueTask::NodesChanged);
        }
    }

    /// The queues to retry once the batch is over.
    pub fn end_batch(&mut self, store: &Store) -> Vec<ClusterQueueId> {
        self.batch_pending = false;
        store.objects.active.ids().filter(|&id| store.objects.active[id]).collect()
    }

    pub fn room_freed(&mut self, rt: &mut KueueRuntime, flavor: FlavorId) {
        if self.freed.is_empty() {
            rt.at(Time((rt.now().0 / TICK.0 + 1) * TICK.0), KueueTask::NodesFreed);
        }
        if !self.freed.contains(&flavor) {
            self.freed.push(flavor);
        }
    }

    /// The queues to retry at a tick.
    pub fn tick(&mut self, store: &Store) -> Vec<ClusterQueueId> {
        let freed = std::mem::take(&mut self.freed);
        let specs = store.objects.cluster_queues.iter().filter_map(|(id, spec)| Some((id, (*spec)?)));
        specs
            .filter(|(_, spec)| spec.quota.quotas().any(|(key, _)| freed.contains(&key.flavor)))
            .map(|(id, _)| id)
            .collect()
    }
}

/// The writes for the admitted workloads that were assigned a deleted node. A workload's first lost node is marked for
/// replacement; losing a second before that is done evicts the workload.
pub fn node_deleted(store: &Store, node: NodeId) -> Vec<(WorkloadId, Write)> {
    let verdict = |id: WorkloadId| {
        let workload = Some(&store.workloads[id]).filter(|workload| workload.active && workload.evicted.is_none())?;
        let reservation = workload.reservation.as_ref().filter(|reservation| reservation.admitted.is_some())?;
        let mut assignments = reservation.admission.topology.iter();
        assignments.find_map(|each| each.host_leaf(&store.scenario.topologies[each.topology], node))?;
        match reservation.unhealthy_node {
            None => Some((id, Write::MarkUnhealthy(node))),
            Some(other) => (other != node).then_some((id, Write::Evict(Eviction::NodeFailures, None))),
        }
    };
    let is_on = store.scenario.settings.gates.tas_failed_node_replacement;
    store.workloads.ids().into_iter().filter(|_| is_on).filter_map(verdict).collect()
}
