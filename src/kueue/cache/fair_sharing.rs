//! Fair sharing's dominant resource share (`pkg/cache/scheduler/fair_sharing.go`).

use super::quota::{QuotaNodeId, QuotaTree};
use super::share::Share;
use crate::model::{Amount, FlavorResource, ResourceId, amount_of};

/// Below this amount, floats are exact enough that different amounts always give different shares.
const EXACT_BELOW: Amount = Amount(1 << 40);

fn ratio(borrowed: Amount, lendable: Amount) -> f64 {
    borrowed.0 as f64 * 1000.0 / lendable.0 as f64
}

impl QuotaTree {
    #[inline]
    pub fn share(&self, id: QuotaNodeId) -> Share {
        self.known[id].own.or_else(|| self.share_with(id, &[], 0))
    }

    /// The most of a resource that a node can borrow while its share lets it take from some sibling.
    pub fn borrowable_within_top_share(&self, id: QuotaNodeId, resource: ResourceId) -> Amount {
        let Some(parent) = self.node(id).parent else { return Amount::ZERO };
        let (cohort, weight) = (self.node(parent), self.node(id).fair_weight);
        let shares = cohort.children.iter().map(|&child| self.share(child));
        let top = self.known[parent].top_of_children.or_else(|| shares.max().unwrap_or_default());
        match (cohort.lendable.iter().find(|(each, _)| *each == resource), top.weighted()) {
            (Some(&(_, lendable)), Some(weighted)) if lendable > Amount::ZERO => {
                // Rounding must not make the bound too low.
                let most = Amount((weighted * weight * lendable.0 as f64 / 1000.0 * (1.0 + 1e-9)) as i64);
                // Ties are common under fair sharing. A tie allows no preemption if every victim lowers its queue's
                // share, so the bound is then one less.
                let victims_tell = cohort.height == 1 && cohort.cells.len() == 1 && lendable < EXACT_BELOW;
                let ties = victims_tell && most > Amount::ZERO && Share::new(ratio(most, lendable), weight) >= top;
                Amount(most.0 - i64::from(ties)).min(Amount::UNLIMITED)
            }
            _ => Amount::UNLIMITED,
        }
    }

    /// The share that a ClusterQueue would have with `usage` added (`sign` 1) or taken away (-1). With an empty
    /// `usage`, the current share of any node.
    pub fn share_with(&self, id: QuotaNodeId, usage: &[(FlavorResource, Amount)], sign: i64) -> Share {
        let node = self.node(id);
        let Some(parent) = node.parent else { return Share::default() };
        let (mut highest, mut borrowed) = (0.0_f64, Amount::ZERO);
        for (index, &(key, cell)) in node.cells.iter().enumerate() {
            let cell = self.cell_by_id(cell);
            let more = amount_of(usage, key).0 * sign;
            borrowed += (cell.used + Amount(more) - cell.total).at_least_zero();
            if borrowed > Amount::ZERO && node.cells.get(index + 1).is_none_or(|next| next.0.resource != key.resource) {
                let lendable = self.node(parent).lendable.iter().find(|(each, _)| *each == key.resource);
                if let Some((_, lendable)) = lendable.filter(|(_, lendable)| *lendable > Amount::ZERO) {
                    highest = highest.max(ratio(borrowed, *lendable));
                }
                borrowed = Amount::ZERO;
            }
        }
        Share::new(highest, node.fair_weight)
    }

    pub fn borrows_anything(&self, id: QuotaNodeId) -> bool {
        self.node(id).cells.iter().any(|&(_, cell)| self.cell_by_id(cell).borrows_with(Amount::ZERO))
    }
}
