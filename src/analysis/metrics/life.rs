//! Records one workload's times, counts and outcome.

use super::Elapsed;
use crate::analysis::stage::Stage;
use crate::model::{ClusterQueueId, Completion, Duration, Event, EventKind, Time, worded};

worded! {
    Outcome {
        Finished = "Finished",
        Deactivated = "Deactivated",
        Deleted = "Deleted",
        Failed = "Failed",
        /// Holds quota at the end.
        Running = "Running",
        Pending = "Pending",
    }
}

/// What a workload's time is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeCategory {
    Queued,
    Backoff,
    /// Holds quota, and some pod is not ready.
    NotReady,
    Running,
    /// Not created yet, deactivated, or gone.
    Out,
}

impl TimeCategory {
    #[inline(always)]
    pub fn of(stage: Stage) -> TimeCategory {
        match stage {
            Stage::Running => TimeCategory::Running,
            Stage::Backoff => TimeCategory::Backoff,
            Stage::Checks | Stage::NoNode | Stage::Starting | Stage::Recovering | Stage::Leaving(_) => {
                TimeCategory::NotReady
            }
            Stage::Queued | Stage::Drained | Stage::Reactivated => TimeCategory::Queued,
            Stage::Absent | Stage::Deactivated { .. } => TimeCategory::Out,
        }
    }
}

/// One workload's times and counts. An instant is `NEVER` until it happens, which takes half the space of an `Option`.
#[derive(Clone, Debug)]
pub struct WorkloadTimes {
    /// The workload's stage at the end of the run.
    last_stage: Stage,
    /// When the current time category began; for a workload that is gone, when it ended.
    since: Time,
    admitted: Time,
    started: Time,
    /// The time spent in each `TimeCategory` except `Out`.
    spent: [Duration; 4],
    gone: Option<Outcome>,
    could_have_started: bool,
    /// Whether the workload counts as one that will never finish.
    pub is_dropped: bool,
    /// How long the workload's work takes undisturbed. `NEVER` for endless work, and until the value is computed.
    pub work: Duration,
    pub cluster_queue: Option<ClusterQueueId>,
    pub work_lost: Duration,
    pub evictions: u32,
    pub preemptions: u32,
    pub timeouts: u32,
}

impl Default for WorkloadTimes {
    fn default() -> WorkloadTimes {
        WorkloadTimes {
            last_stage: Stage::default(),
            since: Time::ZERO,
            admitted: Time::NEVER,
            started: Time::NEVER,
            spent: [Duration::ZERO; 4],
            gone: None,
            could_have_started: false,
            is_dropped: false,
            work: Duration::NEVER,
            cluster_queue: None,
            work_lost: Duration::ZERO,
            evictions: 0,
            preemptions: 0,
            timeouts: 0,
        }
    }
}

impl WorkloadTimes {
    pub(super) fn end(&mut self, now: Time, stage: Stage) {
        self.charge(now, TimeCategory::of(stage));
        self.last_stage = stage;
    }

    /// Charges the time up to `now` to `phase`, the category that the workload has been in.
    #[inline(always)]
    pub(super) fn charge(&mut self, now: Time, phase: TimeCategory) {
        if let Some(spent) = self.spent.get_mut(phase as usize) {
            *spent += now - self.since;
        }
        if self.gone.is_none() {
            self.since = now;
        }
    }

    #[inline(always)]
    pub(super) fn record(&mut self, event: &Event) {
        self.timeouts += u32::from(event.kind.is_timeout());
        match &event.kind {
            EventKind::QuotaReserved(admission) => self.cluster_queue = Some(admission.cluster_queue),
            EventKind::Admitted => self.admitted = self.admitted.min(event.time),
            EventKind::PodsReady(_) => self.started = self.started.min(event.time),
            EventKind::Evicted { reason, .. } => {
                self.evictions += 1;
                self.preemptions += u32::from(reason.is_preemption());
            }
            EventKind::Deactivated { could_have_started, .. } => self.could_have_started = *could_have_started,
            EventKind::Finished(Completion::Succeeded) => self.leave(event.time, Outcome::Finished),
            EventKind::Finished(_) => self.leave(event.time, Outcome::Failed),
            EventKind::Deleted => self.leave(event.time, Outcome::Deleted),
            _ => {}
        }
    }

    /// Records an event of a worker's copy. The manager's Workload has the job's evictions, without their causes.
    pub(super) fn record_of_copy(&mut self, event: &Event, is_the_winner: bool) {
        self.timeouts += u32::from(is_the_winner && event.kind.is_timeout());
        match &event.kind {
            EventKind::PodsReady(_) => self.started = self.started.min(event.time),
            EventKind::Evicted { reason, .. } => self.preemptions += u32::from(is_the_winner && reason.is_preemption()),
            _ => {}
        }
    }

    /// Deleting a finished workload does not undo its work.
    fn leave(&mut self, time: Time, outcome: Outcome) {
        if self.gone.is_none() {
            (self.gone, self.since) = (Some(outcome), time);
        }
    }

    pub fn outcome(&self) -> Outcome {
        self.gone.unwrap_or(match self.last_stage {
            Stage::Deactivated { .. } => Outcome::Deactivated,
            stage if stage.holds_quota() => Outcome::Running,
            _ => Outcome::Pending,
        })
    }

    /// Whether the workload was deactivated although a later admission could have started.
    pub fn is_avoidable_loss(&self) -> bool {
        self.could_have_started && self.outcome() == Outcome::Deactivated
    }

    /// Marks a workload that will never finish. `could_have_started` says whether it could have started in another
    /// cluster.
    pub(super) fn drop_out(&mut self, could_have_started: impl FnOnce() -> bool) {
        self.is_dropped = true;
        self.could_have_started = match self.outcome() {
            Outcome::Deactivated => self.could_have_started,
            Outcome::Deleted => false,
            _ => could_have_started(),
        };
    }

    /// Whether the workload will never finish although it could have started.
    pub fn is_lost(&self) -> bool {
        self.is_dropped && self.could_have_started
    }

    /// Whether all the workload's pods were ready when the run ended.
    pub fn is_running(&self) -> bool {
        self.last_stage == Stage::Running
    }

    /// The workload's running time, minus the work that it lost.
    pub fn work_kept(&self) -> Duration {
        (self.time_running() - self.work_lost).max(Duration::ZERO)
    }

    /// The workload's running time, minus its lost work and `useful`. The result can be negative, since pods keep
    /// working for a moment after an eviction: that work is lost, although the workload did not count as running.
    pub fn time_beyond(&self, useful: Duration) -> Duration {
        (self.time_running() - useful).max(Duration::ZERO) - self.work_lost
    }

    /// The time from submit until all the workload's pods are first ready, or its owner deletes or ends it.
    pub fn wait(&self, submit: Time) -> Elapsed {
        match self.started().or(matches!(self.gone, Some(Outcome::Deleted | Outcome::Finished)).then_some(self.since)) {
            Some(time) => Elapsed::Final(time - submit),
            None => Elapsed::Since(submit),
        }
    }

    /// The workload's time since submit that did not go into kept work. `end` is the end of the run.
    pub fn delay(&self, submit: Time, end: Time) -> Elapsed {
        let less = |until: Time, work: Duration| Elapsed::Final((until - submit - work).max(Duration::ZERO));
        match self.gone {
            Some(Outcome::Finished) => less(self.since, self.work),
            Some(Outcome::Deleted) => less(self.since, self.work_kept()),
            _ if self.is_dropped => Elapsed::Since(submit),
            _ if self.is_running() => less(end, self.work_kept()),
            _ => Elapsed::Since(submit + self.work_kept()),
        }
    }

    /// The first admission.
    pub fn admitted(&self) -> Option<Time> {
        Some(self.admitted).filter(|&time| time != Time::NEVER)
    }

    /// The first PodsReady.
    pub fn started(&self) -> Option<Time> {
        Some(self.started).filter(|&time| time != Time::NEVER)
    }

    pub fn finished(&self) -> Option<Time> {
        (self.gone == Some(Outcome::Finished)).then_some(self.since)
    }

    pub fn time_queued(&self) -> Duration {
        self.spent[TimeCategory::Queued as usize]
    }

    pub fn time_in_backoff(&self) -> Duration {
        self.spent[TimeCategory::Backoff as usize]
    }

    /// The time spent holding quota while some pod was not ready.
    pub fn time_not_ready(&self) -> Duration {
        self.spent[TimeCategory::NotReady as usize]
    }

    pub fn time_running(&self) -> Duration {
        self.spent[TimeCategory::Running as usize]
    }
}
