//! Models rented nodes: Cluster Autoscaler adds and removes them, and a spot node is lost when its lifetime is over.

mod booking;
mod fleet;
mod group;
mod open;
mod plan;
mod requests;
mod scale_up;
mod waiting;

use self::group::{NodeGroupState, NodePhase};
use self::open::OpenRequests;
use super::job_controller::Gangs;
use super::kube_scheduler::PendingPods;
use super::nodes::Nodes;
use crate::model::{NodeChange, NodeId, PoolId, Reaction, Scenario, Table, Time};
use crate::runtime::{CloudTask, ClusterTask, Runtime};

/// The autoscaler at work: its state, the nodes that it adds and books, and the pods that it does so for.
pub struct Autoscaler<'c, 'a> {
    pub scenario: &'a Scenario,
    pub cloud: &'c mut Cloud,
    pub nodes: &'c mut Nodes,
    pub pending: &'c PendingPods,
    pub gangs: &'c mut Gangs,
}

/// A node that goes, with its pods.
pub struct NodeLoss {
    pub node: NodeId,
    pub change: NodeChange,
    /// When the node is back, in a pool that does not autoscale.
    pub until: Time,
}

/// The autoscaler's own state.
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

    /// Whether the task is stale: its node or request has changed since the task was scheduled.
    pub fn is_stale(&self, task: CloudTask, nodes: &Nodes) -> bool {
        let slot = |node: NodeId| &self.groups[node.pool].slots[node.index as usize];
        match task {
            CloudTask::Expires { node, life } => slot(node).life != life || slot(node).phase != NodePhase::Up,
            CloudTask::Idle { node, idle_period } => slot(node).idle_period != idle_period || !nodes.is_empty(node),
            CloudTask::RequestDue { workload, check, step } => !self.requests.is_at(workload, check, step),
            CloudTask::Booted(_) | CloudTask::BackoffOver => false,
        }
    }

    /// Whether nodes are rented, no request is left, and no node is yet to be scaled down.
    pub fn is_at_rest(&self) -> bool {
        !self.groups.is_empty() && self.requests.is_empty() && self.groups.values().all(NodeGroupState::is_settled)
    }
}

impl Autoscaler<'_, '_> {
    /// Returns the node that the task takes away, if any.
    #[inline(never)]
    pub fn perform(&mut self, rt: &mut Runtime, task: CloudTask) -> Option<NodeLoss> {
        match task {
            CloudTask::Expires { node, .. } => return Some(self.expire(rt, node)),
            CloudTask::Idle { node, .. } => return self.scale_down(node),
            CloudTask::Booted(node) => self.booted(rt, node),
            CloudTask::RequestDue { workload, check, .. } => self.request_due(rt, workload, check),
            CloudTask::BackoffOver => self.supply_changed(rt),
        }
        None
    }

    /// Has kube-scheduler and the autoscaler look again, if a pod or a request waits for room.
    pub fn room_appeared(&self, rt: &mut Runtime) {
        if self.pending.unplaced.may_have_pods || self.pending.has_ungated() || self.cloud.requests.are_waiting() {
            rt.react(Reaction::PodPlacement, None, ClusterTask::Place);
        }
    }

    /// Runs one pass of the autoscaler, which follows each pass of kube-scheduler.
    pub fn run(&mut self, rt: &mut Runtime) {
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
}

/// Whether the task only removes or replaces nodes. Spot nodes do that for ever, so such tasks keep no run going.
pub fn is_background_churn(scenario: &Scenario, task: &ClusterTask, nodes_are_awaited: bool) -> bool {
    match *task {
        ClusterTask::NodeBack(node) => !nodes_are_awaited && scenario.pools[node.pool].terms.is_spot(),
        ClusterTask::Cloud(CloudTask::Booted(_)) => !nodes_are_awaited,
        ClusterTask::Cloud(_) => true,
        _ => false,
    }
}
