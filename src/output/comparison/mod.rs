//! Renders a comparison as files and as text.

pub mod branches;
pub mod files;
mod finding;
pub mod gate;
pub mod markdown;
mod tables;
mod why;

use finding::answer_beside_gate;
pub use finding::{finding, never_exercised, notes};
pub use tables::{costs, differences, losers, means, show_difference, winners};

use super::{Grid, findings, run_text};
use crate::experiment::compare::{Comparison, Sweep};
use crate::text::words;

/// What `compare` prints: paragraphs, to go with a blank line between them.
pub fn paragraphs(comparison: &Comparison) -> Vec<String> {
    let opening = match branches::grids(comparison.sweep, usize::MAX) {
        changes if changes.is_empty() => vec![finding(comparison)],
        changes => {
            let changes = changes.iter().map(Grid::to_string);
            gate::sentence(comparison).into_iter().chain(changes).chain(answer_beside_gate(comparison)).collect()
        }
    };
    std::iter::once(heading(comparison))
        .chain(opening)
        .chain(grids(comparison, usize::MAX).iter().map(Grid::to_string))
        .chain(findings::paragraph(&findings::of_comparison(comparison)))
        .chain(notes(comparison))
        .chain([rerun_commands(comparison.sweep)])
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

/// Whether the table of groups that are hurt comes first. That is the first question about a branch, and all that
/// `--gate` asks.
pub fn leads_with_losers(sweep: &Sweep) -> bool {
    sweep.gate || !sweep.branches.is_empty()
}

/// The comparison's tables, each cut to `rows`. A table with several rows for each variant is also cut to `READABLE`.
fn grids(comparison: &Comparison, rows: usize) -> Vec<Grid> {
    const READABLE: usize = 40;
    let long = |grid: Option<Grid>| grid.map(|grid| grid.cut_to(rows.min(READABLE)));
    let mut losers = long(losers(comparison));
    let grids = [
        losers.take_if(|_| leads_with_losers(comparison.sweep)),
        long(gate::of(comparison).requirements()),
        Some(means(comparison)),
        differences(comparison),
        losers,
        winners(comparison, tables::MOST_GROUPS),
        costs(comparison),
        long(gate::expectations(comparison)),
        run_text::backtest(comparison.backtest()),
    ];
    grids.into_iter().flatten().map(|grid| grid.cut_to(rows)).collect()
}

/// Rerun commands are printed for at most this many variants.
const MOST_COMMANDS: usize = 24;

/// The commands that rerun each variant. They write to a folder of their own, so that the comparison's report is kept.
fn rerun_commands(sweep: &Sweep) -> String {
    let seeds = match sweep.seeds {
        1 => String::new(),
        _ => format!(", on any seed from {} to {}", sweep.first_seed, sweep.run(sweep.runs() - 1).1),
    };
    let mut lines = vec![format!("To rerun a row with its full timeline{seeds}:")];
    let command = |rerun| format!("  {rerun} --seed {} --out results/rerun", sweep.first_seed);
    lines.extend(sweep.variants.iter().take(MOST_COMMANDS).map(|variant| command(&variant.rerun)));
    if let more @ 1.. = sweep.variants.len().saturating_sub(MOST_COMMANDS) {
        lines.push(format!("and likewise for {more} more, with a --set for each varied key."));
    }
    lines.join("\n")
}
