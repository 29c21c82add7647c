//! Lays out a terminal table for the HTML page.

use serde::Serialize;

use super::prose::Prose;
use super::terms::{self, Term};
use crate::output::Grid;

/// The headings of the columns that give a verdict on their row.
const JUDGEMENTS: [&str; 4] = ["verdict", "result", "constraints", "outcome"];

#[derive(Serialize)]
pub struct HtmlTable {
    caption: Prose,
    grid: Grid,
    terms: Vec<Term>,
    /// Whether the second column gives a verdict on its row.
    is_judged: bool,
    /// Whether the last column is a bar chart, drawn with `#`.
    has_bars: bool,
}

impl From<Grid> for HtmlTable {
    fn from(mut grid: Grid) -> HtmlTable {
        name_columns(&mut grid);
        let judgement = grid.header.iter().skip(1).position(|title| JUDGEMENTS.contains(&title.as_str()));
        if let Some(index) = judgement {
            bring_forward(&mut grid, index + 1);
        }
        let bars = || grid.rows.iter().filter_map(|row| row.last());
        HtmlTable {
            has_bars: bars().any(|bar| !bar.is_empty()) && bars().all(|bar| bar.bytes().all(|byte| byte == b'#')),
            caption: Prose::plain(&std::mem::take(&mut grid.title)),
            terms: terms::explain(&grid),
            is_judged: judgement.is_some(),
            grid,
        }
    }
}

/// Names the columns that have no heading, since the page may split them from their neighbours. Drops such a column if
/// it is empty.
fn name_columns(grid: &mut Grid) {
    for column in (1..grid.header.len()).rev() {
        if !grid.header[column].is_empty() {
            continue;
        }
        grid.header[column] = if grid.text_columns.contains(&column) { "outcome" } else { "change" }.into();
        if grid.rows.iter().all(|row| row[column].is_empty()) {
            grid.rows.iter_mut().chain([&mut grid.header]).for_each(|row| drop(row.remove(column)));
            grid.text_columns.retain(|&at| at != column);
            for at in grid.text_columns.iter_mut() {
                *at -= usize::from(*at > column);
            }
        }
    }
}

/// Moves a column next to the row's name, where the narrowest page still shows it.
fn bring_forward(grid: &mut Grid, column: usize) {
    grid.rows.iter_mut().chain([&mut grid.header]).for_each(|row| row[1..=column].rotate_right(1));
    let moved = |at: &mut usize| *at = if *at == column { 1 } else { *at + usize::from((1..column).contains(at)) };
    grid.text_columns.iter_mut().for_each(moved);
}
