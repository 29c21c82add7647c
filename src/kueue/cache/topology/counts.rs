//! Counts how many pods and slices of one kind each domain has room for: the first phase of
//! `pkg/cache/scheduler/tas_flavor_snapshot.go`. Here a leaf's change is carried up the tree, so that the other domains
//! need not be counted again.

use std::collections::BTreeSet;

use super::levels::SliceLayers;
use crate::model::{DomainId, Id, Table, Topology};

/// The room in one domain. If the pod set has no leader, the `_with_leader` fields equal the plain ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DomainCount {
    pub pods: u64,
    pub slices: u64,
    pub fits_leader: bool,
    pub pods_with_leader: u64,
    pub slices_with_leader: u64,
}

impl DomainCount {
    pub fn of_pods(pods: u64) -> DomainCount {
        DomainCount { pods, pods_with_leader: pods, ..DomainCount::default() }
    }

    pub fn sliced(self, size: u64) -> DomainCount {
        DomainCount { slices: self.pods / size, slices_with_leader: self.pods_with_leader / size, ..self }
    }

    /// The domain's sort key. `None` for a domain that can take no part of the pod set.
    fn rank(&self, domain: DomainId) -> Option<DomainRank> {
        let rank = (self.fits_leader, self.slices_with_leader, self.pods_with_leader, domain);
        (self.fits_leader || self.slices > 0).then_some(rank)
    }
}

/// A domain's sort key: whether the leader fits, how many slices and pods fit beside the leader, and the domain.
pub type DomainRank = (bool, u64, u64, DomainId);

/// The domains of one level, the fullest first. Brought up to date only when read.
struct DomainRanking {
    ranks: BTreeSet<DomainRank>,
    /// The domains whose counts have changed, each with the outdated rank that it has in `ranks`.
    stale: Vec<(DomainId, Option<DomainRank>)>,
}

pub struct DomainCounts {
    layers: SliceLayers,
    has_leader: bool,
    counts: Table<DomainId, DomainCount>,
    /// The number of slices that fit in the whole topology.
    slices: u64,
    /// By level, made when first read.
    rankings: Vec<Option<DomainRanking>>,
    is_stale: Table<DomainId, bool>,
}

impl DomainCounts {
    pub fn new(
        topology: &Topology,
        layers: SliceLayers,
        has_leader: bool,
        of_leaf: impl Fn(DomainId) -> DomainCount,
    ) -> DomainCounts {
        let mut new = DomainCounts {
            layers,
            has_leader,
            counts: Table::filled(topology.domains.len(), DomainCount::default),
            slices: 0,
            rankings: topology.levels.iter().map(|_| None).collect(),
            is_stale: Table::filled(topology.domains.len(), || false),
        };
        for level in (0..=topology.lowest()).rev() {
            for domain in topology.domains_at(level) {
                let count = if level == topology.lowest() { of_leaf(domain) } else { new.sum(topology, domain, level) };
                new.counts[domain] = new.with_slices(count, level);
            }
        }
        new.slices = topology.domains_at(0).map(|root| new.counts[root].slices).sum();
        new
    }

    pub fn of(&self, domain: DomainId) -> DomainCount {
        self.counts[domain]
    }

    /// How many slices fit in the whole topology, leaving no room for a leader.
    pub fn slices(&self) -> u64 {
        self.slices
    }

    pub fn set_leaf(&mut self, topology: &Topology, leaf: DomainId, count: DomainCount) {
        let (mut domain, mut level) = (leaf, topology.lowest());
        let mut new = self.with_slices(count, level);
        while new != self.counts[domain] {
            let old = std::mem::replace(&mut self.counts[domain], new);
            if let Some(ranking) = &mut self.rankings[level]
                && !std::mem::replace(&mut self.is_stale[domain], true)
            {
                ranking.stale.push((domain, old.rank(domain)));
            }
            let Some(parent) = topology.domains[domain].parent else {
                self.slices = self.slices + new.slices - old.slices;
                return;
            };
            let sum = if self.has_leader {
                self.sum(topology, parent, level - 1)
            } else {
                let (size, before) = (self.layers.inner_size(level), self.counts[parent]);
                let slices = before.slices + new.slices - old.slices;
                let pods = before.pods + whole(new.pods, size) - whole(old.pods, size);
                DomainCount { slices, slices_with_leader: slices, ..DomainCount::of_pods(pods) }
            };
            (domain, level) = (parent, level - 1);
            new = self.with_slices(sum, level);
        }
    }

    pub fn ranking(&mut self, topology: &Topology, level: usize) -> &BTreeSet<DomainRank> {
        let counts = &self.counts;
        let DomainRanking { ranks, stale } = self.rankings[level].get_or_insert_with(|| DomainRanking {
            ranks: topology.domains_at(level).filter_map(|domain| counts[domain].rank(domain)).collect(),
            stale: Vec::new(),
        });
        for (domain, listed) in stale.drain(..) {
            self.is_stale[domain] = false;
            let rank = counts[domain].rank(domain);
            if rank != listed {
                listed.map(|listed| ranks.remove(&listed));
                ranks.extend(rank);
            }
        }
        ranks
    }

    /// The fullest domain of the level that has room for `slices` slices, and for the leader if there is one.
    pub fn tightest(&mut self, topology: &Topology, level: usize, slices: u64) -> Option<DomainId> {
        let from = (self.has_leader, slices, 0, DomainId::new(0));
        self.ranking(topology, level).range(from..).next().map(|&(.., domain)| domain)
    }

    fn with_slices(&self, count: DomainCount, level: usize) -> DomainCount {
        let outermost = self.layers.outermost();
        if level == outermost.level { count.sliced(outermost.size) } else { count }
    }

    /// Sums the counts of a domain's children. The leader is counted in the child where it displaces least.
    fn sum(&self, topology: &Topology, domain: DomainId, level: usize) -> DomainCount {
        let size = self.layers.inner_size(level + 1);
        let (mut sum, mut cost) = (DomainCount::default(), None);
        for child in topology.children(domain).map(|child| &self.counts[child]) {
            let pods = whole(child.pods, size);
            sum.pods += pods;
            sum.slices += child.slices;
            sum.fits_leader |= child.fits_leader;
            if child.fits_leader || !self.has_leader {
                let own = (pods - whole(child.pods_with_leader, size), child.slices - child.slices_with_leader);
                cost = Some(cost.map_or(own, |(pods, slices)| (own.0.min(pods), own.1.min(slices))));
            }
        }
        let (pods, slices) = cost.unwrap_or((sum.pods, sum.slices));
        DomainCount { pods_with_leader: sum.pods - pods, slices_with_leader: sum.slices - slices, ..sum }
    }
}

/// The pods that make up whole slices.
fn whole(pods: u64, size: u64) -> u64 {
    if size == 1 { pods } else { pods - pods % size }
}
