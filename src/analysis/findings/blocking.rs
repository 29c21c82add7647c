//! Detects `blockAdmission` holding back workloads that fit.

use super::log::{FindingKind, Log};
use crate::model::{Duration, Ended, Ending, JobId, Time};
use crate::text::prose;
use crate::text::words::duration;

/// Ordinary start-ups block too, so a period counts only if it is this long or the awaited workload times out.
const LONG: Duration = Duration::MINUTE.times(10);
/// The controllers' reactions leave short gaps between one block and the next.
const GAP: Duration = Duration::SECOND.times(2);

#[derive(Default)]
pub struct Blocking {
    now: Option<BlockedWait>,
    stretch: Option<BlockedPeriod>,
}

#[derive(Clone, Copy)]
struct BlockedWait {
    head: JobId,
    waiting_for: JobId,
    since: Time,
}

/// Consecutive blocked waits, with at most `GAP` between them.
struct BlockedPeriod {
    since: Time,
    until: Time,
    longest: (Duration, BlockedWait),
    /// Whether a workload that was waited for timed out.
    in_vain: bool,
}

impl Blocking {
    pub fn blocked(&mut self, time: Time, head: JobId, waiting_for: JobId, log: &mut Log) {
        self.unblocked(time);
        if let Some(over) = self.stretch.take_if(|stretch| time - stretch.until > GAP) {
            over.judge(log);
        }
        let block = BlockedWait { head, waiting_for, since: time };
        self.now = Some(block);
        self.stretch.get_or_insert(BlockedPeriod {
            since: time,
            until: time,
            longest: (Duration::ZERO, block),
            in_vain: false,
        });
    }

    pub fn unblocked(&mut self, time: Time) {
        if let (Some(block), Some(stretch)) = (self.now.take(), &mut self.stretch) {
            stretch.until = time;
            if time - block.since > stretch.longest.0 {
                stretch.longest = (time - block.since, block);
            }
        }
    }

    pub fn timed_out(&mut self, workload: JobId) {
        if let (Some(block), Some(stretch)) = (self.now, &mut self.stretch) {
            stretch.in_vain |= block.waiting_for == workload;
        }
    }

    pub fn finish(mut self, ending: &Ending, log: &mut Log) {
        if let Some(block) = self.now.filter(|_| ending.ended == Ended::Done) {
            log.flag(FindingKind::BlockedAdmission, i64::MAX, block.since, &[block.head, block.waiting_for], |names| {
                prose![
                    "the scheduler stands still for good: ",
                    &names[0],
                    " fits, but ",
                    &names[1],
                    " never becomes ready"
                ]
            });
        }
        self.unblocked(ending.time);
        if let Some(stretch) = self.stretch {
            stretch.judge(log);
        }
    }
}

impl BlockedPeriod {
    fn judge(self, log: &mut Log) {
        let (lasted, (longest, block)) = (self.until - self.since, self.longest);
        if self.in_vain || lasted >= LONG {
            log.flag(FindingKind::BlockedAdmission, lasted.0, self.since, &[block.head, block.waiting_for], |names| {
                let [lasted, longest] = [lasted, longest].map(|span| duration(span.seconds()));
                let held = prose![&names[0], " fitted, and was held for ", longest, " because ", &names[1]];
                prose!["the scheduler stood still for ", lasted, " with quota free; ", held, " was not ready"]
            });
        }
    }
}
