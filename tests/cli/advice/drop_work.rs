//! Work that fails, never starts or is deactivated earns no praise.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::random::{Cluster, Dice, GPU, for_each_cluster, object, seeds, write_objects};
use crate::support::{Sandbox, figure};

/// Overrides that drop some work. Those who are left get more room, and the nodes may cost less.
fn way_to_drop(cluster: &Cluster, dice: &mut Dice) -> Vec<(String, Value)> {
    let team = dice.pick(&cluster.teams);
    let longest = cluster.jobs.iter().max_by_key(|job| job.runtime * job.pods * job.gpus).unwrap();
    let with_event = |event: Value| {
        let mut events = cluster.scenario["events"].as_array().cloned().unwrap_or_default();
        events.push(event);
        ("events".to_owned(), json!(events))
    };
    let set = |key: &str, value: Value| (key.to_owned(), value);
    let no_retries = set("backoffLimitCount", json!(0));
    let limit = json!(longest.runtime * dice.between(50, 95) / 100);
    match dice.between(0, 11) {
        0 => vec![set("timeout", json!("25s")), no_retries],
        1 => vec![set("defaults.activeDeadline", limit)],
        2 => vec![set("defaults.maxExecutionTime", limit)],
        3 => vec![set("defaults.brokenRate", json!(0.3)), no_retries],
        4 => vec![set("defaults.startFailureRate", json!(0.4)), no_retries],
        5 | 6 => {
            let (action, name) = (dice.pick(&["deactivate", "delete"]), format!("{}/{}", longest.team, longest.name));
            vec![with_event(json!({"at": longest.submit + dice.between(5, 900), action: name}))]
        }
        7 => {
            let at = dice.between(0, 3600);
            vec![with_event(json!({"at": at, "failStarts": format!("{team}/{team}")})), no_retries]
        }
        8 => vec![set(&format!("ClusterQueue/{team}.spec.stopPolicy"), json!("Hold"))],
        9 => vec![set(&format!("LocalQueue/{team}/{team}.spec.stopPolicy"), json!("HoldAndDrain"))],
        10 => vec![set("capacity", json!(dice.pick(&[0.25, 0.5])))],
        _ => vec![set("nodes[*].allocatable", json!({GPU: 4})), no_retries],
    }
}

/// How many jobs of each team finish, over so many seeds.
fn finished(sandbox: &Sandbox, flags: &str, seeds: u64) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    for seed in 0..seeds {
        sandbox.run(&format!("run scenario.yaml {flags} --seed {seed} --out run")).exits(0);
        for row in sandbox.csv("run/workloads.csv") {
            let team = row["workload"].split('/').next().unwrap().to_owned();
            *counts.entry(team).or_default() += u32::from(row["outcome"] == "Finished");
        }
    }
    counts
}

/// Runs a check that says whether any work was dropped, as must often be the case.
fn where_work_is_dropped(usual: u64, check: impl Fn(&Sandbox, &Cluster, &mut Dice) -> bool + Sync) {
    let dropped = AtomicUsize::new(0);
    for_each_cluster(usual, |sandbox, cluster, dice| {
        dropped.fetch_add(check(sandbox, cluster, dice).into(), Ordering::Relaxed);
    });
    assert!(dropped.into_inner() >= seeds(usual).count() / 3, "too few cases drop work");
}

#[test]
fn a_variant_that_drops_work_is_not_better_and_a_queue_that_drops_it_does_not_win() {
    where_work_is_dropped(24, |sandbox, cluster, dice| {
        let mut cluster = cluster.clone();
        cluster.scenario["variants"] = json!({"drop": Value::from_iter(way_to_drop(&cluster, dice))});
        cluster.write(sandbox);
        let seeds = if cluster.random { 3 } else { 1 };
        sandbox.run(&format!("compare scenario.yaml --seeds {seeds} --out out")).exits(0);
        let (before, after) = (finished(sandbox, "", seeds), finished(sandbox, "--variant drop", seeds));
        for row in sandbox.csv("out/group-differences.csv").iter().filter(|row| row["by"] == "queue") {
            let team = row["group"].rsplit('/').next().unwrap();
            assert!(after[team] >= before[team] || row["verdict"] != "wins", "{team} finishes fewer: {row:?}");
        }
        let drops = after.values().sum::<u32>() < before.values().sum();
        let row = &sandbox.csv("out/comparison.csv")[1];
        assert!(!drops || row["verdict"] != "better", "{before:?} finish, and then {after:?}");
        if drops && !cluster.random {
            sandbox.run("compare scenario.yaml --gate --out gate").exits(1);
        }
        drops
    });
}

#[test]
fn tune_picks_no_setting_that_drops_work() {
    where_work_is_dropped(16, |sandbox, cluster, dice| {
        let way = way_to_drop(cluster, dice);
        let mut goals = vec!["", "--minimize wait_mean", "--minimize wait_p95", "--minimize delay_mean"];
        goals.extend(["--minimize quota_held_not_ready", "--minimize turnaround_mean", "--minimize makespan"]);
        if cluster.priced {
            goals.extend(["--minimize cost"; 4]);
        }
        let varied: String = way.iter().map(|(key, value)| format!("--vary '{key}={value}' ")).collect();
        let goal = dice.pick(&goals);
        sandbox.run(&format!("tune scenario.yaml {varied} {goal} --budget 30 --out out")).exits(0);
        let set: String = way.iter().map(|(key, value)| format!("--set '{key}={value}' ")).collect();
        // One seed can differ by luck, so only a loss on each of several counts.
        let total = |flags: &str, seed: u64| {
            sandbox.run(&format!("run scenario.yaml {flags} --seed {seed} --summary-only --out run")).exits(0);
            sandbox.json("run/summary.json")["finished"].as_u64().unwrap()
        };
        let drops = (100..103).all(|seed| total(&set, seed) < total("", seed));
        let first = &sandbox.csv("out/tuning.csv")[0];
        assert!(!drops || first["baseline"] == "true", "the pick drops work: {varied}{goal}: {first:?}");
        drops
    });
}

#[test]
fn a_forecast_s_gate_fails_a_proposal_that_drops_work() {
    where_work_is_dropped(16, |sandbox, cluster, dice| {
        let (mut cluster, team) = (cluster.clone(), dice.pick(&cluster.teams));
        match dice.between(0, 4) {
            0 => cluster.object("ClusterQueue", team)["spec"]["stopPolicy"] = json!("Hold"),
            1 => cluster.object("LocalQueue", team)["spec"]["stopPolicy"] = json!("HoldAndDrain"),
            2 => {
                let spec = &mut cluster.object("ClusterQueue", team)["spec"];
                for flavor in spec["resourceGroups"][0]["flavors"].as_array_mut().unwrap() {
                    flavor["resources"] = json!([{"name": GPU, "nominalQuota": 1}]);
                }
                spec["cohortName"] = json!("alone");
            }
            3 => {
                let checks = json!({"admissionChecks": [{"name": "refuses"}]});
                cluster.object("ClusterQueue", team)["spec"]["admissionChecksStrategy"] = checks;
                let check = object("AdmissionCheck", "refuses", json!({"controllerName": "example.com/check"}));
                write_objects(sandbox, "checks", &[check]);
                cluster.scenario["manifests"] = json!(["queues", "checks"]);
                cluster.scenario["checks"] = json!({"refuses": [{"after": "1s", "state": "Rejected"}]});
                sandbox.write("scenario.yaml", cluster.scenario.to_string());
            }
            _ => {
                let ready = json!({"timeout": "5s", "requeuingStrategy": {"backoffLimitCount": 0}});
                cluster.object("Configuration", "")["waitForPodsReady"] = ready;
            }
        }
        write_objects(sandbox, "proposal", &cluster.objects);
        let output =
            sandbox.run("forecast scenario.yaml --propose proposal --gate --arrivals none --seeds 12 --out out");
        assert_ne!(output.code, Some(2), "{}", output.stderr);
        let rows = sandbox.csv("out/forecast.csv");
        let chance = |variant: &str, workload: &str| {
            let row = rows.iter().find(|row| row["variant"] == variant && row["workload"] == workload).unwrap();
            figure(row, "start_chance")
        };
        let mut waiting = rows.iter().filter(|row| row["state"] == "Pending").map(|row| &row["workload"]);
        let drops = waiting.any(|name| chance("baseline", name) == 1.0 && chance("proposal", name) == 0.0);
        if drops {
            output.exits(1);
        }
        drops
    });
}
