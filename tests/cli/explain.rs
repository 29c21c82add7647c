//! `explain` charges each wait to its cause.

use crate::support::{Output, Sandbox, over_queues, repository};

/// One queue of 32 GPUs; a workload takes them all for ten minutes unless it says otherwise.
fn explain(scenario: &str, arguments: &str) -> Output {
    let head = "latency: none\ndefaults: {requests: {nvidia.com/gpu: 32}, runtime: 10m}";
    over_queues("one-flavor", &format!("{head}\n{scenario}")).run(&format!("explain s.yaml {arguments}"))
}

/// The table of causes, less the shares.
#[track_caller]
fn parts(scenario: &str, arguments: &str) -> Vec<String> {
    let stdout = explain(scenario, arguments).exits(0).stdout;
    let rows = stdout.rsplit("\n\n").next().unwrap().lines().skip(1);
    rows.map(|row| row.split_whitespace().filter(|word| !word.ends_with('%')).collect::<Vec<_>>().join(" ")).collect()
}

const QUOTA: &str = "waiting for quota: nvidia.com/gpu of flavor default";

#[test]
fn a_wait_for_quota_names_the_holders_even_behind_a_workload_of_its_shape() {
    let scenario = "workloads: [{name: a}, {name: b, submit: 1m, runtime: 20m}, {name: c, submit: 2m}]";
    assert_eq!(
        parts(scenario, "c"),
        [&format!("28m {QUOTA}; on average, training held 32 of the 32 (b and a)"), "10m running", "38m in all"]
    );
}

#[test]
fn a_workload_that_fits_behind_a_strict_head_blames_the_head() {
    let scenario = "workloads:
  - {name: a, requests: {nvidia.com/gpu: 8}}
  - {name: big, submit: 1m, runtime: 3m}
  - {name: c, submit: 2m, requests: {nvidia.com/gpu: 8}, runtime: 1m}";
    assert_eq!(
        parts(scenario, "c --set ClusterQueue/gpus.spec.queueingStrategy=StrictFIFO"),
        [
            "8m behind the head of its StrictFIFO queue: big",
            &format!("3m {QUOTA}; on average, training held 32 of the 32 (big)"),
            "1m running",
            "12m in all"
        ]
    );
}

#[test]
fn block_admission_blames_the_workload_that_is_not_ready() {
    let scenario = "workloads:
  - {name: slow, requests: {nvidia.com/gpu: 8}, startup: 20m}
  - {name: b, submit: 1m, requests: {nvidia.com/gpu: 8}}
  - {name: c, submit: 2m, requests: {nvidia.com/gpu: 8}}";
    for (workload, held) in [("b", "19m"), ("c", "18m")] {
        let parts = parts(scenario, &format!("{workload} --set blockAdmission=true"));
        assert_eq!(parts[0], format!("{held} held by blockAdmission, waiting for slow to be ready"));
    }
}

#[test]
fn a_preemption_costs_the_wait_and_the_work() {
    let scenario = "workloads: [{name: low}, {name: high, submit: 4m, priority: 1, runtime: 30m}]";
    assert_eq!(
        parts(scenario, "low --set ClusterQueue/gpus.spec.preemption.withinClusterQueue=LowerPriority"),
        ["30m preempted by high", "10m running", "4m running, on work that was then lost", "44m in all"]
    );
}

#[test]
fn a_stock_out_is_split_into_no_node_backoff_and_starting() {
    let scenario = "workloads: [{name: a, startup: 2m}]\nevents: [{at: 0s, stockout: all, for: 31m}]";
    let parts = parts(scenario, "a");
    assert_eq!(
        parts[..3],
        [
            "30m admitted, with no node for some pod while flavor default was out of stock",
            "10m running",
            "2m starting its pods"
        ]
    );
    assert!(parts[3].starts_with("1m") && parts[3].ends_with("in backoff"), "{parts:?}");
}

#[test]
fn a_wait_for_checks_names_the_check() {
    let scenario = "workloads: [{name: a}]\nchecks: {capacity: [{after: 20m, state: Ready}]}";
    let check = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: x}}";
    let sandbox = Sandbox::with("check.yaml", check);
    let wish = "'ClusterQueue/gpus.spec.admissionChecksStrategy={admissionChecks: [{name: capacity}]}'";
    let output = explain(scenario, &format!("a -f {:?} --set {wish}", sandbox.path("check.yaml"))).exits(0);
    output.prints("20m waiting for admission checks").prints("Admission check capacity answers Ready.");
}

#[test]
fn a_life_ends_when_it_is_deactivated_for_good() {
    let scenario = "workloads: [{name: a, startup: never}, {name: late, submit: 9h}]";
    assert_eq!(parts(scenario, "a --set backoffLimitCount=0"), ["30m starting its pods", "30m in all"]);
    explain(scenario, "late --until 1h").exits(0).prints("late was never submitted");
}

#[test]
fn a_workload_that_is_left_waiting_says_why() {
    let output = explain("workloads: [{name: a, requests: {nvidia.com/gpu: 33}}]", "a").exits(0);
    output.prints("it is left asking for more nvidia.com/gpu of flavor default than its queue can ever have.");
}

#[test]
fn a_long_story_is_cut_unless_all_is_asked_for() {
    let scenario = "until: 2d\nworkloads: [{name: a, startup: never}]";
    let lines = |arguments| explain(scenario, arguments).exits(0).stdout.lines().count();
    assert!(lines("a") < 60 && lines("a --all") > 150);
}

#[test]
fn flags_may_stand_anywhere_and_the_scenario_may_be_left_out() {
    explain("workloads: [{name: a}]", "--seed 3 a").exits(0).prints("a finished 10m after");
    let (queues, trace) = (repository("scenarios/queues/one-flavor.yaml"), repository("traces/starvation.csv"));
    Sandbox::new().run(&format!("explain -f {queues:?} --trace {trace:?} big")).exits(0).prints("of the 32 (small-");
}

#[test]
fn an_unknown_or_missing_workload_exits_2() {
    explain("workloads: [{name: train}]", "trian").exits(2).complains("did you mean").complains("train");
    explain("workloads: [{name: train}]", "").exits(2).complains("SCENARIO WORKLOAD");
}

/// Two queues of 4 CPUs, `a` and `b`, in one cohort. The LocalQueues `a` and `a2` lead to `a`.
fn in_cohort(scenario: &str, limit_of_a: &str, arguments: &str) -> Output {
    let version = "apiVersion: kueue.x-k8s.io/v1beta2";
    let mut text = format!("version: 1\nlatency: none\ndefaults: {{requests: {{cpu: 4}}, runtime: 1h}}\n{scenario}\n");
    text += &format!("manifests:\n- {{{version}, kind: ResourceFlavor, metadata: {{name: f}}}}\n");
    for (local, queue) in [("a", "a"), ("a2", "a"), ("b", "b")] {
        text += &format!(
            "- {{{version}, kind: LocalQueue, metadata: {{name: {local}}}, spec: {{clusterQueue: {queue}}}}}\n"
        );
    }
    for (queue, limit) in [("a", limit_of_a), ("b", "")] {
        text += &format!(
            "- {{{version}, kind: ClusterQueue, metadata: {{name: {queue}}}, spec: {{cohortName: c, namespaceSelector: {{}}, \
             resourceGroups: [{{coveredResources: [cpu], \
             flavors: [{{name: f, resources: [{{name: cpu, nominalQuota: 4{limit}}}]}}]}}]}}}}\n"
        );
    }
    Sandbox::with("s.yaml", text).run(&format!("explain s.yaml {arguments}")).exits(0)
}

#[test]
fn the_holders_are_given_by_team_with_what_they_borrowed() {
    let scenario = "workloads: [{name: x, queue: b, requests: {cpu: 6}}, {name: y, queue: a, requests: {cpu: 1}}, \
                    {name: z, queue: a, submit: 1m}]";
    in_cohort(scenario, "", "z").prints("on average, b held 6 of the 8, 2 of them borrowed (x); a held 1 (y).");
}

#[test]
fn a_limit_that_keeps_free_quota_back_is_named() {
    let twice = |queue| format!("workloads: [{{name: x, queue: {queue}}}, {{name: y, queue: {queue}, submit: 1m}}]");
    in_cohort(&twice("a"), ", borrowingLimit: 1", "y").prints("held back by the borrowingLimit of ClusterQueue a");
    in_cohort(&twice("b"), ", lendingLimit: 1", "y").prints("held back by the lendingLimit of ClusterQueue a");
}

#[test]
fn the_order_that_let_a_later_workload_go_first_is_named() {
    let scenario = |late: &str| {
        format!(
            "kueue: {{admissionFairSharing: {{usageHalfLifeTime: 168h, usageSamplingInterval: 5m}}}}
workloads: [{{name: x, queue: a, pods: 2}}, {{name: y, queue: a, pods: 2, submit: 1m}}, {{name: z, submit: 2m, {late}}}]"
        )
    };
    let by_usage = "y --set ClusterQueue/a.spec.admissionScope.admissionMode=UsageBasedAdmissionFairSharing";
    in_cohort(&scenario("queue: a2"), "", by_usage).prints("overtaken by z: under admission fair sharing");
    in_cohort(&scenario("queue: a, priority: 1"), "", "y").prints("overtaken by z: a higher priority goes first");
}

#[test]
fn a_job_that_fits_with_fewer_pods_waits_for_quota() {
    let scenario = "workloads: [{name: a}, {name: b, submit: 1m, pods: 5, minPods: 1}]";
    assert!(parts(scenario, "b").iter().any(|part| part.starts_with(&format!("9m {QUOTA}"))));
}

#[test]
fn a_wait_that_never_ends_says_so_with_its_cause() {
    let scenario = "workloads: [{name: x, queue: b, pods: 2, runtime: never}, {name: y, queue: a, submit: 1m}]";
    let output =
        in_cohort(scenario, "", "y").prints("y never starts").prints("b holds 8 of the 8, 4 of them borrowed (x)");
    assert!(!output.stdout.contains("largest cause"));
}

#[test]
fn a_wait_for_nodes_names_who_held_them() {
    let jobs = "latency: none\ndefaults: {requests: {nvidia.com/gpu: 8}, runtime: 5m}\nworkloads: [{name: a}, {name: b, submit: 1m}]
nodes: [{name: gpu, count: 1, labels: {kind: gpu}, domains: {example.com/block: 1, example.com/rack: 1}, allocatable: {nvidia.com/gpu: 8}}]";
    for (queues, cause) in [("racks", "waiting for a placement"), ("one-flavor", "no node for some pod")] {
        let output = over_queues(queues, jobs).run("explain s.yaml b").exits(0).prints(cause);
        output.prints("of the nodes' nvidia.com/gpu, on average, ").prints(" held 8 (a)");
    }
}

#[test]
fn slow_cycles_are_charged_once_the_quota_is_free() {
    let scenario = "workloads:
  - {name: all, runtime: 58s}
  - {name: a, submit: 10s, requests: {nvidia.com/gpu: 1}}
  - {name: b, submit: 20s, requests: {nvidia.com/gpu: 2}}
  - {name: c, submit: 30s, requests: {nvidia.com/gpu: 3}}";
    let parts = parts(scenario, "c --set latency.cycle=2s");
    assert!(parts[1].starts_with(&format!("28s {QUOTA}")), "{parts:?}");
    assert_eq!(parts[2], "8s waiting for scheduling cycles (latency.cycle)");
}

#[test]
fn a_taint_that_ends_a_pod_and_keeps_it_off_its_node_is_told() {
    let scenario = "nodes: [{name: gpu, allocatable: {nvidia.com/gpu: 32}}]
workloads: [{name: a}]
events: [{at: 1m, taintNode: gpu-0, taint: {key: repair, effect: NoExecute}, for: 5m}]";
    explain(scenario, "a")
        .exits(0)
        .prints("A taint on node 0 of gpu ends one of its pods")
        .prints("node 0 of gpu tainted repair:NoExecute");
}
