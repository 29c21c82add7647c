//! The types of topology-aware scheduling: the tree of domains, a pod set's request, and its assignment.

use std::ops::Range;

use smallvec::SmallVec;

use super::{DomainId, FlavorId, NodeId, PoolId, Symbol, Table, TopologyId};

/// The tree of domains over every node that a run can have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    /// The levels, widest first. Empty if a flavor names the Topology and no object defines it.
    pub levels: Vec<Level>,
    /// The lowest level is `kubernetes.io/hostname`, so each leaf is one node.
    pub has_hosts: bool,
    /// The domains, level by level. Each level is sorted by label values, which is how Kueue breaks ties.
    pub domains: Table<DomainId, Domain>,
    /// The nodes, in the order of their leaf domains.
    pub nodes: Vec<NodeId>,
    /// Each node's leaf domain, by pool and node index. Empty for a pool that lacks the label of some level.
    pub leaves: Table<PoolId, Vec<DomainId>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    pub label: Symbol,
    pub domains: Range<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Domain {
    pub parent: Option<DomainId>,
    pub children: Range<u32>,
    /// The domain's nodes, as a range of [`Topology::nodes`].
    pub nodes: Range<usize>,
}

impl Topology {
    pub fn level_of(&self, label: Symbol) -> Option<usize> {
        self.levels.iter().position(|level| level.label == label)
    }

    pub fn lowest(&self) -> usize {
        self.levels.len() - 1
    }

    pub fn domains_at(&self, level: usize) -> impl ExactSizeIterator<Item = DomainId> + use<> {
        self.levels[level].domains.clone().map(DomainId)
    }

    pub fn children(&self, domain: DomainId) -> impl Iterator<Item = DomainId> + use<> {
        self.domains[domain].children.clone().map(DomainId)
    }

    pub fn nodes_in(&self, domain: DomainId) -> &[NodeId] {
        &self.nodes[self.domains[domain].nodes.clone()]
    }

    pub fn leaf_of(&self, node: NodeId) -> Option<DomainId> {
        self.leaves[node.pool].get(node.index as usize).copied()
    }

    /// The domain of that level which holds the leaf.
    pub fn ancestor(&self, leaf: DomainId, level: usize) -> DomainId {
        (level..self.lowest()).fold(leaf, |domain, _| self.domains[domain].parent.unwrap_or(domain))
    }
}

/// Kueue's PodSetTopologyRequest. The default asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TopologyRequest {
    pub level: Option<LevelRequest>,
    /// The slice layers, outermost first.
    pub slices: Vec<Slice>,
    /// A leader and its workers share a group, and are placed together.
    pub group: Option<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LevelRequest {
    Required(Symbol),
    Preferred(Symbol),
    /// With `false`, the pod set asks for a topology but names no level, which no flavor can satisfy.
    Unconstrained(bool),
}

/// Each group of `size` pods must share one domain at the level `label`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub label: Symbol,
    /// Above zero.
    pub size: u32,
}

impl TopologyRequest {
    pub fn is_explicit(&self) -> bool {
        self.level.is_some() || !self.slices.is_empty()
    }

    pub fn required(&self) -> Option<Symbol> {
        if let Some(LevelRequest::Required(label)) = self.level { Some(label) } else { None }
    }

    /// The label of every level that the request names.
    pub fn labels(&self) -> impl Iterator<Item = Symbol> {
        let own = match self.level {
            Some(LevelRequest::Required(label) | LevelRequest::Preferred(label)) => Some(label),
            _ => None,
        };
        own.into_iter().chain(self.slices.iter().map(|slice| slice.label))
    }

    /// Whether a flavor with this topology can serve the request.
    pub fn suits(&self, topology: &Topology) -> bool {
        let names_none = self.level == Some(LevelRequest::Unconstrained(false)) && self.slices.is_empty();
        !names_none && self.labels().all(|label| topology.level_of(label).is_some())
    }
}

/// Pods by leaf, in the order of the leaves.
pub type PodsByLeaf = SmallVec<[(DomainId, u32); 2]>;

/// Where the pods of one pod set go.
#[derive(Clone, Debug, PartialEq)]
pub struct TopologyAssignment {
    pub pod_set: Symbol,
    pub flavor: FlavorId,
    pub topology: TopologyId,
    /// Holds fewer pods than the pod set if the slice size does not divide the number of pods.
    pub leaves: PodsByLeaf,
}

impl TopologyAssignment {
    pub fn pods(&self) -> u32 {
        self.leaves.iter().map(|&(_, pods)| pods).sum()
    }

    /// The node's leaf, if the assignment names that host.
    pub fn host_leaf(&self, topology: &Topology, node: NodeId) -> Option<DomainId> {
        let is_named = |leaf: &DomainId| self.leaves.binary_search_by_key(leaf, |&(each, _)| each).is_ok();
        topology.leaf_of(node).filter(|leaf| topology.has_hosts && is_named(leaf))
    }
}

/// The best domain of the `required` level, or else the whole topology, has room for only `room` of the `pods`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shortfall {
    pub set: Symbol,
    pub required: Option<Symbol>,
    pub pods: u32,
    pub room: u32,
}

/// Why a pod set got no assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TopologyFailure {
    NoRoom(Shortfall),
    /// The pod set would not fit even if every other workload were preempted.
    TooLarge(Shortfall),
    /// The flavor has no nodes.
    NoNodes,
    /// The pod set asks for a topology, and the flavor has none.
    NoTopology,
    /// The pod set asks for no topology, and the flavor has one.
    NotAsked,
    NoSuchLevel(Symbol),
    /// The request names no level, or levels that the topology has in another order.
    Levels,
    /// The pod set's resources come from no flavor with a topology, or from several.
    Flavors,
    /// A second node of the assignment is gone.
    Stale,
}

/// A workload's work takes `factor` times as long while its pods span several domains.
#[derive(Clone, Debug, PartialEq)]
pub struct Slowdown {
    /// The labels that identify a domain: those of the levels above, then that of the domain's own level.
    pub labels: Vec<Symbol>,
    pub factor: f64,
}
