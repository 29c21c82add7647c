//! What is free in each leaf of a flavor, and the counts that are kept up to date with it.
//!
//! Requests vary a lot in cpu and memory, but on most nodes one resource, the GPUs, decides how many pods fit. So pods
//! that ask for the same amount of the deciding resource share their counts. Only the leaves where another resource may
//! run out first are counted again for each request.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::counts::{DomainCount, DomainCounts};
use super::levels::SliceLayers;
use crate::model::{Amount, DomainId, Id, ResourceId, Resources, Table, Topology};

/// Kueue counts in 32 bits.
const MOST_PODS: i64 = i32::MAX as i64;
/// How many sets of counts are cached. The least recently used set is dropped first.
const MOST_KINDS: usize = 32;

/// What one pod takes of a leaf, including one of the `pods` resource. Sorted, and no amount is zero.
#[derive(Clone, Debug, PartialEq)]
pub struct PodLoad(SmallVec<[(ResourceId, Amount); 4]>);

impl PodLoad {
    pub fn of(requests: &Resources) -> PodLoad {
        let mut load = SmallVec::from_buf_and_len([(ResourceId::PODS, Amount(1)); 4], 1);
        for &(resource, amount) in requests {
            if resource != ResourceId::PODS && amount > Amount::ZERO {
                load.push((resource, amount));
            }
        }
        load.sort_unstable();
        PodLoad(load)
    }

    pub fn parts(&self) -> impl Iterator<Item = (ResourceId, Amount)> {
        self.0.iter().copied()
    }

    fn amount(&self, resource: ResourceId) -> Amount {
        self.0.iter().find(|(each, _)| *each == resource).map_or(Amount::ZERO, |&(_, amount)| amount)
    }

    fn covers(&self, other: &PodLoad) -> bool {
        other.0.iter().all(|&(resource, amount)| amount <= self.amount(resource))
    }

    fn widened(&self, other: &PodLoad) -> PodLoad {
        let mut both: SmallVec<_> = self.0.iter().chain(&other.0).copied().collect();
        both.sort_unstable_by_key(|&(resource, amount): &(ResourceId, Amount)| (resource, -amount));
        both.dedup_by_key(|(resource, _)| *resource);
        PodLoad(both)
    }
}

/// For each leaf in order, whether the pods may go there; `None` lets them go anywhere. Where pods are counted node by
/// node, there is one entry for each of [`Topology::nodes`] instead.
pub type Eligible = Option<Rc<[bool]>>;

/// All that decides a pod set's counts, besides what its pods take.
#[derive(Clone)]
pub struct PodKind {
    pub eligible: Eligible,
    pub layers: SliceLayers,
    pub leader: Option<PodLoad>,
    pub leader_eligible: Eligible,
}

/// Pods that are taken to run on one node of a leaf, which is given by its position in [`Topology::nodes`].
pub struct NodeUsage {
    pub leaf: DomainId,
    pub node: usize,
    pub load: PodLoad,
    pub pods: i64,
}

impl PartialEq for PodKind {
    fn eq(&self, other: &PodKind) -> bool {
        let address = |eligible: &Eligible| eligible.as_ref().map(|leaves| leaves.as_ptr());
        address(&self.eligible) == address(&other.eligible)
            && self.layers == other.layers
            && self.leader == other.leader
            && address(&self.leader_eligible) == address(&other.leader_eligible)
    }
}

/// Capacity and usage by leaf and resource.
struct Leaves {
    first: usize,
    resources: usize,
    /// Kept apart from `used`, so that adding and removing usage is exact even where the capacity is unlimited.
    capacity: Vec<Amount>,
    used: Vec<i64>,
    /// Set where a leaf has several nodes, and pods are counted node by node.
    nodes: Option<Box<Nodes>>,
}

/// The nodes below the leaves. Kueue does not learn which node an admitted pod takes, so a node's only usage is that of
/// the earlier pod sets of the workload that is being placed.
struct Nodes {
    /// Each node as a leaf of its own, numbered by its position in [`Topology::nodes`].
    each: Leaves,
    /// The positions of each leaf's nodes.
    of_leaf: Vec<Range<usize>>,
}

impl Leaves {
    fn new(first: usize, leaves: usize, resources: usize) -> Leaves {
        let cells = leaves * resources;
        Leaves { first, resources, capacity: vec![Amount::ZERO; cells], used: vec![0; cells], nodes: None }
    }

    fn cell(&self, leaf: DomainId, resource: ResourceId) -> usize {
        (leaf.index() - self.first) * self.resources + resource.index()
    }

    fn free(&self, leaf: DomainId, resource: ResourceId) -> Amount {
        let cell = self.cell(leaf, resource);
        self.capacity[cell] - Amount(self.used[cell])
    }

    #[inline(always)]
    fn pods(&self, leaf: DomainId, load: &PodLoad, beside: Option<&PodLoad>) -> u64 {
        let (mut fewest, first_cell) = (MOST_PODS, self.cell(leaf, ResourceId::new(0)));
        let (capacity, used) = (&self.capacity[first_cell..], &self.used[first_cell..]);
        for &(resource, amount) in &load.0 {
            let free = capacity[resource.index()] - Amount(used[resource.index()]);
            let free = beside.map_or(free, |other| free - other.amount(resource));
            if free < amount {
                return 0;
            }
            // Dividing is slow, and most resources leave the count as it is.
            if amount.0.saturating_mul(fewest) > free.0 {
                fewest = free.0 / amount.0;
            }
        }
        fewest as u64
    }

    #[inline]
    fn count(&self, leaf: DomainId, kind: &PodKind, load: &PodLoad) -> DomainCount {
        if let Some(nodes) = &self.nodes {
            return self.count_by_node(nodes, leaf, kind, load);
        }
        let allows = |eligible: &Eligible| eligible.as_ref().is_none_or(|each| each[leaf.index() - self.first]);
        let load = allows(&kind.eligible).then_some(load);
        match kind.leader.as_ref().filter(|_| allows(&kind.leader_eligible)) {
            None => DomainCount::of_pods(load.map_or(0, |load| self.pods(leaf, load, None))),
            leader => self.count_whole(leaf, load, leader),
        }
    }

    /// `load` is `None` if the leaf takes no workers.
    #[inline(never)]
    fn count_whole(&self, leaf: DomainId, load: Option<&PodLoad>, leader: Option<&PodLoad>) -> DomainCount {
        let pods = |beside| load.map_or(0, |load| self.pods(leaf, load, beside));
        let alone = DomainCount::of_pods(pods(None));
        match leader.filter(|leader| self.pods(leaf, leader, None) > 0) {
            None => alone,
            leader => DomainCount { fits_leader: true, pods_with_leader: pods(leader), ..alone },
        }
    }

    /// The smaller of what the leaf's nodes hold one by one, and what the leaf's remainder holds as a whole.
    #[inline(never)]
    fn count_by_node(&self, nodes: &Nodes, leaf: DomainId, kind: &PodKind, load: &PodLoad) -> DomainCount {
        let (mut pods, mut displaced) = (0, None::<u64>);
        for node in nodes.of_leaf[leaf.index() - self.first].clone() {
            let count = nodes.each.count(DomainId::new(node), kind, load);
            pods += count.pods;
            if count.fits_leader {
                displaced = Some(displaced.unwrap_or(u64::MAX).min(count.pods - count.pods_with_leader));
            }
        }
        let whole = self.count_whole(leaf, Some(load), kind.leader.as_ref());
        let alone = DomainCount::of_pods(pods.min(whole.pods));
        match displaced.filter(|_| whole.fits_leader) {
            None => alone,
            Some(displaced) => {
                let pods_with_leader = whole.pods_with_leader.min(pods - displaced);
                DomainCount { fits_leader: true, pods_with_leader, ..alone }
            }
        }
    }
}

/// The counts of every load of one kind that lies between `least` and `most`.
struct Shared {
    kind: PodKind,
    /// The request for the deciding resource alone.
    least: PodLoad,
    most: PodLoad,
    counts: DomainCounts,
    /// The leaves where `least` and `most` give different counts, and which are therefore counted for `last`.
    uneven: BTreeSet<DomainId>,
    /// The load of the latest request.
    last: PodLoad,
    /// How many leaf changes `counts` includes, counted from the start of the run.
    seen: usize,
}

impl Shared {
    fn new(topology: &Topology, leaves: &Leaves, kind: &PodKind, least: PodLoad, most: PodLoad, seen: usize) -> Shared {
        let count = |leaf, load: &PodLoad| leaves.count(leaf, kind, load);
        let counts = DomainCounts::new(topology, kind.layers.clone(), kind.leader.is_some(), |leaf| count(leaf, &most));
        let all = topology.domains_at(topology.lowest());
        let uneven = all.filter(|&leaf| count(leaf, &least) != count(leaf, &most)).collect();
        Shared { kind: kind.clone(), least, last: most.clone(), most, counts, uneven, seen }
    }

    fn catch_up(&mut self, topology: &Topology, leaves: &Leaves, changed: &[DomainId], load: &PodLoad) {
        for &leaf in changed {
            let mut count = leaves.count(leaf, &self.kind, &self.least);
            if count == DomainCount::default() || count == leaves.count(leaf, &self.kind, &self.most) {
                self.uneven.remove(&leaf);
            } else {
                self.uneven.insert(leaf);
                count = leaves.count(leaf, &self.kind, load);
            }
            self.counts.set_leaf(topology, leaf, count);
        }
        self.seen += changed.len();
        if self.last != *load {
            self.last = load.clone();
            for &leaf in &self.uneven {
                self.counts.set_leaf(topology, leaf, leaves.count(leaf, &self.kind, load));
            }
        }
    }
}

pub struct TopologyRoom<'a> {
    topology: &'a Topology,
    leaves: Leaves,
    /// The largest capacity that any leaf has had.
    largest: Table<ResourceId, Amount>,
    /// The free amount summed over all leaves. An overfilled leaf counts as zero.
    free: Table<ResourceId, i128>,
    /// The leaves of the latest changes, oldest first.
    changes: Vec<DomainId>,
    /// How many earlier changes have been dropped from `changes`.
    forgotten: usize,
    /// The cached counts, the most recently used last.
    #[expect(clippy::vec_box, reason = "each search moves one to the end")]
    shared: Vec<Box<Shared>>,
}

impl<'a> TopologyRoom<'a> {
    /// Starts with no capacity in any leaf.
    pub fn new(topology: &'a Topology, resources: usize, counts_nodes: bool) -> TopologyRoom<'a> {
        let range = &topology.levels[topology.lowest()].domains;
        let nodes = counts_nodes.then(|| {
            let of_leaf = topology.domains_at(topology.lowest()).map(|leaf| topology.domains[leaf].nodes.clone());
            Box::new(Nodes { each: Leaves::new(0, topology.nodes.len(), resources), of_leaf: of_leaf.collect() })
        });
        TopologyRoom {
            topology,
            leaves: Leaves { nodes, ..Leaves::new(range.start as usize, range.len(), resources) },
            largest: Table::filled(resources, || Amount(1)),
            free: Table::filled(resources, || 0),
            changes: Vec::new(),
            forgotten: 0,
            shared: Vec::new(),
        }
    }

    pub fn set_capacity(&mut self, leaf: DomainId, capacity: impl Fn(ResourceId) -> Amount) {
        for resource in self.largest.ids() {
            let (cell, amount) = (self.leaves.cell(leaf, resource), capacity(resource));
            self.change_free(leaf, resource, |leaves| leaves.capacity[cell] = amount);
            self.largest[resource] = self.largest[resource].max(amount);
        }
        self.changed(leaf);
    }

    /// The capacity of the node's leaf must be set next.
    pub fn set_node_capacity(&mut self, node: usize, capacity: &dyn Fn(ResourceId) -> Amount) {
        let Some(nodes) = &mut self.leaves.nodes else { return };
        for resource in self.largest.ids() {
            let cell = nodes.each.cell(DomainId::new(node), resource);
            nodes.each.capacity[cell] = capacity(resource);
        }
    }

    /// Adds (1) or takes away (−1) usage on one node, and not on its leaf.
    pub fn add_on_node(&mut self, usage: &NodeUsage, sign: i64) {
        let Some(nodes) = &mut self.leaves.nodes else { return };
        for (resource, amount) in usage.load.parts() {
            let cell = nodes.each.cell(DomainId::new(usage.node), resource);
            nodes.each.used[cell] = nodes.each.used[cell].wrapping_add(amount.0.wrapping_mul(sign * usage.pods));
        }
        self.changed(usage.leaf);
    }

    /// The room on each node of the leaf, by the node's position. Empty unless pods are counted node by node.
    pub fn node_counts(&self, leaf: DomainId, kind: &PodKind, load: &PodLoad) -> Vec<(usize, DomainCount)> {
        let Some(nodes) = &self.leaves.nodes else { return Vec::new() };
        let count = |node| (node, nodes.each.count(DomainId::new(node), kind, load));
        self.topology.domains[leaf].nodes.clone().map(count).collect()
    }

    /// A negative number of pods takes usage away.
    pub fn add(&mut self, leaf: DomainId, load: &PodLoad, pods: i64) {
        for &(resource, amount) in &load.0 {
            let cell = self.leaves.cell(leaf, resource);
            let used = self.leaves.used[cell].wrapping_add(amount.0.wrapping_mul(pods));
            self.change_free(leaf, resource, |leaves| leaves.used[cell] = used);
        }
        self.changed(leaf);
    }

    fn change_free(&mut self, leaf: DomainId, resource: ResourceId, change: impl FnOnce(&mut Leaves)) {
        let before = self.leaves.free(leaf, resource).at_least_zero();
        change(&mut self.leaves);
        self.free[resource] += i128::from((self.leaves.free(leaf, resource).at_least_zero() - before).0);
    }

    /// The free amount of a resource over all leaves. `None` if the capacity is unlimited.
    pub fn free(&self, resource: ResourceId) -> Option<Amount> {
        i64::try_from(self.free[resource]).ok().filter(|_| self.largest[resource] < Amount::UNLIMITED).map(Amount)
    }

    pub fn free_among(&self, eligible: &[bool], resource: ResourceId) -> Amount {
        let free = |(position, leaf): (usize, DomainId)| {
            let whole = self.leaves.free(leaf, resource).at_least_zero();
            match &self.leaves.nodes {
                None if eligible[position] => whole,
                None => Amount::ZERO,
                Some(nodes) => {
                    let open = nodes.of_leaf[position].clone().filter(|&node| eligible[node]);
                    whole.min(open.map(|node| nodes.each.free(DomainId::new(node), resource).at_least_zero()).sum())
                }
            }
        };
        self.topology.domains_at(self.topology.lowest()).enumerate().map(free).sum()
    }

    /// Whether so many such pods fit. As in Kueue's check, their places among the node's pods are left out.
    pub fn holds(&self, leaf: DomainId, requests: &Resources, pods: u32) -> bool {
        requests
            .iter()
            .all(|&(resource, amount)| amount.times(pods) <= self.leaves.free(leaf, resource).at_least_zero())
    }

    fn changed(&mut self, leaf: DomainId) {
        // Catching up with more than this would cost more than counting afresh.
        let worthwhile = self.topology.domains.len().max(64);
        if self.changes.len() >= 2 * worthwhile {
            self.changes.drain(..worthwhile);
            self.forgotten += worthwhile;
            self.shared.retain(|shared| shared.seen >= self.forgotten);
        }
        self.changes.push(leaf);
    }

    pub fn count_afresh(&self, kind: &PodKind, load: &PodLoad) -> DomainCounts {
        let of_leaf = |leaf| self.leaves.count(leaf, kind, load);
        DomainCounts::new(self.topology, kind.layers.clone(), kind.leader.is_some(), of_leaf)
    }

    /// The same counts as [`TopologyRoom::count_afresh`] gives, but from the cache where possible.
    pub fn counts(&mut self, kind: &PodKind, load: &PodLoad) -> &mut DomainCounts {
        let least = self.deciding(load);
        let found = self.shared.iter().rposition(|shared| shared.least == least && shared.kind == *kind);
        let mut shared = match found.map(|position| self.shared.remove(position)) {
            Some(shared) if shared.most.covers(load) => shared,
            narrow => {
                let most = narrow.map_or_else(|| load.clone(), |shared| shared.most.widened(load));
                let seen = self.forgotten + self.changes.len();
                Box::new(Shared::new(self.topology, &self.leaves, kind, least, most, seen))
            }
        };
        shared.catch_up(self.topology, &self.leaves, &self.changes[shared.seen - self.forgotten..], load);
        if self.shared.len() == MOST_KINDS {
            self.shared.remove(0);
        }
        &mut self.shared.push_mut(shared).counts
    }

    /// The deciding part of a load: the device of which the pod takes the largest share of a node, or else its cpu. The
    /// choice affects only speed, not the counts.
    fn deciding(&self, load: &PodLoad) -> PodLoad {
        let share = |&(resource, amount): &(ResourceId, Amount)| amount.0 as f64 / self.largest[resource].0 as f64;
        let devices = load.0.iter().filter(|(resource, _)| *resource > ResourceId::PODS);
        let deciding = devices.max_by(|one, other| share(one).total_cmp(&share(other))).unwrap_or(&load.0[0]);
        PodLoad([*deciding].into_iter().collect())
    }
}
