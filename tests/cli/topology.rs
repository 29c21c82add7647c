//! Topology-aware scheduling, where no recording shows it, and what is said of it.

use std::fs;

use crate::support::{Sandbox, over_queues, repository};

const RACK: &str = "example.com/rack";

/// Two racks of four nodes with 8 GPUs each, and these workloads of 8 GPUs a pod.
fn racks(rest: &str) -> Sandbox {
    let nodes = format!(
        "nodes: [{{name: gpu, count: 8, labels: {{kind: gpu}}, domains: {{example.com/block: 8, {RACK}: 4}}, allocatable: {{nvidia.com/gpu: 8}}}}]"
    );
    over_queues(
        "racks",
        &format!("{nodes}\nlatency: none\ndefaults: {{requests: {{nvidia.com/gpu: 8}}, runtime: 1h}}\n{rest}"),
    )
}

fn time_of(sandbox: &Sandbox, workload: &str, event: &str) -> Option<f64> {
    let rows = sandbox.csv("out/timeline.csv");
    rows.iter().find(|row| row["workload"] == workload && row["event"] == event).map(|row| row["time"].parse().unwrap())
}

#[test]
fn explain_says_how_near_the_best_rack_came_and_the_idle_nodes_count_as_stranded() {
    let (sandbox, path) = (Sandbox::new(), repository("scenarios/findings/fragmentation.yaml"));
    let told = sandbox.run(&format!("explain '{}' train", path.display())).exits(0);
    told.prints("quota was free, but no rack had 4 whole nodes; the best had 3")
        .prints("Its pods are assigned to gpu-0=1");
    sandbox.run(&format!("run '{}' --set latency=none --out out", path.display())).exits(0).prints("stranded");
    // Six nodes stand free from 30m, when the gang comes, to 4h1m, when the first long job ends.
    assert_eq!(sandbox.json("out/summary.json")["resources"]["nvidia.com/gpu"]["stranded"], 6.0 * 8.0 * 211.0 * 60.0);
}

#[test]
fn work_takes_longer_only_across_the_domains_that_slow_it() {
    let slowdown = format!("slowdown: {{{RACK}: 1.5, example.com/block: 3}}");
    for (pods, finish) in [(4, 3600.0), (5, 5400.0)] {
        let sandbox = racks(&format!(
            "workloads: [{{name: a, pods: {pods}, topologyRequest: {{preferred: {RACK}}}, {slowdown}}}]"
        ));
        sandbox.run("run s.yaml --out out").exits(0);
        assert_eq!(time_of(&sandbox, "a", "Finished"), Some(finish));
    }
}

#[test]
fn a_level_that_does_not_exist_or_a_gang_larger_than_any_rack_waits_for_ever_with_the_cause_named() {
    for (request, cause) in [
        (
            "pods: 1, topologyRequest: {required: example.com/row}",
            "the topology of flavor gpu has no level example.com/row",
        ),
        (
            "pods: 5, topologyRequest: {required: example.com/rack}",
            "even when empty, no rack has 5 whole nodes; the best has 4",
        ),
    ] {
        let sandbox = racks(&format!("workloads: [{{name: a, {request}}}]"));
        sandbox.run("run s.yaml --out out").exits(0).complains(cause);
        assert_eq!(time_of(&sandbox, "a", "QuotaReserved"), None);
        sandbox.run("explain s.yaml a").exits(0).prints(cause);
    }
}

#[test]
fn pods_left_over_by_their_slices_are_never_placed() {
    let request = format!("{{podSetSliceRequiredTopology: {RACK}, podSetSliceSize: 2}}");
    let sandbox = racks(&format!("until: 3h\nworkloads: [{{name: a, pods: 3, topologyRequest: {request}}}]"));
    sandbox
        .run("run s.yaml --out out")
        .exits(0)
        .complains("its slices do not divide its 3 pods, so Kueue places only 2");
    assert_eq!((time_of(&sandbox, "a", "Admitted"), time_of(&sandbox, "a", "PodsReady")), (Some(0.0), None));
}

#[test]
fn a_second_lost_node_evicts_at_once() {
    let workloads = format!("workloads: [{{name: a, pods: 8, topologyRequest: {{preferred: {RACK}}}}}]");
    let sandbox = racks(&format!("until: 1h\n{workloads}\nevents: [{{at: 10m, scale: gpu, count: 6}}]"));
    sandbox.run("run s.yaml --out out").exits(0);
    // A lost node's object is deleted a second later.
    assert_eq!(time_of(&sandbox, "a", "Evicted"), Some(601.0));
    assert!(sandbox.read("out/timeline.csv").contains("Requeued,NodeFailures"));
}

#[test]
fn room_that_a_pod_outside_the_topology_frees_wakes_a_waiting_gang_at_the_next_tick() {
    let sandbox = racks(
        "workloads: [{name: other, queue: plain, pods: 8, runtime: 603s}, {name: a, queue: training, submit: 1m}]",
    );
    let plain = "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}\n\
        ---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: plain}, spec: {clusterQueue: plain}}\n\
        ---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: plain}, spec: {namespaceSelector: {}, \
        resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: 64}]}]}]}}";
    sandbox.write("both.yaml", fs::read_to_string(repository("scenarios/queues/racks.yaml")).unwrap() + plain);
    sandbox.run("run s.yaml --set manifests=[both.yaml] --out out").exits(0);
    assert_eq!(time_of(&sandbox, "a", "QuotaReserved"), Some(610.0));
}

#[test]
fn a_shorter_wait_is_a_trade_off_where_the_work_gets_slow_enough() {
    let (sandbox, path) = (Sandbox::new(), repository("scenarios/findings/fragmentation.yaml"));
    for (factor, verdict) in [(2, "better"), (6, "trade-off")] {
        let slowdown = format!("--set 'defaults.slowdown={{{RACK}: {factor}}}'");
        sandbox
            .run(&format!("compare '{}' {slowdown} --vary topologyRequests.all=preferred --out out", path.display()))
            .exits(0);
        assert_eq!(sandbox.csv("out/comparison.csv")[1]["verdict"], verdict);
    }
}
