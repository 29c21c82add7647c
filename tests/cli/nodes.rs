//! `--nodes`, and where pods may go by each node's own labels.

use crate::support::{Sandbox, figure, one_queue};

/// Three jobs of an hour, each of which fills the GPUs of a node.
const JOBS: &str =
    "name,submit,runtime,nvidia.com/gpu,cpu,memory\na,0,1h,8,60,400Gi\nb,0,1h,8,60,400Gi\nc,0,1h,8,60,400Gi\n";
const TWO_A100_NODES: &str = "cpu=128, memory=1Ti, nvidia.com/gpu=16";

/// When the workloads finished, to the nearest minute and the earliest first.
fn minutes_to_finish(sandbox: &Sandbox, arguments: &str) -> Vec<u32> {
    sandbox.run(&format!("run {arguments} --out o")).exits(0);
    let rows = sandbox.csv("o/workloads.csv");
    let mut minutes: Vec<_> = rows.iter().map(|row| (figure(row, "finished") / 60.0).round() as u32).collect();
    minutes.sort_unstable();
    minutes
}

fn with_nodes(list: &str) -> Sandbox {
    let sandbox = Sandbox::with("jobs.csv", JOBS);
    sandbox.write("nodes.txt", list);
    sandbox
}

fn node_object(name: &str, host: &str) -> String {
    let room = "{cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}";
    let labels = format!("{{kubernetes.io/hostname: {host}, nvidia.com/gpu.product: a100}}");
    format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {labels}}}, status: {{allocatable: {room}}}}}"
    )
}

#[test]
fn a_count_of_nodes_bounds_only_the_gpus() {
    let sandbox = Sandbox::with("jobs.csv", format!("{JOBS}late,30d,1m,1,1,1Gi\n"));
    assert_eq!(minutes_to_finish(&sandbox, "--trace jobs.csv --nodes 2x8")[..3], [60, 60, 120]);
    assert_eq!(minutes_to_finish(&sandbox, "--trace jobs.csv --nodes 2x8 --set capacity=0.5")[..3], [60, 120, 180]);
    assert_eq!(minutes_to_finish(&sandbox, "--trace jobs.csv --nodes 2x8 --set nodes[gpu].count=3")[..3], [60; 3]);
    assert!(sandbox.read("o/report.html").contains("--nodes 2x8"));
    sandbox.run("compare --trace jobs.csv --nodes 2x8 --vary nodes=2x8,3x8 --out c").exits(0).prints("3x8");
    sandbox.run("run --trace jobs.csv --nodes 64").exits(2).complains("such as 64x8");
}

#[test]
fn every_form_of_node_list_gives_the_same_cluster() {
    let objects = format!("{}\n---\n{}", node_object("g01", "g01"), node_object("g02", "g02"));
    for list in [
        &objects,
        "sn,cpu_milli,memory_mib,gpu,model\ng01,64000,524288,8,a100\ng02,64000,524288,8,a100\n",
        "Our nodes\n\nPool;Count;GPUs;GPU Model;CPUs;Memory (GB)\nbig;2;8;a100;64;512,0\n;;;;;\nTotal;2;16;;128;1024\n",
        "NODELIST CPUS MEMORY GRES STATE\ng[01-02] 64 524288 gpu:a100:8(S:0-1) mixed\ng03 64 524288 gpu:a100:8 down*\n",
        "NODELIST|PARTITION|CPUS|MEMORY|GRES\ng01|a*|64|524288|gpu:a100:8\ng01|b|64|524288|gpu:a100:8\ng02|b|64|524288|gpu:a100:8\n",
        "NODELIST CPUS(A/I/O/T) MEMORY GRES\ng[01-02] 8/120/0/128 524288 gpu:a100:8\n",
        "HOSTNAMES,CPUS,MEMORY,GRES\ng01,64,524288,gpu:a100:8(S:0,1)\ng02,64,524288,gpu:a100:8(S:0,1)\n",
        "Thu Mar 13 08:00:00 2025\nNODELIST  NODES STATE   CPUS MEMORY GRES       REASON\n\
         g[1,3]        2 idle~     64 524288 gpu:a100:8 none\ng2            1 drained   64 524288 gpu:a100:8 bad fan\n",
    ] {
        let sandbox = with_nodes(list);
        let picky = "--set 'defaults.nodeSelector={nvidia.com/gpu.product: a100}'";
        assert_eq!(minutes_to_finish(&sandbox, &format!("--trace jobs.csv --nodes nodes.txt {picky}")), [60, 60, 120]);
        sandbox.run("run --trace jobs.csv --nodes nodes.txt --out o").complains(TWO_A100_NODES);
        if list != objects {
            sandbox.run("validate nodes.txt").exits(0).prints("valid node list: 2 nodes, 1 pool");
        }
    }
}

#[test]
fn a_node_list_that_does_not_tell_the_sizes_is_refused() {
    for (list, cause) in [
        (
            "PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\ngpu* up infinite 2 idle g[1-2]\n",
            "sinfo -N -o '%N %c %m %G %T'",
        ),
        (
            "NODELIST CPUS MEMORY GRES\ng[1-2] 32+ 191000+ gpu:8\n",
            "CPUS: `32+` stands for nodes of several sizes\n --> nodes.txt:2",
        ),
        ("PARTITION NODES GRES\na 2 gpu:8\nb 2 gpu:8\n", "would count twice"),
        ("NAME STATUS ROLES AGE VERSION\ng1 Ready <none> 3d v1.34.3\n", "kubectl get nodes -o json"),
        ("name,gpus,memory\ng1,8,512\n", "has no unit"),
        ("name,gpus\ng1,8\ng1,4\n", "described differently on line 2"),
        ("name,gpus,state\ng1,8,down\n", "no node that takes pods"),
        (JOBS, "lists jobs"),
    ] {
        with_nodes(list).run("run --trace jobs.csv --nodes nodes.txt").exits(2).complains(cause);
    }
}

#[test]
fn the_flag_replaces_the_pools_and_node_objects_of_a_scenario() {
    let sandbox = Sandbox::with("site/jobs.csv", JOBS);
    sandbox.write("site/nodes.csv", "name,gpus\ng[1-2],8\n");
    sandbox.write("site/s.yaml", format!("trace: jobs.csv\nnodes: nodes.csv\nmanifests: [{}]", node_object("n", "n")));
    assert_eq!(minutes_to_finish(&sandbox, "site/s.yaml"), [60, 60, 60]);
    assert_eq!(minutes_to_finish(&sandbox, "site/s.yaml --nodes 1x8"), [60, 120, 180]);
    assert_eq!(minutes_to_finish(&sandbox, "site/s.yaml --set nodes=2x8"), [60, 60, 120]);
}

#[test]
fn pods_are_matched_against_each_nodes_own_labels() {
    let racks = "nodes: [{name: p, count: 2, hostNames: [n1, n2], domains: {rack: 1}, allocatable: {cpu: 64}}]";
    let objects = format!("manifests: [{}, {}]", node_object("first", "n1"), node_object("second", "n2"));
    let numbered = "nodes: [{name: n1, labels: {size: '9'}}, {name: n2, labels: {size: '80'}, allocatable: {cpu: 64}}]";
    let expression = |key, operator, value| format!("{{key: {key}, operator: {operator}, values: ['{value}']}}");
    let by_label = |test: String| format!("nodeAffinity: [{{matchExpressions: [{test}]}}]");
    let by_name = |name| format!("nodeAffinity: [{{matchFields: [{}]}}]", expression("metadata.name", "In", name));
    for (nodes, second_node_only) in [
        (racks, "nodeSelector: {kubernetes.io/hostname: n2}".to_owned()),
        (racks, "nodeSelector: {rack: p-1}".to_owned()),
        (racks, by_name("n2")),
        (&objects, by_label(expression("kubernetes.io/hostname", "NotIn", "n1"))),
        (&objects, by_name("second")),
        (numbered, by_label(expression("size", "Gt", "10"))),
    ] {
        let job = format!("{{requests: {{cpu: 64}}, runtime: 10m, {second_node_only}}}");
        let sandbox =
            Sandbox::with("s.yaml", format!("{nodes}\ndefaults: {job}\nworkloads: [{{name: a}}, {{name: b}}]"));
        assert_eq!(minutes_to_finish(&sandbox, "s.yaml"), [10, 20], "{second_node_only}");
    }
}

#[test]
fn the_autoscaler_and_the_warnings_heed_a_nodes_own_labels() {
    let rest = "nodes: [{name: p, domains: {rack: 2}, allocatable: {cpu: 1}, autoscale: {max: 4, boot: 5m}}]
defaults: {requests: {cpu: 1}, runtime: 10m, nodeSelector: {rack: p-1}}
workloads: [{name: a, pods: 2}]";
    let sandbox = Sandbox::with("s.yaml", one_queue(8) + rest);
    assert_eq!(minutes_to_finish(&sandbox, "s.yaml"), [15]);
    sandbox.run("run s.yaml --set workloads[a].pods=3 --until 1h").complains("cannot hold all the pods at once");
}

#[test]
fn a_topology_with_no_nodes_is_said_to_admit_nothing() {
    let scenario = "manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: rack}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: a}, spec: {nodeLabels: {pool: a}, topologyName: dc}}
workloads: [{name: job, requests: {cpu: 1}, runtime: 1m}]";
    let sandbox = Sandbox::with("s.yaml", scenario);
    sandbox.run("run s.yaml --out o").exits(0).complains("no nodes are given, so it admits nothing");
    assert!(!sandbox.read("o/timeline.csv").contains(",Admitted,"));
    assert_eq!(
        minutes_to_finish(
            &sandbox,
            "s.yaml --set 'nodes=[{name: p, labels: {pool: a, rack: r}, allocatable: {cpu: 1, pods: 9}}]'"
        ),
        [1]
    );
}
