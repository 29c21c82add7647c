//! Models Kubernetes outside Kueue: an admitted workload's pods find nodes, start, work and end.

mod autoscaler;
mod checks;
mod job_controller;
pub mod kube_scheduler;
mod nodes;
mod resume;
mod scattered;

use rustc_hash::FxHashMap;

use self::autoscaler::Cloud;
pub use self::checks::requeue_after;
use self::job_controller::gang::{Gang, GangWork, PodBatch};
pub use self::kube_scheduler::node_filter::NodeSet;
use self::kube_scheduler::pinned::Ungated;
use self::kube_scheduler::unplaced::Unplaced;
use self::nodes::Nodes;
use self::nodes::pods_by_node::PodsByNode;
pub use self::nodes::pods_per_node;
use self::scattered::Scattered;
use crate::engine::Slab;
use crate::model::{
    Completion, Flavor, FlavorId, JobId, LocalQueueId, NodeId, Object, Reaction, Scenario, Table, Time,
};
use crate::runtime::{ClusterCommand, ClusterTask, NodeEvent, Runtime};

pub struct Cluster<'a> {
    scenario: &'a Scenario,
    flavors: Table<FlavorId, Flavor>,
    nodes: Nodes,
    gangs: Slab<JobId, Gang>,
    unplaced: Unplaced,
    scattered: Scattered,
    ungated: Ungated,
    pods_by_node: PodsByNode,
    highest_pod_priority: i32,
    /// Terminating pods that still hold their nodes, keyed by the number in their `ClusterTask::Vacate`.
    terminating: FxHashMap<u32, (JobId, Vec<PodBatch>)>,
    terminations: u32,
    cloud: Cloud,
    /// The flavor (`None` for all) and end time of each `Action::Stockout`.
    stockouts: Vec<(Option<FlavorId>, Time)>,
    /// The LocalQueue (`None` for all) and end time of each `Action::FailStarts`.
    failing_starts: Vec<(Option<LocalQueueId>, Time)>,
}

impl<'a> Cluster<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let mut cluster = Cluster {
            scenario,
            flavors: Table::filled(scenario.names.flavors.len(), Flavor::default),
            nodes: Nodes::new(scenario),
            gangs: Slab::new(scenario.workloads.len()),
            unplaced: Unplaced::new(scenario),
            scattered: Scattered::default(),
            ungated: Ungated::new(),
            pods_by_node: PodsByNode::new(scenario),
            highest_pod_priority: scenario.behaviours.values().map(|each| each.pod_priority.value).max().unwrap_or(0),
            terminating: FxHashMap::default(),
            terminations: 0,
            cloud: Cloud::new(scenario),
            stockouts: Vec::new(),
            failing_starts: Vec::new(),
        };
        cluster.apply(&scenario.objects);
        cluster
    }

    #[inline(never)]
    pub fn execute(&mut self, rt: &mut Runtime, order: ClusterCommand) {
        match order {
            ClusterCommand::Start { workload, start, admission } => self.start(rt, workload, start, admission),
            ClusterCommand::Suspend { workload, evicted } => self.suspend(rt, workload, evicted),
            ClusterCommand::Resubmit(workload) => self.resubmit(workload),
            ClusterCommand::Forget(workload) => {
                self.stop(rt, workload);
                self.delete_requests(rt, workload);
                self.gangs.remove(workload);
            }
            ClusterCommand::Reassign { workload, admission } => self.reassign(rt, workload, admission),
            ClusterCommand::Check(pending) => checks::set_to_work(rt, pending),
            ClusterCommand::Provision(request) => self.provision(rt, &request),
            ClusterCommand::DeleteRequests(workload) => self.delete_requests(rt, workload),
        }
    }

    /// Takes the oldest change to a node that Kueue has yet to see.
    pub fn next_node_event(&mut self) -> Option<(NodeId, NodeEvent)> {
        self.nodes.news.next()
    }

    /// Whether the task is out of date and must be skipped, as when its workload has stopped or restarted since.
    pub fn is_stale(&self, task: &ClusterTask) -> bool {
        match *task {
            ClusterTask::PodsCreated { workload, start }
            | ClusterTask::Ungate { workload, start }
            | ClusterTask::PodsFail { workload, start }
            | ClusterTask::Sync { workload, start }
            | ClusterTask::Deadline { workload, start } => {
                self.gangs.get(workload).is_none_or(|gang| gang.start != start || gang.stopped)
            }
            ClusterTask::AllReady { workload, version } | ClusterTask::WorkDone { workload, version } => {
                self.gangs.get(workload).is_none_or(|gang| gang.version != version)
            }
            ClusterTask::PodDue { workload, pod } => {
                !matches!(self.gangs.get(workload), Some(Gang { work: GangWork::Tasks(tasks), .. }) if tasks.has_pod(pod))
            }
            ClusterTask::Cloud(task) => self.is_stale_in_autoscaler(task),
            ClusterTask::Place | ClusterTask::Vacate(_) | ClusterTask::DeleteNodes | ClusterTask::NodeBack(_) => false,
        }
    }

    pub fn perform(&mut self, rt: &mut Runtime, task: ClusterTask) {
        match task {
            _ if self.is_stale(&task) => {}
            ClusterTask::PodsCreated { workload, .. } => self.create_pods(rt, workload),
            ClusterTask::Ungate { workload, .. } => self.ungate(rt, workload),
            ClusterTask::Place => self.place(rt),
            ClusterTask::AllReady { workload, .. } => self.gangs[workload].begin_work(rt),
            ClusterTask::WorkDone { workload, .. } => {
                let pods = self.gangs[workload].work_done(rt);
                self.vacate(rt, workload, &pods);
            }
            ClusterTask::PodDue { workload, pod } => {
                let pods = self.gangs[workload].pod_due(rt, pod);
                self.vacate(rt, workload, &pods);
            }
            ClusterTask::PodsFail { workload, .. } => self.pods_fail(rt, workload),
            ClusterTask::Sync { workload, .. } => self.sync(rt, workload),
            ClusterTask::Deadline { workload, .. } => self.fail(rt, workload, Completion::DeadlineExceeded),
            ClusterTask::DeleteNodes => self.nodes.news.delete_due(rt.now()),
            ClusterTask::Cloud(task) => self.perform_in_cloud(rt, task),
            ClusterTask::NodeBack(node) => self.node_back(rt, node),
            ClusterTask::Vacate(number) => {
                if let Some((workload, pods)) = self.terminating.remove(&number) {
                    self.vacate(rt, workload, &pods);
                }
            }
        }
    }

    pub fn apply(&mut self, objects: &[Object]) {
        for object in objects {
            if let Object::Flavor(id, flavor) = object {
                self.flavors[*id] = flavor.clone();
                self.unplaced.forget_kinds();
            }
        }
    }

    pub fn stock_out(&mut self, rt: &mut Runtime, flavor: Option<FlavorId>, until: Time) {
        self.stockouts.push((flavor, until));
        rt.at(until + self.scenario.latency.pod_placement.median(), ClusterTask::Place);
    }

    pub fn fail_starts(&mut self, queue: Option<LocalQueueId>, until: Time) {
        self.failing_starts.push((queue, until));
    }

    pub fn disrupt(&mut self, rt: &mut Runtime, workload: JobId, until: Time) {
        if let Some(gang) = self.gangs.get_mut(workload) {
            gang.disrupt(rt, until);
        }
    }

    fn vacate(&mut self, rt: &mut Runtime, workload: JobId, pods: &[PodBatch]) {
        if self.scenario.pools.is_empty() || pods.is_empty() {
            return;
        }
        let sets = &self.scenario.shape_of(workload).pod_sets;
        for pods in pods {
            self.pods_by_node.remove(rt, workload, pods);
            self.nodes.give_back(pods.node, &sets[pods.set as usize].requests);
            self.follow_pod(rt, (workload, pods.set as usize), pods.node, false);
        }
        self.room_appeared(rt);
    }

    fn room_appeared(&mut self, rt: &mut Runtime) {
        if self.unplaced.may_have_pods || !self.ungated.is_empty() || self.cloud.has_waiting_requests() {
            rt.react(Reaction::PodPlacement, None, ClusterTask::Place);
        }
    }

    /// What each node holds, counted afresh from the pods that were on it before `now`.
    #[cfg(test)]
    pub fn pods_by_node(
        &self,
        now: Time,
    ) -> std::collections::BTreeMap<(crate::model::PoolId, u32), Vec<&crate::model::Resources>> {
        let running = self.gangs.ids().into_iter().map(|workload| (workload, self.gangs[workload].pods.as_slice()));
        let leaving = self.terminating.values().map(|(workload, pods)| (*workload, pods.as_slice()));
        let mut held = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (workload, pods) in running.chain(leaving) {
            for pods in pods.iter().filter(|pods| pods.bound_at < now && !self.nodes.is_gone(pods.node)) {
                let requests = &self.scenario.shape_of(workload).pod_sets[pods.set as usize].requests;
                if let Some(node) = pods.node {
                    held.entry((node.pool, node.index)).or_default().push(requests);
                }
            }
        }
        held
    }
}
