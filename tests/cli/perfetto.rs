//! `run --perfetto`, against the Trace Event Format and the run's own CSV files.

use serde_json::Value;

use crate::support::{Sandbox, figure, over_queues, repository};

fn entries(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json("out/perfetto.json")["traceEvents"].as_array().unwrap().clone()
}

fn stock_out() -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    let scenario = repository("scenarios/stock-out.yaml");
    sandbox.run(&format!("run {scenario:?} --set backoffLimitCount=2 --perfetto --out out")).exits(0);
    let entries = entries(&sandbox);
    (sandbox, entries)
}

fn named<'a>(entries: &'a [Value], what: &str, name: &str) -> &'a Value {
    entries.iter().find(|entry| entry["name"] == what && entry["args"]["name"] == name).unwrap()
}

fn seconds(entry: &Value, key: &str) -> f64 {
    entry[key].as_f64().unwrap() / 1e6
}

#[test]
fn each_workload_has_a_track_under_its_queue_with_its_states_and_events() {
    let (sandbox, entries) = stock_out();
    let timeline = sandbox.csv("out/timeline.csv");
    for row in sandbox.csv("out/workloads.csv") {
        let thread = named(&entries, "thread_name", &row["workload"]);
        assert_eq!(thread["pid"], named(&entries, "process_name", &row["cluster_queue"])["pid"]);
        let own = |phase| entries.iter().filter(move |entry| entry["ph"] == phase && entry["tid"] == thread["tid"]);

        let (mut end, mut running) = (seconds(own("i").next().unwrap(), "ts"), 0.0);
        for slice in own("X") {
            assert!((seconds(slice, "ts") - end).abs() < 1e-6, "slices neither overlap nor leave a gap: {slice}");
            end += seconds(slice, "dur");
            running += if slice["name"] == "running" { seconds(slice, "dur") } else { 0.0 };
        }
        assert!((running - figure(&row, "time_running")).abs() < 1e-6);

        let instants: Vec<_> = own("i").map(|entry| (seconds(entry, "ts"), entry["name"].as_str().unwrap())).collect();
        let events = timeline.iter().filter(|event| event["workload"] == row["workload"]);
        assert_eq!(instants, events.map(|event| (figure(event, "time"), event["event"].as_str())).collect::<Vec<_>>());
    }
}

#[test]
fn the_counters_read_as_the_queues_do() {
    let (sandbox, entries) = stock_out();
    let rows = sandbox.csv("out/queues.csv");
    assert!(rows.len() > 50);
    for row in rows {
        let resource = row["resource"].as_str();
        let levels = ["quota", "reserved", "ready"].map(|level| (resource, level));
        for (name, level) in levels.into_iter().chain([("backlog", "queued"), ("backlog", "in backoff")]) {
            let so_far = entries.iter().filter(|entry| entry["ph"] == "C" && entry["name"] == name);
            let so_far = so_far.filter(|entry| seconds(entry, "ts") <= figure(&row, "time"));
            let value = so_far.rev().find_map(|entry| entry["args"][level].as_f64()).unwrap_or(0.0);
            assert_eq!(value, figure(&row, &level.replace(' ', "_")), "{name} {level} at {}", row["time"]);
        }
    }
}

#[test]
fn an_unfinished_workload_with_an_odd_name_and_no_queue_is_drawn_to_the_end() {
    let workloads = r#"until: 1m
latency: none
events: [{at: 1h, apply: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: late}, spec: {clusterQueue: gpus}}]}]
workloads: [{name: 'a"\', queue: late, submit: 10s, runtime: 1h, requests: {nvidia.com/gpu: 1}}]"#;
    let sandbox = over_queues("one-flavor", workloads);
    sandbox.run("run s.yaml --perfetto --out out").exits(0);
    let entries = entries(&sandbox);
    assert_eq!(
        named(&entries, "thread_name", "a\"\\")["pid"],
        named(&entries, "process_name", "(no ClusterQueue)")["pid"]
    );
    let slice = entries.iter().find(|entry| entry["ph"] == "X").unwrap();
    assert_eq!((seconds(slice, "ts"), seconds(slice, "dur")), (10.0, 50.0));

    sandbox.run("run s.yaml --out out").exits(0);
    assert!(!sandbox.path("out/perfetto.json").exists(), "no old trace stays beside a new summary");
}
