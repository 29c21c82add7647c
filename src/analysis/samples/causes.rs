//! Keeps what `explain` says of some workloads, for their histories in the report.

use crate::analysis::explain::{Cause, CauseWriter, Explanation};
use crate::model::{Duration, Scenario};

/// The causes take a second run, which skips no scheduling cycle. That is cheap up to this many events, notes and nodes.
const MOST_EVENTS: usize = 10_000;
/// Each workload that is explained follows every event. One page's workloads follow this many in all.
const WORK: usize = 3_000_000;

/// A workload's name, and the time that went to each cause.
pub type WorkloadCauses = (String, Vec<(Duration, String)>);

/// How many workloads each of `variants` runs can explain, if a run has that many events and notes.
pub fn affordable(scenario: &Scenario, variants: usize, events: usize) -> usize {
    let nodes: usize = scenario.clusters().flat_map(|each| each.pools.values()).map(|pool| pool.most as usize).sum();
    if events + nodes > MOST_EVENTS { 0 } else { WORK / variants / (events + nodes).max(1) }
}

/// The workload's own causes, and then what its copies waited for on the workers.
pub fn in_words(scenario: &Scenario, life: &Explanation) -> WorkloadCauses {
    let writer = CauseWriter::new(scenario, life);
    let mut causes: Vec<_> = life.parts.iter().map(|part| (part.span, writer.doing(part))).collect();
    for copy in &life.copies {
        let writer = CauseWriter::new(scenario, copy);
        let worker = copy.cluster.map_or("", |worker| &scenario.workers[worker].name);
        for part in copy.parts.iter().filter(|part| part.cause != Cause::Running && part.span >= Duration::SECOND) {
            causes.push((part.span, format!("meanwhile, on {worker}: {}", writer.doing(part))));
        }
    }
    (scenario.names.workloads[life.workload].to_owned(), causes)
}
