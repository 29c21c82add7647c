//! How long a workload's work takes when nothing disturbs it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::KeyedRng;
use crate::model::{Duration, JobId, Purpose, Scenario};

/// The run time of one of the workload's tasks. Without `completions` there is only task 0.
pub fn task_runtime(scenario: &Scenario, seed: u64, workload: JobId, task: u32) -> Duration {
    let workload = &scenario.workloads[workload];
    KeyedRng::new(seed, Purpose::Runtime, workload.rng_key).part(task.into()).span(workload.runtime)
}

/// The workload's run time with all its pods, each of which takes the next task as soon as it is free.
#[inline]
pub fn undisturbed_runtime(scenario: &Scenario, seed: u64, workload: JobId) -> Duration {
    let Some(tasks) = scenario.behaviour_of(workload).completions else {
        return task_runtime(scenario, seed, workload, 0);
    };
    let pods = scenario.shape_of(workload).pod_sets[0].pods.max(1);
    let mut free_at: BinaryHeap<_> = (0..pods.min(tasks)).map(|_| Reverse(Duration::ZERO)).collect();
    for task in 0..tasks {
        if let Some(mut first) = free_at.peek_mut() {
            first.0 += task_runtime(scenario, seed, workload, task);
        }
    }
    free_at.into_iter().map(|Reverse(span)| span).max().unwrap_or_default()
}
