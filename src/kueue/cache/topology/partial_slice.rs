//! Places a pod set whose pods are some whole slices and one smaller slice, which must lie within one domain too
//! (`pkg/cache/scheduler/tas_partial_slices.go`).
//!
//! For example, 7 pods in slices of 3 to a node are two whole slices and a partial slice of 1. A node with room for 4
//! pods takes the partial slice at no cost. A node with room for 3 gives up its whole slice for it.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::levels::Strictness;
use super::placement::{DomainRoom, MET, PlacementNeed, PlacementSearch, Profile};
use crate::model::{DomainId, SharedSort, TopologyFailure};

type Shares = Vec<(DomainId, PlacementNeed)>;

/// A domain's room in whole slices.
#[derive(Clone, Copy)]
struct Offer {
    room: DomainRoom,
    /// What is left beside the partial slice. `None` if that does not fit.
    with_partial: Option<u64>,
    /// What is left beside the partial slice and the leader.
    with_both: Option<u64>,
}

impl Offer {
    fn beside_partial(&self, leader: bool) -> Option<u64> {
        if leader { self.with_both } else { self.with_partial }
    }

    /// Whether the domain has room for `need` and for the partial slice.
    fn holds(&self, need: PlacementNeed) -> bool {
        self.beside_partial(need.leader) >= Some(need.units)
    }
}

/// For each offer, how many whole slices all the offers hold if that one takes the leader or, with no leader, the
/// partial slice. Beside a leader, the partial slice goes where it costs least.
fn room_by_choice(offers: &[Offer], leader: bool) -> Vec<Option<u64>> {
    let total: u64 = offers.iter().map(|offer| offer.room.units).sum();
    let cost = |(index, offer): (usize, &Offer)| Some((offer.room.units - offer.with_partial?, index));
    let costs = || offers.iter().enumerate().filter_map(cost);
    let cheapest = costs().min();
    let second = costs().filter(|&each| Some(each) != cheapest).min();
    let room = |(index, offer): (usize, &Offer)| {
        let others = total - offer.room.units;
        let together = offer.beside_partial(leader).map(|own| others + own);
        let elsewhere = cheapest.filter(|&(_, each)| each != index).or(second);
        let elsewhere = elsewhere.filter(|_| leader && offer.room.fits_leader);
        together.max(elsewhere.map(|(cost, _)| others - cost + offer.room.units_with_leader))
    };
    offers.iter().enumerate().map(room).collect()
}

/// How many whole slices the offers hold together, beside the partial slice and perhaps the leader.
fn room_in(offers: &[Offer], leader: bool) -> Option<u64> {
    room_by_choice(offers, leader).into_iter().max().flatten()
}

impl PlacementSearch<'_> {
    /// The number of pods that each domain at the level of the slices gets.
    #[inline(never)]
    pub fn share_with_partial_slice(&mut self) -> Result<Shares, TopologyFailure> {
        let (layer, (mut level, mut offers)) = (self.levels.layers.outermost(), self.choose_offers()?);
        loop {
            let (mut shares, host) = self.divide(&mut offers).ok_or_else(|| self.no_room(None, 0))?;
            if level == layer.level {
                for (domain, share) in &mut shares {
                    share.units = share.units * layer.size + if *domain == host { self.partial_slice } else { 0 };
                }
                return Ok(shares);
            }
            level += 1;
            let children = shares.iter().flat_map(|&(parent, _)| self.topology.children(parent));
            offers = children.map(|child| self.offer(child, level)).collect();
            offers.shared_sort_by_key(|offer| self.order(offer.room.domain));
        }
    }

    fn offer(&self, domain: DomainId, level: usize) -> Offer {
        let (count, layer) = (self.counts.of(domain), self.levels.layers.outermost());
        let room = DomainRoom::of_slices(domain, count);
        if level == layer.level {
            let beside = |pods: u64| Some(pods.checked_sub(self.partial_slice)? / layer.size);
            let with_both = beside(count.pods_with_leader).filter(|_| count.fits_leader);
            return Offer { room, with_partial: beside(count.pods), with_both };
        }
        let children: Vec<_> = self.topology.children(domain).map(|child| self.offer(child, level + 1)).collect();
        let with_both = if count.fits_leader { room_in(&children, true) } else { None };
        Offer { room, with_partial: room_in(&children, false), with_both }
    }

    /// The level at which the pods are first divided, and the domains of that level that take them.
    fn choose_offers(&mut self) -> Result<(usize, Vec<Offer>), TopologyFailure> {
        let (need, mut level) = (self.need(), self.levels.level);
        loop {
            let mut all: Vec<_> = self.topology.domains_at(level).map(|domain| self.offer(domain, level)).collect();
            all.shared_sort_by_key(|Offer { room, .. }| {
                let pods = self.counts.of(room.domain).pods_with_leader;
                (Reverse(room.fits_leader), self.precedence(room.units_with_leader), pods)
            });
            if let Some(offer) = self.single(&all, need) {
                return Ok((level, vec![offer]));
            }
            match self.levels.strictness {
                Strictness::Required => {
                    let open = all.iter().filter(|offer| offer.room.fits_leader == need.leader);
                    let room = open.map(|offer| offer.room.units_with_leader).max().unwrap_or(0);
                    return Err(self.no_room(Some(level), room.min(need.units)));
                }
                Strictness::Preferred if level > 0 => level -= 1,
                _ => return Ok((level, self.spread_offers(level, all)?)),
            }
        }
    }

    /// The one offer that takes `need` and the partial slice: the tightest under `BestFit`, and otherwise the first.
    fn single(&self, offers: &[Offer], need: PlacementNeed) -> Option<Offer> {
        let mut fitting = offers.iter().filter(|offer| offer.holds(need)).copied();
        match self.profile {
            Profile::BestFit => {
                fitting.min_by_key(|offer| (offer.beside_partial(need.leader), offer.room.beside(need.leader)))
            }
            Profile::LeastFreeCapacity => fitting.next(),
        }
    }

    /// The domains that the whole slices would be spread over, and another if those cannot take the partial slice.
    fn spread_offers(&mut self, level: usize, mut all: Vec<Offer>) -> Result<Vec<Offer>, TopologyFailure> {
        let (need, for_whole) = (self.need(), self.spread(level)?);
        let taken: FxHashSet<_> = for_whole.iter().map(|room| room.domain).collect();
        let mut chosen: Vec<_> = for_whole.iter().map(|room| self.offer(room.domain, level)).collect();
        all.retain(|offer| !taken.contains(&offer.room.domain) && offer.with_partial.is_some());
        all.shared_sort_by_key(|offer| self.order(offer.room.domain));
        let mut spare = all.into_iter();
        while room_in(&chosen, need.leader) < Some(need.units) {
            chosen.push(spare.next().ok_or_else(|| self.no_room(None, need.units))?);
        }
        Ok(chosen)
    }

    /// Divides the whole slices among the offers. Also returns the domain that takes the partial slice, which is one
    /// that has whole slices if possible.
    fn divide(&self, offers: &mut [Offer]) -> Option<(Shares, DomainId)> {
        let (need, mut shares) = (self.need(), Shares::new());
        if need.leader {
            let first = room_by_choice(offers, true).iter().position(|&room| room >= Some(need.units))?;
            offers[..=first].rotate_right(1);
        }
        let mut rooms: Vec<_> = offers.iter().map(|offer| offer.room).collect();
        self.profile.hand_out(&mut rooms, need, &mut shares);
        if need == MET && !rooms.is_empty() {
            shares.push((self.profile.next(&rooms, MET).domain, MET));
        }
        // Every share but the last fills its domain, and those domains are the first offers, in order.
        let (last, rest) = shares.pop()?;
        let (filled, open) = offers.split_at(shares.len());
        let closing = *open.iter().find(|offer| offer.room.domain == last)?;
        let host = filled.iter().zip(&shares).find(|(offer, (_, share))| offer.holds(*share)).map(|(host, _)| host);
        let rivals = if self.profile == Profile::BestFit { open } else { &open[..1] };
        let is_as_tight = |offer: &Offer| offer.room.beside(rest.leader) <= closing.room.beside(rest.leader);
        let (last, host) = match (host, self.single(rivals, rest).filter(is_as_tight)) {
            (Some(host), _) => (closing, *host),
            (None, Some(both)) => (both, both),
            (None, None) if closing.holds(rest) => (closing, closing),
            (None, None) => {
                let host = *open.iter().find(|offer| offer.room.domain != last && offer.with_partial.is_some())?;
                shares.push((host.room.domain, MET));
                (closing, host)
            }
        };
        shares.push((last.room.domain, rest));
        Some((shares, host.room.domain))
    }
}
