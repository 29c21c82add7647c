//! Pauses workloads that can never start and are retried within moments, which real Kueue would repeat without end.
//!
//! A round lasts from one quota reservation to the next. A looping workload is paused while it has its quota, which it
//! holds for most of each round anyway. Whenever the run makes progress, the paused workloads get a few more rounds, in
//! which other workloads can take that quota.
//!
//! For example, a job's pods never become ready, the `waitForPodsReady` timeout is 9s, and the backoff is capped at 1s
//! with no limit on retries. A round takes about 10s, so a week holds about 60,000 rounds. After 100 rounds (`ROUNDS`),
//! about 17 minutes in, the run sends `Note::RetryLoop`. Once the spare rounds are used up, of which there are at most
//! 20 (`ROUNDS_AFTER_PROGRESS`), the Workload's reconcile is held back, so its timeout does not fire. If another job
//! arrives an hour later, the loop runs for 20 more rounds, about 200s, and is paused again.
//!
//! So the pause changes the results: that hour has none of the 360 timeouts and evictions that Kueue would cause, and
//! the job holds its quota for the whole hour instead of about 9s in every 10.

use rustc_hash::FxHashMap;

use crate::kueue::Kueue;
use crate::model::{
    Behaviour, BehaviourId, CheckState, Dist, Duration, JobId, Note, Reply, Scenario, Table, Time, WorkloadId,
};
use crate::runtime::{KueueTask, Runtime, could_start};

/// This many rounds in a row, each shorter than `QUICK`, count as a loop.
const ROUNDS: u32 = 100;
const QUICK: Duration = Duration::MINUTE;
/// How many rounds all looping workloads get between them, each time that the run makes progress.
const ROUNDS_AFTER_PROGRESS: u32 = 20;

pub struct RetryLoops {
    /// By behaviour, the number of reservations after which the scripted start-ups and check answers only repeat.
    /// `None` for a behaviour that cannot fail for ever.
    scripted: Table<BehaviourId, Option<u32>>,
    streaks: FxHashMap<JobId, RetryStreak>,
    paused: Vec<WorkloadId>,
    progress_seen: u64,
    rounds_left: u32,
}

struct RetryStreak {
    since: Time,
    rounds: u32,
    /// The number of the reservation that began the latest round.
    reservation: u32,
    /// When the latest round began.
    began: Time,
    is_reported: bool,
}

fn always_retries(behaviour: &Behaviour) -> bool {
    let mut last = behaviour.checks.iter().filter_map(|(_, answers)| answers.last());
    last.any(|answer| matches!(answer.reply, Reply::Check { state: CheckState::Retry, .. }))
}

fn scripted(behaviour: &Behaviour) -> Option<u32> {
    let may_never_start = behaviour.startup.last() == Some(&Dist::NEVER)
        || behaviour.start_failure_rate >= 1.0
        || behaviour.broken_rate > 0.0;
    let entries = behaviour.checks.iter().map(|(_, answers)| answers.len()).sum::<usize>() + behaviour.startup.len();
    (may_never_start || always_retries(behaviour)).then_some(entries as u32)
}

impl RetryLoops {
    pub fn new(scenario: &Scenario) -> RetryLoops {
        let scripted = scenario.behaviours.values().map(scripted).collect();
        RetryLoops { scripted, streaks: FxHashMap::default(), paused: Vec::new(), progress_seen: 0, rounds_left: 0 }
    }

    /// Whether to hold back this reconcile of the Workload until the run makes progress. Also counts the rounds.
    pub fn should_pause(&mut self, rt: &mut Runtime, kueue: &Kueue, id: WorkloadId) -> bool {
        let workload = id.job;
        let Some(scripted) = self.scripted[rt.scenario.workloads[workload].behaviour] else { return false };
        let Some(reservation) = kueue.reservation_held(id).filter(|&number| number > scripted && !kueue.is_copy(id))
        else {
            return false;
        };
        if could_start(rt.scenario, rt.seed, workload, reservation)
            && !always_retries(rt.scenario.behaviour_of(workload))
        {
            return false;
        }
        let now = rt.now();
        let fresh = || RetryStreak { since: now, rounds: 0, reservation, began: now, is_reported: false };
        let streak = self.streaks.entry(workload).or_insert_with(fresh);
        if std::mem::replace(&mut streak.reservation, reservation) == reservation {
            return false;
        }
        if now - std::mem::replace(&mut streak.began, now) >= QUICK && !streak.is_reported {
            *streak = fresh();
        }
        streak.rounds += 1;
        // A loop that takes no time at all is left running, to be reported as `Halt::StuckClock`.
        if streak.rounds < ROUNDS || streak.since == now {
            return false;
        }
        if !std::mem::replace(&mut streak.is_reported, true) {
            rt.note(Note::RetryLoop { workload, since: streak.since });
        }
        self.follow_progress(rt);
        let should_pause = self.rounds_left == 0;
        self.rounds_left = self.rounds_left.saturating_sub(1);
        if should_pause {
            self.paused.push(id);
        }
        should_pause
    }

    #[inline(always)]
    pub fn wake_on_progress(&mut self, rt: &mut Runtime) {
        if !self.paused.is_empty() {
            self.follow_progress(rt);
        }
    }

    #[inline(never)]
    fn follow_progress(&mut self, rt: &mut Runtime) {
        if std::mem::replace(&mut self.progress_seen, rt.progress_count) != rt.progress_count {
            self.rounds_left = ROUNDS_AFTER_PROGRESS;
            for workload in self.paused.drain(..) {
                rt.at(rt.now(), KueueTask::Reconcile(workload));
            }
        }
    }
}
