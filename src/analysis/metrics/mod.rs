//! Turns a run's events into a row per workload, and the rows into figures.

mod backlog;
mod backtest;
mod backtest_diagnosis;
mod bill;
mod durations;
mod figures;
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

use self::backlog::BacklogSeries;
use self::ledger::{Account, Ledger};
use self::life::TimeCategory;
use super::tracker::{Observer, StageChange, Tracker};
use crate::model::{
    Action, Admission, AdmissionChange, Completion, Duration, Ended, Ending, Event, EventKind, JobId, Note, Object,
    Resources, Scenario, Table, Time,
};
use crate::runtime::{Attempts, could_have_started, could_start, undisturbed_runtime};

pub struct Metrics<'s> {
    scenario: &'s Scenario,
    seed: u64,
    lives: Table<JobId, WorkloadTimes>,
    ledger: Ledger<'s>,
    bill: Bill<'s>,
    backlog: Option<BacklogSeries>,
    /// Applied objects that enter the ledger only once an event follows: a finished run ends at its last event, even if
    /// an `apply` came later.
    applied: Vec<(Time, &'s [Object])>,
    /// What is stranded for workloads that wait for a placement, and for pods that wait for a node.
    stranded: [Resources; 2],
    paused_a_loop: bool,
    /// What each elastic job has added to its quota for pods that are not ready yet.
    starting: FxHashMap<JobId, Arc<Admission>>,
}

impl<'s> Metrics<'s> {
    pub fn new(scenario: &'s Scenario, seed: u64) -> Self {
        Metrics {
            scenario,
            seed,
            lives: Table::filled(scenario.workloads.len(), WorkloadTimes::default),
            ledger: Ledger::new(scenario),
            bill: Bill::new(scenario),
            backlog: None,
            applied: Vec::new(),
            stranded: Default::default(),
            paused_a_loop: false,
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
        Metrics { backlog: Some(BacklogSeries::new(self.scenario, backlog::MOST_STATES)), ..self }
    }

    /// Like [`Self::with_queue_states`], but the states are never thinned.
    pub fn with_every_queue_state(self) -> Self {
        Metrics { backlog: Some(BacklogSeries::new(self.scenario, usize::MAX)), ..self }
    }

    pub fn finish(mut self, tracker: &Tracker, ending: Ending) -> Measured<'s> {
        self.enter_applied(ending.time);
        for id in self.lives.ids() {
            let life = &mut self.lives[id];
            life.end(ending.time, tracker.stage(id));
            life.cluster_queue = life.cluster_queue.or_else(|| tracker.setup.cluster_queue_of(id));
            if life.outcome() != Outcome::Finished {
                self.settle_unfinished(tracker, id, &ending);
            }
        }
        let scenario = self.scenario;
        let given_end = scenario.window.given_end(self.seed);
        self.bill.finish(&ending, ending.within(given_end.unwrap_or_default()));
        let mut measured = Measured {
            scenario,
            ending,
            given_end,
            figures: Figures::default(),
            windowed: WindowedFigures::default(),
            late_submits: tracker.late_submits.clone(),
            amounts: main_amounts(scenario),
            lives: self.lives,
            queue_states: self.backlog.map(|backlog| backlog.finish(&self.ledger)).unwrap_or_default(),
            lower_bounds: self.paused_a_loop,
            ledger: self.ledger,
            bill: self.bill,
            queues: Default::default(),
            backtests: Default::default(),
        };
        measured.windowed = WindowedFigures::of(&measured, measured.lives.ids()).with_whole_bill(&measured.bill);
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
            self.ledger.discard(id, admission, life.time_beyond(useful));
        }
        self.ledger.forget_changes();
        self.bill.forget_changes();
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
                    could_have_started(self.scenario, self.seed, id, &afresh)
                } else {
                    could_start(self.scenario, self.seed, id, 0)
                }
            });
        }
        match tracker.admission(id) {
            Some(admission) if is_dropped => self.ledger.discard(id, admission, life.time_beyond(Duration::ZERO)),
            Some(admission) if life.is_running() => self.ledger.keep_running(id, admission),
            _ => {}
        }
    }

    #[inline(never)]
    fn enter_applied(&mut self, now: Time) {
        for (time, objects) in self.applied.drain(..).filter(|&(time, _)| time <= now) {
            if let Some(backlog) = &mut self.backlog {
                backlog.before_apply(time, objects, &self.ledger);
            }
            self.ledger.apply(time, objects);
        }
    }

    #[inline(never)]
    fn change_admission(&mut self, time: Time, workload: JobId, phase: TimeCategory, change: &AdmissionChange) {
        self.enter_applied(time);
        for (admission, sign, from, to) in
            [(&change.from, -1, phase, TimeCategory::Out), (&change.to, 1, TimeCategory::Out, phase)]
        {
            if let Some(backlog) = &mut self.backlog {
                backlog.count(time, admission.cluster_queue, phase, sign, &self.ledger);
            }
            self.ledger.shift(time, workload, admission, from, to);
        }
        if phase == TimeCategory::Running && change.to.pods() > change.from.pods() {
            let mut added = Admission::clone(&change.to);
            for (key, amount) in added.usage.iter_mut() {
                *amount = (*amount - change.from.usage_of(*key)).at_least_zero();
            }
            let added = self.starting.entry(workload).insert_entry(added.into()).into_mut();
            self.ledger.shift(time, workload, added, TimeCategory::Running, TimeCategory::NotReady);
        }
    }

    /// Adds the workload, in that phase, to its queue's backlog; a `sign` of -1 takes it out again.
    #[inline(always)]
    fn count(&mut self, time: Time, workload: JobId, phase: TimeCategory, sign: i64) {
        if let Some(backlog) = &mut self.backlog
            && let Some(queue) = self.lives[workload].cluster_queue
        {
            backlog.count(time, queue, phase, sign, &self.ledger);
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
            self.bill.set_ready(time, id, to == TimeCategory::Running);
            if !self.applied.is_empty() {
                self.enter_applied(time);
            }
            self.count(time, id, from, -1);
            let life = &mut self.lives[id];
            life.record(event);
            life.cluster_queue = life.cluster_queue.or_else(|| tracker.setup.cluster_queue_of(id));
            self.count(time, id, to, 1);
            if let Some(admission) = tracker.admission(id) {
                self.ledger.shift(time, id, admission, from, to);
            }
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
            self.ledger.shift(event.time, event.workload, &added, TimeCategory::NotReady, TimeCategory::Running);
        }
    }

    #[inline]
    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, _: Option<StageChange>) {
        match *note {
            Note::Acted { index } => match &self.scenario.events[index].action {
                Action::Apply(objects) => self.applied.push((time, objects)),
                Action::Submit(_) => self.ledger.arrive(time),
                _ => {}
            },
            Note::WorkLost { workload, lost } => {
                self.lives[workload].work_lost += lost;
                if let Some(admission) = tracker.admission(workload) {
                    self.ledger.lose(workload, admission, lost);
                }
            }
            Note::Stranded(ref free) | Note::StrandedForPods(ref free) => {
                self.stranded[usize::from(matches!(note, Note::StrandedForPods(_)))].clone_from(free);
                self.ledger.strand(time, &self.stranded);
            }
            Note::Node { node, change } => self.bill.node(time, node, change),
            Note::Pod { workload, set, node, is_bound } => self.bill.pod(time, workload, set, node, is_bound),
            Note::PreemptionLoop { .. } | Note::RetryLoop { .. } => self.paused_a_loop = true,
            _ => {}
        }
    }
}
