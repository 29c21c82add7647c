//! Making the changes that `tune` lists gives the figures that it promised.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::random::{Cluster, Dice, GPU, for_each_cluster, seeds, write_objects, yaml};
use crate::support::Sandbox;

const USUAL: u64 = 36;

/// A row of the table in `changes.md`.
#[derive(Debug)]
struct Line {
    object: String,
    field: String,
    old: String,
    new: String,
}

#[test]
fn following_the_list_gives_the_promised_figures() {
    let changed = AtomicU64::new(0);
    for_each_cluster(USUAL, |sandbox, cluster, dice| {
        let question = question(cluster, dice);
        let output = sandbox.run(&format!("tune scenario.yaml {question} --budget 36 -j 1 --out tuned")).exits(0);
        let promised = &sandbox.csv("tuned/tuning.csv")[0];
        if promised["meets_constraints"] == "false" {
            assert!(!sandbox.path("tuned/changes.md").exists() && !sandbox.path("tuned/pick.yaml").exists());
            return;
        }
        let changes = sandbox.read("tuned/changes.md");
        let lines = lines(&changes);
        changed.fetch_add(u64::from(!lines.is_empty()), Ordering::Relaxed);
        for line in &lines {
            let words = [&line.object, &line.field, &line.old, &line.new];
            let is_printed = |printed: &str| words.iter().all(|word| printed.contains(word.as_str()));
            assert!(output.stdout.lines().any(is_printed), "{question}: {line:?} is not on the terminal");
        }

        let (mut by_lines, mut by_files) = (cluster.clone(), cluster.clone());
        for line in &lines {
            follow(&mut by_lines, line);
            if line.object.starts_with("node pool ") || line.object.starts_with("the scenario's ") {
                follow(&mut by_files, line);
            }
        }
        for object in ["manifests.yaml", "kueue-config.yaml"].iter().flat_map(|file| documents(sandbox, file)) {
            let name = object["metadata"]["name"].as_str().unwrap_or_default();
            *by_files.object(object["kind"].as_str().unwrap(), name) = object.clone();
        }
        let pick = &documents(sandbox, "pick.yaml")[0];
        save(sandbox, "lines", by_lines, pick);
        save(sandbox, "files", by_files, pick);

        let command = changes.lines().find_map(|line| line.strip_prefix("kueue-sim ")).unwrap();
        for scenario in ["tuned/pick.yaml", "lines/scenario.yaml", "files/scenario.yaml"] {
            let got = figures(sandbox, &command.replace("pick.yaml", scenario));
            let shared: Vec<_> = got.iter().filter(|(name, _)| promised.contains_key(*name)).collect();
            assert!(shared.len() >= 12, "only {shared:?}");
            for (name, got) in shared {
                let promised = promised[name].parse::<f64>().ok();
                let agrees = promised.zip(*got).map_or(promised == *got, |(a, b)| (a - b).abs() <= 0.002);
                assert!(agrees, "{question}: {name} is {got:?} in {scenario}, and {promised:?} was promised");
            }
        }
    });
    assert!(changed.into_inner() >= seeds(USUAL).count() as u64 / 3, "few picks change anything");
}

/// The flags of a `tune`.
fn question(cluster: &Cluster, dice: &mut Dice) -> String {
    let team = dice.pick(&cluster.teams);
    let count = if cluster.scenario["nodes"][0]["autoscale"].is_null() { "count" } else { "autoscale.max" };
    let goal = if cluster.priced { "cost" } else { "gpus" };
    let cheap = format!("--minimize {goal} --require 'delay_mean<=baseline+150%'");
    let quick = format!("--minimize {}", dice.pick(&["delay_mean", "wait_p95", "delay_mean_weighted"]));
    let cohort = "--set 'ClusterQueue/*.spec.cohortName=all'";
    let searches = [
        format!("{cheap} --vary capacity=0.5..1:0.125"),
        format!("{cheap} --search nodes"),
        format!("{cheap} --vary 'size[gpu]=1..8:1' --vary timeout=5m,1d"),
        "--search nodes --require 'wait_mean<=baseline+50%'".to_owned(),
        format!("{quick} --vary 'capacity[gpu]=0.7,1.3,2.1'"),
        format!("{quick} --vary 'nodes[gpu].{count}=13,16' --vary 'ClusterQueue/{team}.quota[gpu][{GPU}]=24,40'"),
        format!("{quick} --search pods-ready"),
        format!("{quick} --search quotas"),
        format!("{quick} {cohort} --search quotas,limits"),
        format!("{quick} {cohort} --set fairSharing=on --search weights"),
        format!(
            "{quick} --vary waitForPodsReady=off,on --vary 'ClusterQueue/*.spec.queueingStrategy=StrictFIFO,BestEffortFIFO'"
        ),
        format!("{quick} --vary WorkloadPriorityClass/low.value=1,1000 --vary placement=pack,spread"),
        format!("{quick} --vary kueue.featureGates.SchedulerLongRequeueInterval=on,off --vary defaults.startup=1s,10s"),
        format!("{quick} --vary trace.load=0.5,0.8 --vary admissionFairSharing=on,off"),
    ];
    let also = dice.pick(&["", "", "", "--seed 7", "--set blockAdmission=false", "--set backoffMaxSeconds=10m"]);
    format!("{} {also}", dice.pick(&searches))
}

fn lines(changes: &str) -> Vec<Line> {
    let list = changes.split("\n## ").find(|part| part.starts_with("The changes")).unwrap();
    let line = |row: &str| {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim().replace('\\', "")).collect();
        let [_, _, object, field, old, new, _] = cells.try_into().unwrap();
        Line { object, field, old, new }
    };
    list.lines().filter(|row| row.starts_with('|')).skip(2).map(line).collect()
}

/// Sets one field, which must have the old value that the line gives.
fn follow(cluster: &mut Cluster, line: &Line) {
    let mut value = if let Some(pool) = line.object.strip_prefix("node pool ") {
        step(&mut cluster.scenario["nodes"], pool)
    } else if let Some(key) = line.object.strip_prefix("the scenario's ") {
        if key == "trace" && cluster.scenario[key].is_string() {
            cluster.scenario[key] = json!({"path": cluster.scenario[key]});
        }
        &mut cluster.scenario[key]
    } else {
        let (kind, name) = line.object.split_once('/').unwrap_or((&line.object, ""));
        cluster.object(kind, name)
    };
    for (index, part) in line.field.split(['[', ']']).enumerate() {
        let keys: Vec<_> = if index % 2 == 1 { vec![part] } else { part.split('.').collect() };
        value = keys.into_iter().filter(|key| !key.is_empty()).fold(value, step);
    }
    let read = |text: &str| if text == "not set" { Value::Null } else { serde_saphyr::from_str(text).unwrap() };
    assert_eq!(*value, read(&line.old), "{line:?}");
    *value = read(&line.new);
}

/// An item of a list goes by its name or its index.
fn step<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    match value.as_array().map(|items| items.iter().position(|item| item["name"] == key)) {
        Some(named) => &mut value[named.unwrap_or_else(|| key.parse().unwrap())],
        None => &mut value[key],
    }
}

fn documents(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    let path = format!("tuned/{file}");
    let text = if sandbox.path(&path).exists() { sandbox.read(&path) } else { return Vec::new() };
    text.split("\n---\n").map(|document| serde_saphyr::from_str(document).unwrap()).collect()
}

/// Writes a changed copy of the user's files, with the keys that `changes.md` says to take from the pick.
fn save(sandbox: &Sandbox, folder: &str, mut cluster: Cluster, pick: &Value) {
    for key in ["seed", "window", "variants"] {
        cluster.scenario[key] = pick[key].clone();
    }
    if let Some(events) = cluster.scenario.get_mut("events").and_then(Value::as_array_mut) {
        events.retain(|event| !event["at"].is_null());
    }
    sandbox.write(&format!("{folder}/scenario.yaml"), yaml(&cluster.scenario));
    sandbox.write(&format!("{folder}/jobs.csv"), sandbox.read("jobs.csv"));
    write_objects(sandbox, &format!("{folder}/queues"), &cluster.objects);
}

/// By name, each as its mean over the runs of the command.
fn figures(sandbox: &Sandbox, command: &str) -> BTreeMap<String, Option<f64>> {
    let mut values: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    if command.starts_with("run ") {
        sandbox.run(&format!("{command} --summary-only --out one")).exits(0);
        let summary = sandbox.json("one/summary.json");
        for (figures, suffix) in [(&summary, String::new()), (&summary["resources"][GPU], format!(":{GPU}"))] {
            for (name, value) in figures.as_object().unwrap() {
                values.insert(format!("{name}{suffix}"), value.as_f64().into_iter().collect());
            }
        }
    } else {
        sandbox.run(&format!("{command} --summary-only -j 1 --out many")).exits(0);
        for (name, cell) in sandbox.csv("many/runs.csv").into_iter().flatten() {
            values.entry(name).or_default().extend(cell.parse::<f64>().ok());
        }
    }
    let mean = |values: Vec<f64>| (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
    values.into_iter().map(|(name, values)| (name, mean(values))).collect()
}
