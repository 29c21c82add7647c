//! Which pods are on which node, terminating ones included.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::gang::{Gang, Pods};
use super::nodes::NodeRef;
use crate::model::{NodeId, Time, WorkloadId};
use crate::runtime::Runtime;

#[derive(Clone, Copy)]
pub struct Tenant {
    pub workload: WorkloadId,
    pub pod: Pods,
    pub priority: i32,
    /// Set once it is terminating.
    pub leaves: Option<Time>,
}

type Key = (NodeId, WorkloadId, u32);

#[derive(Default)]
pub struct Tenants {
    all: BTreeMap<Key, Tenant>,
    /// How many have each priority.
    priorities: BTreeMap<i32, usize>,
}

fn key(workload: WorkloadId, pod: &Pods) -> Option<Key> {
    pod.node.map(|node| (node.id(), workload, pod.serial))
}

impl Tenants {
    /// Gives a waiting pod of the gang the node that was taken for it.
    pub fn bind(&mut self, rt: &mut Runtime, gang: &mut Gang, set: usize, node: NodeRef, bound_at: Time) {
        gang.placed(rt, set, 1, Some(node), bound_at);
        let (workload, pod) = (gang.workload, gang.pods[gang.pods.len() - 1]);
        let priority = rt.scenario.behaviour_of(workload).pod_priority.value;
        self.all.insert((node.id(), workload, pod.serial), Tenant { workload, pod, priority, leaves: None });
        *self.priorities.entry(priority).or_default() += 1;
    }

    pub fn remove(&mut self, workload: WorkloadId, pod: &Pods) {
        if let Some(tenant) = key(workload, pod).and_then(|key| self.all.remove(&key)) {
            self.priorities.entry(tenant.priority).and_modify(|count| *count -= 1);
        }
    }

    pub fn give_notice(&mut self, workload: WorkloadId, pod: &Pods, leaves: Time) {
        if let Some(tenant) = key(workload, pod).and_then(|key| self.all.get_mut(&key)) {
            tenant.leaves = Some(leaves);
        }
    }

    /// Node by node.
    pub fn on(&self, nodes: RangeInclusive<NodeId>) -> impl Iterator<Item = (NodeId, &Tenant)> {
        let keys = (*nodes.start(), WorkloadId(0), 0)..=(*nodes.end(), WorkloadId(u32::MAX), u32::MAX);
        self.all.range(keys).map(|(&(node, ..), tenant)| (node, tenant))
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn any_below(&self, priority: i32) -> bool {
        self.priorities.range(..priority).any(|(_, &count)| count > 0)
    }
}
