//! Restores the pods of a run that resumes from a `ClusterState`, and records the pods in such a state.

use std::cmp::Reverse;

use super::Cluster;
use super::job_controller::gang::{Gang, GangWork, PodBatch};
use super::job_controller::lockstep::Lockstep;
use super::kube_scheduler::unplaced::LinePosition;
use super::nodes::NodeRef;
use crate::model::{ClusterState, Dist, Holding, JobId, PodsCondition, Role, SharedSort, Time, WorkloadState};
use crate::runtime::{ClusterTask, Runtime};

impl Cluster<'_> {
    pub fn resume(&mut self, rt: &mut Runtime, state: &ClusterState) {
        let mut started = Vec::new();
        for &(workload, ref state) in &state.workloads {
            self.resume_gang(rt, workload, state);
            self.checks.resume(workload, state);
            started.extend(state.with_pods().map(|holding| (workload, holding, state.created)));
        }
        // Among workloads admitted in the same second, the ClusterQueue's order is the best guess.
        started.shared_sort_by_key(|&(workload, holding, created)| {
            (holding.admitted, Reverse(self.scenario.shape_of(workload).priority), created)
        });
        let started: Vec<_> = started.into_iter().map(|(workload, holding, _)| (workload, holding)).collect();
        for (nth, &(workload, holding)) in (0..).zip(&started) {
            let since = holding.admitted.unwrap_or_default();
            self.job_controller.gangs[workload].turn =
                LinePosition::new(self.scenario, workload, since, holding.turn.unwrap_or(nth));
            self.seat_known(rt, workload, holding);
        }
        // Running pods are known to fit, so they are placed first, and the largest first, before the room is
        // fragmented.
        let mut unknown = started.clone();
        unknown.retain(|(_, holding)| holding.nodes.is_none() || holding.pods == PodsCondition::Ready);
        unknown.shared_sort_by_cached_key(|&(workload, holding)| {
            let sets = self.scenario.shape_of(workload).pod_sets.iter();
            let largest = sets.map(|set| set.requests.iter().rev().copied().collect::<Vec<_>>()).max();
            (holding.pods != PodsCondition::Ready, Reverse(largest))
        });
        for (workload, holding) in unknown {
            self.seat_anywhere(rt, workload, holding);
        }
        for (workload, holding) in started {
            let gang = &mut self.job_controller.gangs[workload];
            gang.turn = gang.turn.after(gang.pods.len() as u32);
            gang.review(rt);
            if self.job_controller.gangs[workload].waiting.iter().any(|set| set.pods > 0) {
                rt.at(
                    rt.now(),
                    ClusterTask::PodsCreated { workload, start: self.job_controller.gangs[workload].start },
                );
            }
            self.job_controller.plan_deadline(rt, workload, holding.admitted.unwrap_or_default());
        }
    }

    /// Adds to the state what only the cluster knows: the work done, the pods' nodes, and when the pods will be ready.
    pub fn add_to(&self, rt: &Runtime, state: &mut ClusterState) {
        for (workload, state) in &mut state.workloads {
            let Some(gang) = self.job_controller.gangs.get(*workload) else { continue };
            if let GangWork::Lockstep(work) = &gang.work {
                state.work_done = work.done_by(rt.now());
            }
            if let Some(holding) = &mut state.holding {
                // With no nodes, one entry stands for all the pods of a set.
                let count =
                    |pods: &PodBatch| pods.node.map_or(holding.admission.pod_sets[pods.set as usize].pods, |_| 1);
                let each =
                    |pods: &PodBatch| std::iter::repeat_n((pods.set, pods.node.map(NodeRef::id)), count(pods) as usize);
                let is_one_gang = matches!(gang.work, GangWork::Lockstep(_))
                    || !self.scenario.pools.is_empty()
                    || gang.pods.is_empty();
                holding.nodes = is_one_gang.then(|| gang.pods.iter().flat_map(each).collect());
                (holding.ready_at, holding.turn) = (gang.ready_at(), Some(gang.turn.gang()));
            }
        }
    }

    /// Rebuilds a workload's gang. A Workload does not show its Job's tasks, so every Job resumes in lockstep. A
    /// workload that is not admitted gets a stopped gang, which only keeps the work done.
    fn resume_gang(&mut self, rt: &Runtime, workload: JobId, state: &WorkloadState) {
        let admission = state.with_pods().map(|holding| holding.admission.clone());
        if admission.is_none() && (state.starts == 0 || state.lacks_job || state.role == Role::Dispatched) {
            return;
        }
        let new = |before: Option<&mut Gang>| {
            Gang::new(rt, workload, state.starts, admission.clone().unwrap_or_default(), false, before)
        };
        let mut before = new(None);
        before.work = GangWork::Lockstep(Lockstep::resumed(rt, workload, state));
        let mut gang = new(Some(&mut before));
        for set in gang.waiting.iter_mut() {
            set.pods = std::mem::take(&mut set.missing);
        }
        gang.stopped = admission.is_none();
        self.job_controller.gangs.insert(workload, gang);
    }

    /// Places one pod on `node` or, with no node, `pods` pods at once. The pods are ready at `ready_at`.
    fn seat(
        &mut self,
        rt: &mut Runtime,
        (workload, set): (JobId, usize),
        pods: u32,
        node: Option<NodeRef>,
        ready_at: Time,
    ) {
        let usual =
            std::mem::replace(&mut self.job_controller.gangs[workload].startup, Dist::Fixed(ready_at - rt.now()));
        match node {
            Some(node) => self.nodes.bind(rt, &mut self.job_controller.gangs[workload], set, node, rt.now()),
            None => self.job_controller.gangs[workload].placed(rt, set, pods, None, rt.now()),
        }
        self.job_controller.gangs[workload].startup = usual;
    }

    /// Places the pods whose nodes the state records.
    fn seat_known(&mut self, rt: &mut Runtime, workload: JobId, holding: &Holding) {
        let sets = &self.scenario.shape_of(workload).pod_sets;
        for (set, node) in holding.nodes.iter().flatten().map(|&(set, node)| (set as usize, node)) {
            if self.job_controller.gangs[workload].waiting[set].pods > 0 {
                let assigned = self.job_controller.gangs[workload].assignment_of(self.scenario, set).is_some();
                let node = node.and_then(|node| self.nodes.occupy(node, &sets[set].requests, assigned));
                self.seat(rt, (workload, set), 1, node, holding.ready_at);
            }
        }
    }

    /// Places the remaining pods by their topology assignment, or as kube-scheduler would. A running pod that fits
    /// nowhere goes on running without a node.
    fn seat_anywhere(&mut self, rt: &mut Runtime, workload: JobId, holding: &Holding) {
        let scenario = self.scenario;
        for (set, spec) in scenario.shape_of(workload).pod_sets.iter().enumerate() {
            let waiting = |cluster: &Self| cluster.job_controller.gangs[workload].waiting[set].pods;
            if let Some(assignment) = holding.admission.topology.iter().find(|each| each.pod_set == spec.name) {
                for &(leaf, pods) in &assignment.leaves {
                    if waiting(self) == 0 {
                        break;
                    }
                    let nodes = scenario.topologies[assignment.topology].nodes_in(leaf);
                    let is_there = |pods: &&PodBatch| {
                        pods.set as usize == set && pods.node.is_some_and(|node| nodes.contains(&node.id()))
                    };
                    let known = self.job_controller.gangs[workload].pods.iter().filter(|_| holding.nodes.is_some());
                    for _ in 0..pods.saturating_sub(known.filter(is_there).count() as u32).min(waiting(self)) {
                        let best = self.nodes.best_among(nodes.iter().copied(), &spec.requests);
                        let Some(node) = best.and_then(|node| self.nodes.occupy(node, &spec.requests, true)) else {
                            break;
                        };
                        self.seat(rt, (workload, set), 1, Some(node), holding.ready_at);
                    }
                }
            } else if !scenario.pools.is_empty() && waiting(self) > 0 {
                let kind = self.kube_scheduler().kind_of(workload, set, &holding.admission);
                while waiting(self) > 0
                    && let Some(node) = self.kube_scheduler().take_node((workload, set), kind)
                {
                    self.seat(rt, (workload, set), 1, Some(node), holding.ready_at);
                }
            }
            if waiting(self) > 0 && (scenario.pools.is_empty() || holding.pods == PodsCondition::Ready) {
                self.seat(rt, (workload, set), waiting(self), None, holding.ready_at);
            }
        }
    }
}
