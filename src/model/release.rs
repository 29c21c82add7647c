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
    /// The release that was recorded, which is the default.
    pub const RECORDED: Release = Release::new(19, 2);
    pub const V0_19_3: Release = Release::new(19, 3);
    pub const V0_20: Release = Release::new(20, 0);
    pub const NEWEST: Release = Release::V0_20;

    pub const fn new(minor: u32, patch: u32) -> Release {
        Release { minor, patch }
    }

    /// The release whose scheduler a run uses. The schedulers of releases before the recorded one are not modelled.
    pub fn of_scheduler(self) -> Release {
        self.max(Release::RECORDED)
    }

    fn has(self, quirk: Quirk) -> bool {
        match quirk {
            Quirk::ResetOnlyInWebhook => self == Release::new(6, 0),
            Quirk::ResetOnReactivation => self.minor == 6 && matches!(self.patch, 1 | 2),
            Quirk::AdmitBeforeChecksSync => false,
            Quirk::StuckAfterAutomaticDeactivation => self.minor >= 8 && self < Release::V0_19_3,
            Quirk::RetryDelayHoldsQuota => self.minor >= 15,
            Quirk::FailedPreemptorStaysAtHead => self < Release::V0_19_3,
            Quirk::CompletedPodSetKeepsDomains | Quirk::NodeChangeRetriesEveryQueue => self < Release::V0_20,
            Quirk::LimitRangeBeforeLimit | Quirk::RejectionLostInEviction => self < Release::V0_19_3,
            Quirk::LowerRateLimit | Quirk::ExclusionBeforeTransformation | Quirk::PodRequestBelowContainers => {
                self < Release::V0_20
            }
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
        FailedPreemptorStaysAtHead = "failedPreemptorStaysAtHead",
        CompletedPodSetKeepsDomains = "completedPodSetKeepsDomains",
        NodeChangeRetriesEveryQueue = "nodeChangeRetriesEveryQueue",
        LimitRangeBeforeLimit = "limitRangeBeforeLimit",
        RejectionLostInEviction = "rejectionLostInEviction",
        LowerRateLimit = "lowerRateLimit",
        ExclusionBeforeTransformation = "exclusionBeforeTransformation",
        PodRequestBelowContainers = "podRequestBelowContainers",
    }
}

/// The quirks that are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quirks(u32);

impl Quirks {
    pub fn of(release: Release) -> Quirks {
        Quirk::ALL.iter().fold(Quirks(0), |quirks, &quirk| quirks.with(quirk, release.has(quirk)))
    }

    pub fn with(self, quirk: Quirk, on: bool) -> Quirks {
        Quirks(self.0 & !(1 << quirk as u8) | u32::from(on) << quirk as u8)
    }

    pub fn has(self, quirk: Quirk) -> bool {
        self.0 & 1 << quirk as u8 != 0
    }
}
