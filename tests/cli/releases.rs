//! Upgrades to a later Kueue, and the timeouts that 0.20 adds.

use serde_json::json;

use crate::support::{Sandbox, figure, one_queue, repository};

/// `gang` holds all the quota while there are nodes for half of it, and `small` waits behind it.
const SHORT_OF_NODES: &str = "
release: 0.20.0
nodes: [{name: pool, count: 1, allocatable: {cpu: 2}}]
workloads:
  - {name: gang, pods: 2, requests: {cpu: 2}, runtime: 10m}
  - {name: small, submit: 1m, requests: {cpu: 1}, startup: 4m, runtime: 10m}
events: [{at: 2h, scale: pool, count: 2}]
";

fn examples() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&repository("scenarios"), "scenarios");
    sandbox
}

fn short_of_nodes() -> Sandbox {
    Sandbox::with("s.yaml", one_queue(4) + SHORT_OF_NODES)
}

#[test]
fn a_comparison_of_releases_names_the_change_that_matters() {
    let (sandbox, compare) = (examples(), "compare scenarios/upgrade.yaml --vary release=0.19.2,0.20.0");
    let output = sandbox.run(compare).exits(0).prints("What changed from Kueue 0.19.2 to 0.20.0: 2 workloads");
    assert_eq!(output.stdout.matches("kueue#").count(), 1);
    output.prints("kueue#13719").prints("kueue.featureGates.WorkloadPriorityClassDefaulting=false");
    let advised = format!("{compare} --set kueue.featureGates.WorkloadPriorityClassDefaulting=false");
    sandbox.run(&advised).exits(0).prints("Every workload starts and ends alike in Kueue 0.19.2 and 0.20.0");
    sandbox.run(&format!("{compare} --set release=0.20.0")).exits(0).prints("kueue#13719");
    sandbox.run(&format!("{compare} --shard 0/1 --out shards")).exits(0);
    sandbox.run("merge shards --out merged").exits(0).prints("kueue#13719");
}

#[test]
fn a_setting_that_only_the_new_release_reads_is_named_too() {
    let sandbox = short_of_nodes();
    sandbox.write(
        "kueue.yaml",
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, waitForPodsReady: {unscheduledTimeout: 5m},
          featureGates: {WaitForPodsReadyUnscheduledTimeout: true}}",
    );
    let output = sandbox.run("compare s.yaml -f kueue.yaml --vary release=0.19.2,0.20.0").exits(0);
    output.prints("kueue#15402").prints("--set unscheduledTimeout=none");
}

#[test]
fn validate_says_what_the_new_release_refuses() {
    let sandbox =
        Sandbox::with("old.yaml", "{apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: f}}");
    sandbox.write(
        "kueue.yaml",
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, featureGates: {SchedulerLongRequeueInterval: true},
          resources: {transformations: [{input: cpu, outputs: {pods: 1}}]}}",
    );
    sandbox.run("validate old.yaml kueue.yaml").exits(0);
    sandbox.run("validate old.yaml kueue.yaml --release 0.19.3").exits(0);
    let output = sandbox.run("validate old.yaml kueue.yaml --release 0.20").exits(2);
    output
        .complains("does not serve kueue.x-k8s.io/v1beta1")
        .complains("no longer has the gate")
        .complains("names `pods`");
}

#[test]
fn explain_names_the_timeout_that_ran_out() {
    let sandbox = short_of_nodes();
    sandbox.run("explain s.yaml gang --set unscheduledTimeout=5m").exits(0).prints("the unscheduledTimeout of 5m");
    let own = "--set kueue.featureGates.WorkloadLevelWaitForPodsReady=true --set workloads[small].podsReadyTimeout=2m";
    sandbox.run(&format!("explain s.yaml small {own}")).exits(0).prints("its own timeout of 2m");
    sandbox.run(&format!("explain s.yaml small {own} --what-if")).exits(0).prints("podsReadyTimeout=5m");
    sandbox.run("explain s.yaml small --what-if").exits(0).prints("unscheduledTimeout off → ");
}

#[test]
fn tune_keeps_unscheduled_timeout_within_the_timeout_and_turns_on_its_gate() {
    let sandbox = short_of_nodes();
    sandbox.run("tune s.yaml --set unscheduledTimeout=10m --out set").exits(0);
    sandbox.run("tune s.yaml --out out").exits(0);
    let configuration = sandbox.read("out/kueue-config.yaml");
    assert!(configuration.contains("unscheduledTimeout: 10m"), "{configuration}");
    assert!(configuration.contains("WaitForPodsReadyUnscheduledTimeout: true"), "{configuration}");
}

#[test]
fn a_dumped_workload_keeps_its_own_timeout() {
    let scenario =
        "release: 0.20.0\ntrace: dump.json\ndefaults: {runtime: 1h}\nevents: [{at: 0s, stockout: all, for: 1h}]
kueue: {featureGates: {WorkloadLevelWaitForPodsReady: true}}
";
    let sandbox = Sandbox::with("s.yaml", one_queue(4) + scenario);
    let annotations = json!({"kueue.x-k8s.io/wait-for-pods-ready": r#"{"timeoutSeconds": 60}"#});
    let pod = json!({"spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}]}});
    let workload = json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload",
        "metadata": {"name": "a", "creationTimestamp": "2026-03-02T09:00:00Z", "annotations": annotations},
        "spec": {"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": pod}]},
    });
    sandbox.write("dump.json", workload.to_string());
    sandbox.run("run s.yaml --out out").exits(0);
    let timeline = sandbox.csv("out/timeline.csv");
    assert_eq!(figure(timeline.iter().find(|row| row["event"] == "Evicted").unwrap(), "time").round(), 60.0);
}
