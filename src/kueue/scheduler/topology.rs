//! The topology-aware part of flavor assignment (`pkg/scheduler/flavorassigner/tas_flavorassigner.go`).

use super::assignment::{Assignment, Mode, NoFitReason};
use super::snapshot::{Head, Snapshot};
use crate::kueue::cache::{Failure, PodSetRequest, View};
use crate::model::{Flavor, FlavorId, PodSet, ResourceGroup, TopologyFailure};

/// In a queue whose flavors all have a topology, every pod set is taken to ask for one.
fn asks_for_topology(snapshot: &Snapshot, head: &Head, set: &PodSet) -> bool {
    set.topology_request().is_explicit() || snapshot.objects.topology_only[head.cluster_queue]
}

/// Why the pod set may not have that flavor of the group, if it may not.
#[inline]
pub fn mismatch(
    snapshot: &Snapshot,
    head: &Head,
    set: &PodSet,
    flavor: &Flavor,
    group: &ResourceGroup,
) -> Option<TopologyFailure> {
    let request = set.topology_request();
    let is_requested_of_group =
        |&(each, _): &(_, _)| group.resources.contains(&each) && !snapshot.scenario.is_claimed(each);
    match flavor.topology.map(|id| &snapshot.scenario.topologies[id]) {
        Some(_) if !asks_for_topology(snapshot, head, set) => Some(TopologyFailure::NotAsked),
        Some(topology) if !request.suits(topology) => Some(
            request
                .labels()
                .find(|&label| topology.level_of(label).is_none())
                .map_or(TopologyFailure::Levels, TopologyFailure::NoSuchLevel),
        ),
        None if request.is_explicit() && set.requests.iter().any(is_requested_of_group) => {
            Some(TopologyFailure::NoTopology)
        }
        _ => None,
    }
}

/// Places the pods of an assignment that has all its flavors. Otherwise sets `no_fit`, and clears `is_complete` if even
/// preemption cannot help.
pub fn assign_topology(snapshot: &mut Snapshot, head: &Head, assignment: &mut Assignment) {
    let outcome = list_requests(snapshot, head, assignment).and_then(|()| place(snapshot, head, assignment));
    if let Err((flavor, misfit)) = outcome {
        let misfit =
            if let TopologyFailure::NoRoom(shortfall) = misfit { TopologyFailure::TooLarge(shortfall) } else { misfit };
        (assignment.is_complete, assignment.no_fit) = (false, Some(NoFitReason::Topology(flavor, misfit)));
    }
}

fn list_requests(snapshot: &Snapshot, head: &Head, assignment: &mut Assignment) -> Result<(), Failure> {
    let has_topology =
        |flavor: &FlavorId| snapshot.objects.flavors[*flavor].is_some_and(|each| each.topology.is_some());
    for (index, set) in head.shape.pod_sets.iter().enumerate() {
        let pods = assignment.pods[index];
        if pods == 0 || !asks_for_topology(snapshot, head, set) {
            continue;
        }
        // A leader that asks for nothing goes where its group goes.
        let has_picks = assignment.picks.iter().any(|pick| pick.set == index);
        let source = head.shape.partner(index).filter(|_| !has_picks).unwrap_or(index);
        let picks = assignment.picks.iter().filter(|pick| pick.set == source);
        let mut flavors = picks.map(|pick| pick.key.flavor).filter(has_topology);
        match flavors.next() {
            Some(flavor) if flavors.all(|other| other == flavor) => {
                if snapshot.objects.delays_topology(head.spec, flavor) {
                    assignment.delayed.push((index, flavor));
                } else {
                    assignment.requests.push(PodSetRequest { set: index, pods, flavor });
                }
            }
            flavor => return Err((flavor.unwrap_or(FlavorId(0)), TopologyFailure::Flavors)),
        }
    }
    Ok(())
}

/// Places the assignment's requests, or marks them as needing preemption. Fails if they would not fit even with every
/// topology-aware workload gone.
pub fn place(snapshot: &mut Snapshot, head: &Head, assignment: &mut Assignment) -> Result<(), Failure> {
    if assignment.requests.is_empty() {
        return Ok(());
    }
    if assignment.no_fit.is_none() {
        match snapshot.topology.find(View::AsItIs, head.shape, &assignment.requests) {
            Ok(found) => {
                assignment.topology = found;
                return Ok(());
            }
            Err((flavor, misfit)) => assignment.no_fit = Some(NoFitReason::Topology(flavor, misfit)),
        }
    }
    snapshot.topology.check(View::Emptied, head.shape, &assignment.requests)?;
    // Any workload that uses a resource of these pod sets may be in the way, even where quota is free.
    let Assignment { picks, requests, .. } = assignment;
    for pick in picks.iter_mut().filter(|pick| requests.iter().any(|request| request.set == pick.set)) {
        pick.mode = pick.mode.min(Mode::Preempt);
    }
    Ok(())
}
