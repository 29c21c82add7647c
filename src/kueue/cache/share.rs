//! The share by which fair sharing compares ClusterQueues and cohorts.

use std::cell::Cell;

/// How much a node borrows, over its weight. A borrower of weight zero is above every other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share {
    pub(super) weightless: bool,
    /// The bits of a float that is not negative, which order as it does.
    pub(super) ratio: u64,
}

/// Shares that have been worked out since a node's borrowing last changed.
#[derive(Default)]
pub struct KnownShares {
    pub own: Cell<Option<Share>>,
    pub top_of_children: Cell<Option<Share>>,
}
