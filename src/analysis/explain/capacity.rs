//! Tracks whether a workload that holds quota waits for a ProvisioningRequest, for its retry, or for nodes to boot.

use rustc_hash::FxHashSet;

use super::Cause;
use crate::analysis::stage::Stage;
use crate::model::{CheckId, EventKind, RequestState, Time};

#[derive(Default)]
pub struct CapacityRequests {
    unanswered: FxHashSet<CheckId>,
    has_failed: bool,
    /// When the nodes that the workload waits for finish booting.
    pub booted_at: Time,
}

impl CapacityRequests {
    pub fn request(&mut self, check: CheckId, state: RequestState) {
        if state == RequestState::Created {
            self.unanswered.insert(check);
        } else {
            self.unanswered.remove(&check);
        }
        self.has_failed |= matches!(state, RequestState::Failed | RequestState::BookingExpired);
    }

    pub fn on_event(&mut self, event: &EventKind) {
        match event {
            EventKind::QuotaReserved(_) | EventKind::Admitted => *self = CapacityRequests::default(),
            EventKind::CheckAnswered(check, _) => _ = self.unanswered.remove(check),
            _ => {}
        }
    }

    pub fn cause(&self, stage: Stage, now: Time) -> Option<Cause> {
        match stage {
            Stage::Checks if self.has_failed => Some(Cause::RequestRetry),
            Stage::Checks | Stage::NoNode | Stage::Recovering if now < self.booted_at => Some(Cause::Boot),
            Stage::Checks if !self.unanswered.is_empty() => Some(Cause::Request),
            _ => None,
        }
    }
}
