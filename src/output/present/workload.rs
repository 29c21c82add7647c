//! Describes one workload that has not ended: its past, its state now and its forecast.

use super::{at_now, history, rounded};
use crate::analysis::explain::Cause;
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::analysis::setup::Setup;
use crate::experiment::forecast::{Forecast, ForecastVariant, Phase, WorkloadForecast};
use crate::input::live::timeline::PastEvents;
use crate::model::{Duration, JobId, Time};
use crate::output::forecast::tables::{time, waits_for};
use crate::output::forecast::{notes, start_by_nodes_back};
use crate::output::holdings::{amount, holdings};
use crate::text::words::{self, printable};

/// The paragraphs that describe the workload. `story` is `None` if the history does not have the workload.
pub fn workload(forecast: &Forecast, id: JobId, story: Option<&PastEvents>, in_full: bool) -> Vec<String> {
    let variant = &forecast.variants[0];
    let prospect = &variant.prospects[id];
    let past = story.map(|story| history::table(story, in_full).to_string());
    let mut ahead = vec![outlook(forecast, prospect)];
    ahead.extend(start_by_nodes_back(prospect, forecast.basis.horizon));
    let gist = format!("{}\n{}", state(forecast, prospect), ahead[0]);
    let now = [format!("{}.", request(variant, prospect))].into_iter().chain(cause(variant, prospect));
    let now = format!("Now.\n{}", now.collect::<Vec<_>>().join("\n"));
    let basis = ahead.into_iter().skip(1).chain(notes(forecast)).collect::<Vec<_>>().join("\n");
    [Some(gist), past, Some(now), Some(format!("What the forecast rests on.\n{basis}"))].into_iter().flatten().collect()
}

fn state(forecast: &Forecast, prospect: &WorkloadForecast) -> String {
    let variant = &forecast.variants[0];
    let state = match (prospect.phase, prospect.waits_for.0) {
        _ if prospect.is_new => "has not been created yet".into(),
        (Phase::Running, _) => "is running".into(),
        (_, Cause::Deactivated) => "is deactivated, and waits for somebody to reactivate it".into(),
        (Phase::Starting, _) => format!("holds its quota, and is still waiting for {}", waits_for(variant, prospect)),
        _ => format!("is still waiting for {}", waits_for(variant, prospect)),
    };
    let age = variant.age_of(prospect.workload).map(|age| format!(" It was created {} ago.", rounded(age)));
    let name = printable(variant.name_of(prospect));
    format!("{}, workload {name} {}.{}", at_now(forecast), printable(&state), age.unwrap_or_default())
}

fn request(variant: &ForecastVariant, prospect: &WorkloadForecast) -> String {
    let (scenario, resource) = (variant.scenario, main_resource(variant.scenario));
    let shape = scenario.workloads[prospect.workload].shape;
    let pods = scenario.shapes[shape].pod_sets.iter().map(|set| set.pods as usize).sum();
    printable(&format!(
        "It is in LocalQueue {} with priority {}, and asks for {} {} in {}",
        variant.queue_of(prospect),
        scenario.shapes[shape].priority,
        amount(&scenario.names, resource, main_amounts(scenario)[shape]),
        scenario.names.resources[resource],
        words::counted(pods, "pod"),
    ))
}

/// Sentences on who holds what the workload waits for, and on how many others are pending in its ClusterQueue.
fn cause(variant: &ForecastVariant, prospect: &WorkloadForecast) -> Vec<String> {
    if prospect.phase == Phase::Running {
        return Vec::new();
    }
    let (setup, names, mut sentences) = (Setup::new(variant.scenario), &variant.scenario.names, Vec::new());
    // Behind a head, what matters is what the head waits for.
    let first = match prospect.waits_for {
        (Cause::BehindHead, Some(head)) if (head.0 as usize) < variant.prospects.len() => {
            let head = &variant.prospects[head];
            sentences.push(printable(&format!(
                "The head, {}, waits for {}.",
                variant.name_of(head),
                waits_for(variant, head)
            )));
            head
        }
        _ => prospect,
    };
    if let Some(held) = variant.holders(&setup, first) {
        let what = if matches!(first.waits_for.0, Cause::Topology(..) | Cause::NoNode) {
            "On those nodes"
        } else {
            "Of that quota"
        };
        sentences.push(format!("{what}, {}.", holdings(names, &held, "holds")));
    }
    if let Some(queue) = setup.cluster_queue_of(prospect.workload) {
        let waits_too = |other: &&WorkloadForecast| {
            other.workload != prospect.workload
                && other.phase == Phase::Pending
                && setup.cluster_queue_of(other.workload) == Some(queue)
        };
        if let others @ 1.. = variant.prospects.values().filter(waits_too).count() {
            let queue = printable(&names.cluster_queues[queue]);
            sentences
                .push(format!("ClusterQueue {queue} has {} too.", words::counted(others, "other pending workload")));
        }
    }
    sentences
}

fn outlook(forecast: &Forecast, prospect: &WorkloadForecast) -> String {
    let horizon: Duration = forecast.basis.horizon - Time::ZERO;
    let outlook = match (prospect.phase, prospect.start) {
        (Phase::Running, _) => {
            let end = match prospect.finish {
                Some(_) => format!("it should finish in about {}", time(prospect.finish)),
                None => format!("it will likely not finish within {horizon}"),
            };
            match prospect.eviction_chance {
                0.0 => end,
                chance => format!("{end}, and has a chance of {} to be evicted", words::percent(chance)),
            }
        }
        (_, [low, median @ Some(_), high @ Some(_)]) if time(low) == time(high) => {
            format!("it should start in {}", time(median))
        }
        (_, [low, median @ Some(_), high @ Some(_)]) => {
            format!("it should start in about {}, most likely between {} and {}", time(median), time(low), time(high))
        }
        (_, [low, median @ Some(_), None]) => {
            format!(
                "it should start in about {}, most likely after {}, but may wait for over {horizon}",
                time(median),
                time(low)
            )
        }
        _ if prospect.start_chance == 0.0 => {
            format!("it is not expected to start within {horizon}, unless something is changed")
        }
        _ => format!("it has a chance of {} to start within {horizon}", words::percent(prospect.start_chance)),
    };
    format!("Forecast: {outlook}.")
}
