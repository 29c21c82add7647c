//! Takes Kueue's own reconciles and writes through the rate limit.

use super::Kueue;
use super::client::{Controller, Delivery, ReconcileWork, Throttle, Write, changes_queue_status, further_requests};
use crate::model::{Note, Time, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

impl Kueue<'_> {
    /// The controller that performs a task, and the Workload that the task is about. `None` if the task is not a
    /// reconcile.
    #[inline(always)]
    pub(super) fn reconciler_of(&mut self, task: KueueTask) -> Option<(Controller, WorkloadId)> {
        use KueueTask::*;
        match task {
            Create(job) | Delete(job) => Some((Controller::Job, self.store.ids.newest_or_add(job))),
            Resubmit(id) | ReconcileJob(id) => Some((Controller::Job, id)),
            Reconcile(id) => Some((Controller::Workload, id)),
            ReconcileRequests(id) => Some((Controller::Provisioning, id)),
            _ => None,
        }
    }

    /// Like `begin`, for the Job reconciler's two commonest tasks. It is compiled once for each of the usual writes, so
    /// that the client and the watch need not ask again which write it is.
    #[inline(always)]
    pub(super) fn reconcile_job(&mut self, rt: &mut KueueRuntime, id: WorkloadId, task: KueueTask) {
        if !self.may_begin(rt, Controller::Job, id, ReconcileWork::Task(task)) {
            return;
        }
        if let KueueTask::Create(_) = task {
            return self.send_inline(rt, id, Write::Create);
        }
        match self.job_reconciler.reconcile(rt, &self.store, id) {
            Some(Write::StartJob) => self.send_inline(rt, id, Write::StartJob),
            Some(Write::UpdatePodsReady) => self.send_inline(rt, id, Write::UpdatePodsReady),
            Some(Write::Finish(how)) => self.send_inline(rt, id, Write::Finish(how)),
            Some(write) => self.send(rt, id, write),
            None => {}
        }
    }

    /// Whether the work can be done at once. Otherwise it waits for a worker or a token.
    #[inline(always)]
    fn may_begin(
        &mut self,
        rt: &mut KueueRuntime,
        controller: Controller,
        id: WorkloadId,
        work: ReconcileWork,
    ) -> bool {
        self.throttle.is_none()
            || self.writes_nothing(id, work)
            || self.throttle.as_mut().is_some_and(|throttle| throttle.begin(rt, controller, id, work))
    }

    /// Does the work at once, or when the controller has a worker and a token for it.
    #[inline]
    pub(super) fn begin(&mut self, rt: &mut KueueRuntime, controller: Controller, id: WorkloadId, work: ReconcileWork) {
        if self.may_begin(rt, controller, id, work) {
            self.work(rt, id, work);
        }
    }

    /// Keeps the Job reconciler off a new Workload whose first status write waits for a token.
    fn hold(&mut self, id: WorkloadId, waiting: ReconcileWork) {
        if let ReconcileWork::InitPodsReady = waiting {
            self.job_reconciler.hold(id);
        }
    }

    /// The reconcile that removes the finalizer records the FinishedWorkload event again.
    fn remove_finalizer(&mut self, rt: &KueueRuntime) {
        if let Some(throttle) = &mut self.throttle {
            throttle.limiter.spend(rt.now(), 1);
        }
    }

    /// Whether the work is sure to write nothing, because its Workload does not exist.
    #[inline(always)]
    fn writes_nothing(&self, id: WorkloadId, work: ReconcileWork) -> bool {
        !matches!(work, ReconcileWork::Task(KueueTask::Create(_)) | ReconcileWork::RemoveFinalizer)
            && self.store.workloads.get(id).is_none()
    }

    #[inline(never)]
    fn work(&mut self, rt: &mut KueueRuntime, id: WorkloadId, work: ReconcileWork) {
        let write = match work {
            ReconcileWork::Task(KueueTask::Create(_)) => Some(Write::Create),
            ReconcileWork::Task(KueueTask::Resubmit(_)) => Some(Write::Resubmit),
            ReconcileWork::Task(KueueTask::Delete(job)) => {
                self.send(rt, id, Write::Delete);
                // An elastic job may have another slice.
                while let Some(other) = self.store.ids.newest(job).filter(|&other| self.store.workloads.contains(other))
                {
                    self.send(rt, other, Write::Delete);
                }
                None
            }
            ReconcileWork::Task(KueueTask::ReconcileJob(_)) => self.job_reconciler.reconcile(rt, &self.store, id),
            ReconcileWork::Task(KueueTask::Reconcile(_)) => self.workload_controller.reconcile(rt, &self.store, id),
            ReconcileWork::Task(KueueTask::ReconcileRequests(_)) => self.provisioning.reconcile(&self.store, id),
            ReconcileWork::Task(_) | ReconcileWork::InitPodsReady => None,
            ReconcileWork::RemoveFinalizer => return self.remove_finalizer(rt),
        };
        if let Some(write) = write {
            self.send(rt, id, write);
        }
    }

    /// Makes a write whose first request has its token.
    #[inline(never)]
    fn send(&mut self, rt: &mut KueueRuntime, id: WorkloadId, write: Write) {
        let id = if let Write::CreateSlice(_) = write { self.store.ids.add(id.job) } else { id };
        self.send_inline(rt, id, write);
    }

    #[inline(always)]
    fn send_inline(&mut self, rt: &mut KueueRuntime, id: WorkloadId, write: Write) {
        let mut follow_up = None;
        if let Some(throttle) = &mut self.throttle {
            throttle.limiter.spend(rt.now(), further_requests(&self.store, id, &write));
            if changes_queue_status(&write) {
                // The Workload may not be created yet, so the queue is the Job's.
                let queue = rt.job(id.job).queue;
                throttle.update_status(rt.now(), queue, self.store.cluster_queue_behind(queue));
            }
            follow_up = match write {
                Write::Create | Write::CreateSlice(_) | Write::Resubmit => {
                    self.store.scenario.settings.pods_ready.map(|_| ReconcileWork::InitPodsReady)
                }
                Write::Finish(_) => Some(ReconcileWork::RemoveFinalizer),
                _ => None,
            };
        }
        self.write_inline(rt, id, write);
        // Without a wait, setting PodsReady to false changes nothing that Kueue acts on.
        match follow_up {
            Some(work) if !self.may_begin(rt, Controller::Job, id, work) => self.hold(id, work),
            Some(ReconcileWork::RemoveFinalizer) => self.remove_finalizer(rt),
            _ => {}
        }
    }

    /// Sends a write of the scheduler's through the rate limit. The scheduler waits for every write except a quota
    /// reservation, which the cache assumes until the patch has its token.
    #[inline(always)]
    pub(super) fn send_for_scheduler(&mut self, rt: &mut KueueRuntime, id: WorkloadId, write: Write) {
        // The cycle counts its own `Pending` writes, since most are never made here.
        let throttle = self.throttle.as_mut().filter(|_| !matches!(write, Write::Pending));
        let granted = throttle.map_or(rt.now(), |throttle| throttle.limiter.take(rt.now(), 1));
        match write {
            _ if granted > rt.now() => self.send_later(rt, id, write, granted),
            Write::ReserveQuota(admission, copy) => self.send_inline(rt, id, Write::ReserveQuota(admission, copy)),
            _ => self.send(rt, id, write),
        }
    }

    #[inline(never)]
    fn send_later(&mut self, rt: &mut KueueRuntime, id: WorkloadId, write: Write, granted: Time) {
        let Some(throttle) = &mut self.throttle else { return };
        if let Write::ReserveQuota(admission, _) = &write {
            self.cache.assume(&self.store, id, admission.clone(), rt.second());
            self.queues.delete(id);
            self.scheduler.handle_changes(rt, &mut self.cache, &mut self.queues);
        } else {
            self.scheduler.wait_until(granted);
        }
        rt.note(Note::AwaitsToken(id.job));
        let reservations = self.store.workloads[id].reservations + u32::from(self.cache.is_assumed(id));
        throttle.deliver_at(rt, granted, id, Delivery::Write(write, reservations));
    }

    #[inline(never)]
    pub(super) fn token_granted(&mut self, rt: &mut KueueRuntime) {
        let Some((id, delivery)) = self.throttle.as_mut().and_then(|each| each.next_delivery(rt.now())) else { return };
        match delivery {
            Delivery::Write(write, reservations) => {
                rt.note(Note::GotToken(id.job));
                let still_holds = match &write {
                    Write::ReserveQuota(admission, _) => self.cache.confirm(id, admission),
                    _ => self
                        .store
                        .workloads
                        .get(id)
                        .is_some_and(|each| each.holds_reservation(reservations) && each.active),
                };
                if still_holds {
                    self.send(rt, id, write);
                }
            }
            Delivery::Work(controller, work) => {
                self.finish_waiting(rt, id, work);
                for throttle in self.throttle.iter_mut() {
                    throttle.free_worker(controller);
                }
                while let Some((id, work)) = self.throttle.as_mut().and_then(|each| each.next_work(controller)) {
                    if self.writes_nothing(id, work)
                        || self.throttle.as_mut().is_some_and(|each| each.ask(rt, controller, id, work))
                    {
                        self.finish_waiting(rt, id, work);
                    }
                }
            }
        }
    }

    fn finish_waiting(&mut self, rt: &mut KueueRuntime, id: WorkloadId, work: ReconcileWork) {
        if !matches!(work, ReconcileWork::RemoveFinalizer) {
            rt.note(Note::GotToken(id.job));
        }
        self.work(rt, id, work);
        match (work, self.store.workloads.get(id)) {
            (ReconcileWork::InitPodsReady, Some(_)) => {
                self.job_reconciler.forget(id);
                self.job_reconciler.notify(rt, &self.store, id);
            }
            // A Job that has ended meanwhile is finished in the one request.
            (ReconcileWork::Task(KueueTask::ReconcileJob(_)), Some(workload)) if workload.job.finished.is_some() => {
                self.work(rt, id, work)
            }
            _ => {}
        }
    }

    /// Drops all that waits for the rate limit when Kueue goes down. Returns the tasks that were left undone.
    pub(super) fn drop_requests(&mut self, rt: &mut KueueRuntime) -> Vec<KueueTask> {
        let fresh = Throttle::of(self.store.scenario);
        let mut undone = Vec::new();
        for (id, delivery) in std::mem::replace(&mut self.throttle, fresh).into_iter().flat_map(Throttle::into_undone) {
            match delivery {
                Delivery::Work(_, ReconcileWork::RemoveFinalizer) => continue,
                Delivery::Work(_, ReconcileWork::Task(task)) => undone.push(task),
                Delivery::Write(Write::ReserveQuota(admission, _), _) => _ = self.cache.confirm(id, &admission),
                _ => {}
            }
            rt.note(Note::GotToken(id.job));
        }
        undone
    }
}
