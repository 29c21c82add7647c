//! One flavor's part of a topology: its nodes, their usage, and the search among them
//! (`pkg/cache/scheduler/tas_flavor.go`).

use rustc_hash::FxHashMap;

use super::levels::{RequestedLevels, Strictness};
use super::placement::{Placement, PlacementSearch, Profile};
use super::replacement;
use super::room::{Eligible, NodeUsage, PodKind, PodLoad, TopologyRoom};
use crate::kueue::Shortcuts;
use crate::model::{
    Amount, DomainId, Flavor, Id, NodeConstraints, NodeId, PodSet, PodsByLeaf, ResourceId, Resources, Scenario,
    Shortfall, Taint, Topology, TopologyFailure, TopologyId,
};

/// Which usage a search sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    AsItIs,
    /// As if every workload with a topology assignment had been preempted.
    Emptied,
}

/// A pod set to place, with the leader of its group.
#[derive(Clone, Copy)]
pub struct PodSetGroup<'a> {
    pub workers: &'a PodSet,
    pub pods: u32,
    pub leader: Option<&'a PodSet>,
}

pub struct FlavorTopology<'a> {
    scenario: &'a Scenario,
    spec: &'a Flavor,
    pub id: TopologyId,
    pub topology: &'a Topology,
    shortcuts: Shortcuts,
    /// The topology has no host level, and yet pods are counted node by node (`TASNodeFeasibilityForAllLevels`).
    pub counts_nodes: bool,
    /// For each leaf in order, the nodes that belong to the flavor and are ready and schedulable.
    nodes: Vec<Vec<NodeId>>,
    node_count: usize,
    /// The taints that nodes have besides those of their pools.
    taints: FxHashMap<NodeId, Vec<Taint>>,
    /// Indexed by [`View`].
    rooms: [TopologyRoom<'a>; 2],
    eligible: FxHashMap<NodeConstraints, Eligible>,
}

impl<'a> FlavorTopology<'a> {
    /// Starts with no nodes. `None` for a flavor that has no topology, or names a topology that does not exist.
    pub fn new(scenario: &'a Scenario, spec: &'a Flavor, shortcuts: Shortcuts) -> Option<Self> {
        let id = spec.topology?;
        let topology = Some(&scenario.topologies[id]).filter(|topology| !topology.levels.is_empty())?;
        let counts_nodes = !topology.has_hosts && scenario.settings.gates.tas_node_feasibility_for_all_levels;
        Some(FlavorTopology {
            counts_nodes,
            scenario,
            spec,
            id,
            topology,
            shortcuts,
            nodes: vec![Vec::new(); topology.domains_at(topology.lowest()).len()],
            node_count: 0,
            taints: FxHashMap::default(),
            rooms: std::array::from_fn(|_| TopologyRoom::new(topology, scenario.names.resources.len(), counts_nodes)),
            eligible: FxHashMap::default(),
        })
    }

    /// The leaf that holds the node. `None` if the node does not belong to the flavor.
    pub fn leaf_of(&self, node: NodeId) -> Option<DomainId> {
        self.topology.leaf_of(node).filter(|_| self.scenario.pools[node.pool].has_labels(node.index, &self.spec.labels))
    }

    fn position(&self, leaf: DomainId) -> usize {
        leaf.index() - self.topology.levels[self.topology.lowest()].domains.start as usize
    }

    pub fn has_leaf(&self, leaf: DomainId) -> bool {
        !self.nodes[self.position(leaf)].is_empty()
    }

    pub fn set_node(&mut self, leaf: DomainId, node: NodeId, is_usable: bool) {
        let position = self.position(leaf);
        let nodes = &mut self.nodes[position];
        self.node_count -= nodes.len();
        nodes.retain(|&each| each != node);
        if is_usable {
            nodes.push(node);
        }
        self.node_count += nodes.len();
    }

    /// Returns whether the node's taints have changed.
    pub fn set_taints(&mut self, node: NodeId, taints: &[Taint]) -> bool {
        let has_changed = self.taints.insert(node, taints.to_vec()).unwrap_or_default() != taints;
        if has_changed {
            self.eligible.clear();
        }
        has_changed
    }

    /// Sums the leaf's capacity anew after a change to `changed`, from the room that each of its nodes has for
    /// topology-aware workloads.
    pub fn measure(&mut self, leaf: DomainId, changed: NodeId, room: impl Fn(NodeId, ResourceId) -> Amount) {
        let nodes = &self.nodes[self.position(leaf)];
        if self.counts_nodes
            && let Ok(offset) = self.topology.nodes_in(leaf).binary_search(&changed)
        {
            let is_usable = nodes.contains(&changed);
            let capacity = |resource| if is_usable { room(changed, resource) } else { Amount::ZERO };
            for room in self.rooms.iter_mut() {
                room.set_node_capacity(self.topology.domains[leaf].nodes.start + offset, &capacity);
            }
        }
        let capacity = |resource| nodes.iter().map(|&node| room(node, resource)).sum();
        for room in self.rooms.iter_mut() {
            room.set_capacity(leaf, capacity);
        }
    }

    pub fn add(&mut self, view: View, leaf: DomainId, load: &PodLoad, pods: i64) {
        self.rooms[view as usize].add(leaf, load, pods);
    }

    /// Chooses nodes for a placement inside its leaves, and counts the pods there, so that the workload's next pod set
    /// sees which nodes are taken. Returns what `add_on_nodes` must take away again.
    #[inline(never)]
    pub fn assume_on_nodes(&mut self, view: View, group: PodSetGroup, placement: &Placement) -> Vec<NodeUsage> {
        let Ok(levels) = RequestedLevels::of(group.workers.topology_request(), self.topology) else {
            return Vec::new();
        };
        let (kind, load) = (self.kind(group, &levels), PodLoad::of(&group.workers.requests));
        let alone = placement.leader.filter(|leader| placement.workers.iter().all(|(leaf, _)| leaf != leader));
        let mut taken = Vec::new();
        for (leaf, pods) in placement.workers.iter().copied().chain(alone.map(|leaf| (leaf, 0))) {
            let nodes = self.rooms[view as usize].node_counts(leaf, &kind, &load);
            for (node, share) in self.profile(&levels).among_nodes(&nodes, pods, placement.leader == Some(leaf)) {
                taken.push(NodeUsage { leaf, node, load: load.clone(), pods: share.units as i64 });
                let leader = kind.leader.clone().filter(|_| share.leader);
                taken.extend(leader.map(|load| NodeUsage { leaf, node, load, pods: 1 }));
            }
        }
        self.add_on_nodes(view, &taken, 1);
        taken
    }

    pub fn add_on_nodes(&mut self, view: View, taken: &[NodeUsage], sign: i64) {
        for usage in taken {
            self.rooms[view as usize].add_on_node(usage, sign);
        }
    }

    /// The free amount of a resource over all leaves. `None` if the capacity is unlimited.
    pub fn free(&self, resource: ResourceId) -> Option<Amount> {
        self.rooms[View::AsItIs as usize].free(resource)
    }

    pub fn free_among(&self, eligible: &[bool], resource: ResourceId) -> Amount {
        self.rooms[View::AsItIs as usize].free_among(eligible, resource)
    }

    pub fn holds(&self, leaves: &PodsByLeaf, requests: &Resources) -> bool {
        let room = &self.rooms[View::AsItIs as usize];
        leaves.iter().all(|&(leaf, pods)| self.has_leaf(leaf) && room.holds(leaf, requests, pods))
    }

    pub fn place(&mut self, view: View, group: PodSetGroup) -> Result<Placement, TopologyFailure> {
        self.search(view, group, |search| search.place())
    }

    /// Whether the group can be placed, which is quicker to find out than where.
    pub fn check(&mut self, view: View, group: PodSetGroup) -> Result<(), TopologyFailure> {
        self.search(view, group, |search| search.check())
    }

    fn search<T>(
        &mut self,
        view: View,
        group: PodSetGroup,
        run: fn(PlacementSearch) -> Result<T, TopologyFailure>,
    ) -> Result<T, TopologyFailure> {
        let levels = &RequestedLevels::of(group.workers.topology_request(), self.topology)?;
        if self.node_count == 0 {
            return Err(TopologyFailure::NoNodes);
        }
        let (kind, partial_slice) = (self.kind(group, levels), self.partial_slice(levels, group.pods));
        let (profile, load) = (self.profile(levels), PodLoad::of(&group.workers.requests));
        let room = &mut self.rooms[view as usize];
        let counts = if self.shortcuts == Shortcuts::All {
            room.counts(&kind, &load)
        } else {
            &mut room.count_afresh(&kind, &load)
        };
        let has_leader = group.leader.is_some();
        run(PlacementSearch {
            topology: self.topology,
            counts,
            levels,
            profile,
            set: group.workers.name,
            pods: group.pods,
            partial_slice,
            has_leader,
        })
    }

    #[inline]
    fn kind(&mut self, group: PodSetGroup, levels: &RequestedLevels) -> PodKind {
        let has_own_filters = self.scenario.settings.gates.tas_leader_pod_set_feasibility;
        let filtered = group.leader.map(|leader| if has_own_filters { leader } else { group.workers });
        PodKind {
            eligible: self.eligible(&group.workers.constraints),
            layers: levels.layers.clone(),
            leader: group.leader.map(|leader| PodLoad::of(&leader.requests)),
            leader_eligible: filtered.and_then(|set| self.eligible(&set.constraints)),
        }
    }

    /// How many of the pods make up no whole slice, and are placed all the same.
    fn partial_slice(&self, levels: &RequestedLevels, pods: u32) -> u64 {
        let is_placed = self.scenario.settings.gates.tas_partial_slices && levels.layers.innermost_first().count() == 1;
        if is_placed { u64::from(pods) % levels.layers.outermost().size } else { 0 }
    }

    /// Places again the pods that the pod set had on `lost`. Returns their new leaves, and the whole new assignment.
    pub fn replace(
        &mut self,
        set: &PodSet,
        old: &PodsByLeaf,
        lost: DomainId,
    ) -> Result<(PodsByLeaf, PodsByLeaf), TopologyFailure> {
        let topology = self.topology;
        let kept: PodsByLeaf = old.iter().copied().filter(|&(leaf, _)| leaf != lost).collect();
        if !kept.iter().all(|&(leaf, _)| self.has_leaf(leaf)) {
            return Err(TopologyFailure::Stale);
        }
        let pods = old.iter().filter(|&&(leaf, _)| leaf == lost).map(|&(_, pods)| pods).sum();
        let request = set.topology_request();
        let mut levels = RequestedLevels::of(request, topology)?;
        let mut eligible = self.eligible(&set.constraints);
        let (outermost, all_pods) = (levels.layers.outermost(), old.iter().map(|&(_, pods)| pods).sum());
        let within = match self.partial_slice(&levels, all_pods) {
            left_over if left_over > 0 && !u64::from(pods).is_multiple_of(outermost.size) => {
                replacement::domain_beside_partial_slice(topology, outermost, old, &kept)
            }
            _ => replacement::required_domain(topology, &levels, &kept, pods),
        };
        if let Some((level, domain)) = within {
            levels = RequestedLevels::of(&replacement::narrowed(request, pods)?, topology)?;
            let leaves = topology.domains_at(topology.lowest()).enumerate();
            let inside = leaves.map(|(position, leaf)| {
                topology.ancestor(leaf, level) == domain && eligible.as_ref().is_none_or(|eligible| eligible[position])
            });
            eligible = Some(inside.collect());
        }
        let kind = PodKind { eligible, layers: levels.layers.clone(), leader: None, leader_eligible: None };
        let counts = &mut self.rooms[View::AsItIs as usize].count_afresh(&kind, &PodLoad::of(&set.requests));
        let search = PlacementSearch {
            topology,
            counts,
            levels: &levels,
            profile: self.profile(&levels),
            set: set.name,
            pods,
            partial_slice: self.partial_slice(&levels, pods),
            has_leader: false,
        };
        let added = search.place()?.workers;
        let whole = replacement::merged(kept, &added);
        let checks_slices = self.scenario.settings.gates.tas_partial_slices;
        if added.is_empty() || checks_slices && replacement::splits_a_slice(topology, outermost, &whole) {
            return Err(TopologyFailure::NoRoom(Shortfall { set: set.name, required: None, pods, room: 0 }));
        }
        Ok((added, whole))
    }

    fn profile(&self, levels: &RequestedLevels) -> Profile {
        let is_mixed = self.scenario.settings.gates.tas_profile_mixed;
        if is_mixed && levels.strictness == Strictness::Unconstrained {
            Profile::LeastFreeCapacity
        } else {
            Profile::BestFit
        }
    }

    /// The leaves that pods with these constraints may use. Without a host level, Kueue ignores taints and labels
    /// unless it counts node by node.
    pub fn eligible(&mut self, constraints: &NodeConstraints) -> Eligible {
        if let Some(known) = self.eligible.get(constraints) {
            return known.clone();
        }
        let accepts = |&node: &NodeId| {
            let (pool, tolerations) =
                (&self.scenario.pools[node.pool], constraints.tolerations.iter().chain(&self.spec.tolerations));
            constraints.accept_node_of(pool, node.index)
                && !pool
                    .taints
                    .iter()
                    .chain(self.taints.get(&node).into_iter().flatten())
                    .any(|taint| taint.repels(tolerations.clone()))
        };
        let leaves = self.topology.domains_at(self.topology.lowest());
        let leaves: Vec<_> = if self.counts_nodes {
            self.topology.nodes.iter().map(accepts).collect()
        } else {
            leaves.map(|leaf| !self.topology.has_hosts || self.topology.nodes_in(leaf).iter().any(accepts)).collect()
        };
        let same = self.eligible.values().flatten().find(|known| ***known == *leaves).cloned();
        let eligible = leaves.contains(&false).then(|| same.unwrap_or_else(|| leaves.into()));
        self.eligible.insert(constraints.clone(), eligible.clone());
        eligible
    }
}
