//! Chooses the leaves for a pod set, given each domain's counts: the second phase of
//! `pkg/cache/scheduler/tas_flavor_snapshot.go`. First the level and its domains are chosen, then their children, level
//! by level.

use std::cmp::Reverse;

use super::counts::{DomainCount, DomainCounts};
use super::levels::{RequestedLevels, Strictness};
use crate::model::{DomainId, Id, PodsByLeaf, SharedSort, Shortfall, Symbol, Topology, TopologyFailure};

/// Which domains are filled first when one is not enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The emptiest domains first, and for the last pods the fullest domain that holds them.
    BestFit,
    /// The fullest domains first.
    LeastFreeCapacity,
}

#[derive(Debug, Default, PartialEq)]
pub struct Placement {
    pub workers: PodsByLeaf,
    pub leader: Option<DomainId>,
}

/// What a domain has room for, in the unit that is being handed out: slices of some size, or pods.
#[derive(Clone, Copy)]
pub struct DomainRoom {
    pub domain: DomainId,
    pub units: u64,
    pub fits_leader: bool,
    pub units_with_leader: u64,
}

impl DomainRoom {
    pub fn of_slices(domain: DomainId, count: DomainCount) -> DomainRoom {
        DomainRoom {
            domain,
            units: count.slices,
            fits_leader: count.fits_leader,
            units_with_leader: count.slices_with_leader,
        }
    }

    pub fn beside(&self, leader: bool) -> u64 {
        if leader { self.units_with_leader } else { self.units }
    }

    fn holds(&self, need: PlacementNeed) -> bool {
        self.fits_leader >= need.leader && self.beside(need.leader) >= need.units
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct PlacementNeed {
    pub units: u64,
    pub leader: bool,
}

pub const MET: PlacementNeed = PlacementNeed { units: 0, leader: false };

pub struct PlacementSearch<'a> {
    pub topology: &'a Topology,
    pub counts: &'a mut DomainCounts,
    pub levels: &'a RequestedLevels,
    pub profile: Profile,
    pub set: Symbol,
    pub pods: u32,
    /// The pods of a last, smaller slice. Zero if there is none, or if Kueue leaves those pods out.
    pub partial_slice: u64,
    pub has_leader: bool,
}

impl PlacementSearch<'_> {
    /// What is to be placed, in outermost slices. Pods that make up no whole slice are left out.
    pub fn need(&self) -> PlacementNeed {
        PlacementNeed { units: u64::from(self.pods) / self.levels.layers.outermost().size, leader: self.has_leader }
    }

    /// Whether [`PlacementSearch::place`] would succeed.
    pub fn check(mut self) -> Result<(), TopologyFailure> {
        match self.levels.strictness {
            _ if self.partial_slice > 0 => self.share_with_partial_slice().map(drop),
            Strictness::Preferred | Strictness::Unconstrained if !self.has_leader => self.check_total(),
            _ => self.choose_level().map(drop),
        }
    }

    pub fn place(mut self) -> Result<Placement, TopologyFailure> {
        let (outermost, mut shares, mut offers) = (self.levels.layers.outermost(), Vec::new(), Vec::new());
        let mut size = outermost.size;
        if self.partial_slice > 0 {
            (shares, size) = (self.share_with_partial_slice()?, 1);
        } else {
            let level;
            (level, offers) = self.choose_level()?;
            self.profile.hand_out(&mut offers, self.need(), &mut shares);
            // Down to the level of the slices, the children of all chosen domains compete as one list.
            for _ in level..outermost.level {
                self.offer_children(shares.drain(..).map(|(domain, _)| domain), None, &mut offers);
                self.profile.hand_out(&mut offers, self.need(), &mut shares);
            }
        }
        // Below the level of the slices, each domain's pods must go to that domain's own children.
        for level in outermost.level + 1..=self.topology.lowest() {
            let inner_size = self.levels.layers.inner_size(level);
            for (parent, share) in std::mem::take(&mut shares) {
                self.offer_children([parent].into_iter(), Some(inner_size), &mut offers);
                self.profile.hand_out(
                    &mut offers,
                    PlacementNeed { units: share.units * size / inner_size, ..share },
                    &mut shares,
                );
            }
            size = inner_size;
        }
        shares.sort_unstable_by_key(|&(leaf, _)| leaf);
        let workers = shares.iter().filter(|(_, share)| share.units > 0);
        Ok(Placement {
            workers: workers.map(|&(leaf, share)| (leaf, (share.units * size) as u32)).collect(),
            leader: shares.iter().find(|(_, share)| share.leader).map(|&(leaf, _)| leaf),
        })
    }

    fn choose_level(&mut self) -> Result<(usize, Vec<DomainRoom>), TopologyFailure> {
        let (need, mut level) = (self.need(), self.levels.level);
        loop {
            if let Some(domain) = self.counts.tightest(self.topology, level, need.units) {
                return Ok((level, vec![DomainRoom::of_slices(domain, self.counts.of(domain))]));
            }
            match self.levels.strictness {
                _ if need == MET => return Ok((level, Vec::new())),
                Strictness::Required => {
                    let best = self.counts.ranking(self.topology, level).last();
                    let room = best.filter(|rank| rank.0 == need.leader).map_or(0, |rank| rank.1);
                    return Err(self.no_room(Some(level), room));
                }
                Strictness::Preferred if level > 0 => level -= 1,
                _ => return Ok((level, self.spread(level)?)),
            }
        }
    }

    fn check_total(&self) -> Result<(), TopologyFailure> {
        if self.counts.slices() < self.need().units { Err(self.no_room(None, self.counts.slices())) } else { Ok(()) }
    }

    /// Chooses domains of the level that together hold the pods, for when no single domain does.
    pub fn spread(&mut self, level: usize) -> Result<Vec<DomainRoom>, TopologyFailure> {
        self.check_total()?;
        let (mut need, profile) = (self.need(), self.profile);
        let takes_the_first = profile == Profile::LeastFreeCapacity && !need.leader;
        let mut ranks = Vec::new();
        let mut offered = 0;
        for &rank in self.counts.ranking(self.topology, level) {
            if takes_the_first && offered >= need.units {
                break;
            }
            offered += rank.1;
            ranks.push(rank);
        }
        ranks.sort_by_key(|&(fits_leader, slices, ..)| (Reverse(fits_leader), self.precedence(slices)));
        let mut offers: Vec<_> =
            ranks.iter().map(|&(.., domain)| DomainRoom::of_slices(domain, self.counts.of(domain))).collect();
        let mut chosen = Vec::new();
        if need.leader {
            put_leader_first(&mut offers, need);
            if !offers.first().is_some_and(|offer| offer.fits_leader) {
                return Err(self.no_room(None, 0));
            }
            // No domain holds everything, so the leader's domain is filled up.
            let first = offers.remove(0);
            need = PlacementNeed { units: need.units.saturating_sub(first.units_with_leader), leader: false };
            chosen.push(first);
            offers.sort_unstable_by_key(|offer| self.order(offer.domain));
        }
        for position in 0..offers.len() {
            if need != MET {
                let offer = profile.next(&offers[position..], need);
                need.units = need.units.saturating_sub(offer.units);
                chosen.push(offer);
            }
        }
        if need == MET { Ok(chosen) } else { Err(self.no_room(None, self.need().units - need.units)) }
    }

    pub fn no_room(&self, required: Option<usize>, slices: u64) -> TopologyFailure {
        let room = (slices * self.levels.layers.outermost().size).min(self.pods.into()) as u32;
        let required = required.map(|level| self.topology.levels[level].label);
        TopologyFailure::NoRoom(Shortfall { set: self.set, required, pods: self.pods, room })
    }

    pub fn precedence(&self, slices: u64) -> u64 {
        if self.profile == Profile::BestFit { !slices } else { slices }
    }

    /// A domain's sort key. Below the level of the outermost slices every slice count is zero, so the fullest domain
    /// comes first under either profile.
    pub fn order(&self, domain: DomainId) -> (u64, u64, DomainId) {
        let count = self.counts.of(domain);
        (self.precedence(count.slices), count.pods, domain)
    }

    /// Replaces `offers` with the children of `parents`, sorted. Room is counted in slices of `size` or, with `None`,
    /// in outermost slices.
    fn offer_children(&self, parents: impl Iterator<Item = DomainId>, size: Option<u64>, offers: &mut Vec<DomainRoom>) {
        let children = parents.flat_map(|parent| self.topology.children(parent)).map(|child| {
            let count = self.counts.of(child);
            DomainRoom::of_slices(child, size.map_or(count, |size| count.sliced(size)))
        });
        offers.clear();
        offers.extend(children.filter(|offer| offer.units > 0 || offer.fits_leader));
        offers.sort_unstable_by_key(|offer| self.order(offer.domain));
    }
}

impl Profile {
    /// Divides a leaf's pods among its nodes, each given by a number.
    pub fn among_nodes(self, nodes: &[(usize, DomainCount)], pods: u32, leader: bool) -> Vec<(usize, PlacementNeed)> {
        let offer = |&(node, count): &(usize, DomainCount)| DomainRoom::of_slices(DomainId::new(node), count.sliced(1));
        let (mut offers, mut shares): (Vec<_>, _) = (nodes.iter().map(offer).collect(), Vec::new());
        offers.shared_sort_by_key(|offer| offer.units);
        self.hand_out(&mut offers, PlacementNeed { units: pods.into(), leader }, &mut shares);
        shares.into_iter().map(|(node, share)| (node.index(), share)).collect()
    }

    /// The domain to fill next: the first offer or, under `BestFit` if that holds all of `need`, the tightest that
    /// does.
    pub fn next(self, offers: &[DomainRoom], need: PlacementNeed) -> DomainRoom {
        let is_last = self == Profile::BestFit && offers[0].holds(need);
        let fitting = offers.iter().filter(|offer| offer.holds(need));
        *is_last.then(|| fitting.min_by_key(|offer| offer.beside(need.leader))).flatten().unwrap_or(&offers[0])
    }

    /// Divides `need` among the offers, and appends the parts to `shares`. As in Kueue, appends nothing if the offers
    /// fall short.
    pub fn hand_out(
        self,
        offers: &mut [DomainRoom],
        mut need: PlacementNeed,
        shares: &mut Vec<(DomainId, PlacementNeed)>,
    ) {
        put_leader_first(offers, need);
        let before = shares.len();
        for position in 0..offers.len() {
            if need == MET {
                break;
            }
            let offer = self.next(&offers[position..], need);
            let share = PlacementNeed {
                units: offer.beside(need.leader).min(need.units),
                leader: need.leader && offer.fits_leader,
            };
            need = PlacementNeed { units: need.units - share.units, leader: need.leader && !share.leader };
            shares.push((offer.domain, share));
        }
        if need != MET {
            shares.truncate(before);
        }
    }
}

/// Moves to the front the first domain that can take the leader and still leave enough room for the workers.
fn put_leader_first(offers: &mut [DomainRoom], need: PlacementNeed) {
    if need.leader {
        let total: u64 = offers.iter().map(|offer| offer.units).sum();
        let will_do =
            |offer: &DomainRoom| offer.fits_leader && total - offer.units + offer.units_with_leader >= need.units;
        if let Some(position) = offers.iter().position(will_do) {
            offers[..=position].rotate_right(1);
        }
    }
}
