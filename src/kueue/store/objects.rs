//! The queues, cohorts and flavors that exist now.

use rustc_hash::FxHashMap;

use crate::model::{
    CheckController, CheckId, ClusterQueueId, ClusterQueueSpec, CohortId, CohortSpec, Flavor, FlavorId, FlavorResource,
    LocalQueueId, LocalQueueSpec, Object, RequestConfig, Scenario, StopPolicy, Symbol, Table, Topology, TopologyId,
};

pub struct Objects<'a> {
    pub flavors: Table<FlavorId, Option<&'a Flavor>>,
    pub checks: Table<CheckId, Option<CheckController>>,
    pub request_configs: FxHashMap<Symbol, &'a RequestConfig>,
    pub cohorts: Table<CohortId, Option<&'a CohortSpec>>,
    pub cluster_queues: Table<ClusterQueueId, Option<&'a ClusterQueueSpec>>,
    pub local_queues: Table<LocalQueueId, Option<&'a LocalQueueSpec>>,
    /// Whether the scheduler takes heads from the ClusterQueue.
    pub active: Table<ClusterQueueId, bool>,
    /// Whether every flavor of the ClusterQueue has a topology.
    pub topology_only: Table<ClusterQueueId, bool>,
    /// The LocalQueues that point to the ClusterQueue.
    pub feeders: Table<ClusterQueueId, Vec<LocalQueueId>>,
    /// Whether some ClusterQueue requires an admission check.
    pub has_checks: bool,
    /// Whether every queue that is named exists and is not stopped.
    pub are_all_open: bool,
    topologies: &'a Table<TopologyId, Topology>,
}

impl<'a> Objects<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let names = &scenario.names;
        let mut objects = Objects {
            flavors: Table::filled(names.flavors.len(), || None),
            checks: Table::filled(names.checks.len(), || None),
            request_configs: FxHashMap::default(),
            cohorts: Table::filled(names.cohorts.len(), || None),
            cluster_queues: Table::filled(names.cluster_queues.len(), || None),
            local_queues: Table::filled(names.local_queues.len(), || None),
            active: Table::default(),
            topology_only: Table::default(),
            feeders: Table::default(),
            has_checks: false,
            are_all_open: false,
            topologies: &scenario.topologies,
        };
        objects.store(&scenario.objects);
        objects
    }

    /// Creates or replaces these objects, and recomputes the tables derived from them.
    pub fn store(&mut self, objects: &'a [Object]) {
        for object in objects {
            match object {
                Object::Flavor(id, flavor) => self.flavors[*id] = Some(flavor),
                Object::RequestConfig(name, config) => _ = self.request_configs.insert(*name, config),
                Object::AdmissionCheck(id, controller) => self.checks[*id] = Some(*controller),
                Object::Cohort(id, spec) => self.cohorts[*id] = Some(spec),
                Object::ClusterQueue(id, spec) => self.cluster_queues[*id] = Some(spec),
                Object::LocalQueue(id, spec) => self.local_queues[*id] = Some(spec),
            }
        }
        self.active = self.cluster_queues.values().map(|spec| spec.is_some_and(|spec| self.can_admit(spec))).collect();
        self.has_checks = self.cluster_queues.values().flatten().any(|spec| !spec.checks.is_empty());
        self.are_all_open = self.local_queues.ids().all(|queue| self.is_open(queue))
            && self.cluster_queues.values().all(|spec| spec.is_some_and(|spec| spec.stop == StopPolicy::None));
        let has_topology = |key: FlavorResource| self.flavors[key.flavor].is_some_and(|each| each.topology.is_some());
        let only = |spec: &ClusterQueueSpec| {
            !spec.quota.groups.is_empty() && spec.quota.quotas().all(|(key, _)| has_topology(key))
        };
        self.topology_only = self.cluster_queues.values().map(|spec| spec.is_some_and(only)).collect();
        self.feeders = Table::filled(self.cluster_queues.len(), Vec::new);
        for (id, spec) in self.local_queues.iter() {
            if let Some(spec) = spec {
                self.feeders[spec.cluster_queue].push(id);
            }
        }
    }

    /// The spec of a ClusterQueue. Panics if the queue has not been created.
    pub fn cluster_queue(&self, id: ClusterQueueId) -> &'a ClusterQueueSpec {
        self.cluster_queues[id].expect("a ClusterQueue is never deleted")
    }

    /// Whether the queue has a check on this flavor that is for ProvisioningRequests.
    pub fn provisions(&self, queue: &ClusterQueueSpec, flavor: FlavorId) -> bool {
        queue.checks.iter().any(|(check, flavors)| {
            matches!(self.checks[*check], Some(CheckController::Provisioning { .. }))
                && (flavors.is_empty() || flavors.contains(&flavor))
        })
    }

    /// Whether the LocalQueue exists and is not stopped.
    pub fn is_open(&self, queue: LocalQueueId) -> bool {
        self.local_queues[queue].is_some_and(|spec| spec.stop == StopPolicy::None)
    }

    pub fn local_weight(&self, queue: LocalQueueId) -> f64 {
        self.local_queues[queue].map_or(1.0, |spec| spec.fair_weight)
    }

    /// Whether the `namespaceSelector` of the LocalQueue's ClusterQueue matches the LocalQueue's namespace.
    pub fn is_selected(&self, queue: LocalQueueId) -> bool {
        self.local_queues[queue].is_some_and(|local| {
            self.cluster_queues[local.cluster_queue]
                .is_some_and(|spec| spec.namespaces.binary_search(&local.namespace).is_ok())
        })
    }

    fn can_admit(&self, spec: &ClusterQueueSpec) -> bool {
        let is_whole = |flavor: &Flavor| flavor.topology.is_none_or(|id| !self.topologies[id].levels.is_empty());
        spec.stop == StopPolicy::None
            && spec.quota.quotas().all(|(each, _)| self.flavors[each.flavor].is_some_and(is_whole))
            && spec.checks.iter().all(|&(check, _)| self.checks[check].is_some())
    }
}
