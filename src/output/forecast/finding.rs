//! Words a forecast: the answer first, then its assumptions.

use super::tables::time;
use crate::experiment::forecast::{Forecast, ForecastVariant, Now, WorkloadForecast};
use crate::model::{Duration, Time};
use crate::output::losses;
use crate::text::words::{self, counted, is_or_are};

/// A sentence to a line, the most important first.
pub fn answers(forecast: &Forecast) -> Vec<String> {
    let mut lines = Vec::new();
    if let [only] = forecast.submitted().collect::<Vec<_>>()[..] {
        lines.push(format!("{} {}.", forecast.last().name_of(only), would_start(only, forecast.horizon())));
        lines.extend(likely_worker(forecast.last(), only));
        lines.extend(start_by_nodes_back(only, forecast.horizon()));
    }
    if let Some((harm, roster)) = &forecast.harm {
        lines.extend([effect(forecast), losses::sentences(harm, roster, forecast.basis.tolerance)]);
    }
    lines.push(queue(forecast));
    let affected: Vec<_> = forecast.variants[0].predictions.values().filter_map(|each| each.nodes_back).collect();
    if let Some(first) = affected.first() {
        let (workloads, unknown) = (counted(affected.len(), "workload"), nodes_return(first.nodes));
        lines.push(format!("The start of {workloads} depends on {unknown}."));
    }
    lines
}

/// When a workload starts, as in `in about 5m, most likely between 2m and 9m`. `None` unless its p90 is known.
pub fn likely_start(prediction: &WorkloadForecast) -> Option<String> {
    let [low, median, high] = prediction.start.map(time);
    prediction.start[2]?;
    Some(if low == high {
        format!("in {median}")
    } else {
        format!("in about {median}, most likely between {low} and {high}")
    })
}

/// Where a waiting workload starts. `None` if it starts on no worker.
pub fn likely_worker(variant: &ForecastVariant, prediction: &WorkloadForecast) -> Option<String> {
    let name = |worker| &variant.scenario.workers[worker].name;
    match prediction.workers[..] {
        [] => None,
        [(only, _)] => Some(format!("It would run on the worker {}.", name(only))),
        ref workers => {
            let shares = workers.iter().map(|&(worker, share)| format!("{} ({})", name(worker), words::percent(share)));
            Some(format!("It may run on the workers {}.", words::some_of(shares)))
        }
    }
}

fn would_start(prediction: &WorkloadForecast, horizon: Duration) -> String {
    match (likely_start(prediction), prediction.start[1]) {
        (Some(start), _) => format!("would start {start}"),
        (_, median @ Some(_)) => format!("would start in about {}, but may wait for over {horizon}", time(median)),
        _ if prediction.start_chance == 0.0 => format!("would not start within {horizon}"),
        _ => format!("has a chance of {} to start within {horizon}", words::percent(prediction.start_chance)),
    }
}

/// A workload's start if the nodes come back now, when expected, or never. `None` if the start does not depend on them.
pub fn start_by_nodes_back(prediction: &WorkloadForecast, horizon: Duration) -> Option<String> {
    let back = prediction.nodes_back?;
    let start = |at: Option<Time>| at.map_or(format!("not within {horizon}"), |_| format!("in about {}", time(at)));
    let (they_are, they_stay) = if back.nodes == 1 { ("the node is", "it stays") } else { ("they are", "they stay") };
    let mut cases = vec![format!("If {they_are} back at once, the start is {}", start(back.start_if_now))];
    if Time::ZERO < back.expected && back.expected <= Time::ZERO + horizon {
        cases.push(format!("if in {}, {}", time(Some(back.expected)), start(back.start_if_expected)));
    }
    cases.push(format!("if {they_stay} down, {}", start(back.start_if_never)));
    Some(format!("Its start depends on {}. {}.", nodes_return(back.nodes), cases.join("; ")))
}

fn nodes_return(nodes: usize) -> String {
    let (is, comes) = (is_or_are(nodes), if nodes == 1 { "comes" } else { "come" });
    format!("when the {} that {is} down {comes} back, which is not known", counted(nodes, "node"))
}

fn effect(forecast: &Forecast) -> String {
    let (evicted, moved) = (forecast.evicted(), forecast.moved());
    let later = moved.iter().filter(|&&(.., by)| by > 0.0).count();
    let [surely, perhaps] = [true, false].map(|is_sure| {
        let these = evicted.iter().filter(|(_, each)| (each.eviction_chance >= 0.9) == is_sure);
        words::some_of(these.map(|&(_, each)| forecast.last().name_of(each)))
    });
    let evicts = match (surely.is_empty(), perhaps.is_empty()) {
        (true, true) => "evicts nobody".into(),
        (false, true) => format!("evicts {surely}"),
        (true, false) => format!("may evict {perhaps}"),
        (false, false) => format!("evicts {surely}, may evict {perhaps}"),
    };
    let moves = match (moved.len() - later, later) {
        (0, 0) => "moves no other start".into(),
        (sooner, 0) => format!("starts {} sooner", counted(sooner, "workload")),
        (0, later) => format!("starts {} later", counted(later, "workload")),
        (sooner, _) => {
            format!("starts {} sooner and {} later", counted(sooner, "workload"), words::count(later as u64))
        }
    };
    format!("The proposal {evicts}, and {moves}.")
}

fn queue(forecast: &Forecast) -> String {
    let predictions = &forecast.variants[0].predictions;
    let mut starts = Vec::from_iter(predictions.values().filter(|each| each.waits()).map(|each| each.median_start()));
    starts.sort_unstable();
    let (count, running) = (starts.len(), predictions.len() - starts.len());
    let now = format!("{} {} running", counted(running, "workload"), is_or_are(running));
    let stuck = count - starts.partition_point(|&start| start != Time::NEVER);
    let start = |index: usize| time(Some(starts[index]));
    let outlook = match (count, stuck) {
        (0, _) => return format!("{now}, and none is waiting."),
        (1, 0) => format!("It should start in {}", start(0)),
        (_, 0) => format!("Half should start within {}, and the last in {}", start((count - 1) / 2), start(count - 1)),
        _ => format!("{} will likely not start within {}", words::count(stuck as u64), forecast.horizon()),
    };
    let proviso = if forecast.variants.len() > 1 { " if nothing is changed" } else { "" };
    format!("{now}, and {} {} waiting. {outlook}{proviso}.", words::count(count as u64), is_or_are(count))
}

pub fn notes(forecast: &Forecast) -> Vec<String> {
    let basis = forecast.basis;
    let now = match basis.now {
        Now::Date(date) => format!("Times count from {}.", words::date(date)),
        Now::Simulated(time) => {
            format!("The history has no Workload objects, so times count from {} into a run of it.", time - Time::ZERO)
        }
    };
    let arrivals = match basis.arrivals_until {
        None => "Nothing new arrives.".into(),
        Some(Time::ZERO) => "The history is too short to draw new arrivals from, so there are none.".into(),
        until => format!("New workloads arrive as in the history, for the next {}.", time(until)),
    };
    let (seen, finished) = (counted(basis.seen, "workload"), words::count(basis.finished as u64));
    let (runs, horizon) = (counted(basis.seeds, "simulated run"), forecast.horizon());
    vec![
        format!("{now} A dash means no start within {horizon}."),
        format!("The forecast is from {runs}. A start falls between p10 and p90 in 80% of them."),
        format!("Run times are drawn from a history of {seen}, {finished} of them finished. {arrivals}"),
    ]
}
