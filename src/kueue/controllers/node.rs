//! Follows the nodes for topology-aware scheduling (`pkg/controller/tas/node_controller.go`, `resource_flavor.go` and
//! `non_tas_usage_controller.go`).

use crate::kueue::client::Write;
use crate::kueue::store::{Reservation, Store};
use crate::model::{
    ClusterQueueId, Duration, Eviction, FlavorId, NodeId, Quirk, Reaction, Time, Toleration, WorkloadId,
};
use crate::runtime::{ClusterCommand, KueueRuntime, KueueTask, TaintedNode};

/// How often Kueue looks for room that pods without a topology assignment have freed.
const TICK: Duration = Duration::SECOND.times(10);

#[derive(Default)]
pub struct NodeController {
    /// A retry is scheduled.
    batch_pending: bool,
    /// The flavors whose nodes have changed since the last batch.
    changed: Vec<FlavorId>,
    /// The flavors in which other pods have freed room since the last tick.
    freed: Vec<FlavorId>,
}

impl NodeController {
    pub fn node_changed(&mut self, rt: &mut KueueRuntime, flavors: impl Iterator<Item = FlavorId>) {
        for flavor in flavors {
            if !self.changed.contains(&flavor) {
                self.changed.push(flavor);
            }
        }
        if !self.batch_pending {
            self.batch_pending = rt.react(Reaction::NodeBatch, None, KueueTask::NodesChanged);
        }
    }

    /// The queues to retry once the batch is over.
    pub fn end_batch(&mut self, store: &Store) -> Vec<ClusterQueueId> {
        self.batch_pending = false;
        let changed = std::mem::take(&mut self.changed);
        let mut queues = if store.has_quirk(Quirk::NodeChangeRetriesEveryQueue) {
            store.objects.active.ids().collect()
        } else {
            queues_using(store, &changed)
        };
        queues.retain(|&id| store.objects.active[id]);
        queues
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
        queues_using(store, &std::mem::take(&mut self.freed))
    }
}

fn queues_using(store: &Store, flavors: &[FlavorId]) -> Vec<ClusterQueueId> {
    let specs = store.objects.cluster_queues.iter().filter_map(|(id, spec)| Some((id, (*spec)?)));
    specs
        .filter(|(_, spec)| spec.quota.quotas().any(|(key, _)| flavors.contains(&key.flavor)))
        .map(|(id, _)| id)
        .collect()
}

/// The workloads that are admitted with the node in their topology assignment, and not evicted.
fn assigned_to<'s>(store: &'s Store, node: NodeId) -> Vec<(WorkloadId, &'s Reservation)> {
    let assigned = |id: WorkloadId| {
        let workload = Some(&store.workloads[id]).filter(|workload| workload.active && workload.evicted.is_none())?;
        let reservation = workload.reservation.as_ref().filter(|reservation| reservation.admitted.is_some())?;
        let mut assignments = reservation.admission.topology.iter();
        assignments.find_map(|each| each.host_leaf(&store.scenario.topologies[each.topology], node))?;
        Some((id, reservation))
    };
    let is_on = store.scenario.settings.gates.tas_failed_node_replacement;
    store.workloads.ids().into_iter().filter(|_| is_on).filter_map(assigned).collect()
}

/// A workload's first unhealthy node is marked for replacement. A second before that is done evicts the workload.
fn unhealthy(reservation: &Reservation, node: NodeId) -> Option<Write> {
    match reservation.unhealthy_node {
        None => Some(Write::MarkUnhealthy(node)),
        Some(other) => (other != node).then_some(Write::Evict(Eviction::NodeFailures, None)),
    }
}

/// The writes for the workloads that were assigned a deleted node.
pub fn node_deleted(store: &Store, node: NodeId) -> Vec<(WorkloadId, Write)> {
    assigned_to(store, node).into_iter().filter_map(|(id, held)| Some((id, unhealthy(held, node)?))).collect()
}

/// The writes for the workloads that were assigned a node whose taints have changed. A taint that a workload does not
/// tolerate for ever makes the node unhealthy for it, but only once none of its pods runs there.
pub fn node_tainted(
    rt: &mut KueueRuntime,
    store: &Store,
    node: NodeId,
    state: &TaintedNode,
) -> Vec<(WorkloadId, Write)> {
    let (gates, mut writes) = (&store.scenario.settings.gates, Vec::new());
    if !gates.tas_replace_node_on_node_taints || !state.is_ready && state.running.is_empty() {
        return writes;
    }
    for (id, reservation) in assigned_to(store, node) {
        let is_repelled = |counts: fn(&&Toleration) -> bool| {
            let assignments = reservation.admission.topology.iter();
            let mut here =
                assignments.filter(|each| each.host_leaf(&store.scenario.topologies[each.topology], node).is_some());
            here.any(|each| {
                let own = store.first_shape_of(id).pod_set(each.pod_set).constraints.tolerations.iter();
                let all =
                    own.chain(store.objects.flavors[each.flavor].into_iter().flat_map(|flavor| &flavor.tolerations));
                state.taints.iter().any(|taint| taint.repels(all.clone().filter(counts)))
            })
        };
        let is_unhealthy = if !gates.tas_replace_node_on_pod_termination && is_repelled(|_| true) {
            true
        } else if is_repelled(|toleration| toleration.seconds.is_none()) {
            // Kueue ungates no pod to a node that it has marked, and fails none of a workload that it evicts.
            let is_running = state.running.contains(&id.job);
            if reservation.unhealthy_node.is_none_or(|other| other != node && is_running) {
                rt.command(ClusterCommand::FailPendingPods { workload: id.job, node });
            }
            !is_running
        } else {
            false
        };
        if is_unhealthy {
            writes.extend(unhealthy(reservation, node).map(|write| (id, write)));
        } else if reservation.unhealthy_node == Some(node) {
            writes.push((id, Write::MarkHealthy));
        }
    }
    writes
}
