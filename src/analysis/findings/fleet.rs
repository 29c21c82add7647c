//! Detects the ways in which MultiKueue defeats a setting, or wastes work.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::log::{FindingKind, Log, Remedy};
use crate::analysis::stage::Stage;
use crate::analysis::tracker::StageChange;
use crate::model::{
    ClusterQueueId, Completion, Dispatcher, Duration, Event, EventKind, Eviction, JobId, MultiKueueSettings, Note,
    RequeuingTimestamp, Scenario, SharedSort, Table, Time, WorkerId,
};
use crate::text::prose;
use crate::text::words::duration;

/// A worker that reserves quota within this time of being asked had the room.
const AT_ONCE: Duration = Duration::SECOND.times(5);

pub struct FleetFindings<'s> {
    scenario: &'s Scenario,
    jobs: FxHashMap<JobId, Sent>,
    is_lost: Table<WorkerId, bool>,
    /// The job that last got quota in each ClusterQueue of the manager, and when.
    last_reserved: Table<ClusterQueueId, Option<(JobId, Time)>>,
    /// The preemptor of each job that a copy has just preempted, until the job's lost work is known.
    preemptors: FxHashMap<(JobId, WorkerId), JobId>,
}

/// What has become of a job since the manager first gave it quota.
#[derive(Default)]
struct Sent {
    reserved_at: Time,
    winner: Option<(WorkerId, Time)>,
    /// The timeouts on workers: when the first try began, how many there were, and how long those tries held quota.
    timeouts: Option<(Time, u32, Duration)>,
    /// The eviction on a worker that has cost the job its place in the manager's queue.
    sent_back: Option<(WorkerId, Time, Remedy)>,
    victims: Vec<Victim>,
    /// The workers that were asked only in a later round, each with when it was asked and whether it had room.
    asked_late: SmallVec<[(WorkerId, Time, bool); 1]>,
    /// The workers that the manager gave up while the job was there.
    given_up: SmallVec<[WorkerId; 1]>,
    /// Whether the manager left a lost worker for a reason of its own, such as a preemption.
    was_evicted_while_lost: bool,
    /// The workers on which the job is running or has succeeded, each with whether it has succeeded.
    runs: SmallVec<[(WorkerId, bool); 2]>,
    second_run: Option<SecondRun>,
}

/// A run on `worker` while the job is running, or has succeeded, on `lost`.
struct SecondRun {
    lost: WorkerId,
    worker: WorkerId,
    had_succeeded: bool,
    start: Time,
    /// How long the job ran twice before `since`, which is set while it does.
    span: Duration,
    since: Option<Time>,
}

impl Sent {
    fn follow_runs(&mut self, worker: WorkerId, event: &Event, moved: StageChange) {
        let (time, has_succeeded) = (event.time, matches!(event.kind, EventKind::Finished(Completion::Succeeded)));
        self.runs.retain(|run| run.0 != worker);
        if has_succeeded || moved.to == Stage::Running {
            self.runs.push((worker, has_succeeded));
        }
        let twice = self.given_up.iter().find_map(|&lost| {
            let &(_, had_succeeded) = self.runs.iter().find(|run| run.0 == lost)?;
            let &(worker, _) = self.runs.iter().find(|&&(other, is_over)| other != lost && !is_over)?;
            Some(SecondRun { lost, worker, had_succeeded, start: time, span: Duration::ZERO, since: Some(time) })
        });
        match &mut self.second_run {
            Some(run) => (run.span, run.since) = (run.span_by(time), twice.map(|_| time)),
            None => self.second_run = twice,
        }
    }
}

impl SecondRun {
    fn span_by(&self, time: Time) -> Duration {
        self.span + self.since.map_or(Duration::ZERO, |since| time - since)
    }
}

struct Victim {
    job: JobId,
    worker: WorkerId,
    time: Time,
    lost: Duration,
}

impl<'s> FleetFindings<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        FleetFindings {
            scenario,
            jobs: FxHashMap::default(),
            is_lost: Table::filled(scenario.workers.len(), || false),
            last_reserved: Table::filled(scenario.names.cluster_queues.len(), || None),
            preemptors: FxHashMap::default(),
        }
    }

    fn name(&self, worker: WorkerId) -> &'s str {
        &self.scenario.workers[worker].name
    }

    #[inline(never)]
    pub fn on_manager(&mut self, event: &Event, log: &mut Log) {
        let (time, job) = (event.time, event.workload);
        match &event.kind {
            EventKind::QuotaReserved(admission) => {
                let before = self.last_reserved[admission.cluster_queue].replace((job, time));
                let sent = self.jobs.entry(job).or_default();
                (sent.reserved_at, sent.winner) = (time, None);
                sent.asked_late.clear();
                if let Some((sent_back, before)) = sent.sent_back.take().zip(before) {
                    self.flag_lost_place(job, time, sent_back, before, log);
                }
            }
            EventKind::Evicted { reason, .. } => {
                let Some(sent) = self.jobs.get_mut(&job) else { return };
                let lost = sent.winner.take().map(|(worker, _)| worker).filter(|&worker| self.is_lost[worker]);
                sent.given_up.extend(lost);
                sent.was_evicted_while_lost |= lost.is_some() && *reason != Eviction::AdmissionCheck;
                sent.sent_back.take_if(|_| *reason != Eviction::AdmissionCheck);
            }
            EventKind::Finished(_) | EventKind::Deleted => {
                if let Some(sent) = self.jobs.remove(&job) {
                    self.flag_second_run(job, &sent, time, log);
                }
            }
            _ => {}
        }
    }

    pub fn on_worker(&mut self, worker: WorkerId, event: &Event, moved: StageChange, log: &mut Log) {
        let (time, job) = (event.time, event.workload);
        if let EventKind::Evicted { by: Some(by), .. } = event.kind
            && let Some(preemptor) = self.jobs.get_mut(&by)
        {
            preemptor.victims.push(Victim { job, worker, time, lost: Duration::ZERO });
            if moved.from == Stage::Running {
                self.preemptors.insert((job, worker), by);
            }
        }
        let Some(sent) = self.jobs.get_mut(&job) else { return };
        if moved.is_change() {
            sent.follow_runs(worker, event, moved);
        }
        let won_at = sent.winner.filter(|&(winner, _)| winner == worker).map(|(_, time)| time);
        match (&event.kind, won_at) {
            (kind, Some(won_at)) if kind.is_timeout() => {
                let by_creation = self
                    .scenario
                    .settings
                    .pods_ready
                    .is_some_and(|rules| rules.timestamp == RequeuingTimestamp::Creation);
                sent.sent_back = by_creation.then_some((worker, time, Remedy::ManagerTimeout));
                let (since, count, held) = sent.timeouts.get_or_insert((won_at, 0, Duration::ZERO));
                (*count, *held) = (*count + 1, *held + (time - won_at));
                let timeouts = (*since, *count, *held);
                self.flag_timeouts(job, worker, timeouts, log);
            }
            (EventKind::Evicted { by: Some(_), .. }, Some(_)) => {
                sent.sent_back = Some((worker, time, Remedy::ManagerPreemption))
            }
            (EventKind::Created, _) if time - sent.reserved_at >= MultiKueueSettings::ROUND => {
                sent.asked_late.push((worker, time, false));
            }
            (EventKind::QuotaReserved(_), _) => {
                let late =
                    sent.asked_late.iter_mut().filter(|(each, asked, _)| *each == worker && time - *asked <= AT_ONCE);
                late.for_each(|(.., had_room)| *had_room = true);
            }

            _ => {}
        }
    }

    pub fn work_lost(&mut self, worker: WorkerId, job: JobId, lost: Duration) {
        let Some(sent) = self.preemptors.remove(&(job, worker)).and_then(|by| self.jobs.get_mut(&by)) else { return };
        sent.victims
            .iter_mut()
            .rfind(|victim| (victim.job, victim.worker) == (job, worker))
            .into_iter()
            .for_each(|victim| victim.lost = lost);
    }

    #[inline(never)]
    pub fn note(&mut self, time: Time, note: &Note, log: &mut Log) {
        match *note {
            Note::Connection { worker, is_up } => self.is_lost[worker] = !is_up,
            Note::Won { workload, worker } => self.won(time, workload, worker, log),
            Note::StatusRefused { workload, worker } => {
                let worker = self.name(worker);
                log.flag(FindingKind::StatusRefused, 0, time, &[workload], |names| {
                    let why = format!("'s Job on {worker} restarted, so Kubernetes refused its status on the manager, which did not see it run or end");
                    prose![&names[0], why]
                });
            }
            _ => {}
        }
    }

    fn won(&mut self, time: Time, job: JobId, winner: WorkerId, log: &mut Log) {
        let Some(sent) = self.jobs.get_mut(&job) else { return };
        sent.winner = Some((winner, time));
        let (victims, reserved_at) = (std::mem::take(&mut sent.victims), sent.reserved_at);
        let late = sent.asked_late.iter().copied().find(|&(worker, _, had_room)| worker == winner && had_room);
        let name = self.name(winner);
        for Victim { job: victim, worker, time, lost } in victims.into_iter().filter(|victim| victim.worker != winner) {
            log.flag(FindingKind::PreemptedForNothing, lost.0, time, &[victim, job], |names| {
                let (there, lost) = (self.name(worker), duration(lost.seconds()));
                prose![
                    &names[0],
                    format!(" was preempted on {there} and lost {lost} of work, for "),
                    &names[1],
                    format!(", which then ran on {name}")
                ]
            });
        }
        if let Some((_, asked, _)) =
            late.filter(|_| self.scenario.settings.multikueue.dispatcher == Dispatcher::Incremental)
        {
            log.flag(FindingKind::WorkerAskedLate, (asked - reserved_at).0, reserved_at, &[job], |names| {
                let waited = duration((asked - reserved_at).seconds());
                prose![
                    &names[0],
                    format!(" waited {waited} before the dispatcher asked {name}, which had room at once")
                ]
            });
        }
    }

    /// A second timeout shows that the first brought no backoff. So does a first one that should have ended the job.
    fn flag_timeouts(&self, job: JobId, worker: WorkerId, (since, count, held): (Time, u32, Duration), log: &mut Log) {
        let limit = self.scenario.workers[worker].scenario.settings.pods_ready.and_then(|rules| rules.backoff_limit);
        if count > limit.unwrap_or(1).min(1) {
            log.flag(FindingKind::WorkerBackoffUnused, held.0, since, &[job], |names| {
                let times = if count == 1 { "once".into() } else { format!("{count} times") };
                let past = limit.filter(|&limit| count > limit).map(|limit| format!(", past its backoffLimitCount of {limit}"));
                let (name, past, held) = (self.name(worker), past.unwrap_or_default(), duration(held.seconds()));
                prose![&names[0], format!(" timed out {times}, last on {name}{past}, and was sent again with no backoff; those tries held quota for {held}")]
            });
        }
    }

    /// `before` is the job that got quota just before this one did.
    fn flag_lost_place(
        &self,
        job: JobId,
        time: Time,
        sent_back: (WorkerId, Time, Remedy),
        before: (JobId, Time),
        log: &mut Log,
    ) {
        let ((worker, since, remedy), (other, reserved_at), scenario) = (sent_back, before, self.scenario);
        let is_behind = scenario.workloads[other].submit > scenario.workloads[job].submit
            && scenario.shape_of(other).priority <= scenario.shape_of(job).priority;
        if is_behind && reserved_at >= since {
            log.flag(FindingKind::PlaceLostOnManager, (time - since).0, since, &[job, other], |names| {
                let what = if remedy == Remedy::ManagerTimeout { "timed out" } else { "was preempted" };
                let (name, waited) = (self.name(worker), duration((time - since).seconds()));
                prose![
                    &names[0],
                    format!(" {what} on {name}, and then waited {waited} on the manager behind later jobs such as "),
                    &names[1]
                ]
            });
            log.advise(FindingKind::PlaceLostOnManager, job, Some(remedy));
        }
    }

    fn flag_second_run(&self, job: JobId, sent: &Sent, end: Time, log: &mut Log) {
        let Some(run) = &sent.second_run else { return };
        let twice = run.span_by(end);
        log.flag(FindingKind::RanTwice, twice.0, run.start, &[job], |names| {
            let (lost, other, twice) = (self.name(run.lost), self.name(run.worker), duration(twice.seconds()));
            let first = if run.had_succeeded { "had finished" } else { "was still running" };
            prose![
                &names[0],
                format!(" {first} on {lost}, which the manager had lost, and ran a second time on {other} for {twice}")
            ]
        });
        log.advise(FindingKind::RanTwice, job, sent.was_evicted_while_lost.then_some(Remedy::NoEvictionWhileLost));
    }

    pub fn finish(self, end: Time, log: &mut Log) {
        let mut jobs: Vec<_> = self.jobs.iter().filter(|(_, sent)| sent.second_run.is_some()).collect();
        jobs.shared_sort_by_key(|&(&job, _)| job);
        jobs.into_iter().for_each(|(&job, sent)| self.flag_second_run(job, sent, end, log));
    }
}
