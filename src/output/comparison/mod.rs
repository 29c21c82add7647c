//! Renders a comparison as a document and as files.

pub mod files;
mod finding;
mod first_screen;
pub mod gate;
pub mod markdown;
mod releases;
mod tables;
mod why;

pub use finding::never_exercised;
pub use first_screen::first_screen;

use super::document::{Block, Document, Medium, TextTable, Topic};
use super::{backtest, findings};
use crate::experiment::compare::{Comparison, Sweep};
use crate::text::words;

/// A terminal prints this many rows of a table that has several rows for each variant.
const PRINTED_ROWS: usize = 40;
/// A terminal prints rerun commands for at most this many variants.
const MOST_COMMANDS: usize = 24;

pub fn document(comparison: &Comparison) -> Document {
    let (sweep, mut document) = (comparison.sweep, Document::default());
    document.add(Topic::Context, heading(sweep));
    let (mut answer, changes) = (backtest::warning(comparison.backtest()), gate::branches(sweep));
    // What a branch changes stands between the gate's result and the rest of the answer.
    match changes.is_empty() {
        true => answer.extend(gate::sentence(comparison)),
        false => document.add(Topic::Answer, Block::headline(gate::sentence(comparison))),
    }
    for table in changes {
        document.add(Topic::Changes, table);
    }
    answer.extend(finding::answers(comparison).into_iter().map(Into::into));
    document.add(Topic::Answer, Block::Headline(answer));

    let long = |table| TextTable { printed_rows: PRINTED_ROWS, ..table };
    let mut losers = Some(long(tables::losers(comparison)));
    document.add(Topic::Teams, losers.take_if(|_| sweep.leads_with_losers()));
    document.add(Topic::Gate, long(gate::of(comparison).table()));
    document.add(Topic::Figures, tables::means(comparison));
    document.add(Topic::Figures, tables::clusters(comparison, PRINTED_ROWS));
    document.add(Topic::Verdicts, tables::differences(comparison));
    document.add(Topic::Teams, losers);
    document.add_only(Medium::Text, Topic::Teams, tables::winners(comparison, tables::MOST_GROUPS));
    document.add_only(Medium::Report, Topic::Teams, tables::winners(comparison, usize::MAX));
    document.add(Topic::Teams, tables::costs(comparison));
    document.add(Topic::Gate, long(gate::expectations(comparison)));
    document.add(Topic::Figures, backtest::table(comparison.backtest()));
    findings::add_of_comparison(&mut document, comparison);
    releases::add(&mut document, sweep);
    finding::add_notes(&mut document, comparison);
    add_reruns(&mut document, sweep);
    document
}

fn heading(sweep: &Sweep) -> String {
    let workloads = words::counted(sweep.roster.len(), "workload");
    let variants = words::counted(sweep.variants.len(), "variant");
    let seeds =
        if sweep.exact { "one seed since nothing is random".into() } else { words::counted(sweep.seeds, "seed") };
    let mut heading = format!("{}: {workloads}, {variants}, {seeds}.", sweep.name);
    let known = sweep.keys.iter().zip(&sweep.variants[0].values).filter(|(_, value)| !value.is_empty());
    let settings: Vec<_> = known.map(|(key, value)| format!("{key}={value}")).collect();
    if !settings.is_empty() {
        heading += &format!(" The baseline has {}.", settings.join(" "));
    }
    heading
}

fn add_reruns(document: &mut Document, sweep: &Sweep) {
    let commands = || sweep.variants.iter().map(|variant| format!("{} --seed {}", variant.rerun, sweep.first_seed));
    let folded =
        Block::Folded("Each variant alone, with its full timeline", Block::Commands(commands().collect()).into());
    document.add_only(Medium::Report, Topic::Reproduce, folded);
    let seeds = match sweep.seeds {
        1 => String::new(),
        _ => format!(", on any seed from {} to {}", sweep.first_seed, sweep.run(sweep.runs() - 1).1),
    };
    document.add_only(Medium::Text, Topic::Reproduce, format!("To rerun a row with its full timeline{seeds}:"));
    // A rerun writes to a folder of its own, so that the comparison's report is kept.
    document.attach(Block::Commands(commands().take(MOST_COMMANDS).map(|run| run + " --out results/rerun").collect()));
    if let more @ 1.. = sweep.variants.len().saturating_sub(MOST_COMMANDS) {
        document.attach(format!("and likewise for {more} more, with a --set for each varied key."));
    }
}
