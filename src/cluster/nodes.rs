//! The nodes: what each holds, and which one a pod takes.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::engine::{DIMENSIONS, FitTree, Size};
use crate::model::{Amount, NodeId, Placement, Pool, PoolId, ResourceId, Resources, Scenario, Table};
use crate::runtime::NodeNews;

/// A node for as long as it lives: one that is removed and added again is another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeRef {
    pub pool: PoolId,
    pub index: u32,
    life: u32,
    /// The pod came by a topology assignment, which is how Kueue counts it.
    assigned: bool,
}

impl NodeRef {
    pub fn id(self) -> NodeId {
        NodeId { pool: self.pool, index: self.index }
    }
}

/// Amounts in the order of a pool's `allocatable`.
type Load = SmallVec<[Amount; DIMENSIONS]>;

/// The node that placement prefers sorts first: its score, then its number.
type Preference = (u64, u32);

#[derive(Clone)]
struct Node {
    used: Load,
    life: u32,
}

struct PoolState {
    allocatable: Resources,
    /// Nodes from this number up take no new pods.
    count: u32,
    nodes: Vec<Node>,
    by_preference: FitTree<Preference>,
    placement: Placement,
}

pub struct Nodes {
    pools: Table<PoolId, PoolState>,
    /// What Kueue has yet to hear. `None` unless it has a topology.
    news: Option<VecDeque<(NodeId, NodeNews)>>,
}

/// What a pod takes of a node of this pool; `None` if no such node can hold it.
fn load_on(allocatable: &Resources, requests: &Resources) -> Option<Load> {
    let mut load: Load =
        allocatable.iter().map(|&(resource, _)| Amount((resource == ResourceId::PODS).into())).collect();
    for &(resource, amount) in requests {
        match allocatable.iter().position(|&(each, _)| each == resource) {
            Some(index) => load[index] = amount,
            None if amount == Amount::ZERO || resource <= ResourceId::PODS => {}
            None => return None,
        }
    }
    load.iter().zip(allocatable).all(|(need, (_, room))| need <= room).then_some(load)
}

/// The leading part of what a pod takes of a node of this pool, by which pods and nodes are indexed.
pub fn size_on(pool: &Pool, requests: &Resources) -> Option<Size> {
    load_on(&pool.allocatable, requests).map(|load| leading(&load))
}

fn leading(load: &Load) -> Size {
    std::array::from_fn(|d| load.get(d).map_or(0, |amount| amount.0))
}

/// How many such pods an empty node of the pool has room for.
pub fn pods_per_node(pool: &Pool, requests: &Resources) -> u64 {
    let Some(load) = load_on(&pool.allocatable, requests) else { return 0 };
    let counts = load.iter().zip(&pool.allocatable).filter_map(|(need, (_, room))| room.0.checked_div(need.0));
    counts.min().map_or(u64::MAX, |count| count as u64)
}

impl PoolState {
    fn preference(&self, index: u32) -> Preference {
        let shares = self.nodes[index as usize].used.iter().zip(&self.allocatable);
        let sum = shares.fold(0.0, |sum, (used, (_, room))| sum + used.0 as f64 / room.0.max(1) as f64);
        // The bits of a float that is not negative order as it does.
        let score = (sum / self.allocatable.len().max(1) as f64).to_bits();
        (if self.placement == Placement::Pack { !score } else { score }, index)
    }

    /// Whether it takes new pods.
    fn is_listed(&self, index: u32) -> bool {
        index < self.count
    }

    fn list(&mut self, index: u32) {
        self.by_preference.insert(self.preference(index), leading(&self.nodes[index as usize].used), true);
    }

    fn unlist(&mut self, index: u32) {
        self.by_preference.remove(&self.preference(index));
    }

    /// The most that a node can have in use and still hold a pod of this size.
    fn most_used(&self, size: &Size) -> Size {
        std::array::from_fn(|d| self.allocatable.get(d).map_or(0, |(_, room)| room.0 - size[d]))
    }

    fn best_for(&self, load: &Load) -> Option<Preference> {
        let most_used = |d: usize| self.allocatable[d].1 - load[d];
        let rest_fits = |&(_, index): &Preference| {
            (DIMENSIONS..load.len()).all(|d| self.nodes[index as usize].used[d] <= most_used(d))
        };
        self.by_preference.first_fit(&self.most_used(&leading(load)), &rest_fits)
    }

    fn change(&mut self, index: u32, load: &Load, change: impl Fn(&mut Amount, Amount)) {
        let listed = self.is_listed(index);
        if listed {
            self.unlist(index);
        }
        self.nodes[index as usize].used.iter_mut().zip(load).for_each(|(used, &amount)| change(used, amount));
        if listed {
            self.list(index);
        }
    }
}

impl Nodes {
    pub fn new(scenario: &Scenario) -> Nodes {
        let empty = |pool: &Pool| PoolState {
            allocatable: pool.allocatable.clone(),
            count: 0,
            nodes: Vec::new(),
            by_preference: FitTree::new(),
            placement: scenario.placement,
        };
        let mut nodes = Nodes { pools: scenario.pools.values().map(empty).collect(), news: None };
        for (id, pool) in scenario.pools.iter() {
            nodes.scale(id, pool.count, false);
        }
        Nodes { news: (!scenario.topologies.is_empty()).then(VecDeque::new), ..nodes }
    }

    pub fn next_news(&mut self) -> Option<(NodeId, NodeNews)> {
        self.news.as_mut()?.pop_front()
    }

    fn tell(&mut self, node: NodeId, news: impl FnOnce() -> NodeNews) {
        if let Some(list) = &mut self.news {
            list.push_back((node, news()));
        }
    }

    /// With `drain`, the pods of the nodes that go may end first.
    pub fn scale(&mut self, pool: PoolId, count: u32, drain: bool) {
        let (before, ever) = (self.pools[pool].count, self.pools[pool].nodes.len() as u32);
        (before..count).for_each(|index| self.tell(NodeId { pool, index }, || NodeNews::Usable(true)));
        let (gone, news) =
            if drain { (count..before, NodeNews::Usable(false)) } else { (count..ever, NodeNews::Deleted) };
        gone.filter(|_| count <= before).for_each(|index| self.tell(NodeId { pool, index }, || news.clone()));
        let pool = &mut self.pools[pool];
        let empty = Node { used: pool.allocatable.iter().map(|_| Amount::ZERO).collect(), life: 0 };
        pool.nodes.resize(pool.nodes.len().max(count as usize), empty.clone());
        (count..pool.count).for_each(|index| pool.unlist(index));
        (pool.count..count).for_each(|index| pool.list(index));
        if !drain && count <= pool.count {
            for node in &mut pool.nodes[count as usize..] {
                *node = Node { life: node.life + 1, ..empty.clone() };
            }
        }
        pool.count = count;
    }

    pub fn is_gone(&self, node: Option<NodeRef>) -> bool {
        node.is_some_and(|node| self.pools[node.pool].nodes[node.index as usize].life != node.life)
    }

    /// False if no node of the pool has room for a pod of this size.
    pub fn may_hold(&self, pool: PoolId, size: &Size) -> bool {
        self.pools[pool].by_preference.first_fit(&self.pools[pool].most_used(size), &|_| true).is_some()
    }

    /// Puts a pod on the preferred node of these pools that has room.
    pub fn take(&mut self, pools: impl Iterator<Item = PoolId>, requests: &Resources) -> Option<NodeRef> {
        let offers = pools.filter_map(|pool| {
            let load = load_on(&self.pools[pool].allocatable, requests)?;
            let (score, index) = self.pools[pool].best_for(&load)?;
            Some((score, pool, index, load))
        });
        let (_, pool, index, load) = offers.min_by_key(|&(score, pool, ..)| (score, pool))?;
        self.tell(NodeId { pool, index }, || NodeNews::OtherPod(requests.clone(), 1));
        Some(self.occupy(NodeId { pool, index }, &load, false))
    }

    /// Puts a pod with a topology assignment on the preferred one of these nodes that has room.
    pub fn take_among(&mut self, nodes: impl Iterator<Item = NodeId>, requests: &Resources) -> Option<NodeRef> {
        let offers = nodes.filter_map(|node| {
            let pool = Some(&self.pools[node.pool]).filter(|pool| pool.is_listed(node.index))?;
            let (load, used) = (load_on(&pool.allocatable, requests)?, &pool.nodes[node.index as usize].used);
            let fits = (0..load.len()).all(|d| used[d] + load[d] <= pool.allocatable[d].1);
            fits.then(|| (pool.preference(node.index).0, node, load))
        });
        let (_, node, load) = offers.min_by_key(|&(score, node, _)| (score, node))?;
        Some(self.occupy(node, &load, true))
    }

    fn occupy(&mut self, NodeId { pool, index }: NodeId, load: &Load, assigned: bool) -> NodeRef {
        self.pools[pool].change(index, load, |used, amount| *used += amount);
        NodeRef { pool, index, life: self.pools[pool].nodes[index as usize].life, assigned }
    }

    pub fn give_back(&mut self, node: Option<NodeRef>, requests: &Resources) {
        if let Some(node) = node.filter(|_| !self.is_gone(node))
            && let Some(load) = load_on(&self.pools[node.pool].allocatable, requests)
        {
            self.pools[node.pool].change(node.index, &load, |used, amount| *used -= amount);
            if !node.assigned {
                self.tell(node.id(), || NodeNews::OtherPod(requests.clone(), -1));
            }
        }
    }
}
