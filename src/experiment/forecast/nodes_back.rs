//! Forecasts a workload's start for three cases: the nodes that are down return at once, when expected, or never.

use super::initial_state::InitialState;
use super::workload_forecast::{Phase, WorkloadForecast, percentile};
use super::{future, outages};
use crate::experiment::{Halted, Workers};
use crate::model::{Duration, JobId, Table, Time};

/// A case gives only a median, which needs fewer futures than a range does.
const FUTURES: usize = 25;
/// A start depends on the nodes' return if the return changes the wait by more than this share, and by more than this
/// time.
const MATTERS: (f64, Duration) = (0.25, Duration::MINUTE);

/// A workload's median start in each case. A start is `None` if it does not come by the horizon.
#[derive(Clone, Copy)]
pub struct NodesBack {
    /// How many nodes are down.
    pub nodes: usize,
    /// When the nodes are expected back.
    pub expected: Time,
    pub start_if_now: Option<Time>,
    pub start_if_expected: Option<Time>,
    pub start_if_never: Option<Time>,
}

/// Fills in `nodes_back` for the workloads whose start depends on the nodes' return. Each case uses the first `FUTURES`
/// of `seeds`.
pub(super) fn add(
    initial_state: &InitialState,
    predictions: &mut Table<JobId, WorkloadForecast>,
    seeds: impl Iterator<Item = u64>,
    workers: &Workers,
) -> Result<(), Halted> {
    let Some(expected) = outages::median_end(&initial_state.outages) else { return Ok(()) };
    if predictions.values().all(|prediction| prediction.phase == Phase::Running) {
        return Ok(());
    }
    let seeds: Vec<_> = seeds.take(FUTURES).collect();
    let bar = workers.progress(3 * seeds.len(), "runs");
    let case = |back| workers.collect(seeds.len(), &bar, |index| future::starts_if(initial_state, seeds[index], back));
    let cases = [case(Time::ZERO)?, case(expected)?, case(Time::NEVER)?];
    let nodes = outages::nodes(&initial_state.outages);
    for prediction in predictions.values_mut().filter(|prediction| prediction.phase != Phase::Running) {
        let [start_if_now, start_if_expected, start_if_never] = cases.each_ref().map(|futures| {
            let mut starts: Vec<_> = futures.iter().map(|starts| starts[prediction.workload]).collect();
            starts.sort_unstable();
            percentile(&starts, 50)
        });
        if differ(start_if_now, start_if_never) {
            prediction.nodes_back =
                Some(NodesBack { nodes, expected, start_if_now, start_if_expected, start_if_never });
        }
    }
    Ok(())
}

fn differ(one: Option<Time>, other: Option<Time>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => {
            (one - other).seconds().abs() > (one.min(other).seconds() * MATTERS.0).max(MATTERS.1.seconds())
        }
        _ => one != other,
    }
}
