//! The stretch of time over which figures are measured.

use super::{Ended, Ending, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    /// The trace's `from`, or time zero.
    pub start: Time,
    /// The scenario's `window`: up to when figures are measured at least, on one seed or, with `None`, on every seed.
    pub ends: Vec<(Option<u64>, Time)>,
}

impl Window {
    pub fn given_end(&self, seed: u64) -> Option<Time> {
        self.ends.iter().find(|(of, _)| of.is_none_or(|of| of == seed)).map(|&(_, end)| end)
    }
}

impl Ending {
    /// The earliest end of a window that holds this run. The days that it takes to call a stall are left out.
    pub fn active_until(&self) -> Time {
        if self.ended == Ended::Stalled { self.last_progress } else { self.time }
    }

    /// Up to when this run is measured, in a window that would end then. Nothing is known of a run beyond its `until`.
    pub fn within(&self, end: Time) -> Time {
        if self.ended == Ended::Until { self.time } else { end.max(self.active_until()) }
    }
}
