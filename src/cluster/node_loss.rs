//! Removes and restores nodes, and fails the pods that ran on a removed node.

use std::ops::RangeInclusive;

use super::Cluster;
use super::autoscaler::NodeLoss;
use crate::model::{Duration, NodeChange, NodeId, PoolId, SharedSort, Time};
use crate::runtime::{ClusterTask, Runtime};

/// The time from the loss of a node until its pods fail and its Node object is deleted.
const NODE_GRACE: Duration = Duration::SECOND;

impl Cluster<'_> {
    /// Removes a node abruptly, as when a spot node is reclaimed. The node is back, empty, at `until`, except in a pool
    /// that autoscales, where the autoscaler orders any replacement.
    pub fn lose_node(&mut self, rt: &mut Runtime, node: NodeId, until: Time) {
        self.lose(rt, NodeLoss { node, change: NodeChange::Lost, until });
    }

    #[inline(never)]
    pub(super) fn lose(&mut self, rt: &mut Runtime, NodeLoss { node, change, until }: NodeLoss) {
        let until = if self.scenario.pools[node.pool].terms.autoscale.is_some() { Time::NEVER } else { until };
        self.nodes.lose(node, rt.now() + NODE_GRACE, until);
        self.lose_pods_on(rt, node..=node);
        self.autoscaler().follow_node(rt, node, change);
        rt.at(until, ClusterTask::NodeBack(node));
    }

    #[inline(never)]
    pub(super) fn node_back(&mut self, rt: &mut Runtime, node: NodeId) {
        self.nodes.restore(node, rt.now());
        self.autoscaler().follow_node(rt, node, NodeChange::Lost);
        self.autoscaler().room_appeared(rt);
    }

    pub fn scale(&mut self, rt: &mut Runtime, pool: PoolId, count: u32, drain: bool) {
        self.nodes.scale(pool, count, (!drain).then(|| rt.now() + NODE_GRACE));
        self.lose_pods_on(rt, NodeId { pool, index: count }..=NodeId { pool, index: u32::MAX });
        self.autoscaler().follow_pool(rt, pool);
        self.autoscaler().room_appeared(rt);
    }

    /// Takes away the pods of every node in the range that is gone.
    fn lose_pods_on(&mut self, rt: &mut Runtime, nodes: RangeInclusive<NodeId>) {
        let mut lost = self.nodes.pods.on(nodes);
        lost.retain(|bound_pod| self.nodes.is_gone(bound_pod.pod.node));
        for bound_pod in lost.iter() {
            self.nodes.pods.remove(rt, bound_pod.workload, &bound_pod.pod);
        }
        lost.retain(|bound_pod| bound_pod.leaves.is_none());
        lost.shared_sort_by_key(|bound_pod| bound_pod.workload);
        lost.dedup_by_key(|bound_pod| bound_pod.workload);
        for bound_pod in lost {
            self.job_controller.gangs[bound_pod.workload]
                .lose_pods(rt, rt.now() + NODE_GRACE, |pods| self.nodes.is_gone(pods.node));
        }
        self.kube_scheduler().review_scattered_if_any(rt);
        if self.nodes.events.has_deletions() {
            rt.at(rt.now() + NODE_GRACE, ClusterTask::DeleteNodes);
        }
    }
}
