//! Whether a scenario's outcome depends on the seed.

use super::measure;
use crate::model::{Behaviour, Dist, Reply, Scenario, TieBreak};

/// Up to this many workloads, other seeds are tried to see whether ties matter.
const SMALL: usize = 2000;
const SEEDS_TRIED: usize = 20;

pub fn is_random(scenario: &Scenario) -> bool {
    is_plainly_random(scenario) || try_seeds(&[scenario], SEEDS_TRIED).differ
}

/// Whether the scenario counts as random without running it. A large scenario that breaks ties by UID does, as does
/// one with several workers, between which the seed breaks ties.
pub fn is_plainly_random(scenario: &Scenario) -> bool {
    let has_ties = scenario.tie_break == TieBreak::Uid || scenario.workers.len() > 1;
    scenario.clusters().any(draws_anything) || scenario.workloads.len() > SMALL && has_ties
}

#[derive(Default)]
pub struct RandomnessCheck {
    /// Whether two seeds gave one scenario different outcomes.
    pub differ: bool,
    pub runs: usize,
}

/// Runs small scenarios on several seeds. Even with no random distribution, the seed breaks ties and varies backoffs,
/// and only running shows whether that matters.
pub fn try_seeds(scenarios: &[&Scenario], most_runs: usize) -> RandomnessCheck {
    let (mut tried, seeds) = (RandomnessCheck::default(), (most_runs / scenarios.len()).min(SEEDS_TRIED));
    for scenario in scenarios.iter().filter(|scenario| scenario.workloads.len() <= SMALL) {
        let mut outcome = |offset: usize| {
            tried.runs += 1;
            let run = measure(scenario, scenario.seed.wrapping_add(offset as u64)).ok()?;
            let ends = run
                .lives
                .iter()
                .map(|(id, life)| (life.started(), life.finished(), life.outcome(), run.cluster_of(id)));
            Some((ends.collect::<Vec<_>>(), run.figures))
        };
        // A halt is ignored here: the experiment's own runs report it.
        if outcome(0).is_some_and(|first| (1..seeds).any(|offset| outcome(offset).as_ref() != Some(&first))) {
            return RandomnessCheck { differ: true, ..tried };
        }
    }
    tried
}

/// Whether the cluster or its workloads have any random distribution or chance.
pub fn draws_anything(scenario: &Scenario) -> bool {
    let latency = &scenario.latency;
    let delays = [
        latency.controller,
        latency.scheduler,
        latency.cycle,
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
