//! Gives an id to every name that a scenario mentions.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::job_table::JobTable;
use super::warnings::Warnings;
use crate::input::fields::identity::valid_name;
use crate::input::fields::workload::{LabelMap, Requests};
use crate::input::manifest::{DEFAULT_NAMESPACE, Identity, Kind};
use crate::input::syntax::suggest;
use crate::input::{Code, Diagnostic, Place, quoted};
use crate::model::{
    CheckId, ClusterQueueId, CohortId, DomainId, FlavorId, Id, Labels, LocalQueueId, Names, NamespaceId, PodPriority,
    PoolId, ResourceId, Resources, SharedSort, Symbol, Table, TopologyId, WorkerId,
};

/// Gives ids in the order of first mention.
#[derive(Clone)]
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
    /// The name of each scripted event that has one, with the event's position in `events`.
    pub events: indexmap::IndexMap<String, (Symbol, usize)>,
    pub resources: Interner<ResourceId>,
    pub flavors: Interner<FlavorId>,
    pub cluster_queues: Interner<ClusterQueueId>,
    pub cohorts: Interner<CohortId>,
    pub checks: Interner<CheckId>,
    pub pools: Interner<PoolId>,
    pub topologies: Interner<TopologyId>,
    pub domains: Table<TopologyId, Table<DomainId, String>>,
    pub namespaces: Interner<NamespaceId>,
    /// Empty unless the cluster is the manager of a fleet.
    pub workers: Interner<WorkerId>,
    /// Whether the incremental dispatcher takes workers by name, and not in the order of their MultiKueueConfig.
    pub sorts_workers: bool,
    /// Keyed by namespace and name.
    pub local_queues: Interner<LocalQueueId, (String, String)>,
    /// The LocalQueues that have an object, by name.
    queues_named: FxHashMap<String, Vec<LocalQueueId>>,
    /// Every object that exists at some time.
    pub defined: BTreeSet<Identity>,
    /// Where one of several files is checked, the objects of all those files.
    pub defined_by_all_files: Option<Arc<BTreeSet<Identity>>>,
    /// The AdmissionChecks that make ProvisioningRequests.
    pub provisioning_checks: FxHashSet<CheckId>,
    pub multikueue_checks: FxHashSet<CheckId>,
    pub namespace_labels: Table<NamespaceId, Labels>,
    pub priorities: BTreeMap<Identity, i32>,
    /// The value of the PriorityClass with `globalDefault`, or 0.
    pub default_priority: i32,
    /// The pod priority of each PriorityClass, by name.
    pub pod_priorities: BTreeMap<String, PodPriority>,
    /// The priority of a pod that names no PriorityClass.
    pub default_pod_priority: PodPriority,
    pub jobs: Arc<JobTable>,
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
        if !amounts.is_sorted() {
            amounts.shared_sort();
        }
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
        self.local_queues.table().iter().filter(|&(id, _)| self.is_defined(id))
    }

    pub fn is_defined(&self, queue: LocalQueueId) -> bool {
        self.queues_named.get(&self.local_queues.table()[queue].1).is_some_and(|ids| ids.contains(&queue))
    }

    /// The defined LocalQueue called `name` or `namespace/name`. If no namespace is given, `default` is tried first.
    pub fn find_queue(&self, namespace: Option<&str>, name: &str) -> Result<Option<LocalQueueId>, Diagnostic> {
        if self.queues_named.is_empty() {
            return Ok(None);
        }
        let (namespace, name) = name.split_once('/').map_or((namespace, name), |(given, name)| (Some(given), name));
        // No LocalQueue can have a name such as `Team_A`, so a job that gives one means the queue `team-a`.
        let namesakes = self.queues_named.get(name).or_else(|| self.queues_named.get(&valid_name(name)));
        let namesakes = namesakes.map_or(&[][..], Vec::as_slice);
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
                .help(format!("give it a `queue`, name a log's column as in --set trace.columns.queue=Account, or set one for all as in --set defaults.queue={example}"))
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

    /// The objects that a reference may name.
    pub fn defined(&self) -> &BTreeSet<Identity> {
        self.defined_by_all_files.as_deref().unwrap_or(&self.defined)
    }

    /// Warns if `owner` names an object that never exists. Kueue accepts such a reference, and waits for the object.
    pub fn check_reference(&self, warnings: &mut Warnings, owner: &Identity, kind: Kind, name: &str, place: &Place) {
        let (wanted, defined) = (Identity::new(kind, name), self.defined());
        if defined.contains(&wanted) {
            return;
        }
        let others = defined.range(Identity::new(kind, "")..).take_while(|each| each.kind == kind).take(1000);
        let help = match suggest::nearest(name, others.map(|each| each.name.as_str())) {
            Some(near) => format!("did you mean {}?", quoted(near)),
            None => "add its manifest".to_owned(),
        };
        let effect = if owner.kind == Kind::Cohort { "that quota cannot be used" } else { "it admits nothing" };
        let message = format!("{owner} refers to {wanted}, which is not given; without it {effect}");
        warnings.add(place.warning(message).help(help).code(Code::UnknownName));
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
            workloads: self.jobs.names.clone(),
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
