//! Contended queues, each against one queue's backlog timed in the same run.

use std::path::PathBuf;
use std::process::Command;

use crate::stopwatch::{Outcome, Reading, Stopwatch};
use crate::{SUMMARY, data};

/// The shapes of `tools/growth.py`, and their sizes.
const SHAPES: [(&str, u32); 15] = [
    ("cohort", 20_000),
    ("cohort-of-one", 20_000),
    ("cohort-overload", 20_000),
    ("usage", 20_000),
    ("block", 20_000),
    ("priorities", 20_000),
    ("preempt-newer", 20_000),
    ("pod-sets-flavors", 20_000),
    ("unplaced", 20_000),
    ("queues-preempt", 200),
    ("queues-tree", 200),
    ("queues-fair", 100),
    ("queues-fair-tree", 100),
    ("usage-queues", 400),
    ("flavors", 20),
];

pub fn write(watch: &Stopwatch, shape: &str, size: u32) -> Outcome<PathBuf> {
    let folder = watch.path(shape);
    let mut growth = Command::new("python3");
    let output = growth.arg(data("tools/growth.py")?).args([shape, &size.to_string()]).arg(&folder).output()?;
    if output.status.success() { Ok(folder.join("scenario.yaml")) } else { Err(format!("no shape {shape}").into()) }
}

/// Times a run, and reads how often it preempts.
fn run(watch: &Stopwatch, more: &[&str], scenario: Outcome<PathBuf>) -> Outcome<(Reading, u64)> {
    let reading = watch.best(&[SUMMARY, &["--out", "out"], more].concat(), &scenario?)?;
    let summary: serde_json::Value = serde_json::from_slice(&std::fs::read(watch.path("out/summary.json"))?)?;
    Ok((reading, summary["preemptions"].as_u64().ok_or("no count of preemptions")?))
}

pub fn print_table() -> Outcome<()> {
    let watch = &Stopwatch::new()?;
    let alone = write(watch, "alone", 20_000)?;
    let unit = watch.best(SUMMARY, &alone)?;
    let row = |work: &str, (reading, preemptions): (Reading, u64)| {
        let Reading { seconds, megabytes } = reading;
        println!("| {work} | {seconds:.2} s | {:.1} | {megabytes} MB | {preemptions} |", seconds / unit.seconds);
    };
    println!("| Work | Time | Times the first | Memory | Preemptions |\n|---|---|---|---|---|");
    row("`alone 20000`", (Reading { ..unit }, 0));
    for (shape, size) in SHAPES {
        row(&format!("`{shape} {size}`"), run(watch, &[], write(watch, shape, size))?);
    }
    let alone_text = alone.to_str().ok_or("the scratch folder's name is not text")?;
    row("`explain` of the last of `alone 20000`", (watch.best_of(&["explain", alone_text, "j19999"])?, 0));
    let fair = [
        "--set",
        "trace.load=2",
        "--set",
        "kueue.fairSharing={preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}",
    ];
    row("Philly in a cohort, with fair sharing, at load 2", run(watch, &fair, data("scenarios/philly-cohort.yaml"))?);
    Ok(())
}
