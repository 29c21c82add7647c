//! Detects preemption loops, in which one workload preempts the same victim again and again.

use rustc_hash::FxHashMap;

use super::log::{FindingKind, Log};
use crate::model::{JobId, Time};
use crate::text::words::duration;

const ROUNDS: u32 = 10;

/// Each victim's latest run of preemptions by one workload.
#[derive(Default)]
pub struct RepeatedPreemptions(FxHashMap<JobId, PreemptionStreak>);

struct PreemptionStreak {
    preemptor: JobId,
    since: Time,
    rounds: u32,
}

impl RepeatedPreemptions {
    pub fn preempted(&mut self, time: Time, victim: JobId, preemptor: JobId, log: &mut Log) {
        let streak = self.0.entry(victim).or_insert(PreemptionStreak { preemptor, since: time, rounds: 0 });
        if streak.preemptor != preemptor {
            *streak = PreemptionStreak { preemptor, since: time, rounds: 0 };
        }
        streak.rounds += 1;
        let PreemptionStreak { since, rounds, .. } = *streak;
        if rounds >= ROUNDS {
            log.flag(FindingKind::PreemptionLoop, rounds.into(), since, &[victim, preemptor], |names| {
                format!(
                    "{} preempted {} {rounds} times in a row, in {}",
                    names[1],
                    names[0],
                    duration((time - since).seconds())
                )
            });
        }
    }
}

/// Records a preemption loop that the scheduler itself detected and stopped simulating.
pub fn rested(since: Time, preemptor: JobId, victims: &[JobId], log: &mut Log) {
    for &victim in victims {
        log.flag(FindingKind::PreemptionLoop, i64::MAX, since, &[victim, preemptor], |names| {
            format!("{} preempts {} again each time that it wins its quota back, without end", names[1], names[0])
        });
    }
}
