//! kube-scheduler's pass over the pods that wait for a node.

use super::KubeScheduler;
use super::node_filter::NodeFilter;
use super::pod_preemption::PodPreemption;
use super::unplaced::{FirstInLine, KindId, UnplacedKind};
use crate::cluster::nodes::NodeRef;
use crate::model::{JobId, Time};
use crate::runtime::Runtime;

impl KubeScheduler<'_, '_> {
    /// Adds a gang's pending pods to kube-scheduler's queue. Pods with a topology assignment are gated instead.
    pub fn offer(&mut self, rt: &mut Runtime, workload: JobId) {
        self.gate(rt, workload);
        let mut turn = self.gangs[workload].turn;
        for set in 0..self.gangs[workload].waiting.len() {
            let pods = self.gangs[workload].waiting[set].pods;
            if pods > 0 && self.gangs[workload].assignment_of(self.scenario, set).is_none() {
                let kind = self.kind_of(workload, set, &self.gangs[workload].admission.clone());
                self.gangs[workload].waiting[set].line = Some(kind);
                self.pending.unplaced.set_turn(kind, (workload, set), Some(turn));
                turn = turn.after(pods);
            }
        }
    }

    pub fn withdraw(&mut self, rt: &mut Runtime, workload: JobId) {
        for (set, waiting) in self.gangs[workload].waiting.iter_mut().enumerate() {
            if let Some(kind) = waiting.line.take() {
                self.pending.unplaced.set_turn(kind, (workload, set), None);
            }
        }
        self.review_scattered_if_any(rt);
    }

    /// Tries the pending pods after `past`, by priority and then oldest first, until one must preempt. No pod is tried
    /// twice: freed room brings another pass.
    pub fn place_until_preemption(
        &mut self,
        rt: &mut Runtime,
        past: &mut Option<FirstInLine>,
    ) -> Option<PodPreemption> {
        let has_nodes = !self.scenario.pools.is_empty();
        loop {
            let front = self.next_to_try(*past)?;
            *past = Some(front);
            let (workload, set) = front.member;
            if self.is_stocked_out(front.kind) {
                continue;
            } else if !has_nodes {
                let gang = &mut self.gangs[workload];
                gang.placed(rt, set, gang.waiting[set].pods, None, rt.now());
                self.leave_line(front);
            } else if let Some(node) = self.take_node(front.member, front.kind) {
                self.nodes.bind(rt, &mut self.gangs[workload], set, node, rt.now());
                self.leave_line(front);
            } else if let Some(preemption) = self.preemption_for(front) {
                return Some(preemption);
            }
        }
    }

    /// Binds a pod whose victims are deleted. It takes the room at once, and starts when they have left.
    pub fn bind_preemptor(&mut self, rt: &mut Runtime, preemption: &PodPreemption, free_at: Time) {
        let (workload, set) = preemption.front.member;
        if let Some(node) = self.nodes.occupy(preemption.node, self.scenario.requests_of(workload, set), false) {
            self.nodes.bind(rt, &mut self.gangs[workload], set, node, free_at);
            self.leave_line(preemption.front);
        }
    }

    pub fn end_pass(&mut self, rt: &mut Runtime) {
        self.pending.pass_due = false;
        self.pending.unplaced.end_pass();
        self.pending.moved.sort_unstable();
        self.pending.moved.dedup();
        for workload in self.pending.moved.drain(..) {
            self.gangs[workload].review(rt);
        }
        self.review_scattered(rt);
    }

    /// Where a pool autoscales, a stockout stops only its growth.
    #[inline]
    pub fn is_stocked_out(&self, kind: KindId) -> bool {
        let (kind, pools) = (&self.pending.unplaced.kinds[kind], &self.scenario.pools);
        self.nodes.flavors.was_out(|flavor| kind.flavors.contains(&flavor))
            && !(self.pending.autoscales && kind.pools(pools).any(|pool| pools[pool].terms.autoscale.is_some()))
    }

    /// Takes room for one pod on the node that kube-scheduler prefers. A PreferNoSchedule taint outweighs any score.
    #[inline]
    pub fn take_node(&mut self, (workload, set): (JobId, usize), kind: KindId) -> Option<NodeRef> {
        let UnplacedKind { groups, filter, .. } = &self.pending.unplaced.kinds[kind];
        let find = |filter: &NodeFilter| {
            let (mut best, mut load): (_, &[_]) = (None, &[]);
            for (at, group) in groups.iter().enumerate() {
                if best.is_some() && groups[at - 1].aversion < group.aversion {
                    break;
                }
                let before = best;
                self.nodes.find_in(&mut best, group.id, &group.load, filter);
                if best != before {
                    load = &group.load;
                }
            }
            best.map(|(_, node)| (node, load))
        };
        let preferred = if filter.avoided.is_empty() { None } else { find(&filter.without_avoided()) };
        let (found, requests) = (preferred.or_else(|| find(filter)), self.scenario.requests_of(workload, set));
        #[cfg(test)]
        self.compare_node(kind, requests, found.map(|(node, _)| node));
        let (node, load) = found?;
        Some(self.nodes.occupy_with(node, load, requests, false))
    }

    /// Moves the pod set on to its next pod, now that the first has a node.
    fn leave_line(&mut self, FirstInLine { turn, member: (workload, set), kind }: FirstInLine) {
        let gang = &mut self.gangs[workload];
        let has_more = gang.waiting[set].pods > 0;
        gang.waiting[set].line.take_if(|_| !has_more);
        self.pending.unplaced.set_turn(kind, (workload, set), has_more.then(|| turn.after(1)));
        if self.pending.moved.last() != Some(&workload) {
            self.pending.moved.push(workload);
        }
    }
}
