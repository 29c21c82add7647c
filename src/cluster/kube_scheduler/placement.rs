//! kube-scheduler's pass over the pods that wait for a node.

use super::node_filter::{NodeFilter, NodeSet, tolerations};
use super::unplaced::{FirstInLine, Flavors, KindId, UnplacedGang};
use crate::cluster::Cluster;
use crate::cluster::nodes::{NodeRef, size_on};
use crate::engine::FitSize;
use crate::model::{Admission, JobId, Pool, PoolId, Time};
use crate::runtime::{ClusterTask, Runtime};

impl Cluster<'_> {
    pub fn create_pods(&mut self, rt: &mut Runtime, workload: JobId) {
        if self.scenario.pools.is_empty() && self.stockouts.is_empty() {
            let gang = &mut self.gangs[workload];
            for set in 0..gang.waiting.len() {
                gang.placed(rt, set, gang.waiting[set].pods, None, rt.now());
            }
            return gang.review(rt);
        }
        if self.gangs[workload].admission.topology.is_empty() {
            self.take_up_booking(rt, workload);
        }
        self.offer(rt, workload);
        self.cloud.look_again();
        self.ask_for_pass(rt);
    }

    pub fn ask_for_pass(&mut self, rt: &mut Runtime) {
        if !std::mem::replace(&mut self.unplaced.pass_due, true) {
            rt.at(rt.now(), ClusterTask::Place);
        }
    }

    /// Adds a gang's pending pods to kube-scheduler's queue. Pods with a topology assignment are gated instead.
    pub fn offer(&mut self, rt: &mut Runtime, workload: JobId) {
        self.gate(rt, workload);
        let mut turn = self.gangs[workload].turn;
        for set in 0..self.gangs[workload].waiting.len() {
            let pods = self.gangs[workload].waiting[set].pods;
            if pods > 0 && self.gangs[workload].assignment_of(self.scenario, set).is_none() {
                let kind = self.kind_of(workload, set, &self.gangs[workload].admission.clone());
                self.gangs[workload].waiting[set].line = Some(kind);
                self.unplaced.set_turn(kind, (workload, set), Some(turn));
                turn = turn.after(pods);
            }
        }
    }

    pub fn withdraw(&mut self, rt: &mut Runtime, workload: JobId) {
        for (set, waiting) in self.gangs[workload].waiting.iter_mut().enumerate() {
            if let Some(kind) = waiting.line.take() {
                self.unplaced.set_turn(kind, (workload, set), None);
            }
        }
        self.review_scattered_if_told(rt);
    }

    pub fn kind_of(&mut self, workload: JobId, set: usize, admission: &Admission) -> KindId {
        let mut flavors: Flavors = admission.pod_sets[set].flavors.iter().map(|each| each.flavor).collect();
        flavors.dedup();
        let shape = self.scenario.workloads[workload].shape;
        self.unplaced.kind_of((shape, set, self.scenario.behaviour_of(workload).pod_priority, flavors), |flavors| {
            if self.scenario.pools.is_empty() {
                return (vec![(PoolId(0), FitSize::default())], NodeFilter::default());
            }
            let specs: Vec<_> = flavors.iter().map(|&flavor| &self.flavors[flavor]).collect();
            let pods = &self.scenario.shapes[shape].pod_sets[set];
            let (mut pools, mut filter) = (Vec::new(), NodeFilter::default());
            for (id, pool) in self.scenario.pools.iter() {
                let nodes = NodeSet::suitable(pool, pods, &specs);
                if !nodes.is_empty()
                    && let Some(size) = size_on(pool, &pods.requests)
                {
                    pools.push((id, size));
                    filter.restrict(id, nodes);
                }
            }
            (pools, filter)
        })
    }

    /// Tries the pending pods, by priority and then oldest first. No pod is tried twice: freed room brings another
    /// pass.
    pub fn place(&mut self, rt: &mut Runtime) {
        if self.stockouts.extract_if(.., |(_, until)| *until <= rt.now()).count() > 0 {
            self.cloud.look_again();
        }
        let (mut past, mut moved, has_nodes) = (None, Vec::new(), !self.scenario.pools.is_empty());
        if !self.ungated.is_empty() {
            self.ignoring_reservations(rt, |cluster, rt| cluster.place_pinned(rt, &mut moved));
        }
        while let Some(front) = self
            .next_preemptor(past)
            .or_else(|| self.unplaced.next_front(past, |pool, size| !has_nodes || self.nodes.may_hold(pool, size)))
        {
            past = Some(front);
            if !self.is_stocked_out(front.kind) && self.place_front(rt, front) {
                moved.push(front.member.0);
            }
        }
        self.unplaced.end_pass();
        moved.sort_unstable();
        moved.dedup();
        for workload in moved {
            self.gangs[workload].review(rt);
        }
        self.review_scattered(rt);
        self.autoscale(rt);
    }

    /// Where a pool autoscales, a stockout stops only its growth.
    pub fn is_stocked_out(&self, kind: KindId) -> bool {
        let kind = &self.unplaced.kinds[kind];
        let autoscales = |&(pool, _): &(PoolId, FitSize)| self.scenario.pools[pool].terms.autoscale.is_some();
        self.stockouts.iter().any(|(flavor, _)| flavor.is_none_or(|flavor| kind.flavors.contains(&flavor)))
            && (self.scenario.pools.is_empty() || !kind.pools.iter().any(autoscales))
    }

    /// Binds one pending pod of the pod set to `node`, on which the caller has already taken the room.
    pub fn bind(&mut self, rt: &mut Runtime, (workload, set): UnplacedGang, node: NodeRef, bound_at: Time) {
        self.pods_by_node.bind(rt, &mut self.gangs[workload], set, node, bound_at);
        self.follow_pod(rt, (workload, set), Some(node), true);
    }

    /// Takes room for one pod on the node that kube-scheduler prefers. A PreferNoSchedule taint outweighs any score.
    pub fn take_node(&mut self, (workload, set): (JobId, usize), kind: KindId) -> Option<NodeRef> {
        let (pods, kind) = (&self.scenario.shape_of(workload).pod_sets[set], &self.unplaced.kinds[kind]);
        let flavors = || kind.flavors.iter().map(|&flavor| &self.flavors[flavor]);
        let aversion =
            |pool: &Pool| pool.taints.iter().filter(|taint| !taint.is_tolerated(tolerations(pods, flavors()))).count();
        let pools = kind.pools.iter().map(|&(pool, _)| (aversion(&self.scenario.pools[pool]), pool));
        let node = self.nodes.find(pools, &pods.requests, |node| kind.filter.passes(node))?;
        self.nodes.occupy(node, &pods.requests, false)
    }

    fn place_front(&mut self, rt: &mut Runtime, front: FirstInLine) -> bool {
        let FirstInLine { turn, member: (workload, set), kind } = front;
        if self.scenario.pools.is_empty() {
            let gang = &mut self.gangs[workload];
            gang.placed(rt, set, gang.waiting[set].pods, None, rt.now());
        } else {
            let free = self.take_node(front.member, kind).map(|node| (node, rt.now()));
            let Some((node, bound_at)) = free.or_else(|| self.preempt_for(rt, front)) else { return false };
            self.bind(rt, front.member, node, bound_at);
        }
        let gang = &mut self.gangs[workload];
        let has_more = gang.waiting[set].pods > 0;
        gang.waiting[set].line.take_if(|_| !has_more);
        self.unplaced.set_turn(kind, (workload, set), has_more.then(|| turn.after(1)));
        true
    }
}
