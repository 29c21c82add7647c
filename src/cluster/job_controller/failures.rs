//! A Job's failed pods, and the wait before they are replaced (`pkg/controller/job/backoff_utils.go` of Kubernetes).

use crate::model::{Duration, Time};

const FIRST_WAIT: Duration = Duration::SECOND.times(10);
const LONGEST_WAIT: Duration = Duration::MINUTE.times(10);

/// A Job's count of failed pods and its backoff. Both belong to the Job, so they outlast an eviction.
#[derive(Clone, Copy, Default)]
pub struct Failures {
    pub in_all: u32,
    since_success: u32,
    /// The Job gets no new pod before this.
    pub wait_until: Time,
}

impl Failures {
    /// `stamp` is the time in the pod's status, a whole second.
    pub fn pod_failed(&mut self, stamp: Time) {
        self.in_all = self.in_all.saturating_add(1);
        self.wait_until = stamp + FIRST_WAIT.times(1 << self.since_success.min(16)).min(LONGEST_WAIT);
        self.since_success = self.since_success.saturating_add(1);
    }

    pub fn pod_succeeded(&mut self) {
        *self = Failures { in_all: self.in_all, ..Failures::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_ten_minutes_and_a_success_ends_it() {
        let mut failures = Failures::default();
        let waits = [(); 8].map(|()| {
            failures.pod_failed(Time::ZERO);
            failures.wait_until.seconds()
        });
        assert_eq!(waits, [10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 600.0, 600.0]);
        failures.pod_succeeded();
        assert_eq!(failures.wait_until, Time::ZERO);
        failures.pod_failed(Time::ZERO);
        assert_eq!((failures.in_all, failures.wait_until), (9, Time(10_000)));
    }
}
