//! `capacity`, ranges and `*`, and `tune` asked how much is enough.

use crate::support::{Sandbox, cluster_queue, erlang_c_wait, figure, one_queue};

/// Two flavors, each with a pool of two nodes that its quota fills. Eight jobs of a node and an hour come at once.
fn two_pools() -> Sandbox {
    let flavor = |name| {
        format!("  - {{kind: ResourceFlavor, metadata: {{name: {name}}}, spec: {{nodeLabels: {{gpu: {name}}}}}}}\n")
    };
    let quota = |name| format!("{{name: {name}, resources: [{{name: nvidia.com/gpu, nominalQuota: 16}}]}}");
    let pool = |name| {
        format!("  - {{name: {name}-pool, count: 2, labels: {{gpu: {name}}}, allocatable: {{nvidia.com/gpu: 8}}}}\n")
    };
    let groups = format!("[{{coveredResources: [nvidia.com/gpu], flavors: [{}, {}]}}]", quota("a100"), quota("h100"));
    let scenario = format!(
        "latency: none\nmanifests:\n{}{}  - {{kind: LocalQueue, metadata: {{name: vision}}, spec: {{clusterQueue: main}}}}
  - {{kind: ClusterQueue, metadata: {{name: main}}, spec: {{namespaceSelector: {{}}, resourceGroups: {groups}}}}}
nodes:\n{}{}defaults: {{requests: {{nvidia.com/gpu: 8}}, runtime: 1h, nodeSelector: {{gpu: h100}}}}
tieBreak: arrival\nworkloads: [{{}}, {{}}, {{}}, {{}}, {{}}, {{}}, {{}}, {{}}]\n",
        flavor("a100"), flavor("h100"), pool("a100"), pool("h100"),
    );
    Sandbox::with("s.yaml", scenario)
}

/// On N nodes the last of eight waits ceil(8 / N) - 1 hours, so four are the fewest that keep it to one.
#[test]
fn the_fewest_gpus_match_a_case_worked_by_hand() {
    let sandbox = two_pools();
    let aim = "--minimize 'capacity[h100]' --require 'wait_p95[queue=*]<=1h1m'";
    sandbox
        .run(&format!("tune s.yaml --vary 'capacity[h100]=0.25..4:0.25' {aim} --out t"))
        .exits(0)
        .prints("The pick is capacity[h100]=2. That is 32 gpu of quota on 4 nodes.")
        .prints("met: the pick");
    for row in sandbox.csv("t/tuning.csv").iter().filter(|row| row["baseline"] == "false") {
        let (wait, fit) = (figure(row, "wait_p95[queue=*]"), (figure(row, "quota") / 8.0).floor());
        assert_eq!(figure(row, "node_count"), (figure(row, "capacity[h100]") * 2.0).ceil());
        // What can never start counts for a week beyond the window, which the baseline's four hours set.
        let hours = if fit == 0.0 { 4.0 + 7.0 * 24.0 } else { (8.0 / fit).ceil() - 1.0 };
        assert_eq!((wait / 3600.0).round(), hours, "{row:?}");
    }
    let manifests = sandbox.read("t/manifests.yaml");
    assert!(manifests.contains("32") && manifests.contains("nominalQuota: 16") && !manifests.contains("LocalQueue"));
}

/// Each flavor gets its own jobs: eight for `h100` and three for `a100`.
fn two_kinds_of_job(prices: bool) -> Sandbox {
    let sandbox = two_pools();
    let jobs = format!("workloads: [{}", "{nodeSelector: {gpu: a100}}, ".repeat(3));
    let scenario = sandbox.read("s.yaml").replace("workloads: [", &jobs);
    sandbox.write("s.yaml", if prices { scenario.replace("count: 2,", "count: 2, price: 10,") } else { scenario });
    sandbox
}

#[test]
fn one_search_sizes_each_pool() {
    let bound = "--require 'wait_max<=1h1m'";
    let answer = "That is 16 gpu of quota on 2 nodes of a100-pool, and 32 gpu of quota on 4 nodes of h100-pool.";
    for (prices, search) in [
        (false, "--search nodes"),
        (true, "--search nodes"),
        (false, "--search nodes --vary 'size[h100]=1..5:1' --minimize nodes"),
        (false, "--vary 'size[h100-pool]=1..8:1' --vary 'size[a100-pool]=1..4:1'"),
        (true, "--minimize cost --vary 'capacity[h100]=0.5..3:0.5' --vary 'capacity[a100]=0.5..2:0.5'"),
    ] {
        let sandbox = two_kinds_of_job(prices);
        sandbox.run(&format!("tune s.yaml {search} {bound} --out t")).exits(0).prints(answer);
        assert!(sandbox.read("t/changes.md").contains("| node pool h100-pool | count | 2 | 4 |"));
        sandbox.run("run s.yaml -f t/manifests.yaml --set 'nodes[h100-pool].count=4' --out r").exits(0);
        assert!(sandbox.json("r/summary.json")["wait_max"].as_f64().unwrap() <= 3660.0);
    }
}

#[test]
fn a_quota_that_does_not_follow_its_nodes_is_pointed_out() {
    let key = "nodes[a100-pool].count";
    two_pools()
        .run(&format!("tune s.yaml --vary '{key}=1,2' --minimize '{key}'"))
        .exits(0)
        .prints("The quota stays at 16 gpu, but 1 node of a100-pool would hold 8 gpu");
}

#[test]
fn capacity_scales_the_nodes_that_an_event_brings_back() {
    let sandbox = two_pools();
    sandbox.write("s.yaml", sandbox.read("s.yaml") + "events: [{at: 1m, scale: h100-pool, count: 2}]");
    sandbox.run("run s.yaml --set capacity=4").exits(0).prints("done after 1h.");
}

#[test]
fn a_slip_in_a_capacity_or_a_range_gets_its_fix() {
    let sandbox = two_pools();
    for (vary, fix) in [
        ("capacity[h10]=1,2", "`h100`"),
        ("capacity=150%", "such as 1.5"),
        ("capacity=-1", "from 0 up"),
        ("capacity=1..2", "has no step"),
        ("capacity=1e17", "limit"),
        ("size[h10-pool]=1,2", "`h100-pool`"),
        ("size=1,2", "size[a100-pool]"),
        ("size[h100]=1.5", "whole number"),
        ("nodes[*].cuont=1,2", "`count`"),
        ("defaults.*=1", "no items"),
    ] {
        sandbox.run(&format!("compare s.yaml --vary '{vary}'")).exits(2).complains(fix);
    }
    sandbox.run("tune s.yaml --minimize capacity").exits(2).complains("--vary 'capacity=");
    sandbox
        .run("run s.yaml --set 'ResourceFlavor/*.spec=none' --set 'capacity[h100]=2'")
        .exits(2)
        .complains("nodeLabels");
}

#[test]
fn the_fewest_servers_for_an_m_m_c_trace_are_the_erlang_c_number() {
    let (mut state, mut clock) = (1u64, 0.0);
    let mut exponential = |mean: f64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        -mean * (1.0 - (state >> 11) as f64 / (1u64 << 53) as f64).ln()
    };
    let job = |_| {
        clock += exponential(450.0);
        format!("{clock:.3},{:.3},1\n", exponential(3600.0))
    };
    let sandbox =
        Sandbox::with("jobs.csv", format!("submit,runtime,cpu\n{}", (0..30_000).map(job).collect::<String>()));
    sandbox.write("s.yaml", one_queue(10) + "latency: none\ntieBreak: arrival\ntrace: jobs.csv");
    let staffing = (9..).find(|&servers| erlang_c_wait(servers, 8.0) * 60.0 <= 3.0).unwrap();
    assert_eq!(staffing, 12);
    sandbox
        .run("tune s.yaml --minimize capacity --vary capacity=1.1..1.3:0.1 --require 'wait_mean<=3m' --out t")
        .exits(0)
        .prints(&format!("That is {staffing} cpu of quota."));
    for row in sandbox.csv("t/tuning.csv").iter().filter(|row| row["baseline"] == "false") {
        let theory = erlang_c_wait(figure(row, "quota") as u32, 8.0) * 3600.0;
        println!("{} servers: {} s, and {theory:.1} s in theory", row["quota"], row["wait_mean"]);
        assert!((figure(row, "wait_mean") / theory - 1.0).abs() < 0.2);
    }
}

#[test]
fn a_star_changes_each_object_and_sections_are_switched() {
    let rest = format!(
        "  - {}\n  - {{kind: LocalQueue, metadata: {{name: b}}, spec: {{clusterQueue: b}}}}
latency: none\ndefaults: {{requests: {{cpu: 1}}, runtime: 1h}}
workloads: [{{queue: main}}, {{queue: main, submit: 2s}}, {{queue: b}}, {{queue: b, submit: 2s}}]",
        cluster_queue("b", 1)
    );
    let sandbox = Sandbox::with("s.yaml", one_queue(1) + &rest);
    sandbox.run("compare s.yaml --vary 'ClusterQueue/*.quota[*][cpu]=1..2:1' --out o").exits(0);
    let waits: Vec<_> = sandbox.csv("o/comparison.csv").iter().map(|row| figure(row, "wait_max")).collect();
    assert_eq!(waits, [3598.0, 0.0]);

    sandbox.run("compare s.yaml --vary fairSharing=on,off --out o").exits(0).prints("The baseline has fairSharing=off");
    sandbox.write("on.yaml", sandbox.read("s.yaml") + "\nkueue: {fairSharing: on}");
    sandbox.run("compare on.yaml --vary fairSharing=off").exits(0).prints("The baseline has fairSharing=on");
    sandbox
        .run("compare s.yaml --vary admissionFairSharing.usageHalfLifeTime=1h,2h")
        .exits(2)
        .complains("admissionMode");
    let mode = "--set 'ClusterQueue/*.spec.admissionScope.admissionMode=UsageBasedAdmissionFairSharing'";
    sandbox.run(&format!("compare s.yaml {mode} --vary admissionFairSharing=on,off")).exits(0).prints("2 variants");
}
