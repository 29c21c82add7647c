//! Which pods are on which node, terminating ones included.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::NodeRef;
use crate::cluster::job_controller::gang::PodBatch;
use crate::model::{Decisions, JobId, NodeId, Note, PoolId, Scenario, Table, Time};
use crate::runtime::Runtime;

#[derive(Clone, Copy)]
pub struct BoundPod {
    pub workload: JobId,
    pub pod: PodBatch,
    pub priority: i32,
    /// When the pod leaves its node; `None` until the pod is terminating.
    pub leaves: Option<Time>,
}

/// The pods on one node, by workload and pod serial.
type OnNode = BTreeMap<(JobId, u32), BoundPod>;

pub struct PodsByNode {
    /// By pool and node index, up to the highest index that has had a pod.
    pools: Table<PoolId, Vec<OnNode>>,
    /// How many bound pods have each priority.
    priorities: BTreeMap<i32, usize>,
}

impl PodsByNode {
    pub fn new(scenario: &Scenario) -> PodsByNode {
        PodsByNode { pools: Table::filled(scenario.pools.len(), Vec::new), priorities: BTreeMap::new() }
    }

    fn beside(&mut self, pod: &PodBatch) -> Option<&mut OnNode> {
        pod.node.and_then(|node| self.pools[node.pool].get_mut(node.index as usize))
    }

    pub fn add(&mut self, rt: &mut Runtime, workload: JobId, node: NodeRef, pod: PodBatch) {
        let priority = rt.scenario.behaviour_of(workload).pod_priority.value;
        let (nodes, index) = (&mut self.pools[node.pool], node.index as usize);
        if nodes.len() <= index {
            nodes.resize_with(index + 1, OnNode::new);
        }
        nodes[index].insert((workload, pod.serial), BoundPod { workload, pod, priority, leaves: None });
        *self.priorities.entry(priority).or_default() += 1;
        report(rt, workload, &pod, 1);
    }

    #[inline]
    pub fn remove(&mut self, rt: &mut Runtime, workload: JobId, pod: &PodBatch) {
        if let Some(bound_pod) = self.beside(pod).and_then(|node| node.remove(&(workload, pod.serial))) {
            self.priorities.entry(bound_pod.priority).and_modify(|count| *count -= 1);
            report(rt, workload, pod, -1);
        }
    }

    /// Marks the pod as terminating until `leaves`.
    pub fn give_notice(&mut self, workload: JobId, pod: &PodBatch, leaves: Time) {
        if let Some(bound_pod) = self.beside(pod).and_then(|node| node.get_mut(&(workload, pod.serial))) {
            bound_pod.leaves = Some(leaves);
        }
    }

    /// The pods on a range of nodes, which must be of one pool, node by node.
    pub fn on(&self, nodes: RangeInclusive<NodeId>) -> impl Iterator<Item = (NodeId, &BoundPod)> {
        let NodeId { pool, index: first } = *nodes.start();
        let places = (first..=nodes.end().index).zip(self.pools[pool].iter().skip(first as usize));
        places.flat_map(move |(index, pods_by_node)| {
            pods_by_node.values().map(move |bound_pod| (NodeId { pool, index }, bound_pod))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.priorities.values().all(|&count| count == 0)
    }

    pub fn any_below(&self, priority: i32) -> bool {
        self.priorities.iter().take_while(|(each, _)| **each < priority).any(|(_, &count)| count > 0)
    }
}

fn report(rt: &mut Runtime, workload: JobId, pod: &PodBatch, pods: i32) {
    if let (Decisions::About(_), Some(node)) = (rt.wants.decisions, pod.node) {
        rt.note(Note::NodeHeld { workload, set: pod.set as usize, node: node.id(), is_assigned: node.assigned, pods });
    }
}
