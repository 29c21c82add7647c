//! Kueue's Job reconciler: starts and suspends the Job, and copies its status to the Workload.

use super::Kueue;
use super::record::{PodsCondition, Record};
use crate::model::{Completion, Dist, EventKind, Reaction, Readiness, Requeue, Step, Time, WorkloadId};
use crate::runtime::{JobReport, KueueTask, Order, Runtime};

/// The one thing that a reconcile would do.
fn due(record: &Record) -> Option<Reaction> {
    let (job, admitted, evicted) = (record.job, record.admitted().is_some(), record.evicted.is_some());
    if admitted && job.all_ready != (record.pods == PodsCondition::Ready) {
        Some(Reaction::UpdatePodsReady)
    } else if job.succeeded {
        Some(Reaction::Finish)
    } else if job.running {
        (evicted || !admitted).then_some(Reaction::SuspendJob)
    } else if job.has_active_pods {
        None
    } else if evicted {
        record.reservation.is_some().then_some(Reaction::ReleaseQuota)
    } else {
        (admitted && record.active).then_some(Reaction::StartJob)
    }
}

impl Kueue<'_> {
    pub(super) fn notify_job_reconciler(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let record = &mut self.records[workload];
        let Some(reaction) = due(record).filter(|_| !record.job_reconcile_pending) else { return };
        // `podRemoval` was measured up to the release, so a Job that had pods waits no longer.
        let had_pods = record.reservation.as_ref().is_some_and(|reservation| reservation.job_started);
        let usual = if reaction == Reaction::ReleaseQuota && had_pods {
            Dist::ZERO
        } else {
            self.scenario.latency.of(reaction)
        };
        let time = rt.reaction_time(reaction, Some(workload), usual);
        record.job_reconcile_pending = time != Time::NEVER;
        rt.at(time, KueueTask::ReconcileJob(workload));
    }

    pub(super) fn job_changed(&mut self, rt: &mut Runtime, workload: WorkloadId, start: u32, report: JobReport) {
        let Some(record) = self.records.get_mut(workload).filter(|record| record.job.starts == start) else { return };
        let job = &mut record.job;
        match report {
            JobReport::Ready | JobReport::NotReady => job.all_ready = job.running && report == JobReport::Ready,
            JobReport::Succeeded => job.succeeded = true,
            JobReport::NoActivePods => job.has_active_pods = false,
        }
        if self.outage.is_none() {
            self.notify_job_reconciler(rt, workload);
        }
    }

    pub(super) fn reconcile_job(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let Some(record) = self.records.get_mut(workload) else { return };
        record.job_reconcile_pending = false;
        match due(record) {
            Some(Reaction::Finish) => return self.retire(rt, workload, EventKind::Finished(Completion::Succeeded)),
            // Only the Job changes, which the workload controller does not watch.
            Some(Reaction::StartJob) => return record.start_job(rt, workload),
            Some(Reaction::UpdatePodsReady) => record.update_pods_ready(rt, workload),
            Some(Reaction::SuspendJob) => record.suspend_job(rt, workload),
            Some(Reaction::ReleaseQuota) => self.finish_eviction(rt, workload),
            _ => return,
        }
        self.changed(rt, workload);
    }

    fn finish_eviction(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let no_condition = self.keeps_count_while_inactive();
        let record = &mut self.records[workload];
        record.release(rt, workload);
        match record.evicted.map(|evicted| evicted.reason) {
            Some(reason) if reason.is_preemption() => rt.emit(workload, EventKind::Requeued(Requeue::Preempted)),
            Some(reason) if reason.is_deactivation() && record.active && no_condition => {
                rt.emit(workload, EventKind::Requeued(Requeue::Reactivated));
            }
            reason => record.held_back = reason,
        }
        if record.resubmit_at <= rt.now() {
            rt.at(rt.now(), KueueTask::Resubmit(workload));
        }
        self.write_status(rt, workload);
    }
}

impl Record {
    fn start_job(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let Some(reservation) = &mut self.reservation else { return };
        (reservation.job_started, self.job.running, self.job.has_active_pods) = (true, true, true);
        self.job.starts += 1;
        rt.step(workload, Step::JobStarted, self.requeue_count);
        rt.orders.push(Order::Start { workload, start: self.job.starts, admission: reservation.admission.clone() });
    }

    fn suspend_job(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        (self.job.running, self.job.all_ready, self.pods) = (false, false, PodsCondition::WaitForStart);
        rt.step(workload, Step::JobSuspended, self.requeue_count);
        rt.orders.push(Order::Suspend { workload, evicted: self.evicted.map(|evicted| evicted.exactly) });
    }

    fn update_pods_ready(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let (condition, event) = match self.pods {
            PodsCondition::WaitForStart => (PodsCondition::Ready, EventKind::PodsReady(Readiness::Started)),
            PodsCondition::WaitForRecovery { .. } => (PodsCondition::Ready, EventKind::PodsReady(Readiness::Recovered)),
            PodsCondition::Ready => (PodsCondition::WaitForRecovery { since: rt.second() }, EventKind::PodsNotReady),
        };
        self.pods = condition;
        if condition == PodsCondition::Ready || self.evicted.is_none() {
            rt.emit(workload, event);
        }
    }
}
