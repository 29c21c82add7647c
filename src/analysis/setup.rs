//! Tracks the queues and nodes during a run, as the scripted events so far have left them.

use crate::cluster::NodeSet;
use crate::cluster::kube_scheduler::node_filter::tolerations;
use crate::kueue::Objects;
use crate::model::{
    Action, Amount, ClusterQueueId, ClusterQueueSpec, CohortId, CohortSpec, Flavor, FlavorId, FlavorResource, JobId,
    NodeTaint, PodSet, PoolId, Scenario, Table, Time,
};

pub struct Setup<'s> {
    pub scenario: &'s Scenario,
    objects: Objects<'s>,
    /// Each pool's node count; for a pool that autoscales, its maximum.
    nodes: Table<PoolId, u32>,
    stocked_out_until: Table<FlavorId, Time>,
    roots: Table<ClusterQueueId, Option<CohortId>>,
}

impl<'s> Setup<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut setup = Setup {
            scenario,
            roots: Table::default(),
            objects: Objects::new(scenario),
            nodes: scenario.pools.values().map(|pool| pool.capacity()).collect(),
            stocked_out_until: Table::filled(scenario.names.flavors.len(), || Time::ZERO),
        };
        setup.find_roots();
        setup
    }

    fn find_roots(&mut self) {
        let root = |queue| self.root_above(self.spec(queue)?.quota.parent);
        self.roots = self.objects.cluster_queues.ids().map(root).collect();
    }

    /// Applies the scripted event at `index`. Called for each `Note::Acted`.
    pub fn act(&mut self, time: Time, index: usize) {
        match self.scenario.events[index].action {
            Action::Apply(ref objects) => {
                self.objects.store(objects);
                self.find_roots();
            }
            Action::Scale { pool, count, .. } => self.nodes[pool] = count,
            Action::Stockout { flavor, lasts } => {
                for each in self.stocked_out_until.ids().filter(|&each| flavor.is_none_or(|one| one == each)) {
                    self.stocked_out_until[each] = self.stocked_out_until[each].max(time + lasts);
                }
            }
            _ => {}
        }
    }

    pub fn spec(&self, queue: ClusterQueueId) -> Option<&'s ClusterQueueSpec> {
        self.objects.cluster_queues[queue]
    }

    pub fn flavor(&self, id: FlavorId) -> Option<&'s Flavor> {
        self.objects.flavors[id]
    }

    pub fn cohorts(&self) -> impl Iterator<Item = &'s CohortSpec> {
        self.objects.cohorts.values().flatten().copied()
    }

    pub fn cluster_queue_of(&self, workload: JobId) -> Option<ClusterQueueId> {
        self.objects.local_queues[self.scenario.workloads[workload].queue].map(|local| local.cluster_queue)
    }

    /// Whether this cluster sends the workload to a worker.
    pub fn dispatches(&self, workload: JobId) -> bool {
        self.objects.workers_behind(self.scenario.workloads[workload].queue).is_some()
    }

    /// The root of the queue's cohort tree.
    pub fn root(&self, queue: ClusterQueueId) -> Option<CohortId> {
        self.roots[queue]
    }

    fn root_above(&self, first: Option<CohortId>) -> Option<CohortId> {
        std::iter::successors(first, |&cohort| self.objects.cohorts[cohort]?.parent)
            .take(self.objects.cohorts.len())
            .last()
    }

    pub fn nominal_quota(&self, queue: ClusterQueueId, key: FlavorResource) -> Amount {
        self.spec(queue).map_or(Amount::ZERO, |spec| nominal(&spec.quota, key))
    }

    /// The nominal quota of the queue's whole cohort tree.
    pub fn shared_quota(&self, queue: ClusterQueueId, key: FlavorResource) -> Amount {
        let queues = self.objects.cluster_queues.ids().filter(|&each| self.share_quota(queue, each));
        let mut total = queues.map(|each| self.nominal_quota(each, key)).sum();
        for (id, spec) in self.objects.cohorts.iter() {
            if let Some(spec) = spec
                && self.root_above(Some(id)) == self.root(queue)
            {
                total += nominal(spec, key);
            }
        }
        total
    }

    pub fn share_quota(&self, a: ClusterQueueId, b: ClusterQueueId) -> bool {
        a == b || self.root(a).is_some_and(|root| self.root(b) == Some(root))
    }

    /// Whether the workload's queues exist, are not stopped, and refer only to objects that exist.
    pub fn is_open_to(&self, workload: JobId) -> bool {
        self.objects.is_open(self.scenario.workloads[workload].queue)
            && self.cluster_queue_of(workload).is_some_and(|queue| self.objects.active[queue])
    }

    pub fn is_stocked_out(&self, flavor: FlavorId, time: Time) -> bool {
        time < self.stocked_out_until[flavor]
    }

    /// Whether the taint keeps some pod of the workload off a node that suits the pod in one of these flavors.
    pub fn keeps_off(&self, taint: &NodeTaint, workload: JobId, flavors: &[FlavorId]) -> bool {
        let pool = &self.scenario.pools[taint.node.pool];
        flavors.iter().filter_map(|&id| self.flavor(id)).any(|flavor| {
            self.scenario.shape_of(workload).pod_sets.iter().any(|pods| {
                let repels = taint.taint.repels(tolerations(pods, [flavor].into_iter()));
                (repels || taint.cordons && flavor.topology.is_some())
                    && NodeSet::suitable(pool, pods, &[flavor]).contains(taint.node.index)
            })
        })
    }

    /// Whether Kueue may assign the flavor to these pods, and the flavor has nodes that take new pods.
    pub fn could_host(&self, id: FlavorId, pods: &PodSet, time: Time) -> bool {
        let Some(flavor) = self.objects.flavors[id] else { return false };
        let pools = &self.scenario.pools;
        !self.is_stocked_out(id, time)
            && flavor.suits(&pods.constraints)
            && (pools.is_empty()
                || pools
                    .iter()
                    .any(|(id, pool)| NodeSet::suitable(pool, pods, &[flavor]).count_among(self.nodes[id]) > 0))
    }
}

fn nominal(spec: &CohortSpec, key: FlavorResource) -> Amount {
    spec.quota_of(key).map_or(Amount::ZERO, |quota| quota.nominal)
}
