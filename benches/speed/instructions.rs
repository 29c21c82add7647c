//! Counts each load's instructions with valgrind, and compares them with the stored counts.

use std::collections::BTreeMap;
use std::fs;

use crate::load::Load;
use crate::shapes::{SHAPES, SUMMARY};
use crate::stopwatch::{Outcome, Stopwatch, data};

/// Each line has a load's name and its count.
const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/instructions.txt");
const MOST_PERCENT: f64 = 2.0;

/// These run on a small steady load.
const COMMANDS: [(&str, &str); 4] = [
    ("run-in-full", "run scenario.json"),
    ("compare", "compare scenario.json --seeds 2 --jobs 1"),
    ("tune", "tune scenario.json --budget 30 --jobs 1"),
    ("forecast", "forecast scenario.json --seeds 20 --jobs 1"),
];
/// These are counted if `KUEUE_SIM_DATA` is set.
const PUBLIC: [&str; 3] = ["kth-fifo", "philly", "philly-cohort"];

pub fn print_table(word: &str, update: bool) -> Outcome<()> {
    let (text, mut stored, mut over) = (fs::read_to_string(STORED)?, BTreeMap::<&str, u64>::new(), Vec::new());
    for (name, count) in text.lines().filter_map(|line| line.split_once(' ')) {
        stored.insert(name, count.parse()?);
    }
    println!("| Load | Million instructions | Stored | Change |\n|---|---|---|---|");
    let mut row = |name: &'static str, load: &dyn Fn(&Stopwatch) -> Outcome<()>, command: &str| {
        if !name.contains(word) {
            return;
        }
        let count = Stopwatch::new().and_then(|watch| load(&watch).and_then(|()| watch.instructions(command)));
        let millions = |count: u64| count as f64 / 1e6;
        let (cells, is_within) = match (&count, stored.get(name)) {
            (Ok(count), Some(&before)) => {
                let (count, before) = (millions(*count), millions(before));
                let percent = 100.0 * (count / before - 1.0);
                (format!("{count:.1} | {before:.1} | {percent:+.1}%"), percent <= MOST_PERCENT || update)
            }
            (Ok(count), None) => (format!("{:.1} | none |", millions(*count)), update),
            (Err(error), _) => (format!("not measured: {error} | |"), false),
        };
        println!("| `{name}` | {cells} |");
        if !is_within {
            over.push(name);
        }
        if let Ok(count) = count {
            stored.insert(name, count);
        }
    };
    for shape in SHAPES.iter().filter(|shape| shape.command == SUMMARY) {
        row(shape.name, &|watch| (shape.load)(shape.size.0).write(watch), SUMMARY);
    }
    for (name, command) in COMMANDS {
        row(name, &|watch| Load::steady(2000, 2, 128).write(watch), command);
    }
    for name in PUBLIC {
        if let Ok(scenario) = data(&format!("scenarios/{name}.yaml")) {
            row(name, &|_| Ok(()), &format!("run {scenario} --summary-only"));
        }
    }
    if update {
        fs::write(STORED, String::from_iter(stored.iter().map(|(name, count)| format!("{name} {count}\n"))))?;
    }
    crate::check(&over, &format!("over {MOST_PERCENT}% above the stored count, with none stored"))
}
