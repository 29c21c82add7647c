//! The order in which fair sharing takes from the queues of a tree: down the tree by highest share
//! (`pkg/scheduler/preemption/fairsharing/ordering.go`).
//!
//! During a search only the shares above the last target change, and they fall. So each cohort's children are ranked
//! once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::kueue::cache::{Candidate, CandidateOrder, QuotaNodeId, QuotaTree, Share};
use crate::model::ClusterQueueId;

/// At equal shares a cohort goes before a queue, and queues go by their first candidates.
type Tie = Reverse<Option<(bool, bool, CandidateOrder)>>;

pub struct Ranking {
    own: ClusterQueueId,
    cohorts: SmallVec<[(QuotaNodeId, Children); 1]>,
}

/// The ranking of one cohort's children.
#[derive(Default)]
struct Children {
    /// The children whose candidates have not been looked at since their share last changed.
    unseen: BinaryHeap<(Share, QuotaNodeId)>,
    /// The children with the `highest` share that have a candidate, each with the queue that holds the candidate.
    leaders: SmallVec<[(Tie, ClusterQueueId, QuotaNodeId); 4]>,
    highest: Share,
    /// The child under which the last queue was chosen. Its share may have fallen, so it is ranked again.
    last_taken: Option<QuotaNodeId>,
}

impl Ranking {
    /// A ranking for a head of the queue `own`.
    pub fn new(own: ClusterQueueId) -> Ranking {
        Ranking { own, cohorts: SmallVec::new() }
    }

    /// A ranking for when only `queues` have candidates, which avoids computing the shares of the other queues.
    pub fn among(own: ClusterQueueId, queues: impl Iterator<Item = ClusterQueueId>, quota: &QuotaTree) -> Ranking {
        let mut ranking = Ranking::new(own);
        for queue in queues {
            for (child, cohort) in quota.path_up(queue).zip(quota.path_up(queue).skip(1)) {
                let known = ranking.index_of(cohort);
                let index = known.unwrap_or_else(|| ranking.add(cohort, BinaryHeap::new()));
                ranking.enter(index, quota, child);
                // The ancestors of a known cohort have been entered already.
                if known.is_some() {
                    break;
                }
            }
        }
        ranking
    }

    fn index_of(&self, cohort: QuotaNodeId) -> Option<usize> {
        self.cohorts.iter().position(|(each, _)| *each == cohort)
    }

    fn add(&mut self, cohort: QuotaNodeId, unseen: BinaryHeap<(Share, QuotaNodeId)>) -> usize {
        self.cohorts.push((cohort, Children { unseen, ..Children::default() }));
        self.cohorts.len() - 1
    }

    /// Puts a child among the unseen of the cohort at that index.
    fn enter(&mut self, index: usize, quota: &QuotaTree, child: QuotaNodeId) {
        if let Some(entry) = self.entry(quota, child) {
            self.cohorts[index].1.unseen.push(entry);
        }
    }

    /// The queue to take from next, among those that `first_of` finds a candidate in. Between two calls, only the queue
    /// that was last given may lose candidates or usage.
    pub fn next<'c>(
        &mut self,
        quota: &QuotaTree,
        first_of: &mut impl FnMut(ClusterQueueId) -> Option<&'c Candidate>,
    ) -> Option<ClusterQueueId> {
        let queue = self.best_under(quota.root(self.own), quota, first_of)?;
        for child in quota.path_up(queue) {
            if let Some(index) = quota.node(child).parent.and_then(|parent| self.index_of(parent)) {
                self.cohorts[index].1.last_taken = Some(child);
            }
        }
        Some(queue)
    }

    /// `None` for a child that borrows nothing, unless the head's queue is in it.
    #[inline]
    fn entry(&self, quota: &QuotaTree, child: QuotaNodeId) -> Option<(Share, QuotaNodeId)> {
        let share = quota.share(child);
        let is_ours = || {
            child == self.own.into()
                || quota.node(child).height > 0 && quota.path_up(self.own).any(|ours| ours == child)
        };
        (share > Share::default() || is_ours() || quota.borrows_anything(child)).then_some((share, child))
    }

    fn best_under<'c>(
        &mut self,
        node: QuotaNodeId,
        quota: &QuotaTree,
        first_of: &mut impl FnMut(ClusterQueueId) -> Option<&'c Candidate>,
    ) -> Option<ClusterQueueId> {
        if let Some(queue) = quota.as_cluster_queue(node) {
            return first_of(queue).map(|_| queue);
        }
        let index = self.index_of(node).unwrap_or_else(|| {
            let mut unseen = Vec::with_capacity(quota.node(node).children.len());
            unseen.extend(quota.node(node).children.iter().filter_map(|&child| self.entry(quota, child)));
            self.add(node, unseen.into())
        });
        if let Some(taken) = self.cohorts[index].1.last_taken.take() {
            self.cohorts[index].1.leaders.retain(|&mut (.., child)| child != taken);
            self.enter(index, quota, taken);
        }
        while let Some(child) = self.cohorts[index].1.next_unseen() {
            let leader = match quota.as_cluster_queue(child) {
                Some(queue) => first_of(queue)
                    .map(|first| (Some((first.order.not_evicted, queue == self.own, first.order)), queue)),
                None => self.best_under(child, quota, first_of).map(|queue| (None, queue)),
            };
            if let Some((tie, queue)) = leader {
                self.cohorts[index].1.leaders.push((Reverse(tie), queue, child));
            }
        }
        self.cohorts[index].1.leaders.iter().max().map(|&(_, queue, _)| queue)
    }
}

impl Children {
    /// Takes the next unseen child, unless its share is lower than the leaders'.
    fn next_unseen(&mut self) -> Option<QuotaNodeId> {
        self.unseen.peek().filter(|&&(share, _)| self.leaders.is_empty() || share == self.highest)?;
        let (share, child) = self.unseen.pop()?;
        self.highest = share;
        Some(child)
    }
}
