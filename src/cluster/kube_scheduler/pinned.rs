//! Places the pods that a topology assignment ties to domains (`pkg/controller/tas/topology_ungater.go`).

use std::collections::BTreeSet;
use std::sync::Arc;

use super::KubeScheduler;
use super::node_filter::allows;
use super::unplaced::LinePosition;
use crate::cluster::job_controller::gang::Gang;
use crate::cluster::nodes::NodeRef;
use crate::model::{Admission, Id, JobId, NodeId, Note, Reaction, TopologyAssignment};
use crate::runtime::{ClusterTask, Runtime};

/// The gangs whose pods are ungated, and may lack a node.
pub type Ungated = BTreeSet<(LinePosition, JobId)>;

impl KubeScheduler<'_, '_> {
    /// Schedules the ungating of a gang with a topology assignment. Kueue gives new pods their domains in batches.
    pub fn gate(&mut self, rt: &mut Runtime, workload: JobId) {
        let gang = &self.gangs[workload];
        if !gang.admission.topology.is_empty() {
            rt.react(Reaction::UngatePods, Some(workload), ClusterTask::Ungate { workload, start: gang.start });
        }
    }

    pub fn ungate(&mut self, rt: &mut Runtime, workload: JobId) {
        self.pending.ungated.insert((self.gangs[workload].turn, workload));
        self.pending.ask_for_pass(rt);
    }

    pub fn reassign(&mut self, rt: &mut Runtime, workload: JobId, admission: Arc<Admission>) {
        if let Some(gang) = self.gangs.get_mut(workload).filter(|gang| !gang.stopped) {
            gang.admission = admission;
            self.gate(rt, workload);
        }
    }

    /// Fails the gang's ungated pods that wait for this node.
    #[cold]
    pub fn fail_pinned(&mut self, rt: &mut Runtime, workload: JobId, node: NodeId) {
        let is_ungated = |gang: &&mut Gang| !gang.stopped && self.pending.ungated.contains(&(gang.turn, workload));
        let Some(gang) = self.gangs.get_mut(workload).filter(is_ungated) else { return };
        let (admission, before) = (gang.admission.clone(), gang.failing.len());
        for (set, spec) in self.scenario.shape_of(workload).pod_sets.iter().enumerate() {
            let Some(assignment) = admission.topology.iter().find(|each| each.pod_set == spec.name) else { continue };
            let host = assignment.host_leaf(&self.scenario.topologies[assignment.topology], node);
            let assigned = assignment.leaves.iter().find(|&&(leaf, _)| Some(leaf) == host).map_or(0, |&(_, pods)| pods);
            let there =
                gang.pods.iter().filter(|pod| pod.set as usize == set && pod.node.map(NodeRef::id) == Some(node));
            let pending = assigned.saturating_sub(there.count() as u32).min(gang.waiting[set].pods);
            gang.waiting[set].pods -= pending;
            gang.failing.extend((0..pending).map(|_| (rt.now(), set as u32)));
        }
        if gang.failing.len() > before {
            rt.note(Note::PodRepelled { workload, node });
            rt.at(rt.now(), ClusterTask::PodsFail { workload, start: gang.start });
        }
    }

    /// Places ungated pods in their domains.
    pub fn place_pinned(&mut self, rt: &mut Runtime) {
        for (turn, workload) in std::mem::take(&mut self.pending.ungated) {
            let Some(gang) = self.gangs.get(workload).filter(|gang| !gang.stopped && gang.turn == turn) else {
                continue;
            };
            let (admission, placed, mut is_left) = (gang.admission.clone(), gang.pods.len(), false);
            for (set, spec) in self.scenario.shape_of(workload).pod_sets.iter().enumerate() {
                if let Some(assignment) = admission.topology.iter().find(|each| each.pod_set == spec.name) {
                    is_left |= !self.place_set(rt, workload, set, assignment);
                }
            }
            if self.gangs[workload].pods.len() > placed {
                self.pending.moved.push(workload);
            }
            if is_left {
                self.pending.ungated.insert((turn, workload));
            }
        }
    }

    /// Returns false if some pod found no room in its domain.
    fn place_set(&mut self, rt: &mut Runtime, workload: JobId, set: usize, assignment: &TopologyAssignment) -> bool {
        let (gang, topology) = (&self.gangs[workload], &self.scenario.topologies[assignment.topology]);
        let spec = &self.scenario.shape_of(workload).pod_sets[set];
        let is_out = self.nodes.flavors.was_out(|flavor| flavor == assignment.flavor);
        let mut there = std::mem::take(&mut self.pending.pods_in_domain);
        let nodes = gang.pods.iter().filter(|pods| pods.set as usize == set).filter_map(|pods| pods.node);
        let leaves = Vec::from_iter(nodes.filter_map(|node| topology.leaf_of(node.id())));
        for leaf in &leaves {
            there[leaf.index()] += 1;
        }
        let mut all_placed = true;
        for &(leaf, pods) in assignment.leaves.iter().filter(|&&(leaf, pods)| pods > there[leaf.index()]) {
            for _ in 0..(pods - there[leaf.index()]).min(self.gangs[workload].waiting[set].pods) {
                let nodes = topology.nodes_in(leaf).iter().copied();
                let nodes = nodes.filter(|node| {
                    let pool = &self.scenario.pools[node.pool];
                    let flavors = [&self.nodes.flavors.specs[assignment.flavor]];
                    (!is_out || pool.terms.autoscale.is_some())
                        && allows(pool, node.index, spec, &flavors)
                        && !self.nodes.taints.repel(*node, spec, &flavors)
                });
                let best = self.nodes.best_among(nodes, &spec.requests);
                let Some(node) = best.and_then(|node| self.nodes.occupy(node, &spec.requests, true)) else {
                    all_placed = false;
                    break;
                };
                self.nodes.bind(rt, &mut self.gangs[workload], set, node, rt.now());
            }
        }
        for leaf in leaves {
            there[leaf.index()] = 0;
        }
        self.pending.pods_in_domain = there;
        all_placed || self.gangs[workload].waiting[set].pods == 0
    }
}
