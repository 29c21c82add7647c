//! The manager's MultiKueue controller: what wakes it, and the tasks that it runs
//! (`pkg/controller/admissionchecks/multikueue`).

use super::dispatch::{Dispatch, End};
use super::links::Link;
use super::sites::Sites;
use super::work_queue::WorkQueue;
use crate::engine::{EventQueue, Slab, TaskRank};
use crate::model::{
    CheckState, ClusterState, EventName, JobId, MultiKueueSettings, Note, Reaction, Role, Scenario, Table, Time,
    WorkerId,
};
use crate::runtime::WorkloadChange;

#[derive(Clone, Copy)]
pub enum FleetTask {
    /// The wait of `Turn::add_at` is over.
    Add(JobId),
    /// The Workload enters the work queue.
    Enter(JobId),
    /// The reads of a reconcile have their tokens.
    Granted(JobId),
    /// A round of the incremental dispatcher may be over.
    Round(JobId),
    Reconnect(WorkerId),
    CollectGarbage(WorkerId),
}

pub struct Controller<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) settings: &'a MultiKueueSettings,
    pub(super) seed: u64,
    pub(super) dispatches: Slab<JobId, Dispatch>,
    pub(super) links: Table<WorkerId, Link>,
    pub(super) work_queue: WorkQueue,
    /// Whether a worker has been lost for good, or may have left a MultiKueueConfig.
    pub(super) may_leave_copies: bool,
    tasks: EventQueue<FleetTask>,
}

impl<'a> Controller<'a> {
    pub fn new(scenario: &'a Scenario, seed: u64) -> Self {
        let settings = &scenario.settings.multikueue;
        Controller {
            scenario,
            settings,
            seed,
            dispatches: Slab::new(scenario.workloads.len()),
            links: Table::filled(scenario.workers.len(), || Link::new(settings)),
            work_queue: WorkQueue::new(settings),
            may_leave_copies: false,
            tasks: EventQueue::new(),
        }
    }

    /// Takes up the Workloads and copies of a fleet's state. As after a restart, each Workload is reconciled.
    pub fn resume(&mut self, sites: &mut Sites, state: &ClusterState) {
        for (job, workload) in &state.workloads {
            self.follow_manager(sites, *job, WorkloadChange::Event(EventName::Created));
            let Some(dispatch) = self.dispatches.get_mut(*job) else { continue };
            let mut has_job = false;
            for worker in self.scenario.workers.ids() {
                if let Some(copy) = sites.copy(worker, *job) {
                    dispatch.add_copy(worker);
                    dispatch.starts = dispatch.starts.max(copy.job.starts);
                    has_job |= !copy.job.is_missing;
                }
            }
            // A Job on a worker has the work with it, and hands it over when it is deleted.
            if !has_job {
                dispatch.kept_work = workload.work_done;
            }
            dispatch.cluster = workload.worker.filter(|_| sites.check_state(*job) == Some(CheckState::Ready));
            if let Some(worker) = dispatch.cluster {
                sites.note(Note::Won { workload: *job, worker });
            }
            self.resume_rounds(sites, *job, workload.holding.as_ref().map(|holding| holding.since));
        }
    }

    pub fn has(&self, job: JobId) -> bool {
        self.dispatches.get(job).is_some()
    }

    /// The worker that has won the job.
    pub fn cluster_of(&self, job: JobId) -> Option<WorkerId> {
        self.dispatches.get(job)?.cluster
    }

    pub fn next_instant(&self) -> Time {
        self.tasks.earliest()
    }

    pub fn is_idle(&self) -> bool {
        !self.tasks.has_ahead(&|time, &task| time != Time::NEVER && !self.is_stale(time, task))
    }

    fn is_stale(&self, time: Time, task: FleetTask) -> bool {
        match task {
            FleetTask::Add(job) => self.dispatches.get(job).is_none_or(|dispatch| dispatch.turn.add_at != time),
            FleetTask::Round(job) => self.dispatches.get(job).is_none_or(|dispatch| dispatch.cluster.is_some()),
            FleetTask::Reconnect(worker) => self.links[worker].back_at != time,
            FleetTask::Enter(_) | FleetTask::Granted(_) | FleetTask::CollectGarbage(_) => false,
        }
    }

    pub(super) fn at(&mut self, time: Time, task: FleetTask) {
        self.tasks.add(time, TaskRank::Normal, task);
    }

    pub(super) fn advance_to(&mut self, now: Time) {
        if self.tasks.now() < now {
            self.tasks.advance(now, |_, _| false);
        }
    }

    pub fn run_instant(&mut self, sites: &mut Sites) {
        self.advance_to(sites.now);
        loop {
            self.follow_changes(sites);
            match self.tasks.pop() {
                None => return,
                Some(task) if self.is_stale(sites.now, task) => {}
                Some(FleetTask::Add(job)) => {
                    self.dispatches[job].turn.add_at = Time::NEVER;
                    self.add(job, sites.now);
                }
                Some(FleetTask::Enter(job)) => self.enter(sites, job),
                Some(FleetTask::Granted(job)) => self.granted(sites, job),
                Some(FleetTask::Round(job)) => self.nominate_next(sites, job),
                Some(FleetTask::Reconnect(worker)) => self.reconnect(sites, worker),
                Some(FleetTask::CollectGarbage(worker)) => self.collect_garbage(sites, worker),
            }
        }
    }

    pub(super) fn follow_changes(&mut self, sites: &mut Sites) {
        while let Some((cluster, job, change)) = sites.changes.pop_front() {
            match cluster {
                None => self.follow_manager(sites, job, change),
                Some(worker) if self.has(job) => self.follow_copy(sites, worker, job, change),
                // The manager's scripted events may follow a job that was submitted straight to the worker.
                Some(_) if self.scenario.home_of(job) == cluster && sites.get(None).rt.waits_for(job, change) => {
                    sites.change(None, |site| site.rt.follow_elsewhere(job, change));
                }
                Some(_) => {}
            }
        }
        if sites.take_applied() {
            self.configs_changed(sites);
        }
    }

    /// A change to the manager's own Workload is reconciled at once.
    fn follow_manager(&mut self, sites: &mut Sites, job: JobId, change: WorkloadChange) {
        let manager = sites.manager();
        if change == WorkloadChange::Event(EventName::Created)
            && let Some(workload) = manager.workload(job).filter(|workload| workload.role == Role::Dispatched)
            && let Some((config, _)) = manager.objects().workers_behind(workload.queue)
        {
            match self.dispatches.get_mut(job) {
                // The owner has submitted a new Job.
                Some(dispatch) => (dispatch.counters, dispatch.end) = Default::default(),
                None => self.dispatches.insert(job, Dispatch::new(config)),
            }
        }
        let Some(dispatch) = self.dispatches.get_mut(job) else { return };
        match change {
            WorkloadChange::Finished(_) => dispatch.end = Some(End::Finished),
            WorkloadChange::Event(EventName::Deleted) => dispatch.end = Some(End::Deleted),
            WorkloadChange::Event(EventName::Evicted) => (dispatch.cluster, dispatch.nominated) = (None, 0),
            WorkloadChange::Event(EventName::QuotaReleased) => {
                (dispatch.round_start, dispatch.copied_start, dispatch.is_refusal_noted) = (None, None, false);
            }
            _ => {}
        }
        // A dispatch begins with requests of its own: the nominations are written before any copy.
        if change == WorkloadChange::Event(EventName::QuotaReserved) {
            dispatch.turn.busy_until = sites.reaction_time(Reaction::WorkerRequest, job);
        }
        let (time, busy_until) = (sites.reaction_time(Reaction::SyncWorkers, job), dispatch.turn.busy_until);
        // A controller without latency sees the Workload without quota, even if it gets quota again in this instant.
        let is_seen_now = time.max(busy_until) <= sites.now && sites.manager().down_until().is_none();
        if is_seen_now && change == WorkloadChange::Event(EventName::QuotaReleased) {
            self.remove_visible_copies(sites, job);
        }
        self.add(job, time);
        self.nominate_next(sites, job);
    }

    /// A change on a worker is reconciled with the next batch, if the manager is watching that worker.
    fn follow_copy(&mut self, sites: &mut Sites, worker: WorkerId, job: JobId, change: WorkloadChange) {
        let dispatch = &mut self.dispatches[job];
        match (change, dispatch.copy_on(worker)) {
            (WorkloadChange::Finished(how), Some(remote)) => remote.finished = Some(how),
            (WorkloadChange::Event(EventName::QuotaReserved), Some(remote)) => {
                (remote.reservations, remote.blocked_at) = (remote.reservations + 1, Time::NEVER);
            }
            (WorkloadChange::BlockedOnGate, Some(remote)) if remote.blocked_at != Time::NEVER => return,
            (WorkloadChange::BlockedOnGate, Some(remote)) => remote.blocked_at = sites.second(),
            _ => {}
        }
        if self.links[worker].is_connected() {
            self.add_with_next_batch(sites, job);
        }
    }

    pub(super) fn add_with_next_batch(&mut self, sites: &mut Sites, job: JobId) {
        let time = sites.reaction_time(Reaction::WorkerBatch, job);
        self.add_at(job, time);
    }

    /// Follows an edit of a MultiKueueConfig.
    fn configs_changed(&mut self, sites: &mut Sites) {
        self.may_leave_copies = true;
        self.update_checks(sites);
        for job in self.dispatches.ids() {
            self.add_with_next_batch(sites, job);
        }
    }
}
