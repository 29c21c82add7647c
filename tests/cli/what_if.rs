//! `explain --what-if`: each kind of change, in a case where its least value is known.

use serde_json::json;

use crate::live::{Workload, cluster};
use crate::support::{Output, Sandbox, cluster_queue, one_queue};

const API: &str = "apiVersion: kueue.x-k8s.io/v1beta2";

/// `first` holds 6 CPUs for an hour, and `job` needs 4.
const TWO_JOBS: &str = "workloads:
  - {name: first, queue: main, pods: 6, requests: {cpu: 1}, runtime: 1h, priority: 5}
  - {name: job, queue: main, submit: 1m, pods: 4, requests: {cpu: 1}, runtime: 1h}
";

fn what_if(scenario: &str) -> Output {
    Sandbox::with("s.yaml", scenario).run("explain s.yaml job --what-if").exits(0)
}

fn with_spec(queues: &str, fields: &str) -> String {
    queues.replacen("spec: {namespaceSelector", &format!("spec: {{{fields}, namespaceSelector"), 1)
}

#[test]
fn it_gives_the_least_quota_and_the_most_pods_whatever_the_threads() {
    let sandbox = Sandbox::with("s.yaml", one_queue(8) + TWO_JOBS);
    let answer = (sandbox.run("explain s.yaml job --what-if -j 1").exits(0))
        .prints("The job's owner: pods 4 → 2.")
        .prints("--set 'workloads[job].pods=2'")
        .prints("The admin: ClusterQueue main, cpu of flavor default, nominalQuota 8 → 10.")
        .prints("--set 'ClusterQueue/main.quota[default][cpu].nominalQuota=10'")
        .prints("It hurts nobody")
        .prints(
            "priority 0 → 6, in a new priority class; and ClusterQueue main, withinClusterQueue Never → LowerPriority",
        );
    assert_eq!(sandbox.run("explain s.yaml job --what-if -j 4").stdout, answer.stdout);
}

#[test]
fn a_priority_is_the_lowest_class_that_is_enough_and_its_victims_are_named() {
    let class = |(name, value)| {
        format!("  - {{{API}, kind: WorkloadPriorityClass, metadata: {{name: {name}}}, value: {value}}}\n")
    };
    let classes = [("low", 3), ("high", 50), ("top", 90)].map(class).concat();
    what_if(&(with_spec(&one_queue(8), "preemption: {withinClusterQueue: LowerPriority}") + &classes + TWO_JOBS))
        .prints("The job's owner: priority 0 → 50, with the class high.")
        .prints("It evicts first.")
        .prints("priority 5 (")
        .prints("--set 'workloads[job].priorityClass=high'");
}

#[test]
fn quota_and_nodes_come_together_where_neither_is_enough() {
    what_if(&(one_queue(8) + TWO_JOBS + "nodes: [{name: pool, count: 8, allocatable: {cpu: 1}}]"))
        .prints("nominalQuota 8 → 10; and node pool pool, nodes 8 → 10.");
}

#[test]
fn several_resources_are_raised_together_in_whole_units() {
    let queues =
        one_queue(8).replace("[cpu]", "[cpu, memory]").replace("8}]", "8}, {name: memory, nominalQuota: 10Gi}]");
    what_if(&(queues + &TWO_JOBS.replace("cpu: 1", "cpu: 1050m, memory: 1200Mi")))
        .prints("nominalQuota 8 → 11; and ClusterQueue main, memory of flavor default, nominalQuota 10Gi → 12Gi.");
}

#[test]
fn limits_are_lifted_and_another_queue_is_offered() {
    let limited =
        |queue: String, limit: &str| with_spec(&queue, "cohortName: all").replace("8}]", &format!("8, {limit}}}]"));
    let other = |limit| {
        let local = format!("{{{API}, kind: LocalQueue, metadata: {{name: other}}, spec: {{clusterQueue: other}}}}");
        format!("  - {}\n  - {local}\n", limited(cluster_queue("other", 8), limit))
    };
    what_if(&(limited(one_queue(8), "borrowingLimit: 1") + &other("lendingLimit: 8") + TWO_JOBS))
        .prints("The admin: ClusterQueue main, cpu of flavor default, borrowingLimit 1 → 2.")
        .prints("The job's owner: LocalQueue main → other.");
    what_if(&(limited(one_queue(8), "borrowingLimit: 8") + &other("lendingLimit: 0") + TWO_JOBS))
        .prints("The admin: ClusterQueue other, cpu of flavor default, lendingLimit 0 → 2.");
}

#[test]
fn a_stopped_or_strict_queue_is_opened() {
    what_if(&(with_spec(&one_queue(16), "stopPolicy: Hold") + TWO_JOBS))
        .prints("1. The admin: ClusterQueue main, stopPolicy Hold → None.")
        .prints("Without the change it does not start.");
    let head = "  - {name: head, submit: 30s, pods: 10, requests: {cpu: 1}, runtime: 1h}";
    what_if(&(with_spec(&one_queue(10), "queueingStrategy: StrictFIFO") + TWO_JOBS + head))
        .prints("queueingStrategy StrictFIFO → BestEffortFIFO.");
}

#[test]
fn a_flavor_that_the_pods_rule_out_is_offered() {
    let spot = format!(
        "  - {{{API}, kind: ResourceFlavor, metadata: {{name: spot}}, \
         spec: {{nodeLabels: {{kind: spot}}, nodeTaints: [{{key: spot, effect: NoSchedule}}]}}}}\n"
    );
    let queues = one_queue(8).replace("8}]}", "8}]}, {name: spot, resources: [{name: cpu, nominalQuota: 4}]}");
    what_if(&(queues + &spot + TWO_JOBS + "defaults: {nodeSelector: {kind: owned}}"))
        .prints("The job's owner: let its pods use the flavor spot.")
        .prints(r#"--set 'workloads[job].nodeSelector={"kind":"spot"}' --set 'workloads[job].tolerations="#);
}

#[test]
fn preferred_stands_in_for_required() {
    let topology =
        format!("  - {{{API}, kind: Topology, metadata: {{name: t}}, spec: {{levels: [{{nodeLabel: rack}}]}}}}\n");
    let flavor = "metadata: {name: default}, spec: {nodeLabels: {a: b}, topologyName: t}";
    let rest = "nodes: [{name: pool, count: 4, labels: {a: b}, domains: {rack: 2}, allocatable: {cpu: 1}}]
workloads: [{name: job, podSets: [{pods: 3, requests: {cpu: 1}, topologyRequest: {required: rack}}], runtime: 1h}]";
    what_if(&(one_queue(8).replace("metadata: {name: default}", flavor) + &topology + rest))
        .prints("topology request required → preferred.")
        .prints("--set 'workloads[job].podSets[0].pods=2'");
}

#[test]
fn it_says_when_there_is_nothing_to_change_or_nothing_helps() {
    what_if(&(one_queue(16) + TWO_JOBS)).prints("It did not wait");
    what_if(&(one_queue(16) + TWO_JOBS + "events: [{at: 10s, kueue: down, for: 1h}]"))
        .prints("No change that was tried would have started it sooner.");
}

#[test]
fn on_a_snapshot_it_says_what_would_start_the_job_now() {
    let running = Workload::new("a", -300, 4).running(-240);
    let sandbox = cluster("", &[running.clone(), Workload::new("job", 0, 3)]);
    (sandbox.run("explain s.yaml job --what-if").exits(0))
        .prints("should start it now")
        .prints("nominalQuota 4 → 7.")
        .prints("It evicts a.");
    let inactive = Workload::new("job", 0, 3).set("spec.active", json!(false));
    (cluster("events: [{at: 1d, kueue: down, for: 1m}]", &[running.finished(-10), inactive]))
        .run("explain s.yaml job --what-if")
        .exits(0)
        .prints("The job's owner: reactivate it")
        .prints("--set 'events[+]={at: 0s, reactivate: job}'");
}

#[test]
fn for_a_job_of_a_snapshot_that_has_started_it_replays_the_history() {
    let sandbox = cluster(
        "",
        &[Workload::new("a", -1000, 4).running(-998).finished(-400), Workload::new("job", -900, 3).running(-397)],
    );
    let answer = sandbox.run("explain s.yaml job --what-if --set defaults.runtime=10m").exits(0);
    answer.prints("would have started it sooner").prints("nominalQuota 4 → 7.").prints("simulated replay");
}

#[test]
fn a_flag_for_one_workload_of_a_snapshot_leaves_the_rest_of_the_forecast_alone() {
    let sandbox = cluster("", &[Workload::new("a", -300, 4).running(-240), Workload::new("job", 0, 3)]);
    let forecast = |flags: &str| {
        sandbox.run(&format!("forecast s.yaml --seeds 5 --summary-only --out out {flags}")).exits(0);
        sandbox.read("out/forecast.csv")
    };
    assert_eq!(forecast("--set 'workloads[job].pods=1'"), forecast(""));
}
