//! kube-scheduler makes room for a pod by deleting pods of a lower PriorityClass, without Kueue's knowledge
//! (`pkg/scheduler/framework/plugins/defaultpreemption` of Kubernetes).

use std::cmp::Reverse;

use super::unplaced::FirstInLine;
use crate::cluster::Cluster;
use crate::cluster::nodes::NodeRef;
use crate::cluster::nodes::pods_by_node::BoundPod;
use crate::model::{JobId, NodeId, Note, PodPriority, Resources, Time};
use crate::runtime::Runtime;

/// Ranks a node's victims; the node with the lowest rank is chosen. `victims` has the most important pod first.
fn harm(victims: &[BoundPod]) -> impl Ord + use<> {
    let sum: i64 = victims.iter().map(|victim| i64::from(victim.priority) - i64::from(i32::MIN)).sum();
    let first = victims.first();
    (first.map(|first| first.priority), sum, victims.len(), first.map(|first| Reverse(first.pod.bound_at)))
}

impl<'a> Cluster<'a> {
    /// The next queued pod after `past`, whether or not it fits, if some bound pod has a lower priority.
    pub fn next_preemptor(&self, past: Option<FirstInLine>) -> Option<FirstInLine> {
        if !self.pods_by_node.any_below(self.highest_pod_priority) {
            return None;
        }
        let priority = |front: &FirstInLine| self.scenario.behaviour_of(front.member.0).pod_priority.value;
        self.unplaced.next_front(past, |_, _| true).filter(|front| self.pods_by_node.any_below(priority(front)))
    }

    /// Preempts pods to make room for `front`. Returns the node, on which the room is taken at once, and the time at
    /// which the victims have left.
    pub fn preempt_for(&mut self, rt: &mut Runtime, front: FirstInLine) -> Option<(NodeRef, Time)> {
        let (workload, set) = front.member;
        let PodPriority { value: priority, preempts } = self.scenario.behaviour_of(workload).pod_priority;
        if !preempts || !self.pods_by_node.any_below(priority) {
            return None;
        }
        let requests = self.requests_of(workload, set);
        let kind = &self.unplaced.kinds[front.kind];
        let pools = kind.pools.iter();
        let pods_by_node = pools
            .flat_map(|&(pool, _)| self.pods_by_node.on(NodeId { pool, index: 0 }..=NodeId { pool, index: u32::MAX }));
        let mut lower: Vec<_> = pods_by_node
            .filter(|&(node, bound_pod)| bound_pod.priority < priority && kind.filter.passes(node))
            .collect();
        lower.sort_by_key(|&(node, bound_pod)| (node, Reverse(bound_pod.priority), bound_pod.pod.bound_at));
        let choices = lower.chunk_by(|a, b| a.0 == b.0).filter_map(|pods_by_node| {
            let loads = pods_by_node
                .iter()
                .map(|(_, bound_pod)| self.requests_of(bound_pod.workload, bound_pod.pod.set as usize));
            let in_the_way = self.nodes.in_the_way(pods_by_node[0].0, requests, loads)?;
            Some((pods_by_node[0].0, in_the_way.into_iter().map(|index| *pods_by_node[index].1).collect::<Vec<_>>()))
        });
        let (node, victims) = choices.min_by_key(|(_, victims)| harm(victims))?;
        let leaves =
            victims.iter().map(|victim| victim.leaves.unwrap_or_else(|| self.delete_pod(rt, victim, workload)));
        let free_at = leaves.max().unwrap_or(rt.now());
        self.nodes.occupy(node, requests, false).map(|node| (node, free_at))
    }

    /// Deletes a victim, which its Job counts as failed at once. Returns when the victim has left its node.
    fn delete_pod(&mut self, rt: &mut Runtime, victim: &BoundPod, by: JobId) -> Time {
        rt.note(Note::PodPreempted { workload: victim.workload, by });
        let pods = self.gangs[victim.workload].lose_pods(rt, rt.now(), |pod| pod.serial == victim.pod.serial);
        self.terminate(rt, victim.workload, pods)
    }

    pub fn requests_of(&self, workload: JobId, set: usize) -> &'a Resources {
        &self.scenario.shape_of(workload).pod_sets[set].requests
    }
}
