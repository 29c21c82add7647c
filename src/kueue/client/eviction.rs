//! The writes that take a Workload's quota away, and deactivate it (`pkg/workload/evict/evict.go`).

use super::WatchEvent;
use super::provisioning::{delete_requests, reset_checks};
use crate::kueue::store::{Evicted, PodsCondition, PreemptionGate, Store, Workload};
use crate::model::{
    Deactivation, EventKind, Eviction, JobId, Purpose, Quirk, Reaction, Requeue, Role, Step, Time, WorkloadId,
};
use crate::runtime::{Attempts, KueueRuntime, KueueTask};

/// The largest jitter, as a fraction of the backoff.
const JITTER: f64 = 0.0001;

#[inline(never)]
pub fn evict(
    rt: &mut KueueRuntime,
    store: &mut Store,
    id: WorkloadId,
    reason: Eviction,
    by: Option<JobId>,
) -> WatchEvent {
    let keeps_count = store.keeps_count_while_inactive();
    let workload = &mut store.workloads[id];
    workload.evicted = Some(Evicted { reason, stamp: rt.second(), exactly: rt.now() });
    reset_checks(workload, rt.second());
    if workload.gate == PreemptionGate::Open {
        workload.gate = PreemptionGate::Closed;
    }
    let mut requeue_count = None;
    if let (Eviction::PodsReadyTimeout, Some(rules)) = (reason, &store.scenario.settings.pods_ready) {
        workload.requeue_count += 1;
        requeue_count = Some(workload.requeue_count);
        let chance = rt.rng(Purpose::Jitter, id.job).nth(workload.job.starts).hash() as f64 / u64::MAX as f64;
        let wait = rules.backoff.after(workload.requeue_count).scaled(1.0 + JITTER * chance);
        workload.requeue_at = Some(rt.stamp(rt.now() + wait));
    }
    rt.emit(id, EventKind::Evicted { reason, requeue_count, by });
    if reason.is_deactivation() {
        workload.deactivation_target = None;
        if !keeps_count {
            reset_requeue_state(rt, workload, id);
        }
    }
    match &workload.reservation {
        Some(held) if reason.is_preemption() => WatchEvent::Preempted(rt.now() - held.since),
        _ => WatchEvent::Evicted,
    }
}

#[inline(never)]
pub fn finish_eviction(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    let no_condition = store.keeps_count_while_inactive();
    let workload = &mut store.workloads[id];
    release(rt, workload, id);
    match workload.evicted.map(|evicted| evicted.reason) {
        Some(reason) if reason.is_preemption() => rt.emit(id, EventKind::Requeued(Requeue::Preempted)),
        Some(Eviction::NodeFailures) => rt.emit(id, EventKind::Requeued(Requeue::NodeFailures)),
        Some(reason) if reason.is_deactivation() && workload.active && no_condition => {
            rt.emit(id, EventKind::Requeued(Requeue::Reactivated));
        }
        reason => workload.requeued_false_reason = reason,
    }
    if workload.resubmit_at <= rt.now() {
        rt.at(rt.now(), KueueTask::Resubmit(id));
    }
    write_status(rt, store, id);
}

pub fn release(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    if let Some(admitted) = workload.reservation.take().and_then(|reservation| reservation.admitted) {
        workload.execution_time_left = workload.execution_time_left - (rt.second() - admitted);
    }
    workload.requeued = rt.now();
    let reset_at = match workload.pods {
        PodsCondition::WaitForRecovery { .. } => rt.reaction_time(Reaction::ResetPodsReady, Some(id.job)),
        _ => rt.now(),
    };
    if reset_at > rt.now() {
        rt.at(reset_at, KueueTask::ResetPodsReady(id));
    } else {
        workload.pods = PodsCondition::WaitForStart;
    }
    delete_requests(rt, workload, id);
    rt.emit(id, EventKind::QuotaReleased);
}

#[inline(never)]
pub fn deactivate(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, cause: Deactivation) -> WatchEvent {
    let workload = &mut store.workloads[id];
    workload.active = false;
    if workload.evicted.is_some() {
        workload.deactivation_target = None;
    }
    if !std::mem::replace(&mut workload.has_had_outcome, true) {
        rt.progress();
    }
    let requests = &|check| workload.requests_made.iter().find(|made| made.0 == check).map_or(0, |made| made.1);
    let (starts, reservations) = (workload.job.starts, workload.reservations);
    rt.emit_deactivation(id, cause, &Attempts { until: rt.now(), starts, reservations, requests });
    match cause {
        // A job's owner sees only the manager.
        Deactivation::RequeuingLimitExceeded if workload.role == Role::Copy => {}
        Deactivation::RequeuingLimitExceeded => {
            let rng = rt.rng(Purpose::Resubmit, id.job).nth(workload.submissions);
            workload.resubmit_at = rt.now() + rng.span(store.scenario.behaviours[workload.behaviour].resubmit);
            rt.at(workload.resubmit_at, KueueTask::Resubmit(id));
        }
        Deactivation::MaximumExecutionTimeExceeded => workload.execution_time_left = rt.max_execution_time(id.job),
        Deactivation::User | Deactivation::AdmissionCheck | Deactivation::EvictedOnManager => {}
    }
    WatchEvent::Deactivated
}

pub fn reactivate(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) -> WatchEvent {
    let queued_at_once = store.keeps_count_while_inactive();
    let workload = &mut store.workloads[id];
    (workload.active, workload.resubmit_at) = (true, Time::NEVER);
    rt.emit(id, EventKind::Reactivated);
    if queued_at_once && workload.requeued_false_reason.take_if(|reason| reason.is_deactivation()).is_some() {
        rt.emit(id, EventKind::Requeued(Requeue::Reactivated));
    }
    WatchEvent::Updated
}

/// A status write that leaves the Evicted condition as it is, and so passes the webhook of 0.6.0.
pub fn write_status(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    let resets = store.has_quirk(Quirk::ResetOnlyInWebhook);
    let workload = &mut store.workloads[id];
    rt.step(id, Step::StatusWritten, workload.requeue_count);
    if resets && workload.active && workload.is_evicted_by_deactivation() {
        reset_requeue_state(rt, workload, id);
    }
}

pub fn reset_requeue_state(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    workload.requeue_at = None;
    if std::mem::take(&mut workload.requeue_count) > 0 {
        rt.step(id, Step::CountReset, 0);
    }
}
