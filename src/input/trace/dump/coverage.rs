//! Tracks when the cluster was observed, and so how far back a history is complete although Kueue deletes old
//! Workloads.

use crate::model::{Duration, SharedSort, Time};

/// `snapshot --watch` writes the time every five minutes, and misses nothing in between.
const WATCH_PERIOD: Duration = Duration::MINUTE.times(6);

/// The start and end of each observation. A dump is one instant, and a watch stream is an interval.
#[derive(Clone, Default)]
pub struct Coverage(Vec<(Time, Time)>);

impl Coverage {
    pub(super) fn add(&mut self, from: Time, to: Time) {
        match self.0.last_mut() {
            Some(last) if last.0 == from => last.1 = last.1.max(to),
            _ => self.0.push((from, to)),
        }
    }

    /// The history has every Workload that finished from this time to `now`, if Kueue keeps each for `retention`.
    pub fn complete_since(&self, now: Time, retention: Duration) -> Time {
        let mut looks = self.0.clone();
        looks.shared_sort();
        let (mut since, mut until) = looks.first().copied().unwrap_or((now, now));
        for (from, to) in looks {
            if until >= now {
                break;
            }
            if from - until > retention.max(WATCH_PERIOD) {
                since = from;
            }
            until = until.max(to);
        }
        Time(since.0.saturating_sub(retention.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_longer_than_the_retention_ends_the_history() {
        let hour = |count| Time::ZERO + Duration::HOUR.times(count);
        let coverage =
            Coverage([(10, 10), (20, 30), (31, 31), (33, 33)].map(|(from, to)| (hour(from), hour(to))).into());
        let since = |now, retention| coverage.complete_since(hour(now), Duration::HOUR.times(retention));
        assert_eq!([since(33, 1), since(33, 2), since(33, 10), since(31, 1)], [32, 18, 0, 19].map(hour));
    }
}
