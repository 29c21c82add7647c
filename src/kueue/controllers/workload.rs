//! The workload controller: admission after checks, timeouts, eviction, backoff and deactivation
//! (`pkg/controller/core/workload_controller.go`).

use crate::kueue::client::Write;
use crate::kueue::store::{PodsCondition, Reservation, Slots, Store, Workload};
use crate::model::{
    CheckState, Deactivation, Eviction, PodsReady, Quirk, Reaction, Requeue, StopPolicy, Time, WorkloadId,
};
use crate::runtime::{KueueRuntime, KueueTask};

#[derive(Default)]
pub struct WorkloadController {
    /// The Workloads for which a reconcile is scheduled.
    pending: Slots<()>,
    /// When the controller has asked to look at each Workload again.
    alarms: Slots<Time>,
}

/// What a reconcile would do next.
enum Due {
    /// Look at the Workload again at this time; `NEVER` if there is no reason to.
    Wait(Time),
    Write(Reaction, Write),
}

const NOTHING: Due = Due::Wait(Time::NEVER);
const SYNC_CHECKS: Due = Due::Write(Reaction::SyncChecks, Write::SyncChecks);
const RESET_REQUEUE_COUNT: Due = Due::Write(Reaction::ResetRequeueCount, Write::ResetRequeueCount);

fn evict(reason: Eviction) -> Due {
    Due::Write(Reaction::Evict, Write::Evict(reason, None))
}

fn mark(cause: Deactivation) -> Due {
    Due::Write(Reaction::MarkForDeactivation, Write::MarkForDeactivation(cause))
}

impl WorkloadController {
    pub fn forget(&mut self, id: WorkloadId) {
        self.pending.remove(id);
        self.alarms.remove(id);
    }

    pub fn has_alarm(&self, id: WorkloadId, time: Time) -> bool {
        self.alarms.get(id).copied().unwrap_or(Time::NEVER) == time
    }

    #[inline]
    pub fn notify(&mut self, rt: &mut KueueRuntime, store: &Store, id: WorkloadId) {
        if !self.pending.contains(id) {
            match due(store, id, rt.now()) {
                Due::Wait(time) => self.set_alarm(rt, id, time),
                Due::Write(reaction, _) => {
                    self.pending.set(id, rt.react(reaction, Some(id.job), KueueTask::Reconcile(id)))
                }
            }
        }
    }

    pub fn alarm(&mut self, rt: &mut KueueRuntime, store: &Store, id: WorkloadId) {
        if self.has_alarm(id, rt.now()) {
            self.alarms.remove(id);
            self.notify(rt, store, id);
        }
    }

    pub fn reconcile(&mut self, rt: &mut KueueRuntime, store: &Store, id: WorkloadId) -> Option<Write> {
        store.workloads.get(id)?;
        self.pending.remove(id);
        match due(store, id, rt.now()) {
            Due::Write(_, write) => return Some(write),
            Due::Wait(time) => self.set_alarm(rt, id, time),
        }
        None
    }

    #[inline(always)]
    fn set_alarm(&mut self, rt: &mut KueueRuntime, id: WorkloadId, time: Time) {
        if !self.has_alarm(id, time) {
            self.alarms.insert(id, time);
            if time != Time::NEVER {
                rt.at(time, KueueTask::Alarm(id));
            }
        }
    }
}

#[inline(always)]
fn due(store: &Store, id: WorkloadId, now: Time) -> Due {
    let workload = &store.workloads[id];
    if !workload.active {
        return due_while_inactive(store, workload);
    }
    if let Some(cause) = workload.deactivation_target {
        return Due::Write(Reaction::Deactivate, Write::Deactivate(cause));
    }
    if workload.requeue_count > 0
        && workload.is_evicted_by_deactivation()
        && store.has_quirk(Quirk::ResetOnReactivation)
    {
        return RESET_REQUEUE_COUNT;
    }
    let settled = workload.reservation.as_ref().filter(|_| workload.evicted.is_none());
    match workload.requeue_at {
        Some(at) if at > now && (settled.is_none() || store.has_quirk(Quirk::RetryDelayHoldsQuota)) => {
            return Due::Wait(at);
        }
        Some(_) if workload.reservation.is_none() => {
            return Due::Write(Reaction::ClearRequeueAt, Write::ClearRequeueAt);
        }
        _ => {}
    }
    if let Some(reason) = workload
        .requeued_false_reason
        .and_then(|requeued_false_reason| requeue_reason(store, id, requeued_false_reason))
    {
        return Due::Write(Reaction::Requeue, Write::Requeue(reason));
    }
    if !workload.checks_added && store.has_quirk(Quirk::AdmitBeforeChecksSync) {
        return SYNC_CHECKS;
    }
    match (settled, &workload.reservation) {
        (Some(reservation), _) => due_while_reserved(store, id, workload, reservation, now),
        (None, Some(reservation)) => due_while_evicted(store, reservation),
        (None, None) => NOTHING,
    }
}

#[inline(never)]
fn due_while_evicted(store: &Store, reservation: &Reservation) -> Due {
    let is_rejected = reservation.checks.iter().any(|&(_, state)| state == CheckState::Rejected);
    if is_rejected && !store.has_quirk(Quirk::RejectionLostInEviction) {
        mark(Deactivation::AdmissionCheck)
    } else {
        NOTHING
    }
}

fn due_while_inactive(store: &Store, workload: &Workload) -> Due {
    if workload.evicted.is_none() {
        return evict(match workload.deactivation_target {
            None | Some(Deactivation::User) => Eviction::Deactivated,
            Some(Deactivation::RequeuingLimitExceeded) => Eviction::DeactivatedByLimit,
            Some(Deactivation::MaximumExecutionTimeExceeded) => Eviction::DeactivatedByExecutionTime,
            Some(Deactivation::AdmissionCheck) => Eviction::DeactivatedByCheck,
            Some(Deactivation::EvictedOnManager) => Eviction::DeactivatedByManager,
        });
    }
    let has_requeue_state = workload.requeue_count > 0 || workload.requeue_at.is_some();
    if has_requeue_state && !store.keeps_count_while_inactive() { RESET_REQUEUE_COUNT } else { NOTHING }
}

/// The reason to requeue an active workload whose Requeued condition is false. `None` if the workload must stay out.
fn requeue_reason(store: &Store, id: WorkloadId, requeued_false_reason: Eviction) -> Option<Requeue> {
    let [local, cluster] = store.stop_policies(id);
    match requeued_false_reason {
        Eviction::PodsReadyTimeout | Eviction::AdmissionCheck => Some(Requeue::BackoffFinished),
        Eviction::LocalQueueStopped => (local == StopPolicy::None).then_some(Requeue::LocalQueueRestarted),
        Eviction::ClusterQueueStopped => (cluster == StopPolicy::None).then_some(Requeue::ClusterQueueRestarted),
        Eviction::Deactivated => Some(Requeue::Reactivated),
        _ => (!store.has_quirk(Quirk::StuckAfterAutomaticDeactivation)).then_some(Requeue::Reactivated),
    }
}

#[inline(always)]
fn due_while_reserved(store: &Store, id: WorkloadId, workload: &Workload, reservation: &Reservation, now: Time) -> Due {
    let has_checks = !reservation.checks.is_empty() || store.objects.has_checks;
    if has_checks
        && !store.required_checks(&reservation.admission).eq(reservation.checks.iter().map(|&(check, _)| check))
    {
        return SYNC_CHECKS;
    }
    let states = || reservation.checks.iter().map(|&(_, state)| state);
    let stop_policies = if store.objects.are_all_open { [StopPolicy::None; 2] } else { store.stop_policies(id) };
    match (reservation.admitted, stop_policies) {
        (None, _) if reservation.are_checks_ready() && !reservation.awaits_topology() => {
            Due::Write(Reaction::Admit, Write::Admit)
        }
        _ if states().any(|state| state == CheckState::Rejected) => mark(Deactivation::AdmissionCheck),
        _ if states().any(|state| state == CheckState::Retry) => evict(Eviction::AdmissionCheck),
        (None, [StopPolicy::None, StopPolicy::None]) => NOTHING,
        (None, _) => Due::Write(Reaction::CancelReservation, Write::CancelReservation),
        (Some(_), [StopPolicy::HoldAndDrain, _]) => evict(Eviction::LocalQueueStopped),
        (Some(_), [_, StopPolicy::HoldAndDrain]) => evict(Eviction::ClusterQueueStopped),
        (Some(admitted), _) => due_by_timers(store, workload, admitted, now),
    }
}

/// When the pods of a workload run out of time, where it may have its own timeouts or pods without nodes.
#[cold]
fn own_deadline(store: &Store, rules: &PodsReady, workload: &Workload, admitted: Time) -> Time {
    let own = store.scenario.behaviours[workload.behaviour].timeouts;
    let timeout = own.start.unwrap_or(rules.timeout);
    match (workload.pods, workload.job.all_scheduled) {
        (PodsCondition::WaitForRecovery { since }, _) => since + own.recovery.unwrap_or(rules.recovery_timeout),
        (_, Some(false)) => admitted + timeout.min(rules.unscheduled_timeout),
        _ => admitted + timeout,
    }
}

#[inline(always)]
fn due_by_timers(store: &Store, workload: &Workload, admitted: Time, now: Time) -> Due {
    let rules = store.scenario.settings.pods_ready.as_ref();
    let not_ready = match (rules, workload.pods) {
        (None, _) | (_, PodsCondition::Ready) => Time::NEVER,
        (Some(rules), _) if rules.max_timeout_on_workload.is_some() || workload.job.all_scheduled == Some(false) => {
            own_deadline(store, rules, workload, admitted)
        }
        (Some(rules), PodsCondition::WaitForStart) => admitted + rules.timeout,
        (Some(rules), PodsCondition::WaitForRecovery { since }) => since + rules.recovery_timeout,
    };
    let out_of_time = admitted + workload.execution_time_left;
    if not_ready > now {
        return if out_of_time > now {
            Due::Wait(not_ready.min(out_of_time))
        } else {
            mark(Deactivation::MaximumExecutionTimeExceeded)
        };
    }
    match rules.and_then(|rules| rules.backoff_limit) {
        Some(limit) if workload.requeue_count >= limit => mark(Deactivation::RequeuingLimitExceeded),
        _ => evict(Eviction::PodsReadyTimeout),
    }
}
