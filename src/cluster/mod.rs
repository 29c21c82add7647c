//! Models Kubernetes outside Kueue: an admitted workload's pods find nodes, start, work and end.
//!
//! The Job controller, kube-scheduler, the nodes and the autoscaler each own their state. `Cluster` only takes tasks
//! and commands to them, and passes pods from one to the next.

mod autoscaler;
mod checks;
mod job_controller;
pub mod kube_scheduler;
mod node_loss;
mod nodes;
mod pods;
mod resize;
mod resume;
mod taints;

pub use self::autoscaler::is_background_churn;
use self::autoscaler::{Autoscaler, Cloud};
use self::checks::ScriptedChecks;
pub use self::checks::requeue_after;
use self::job_controller::JobController;
pub use self::job_controller::remote::PodCounters;
pub use self::kube_scheduler::node_filter::NodeSet;
use self::kube_scheduler::{KubeScheduler, PendingPods};
use self::nodes::Nodes;
pub use self::nodes::pods_per_node;
use crate::model::{Completion, FlavorId, NodeId, Object, Scenario, Time};
use crate::runtime::{ClusterCommand, ClusterTask, NodeEvent, ProvisioningRequest, Runtime};

pub struct Cluster<'a> {
    scenario: &'a Scenario,
    pub job_controller: JobController,
    pending: PendingPods,
    nodes: Nodes,
    cloud: Cloud,
    checks: ScriptedChecks,
}

impl<'a> Cluster<'a> {
    /// Starts with the nodes of time zero, whose lifetimes and idle timers begin.
    pub fn new(rt: &mut Runtime<'a>) -> Self {
        let scenario = rt.scenario;
        let mut cluster = Cluster {
            scenario,
            job_controller: JobController::new(scenario),
            pending: PendingPods::new(scenario),
            nodes: Nodes::new(scenario),
            cloud: Cloud::new(scenario),
            checks: ScriptedChecks::default(),
        };
        cluster.apply(&scenario.objects);
        for pool in scenario.pools.ids() {
            cluster.autoscaler().follow_pool(rt, pool);
        }
        cluster
    }

    fn kube_scheduler(&mut self) -> KubeScheduler<'_, 'a> {
        let Cluster { scenario, pending, nodes, job_controller, .. } = self;
        KubeScheduler { scenario, pending, nodes, gangs: &mut job_controller.gangs }
    }

    fn autoscaler(&mut self) -> Autoscaler<'_, 'a> {
        let Cluster { scenario, cloud, pending, nodes, job_controller, .. } = self;
        Autoscaler { scenario, cloud, nodes, pending, gangs: &mut job_controller.gangs }
    }

    #[inline(never)]
    pub fn execute(&mut self, rt: &mut Runtime, command: ClusterCommand) {
        match command {
            ClusterCommand::Start { workload, start, admission } => {
                self.job_controller.start(rt, workload, start, admission)
            }
            ClusterCommand::Suspend { workload, evicted } => {
                self.stop(rt, workload);
                self.job_controller.report_suspension(rt, workload, evicted);
            }
            ClusterCommand::Resubmit(workload) => self.job_controller.resubmit(workload),
            ClusterCommand::Forget(workload) => {
                self.stop(rt, workload);
                self.autoscaler().delete_requests(rt, workload);
                self.job_controller.gangs.delete(workload);
            }
            ClusterCommand::Grant { workload, admission } => self.grant(rt, workload, admission),
            ClusterCommand::Reassign { workload, admission } => self.kube_scheduler().reassign(rt, workload, admission),
            ClusterCommand::FailPendingPods { workload, node } => self.kube_scheduler().fail_pinned(rt, workload, node),
            ClusterCommand::Check(pending) => self.checks.begin(rt, pending),
            ClusterCommand::Provision(request) => self.provision(rt, &request),
            ClusterCommand::DeleteRequests(workload) => self.autoscaler().delete_requests(rt, workload),
        }
    }

    /// Hands a ProvisioningRequest to the scenario's script if that answers it, and otherwise to the autoscaler.
    fn provision(&mut self, rt: &mut Runtime, request: &ProvisioningRequest) {
        let workload = request.pending.workload;
        if self.scenario.behaviour_of(workload).answers(request.pending.check).is_some() {
            return self.checks.begin(rt, request.pending);
        }
        let sets = request.pods.iter().enumerate().filter(|&(_, &pods)| pods > 0);
        let sets =
            sets.map(|(set, &pods)| (set, self.kube_scheduler().kind_of(workload, set, &request.admission), pods));
        let sets = sets.collect();
        self.autoscaler().open_request(rt, request, sets);
        self.pending.ask_for_pass(rt);
    }

    /// Takes the oldest change to a node that Kueue has yet to see.
    pub fn next_node_event(&mut self) -> Option<(NodeId, NodeEvent)> {
        self.nodes.events.next()
    }

    /// Whether the task is out of date and must be skipped, as when its workload has stopped or restarted since.
    #[inline(always)]
    pub fn is_stale(&self, task: &ClusterTask) -> bool {
        match *task {
            ClusterTask::Cloud(task) => self.cloud.is_stale(task, &self.nodes),
            _ => self.job_controller.is_stale(task),
        }
    }

    /// Whether nodes are rented, no pod or request is left, and no node is yet to be scaled down.
    #[inline(always)]
    pub fn is_at_rest(&self) -> bool {
        self.cloud.is_at_rest()
            && self.nodes.pods.is_empty()
            && self.pending.unplaced.is_empty()
            && !self.pending.has_ungated()
    }

    #[inline(always)]
    pub fn perform(&mut self, rt: &mut Runtime, task: ClusterTask) {
        if self.is_stale(&task) {
            return;
        }
        let jobs = &mut self.job_controller;
        match task {
            ClusterTask::PodsCreated { workload, .. } => self.create_pods(rt, workload),
            ClusterTask::Ungate { workload, .. } => {
                self.autoscaler().delete_requests(rt, workload);
                self.kube_scheduler().ungate(rt, workload);
                if !self.nodes.taints.is_empty() {
                    self.report_tainted_hosts(rt, workload);
                }
            }
            ClusterTask::Place => self.place(rt),
            ClusterTask::AllReady { workload, .. } => jobs.gangs[workload].begin_work(rt),
            ClusterTask::WorkDone { workload, .. } => {
                let gang = &mut jobs.gangs[workload];
                let pods = gang.work_done(rt);
                // An elastic job can end while its new pods wait for nodes.
                if gang.is_elastic && gang.stopped {
                    self.kube_scheduler().withdraw(rt, workload);
                }
                self.vacate(rt, workload, &pods);
            }
            ClusterTask::PodDue { workload, pod } => {
                let pods = jobs.gangs[workload].pod_due(rt, pod);
                self.vacate(rt, workload, &pods);
            }
            ClusterTask::PodsFail { workload, .. } => jobs.pods_fail(rt, workload),
            ClusterTask::Sync { workload, .. } => {
                if let Some(failure) = jobs.sync(rt, workload) {
                    self.fail(rt, workload, failure);
                }
            }
            ClusterTask::Deadline { workload, .. } => self.fail(rt, workload, Completion::DeadlineExceeded),
            ClusterTask::DeleteNodes => self.nodes.events.delete_due(rt.now()),
            ClusterTask::Cloud(task) => {
                if let Some(loss) = self.autoscaler().perform(rt, task) {
                    self.lose(rt, loss);
                }
            }
            ClusterTask::TaintOver(node) => self.end_taints(rt, node),
            ClusterTask::TolerationOver => self.evict_from_tainted_nodes(rt),
            ClusterTask::SyncNode(node) => self.sync_node(node),
            ClusterTask::NodeBack(node) => self.node_back(rt, node),
            ClusterTask::Vacate(number) => {
                if let Some((workload, pods)) = jobs.terminating.remove(&number) {
                    self.vacate(rt, workload, &pods);
                }
            }
        }
    }

    pub fn apply(&mut self, objects: &[Object]) {
        for object in objects {
            if let Object::Flavor(id, flavor) = object {
                self.nodes.flavors.specs[*id] = flavor.clone();
                self.pending.forget_kinds();
            }
        }
    }

    pub fn stock_out(&mut self, rt: &mut Runtime, flavor: Option<FlavorId>, until: Time) {
        self.nodes.flavors.stock_out(flavor, until);
        rt.at(until + self.scenario.latency.pod_placement.median(), ClusterTask::Place);
    }

    /// What each node holds, counted afresh from the pods that were on it before `now`.
    #[cfg(test)]
    pub fn pods_by_node(
        &self,
        now: Time,
    ) -> std::collections::BTreeMap<(crate::model::PoolId, u32), Vec<&crate::model::Resources>> {
        let JobController { gangs, terminating, .. } = &self.job_controller;
        let running = gangs.ids().into_iter().map(|workload| (workload, gangs[workload].pods.as_slice()));
        let leaving = terminating.values().map(|(workload, pods)| (*workload, pods.as_slice()));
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
