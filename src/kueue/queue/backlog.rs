//! One ClusterQueue's heap and inadmissible set (`pkg/cache/queue/cluster_queue.go`).

use std::cmp::Reverse;

use super::demands::QuotaBound;
use crate::engine::FitSize;
use crate::model::{JobId, LocalQueueId, ShapeId, Time, Uid, WorkloadId};

/// A workload's place in its queue: the lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HeapKey {
    pub priority: Reverse<i32>,
    pub time: Time,
    pub uid: Uid,
    pub workload: WorkloadId,
    pub shape: ShapeId,
    /// Its LocalQueue where usage orders the queue; otherwise one lane for all.
    pub lane: LocalQueueId,
}

impl Default for HeapKey {
    fn default() -> Self {
        let (workload, shape, lane) = (WorkloadId { job: JobId(0), slot: 0 }, ShapeId(0), LocalQueueId(0));
        HeapKey { priority: Reverse(0), time: Time::ZERO, uid: Uid(0), workload, shape, lane }
    }
}

/// The lane's usage, as bits that order as it does.
pub type LaneUsage<'a> = &'a dyn Fn(LocalQueueId) -> u64;

/// The shapes at the front of a heap that are sure to fail, each in a cycle of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InadmissiblePrefix {
    pub shapes: u32,
    /// The first workload behind them, after its lane's usage. `None` if they are all that there is.
    pub end: Option<(u64, HeapKey)>,
}

/// A head stays in the backlog while the scheduler looks at it.
pub trait Backlog {
    /// Onto the heap, unless its shape has failed since the last retry. `least` is the least that
    /// its shape can be admitted with.
    fn push(&mut self, key: HeapKey, least: &FitSize);

    /// Onto the heap, whatever has failed.
    fn force(&mut self, key: HeapKey, least: &FitSize) {
        self.push(key, least);
    }

    fn remove(&mut self, key: &HeapKey);

    fn has_head(&self) -> bool;

    /// The first on the heap: by its lane's usage, then if it is sticky, then by its key.
    fn head(&mut self, sticky: Option<&HeapKey>, usage: LaneUsage) -> Option<HeapKey>;

    /// The head and all of its shape become inadmissible.
    fn fail(&mut self, head: &HeapKey);

    /// All that is inadmissible returns to the heap.
    fn retry(&mut self);

    /// Whether that shape has failed since the last retry.
    fn has_failed(&mut self, shape: ShapeId) -> bool;

    /// The leading shapes that need more than `room`, up to the first of `stops`. A backlog without an index finds none.
    fn hopeless(&mut self, _room: &QuotaBound, _stops: &[ShapeId], _usage: LaneUsage) -> InadmissiblePrefix {
        InadmissiblePrefix::default()
    }

    /// Fails the first so many of the shapes that [`Backlog::hopeless`] has just found.
    fn fail_inadmissible_prefix(&mut self, _found: InadmissiblePrefix, _shapes: u32, _usage: LaneUsage) {}
}
