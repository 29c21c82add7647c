//! The summary's flat figures.

use super::worded;

worded! {
    /// In the order of their columns. Times are in seconds.
    Metric {
        Workloads = "workloads",
        Finished = "finished",
        Deactivated = "deactivated",
        Deleted = "deleted",
        Failed = "failed",
        Unfinished = "unfinished",
        DeactivatedSound = "deactivated_sound",
        Evictions = "evictions",
        Preemptions = "preemptions",
        Timeouts = "timeouts",
        TimeToStartMean = "time_to_start_mean",
        TimeToStartP50 = "time_to_start_p50",
        TimeToStartP95 = "time_to_start_p95",
        TimeToStartP99 = "time_to_start_p99",
        TimeToStartMax = "time_to_start_max",
        NeverStarted = "never_started",
        WaitP95 = "wait_p95",
        WaitMax = "wait_max",
        TimeNotRunningMean = "time_not_running_mean",
        TimeNotRunningP95 = "time_not_running_p95",
        TurnaroundMean = "turnaround_mean",
        Makespan = "makespan",
        EndTime = "end_time",
    }
}

impl Metric {
    /// The others count.
    pub fn is_time(self) -> bool {
        self >= Metric::TimeToStartMean && self != Metric::NeverStarted
    }
}
