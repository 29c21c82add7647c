//! Models rented nodes: Cluster Autoscaler adds and removes them, and a spot node is lost when its lifetime is over.

mod booking;
mod fleet;
mod group;
mod open;
mod plan;
mod requests;
mod scale_up;

use self::group::{NodeGroupState, NodePhase};
use self::open::OpenRequests;
use super::Cluster;
use crate::model::{NodeId, PoolId, Scenario, Table};
use crate::runtime::{CloudTask, ClusterTask, Runtime};

pub struct Cloud {
    /// Empty where no pool is rented.
    groups: Table<PoolId, NodeGroupState>,
    requests: OpenRequests,
    /// The pending pods, or the nodes that can be ordered, have changed since the autoscaler's last pass.
    is_stale: bool,
}

impl Cloud {
    pub fn new(scenario: &Scenario) -> Cloud {
        let pools = scenario.pools.values().filter(|_| scenario.rents_nodes());
        Cloud { groups: pools.map(NodeGroupState::new).collect(), requests: OpenRequests::default(), is_stale: false }
    }

    pub fn look_again(&mut self) {
        self.is_stale = true;
    }

    pub fn has_waiting_requests(&self) -> bool {
        self.requests.are_waiting()
    }
}

impl Cluster<'_> {
    /// Registers the nodes of time zero, which starts their lifetimes and idle timers.
    pub fn open(&mut self, rt: &mut Runtime) {
        for pool in self.cloud.groups.ids() {
            self.follow_pool(rt, pool);
        }
    }

    /// Whether the task is stale: its node or request has changed since the task was scheduled.
    pub(super) fn is_stale_in_autoscaler(&self, task: CloudTask) -> bool {
        let slot = |node: NodeId| &self.cloud.groups[node.pool].slots[node.index as usize];
        match task {
            CloudTask::Expires { node, life } => slot(node).life != life || slot(node).phase != NodePhase::Up,
            CloudTask::Idle { node, idle_period } => {
                slot(node).idle_period != idle_period || !self.nodes.is_empty(node)
            }
            CloudTask::RequestDue { workload, check, step } => !self.cloud.requests.is_at(workload, check, step),
            CloudTask::Booted(_) | CloudTask::BackoffOver => false,
        }
    }

    pub(super) fn perform_in_cloud(&mut self, rt: &mut Runtime, task: CloudTask) {
        match task {
            CloudTask::Booted(node) => self.booted(rt, node),
            CloudTask::Expires { node, .. } => self.expire(rt, node),
            CloudTask::Idle { node, .. } => self.scale_down(rt, node),
            CloudTask::RequestDue { workload, check, .. } => self.request_due(rt, workload, check),
            CloudTask::BackoffOver => self.supply_changed(rt),
        }
    }

    /// Runs one pass of the autoscaler, which follows each pass of kube-scheduler.
    pub(super) fn autoscale(&mut self, rt: &mut Runtime) {
        if std::mem::take(&mut self.cloud.is_stale) && !self.cloud.groups.is_empty() {
            self.keep_minimums(rt);
            self.scale_up_for_pods(rt);
        }
        self.try_requests(rt);
    }

    fn supply_changed(&mut self, rt: &mut Runtime) {
        self.cloud.look_again();
        self.keep_minimums(rt);
        self.room_appeared(rt);
    }

    /// Whether nodes are rented, no pod or request is left, and no node is yet to be scaled down.
    pub fn is_at_rest(&self) -> bool {
        !self.cloud.groups.is_empty()
            && self.pods_by_node.is_empty()
            && self.unplaced.is_empty()
            && self.ungated.is_empty()
            && self.cloud.requests.is_empty()
            && self.cloud.groups.values().all(NodeGroupState::is_settled)
    }

    /// Whether the task only removes or replaces nodes. Spot nodes do that for ever, so such tasks keep no run going.
    pub fn is_background_churn(&self, task: &ClusterTask, nodes_are_awaited: bool) -> bool {
        match *task {
            ClusterTask::NodeBack(node) => !nodes_are_awaited && self.scenario.pools[node.pool].terms.is_spot(),
            ClusterTask::Cloud(CloudTask::Booted(_)) => !nodes_are_awaited,
            ClusterTask::Cloud(_) => true,
            _ => false,
        }
    }
}
