//! Preemption with fair sharing: take from whoever has the highest share, while that is fair.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::candidates::Candidates;
use super::{Need, Target};
use crate::kueue::holders::Holder;
use crate::kueue::quota::NodeId;
use crate::kueue::scheduler::nominate::Nominator;
use crate::model::{ClusterQueueId, Eviction, FairStrategy};

/// The first holder of each queue that the first strategy passed over.
type PassedOver<'a> = FxHashMap<ClusterQueueId, &'a Holder>;

impl<'a> Nominator<'a> {
    pub(super) fn fair_targets(&mut self, need: Need, strategies: &[FairStrategy]) -> Vec<Target<'a>> {
        let own = self.head.cluster_queue;
        let (mut pools, mut targets) = (FxHashMap::default(), Vec::new());
        self.gather(self.quota.root(own), need, &mut pools);
        if pools.is_empty() {
            return targets;
        }
        // Shares count the head as if it were admitted.
        self.quota.add(own, need.usage);
        let mut passed_over = PassedOver::default();
        let enough = self.first_strategy(need, strategies[0], pools, &mut passed_over, &mut targets)
            || strategies.len() > 1 && self.second_strategy(need, passed_over, &mut targets);
        self.quota.remove(own, need.usage);
        self.conclude(&mut targets, enough, need, true);
        targets
    }

    fn gather(&self, node: NodeId, need: Need, pools: &mut FxHashMap<ClusterQueueId, Candidates<'a>>) {
        match self.quota.as_cluster_queue(node) {
            Some(queue) if queue == self.head.cluster_queue || self.quota.borrows(node, need.short) => {
                pools.extend(self.candidates(queue, need).map(|candidates| (queue, candidates)));
            }
            _ => self.quota.node(node).children.iter().for_each(|&child| self.gather(child, need, pools)),
        }
    }

    fn first_strategy(
        &mut self,
        need: Need,
        strategy: FairStrategy,
        mut pools: FxHashMap<ClusterQueueId, Candidates<'a>>,
        passed_over: &mut PassedOver<'a>,
        targets: &mut Vec<Target<'a>>,
    ) -> bool {
        let own = self.head.cluster_queue;
        let within_nominal =
            self.settings.gates.fair_sharing_preempt_within_nominal && !self.quota.borrows(own, need.short);
        while let Some(queue) = self.richest(self.quota.root(own), &|queue| pools.get(&queue).map(|pool| pool.first)) {
            let Some(mut pool) = pools.remove(&queue) else { break };
            let reason = match queue {
                _ if queue == own => Eviction::InClusterQueue,
                _ if within_nominal => Eviction::InCohortReclamation,
                _ if self.seek_fair_victim(&mut pool, need, strategy, passed_over) => Eviction::InCohortFairSharing,
                _ => continue,
            };
            if self.take((pool.first, reason), need, targets) {
                return true;
            }
            if self.advance(&mut pool, need) {
                pools.insert(queue, pool);
            }
        }
        false
    }

    /// Moves on to the first candidate that the strategy allows. Returns false if there is none.
    fn seek_fair_victim(
        &mut self,
        pool: &mut Candidates<'a>,
        need: Need,
        strategy: FairStrategy,
        passed_over: &mut PassedOver<'a>,
    ) -> bool {
        let (ours, theirs) = self.sides(pool.cluster_queue);
        let (our_share, initial_share) = (self.quota.share(ours), self.quota.share(theirs));
        loop {
            let is_fair = match strategy {
                FairStrategy::LessThanInitialShare => our_share < initial_share,
                FairStrategy::LessThanOrEqualToFinalShare => {
                    self.lift(pool.first);
                    let final_share = self.quota.share(theirs);
                    self.restore(pool.first);
                    our_share <= final_share
                }
            };
            if is_fair {
                return true;
            }
            passed_over.entry(pool.cluster_queue).or_insert(pool.first);
            // No victim leaves them a higher share than they have.
            if our_share > initial_share || !self.advance(pool, need) {
                return false;
            }
        }
    }

    /// Always `LessThanInitialShare`, and one victim a queue at most.
    fn second_strategy(&mut self, need: Need, mut passed_over: PassedOver<'a>, targets: &mut Vec<Target<'a>>) -> bool {
        let root = self.quota.root(self.head.cluster_queue);
        while let Some(queue) = self.richest(root, &|queue| passed_over.get(&queue).copied()) {
            let Some(holder) = passed_over.remove(&queue) else { break };
            let (ours, theirs) = self.sides(queue);
            if self.quota.share(ours) < self.quota.share(theirs)
                && self.take((holder, Eviction::InCohortFairSharing), need, targets)
            {
                return true;
            }
        }
        false
    }

    /// Lifts a target. Returns whether the head now fits.
    fn take(&mut self, target: Target<'a>, need: Need, targets: &mut Vec<Target<'a>>) -> bool {
        self.lift(target.0);
        targets.push(target);
        self.quota.remove(self.head.cluster_queue, need.usage);
        let enough = self.has_room(need, true);
        self.quota.add(self.head.cluster_queue, need.usage);
        enough
    }

    /// The two children of the lowest common cohort that hold the head's queue and the other.
    fn sides(&self, other: ClusterQueueId) -> (NodeId, NodeId) {
        let sibling = |theirs: NodeId| {
            let parent = self.quota.node(theirs).parent;
            self.quota.path_up(self.head.cluster_queue).find(|&ours| self.quota.node(ours).parent == parent)
        };
        self.quota.path_up(other).find_map(|theirs| Some((sibling(theirs)?, theirs))).expect("both are in one tree")
    }

    /// The queue to take from next: down the tree by highest share, among those with a candidate.
    fn richest(
        &self,
        node: NodeId,
        first_of: &impl Fn(ClusterQueueId) -> Option<&'a Holder>,
    ) -> Option<ClusterQueueId> {
        if let Some(queue) = self.quota.as_cluster_queue(node) {
            return first_of(queue).map(|_| queue);
        }
        let own = self.head.cluster_queue;
        let offers = self.quota.node(node).children.iter().filter_map(|&child| {
            let queue = self.richest(child, first_of)?;
            let is_eligible = self.quota.borrows_anything(child) || self.quota.path_up(own).any(|ours| ours == child);
            // At equal shares a cohort goes before a queue, and queues go by their first candidates.
            let as_queue = first_of(queue).filter(|_| child == queue.into());
            let tie = Reverse(as_queue.map(|first| (first.order.staying, queue == own, first.order)));
            is_eligible.then(|| (self.quota.share(child), tie, queue))
        });
        offers.max().map(|(.., queue)| queue)
    }
}
