//! One ClusterQueue's heap and inadmissible set.

use std::cmp::Reverse;

use crate::engine::Size;
use crate::model::{LocalQueueId, ShapeId, Time, Uid, WorkloadId};

/// A workload's place in its queue: the lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub priority: Reverse<i32>,
    pub time: Time,
    pub uid: Uid,
    pub workload: WorkloadId,
    pub shape: ShapeId,
    /// Its LocalQueue where usage orders the queue; otherwise one lane for all.
    pub lane: LocalQueueId,
}

impl Default for Ticket {
    fn default() -> Self {
        let (workload, shape, lane) = (WorkloadId(0), ShapeId(0), LocalQueueId(0));
        Ticket { priority: Reverse(0), time: Time::ZERO, uid: Uid(0), workload, shape, lane }
    }
}

/// The lane's usage, as bits that order as it does.
pub type LaneUsage<'a> = &'a dyn Fn(LocalQueueId) -> u64;

/// A head stays in the backlog while the scheduler looks at it.
pub trait Backlog {
    /// Onto the heap, unless its shape has failed since the last retry. `least` is the least that
    /// its shape can be admitted with.
    fn push(&mut self, ticket: Ticket, least: &Size);

    /// Onto the heap, whatever has failed.
    fn force(&mut self, ticket: Ticket, least: &Size);

    fn remove(&mut self, ticket: &Ticket);

    fn has_head(&self) -> bool;

    /// The first on the heap: by its lane's usage, then if it is sticky, then by its ticket.
    fn head(&mut self, sticky: Option<&Ticket>, usage: LaneUsage) -> Option<Ticket>;

    /// The head and all of its shape become inadmissible.
    fn fail(&mut self, head: &Ticket);

    /// All that is inadmissible returns to the heap.
    fn retry(&mut self);

    /// May fail, unseen, the leading shapes that need more than `room`. Returns how many.
    fn pass_over(&mut self, room: &Size) -> u32;
}
