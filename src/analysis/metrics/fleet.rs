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
    /// How long its pods have been ready, on all workers together, without the time in `left`.
    running: Duration,
    /// The part of `running` that the workers' ledgers have as lost work.
    lost: Duration,
    left: Vec<LeftJob>,
}

/// A Job that the manager could not stop, and whose place another has taken. What it does is no work of the job's.
struct LeftJob {
    worker: WorkerId,
    admission: Arc<Admission>,
    running: Duration,
}

impl RunOnWorkers {
    fn take_left(&mut self, worker: WorkerId) -> Option<LeftJob> {
        self.left.extract_if(.., |left| left.worker == worker).next()
    }

    fn has_left(&self, worker: WorkerId) -> bool {
        self.left.iter().any(|left| left.worker == worker)
    }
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
        let run = &mut self.runs[job];
        (run.worker, run.admission) = (Some(worker), tracker.workers[worker].admission(job).cloned());
        if let Some(left) = run.take_left(worker) {
            run.running += left.running;
        }
    }

    /// Adds up the time that the job has been running on the worker, if it is.
    fn count_running(&mut self, job: JobId, worker: WorkerId, time: Time) {
        let Some(since) = self.running.get_mut(&(job, worker)) else { return };
        let run = &mut self.runs[job];
        let left = run.left.iter_mut().find(|left| left.worker == worker);
        *left.map_or(&mut run.running, |left| &mut left.running) += time - std::mem::replace(since, time);
    }

    /// Takes out of its worker's goodput all the job's running time that was neither `useful` nor counted as lost.
    pub fn settle(&mut self, tracker: &Tracker, job: JobId, time: Time, useful: Duration) {
        let run = &mut self.runs[job];
        let (Some(worker), Some(admission)) = (run.worker, run.admission.take()) else { return };
        self.count_running(job, worker, time);
        let (run, is_over) =
            (&mut self.runs[job], |worker: WorkerId| tracker.workers[worker].stage(job) == Stage::Absent);
        // A worker that came back has finished the job, so it is the later Job that ran for nothing.
        if useful > Duration::ZERO
            && !is_over(worker)
            && let Some(index) = run.left.iter().position(|left| is_over(left.worker))
        {
            let later = LeftJob { worker, admission: admission.clone(), running: Duration::ZERO };
            run.running += std::mem::replace(&mut run.left[index], later).running;
        }
        let beyond = (std::mem::take(&mut run.running) - useful).max(Duration::ZERO) - std::mem::take(&mut run.lost);
        self.workers[worker].ledger.discard(job, &admission, beyond);
        self.workers[worker].forget_changes();
    }

    /// Takes out of the worker's goodput the running time of a Job that was left behind there, if there is one.
    fn discard_left(&mut self, job: JobId, worker: WorkerId, time: Time) {
        self.count_running(job, worker, time);
        if let Some(left) = self.runs[job].take_left(worker) {
            self.workers[worker].ledger.discard(job, &left.admission, left.running);
        }
    }

    pub fn keep_running(&mut self, job: JobId) {
        if let RunOnWorkers { worker: Some(worker), admission: Some(admission), .. } = &self.runs[job] {
            self.workers[*worker].ledger.keep_running(job, admission);
        }
    }

    /// Closes the workers' accounts, and adds their bills to the manager's.
    pub fn finish(
        mut self,
        manager: &mut Accounts<'s>,
        scenario: &Scenario,
        ending: &Ending,
        billed_until: Time,
    ) -> MeasuredFleet<'s> {
        for job in self.runs.ids() {
            while let Some(worker) = self.runs[job].left.first().map(|left| left.worker) {
                self.discard_left(job, worker, ending.time);
            }
        }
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
        if matches!(event.kind, EventKind::Created) {
            self.fleet.discard_left(job, worker, time);
        } else if from == TimeCategory::Running && to != from {
            self.fleet.count_running(job, worker, time);
            self.fleet.running.remove(&(job, worker));
        }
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
        if let Note::WorkLost { workload, lost } = *note {
            if self.fleet.runs[workload].has_left(worker) {
                return;
            }
            self.fleet.runs[workload].lost += lost;
            self.lives[workload].work_lost += lost;
            self.accounts.lose_work(tracker, workload, lost);
        }
        self.fleet.workers[worker].note(&tracker.workers[worker], time, note);
    }

    /// The job loses all the time beyond `kept` that the manager took it to be running. The worker loses as much of
    /// that as the job really ran there.
    #[cold]
    pub(super) fn leave_behind(&mut self, tracker: &Tracker, time: Time, job: JobId, worker: WorkerId, kept: Duration) {
        let lost = (self.lives[job].work_kept() - kept).max(Duration::ZERO);
        self.lives[job].work_lost += lost;
        self.accounts.lose_work(tracker, job, lost);
        self.fleet.count_running(job, worker, time);
        let run = &mut self.fleet.runs[job];
        let as_winner = run.admission.as_ref().filter(|_| run.worker == Some(worker));
        let Some(admission) = tracker.workers[worker].admission(job).or(as_winner).cloned() else { return };
        let wasted = (run.running - run.lost - kept).max(Duration::ZERO);
        let lost = lost.min(wasted);
        self.fleet.workers[worker].ledger.lose(job, &admission, lost);
        (run.lost, run.running) = (run.lost + lost, run.running - (wasted - lost));
        run.left.push(LeftJob { worker, admission, running: wasted - lost });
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
