//! Kueue releases, and the quirks that each had.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AsStr, worded};

/// Kueue `0.minor.patch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Release {
    pub minor: u32,
    pub patch: u32,
}

impl Release {
    /// The release that was recorded, and whose scheduler every run uses.
    pub const RECORDED: Release = Release::new(19, 2);

    pub const fn new(minor: u32, patch: u32) -> Release {
        Release { minor, patch }
    }

    fn has(self, quirk: Quirk) -> bool {
        match quirk {
            Quirk::ResetOnlyInWebhook => self == Release::new(6, 0),
            Quirk::ResetOnReactivation => self.minor == 6 && matches!(self.patch, 1 | 2),
            Quirk::AdmitBeforeChecksSync => false,
            Quirk::StuckAfterAutomaticDeactivation => self.minor >= 8,
            Quirk::RetryDelayHoldsQuota => self.minor >= 15,
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0.{}.{}", self.minor, self.patch)
    }
}

worded! {
    /// A mechanism that some releases have and others lack.
    Quirk {
        ResetOnlyInWebhook = "resetOnlyInWebhook",
        ResetOnReactivation = "resetOnReactivation",
        AdmitBeforeChecksSync = "admitBeforeChecksSync",
        StuckAfterAutomaticDeactivation = "stuckAfterAutomaticDeactivation",
        RetryDelayHoldsQuota = "retryDelayHoldsQuota",
    }
}

/// The quirks that are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quirks(u8);

impl Quirks {
    pub fn of(release: Release) -> Quirks {
        Quirk::ALL.iter().fold(Quirks(0), |quirks, &quirk| quirks.with(quirk, release.has(quirk)))
    }

    pub fn with(self, quirk: Quirk, on: bool) -> Quirks {
        Quirks(self.0 & !(1 << quirk as u8) | u8::from(on) << quirk as u8)
    }

    pub fn has(self, quirk: Quirk) -> bool {
        self.0 & 1 << quirk as u8 != 0
    }
}
