//! The speed table of docs/performance.md: `cargo bench --bench reach [-- WORD]`, for the rows with that word.
//!
//! The word `contention` gives the table of contended queues.
//!
//! The rows over public traces need `KUEUE_SIM_DATA`: a folder with `scenarios/` and `tools/accasim_fifo.py`.
//! `KUEUE_SIM` names another binary to time.

mod calibration;
mod contention;
mod load;
mod stopwatch;
mod topology;

use std::path::{Path, PathBuf};
use std::process::Command;

use calibration::{HELD_OUT, SEEN, calibration};
use load::Load;
use serde_json::json;
use stopwatch::{Outcome, Stopwatch};

type Row = (&'static str, &'static str, fn(&Stopwatch) -> Outcome<String>);

const CALIBRATED: &str = "70% to 90% in range; beats the median wait";

const ROWS: &[Row] = &[
    ("KTH log, beside AccaSim", "800 times faster", beside_accasim),
    ("Kueue's baseline benchmark", "about 0.1 s", |watch| public(watch, "kueue-perf-baseline")),
    ("Kueue's large-scale benchmark", "about 1 s", |watch| public(watch, "kueue-perf-large-scale")),
    ("Philly", "about 0.5 s", |watch| public(watch, "philly")),
    ("Philly in a cohort", "about 1 s", |watch| public(watch, "philly-cohort")),
    ("Philly on autoscaled spot pools", "3 times as long as on fixed ones", on_spot_pools),
    ("1,000,000 workloads with timeouts", "about 2 s, 300 MB; twice that time in full", million),
    ("Ten times the workloads", "13 times", |watch| growth(watch, |n| Load { workloads: 50_000 * n, ..Load::STEADY })),
    ("Ten times the backlog", "13 times", |watch| growth(watch, |n| Load { workloads: 20_000 * n, ..Load::BACKLOG })),
    ("Ten times the ClusterQueues, with no rate limit", "13 times", |watch| {
        growth(watch, |n| Load { workloads: 300_000, queues: 50 * n, ..Load::UNTHROTTLED })
    }),
    ("Ten times the nodes", "13 times", |watch| {
        growth(watch, |n| Load { workloads: 300_000, nodes: 200 * n, cores: 1600 * n, ..Load::STEADY })
    }),
    ("Ten times the ClusterQueues and workloads, with no rate limit", "13 times", |watch| {
        growth(watch, |n| Load { workloads: 30_000 * n, queues: 50 * n, ..Load::UNTHROTTLED })
    }),
    ("The same under the default limit, which it overloads", "13 times", |watch| {
        growth(watch, |n| Load { workloads: 30_000 * n, queues: 50 * n, ..Load::STEADY })
    }),
    ("Ten times the nodes and workloads", "13 times", |watch| {
        growth(watch, |n| Load { workloads: 30_000 * n, nodes: 200 * n, cores: 1600 * n, ..Load::STEADY })
    }),
    ("Backlog of 200,000 to 20,000, memory differs", "20 times", |watch| {
        growth(watch, |n| Load {
            workloads: 20_000 * n,
            requests: ["cpu=1", "memory=1Gi..64Gi"],
            pods: "1",
            ..Load::BACKLOG
        })
    }),
    ("Backlog of 200,000 to 20,000, cpu and memory differ", "20 times", |watch| {
        growth(watch, |n| Load {
            workloads: 20_000 * n,
            requests: ["cpu=100m..16", "memory=1Gi..64Gi"],
            pods: "1",
            ..Load::BACKLOG
        })
    }),
    ("Gangs on 5,000 nodes, with a topology to without", "4 times", topology::against_none),
    ("Ten times the nodes and workloads, with a topology", "15 times", topology::tenfold),
    ("A forecast of 10,000 waiting on 1,000 nodes, 100 seeds", "150 times one run", forecast),
    ("Calibration on Philly, seen outage 1", CALIBRATED, |watch| calibration(watch, SEEN[0])),
    ("Calibration on Philly, seen outage 2", CALIBRATED, |watch| calibration(watch, SEEN[1])),
    ("Calibration on Philly, held-out outage 1", CALIBRATED, |watch| calibration(watch, HELD_OUT[0])),
    ("Calibration on Philly, held-out outage 2", CALIBRATED, |watch| calibration(watch, HELD_OUT[1])),
    ("Calibration on Philly, held-out outage 3", CALIBRATED, |watch| calibration(watch, HELD_OUT[2])),
    ("compare on two cores", "1.8 times one core", two_cores),
    ("explore, 1,000 seeds", "about 1 s", |watch| {
        let flake = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/flakes/reactivation-race.yaml");
        Ok(format!("{:.2} s", watch.best(&["explore", "--seeds", "1000", "--jobs", "1"], &flake)?.seconds))
    }),
];

fn main() -> Outcome<()> {
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    if word == "contention" {
        return contention::print_table();
    }
    println!("| Work | Target | Measured |\n|---|---|---|");
    for (work, target, measure) in ROWS.iter().filter(|row| row.0.contains(&word)) {
        let measured = measure(&Stopwatch::new()?).unwrap_or_else(|error| format!("not measured: {error}"));
        println!("| {work} | {target} | {measured} |");
    }
    Ok(())
}

const SUMMARY: &[&str] = &["run", "--summary-only"];

fn data(path: &str) -> Outcome<PathBuf> {
    Ok(Path::new(&std::env::var_os("KUEUE_SIM_DATA").ok_or("set KUEUE_SIM_DATA")?).join(path))
}

fn public(watch: &Stopwatch, scenario: &str) -> Outcome<String> {
    Ok(format!("{:.2} s", watch.best(SUMMARY, &data(&format!("scenarios/{scenario}.yaml"))?)?.seconds))
}

fn on_spot_pools(watch: &Stopwatch) -> Outcome<String> {
    let pool = |name: &str, max: u32, price: f64| {
        json!({
            "name": name, "allocatable": {"nvidia.com/gpu": 8}, "lifetime": {"exponential": "20h"}, "price": price,
            "autoscale": {"max": max, "boot": {"lognormal": {"median": "4m", "p95": "12m"}}, "failureRate": 0.05},
        })
    };
    let (philly, fixed) = (data("scenarios/philly.yaml")?, [SUMMARY, &["--set", "events=none"]].concat());
    let pools = format!("nodes={}", json!([pool("zone-a", 57, 28.5), pool("zone-b", 57, 30.0)]));
    let spot = watch.best(&[&fixed[..], &["--set", &pools]].concat(), &philly)?.seconds;
    let fixed = watch.best(&fixed, &philly)?.seconds;
    Ok(format!("{fixed:.2} s to {spot:.2} s: {:.1} times", spot / fixed))
}

fn beside_accasim(watch: &Stopwatch) -> Outcome<String> {
    let log = data("data/traces/kth-sp2/KTH-SP2-1996-2.1-cln.swf")?;
    let accasim = Command::new("python3").arg(data("tools/accasim_fifo.py")?).arg(log).arg("100").output()?;
    let said = String::from_utf8(accasim.stdout)?;
    let theirs: f64 = said.lines().last().ok_or("pip install accasim==1.1.2")?.parse()?;
    let ours = watch.best(SUMMARY, &data("scenarios/kth-fifo.yaml")?)?.seconds;
    Ok(format!("{ours:.3} s to {theirs:.1} s: {:.0} times", theirs / ours))
}

fn million(watch: &Stopwatch) -> Outcome<String> {
    let scenario = Load { workloads: 1_000_000, queues: 10, ..Load::STEADY }.write(watch)?;
    let (summary, full) = (watch.best(SUMMARY, &scenario)?, watch.best(&["run"], &scenario)?);
    Ok(format!(
        "{:.2} s, {} MB; in full {:.2} times that",
        summary.seconds,
        summary.megabytes,
        full.seconds / summary.seconds
    ))
}

fn growth(watch: &Stopwatch, load: fn(u32) -> Load) -> Outcome<String> {
    let time = |scale| Outcome::Ok(watch.best(SUMMARY, &load(scale).write(watch)?)?.seconds);
    let (small, large) = (time(1)?, time(10)?);
    Ok(format!("{small:.2} s to {large:.2} s: {:.1} times", large / small))
}

fn two_cores(watch: &Stopwatch) -> Outcome<String> {
    let scenario = Load { workloads: 50_000, ..Load::STEADY }.write(watch)?;
    let time = |jobs| {
        Outcome::Ok(watch.best(&["compare", "--summary-only", "--seeds", "4", "--jobs", jobs], &scenario)?.seconds)
    };
    let (one, two) = (time("1")?, time("2")?);
    Ok(format!("{one:.2} s to {two:.2} s: {:.2} times", one / two))
}

/// Of 12,300 submitted at once, some 2,300 fit.
fn forecast(watch: &Stopwatch) -> Outcome<String> {
    let scenario = Load { workloads: 12_300, nodes: 1000, cores: 8000, ..Load::BACKLOG }.write(watch)?;
    let run = watch.best(&["run", "--summary-only", "--until", "7d"], &scenario)?.seconds;
    let flags = ["--now", "1s", "--seeds", "100", "--jobs", "1", "--set", "defaults.runtime=10m"];
    let forecast = watch.best(&[&["forecast", "--summary-only"][..], &flags].concat(), &scenario)?.seconds;
    Ok(format!("{run:.3} s to {forecast:.2} s: {:.0} times", forecast / run))
}
