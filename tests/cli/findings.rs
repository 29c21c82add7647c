//! What goes wrong is named, and what does not is not.

use serde_json::Value;

use crate::support::{Sandbox, over_queues, repository};

fn findings(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    sandbox.run(&format!("run {arguments} --summary-only --out out")).exits(0);
    sandbox.json("out/summary.json")["findings"].as_array().unwrap().clone()
}

/// The example shows that kind first, and the cure in its comment leaves nothing to flag.
fn check_example(name: &str, kind: &str, workloads: &[&str], minute: u64) {
    let (sandbox, path) = (Sandbox::new(), repository(&format!("scenarios/findings/{name}.yaml")));
    let found = findings(&sandbox, &format!("'{}'", path.display()));
    let case = &found[0]["cases"][0];
    assert_eq!(found[0]["kind"], kind);
    assert_eq!(case["workloads"], serde_json::json!(workloads));
    assert_eq!(case["time"].as_f64().unwrap() as u64 / 60, minute);

    let text = std::fs::read_to_string(&path).unwrap();
    let cure = text.lines().find_map(|line| line.strip_prefix("# Cure: ")).unwrap();
    let cure = &cure[cure.find("--set").unwrap()..];
    assert_eq!(findings(&sandbox, &format!("'{}' {cure}", path.display())), [] as [Value; 0]);
}

#[test]
fn a_check_that_always_answers_retry_is_a_loop() {
    check_example("retry-loop", "retry_loop", &["train"], 0);
}

#[test]
fn a_job_that_ends_while_it_waits_to_grow_is_named() {
    check_example("waiting-slice", "waiting_slice", &["train"], 10);
}

#[test]
fn a_preemption_loop_is_named() {
    check_example("preemption-loop", "preemption_loop", &["quick", "train"], 5);
}

#[test]
fn a_starving_workload_is_named() {
    check_example("starvation", "starvation", &["big"], 1);
}

#[test]
fn returning_to_a_stocked_out_flavor_is_named() {
    check_example("stocked-out-flavor", "stocked_out_flavor", &["train"], 12);
}

#[test]
fn deadlocked_gangs_are_named() {
    check_example("gang-deadlock", "gang_deadlock", &["left", "right"], 0);
}

#[test]
fn a_cluster_that_block_admission_holds_idle_is_named() {
    check_example("blocked-admission", "blocked_admission", &["first", "broken"], 2);
}

#[test]
fn an_admission_after_hundreds_of_shapes_is_named() {
    check_example("many-shapes", "many_shapes", &["small"], 60);
}

#[test]
fn fragmentation_is_named() {
    check_example("fragmentation", "fragmentation", &["train"], 30);
}

#[test]
fn a_rate_limit_that_holds_workloads_up_is_named_and_explained() {
    let (sandbox, path) = (Sandbox::new(), repository("scenarios/findings/rate-limit.yaml"));
    let path = format!("'{}'", path.display());
    assert_eq!(findings(&sandbox, &path)[0]["kind"], "rate_limit");
    assert_eq!(findings(&sandbox, &format!("{path} --set qps=300")), [] as [Value; 0]);
    assert_eq!(findings(&sandbox, &format!("{path} --set qps=-1")), [] as [Value; 0]);
    let told = sandbox.run(&format!("explain {path} job-40")).exits(0).stdout;
    assert!(told.lines().nth(1).unwrap().ends_with("limit on requests (clientConnection.qps)."), "{told}");
    sandbox.run(&format!("run {path} --set qps=0")).exits(2).complains("or -1 for no limit");
}

#[test]
fn what_goes_wrong_on_a_cloud_is_named() {
    check_example("gang-never-assembles", "gang_never_assembles", &["train"], 4);
    check_example("timeout-before-boot", "timeout_before_boot", &["train"], 1);
    check_example("requests-keep-failing", "requests_keep_failing", &["train"], 3);
}

#[test]
fn what_goes_wrong_in_a_fleet_is_named() {
    check_example("worker-backoff-unused", "worker_backoff_unused", &["broken"], 0);
    check_example("place-lost-on-manager", "place_lost_on_manager", &["train", "later-3"], 11);
    check_example("preempted-for-nothing", "preempted_for_nothing", &["batch-west", "urgent"], 30);
    check_example("ran-twice", "ran_twice", &["train"], 25);
    check_example("worker-asked-late", "worker_asked_late", &["train"], 1);
    check_example("status-refused", "status_refused", &["train"], 25);
}

/// The kinds flagged in a scenario over `scenarios/queues/QUEUES.yaml`.
fn kinds(queues: &str, scenario: &str) -> Vec<String> {
    let sandbox = over_queues(queues, scenario);
    findings(&sandbox, "s.yaml").iter().map(|finding| finding["kind"].as_str().unwrap().to_owned()).collect()
}

fn stream(count: u32, every_minutes: u32, fields: &str) -> String {
    (0..count).map(|n| format!("  - {{name: w{n}, submit: {}m, {fields}}}\n", n * every_minutes)).collect()
}

const NOTHING: [&str; 0] = [];
const GANGS: &str =
    "defaults: {pods: 16, requests: {nvidia.com/gpu: 1}, runtime: 20m}\nworkloads: [{name: a}, {name: b}]\n";

#[test]
fn a_long_backlog_served_in_order_is_no_starvation() {
    let jobs = stream(200, 1, "requests: {nvidia.com/gpu: 32}, runtime: 30m");
    assert_eq!(kinds("one-flavor", &format!("workloads:\n{jobs}")), NOTHING);
}

#[test]
fn a_workload_that_could_never_fit_does_not_starve() {
    let jobs = stream(40, 10, "requests: {nvidia.com/gpu: 8}, runtime: 15m");
    let scenario = |gpus| {
        format!("until: 6h\nworkloads:\n{jobs}  - {{name: big, submit: 1m, requests: {{nvidia.com/gpu: {gpus}}}}}")
    };
    assert_eq!(kinds("one-flavor", &scenario(32)), ["starvation"]);
    assert_eq!(kinds("one-flavor", &scenario(33)), NOTHING);
}

#[test]
fn gangs_with_too_few_nodes_for_either_are_no_deadlock() {
    let scenario =
        |nodes| format!("{GANGS}until: 2h\nnodes: [{{name: n, count: {nodes}, allocatable: {{nvidia.com/gpu: 1}}}}]");
    assert_eq!(kinds("one-flavor", &scenario(16)), ["gang_deadlock"]);
    assert_eq!(kinds("one-flavor", &scenario(15)), NOTHING);
}

#[test]
fn a_deadlock_that_no_timeout_ends_is_named_too() {
    let rest = "kueue: {featureGates: {DisableWaitForPodsReady: true}}\nnodes: [{name: n, count: 20, allocatable: {nvidia.com/gpu: 1}}]";
    assert_eq!(kinds("one-flavor", &format!("{GANGS}{rest}")), ["gang_deadlock"]);
}

#[test]
fn blocking_for_ordinary_start_ups_is_not_flagged() {
    let jobs = stream(4, 0, "requests: {nvidia.com/gpu: 8}, runtime: 1h, startup: 1m");
    let scenario = format!("kueue: {{waitForPodsReady: {{timeout: 10m, blockAdmission: true}}}}\nworkloads:\n{jobs}");
    assert_eq!(kinds("one-flavor", &scenario), NOTHING);
}

#[test]
fn a_return_is_not_flagged_when_no_other_flavor_would_do() {
    let scenario = |stockout, jobs| {
        let jobs = stream(jobs, 1, "requests: {nvidia.com/gpu: 16}, runtime: 5h");
        format!("events: [{{at: 0s, stockout: {stockout}, for: 3h}}]\nworkloads:\n{jobs}")
    };
    assert_eq!(kinds("two-flavors", &scenario("reserved", 1)), ["stocked_out_flavor"]);
    assert_eq!(kinds("two-flavors", &scenario("all", 1)), NOTHING);
    assert_eq!(kinds("two-flavors", &scenario("reserved", 2)), NOTHING);
}

#[test]
fn run_and_compare_print_what_went_wrong() {
    let (sandbox, path) = (Sandbox::new(), repository("scenarios/findings/gang-deadlock.yaml"));
    let run = sandbox.run(&format!("run {path:?} --summary-only")).exits(0);
    run.prints("Gangs deadlocked on nodes: 2 workloads").prints("of 16 pods placed");
    let compare = sandbox.run(&format!("compare {path:?} --vary blockAdmission=false,true --summary-only")).exits(0);
    compare.prints("Gangs deadlocked on nodes: baseline\n");
}

#[test]
fn scattered_room_is_found_without_a_topology_and_packing_cures_it() {
    let scenario = "nodes: [{name: gpu, count: 2, allocatable: {nvidia.com/gpu: 8}}]
defaults: {requests: {nvidia.com/gpu: 1}, runtime: 20m}
workloads: [{name: a}, {name: b}, {name: whole, submit: 2m, requests: {nvidia.com/gpu: 8}}]";
    let sandbox = over_queues("one-flavor", scenario);
    sandbox
        .run("run s.yaml")
        .exits(0)
        .prints("scattered over the nodes. Over the run that stranded 4.2 gpu-h")
        .prints("placement=pack");
    assert_eq!(findings(&sandbox, "s.yaml --set placement=pack"), [] as [Value; 0]);
}

#[test]
fn room_is_not_scattered_when_every_pod_slot_is_taken() {
    let scenario = "defaults: {requests: {nvidia.com/gpu: 1}, runtime: 20m}\nworkloads: [{name: a}, {name: b, submit: 1m}]
nodes: [{name: gpu, count: 1, labels: {kind: gpu}, domains: {example.com/block: 1, example.com/rack: 1}, allocatable: {nvidia.com/gpu: 8, pods: 1}}]";
    for queues in ["racks", "one-flavor"] {
        assert_eq!(kinds(queues, scenario), [] as [String; 0]);
    }
}
