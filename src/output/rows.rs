//! Formats excerpts of timelines for a terminal.

use std::borrow::Borrow;

use super::TextTable;
use crate::text::rows::TimelineCells;

/// How many rows are shown before two timelines diverge. `AFTER` is how many are shown from there on.
const BEFORE: usize = 3;
const AFTER: usize = 12;

pub fn excerpt(rows: &[TimelineCells]) -> String {
    let mut table = TextTable::new(["time", "workload", "event"]).with_text_columns([1, 2]);
    for row in rows.iter() {
        table.row([row.time.to_string(), row.workload.clone(), row.what()]);
    }
    table.to_string()
}

/// Two timelines around row `part`, at which they diverge and which is marked.
pub fn side_by_side(titles: [&str; 2], sides: [&[impl Borrow<TimelineCells>]; 2], part: usize) -> String {
    let mut table = TextTable::new(["", "time", titles[0], "time", titles[1]]).with_text_columns([0, 2, 4]);
    let end = sides[0].len().max(sides[1].len()).min(part + AFTER);
    for index in part.saturating_sub(BEFORE)..end {
        let cells = sides.iter().flat_map(|side| match side.get(index).map(Borrow::borrow) {
            Some(row) => [row.time.to_string(), format!("{} {}", row.workload, row.what())],
            None => [String::new(), if index == side.len() { "(nothing more)" } else { "" }.into()],
        });
        table.row([if index == part { ">" } else { "" }.to_string()].into_iter().chain(cells));
    }
    table.to_string()
}
