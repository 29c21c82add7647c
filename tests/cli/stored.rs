//! What earlier releases stored opens whole.

use serde_json::Value;

use crate::support::{Sandbox, repository};

const RELEASES: [&str; 3] = ["6e1851c", "679891d", "0.2.0"];

fn stored(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&repository("tests/fixtures").join(release), "");
    sandbox
}

/// Each CSV file of `old` is in `new` with the same rows and cells, but for those that `is_redefined` picks by column.
#[track_caller]
fn assert_keeps_tables(sandbox: &Sandbox, old: &str, new: &str, is_redefined: fn(&str) -> bool) {
    for name in sandbox.files(old).keys().filter(|name| name.ends_with(".csv")) {
        let (old, new) = (sandbox.csv(&format!("{old}/{name}")), sandbox.csv(&format!("{new}/{name}")));
        assert_eq!(old.len(), new.len(), "{name}");
        for (old, new) in old.iter().zip(&new) {
            for (column, cell) in old {
                let numbers = cell.parse::<f64>().ok().zip(new[column].parse::<f64>().ok());
                let is_kept = match numbers {
                    _ if is_redefined(column) => true,
                    // An interval now allows for the other figures of its row, and so holds the one that was stored.
                    Some((old, new)) if column.ends_with("_diff_low") => new <= old + 0.0011,
                    Some((old, new)) if column.ends_with("_diff_high") => new >= old - 0.0011,
                    Some((old, new)) => (old - new).abs() < 0.0011,
                    None => *cell == new[column],
                };
                assert!(is_kept, "{column} of {name} was {cell}, and is {}", new[column]);
            }
        }
    }
}

/// Labels follow from the wider intervals.
fn is_label(column: &str) -> bool {
    ["verdict", "losers", "hurt", "beaten_by"].contains(&column)
}

#[track_caller]
fn assert_keeps_keys(old: &Value, new: &Value) {
    match old {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| assert_keeps_keys(value, &new[key])),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, value)| assert_keeps_keys(value, &new[at])),
        _ => assert_eq!(old, new),
    }
}

#[test]
fn the_scenario_runs_as_it_did() {
    for sandbox in RELEASES.map(stored) {
        sandbox.run("run scenario.yaml --out now").exits(0).prints(" passed");
        sandbox.run("diff run/timeline.csv now/timeline.csv").exits(0);
        assert_keeps_tables(&sandbox, "run", "now", |_| false);
        let mut expected = sandbox.json("run/summary.json");
        expected["version"] = env!("CARGO_PKG_VERSION").into();
        assert_keeps_keys(&expected, &sandbox.json("now/summary.json"));
    }
}

#[test]
fn the_scenario_compares_as_it_did() {
    for sandbox in RELEASES.map(stored) {
        sandbox.run("compare scenario.yaml --seeds 3 --out now").exits(0);
        // Costs are now over the window, and waits count the workloads that never started.
        let is_redefined = |column: &str| {
            is_label(column) || ["cost", "wait_", "baseline_wait_"].iter().any(|start| column.starts_with(start))
        };
        assert_keeps_tables(&sandbox, "compare", "now", is_redefined);
    }
}

#[test]
fn the_shards_merge() {
    for release in RELEASES {
        let sandbox = stored(release);
        sandbox.run("merge shards --out merged").exits(0).prints("workloads, 2 variants, 3 seeds");
        assert_keeps_tables(&sandbox, "compare", "merged", is_label);
        let row = &sandbox.csv("merged/comparison.csv")[1];
        let predates_figures = ["6e1851c", "679891d"].contains(&release);
        for figure in ["delay_mean", "lost", "goodput:nvidia.com/gpu"] {
            assert_eq!(row[figure].is_empty(), predates_figures, "{figure} of {release}");
        }
        let drawn = crate::report::drawings(&sandbox.read("merged/report.html"));
        assert!(drawn.to_string().contains("job-16"), "the report draws the stored runs");
    }
}

#[test]
fn the_results_are_known_as_ours_and_replaced() {
    for sandbox in RELEASES.map(stored) {
        sandbox.run("run scenario.yaml --seed 5 --out run").exits(0);
        assert_eq!(sandbox.json("run/summary.json")["seed"], 5);
        sandbox.run("compare scenario.yaml --seeds 2 --out compare").exits(0);
        assert_eq!(sandbox.csv("compare/runs.csv").len(), 4);
    }
}

#[test]
fn a_tuning_is_read_and_replaced() {
    let sandbox = stored("679891d");
    sandbox.run("run scenario.yaml -f tune/manifests.yaml --out picked").exits(0);
    sandbox.run("tune scenario.yaml --minimize wait_mean --vary timeout=15m,20m --budget 30 --out tune").exits(0);
    assert!(!sandbox.path("tune/manifests.yaml").exists());
}

#[test]
fn a_pick_gives_the_figure_that_was_promised() {
    let sandbox = stored("0.2.0");
    sandbox.run("compare tune/pick.yaml --seeds 3 --out picked").exits(0);
    let wait = |file: &str| sandbox.csv(file)[0]["wait_mean"].parse::<f64>().unwrap();
    assert!((wait("tune/tuning.csv") - wait("picked/comparison.csv")).abs() < 0.0011);
}

#[test]
fn the_snapshot_gives_a_forecast_of_the_same_workloads() {
    let sandbox = stored("679891d");
    let states = || -> Vec<_> {
        let rows = sandbox.csv("forecast/forecast.csv").into_iter();
        rows.map(|row| ["workload", "queue", "state"].map(|column| row[column].clone())).collect()
    };
    let before = states();
    sandbox.run("forecast snapshot/scenario.yaml --now 2026-03-02T18:00:00Z --seeds 5 --out forecast").exits(0);
    assert!(before.len() > 2);
    assert_eq!(states(), before);
    sandbox.run("run snapshot/scenario.yaml --out now").exits(0).prints("41 workloads");
}
