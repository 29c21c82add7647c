//! `comparison.md`: the finding and its tables, short enough for a comment on a pull request.

use super::{finding, grids, heading, notes};
use crate::experiment::compare::Comparison;
use crate::output::ResultFile;
use crate::output::markdown::{table, text};
use crate::text::words;

pub const FILE: ResultFile = ResultFile { name: "comparison.md", mark: "<!-- kueue-sim comparison -->" };

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 12;

pub fn document(comparison: &Comparison) -> String {
    let finding = finding(comparison);
    let lead =
        finding.lines().enumerate().map(|(at, line)| if at == 0 { format!("**{}**", text(line)) } else { text(line) });
    let parts = lead
        .chain([text(&heading(comparison))])
        .chain(grids(comparison, MOST_ROWS).into_iter().map(|grid| table(&grid)))
        .chain(notes(comparison).into_iter().map(|note| text(&note.replace('\n', " "))))
        .chain([format!("To reproduce it:\n\n    {}", words::printable(&comparison.sweep.command))]);
    let mut document = format!("{}\n", FILE.mark);
    for part in parts {
        let fits = document.len() + part.len() <= MOST_BYTES;
        document += &format!("\n{}\n", if fits { &part } else { "A part is left out for its length." });
    }
    document
}
