//! Tracks the resources in use on each node, and finds the node that a pod goes to.

pub mod events;
pub mod flavors;
pub mod pods_by_node;

use std::cell::Cell;

use smallvec::SmallVec;

use self::events::NodeEvents;
use self::flavors::NodeFlavors;
use self::pods_by_node::PodsByNode;
use super::job_controller::gang::{Gang, PodBatch};
use super::kube_scheduler::node_filter::NodeFilter;
use super::kube_scheduler::score::{Cost, Scorer, leaning, standing};
use crate::engine::{DIMENSIONS, FitSize, FitTree};
use crate::model::{
    Amount, JobId, NodeId, Note, Placement, Pool, PoolId, ResourceId, Resources, Scenario, Table, Time,
};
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

/// kube-scheduler scores only some of a large cluster's nodes that have room, and never fewer than this.
const NODES_SCORED: u32 = 100;

/// Amounts in the order of a pool's `allocatable`.
pub type NodeLoad = SmallVec<[Amount; DIMENSIONS]>;

/// A node's sort key, the preferred node first: its cost from `standing`, then its index.
type Preference = (Cost, u32);

#[derive(Clone)]
struct NodeState {
    used: NodeLoad,
    pods: u32,
    life: u32,
    lost_until: Option<Time>,
    /// The node's `standing` and `leaning` as of when it was put in `by_preference`. Valid while the node takes pods.
    listed: (Cost, Option<usize>),
}

impl NodeState {
    /// Empties the node, and makes every `NodeRef` to the node stale.
    fn end_life(&mut self) {
        self.used.fill(Amount::ZERO);
        (self.pods, self.life) = (0, self.life + 1);
    }
}

struct PoolState {
    allocatable: Resources,
    /// Nodes from this number up take no new pods.
    count: u32,
    nodes: Vec<NodeState>,
    /// The nodes that take pods, each with the resources in use as its size.
    by_preference: FitTree<Preference>,
    /// How many listed nodes have more of their cpu in use than of their memory, and how many the reverse.
    leanings: [u32; 2],
    placement: Placement,
    /// What is free on all listed nodes, in the order of `allocatable`. Empty until a pod first finds no node.
    free: Vec<i128>,
}

pub struct Nodes {
    pools: Table<PoolId, PoolState>,
    pub events: NodeEvents,
    pub pods: PodsByNode,
    pub flavors: NodeFlavors,
    /// See `Scenario::rents_nodes`.
    are_rented: bool,
}

/// What a pod takes of a node of this pool; `None` if no such node can hold it.
#[inline]
pub fn load_on(allocatable: &Resources, requests: &Resources) -> Option<NodeLoad> {
    let mut load = NodeLoad::new();
    for &(resource, _) in allocatable.iter() {
        load.push(Amount((resource == ResourceId::PODS).into()));
    }
    for &(resource, amount) in requests {
        match allocatable.iter().position(|&(each, _)| each == resource) {
            Some(index) => load[index] = amount,
            None if amount == Amount::ZERO || resource <= ResourceId::PODS => {}
            None => return None,
        }
    }
    load.iter().zip(allocatable).all(|(need, (_, room))| need <= room).then_some(load)
}

/// What a pod takes of a node of this pool, cut to the first `DIMENSIONS` resources, by which pods and nodes are
/// indexed.
pub fn size_on(pool: &Pool, requests: &Resources) -> Option<FitSize> {
    load_on(&pool.allocatable, requests).map(|load| leading(&load))
}

pub fn leading(load: &NodeLoad) -> FitSize {
    std::array::from_fn(|d| load.get(d).map_or(0, |amount| amount.0))
}

/// How many such pods an empty node of the pool has room for.
pub fn pods_per_node(pool: &Pool, requests: &Resources) -> u64 {
    let Some(load) = load_on(&pool.allocatable, requests) else { return 0 };
    let counts = load.iter().zip(&pool.allocatable).filter_map(|(need, (_, room))| room.0.checked_div(need.0));
    counts.min().map_or(u64::MAX, |count| count as u64)
}

impl PoolState {
    fn takes_pods(&self, index: u32) -> bool {
        index < self.count && self.nodes[index as usize].lost_until.is_none()
    }

    #[inline]
    fn list(&mut self, index: u32) {
        if self.takes_pods(index) {
            let node = &mut self.nodes[index as usize];
            let leans = (self.placement == Placement::Spread).then(|| leaning(&self.allocatable, &node.used)).flatten();
            node.listed = (standing(self.placement, &self.allocatable, &node.used, node.pods), leans);
            leans.inspect(|&way| self.leanings[way] += 1);
            self.by_preference.insert((node.listed.0, index), leading(&node.used), true);
            self.count_free(index, 1);
        }
    }

    #[inline]
    fn unlist(&mut self, index: u32) {
        if self.takes_pods(index) {
            let (standing, leans) = self.nodes[index as usize].listed;
            leans.inspect(|&way| self.leanings[way] -= 1);
            self.by_preference.remove(&(standing, index));
            self.count_free(index, -1);
        }
    }

    fn count_free(&mut self, index: u32, sign: i128) {
        for d in 0..self.free.len() {
            self.free[d] += sign * i128::from(self.free_on(index, d).0);
        }
    }

    fn free_on(&self, index: u32, dimension: usize) -> Amount {
        (self.allocatable[dimension].1 - self.nodes[index as usize].used[dimension]).at_least_zero()
    }

    /// The most that a node can have in use and still hold a pod of this size.
    fn most_used(&self, size: &FitSize) -> FitSize {
        std::array::from_fn(|d| self.allocatable.get(d).map_or(0, |(_, room)| room.0 - size[d]))
    }

    /// The cost and index of the best node for a pod. Scores the nodes with room in order of preference, until no later
    /// node can be better or `NODES_SCORED` have been scored.
    fn best_for(&self, load: &NodeLoad, is_allowed: impl Fn(u32) -> bool) -> Option<(Cost, u32)> {
        let scorer = Scorer::new(self.placement, &self.allocatable, load);
        let (best, scored) = (Cell::new(None::<(Cost, u32)>), Cell::new(0));
        let is_enough = |&(standing, index): &Preference| {
            let used = &self.nodes[index as usize].used;
            if is_allowed(index) && (DIMENSIONS..load.len()).all(|d| used[d] <= self.allocatable[d].1 - load[d]) {
                let offer = (scorer.cost(standing, used), index);
                best.update(|best| Some(best.map_or(offer, |best| best.min(offer))));
                scored.update(|scored| scored + 1);
            }
            scored.get() == NODES_SCORED
                || best.get().is_some_and(|(cost, _)| cost <= scorer.floor(standing, self.leanings))
        };
        self.by_preference.first_fit(&self.most_used(&leading(load)), &is_enough);
        best.get()
    }

    fn change(&mut self, index: u32, change: impl FnOnce(&mut NodeState)) {
        self.unlist(index);
        change(&mut self.nodes[index as usize]);
        self.list(index);
    }

    /// Adds a pod, or with -1 takes it away.
    fn count_pod(&mut self, index: u32, load: &NodeLoad, sign: i32) {
        self.change(index, |node| {
            for (used, amount) in node.used.iter_mut().zip(load) {
                *used += Amount(amount.0 * i64::from(sign));
            }
            node.pods = node.pods.wrapping_add_signed(sign);
        });
    }
}

impl Nodes {
    pub fn new(scenario: &Scenario) -> Nodes {
        let empty = |pool: &Pool| PoolState {
            allocatable: pool.allocatable.clone(),
            count: 0,
            nodes: Vec::new(),
            by_preference: FitTree::new(),
            leanings: [0; 2],
            placement: scenario.placement,
            free: Vec::new(),
        };
        let mut nodes = Nodes {
            pools: scenario.pools.values().map(empty).collect(),
            events: NodeEvents::new(false),
            pods: PodsByNode::new(scenario),
            flavors: NodeFlavors::new(scenario),
            are_rented: scenario.rents_nodes(),
        };
        for (id, pool) in scenario.pools.iter() {
            // A pool that autoscales has all its slots from the start. A slot without a node counts as lost for ever.
            nodes.scale(id, pool.capacity(), None);
            for index in pool.count..pool.capacity() {
                nodes.pools[id].change(index, |node| node.lost_until = Some(Time::NEVER));
            }
        }
        Nodes { events: NodeEvents::new(!scenario.topologies.is_empty()), ..nodes }
    }

    /// Resizes a pool. Removed nodes lose their pods and are deleted at `deleted_at`; with `None`, they are drained.
    pub fn scale(&mut self, id: PoolId, count: u32, deleted_at: Option<Time>) {
        let (pool, node) = (&mut self.pools[id], |index| NodeId { pool: id, index });
        let used = pool.allocatable.iter().map(|_| Amount::ZERO).collect();
        let empty = NodeState { used, pods: 0, life: 0, lost_until: None, listed: Default::default() };
        pool.nodes.resize(pool.nodes.len().max(count as usize), empty);
        for index in count..pool.count {
            pool.unlist(index);
            self.events.report(node(index), || NodeEvent::Usable(false));
        }
        let before = std::mem::replace(&mut pool.count, count);
        for index in before..count {
            pool.nodes[index as usize].lost_until = None;
            pool.list(index);
            self.events.arrived(node(index));
        }
        if let Some(deleted_at) = deleted_at.filter(|_| count <= before) {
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
            self.pools[pool].change(index, |node| {
                node.end_life();
                node.lost_until = node.lost_until.max(Some(until));
            });
            self.events.report(id, || NodeEvent::Usable(false));
            self.events.delete_at(id, deleted_at);
        }
    }

    /// Brings a lost node back, unless it was lost again for longer.
    pub fn restore(&mut self, id @ NodeId { pool, index }: NodeId, now: Time) {
        let pool = &mut self.pools[pool];
        if pool.nodes.get(index as usize).and_then(|node| node.lost_until).is_some_and(|until| until <= now) {
            pool.change(index, |node| node.lost_until = None);
            if pool.takes_pods(index) {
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
        !self.is_empty(node) || self.pools[node.pool].takes_pods(node.index)
    }

    pub fn is_empty(&self, NodeId { pool, index }: NodeId) -> bool {
        self.pools[pool].nodes.get(index as usize).is_none_or(|node| node.pods == 0)
    }

    pub fn is_gone(&self, node: Option<NodeRef>) -> bool {
        node.is_some_and(|node| self.pools[node.pool].nodes[node.index as usize].life != node.life)
    }

    /// From now on, each pool keeps a total of what is free, for `free_in`.
    pub fn keep_totals(&mut self) {
        for pool in self.pools.values_mut().filter(|pool| pool.free.is_empty()) {
            pool.free = vec![0; pool.allocatable.len()];
            for index in 0..pool.count {
                if pool.takes_pods(index) {
                    pool.count_free(index, 1);
                }
            }
        }
    }

    /// What is free on those nodes of the pool that take pods and pass the filter.
    pub fn free_in(&self, id: PoolId, filter: &NodeFilter) -> Resources {
        let pool = &self.pools[id];
        let free = |d: usize| {
            if filter.passes_all(id) {
                return i64::try_from(pool.free[d]).map_or(Amount::UNLIMITED, Amount);
            }
            let counts = |&index: &u32| pool.takes_pods(index) && filter.passes(NodeId { pool: id, index });
            (0..pool.count).filter(counts).map(|index| pool.free_on(index, d)).sum()
        };
        pool.allocatable.iter().enumerate().map(|(d, &(resource, _))| (resource, free(d))).collect()
    }

    /// False if no node of the pool has room for a pod of this size.
    pub fn may_hold(&self, pool: PoolId, size: &FitSize) -> bool {
        self.pools[pool].by_preference.first_fit(&self.pools[pool].most_used(size), &|_| true).is_some()
    }

    /// The preferred node that is allowed and has room. Each pool comes with its rank, and the lower goes first.
    pub fn find(
        &self,
        pools: impl Iterator<Item = (usize, PoolId)>,
        requests: &Resources,
        is_allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeId> {
        let offers = pools.filter_map(|(rank, pool)| {
            let load = load_on(&self.pools[pool].allocatable, requests)?;
            let (cost, index) = self.pools[pool].best_for(&load, |index| is_allowed(NodeId { pool, index }))?;
            Some((rank, cost, NodeId { pool, index }))
        });
        offers.min().map(|(.., node)| node)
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

    /// The preferred one of these nodes that has room.
    pub fn best_among(&self, nodes: impl Iterator<Item = NodeId>, requests: &Resources) -> Option<NodeId> {
        let offers = nodes.filter_map(|node| {
            let pool = Some(&self.pools[node.pool]).filter(|pool| pool.takes_pods(node.index))?;
            let (load, used) = (load_on(&pool.allocatable, requests)?, &pool.nodes[node.index as usize].used);
            let fits = (0..load.len()).all(|d| used[d] + load[d] <= pool.allocatable[d].1);
            let scorer = Scorer::new(pool.placement, &pool.allocatable, &load);
            fits.then(|| (scorer.cost(pool.nodes[node.index as usize].listed.0, used), node))
        });
        offers.min().map(|(_, node)| node)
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
    pub fn occupy(
        &mut self,
        id @ NodeId { pool, index }: NodeId,
        requests: &Resources,
        assigned: bool,
    ) -> Option<NodeRef> {
        let load = load_on(&self.pools[pool].allocatable, requests)?;
        self.pools[pool].count_pod(index, &load, 1);
        if !assigned {
            self.events.report(id, || NodeEvent::OtherPod(requests.clone(), 1));
        }
        Some(NodeRef { pool, index, life: self.pools[pool].nodes[index as usize].life, assigned })
    }

    #[inline]
    pub fn give_back(&mut self, node: Option<NodeRef>, requests: &Resources) {
        if let Some(node) = node.filter(|_| !self.is_gone(node))
            && let Some(load) = load_on(&self.pools[node.pool].allocatable, requests)
        {
            self.pools[node.pool].count_pod(node.index, &load, -1);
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
