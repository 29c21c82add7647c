//! Fair sharing's dominant resource share.

use super::quota::{NodeId, QuotaTree};
use crate::model::Amount;

/// How much a node borrows, over its weight. A borrower of weight zero is above every other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share {
    weightless: bool,
    /// The bits of a float that is not negative, which order as it does.
    ratio: u64,
}

impl QuotaTree {
    pub fn share(&self, id: NodeId) -> Share {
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
