//! What the world does with an admitted workload: its pods find nodes, start, work and end.

mod checks;
mod gang;
mod nodes;
mod pinned;
mod placement;
mod slowdown;
mod unplaced;

use rustc_hash::FxHashMap;

pub use self::checks::requeue_after;
use self::gang::{Gang, Pods};
use self::nodes::Nodes;
pub use self::nodes::pods_per_node;
use self::pinned::Ungated;
pub use self::placement::suits;
use self::unplaced::Unplaced;
use crate::engine::Slab;
use crate::model::{
    CheckId, Flavor, FlavorId, LocalQueueId, NodeId, Object, PoolId, Purpose, Reaction, Scenario, Span, Table, Time,
    WorkloadId,
};
use crate::runtime::{ClusterTask, JobReport, KueueTask, NodeNews, Order, PendingCheck, Runtime};

pub struct Cluster<'a> {
    scenario: &'a Scenario,
    flavors: Table<FlavorId, Flavor>,
    nodes: Nodes,
    gangs: Slab<WorkloadId, Gang>,
    unplaced: Unplaced,
    ungated: Ungated,
    /// Pods that still hold their nodes, by the number of their `Vacate` task.
    terminating: FxHashMap<u32, (WorkloadId, Vec<Pods>)>,
    terminations: u32,
    requests_made: FxHashMap<(WorkloadId, CheckId), u32>,
    stockouts: Vec<(Option<FlavorId>, Time)>,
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
            ungated: Ungated::new(),
            terminating: FxHashMap::default(),
            terminations: 0,
            requests_made: FxHashMap::default(),
            stockouts: Vec::new(),
            failing_starts: Vec::new(),
        };
        cluster.apply(&scenario.objects);
        cluster
    }

    pub fn obey(&mut self, rt: &mut Runtime, order: Order) {
        match order {
            Order::Start { workload, start, admission } => {
                let queue = self.scenario.workloads[workload].queue;
                self.failing_starts.retain(|&(_, until)| until > rt.now());
                let failing = self.failing_starts.iter().any(|(each, _)| each.is_none_or(|each| each == queue));
                let gang = Gang::new(rt, workload, start, admission, failing, self.gangs.get(workload));
                self.gangs.insert(workload, Gang { turn: self.unplaced.next_turn(rt), ..gang });
                rt.react(Reaction::PodPlacement, Some(workload), ClusterTask::PodsCreated { workload, start });
            }
            Order::Suspend { workload, evicted } => self.suspend(rt, workload, evicted),
            Order::Forget(workload) => {
                self.stop(rt, workload);
                self.gangs.remove(workload);
            }
            Order::Reassign { workload, admission } => self.reassign(rt, workload, admission),
            Order::Check(pending) => checks::set_to_work(rt, pending),
            Order::Provision(request) => {
                let made = self.requests_made.entry((request.pending.workload, request.pending.check)).or_default();
                *made += 1;
                checks::set_to_work(rt, PendingCheck { turn: *made, ..request.pending });
            }
            Order::DeleteRequests(_) => {}
        }
    }

    /// What has become of the nodes since this was last asked, the oldest first.
    pub fn next_node_news(&mut self) -> Option<(NodeId, NodeNews)> {
        self.nodes.next_news()
    }

    pub fn is_void(&self, task: &ClusterTask) -> bool {
        match *task {
            ClusterTask::PodsCreated { workload, start } | ClusterTask::Ungate { workload, start } => {
                self.gangs.get(workload).is_none_or(|gang| gang.start != start || gang.stopped)
            }
            ClusterTask::AllReady { workload, version } | ClusterTask::WorkDone { workload, version } => {
                self.gangs.get(workload).is_none_or(|gang| gang.version != version)
            }
            ClusterTask::Place | ClusterTask::Vacate(_) => false,
        }
    }

    pub fn perform(&mut self, rt: &mut Runtime, task: ClusterTask) {
        match task {
            _ if self.is_void(&task) => {}
            ClusterTask::PodsCreated { workload, .. } => self.create_pods(rt, workload),
            ClusterTask::Ungate { workload, .. } => self.ungate(rt, workload),
            ClusterTask::Place => self.place(rt),
            ClusterTask::AllReady { workload, .. } => self.gangs[workload].begin_work(rt),
            ClusterTask::WorkDone { workload, .. } => {
                let pods = self.gangs[workload].succeed(rt);
                self.vacate(rt, workload, &pods);
            }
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

    pub fn scale(&mut self, rt: &mut Runtime, pool: PoolId, count: u32, drain: bool) {
        self.nodes.scale(pool, count, drain);
        for workload in self.gangs.ids() {
            if self.gangs[workload].pods.iter().any(|pods| self.nodes.is_gone(pods.node)) {
                self.withdraw(workload);
                let turn = self.unplaced.next_turn(rt);
                self.gangs[workload].lose_pods(rt, turn, |pods| self.nodes.is_gone(pods.node));
                self.offer(rt, workload);
            }
        }
        self.room_appeared(rt);
    }

    pub fn stock_out(&mut self, rt: &mut Runtime, flavor: Option<FlavorId>, until: Time) {
        self.stockouts.push((flavor, until));
        rt.at(until + self.scenario.latency.pod_placement.median(), ClusterTask::Place);
    }

    pub fn fail_starts(&mut self, queue: Option<LocalQueueId>, until: Time) {
        self.failing_starts.push((queue, until));
    }

    pub fn disrupt(&mut self, rt: &mut Runtime, workload: WorkloadId, until: Time) {
        if let Some(gang) = self.gangs.get_mut(workload) {
            gang.disrupt(rt, until);
        }
    }

    /// Takes a workload's pods away; they hold their nodes while they terminate.
    pub fn stop(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if self.gangs.get(workload).is_none_or(|gang| gang.stopped) {
            return;
        }
        self.withdraw(workload);
        let gang = &mut self.gangs[workload];
        let pods = gang.stop(rt);
        let termination = self.scenario.behaviour_of(workload).termination;
        match rt.dice(Purpose::Termination, workload).nth(gang.start).span(termination) {
            lasts if lasts == Span::ZERO || self.scenario.pools.is_empty() => self.vacate(rt, workload, &pods),
            lasts => {
                self.terminations += 1;
                self.terminating.insert(self.terminations, (workload, pods.into_vec()));
                rt.at(rt.now() + lasts, ClusterTask::Vacate(self.terminations));
            }
        }
    }

    fn suspend(&mut self, rt: &mut Runtime, workload: WorkloadId, evicted: Option<Time>) {
        self.stop(rt, workload);
        let Gang { start, succeeded, .. } = self.gangs[workload];
        let (time, report) = match (evicted, self.scenario.behaviour_of(workload).quota_release) {
            // Suspending makes the Job controller look at once, and it finds the work done.
            _ if succeeded => (rt.now(), JobReport::Succeeded),
            (Some(evicted), Some(release)) => {
                (evicted + rt.dice(Purpose::QuotaRelease, workload).nth(start).span(release), JobReport::NoActivePods)
            }
            _ => {
                let usual = self.scenario.latency.pod_removal;
                (rt.reaction_time(Reaction::PodRemoval, Some(workload), usual), JobReport::NoActivePods)
            }
        };
        rt.at(time, KueueTask::JobChanged { workload, start, report });
    }

    fn vacate(&mut self, rt: &mut Runtime, workload: WorkloadId, pods: &[Pods]) {
        if self.scenario.pools.is_empty() || pods.is_empty() {
            return;
        }
        let sets = &self.scenario.shape_of(workload).pod_sets;
        for pods in pods {
            self.nodes.give_back(pods.node, &sets[pods.set as usize].requests);
        }
        self.room_appeared(rt);
    }

    fn room_appeared(&mut self, rt: &mut Runtime) {
        if self.unplaced.may_have_pods || !self.ungated.is_empty() {
            rt.react(Reaction::PodPlacement, None, ClusterTask::Place);
        }
    }

    /// What each node holds, counted afresh from the pods on it.
    #[cfg(test)]
    pub fn pods_by_node(&self) -> std::collections::BTreeMap<(PoolId, u32), Vec<&crate::model::Resources>> {
        let running = self.gangs.ids().into_iter().map(|workload| (workload, self.gangs[workload].pods.as_slice()));
        let leaving = self.terminating.values().map(|(workload, pods)| (*workload, pods.as_slice()));
        let mut held = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (workload, pods) in running.chain(leaving) {
            for pods in pods.iter().filter(|pods| !self.nodes.is_gone(pods.node)) {
                let requests = &self.scenario.shape_of(workload).pod_sets[pods.set as usize].requests;
                pods.node.into_iter().for_each(|node| held.entry((node.pool, node.index)).or_default().push(requests));
            }
        }
        held
    }
}
