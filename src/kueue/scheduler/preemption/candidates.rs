//! The workloads of one ClusterQueue that a head's policy lets it preempt, in order.

use std::collections::btree_map;
use std::vec;

use super::{PreemptionNeed, Preemptor};
use crate::kueue::cache::{Candidate, CandidateOrder};
use crate::model::{ClusterQueueId, PreemptionPolicy};

/// One queue's candidates, found one at a time, since a search usually ends after a few.
pub struct Candidates<'a> {
    pub cluster_queue: ClusterQueueId,
    pub first: &'a Candidate,
    policy: PreemptionPolicy,
    rest: RemainingCandidates<'a>,
}

enum RemainingCandidates<'a> {
    InOrder(btree_map::Values<'a, CandidateOrder, Candidate>),
    /// Admission fair sharing takes from the LocalQueue with most usage first.
    ByUsage(vec::IntoIter<&'a Candidate>),
}

impl<'a> Preemptor<'a, '_> {
    /// The queue's candidates for preemption by the head, or `None` if there are none.
    pub(super) fn candidates(&self, cluster_queue: ClusterQueueId, need: PreemptionNeed) -> Option<Candidates<'a>> {
        let rules = self.head.spec.preemption;
        let policy = if cluster_queue == self.head.cluster_queue {
            rules.within_cluster_queue
        } else {
            rules.reclaim_within_cohort
        };
        // Kueue's snapshot leaves inactive queues out.
        if policy == PreemptionPolicy::Never || !self.snapshot.objects.active[cluster_queue] {
            return None;
        }
        let admitted = &self.snapshot.admitted.using(cluster_queue, need.short).candidates;
        let mut rest = RemainingCandidates::InOrder(admitted.values());
        if self.snapshot.local_usage.is_on() && self.snapshot.objects.cluster_queue(cluster_queue).usage_based {
            let usage = |queue| self.snapshot.lane_usage(queue);
            let mut sorted: Vec<_> = admitted.values().collect();
            sorted.sort_by_cached_key(|candidate| (candidate.order.not_evicted, !usage(candidate.local_queue)));
            rest = RemainingCandidates::ByUsage(sorted.into_iter());
        }
        let first = self.next_candidate(&mut rest, policy, need)?;
        Some(Candidates { cluster_queue, first, policy, rest })
    }

    /// Moves `first` to the next candidate. Returns false if there is none.
    pub(super) fn advance(&self, candidates: &mut Candidates<'a>, need: PreemptionNeed) -> bool {
        self.next_candidate(&mut candidates.rest, candidates.policy, need).map(|next| candidates.first = next).is_some()
    }

    fn next_candidate(
        &self,
        rest: &mut RemainingCandidates<'a>,
        policy: PreemptionPolicy,
        need: PreemptionNeed,
    ) -> Option<&'a Candidate> {
        let is_candidate = |each: &&Candidate| {
            self.may_preempt(each, policy) && each.admission.usage.iter().any(|(key, _)| need.short.contains(key))
        };
        match rest {
            RemainingCandidates::InOrder(admitted) => {
                admitted.take_while(|each| !each.order.not_evicted || self.outranks(each, policy)).find(is_candidate)
            }
            RemainingCandidates::ByUsage(admitted) => admitted.find(is_candidate),
        }
    }
}
