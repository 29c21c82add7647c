//! The life of Jobs that come from manifests and dumps, and what is said of it. `tests/rules/jobs.yaml` has the rules.

use serde_json::{Value, json};

use crate::support::{Row, Sandbox, figure, one_queue};

fn job(name: &str, annotations: Value, mut spec: Value) -> Value {
    spec["template"]["spec"]["restartPolicy"] = json!("Never");
    spec["template"]["spec"]["containers"] =
        json!([{"name": "work", "image": "work", "resources": {"requests": {"cpu": 1}}}]);
    let metadata = json!({"name": name, "labels": {"kueue.x-k8s.io/queue-name": "main"}, "annotations": annotations});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})
}

/// The rows of `workloads.csv`, with no latency and an hour of work each.
fn run(cpus: u32, objects: &[Value], rest: &str) -> Vec<Row> {
    let objects: String = objects.iter().map(|object| format!("  - {object}\n")).collect();
    let scenario = format!("{}{objects}latency: none\ndefaults: {{runtime: 1h}}\n{rest}", one_queue(cpus));
    let sandbox = Sandbox::with("s.yaml", scenario);
    sandbox.run("run s.yaml --out o").exits(0);
    sandbox.csv("o/workloads.csv")
}

#[test]
fn a_job_runs_its_completions_in_waves_of_the_pods_that_it_gets() {
    let finish = |annotations, spec| figure(&run(2, &[job("a", annotations, spec)], "")[0], "finished");
    assert_eq!(finish(json!({}), json!({"parallelism": 2, "completions": 5})), 3.0 * 3600.0);
    let (mut partial, spec) = (
        json!({"kueue.x-k8s.io/job-min-parallelism": "2"}),
        json!({"parallelism": 4, "completions": 4, "completionMode": "Indexed"}),
    );
    assert_eq!(finish(partial.clone(), spec.clone()), 2.0 * 3600.0);
    partial["kueue.x-k8s.io/job-completions-equal-parallelism"] = json!("true");
    assert_eq!(finish(partial, spec), 3600.0);
}

#[test]
fn an_exported_job_of_several_waves_lasts_as_long_as_it_did() {
    let mut job = job("a", json!({}), json!({"parallelism": 2, "completions": 6}));
    job["status"] = json!({"startTime": "2026-03-02T08:00:00Z", "completionTime": "2026-03-02T08:30:00Z"});
    assert_eq!(figure(&run(2, &[job], "")[0], "finished"), 1800.0);
}

#[test]
fn a_job_fails_at_its_deadline() {
    let row = &run(1, &[job("a", json!({}), json!({"activeDeadlineSeconds": 600}))], "")[0];
    assert_eq!((row["outcome"].as_str(), figure(row, "time_running")), ("Failed", 600.0));
}

#[test]
fn a_job_bears_six_failed_pods_unless_its_policy_says_otherwise() {
    let outcome = |pods: u32, action: Option<&str>| {
        let mut spec = json!({"parallelism": pods});
        if let Some(action) = action {
            spec["podFailurePolicy"] =
                json!({"rules": [{"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]}]});
        }
        let rest = "nodes: [{name: pool, allocatable: {cpu: 8}}]\nevents: [{at: 1m, loseNode: pool-0, for: 1m}]";
        run(8, &[job("a", json!({}), spec)], rest)[0]["outcome"].clone()
    };
    let outcomes = [outcome(6, None), outcome(7, None), outcome(7, Some("Ignore")), outcome(1, Some("FailJob"))];
    assert_eq!(outcomes, ["Finished", "Failed", "Finished", "Failed"]);
}

#[test]
fn pods_keep_their_priority_class_beside_kueue_s() {
    let class = |api: &str, kind: &str| json!({"apiVersion": api, "kind": kind, "metadata": {"name": kind.to_lowercase()}, "value": 9});
    let mut urgent = job("urgent", json!({}), json!({"template": {"spec": {"priorityClassName": "priorityclass"}}}));
    urgent["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = json!("workloadpriorityclass");
    urgent["metadata"]["creationTimestamp"] = json!("2026-03-02T08:01:00Z");
    let mut first = job("first", json!({}), json!({}));
    first["metadata"]["creationTimestamp"] = json!("2026-03-02T08:00:00Z");
    let classes =
        [class("scheduling.k8s.io/v1", "PriorityClass"), class("kueue.x-k8s.io/v1beta2", "WorkloadPriorityClass")];
    let rows = run(2, &[&classes[..], &[first, urgent]].concat(), "nodes: [{name: pool, allocatable: {cpu: 1}}]");
    assert_eq!(figure(&rows[1], "started"), 60.0);
}

#[test]
fn the_reclaimable_pods_of_a_dump_give_their_quota_back() {
    let workload = |name: &str, created: &str, count: u32, status: Value| {
        let template = json!({"spec": {"containers": [{"resources": {"requests": {"cpu": 1}}}]}});
        let spec = json!({"queueName": "main", "podSets": [{"name": "workers", "count": count, "template": template}]});
        json!({"kind": "Workload", "metadata": {"name": name, "creationTimestamp": created}, "spec": spec, "status": status})
    };
    let admitted = json!({"type": "Admitted", "status": "True", "lastTransitionTime": "2026-03-02T08:00:00Z"});
    let status = json!({"conditions": [admitted], "reclaimablePods": [{"name": "workers", "count": 3}]});
    let items =
        [workload("wide", "2026-03-02T08:00:00Z", 4, status), workload("next", "2026-03-02T09:00:00Z", 3, json!({}))];
    let sandbox = Sandbox::with("dump.json", json!({"kind": "List", "items": items}).to_string());
    sandbox.write(
        "s.yaml",
        one_queue(4) + "latency: none\ntrace: dump.json\nexpect: [{event: wide.PodsReclaimed, pods: 3, within: 30m}]",
    );
    sandbox.run("run s.yaml").exits(0).complains("reclaimable pods");
}

#[test]
fn explain_tells_of_failed_pods_and_a_changed_priority() {
    let rest = "nodes: [{name: pool, allocatable: {cpu: 2}}]
workloads:
  - {name: a, pods: 2, completions: 3, requests: {cpu: 1}, runtime: 1h, backoffLimit: 2}
  - {name: b, submit: 10m, requests: {cpu: 1}, podPriority: 1, runtime: 1m}
events: [{at: 5m, setPriority: a, priority: 7}, {at: 20m, loseNode: pool-0}]";
    Sandbox::with("s.yaml", one_queue(4) + rest)
        .run("explain s.yaml a")
        .exits(0)
        .prints("2 pods for 3 tasks")
        .prints("Its priority becomes 7.")
        .prints("kube-scheduler deletes one of its pods")
        .prints("2 of its pods fail")
        .prints("backoffLimit");
}

#[test]
fn a_slip_in_the_life_of_a_job_is_refused_with_its_line() {
    let cases = [
        ("workloads: [{completions: 0}]", "completions is zero"),
        ("workloads: [{completions: 2, podSets: [{name: a}, {name: b}]}]", "one kind of pod"),
        ("workloads: [{pods: 2, reclaimablePods: [{count: 2, after: 1m}]}]", "too many pods"),
        ("workloads: [{pods: 2, reclaimablePods: [{name: mian, count: 1, after: 1m}]}]", "did you mean `main`"),
        ("events: [{at: 1s, loseNode: pool}]", "as in `pool-0`"),
        ("events: [{at: 1s, loseNode: pool-2}]", "never has a node 2"),
    ];
    for (line, complaint) in cases {
        let sandbox = Sandbox::with("s.yaml", format!("nodes: [{{name: pool, count: 2}}]\n{line}"));
        sandbox.run("validate s.yaml").exits(2).complains("s.yaml:2").complains(complaint);
    }
}
