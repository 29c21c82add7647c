//! Writes `comparison.md`: the conclusion and its tables, short enough for a comment on a pull request.

use super::{answer_beside_gate, branches, finding, gate, grids, heading, leads_with_losers, notes};
use crate::experiment::compare::Comparison;
use crate::output::markdown::{table, text};
use crate::text::words;
use crate::write::ResultFile;

pub const FILE: ResultFile = ResultFile { name: "comparison.md", mark: "<!-- kueue-sim comparison -->" };

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
const MOST_ROWS: usize = 12;
const MOST_CHANGES: usize = 100;
const MOST_WARNINGS: usize = 40;

pub fn document(comparison: &Comparison) -> String {
    let sweep = comparison.sweep;
    let lines = |lines: &str| lines.lines().map(text).collect::<Vec<_>>();
    let changes = branches::grids(sweep, MOST_CHANGES);
    let mut parts = match changes.is_empty() {
        true => lines(&finding(comparison)),
        false => gate::sentence(comparison).iter().map(|line| text(line)).collect(),
    };
    if let Some(first) = parts.first_mut() {
        *first = format!("**{first}**");
    }
    parts.extend(changes.iter().map(table));
    parts
        .extend(answer_beside_gate(comparison).iter().filter(|_| !changes.is_empty()).flat_map(|answer| lines(answer)));
    let mut tables = grids(comparison, MOST_ROWS).into_iter().map(|grid| table(&grid));
    if leads_with_losers(sweep) && comparison.harmful_variants().next().is_some() {
        parts.extend(tables.next());
    }
    parts.extend(warnings(&sweep.warnings));
    parts.push(text(&heading(comparison)));
    parts.extend(tables);
    parts.extend(notes(comparison).into_iter().map(|note| text(&note.replace('\n', " "))));
    parts.push(format!("To reproduce it:\n\n    {}", words::printable(&sweep.command)));
    let mut document = format!("{}\n", FILE.mark);
    for part in parts {
        let fits = document.len() + part.len() <= MOST_BYTES;
        document += &format!("\n{}\n", if fits { &part } else { "A part is left out for its length." });
    }
    document
}

fn warnings(warnings: &[String]) -> Option<String> {
    let mut lines: Vec<_> = warnings
        .iter()
        .take(MOST_WARNINGS)
        .map(|warning| format!("- {}", text(&warning.replace("\n ", ";"))))
        .collect();
    if warnings.len() > MOST_WARNINGS {
        lines.push(format!("- and {} more, which report.html lists", warnings.len() - MOST_WARNINGS));
    }
    (!lines.is_empty()).then(|| format!("Warnings:\n\n{}", lines.join("\n")))
}
