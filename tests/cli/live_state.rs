//! What a live cluster shows beyond queues and run times: services, holds, own priorities, outages and retention.

use serde_json::json;

use crate::live::{Workload, cluster, date, dump, event};
use crate::support::{Sandbox, one_queue};

/// Some columns of a workload's row, in a forecast from `s.yaml`.
fn forecast<const N: usize>(sandbox: &Sandbox, flags: &str, name: &str, columns: [&str; N]) -> [String; N] {
    sandbox.run(&format!("forecast s.yaml --seeds 9 --out out {flags}")).exits(0);
    let row = sandbox.csv("out/forecast.csv").into_iter().rfind(|row| row["workload"] == name).unwrap();
    columns.map(|column| row[column].clone())
}

/// The median start in whole minutes.
fn start(sandbox: &Sandbox, flags: &str, name: &str) -> Option<i64> {
    let [start] = forecast(sandbox, flags, name, ["start_p50"]);
    start.parse::<f64>().ok().map(|seconds| (seconds / 60.0).round() as i64)
}

fn owned_by(workload: Workload, kind: &str) -> Workload {
    workload.set("metadata.ownerReferences", json!([{"kind": kind, "name": "owner", "uid": "owner"}]))
}

fn always_restarting(mut workload: Workload) -> Workload {
    workload.0["spec"]["podSets"][0]["template"]["spec"]["restartPolicy"] = json!("Always");
    workload
}

#[test]
fn nobody_is_promised_a_start_behind_a_service() {
    let (first, next) = (Workload::new("first", -70, 4), Workload::new("next", 0, 4));
    let kinds =
        ["StatefulSet", "LeaderWorkerSet", "RayCluster", "RayService"].map(|kind| owned_by(first.clone(), kind));
    for service in kinds.into_iter().chain([always_restarting(owned_by(first.clone(), "Pod"))]) {
        for service in [service.clone().running(-60), service] {
            assert_eq!(start(&cluster("", &[service, next.clone()]), "--arrivals none", "next"), None);
        }
    }
    let ray_job = always_restarting(owned_by(first, "RayJob")).running(-60);
    assert_eq!(start(&cluster("", &[ray_job, next]), "--arrivals none", "next"), Some(9));
}

#[test]
fn a_service_does_not_end_in_a_replay_and_its_age_is_no_run_time() {
    let service = |n: i64| owned_by(Workload::new(&format!("s{n}"), -900_000, 0), "StatefulSet").running(-899_000);
    let now = [Workload::new("a", -70, 4).running(-60), Workload::new("b", 0, 4)];
    let sandbox = cluster("", &(0..100).map(service).chain(now).collect::<Vec<_>>());
    assert_eq!(start(&sandbox, "--arrivals none", "b"), Some(9));
    let rows = sandbox.run("import dump.json").exits(0).stdout;
    assert!(rows.lines().any(|row| row.starts_with("s0,") && row.contains(",never,")), "{rows}");
}

#[test]
fn unscheduled_timeout_is_over_for_a_workload_whose_pods_have_had_nodes() {
    let start_of_next = |is_scheduled| {
        let holder = Workload::new("holder", 0, 4).admitted(0).condition("PodsScheduled", is_scheduled, "", 0);
        let keys = "release: 0.20.0\nnodes: [{name: n, count: 1, allocatable: {cpu: 2}}]";
        let sandbox = cluster(keys, &[holder, Workload::new("next", 0, 1)]);
        start(&sandbox, "--arrivals none --set unscheduledTimeout=5m", "next")
    };
    assert_eq!([start_of_next(false), start_of_next(true)], [Some(5), Some(30)]);
}

#[test]
fn a_submitted_deployment_never_finishes() {
    let sandbox = cluster("", &[]);
    let pod = json!({"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}}]}});
    let metadata = json!({"name": "web", "labels": {"kueue.x-k8s.io/queue-name": "main"}});
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": pod}});
    sandbox.write("web.json", web.to_string());
    let row = forecast(&sandbox, "--arrivals none --submit web.json", "web-0", ["start_chance", "finish_p50"]);
    assert_eq!(row, ["1.000", ""]);
}

#[test]
fn an_event_can_end_a_service() {
    let service = owned_by(Workload::new("llm", -70, 4), "StatefulSet").running(-60);
    let sandbox = cluster("events: [{at: 2h, delete: llm}]", &[service, Workload::new("next", 0, 4)]);
    assert_eq!(start(&sandbox, "--arrivals none", "next"), Some(120));
}

fn gated(workload: Workload) -> Workload {
    workload.set("metadata.annotations", json!({"kueue.x-k8s.io/admission-gated-by": "example.com/budget"}))
}

#[test]
fn a_workload_that_kueue_does_not_queue_takes_no_quota_and_says_why() {
    let held = Workload::new("held", -500, 4);
    let cases = [
        (gated(held.clone()), "admission gate"),
        (held.clone().condition("QuotaReserved", false, "AdmissionGated", -500), "admission gate"),
        (held.clone().condition("QuotaReserved", false, "OnHold", -400), "on hold"),
        (held.clone().condition("WaitingForReplacementPods", true, "Preempted", -400), "replacement pods"),
    ];
    for (held, reason) in cases {
        let sandbox = cluster("", &[held, Workload::new("next", 0, 4)]);
        assert_eq!(start(&sandbox, "--arrivals none", "next"), Some(0));
        let [chance, waits_for] = forecast(&sandbox, "--arrivals none", "held", ["start_chance", "waits_for"]);
        assert!(chance == "0.000" && waits_for.contains(reason), "{chance} {waits_for}");
        sandbox.run("run s.yaml --out run").exits(0).complains("Kueue does not queue it");
    }
    let sandbox = cluster("kueue: {featureGates: {AdmissionGatedBy: false}}", &[gated(held)]);
    assert_eq!(start(&sandbox, "--arrivals none", "held"), Some(0));
}

#[test]
fn time_behind_a_gate_is_no_wait_in_a_replay() {
    let first = gated(Workload::new("a", 0, 4));
    let last = first.clone().set("metadata.annotations", json!({})).running(5002).finished(5600);
    let other = Workload::new("b", 0, 1).running(2).finished(60);
    let sandbox = Sandbox::with(
        "w.json",
        [("ADDED", &first), ("ADDED", &other), ("MODIFIED", &last)].map(|(kind, each)| event(kind, each)).concat(),
    );
    sandbox.run("import w.json").exits(0).prints("\na,5000,");
}

#[test]
fn a_workloads_own_priority_outranks_its_class() {
    let of_class = |name, created, priority: i32| {
        let class = json!({"kind": "WorkloadPriorityClass", "name": "normal"});
        Workload::new(name, created, 4).set("spec.priorityClassRef", class).set("spec.priority", json!(priority))
    };
    let now = [Workload::new("a", -70, 4).running(-60), of_class("early", -50, 100), of_class("raised", 0, 5000)];
    let sandbox = cluster("", &now);
    sandbox.write(
        "class.yaml",
        "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: normal}, value: 100}",
    );
    assert_eq!(start(&sandbox, "--arrivals none -f class.yaml", "raised"), Some(9));
    sandbox.run("run s.yaml -f class.yaml --out run").exits(0);
    let priorities = sandbox.csv("run/workloads.csv").into_iter().filter(|row| row["priority"] == "5000");
    assert_eq!(priorities.count(), 1);
}

#[test]
fn a_scripted_state_that_is_under_way_goes_on() {
    let scenario = |event: &str| {
        let jobs =
            "[{name: over, runtime: 1s}, {name: a, submit: 1m, runtime: 30m}, {name: b, submit: 2m, runtime: 30m}]";
        let text = format!(
            "{}defaults: {{requests: {{cpu: 4}}, runtime: 30m}}\nworkloads: {jobs}\nevents: [{event}]\n",
            one_queue(4)
        );
        Sandbox::with("s.yaml", text)
    };
    let flags = "--now 20m --arrivals none";
    let down = scenario("{at: 10m, kueue: down, for: 5h}");
    assert_eq!(start(&down, flags, "b"), Some(290));
    assert_eq!(forecast(&down, flags, "b", ["waits_for"]), ["Kueue, which is down"]);
    assert_eq!(start(&scenario("{at: 10m, lose: finish}"), flags, "b"), None);
    assert!(start(&scenario("{at: 0s, lose: finish, workload: b}"), flags, "b").is_some());
    let disrupted = scenario("{at: 10m, disrupt: a, for: 25m}");
    assert_eq!(start(&disrupted, flags, "a"), Some(15));
}

#[test]
fn a_snapshot_that_found_kueue_down_promises_no_start() {
    let sandbox = cluster("", &[]);
    let line = json!({"type": "SNAPSHOT", "at": date(0), "kueueDown": true});
    sandbox.write("dump.json", format!("{}{line}\n", event("ADDED", &Workload::new("a", -60, 4))));
    assert_eq!(start(&sandbox, "--arrivals none", "a"), None);
    assert_eq!(start(&sandbox, "--arrivals none --set 'events=[{at: 0s, kueue: down, for: 10m}]'", "a"), Some(10));
}

#[test]
fn arrivals_come_from_as_far_back_as_retention_reaches() {
    let urgent = |n: i64| Workload::new(&format!("u{n}"), -250 * n, 4).set("spec.priority", json!(9));
    let done = (2..14).map(|n| urgent(n).running(2 - 250 * n).finished(302 - 250 * n));
    let now = [urgent(1).running(-100), urgent(0), Workload::new("big", -1_000_000, 4)];
    let sandbox = cluster("kueue: {objectRetentionPolicies: {workloads: {afterFinished: 1h}}}", &[]);
    sandbox.write("dump.json", dump(&done.chain(now).collect::<Vec<_>>()));
    assert_eq!(start(&sandbox, "--until 5h", "big"), None);
    sandbox.write("s.yaml", format!("{}trace: dump.json\n", one_queue(4)));
    assert!(start(&sandbox, "--until 5h", "big").is_some());
}
