//! What Kueue 0.20 accepts or refuses of topologies, and the warnings for what a run leaves out of it.

use crate::support::Sandbox;

const QUEUES: &str = "
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}, spec: {nodeLabels: {kind: cpu}, topologyName: dc}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: default}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 16}]}]}]}";

fn scenario(rest: &str) -> Sandbox {
    let nodes = "[{name: n, count: 4, labels: {kind: cpu}, domains: {rack: 2}, allocatable: {cpu: 4}}]";
    Sandbox::with("s.yaml", format!("version: 1\nuntil: 1m\nnodes: {nodes}\nmanifests:{QUEUES}\n{rest}\n"))
}

/// What a run under the release says on standard error.
fn warnings(sandbox: &Sandbox, release: &str) -> String {
    sandbox.run(&format!("run s.yaml --summary-only --set release={release}")).exits(0).stderr
}

#[test]
fn several_layers_of_slices_must_divide_the_pods() {
    let layers = "[{topology: rack, size: 4}, {topology: kubernetes.io/hostname, size: 2}]";
    let sandbox = scenario(&format!(
        "workloads: [{{name: a, pods: 6, requests: {{cpu: 1}}, topologyRequest: {{podsetSliceRequiredTopologyConstraints: {layers}}}}}]"
    ));
    assert!(warnings(&sandbox, "0.19.2").contains("so Kueue places only 4"));
    sandbox
        .run("run s.yaml --summary-only --set release=0.20.0")
        .exits(2)
        .complains("slices of 4 do not divide 6 pods");
}

#[test]
fn a_group_may_have_slices() {
    let sandbox = scenario("");
    sandbox.write(
        "job.yaml",
        r#"
apiVersion: batch/v1
kind: Job
metadata: {name: a, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 4
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-group-name: g
        kueue.x-k8s.io/podset-required-topology: rack
        kueue.x-k8s.io/podset-slice-required-topology: kubernetes.io/hostname
        kueue.x-k8s.io/podset-slice-size: "2"
    spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}
"#,
    );
    for (release, is_refused) in [("0.19.2", true), ("0.20.0", false)] {
        let output = sandbox.run(&format!("run s.yaml -f job.yaml --summary-only --set release={release}"));
        assert_eq!(output.stderr.contains("a pod set of a group has slices"), is_refused, "{}", output.stderr);
    }
}

#[test]
fn a_change_of_labels_in_mid_run_is_refused_by_0_19_and_not_modelled_for_0_20() {
    let change = "{kind: ResourceFlavor, metadata: {name: f}, spec: {nodeLabels: {kind: gpu}, topologyName: dc}}";
    let sandbox =
        scenario(&format!("workloads: [{{name: a, requests: {{cpu: 1}}}}]\nevents: [{{at: 5s, apply: {change}}}]"));
    assert!(warnings(&sandbox, "0.19.2").contains("Kueue would reject this"));
    let later = warnings(&sandbox, "0.20.0");
    assert!(later.contains("in mid-run is not modelled") && !later.contains("would reject"), "{later}");
}

#[test]
fn workloads_that_differ_only_in_the_names_of_pod_sets_get_a_warning() {
    for (cpu, release, warns) in [(1, "0.20.0", true), (2, "0.20.0", false), (1, "0.19.2", false)] {
        let sandbox = scenario(&format!(
            "workloads: [{{name: a, requests: {{cpu: 1}}}}, {{name: b, podSets: [{{name: other, requests: {{cpu: {cpu}}}}}]}}]"
        ));
        assert_eq!(warnings(&sandbox, release).contains("IgnorePodSetName"), warns);
    }
}
