//! Summarizes one workload's start, finish and eviction over all the futures.

use super::future::Trajectory;
use super::nodes_back::NodesBack;
use super::waits::{CopyWait, Wait};
use crate::analysis::explain::BlamedCause;
use crate::model::{Duration, Eviction, JobId, SharedSort, Time, WorkerId, WorkloadState, worded};

/// A smaller rise in the probability of eviction may be random noise.
const MORE_LIKELY: f64 = 0.095;
/// A start has moved if it changes by more than this share of the wait, and by more than this time.
const MOVED: (f64, Duration) = (0.05, Duration::SECOND.times(2));

worded! {
    Phase { Pending = "Pending", Backoff = "Backoff", Starting = "Starting", Running = "Running" }
}

impl Phase {
    /// An evicted workload counts as `Backoff` or `Pending`, even while it still holds quota.
    pub(super) fn of(state: &WorkloadState) -> Phase {
        match &state.holding {
            _ if state.inactive => Phase::Pending,
            _ if state.is_running() => Phase::Running,
            Some(_) if state.evicted.is_none() => Phase::Starting,
            _ if state.is_backing_off() => Phase::Backoff,
            _ => Phase::Pending,
        }
    }
}

pub struct WorkloadForecast {
    pub workload: JobId,
    pub phase: Phase,
    /// Whether the workload does not exist yet, and is submitted by the user.
    pub is_new: bool,
    /// In the ids of the cluster to which the workload is submitted.
    pub waits_for: BlamedCause,
    pub copies: Vec<CopyWait>,
    /// Each worker on which it starts in some future, with the share of those futures. The likeliest comes first.
    pub workers: Vec<(WorkerId, f64)>,
    /// The p10, p50 and p90 of the start time. `None` if the workload already runs, or does not start by the horizon.
    pub start: [Option<Time>; 3],
    pub start_chance: f64,
    /// `None` unless the workload's start depends on when nodes that are down come back.
    pub nodes_back: Option<NodesBack>,
    /// The median finish time. `None` if the workload does not finish by the horizon.
    pub finish: Option<Time>,
    pub eviction_chance: f64,
    /// The workload's first eviction: the median in time, over the futures that evict it.
    pub eviction: Option<(Time, Eviction, Option<JobId>)>,
}

impl WorkloadForecast {
    pub(super) fn new(
        workload: JobId,
        state: Option<&WorkloadState>,
        Wait { own: waits_for, copies }: Wait,
        trajectories: &[Trajectory],
    ) -> Self {
        let phase = state.map_or(Phase::Pending, Phase::of);
        let sorted = |time: fn(&Trajectory) -> Time| {
            let mut times: Vec<_> = trajectories.iter().map(time).collect();
            times.sort_unstable();
            times
        };
        let (starts, finishes) = (sorted(|trajectory| trajectory.start), sorted(|trajectory| trajectory.finish));
        let mut evictions: Vec<_> = trajectories.iter().filter_map(|trajectory| trajectory.eviction).collect();
        evictions.shared_sort();
        let share = |count: usize| count as f64 / trajectories.len() as f64;
        let started = trajectories.iter().filter(|trajectory| trajectory.start != Time::NEVER);
        let mut places: Vec<_> = started.filter_map(|trajectory| trajectory.worker).collect();
        places.shared_sort();
        let mut workers: Vec<_> = places.chunk_by(WorkerId::eq).map(|same| (same[0], share(same.len()))).collect();
        workers.shared_sort_by(|a, b| b.1.total_cmp(&a.1));
        WorkloadForecast {
            copies,
            workers,
            workload,
            phase,
            is_new: state.is_none(),
            waits_for,
            start: [10, 50, 90].map(|percent| percentile(&starts, percent).filter(|_| phase != Phase::Running)),
            start_chance: share(starts.partition_point(|&start| start != Time::NEVER)),
            nodes_back: None,
            finish: percentile(&finishes, 50),
            eviction_chance: share(evictions.len()),
            eviction: evictions.get(evictions.len() / 2).copied(),
        }
    }

    pub fn waits(&self) -> bool {
        self.phase != Phase::Running
    }

    /// `NEVER` if the workload does not start by the horizon.
    pub fn median_start(&self) -> Time {
        self.start[1].unwrap_or(Time::NEVER)
    }

    pub fn is_evicted_more_than(&self, baseline: &WorkloadForecast) -> bool {
        self.eviction_chance - baseline.eviction_chance > MORE_LIKELY
    }

    /// How many seconds later the median start is than in the baseline, or `None` if it has not moved. Infinite if only
    /// one of the two starts by the horizon.
    pub fn moved_from(&self, baseline: &WorkloadForecast) -> Option<f64> {
        match (baseline.start[1], self.start[1]) {
            (None, None) => None,
            (None, Some(_)) => Some(f64::NEG_INFINITY),
            (Some(_), None) => Some(f64::INFINITY),
            (Some(from), Some(to)) => {
                let least = (from.seconds() * MOVED.0).max(MOVED.1.seconds());
                Some((to - from).seconds()).filter(|by| by.abs() > least)
            }
        }
    }
}

/// The time that one more future would fall below with probability `percent`. `None` if that time is `NEVER`.
pub(super) fn percentile(sorted: &[Time], percent: usize) -> Option<Time> {
    let rank = ((sorted.len() + 1) * percent + 49) / 100;
    Some(sorted[rank.clamp(1, sorted.len()) - 1]).filter(|&time| time != Time::NEVER)
}
