//! Preemption without fair sharing (`pkg/scheduler/preemption/classical`).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::candidates::Candidates;
use super::{PreemptionNeed, PreemptionTarget, Preemptor};
use crate::kueue::cache::{Candidate, QuotaNodeId};
use crate::model::{Amount, Eviction, PreemptionPolicy};

/// The head's claim on a candidate's quota, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// The head fits in the quota of a subtree that the candidate is outside of.
    Owed,
    /// The head would borrow at the level where its queue meets the candidate's.
    Outranked,
    OwnQueue,
}

/// One queue's candidates, and the head's claim on them.
struct CandidateSource<'a> {
    candidates: Candidates<'a>,
    claim: Claim,
    /// The lowest common ancestor of the candidates' queue and the head's queue.
    meeting: QuotaNodeId,
}

impl<'a> Preemptor<'a, '_> {
    pub(super) fn classical_targets(&mut self, need: PreemptionNeed) -> Vec<PreemptionTarget<'a>> {
        let own = self.head.cluster_queue;
        let preempts_to_borrow = self.head.spec.preemption.borrow_up_to_priority.is_some();
        let at_nominal = need.short.iter().any(|&key| self.snapshot.quota.cell(own, key).borrows_with(Amount(1)));
        let must_borrow = at_nominal && !preempts_to_borrow;
        let mut sources = self.sources_in_cohort(need, must_borrow);
        let passes: &[bool] = if sources.is_empty() || must_borrow {
            &[true]
        } else if !preempts_to_borrow && sources.iter().all(|source| source.claim != Claim::Owed) {
            &[false, true]
        } else {
            &[true, false]
        };
        let mut targets = Vec::new();
        for (pass, &may_borrow) in passes.iter().enumerate() {
            if pass > 0 {
                sources = self.sources_in_cohort(need, must_borrow);
            }
            let in_own_queue = self.candidates(own, need);
            sources.extend(in_own_queue.map(|candidates| CandidateSource {
                candidates,
                claim: Claim::OwnQueue,
                meeting: own.into(),
            }));
            let enough = self.lift_until_room(&mut sources, need, may_borrow, &mut targets);
            self.fill_back_workloads(&mut targets, enough, need, may_borrow);
            if enough {
                break;
            }
        }
        targets
    }

    /// The other queues that borrow what the head lacks, level by level up its tree.
    fn sources_in_cohort(&self, need: PreemptionNeed, only_owed: bool) -> Vec<CandidateSource<'a>> {
        let mut sources = Vec::new();
        if self.head.spec.preemption.reclaim_within_cohort == PreemptionPolicy::Never {
            return sources;
        }
        let (mut below, mut claim) = (QuotaNodeId::from(self.head.cluster_queue), Claim::Outranked);
        let mut unmet: SmallVec<[_; 4]> = SmallVec::from_slice(need.usage);
        while let Some(meeting) = self.snapshot.quota.node(below).parent {
            if unmet.iter().all(|&(key, amount)| !self.snapshot.quota.cell(below, key).borrows_with(amount)) {
                claim = Claim::Owed;
            }
            for (key, amount) in &mut unmet {
                *amount = (*amount - self.snapshot.quota.cell(below, *key).kept_free()).at_least_zero();
            }
            if claim == Claim::Owed || !only_owed {
                sources.reserve(self.snapshot.quota.node(meeting).children.len());
                for &child in self.snapshot.quota.node(meeting).children.iter().filter(|&&child| child != below) {
                    self.visit_borrowers(child, need, &mut |candidates| {
                        sources.push(CandidateSource { candidates, claim, meeting })
                    });
                }
            }
            below = meeting;
        }
        sources
    }

    fn visit_borrowers(&self, node: QuotaNodeId, need: PreemptionNeed, found: &mut impl FnMut(Candidates<'a>)) {
        if self.snapshot.quota.borrows(node, need.short) {
            match self.snapshot.quota.as_cluster_queue(node) {
                Some(queue) => self.candidates(queue, need).into_iter().for_each(found),
                None => self
                    .snapshot
                    .quota
                    .node(node)
                    .children
                    .iter()
                    .for_each(|&child| self.visit_borrowers(child, need, found)),
            }
        }
    }

    /// Takes targets in preemption order, removing their usage, until the head fits. Returns whether it fits.
    fn lift_until_room(
        &mut self,
        sources: &mut [CandidateSource<'a>],
        need: PreemptionNeed,
        may_borrow: bool,
        targets: &mut Vec<PreemptionTarget<'a>>,
    ) -> bool {
        let place = |(index, source): (usize, &CandidateSource)| {
            let order = source.candidates.first.order;
            let abridged = u128::from(order.not_evicted) << 127 | (source.claim as u128) << 125 | order.abridged();
            Reverse((abridged, order.uid, order.workload, index as u32))
        };
        let mut next: BinaryHeap<_> = sources.iter().enumerate().map(place).collect();
        while let Some(Reverse((.., index))) = next.pop() {
            let index = index as usize;
            let source = &mut sources[index];
            let mut path =
                self.snapshot.quota.path_up(source.candidates.cluster_queue).take_while(|&node| node != source.meeting);
            // Usage only falls from here on, so a queue that has stopped borrowing can be dropped.
            if !path.all(|node| self.snapshot.quota.borrows(node, need.short)) {
                continue;
            }
            drop(path);
            let candidate = source.candidates.first;
            if let Some(reason) = self.reason(candidate, source.claim, may_borrow) {
                self.lift(candidate, need);
                targets.push((candidate, reason));
                if self.has_room(need, may_borrow) {
                    return true;
                }
            }
            if self.advance(&mut source.candidates, need) {
                next.push(place((index, source)));
            }
        }
        false
    }

    /// The reason for the candidate's eviction. `None` if a head that would end up borrowing may not preempt it.
    fn reason(&self, candidate: &Candidate, claim: Claim, may_borrow: bool) -> Option<Eviction> {
        let priority = candidate.order.priority;
        let threshold = self.head.spec.preemption.borrow_up_to_priority;
        match claim {
            Claim::OwnQueue => Some(Eviction::InClusterQueue),
            Claim::Outranked
                if priority < self.head.shape.priority && threshold.is_some_and(|most| priority <= most) =>
            {
                Some(Eviction::InCohortReclaimWhileBorrowing)
            }
            Claim::Outranked if may_borrow => None,
            Claim::Outranked | Claim::Owed => Some(Eviction::InCohortReclamation),
        }
    }
}
