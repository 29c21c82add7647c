//! What Kueue does: its queue manager, quota books, scheduler and two controllers.
//!
//! Each workload has a stored status. Whoever writes to it calls [`Kueue::changed`], which stands
//! for the watch: the books and the queues follow at once, and the controllers after their delay.

mod apply;
mod books;
mod checks;
mod holders;
mod job_reconciler;
mod ledger;
mod objects;
mod queue;
mod quota;
mod record;
mod scheduler;
mod share;
mod workload_controller;

use self::holders::Holders;
use self::ledger::Ledger;
pub use self::objects::Objects;
use self::queue::Queues;
use self::quota::QuotaTree;
use self::record::Record;
pub use self::record::uid;
pub use self::scheduler::EmptyCluster;
use self::scheduler::Scheduler;
use crate::engine::Slab;
use crate::model::{ClusterQueueId, Deactivation, EventKind, Quirk, Requeue, Scenario, Span, Time, WorkloadId};
use crate::runtime::{KueueTask, Order, Runtime};

/// Whether the scheduler may leave out work that cannot change the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcuts {
    All,
    /// The plain way, which the tests hold the other to.
    #[cfg(test)]
    None,
}

pub struct Kueue<'a> {
    scenario: &'a Scenario,
    shortcuts: Shortcuts,
    /// The workloads that exist and are neither finished nor deleted.
    records: Slab<WorkloadId, Record>,
    objects: Objects<'a>,
    quota: QuotaTree,
    holders: Holders,
    ledger: Ledger,
    queues: Queues,
    scheduler: Scheduler,
    outage: Option<Outage>,
}

struct Outage {
    until: Time,
    /// What Kueue will find waiting when it is back.
    missed: Vec<KueueTask>,
}

impl<'a> Kueue<'a> {
    pub fn new(rt: &Runtime<'a>, shortcuts: Shortcuts) -> Self {
        let scenario = rt.scenario;
        let objects = Objects::new(scenario);
        let quota = QuotaTree::new(&objects);
        Kueue {
            scenario,
            shortcuts,
            records: Slab::new(scenario.workloads.len()),
            holders: Holders::new(scenario),
            ledger: Ledger::new(scenario),
            queues: Queues::new(scenario, &objects, &quota, shortcuts),
            scheduler: Scheduler::new(&quota),
            objects,
            quota,
            outage: None,
        }
    }

    pub fn unfinished(&self) -> impl Iterator<Item = WorkloadId> {
        self.records.ids().into_iter()
    }

    /// Whether a task planned for `time` can no longer do anything.
    pub fn is_void(&self, time: Time, task: &KueueTask) -> bool {
        match *task {
            KueueTask::Alarm(workload) => self.records.get(workload).is_none_or(|record| record.alarm != time),
            KueueTask::CheckAnswers { workload, reservation, .. } => {
                self.records.get(workload).is_none_or(|record| !record.holds_reservation(reservation))
            }
            _ => false,
        }
    }

    pub fn perform(&mut self, rt: &mut Runtime, task: KueueTask) {
        match task {
            // These two are written by others, so they happen while Kueue is down too.
            KueueTask::JobChanged { workload, start, report } => self.job_changed(rt, workload, start, report),
            KueueTask::CheckAnswers { workload, reservation, check } => {
                self.check_answers(rt, workload, reservation, check)
            }
            KueueTask::Restart => self.restart(rt),
            _ if let Some(outage) = &mut self.outage => outage.missed.push(task),
            KueueTask::Create(workload) => self.create(rt, workload),
            KueueTask::Resubmit(workload) => self.resubmit(rt, workload),
            KueueTask::Delete(workload) => self.retire(rt, workload, EventKind::Deleted),
            KueueTask::Apply(index) => self.apply(rt, index),
            KueueTask::Reconcile(workload) => self.reconcile(rt, workload),
            KueueTask::ReconcileJob(workload) => self.reconcile_job(rt, workload),
            KueueTask::Alarm(workload) => self.alarm(rt, workload),
            KueueTask::Schedule => self.schedule(rt),
            KueueTask::Retry(cluster_queue) => self.retry_inadmissible(rt, cluster_queue),
            KueueTask::SampleUsage(cluster_queue) => self.usage_sampled(rt, cluster_queue),
        }
    }

    pub fn deactivate_by_user(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if self.records.get(workload).is_some_and(|record| record.active) {
            self.deactivate(rt, workload, Deactivation::User);
            self.changed(rt, workload);
        }
    }

    pub fn reactivate(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let queued_at_once = self.keeps_count_while_inactive();
        let Some(record) = self.records.get_mut(workload).filter(|record| !record.active) else { return };
        (record.active, record.resubmit_at) = (true, Time::NEVER);
        rt.emit(workload, EventKind::Reactivated);
        if queued_at_once && record.held_back.take_if(|reason| reason.is_deactivation()).is_some() {
            rt.emit(workload, EventKind::Requeued(Requeue::Reactivated));
        }
        self.changed(rt, workload);
    }

    pub fn go_down(&mut self, rt: &mut Runtime, until: Time) {
        self.abandon_cycle(rt);
        let outage = self.outage.get_or_insert(Outage { until, missed: Vec::new() });
        outage.until = outage.until.max(until);
        rt.at(until, KueueTask::Restart);
    }

    /// Memory is empty: queues are rebuilt, and timers taken from the stored timestamps.
    fn restart(&mut self, rt: &mut Runtime) {
        let Some(outage) = self.outage.take_if(|outage| outage.until <= rt.now()) else { return };
        self.queues = Queues::new(self.scenario, &self.objects, &self.quota, self.shortcuts);
        self.scheduler = Scheduler::new(&self.quota);
        self.ledger.forget_penalties();
        let workloads = self.records.ids();
        workloads.iter().for_each(|&workload| self.records[workload].forget());
        workloads.iter().for_each(|&workload| self.changed(rt, workload));
        for task in outage.missed {
            if let KueueTask::Create(_) | KueueTask::Resubmit(_) | KueueTask::Delete(_) | KueueTask::Apply(_) = task {
                rt.at(rt.now(), task);
            }
        }
    }

    fn has_quirk(&self, quirk: Quirk) -> bool {
        self.scenario.settings.quirks.has(quirk)
    }

    /// Before 0.6.3 deactivation left the requeue count alone, and there was no Requeued condition
    /// to keep a reactivated workload out of the queue.
    fn keeps_count_while_inactive(&self) -> bool {
        self.has_quirk(Quirk::ResetOnlyInWebhook) || self.has_quirk(Quirk::ResetOnReactivation)
    }

    /// The ClusterQueue that a workload's LocalQueue leads to, if both exist.
    fn cluster_queue_of(&self, workload: WorkloadId) -> Option<ClusterQueueId> {
        let local = self.objects.local_queues[self.scenario.workloads[workload].queue]?;
        self.objects.cluster_queues[local.cluster_queue].map(|_| local.cluster_queue)
    }

    fn create(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        self.records.insert(workload, Record::new(rt, workload, self.records.get(workload)));
        rt.emit(workload, EventKind::Created);
        self.disturb(workload);
        self.changed(rt, workload);
    }

    /// The owner submits a deactivated workload again, once the old one has let go of its quota.
    fn resubmit(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if self.records.get(workload).is_some_and(|old| old.resubmit_at <= rt.now() && old.reservation.is_none()) {
            self.create(rt, workload);
        }
    }

    /// The workload is finished or deleted.
    fn retire(&mut self, rt: &mut Runtime, workload: WorkloadId, how: EventKind) {
        let Some(record) = self.records.get_mut(workload) else { return };
        record.active = false;
        rt.progress(Span::ZERO);
        rt.emit(workload, how);
        rt.orders.push(Order::Forget(workload));
        self.disturb(workload);
        self.sync_books(rt, workload);
        self.sync_queue(rt, workload);
        self.records.remove(workload);
    }

    /// Kueue sees that a workload's status or spec has changed.
    fn changed(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if self.outage.is_none() {
            self.sync_books(rt, workload);
            self.sync_queue(rt, workload);
            self.notify_workload_controller(rt, workload);
            self.notify_job_reconciler(rt, workload);
        }
    }
}
