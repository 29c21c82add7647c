//! Preemption with fair sharing: take from whoever has the highest share, while that is fair
//! (`pkg/scheduler/preemption/fairsharing`).

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::candidates::Candidates;
use super::ranking::Ranking;
use super::{PreemptionNeed, PreemptionTarget, Preemptor};
use crate::kueue::Shortcuts;
use crate::kueue::cache::{Candidate, QuotaNodeId, Share};
use crate::model::{Admission, Amount, ClusterQueueId, Eviction, FairStrategy, FlavorResource};

/// The first candidate of each queue that the first strategy passed over.
type PassedOver<'a> = FxHashMap<ClusterQueueId, &'a Candidate>;

/// What is left of the candidates of each queue that has been looked at. Most searches look at few.
type CandidatePools<'a> = FxHashMap<ClusterQueueId, Option<Candidates<'a>>>;

impl<'a> Preemptor<'a, '_> {
    pub(super) fn fair_targets(
        &mut self,
        need: PreemptionNeed,
        strategies: &[FairStrategy],
    ) -> Vec<PreemptionTarget<'a>> {
        let (own, mut targets) = (self.head.cluster_queue, Vec::new());
        // Shares count the head as if it were admitted.
        self.snapshot.quota.add(own, need.usage);
        let mut passed_over = PassedOver::default();
        let enough = self.first_strategy(need, strategies[0], &mut passed_over, &mut targets)
            || strategies.len() > 1 && !passed_over.is_empty() && self.second_strategy(need, passed_over, &mut targets);
        self.snapshot.quota.remove(own, need.usage);
        self.fill_back_workloads(&mut targets, enough, need, true);
        targets
    }

    /// The queue's next candidate. A queue other than the head's has candidates only if it borrowed what the head lacks
    /// when the search began.
    fn first_in(
        &self,
        pools: &mut CandidatePools<'a>,
        queue: ClusterQueueId,
        need: PreemptionNeed,
    ) -> Option<&'a Candidate> {
        let is_open = || queue == self.head.cluster_queue || self.snapshot.quota.borrows(queue, need.short);
        let pool = pools.entry(queue).or_insert_with(|| is_open().then(|| self.candidates(queue, need)).flatten());
        pool.as_ref().map(|pool| pool.first)
    }

    fn first_strategy(
        &mut self,
        need: PreemptionNeed,
        strategy: FairStrategy,
        passed_over: &mut PassedOver<'a>,
        targets: &mut Vec<PreemptionTarget<'a>>,
    ) -> bool {
        let (own, mut pools) = (self.head.cluster_queue, CandidatePools::with_capacity_and_hasher(7, FxBuildHasher));
        let mut ranking = Ranking::new(own);
        let within_nominal = self.snapshot.settings.gates.fair_sharing_preempt_within_nominal
            && !self.snapshot.quota.borrows(own, need.short);
        while let Some(queue) = ranking.next(self.snapshot.quota, &mut |queue| self.first_in(&mut pools, queue, need)) {
            let Some(mut pool) = pools.insert(queue, None).flatten() else { break };
            let reason = match queue {
                _ if queue == own => Eviction::InClusterQueue,
                _ if within_nominal => Eviction::InCohortReclamation,
                _ if self.outweighs_the_rest(queue) && self.first_in(&mut pools, own, need).is_none() => break,
                _ if self.seek_fair_victim(&mut pool, need, strategy, passed_over) => Eviction::InCohortFairSharing,
                _ => continue,
            };
            if self.take((pool.first, reason), need, targets) {
                return true;
            }
            if self.advance(&mut pool, need) {
                pools.insert(queue, Some(pool));
            }
        }
        false
    }

    /// Moves on to the first candidate that the strategy allows. Returns false if there is none.
    fn seek_fair_victim(
        &mut self,
        pool: &mut Candidates<'a>,
        need: PreemptionNeed,
        strategy: FairStrategy,
        passed_over: &mut PassedOver<'a>,
    ) -> bool {
        let (ours, theirs) = self.sides(pool.cluster_queue);
        let (our_share, initial_share) = (self.snapshot.quota.share(ours), self.snapshot.quota.share(theirs));
        let (queue, mut too_large) = (pool.cluster_queue, SmallVec::<[&Arc<Admission>; 8]>::new());
        let least = &self.snapshot.admitted.using(queue, need.short).least;
        loop {
            let admission = &pool.first.admission;
            let is_fair = match strategy {
                FairStrategy::LessThanInitialShare => our_share < initial_share,
                // Workloads of one shape share their admission, and so the answer.
                _ if too_large.iter().any(|each| Arc::ptr_eq(each, admission)) => false,
                FairStrategy::LessThanOrEqualToFinalShare => {
                    our_share <= self.share_without(theirs, queue, &admission.usage)
                }
            };
            if is_fair {
                return true;
            }
            if too_large.is_empty() {
                passed_over.entry(queue).or_insert(pool.first);
                // No victim leaves the other side a higher share than the smallest possible victim would.
                let must_fail = strategy == FairStrategy::LessThanInitialShare
                    || our_share > self.share_without(theirs, queue, least);
                if must_fail && self.snapshot.shortcuts == Shortcuts::All {
                    return false;
                }
            }
            if too_large.len() < too_large.inline_size() && !too_large.iter().any(|each| Arc::ptr_eq(each, admission)) {
                too_large.push(admission);
            }
            if !self.advance(pool, need) {
                return false;
            }
        }
    }

    /// The share that `side` would have if `queue`, which is under it, gave `usage` back.
    fn share_without(&mut self, side: QuotaNodeId, queue: ClusterQueueId, usage: &[(FlavorResource, Amount)]) -> Share {
        let quota = &mut *self.snapshot.quota;
        if side == queue.into() {
            return quota.share_with(side, usage, -1);
        }
        quota.remove(queue, usage);
        let share = quota.share(side);
        quota.add(queue, usage);
        share
    }

    /// The second strategy is always `LessThanInitialShare`, and takes at most one victim from each queue.
    fn second_strategy(
        &mut self,
        need: PreemptionNeed,
        mut passed_over: PassedOver<'a>,
        targets: &mut Vec<PreemptionTarget<'a>>,
    ) -> bool {
        let mut ranking = match self.snapshot.shortcuts {
            Shortcuts::All => Ranking::among(self.head.cluster_queue, passed_over.keys().copied(), self.snapshot.quota),
            #[cfg(test)]
            Shortcuts::None => Ranking::new(self.head.cluster_queue),
        };
        while let Some(queue) = ranking.next(self.snapshot.quota, &mut |queue| passed_over.get(&queue).copied()) {
            let Some(candidate) = passed_over.remove(&queue) else { break };
            if self.outweighs_the_rest(queue) {
                break;
            }
            let (ours, theirs) = self.sides(queue);
            if self.snapshot.quota.share(ours) < self.snapshot.quota.share(theirs)
                && self.take((candidate, Eviction::InCohortFairSharing), need, targets)
            {
                return true;
            }
        }
        false
    }

    /// Adds a target and removes its usage from the snapshot. Returns whether the head then fits.
    fn take(
        &mut self,
        target: PreemptionTarget<'a>,
        need: PreemptionNeed,
        targets: &mut Vec<PreemptionTarget<'a>>,
    ) -> bool {
        self.lift(target.0, need);
        targets.push(target);
        self.snapshot.quota.remove(self.head.cluster_queue, need.usage);
        let enough = self.has_room(need, true);
        self.snapshot.quota.add(self.head.cluster_queue, need.usage);
        enough
    }

    /// The two children of the lowest common cohort: the one above the head's queue, and the one above `other`.
    fn sides(&self, other: ClusterQueueId) -> (QuotaNodeId, QuotaNodeId) {
        let sibling = |theirs: QuotaNodeId| {
            let parent = self.snapshot.quota.node(theirs).parent;
            self.snapshot
                .quota
                .path_up(self.head.cluster_queue)
                .find(|&ours| self.snapshot.quota.node(ours).parent == parent)
        };
        self.snapshot
            .quota
            .path_up(other)
            .find_map(|theirs| Some((sibling(theirs)?, theirs)))
            .expect("both are in one tree")
    }

    /// Whether the head's queue is a child of the root and has a higher share than the side of `highest`, the
    /// highest-ranked queue left. Unless a target in its own queue lowers that share, the head can preempt nobody.
    fn outweighs_the_rest(&self, highest: ClusterQueueId) -> bool {
        let (quota, own) = (&*self.snapshot.quota, self.head.cluster_queue);
        self.snapshot.shortcuts == Shortcuts::All
            && quota.node(own).parent == Some(quota.root(own))
            && quota.share(own.into()) > quota.share(self.sides(highest).1)
    }
}
