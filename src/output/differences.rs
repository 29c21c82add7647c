//! Builds the table of differences between two versions of a scenario.

use super::Grid;
use crate::input::{Difference, DifferenceKind};

/// One row for each field. The title is left to the caller.
pub fn grid(differences: &[Difference]) -> Grid {
    let mut grid = Grid::new(["change", "object", "field", "old", "new"]);
    grid.text_columns = (0..grid.header.len()).collect();
    for each in differences {
        let (action, unset) = match each.action {
            DifferenceKind::Added => ("add", ""),
            DifferenceKind::Removed => ("remove", ""),
            DifferenceKind::Changed => ("change", "not set"),
        };
        let value = |value: &Option<String>| value.as_deref().unwrap_or(unset).to_owned();
        grid.row([action.to_owned(), each.subject.to_string(), each.field.clone(), value(&each.old), value(&each.new)]);
    }
    grid
}
