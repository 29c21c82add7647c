//! Topology-aware scheduling's view of the nodes (`pkg/cache/scheduler/tas_cache.go`): which are usable, what runs on
//! them, and where a workload's pods would go.

mod counts;
mod flavor;
mod levels;
mod partial_slice;
mod placement;
mod replacement;
mod room;
#[cfg(test)]
mod tests;

use crate::runtime::TaintedNode;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::flavor::View;
use self::flavor::{FlavorTopology, PodSetGroup};
use self::room::{Eligible, PodLoad};
use crate::engine::{FitSize, join_request, split_request};
use crate::kueue::Shortcuts;
use crate::model::{
    Amount, DomainId, FlavorId, NodeId, PodSet, PodsByLeaf, ResourceId, Resources, Scenario, Shape, ShapeId,
    SharedSort, Table, TopologyAssignment, TopologyFailure,
};

/// A request to place `pods` pods of the pod set at index `set` in `flavor`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PodSetRequest {
    pub set: usize,
    pub pods: u32,
    pub flavor: FlavorId,
}

/// What a pod set asks of a topology, apart from the size of a pod.
#[derive(PartialEq, Eq, Hash)]
pub struct PlacementClass {
    flavor: FlavorId,
    /// The pod set, with no requests.
    set: PodSet,
    /// The resources that are the dimensions of a pod's size.
    resources: Vec<ResourceId>,
}

impl PlacementClass {
    /// The class of `pods` pods of the pod set, and the size of one.
    pub fn of(flavor: FlavorId, set: &PodSet, pods: u32) -> (PlacementClass, FitSize) {
        let (resources, size) = split_request(&set.requests);
        let set = PodSet { pods, min_pods: pods, requests: Vec::new(), charged: Vec::new(), ..set.clone() };
        (PlacementClass { flavor, set, resources }, size)
    }
}

/// What is free of one resource on some leaves of a flavor.
#[derive(PartialEq)]
pub struct FreeTotal {
    flavor: FlavorId,
    resource: ResourceId,
    among: Eligible,
}

/// The flavor in which the search failed, and why.
pub type Failure = (FlavorId, TopologyFailure);

/// Pods added to a leaf of a flavor, or taken from it.
#[derive(Clone, Copy)]
struct Change {
    flavor: FlavorId,
    leaf: DomainId,
    pods: i64,
}

pub struct TopologyCache<'a> {
    scenario: &'a Scenario,
    flavors: Table<FlavorId, Option<FlavorTopology<'a>>>,
    /// For each flavor with a host level, the other such flavors that share a node with it.
    overlapping: Table<FlavorId, Vec<FlavorId>>,
    /// Admitted usage that the overlapping flavors will see in the next snapshot.
    unshared: Vec<(Change, PodLoad)>,
    /// What pods without a topology assignment take of each node.
    other_usage: FxHashMap<NodeId, Table<ResourceId, i128>>,
    cordoned: FxHashSet<NodeId>,
}

impl<'a> TopologyCache<'a> {
    /// Starts with the nodes that exist at time zero, all empty.
    pub fn new(scenario: &'a Scenario, shortcuts: Shortcuts) -> Self {
        let specs = scenario.topology_flavors();
        let flavors: Table<FlavorId, _> =
            specs.values().map(|spec| FlavorTopology::new(scenario, (*spec)?, shortcuts)).collect();
        let with_hosts = || {
            flavors.iter().filter_map(|(id, each)| Some((id, each.as_ref().filter(|each| each.topology.has_hosts)?)))
        };
        let mut overlapping = Table::filled(flavors.len(), Vec::new);
        for (id, one) in with_hosts() {
            let own = || one.topology.nodes.iter().filter(|&&node| one.leaf_of(node).is_some());
            let others =
                with_hosts().filter(|(each, other)| *each != id && own().any(|&node| other.leaf_of(node).is_some()));
            overlapping[id] = others.map(|(other, _)| other).collect();
        }
        let mut cache = TopologyCache {
            scenario,
            flavors,
            overlapping,
            unshared: Vec::new(),
            other_usage: FxHashMap::default(),
            cordoned: FxHashSet::default(),
        };
        for (pool, spec) in scenario.pools.iter().filter(|_| !scenario.topologies.is_empty()) {
            for index in 0..spec.count {
                cache.set_node(NodeId { pool, index }, true);
            }
        }
        cache
    }

    pub fn is_on(&self) -> bool {
        !self.scenario.topologies.is_empty()
    }

    /// What is free on the nodes of these flavors. A flavor that shares nodes with an earlier one is left out.
    pub fn free_in(&self, flavors: &[FlavorId]) -> Resources {
        let is_apart = |&(index, id): &(usize, &FlavorId)| {
            !self.overlapping[*id].iter().any(|other| flavors[..index].contains(other))
        };
        let apart = || flavors.iter().enumerate().filter(is_apart).filter_map(|(_, &id)| self.flavors[id].as_ref());
        let free = |resource| Some((resource, apart().map(|flavor| flavor.free(resource)).sum::<Option<Amount>>()?));
        let resources = self.scenario.names.resources.ids().filter(|&resource| resource != ResourceId::PODS);
        resources.filter_map(free).filter(|&(_, amount)| amount > Amount::ZERO).collect()
    }

    /// What must be free in total for these pod sets, pod slots included. Each pod set is held to the leaves that it may
    /// use, and all of them together to all of the flavor's leaves.
    pub fn needs_in_all(
        &mut self,
        flavor: FlavorId,
        shape: ShapeId,
        requests: &[PodSetRequest],
    ) -> Vec<(FreeTotal, Amount)> {
        let mut needs: Vec<(FreeTotal, Amount)> = Vec::new();
        for request in requests.iter().filter(|request| request.flavor == flavor) {
            let set = &self.scenario.shapes[shape].pod_sets[request.set];
            let eligible = self.flavors[flavor].as_mut().and_then(|flavor| flavor.eligible(&set.constraints));
            for (resource, amount) in PodLoad::of(&set.requests).parts() {
                let (all, amount) = (FreeTotal { flavor, resource, among: None }, amount.times(request.pods));
                if eligible.is_some() {
                    needs.push((FreeTotal { among: eligible.clone(), ..all }, amount));
                }
                match needs.iter_mut().find(|(total, _)| *total == all) {
                    Some((_, sum)) => *sum += amount,
                    None => needs.push((all, amount)),
                }
            }
        }
        needs
    }

    pub fn free_total(&self, FreeTotal { flavor, resource, among }: &FreeTotal) -> Amount {
        match (&self.flavors[*flavor], among) {
            (None, _) => Amount::ZERO,
            (Some(flavor), None) => flavor.free(*resource).unwrap_or(Amount::UNLIMITED),
            (Some(flavor), Some(leaves)) => flavor.free_among(leaves, *resource),
        }
    }

    /// Whether pods of this class and size find a placement, if they have no other pod set beside them.
    pub fn may_place(&mut self, class: &PlacementClass, size: &FitSize) -> bool {
        let workers = &PodSet { requests: join_request(&class.resources, size), ..class.set.clone() };
        let group = PodSetGroup { workers, pods: workers.pods, leader: None };
        self.flavor(class.flavor).is_ok_and(|flavor| flavor.check(View::AsItIs, group).is_ok())
    }

    /// The flavors whose topology holds the node, usable or not.
    pub fn flavors_of(&self, node: NodeId) -> impl Iterator<Item = FlavorId> {
        self.flavors.iter().filter_map(move |(id, flavor)| flavor.as_ref()?.leaf_of(node).map(|_| id))
    }

    /// A node is usable while it exists, is ready and is not cordoned.
    pub fn set_node(&mut self, node: NodeId, is_usable: bool) {
        self.update(node, Some(is_usable && !self.cordoned.contains(&node)));
    }

    /// Follows a node's scripted taints. Returns whether they have changed.
    pub fn set_taints(&mut self, node: NodeId, state: &TaintedNode) -> bool {
        let mut has_changed = if state.is_cordoned { self.cordoned.insert(node) } else { self.cordoned.remove(&node) };
        if has_changed {
            self.set_node(node, state.is_ready);
        }
        for flavor in self.flavors.values_mut().flatten() {
            has_changed |= flavor.set_taints(node, &state.taints);
        }
        has_changed
    }

    pub fn delete_node(&mut self, node: NodeId) {
        self.other_usage.remove(&node);
        self.update(node, Some(false));
    }

    /// Adds `pods` pods without a topology assignment to the node's usage. A negative number removes pods.
    pub fn add_other_pods(&mut self, node: NodeId, requests: &Resources, pods: i64) {
        let resources = self.scenario.names.resources.len();
        let usage = self.other_usage.entry(node).or_insert_with(|| Table::filled(resources, || 0));
        for (resource, amount) in PodLoad::of(requests).parts() {
            usage[resource] += i128::from(amount.0) * i128::from(pods);
        }
        self.update(node, None);
    }

    fn update(&mut self, node: NodeId, is_usable: Option<bool>) {
        let room = |node: NodeId, resource| {
            let taken = self.other_usage.get(&node).map_or(0, |usage| usage[resource]);
            self.scenario.room_seen_by_kueue(&self.scenario.pools[node.pool], resource)
                - Amount(taken.try_into().unwrap_or(i64::MAX))
        };
        for flavor in self.flavors.values_mut().flatten() {
            if let Some(leaf) = flavor.leaf_of(node) {
                is_usable.inspect(|&is_usable| flavor.set_node(leaf, node, is_usable));
                flavor.measure(leaf, node, room);
            }
        }
    }

    /// Adds (1) or takes away (−1) the usage of an admission.
    pub fn add_admitted(&mut self, shape: &Shape, assignments: &[TopologyAssignment], sign: i64) {
        for_each_change(shape, assignments, sign, |change, load| {
            self.apply(View::AsItIs, change, load);
            if !self.overlapping[change.flavor].is_empty() {
                self.unshared.push((change, load.clone()));
            }
        });
    }

    /// Passes admitted usage on to the flavors that share its nodes. That happens only here, so two heads of one cycle
    /// can take the same node through different flavors.
    #[inline]
    pub fn begin_snapshot(&mut self) {
        for (change, load) in std::mem::take(&mut self.unshared) {
            self.share(View::AsItIs, change, &load);
        }
    }

    /// As [`TopologyCache::add_admitted`], for usage that is only tried out, and is taken back within the cycle.
    pub fn add_in_snapshot(&mut self, shape: ShapeId, assignments: &[TopologyAssignment], sign: i64) {
        let shape = &self.scenario.shapes[shape];
        for_each_change(shape, assignments, sign, |change, load| self.apply(View::AsItIs, change, load));
    }

    fn flavor(&mut self, id: FlavorId) -> Result<&mut FlavorTopology<'a>, Failure> {
        self.flavors[id].as_mut().ok_or((id, TopologyFailure::Flavors))
    }

    fn apply(&mut self, view: View, change: Change, load: &PodLoad) {
        if let Some(flavor) = &mut self.flavors[change.flavor] {
            flavor.add(view, change.leaf, load, change.pods);
        }
    }

    fn share(&mut self, view: View, change: Change, load: &PodLoad) {
        let Some(topology) = self.flavors[change.flavor].as_ref().map(|flavor| flavor.topology) else { return };
        for &other in &self.overlapping[change.flavor] {
            if let Some(other) = &mut self.flavors[other]
                && let Some(leaf) = other.leaf_of(topology.nodes_in(change.leaf)[0])
            {
                other.add(view, leaf, load, change.pods);
            }
        }
    }

    /// Whether each leaf still has room for its pods. As in Kueue, the pod sets are checked one by one.
    pub fn fits(&self, shape: &Shape, assignments: &[TopologyAssignment]) -> bool {
        assignments.iter().all(|each| {
            let flavor = self.flavors[each.flavor].as_ref();
            flavor.is_some_and(|flavor| flavor.holds(&each.leaves, &shape.pod_set(each.pod_set).requests))
        })
    }

    /// Whether [`TopologyCache::find`] would succeed.
    pub fn check(&mut self, view: View, shape: &Shape, requests: &[PodSetRequest]) -> Result<(), Failure> {
        let &[PodSetRequest { set, pods, flavor }] = requests else {
            return self.find(view, shape, requests).map(drop);
        };
        let group = PodSetGroup { workers: &shape.pod_sets[set], pods, leader: None };
        self.flavor(flavor)?.check(view, group).map_err(|misfit| (flavor, misfit))
    }

    /// Finds an assignment for each request, and returns them in the order of the pod sets. Each search sees the room
    /// that the searches before it left.
    pub fn find(
        &mut self,
        view: View,
        shape: &Shape,
        requests: &[PodSetRequest],
    ) -> Result<Vec<TopologyAssignment>, Failure> {
        let mut left: SmallVec<[PodSetRequest; 2]> = requests.into();
        left.shared_sort_by_key(|request| &self.scenario.names.flavors[request.flavor]);
        let (mut found, mut assumed, mut on_nodes) = (Vec::new(), 0, Vec::new());
        let mut search = || {
            while !left.is_empty() {
                self.assume(view, shape, &found[assumed..], 1);
                assumed = found.len();
                let first = left.remove(0);
                let name =
                    |request: &PodSetRequest| (request.flavor, shape.pod_sets[request.set].topology_request().group);
                let second = left.iter().position(|each| name(each).1.is_some() && name(each) == name(&first));
                let (workers, leader) = match second.map(|position| left.remove(position)) {
                    Some(second) if second.pods > first.pods => (second, Some(&shape.pod_sets[first.set])),
                    second => (first, second.map(|second| &shape.pod_sets[second.set])),
                };
                let group = PodSetGroup { workers: &shape.pod_sets[workers.set], pods: workers.pods, leader };
                let flavor = self.flavor(first.flavor)?;
                let placement = flavor.place(view, group).map_err(|misfit| (first.flavor, misfit))?;
                if !left.is_empty() && flavor.counts_nodes {
                    on_nodes.push((first.flavor, flavor.assume_on_nodes(view, group, &placement)));
                }
                let assignment = |set: &PodSet, leaves| TopologyAssignment {
                    pod_set: set.name,
                    flavor: first.flavor,
                    topology: flavor.id,
                    leaves,
                };
                found.push(assignment(group.workers, placement.workers));
                found.extend(
                    leader.map(|set| assignment(set, placement.leader.map(|leaf| (leaf, 1)).into_iter().collect())),
                );
            }
            Ok(())
        };
        let outcome = search();
        self.assume(view, shape, &found[..assumed], -1);
        for (flavor, taken) in on_nodes {
            self.flavor(flavor)?.add_on_nodes(view, &taken, -1);
        }
        found.shared_sort_by_key(|each| shape.pod_sets.iter().position(|set| set.name == each.pod_set));
        outcome.map(|()| found)
    }

    /// The assignments with the pods of a lost node moved elsewhere. During the search, `old` still counts as usage.
    pub fn replace(
        &mut self,
        shape: &Shape,
        old: &[TopologyAssignment],
        lost: NodeId,
    ) -> Result<Vec<TopologyAssignment>, Failure> {
        let (mut new, mut added) = (old.to_vec(), Vec::new());
        let outcome = new.iter_mut().try_for_each(|each| {
            let Some(leaf) = each.host_leaf(&self.scenario.topologies[each.topology], lost) else { return Ok(()) };
            let replaced = self.flavor(each.flavor)?.replace(shape.pod_set(each.pod_set), &each.leaves, leaf);
            let leaves: PodsByLeaf;
            (leaves, each.leaves) = replaced.map_err(|misfit| (each.flavor, misfit))?;
            added.push(TopologyAssignment { leaves, ..*each });
            self.assume(View::AsItIs, shape, &added[added.len() - 1..], 1);
            Ok(())
        });
        self.assume(View::AsItIs, shape, &added, -1);
        outcome.map(|()| new)
    }

    /// Adds or removes tentative usage in overlapping flavors too, so that one workload's pod sets see each other.
    fn assume(&mut self, view: View, shape: &Shape, assignments: &[TopologyAssignment], sign: i64) {
        for_each_change(shape, assignments, sign, |change, load| {
            self.apply(view, change, load);
            self.share(view, change, load);
        });
    }
}

/// Visits each leaf of the assignments, with what one of its pods takes.
fn for_each_change(
    shape: &Shape,
    assignments: &[TopologyAssignment],
    sign: i64,
    mut visit: impl FnMut(Change, &PodLoad),
) {
    for each in assignments {
        let load = PodLoad::of(&shape.pod_set(each.pod_set).requests);
        for &(leaf, pods) in &each.leaves {
            visit(Change { flavor: each.flavor, leaf, pods: sign * i64::from(pods) }, &load);
        }
    }
}
