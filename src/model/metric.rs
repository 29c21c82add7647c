//! The figures of a run's summary that are a single number, not one per resource.

use serde::{Deserialize, Serialize};

use super::{Unit, worded};

worded! {
    /// Listed in column order. Add a new metric last, since stored shards depend on the order. Times are in seconds.
    #[derive(Serialize, Deserialize)]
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
        WaitMean = "wait_mean",
        /// Each workload is weighted by its amount of the main resource.
        WaitMeanWeighted = "wait_mean_weighted",
        /// The cost of all nodes or, for a group of workloads, of the share that the group used while ready.
        Cost = "cost",
        CostIdle = "cost_idle",
        DelayMean = "delay_mean",
        DelayP95 = "delay_p95",
        DelayMeanWeighted = "delay_mean_weighted",
        /// Each workload is weighted by its amount of the main resource times its undisturbed run time.
        DelayMeanByWork = "delay_mean_by_work",
        /// The workloads that could have finished and did not.
        Lost = "lost",
    }
}

impl Metric {
    pub fn unit(self) -> Unit {
        if matches!(self, Metric::Cost | Metric::CostIdle) {
            return Unit::Money;
        }
        let is_time = (Metric::TimeToStartMean..=Metric::DelayMeanByWork).contains(&self);
        if is_time && self != Metric::NeverStarted { Unit::Seconds } else { Unit::Count }
    }

    pub fn is_time(self) -> bool {
        self.unit() == Unit::Seconds
    }
}
