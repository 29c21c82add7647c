//! Which fields of a Workload each write can change, so that only the components that read them look again.

use std::ops::BitOr;

use super::Write;
use crate::runtime::JobReport;

/// A set of groups of fields. The workload controller reads all but `JOB_STATUS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields(u8);

impl Fields {
    /// The reservation, the admission, the eviction, the shape, and whether the Workload is active.
    pub const QUOTA: Fields = Fields(1);
    /// What decides whether the Workload is in its queue, and where.
    pub const QUEUEING: Fields = Fields(1 << 1);
    pub const PODS_READY: Fields = Fields(1 << 2);
    /// The states of the admission checks and of their ProvisioningRequests.
    pub const CHECKS: Fields = Fields(1 << 3);
    /// The Job's own status, which is no part of the Workload.
    pub const JOB_STATUS: Fields = Fields(1 << 4);
    /// Fields that only the workload controller and the second pass read.
    const MARKS: Fields = Fields(1 << 5);
    pub const ALL: Fields = Fields(u8::MAX);

    /// Whether the two sets have a group in common.
    #[inline(always)]
    pub fn has(self, other: Fields) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Fields {
    type Output = Fields;

    fn bitor(self, other: Fields) -> Fields {
        Fields(self.0 | other.0)
    }
}

impl Write {
    #[inline(always)]
    pub fn changes(&self) -> Fields {
        use Write::*;
        match self {
            JobStatus { report: JobReport::Scheduled(_), .. } => Fields::MARKS,
            JobStatus { .. } | JobResized { .. } | CreateJob { .. } => Fields::JOB_STATUS,
            Create | CreateCopy(_) | OpenGate | Requeue(_) | ClearRequeueAt | ResetRequeueCount => Fields::QUEUEING,
            UpdatePodsReady | ResetPodsReady => Fields::PODS_READY,
            CreateRequest(_) | RetryRequest { .. } | AnswerRequest { .. } | AnswerCheck { .. } => Fields::CHECKS,
            MarkForDeactivation(_) | MarkUnhealthy(_) | MarkHealthy => Fields::MARKS,
            Admit | AssignTopology(_) | ClearDelayedTopology => Fields::QUOTA,
            ReserveQuota(..) | ReleaseQuota | CancelReservation | Evict(..) | ReclaimPods | SetPriority(_) => {
                Fields::QUOTA | Fields::QUEUEING
            }
            StartJob | SuspendJob | Pending | SyncChecks | Deactivate(_) | Reactivate | Resubmit | Finish(_)
            | Delete | CreateSlice(_) | Resize | FinishSlice => Fields::ALL,
        }
    }
}
