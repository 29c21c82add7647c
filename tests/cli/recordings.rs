//! The simulator against timelines recorded from real Kueue.

use std::fs;

use crate::support::{Sandbox, repository};

/// A recording matches when each workload has the same events and details, each within this many seconds.
const TOLERANCE: f64 = 2.0;

fn mismatches(folder: &str) -> (usize, Vec<String>) {
    let cases: Vec<_> = fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    let differing = cases.iter().filter_map(|case| {
        let scenario = fs::read_to_string(case.join("scenario.yaml")).unwrap();
        let until = scenario.lines().find_map(|line| line.strip_prefix("until: ")?.strip_suffix('s')).unwrap();
        // The cut at `until` may fall either side of an event.
        let until = until.parse::<f64>().unwrap() - TOLERANCE;
        // Where a race decides, the delays that the real run had are given beside it.
        let delays = fs::read_to_string(case.join("delays.yaml")).unwrap_or_default();
        let sandbox = Sandbox::with("scenario.yaml", scenario + &delays);
        sandbox.write("real.csv", fs::read(case.join("timeline.csv")).unwrap());
        sandbox.run("run scenario.yaml --out out").exits(0);
        let diff = sandbox.run(&format!("diff real.csv out/timeline.csv --tolerance {TOLERANCE} --until {until}"));
        (diff.code != Some(0)).then(|| format!("{}: {}{}", case.display(), diff.stdout, diff.stderr))
    });
    let differing = differing.collect();
    (cases.len(), differing)
}

#[test]
fn every_lifecycle_recording_matches() {
    assert_eq!(mismatches("tests/recordings/lifecycle"), (41, Vec::new()));
}

#[test]
fn every_scheduler_recording_matches() {
    assert_eq!(mismatches("tests/recordings/scheduler"), (79, Vec::new()));
}

#[test]
fn every_provisioning_recording_matches() {
    assert_eq!(mismatches("tests/recordings/provisioning"), (11, Vec::new()));
}

#[test]
fn every_topology_recording_matches() {
    assert_eq!(mismatches("tests/recordings/topology"), (61, Vec::new()));
}

#[test]
fn every_job_recording_matches() {
    assert_eq!(mismatches("tests/recordings/jobs"), (13, Vec::new()));
}

#[test]
fn every_elastic_recording_matches() {
    assert_eq!(mismatches("tests/recordings/elastic"), (7, Vec::new()));
}

#[test]
fn every_multikueue_recording_matches() {
    assert_eq!(mismatches("tests/recordings/multikueue"), (28, Vec::new()));
}

/// The mean of each figure over 20 seeds lies in the range of the real runs, widened by `slack` of each end.
fn check_totals(folder: &str, figures: &[&str], slack: fn(f64) -> f64) {
    let sandbox =
        Sandbox::with("real.csv", fs::read(repository(&format!("tests/recordings/{folder}/real.csv"))).unwrap());

    let real = sandbox.csv("real.csv");
    for runs in real.chunk_by(|a, b| a["scenario"] == b["scenario"]) {
        let name = &runs[0]["scenario"];
        sandbox.write("busy.yaml", fs::read(repository(&format!("tests/recordings/{folder}/{name}.yaml"))).unwrap());
        let summary = |seed| {
            sandbox.run(&format!("run busy.yaml --seed {seed} --summary-only --out out")).exits(0);
            sandbox.json("out/summary.json")
        };
        let summaries: Vec<_> = (0..20).map(summary).collect();
        for &figure in figures {
            let mean = summaries.iter().map(|summary| summary[figure].as_f64().unwrap()).sum::<f64>() / 20.0;
            let seen = || runs.iter().map(|run| run[figure].parse::<f64>().unwrap());
            let (low, high) = (seen().fold(f64::MAX, f64::min), seen().fold(0.0, f64::max));
            let allowed = low - slack(low)..=high + slack(high);
            assert!(allowed.contains(&mean), "{name}: {figure} is {mean}, and Kueue gave {low} to {high}");
        }
    }
}

#[test]
fn busy_runs_have_the_totals_of_real_kueue() {
    check_totals("busy", &["timeouts", "deactivated", "time_to_start_mean", "makespan"], |real| (real * 0.1).max(1.0));
}

#[test]
fn runs_that_are_short_of_requests_have_the_totals_of_real_kueue() {
    check_totals("throughput", &["turnaround_mean", "makespan"], |real| real * 0.15);
}
