//! The queues, cohorts and flavors that exist now.

use rustc_hash::FxHashMap;

use crate::model::{
    CheckController, CheckId, ClusterQueueId, ClusterQueueSpec, CohortId, CohortSpec, Flavor, FlavorId, FlavorResource,
    LocalQueueId, LocalQueueSpec, MultiKueueConfig, Object, RequestConfig, Scenario, StopPolicy, Symbol, Table,
    Topology, TopologyId, WorkerId,
};

pub struct Objects<'a> {
    pub flavors: Table<FlavorId, Option<&'a Flavor>>,
    pub checks: Table<CheckId, Option<CheckController>>,
    pub request_configs: FxHashMap<Symbol, &'a RequestConfig>,
    multikueue_configs: Vec<(Symbol, &'a MultiKueueConfig)>,
    /// The MultiKueue checks none of whose workers can be reached.
    pub inactive_checks: Vec<CheckId>,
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
            multikueue_configs: Vec::new(),
            inactive_checks: Vec::new(),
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
                Object::MultiKueueConfig(name, config) => {
                    self.multikueue_configs.retain(|(each, _)| each != name);
                    self.multikueue_configs.push((*name, config));
                }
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

    /// Whether the queue has a check on this flavor that brings nodes, or a worker, before pods can be placed.
    pub fn delays_topology(&self, queue: &ClusterQueueSpec, flavor: FlavorId) -> bool {
        queue.checks.iter().any(|(check, flavors)| {
            self.checks[*check].is_some_and(|controller| controller != CheckController::Other)
                && (flavors.is_empty() || flavors.contains(&flavor))
        })
    }

    pub fn is_multikueue(&self, check: CheckId) -> bool {
        matches!(self.checks[check], Some(CheckController::MultiKueue { .. }))
    }

    pub fn multikueue_config(&self, name: Symbol) -> Option<&'a MultiKueueConfig> {
        self.multikueue_configs.iter().find(|(each, _)| *each == name).map(|&(_, config)| config)
    }

    /// The workers that the MultiKueueConfig of this name lists.
    pub fn workers_of(&self, config: Symbol) -> &'a [WorkerId] {
        self.multikueue_config(config).map_or(&[], |config| &config.clusters)
    }

    /// The name of the MultiKueueConfig by which the queue's workloads are dispatched, if they are.
    pub fn config_of(&self, queue: &ClusterQueueSpec) -> Option<Symbol> {
        queue.checks.iter().find_map(|&(check, _)| match self.checks[check] {
            Some(CheckController::MultiKueue { config }) => Some(config),
            _ => None,
        })
    }

    /// The MultiKueueConfig of the LocalQueue's ClusterQueue, and the workers that it lists.
    pub fn workers_behind(&self, queue: LocalQueueId) -> Option<(Symbol, &'a [WorkerId])> {
        let config = self.config_of(self.cluster_queues[self.local_queues[queue]?.cluster_queue]?)?;
        Some((config, self.workers_of(config)))
    }

    /// Why the queue's MultiKueue check keeps the queue inactive, if it does.
    pub fn multikueue_fault(&self, spec: &ClusterQueueSpec) -> Option<&'static str> {
        let config = self.config_of(spec)?;
        let is_of_kueue = |check: CheckId| self.checks[check].is_some_and(|each| each != CheckController::Other);
        let own: Vec<_> = spec.checks.iter().filter(|&&(check, _)| is_of_kueue(check)).collect();
        match own[..] {
            [(_, flavors)]
                if !flavors.is_empty() && spec.quota.quotas().any(|(key, _)| !flavors.contains(&key.flavor)) =>
            {
                Some("its MultiKueue check is not on all its flavors")
            }
            [(check, _)] if self.workers_of(config).is_empty() || self.inactive_checks.contains(check) => {
                Some("its MultiKueue check has no worker")
            }
            [_] => None,
            _ => Some(
                "it has a second MultiKueue check, or a check for ProvisioningRequests, which belong on the workers",
            ),
        }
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
            && self.multikueue_fault(spec).is_none()
    }
}
