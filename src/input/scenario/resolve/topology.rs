//! Resolves Topology objects and per-node labels, and builds each topology's tree of domains.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::catalog::Catalog;
use super::file::PoolFields;
use super::nodes::NODE_NAME;
use super::rejected;
use super::warnings::Warnings;
use crate::input::fields::identity::HOSTNAME;
use crate::input::fields::topology_request::Replacement;
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::document::{At, Node};
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{
    Action, Domain, DomainId, Flavor, Id, Level, LocalQueueId, NodeId, Object, PodPriority, Pool, PoolId, Scenario,
    ScriptedEvent, SharedSort, Symbol, Table, Topology, TopologyId, label,
};

const MOST_LEVELS: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default)]
struct TopologyFields {
    levels: Vec<LevelFields>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LevelFields {
    node_label: At<String>,
}

type TopologyPools = Table<PoolId, Pool>;

/// What has been read of topologies so far.
#[derive(Default)]
pub struct Topologies {
    /// Whether the feature gate `TopologyAwareScheduling` is on.
    pub is_on: bool,
    /// Whether the feature gate `TASPartialSlices` is on.
    pub has_partial_slices: bool,
    /// Whether the release lets a flavor with a topology change its labels and tolerations.
    pub flavors_may_change: bool,
    /// The node label of each level, by the name of the Topology object.
    pub levels: BTreeMap<String, Vec<Symbol>>,
    /// The scenario's `topologyRequests`, by LocalQueue. The key `None` stands for `all`.
    pub replacements: FxHashMap<Option<LocalQueueId>, Replacement>,
    /// By name, the first version of each flavor that names a topology, and the place of its `topologyName`.
    flavors: BTreeMap<String, (Flavor, Place)>,
}

/// Notes the levels of a Topology object.
pub fn declare_topology(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    identity: &Identity,
    node: &Node,
) -> Result<(), Diagnostic> {
    let levels = warnings.read_spec::<TopologyFields>(node)?.levels;
    if !(1..=MOST_LEVELS).contains(&levels.len()) {
        let why = format!("{identity} has {} levels", levels.len());
        let fix = format!("list 1 to {MOST_LEVELS} under `spec.levels`, each like {{nodeLabel: example.com/rack}}");
        return Err(rejected(node.place_of("spec.levels"), why).help(fix));
    }
    let mut labels = Vec::new();
    for (position, LevelFields { node_label }) in levels.iter().enumerate() {
        let label = names.symbols.id(&node_label[..]);
        if labels.contains(&label) {
            let why = format!("{identity} has the level {} twice", quoted(node_label));
            return Err(rejected(&node_label.place, why).help("keep one"));
        }
        if node_label.value == HOSTNAME && position + 1 < levels.len() {
            let why = format!("{HOSTNAME} is not the lowest level of {identity}");
            return Err(rejected(&node_label.place, why).help("list the levels from the widest to the narrowest"));
        }
        labels.push(label);
    }
    topologies.levels.insert(identity.name.clone(), labels);
    Ok(())
}

/// Gives the flavor the topology that it names, if any. Once a flavor has a topology only its taints change in a
/// run, and other changes are dropped with a warning.
pub fn with_topology(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    identity: &Identity,
    node: &Node,
    mut flavor: Flavor,
    name: Option<&At<String>>,
) -> Flavor {
    if let Some(name) = name.filter(|_| topologies.is_on) {
        if flavor.labels.is_empty() {
            let why = format!("{identity} has a `topologyName` and no `nodeLabels`. Here it takes every node");
            warnings.add(rejected(&name.place, why).help("add a label that its nodes have").into_warning());
        }
        names.check_reference(warnings, identity, Kind::Topology, name, &name.place);
        flavor.topology = Some(names.topologies.id(&name[..]));
        topologies.flavors.entry(identity.name.clone()).or_insert((flavor.clone(), name.place.clone()));
    }
    match topologies.flavors.get(&identity.name) {
        Some((first, _)) if *first != (Flavor { taints: first.taints.clone(), ..flavor.clone() }) => {
            let warning = if topologies.flavors_may_change && first.topology == flavor.topology {
                node.place.not_modelled(format!(
                    "{identity} has a topology, and a change to its `nodeLabels` or `tolerations` in mid-run is not \
                     modelled. Here they stay; on the real cluster its workloads may take other nodes from then on"
                ))
            } else {
                let why = if topologies.flavors_may_change {
                    format!("the `topologyName` of {identity} cannot change. Here only its `nodeTaints` do")
                } else {
                    format!("{identity} has a topology, so only its `nodeTaints` can change. Here the rest stays")
                };
                rejected(&node.place, why).help("apply a flavor with a new name").into_warning()
            };
            warnings.add(warning);
            Flavor { taints: flavor.taints, ..first.clone() }
        }
        _ => flavor,
    }
}

/// Gives every node that the run can have its own labels, and every topology in use its domains.
pub fn build_topologies(
    names: &mut Catalog,
    topologies: &Topologies,
    raw: &[At<PoolFields>],
    pools: &mut TopologyPools,
    events: &[ScriptedEvent],
) -> Result<Table<TopologyId, Topology>, Diagnostic> {
    for event in events {
        if let Action::Scale { pool, count, .. } = event.action {
            pools[pool].most = pools[pool].most.max(count);
        }
    }
    pools.ids().zip(raw).try_for_each(|(id, fields)| label_nodes(names, id, fields, &mut pools[id]))?;
    let levels = |name: &String| topologies.levels.get(name).map_or(&[][..], Vec::as_slice);
    let built = names.topologies.keys().map(|name| build(levels(name), pools, names.symbols.table()));
    let (built, domains): (Vec<_>, Vec<_>) = built.unzip();
    names.domains = domains.into();
    Ok(built.into())
}

/// Gives each node of the pool the labels that differ from node to node. Host names and node names are left out if
/// nothing in the scenario tests them.
fn label_nodes(names: &mut Catalog, id: PoolId, fields: &PoolFields, pool: &mut Pool) -> Result<(), Diagnostic> {
    let (name, symbols) = (&names.pools.table()[id], &mut names.symbols);
    for (key, At { place, value: size }) in fields.domains.iter().flatten() {
        if *size == 0 {
            return Err(place.error(format!("a domain of {} has no nodes", quoted(key))).help("give 1 or more"));
        }
        if key == HOSTNAME || label(&pool.labels, symbols.id(&key[..])).is_some() {
            let message = format!("the nodes have the label {} already", quoted(key));
            return Err(place.error(message).help("take it out of `domains`"));
        }
        let key = symbols.id(&key[..]);
        let values = (0..pool.most.div_ceil(*size)).map(|number| symbols.id(&format!("{name}-{number}")[..]));
        let values = values.flat_map(|value| std::iter::repeat_n(value, *size as usize));
        pool.own_labels.push((key, values.take(pool.most as usize).collect()));
    }
    if let Some(key) = symbols.get(HOSTNAME).filter(|&key| label(&pool.labels, key).is_none()) {
        let names = (0..pool.most).map(|index| symbols.id(&*pool.node_name(name, index))).collect();
        pool.own_labels.push((key, names));
    }
    if let Some(key) = symbols.get(NODE_NAME) {
        let given = |index: u32| fields.node_names.as_ref()?.get(index as usize).map(Into::into);
        let names = (0..pool.most).map(|index| given(index).unwrap_or_else(|| pool.node_name(name, index)));
        let names = names.map(|name| symbols.id(&*name)).collect();
        pool.own_labels.push((key, names));
    }
    Ok(())
}

/// Warns that pods on a flavor with a topology preempt no others by pod priority in the simulation. The warning
/// names the first workload that could have preempted.
pub fn note_pods_that_cannot_preempt(warnings: &mut Warnings, topologies: &Topologies, scenario: &Scenario) {
    let priorities = || scenario.behaviours.values().map(|behaviour| behaviour.pod_priority);
    let lowest = priorities().map(|each| each.value).min().unwrap_or(0);
    let outranks = |priority: PodPriority| priority.preempts && priority.value > lowest;
    if scenario.pools.is_empty() || !priorities().any(outranks) {
        return;
    }
    let names = &scenario.names;
    let (mut of_cluster_queue, mut of_local_queue) = (FxHashMap::default(), FxHashMap::default());
    for object in scenario.all_objects() {
        match object {
            Object::ClusterQueue(id, spec) => {
                let mut flavors = spec.quota.quotas().map(|(key, _)| &names.flavors[key.flavor]);
                let found = flavors.find_map(|name| Some((name, &topologies.flavors.get(name)?.1)));
                of_cluster_queue.extend(found.map(|found| (*id, found)));
            }
            Object::LocalQueue(id, spec) => _ = of_local_queue.insert(*id, spec.cluster_queue),
            _ => {}
        }
    }
    let mut preemptors = scenario.workloads.iter().filter(|&(id, _)| outranks(scenario.behaviour_of(id).pod_priority));
    let warning = preemptors.find_map(|(id, workload)| {
        let (flavor, place) = of_cluster_queue.get(of_local_queue.get(&workload.queue)?)?;
        Some(place.not_modelled(format!(
            "{} has a topology, and its pods preempt no others by pod priority here. On a cluster those of {} \
             could, so they may start sooner, and their victims fail",
            Identity::new(Kind::ResourceFlavor, flavor),
            quoted(&names.workloads[id])
        )))
    });
    warnings.list.extend(warning);
}

pub fn note_flavors_without_nodes(warnings: &mut Warnings, topologies: &Topologies, scenario: &Scenario) {
    let pools = &scenario.pools;
    for (name, (flavor, place)) in &topologies.flavors {
        let Some(topology) = flavor.topology.map(|id| &scenario.topologies[id]) else { continue };
        let identity = Identity::new(Kind::ResourceFlavor, name);
        if pools.is_empty() {
            let message = format!("{identity} has a topology, and no nodes are given, so it admits nothing");
            warnings.add(place.warning(message).help("give `kubectl get nodes -o json` with -f, or write `nodes`"));
        } else if !topology.levels.is_empty()
            && !topology.nodes.iter().any(|node| pools[node.pool].has_labels(node.index, &flavor.labels))
        {
            let levels: Vec<_> = topology.levels.iter().map(|level| &scenario.names.symbols[level.label][..]).collect();
            let message =
                format!("no node has the `nodeLabels` of {identity} and a label for each level, so it admits nothing");
            let fix = format!("give its nodes `domains` or `labels` for {}", quoted(&levels.join(", ")));
            warnings.add(place.warning(message).help(fix));
        }
    }
}

/// Builds the topology whose levels are `labels`, and the name of each of its domains.
fn build(
    labels: &[Symbol],
    pools: &TopologyPools,
    text: &Table<Symbol, String>,
) -> (Topology, Table<DomainId, String>) {
    let mut paths: Vec<(Vec<&str>, NodeId)> = Vec::new();
    for (id, pool) in pools.iter().filter(|_| !labels.is_empty()) {
        let path = |index| labels.iter().map(|&key| Some(text[pool.label_of(index, key)?].as_str())).collect();
        paths.extend((0..pool.most).map_while(|index| Option::zip(path(index), Some(NodeId { pool: id, index }))));
    }
    paths.shared_sort();
    let mut topology = Topology {
        has_hosts: labels.last().is_some_and(|&label| text[label] == HOSTNAME),
        nodes: paths.iter().map(|&(_, node)| node).collect(),
        leaves: Table::filled(pools.len(), Vec::new),
        ..Topology::default()
    };
    let mut names = Table::default();
    // For each node in `paths`, its domain at the level that was built last.
    let mut homes: Vec<Option<DomainId>> = vec![None; paths.len()];
    for (level, &label) in labels.iter().enumerate() {
        let (first, mut start) = (topology.domains.len() as u32, 0);
        let shown_from = if topology.has_hosts && level + 1 == labels.len() { level } else { 0 };
        for members in paths.chunk_by(|(one, _), (other, _)| one[..=level] == other[..=level]) {
            let (parent, nodes) = (homes[start], start..start + members.len());
            let id: DomainId = topology.domains.push(Domain { parent, children: 0..0, nodes: nodes.clone() });
            if let Some(children) = parent.map(|parent| &mut topology.domains[parent].children) {
                *children = if children.end == 0 { id.0 } else { children.start }..id.0 + 1;
            }
            names.push(members[0].0[shown_from..=level].join("/"));
            start = nodes.end;
            homes[nodes].fill(Some(id));
        }
        topology.levels.push(Level { label, domains: first..topology.domains.len() as u32 });
    }
    for (node, &leaf) in topology.nodes.iter().zip(homes.iter().flatten()) {
        let leaves = &mut topology.leaves[node.pool];
        leaves.resize(pools[node.pool].most as usize, DomainId::new(0));
        leaves[node.index as usize] = leaf;
    }
    (topology, names)
}
