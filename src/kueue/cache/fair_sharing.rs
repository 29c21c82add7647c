//! Fair sharing's dominant resource share (`pkg/cache/scheduler/fair_sharing.go`).

use std::cell::Cell;

use super::quota::{NodeId, QuotaTree};
use super::share::Share;
use crate::model::{Amount, ResourceId};

fn remembered(memory: &Cell<Option<Share>>, work_out: impl FnOnce() -> Share) -> Share {
    let share = memory.get().unwrap_or_else(work_out);
    memory.set(Some(share));
    share
}

impl QuotaTree {
    pub fn share(&self, id: NodeId) -> Share {
        remembered(&self.node(id).known.own, || self.dominant_resource_share(id))
    }

    /// The most of a resource that a node can borrow while its share is no higher than every sibling's could be.
    pub fn borrowable_within_top_share(&self, id: NodeId, resource: ResourceId) -> Amount {
        let Some(parent) = self.node(id).parent.map(|parent| self.node(parent)) else { return Amount::ZERO };
        let shares = parent.children.iter().map(|&child| self.share(child));
        let top = remembered(&parent.known.top_of_children, || shares.max().unwrap_or_default());
        match parent.lendable.iter().find(|(each, _)| *each == resource) {
            Some(&(_, lendable)) if lendable > Amount::ZERO && !top.weightless => {
                let most = f64::from_bits(top.ratio) * self.node(id).fair_weight * lendable.0 as f64 / 1000.0;
                // Rounding must not make the bound too low.
                Amount((most * (1.0 + 1e-9)) as i64).min(Amount::UNLIMITED)
            }
            _ => Amount::UNLIMITED,
        }
    }

    fn dominant_resource_share(&self, id: NodeId) -> Share {
        let node = self.node(id);
        let Some(parent) = node.parent else { return Share::default() };
        let ratios = node.cells.chunk_by(|a, b| a.0.resource == b.0.resource).filter_map(|cells| {
            let cells_of_resource = cells.iter().map(|&(_, cell)| self.cell_by_id(cell));
            let borrowed: Amount = cells_of_resource.map(|cell| (cell.used - cell.total).at_least_zero()).sum();
            let &(_, lendable) = self.node(parent).lendable.iter().find(|(each, _)| *each == cells[0].0.resource)?;
            (lendable > Amount::ZERO).then(|| borrowed.0 as f64 * 1000.0 / lendable.0 as f64)
        });
        match ratios.fold(0.0, f64::max) {
            0.0 => Share::default(),
            ratio if node.fair_weight == 0.0 => Share { weightless: true, ratio: ratio.to_bits() },
            ratio => Share { weightless: false, ratio: (ratio / node.fair_weight).to_bits() },
        }
    }

    pub fn borrows_anything(&self, id: NodeId) -> bool {
        self.node(id).cells.iter().any(|&(_, cell)| self.cell_by_id(cell).borrows_with(Amount::ZERO))
    }
}
