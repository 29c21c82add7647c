//! The stretch of time over which figures are measured.

use super::{Ended, Ending, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    /// The trace's `from`, or time zero.
    pub start: Time,
    /// The scenario's `window`: the time up to which figures are measured at least, for one seed or, with `None`, for
    /// all.
    pub ends: Vec<(Option<u64>, Time)>,
}

impl Window {
    pub fn given_end(&self, seed: u64) -> Option<Time> {
        self.ends.iter().find(|(of, _)| of.is_none_or(|of| of == seed)).map(|&(_, end)| end)
    }
}

impl Ending {
    /// The earliest end of a window that covers this run. The idle days that it takes to detect a stall are left out.
    pub fn active_until(&self) -> Time {
        if self.ended == Ended::Stalled { self.last_progress } else { self.time }
    }

    /// The time up to which this run is measured, given a window that ends at `end`. A run that was cut off by `until`
    /// is measured only that far.
    pub fn within(&self, end: Time) -> Time {
        if self.ended == Ended::Until { self.time } else { end.max(self.active_until()) }
    }
}
