//! Indexes nodes by the least harm that a preemption on them could do, so that the best is found without trying all.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::cluster::nodes::fit_blocks::FitBlocks;
use crate::cluster::nodes::groups::GroupId;
use crate::cluster::nodes::pods_by_node::BoundPod;
use crate::cluster::nodes::{Nodes, leading, load_on};
use crate::engine::{DIMENSIONS, FitSize};
use crate::model::{NodeId, Scenario, SharedSort, Time};

/// Preemptions with this many victims or more share one entry.
const MANY_VICTIMS: usize = 8;

/// Ranks a node's victims; the node with the least harm is chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm {
    /// The priority of the most important victim.
    pub priority: i32,
    /// The sum of the victims' `weight`.
    weight: i64,
    victims: usize,
    /// When the most important victim was bound.
    bound_at: Reverse<Time>,
}

fn weight(pod: &BoundPod) -> i64 {
    i64::from(pod.priority) - i64::from(i32::MIN)
}

impl Harm {
    /// `victims` has the most important pod first.
    pub fn of(victims: &[BoundPod]) -> Option<Harm> {
        let (first, weight) = (victims.first()?, victims.iter().map(weight).sum());
        Some(Harm { priority: first.priority, weight, victims: victims.len(), bound_at: Reverse(first.pod.bound_at) })
    }
}

/// A lower bound on the harm of some preemptions on a node, and the most room that they could leave there, negated.
type Prospect = (Harm, FitSize);

#[derive(Default)]
pub struct VictimIndex {
    /// Only the groups in which some pod has tried to preempt.
    groups: FxHashMap<GroupId, FitBlocks<(Harm, NodeId), DIMENSIONS>>,
    /// What `groups` holds for each node.
    prospects: FxHashMap<NodeId, Vec<Prospect>>,
}

impl VictimIndex {
    /// Catches up with the nodes that have changed. Pods of the `highest` priority are never victims.
    pub fn update(&mut self, scenario: &Scenario, nodes: &mut Nodes, highest: i32) {
        for node in nodes.take_changed() {
            let new = prospects(scenario, nodes, node, highest);
            let old = self.prospects.entry(node).or_default();
            for group in nodes.groups.indexes_of(node.pool) {
                let Some(tree) = self.groups.get_mut(group) else { continue };
                for &(harm, _) in old.iter() {
                    tree.remove(&(harm, node));
                }
                for &(harm, size) in &new {
                    tree.insert((harm, node), size);
                }
            }
            *old = new;
        }
    }

    /// Begins to index the group, if it is not indexed yet.
    pub fn include(&mut self, nodes: &Nodes, group: GroupId) {
        let group = nodes.groups.all[group].indexed_by;
        self.groups.entry(group).or_insert_with(|| {
            let mut tree = FitBlocks::default();
            for node in nodes.groups.all[group].pools.iter().flat_map(|&pool| nodes.in_pool(pool)) {
                for &(harm, size) in self.prospects.get(&node).into_iter().flatten() {
                    tree.insert((harm, node), size);
                }
            }
            tree
        });
    }

    /// Visits the nodes on which victims might leave room for `size`, by a lower bound on the harm, until `stop` says
    /// so. A node may come more than once, and may be from elsewhere in the group's class.
    pub fn visit(
        &self,
        nodes: &Nodes,
        group: GroupId,
        size: &FitSize,
        mut stop: &mut dyn FnMut(&(Harm, NodeId)) -> bool,
    ) {
        self.groups[&nodes.groups.all[group].indexed_by].any_fit(&size.map(|amount| -amount), &mut stop);
    }
}

/// One prospect for each priority that the most important victim may have, and each number of victims.
fn prospects(scenario: &Scenario, nodes: &Nodes, node: NodeId, highest: i32) -> Vec<Prospect> {
    let Some(excess) = nodes.excess_on(node) else { return Vec::new() };
    let mut pods = Vec::from_iter(nodes.pods.on_node(node).filter(|pod| pod.priority < highest));
    pods.shared_sort_by_key(|pod| (pod.priority, Reverse(pod.pod.bound_at)));
    let (mut prospects, mut lower) = (Vec::new(), 0);
    // Of the pods so far: the sum of their sizes, and in each dimension the largest amounts, in descending order.
    let (mut all, mut largest) = ([0i64; DIMENSIONS], [[0; MANY_VICTIMS]; DIMENSIONS]);
    for equals in pods.chunk_by(|a, b| a.priority == b.priority) {
        for pod in equals {
            let requests = scenario.requests_of(pod.workload, pod.pod.set as usize);
            let size = leading(&load_on(&scenario.pools[node.pool].allocatable, requests).unwrap_or_default());
            for (d, mut amount) in size.into_iter().enumerate() {
                all[d] = all[d].saturating_add(amount);
                for kept in &mut largest[d] {
                    (*kept, amount) = (amount.max(*kept), amount.min(*kept));
                }
            }
        }
        let (mut freed, mut sum) = ([0i64; DIMENSIONS], weight(equals[0]));
        for others in 0..MANY_VICTIMS.min(lower + equals.len()) {
            let victims = others + 1;
            freed = std::array::from_fn(|d| freed[d].saturating_add(largest[d][others]));
            let freed = if victims == MANY_VICTIMS { all } else { freed };
            // The other victims are at best the pods of lower priority, and then the newest of this priority.
            let bound_at = Reverse(equals[others.saturating_sub(lower)].pod.bound_at);
            let harm = Harm { priority: equals[0].priority, weight: sum, victims, bound_at };
            prospects.push((harm, std::array::from_fn(|d| excess[d].saturating_sub(freed[d]))));
            sum += weight(pods[others]);
        }
        lower += equals.len();
    }
    prospects
}
