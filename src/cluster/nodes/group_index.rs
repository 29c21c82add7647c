//! The nodes of many similar pools in one tree, which bounds their room and their cost for a pod.

use super::load::leading;
use super::pool::{PoolState, count_free};
use crate::cluster::kube_scheduler::score::{Cost, SCORE_TERMS, Scorer, score_terms};
use crate::cluster::nodes::fit_blocks::FitBlocks;
use crate::engine::{DIMENSIONS, FitSize};
use crate::model::{Amount, NodeId, PoolId, Table};

/// A node's size in the tree: its `excess_on`, its `score_terms` and its id.
const TERMS: usize = DIMENSIONS + SCORE_TERMS + 1;

pub struct GroupIndex {
    /// Nodes that lean the same way are kept together, since the least shares of such nodes give a close bound.
    nodes: FitBlocks<(bool, Cost, NodeId), TERMS>,
    /// What is free on all the nodes, in the order of `allocatable`.
    pub free: Vec<i128>,
}

impl GroupIndex {
    pub fn new(members: &[PoolId], pools: &Table<PoolId, PoolState>) -> GroupIndex {
        let mut group = GroupIndex { nodes: FitBlocks::default(), free: vec![0; pools[members[0]].free.len()] };
        for &pool in members {
            for index in (0..pools[pool].count).filter(|&index| pools[pool].takes_pods(index)) {
                group.count(&pools[pool], NodeId { pool, index }, 1);
            }
        }
        group
    }

    /// Adds a listed node, or with -1 takes it out.
    pub fn count(&mut self, pool: &PoolState, id: NodeId, sign: i64) {
        let node = &pool.nodes[id.index as usize];
        count_free(&mut self.free, &pool.allocatable, &node.used, sign);
        let key = (node.listed.1 == Some(1), node.listed.0, id);
        if sign < 0 {
            return self.nodes.remove(&key);
        }
        let mut size = [i64::from(id.pool.0) << 32 | i64::from(id.index); TERMS];
        size[..DIMENSIONS].copy_from_slice(&pool.excess_on(id.index));
        size[DIMENSIONS..TERMS - 1].copy_from_slice(&score_terms(
            pool.placement,
            &pool.allocatable,
            &node.used,
            node.listed.0,
        ));
        self.nodes.insert(key, size);
    }

    /// False if no node has room for a pod of this size.
    pub fn may_hold(&self, size: &FitSize) -> bool {
        self.nodes.any_fit(&size.map(|amount| -amount), &mut |_| true)
    }

    /// Lowers `best` to the least of the pools' offers for a pod. Asks only the pools that have a node with room that
    /// costs less. `any_pool` is one of the group's pools.
    pub fn improve(
        &self,
        best: &mut Option<(Cost, NodeId)>,
        any_pool: &PoolState,
        load: &[Amount],
        offer: &dyn Fn(PoolId) -> Option<(Cost, NodeId)>,
    ) {
        let (scorer, size) = (Scorer::new(any_pool.placement, &any_pool.allocatable, load), leading(load));
        let bound = |least: &[i64; TERMS]| {
            let first = NodeId { pool: PoolId((least[TERMS - 1] >> 32) as u32), index: least[TERMS - 1] as u32 };
            (0..DIMENSIONS).all(|d| least[d] <= -size[d]).then(|| (scorer.least_cost(&least[DIMENSIONS..]), first))
        };
        let mut asked = None;
        self.nodes.improve(best, &bound, &mut |&(.., node)| {
            if asked.replace(node.pool) == Some(node.pool) { None } else { offer(node.pool) }
        });
    }
}
