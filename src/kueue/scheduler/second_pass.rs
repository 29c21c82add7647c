//! The second pass, for a workload that holds quota and has lost a node, or whose nodes have been provisioned
//! (`pkg/cache/queue/second_pass_queue.go`).

use std::sync::Arc;

use super::assignment::{Assignment, FlavorAssignment, Mode};
use super::context::SchedulerContext;
use super::preemption::Preemptor;
use super::topology::place;
use crate::kueue::cache::PodSetRequest;
use crate::kueue::client::Write;
use crate::kueue::queue::HeapKey;
use crate::kueue::store::Reservation;
use crate::model::{Admission, Amount, Duration, Eviction, Role, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

const LONGEST_BACKOFF: Duration = Duration::SECOND.times(30);

/// Queues the workload's nth try, counted from 0.
pub fn queue_second_pass(rt: &mut KueueRuntime, workload: WorkloadId, iteration: u32) {
    let backoff = Duration::SECOND.times(1 << iteration.min(5)).min(LONGEST_BACKOFF);
    rt.at(rt.now() + backoff, KueueTask::SecondPass { workload, iteration });
}

/// Runs a workload's second pass. Returns no write if the workload needs none, or can only try again later.
#[inline(never)]
pub fn second_pass(context: &mut SchedulerContext, workload: WorkloadId, iteration: u32) -> Vec<(WorkloadId, Write)> {
    let stored = context.store.workloads.get(workload).filter(|stored| stored.active && stored.evicted.is_none());
    // The manager of a fleet places no pods.
    let stored = stored.filter(|stored| stored.role != Role::Dispatched);
    match stored.and_then(|stored| stored.reservation.as_ref()) {
        Some(held) if held.awaits_topology() => assign_delayed(context, workload, &held.admission, iteration),
        Some(held) => {
            replace_node(context, workload, held, iteration).map(|write| (workload, write)).into_iter().collect()
        }
        None => Vec::new(),
    }
}

/// Places the delayed pod sets in the flavors that they have, or preempts for them.
fn assign_delayed(
    context: &mut SchedulerContext,
    workload: WorkloadId,
    held: &Admission,
    iteration: u32,
) -> Vec<(WorkloadId, Write)> {
    let request = |&(set, flavor): &(usize, _)| PodSetRequest { set, pods: held.pod_sets[set].pods, flavor };
    let picks = held.pod_sets.iter().enumerate().flat_map(|(set, admitted)| {
        admitted.flavors.iter().map(move |&key| FlavorAssignment {
            set,
            key,
            amount: Amount::ZERO,
            mode: Mode::Fit,
            level: 0,
        })
    });
    // As in Kueue, a search for victims wants room for the workload's quota a second time.
    let (requests, usage) = (held.delayed.iter().map(request).collect(), held.usage.to_vec());
    let mut assignment = Assignment { requests, usage, picks: picks.collect(), ..Assignment::default() };
    let stored = &context.store.workloads[workload];
    let key = HeapKey { shape: stored.shape, time: stored.created, ..HeapKey::default() };
    context.cache.topology.begin_snapshot();
    let (mut snapshot, head, _) = context.look_at(held.cluster_queue, &key);
    let targets = match place(&mut snapshot, &head, &mut assignment) {
        Ok(()) if assignment.no_fit.is_none() => {
            let topology = [&held.topology[..], &assignment.topology].concat();
            let placed = Admission { topology, delayed: Vec::new(), ..held.clone() };
            return vec![(workload, Write::AssignTopology(Arc::new(placed)))];
        }
        Ok(()) => Preemptor::new(snapshot, head).targets_for(&assignment),
        Err(_) => Vec::new(),
    };
    let not_evicted = targets.into_iter().filter(|(candidate, _)| candidate.order.not_evicted);
    let evictions =
        not_evicted.map(|(victim, reason)| (victim.order.workload, Write::Evict(reason, Some(workload.job))));
    let evictions = evictions.collect();
    queue_second_pass(context.rt, workload, iteration + 1);
    evictions
}

fn replace_node(
    context: &mut SchedulerContext,
    workload: WorkloadId,
    reservation: &Reservation,
    iteration: u32,
) -> Option<Write> {
    let scenario = context.store.scenario;
    let lost = reservation.unhealthy_node?;
    context.cache.topology.begin_snapshot();
    match context.cache.topology.replace(context.store.first_shape_of(workload), &reservation.admission.topology, lost)
    {
        Ok(topology) => {
            Some(Write::AssignTopology(Arc::new(Admission { topology, ..Admission::clone(&reservation.admission) })))
        }
        Err(_) if scenario.settings.gates.tas_failed_node_replacement_fail_fast => {
            Some(Write::Evict(Eviction::NodeFailures, None))
        }
        Err(_) => {
            queue_second_pass(context.rt, workload, iteration + 1);
            None
        }
    }
}
