//! kube-scheduler makes room for a pod by deleting pods of a lower PriorityClass, without Kueue's knowledge
//! (`pkg/scheduler/framework/plugins/defaultpreemption` of Kubernetes).

use std::cmp::Reverse;

use super::KubeScheduler;
use super::unplaced::FirstInLine;
use super::victims::Harm;
use crate::cluster::nodes::leading;
use crate::cluster::nodes::pods_by_node::BoundPod;
use crate::engine::FitSize;
use crate::model::{NodeId, PodPriority, Resources, SharedSort};

/// While at most so many kinds of pods wait, trying each costs less than keeping the index of victims up to date.
const FEW_KINDS: usize = 8;

/// The pods that must leave a node for a pending pod. Their Jobs count them as failed at once.
pub struct PodPreemption {
    pub front: FirstInLine,
    pub node: NodeId,
    pub victims: Vec<BoundPod>,
}

impl KubeScheduler<'_, '_> {
    /// The next queued pod after `past` that may fit a node, at once or after a preemption.
    pub fn next_to_try(&mut self, past: Option<FirstInLine>) -> Option<FirstInLine> {
        let unplaced = &self.pending.unplaced;
        if unplaced.kinds_in_line() <= 1 || self.scenario.pools.is_empty() {
            return unplaced.next_in_groups(past, &|_, _| true);
        }
        if self.nodes.pods.any_below(self.pending.highest_priority) {
            let next = unplaced.next_in_groups(past, &|_, _| true)?;
            let priority = self.scenario.behaviour_of(next.member.0).pod_priority.value;
            if self.nodes.pods.any_below(priority) {
                return if unplaced.kinds_in_line() <= FEW_KINDS {
                    Some(next)
                } else {
                    self.next_preemptor(past, priority)
                };
            }
        }
        unplaced.next_in_groups(past, &|group, size| self.nodes.may_hold(group, size))
    }

    /// Like `next_to_try`, where no pod after `past` has more than this priority.
    fn next_preemptor(&mut self, past: Option<FirstInLine>, priority: i32) -> Option<FirstInLine> {
        self.pending.victims.update(self.scenario, self.nodes, self.pending.highest_priority);
        for &group in self.pending.unplaced.groups_in_line() {
            self.pending.victims.include(self.nodes, group);
        }
        self.pending.unplaced.next_in_groups(past, &|group, size: &FitSize| {
            let mut has_victims = false;
            self.pending.victims.visit(self.nodes, group, size, &mut |(harm, _)| {
                has_victims = harm.priority < priority;
                true
            });
            has_victims || self.nodes.may_hold(group, size)
        })
    }

    /// The least harmful way to make room for `front`, which fits no node as it is.
    pub fn preemption_for(&mut self, front: FirstInLine) -> Option<PodPreemption> {
        let (workload, set) = front.member;
        let PodPriority { value: priority, preempts } = self.scenario.behaviour_of(workload).pod_priority;
        if !preempts || !self.nodes.pods.any_below(priority) {
            return None;
        }
        self.pending.victims.update(self.scenario, self.nodes, self.pending.highest_priority);
        let (requests, kind) = (self.scenario.requests_of(workload, set), &self.pending.unplaced.kinds[front.kind]);
        let mut best: Option<((Harm, NodeId), Vec<BoundPod>)> = None;
        for group in &kind.groups {
            self.pending.victims.include(self.nodes, group.id);
            self.pending.victims.visit(self.nodes, group.id, &leading(&group.load), &mut |&(least, node)| {
                if least.priority >= priority || best.as_ref().is_some_and(|(best, _)| *best <= (least, node)) {
                    return true;
                }
                if self.nodes.groups.all[group.id].contains(node.pool)
                    && kind.filter.passes(node)
                    && let Some(victims) = self.victims_on(node, priority, requests)
                    && let Some(harm) = Harm::of(&victims)
                    && best.as_ref().is_none_or(|(best, _)| (harm, node) < *best)
                {
                    best = Some(((harm, node), victims));
                }
                false
            });
        }
        #[cfg(test)]
        self.compare_victims(front, priority, best.as_ref().map(|&(found, _)| found));
        best.map(|((_, node), victims)| PodPreemption { front, node, victims })
    }

    /// The pods below `priority` that must leave the node for a pod with `requests`, the most important first.
    pub(super) fn victims_on(&self, node: NodeId, priority: i32, requests: &Resources) -> Option<Vec<BoundPod>> {
        let mut lower = Vec::from_iter(self.nodes.pods.on_node(node).filter(|pod| pod.priority < priority));
        lower.shared_sort_by_key(|pod| (Reverse(pod.priority), pod.pod.bound_at, pod.workload, pod.pod.serial));
        let loads = lower.iter().map(|pod| self.scenario.requests_of(pod.workload, pod.pod.set as usize));
        Some(self.nodes.in_the_way(node, requests, loads)?.into_iter().map(|index| *lower[index]).collect())
    }
}
