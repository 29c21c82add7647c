//! Derives a workload's lifecycle stage from its events.

use crate::model::{EventKind, Eviction};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Stage {
    /// Not created yet, finished or deleted.
    #[default]
    Absent,
    Queued,
    /// Holds quota and waits for its admission checks.
    Checks,
    /// Admitted, and some pod has no node.
    NoNode,
    Starting,
    Running,
    Recovering,
    /// Evicted, and still holds its quota.
    Leaving(Eviction),
    Backoff,
    /// Evicted from a queue that has not been restarted.
    Drained,
    Deactivated {
        while_queued: bool,
    },
    /// Active again, and not yet requeued.
    Reactivated,
}

impl Stage {
    #[inline(always)]
    pub fn after(self, event: &EventKind) -> Stage {
        use Stage::*;
        match (event, self) {
            (EventKind::Created, _) => Queued,
            (EventKind::Finished(_) | EventKind::Deleted, _) | (_, Absent) => Absent,
            (EventKind::QuotaReserved(_), _) => Checks,
            (EventKind::Admitted, Checks) => NoNode,
            (EventKind::AdmissionRevoked, _) if self.is_admitted() => Checks,
            (EventKind::PodsReady(_), _) if self.is_admitted() => Running,
            (EventKind::PodsNotReady, Running) => Recovering,
            (EventKind::Evicted { reason, .. }, _) if self.holds_quota() => Leaving(*reason),
            (EventKind::QuotaReleased, Leaving(Eviction::PodsReadyTimeout | Eviction::AdmissionCheck)) => Backoff,
            (EventKind::QuotaReleased, Leaving(Eviction::ClusterQueueStopped | Eviction::LocalQueueStopped)) => Drained,
            (EventKind::QuotaReleased, _) if self.holds_quota() => Queued,
            (EventKind::Requeued(_), Backoff | Drained | Reactivated) => Queued,
            (EventKind::Deactivated { .. }, _) => Deactivated { while_queued: self == Queued },
            (EventKind::Reactivated, Deactivated { while_queued: true }) => Queued,
            (EventKind::Reactivated, Deactivated { .. }) => Reactivated,
            _ => self,
        }
    }

    /// The stage after `Note::Placed`. `all` says whether every pod has a node.
    pub fn with_pods_placed(self, all: bool) -> Stage {
        match self {
            Stage::NoNode if all => Stage::Starting,
            Stage::Starting if !all => Stage::NoNode,
            _ => self,
        }
    }

    #[inline(always)]
    pub fn is_admitted(self) -> bool {
        matches!(self, Stage::NoNode | Stage::Starting | Stage::Running | Stage::Recovering)
    }

    #[inline(always)]
    pub fn holds_quota(self) -> bool {
        use Stage::*;
        matches!(self, Checks | NoNode | Starting | Running | Recovering | Leaving(_))
    }

    /// Whether a workload in this stage counts in its queue's backlog.
    pub fn is_pending(self) -> bool {
        matches!(self, Stage::Queued | Stage::Backoff | Stage::Drained | Stage::Reactivated)
    }
}
