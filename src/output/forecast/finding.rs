//! Words a forecast: the answer first, then its assumptions.

use super::nodes_back::{self, start_by_nodes_back};
use super::tables::time;
use crate::experiment::forecast::{Forecast, Now, Phase, WorkloadForecast};
use crate::model::{Duration, Time};
use crate::output::losses;
use crate::text::words::{self, counted, printable};

/// The first sentence is the answer.
pub fn headline(forecast: &Forecast) -> Vec<String> {
    let mut sentences = Vec::from_iter(super::gate::sentence(forecast));
    let name = |prospect| printable(forecast.last().name_of(prospect));
    if let [only] = forecast.submitted().collect::<Vec<_>>()[..] {
        sentences.push(format!("{} {}.", name(only), would_start(only, forecast)));
        sentences.extend(start_by_nodes_back(only, forecast.basis.horizon));
    }
    if forecast.variants.len() > 1 {
        sentences.push(effect(forecast));
    }
    if let Some((harm, roster)) = &forecast.harm {
        sentences.push(losses::sentences(harm, roster, forecast.basis.tolerance));
    }
    sentences.push(queue(forecast));
    sentences.extend(nodes_back::sentence(forecast));
    sentences
}

fn horizon(forecast: &Forecast) -> Duration {
    forecast.basis.horizon - Time::ZERO
}

fn would_start(prospect: &WorkloadForecast, forecast: &Forecast) -> String {
    match prospect.start {
        [low, median @ Some(_), high @ Some(_)] if time(low) == time(high) => {
            format!("would start in {}", time(median))
        }
        [low, median @ Some(_), high @ Some(_)] => {
            format!("would start in about {}, most likely between {} and {}", time(median), time(low), time(high))
        }
        [_, median @ Some(_), None] => {
            format!("would start in about {}, but may wait for over {}", time(median), horizon(forecast))
        }
        _ if prospect.start_chance == 0.0 => format!("would not start within {}", horizon(forecast)),
        _ => format!("has a chance of {} to start within {}", words::percent(prospect.start_chance), horizon(forecast)),
    }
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
        (sooner, later) => {
            format!("starts {} sooner and {} later", counted(sooner, "workload"), words::count(later as u64))
        }
    };
    format!("The proposal {evicts}, and {moves}.")
}

fn queue(forecast: &Forecast) -> String {
    let prospects = &forecast.variants[0].prospects;
    let waiting = || prospects.values().filter(|each| each.phase != Phase::Running);
    let mut starts: Vec<_> = waiting().map(|each| each.start[1].unwrap_or(Time::NEVER)).collect();
    starts.sort_unstable();
    let (count, running) = (starts.len(), prospects.len() - starts.len());
    let are = |count: usize| if count == 1 { "is" } else { "are" };
    let now = format!("{} {} running", counted(running, "workload"), are(running));
    let stuck = count - starts.partition_point(|&start| start != Time::NEVER);
    let outlook = match (count, stuck) {
        (0, _) => return format!("{now}, and none is waiting."),
        (1, 0) => format!("It should start in {}", time(Some(starts[0]))),
        (_, 0) => format!(
            "Half should start within {}, and the last in {}",
            time(Some(starts[(count - 1) / 2])),
            time(Some(starts[count - 1]))
        ),
        _ => format!("{} will likely not start within {}", words::count(stuck as u64), horizon(forecast)),
    };
    let proviso = if forecast.variants.len() > 1 { " if nothing is changed" } else { "" };
    format!("{now}, and {} {} waiting. {outlook}{proviso}.", words::count(count as u64), are(count))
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
    let method = format!(
        "Run times are drawn from a history of {}, {} of them finished. {arrivals}",
        counted(basis.seen, "workload"),
        words::count(basis.finished as u64)
    );
    let range = format!(
        "Of {}, 80% lie between p10 and p90; a dash is no start within {}.",
        counted(basis.seeds, "future"),
        horizon(forecast)
    );
    vec![format!("{now} {range}"), method]
}
