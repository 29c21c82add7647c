//! Works out the flavors and the topology's levels from the nodes' labels.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::fields::identity::{HOSTNAME, LINUX, valid_name};
use crate::input::fields::pod::is_device;
use crate::model::{
    Amount, LevelRequest, PodSet, Pool, ResourceId, Scenario, SharedSort, Symbol, Table, Taint, TaintEffect, label,
};

/// Kueue allows no more in a resource group.
const MOST_FLAVORS: usize = 64;
/// The ends of the labels that say what kind a node is, the most telling first.
const KIND_LABELS: [&str; 6] =
    ["gpu.product", "gpu.product-name", "accelerator", "instance-type", "nodepool", "nodegroup"];
/// Parts of the labels that say where a node is.
const PLACE_LABELS: [&str; 9] = ["zone", "region", "block", "rack", "spine", "leaf", "switch", "clique", "topology"];

/// The nodes of one kind.
pub struct Flavor {
    pub name: String,
    /// The label that selects the nodes. `None` if no label sets them apart from the others.
    pub label: Option<(String, String)>,
    pub nodes: u32,
    /// What the nodes hold of each resource in `Flavors::covered`.
    pub amounts: Vec<Amount>,
    /// The taints that keep off the jobs which do not tolerate them, and those that Kueue is to tolerate for all jobs.
    pub taints: Vec<Taint>,
    pub tolerated: Vec<Taint>,
}

pub struct Flavors {
    /// In the order in which a job tries them: without devices first, then the cheapest, then the largest.
    pub list: Vec<Flavor>,
    pub covered: Vec<ResourceId>,
    /// What jobs ask for on any real cluster and these nodes set no bound on, so that Kueue must not count it.
    pub excluded: Vec<String>,
    /// The labels above the host name, from the widest domain down.
    pub levels: Vec<String>,
    /// Whether some job asks for a topology, and so cannot run without one.
    pub needs_topology: bool,
    /// How many nodes have a taint that no job tolerates, and no devices.
    pub left_out: u32,
}

fn pod_sets(scenario: &Scenario) -> impl Iterator<Item = &PodSet> {
    scenario.shapes.values().flat_map(|shape| &shape.pod_sets)
}

fn devices<'a>(scenario: &'a Scenario, pool: &'a Pool) -> impl Iterator<Item = ResourceId> {
    let held = pool.allocatable.iter().filter(|(_, amount)| *amount > Amount::ZERO).map(|&(id, _)| id);
    held.filter(|&id| is_device(&scenario.names.resources[id]))
}

fn repelling(pool: &Pool) -> impl Iterator<Item = &Taint> {
    pool.taints.iter().filter(|taint| taint.effect != TaintEffect::PreferNoSchedule)
}

impl Flavors {
    /// Without `by_kind`, all nodes are of one flavor.
    pub fn of(scenario: &Scenario, by_kind: bool) -> Flavors {
        let tolerations: IndexSet<_> = pod_sets(scenario).flat_map(|set| &set.constraints.tolerations).collect();
        let is_tolerated = |taint: &Taint| taint.is_tolerated(tolerations.iter().copied());
        let all = scenario.pools.iter().filter(|(_, pool)| pool.capacity() > 0).map(|(_, pool)| pool);
        let (mut pools, mut others): (Vec<&Pool>, Vec<_>) =
            all.partition(|pool| devices(scenario, pool).next().is_some() || repelling(pool).all(is_tolerated));
        if pools.is_empty() {
            std::mem::swap(&mut pools, &mut others);
        }
        let (covered, excluded) = resources(scenario, &pools);
        let key = if by_kind { kind_label(scenario, &pools) } else { None };
        let mut kinds = IndexMap::<_, Vec<&Pool>>::new();
        for &pool in &pools {
            kinds.entry(key.and_then(|key| label(&pool.labels, key))).or_default().push(pool);
        }
        let mut kinds = Vec::from_iter(kinds);
        let rank = |pools: &[&Pool]| {
            let price = pools.iter().filter_map(|pool| pool.terms.price).fold(0.0, f64::max);
            let nodes: u32 = pools.iter().map(|pool| pool.capacity()).sum();
            (pools.iter().any(|pool| devices(scenario, pool).next().is_some()), price.to_bits(), Reverse(nodes))
        };
        kinds.shared_sort_by_key(|(_, pools)| rank(pools));
        let (symbols, mut names) = (&scenario.names.symbols, FxHashSet::default());
        let flavor = |(value, pools): &(Option<Symbol>, Vec<&Pool>)| {
            let label = key.zip(*value).map(|(key, value)| (symbols[key].clone(), symbols[value].clone()));
            let unlabelled = if kinds.len() == 1 { "default" } else { "other" };
            let name = label.as_ref().map_or(unlabelled.into(), |(_, value)| valid_name(value));
            let mut spellings = [name.clone()].into_iter().chain((2..).map(|nth| format!("{name}-{nth}")));
            let is_on_all = |taint: &Taint| pools.iter().all(|pool| pool.taints.contains(taint));
            let mut taints =
                Vec::from_iter(IndexSet::<Taint>::from_iter(pools.iter().flat_map(|it| repelling(it)).copied()));
            let tolerated = taints.extract_if(.., |taint| !is_tolerated(taint)).collect();
            taints.retain(is_on_all);
            let held =
                |&resource: &ResourceId| pools.iter().map(|pool| pool.room(resource).times(pool.capacity())).sum();
            Flavor {
                name: spellings.find(|name| names.insert(name.clone())).unwrap_or_default(),
                label,
                nodes: pools.iter().map(|pool| pool.capacity()).sum(),
                amounts: covered.iter().map(held).collect(),
                taints,
                tolerated,
            }
        };
        let list = kinds.iter().map(flavor).collect();
        let needs_topology = pod_sets(scenario).any(|set| set.topology_request().is_explicit());
        let (levels, left_out) = (levels(scenario, &pools), others.iter().map(|pool| pool.capacity()).sum());
        Flavors { list, covered, excluded, levels, needs_topology, left_out }
    }
}

/// The resources that get quota, and those that Kueue is to leave out. A job that asks for any other is never admitted.
fn resources(scenario: &Scenario, pools: &[&Pool]) -> (Vec<ResourceId>, Vec<String>) {
    let mut is_wanted = Table::filled(scenario.names.resources.len(), || false);
    let asked = pod_sets(scenario).flat_map(|set| &set.charged).map(|&(id, _)| id);
    let of_nodes = pools.iter().flat_map(|pool| devices(scenario, pool));
    asked.chain(of_nodes).chain([ResourceId::CPU, ResourceId::MEMORY]).for_each(|id| is_wanted[id] = true);
    let wanted = is_wanted.ids().filter(|&id| is_wanted[id]);
    let (covered, unbounded): (Vec<_>, Vec<_>) =
        wanted.partition(|&id| pools.iter().all(|pool| pool.room(id) != Amount::UNLIMITED));
    let mut excluded = Vec::from_iter(unbounded.into_iter().map(|id| scenario.names.resources[id].clone()));
    const STORAGE: &str = "ephemeral-storage";
    excluded.extend(covered.iter().all(|&id| scenario.names.resources[id] != STORAGE).then(|| STORAGE.to_owned()));
    (covered, excluded)
}

fn is_of_place(key: &str) -> bool {
    PLACE_LABELS.iter().any(|part| key.contains(part))
}

/// The label that best tells the kinds of node apart.
fn kind_label(scenario: &Scenario, pools: &[&Pool]) -> Option<Symbol> {
    let symbols = &scenario.names.symbols;
    let selected: FxHashSet<_> = pod_sets(scenario).flat_map(|set| set.constraints.keys()).collect();
    let keys: IndexSet<_> = pools.iter().flat_map(|pool| &pool.labels).map(|&(key, _)| key).collect();
    let score = |key: Symbol| {
        let (name, values) = (&symbols[key], || pools.iter().map(|pool| label(&pool.labels, key)));
        let count = FxHashSet::from_iter(values()).len();
        let known = KIND_LABELS.iter().rev().position(|end| name.ends_with(end));
        // A label that some tool wrote, such as a driver's version, must not split equal nodes.
        let mut of_hardware = FxHashMap::default();
        let follows_hardware = (pools.iter().zip(values()))
            .all(|(pool, value)| *of_hardware.entry((&pool.allocatable, &pool.taints)).or_insert(value) == value);
        let is_meant = known.is_some() || selected.contains(&key) || !name.contains('/');
        let is_on_all = values().all(|value| value.is_some());
        let is_usable = (is_meant || follows_hardware && count > 1) && !is_of_place(name) && name != LINUX.0;
        (is_usable && count <= MOST_FLAVORS).then_some((count > 1, is_on_all, known, is_meant, count, Reverse(name)))
    };
    Some(keys.into_iter().filter_map(|key| Some((score(key)?, key))).max()?.1)
}

/// The labels of place that every node has and that divide the nodes, with those that jobs ask for.
fn levels(scenario: &Scenario, pools: &[&Pool]) -> Vec<String> {
    let mut asked = FxHashSet::default();
    for request in pod_sets(scenario).map(PodSet::topology_request) {
        asked.extend(request.slices.iter().map(|slice| slice.label));
        if let Some(LevelRequest::Required(key) | LevelRequest::Preferred(key)) = request.level {
            asked.insert(key);
        }
    }
    let first = pools.first().into_iter();
    let keys =
        first.flat_map(|pool| pool.labels.iter().map(|each| each.0).chain(pool.own_labels.iter().map(|each| each.0)));
    let level = |key: Symbol| {
        let name = &scenario.names.symbols[key];
        if name == HOSTNAME || !is_of_place(name) && !asked.contains(&key) {
            return None;
        }
        let values = pools.iter().flat_map(|pool| (0..pool.capacity()).map(move |node| pool.label_of(node, key)));
        let domains = values.collect::<Option<FxHashSet<_>>>()?.len();
        (domains > 1 || asked.contains(&key)).then(|| (domains, name.clone()))
    };
    let mut levels = Vec::from_iter(keys.filter_map(level));
    levels.shared_sort();
    levels.into_iter().map(|(_, name)| name).collect()
}
