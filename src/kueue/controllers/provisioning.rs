//! Makes a ProvisioningRequest for each check that needs one, and sets the check from the request's state
//! (`pkg/controller/admissionchecks/provisioning/controller.go`).

use crate::kueue::client::Write;
use crate::kueue::store::{Provisioning, Slots, Store};
use crate::model::{CheckId, CheckState, Reaction, RequestConfig, RequestState, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

#[derive(Default)]
pub struct ProvisioningController {
    /// The Workloads for which a reconcile is scheduled.
    pending: Slots<()>,
}

impl ProvisioningController {
    #[inline]
    pub fn notify(&mut self, rt: &mut KueueRuntime, store: &Store, id: WorkloadId) {
        let has_checks = store.workloads[id].reservation.as_ref().is_some_and(|held| !held.checks.is_empty());
        if has_checks && due(store, id).is_some() && !self.pending.contains(id) {
            self.pending.set(id, rt.react(Reaction::Provision, Some(id.job), KueueTask::ReconcileRequests(id)));
        }
    }

    pub fn reconcile(&mut self, store: &Store, id: WorkloadId) -> Option<Write> {
        self.pending.remove(id);
        due(store, id)
    }
}

/// The next write that a reconcile would make.
#[inline]
fn due(store: &Store, id: WorkloadId) -> Option<Write> {
    let workload = store.workloads.get(id).filter(|workload| workload.evicted.is_none())?;
    let reservation = workload.reservation.as_ref()?;
    reservation.checks.iter().find_map(|&(check, state)| {
        let config = store.request_config(id, check)?;
        let set = |new| (new != state).then_some(Write::AnswerCheck { check, state: new, requeue_after: None });
        if store.requested_pods(id, config).all(|pods| pods == 0) {
            return set(CheckState::Ready);
        }
        let made = workload.provisioning.iter().find(|each| each.check == check);
        let Some((made, request)) = made.and_then(|made| Some((made, made.request?))) else {
            return (state == CheckState::Pending).then_some(Write::CreateRequest(check));
        };
        match request {
            _ if matches!(state, CheckState::Retry | CheckState::Rejected) => None,
            RequestState::Created => None,
            RequestState::Provisioned => set(CheckState::Ready),
            RequestState::BookingExpired if reservation.admitted.is_some() => None,
            RequestState::Failed | RequestState::BookingExpired => Some(after_failure(check, made, config)),
            RequestState::CapacityRevoked => set(CheckState::Rejected).filter(|_| workload.active),
        }
    })
}

fn after_failure(check: CheckId, made: &Provisioning, config: &RequestConfig) -> Write {
    if made.retries >= config.backoff_limit {
        return Write::AnswerCheck { check, state: CheckState::Rejected, requeue_after: None };
    }
    // Kueue leaves the check's transition time as it was, so the backoff began before the failure.
    Write::RetryRequest { check, at: made.pending_since + config.backoff.after(made.retries + 1) }
}
