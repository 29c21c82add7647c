//! One ClusterQueue's heap and inadmissible set (`pkg/cache/queue/cluster_queue.go`).

use std::cmp::Reverse;

use super::demands::QuotaBound;
use super::placeless::MayPlace;
use crate::engine::FitSize;
use crate::kueue::cache::PlacementClass;
use crate::model::{JobId, LocalQueueId, ShapeId, Time, Uid, WorkloadId};

/// A workload's place in its queue: the lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeapKey {
    pub priority: Reverse<i32>,
    pub time: Time,
    pub uid: Uid,
    pub workload: WorkloadId,
    pub shape: ShapeId,
    /// The workload's LocalQueue if admission fair sharing orders the queue; otherwise the same value for all
    /// workloads.
    pub lane: LocalQueueId,
}

impl Default for HeapKey {
    fn default() -> Self {
        let (workload, shape, lane) = (WorkloadId { job: JobId(0), slot: 0 }, ShapeId(0), LocalQueueId(0));
        HeapKey { priority: Reverse(0), time: Time::ZERO, uid: Uid(0), workload, shape, lane }
    }
}

/// Gives a lane's usage as the bits of the float, which sort in the same order.
pub type LaneUsage<'a> = &'a dyn Fn(LocalQueueId) -> u64;

/// What a shape must be within to have a chance.
#[derive(Clone, Copy)]
pub enum PrefixBound<'a> {
    Quota(&'a QuotaBound),
    /// Holds back only the workloads that were given to [`Backlog::set_placeless`].
    Topology(MayPlace<'a>),
}

/// The shapes at the front of a heap that are sure to fail, each in a cycle of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InadmissiblePrefix {
    pub shapes: u32,
    /// The first workload behind the prefix, with its lane's usage. `None` if the prefix is the whole heap.
    pub end: Option<(u64, HeapKey)>,
}

/// The pending workloads of one ClusterQueue. A head stays in the backlog while the scheduler looks at it.
pub trait Backlog {
    /// Adds a workload to the heap or, if its shape has failed since the last retry, to the inadmissible set. `least`
    /// is the smallest request that the shape can be admitted with.
    fn push(&mut self, key: HeapKey, least: &FitSize);

    /// Adds a workload to the heap even if its shape has failed.
    #[inline]
    fn force(&mut self, key: HeapKey, least: &FitSize) {
        self.push(key, least);
    }

    fn remove(&mut self, key: &HeapKey);

    fn has_head(&self) -> bool;

    /// The first workload on the heap: by lowest lane usage, then `sticky` before others, then by key.
    fn head(&mut self, sticky: Option<&HeapKey>, usage: LaneUsage) -> Option<HeapKey>;

    /// Makes the head, and every workload of the same shape, inadmissible.
    fn fail(&mut self, head: &HeapKey);

    /// Moves every inadmissible workload back to the heap.
    fn retry(&mut self);

    /// Whether that shape has failed since the last retry.
    fn has_failed(&mut self, shape: ShapeId) -> bool;

    /// Records that a head has found no topology placement for pods of this class and size. The record lasts while the
    /// workload is the first of its shape.
    fn set_placeless(&mut self, _head: HeapKey, _class: PlacementClass, _size: FitSize) {}

    fn is_placeless(&self, _head: &HeapKey) -> bool {
        false
    }

    fn forget_placeless(&mut self) {}

    /// The leading shapes that need more than `_room`, up to the first of `_stops`. A backlog without an index finds
    /// no such shapes.
    fn inadmissible_prefix(&mut self, _room: PrefixBound, _stops: &[ShapeId], _usage: LaneUsage) -> InadmissiblePrefix {
        InadmissiblePrefix::default()
    }

    /// The first `_count` shapes on the heap, in order. Only an indexed backlog with one lane lists any.
    fn leading_shapes(&mut self, _count: usize) -> Vec<ShapeId> {
        Vec::new()
    }

    /// Fails the first `_shapes` shapes of the prefix that [`Backlog::inadmissible_prefix`] has just found.
    fn fail_inadmissible_prefix(&mut self, _found: InadmissiblePrefix, _shapes: u32, _usage: LaneUsage) {}
}
