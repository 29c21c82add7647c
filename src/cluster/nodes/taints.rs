//! The taints that scripted events have put on single nodes, cordons included.

use std::collections::BTreeSet;

use crate::cluster::job_controller::gang::PodBatch;
use crate::cluster::kube_scheduler::node_filter::{NodeFilter, tolerations};
use crate::model::{Duration, Flavor, NodeId, NodeTaint, PodSet, TaintEffect, Time};
use crate::runtime::{ClusterTask, Runtime};

/// How long a pod without a toleration of its own stays on a node that is not ready or unreachable.
const DEFAULT_TOLERATION: Duration = Duration::SECOND.times(300);

/// How long after a change to a pod Kueue reconciles the pod's node.
const POD_BATCH: Duration = Duration(100);

pub struct ActiveTaint {
    pub spec: NodeTaint,
    pub since: Time,
    pub until: Time,
}

#[derive(Default)]
pub struct NodeTaints {
    /// Sorted by node.
    active: Vec<ActiveTaint>,
    /// The nodes for which a change to a pod has scheduled a `ClusterTask::SyncNode`.
    pub syncs_due: BTreeSet<NodeId>,
    /// The time of the latest `ClusterTask::TolerationOver` to be scheduled.
    pub next_eviction: Option<Time>,
}

impl ActiveTaint {
    /// How long the pod may stay on the node. `NEVER` if the taint does not evict it.
    pub fn grace(&self, pods: &PodSet, flavors: &[&Flavor]) -> Duration {
        match self.spec.taint.toleration(tolerations(pods, flavors.iter().copied())) {
            _ if self.spec.taint.effect != TaintEffect::NoExecute => Duration::NEVER,
            Some(toleration) => {
                toleration.seconds.map_or(Duration::NEVER, |seconds| Duration(i64::from(seconds) * 1000))
            }
            None if self.spec.is_tolerated_by_default => DEFAULT_TOLERATION,
            None => Duration::ZERO,
        }
    }

    fn is_tolerated(&self, pods: &PodSet, flavors: &[&Flavor]) -> bool {
        self.spec.is_tolerated_by_default || self.spec.taint.is_tolerated(tolerations(pods, flavors.iter().copied()))
    }

    fn is_preference(&self) -> bool {
        self.spec.taint.effect == TaintEffect::PreferNoSchedule
    }
}

impl NodeTaints {
    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    pub fn all(&self) -> &[ActiveTaint] {
        &self.active
    }

    pub fn on(&self, node: NodeId) -> &[ActiveTaint] {
        let first = self.active.partition_point(|each| each.spec.node < node);
        &self.active[first..self.active.partition_point(|each| each.spec.node <= node)]
    }

    pub fn add(&mut self, taint: ActiveTaint) {
        self.active.insert(self.active.partition_point(|each| each.spec.node <= taint.spec.node), taint);
    }

    pub fn remove_ended(&mut self, now: Time) {
        self.active.retain(|each| each.until > now);
    }

    /// Whether a taint keeps these pods off the node.
    #[inline]
    pub fn repel(&self, node: NodeId, pods: &PodSet, flavors: &[&Flavor]) -> bool {
        !self.is_empty() && self.on(node).iter().any(|each| !each.is_preference() && !each.is_tolerated(pods, flavors))
    }

    /// Gives the filter the nodes whose taints these pods do not tolerate.
    pub fn apply_to(&self, filter: &mut NodeFilter, pods: &PodSet, flavors: &[&Flavor]) {
        filter.tainted.clear();
        filter.avoided.clear();
        for each in self.active.iter().filter(|each| !each.is_tolerated(pods, flavors)) {
            if each.is_preference() { &mut filter.avoided } else { &mut filter.tainted }.push(each.spec.node);
        }
    }

    /// Has Kueue reconcile the tainted nodes on which these pods end.
    #[inline(always)]
    pub fn pods_end(&mut self, rt: &mut Runtime, pods: &[PodBatch]) {
        if !self.is_empty() {
            pods.iter().filter_map(|pod| pod.node).for_each(|node| self.pod_changed(rt, node.id()));
        }
    }

    #[cold]
    pub fn pod_changed(&mut self, rt: &mut Runtime, node: NodeId) {
        if !rt.scenario.topologies.is_empty() && !self.on(node).is_empty() && self.syncs_due.insert(node) {
            rt.at(rt.now() + POD_BATCH, ClusterTask::SyncNode(node));
        }
    }
}
