//! Times the commands on public traces, and on a million generated workloads.

use std::fs;
use std::process::Command;

use crate::fleet;
use crate::load::Load;
use crate::shapes::SUMMARY;
use crate::stopwatch::{Outcome, Reading, Stopwatch, data};

/// A row's title, its scenario in `KUEUE_SIM_DATA`, the subcommand, and what follows the scenario.
const PUBLIC: &[(&str, &str, &str, &str)] = &[
    ("Kueue's baseline benchmark, 15,000 jobs", "kueue-perf-baseline", "run", "--summary-only"),
    ("Kueue's large-scale benchmark, 50,000 jobs", "kueue-perf-large-scale", "run", "--summary-only"),
    ("KTH, 28,475 jobs", "kth-fifo", "run", "--summary-only"),
    ("Philly in a cohort", "philly-cohort", "run", "--summary-only"),
    ("Philly, 82,247 jobs", "philly", "run", "--summary-only"),
    ("Philly, with all files", "philly", "run", ""),
    ("Philly, one job", "philly", "explain", "62254"),
    ("Philly, 6 variants on 5 seeds", "philly", "compare", ""),
    ("Philly, 30 runs", "philly", "tune", "--budget 30"),
    ("Philly's first six weeks, with no queues", "philly-early", "plan", ""),
    ("Philly, from its own queues", "philly", "plan", ""),
    ("Philly, 100 futures", "philly", "forecast", ""),
];

pub fn print_table(word: &str) -> Outcome<()> {
    println!("| Load | Command | Seconds | MB |\n|---|---|---|---|");
    let row = |title: &str, command: &str, measure: &dyn Fn(&Stopwatch) -> Outcome<Reading>| {
        if title.contains(word) || command.contains(word) {
            let cells = match Stopwatch::new().and_then(|watch| measure(&watch)) {
                Ok(Reading { seconds, megabytes }) => format!("{seconds:.3} | {megabytes}"),
                Err(error) => format!("not measured: {error} |"),
            };
            println!("| {title} | `{}` | {cells} |", command.trim());
        }
    };
    for (title, scenario, subcommand, rest) in PUBLIC {
        row(title, &format!("{subcommand} {rest}"), &|watch| {
            watch.best(&format!("{subcommand} {} {rest}", data(&format!("scenarios/{scenario}.yaml"))?))
        });
    }
    row("Philly over four workers", "run --summary-only", &fleet::philly);
    row("A fleet of 50 workers, 100,000 jobs", "run --summary-only", &|watch| {
        fleet::generated(50, 100_000).write(watch)?;
        watch.best(SUMMARY)
    });
    row("KTH in AccaSim 1.1.2", "accasim_fifo.py", &accasim);
    for (command, arguments) in [("run --summary-only", SUMMARY), ("run", "run scenario.json")] {
        row("A million `steady` jobs in 10 queues", command, &|watch| {
            Load::steady(1_000_000, 10, 128).write(watch)?;
            watch.best(arguments)
        });
    }
    row("A flaky test, 1,000 seeds", "explore --jobs 1", &|watch| {
        let flake = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/flakes/reactivation-race.yaml");
        watch.best(&format!("explore {} --seeds 1000 --jobs 1", shlex::try_quote(flake)?))
    });
    Ok(())
}

/// The script prints the seconds that AccaSim took.
fn accasim(watch: &Stopwatch) -> Outcome<Reading> {
    let (script, log) = (data("tools/accasim_fifo.py")?, data("data/traces/kth-sp2/KTH-SP2-1996-2.1-cln.swf")?);
    let reading = watch.watch(&mut Command::new("python3"), &format!("{script} {log} 100"))?;
    let said = fs::read_to_string(watch.path("stdout"))?;
    Ok(Reading { seconds: said.lines().last().ok_or("pip install accasim==1.1.2")?.parse()?, ..reading })
}
