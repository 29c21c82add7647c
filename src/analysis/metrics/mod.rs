//! Turns a run's events into a row per workload, and the rows into figures.

mod accounts;
mod backlog;
mod backtest;
mod backtest_diagnosis;
mod bill;
mod durations;
mod figures;
mod fleet;
mod ledger;
mod life;
mod measured;
mod read;
mod usage;
mod windowed;

pub use backlog::QueueState;
pub use backtest::Backtest;
pub use backtest_diagnosis::MismatchCause;
pub use bill::{Bill, PodPrices, PoolBill};
pub use durations::DurationSample;
pub use figures::{Figures, WindowedFigures};
pub use ledger::{main_amounts, main_resource, ranked_resources};
pub use life::{Outcome, WorkloadTimes};
pub use measured::{GroupMetrics, Measured};
pub use usage::Usage;
pub use windowed::{Elapsed, GrowingTotal, Windowed, WindowedValues};

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::accounts::Accounts;
use self::fleet::{FleetMetrics, MeasuredFleet, own_stage};
use self::ledger::{Account, Ledger};
use self::life::TimeCategory;
use super::tracker::{Observer, StageChange, Tracker};
use crate::model::{
    Admission, AdmissionChange, Completion, Duration, Ended, Ending, Event, EventKind, JobId, Note, Scenario, Table,
    Time, WorkerId,
};
use crate::runtime::{Attempts, could_have_started, could_start, undisturbed_runtime};

pub struct Metrics<'s> {
    scenario: &'s Scenario,
    seed: u64,
    lives: Table<JobId, WorkloadTimes>,
    accounts: Accounts<'s>,
    fleet: FleetMetrics<'s>,
    /// What each elastic job has added to its quota for pods that are not ready yet.
    starting: FxHashMap<JobId, Arc<Admission>>,
}

impl<'s> Metrics<'s> {
    pub fn new(scenario: &'s Scenario, seed: u64) -> Self {
        Metrics {
            scenario,
            seed,
            lives: Table::filled(scenario.workloads.len(), WorkloadTimes::default),
            accounts: Accounts::new(scenario),
            fleet: FleetMetrics::new(scenario),
            starting: FxHashMap::default(),
        }
    }

    /// For a run that begins in the middle: the work that each workload has left.
    pub fn with_work(mut self, work: impl Iterator<Item = Duration>) -> Self {
        for (life, work) in self.lives.values_mut().zip(work) {
            life.work = work;
        }
        self
    }

    /// Also keeps each ClusterQueue's usage and backlog over time.
    pub fn with_queue_states(self) -> Self {
        let most = backlog::MOST_STATES / self.scenario.clusters().count();
        self.with_states_up_to(most)
    }

    /// Like [`Self::with_queue_states`], but the states are never thinned.
    pub fn with_every_queue_state(self) -> Self {
        self.with_states_up_to(usize::MAX)
    }

    fn with_states_up_to(mut self, most: usize) -> Self {
        self.fleet.workers.values_mut().chain([&mut self.accounts]).for_each(|each| each.keep_queue_states(most));
        self
    }

    pub fn finish(mut self, tracker: &Tracker, ending: Ending) -> Measured<'s> {
        for id in self.lives.ids() {
            let life = &mut self.lives[id];
            life.end(ending.time, own_stage(tracker, id));
            if life.cluster_queue.is_none() && self.scenario.home_of(id).is_none() {
                life.cluster_queue = tracker.setup.cluster_queue_of(id);
            }
            if life.outcome() != Outcome::Finished {
                self.settle_unfinished(tracker, id, &ending);
            }
        }
        let scenario = self.scenario;
        let given_end = scenario.window.given_end(self.seed);
        let (mut accounts, billed_until) = (self.accounts, ending.within(given_end.unwrap_or_default()));
        let queue_states = accounts.close(&ending, billed_until);
        let fleet = self.fleet.finish(&mut accounts, scenario, &ending, billed_until);
        let mut measured = Measured {
            scenario,
            ending,
            given_end,
            figures: Figures::default(),
            windowed: WindowedFigures::default(),
            late_submits: tracker.late_submits.clone(),
            amounts: main_amounts(scenario),
            lives: self.lives,
            queue_states,
            fleet,
            lower_bounds: accounts.paused_a_loop,
            ledger: accounts.ledger,
            bill: accounts.bill,
            queues: Default::default(),
            backtests: Default::default(),
        };
        measured.windowed = WindowedFigures::of(&measured, measured.lives.ids()).with_whole_bill(&measured.bill, None);
        measured.figures = measured.windowed.of_run(&measured);
        measured
    }

    fn work_of(&mut self, id: JobId) -> Duration {
        let life = &mut self.lives[id];
        if life.work == Duration::NEVER {
            life.work = undisturbed_runtime(self.scenario, self.seed, id);
        }
        life.work
    }

    /// Removes from goodput the time that a finished workload ran beyond its work, or all the time that a failed
    /// workload ran.
    fn settle_ended(&mut self, tracker: &Tracker, time: Time, id: JobId, completion: Completion) {
        let work = self.work_of(id);
        let life = &mut self.lives[id];
        // A scripted `finish` ends a workload before its run time is over.
        if completion == Completion::Succeeded && work > time - life.admitted().unwrap_or(time) {
            life.work = life.work_kept();
        }
        let useful = if completion == Completion::Succeeded { life.work } else { Duration::ZERO };
        if life.time_beyond(useful) != Duration::ZERO
            && let Some(admission) = tracker.admission(id)
        {
            self.accounts.ledger.discard(id, admission, life.time_beyond(useful));
        }
        if !self.fleet.workers.is_empty() {
            self.fleet.settle(tracker, id, time, useful);
        }
        self.accounts.forget_changes();
    }

    /// Decides whether a workload that has not finished ever would.
    fn settle_unfinished(&mut self, tracker: &Tracker, id: JobId, ending: &Ending) {
        let (work, submit) = (self.work_of(id), tracker.submit(id));
        let life = &mut self.lives[id];
        let is_dropped = match (life.outcome(), ending.ended) {
            (Outcome::Deactivated | Outcome::Failed | Outcome::Deleted, _) => true,
            (_, Ended::Until) => {
                let had_time = submit + if work == Duration::NEVER { Duration::ZERO } else { work } <= ending.time;
                life.started().is_none() && had_time
            }
            _ => work != Duration::NEVER || !life.is_running(),
        };
        if is_dropped {
            // A workload that was never evicted is judged on its first start, and counts as lost even if its queue is
            // gone.
            let (was_tried, afresh) =
                (life.evictions > 0, Attempts { until: ending.time, starts: 0, reservations: 0, requests: &|_| 0 });
            life.drop_out(|| {
                if was_tried {
                    could_have_started(self.scenario.cluster(self.scenario.home_of(id)), self.seed, id, &afresh)
                } else {
                    could_start(self.scenario, self.seed, id, 0)
                }
            });
        }
        let ledger = &mut self.accounts.ledger;
        match tracker.admission(id) {
            Some(admission) if is_dropped => ledger.discard(id, admission, life.time_beyond(Duration::ZERO)),
            Some(admission) if life.is_running() => ledger.keep_running(id, admission),
            _ => {}
        }
        match self.fleet.workers.is_empty() {
            false if is_dropped => self.fleet.settle(tracker, id, ending.time, Duration::ZERO),
            false if life.is_running() => self.fleet.keep_running(id),
            _ => {}
        }
    }

    #[inline(never)]
    fn change_admission(&mut self, time: Time, workload: JobId, phase: TimeCategory, change: &AdmissionChange) {
        self.accounts.change_admission(time, workload, phase, change);
        if phase == TimeCategory::Running && change.to.pods() > change.from.pods() {
            let mut added = Admission::clone(&change.to);
            for (key, amount) in added.usage.iter_mut() {
                *amount = (*amount - change.from.usage_of(*key)).at_least_zero();
            }
            let added = self.starting.entry(workload).insert_entry(added.into()).into_mut();
            self.accounts.ledger.shift(time, workload, added, TimeCategory::Running, TimeCategory::NotReady);
        }
    }
}

impl Observer for Metrics<'_> {
    #[inline(always)]
    fn event(&mut self, tracker: &Tracker, event: &Event, moved: StageChange) {
        let (time, id) = (event.time, event.workload);
        let life = &mut self.lives[id];
        let (from, to) = (TimeCategory::of(moved.from), TimeCategory::of(moved.to));
        if let Some(change) = event.kind.admission_change() {
            return self.change_admission(time, id, to, change);
        }
        if from == to {
            life.record(event);
        } else {
            life.charge(time, from);
            let queue_before = life.cluster_queue;
            life.record(event);
            life.cluster_queue = life.cluster_queue.or_else(|| tracker.setup.cluster_queue_of(id));
            self.accounts.shift(time, id, [queue_before, life.cluster_queue], tracker.admission(id), [from, to]);
        }
        if let EventKind::Finished(completion) = event.kind {
            self.settle_ended(tracker, time, id, completion);
        }
    }

    /// Counts a job's added pods with its other pods again, once they are ready or the job's state changes.
    fn slice_event(&mut self, _: &Tracker, event: &Event) {
        use EventKind::*;
        if !matches!(event.kind, Created | CheckAnswered(..) | Admitted | SliceReplaced | Step { .. })
            && let Some(added) = self.starting.remove(&event.workload)
        {
            self.accounts.ledger.shift(
                event.time,
                event.workload,
                &added,
                TimeCategory::NotReady,
                TimeCategory::Running,
            );
        }
    }

    #[inline]
    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, _: Option<StageChange>) {
        match *note {
            Note::WorkLost { workload, lost } => self.lives[workload].work_lost += lost,
            Note::Won { workload, worker } => self.fleet.won(tracker, workload, worker),
            Note::LeftBehind { workload, worker, kept } => self.leave_behind(tracker, time, workload, worker, kept),
            _ => {}
        }
        self.accounts.note(tracker, time, note);
    }

    fn worker_event(&mut self, tracker: &Tracker, worker: WorkerId, event: &Event, moved: StageChange) {
        self.follow_worker(tracker, worker, event, moved);
    }

    fn worker_note(&mut self, tracker: &Tracker, worker: WorkerId, time: Time, note: &Note, _: Option<StageChange>) {
        self.follow_worker_note(tracker, worker, time, note);
    }
}
