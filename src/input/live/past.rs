//! Summarizes one workload's past starts and runs. Times count from now, and so are negative.

use crate::input::trace::dump::{Version, WorkloadStatus};
use crate::model::{Duration, SharedSort, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Past {
    pub created: Time,
    /// The time from each admission until the pods were ready.
    pub startups: Vec<Duration>,
    /// Admissions whose pods were not ready in time.
    pub failed_starts: u32,
    /// Each admission check's name, and the time from quota reservation until it was Ready.
    pub checks: Vec<(String, Duration)>,
    /// The lengths of the runs that an eviction ended.
    pub cut_short: Vec<Duration>,
    /// When the current run began, or the last run of a workload that finished.
    pub started: Option<Time>,
    /// When the workload finished or was deleted.
    pub ended: Option<Time>,
}

/// What a workload's past runs show of its total work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PastWork {
    /// The work that does not have to be done again.
    pub done: Duration,
    /// The furthest progress of any run, which is a lower bound on the total work.
    pub at_least: Duration,
    /// Whether the workload ran to its end, so that `done` is its total work.
    pub is_whole: bool,
}

struct PastAttempt {
    admitted: Time,
    ready: Option<Time>,
    evicted: Option<Time>,
}

impl Past {
    /// The work so far, if an eviction keeps a run's progress up to a multiple of `checkpoint`.
    pub fn work(&self, checkpoint: Duration) -> PastWork {
        let (mut done, mut at_least) = (Duration::ZERO, Duration::ZERO);
        for &run in &self.cut_short {
            at_least = at_least.max(done + run);
            done += run - Duration(run.0.checked_rem(checkpoint.0).unwrap_or(0));
        }
        let last = self.started.map(|started| (self.ended.unwrap_or(Time::ZERO) - started).max(Duration::ZERO));
        done += last.unwrap_or_default();
        let is_whole = last.is_some() && self.ended.is_some();
        PastWork { done, at_least: if is_whole { done } else { at_least.max(done) }, is_whole }
    }

    /// Without `shows_readiness`, a run counts from its admission.
    pub(super) fn of(versions: &[&Version], gone: Option<Time>, shows_readiness: bool, now: Time) -> Past {
        let (mut past, mut attempts) = (Past::default(), Vec::<PastAttempt>::new());
        let mut checked = Vec::new();
        for Version { status, .. } in versions {
            if let Some((admitted, _)) = status.since("Admitted") {
                if attempts.last().is_none_or(|last| last.admitted != admitted) {
                    attempts.push(PastAttempt {
                        admitted,
                        ready: (!shows_readiness).then_some(admitted),
                        evicted: None,
                    });
                }
                let attempt = attempts.last_mut().filter(|attempt| attempt.ready.is_none());
                if let Some(attempt) = attempt {
                    past.note_readiness(attempt, status);
                }
            }
            if let (Some((evicted, _)), Some(last)) = (status.since("Evicted"), attempts.last_mut()) {
                last.evicted = last.evicted.or(Some(evicted).filter(|&time| time >= last.admitted));
            }
            checked.extend(ready_checks(status));
        }
        checked.shared_sort();
        checked.dedup();
        past.checks = checked.into_iter().map(|(name, since, ready)| (name.to_owned(), ready - since)).collect();
        past.cut_short =
            attempts.iter().filter_map(|each| Some((each.evicted? - each.ready?).max(Duration::ZERO))).collect();
        let Some(Version { status, .. }) = versions.last() else { return past };
        past.add_unseen(&attempts, status);
        let finished = status.since("Finished").map(|(time, _)| time);
        let is_its_last = |attempt: &&PastAttempt| {
            attempt.evicted.is_none() && (finished.is_some() || status.since("Admitted").is_some())
        };
        // Pods can finish before PodsReady is set.
        let started =
            attempts.last().filter(is_its_last).and_then(|last| last.ready.or(finished.and(Some(last.admitted))));
        let from_now = |time: Time| Time::ZERO + (time - now);
        Past { started: started.map(from_now), ended: finished.or(gone).map(from_now), ..past }
    }

    fn note_readiness(&mut self, attempt: &mut PastAttempt, status: &WorkloadStatus) {
        if status.condition("PodsReady").is_some_and(|ready| ready.reason.contains("Recover")) {
            attempt.ready = Some(attempt.admitted);
        } else if let Some((ready, _)) = status.since("PodsReady") {
            attempt.ready = Some(ready.max(attempt.admitted));
            if ready >= attempt.admitted {
                self.startups.push(ready - attempt.admitted);
            }
        }
    }

    /// Adds the admissions that no version shows. The status has only their number and total length.
    fn add_unseen(&mut self, attempts: &[PastAttempt], status: &WorkloadStatus) {
        let ended = || attempts.iter().filter_map(|attempt| Some((attempt, attempt.evicted? - attempt.admitted)));
        let (failed, others) = status.evictions_after_admission();
        self.failed_starts = failed;
        let unseen = failed.saturating_add(others).saturating_sub(ended().count() as u32);
        let seen_to_fail = ended().filter(|(attempt, _)| attempt.ready.is_none()).count() as u32;
        let runs = unseen.saturating_sub(failed.saturating_sub(seen_to_fail));
        let length =
            ended().fold(status.executed(), |rest, (_, lasted)| rest - lasted).scaled(1.0 / f64::from(unseen.max(1)));
        let run = length - self.startups.last().copied().unwrap_or_default();
        if run > Duration::ZERO {
            self.cut_short.splice(..0, std::iter::repeat_n(run, runs.min(1000) as usize));
        }
    }
}

/// Each Ready check's name, the time of the quota reservation, and the time at which the check became Ready.
fn ready_checks(status: &WorkloadStatus) -> impl Iterator<Item = (&str, Time, Time)> {
    status.admission_checks.iter().filter(|check| check.state == "Ready").filter_map(|check| {
        let (since, ready) = (status.since("QuotaReserved")?.0, check.last_transition_time?.0);
        (ready >= since).then_some((check.name.as_str(), since, ready))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_checkpoint_kept_of_an_earlier_run_is_done() {
        let minutes = |count| Duration::MINUTE.times(count);
        let past = Past { cut_short: vec![minutes(50)], started: Some(Time(-minutes(5).0)), ..Past::default() };
        let work = |done, at_least| PastWork { done: minutes(done), at_least: minutes(at_least), is_whole: false };
        assert_eq!(past.work(Duration::NEVER), work(5, 50));
        assert_eq!(past.work(minutes(20)), work(45, 50));
    }
}
