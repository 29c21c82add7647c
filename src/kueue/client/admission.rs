//! The writes that give a Workload its quota, its checks and its admission.

use std::sync::Arc;

use super::StaleCopy;
use super::provisioning::drop_checks_of_flavors;
use crate::kueue::store::{Reservation, Store, Workload};
use crate::model::{Admission, CheckState, EventKind, Quirk, Role, Step, WorkloadId};
use crate::runtime::{ClusterCommand, KueueRuntime, PendingCheck};

#[inline]
pub fn reserve_quota(
    rt: &mut KueueRuntime,
    store: &mut Store,
    id: WorkloadId,
    admission: Arc<Admission>,
    copy: StaleCopy,
) {
    let writes_old_count = store.keeps_count_while_inactive();
    let workload = &mut store.workloads[id];
    let (checks, since) = (Vec::new(), rt.second());
    workload.reservation = Some(Reservation {
        admission: admission.clone(),
        since,
        admitted: None,
        checks,
        job_started: false,
        unhealthy_node: None,
    });
    (workload.evicted, workload.requeued_false_reason, workload.requeue_at) = (None, None, None);
    workload.reservations += 1;
    if writes_old_count {
        workload.requeue_count = copy.requeue_count;
    }
    rt.emit(id, EventKind::QuotaReserved(admission.clone()));
    if !admission.topology.is_empty() {
        rt.emit(id, EventKind::TopologyAssigned(admission));
    }
    drop_checks_of_flavors(rt, store, id);
    if store.objects.has_checks && (copy.checks_added || !store.has_quirk(Quirk::AdmitBeforeChecksSync)) {
        sync_checks(rt, store, id);
    }
    let workload = &mut store.workloads[id];
    if workload.reservation.as_ref().is_some_and(|reservation| reservation.checks.is_empty()) {
        admit(rt, workload, id);
    }
}

pub fn assign_topology(
    rt: &mut KueueRuntime,
    reservation: &mut Reservation,
    id: WorkloadId,
    admission: Arc<Admission>,
) {
    reservation.unhealthy_node = None;
    // A node that came back in time can be its own replacement.
    if reservation.admission.topology != admission.topology {
        reservation.admission = admission.clone();
        rt.emit(id, EventKind::TopologyAssigned(admission.clone()));
        if reservation.job_started {
            rt.command(ClusterCommand::Reassign { workload: id.job, admission });
        }
    }
}

/// Gives a reservation the checks that its queue requires, and starts each new check that needs no ProvisioningRequest.
#[inline]
fn sync_checks(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    let workload = &store.workloads[id];
    let Some(reservation) = &workload.reservation else { return };
    let mut checks = Vec::new();
    for check in store.required_checks(&reservation.admission) {
        let known = reservation.checks.iter().find(|(each, _)| *each == check);
        // MultiKueue rejects a Job that was created before its queue had the check.
        let is_multikueue = store.objects.is_multikueue(check);
        let first =
            if is_multikueue && workload.role != Role::Dispatched { CheckState::Rejected } else { CheckState::Pending };
        checks.push(known.copied().unwrap_or((check, first)));
        if known.is_none() && !is_multikueue && store.request_config(id, check).is_none() {
            let turn = workload.reservations;
            rt.command(ClusterCommand::Check(PendingCheck { workload: id.job, reservation: turn, check, turn }));
        }
    }
    if let Some(reservation) = &mut store.workloads[id].reservation {
        reservation.checks = checks;
    }
}

pub fn add_checks(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    sync_checks(rt, store, id);
    let revokes = store.has_quirk(Quirk::AdmitBeforeChecksSync);
    let workload = &mut store.workloads[id];
    workload.checks_added = true;
    rt.step(id, Step::ChecksAdded, workload.requeue_count);
    if let Some(reservation) = &mut workload.reservation
        && revokes
        && reservation.checks.iter().any(|&(_, state)| state != CheckState::Ready)
        && reservation.admitted.take().is_some()
    {
        rt.emit(id, EventKind::AdmissionRevoked);
    }
}

#[inline(always)]
pub fn admit(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    if let Some(reservation) = &mut workload.reservation {
        reservation.admitted = Some(rt.second());
        rt.emit(id, EventKind::Admitted);
    }
}
