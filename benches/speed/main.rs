//! Prints the tables of docs/performance.md, which says how to run this.

mod calibration;
mod fleet;
mod growth;
mod instructions;
mod jobs;
mod load;
mod loads;
mod objects;
mod shapes;
mod stopwatch;

use stopwatch::Outcome;

fn main() -> Outcome<()> {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|each| each.starts_with('-'));
    let (has, word) = (|flag: &str| flags.iter().any(|each| each == flag), words.first().map_or("", String::as_str));
    // `cargo bench` adds `--bench`. `cargo test` adds nothing, and then nothing runs.
    let is_default = flags == ["--bench"];
    if has("--loads") || is_default {
        loads::print_table(word)?;
    }
    if has("--growth") || is_default {
        growth::print_table(word)?;
    }
    if has("--instructions") {
        instructions::print_table(word, has("--update"))?;
    }
    if has("--calibration") {
        calibration::print_table(word)?;
    }
    Ok(())
}

/// Fails with the names of the rows that are over their limit, if there are any.
fn check(over: &[&str], limit: &str) -> Outcome<()> {
    if over.is_empty() { Ok(()) } else { Err(format!("{limit}, or not measured: {}", over.join(", ")).into()) }
}
