//! Detects preemption loops, in which one workload preempts the same victim again and again.

use rustc_hash::FxHashMap;

use super::log::{FindingKind, Log};
use crate::model::{JobId, Time};
use crate::text::prose;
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
                let lasted = duration((time - since).seconds());
                prose![&names[1], " preempted ", &names[0], format!(" {rounds} times in a row, in {lasted}")]
            });
        }
    }
}

/// Records a preemption loop that the scheduler itself detected and stopped simulating.
pub fn paused(since: Time, preemptor: JobId, victims: &[JobId], log: &mut Log) {
    for &victim in victims {
        log.flag(FindingKind::PreemptionLoop, i64::MAX, since, &[victim, preemptor], |names| {
            prose![&names[1], " preempts ", &names[0], " again each time that it wins its quota back, without end"]
        });
    }
}
