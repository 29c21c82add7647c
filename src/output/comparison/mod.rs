//! A comparison as files, and in words.

pub mod files;
mod finding;
mod tables;

pub use finding::{finding, never_exercised, notes};
pub use tables::{differences, means, show, show_difference, winners};

use super::{Grid, findings, run_text};
use crate::analysis::compare::Comparison;
use crate::text::words;

/// What `compare` prints: paragraphs, to go with a blank line between them.
pub fn paragraphs(comparison: &Comparison) -> Vec<String> {
    [heading(comparison), finding(comparison)]
        .into_iter()
        .chain(grids(comparison).iter().map(Grid::to_string))
        .chain(findings::paragraph(&findings::of_comparison(comparison)))
        .chain(notes(comparison))
        .collect()
}

pub fn heading(comparison: &Comparison) -> String {
    let sweep = comparison.sweep;
    let mut heading = format!(
        "{}: {}, {}, {}.",
        words::printable(&sweep.name),
        words::counted(sweep.roster.len(), "workload"),
        words::counted(sweep.variants.len(), "variant"),
        if sweep.exact { "one seed since nothing is random".into() } else { words::counted(sweep.seeds, "seed") },
    );
    let known = sweep.keys.iter().zip(&sweep.variants[0].values).filter(|(_, value)| !value.is_empty());
    let settings: Vec<_> = known.map(|(key, value)| words::printable(&format!("{key}={value}"))).collect();
    if !settings.is_empty() {
        heading += &format!(" The baseline has {}.", settings.join(" "));
    }
    heading
}

pub fn grids(comparison: &Comparison) -> Vec<Grid> {
    let backtest = comparison.rows[0].runs.first().and_then(|run| run_text::backtest(&run.result.backtest));
    [Some(means(comparison)), differences(comparison), winners(comparison), backtest].into_iter().flatten().collect()
}
