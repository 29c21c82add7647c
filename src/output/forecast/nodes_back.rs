//! Words the forecast starts that depend on when nodes that are down come back.

use super::tables::time;
use crate::experiment::forecast::{Forecast, WorkloadForecast};
use crate::model::Time;
use crate::text::words::counted;

/// A workload's start if the nodes come back now, when expected, or never. `None` if the start does not depend on them.
pub fn start_by_nodes_back(prospect: &WorkloadForecast, horizon: Time) -> Option<String> {
    let back = prospect.nodes_back?;
    let start = |start: Option<Time>| match start {
        Some(_) => format!("in about {}", time(start)),
        None => format!("not within {}", horizon - Time::ZERO),
    };
    let (they_are, they_stay) = if back.nodes == 1 { ("the node is", "it stays") } else { ("they are", "they stay") };
    let mut cases = vec![format!("If {they_are} back at once, the start is {}", start(back.start_if_now))];
    if Time::ZERO < back.expected && back.expected <= horizon {
        cases.push(format!("if in {}, {}", time(Some(back.expected)), start(back.start_if_expected)));
    }
    cases.push(format!("if {they_stay} down, {}", start(back.start_if_never)));
    Some(format!("Its start depends on {}. {}.", unknown(back.nodes), cases.join("; ")))
}

/// A sentence that counts the baseline's workloads whose start depends on nodes that are down.
pub(super) fn sentence(forecast: &Forecast) -> Option<String> {
    let affected: Vec<_> = forecast.variants[0].prospects.values().filter_map(|each| each.nodes_back).collect();
    let unknown = unknown(affected.first()?.nodes);
    Some(format!("The start of {} depends on {unknown}.", counted(affected.len(), "workload")))
}

fn unknown(nodes: usize) -> String {
    let (is, comes) = if nodes == 1 { ("is", "comes") } else { ("are", "come") };
    format!("when the {} that {is} down {comes} back, which is not known", counted(nodes, "node"))
}
