//! Learns start-up times, start failure rates and admission check delays from the history.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fleet::add_behaviour;
use crate::engine::KeyedRng;
use crate::input::live::{Observed, Past};
use crate::kueue::Objects;
use crate::model::{
    Behaviour, CheckAnswer, CheckId, CheckState, Dist, Duration, Holding, JobId, PodsCondition, Purpose, Reply,
    Scenario, StartupPer, Time, WorkloadState,
};

/// How many draws are tried to find a start-up time that is consistent with the observed state.
const TRIES: u32 = 100;
const READY: Reply = Reply::Check { state: CheckState::Ready, requeue_after: None };

/// Fills in the behaviours that the scenario leaves unset. `unfinished` are the workloads that may start again.
pub fn learn<'a>(scenario: &mut Scenario, observed: &Observed, unfinished: impl Iterator<Item = (JobId, &'a Past)>) {
    // The manager's Workload shows the start of its copy, so copies do not count.
    let jobs = observed.clusters().flat_map(|cluster| &cluster.workloads).filter(|seen| seen.copy.is_none());
    let pasts: Vec<_> = jobs.map(|seen| &seen.past).collect();
    let reported = scenario.latency.pod_placement.median() + scenario.latency.job_status.median();
    let startups = pasts.iter().flat_map(|past| &past.startups).map(|&took| (took - reported).max(Duration::ZERO));
    let startup = fit(startups.collect());
    let (first_rate, repeat_rate) = failure_rates(&pasts);
    let usual = Behaviour::default();
    let says_how_it_starts = |behaviour: &Behaviour| behaviour.start_failure_rate > 0.0 || behaviour.broken_rate > 0.0;
    let mut failing = FxHashMap::default();
    let troubled = unfinished.filter(|(_, past)| past.failed_starts > 0 && past.startups.is_empty());
    for (id, _) in troubled {
        let own = scenario.workloads[id].behaviour;
        if !says_how_it_starts(&scenario.behaviours[own]) {
            let add = || add_behaviour(scenario, own, &|again| again.start_failure_rate = repeat_rate);
            let again = *failing.entry(own).or_insert_with(add);
            Arc::make_mut(&mut scenario.workloads)[id].behaviour = again;
        }
    }
    for id in scenario.cluster_ids() {
        let history = id.map_or(Some(observed), |id| observed.worker(&scenario.workers[id].name));
        let cluster = scenario.cluster_mut(id);
        let checks = history.map(|history| check_delays(cluster, history)).unwrap_or_default();
        for behaviour in cluster.behaviours.values_mut() {
            if !says_how_it_starts(behaviour) {
                behaviour.start_failure_rate = first_rate;
            }
            if let Some(startup) = startup.filter(|_| behaviour.startup == usual.startup) {
                (behaviour.startup, behaviour.startup_per) = (vec![startup], StartupPer::Workload);
            }
            for &(check, after) in &checks {
                if behaviour.answers(check).is_none() {
                    behaviour.checks.push((check, vec![CheckAnswer { after, reply: READY }]));
                }
            }
        }
    }
}

/// How long each check of one cluster takes. A fleet's MultiKueue checks are left out, since the workers answer them.
fn check_delays(cluster: &Scenario, history: &Observed) -> Vec<(CheckId, Dist)> {
    let mut answers = FxHashMap::<&str, Vec<Duration>>::default();
    for (check, took) in history.workloads.iter().flat_map(|seen| &seen.past.checks) {
        answers.entry(check).or_default().push(*took);
    }
    let objects = Objects::new(cluster);
    let checks = cluster.names.checks.iter().filter(|&(id, _)| !objects.is_multikueue(id));
    checks.filter_map(|(id, name)| Some((id, fit(answers.remove(name.as_str())?)?))).collect()
}

/// The probability that a first start fails, and that a start fails after a failure. The two are separate so that one
/// broken image does not raise every workload's rate.
fn failure_rates(pasts: &[&Past]) -> (f64, f64) {
    let tried = pasts.iter().filter(|past| past.failed_starts > 0 || !past.startups.is_empty());
    let failed = || pasts.iter().filter(|past| past.failed_starts > 0);
    let first = failed().count() as f64 / (tried.count() + 1) as f64;
    let again: f64 = failed().map(|past| f64::from(past.failed_starts - 1)).sum();
    let recovered = failed().filter(|past| !past.startups.is_empty()).count() as f64;
    (first, (again + 2.0 * first) / (again + recovered + 2.0))
}

/// Fits a distribution to the observed durations. `None` if there are none.
fn fit(mut spans: Vec<Duration>) -> Option<Dist> {
    spans.sort_unstable();
    let (median, p95) = (*spans.get(spans.len() / 2)?, spans[spans.len() * 95 / 100]);
    Some(match median {
        _ if median == p95 => Dist::Fixed(median),
        Duration(..1000) => Dist::Exponential { mean: p95.scaled(1.0 / 3.0) },
        _ => Dist::LogNormal { median, p95 },
    })
}

/// Draws when a workload's starting pods will be ready, given that Kueue has not yet seen them ready.
pub fn ready_at(scenario: &Scenario, seed: u64, id: JobId, state: &WorkloadState, holding: &Holding) -> Time {
    let since = match holding.pods {
        PodsCondition::Ready => return Time::ZERO,
        PodsCondition::WaitForStart => holding.admitted.unwrap_or_default(),
        PodsCondition::WaitForRecovery { since } => since,
    };
    let (behaviour, latency) = (scenario.behaviour_of(id), &scenario.latency);
    let startup = behaviour.startup[(state.starts as usize).clamp(1, behaviour.startup.len()) - 1];
    let draws =
        if behaviour.startup_per == StartupPer::Pod && startup.is_random() { holding.admission.pods() } else { 1 };
    let rng = KeyedRng::new(seed, Purpose::ForecastStart, scenario.workloads[id].rng_key);
    let draw = |again| {
        if rng.nth(again).quick_fraction() < behaviour.start_failure_rate + behaviour.broken_rate {
            return Time::NEVER;
        }
        let slowest = (0..draws.into()).map(|pod| rng.nth(again).part(pod).span(startup)).max();
        since + latency.pod_placement.median() + slowest.unwrap_or_default()
    };
    let unreported = (0..TRIES).map(draw).find(|&ready| ready + latency.job_status.median() > Time::ZERO);
    // If no draw is slow enough, assume a median remaining time equal to the time already spent.
    unreported.unwrap_or_else(|| since + (Time::ZERO - since).scaled(1.0 / (1.0 - rng.nth(TRIES).quick_fraction())))
}
