//! Finds a quota node's cell for a flavor and a resource, which the scheduler does for every flavor that it tries.

use super::quota::CellId;
use crate::model::{FlavorResource, Id};

/// A grid may have this many places for each cell, so that queues with flavors of their own take no quadratic memory.
const MOST_PLACES_PER_CELL: usize = 16;

/// A grid of flavors by resources.
#[derive(Default)]
pub struct CellIndex {
    first_flavor: usize,
    resources: usize,
    places: Vec<Option<CellId>>,
}

impl CellIndex {
    /// `None` if the cells are too scattered for a grid.
    pub fn of(cells: &[(FlavorResource, CellId)]) -> Option<CellIndex> {
        let flavors = || cells.iter().map(|(key, _)| key.flavor.index());
        let (first_flavor, last_flavor) = (flavors().min()?, flavors().max()?);
        let resources = cells.iter().map(|(key, _)| key.resource.index() + 1).max()?;
        let size = (last_flavor - first_flavor + 1) * resources;
        if size > MOST_PLACES_PER_CELL * cells.len() {
            return None;
        }
        let mut places = vec![None; size];
        for &(key, cell) in cells {
            places[(key.flavor.index() - first_flavor) * resources + key.resource.index()] = Some(cell);
        }
        Some(CellIndex { first_flavor, resources, places })
    }

    /// `None` if the grid does not have the key.
    #[inline(always)]
    pub fn get(&self, key: FlavorResource) -> Option<CellId> {
        let row =
            key.flavor.index().checked_sub(self.first_flavor).filter(|_| key.resource.index() < self.resources)?;
        *self.places.get(row * self.resources + key.resource.index())?
    }
}
