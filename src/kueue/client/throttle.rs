//! Holds what waits for the rate limit: the controllers' work queues, and the writes that have no token yet.

use std::collections::VecDeque;

use super::Write;
use super::limiter::Limiter;
use crate::model::{ClusterQueueId, Duration, LocalQueueId, Note, Scenario, Table, Time, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

/// A queue's status is written no more often than Kueue's batch period allows.
const STATUS_BATCH: Duration = Duration::SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    Job,
    Workload,
    Provisioning,
}

/// One reconcile, which holds a worker of its controller until its first request has a token.
#[derive(Clone, Copy, Debug)]
pub enum ReconcileWork {
    Task(KueueTask),
    /// The Job reconciler sets PodsReady to false on a new Workload, before it does anything else for that Job.
    InitPodsReady,
    RemoveFinalizer,
}

/// What is carried out when a token becomes available.
pub enum Delivery {
    Work(Controller, ReconcileWork),
    /// A write of the scheduler's, and the number of the reservation that it is about.
    Write(Write, u32),
}

struct WorkQueue {
    idle_workers: u32,
    waiting: VecDeque<(WorkloadId, ReconcileWork)>,
}

pub struct Throttle {
    pub limiter: Limiter,
    /// Indexed by [`Controller`].
    queues: [WorkQueue; 3],
    /// What waits for a token, with the time of that token, the earliest first.
    on_their_way: VecDeque<(Time, WorkloadId, Delivery)>,
    /// The earliest time for the next status write of each ClusterQueue.
    cluster_status: Table<ClusterQueueId, Time>,
    /// The earliest time for the next status write of each LocalQueue.
    local_status: Table<LocalQueueId, Time>,
}

impl Throttle {
    /// `None` if Kueue's requests have no limit.
    pub fn of(scenario: &Scenario) -> Option<Throttle> {
        let limit = scenario.settings.client.as_ref()?;
        let queue = |idle_workers| WorkQueue { idle_workers, waiting: VecDeque::new() };
        Some(Throttle {
            limiter: Limiter::new(limit),
            // The provisioning controller reconciles Workloads, and so has as many workers.
            queues: [limit.job_workers, limit.workload_workers, limit.workload_workers].map(queue),
            on_their_way: VecDeque::new(),
            cluster_status: Table::filled(scenario.names.cluster_queues.len(), || Time::ZERO),
            local_status: Table::filled(scenario.names.local_queues.len(), || Time::ZERO),
        })
    }

    /// Submits a reconcile. Returns true if it can run at once; otherwise it waits for a worker or a token.
    #[inline(always)]
    pub fn begin(
        &mut self,
        rt: &mut KueueRuntime,
        controller: Controller,
        workload: WorkloadId,
        work: ReconcileWork,
    ) -> bool {
        if controller == Controller::Job && !self.limiter.is_shared {
            return true;
        }
        let queue = &mut self.queues[controller as usize];
        if queue.idle_workers == 0 {
            queue.waiting.push_back((workload, work));
        } else if self.ask(rt, controller, workload, work) {
            return true;
        }
        if !matches!(work, ReconcileWork::RemoveFinalizer) {
            rt.note(Note::AwaitsToken(workload.job));
        }
        false
    }

    /// Has an idle worker ask for the work's token. Returns true if the token is available at once.
    #[inline(always)]
    pub fn ask(
        &mut self,
        rt: &mut KueueRuntime,
        controller: Controller,
        workload: WorkloadId,
        work: ReconcileWork,
    ) -> bool {
        let granted = self.limiter.take(rt.now(), 1);
        if granted > rt.now() {
            self.queues[controller as usize].idle_workers -= 1;
            self.deliver_at(rt, granted, workload, Delivery::Work(controller, work));
        }
        granted == rt.now()
    }

    #[inline(never)]
    pub fn deliver_at(&mut self, rt: &mut KueueRuntime, time: Time, workload: WorkloadId, delivery: Delivery) {
        self.on_their_way.push_back((time, workload, delivery));
        rt.at(time, KueueTask::TokenGranted);
    }

    pub fn next_delivery(&mut self, now: Time) -> Option<(WorkloadId, Delivery)> {
        self.on_their_way.pop_front_if(|(time, ..)| *time <= now).map(|(_, workload, delivery)| (workload, delivery))
    }

    pub fn free_worker(&mut self, controller: Controller) {
        self.queues[controller as usize].idle_workers += 1;
    }

    /// Takes the next work from the controller's queue, if the controller has an idle worker.
    pub fn next_work(&mut self, controller: Controller) -> Option<(WorkloadId, ReconcileWork)> {
        let queue = &mut self.queues[controller as usize];
        queue.waiting.pop_front_if(|_| queue.idle_workers > 0)
    }

    /// Charges the rate limit for writing the status of these queues, at most once in each batch period.
    #[inline(always)]
    pub fn update_status(&mut self, now: Time, local: LocalQueueId, cluster: Option<ClusterQueueId>) {
        let mut write = |next: &mut Time| {
            if self.limiter.is_shared && *next <= now {
                *next = self.limiter.take(now, 1) + STATUS_BATCH;
            }
        };
        write(&mut self.local_status[local]);
        if let Some(cluster) = cluster {
            write(&mut self.cluster_status[cluster]);
        }
    }

    /// The work and the writes that still wait, which are lost when Kueue goes down.
    pub fn into_undone(self) -> impl Iterator<Item = (WorkloadId, Delivery)> {
        let controllers = [Controller::Job, Controller::Workload, Controller::Provisioning];
        let waiting = controllers.into_iter().zip(self.queues).flat_map(|(controller, queue)| {
            queue.waiting.into_iter().map(move |(workload, work)| (workload, Delivery::Work(controller, work)))
        });
        self.on_their_way.into_iter().map(|(_, workload, delivery)| (workload, delivery)).chain(waiting)
    }
}
