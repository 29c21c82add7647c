//! The random draws and scripted answers that decide how a workload starts, runs and passes its checks.

use super::Runtime;
use crate::engine::KeyedRng;
use crate::model::{CheckAnswer, CheckId, CheckState, Dist, Duration, JobId, Purpose, Reply, Scenario, TieBreak, Uid};

/// The UID of a job's first Workload.
pub fn uid(scenario: &Scenario, seed: u64, workload: JobId) -> Uid {
    let spec = &scenario.workloads[workload];
    match scenario.tie_break {
        TieBreak::Arrival => Uid(spec.submit.0 as u64),
        TieBreak::Uid => spec.uid.unwrap_or_else(|| Uid(KeyedRng::new(seed, Purpose::Uid, spec.rng_key).hash())),
    }
}

/// The entries from the nth on, counted from 1. Past the end, only the last entry, which repeats.
pub(super) fn nth<T>(entries: &[T], time: u32) -> &[T] {
    &entries[(time as usize).clamp(1, entries.len()) - 1..]
}

/// The run time of one of the workload's tasks. Without `completions` there is only task 0.
pub fn runtime(rt: &Runtime, workload: JobId, task: u32) -> Duration {
    super::work::task_runtime(rt.scenario, rt.seed, workload, task)
}

/// How much of the work `done` was saved by the last checkpoint, and so survives the loss of a pod.
pub fn last_checkpoint(rt: &Runtime, workload: JobId, done: Duration) -> Duration {
    let rng = rt.rng(Purpose::Checkpoint, workload);
    let every = rt.scenario.behaviour_of(workload).checkpoint.map_or(Duration::NEVER, |every| rng.span(every));
    done - Duration(done.0.checked_rem(every.0).unwrap_or(0))
}

#[inline]
fn is_broken(scenario: &Scenario, seed: u64, workload: JobId) -> bool {
    let rng = KeyedRng::new(seed, Purpose::Broken, scenario.workloads[workload].rng_key);
    rng.chance(scenario.behaviour_of(workload).broken_rate)
}

/// How long a pod of this start takes to become ready.
#[inline]
pub fn startup(rt: &Runtime, workload: JobId, start: u32) -> Dist {
    let behaviour = rt.scenario.behaviour_of(workload);
    let fails = rt.rng(Purpose::StartFailure, workload).nth(start).chance(behaviour.start_failure_rate);
    if fails || is_broken(rt.scenario, rt.seed, workload) { Dist::NEVER } else { nth(&behaviour.startup, start)[0] }
}

/// Whether any start after the workload's first `starts` could succeed, if its pods got nodes.
pub fn could_start(scenario: &Scenario, seed: u64, workload: JobId, starts: u32) -> bool {
    let behaviour = scenario.behaviour_of(workload);
    behaviour.start_failure_rate < 1.0
        && !is_broken(scenario, seed, workload)
        && nth(&behaviour.startup, starts + 1).iter().any(|&startup| startup != Dist::NEVER)
}

/// The scripted answer to a workload's nth reservation or request. Without one, a check is Ready at once.
pub fn check_answer(rt: &Runtime, workload: JobId, check: CheckId, turn: u32) -> CheckAnswer {
    let ready =
        CheckAnswer { after: Dist::ZERO, reply: Reply::Check { state: CheckState::Ready, requeue_after: None } };
    rt.scenario.behaviour_of(workload).answers(check).map_or(ready, |answers| nth(answers, turn)[0])
}
