//! Finds the node that a pod goes to, and what is free on the nodes that it may go to.

use super::Nodes;
use super::groups::GroupId;
use super::load::{holds, load_on};
use crate::cluster::kube_scheduler::node_filter::NodeFilter;
use crate::cluster::kube_scheduler::score::{Cost, Scorer};
use crate::engine::FitSize;
use crate::model::{Amount, NodeId, PoolId, ResourceId, Resources};

impl Nodes {
    /// False if no node of the group has room for a pod of this size.
    pub fn may_hold(&self, group: GroupId, size: &FitSize) -> bool {
        let group = &self.groups.all[group];
        match &self.groups.all[group.indexed_by].index {
            Some(index) => index.may_hold(size),
            None => group.pools.iter().any(|&pool| self.pools[pool].may_hold(size)),
        }
    }

    /// Lowers `best` to the preferred node of the group that passes the filter and has room.
    #[inline]
    pub fn find_in(&self, best: &mut Option<(Cost, NodeId)>, id: GroupId, load: &[Amount], filter: &NodeFilter) {
        let group = &self.groups.all[id];
        let offer = |pool: PoolId| {
            let (cost, index) = self.pools[pool].best_for(load, &|index| filter.passes(NodeId { pool, index }))?;
            Some((cost, NodeId { pool, index }))
        };
        if let Some(index) = &self.groups.all[group.indexed_by].index {
            let offer = |pool| if group.indexed_by == id || group.contains(pool) { offer(pool) } else { None };
            return index.improve(best, &self.pools[group.pools[0]], load, &offer);
        }
        for offer in group.pools.iter().filter_map(|&pool| offer(pool)) {
            *best = Some(best.map_or(offer, |best| best.min(offer)));
        }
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
            let (cost, index) = self.pools[pool].best_for(&load, &|index| is_allowed(NodeId { pool, index }))?;
            Some((rank, cost, NodeId { pool, index }))
        });
        offers.min().map(|(.., node)| node)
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

    /// Adds to `total` what is free on those nodes of the group that pass the filter and could hold `load` if empty.
    pub fn add_free_in(&self, total: &mut Resources, group: GroupId, load: &[Amount], filter: &NodeFilter) {
        let group = &self.groups.all[group];
        if let Some(index) = group.index.as_ref().filter(|_| filter.is_empty() && holds(&group.smallest, load)) {
            return add(total, &group.smallest, |d| clamped(index.free[d]));
        }
        for &pool in group.pools.iter().filter(|&&pool| holds(&self.pools[pool].allocatable, load)) {
            self.add_free_of(total, pool, filter);
        }
    }

    /// Adds to `total` what is free on those nodes of the pool that pass the filter.
    pub fn add_free_of(&self, total: &mut Resources, id: PoolId, filter: &NodeFilter) {
        let pool = &self.pools[id];
        if filter.passes_all(id) {
            return add(total, &pool.allocatable, |d| clamped(pool.free[d]));
        }
        let counts = |&index: &u32| pool.takes_pods(index) && filter.passes(NodeId { pool: id, index });
        add(total, &pool.allocatable, |d| (0..pool.count).filter(counts).map(|index| pool.free_on(index, d)).sum());
    }
}

fn clamped(total: i128) -> Amount {
    i64::try_from(total).map_or(Amount::UNLIMITED, Amount)
}

fn add(total: &mut Resources, allocatable: &Resources, amount: impl Fn(usize) -> Amount) {
    for (d, &(resource, _)) in allocatable.iter().enumerate() {
        *amount_in(total, resource) += amount(d);
    }
}

/// The amount of the resource, which is added as zero if it is not listed.
#[inline]
pub fn amount_in(amounts: &mut Resources, resource: ResourceId) -> &mut Amount {
    let at = amounts.iter().take_while(|(each, _)| *each < resource).count();
    if amounts.get(at).is_none_or(|(each, _)| *each != resource) {
        amounts.insert(at, (resource, Amount::ZERO));
    }
    &mut amounts[at].1
}
