//! Measures the workers of a fleet. A job has one row of times, and the quota that it uses is that of its worker.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::accounts::Accounts;
use super::life::TimeCategory;
use super::{Account, Ledger, Measured, Metrics, QueueState, Usage};
use crate::analysis::stage::Stage;
use crate::analysis::tracker::{StageChange, Tracker};
use crate::kueue::Objects;
use crate::model::{
    Admission, ClusterQueueId, Duration, Ending, Event, EventKind, Id, JobId, Note, Scenario, Table, Time, WorkerId,
};

#[derive(Default)]
pub(super) struct FleetMetrics<'s> {
    pub workers: Table<WorkerId, Accounts<'s>>,
    runs: Table<JobId, RunOnWorkers>,
    /// Since when each job has been running on each worker.
    running: FxHashMap<(JobId, WorkerId), Time>,
}

#[derive(Default)]
struct RunOnWorkers {
    /// Where the job last ran: the worker that last won it, or to which it was submitted.
    worker: Option<WorkerId>,
    /// Its admission there, until the job ends.
    admission: Option<Arc<Admission>>,
    /// How long its pods have been ready, on all workers together.
    running: Duration,
}

/// What a finished run has of a fleet's workers.
#[derive(Default)]
pub struct MeasuredFleet<'s> {
    pub(super) ledgers: Table<WorkerId, Ledger<'s>>,
    /// Each worker's part of `Measured::queue_states`.
    pub queue_states: Table<WorkerId, Vec<QueueState>>,
    clusters: Table<JobId, Option<WorkerId>>,
}

impl<'s> FleetMetrics<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let jobs = scenario.workloads.ids().filter(|_| !scenario.workers.is_empty());
        FleetMetrics {
            workers: scenario.workers.values().map(|worker| Accounts::new(&worker.scenario)).collect(),
            runs: jobs.map(|job| RunOnWorkers { worker: scenario.home_of(job), ..RunOnWorkers::default() }).collect(),
            running: FxHashMap::default(),
        }
    }

    pub fn won(&mut self, tracker: &Tracker, job: JobId, worker: WorkerId) {
        (self.runs[job].worker, self.runs[job].admission) =
            (Some(worker), tracker.workers[worker].admission(job).cloned());
    }

    /// Takes out of its worker's goodput all the job's running time that was neither `useful` nor counted as `lost`.
    pub fn settle(&mut self, job: JobId, time: Time, useful: Duration, lost: Duration) {
        let run = &mut self.runs[job];
        let (Some(worker), Some(admission)) = (run.worker, run.admission.take()) else { return };
        let open =
            self.running.get_mut(&(job, worker)).map_or(Duration::ZERO, |since| time - std::mem::replace(since, time));
        let beyond = (std::mem::take(&mut run.running) + open - useful).max(Duration::ZERO) - lost;
        self.workers[worker].ledger.discard(job, &admission, beyond);
        self.workers[worker].forget_changes();
    }

    pub fn keep_running(&mut self, job: JobId) {
        if let RunOnWorkers { worker: Some(worker), admission: Some(admission), .. } = &self.runs[job] {
            self.workers[*worker].ledger.keep_running(job, admission);
        }
    }

    /// Closes the workers' accounts, and adds their bills to the manager's.
    pub fn finish(
        self,
        manager: &mut Accounts<'s>,
        scenario: &Scenario,
        ending: &Ending,
        billed_until: Time,
    ) -> MeasuredFleet<'s> {
        let mut fleet =
            MeasuredFleet { clusters: self.runs.values().map(|run| run.worker).collect(), ..Default::default() };
        for (mut accounts, worker) in self.workers.into_iter().zip(scenario.workers.values()) {
            fleet.queue_states.push(accounts.close(ending, billed_until));
            manager.paused_a_loop |= accounts.paused_a_loop;
            manager.bill.add_worker(fleet.ledgers.push(accounts.ledger), &worker.name, accounts.bill);
        }
        fleet
    }
}

impl Metrics<'_> {
    pub(super) fn follow_worker(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        let (time, job, own) = (event.time, event.workload, &tracker.workers[worker]);
        let (from, to) = (TimeCategory::of(moved.from), TimeCategory::of(moved.to));
        let (accounts, run) = (&mut self.fleet.workers[worker], &mut self.fleet.runs[job]);
        if let Some(change) = event.kind.admission_change() {
            return accounts.change_admission(time, job, to, change);
        }
        if from != to {
            accounts.shift(time, job, [own.setup.cluster_queue_of(job); 2], own.admission(job), [from, to]);
            if to == TimeCategory::Running {
                self.fleet.running.insert((job, worker), time);
                run.admission = own
                    .admission(job)
                    .filter(|_| run.worker.is_none_or(|each| each == worker))
                    .cloned()
                    .or(run.admission.take());
                run.worker.get_or_insert(worker);
            } else if from == TimeCategory::Running {
                run.running += self.fleet.running.remove(&(job, worker)).map_or(Duration::ZERO, |since| time - since);
            }
        }
        let life = &mut self.lives[job];
        if self.scenario.home_of(job).is_none() {
            // Once the manager has evicted the job itself, what the worker does about it is no second cause.
            return life.record_of_copy(event, run.worker == Some(worker) && tracker.stage(job).is_admitted());
        }
        if from != to {
            life.charge(time, from);
        }
        life.record(event);
        life.cluster_queue = None;
        if let EventKind::Finished(completion) = event.kind {
            self.settle_ended(tracker, time, job, completion);
        }
    }

    pub(super) fn follow_worker_note(&mut self, tracker: &Tracker, worker: WorkerId, time: Time, note: &Note) {
        self.fleet.workers[worker].note(&tracker.workers[worker], time, note);
        if let Note::WorkLost { workload, lost } = *note {
            self.lives[workload].work_lost += lost;
            self.accounts.lose_work(tracker, workload, lost);
        }
    }
}

/// The stage of the Workload that the job's owner submitted.
pub(super) fn own_stage(tracker: &Tracker, job: JobId) -> Stage {
    if tracker.workers.is_empty() {
        tracker.stage(job)
    } else {
        tracker.cluster(tracker.setup.scenario.home_of(job)).stage(job)
    }
}

impl Measured<'_> {
    /// The worker on which the job last ran.
    pub fn cluster_of(&self, job: JobId) -> Option<WorkerId> {
        self.fleet.clusters.values().as_slice().get(job.index()).copied().flatten()
    }

    /// The account's usage of each of the scenario's resources. In a fleet, quota is what pods can run on: that of the
    /// workers, and of those queues of the manager that send no jobs away.
    pub(super) fn usage_of(&self, account: Account) -> Vec<Usage> {
        let workers = &self.scenario.workers;
        if workers.is_empty() || matches!(account, Account::Queue(_)) {
            return self.ledger.usage(account, &self.ending);
        }
        let mut sums = vec![Usage::default(); self.scenario.names.resources.len()];
        for (id, ledger) in self.fleet.ledgers.iter() {
            let own = match account {
                Account::Worker(worker) if worker != id => continue,
                Account::Worker(_) => Account::Cluster,
                _ => account,
            };
            for (name, usage) in workers[id].scenario.names.resources.values().zip(ledger.usage(own, &self.ending)) {
                if let Some(index) = self.scenario.names.resources.values().position(|each| each == name) {
                    sums[index].add(&usage);
                }
            }
        }
        let objects = Objects::new(self.scenario);
        let is_local =
            |&id: &ClusterQueueId| objects.cluster_queues[id].is_some_and(|spec| objects.config_of(spec).is_none());
        for queue in objects.cluster_queues.ids().filter(|_| matches!(account, Account::Cluster)).filter(is_local) {
            sums.iter_mut()
                .zip(self.ledger.usage(Account::Queue(queue), &self.ending))
                .for_each(|(sum, usage)| sum.add(&usage));
        }
        sums
    }
}
