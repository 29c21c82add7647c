//! The order in which fair sharing takes from the queues of a tree: down the tree by highest share
//! (`pkg/scheduler/preemption/fairsharing/ordering.go`).
//!
//! During a search only the shares above the last target change, and they fall. So each cohort's children are ranked once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::kueue::cache::{Candidate, CandidateOrder, NodeId, QuotaTree, Share};
use crate::model::ClusterQueueId;

/// At equal shares a cohort goes before a queue, and queues go by their first candidates.
type Tie = Reverse<Option<(bool, bool, CandidateOrder)>>;

pub struct Ranking {
    own: ClusterQueueId,
    cohorts: SmallVec<[(NodeId, Children); 1]>,
}

#[derive(Default)]
struct Children {
    /// Those whose candidates have not been looked at since their share last changed.
    unseen: BinaryHeap<(Share, NodeId)>,
    /// Those with the `highest` share that have a candidate, each with the queue that it is in.
    leaders: SmallVec<[(Tie, ClusterQueueId, NodeId); 1]>,
    highest: Share,
    last_taken: Option<NodeId>,
}

impl Ranking {
    /// For a head of that queue.
    pub fn new(own: ClusterQueueId) -> Ranking {
        Ranking { own, cohorts: SmallVec::new() }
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
            let parent = quota.node(child).parent;
            if let Some((_, children)) = self.cohorts.iter_mut().find(|(cohort, _)| Some(*cohort) == parent) {
                children.last_taken = Some(child);
            }
        }
        Some(queue)
    }

    /// `None` for a child that borrows nothing, unless the head's queue is in it.
    #[inline]
    fn entry(&self, quota: &QuotaTree, child: NodeId) -> Option<(Share, NodeId)> {
        let share = quota.share(child);
        let is_ours = || {
            child == self.own.into()
                || quota.node(child).height > 0 && quota.path_up(self.own).any(|ours| ours == child)
        };
        (share > Share::default() || is_ours() || quota.borrows_anything(child)).then_some((share, child))
    }

    fn best_under<'c>(
        &mut self,
        node: NodeId,
        quota: &QuotaTree,
        first_of: &mut impl FnMut(ClusterQueueId) -> Option<&'c Candidate>,
    ) -> Option<ClusterQueueId> {
        if let Some(queue) = quota.as_cluster_queue(node) {
            return first_of(queue).map(|_| queue);
        }
        let index = self.cohorts.iter().position(|(cohort, _)| *cohort == node).unwrap_or_else(|| {
            let mut unseen = Vec::with_capacity(quota.node(node).children.len());
            for &child in &quota.node(node).children {
                unseen.extend(self.entry(quota, child));
            }
            self.cohorts.push((node, Children { unseen: unseen.into(), ..Children::default() }));
            self.cohorts.len() - 1
        });
        if let Some(taken) = self.cohorts[index].1.last_taken.take() {
            let (again, children) = (self.entry(quota, taken), &mut self.cohorts[index].1);
            children.leaders.retain(|&mut (.., child)| child != taken);
            children.unseen.extend(again);
        }
        while let Some(child) = self.cohorts[index].1.next_unseen() {
            let leader = match quota.as_cluster_queue(child) {
                Some(queue) => {
                    first_of(queue).map(|first| (Some((first.order.staying, queue == self.own, first.order)), queue))
                }
                None => self.best_under(child, quota, first_of).map(|queue| (None, queue)),
            };
            self.cohorts[index].1.leaders.extend(leader.map(|(tie, queue)| (Reverse(tie), queue, child)));
        }
        self.cohorts[index].1.leaders.iter().max().map(|&(_, queue, _)| queue)
    }
}

impl Children {
    /// The next that could be a leader.
    fn next_unseen(&mut self) -> Option<NodeId> {
        self.unseen.peek().filter(|&&(share, _)| self.leaders.is_empty() || share == self.highest)?;
        let (share, child) = self.unseen.pop()?;
        self.highest = share;
        Some(child)
    }
}
