//! The model of Kueue, divided into the components that Kueue has.
//!
//! Each component owns its state and is handed what it reads. No component changes a Workload itself: it returns a
//! [`Write`], the client applies the write, and the watch notifies every component of the result.

mod cache;
mod change;
mod client;
mod controllers;
mod dispatch;
mod multikueue;
mod queue;
mod resume;
mod scheduler;
mod store;
#[cfg(test)]
mod test_bed;
mod watch;

use self::cache::Cache;
pub use self::client::{CopySpec, Limiter, Write};
use self::client::{ReconcileWork, Throttle, WatchEvent};
use self::controllers::{JobReconciler, NodeController, ProvisioningController, WorkloadController};
use self::queue::Manager;
pub use self::scheduler::EmptyCluster;
use self::scheduler::Scheduler;
use self::store::Store;
pub use self::store::{Objects, PreemptionGate, Workload};
use crate::model::{Action, CheckState, JobId, NodeId, Object, Quirk, Scenario, Time, WorkloadId};
pub use crate::runtime::uid;
use crate::runtime::{KueueRuntime, KueueTask, TaintedNode};

/// Whether the scheduler may leave out work that cannot change the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcuts {
    All,
    /// Every cycle and search is run in full. The tests compare `All` against this.
    #[cfg(test)]
    None,
}

pub struct Kueue<'a> {
    shortcuts: Shortcuts,
    store: Store<'a>,
    cache: Cache<'a>,
    queues: Manager,
    scheduler: Scheduler,
    workload_controller: WorkloadController,
    job_reconciler: JobReconciler,
    provisioning: ProvisioningController,
    node_controller: NodeController,
    /// `None` if Kueue's requests have no rate limit.
    throttle: Option<Throttle>,
    outage: Option<KueueOutage>,
    /// Set when objects are applied that say which workers there are. MultiKueue's controller clears it.
    pub has_new_workers: bool,
}

struct KueueOutage {
    until: Time,
    /// The tasks that came due, or were left undone, while Kueue was down.
    missed: Vec<KueueTask>,
    deleted_nodes: Vec<NodeId>,
    /// The latest report on each node whose taints, or whose pods under a taint, have changed.
    tainted_nodes: Vec<(NodeId, TaintedNode)>,
}

impl<'a> Kueue<'a> {
    pub fn new(scenario: &'a Scenario, shortcuts: Shortcuts) -> Self {
        let store = Store::new(scenario);
        let cache = Cache::new(&store, shortcuts);
        Kueue {
            shortcuts,
            queues: Manager::new(&store, &cache.quota, shortcuts),
            scheduler: Scheduler::new(scenario, &cache.quota, shortcuts),
            workload_controller: WorkloadController::default(),
            job_reconciler: JobReconciler::default(),
            provisioning: ProvisioningController::default(),
            node_controller: NodeController::default(),
            throttle: Throttle::of(scenario),
            store,
            cache,
            outage: None,
            has_new_workers: false,
        }
    }

    /// The jobs that have a Workload, in no particular order.
    pub fn unfinished(&self) -> impl Iterator<Item = JobId> {
        self.store.workloads.unordered_ids().map(|id| id.job)
    }

    /// Whether a task scheduled for `time` has become unable to do anything.
    #[inline(always)]
    pub fn is_stale(&self, time: Time, task: &KueueTask) -> bool {
        match *task {
            KueueTask::Alarm(workload) => !self.workload_controller.has_alarm(workload, time),
            KueueTask::JobChanged { workload, start, .. } => {
                self.store.workload_of(workload).is_none_or(|stored| stored.job.starts != start)
            }
            _ => false,
        }
    }

    /// The Workload that holds the job's `number`th reservation, unless it is evicted.
    pub fn holder_of(&self, job: JobId, number: u32) -> Option<WorkloadId> {
        let stored = |id| self.store.workloads.get(id);
        let mut slices = std::iter::successors(self.store.ids.newest(job), |&id| stored(id)?.replaces());
        slices.find(|&id| id.job == job && stored(id).is_some_and(|each| each.holds_reservation(number)))
    }

    /// The Workload that takes a check's answer to the job's `number`th reservation. Once a Workload is evicted it takes
    /// only a rejection, until its quota is released.
    #[inline(never)]
    pub fn taker_of_answer(&self, job: JobId, number: u32, state: CheckState) -> Option<WorkloadId> {
        let is_final = state == CheckState::Rejected && !self.store.has_quirk(Quirk::RejectionLostInEviction);
        let has_quota =
            |&id: &WorkloadId| self.store.workloads.get(id).is_some_and(|each| each.has_reservation(number));
        self.holder_of(job, number).or_else(|| self.store.ids.newest(job).filter(|id| is_final && has_quota(id)))
    }

    /// The number of the reservation that the Workload holds. `None` if it holds none, or is evicted.
    pub fn reservation_held(&self, workload: WorkloadId) -> Option<u32> {
        let stored = self.store.workloads.get(workload)?;
        stored.holds_reservation(stored.reservations).then_some(stored.reservations)
    }

    /// Performs a task. Returns true if the task must be performed again after the cluster has applied Kueue's
    /// commands.
    #[inline(always)]
    pub fn perform(&mut self, rt: &mut KueueRuntime, task: KueueTask) -> bool {
        let Kueue { store, cache, queues, scheduler, workload_controller, throttle, .. } = self;
        match task {
            // Kubernetes's Job controller makes this write, so it happens while Kueue is down too.
            KueueTask::JobChanged { workload, start, report } => {
                if let Some(workload) = store.ids.newest(workload) {
                    self.write_inline(rt, workload, Write::JobStatus { start, report });
                }
            }
            KueueTask::Restart => self.restart(rt),
            _ if let Some(outage) = &mut self.outage => outage.missed.push(task),
            KueueTask::Apply(index) => {
                if let Action::Apply(objects) = &store.scenario.events[index as usize].action {
                    self.objects_applied(rt, objects);
                    self.has_new_workers |= objects
                        .iter()
                        .any(|object| matches!(object, Object::MultiKueueConfig(..) | Object::AdmissionCheck(..)));
                }
            }
            KueueTask::Alarm(workload) => workload_controller.alarm(rt, store, workload),
            KueueTask::Retry(cluster_queue) => {
                queues.queue_inadmissible(rt, store, cluster_queue);
                self.notify_scheduler(rt);
            }
            KueueTask::SampleUsage(cluster_queue) => {
                queues.usage_sampled(cluster_queue);
                self.notify_scheduler(rt);
            }
            KueueTask::SecondPass { workload, iteration } => scheduler.second_pass_due(rt, workload, iteration),
            KueueTask::NodesChanged => {
                for id in self.node_controller.end_batch(store) {
                    queues.request_retry(rt, id);
                }
            }
            KueueTask::NodesFreed => {
                self.node_controller.tick(store).into_iter().for_each(|id| queues.request_retry(rt, id))
            }
            KueueTask::ResetPodsReady(workload) => self.write(rt, workload, Write::ResetPodsReady),
            KueueTask::TokenGranted => self.token_granted(rt),
            KueueTask::Schedule => {
                let limiter = throttle.as_mut().map(|throttle| &mut throttle.limiter);
                if let Some((workload, write)) = scheduler.next_write(rt, store, cache, queues, limiter) {
                    self.send_for_scheduler(rt, workload, write);
                    return true;
                }
            }
            KueueTask::Create(job) => {
                let id = store.ids.newest_or_add(job);
                self.reconcile_job(rt, id, KueueTask::Create(job));
            }
            KueueTask::ReconcileJob(id) => self.reconcile_job(rt, id, KueueTask::ReconcileJob(id)),
            _ if let Some((controller, workload)) = self.reconciler_of(task) => {
                self.begin(rt, controller, workload, ReconcileWork::Task(task))
            }
            _ => {}
        }
        false
    }

    /// Applies a write by a person or by another controller to the job's newest Workload.
    #[inline]
    pub fn write_for_job(&mut self, rt: &mut KueueRuntime, job: JobId, write: Write) {
        if let Some(workload) = self.store.ids.newest(job) {
            self.write(rt, workload, write);
        }
    }

    /// The one way in which a Workload or its Job changes, whoever writes.
    #[inline(never)]
    pub fn write(&mut self, rt: &mut KueueRuntime, workload: WorkloadId, write: Write) {
        self.write_inline(rt, workload, write);
    }

    #[inline(always)]
    fn write_inline(&mut self, rt: &mut KueueRuntime, workload: WorkloadId, write: Write) {
        let changed = write.changes();
        if let Some(event) = client::write(rt, &mut self.store, workload, write)
            && self.outage.is_none()
        {
            self.watch_inline(rt, workload, event, changed);
        }
    }

    pub fn go_down(&mut self, rt: &mut KueueRuntime, until: Time) {
        self.scheduler.abandon_cycle(rt, &mut self.cache);
        let undone = self.drop_requests(rt);
        let outage = self.outage.get_or_insert(KueueOutage {
            until,
            missed: Vec::new(),
            deleted_nodes: Vec::new(),
            tainted_nodes: Vec::new(),
        });
        outage.until = outage.until.max(until);
        outage.missed.extend(undone);
        rt.at(until, KueueTask::Restart);
    }

    /// Ends an outage. Kueue has lost its memory, so queues are rebuilt and timers are set from the stored timestamps.
    #[inline(never)]
    fn restart(&mut self, rt: &mut KueueRuntime) {
        let Some(outage) = self.outage.take_if(|outage| outage.until <= rt.now()) else { return };
        self.queues = Manager::new(&self.store, &self.cache.quota, self.shortcuts);
        self.scheduler = Scheduler::new(self.store.scenario, &self.cache.quota, self.shortcuts);
        self.workload_controller = WorkloadController::default();
        self.job_reconciler = JobReconciler::default();
        self.provisioning = ProvisioningController::default();
        self.node_controller = NodeController::default();
        self.cache.local_usage.forget_penalties();
        for workload in self.store.workloads.ids() {
            let reservation = self.store.workloads[workload].reservation.as_ref();
            let is_due = reservation.is_some_and(|held| held.unhealthy_node.is_some() || held.awaits_topology());
            let event = if is_due { WatchEvent::NeedsSecondPass } else { WatchEvent::Updated };
            self.watch(rt, workload, event);
        }
        for node in outage.deleted_nodes {
            self.node_deleted(rt, node);
        }
        for (node, state) in outage.tainted_nodes {
            self.reconcile_taints(rt, node, &state);
        }
        for task in outage.missed {
            if let KueueTask::Create(_)
            | KueueTask::Resubmit(_)
            | KueueTask::Delete(_)
            | KueueTask::Apply(_)
            | KueueTask::ResetPodsReady(_) = task
            {
                rt.at(rt.now(), task);
            }
        }
    }

    /// Makes a sleeping scheduler look at every head again. Returns false if it is not asleep.
    #[cfg(test)]
    pub fn look_again(&mut self) -> bool {
        let asleep = self.scheduler.is_asleep() && self.outage.is_none();
        if asleep {
            self.queues.reconfigure(&self.store, &self.cache.quota);
            self.scheduler.enqueue_all_cohorts(&self.queues);
        }
        asleep
    }
}
