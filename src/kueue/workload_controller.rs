//! Kueue's workload controller: admission after checks, the timers, eviction, backoff, deactivation.

use super::Kueue;
use super::record::{Evicted, PodsCondition, Record, Reservation, max_execution_time};
use crate::cluster::could_start;
use crate::model::{
    Backoff, CheckState, Deactivation, EventKind, Eviction, Purpose, Quirk, Reaction, Requeue, Span, Step, StopPolicy,
    Time, WorkloadId,
};
use crate::runtime::{KueueTask, Runtime};

/// Backoff is longer by up to this share of itself.
const JITTER: f64 = 0.0001;

/// The one thing that a reconcile would do.
#[derive(Clone, Copy)]
enum Due {
    /// Look again then; `NEVER` if there is no reason to.
    Wait(Time),
    SyncChecks,
    Admit,
    Evict(Eviction),
    Mark(Deactivation),
    Deactivate(Deactivation),
    ResetRequeueCount,
    ClearRequeueAt,
    Requeue(Requeue),
    CancelReservation,
}

const NOTHING: Due = Due::Wait(Time::NEVER);

fn backoff(rules: Backoff, count: u32) -> Span {
    rules.base.scaled(libm::pow(rules.factor, f64::from(count - 1))).min(rules.max)
}

impl Kueue<'_> {
    pub(super) fn notify_workload_controller(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if self.records[workload].reconcile_pending {
            return;
        }
        let due = self.due(workload, rt.now());
        let record = &mut self.records[workload];
        let reaction = match due {
            Due::Wait(time) => {
                if std::mem::replace(&mut record.alarm, time) != time {
                    rt.at(time, KueueTask::Alarm(workload));
                }
                return;
            }
            Due::SyncChecks => Reaction::SyncChecks,
            Due::Admit => Reaction::Admit,
            Due::Evict(_) => Reaction::Evict,
            Due::Mark(_) => Reaction::MarkForDeactivation,
            Due::Deactivate(_) => Reaction::Deactivate,
            Due::ResetRequeueCount => Reaction::ResetRequeueCount,
            Due::ClearRequeueAt => Reaction::ClearRequeueAt,
            Due::Requeue(_) => Reaction::Requeue,
            Due::CancelReservation => Reaction::CancelReservation,
        };
        record.reconcile_pending = rt.react(reaction, Some(workload), KueueTask::Reconcile(workload));
    }

    pub(super) fn alarm(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if let Some(record) = self.records.get_mut(workload).filter(|record| record.alarm == rt.now()) {
            record.alarm = Time::NEVER;
            self.notify_workload_controller(rt, workload);
        }
    }

    pub(super) fn reconcile(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let Some(record) = self.records.get_mut(workload) else { return };
        record.reconcile_pending = false;
        let due = self.due(workload, rt.now());
        let record = &mut self.records[workload];
        match due {
            Due::Wait(_) => return self.notify_workload_controller(rt, workload),
            Due::SyncChecks => self.add_checks(rt, workload),
            Due::Admit => self.admit(rt, workload),
            Due::Evict(reason) => self.evict(rt, workload, reason, None),
            Due::Mark(cause) => record.deactivation_target = Some(cause),
            Due::Deactivate(cause) => self.deactivate(rt, workload, cause),
            Due::ResetRequeueCount => record.reset_requeue_state(rt, workload),
            Due::ClearRequeueAt => record.requeue_at = None,
            Due::Requeue(reason) => {
                record.held_back = None;
                rt.emit(workload, EventKind::Requeued(reason));
                self.disturb(workload);
            }
            Due::CancelReservation => record.release(rt, workload),
        }
        self.changed(rt, workload);
    }

    fn due(&self, workload: WorkloadId, now: Time) -> Due {
        let record = &self.records[workload];
        if !record.active {
            return self.due_while_inactive(record);
        }
        if let Some(cause) = record.deactivation_target {
            return Due::Deactivate(cause);
        }
        if record.requeue_count > 0 && record.is_evicted_by_deactivation() && self.has_quirk(Quirk::ResetOnReactivation)
        {
            return Due::ResetRequeueCount;
        }
        let settled = record.reservation.as_ref().filter(|_| record.evicted.is_none());
        match record.requeue_at {
            Some(at) if at > now && (settled.is_none() || self.has_quirk(Quirk::RetryDelayHoldsQuota)) => {
                return Due::Wait(at);
            }
            Some(_) if record.reservation.is_none() => return Due::ClearRequeueAt,
            _ => {}
        }
        if let Some(reason) = record.held_back.and_then(|held_back| self.way_back(workload, held_back)) {
            return Due::Requeue(reason);
        }
        if !record.checks_added && self.has_quirk(Quirk::AdmitBeforeChecksSync) {
            return Due::SyncChecks;
        }
        settled.map_or(NOTHING, |reservation| self.due_while_reserved(workload, record, reservation, now))
    }

    fn due_while_inactive(&self, record: &Record) -> Due {
        if record.evicted.is_none() {
            return Due::Evict(match record.deactivation_target {
                None | Some(Deactivation::User) => Eviction::Deactivated,
                Some(Deactivation::RequeuingLimitExceeded) => Eviction::DeactivatedByLimit,
                Some(Deactivation::MaximumExecutionTimeExceeded) => Eviction::DeactivatedByExecutionTime,
                Some(Deactivation::AdmissionCheck) => Eviction::DeactivatedByCheck,
            });
        }
        let has_requeue_state = record.requeue_count > 0 || record.requeue_at.is_some();
        if has_requeue_state && !self.keeps_count_while_inactive() { Due::ResetRequeueCount } else { NOTHING }
    }

    /// Why an active workload that is held back may be queued again, if it may.
    fn way_back(&self, workload: WorkloadId, held_back: Eviction) -> Option<Requeue> {
        let [local, cluster] = self.stop_policies(workload);
        match held_back {
            Eviction::PodsReadyTimeout | Eviction::AdmissionCheck => Some(Requeue::BackoffFinished),
            Eviction::LocalQueueStopped => (local == StopPolicy::None).then_some(Requeue::LocalQueueRestarted),
            Eviction::ClusterQueueStopped => (cluster == StopPolicy::None).then_some(Requeue::ClusterQueueRestarted),
            Eviction::Deactivated => Some(Requeue::Reactivated),
            _ => (!self.has_quirk(Quirk::StuckAfterAutomaticDeactivation)).then_some(Requeue::Reactivated),
        }
    }

    /// Of its LocalQueue, and of its ClusterQueue.
    fn stop_policies(&self, workload: WorkloadId) -> [StopPolicy; 2] {
        let local = self.objects.local_queues[self.scenario.workloads[workload].queue];
        let cluster = local.and_then(|local| self.objects.cluster_queues[local.cluster_queue]);
        [local.map_or(StopPolicy::Hold, |local| local.stop), cluster.map_or(StopPolicy::Hold, |cluster| cluster.stop)]
    }

    fn due_while_reserved(&self, workload: WorkloadId, record: &Record, reservation: &Reservation, now: Time) -> Due {
        if !self.checks_are_in_sync(record) {
            return Due::SyncChecks;
        }
        let states = || reservation.checks.iter().map(|&(_, state)| state);
        match (reservation.admitted, self.stop_policies(workload)) {
            (None, _) if states().all(|state| state == CheckState::Ready) => Due::Admit,
            _ if states().any(|state| state == CheckState::Rejected) => Due::Mark(Deactivation::AdmissionCheck),
            _ if states().any(|state| state == CheckState::Retry) => Due::Evict(Eviction::AdmissionCheck),
            (None, [StopPolicy::None, StopPolicy::None]) => NOTHING,
            (None, _) => Due::CancelReservation,
            (Some(_), [StopPolicy::HoldAndDrain, _]) => Due::Evict(Eviction::LocalQueueStopped),
            (Some(_), [_, StopPolicy::HoldAndDrain]) => Due::Evict(Eviction::ClusterQueueStopped),
            (Some(admitted), _) => self.due_by_timers(record, admitted, now),
        }
    }

    fn due_by_timers(&self, record: &Record, admitted: Time, now: Time) -> Due {
        let rules = self.scenario.settings.pods_ready.as_ref();
        let not_ready = rules.map_or(Time::NEVER, |rules| match record.pods {
            PodsCondition::WaitForStart => admitted + rules.timeout,
            PodsCondition::WaitForRecovery { since } => since + rules.recovery_timeout,
            PodsCondition::Ready => Time::NEVER,
        });
        let out_of_time = admitted + record.execution_time_left;
        if not_ready > now {
            return if out_of_time > now {
                Due::Wait(not_ready.min(out_of_time))
            } else {
                Due::Mark(Deactivation::MaximumExecutionTimeExceeded)
            };
        }
        match rules.and_then(|rules| rules.backoff_limit) {
            Some(limit) if record.requeue_count >= limit => Due::Mark(Deactivation::RequeuingLimitExceeded),
            _ => Due::Evict(Eviction::PodsReadyTimeout),
        }
    }

    fn add_checks(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        self.sync_checks(rt, workload);
        let revokes = self.has_quirk(Quirk::AdmitBeforeChecksSync);
        let record = &mut self.records[workload];
        record.checks_added = true;
        rt.step(workload, Step::ChecksAdded, record.requeue_count);
        if let Some(reservation) = &mut record.reservation
            && revokes
            && reservation.checks.iter().any(|&(_, state)| state != CheckState::Ready)
            && reservation.admitted.take().is_some()
        {
            rt.emit(workload, EventKind::AdmissionRevoked);
        }
    }

    pub(super) fn admit(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if let Some(reservation) = &mut self.records[workload].reservation {
            reservation.admitted = Some(rt.second());
            rt.emit(workload, EventKind::Admitted);
        }
    }

    pub(super) fn evict(&mut self, rt: &mut Runtime, workload: WorkloadId, reason: Eviction, by: Option<WorkloadId>) {
        let keeps_count = self.keeps_count_while_inactive();
        let record = &mut self.records[workload];
        record.evicted = Some(Evicted { reason, stamp: rt.second(), exactly: rt.now() });
        let mut requeue_count = None;
        if let (Eviction::PodsReadyTimeout, Some(rules)) = (reason, &self.scenario.settings.pods_ready) {
            record.requeue_count += 1;
            requeue_count = Some(record.requeue_count);
            let chance = rt.dice(Purpose::Jitter, workload).nth(record.job.starts).hash() as f64 / u64::MAX as f64;
            let wait = backoff(rules.backoff, record.requeue_count).scaled(1.0 + JITTER * chance);
            record.requeue_at = Some(rt.stamp(rt.now() + wait));
        }
        rt.emit(workload, EventKind::Evicted { reason, requeue_count, by });
        if reason.is_deactivation() {
            record.deactivation_target = None;
            if !keeps_count {
                record.reset_requeue_state(rt, workload);
            }
        }
        self.note_eviction(rt, workload, reason);
    }

    pub(super) fn deactivate(&mut self, rt: &mut Runtime, workload: WorkloadId, cause: Deactivation) {
        let record = &mut self.records[workload];
        record.active = false;
        if record.evicted.is_some() {
            record.deactivation_target = None;
        }
        if !std::mem::replace(&mut record.has_had_outcome, true) {
            rt.progress(Span::ZERO);
        }
        let sound = could_start(rt, workload, record.job.starts);
        rt.emit(workload, EventKind::Deactivated { cause, sound });
        match cause {
            Deactivation::RequeuingLimitExceeded => {
                let dice = rt.dice(Purpose::Resubmit, workload).nth(record.submissions);
                record.resubmit_at = rt.now() + dice.span(self.scenario.behaviour_of(workload).resubmit);
                rt.at(record.resubmit_at, KueueTask::Resubmit(workload));
            }
            Deactivation::MaximumExecutionTimeExceeded => record.execution_time_left = max_execution_time(rt, workload),
            Deactivation::User | Deactivation::AdmissionCheck => {}
        }
        self.disturb(workload);
    }

    /// A status write that leaves the Evicted condition as it is, and so passes the webhook of 0.6.0.
    pub(super) fn write_status(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let resets = self.has_quirk(Quirk::ResetOnlyInWebhook);
        let record = &mut self.records[workload];
        rt.step(workload, Step::StatusWritten, record.requeue_count);
        if resets && record.active && record.is_evicted_by_deactivation() {
            record.reset_requeue_state(rt, workload);
        }
    }
}

impl Record {
    fn reset_requeue_state(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        self.requeue_at = None;
        if std::mem::take(&mut self.requeue_count) > 0 {
            rt.step(workload, Step::CountReset, 0);
        }
    }

    pub(super) fn release(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if let Some(admitted) = self.reservation.take().and_then(|reservation| reservation.admitted) {
            self.execution_time_left = self.execution_time_left - (rt.second() - admitted);
        }
        self.pods = PodsCondition::WaitForStart;
        rt.emit(workload, EventKind::QuotaReleased);
    }
}
