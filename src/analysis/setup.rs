//! The queues and nodes as they stand during a run, after the scripted events so far.

use crate::model::{
    Action, CheckId, ClusterQueueId, ClusterQueueSpec, CohortId, CohortSpec, Flavor, FlavorId, LocalQueueId,
    LocalQueueSpec, Object, PodSet, PoolId, Scenario, StopPolicy, Table, Time, WorkloadId, label,
};

pub struct Setup<'s> {
    pub scenario: &'s Scenario,
    flavors: Table<FlavorId, Option<&'s Flavor>>,
    checks: Table<CheckId, bool>,
    cohorts: Table<CohortId, Option<&'s CohortSpec>>,
    cluster_queues: Table<ClusterQueueId, Option<&'s ClusterQueueSpec>>,
    local_queues: Table<LocalQueueId, Option<&'s LocalQueueSpec>>,
    nodes: Table<PoolId, u32>,
    stocked_out_until: Table<FlavorId, Time>,
}

impl<'s> Setup<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let names = &scenario.names;
        let mut setup = Setup {
            scenario,
            flavors: Table::filled(names.flavors.len(), || None),
            checks: Table::filled(names.checks.len(), || false),
            cohorts: Table::filled(names.cohorts.len(), || None),
            cluster_queues: Table::filled(names.cluster_queues.len(), || None),
            local_queues: Table::filled(names.local_queues.len(), || None),
            nodes: scenario.pools.values().map(|pool| pool.count).collect(),
            stocked_out_until: Table::filled(names.flavors.len(), || Time::ZERO),
        };
        setup.apply(&scenario.objects);
        setup
    }

    /// Follows `Note::Acted`, and gives the action that it names.
    pub fn act(&mut self, time: Time, index: usize) -> &'s Action {
        let action = &self.scenario.events[index].action;
        match *action {
            Action::Apply(ref objects) => self.apply(objects),
            Action::Scale { pool, count, .. } => self.nodes[pool] = count,
            Action::Stockout { flavor, lasts } => {
                for each in self.stocked_out_until.ids().filter(|&each| flavor.is_none_or(|one| one == each)) {
                    self.stocked_out_until[each] = self.stocked_out_until[each].max(time + lasts);
                }
            }
            _ => {}
        }
        action
    }

    fn apply(&mut self, objects: &'s [Object]) {
        for object in objects {
            match object {
                Object::Flavor(id, flavor) => self.flavors[*id] = Some(flavor),
                Object::AdmissionCheck(id) => self.checks[*id] = true,
                Object::Cohort(id, spec) => self.cohorts[*id] = Some(spec),
                Object::ClusterQueue(id, spec) => self.cluster_queues[*id] = Some(spec),
                Object::LocalQueue(id, spec) => self.local_queues[*id] = Some(spec),
            }
        }
    }

    pub fn spec(&self, queue: ClusterQueueId) -> Option<&'s ClusterQueueSpec> {
        self.cluster_queues[queue]
    }

    pub fn cohorts(&self) -> impl Iterator<Item = &'s CohortSpec> {
        self.cohorts.values().flatten().copied()
    }

    pub fn cluster_queue_of(&self, workload: WorkloadId) -> Option<ClusterQueueId> {
        self.local_queues[self.scenario.workloads[workload].queue].map(|local| local.cluster_queue)
    }

    /// The top of the queue's cohort tree.
    pub fn root(&self, queue: ClusterQueueId) -> Option<CohortId> {
        let parent = self.spec(queue)?.quota.parent;
        std::iter::successors(parent, |&cohort| self.cohorts[cohort]?.parent).take(self.cohorts.len()).last()
    }

    pub fn share_quota(&self, a: ClusterQueueId, b: ClusterQueueId) -> bool {
        a == b || self.root(a).is_some_and(|root| self.root(b) == Some(root))
    }

    /// Whether the workload's queues exist, with all that they name, and are not stopped.
    pub fn is_open_to(&self, workload: WorkloadId) -> bool {
        let Some(local) = self.local_queues[self.scenario.workloads[workload].queue] else { return false };
        let Some(spec) = self.spec(local.cluster_queue) else { return false };
        (local.stop, spec.stop) == (StopPolicy::None, StopPolicy::None)
            && spec.checks.iter().all(|&(check, _)| self.checks[check])
            && spec.quota.quotas().all(|(key, _)| self.flavors[key.flavor].is_some())
    }

    pub fn is_stocked_out(&self, flavor: FlavorId, time: Time) -> bool {
        time < self.stocked_out_until[flavor]
    }

    /// Whether Kueue may give these pods the flavor, and it has nodes that take new pods.
    pub fn could_host(&self, id: FlavorId, pods: &PodSet, time: Time) -> bool {
        let Some(flavor) = self.flavors[id] else { return false };
        let tolerations = pods.wishes.tolerations.iter().chain(&flavor.tolerations);
        let pools = &self.scenario.pools;
        let has_nodes = |pool: PoolId| {
            self.nodes[pool] > 0
                && flavor.labels.iter().all(|&(key, value)| label(&pools[pool].labels, key) == Some(value))
        };
        !self.is_stocked_out(id, time)
            && pods.wishes.accept_flavor(&flavor.labels)
            && !flavor.taints.iter().any(|taint| taint.repels(tolerations.clone()))
            && (pools.is_empty() || pools.ids().any(has_nodes))
    }
}
