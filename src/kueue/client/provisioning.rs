//! The writes to a Workload's ProvisioningRequests, and to the retry state of its checks.

use crate::kueue::store::{Provisioning, Store, Workload};
use crate::model::{CheckId, CheckState, EventKind, Note, RequestState, Time, WorkloadId};
use crate::runtime::{ClusterCommand, KueueRuntime, PendingCheck, ProvisioningRequest};

pub fn create_request(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, check: CheckId) -> Option<()> {
    let config = store.request_config(id, check)?;
    let pods = store.requested_pods(id, config).collect();
    let workload = &store.workloads[id];
    let reservation = workload.reservation.as_ref()?;
    let admission = reservation.admission.clone();
    let is_there_from_the_start = store.is_on_every_flavor(admission.cluster_queue, check);
    let pending_since = if is_there_from_the_start { workload.created } else { reservation.since };
    let workload = &mut store.workloads[id];
    if workload.provisioning.iter().all(|each| each.check != check) {
        workload.provisioning.push(Provisioning { check, pending_since, retries: 0, request: None });
    }
    let counts = &mut workload.requests_made;
    let index = counts.iter().position(|made| made.0 == check).unwrap_or(counts.len());
    if index == counts.len() {
        counts.push((check, 0));
    }
    counts[index].1 += 1;
    let pending = PendingCheck { workload: id.job, reservation: workload.reservations, check, turn: counts[index].1 };
    set_request(rt, workload, id, check, RequestState::Created)?;
    rt.command(ClusterCommand::Provision(Box::new(ProvisioningRequest {
        pending,
        admission,
        pods,
        adds_nodes: config.adds_nodes,
    })));
    Some(())
}

pub fn set_request(
    rt: &mut KueueRuntime,
    workload: &mut Workload,
    id: WorkloadId,
    check: CheckId,
    state: RequestState,
) -> Option<()> {
    workload.provisioning.iter_mut().find(|each| each.check == check)?.request = Some(state);
    rt.note(Note::Request { workload: id.job, check, state });
    Some(())
}

pub fn retry_request(
    rt: &mut KueueRuntime,
    workload: &mut Workload,
    id: WorkloadId,
    check: CheckId,
    at: Time,
) -> Option<()> {
    workload.reservation.as_mut()?.checks.iter_mut().find(|(each, _)| *each == check)?.1 = CheckState::Retry;
    workload.requeue_at = workload.requeue_at.max(Some(at).filter(|&at| at > rt.now()));
    rt.emit(id, EventKind::CheckAnswered(check, CheckState::Retry));
    Some(())
}

/// On an eviction, restarts the retry state of each check that is not Pending. A check in Retry counts one more retry;
/// the others go back to zero.
pub fn reset_checks(workload: &mut Workload, now: Time) {
    let checks = workload.reservation.iter().flat_map(|reservation| &reservation.checks);
    for &(check, state) in checks.filter(|&&(_, state)| state != CheckState::Pending) {
        if let Some(made) = workload.provisioning.iter_mut().find(|each| each.check == check) {
            made.retries = if state == CheckState::Retry { made.retries + 1 } else { 0 };
            made.pending_since = now;
        }
    }
}

pub fn delete_requests(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    if workload.provisioning.iter_mut().filter_map(|each| each.request.take()).count() > 0 {
        rt.command(ClusterCommand::DeleteRequests(id.job));
    }
}

/// Drops the retry state of the checks that the Workload lost while queued. A queued Workload keeps only the checks
/// that are on every flavor, unless quota is reserved again before the workload controller can remove the others.
#[inline]
pub fn drop_checks_of_flavors(rt: &KueueRuntime, store: &mut Store, id: WorkloadId) {
    if store.workloads[id].provisioning.is_empty() {
        return;
    }
    let mut kept = std::mem::take(&mut store.workloads[id].provisioning);
    let (workload, latency) = (&store.workloads[id], rt.latency());
    let Some(admission) = workload.reservation.as_ref().map(|reservation| &reservation.admission) else { return };
    let has_waited = rt.now() - workload.requeued > latency.controller.median() + latency.scheduler.median();
    kept.retain(|made| {
        store.required_checks(admission).any(|check| check == made.check)
            && (!has_waited || store.is_on_every_flavor(admission.cluster_queue, made.check))
    });
    store.workloads[id].provisioning = kept;
}
