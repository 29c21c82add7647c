//! Each change that `explain --what-if` names gives the start that it promises, and the next smaller value does not.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde_json::json;

use super::random::{Dice, for_each_cluster, object, seeds};
use crate::live::{Workload, dump};
use crate::support::{Sandbox, figure, one_queue};

/// One numbered paragraph of the answer.
#[derive(Debug)]
struct Advice {
    text: String,
    /// Each `KEY=VALUE`.
    sets: Vec<String>,
}

fn advice(answer: &str) -> Vec<Advice> {
    let read = |text: &str| {
        let flags = text.lines().last()?.trim().strip_prefix("--set ")?;
        let sets = shlex::split(flags).unwrap().into_iter().filter(|word| word != "--set").collect();
        Some(Advice { text: text.into(), sets })
    };
    answer.split("\n\n").filter_map(read).collect()
}

fn flags(sets: &[String]) -> String {
    sets.iter().map(|set| format!(" --set {}", shlex::try_quote(set).unwrap())).collect()
}

impl Advice {
    /// Its flags with one value a step nearer to the old one, for each flag that has such a value.
    fn smaller(&self) -> Vec<Vec<String>> {
        let mut all = Vec::new();
        for (index, set) in self.sets.iter().enumerate() {
            let (key, value) = set.rsplit_once('=').unwrap();
            let mut sets = self.sets.clone();
            match value.parse::<i64>() {
                Ok(pods) if key.ends_with(".pods") => sets[index] = format!("{key}={}", pods + 1),
                Ok(number) => sets[index] = format!("{key}={}", number - 1),
                Err(_) if value == "Any" => sets[index] = format!("{key}=LowerPriority"),
                Err(_) if sets.len() > 1 => _ = sets.remove(index),
                Err(_) => continue,
            }
            all.push(sets);
        }
        all
    }

    /// In seconds, from a duration such as `1h2m3.5s` or `250ms`.
    fn promised_wait(&self) -> f64 {
        let written = self.text.split_once("It starts ").unwrap().1.split(' ').next().unwrap();
        if let Some(millis) = written.strip_suffix("ms") {
            return millis.parse::<f64>().unwrap() / 1000.0;
        }
        let seconds = |part: &str| {
            let (number, unit) = part.split_at(part.len() - 1);
            number.parse::<f64>().unwrap() * [1.0, 60.0, 3600.0, 86_400.0]["smhd".find(unit).unwrap()]
        };
        written.split_inclusive(char::is_alphabetic).map(seconds).sum()
    }
}

/// From submit to start by job, and infinite for one that never starts.
fn waits(sandbox: &Sandbox, sets: &[String]) -> Vec<(String, f64)> {
    sandbox.run(&format!("run scenario.yaml --out out{}", flags(sets))).exits(0);
    let wait = |row: &crate::support::Row| match row["started"].as_str() {
        "" => f64::INFINITY,
        _ => figure(row, "started") - figure(row, "submit"),
    };
    sandbox.csv("out/workloads.csv").iter().map(|row| (row["workload"].clone(), wait(row))).collect()
}

#[test]
fn in_a_run_each_change_gives_the_promised_start_and_a_smaller_one_does_not() {
    let checked = AtomicUsize::new(0);
    for_each_cluster(24, |sandbox, cluster, dice| {
        // Jobs get a second queue to go to, and some clusters a queue that is stopped or nodes that are too few.
        let mut cluster = cluster.clone();
        for (index, team) in cluster.teams.clone().into_iter().enumerate().filter(|_| dice.chance(0.3)) {
            let next = cluster.teams[(index + 1) % cluster.teams.len()];
            let mut queue = object("LocalQueue", &format!("{team}-spare"), json!({"clusterQueue": next}));
            queue["metadata"]["namespace"] = json!(team);
            cluster.objects.push(queue);
        }
        if dice.chance(0.1) {
            cluster.object(dice.pick(&["ClusterQueue", "LocalQueue"]), "vision")["spec"]["stopPolicy"] = json!("Hold");
        }
        if !cluster.autoscaled && cluster.scenario.get("events").is_none() && dice.chance(0.3) {
            cluster.scenario["nodes"][0]["count"] = json!(2);
        }
        cluster.scenario["until"] = json!("3d");
        cluster.write(sandbox);
        let mut before = waits(sandbox, &[]);
        before.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (job, waited) = dice.pick(&before[..5]);
        let wait_with = |sets: &[String]| waits(sandbox, sets).into_iter().find(|(name, _)| *name == job).unwrap().1;
        for advice in advice(&sandbox.run(&format!("explain scenario.yaml {job} --what-if -j 1")).exits(0).stdout) {
            let (promised, wait) = (advice.promised_wait(), wait_with(&advice.sets));
            assert!((wait - promised).abs() < 0.0005 && wait < waited, "{job} waits {wait} s under {}", advice.text);
            for sets in advice.smaller() {
                assert!(wait_with(&sets) > wait, "{job} starts as soon with {sets:?} as under {}", advice.text);
            }
            checked.fetch_add(1, Ordering::Relaxed);
        }
    });
    assert!(checked.into_inner() >= seeds(24).count());
}

/// One queue on nodes of 4 CPUs. Every job of the history ran for a day, so none that runs now ends soon.
fn draw_snapshot(dice: &mut Dice) -> Sandbox {
    let running = dice.between(2, 6) as u32;
    let (quota, nodes) = (4 * running + dice.pick(&[0, 2, 4, 12]), running + dice.pick(&[0, 0, 1, 8]));
    let policy = format!(
        "spec: {{queueingStrategy: {}, preemption: {{withinClusterQueue: {}}}, namespaceSelector",
        dice.pick(&["BestEffortFIFO", "StrictFIFO"]),
        dice.pick(&["Never", "LowerPriority"])
    );
    let queue = one_queue(quota).replace("spec: {namespaceSelector", &policy);
    let rest =
        format!("nodes: [{{name: pool, count: {nodes}, allocatable: {{cpu: 4}}}}]\nplacement: pack\ntrace: dump.json");
    let sandbox = Sandbox::with("scenario.yaml", queue + &rest);
    let old = |n: i64| {
        Workload::new(&format!("old{n}"), -100_000 * n, 4).running(2 - 100_000 * n).finished(86_402 - 100_000 * n)
    };
    let mut workloads: Vec<_> = (1..=40).map(old).collect();
    for number in 0..running {
        let workload = Workload::new(&format!("running{number}"), -900 + i64::from(number), 4);
        workloads.push(workload.set("spec.priority", json!(dice.between(0, 3) * 10)).running(-800 + i64::from(number)));
    }
    for number in 0..dice.between(1, 4) as i64 {
        let mut workload = Workload::new(&format!("waiting{number}"), -10 * number, 4);
        workload.0["spec"]["podSets"][0]["count"] = json!(dice.between(1, 4));
        workloads.push(workload.set("spec.active", json!(dice.chance(0.85))));
    }
    sandbox.write("dump.json", dump(&workloads));
    sandbox
}

#[test]
fn on_a_snapshot_each_change_starts_the_job_now_and_a_smaller_one_does_not() {
    let check = |seed: u64| {
        let sandbox = draw_snapshot(&mut Dice::new(seed));
        let starts_now = |sets: &[String]| {
            let command = "forecast scenario.yaml --arrivals none --seeds 5 --until 1h --summary-only -j 1 --out out";
            sandbox.run(&format!("{command}{}", flags(sets))).exits(0);
            let row = sandbox.csv("out/forecast.csv").into_iter().find(|row| row["workload"] == "waiting0").unwrap();
            !row["start_p50"].is_empty() && figure(&row, "start_p50") < 600.0
        };
        let answer = sandbox.run("explain scenario.yaml waiting0 --what-if --seeds 5 -j 1").exits(0).stdout;
        assert_eq!(answer.contains("nothing to change"), starts_now(&[]), "seed {seed}: {answer}");
        let all = advice(&answer);
        for advice in &all {
            assert!(starts_now(&advice.sets), "seed {seed}: {}", advice.text);
            for sets in advice.smaller() {
                assert!(!starts_now(&sets), "seed {seed}: {sets:?} is enough, and not only {}", advice.text);
            }
        }
        all.len()
    };
    assert!(seeds(12).into_par_iter().map(check).sum::<usize>() >= seeds(12).count() / 2);
}
