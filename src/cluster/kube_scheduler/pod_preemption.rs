//! kube-scheduler makes room for a pod by deleting pods of a lower PriorityClass, without Kueue's knowledge
//! (`pkg/scheduler/framework/plugins/defaultpreemption` of Kubernetes).

use std::cmp::Reverse;

use super::KubeScheduler;
use super::unplaced::FirstInLine;
use crate::cluster::nodes::pods_by_node::BoundPod;
use crate::model::{NodeId, PodPriority};

/// The pods that must leave a node for a pending pod. Their Jobs count them as failed at once.
pub struct PodPreemption {
    pub front: FirstInLine,
    pub node: NodeId,
    pub victims: Vec<BoundPod>,
}

/// Ranks a node's victims; the node with the lowest rank is chosen. `victims` has the most important pod first.
fn harm(victims: &[BoundPod]) -> impl Ord + use<> {
    let sum: i64 = victims.iter().map(|victim| i64::from(victim.priority) - i64::from(i32::MIN)).sum();
    let first = victims.first();
    (first.map(|first| first.priority), sum, victims.len(), first.map(|first| Reverse(first.pod.bound_at)))
}

impl KubeScheduler<'_, '_> {
    /// The next queued pod after `past`, whether or not it fits, if some bound pod has a lower priority.
    pub fn next_preemptor(&self, past: Option<FirstInLine>) -> Option<FirstInLine> {
        if !self.nodes.pods.any_below(self.pending.highest_priority) {
            return None;
        }
        let priority = |front: &FirstInLine| self.scenario.behaviour_of(front.member.0).pod_priority.value;
        self.pending.unplaced.next_front(past, |_, _| true).filter(|front| self.nodes.pods.any_below(priority(front)))
    }

    /// The least harmful way to make room for `front`.
    pub fn preemption_for(&self, front: FirstInLine) -> Option<PodPreemption> {
        let (workload, set) = front.member;
        let PodPriority { value: priority, preempts } = self.scenario.behaviour_of(workload).pod_priority;
        if !preempts || !self.nodes.pods.any_below(priority) {
            return None;
        }
        let requests = self.scenario.requests_of(workload, set);
        let kind = &self.pending.unplaced.kinds[front.kind];
        let pools = kind.pools.iter();
        let pods_by_node = pools
            .flat_map(|&(pool, _)| self.nodes.pods.on(NodeId { pool, index: 0 }..=NodeId { pool, index: u32::MAX }));
        let mut lower: Vec<_> = pods_by_node
            .filter(|&(node, bound_pod)| bound_pod.priority < priority && kind.filter.passes(node))
            .collect();
        lower.sort_by_key(|&(node, bound_pod)| (node, Reverse(bound_pod.priority), bound_pod.pod.bound_at));
        let choices = lower.chunk_by(|a, b| a.0 == b.0).filter_map(|pods_by_node| {
            let loads = pods_by_node
                .iter()
                .map(|(_, bound_pod)| self.scenario.requests_of(bound_pod.workload, bound_pod.pod.set as usize));
            let in_the_way = self.nodes.in_the_way(pods_by_node[0].0, requests, loads)?;
            Some((pods_by_node[0].0, in_the_way.into_iter().map(|index| *pods_by_node[index].1).collect::<Vec<_>>()))
        });
        let (node, victims) = choices.min_by_key(|(_, victims)| harm(victims))?;
        Some(PodPreemption { front, node, victims })
    }
}
