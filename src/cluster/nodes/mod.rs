//! Tracks the resources in use on each node.

pub mod events;
pub mod fit_blocks;
pub mod flavors;
mod group_index;
pub mod groups;
mod load;
pub mod pods_by_node;
mod pool;
pub mod search;
pub mod taints;

use rustc_hash::FxHashSet;

use self::events::NodeEvents;
use self::flavors::NodeFlavors;
use self::groups::{GroupId, PoolGroups};
pub use self::load::{NodeLoad, holds, leading, load_on, pods_per_node};
use self::pods_by_node::PodsByNode;
use self::pool::{NodeState, PoolState};
use self::taints::NodeTaints;
use super::job_controller::gang::{Gang, PodBatch};
use crate::engine::FitSize;
use crate::model::{Amount, JobId, NodeId, Note, PoolId, Resources, Scenario, Table, Time};
use crate::runtime::{NodeEvent, Runtime};

/// A reference to one incarnation of a node. A node that is removed and added again has a different `life`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeRef {
    pub pool: PoolId,
    pub index: u32,
    life: u32,
    /// The pod came by a topology assignment, which is how Kueue counts it.
    pub assigned: bool,
}

impl NodeRef {
    pub fn id(self) -> NodeId {
        NodeId { pool: self.pool, index: self.index }
    }
}

pub struct Nodes {
    pools: Table<PoolId, PoolState>,
    pub groups: PoolGroups,
    /// The nodes that have changed since `take_changed`; `None` until that is first called.
    changed: Option<FxHashSet<NodeId>>,
    pub events: NodeEvents,
    pub pods: PodsByNode,
    pub flavors: NodeFlavors,
    pub taints: NodeTaints,
    /// See `Scenario::rents_nodes`.
    are_rented: bool,
}

impl Nodes {
    pub fn new(scenario: &Scenario) -> Nodes {
        let pools = scenario.pools.values().map(|pool| PoolState::new(&pool.allocatable, scenario.placement)).collect();
        let mut nodes = Nodes {
            groups: PoolGroups::new(&pools),
            pools,
            changed: None,
            events: NodeEvents::new(false),
            pods: PodsByNode::new(scenario),
            flavors: NodeFlavors::new(scenario),
            taints: NodeTaints::default(),
            are_rented: scenario.rents_nodes(),
        };
        for (id, pool) in scenario.pools.iter() {
            // A pool that autoscales has all its slots from the start. A slot without a node counts as lost for ever.
            nodes.scale(id, pool.capacity(), None);
            for index in pool.count..pool.capacity() {
                nodes.change(NodeId { pool: id, index }, |node| node.lost_until = Some(Time::NEVER));
            }
        }
        Nodes { events: NodeEvents::new(!scenario.topologies.is_empty()), ..nodes }
    }

    /// Puts the node in every index and total, if it takes pods.
    fn list(&mut self, node: NodeId) {
        let pool = &mut self.pools[node.pool];
        if pool.takes_pods(node.index) {
            pool.list(node.index);
            self.groups.count(pool, node, 1);
            if let Some(changed) = &mut self.changed {
                changed.insert(node);
            }
        }
    }

    fn unlist(&mut self, node: NodeId) {
        let pool = &mut self.pools[node.pool];
        if pool.takes_pods(node.index) {
            pool.unlist(node.index);
            self.groups.count(pool, node, -1);
            if let Some(changed) = &mut self.changed {
                changed.insert(node);
            }
        }
    }

    fn change(&mut self, node: NodeId, change: impl FnOnce(&mut NodeState)) {
        self.unlist(node);
        change(&mut self.pools[node.pool].nodes[node.index as usize]);
        self.list(node);
    }

    /// Adds a pod, or with -1 takes it away.
    fn count_pod(&mut self, node: NodeId, load: &[Amount], sign: i32) {
        self.change(node, |node| {
            for (used, amount) in node.used.iter_mut().zip(load) {
                *used += Amount(amount.0 * i64::from(sign));
            }
            node.pods = node.pods.wrapping_add_signed(sign);
        });
    }

    /// The nodes whose load or state has changed since the last call, in no order; at the first call, all nodes.
    pub fn take_changed(&mut self) -> FxHashSet<NodeId> {
        let changed = self.changed.replace(FxHashSet::default());
        changed.unwrap_or_else(|| self.pools.ids().flat_map(|pool| self.in_pool(pool)).collect())
    }

    pub fn in_pool(&self, pool: PoolId) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.pools[pool].count).map(move |index| NodeId { pool, index })
    }

    /// The group of these pools, which are of one class and in ascending order.
    pub fn group_of(&mut self, pools: &[PoolId]) -> GroupId {
        self.groups.group_of(pools, &self.pools)
    }

    /// What is in use on the node less what it has; `None` if the node takes no pods.
    pub fn excess_on(&self, NodeId { pool, index }: NodeId) -> Option<FitSize> {
        self.pools[pool].takes_pods(index).then(|| self.pools[pool].excess_on(index))
    }

    /// Resizes a pool. Removed nodes lose their pods and are deleted at `deleted_at`; with `None`, they are drained.
    pub fn scale(&mut self, id: PoolId, count: u32, deleted_at: Option<Time>) {
        let (pool, node) = (&mut self.pools[id], |index| NodeId { pool: id, index });
        let used = pool.allocatable.iter().map(|_| Amount::ZERO).collect();
        let empty = NodeState { used, pods: 0, life: 0, lost_until: None, listed: Default::default() };
        pool.nodes.resize(pool.nodes.len().max(count as usize), empty);
        for index in count..pool.count {
            self.unlist(node(index));
            self.events.report(node(index), || NodeEvent::Usable(false));
        }
        let before = std::mem::replace(&mut self.pools[id].count, count);
        for index in before..count {
            self.pools[id].nodes[index as usize].lost_until = None;
            self.list(node(index));
            self.events.arrived(node(index));
        }
        if let Some(deleted_at) = deleted_at.filter(|_| count <= before) {
            let pool = &mut self.pools[id];
            for index in count..pool.nodes.len() as u32 {
                pool.nodes[index as usize].end_life();
                self.events.delete_at(node(index), deleted_at);
            }
        }
    }

    /// Takes the node and its pods away until `until`; the node keeps its index. Ignores an index that the pool never
    /// had.
    pub fn lose(&mut self, id @ NodeId { pool, index }: NodeId, deleted_at: Time, until: Time) {
        if (index as usize) < self.pools[pool].nodes.len() {
            self.change(id, |node| {
                node.end_life();
                node.lost_until = node.lost_until.max(Some(until));
            });
            self.events.report(id, || NodeEvent::Usable(false));
            self.events.delete_at(id, deleted_at);
        }
    }

    /// Brings a lost node back, unless it was lost again for longer.
    pub fn restore(&mut self, id @ NodeId { pool, index }: NodeId, now: Time) {
        let lost_until = self.pools[pool].nodes.get(index as usize).and_then(|node| node.lost_until);
        if lost_until.is_some_and(|until| until <= now) {
            self.change(id, |node| node.lost_until = None);
            if self.pools[pool].takes_pods(index) {
                self.events.arrived(id);
            }
        }
    }

    /// Adds a node in an empty slot of the pool.
    pub fn add(&mut self, node: NodeId) {
        self.restore(node, Time::NEVER);
    }

    /// A node that is drained exists until its last pod has left.
    pub fn exists(&self, node: NodeId) -> bool {
        !self.is_empty(node) || self.takes_pods(node)
    }

    /// Whether the node exists, is ready and is not drained.
    pub fn takes_pods(&self, node: NodeId) -> bool {
        self.pools[node.pool].takes_pods(node.index)
    }

    pub fn is_empty(&self, NodeId { pool, index }: NodeId) -> bool {
        self.pools[pool].nodes.get(index as usize).is_none_or(|node| node.pods == 0)
    }

    pub fn is_gone(&self, node: Option<NodeRef>) -> bool {
        node.is_some_and(|node| self.pools[node.pool].nodes[node.index as usize].life != node.life)
    }

    /// How many more such pods the node takes.
    pub fn room_for(&self, NodeId { pool, index }: NodeId, requests: &Resources) -> u64 {
        let pool = &self.pools[pool];
        let Some(load) = load_on(&pool.allocatable, requests).filter(|_| pool.takes_pods(index)) else { return 0 };
        let free = |d: usize| pool.free_on(index, d);
        (0..load.len()).filter_map(|d| free(d).0.checked_div(load[d].0)).min().map_or(u64::MAX, |count| count as u64)
    }

    /// Keeps room on the node for a pod that does not exist yet, so Kueue is sent no event.
    pub fn book(&mut self, node: NodeId, requests: &Resources) -> Option<NodeRef> {
        (self.room_for(node, requests) > 0).then(|| self.occupy(node, requests, true))?
    }

    /// Binds a pending pod of the gang to `node`, on which the caller has already taken the room.
    pub fn bind(&mut self, rt: &mut Runtime, gang: &mut Gang, set: usize, node: NodeRef, bound_at: Time) {
        gang.placed(rt, set, 1, Some(node), bound_at);
        self.pods.add(rt, gang.workload, node, gang.pods[gang.pods.len() - 1]);
        if self.are_rented && !self.is_gone(Some(node)) {
            rt.note(Note::Pod { workload: gang.workload, set, node: node.id(), is_bound: true });
        }
    }

    /// Takes a pod off its node. Returns the node if it is rented, and so may now be idle.
    pub fn unbind(&mut self, rt: &mut Runtime, workload: JobId, pod: &PodBatch) -> Option<NodeId> {
        self.pods.remove(rt, workload, pod);
        self.give_back(pod.node, rt.scenario.requests_of(workload, pod.set as usize));
        let node = pod.node.filter(|_| self.are_rented && !self.is_gone(pod.node))?.id();
        rt.note(Note::Pod { workload, set: pod.set as usize, node, is_bound: false });
        Some(node)
    }

    /// Counts a pod on this node, whether or not it has room.
    #[inline]
    pub fn occupy(&mut self, node: NodeId, requests: &Resources, assigned: bool) -> Option<NodeRef> {
        let load = load_on(&self.pools[node.pool].allocatable, requests)?;
        Some(self.occupy_with(node, &load, requests, assigned))
    }

    /// Like `occupy`, for a caller that knows what the pod takes of the node.
    #[inline]
    pub fn occupy_with(&mut self, id: NodeId, load: &[Amount], requests: &Resources, assigned: bool) -> NodeRef {
        self.count_pod(id, load, 1);
        if !assigned {
            self.events.report(id, || NodeEvent::OtherPod(requests.clone(), 1));
        }
        NodeRef { pool: id.pool, index: id.index, life: self.pools[id.pool].nodes[id.index as usize].life, assigned }
    }

    #[inline]
    pub fn give_back(&mut self, node: Option<NodeRef>, requests: &Resources) {
        if let Some(node) = node.filter(|_| !self.is_gone(node))
            && let Some(load) = load_on(&self.pools[node.pool].allocatable, requests)
        {
            self.count_pod(node.id(), &load, -1);
            if !node.assigned {
                self.events.report(node.id(), || NodeEvent::OtherPod(requests.clone(), -1));
            }
        }
    }

    /// The indexes of the `others` that must leave the node for a pod with `requests` to fit. Each of the `others` is
    /// spared in turn if there is room. `None` if the pod would not fit even with all of them gone.
    pub fn in_the_way<'r>(
        &self,
        NodeId { pool, index }: NodeId,
        requests: &Resources,
        others: impl Iterator<Item = &'r Resources>,
    ) -> Option<Vec<usize>> {
        let pool = Some(&self.pools[pool]).filter(|pool| pool.takes_pods(index))?;
        let others: Vec<NodeLoad> = others.map(|other| load_on(&pool.allocatable, other)).collect::<Option<_>>()?;
        let (load, used) = (load_on(&pool.allocatable, requests)?, &pool.nodes[index as usize].used);
        let freed = |d: usize| others.iter().map(|other| other[d]).sum();
        let mut spare: NodeLoad =
            (0..load.len()).map(|d| pool.allocatable[d].1 - (used[d] - freed(d)) - load[d]).collect();
        if spare.iter().any(|&spare| spare < Amount::ZERO) {
            return None;
        }
        let mut is_spared = |other: &NodeLoad| {
            let fits = other.iter().zip(&spare).all(|(need, spare)| need <= spare);
            for (spare, &need) in spare.iter_mut().zip(other).filter(|_| fits) {
                *spare -= need;
            }
            fits
        };
        Some((0..others.len()).filter(|&index| !is_spared(&others[index])).collect())
    }
}
