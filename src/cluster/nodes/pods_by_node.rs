//! Which pods are on which node, terminating ones included.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::NodeRef;
use crate::cluster::job_controller::gang::PodBatch;
use crate::model::{Decisions, JobId, NodeId, Note, PoolId, Scenario, SharedSort, Table, Time};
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
type OnNode = FxHashMap<(JobId, u32), BoundPod>;

pub struct PodsByNode {
    /// By pool and node index, up to the highest index that has had a pod.
    pools: Table<PoolId, Vec<OnNode>>,
    /// The priorities of the bound pods in ascending order, each with its number of pods.
    priorities: Vec<(i32, usize)>,
}

impl PodsByNode {
    pub fn new(scenario: &Scenario) -> PodsByNode {
        PodsByNode { pools: Table::filled(scenario.pools.len(), Vec::new), priorities: Vec::new() }
    }

    fn beside(&mut self, pod: &PodBatch) -> Option<&mut OnNode> {
        pod.node.and_then(|node| self.pools[node.pool].get_mut(node.index as usize))
    }

    pub fn add(&mut self, rt: &mut Runtime, workload: JobId, node: NodeRef, pod: PodBatch) {
        let priority = rt.scenario.behaviour_of(workload).pod_priority.value;
        let (nodes, index) = (&mut self.pools[node.pool], node.index as usize);
        if nodes.len() <= index {
            nodes.resize_with(index + 1, OnNode::default);
        }
        nodes[index].insert((workload, pod.serial), BoundPod { workload, pod, priority, leaves: None });
        match self.priorities.binary_search_by_key(&priority, |&(each, _)| each) {
            Ok(at) => self.priorities[at].1 += 1,
            Err(at) => self.priorities.insert(at, (priority, 1)),
        }
        report(rt, workload, &pod, 1);
    }

    #[inline]
    pub fn remove(&mut self, rt: &mut Runtime, workload: JobId, pod: &PodBatch) {
        if let Some(bound_pod) = self.beside(pod).and_then(|node| node.remove(&(workload, pod.serial))) {
            let at = self.priorities.partition_point(|&(each, _)| each < bound_pod.priority);
            self.priorities[at].1 -= 1;
            if self.priorities[at].1 == 0 {
                self.priorities.remove(at);
            }
            report(rt, workload, pod, -1);
        }
    }

    /// Marks the pod as terminating until `leaves`.
    pub fn give_notice(&mut self, workload: JobId, pod: &PodBatch, leaves: Time) {
        if let Some(bound_pod) = self.beside(pod).and_then(|node| node.get_mut(&(workload, pod.serial))) {
            bound_pod.leaves = Some(leaves);
        }
    }

    /// The pods on a range of nodes, which must be of one pool, by node, workload and serial.
    pub fn on(&self, nodes: RangeInclusive<NodeId>) -> Vec<BoundPod> {
        let NodeId { pool, index: first } = *nodes.start();
        let mut pods = Vec::new();
        for (_, on_node) in (first..=nodes.end().index).zip(self.pools[pool].iter().skip(first as usize)) {
            let before = pods.len();
            pods.extend(on_node.values().copied());
            pods[before..].shared_sort_by_key(|bound_pod| (bound_pod.workload, bound_pod.pod.serial));
        }
        pods
    }

    /// The pods on the node, in no order.
    pub fn on_node(&self, node: NodeId) -> impl Iterator<Item = &BoundPod> {
        self.pools[node.pool].get(node.index as usize).into_iter().flat_map(OnNode::values)
    }

    pub fn is_empty(&self) -> bool {
        self.priorities.is_empty()
    }

    pub fn any_below(&self, priority: i32) -> bool {
        self.priorities.first().is_some_and(|&(lowest, _)| lowest < priority)
    }
}

fn report(rt: &mut Runtime, workload: JobId, pod: &PodBatch, pods: i32) {
    if let (Decisions::About(_) | Decisions::All, Some(node)) = (rt.wants.decisions, pod.node) {
        rt.note(Note::NodeHeld { workload, set: pod.set as usize, node: node.id(), is_assigned: node.assigned, pods });
    }
}
