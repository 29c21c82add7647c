//! Rules that no recording shows, read from Kueue's source or set by the cluster model.
//!
//! Each case in `tests/rules` is a scenario whose `expect` list says what must happen. It holds only
//! what it is about: the rest comes from `BASE`, and its `queues` and `flavors` stand for manifests. A case with
//! `failsWith` must miss an expectation under that override.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, repository};

const BASE: &str = "{version: 1, latency: none, flavors: {f: {}}, queues: {main: {cpu: 4}}, manifests: []}";

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A ClusterQueue's spec, in which `cpu` is the quota of each flavor.
fn cluster_queue(mut spec: Value, flavors: &Value) -> Value {
    if let Some(cpu) = spec.as_object_mut().unwrap().remove("cpu") {
        let flavor = |name| json!({"name": name, "resources": [{"name": "cpu", "nominalQuota": cpu}]});
        let flavors: Value = flavors.as_object().unwrap().keys().map(flavor).collect();
        spec["resourceGroups"] = json!([{"coveredResources": ["cpu"], "flavors": flavors}]);
    }
    spec.as_object_mut().unwrap().entry("namespaceSelector").or_insert(json!({}));
    spec
}

fn sandbox(case: &str) -> Sandbox {
    let mut scenario: serde_json::Map<String, Value> = serde_saphyr::from_str(BASE).unwrap();
    scenario.extend(serde_saphyr::from_str::<serde_json::Map<_, _>>(case).unwrap());
    scenario.remove("failsWith");
    let [flavors, queues] = ["flavors", "queues"].map(|key| scenario.remove(key).unwrap());
    let manifests = scenario["manifests"].as_array_mut().unwrap();
    manifests
        .extend(flavors.as_object().unwrap().iter().map(|(name, spec)| object("ResourceFlavor", name, spec.clone())));
    for (name, spec) in queues.as_object().unwrap() {
        manifests.push(object("ClusterQueue", name, cluster_queue(spec.clone(), &flavors)));
        manifests.push(object("LocalQueue", name, json!({"clusterQueue": name})));
    }
    Sandbox::with("case.json", Value::Object(scenario).to_string())
}

#[test]
fn every_case_meets_its_expectations() {
    let files = fs::read_dir(repository("tests/rules")).unwrap();
    let files: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let cases: Vec<_> = files.iter().flat_map(|file| file.split("\n---\n")).collect();
    let unmet = cases.iter().filter_map(|case| {
        let output = sandbox(case).run("run case.json --summary-only");
        let passed = output.code == Some(0) && output.stdout.contains("0 failed, 0 not reached");
        let fails_with =
            |setting| sandbox(case).run(&format!("run case.json --summary-only --set {setting}")).code == Some(1);
        let passed = passed && case.lines().filter_map(|line| line.strip_prefix("failsWith: ")).all(fails_with);
        (!passed).then(|| format!("{case}\n{}{}", output.stdout, output.stderr))
    });
    let unmet: Vec<_> = unmet.collect();
    assert!(unmet.is_empty() && cases.len() >= 30, "{}", unmet.join("\n"));
}

#[test]
fn what_can_never_fit_or_start_is_reported_and_the_run_ends() {
    let sandbox = sandbox(
        "{nodes: [{name: pool, count: 1, allocatable: {cpu: 2}}], queues: {main: {cpu: 8}}, workloads: [
            {name: huge, requests: {cpu: 9}}, {name: gpu, requests: {example.com/gpu: 1}}, {name: wide, requests: {cpu: 3}},
            {name: gang, pods: 3, requests: {cpu: 1}}, {name: dud, requests: {cpu: 1}, startup: never}]}",
    );
    sandbox
        .run("run case.json --summary-only --out out")
        .exits(0)
        .complains("huge can never be admitted: the request for cpu")
        .complains("gpu can never be admitted: ClusterQueue main has no flavor of example.com/gpu")
        .complains("wide can never start in flavor f: a pod fits no node")
        .complains("gang can never start in flavor f: the nodes cannot hold all")
        .complains("dud can never start");
    let summary = sandbox.json("out/summary.json");
    assert_eq!((&summary["ended"], &summary["end_time"]), (&json!("stalled"), &json!(604_800.0)));
}

#[test]
fn a_loop_that_takes_no_time_is_an_error_that_names_its_workload() {
    let case = "{kueue: {waitForPodsReady: {timeout: 100ms, requeuingStrategy: {backoffBaseSeconds: 0}}},
        workloads: [{name: spinner, submit: 0.5s, requests: {cpu: 1}, startup: never}]}";
    sandbox(case).run("run case.json --summary-only").exits(2).complains("the clock is stuck").complains("spinner");
}

#[test]
fn a_condition_that_is_not_met_says_what_was_so() {
    let case = "{workloads: [{name: a, requests: {cpu: 4}}, {name: b, submit: 5s, requests: {cpu: 4}}],
        events: [{name: unmet, waitFor: {workload: b, is: Admitted}}],
        expect: [{eventually: {queue: main, admitted: 2}, within: 1m}, {consistently: {clusterQueue: main, pending: 0}},
            {eventually: {workload: a, is: Admitted}, after: unmet}]}";
    let output = sandbox(case).run("run case.json --summary-only").exits(1);
    output
        .prints("it never held; at the end main had 1 pending, 1 reserving, 1 admitted")
        .prints("at 5.000 s main had 1 pending")
        .prints("unmet never happened");
}

#[test]
fn a_bad_condition_name_or_taint_is_refused() {
    for (events, complaint) in [
        ("{name: x, waitFor: {workload: a, pending: 1}}", "a condition says one thing"),
        ("{name: x, waitFor: {clusterQueue: mian, pending: 1}}", "did you mean"),
        ("{name: x, after: y}, {name: y, after: x}", "does not come before this one"),
        ("{name: x, at: 1s}, {name: x, at: 2s}", "two events are named"),
        ("{name: x.y, at: 1s}", "has a dot"),
        ("{at: 1s, taintNode: pool-0}", "needs a `taint`"),
        ("{at: 1s, cordonNode: pool-1}", "never has a node 1"),
    ] {
        let case =
            format!("{{nodes: [{{name: pool}}], workloads: [{{name: a, requests: {{cpu: 1}}}}], events: [{events}]}}");
        sandbox(&case).run("run case.json --summary-only").exits(2).complains(complaint);
    }
}
