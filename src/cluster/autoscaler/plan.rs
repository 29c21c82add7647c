//! Packs pods onto nodes that are not there yet, as Cluster Autoscaler's estimator does.
//!
//! Planned nodes are kept in blocks that know the most that any of their nodes has free. For example, a pod of 4 GPUs
//! passes over a block in one step if no node in it has more than 2 left. It would have fitted on none of them.

use std::ops::Range;

use crate::cluster::kube_scheduler::node_filter::NodeFilter;
use crate::cluster::nodes::{NodeLoad, leading, load_on, pods_per_node};
use crate::engine::{FitSize, within};
use crate::model::{Amount, NodeId, Pool, PoolId, Resources, Scenario, SharedSort, Time};

/// A node that is booting, or that would have to be ordered.
pub struct PlannedNode {
    pub node: NodeId,
    /// When the node's boot ends; `None` until the node is ordered.
    pub ready_at: Option<Time>,
    free: NodeLoad,
}

const NODES_PER_BLOCK: usize = 32;

/// Consecutive planned nodes of one pool.
struct Block {
    pool: PoolId,
    bins: Range<usize>,
    /// No less than any of the nodes has free, resource by resource.
    most_free: FitSize,
}

pub struct ScaleUpPlan<'a> {
    blocks: Vec<Block>,
    scenario: &'a Scenario,
    pub bins: Vec<PlannedNode>,
}

/// Pairs of an index into `ScaleUpPlan::bins` and the number of pods planned for that node.
pub type PlannedPods = Vec<(usize, u32)>;

impl PlannedNode {
    /// Puts up to `pods` pods on the node, and returns how many fitted.
    fn fill(&mut self, load: &NodeLoad, pods: u32) -> u32 {
        if load.iter().zip(&self.free).any(|(need, free)| need > free) {
            return 0;
        }
        let room = load.iter().zip(&self.free).filter_map(|(need, free)| free.0.checked_div(need.0));
        let taken = room.fold(i64::from(pods), i64::min) as u32;
        for (free, need) in self.free.iter_mut().zip(load) {
            *free -= need.times(taken);
        }
        taken
    }
}

impl<'a> ScaleUpPlan<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        ScaleUpPlan { scenario, bins: Vec::new(), blocks: Vec::new() }
    }

    pub fn add(&mut self, node: NodeId, ready_at: Option<Time>) {
        let free: NodeLoad = self.scenario.pools[node.pool].allocatable.iter().map(|&(_, room)| room).collect();
        let (index, most_free) = (self.bins.len(), leading(&free));
        match self.blocks.last_mut().filter(|block| block.pool == node.pool && block.bins.len() < NODES_PER_BLOCK) {
            Some(block) => (block.bins.end, block.most_free) = (index + 1, larger(block.most_free, most_free)),
            None => self.blocks.push(Block { pool: node.pool, bins: index..index + 1, most_free }),
        }
        self.bins.push(PlannedNode { node, ready_at, free });
    }

    /// False if no bin of the pool has room for a pod of this size.
    pub fn may_hold(&self, pool: PoolId, size: &FitSize) -> bool {
        let mut blocks = self.blocks.iter().filter(|block| block.pool == pool && within(size, &block.most_free));
        blocks.any(|block| self.bins[block.bins.clone()].iter().any(|bin| within(size, &leading(&bin.free))))
    }

    /// Packs as many pods as possible onto the planned nodes of these pools, and then onto new nodes, the least
    /// wasteful pool first. `vacancy` gives the first id, from a given id on, for which a node may be ordered.
    pub fn pack(
        &mut self,
        pools: &[PoolId],
        filter: &NodeFilter,
        requests: &Resources,
        mut pods: u32,
        vacancy: impl Fn(NodeId) -> Option<NodeId>,
    ) -> PlannedPods {
        let specs = &self.scenario.pools;
        let loads = pools.iter().filter_map(|&pool| Some((pool, load_on(&specs[pool].allocatable, requests)?)));
        let (mut loads, mut packed): (Vec<_>, PlannedPods) = (loads.collect(), Vec::new());
        for block in &mut self.blocks {
            let load =
                loads.iter().find(|(pool, load)| *pool == block.pool && within(&leading(load), &block.most_free));
            let Some((_, load)) = load else { continue };
            let mut most_free = FitSize::default();
            for index in block.bins.clone() {
                let bin = &mut self.bins[index];
                if filter.passes(bin.node)
                    && let taken @ 1.. = bin.fill(load, pods)
                {
                    packed.push((index, taken));
                    pods -= taken;
                }
                if pods == 0 {
                    return packed;
                }
                most_free = larger(most_free, leading(&bin.free));
            }
            block.most_free = most_free;
        }
        let waste = |(pool, load): &(PoolId, NodeLoad)| waste(&specs[*pool], load, requests, pods);
        loads.shared_sort_by(|a, b| waste(a).total_cmp(&waste(b)));
        for (pool, load) in loads {
            // A pool's new nodes are planned in rising order.
            let last =
                self.bins.iter().rev().take_while(|bin| bin.ready_at.is_none()).find(|bin| bin.node.pool == pool);
            let mut index = last.map_or(0, |bin| bin.node.index + 1);
            while let Some(node) = (pods > 0).then(|| vacancy(NodeId { pool, index })).flatten() {
                index = node.index + 1;
                if !filter.passes(node) {
                    continue;
                }
                self.add(node, None);
                let last = self.bins.len() - 1;
                let taken = self.bins[last].fill(&load, pods);
                packed.push((last, taken));
                pods -= taken;
            }
        }
        packed
    }
}

fn larger(one: FitSize, other: FitSize) -> FitSize {
    std::array::from_fn(|d| one[d].max(other[d]))
}

/// The share of resources left free on the nodes of this pool that `pods` pods would need, averaged over resources.
fn waste(pool: &Pool, load: &NodeLoad, requests: &Resources, pods: u32) -> f64 {
    let nodes = u64::from(pods).div_ceil(pods_per_node(pool, requests).max(1)).max(1);
    let rooms = load.iter().zip(&pool.allocatable).filter(|(_, (_, room))| *room > Amount::ZERO);
    let used: Vec<f64> = rooms.map(|(need, (_, room))| need.times(pods).0 as f64 / room.0 as f64).collect();
    1.0 - used.iter().sum::<f64>() / nodes as f64 / used.len().max(1) as f64
}
