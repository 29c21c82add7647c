//! A backlog grouped by shape, so that failing and retrying cost nothing per workload.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::backlog::{Backlog, HeapKey, InadmissiblePrefix, LaneUsage, PrefixBound};
use super::lane::Lane;
use crate::engine::FitSize;
use crate::kueue::cache::PlacementClass;
use crate::model::{LocalQueueId, ShapeId};

/// The waiting workloads of one shape in one lane.
struct LaneGroup {
    first: HeapKey,
    rest: BTreeSet<HeapKey>,
}

/// The waiting workloads of one shape. The groups are all open (on the heap) or all closed (inadmissible).
struct SameShape {
    least: FitSize,
    groups: SmallVec<[LaneGroup; 1]>,
}

#[derive(Default)]
pub struct Grouped {
    shapes: FxHashMap<ShapeId, SameShape>,
    lanes: IndexMap<LocalQueueId, Lane, FxBuildHasher>,
    /// This many leading groups of the only lane have failed, and are closed when the lane is next read. Closing is put
    /// off because under a rate limit a backlog fails in many small steps, and a retry often comes before any read.
    unclosed: u32,
    /// The shapes that wait in several lanes.
    shared: FxHashSet<ShapeId>,
    /// Failed shapes that the lanes do not show, because their workloads have left.
    failed: FxHashSet<ShapeId>,
    /// The workloads that were forced onto the heap although their shape has failed.
    loose: BTreeSet<(HeapKey, FitSize)>,
    /// Whether there can be more than one lane.
    by_usage: bool,
}

impl Grouped {
    pub fn new(by_usage: bool) -> Grouped {
        Grouped { by_usage, ..Grouped::default() }
    }

    #[inline]
    fn loose_entry(&self, key: &HeapKey) -> Option<(HeapKey, FitSize)> {
        if self.loose.is_empty() {
            return None;
        }
        self.loose.range((*key, FitSize::default())..).next().copied().filter(|(each, _)| each == key)
    }

    /// Closes the groups that `unclosed` counts.
    #[inline]
    fn catch_up(&mut self) {
        if self.unclosed > 0 {
            self.lanes[0].in_order.close_first(std::mem::take(&mut self.unclosed));
        }
    }

    /// Whether the shape has failed since the last retry. `catch_up` must be called first.
    fn is_closed(&self, shape: ShapeId) -> bool {
        match self.firsts(shape).next() {
            Some(first) => !self.lanes[&first.lane].in_order.is_open(&first),
            None => self.failed.contains(&shape),
        }
    }

    fn regroup(&mut self, which: impl Fn(&HeapKey) -> bool) {
        if !self.loose.is_empty() {
            let taken: Vec<_> = self.loose.extract_if(.., |(key, _)| which(key)).collect();
            for (key, least) in taken {
                self.push(key, &least);
            }
        }
    }

    fn firsts(&self, shape: ShapeId) -> impl Iterator<Item = HeapKey> {
        self.shapes.get(&shape).into_iter().flat_map(|alike| &alike.groups).map(|group| group.first)
    }

    /// The lanes that have something on the heap, by their usage.
    fn open_lanes(&self, usage: LaneUsage) -> SmallVec<[(u64, LocalQueueId); 1]> {
        let mut lanes = SmallVec::with_capacity(self.lanes.len());
        for (&id, _) in self.lanes.iter().filter(|(_, lane)| lane.in_order.open_count() > 0) {
            lanes.push((usage(id), id));
        }
        lanes.sort_unstable();
        lanes
    }

    /// Each open shape that waits in several lanes, with how many of its groups come before `end`, if any does.
    fn shared_before(&self, end: Option<(u64, HeapKey)>, lanes: &[(u64, LocalQueueId)]) -> Vec<(ShapeId, u32)> {
        if self.shared.is_empty() {
            return Vec::new();
        }
        let usages: FxHashMap<_, _> = lanes.iter().map(|&(usage, lane)| (lane, usage)).collect();
        let is_before =
            |first: &HeapKey| usages.get(&first.lane).is_some_and(|&usage| end.is_none_or(|end| (usage, *first) < end));
        let counts = self.shared.iter().map(|&shape| (shape, self.firsts(shape).filter(is_before).count() as u32));
        counts.filter(|&(shape, groups)| groups > 0 && !self.is_closed(shape)).collect()
    }

    fn fail_first_by_usage(&mut self, mut shapes: u32, usage: LaneUsage) {
        for tied in self.open_lanes(usage).chunk_by(|a, b| a.0 == b.0) {
            if let [(_, id)] = *tied {
                let in_order = &mut self.lanes[&id].in_order;
                let count = shapes.min(in_order.open_count());
                in_order.close_first(count);
                shapes -= count;
                let has_failed_here = |first: HeapKey| first.lane == id && !self.lanes[&id].in_order.is_open(&first);
                let failed: Vec<_> =
                    self.shared.iter().copied().filter(|&shape| self.firsts(shape).any(has_failed_here)).collect();
                for shape in failed {
                    self.close(shape);
                }
            }
            // Lanes of equal usage take turns by their workloads' own order.
            while shapes > 0
                && let Some(head) =
                    tied.iter().filter_map(|(_, id)| self.lanes.get_mut(id)?.in_order.first_open()).min()
            {
                self.close(head.shape);
                shapes -= 1;
            }
            if shapes == 0 {
                return;
            }
        }
    }

    fn close(&mut self, shape: ShapeId) {
        for group in self.shapes.get(&shape).into_iter().flat_map(|alike| &alike.groups) {
            self.lanes[&group.first.lane].in_order.close(&group.first);
        }
    }
}

/// Where the part of a lane that comes before `end` stops: `Some(Some(key))` at a key, `Some(None)` if the whole lane
/// comes before `end`, and `None` if none of it does.
fn cut(usage: u64, end: Option<(u64, HeapKey)>) -> Option<Option<HeapKey>> {
    match end.map(|(most, key)| (usage.cmp(&most), key)) {
        None | Some((Ordering::Less, _)) => Some(None),
        Some((Ordering::Equal, key)) => Some(Some(key)),
        Some((Ordering::Greater, _)) => None,
    }
}

impl Backlog for Grouped {
    #[inline]
    fn push(&mut self, key: HeapKey, least: &FitSize) {
        self.catch_up();
        let lane =
            self.lanes.get_index_of(&key.lane).unwrap_or_else(|| self.lanes.insert_full(key.lane, Lane::default()).0);
        let alike =
            self.shapes.entry(key.shape).or_insert_with(|| SameShape { least: *least, groups: SmallVec::new() });
        let Some(group) = alike.groups.iter_mut().find(|group| group.first.lane == key.lane) else {
            let opens = match alike.groups.first() {
                Some(other) => self.lanes[&other.first.lane].in_order.is_open(&other.first),
                None => !self.failed.contains(&key.shape),
            };
            alike.groups.push(LaneGroup { first: key, rest: BTreeSet::new() });
            if alike.groups.len() == 2 {
                self.shared.insert(key.shape);
            }
            return self.lanes[lane].insert(key, alike.least, opens);
        };
        let lane = &mut self.lanes[lane];
        group.rest.insert(key.max(group.first));
        if key < group.first {
            let open = lane.remove(&std::mem::replace(&mut group.first, key), &alike.least);
            lane.insert(key, alike.least, open);
        }
    }

    fn force(&mut self, key: HeapKey, least: &FitSize) {
        if self.has_failed(key.shape) {
            self.loose.insert((key, *least));
        } else {
            self.push(key, least);
        }
    }

    #[inline]
    fn remove(&mut self, key: &HeapKey) {
        self.catch_up();
        if let Some(entry) = self.loose_entry(key) {
            self.loose.remove(&entry);
            return;
        }
        let (Some(alike), Some(lane)) = (self.shapes.get_mut(&key.shape), self.lanes.get_mut(&key.lane)) else {
            return;
        };
        let Some(position) = alike.groups.iter().position(|group| group.first.lane == key.lane) else { return };
        let group = &mut alike.groups[position];
        if group.first != *key {
            group.rest.remove(key);
            return;
        }
        let open = lane.remove(key, &alike.least);
        if let Some(next) = group.rest.pop_first() {
            group.first = next;
            return lane.insert(next, alike.least, open);
        }
        alike.groups.swap_remove(position);
        match alike.groups.len() {
            0 => _ = self.shapes.remove(&key.shape),
            1 => _ = self.shared.remove(&key.shape),
            _ => {}
        }
        if !open {
            self.failed.insert(key.shape);
        }
        if self.by_usage && lane.in_order.len() == 0 {
            self.lanes.swap_remove(&key.lane);
        }
    }

    #[inline]
    fn has_head(&self) -> bool {
        !self.loose.is_empty() || self.lanes.values().any(|lane| lane.in_order.open_count() > self.unclosed)
    }

    #[inline]
    fn head(&mut self, sticky: Option<&HeapKey>, usage: LaneUsage) -> Option<HeapKey> {
        self.catch_up();
        let sticky = sticky.filter(|key| self.loose_entry(key).is_some() || !self.is_closed(key.shape)).copied();
        if !self.by_usage {
            let first = sticky.or_else(|| self.lanes.get_index_mut(0)?.1.in_order.first_open());
            return match self.loose.first().filter(|_| sticky.is_none()) {
                Some(&(loose, _)) => Some(first.map_or(loose, |first| first.min(loose))),
                None => first,
            };
        }
        let rank = |used: u64, key: HeapKey| (used, Some(key) != sticky, key);
        let loose = self.loose.iter().map(|&(key, _)| key);
        let mut best = loose.chain(sticky).map(|key| rank(usage(key.lane), key)).min();
        for (&id, lane) in self.lanes.iter_mut().filter(|(_, lane)| lane.in_order.open_count() > 0) {
            // Usage is compared first, as a lane's first workload takes a walk down its tree.
            let used = usage(id);
            if best.is_none_or(|(least, ..)| used <= least) {
                best = best.into_iter().chain(lane.in_order.first_open().map(|first| rank(used, first))).min();
            }
        }
        best.map(|(.., key)| key)
    }

    fn fail(&mut self, head: &HeapKey) {
        self.catch_up();
        self.close(head.shape);
        self.regroup(|key| key.shape == head.shape);
    }

    #[inline]
    fn retry(&mut self) {
        if !self.failed.is_empty() {
            self.failed = FxHashSet::default();
        }
        self.unclosed = 0;
        for lane in self.lanes.values_mut() {
            lane.in_order.open_all();
        }
        self.regroup(|_| true);
    }

    fn has_failed(&mut self, shape: ShapeId) -> bool {
        self.catch_up();
        self.is_closed(shape)
    }

    fn set_placeless(&mut self, head: HeapKey, class: PlacementClass, size: FitSize) {
        if self.firsts(head.shape).any(|first| first == head) {
            self.lanes[&head.lane].set_placeless(head, class, size);
        }
    }

    fn is_placeless(&self, head: &HeapKey) -> bool {
        self.lanes.get(&head.lane).is_some_and(|lane| lane.is_placeless(head))
    }

    fn forget_placeless(&mut self) {
        self.lanes.values_mut().for_each(Lane::forget_placeless);
    }

    #[inline]
    fn inadmissible_prefix(&mut self, room: PrefixBound, stops: &[ShapeId], usage: LaneUsage) -> InadmissiblePrefix {
        if !self.loose.is_empty() {
            return InadmissiblePrefix::default();
        }
        self.catch_up();
        if let (1, [], Some((&id, lane))) = (self.lanes.len(), stops, self.lanes.first_mut()) {
            let end = lane.first_open_that_fits(room);
            return InadmissiblePrefix {
                shapes: lane.in_order.open_before(end.as_ref()),
                end: end.map(|end| (usage(id), end)),
            };
        }
        let stops = stops.iter().filter(|&&shape| !self.is_closed(shape)).flat_map(|&shape| self.firsts(shape));
        let (mut end, lanes) = (stops.map(|first| (usage(first.lane), first)).min(), self.open_lanes(usage));
        for &(usage, lane) in &lanes {
            if cut(usage, end).is_some() {
                let fit = self.lanes[&lane].first_open_that_fits(room);
                end = end.into_iter().chain(fit.map(|first| (usage, first))).min();
            }
        }
        let mut groups = 0;
        for &(usage, lane) in &lanes {
            if let Some(key) = cut(usage, end) {
                groups += self.lanes[&lane].in_order.open_before(key.as_ref());
            }
        }
        let repeats: u32 = self.shared_before(end, &lanes).iter().map(|&(_, groups)| groups - 1).sum();
        InadmissiblePrefix { shapes: groups - repeats, end }
    }

    fn leading_shapes(&mut self, count: usize) -> Vec<ShapeId> {
        self.catch_up();
        let mut shapes = Vec::with_capacity(count);
        if let (false, Some((_, lane))) = (self.by_usage, self.lanes.first_mut()) {
            lane.in_order.visit_open(&mut |first| {
                shapes.push(first.shape);
                shapes.len() < count
            });
        }
        shapes
    }

    #[inline]
    fn fail_inadmissible_prefix(&mut self, found: InadmissiblePrefix, shapes: u32, usage: LaneUsage) {
        if !self.by_usage {
            self.unclosed += shapes;
        } else if shapes < found.shapes {
            self.fail_first_by_usage(shapes, usage);
        } else {
            let lanes = self.open_lanes(usage);
            for (shape, _) in self.shared_before(found.end, &lanes) {
                self.close(shape);
            }
            for (usage, lane) in lanes {
                if let Some(key) = cut(usage, found.end) {
                    let in_order = &mut self.lanes[&lane].in_order;
                    let before = in_order.open_before(key.as_ref());
                    in_order.close_first(before);
                }
            }
        }
    }
}
