//! Detects workloads that are delayed by the rate limit on Kueue's API requests.

use rustc_hash::FxHashMap;

use super::log::{FindingKind, Log};
use crate::analysis::tracker::Tracker;
use crate::model::{Duration, JobId, SharedSort, Time};
use crate::text::prose;
use crate::text::words::{duration, number};

/// A wait is reported if it is at least this long, and at least 1/`PARTS` of the workload's life.
const LONG: Duration = Duration::SECOND.times(10);
const PARTS: i64 = 10;

struct TokenWait {
    first: Time,
    /// How many of the workload's requests are waiting, and the time from which their wait is not yet in `total`.
    open: (u32, Time),
    total: Duration,
}

#[derive(Default)]
pub struct RateLimit {
    waits: FxHashMap<JobId, TokenWait>,
}

impl RateLimit {
    pub fn awaits_token(&mut self, time: Time, workload: JobId) {
        let wait =
            self.waits.entry(workload).or_insert(TokenWait { first: time, open: (0, time), total: Duration::ZERO });
        wait.open = (wait.open.0 + 1, if wait.open.0 == 0 { time } else { wait.open.1 });
    }

    pub fn got_token(&mut self, time: Time, workload: JobId) {
        if let Some(wait) = self.waits.get_mut(&workload).filter(|wait| wait.open.0 > 0) {
            wait.total += time - wait.open.1;
            wait.open = (wait.open.0 - 1, time);
        }
    }

    #[inline]
    pub fn life_ended(&mut self, tracker: &Tracker, time: Time, workload: JobId, log: &mut Log) {
        let Some(limit) = tracker.setup.scenario.settings.client.as_ref().filter(|_| !self.waits.is_empty()) else {
            return;
        };
        let Some(wait) = self.waits.remove(&workload) else { return };
        let total = wait.total + if wait.open.0 > 0 { time - wait.open.1 } else { Duration::ZERO };
        let life = time - tracker.submit(workload);
        if total >= LONG && total.times(PARTS) >= life {
            log.flag(FindingKind::RateLimit, total.0, wait.first, &[workload], |names| {
                let [total, life] = [total, life].map(|span| duration(span.seconds()));
                let limit = format!("Kueue's limit of {} requests a second", number(limit.qps));
                prose![&names[0], format!(" spent {total} of its {life} waiting for {limit}")]
            });
        }
    }

    pub fn finish(mut self, tracker: &Tracker, end: Time, log: &mut Log) {
        let mut left: Vec<_> = self.waits.keys().copied().collect();
        left.shared_sort();
        for workload in left {
            self.life_ended(tracker, end, workload, log);
        }
    }
}
