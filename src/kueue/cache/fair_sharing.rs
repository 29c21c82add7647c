//! Fair sharing's dominant resource share (`pkg/cache/scheduler/fair_sharing.go`).

use super::quota::{NodeId, QuotaTree};
use super::share::Share;
use crate::model::{Amount, FlavorResource, ResourceId};

impl QuotaTree {
    #[inline]
    pub fn share(&self, id: NodeId) -> Share {
        self.known[id].own.or_else(|| self.share_with(id, &[], 0))
    }

    /// The most of a resource that a node can borrow while its share is no higher than every sibling's could be.
    pub fn borrowable_within_top_share(&self, id: NodeId, resource: ResourceId) -> Amount {
        let Some(parent) = self.node(id).parent else { return Amount::ZERO };
        let shares = self.node(parent).children.iter().map(|&child| self.share(child));
        let top = self.known[parent].top_of_children.or_else(|| shares.max().unwrap_or_default());
        match (self.node(parent).lendable.iter().find(|(each, _)| *each == resource), top.weighted()) {
            (Some(&(_, lendable)), Some(top)) if lendable > Amount::ZERO => {
                let most = top * self.node(id).fair_weight * lendable.0 as f64 / 1000.0;
                // Rounding must not make the bound too low.
                Amount((most * (1.0 + 1e-9)) as i64).min(Amount::UNLIMITED)
            }
            _ => Amount::UNLIMITED,
        }
    }

    /// The share of a ClusterQueue or, with no `usage`, of any node, if that usage were added (1) or taken away (-1).
    pub fn share_with(&self, id: NodeId, usage: &[(FlavorResource, Amount)], sign: i64) -> Share {
        let node = self.node(id);
        let Some(parent) = node.parent else { return Share::default() };
        let (mut ratio, mut borrowed) = (0.0_f64, Amount::ZERO);
        for (index, &(key, cell)) in node.cells.iter().enumerate() {
            let cell = self.cell_by_id(cell);
            let more = usage.iter().find(|(each, _)| *each == key).map_or(0, |(_, amount)| amount.0 * sign);
            borrowed += (cell.used + Amount(more) - cell.total).at_least_zero();
            if borrowed > Amount::ZERO && node.cells.get(index + 1).is_none_or(|next| next.0.resource != key.resource) {
                let lendable = self.node(parent).lendable.iter().find(|(each, _)| *each == key.resource);
                if let Some((_, lendable)) = lendable.filter(|(_, lendable)| *lendable > Amount::ZERO) {
                    ratio = ratio.max(borrowed.0 as f64 * 1000.0 / lendable.0 as f64);
                }
                borrowed = Amount::ZERO;
            }
        }
        Share::new(ratio, node.fair_weight)
    }

    pub fn borrows_anything(&self, id: NodeId) -> bool {
        self.node(id).cells.iter().any(|&(_, cell)| self.cell_by_id(cell).borrows_with(Amount::ZERO))
    }
}
