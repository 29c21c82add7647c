//! How many API requests each of Kueue's writes takes, counted from Kueue's source.

use super::Write;
use crate::kueue::store::{PodsCondition, Store};
use crate::model::WorkloadId;

/// How many requests follow a write's first request. Nothing waits for them. Each Kubernetes event is one request.
#[inline(always)]
pub fn further_requests(store: &Store, id: WorkloadId, write: &Write) -> u32 {
    match write {
        // CreatedWorkload, Started, FinishedWorkload, Admitted, and the event of an eviction.
        Write::Create | Write::Resubmit | Write::StartJob | Write::Finish(_) | Write::Admit | Write::Evict(_, None) => {
            1
        }
        Write::CreateSlice(_) | Write::FinishSlice => 1,
        // Also Preempted on the target, and PreemptedWorkload on the preemptor.
        Write::Evict(_, Some(_)) => 3,
        // QuotaReserved and, with no checks, Admitted.
        Write::ReserveQuota(admission, _) => {
            1 + u32::from(!store.objects.has_checks || store.required_checks(admission).next().is_none())
        }
        // The Job's start time and its template are patched apart; then Stopped, and PodsReady goes back to false.
        Write::SuspendJob => {
            3 + u32::from(store.workloads.get(id).is_some_and(|each| each.pods == PodsCondition::Ready))
        }
        // A PodTemplate, the request's event, and the check's message.
        Write::CreateRequest(_) => 3,
        _ => 0,
    }
}

/// Whether the write changes the counts in the status of the workload's queues.
#[inline(always)]
pub fn changes_queue_status(write: &Write) -> bool {
    use Write::*;
    matches!(write, Create | Resubmit | ReserveQuota(..) | Admit | ReleaseQuota | ReclaimPods | Finish(_) | Delete)
        || matches!(write, CreateSlice(_) | Resize | FinishSlice)
}
