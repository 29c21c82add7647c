//! The nodes on which a pod may run, by their labels and taints (kube-scheduler's NodeAffinity and TaintToleration).

use std::ops::Range;

use crate::cluster::nodes::pods_per_node;
use crate::model::{Flavor, NodeId, PodSet, Pool, PoolId, SharedSort, Toleration};

pub fn tolerations<'a>(
    set: &'a PodSet,
    flavors: impl Iterator<Item = &'a Flavor>,
) -> impl Iterator<Item = &'a Toleration> {
    let own = set.constraints.tolerations.iter().chain(&set.constraints.device_tolerations);
    own.chain(flavors.flat_map(|flavor| &flavor.tolerations))
}

/// Whether the labels and taints of that node of the pool allow a pod, with what its flavors add to it.
pub fn allows(pool: &Pool, index: u32, set: &PodSet, flavors: &[&Flavor]) -> bool {
    flavors.iter().all(|flavor| pool.has_labels(index, &flavor.labels))
        && set.constraints.accept_node_of(pool, index)
        && !pool.taints.iter().any(|taint| taint.repels(tolerations(set, flavors.iter().copied())))
}

/// Some of a pool's nodes, as ascending ranges of their numbers.
#[derive(Clone, Default)]
pub struct NodeSet(Vec<Range<u32>>);

impl NodeSet {
    /// The nodes of the pool that can run the pod when they are empty.
    pub fn suitable(pool: &Pool, set: &PodSet, flavors: &[&Flavor]) -> NodeSet {
        if pods_per_node(pool, &set.requests) == 0 { NodeSet::default() } else { NodeSet::allowed(pool, set, flavors) }
    }

    /// The nodes of the pool whose labels and taints allow the pod.
    pub fn allowed(pool: &Pool, set: &PodSet, flavors: &[&Flavor]) -> NodeSet {
        let mut nodes = NodeSet::default();
        let flavor_keys = flavors.iter().flat_map(|flavor| &flavor.labels).map(|&(key, _)| key);
        let mut keys = set.constraints.keys().chain(flavor_keys);
        if !keys.any(|key| pool.own_labels.iter().any(|(own, _)| *own == key)) {
            if allows(pool, 0, set, flavors) {
                nodes.0.push(0..u32::MAX);
            }
            return nodes;
        }
        for index in (0..pool.most).filter(|&index| allows(pool, index, set, flavors)) {
            match nodes.0.last_mut() {
                Some(last) if last.end == index => last.end += 1,
                _ => nodes.0.push(index..index + 1),
            }
        }
        nodes
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many of the pool's first `count` nodes are in the set.
    pub fn count_among(&self, count: u32) -> u32 {
        self.0.iter().map(|range| range.end.min(count).saturating_sub(range.start)).sum()
    }

    pub fn contains(&self, index: u32) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= index)).is_some_and(|range| range.contains(&index))
    }
}

/// The nodes that a pod may take, for each pool in which only some will do. Every node of an unlisted pool passes.
#[derive(Clone, Default)]
pub struct NodeFilter {
    pools: Vec<(PoolId, NodeSet)>,
    /// The nodes that scripted taints keep the pod off, in order.
    pub tainted: Vec<NodeId>,
    /// The nodes with a scripted PreferNoSchedule taint that the pod does not tolerate, in order.
    pub avoided: Vec<NodeId>,
}

impl NodeFilter {
    /// Pools must be given in ascending order.
    pub fn restrict(&mut self, pool: PoolId, nodes: NodeSet) {
        if nodes.count_among(u32::MAX) < u32::MAX {
            self.pools.push((pool, nodes));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty() && self.tainted.is_empty()
    }

    /// The filter that passes no avoided node either.
    #[cold]
    pub fn without_avoided(&self) -> NodeFilter {
        let mut tainted = [&self.tainted[..], &self.avoided].concat();
        tainted.shared_sort();
        NodeFilter { pools: self.pools.clone(), tainted, avoided: Vec::new() }
    }

    #[inline]
    fn nodes_of(&self, pool: PoolId) -> Option<&NodeSet> {
        self.pools.binary_search_by_key(&pool, |&(each, _)| each).ok().map(|at| &self.pools[at].1)
    }

    pub fn passes_all(&self, pool: PoolId) -> bool {
        self.nodes_of(pool).is_none() && self.tainted.iter().all(|node| node.pool != pool)
    }

    #[inline(always)]
    pub fn passes(&self, node: NodeId) -> bool {
        self.is_empty() || self.passes_each_rule(node)
    }

    fn passes_each_rule(&self, node: NodeId) -> bool {
        self.nodes_of(node.pool).is_none_or(|nodes| nodes.contains(node.index))
            && self.tainted.binary_search(&node).is_err()
    }
}
