//! Indexes one lane's groups of workloads by their first key and their smallest request.
//!
//! A lane holds one LocalQueue's workloads under admission fair sharing, and otherwise a whole ClusterQueue's.

use super::backlog::{HeapKey, PrefixBound};
use super::demands::QuotaBound;
use super::placeless::{MayPlace, Placeless};
use crate::engine::{FitSize, FitTree, z_order};
use crate::kueue::cache::PlacementClass;
use crate::model::ShapeId;

/// From this many groups up, a lane may be indexed by size too. The tests' lanes are short.
const LONG: u32 = if cfg!(test) { 6 } else { 256 };

pub struct Lane {
    /// The groups in queue order. An open group is on the heap; a closed group is inadmissible.
    pub in_order: FitTree<HeapKey>,
    /// The groups ordered by size. Where requests differ in several resources, a range of `in_order` often has a small
    /// enough minimum in each resource and yet no group that fits. Among similar sizes that is rare.
    by_size: Option<FitTree<(u128, u32), HeapKey>>,
    /// The last search of `by_size` and its result, until the lane changes. The same search follows skipped cycles.
    searched: Option<(QuotaBound, Option<HeapKey>)>,
    /// The first size seen, and the dimensions in which a later one differed.
    spread: Option<(FitSize, u8)>,
    /// The groups by what they ask of a topology. `None` until one has found no placement.
    placeless: Option<Box<Placeless>>,
}

impl Default for Lane {
    fn default() -> Self {
        Lane { in_order: FitTree::new(), by_size: None, searched: None, spread: None, placeless: None }
    }
}

fn size_key(ShapeId(shape): ShapeId, size: &FitSize) -> (u128, u32) {
    (z_order(size), shape)
}

impl Lane {
    #[inline]
    pub fn insert(&mut self, first: HeapKey, size: FitSize, open: bool) {
        self.in_order.insert(first, size, open);
        if let Some(placeless) = &mut self.placeless {
            placeless.insert(first);
        }
        let (seen, differing) = self.spread.get_or_insert((size, 0));
        *differing |= seen.iter().zip(size).fold(0, |bits, (&seen, size)| bits << 1 | u8::from(seen != size));
        if let Some(by_size) = &mut self.by_size {
            by_size.insert_marked(size_key(first.shape, &size), first, size, true);
            self.searched = None;
        }
    }

    /// Returns whether the group was open.
    #[inline]
    pub fn remove(&mut self, first: &HeapKey, size: &FitSize) -> bool {
        if let Some(by_size) = &mut self.by_size {
            by_size.remove(&size_key(first.shape, size));
            self.searched = None;
        }
        if let Some(placeless) = &mut self.placeless {
            placeless.remove(first);
        }
        self.in_order.remove(first)
    }

    pub fn set_placeless(&mut self, first: HeapKey, class: PlacementClass, size: FitSize) {
        let new = || Box::new(Placeless::new(self.in_order.items().map(|(first, _)| first)));
        self.placeless.get_or_insert_with(new).set_class(first, class, size);
    }

    pub fn is_placeless(&self, first: &HeapKey) -> bool {
        self.placeless.as_ref().is_some_and(|placeless| placeless.has_class(first))
    }

    pub fn forget_placeless(&mut self) {
        self.placeless = None;
    }

    #[inline]
    pub fn first_open_that_fits(&mut self, room: PrefixBound) -> Option<HeapKey> {
        match room {
            PrefixBound::Quota(room) => self.first_open_within(room),
            PrefixBound::Topology(may_place) => self.first_open_placeable(may_place),
        }
    }

    fn first_open_placeable(&mut self, may_place: MayPlace) -> Option<HeapKey> {
        let head = self.in_order.first_open()?;
        let Some(placeless) = self.placeless.as_ref().filter(|placeless| !placeless.may_fit(&head, may_place)) else {
            return Some(head);
        };
        let mut past = head;
        loop {
            past = placeless.first_after(&past, may_place)?;
            if self.in_order.is_open(&past) {
                return Some(past);
            }
        }
    }

    #[inline]
    fn first_open_within(&mut self, room: &QuotaBound) -> Option<HeapKey> {
        let is_varied = self.spread.is_some_and(|(_, differing)| differing.count_ones() > 1);
        if self.by_size.is_none() && is_varied && self.in_order.len() >= LONG {
            let by_size = self.by_size.insert(FitTree::new());
            for (first, size) in self.in_order.items() {
                by_size.insert_marked(size_key(first.shape, &size), first, size, true);
            }
        }
        let fits = |size: &FitSize| room.holds(size);
        if self.searched.as_ref().is_none_or(|(searched, _)| searched != room) {
            self.searched = self.by_size.as_ref().map(|by_size| (room.clone(), by_size.least_mark_passing(&fits)));
        }
        match self.searched {
            Some((_, first)) if first.is_none_or(|first| self.in_order.is_open(&first)) => first,
            _ => self.in_order.first_open_passing(&fits),
        }
    }
}
