//! MultiKueue: the workers of a fleet, and how its manager sends jobs to them.

use super::{ClientLimit, Duration, Scenario, Time, WorkerId, worded};

/// A cluster to which the manager sends jobs. Its scenario has all the fleet's jobs, under the manager's ids, and the
/// manager's ids for LocalQueues. Every other id is its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Worker {
    pub name: String,
    pub scenario: Scenario,
}

worded! {
    #[derive(Default)]
    Dispatcher { #[default] AllAtOnce = "all-at-once", Incremental = "incremental" }
}

/// The `multiKueue` section of the manager's Configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultiKueueSettings {
    pub dispatcher: Dispatcher,
    /// How many more workers the incremental dispatcher nominates in each round.
    pub step_size: usize,
    pub worker_lost_timeout: Duration,
    /// `NEVER` when garbage collection is off.
    pub gc_interval: Duration,
    /// The rate limit of the manager's client to each worker. `None` when there is no limit.
    pub client: Option<ClientLimit>,
}

impl MultiKueueSettings {
    /// How long the incremental dispatcher waits before it nominates more workers. Kueue has no setting for it.
    pub const ROUND: Duration = Duration::MINUTE.times(5);
}

#[derive(Clone, Debug, PartialEq)]
pub struct MultiKueueConfig {
    /// In the order in which the incremental dispatcher nominates them.
    pub clusters: Vec<WorkerId>,
    /// Whether the manager's quota is kept at the sum of the workers' quotas.
    pub automates_quota: bool,
}

/// When the manager has a worker again that it lost at `lost`, and that answers from `reachable` on.
pub fn reconnection(lost: Time, reachable: Time) -> Time {
    retry_after(lost, reachable, Duration::SECOND.times(5), Duration::SECOND.times(320))
}

/// The first try at or after `until`, of tries that begin at `first` and whose pauses double from `pause` to `longest`.
pub fn retry_after(first: Time, until: Time, mut pause: Duration, longest: Duration) -> Time {
    let mut time = first;
    while time < until && pause < longest {
        (time, pause) = (time + pause, pause.times(2));
    }
    if time >= until || until == Time::NEVER {
        return time.max(until);
    }
    time + longest.times(((until - time).0 - 1) / longest.0 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pauses_between_reconnections_double_up_to_320_seconds() {
        let back = [0, 4, 5, 26, 315, 316, 700].map(|seconds| reconnection(Time::ZERO, Time(seconds * 1000)).0 / 1000);
        assert_eq!(back, [0, 5, 5, 35, 315, 635, 955]);
        assert_eq!(reconnection(Time::ZERO, Time::NEVER), Time::NEVER);
    }
}
