//! Lets `fast_forward` skip the cycles of heads that have the quota and are sure to find no topology placement.
//!
//! For example, 2,000 shapes wait for 8 GPUs a pod in one rack, each with its own cpu and memory, and a job frees 4
//! GPUs. One check, with the least cpu and memory of them all, finds no rack, so all 2,000 cycles are skipped.
//!
//! That is safe because a smaller pod fits wherever a larger one does, a pod set that finds no room alone finds none
//! beside others, and the check is made with everything gone that the head could preempt. Only a workload that has
//! already failed this way is skipped. So its `Note::NoPlacement` has been sent, and since its queue has no choice of
//! flavors, failing again would tell `Stranding` nothing new.

use std::cell::RefCell;

use crate::engine::FitSize;
use crate::kueue::cache::PlacementClass;
use crate::kueue::queue::{HeapKey, InadmissiblePrefix, PrefixBound};
use crate::kueue::scheduler::assignment::{Assignment, NoFitReason};
use crate::kueue::scheduler::context::SchedulerContext;
use crate::kueue::scheduler::entry::Entry;
use crate::kueue::scheduler::preemption::Preemptor;
use crate::kueue::scheduler::snapshot::{Head, Snapshot, lane_usage};
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, Preemption, PreemptionPolicy, ShapeId, TopologyFailure};

/// Tells the head's queue what the head asks of the topology, if it has failed for lack of a placement.
pub fn remember(context: &mut SchedulerContext, entry: &Entry, assignment: &Assignment) {
    let Some(NoFitReason::Topology(flavor, TopologyFailure::NoRoom(shortfall))) = assignment.no_fit else { return };
    let queue = context.queues.queue_mut(entry.cluster_queue);
    let has_one_flavor = queue.has_one_way && assignment.requests.iter().all(|request| request.flavor == flavor);
    if !has_one_flavor || queue.strict || queue.is_placeless(&entry.key) {
        return;
    }
    let sets = &context.store.shapes[entry.key.shape].pod_sets;
    // Under partial admission, a head that finds targets stops before it has tried its fewest pods.
    let preempts = context.store.objects.cluster_queue(entry.cluster_queue).preemption != Preemption::default();
    if preempts && sets.iter().any(|set| set.min_pods < set.pods) {
        return;
    }
    if let Some(request) = assignment.requests.iter().find(|request| sets[request.set].name == shortfall.set) {
        let (class, size) = PlacementClass::of(flavor, &sets[request.set], request.pods);
        queue.set_placeless(entry.key, class, size);
    }
}

/// The leading shapes of the queue that are sure to find no placement, up to `stop`. `key` is the queue's head.
pub fn placeless_prefix(
    context: &mut SchedulerContext,
    id: ClusterQueueId,
    key: &HeapKey,
    stop: Option<ShapeId>,
) -> InadmissiblePrefix {
    if may_reclaim_reserved(context, id) {
        return InadmissiblePrefix::default();
    }
    let (Store { scenario, objects, .. }, now) = (context.store, context.rt.now());
    context.cache.topology.begin_snapshot();
    let snapshot = Snapshot::new(scenario, objects, context.cache, now, context.shortcuts);
    let (usage, queue) = (lane_usage(objects, snapshot.local_usage, now), context.queues.queue_mut(id));
    let preemptor = Preemptor::new(snapshot, Head::new(context.store, id, key));
    let found = preemptor.without_candidates(queue.by_usage, |topology| {
        let topology = RefCell::new(topology);
        let may_place = |class: &PlacementClass, size: &FitSize| topology.borrow_mut().may_place(class, size);
        queue.inadmissible_prefix(PrefixBound::Topology(&may_place), key.workload, stop, &usage)
    });
    found.unwrap_or_default()
}

/// Whether another head of the tree may reserve quota in a cycle, and so make its queue a borrower from which this
/// queue's head reclaims when it is nominated again.
fn may_reclaim_reserved(context: &SchedulerContext, id: ClusterQueueId) -> bool {
    let reclaims = |id| context.store.objects.cluster_queue(id).preemption.reclaim_within_cohort;
    let reserves = |other| reclaims(other) != PreemptionPolicy::Any || context.queues.queue(other).preemptor.is_some();
    reclaims(id) != PreemptionPolicy::Never
        && context.queues.with_heads(context.cache.quota.root(id)).iter().any(|&other| other != id && reserves(other))
}
