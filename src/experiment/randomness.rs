//! Whether a scenario's outcome depends on the seed.

use super::measure;
use crate::analysis::metrics::Measured;
use crate::model::{Behaviour, Dist, Reply, Scenario, TieBreak};

/// Up to this many workloads, other seeds are tried to see whether ties matter.
const SMALL: usize = 2000;
const SEEDS_TRIED: u64 = 20;

/// With nothing drawn, the seed still breaks ties, by way of the UIDs. Only running shows whether any arise.
pub fn is_random(scenario: &Scenario) -> bool {
    if draws_anything(scenario) {
        return true;
    }
    if scenario.workloads.len() > SMALL {
        return scenario.tie_break == TieBreak::Uid;
    }
    let outcome = |offset: u64| {
        let Measured { figures, lives, .. } = measure(scenario, scenario.seed.wrapping_add(offset)).ok()?;
        Some((
            figures,
            lives.values().map(|life| (life.started(), life.finished(), life.outcome())).collect::<Vec<_>>(),
        ))
    };
    // A run that halts is reported when it is run in earnest.
    outcome(0).is_some_and(|first| (1..SEEDS_TRIED).any(|offset| outcome(offset).as_ref() != Some(&first)))
}

fn draws_anything(scenario: &Scenario) -> bool {
    let latency = &scenario.latency;
    let delays = [
        latency.controller,
        latency.scheduler,
        latency.pod_placement,
        latency.pod_removal,
        latency.job_status,
        latency.requeue_batch,
    ];
    let mut durations = delays.into_iter().chain(scenario.workloads.values().map(|workload| workload.runtime));
    durations.any(Dist::is_random)
        || scenario.pools.values().any(|pool| pool.terms.is_random())
        || scenario.behaviours.values().any(draws)
}

fn draws(behaviour: &Behaviour) -> bool {
    let Behaviour { checkpoint, quota_release, termination, resubmit, max_execution_time, active_deadline, .. } =
        *behaviour;
    let answers = behaviour.checks.iter().flat_map(|(_, answers)| answers);
    let mut durations = [termination, resubmit, max_execution_time, active_deadline]
        .into_iter()
        .chain(checkpoint)
        .chain(quota_release)
        .chain(behaviour.startup.iter().copied())
        .chain(answers.flat_map(|answer| match answer.reply {
            Reply::Check { requeue_after, .. } => [answer.after, requeue_after.unwrap_or(Dist::ZERO)],
            Reply::Request { revoke_after, .. } => [answer.after, revoke_after],
        }));
    let is_chance = |rate: f64| rate > 0.0 && rate < 1.0;
    durations.any(Dist::is_random) || is_chance(behaviour.start_failure_rate) || is_chance(behaviour.broken_rate)
}
