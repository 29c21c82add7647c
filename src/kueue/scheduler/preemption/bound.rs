//! An upper bound on the quota that a head could get by any preemption, which costs far less than a search for targets.
//!
//! For example, without fair sharing or `borrowWithinCohort`, a queue in a flat cohort has a nominal quota of 10 GPUs
//! and uses 6, and nothing is free. Its head can reclaim at most 10 - 6 = 4, and may preempt one 2-GPU workload of its
//! own queue. The bound is 6, so no search is made for a head that needs 8. A head that needs 5 gets the full search.
//!
//! That is safe because the bound is never too low. It counts every candidate in the head's queue as preempted. And the
//! first target outside that queue is allowed only if the head, with its own queue's targets gone, stays within the
//! quota of some subtree that it is in or, under fair sharing, within the highest share beside that subtree. With
//! `borrowWithinCohort`, what can be taken from other queues is treated as unlimited.

use super::{PreemptionNeed, Preemptor};
use crate::engine::{FitSize, within};
use crate::kueue::cache::{Candidate, QuotaCell, TopologyCache};
use crate::kueue::queue::{FlavorChoice, QuotaBound};
use crate::model::{Amount, FlavorResource, PreemptionPolicy, ResourceId};

/// What a head could get of each indexed resource in one flavor.
struct PreemptionBound {
    size: FitSize,
    ceiling: FitSize,
}

impl PreemptionBound {
    #[inline]
    fn add(&mut self, offer: &FlavorChoice, candidate: &Candidate) {
        for (size, key) in self.size.iter_mut().zip(offer.keys) {
            if let Some(key) = key {
                *size = size.saturating_add(candidate.admission.usage_of(key).0);
            }
        }
    }

    fn most(&self) -> FitSize {
        std::array::from_fn(|dimension| self.size[dimension].min(self.ceiling[dimension]))
    }
}

impl<'a> Preemptor<'a, '_> {
    /// False if a search is sure to find no targets.
    pub(super) fn is_within_reach(&self, need: PreemptionNeed) -> bool {
        let mut short = need.usage.iter().filter(|(key, _)| need.short.contains(key));
        short.all(|&(key, amount)| self.may_reach(self.snapshot.quota.cell(self.head.cluster_queue, key), key, amount))
    }

    /// False if no preemption can get the head this much of `key`, whose cell in the head's queue is `cell`.
    #[inline]
    pub fn may_reach(&self, cell: &QuotaCell, key: FlavorResource, amount: Amount) -> bool {
        let mut missing = amount - self.reach_beyond_own_targets(cell, key.resource);
        missing <= Amount::ZERO
            || self.preempts_its_own()
                && self.own_candidates(&[key]).any(|candidate| {
                    missing -= candidate.admission.usage_of(key);
                    missing <= Amount::ZERO
                })
    }

    /// The most that the head, or any workload behind it, could get. `None` if that may be enough for `least`, the
    /// head's smallest request.
    ///
    /// In a queue ordered `by_usage`, a workload behind the head may have a higher priority, so all of the queue's
    /// usage counts as preemptible.
    #[inline]
    pub fn room(&self, offers: &[FlavorChoice], least: &FitSize, by_usage: bool) -> Option<QuotaBound> {
        let takes_all_own = by_usage && self.preempts_its_own();
        // One look at the whole queue can spare a look at each of its flavors.
        let takes_some_own =
            self.preempts_its_own() && !by_usage && (offers.len() == 1 || self.own_candidates(&[]).next().is_some());
        let mut room = QuotaBound::default();
        for offer in offers {
            let mut reach = PreemptionBound { size: [i64::MAX; _], ceiling: [i64::MAX; _] };
            for (dimension, key) in offer.keys.iter().enumerate() {
                let Some(key) = *key else { continue };
                let cell = self.snapshot.quota.cell(self.head.cluster_queue, key);
                let own = if takes_all_own { cell.used } else { Amount::ZERO };
                reach.size[dimension] = (self.reach_beyond_own_targets(cell, key.resource) + own).0;
                reach.ceiling[dimension] = cell.ceiling.0;
            }
            if within(least, &reach.most()) {
                return None;
            }
            if takes_some_own {
                let in_flavor = offer.flavor.and_then(|_| offer.keys.iter().find_map(|&key| key));
                let is_enough = self.own_candidates(in_flavor.as_slice()).any(|candidate| {
                    reach.add(offer, candidate);
                    within(least, &reach.most())
                });
                if is_enough {
                    return None;
                }
            }
            room.add(reach.most());
        }
        Some(room)
    }

    /// Calls `look` with the nodes as they would be without all that the head, or any workload behind it, may preempt.
    /// `None` if that may include workloads of other queues, or of a higher priority than the head's.
    pub fn without_candidates<T>(self, by_usage: bool, look: impl FnOnce(&mut TopologyCache) -> T) -> Option<T> {
        let (quota, own) = (&*self.snapshot.quota, self.head.cluster_queue);
        let mut steps_up = quota.path_up(own).zip(quota.path_up(own).skip(1));
        let may_reclaim = self.head.spec.preemption.reclaim_within_cohort != PreemptionPolicy::Never
            && steps_up.any(|(ours, cohort)| {
                quota.node(cohort).children.iter().any(|&child| child != ours && quota.borrows_anything(child))
            });
        drop(steps_up);
        if may_reclaim || by_usage && self.preempts_its_own() {
            return None;
        }
        let candidates: Vec<_> = if self.preempts_its_own() { self.own_candidates(&[]).collect() } else { Vec::new() };
        let topology = self.snapshot.topology;
        for candidate in &candidates {
            topology.add_in_snapshot(candidate.first_shape, &candidate.admission.topology, -1);
        }
        let seen = look(topology);
        for candidate in &candidates {
            topology.add_in_snapshot(candidate.first_shape, &candidate.admission.topology, 1);
        }
        Some(seen)
    }

    fn preempts_its_own(&self) -> bool {
        self.head.spec.preemption.within_cluster_queue != PreemptionPolicy::Never
    }

    /// The workloads of the head's queue that the head may preempt: at least all that use one of `keys`, or all if
    /// `keys` is empty.
    fn own_candidates(&self, keys: &[FlavorResource]) -> impl Iterator<Item = &'a Candidate> {
        let policy = self.head.spec.preemption.within_cluster_queue;
        let admitted = self.snapshot.admitted.using(self.head.cluster_queue, keys).candidates.values();
        let in_range = move |each: &&Candidate| !each.order.not_evicted || self.outranks(each, policy);
        admitted.take_while(in_range).filter(move |each| self.may_preempt(each, policy))
    }

    /// The most of a resource that the head could get without preempting in its own queue.
    #[inline]
    fn reach_beyond_own_targets<'t>(&'t self, mut cell: &'t QuotaCell, resource: ResourceId) -> Amount {
        let (quota, rules) = (&*self.snapshot.quota, &self.head.spec.preemption);
        let mut most = quota.available(cell);
        if rules.reclaim_within_cohort == PreemptionPolicy::Never {
            return most;
        }
        let (is_fair, mut kept_below) = (self.snapshot.settings.fair_sharing.is_some(), Amount::ZERO);
        while let Some(parent) = quota.above(cell) {
            let allowance = match (is_fair, rules.borrow_up_to_priority) {
                (true, _) => quota.borrowable_within_top_share(cell.node, resource),
                (false, Some(_)) => Amount::UNLIMITED,
                (false, None) => Amount::ZERO,
            };
            most = most.max(kept_below + cell.total - cell.used + allowance);
            (cell, kept_below) = (parent, kept_below + cell.kept_free());
        }
        most
    }
}
