//! How long a workload's work takes when nothing disturbs it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::Dice;
use crate::model::{JobId, Purpose, Scenario, Span};

/// The work of one of its tasks. Without `completions` there is only task 0.
pub fn task_runtime(scenario: &Scenario, seed: u64, workload: JobId, task: u32) -> Span {
    let workload = &scenario.workloads[workload];
    Dice::new(seed, Purpose::Runtime, workload.luck).part(task.into()).span(workload.runtime)
}

/// With all its pods, each of which takes the next task as soon as it is free.
pub fn undisturbed_runtime(scenario: &Scenario, seed: u64, workload: JobId) -> Span {
    let Some(tasks) = scenario.behaviour_of(workload).completions else {
        return task_runtime(scenario, seed, workload, 0);
    };
    let pods = scenario.shape_of(workload).pod_sets[0].pods.max(1);
    let mut free_at: BinaryHeap<_> = (0..pods.min(tasks)).map(|_| Reverse(Span::ZERO)).collect();
    for task in 0..tasks {
        if let Some(mut first) = free_at.peek_mut() {
            first.0 += task_runtime(scenario, seed, workload, task);
        }
    }
    free_at.into_iter().map(|Reverse(span)| span).max().unwrap_or_default()
}
