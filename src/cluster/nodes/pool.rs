//! The nodes of one pool, kept in the order in which kube-scheduler prefers them.

use super::load::{NodeLoad, leading};
use crate::cluster::kube_scheduler::score::{Cost, Scorer, standing};
use crate::cluster::nodes::fit_blocks::FitBlocks;
use crate::engine::{DIMENSIONS, FitSize};
use crate::model::{Amount, Placement, Resources, Time};

/// kube-scheduler scores only some of a large cluster's nodes that have room, and never fewer than this.
const NODES_SCORED: u32 = 100;

#[derive(Clone)]
pub struct NodeState {
    pub used: NodeLoad,
    pub pods: u32,
    pub life: u32,
    pub lost_until: Option<Time>,
    /// What `standing` gave when the node was listed. Valid while the node takes pods.
    pub listed: (Cost, Option<usize>),
}

impl NodeState {
    /// Empties the node, and makes every `NodeRef` to the node stale.
    pub fn end_life(&mut self) {
        self.used.fill(Amount::ZERO);
        (self.pods, self.life) = (0, self.life + 1);
    }
}

pub struct PoolState {
    pub allocatable: Resources,
    /// Nodes from this number up take no new pods.
    pub count: u32,
    pub nodes: Vec<NodeState>,
    pub placement: Placement,
    /// What is free on all listed nodes, in the order of `allocatable`.
    pub free: Vec<i128>,
    /// The nodes that take pods, by `Cost::then`, each with the resources in use as its size.
    by_preference: FitBlocks<u128, DIMENSIONS>,
    /// How many listed nodes have more of their cpu in use than of their memory, and how many the reverse.
    leanings: [u32; 2],
}

impl PoolState {
    pub fn new(allocatable: &Resources, placement: Placement) -> PoolState {
        PoolState {
            allocatable: allocatable.clone(),
            count: 0,
            nodes: Vec::new(),
            placement,
            free: vec![0; allocatable.len()],
            by_preference: FitBlocks::default(),
            leanings: [0; 2],
        }
    }

    #[inline]
    pub fn takes_pods(&self, index: u32) -> bool {
        index < self.count && self.nodes[index as usize].lost_until.is_none()
    }

    #[inline]
    pub fn list(&mut self, index: u32) {
        let node = &mut self.nodes[index as usize];
        node.listed = standing(self.placement, &self.allocatable, &node.used, node.pods);
        if let Some(way) = node.listed.1 {
            self.leanings[way] += 1;
        }
        self.by_preference.insert(node.listed.0.then(index), leading(&node.used));
        count_free(&mut self.free, &self.allocatable, &node.used, 1);
    }

    #[inline]
    pub fn unlist(&mut self, index: u32) {
        let node = &self.nodes[index as usize];
        if let Some(way) = node.listed.1 {
            self.leanings[way] -= 1;
        }
        self.by_preference.remove(&node.listed.0.then(index));
        count_free(&mut self.free, &self.allocatable, &node.used, -1);
    }

    pub fn free_on(&self, index: u32, dimension: usize) -> Amount {
        (self.allocatable[dimension].1 - self.nodes[index as usize].used[dimension]).at_least_zero()
    }

    /// What is in use on the node less what it has. A pod fits if this is at most its size, negated.
    pub fn excess_on(&self, index: u32) -> FitSize {
        let used = &self.nodes[index as usize].used;
        std::array::from_fn(|d| self.allocatable.get(d).map_or(0, |(_, room)| used[d].0 - room.0))
    }

    /// The most that a node can have in use and still hold a pod of this size.
    #[inline]
    fn most_used(&self, size: &FitSize) -> FitSize {
        std::array::from_fn(|d| self.allocatable.get(d).map_or(0, |(_, room)| room.0 - size[d]))
    }

    /// False if no node has room for a pod of this size.
    pub fn may_hold(&self, size: &FitSize) -> bool {
        self.by_preference.any_fit(&self.most_used(size), &mut |_| true)
    }

    /// The cost and index of the best node for a pod. Scores the nodes with room in order of preference, until no later
    /// node can be better or `NODES_SCORED` have been scored.
    pub fn best_for(&self, load: &[Amount], is_allowed: &dyn Fn(u32) -> bool) -> Option<(Cost, u32)> {
        let scorer = Scorer::new(self.placement, &self.allocatable, load);
        let (mut best, mut scored) = (None::<(Cost, u32)>, 0);
        self.by_preference.any_fit(&self.most_used(&leading(load)), &mut |&key| {
            let index = key as u32;
            let NodeState { used, listed: (standing, _), .. } = &self.nodes[index as usize];
            if is_allowed(index) && (DIMENSIONS..load.len()).all(|d| used[d] <= self.allocatable[d].1 - load[d]) {
                let offer = (scorer.cost(*standing, used), index);
                best = Some(best.map_or(offer, |best| best.min(offer)));
                scored += 1;
            }
            scored == NODES_SCORED || best.is_some_and(|(cost, _)| cost <= scorer.floor(*standing, self.leanings))
        });
        best
    }
}

/// Adds what is free on a node to the totals, or with -1 takes it away.
#[inline]
pub fn count_free(totals: &mut [i128], allocatable: &Resources, used: &[Amount], sign: i64) {
    for ((total, (_, room)), used) in totals.iter_mut().zip(allocatable).zip(used) {
        *total += i128::from(sign * (room.0 - used.0).max(0));
    }
}
