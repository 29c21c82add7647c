//! One workload's row.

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
    pub fn of(stage: Stage) -> TimeCategory {
        match stage {
            Stage::Running => TimeCategory::Running,
            Stage::Backoff => TimeCategory::Backoff,
            _ if stage.holds_quota() => TimeCategory::NotReady,
            _ if stage.is_pending() => TimeCategory::Queued,
            _ => TimeCategory::Out,
        }
    }
}

/// Instants are `NEVER` until they happen, which is half the size of an `Option`.
#[derive(Clone, Debug)]
pub struct WorkloadTimes {
    /// Where the end of the run found it.
    last_stage: Stage,
    /// When its phase began; for a finished workload, when it finished.
    since: Time,
    admitted: Time,
    started: Time,
    /// By phase, `Out` aside.
    spent: [Duration; 4],
    gone: Option<Outcome>,
    could_have_started: bool,
    /// It has not finished and never will.
    pub is_dropped: bool,
    /// How long its work takes undisturbed. `NEVER` for work with no end, and until that is worked out.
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

    /// Charges the time up to `now` to the phase that it has been in.
    pub(super) fn charge(&mut self, now: Time, phase: TimeCategory) {
        if let Some(spent) = self.spent.get_mut(phase as usize) {
            *spent += now - self.since;
        }
        if self.gone.is_none() {
            self.since = now;
        }
    }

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

    /// Deactivated, though some later admission could have started.
    pub fn is_avoidable_loss(&self) -> bool {
        self.could_have_started && self.outcome() == Outcome::Deactivated
    }

    /// Marks a workload that will never finish. `could_have_started` says whether it could have, in another cluster.
    pub(super) fn drop_out(&mut self, could_have_started: impl FnOnce() -> bool) {
        self.is_dropped = true;
        self.could_have_started = match self.outcome() {
            Outcome::Deactivated => self.could_have_started,
            Outcome::Deleted => false,
            _ => could_have_started(),
        };
    }

    /// It could have finished, and did not.
    pub fn is_lost(&self) -> bool {
        self.is_dropped && self.could_have_started
    }

    /// Whether all its pods were ready when the run ended.
    pub fn is_running(&self) -> bool {
        self.last_stage == Stage::Running
    }

    /// The time for which it has run, less the work that it has lost.
    pub fn work_kept(&self) -> Duration {
        (self.time_running() - self.work_lost).max(Duration::ZERO)
    }

    /// The time for which it has run, less its lost work and this useful work. That can be below zero, since pods
    /// work on for a moment after an eviction: such work is lost, though the workload did not count as running.
    pub fn time_beyond(&self, useful: Duration) -> Duration {
        (self.time_running() - useful).max(Duration::ZERO) - self.work_lost
    }

    /// From its submit until all its pods are first ready, or its owner deletes or ends it.
    pub fn wait(&self, submit: Time) -> Elapsed {
        match self.started().or(matches!(self.gone, Some(Outcome::Deleted | Outcome::Finished)).then_some(self.since)) {
            Some(time) => Elapsed::Final(time - submit),
            None => Elapsed::Since(submit),
        }
    }

    /// All the time that the cluster has cost it. `end` is the end of the run.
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

    /// Holding quota while some pod was not ready.
    pub fn time_not_ready(&self) -> Duration {
        self.spent[TimeCategory::NotReady as usize]
    }

    pub fn time_running(&self) -> Duration {
        self.spent[TimeCategory::Running as usize]
    }
}
