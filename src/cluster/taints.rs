//! Taints and cordons nodes, and deletes the pods that do not tolerate a NoExecute taint
//! (`pkg/controller/tainteviction` of Kubernetes).

use super::Cluster;
use super::nodes::taints::ActiveTaint;
use crate::model::{JobId, NodeId, NodeTaint, Note, Reaction, SharedSort, TaintEffect, Time};
use crate::runtime::{ClusterTask, NodeEvent, Runtime, TaintedNode};

impl Cluster<'_> {
    pub fn taint_node(&mut self, rt: &mut Runtime, spec: NodeTaint, until: Time) {
        self.nodes.taints.add(ActiveTaint { spec, since: rt.now(), until });
        self.taints_changed(rt, spec.node);
        self.evict_from_tainted_nodes(rt);
        rt.at(until, ClusterTask::TaintOver(spec.node));
    }

    #[cold]
    pub(super) fn end_taints(&mut self, rt: &mut Runtime, node: NodeId) {
        self.nodes.taints.remove_ended(rt.now());
        self.taints_changed(rt, node);
        self.autoscaler().room_appeared(rt);
    }

    fn taints_changed(&mut self, rt: &mut Runtime, node: NodeId) {
        for kind in self.pending.unplaced.kinds.ids() {
            self.kube_scheduler().follow_taints(kind);
        }
        self.cloud.look_again();
        self.kube_scheduler().review_scattered_if_any(rt);
        if !self.scenario.topologies.is_empty() {
            rt.react(Reaction::SyncNode, None, ClusterTask::SyncNode(node));
        }
    }

    /// Deletes the pods whose time on a tainted node is over, and schedules the next such deletion.
    #[cold]
    pub(super) fn evict_from_tainted_nodes(&mut self, rt: &mut Runtime) {
        let (mut due, mut next) = (Vec::new(), Time::NEVER);
        for taint in self.nodes.taints.all().iter().filter(|each| each.spec.taint.effect == TaintEffect::NoExecute) {
            let node = taint.spec.node;
            for bound in self.nodes.pods.on_node(node).filter(|each| each.leaves.is_none()) {
                let (workload, set) = (bound.workload, bound.pod.set as usize);
                let flavors = self.job_controller.gangs[workload].admission.pod_sets[set].flavors.iter();
                let flavors = Vec::from_iter(flavors.map(|key| &self.nodes.flavors.specs[key.flavor]));
                let grace = taint.grace(&self.scenario.shape_of(workload).pod_sets[set], &flavors);
                let end = taint.since.max(bound.pod.bound_at) + grace;
                if end <= rt.now() {
                    due.push((workload, node, bound.pod.serial));
                } else if end < taint.until {
                    next = next.min(end);
                }
            }
        }
        due.shared_sort();
        for pods in due.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (workload, node, _) = pods[0];
            rt.note(Note::PodRepelled { workload, node });
            let gang = &mut self.job_controller.gangs[workload];
            let lost = gang.lose_pods(rt, rt.now(), |pod| pods.iter().any(|&(.., serial)| serial == pod.serial));
            self.terminate(rt, workload, lost);
        }
        if self.nodes.taints.next_eviction.replace(next) != Some(next) {
            rt.at(next, ClusterTask::TolerationOver);
        }
    }

    /// Has Kueue reconcile the tainted nodes to which the workload's pods have just been ungated.
    #[cold]
    pub(super) fn report_tainted_hosts(&mut self, rt: &mut Runtime, workload: JobId) {
        for assignment in &self.job_controller.gangs[workload].admission.topology {
            let topology = &self.scenario.topologies[assignment.topology];
            for &(leaf, _) in assignment.leaves.iter().filter(|_| topology.has_hosts) {
                topology.nodes_in(leaf).iter().for_each(|&node| self.nodes.taints.pod_changed(rt, node));
            }
        }
    }

    #[cold]
    pub(super) fn sync_node(&mut self, node: NodeId) {
        self.nodes.taints.syncs_due.remove(&node);
        let (taints, pods) = (self.nodes.taints.on(node), self.nodes.pods.on_node(node));
        let state = TaintedNode {
            taints: taints.iter().map(|each| each.spec.taint).collect(),
            is_cordoned: taints.iter().any(|each| each.spec.cordons),
            is_ready: self.nodes.takes_pods(node),
            running: pods.filter(|each| each.leaves.is_none()).map(|each| each.workload).collect(),
        };
        self.nodes.events.report(node, || NodeEvent::Tainted(Box::new(state)));
    }
}
