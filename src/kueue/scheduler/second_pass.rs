//! The second pass, for a workload that holds quota and has lost a node (`pkg/cache/queue/second_pass_queue.go`).

use std::sync::Arc;

use super::world::World;
use crate::kueue::client::Write;
use crate::model::{Admission, Eviction, Span, WorkloadId};
use crate::runtime::{KueueTask, Runtime};

const LONGEST_BACKOFF: Span = Span::SECOND.times(30);

/// Queues the workload's nth try, counted from 0.
pub fn queue_second_pass(rt: &mut Runtime, workload: WorkloadId, iteration: u32) {
    let backoff = Span::SECOND.times(1 << iteration.min(5)).min(LONGEST_BACKOFF);
    rt.at(rt.now() + backoff, KueueTask::SecondPass { workload, iteration });
}

/// `None` if the workload needs none any more, or must try again.
pub fn second_pass(world: &mut World, workload: WorkloadId, iteration: u32) -> Option<Write> {
    let stored = world.store.workloads.get(workload).filter(|stored| stored.active && stored.evicted.is_none())?;
    let (reservation, scenario) = (stored.reservation.as_ref()?, world.store.scenario);
    let lost = reservation.unhealthy_node?;
    world.cache.topology.begin_snapshot();
    match world.cache.topology.replace(scenario.shape_of(workload), &reservation.admission.topology, lost) {
        Ok(topology) => {
            Some(Write::AssignTopology(Arc::new(Admission { topology, ..Admission::clone(&reservation.admission) })))
        }
        Err(_) if scenario.settings.gates.tas_failed_node_replacement_fail_fast => {
            Some(Write::Evict(Eviction::NodeFailures, None))
        }
        Err(_) => {
            queue_second_pass(world.rt, workload, iteration + 1);
            None
        }
    }
}
