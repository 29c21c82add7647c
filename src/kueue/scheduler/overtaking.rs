//! Reports when the order of a queue or a cohort puts another workload before the workload that `explain` is about.

use super::assignment::Assignment;
use super::context::SchedulerContext;
use super::entry::{Entry, Nomination};
use super::nominate::Nominator;
use super::order::fair_rank;
use super::snapshot::lane_usage;
use crate::kueue::queue::HeapKey;
use crate::model::{ClusterQueueId, Decisions, Note, Precedence};

/// Sends `Note::Overtaken` if `first` overtakes the workload that is being explained. Call when `first` is about to be
/// admitted with `assignment`, or stays the head of a StrictFIFO queue.
#[inline]
pub fn note_if_overtaken(context: &mut SchedulerContext, first: &Entry, assignment: &Assignment) {
    let Decisions::About(job) = context.rt.wants().decisions else { return };
    let Some(workload) = context.store.ids.newest(job) else { return };
    let Some((queue, key)) = context.queues.place_of(workload) else { return };
    if workload == first.key.workload || context.cache.quota.root(queue) != first.root {
        return;
    }
    let created = |id| context.store.workloads[id].created;
    let is_later = created(first.key.workload) > created(workload);
    if !is_later && first.key.priority <= key.priority {
        return;
    }
    let is_same_queue = queue == first.cluster_queue;
    let mut own = Nomination::default();
    // Under StrictFIFO the order holds a workload back whether or not it fits.
    if !(is_same_queue && context.queues.queue(queue).strict) {
        let (snapshot, head, _) = context.look_at(queue, &key);
        Nominator::new(snapshot, head).nominate(&[], &mut own);
        let fits = own.assignment.no_fit.is_none() || !own.targets.is_empty();
        let is_shared = |(key, _): &(_, _)| assignment.usage.iter().any(|(each, _)| each == key);
        if !fits || !own.assignment.usage.iter().any(is_shared) {
            return;
        }
    }
    let ranks = if is_same_queue {
        ranks_in_queue(context, queue, &first.key, &key)
    } else {
        ranks_in_cohort(context, (first.cluster_queue, assignment), (queue, &own.assignment))
    };
    let last = [
        (first.key.priority.cmp(&key.priority), Precedence::Priority),
        (first.key.time.cmp(&key.time), Precedence::Timestamp),
    ];
    if let Some((order, reason)) = ranks.into_iter().chain(last).find(|(order, _)| order.is_ne())
        && order.is_lt()
    {
        context.rt.note(Note::Overtaken { workload: job, by: first.key.workload.job, reason });
    }
}

/// The comparisons that come before priority, in their order. `Less` puts the first workload first.
type Ranks = Vec<(std::cmp::Ordering, Precedence)>;

fn ranks_in_queue(context: &SchedulerContext, queue: ClusterQueueId, first: &HeapKey, second: &HeapKey) -> Ranks {
    if !context.queues.queue(queue).by_usage {
        return Ranks::new();
    }
    let usage = lane_usage(&context.store.objects, &context.cache.local_usage, context.rt.now());
    vec![(usage(first.lane).cmp(&usage(second.lane)), Precedence::Usage)]
}

fn ranks_in_cohort(
    context: &mut SchedulerContext,
    first: (ClusterQueueId, &Assignment),
    second: (ClusterQueueId, &Assignment),
) -> Ranks {
    let (settings, quota) = (&context.store.scenario.settings, &mut context.cache.quota);
    if settings.fair_sharing.is_none() {
        return vec![(first.1.borrowing.cmp(&second.1.borrowing), Precedence::Borrowing)];
    }
    // Two heads are compared at their lowest common cohort, each by the share of its own branch.
    let [first, second] = [(first, second.0), (second, first.0)].map(|((queue, assignment), other)| {
        let apart = quota.path_up(queue).take_while(|&node| !quota.path_up(other).any(|each| each == node));
        let branch = apart.last().unwrap_or(queue.into());
        fair_rank(settings, quota, queue, &assignment.usage, branch)
    });
    vec![(first.0.cmp(&second.0), Precedence::Borrowing), (first.1.cmp(&second.1), Precedence::Share)]
}
