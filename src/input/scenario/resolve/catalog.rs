//! Gives an id to every name that a scenario mentions.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::input::fields::workload::{LabelMap, Requests};
use crate::input::manifest::{DEFAULT_NAMESPACE, Identity, Kind};
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};
use crate::model::{
    CheckId, ClusterQueueId, CohortId, DomainId, FlavorId, Id, JobId, Labels, LocalQueueId, Names, NamespaceId,
    PodPriority, PoolId, ResourceId, Resources, RngKey, SharedSort, Symbol, Table, TopologyId, WorkloadNames,
};

/// Gives ids in the order of first mention.
pub struct Interner<I, K = String> {
    keys: Table<I, K>,
    ids: FxHashMap<K, I>,
}

impl<I, K> Default for Interner<I, K> {
    fn default() -> Self {
        Interner { keys: Table::default(), ids: FxHashMap::default() }
    }
}

impl<I: Id, K: Hash + Eq> Interner<I, K> {
    pub fn id<Q: Hash + Eq + ToOwned<Owned = K> + ?Sized>(&mut self, key: &Q) -> I
    where
        K: Borrow<Q>,
    {
        self.ids.get(key).copied().unwrap_or_else(|| {
            let id = self.keys.push(key.to_owned());
            self.ids.insert(key.to_owned(), id);
            id
        })
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<I>
    where
        K: Borrow<Q>,
    {
        self.ids.get(key).copied()
    }

    pub fn keys(&self) -> std::slice::Iter<'_, K> {
        self.keys.values()
    }

    pub fn table(&self) -> &Table<I, K> {
        &self.keys
    }
}

impl<I: Id> Interner<I> {
    /// The id of a name that must have been mentioned already.
    pub fn known(&self, what: &str, name: &str) -> Result<I, Diagnostic> {
        self.ids.get(name).copied().ok_or_else(|| suggest::unknown(what, name, self.keys().map(String::as_str)))
    }
}

/// The names that the resolver has met so far, with what it needs to look them up.
#[derive(Default)]
pub struct Catalog {
    pub symbols: Interner<Symbol>,
    pub resources: Interner<ResourceId>,
    pub flavors: Interner<FlavorId>,
    pub cluster_queues: Interner<ClusterQueueId>,
    pub cohorts: Interner<CohortId>,
    pub checks: Interner<CheckId>,
    pub pools: Interner<PoolId>,
    pub topologies: Interner<TopologyId>,
    pub domains: Table<TopologyId, Table<DomainId, String>>,
    pub namespaces: Interner<NamespaceId>,
    /// Keyed by namespace and name. The LocalQueues that have an object get the lowest ids.
    pub local_queues: Interner<LocalQueueId, (String, String)>,
    /// The LocalQueues that have an object, by name.
    queues_named: FxHashMap<String, Vec<LocalQueueId>>,
    /// Every object that exists at some time.
    pub defined: BTreeSet<Identity>,
    pub namespace_labels: Table<NamespaceId, Labels>,
    pub priorities: BTreeMap<Identity, i32>,
    /// The value of the PriorityClass with `globalDefault`, or 0.
    pub default_priority: i32,
    /// The pod priority of each PriorityClass, by name.
    pub pod_priorities: BTreeMap<String, PodPriority>,
    /// The priority of a pod that names no PriorityClass.
    pub default_pod_priority: PodPriority,
    pub workloads: WorkloadNames,
    /// The hash of each workload's name, sorted, so that names can be found and repeats seen without a map of strings.
    workload_hashes: Vec<(u64, JobId)>,
}

impl Catalog {
    pub fn new() -> Catalog {
        let mut catalog = Catalog::default();
        for name in ["cpu", "memory", "pods"] {
            catalog.resources.id(name);
        }
        catalog.priorities.insert(Identity::new(Kind::PriorityClass, "system-cluster-critical"), 2_000_000_000);
        catalog.priorities.insert(Identity::new(Kind::PriorityClass, "system-node-critical"), 2_000_001_000);
        let of_pods = |(class, &value): (&Identity, &i32)| (class.name.clone(), PodPriority { value, preempts: true });
        catalog.pod_priorities = catalog.priorities.iter().map(of_pods).collect();
        catalog
    }

    pub fn labels(&mut self, labels: &LabelMap) -> Labels {
        let mut labels: Labels =
            labels.iter().map(|(key, value)| (self.symbols.id(&key[..]), self.symbols.id(&value[..]))).collect();
        labels.shared_sort();
        labels
    }

    pub fn amounts(&mut self, quantities: &Requests) -> Resources {
        let ids = quantities.iter().map(|(name, quantity)| (self.resources.id(&name[..]), quantity));
        let mut amounts: Resources = ids.map(|(id, quantity)| (id, quantity.amount(id))).collect();
        amounts.shared_sort();
        amounts
    }

    pub fn local_queue(&mut self, namespace: &str, name: &str) -> LocalQueueId {
        self.local_queues.id(&(namespace.to_owned(), name.to_owned()))
    }

    pub fn define_local_queue(&mut self, namespace: &str, name: &str) {
        self.namespaces.id(namespace);
        let id = self.local_queue(namespace, name);
        let namesakes = self.queues_named.entry(name.to_owned()).or_default();
        if !namesakes.contains(&id) {
            namesakes.push(id);
        }
    }

    /// The LocalQueues that have an object, each with its namespace and name.
    pub fn defined_queues(&self) -> impl Iterator<Item = (LocalQueueId, &(String, String))> {
        self.local_queues.table().iter().take_while(|&(id, _)| self.is_defined(id))
    }

    pub fn is_defined(&self, queue: LocalQueueId) -> bool {
        self.queues_named.get(&self.local_queues.table()[queue].1).is_some_and(|ids| ids.contains(&queue))
    }

    /// The defined LocalQueue called `name` or `namespace/name`. If no namespace is given, `default` is tried first.
    pub fn find_queue(&self, namespace: Option<&str>, name: &str) -> Result<Option<LocalQueueId>, Diagnostic> {
        let (namespace, name) = name.split_once('/').map_or((namespace, name), |(given, name)| (Some(given), name));
        let namesakes = self.queues_named.get(name).map_or(&[][..], Vec::as_slice);
        let namespace_of = |&id: &LocalQueueId| self.local_queues.table()[id].0.as_str();
        let found = namesakes.iter().find(|id| namespace_of(id) == namespace.unwrap_or(DEFAULT_NAMESPACE));
        match (found, namespace, namesakes) {
            (Some(&id), _, _) | (None, None, &[id]) => Ok(Some(id)),
            (None, None, [first, second, ..]) => Err(Diagnostic::error(format!(
                "several namespaces have a LocalQueue {}, such as {} and {}",
                quoted(name),
                namespace_of(first),
                namespace_of(second)
            ))
            .help(format!("give the namespace, as in {}/{name}", namespace_of(first)))),
            _ => Ok(None),
        }
    }

    /// The queue of a workload that names none: the only LocalQueue that fits, or else the LocalQueue called `default`.
    pub fn only_queue(&self, namespace: Option<&str>) -> Result<Option<LocalQueueId>, Diagnostic> {
        let mut near = self.defined_queues().filter(|(_, (each, _))| namespace.is_none_or(|given| given == each));
        let (first, second) = (near.next(), near.next());
        let (Some((first, _)), Some(_)) = (first, second) else { return Ok(first.map(|(id, _)| id)) };
        let named_default = self.find_queue(Some(namespace.unwrap_or(DEFAULT_NAMESPACE)), "default")?;
        named_default.map(Some).ok_or_else(|| {
            let example = self.queue_name(first);
            Diagnostic::error("the workload names no queue, and there are several")
                .help(format!("give it a `queue`, or set one for all, as in --set defaults.queue={example}"))
        })
    }

    pub fn unknown_queue(&self, name: &str) -> Diagnostic {
        let shown: Vec<String> = self.defined_queues().map(|(id, _)| self.queue_name(id)).collect();
        let error = suggest::unknown("LocalQueue", name, shown.iter().map(String::as_str));
        let namesake = name.split_once('/').and_then(|(_, bare)| self.queues_named.get(bare)?.first());
        match namesake.map(|&id| &self.local_queues.table()[id].0) {
            Some(other) => error
                .help(format!("one of that name is in the namespace {}; set its `metadata.namespace`", quoted(other))),
            None => error,
        }
    }

    /// `name`, or `namespace/name` where the name alone would mean another queue.
    pub fn queue_name(&self, queue: LocalQueueId) -> String {
        let (namespace, name) = &self.local_queues.table()[queue];
        let is_unique = self.queues_named.get(name).map_or(namespace == DEFAULT_NAMESPACE, |ids| *ids == [queue]);
        if is_unique { name.clone() } else { format!("{namespace}/{name}") }
    }

    /// Builds the index by which workloads are found by name. If two workloads share a name, fails with their ids.
    pub fn index_workloads(&mut self, rng_keys: impl Iterator<Item = RngKey>) -> Result<(), [JobId; 2]> {
        self.workload_hashes = rng_keys.enumerate().map(|(index, rng_key)| (rng_key.0, JobId::new(index))).collect();
        self.workload_hashes.shared_sort();
        let alike = self.workload_hashes.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        let repeats = alike.map(|pair| [pair[0].1, pair[1].1]).filter(|&[a, b]| self.workloads[a] == self.workloads[b]);
        repeats.min_by_key(|&[_, again]| again).map_or(Ok(()), Err)
    }

    pub fn workload(&self, name: &str) -> Result<JobId, Diagnostic> {
        let hash = RngKey::of(name).0;
        let from = self.workload_hashes.partition_point(|&(each, _)| each < hash);
        let mut alike = self.workload_hashes[from..].iter().take_while(|&&(each, _)| each == hash);
        let found = alike.find(|&&(_, id)| self.workloads[id] == *name).map(|&(_, id)| id);
        found.ok_or_else(|| suggest::unknown_workload(name, self.workloads.iter().map(|(_, name)| name)))
    }

    /// The priority classes from the lowest value up, each named as `priorityClass` takes it. The `system-` classes are
    /// left out, since Kubernetes keeps them for itself.
    pub fn priority_classes(&self) -> Vec<(i32, String)> {
        let mut classes = Vec::new();
        for (class, &value) in self.priorities.iter().filter(|(class, _)| !class.name.starts_with("system-")) {
            let meant = Identity::priority_classes(&class.name).find(|each| self.priorities.contains_key(each));
            let is_plain = meant.as_ref() == Some(class);
            classes.push((value, if is_plain { class.name.clone() } else { format!("PriorityClass/{}", class.name) }));
        }
        classes.shared_sort();
        classes
    }

    pub fn take_names(&mut self) -> Names {
        Names {
            workloads: std::mem::take(&mut self.workloads).into(),
            local_queues: self.local_queues.table().ids().map(|id| self.queue_name(id)).collect(),
            cluster_queues: self.cluster_queues.table().clone(),
            cohorts: self.cohorts.table().clone(),
            flavors: self.flavors.table().clone(),
            resources: self.resources.table().clone(),
            checks: self.checks.table().clone(),
            pools: self.pools.table().clone(),
            symbols: self.symbols.table().clone(),
            topologies: self.topologies.table().clone(),
            domains: std::mem::take(&mut self.domains),
        }
    }
}
