//! A scenario, validated and resolved: all that a run needs.

use std::sync::Arc;

use super::{
    Action, Amount, Behaviour, BehaviourId, CheckController, CheckId, Delay, Duration, Expectation, Flavor, FlavorId,
    Job, JobId, Latency, Names, Object, Placement, Pool, PoolId, PoolTerms, Reply, ResourceId, RngKey, ScriptedEvent,
    Settings, Shape, ShapeId, Symbol, Table, TieBreak, Time, Topology, TopologyId, Window, Worker, WorkerId,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub names: Names,
    pub seed: u64,
    pub until: Option<Time>,
    pub window: Window,
    /// How far into a whole second time zero falls; under one second.
    pub phase: Duration,
    pub settings: Settings,
    /// What exists at time zero.
    pub objects: Vec<Object>,
    /// Empty when pods always find room.
    pub pools: Table<PoolId, Pool>,
    /// The resources that nodes have by their ResourceSlices, each with what Kueue takes every node to have. Kueue reads
    /// no slice when it places pods, so it sees no limit on claimed devices, and none of an extended resource.
    pub device_resources: Vec<(ResourceId, Amount)>,
    /// The topologies that some flavor names.
    pub topologies: Table<TopologyId, Topology>,
    pub placement: Placement,
    /// Among gangs created at the same instant, how many pods each gang is ahead of the next in kube-scheduler's queue.
    pub head_start: u32,
    pub tie_break: TieBreak,
    pub latency: Latency,
    pub delays: Vec<Delay>,
    /// Shared by the variants and the seeds of a study. Change it through `Arc::make_mut`.
    pub workloads: Arc<Table<JobId, Job>>,
    pub shapes: Table<ShapeId, Shape>,
    pub behaviours: Table<BehaviourId, Behaviour>,
    pub events: Vec<ScriptedEvent>,
    pub expectations: Vec<Expectation>,
    /// The user changed the scenario on purpose, so its waits need not match the real waits.
    pub is_what_if: bool,
    /// A run halts after so many tasks, and so many more for each pod, node, object and event.
    pub task_limit: (u64, u64),
    /// Empty unless the scenario's own cluster is the manager of a MultiKueue fleet.
    pub workers: Table<WorkerId, Worker>,
    /// Sets a worker's draws for nodes, checks and reactions apart from those of other clusters. Zero for any other.
    pub rng_key: RngKey,
}

impl Scenario {
    pub const TASK_LIMIT: (u64, u64) = (50_000_000, 1000);

    /// The scenario of a worker or, for `None`, this one.
    pub fn cluster(&self, worker: Option<WorkerId>) -> &Scenario {
        worker.map_or(self, |worker| &self.workers[worker].scenario)
    }

    pub fn cluster_mut(&mut self, worker: Option<WorkerId>) -> &mut Scenario {
        match worker {
            Some(worker) => &mut self.workers[worker].scenario,
            None => self,
        }
    }

    /// `None` for this cluster, then each worker.
    pub fn cluster_ids(&self) -> impl Iterator<Item = Option<WorkerId>> + use<> {
        [None].into_iter().chain(self.workers.ids().map(Some))
    }

    /// This scenario, then each worker's.
    pub fn clusters(&self) -> impl Iterator<Item = &Scenario> + Clone {
        [self].into_iter().chain(self.workers.values().map(|worker| &worker.scenario))
    }

    /// Like [`Self::clusters`], with each worker's name.
    pub fn named_clusters(&self) -> impl Iterator<Item = (Option<&str>, &Scenario)> {
        [None].into_iter().chain(self.workers.values().map(|worker| Some(worker.name.as_str()))).zip(self.clusters())
    }

    /// Makes one change to this scenario and to each worker's.
    pub fn change_clusters(&mut self, change: &dyn Fn(&mut Scenario)) {
        change(self);
        self.workers.values_mut().for_each(|worker| change(&mut worker.scenario));
    }

    /// The worker to which the job is submitted. `None` if it is submitted to the manager.
    pub fn home_of(&self, workload: JobId) -> Option<WorkerId> {
        self.behaviour_of(workload).cluster
    }

    /// The names of all pools. A worker's is `WORKER/POOL`.
    pub fn pool_names(&self) -> impl Iterator<Item = String> {
        let of_workers = self
            .workers
            .values()
            .flat_map(|worker| worker.scenario.names.pools.values().map(|pool| format!("{}/{pool}", worker.name)));
        self.names.pools.values().cloned().chain(of_workers)
    }

    /// The key of this cluster's draws for the pool, the check or the reaction of that name.
    pub fn rng_key_of(&self, name: &str) -> RngKey {
        RngKey(RngKey::of(name).0 ^ self.rng_key.0)
    }

    /// Whether any scheduling cycle may take time.
    pub fn has_timed_cycles(&self) -> bool {
        self.latency.cycle != super::Dist::ZERO
            || self.delays.iter().any(|delay| delay.reaction == super::Reaction::Cycle)
            || self
                .events
                .iter()
                .any(|event| matches!(event.action, Action::Lose { reaction: super::Reaction::Cycle, .. }))
    }

    pub fn shape_of(&self, workload: JobId) -> &Shape {
        &self.shapes[self.workloads[workload].shape]
    }

    /// The objects that exist at time zero, then those that scripted events apply.
    pub fn all_objects(&self) -> impl Iterator<Item = &Object> {
        let applied = self.events.iter().flat_map(|event| match &event.action {
            Action::Apply(objects) => &objects[..],
            _ => &[],
        });
        self.objects.iter().chain(applied)
    }

    /// Each flavor that has a topology at some time in the run.
    pub fn topology_flavors(&self) -> Table<FlavorId, Option<&Flavor>> {
        let mut flavors = Table::filled(self.names.flavors.len(), || None);
        for object in self.all_objects() {
            if let Object::Flavor(id, flavor @ Flavor { topology: Some(_), .. }) = object {
                flavors[*id] = Some(flavor);
            }
        }
        flavors
    }

    /// What topology-aware scheduling takes a node of the pool to have of the resource.
    pub fn room_seen_by_kueue(&self, pool: &Pool, resource: ResourceId) -> Amount {
        let of_slices = self.device_resources.iter().find(|(each, _)| *each == resource);
        of_slices.map_or_else(|| pool.room(resource), |&(_, room)| room)
    }

    /// Whether the resource stands for devices that pods claim, and so is not among the requests that Kueue reads.
    pub fn is_claimed(&self, resource: ResourceId) -> bool {
        self.device_resources.contains(&(resource, Amount::UNLIMITED))
    }

    /// Whether the release has `unscheduledTimeout`, and there is a way for a pod to be without a node.
    pub fn may_use_unscheduled_timeout(&self) -> bool {
        let has_stockout = self.events.iter().any(|event| matches!(event.action, super::Action::Stockout { .. }));
        self.settings.release >= super::Release::V0_20 && (has_stockout || !self.pools.is_empty())
    }

    pub fn autoscales(&self) -> bool {
        self.pools.values().any(|pool| pool.terms.autoscale.is_some())
    }

    /// Whether some pool of this cluster, or of a worker, has a price.
    pub fn has_prices(&self) -> bool {
        self.clusters().any(|cluster| cluster.pools.values().any(|pool| pool.terms.price.is_some()))
    }

    /// Whether some pool autoscales, has a lifetime or has a price. Only then does a run send `Note::Node` and
    /// `Note::Pod`.
    pub fn rents_nodes(&self) -> bool {
        self.pools.values().any(|pool| pool.terms != PoolTerms::OWNED)
    }

    /// Whether a script or the autoscaler answers the check's ProvisioningRequests for workloads with this behaviour.
    pub fn answers_requests(&self, behaviour: &Behaviour, check: CheckId) -> bool {
        match behaviour.answers(check) {
            Some(answers) => answers.iter().any(|answer| matches!(answer.reply, Reply::Request { .. })),
            None => self.autoscales(),
        }
    }

    /// Whether some ClusterQueue has the check at some time in the run.
    pub fn needs_check(&self, check: CheckId) -> bool {
        self.all_objects().any(|object| match object {
            Object::ClusterQueue(_, spec) => spec.checks.iter().any(|&(each, _)| each == check),
            _ => false,
        })
    }

    /// Whether some ClusterQueue has a check that makes requests by the ProvisioningRequestConfig of that name.
    pub fn makes_requests_by(&self, name: Symbol) -> bool {
        self.all_objects().any(|object| {
            matches!(*object, Object::AdmissionCheck(check, CheckController::Provisioning { config })
                if config == name
                    && self.needs_check(check)
                    && self.behaviours.values().any(|behaviour| self.answers_requests(behaviour, check)))
        })
    }

    /// What one pod of the job's pod set takes of a node.
    pub fn requests_of(&self, workload: JobId, set: usize) -> &super::Resources {
        &self.shape_of(workload).pod_sets[set].requests
    }

    #[inline]
    pub fn behaviour_of(&self, workload: JobId) -> &Behaviour {
        &self.behaviours[self.workloads[workload].behaviour]
    }
}
