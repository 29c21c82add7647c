//! The holders of one ClusterQueue that a head's policy lets it preempt, in order.

use std::collections::btree_map;
use std::vec;

use super::Need;
use crate::kueue::holders::{Holder, VictimOrder};
use crate::kueue::scheduler::nominate::Nominator;
use crate::model::{ClusterQueueId, PreemptionPolicy, Span};

/// With `SchedulerTimestampPreemptionBuffer`, how much newer an equal must be.
const TIMESTAMP_BUFFER: Span = Span::MINUTE.times(5);

/// Found one at a time, since a search usually ends after a few.
pub struct Candidates<'a> {
    pub cluster_queue: ClusterQueueId,
    pub first: &'a Holder,
    policy: PreemptionPolicy,
    rest: Rest<'a>,
}

enum Rest<'a> {
    InOrder(btree_map::Values<'a, VictimOrder, Holder>),
    /// Admission fair sharing takes from the LocalQueue with most usage first.
    ByUsage(vec::IntoIter<&'a Holder>),
}

impl<'a> Nominator<'a> {
    /// `None` if the queue has none.
    pub(super) fn candidates(&self, cluster_queue: ClusterQueueId, need: Need) -> Option<Candidates<'a>> {
        let rules = self.head.spec.preemption;
        let policy = if cluster_queue == self.head.cluster_queue {
            rules.within_cluster_queue
        } else {
            rules.reclaim_within_cohort
        };
        let holders = &self.holders.by_queue[cluster_queue];
        // Kueue's snapshot leaves inactive queues out.
        if policy == PreemptionPolicy::Never || holders.is_empty() || !self.objects.active[cluster_queue] {
            return None;
        }
        let mut rest = Rest::InOrder(holders.values());
        if self.ledger.is_on() && self.objects.cluster_queue(cluster_queue).usage_based {
            let usage = |queue| self.ledger.usage(queue, self.objects.local_weight(queue), self.now).to_bits();
            let mut sorted: Vec<_> = holders.values().collect();
            sorted.sort_by_cached_key(|holder| (holder.order.staying, !usage(holder.local_queue)));
            rest = Rest::ByUsage(sorted.into_iter());
        }
        let first = self.next_candidate(&mut rest, policy, need)?;
        Some(Candidates { cluster_queue, first, policy, rest })
    }

    /// Moves `first` on. Returns false if there is no more.
    pub(super) fn advance(&self, candidates: &mut Candidates<'a>, need: Need) -> bool {
        self.next_candidate(&mut candidates.rest, candidates.policy, need).map(|next| candidates.first = next).is_some()
    }

    fn next_candidate(&self, rest: &mut Rest<'a>, policy: PreemptionPolicy, need: Need) -> Option<&'a Holder> {
        let priority = self.head.shape.priority;
        let margin =
            if self.settings.gates.scheduler_timestamp_preemption_buffer { TIMESTAMP_BUFFER } else { Span::ZERO };
        let in_reach = |holder: &Holder| match policy {
            PreemptionPolicy::Never => false,
            PreemptionPolicy::LowerPriority => holder.order.priority < priority,
            PreemptionPolicy::LowerOrNewerEqualPriority => holder.order.priority <= priority,
            PreemptionPolicy::Any => true,
        };
        let is_candidate = |holder: &&Holder| {
            let is_protected_equal =
                holder.order.priority == priority && holder.queue_time <= self.head.queue_time + margin;
            in_reach(holder)
                && (policy == PreemptionPolicy::Any || !is_protected_equal)
                && holder.admission.usage.iter().any(|(key, _)| need.short.contains(key))
        };
        match rest {
            Rest::InOrder(holders) => {
                holders.take_while(|holder| !holder.order.staying || in_reach(holder)).find(is_candidate)
            }
            Rest::ByUsage(holders) => holders.find(is_candidate),
        }
    }
}
