//! Builds tables of excerpts from timelines.

use super::document::{ColumnKind, TextTable};
use crate::text::rows::TimelineCells;

/// How many rows are shown before two timelines diverge. `AFTER` is how many are shown from there on.
const BEFORE: usize = 3;
const AFTER: usize = 12;

pub fn excerpt(rows: &[TimelineCells]) -> TextTable {
    let mut table = TextTable::of(rows);
    table.figure("time", |row| row.time.to_string());
    table.column(ColumnKind::Workload, "workload", |row| row.workload.clone());
    table.text("event", TimelineCells::what);
    table.finish("")
}

/// Two timelines around row `part`, at which they diverge and which is marked.
pub fn side_by_side(titles: [&'static str; 2], sides: &[Vec<&TimelineCells>; 2], part: usize) -> TextTable {
    let end = sides[0].len().max(sides[1].len()).min(part + AFTER);
    let indexes: Vec<_> = (part.saturating_sub(BEFORE)..end).collect();
    let mut table = TextTable::of(&indexes);
    table.text("", |&index| if index == part { ">" } else { "" });
    for (title, side) in titles.into_iter().zip(sides) {
        table.figure("time", |&index| side.get(index).map_or(String::new(), |row| row.time.to_string()));
        table.text(title, |&index| match side.get(index) {
            Some(row) => format!("{} {}", row.workload, row.what()),
            None => if index == side.len() { "(nothing more)" } else { "" }.into(),
        });
    }
    table.finish("")
}
