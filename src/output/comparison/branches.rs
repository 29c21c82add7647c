//! Builds the tables of what the manifests of each `--instead` change, and of why a cluster would refuse them.

use crate::experiment::compare::Sweep;
use crate::output::{Grid, differences};
use crate::text::words;

/// Longer cells are cut, since a value may be a whole file, as in a ConfigMap.
const LONGEST_CELL: usize = 160;

/// For each branch, a table of its changes and then one of its refusals. Each table has at most `rows` rows.
pub fn grids(sweep: &Sweep, rows: usize) -> Vec<Grid> {
    let mut grids = Vec::new();
    for branch in &sweep.branches {
        let name = words::printable(&branch.name);
        let mut changes = differences::grid(&branch.differences);
        changes.title = format!("What {name} changes.");
        for cell in changes.rows.iter_mut().flatten() {
            if let Some((end, _)) = cell.char_indices().nth(LONGEST_CELL) {
                cell.replace_range(end.., "...");
            }
        }
        let mut refusals = Grid::new(["fault", "fix"]);
        refusals.title = format!("Why {name} cannot be applied as it is.");
        refusals.text_columns = vec![0, 1];
        for refusal in &branch.refusals {
            refusals.row([refusal.fault.clone(), refusal.fix.clone().unwrap_or_default()]);
        }
        grids
            .extend([changes, refusals].into_iter().filter(|grid| !grid.rows.is_empty()).map(|grid| grid.cut_to(rows)));
    }
    grids
}
