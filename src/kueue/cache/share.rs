//! The share by which fair sharing compares ClusterQueues and cohorts.

use std::cell::Cell;

/// How much a node borrows, divided by its weight. A borrower of weight zero is above every other.
///
/// Stored as the bits of a non-negative float, which sort as the float does. The top bit says that the weight is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(u64);

const WEIGHTLESS: u64 = 1 << 63;

impl Share {
    pub(super) fn new(ratio: f64, weight: f64) -> Share {
        match (ratio, weight) {
            (0.0, _) => Share::default(),
            (_, 0.0) => Share(WEIGHTLESS | ratio.to_bits()),
            _ => Share((ratio / weight).to_bits()),
        }
    }

    /// The share as a float. `None` for a borrower of weight zero.
    pub(super) fn weighted(self) -> Option<f64> {
        (self.0 & WEIGHTLESS == 0).then_some(f64::from_bits(self.0))
    }
}

/// A share, if it has been worked out since the borrowing behind it last changed.
#[derive(Default)]
pub struct CachedShare(Cell<Option<Share>>);

impl CachedShare {
    #[inline]
    pub fn or_else(&self, work_out: impl FnOnce() -> Share) -> Share {
        self.0.get().unwrap_or_else(|| self.learn(work_out))
    }

    #[inline(never)]
    fn learn(&self, work_out: impl FnOnce() -> Share) -> Share {
        let share = work_out();
        self.0.set(Some(share));
        share
    }

    pub fn forget(&self) {
        self.0.set(None);
    }
}

/// A node's cached share, and the highest share among its children.
#[derive(Default)]
pub struct KnownShares {
    pub own: CachedShare,
    pub top_of_children: CachedShare,
}
