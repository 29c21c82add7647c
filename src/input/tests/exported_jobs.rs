//! What Kueue and the API server have written into a job, and the pods of it that are done.

use super::Case;
use crate::model::{Duration, JobId, NodeConstraints};

const FIRST: JobId = JobId(0);
const LABEL: &str = "labels: {kueue.x-k8s.io/queue-name: main}";
const STARTED: &str = "startTime: 2026-01-01T08:00:00Z";
const GPU: &str = "containers: [{resources: {limits: {example.com/gpu: 1}}}]";

fn object(kind: &str, metadata: &str, spec: &str, status: &str) -> String {
    format!("{{kind: {kind}, metadata: {{{LABEL}, {metadata}}}, spec: {{{spec}}}, status: {{{status}}}}}\n---\n")
}

fn job(spec: &str, status: &str) -> String {
    object("Job", "name: a", &format!("{spec}, template: {{spec: {{}}}}"), status)
}

fn given(objects: &[&str]) -> Case {
    Case::queued("").file("j.yaml", &objects.concat())
}

#[track_caller]
fn constraints(case: &Case) -> NodeConstraints {
    case.scenario().shape_of(FIRST).pod_sets[0].constraints.clone()
}

/// Each with its pod set, its pods and its minute.
#[track_caller]
fn reclaimable(case: &Case) -> Vec<(usize, u32, i64)> {
    let scenario = case.scenario();
    let ends = scenario.behaviour_of(FIRST).reclaimable_pods.iter();
    ends.map(|end| (end.set, end.pods, end.after.0 / Duration::MINUTE.0)).collect()
}

#[test]
fn the_tolerations_of_a_flavor_without_labels_are_taken_out() {
    let flavor = "{kind: ResourceFlavor, metadata: {name: open}, spec: {tolerations: [{key: batch, value: x}]}}";
    let pod =
        "template: {spec: {tolerations: [{key: own, operator: Exists}, {key: batch, operator: Equal, value: x}]}}";
    let with = |status| given(&[&object("Job", "name: a", pod, status), flavor]);
    assert_eq!(constraints(&with("")).tolerations.len(), 2);
    assert_eq!(constraints(with(STARTED).warns("tolerations are those of a flavor")).tolerations.len(), 1);
}

#[test]
fn the_selector_of_an_admission_check_is_taken_out_and_that_of_an_unknown_flavor_is_named() {
    let others = "{kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {provisioningClassName: c, podSetUpdates: \
                  {nodeSelector: [{key: request, valueFromProvisioningClassDetail: Name}]}}}\n---\n\
                  {kind: ResourceFlavor, metadata: {name: new}, spec: {nodeLabels: {tier: new}}}";
    let job = object("Job", "name: a", "template: {spec: {nodeSelector: {request: r1, tier: old}}}", STARTED);
    assert_eq!(constraints(given(&[&job, others]).warns("a flavor that is not given")).selector.len(), 1);
}

#[test]
fn only_a_pod_has_its_domain_written_into_it() {
    let racks = "{kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: rack}]}}\n---\n\
                 {kind: ResourceFlavor, metadata: {name: racks}, spec: {nodeLabels: {pool: a}, topologyName: t}}";
    let pod = "nodeSelector: {pool: a, rack: r1}, schedulingGates: [{name: kueue.x-k8s.io/topology}]";
    let left = |kind, spec: &str| constraints(&given(&[&object(kind, "name: a", spec, STARTED), racks])).selector.len();
    assert_eq!([left("Pod", pod), left("Job", &format!("template: {{spec: {{{pod}}}}}"))], [0, 1]);
}

#[test]
fn partial_admission_is_named_where_the_job_does_not_show_its_work() {
    let least = "kueue.x-k8s.io/job-min-parallelism: '2'";
    let with = |annotations: &str, status| {
        let spec = "parallelism: 4, completions: 4, template: {spec: {}}";
        given(&[&object("Job", &format!("annotations: {{{annotations}}}"), spec, status)])
    };
    with(least, STARTED).warns("whose `parallelism` Kueue may have lowered");
    with(&format!("{least}, kueue.x-k8s.io/job-completions-equal-parallelism: 'true'"), "").warns("with fewer pods");
}

#[test]
fn kueue_sees_the_toleration_of_a_device_only_in_stored_pods() {
    let template = format!("template: {{spec: {{{GPU}}}}}");
    let of = |kind| given(&[&object(kind, "name: a", if kind == "Pod" { GPU } else { &template }, "")]);
    let seen = ["Pod", "Deployment", "StatefulSet", "Job"].map(|kind| constraints(&of(kind)).tolerations.len());
    assert_eq!(seen, [1, 1, 0, 0]);
    assert_eq!(constraints(&of("Pod").set("extendedResourceToleration=false")).tolerations.len(), 0);
}

#[test]
fn what_else_holds_a_pod_back_is_named() {
    let namespace = "{kind: Namespace, metadata: {name: default, annotations: {openshift.io/node-selector: a=b}}}";
    given(&[&object("Pod", "name: a", "schedulingGates: [{name: example.com/data}]", ""), namespace])
        .warns("openshift.io/node-selector is not modelled")
        .warns("scheduling gates of other controllers");
}

#[test]
fn a_running_job_gives_back_the_quota_of_pods_that_are_done() {
    let later = object("Job", "name: b, creationTimestamp: 2026-01-01T08:10:00Z", "template: {spec: {}}", "");
    let with = |spec, status: &str| given(&[&job(spec, &format!("{STARTED}, {status}")), &later]);
    assert_eq!(reclaimable(&with("parallelism: 4, completions: 4", "succeeded: 3")), [(0, 3, 5)]);
    assert_eq!(reclaimable(&with("parallelism: 8", "succeeded: 1, failedIndexes: '1,3-4'")), [(0, 4, 5)]);
    assert_eq!(reclaimable(&with("parallelism: 4", "succeeded: 4")), []);
    assert_eq!(reclaimable(with("parallelism: 4, completions: 9", "succeeded: 7").warns("reclaimed later")), []);
    let part = |name| {
        format!("{{name: {name}, replicas: 3, template: {{spec: {{parallelism: 2, template: {{spec: {{}}}}}}}}}}")
    };
    let spec = format!("replicatedJobs: [{}, {}]", part("x"), part("y"));
    let status = "replicatedJobsStatus: [{name: y, succeeded: 2}]";
    let set = object("JobSet", "name: a, creationTimestamp: 2026-01-01T08:00:00Z", &spec, status);
    assert_eq!(reclaimable(&given(&[&set, &later])), [(1, 4, 5)]);
}

#[test]
fn a_suspended_job_asks_only_for_the_pods_that_are_left() {
    let left = |completions: u32, succeeded: u32| {
        let spec = format!("suspend: true, parallelism: 4, completions: {completions}");
        let scenario = given(&[&job(&spec, &format!("succeeded: {succeeded}"))]).scenario();
        (scenario.shape_of(FIRST).pod_sets[0].pods, scenario.behaviour_of(FIRST).completions)
    };
    assert_eq!([left(4, 3), left(10, 8), left(10, 1)], [(1, None), (2, Some(2)), (4, Some(9))]);
}

#[test]
fn each_pod_of_a_group_gives_its_quota_back_when_it_succeeded() {
    let pod = |minute: u32| {
        let group = "annotations: {kueue.x-k8s.io/pod-group-name: g, kueue.x-k8s.io/pod-group-total-count: '3'}";
        let end = format!("{{state: {{terminated: {{finishedAt: 2026-01-01T08:{minute}:00Z}}}}}}");
        object("Pod", group, GPU, &format!("{STARTED}, phase: Succeeded, containerStatuses: [{end}]"))
    };
    assert_eq!(reclaimable(&given(&[&pod(20), &pod(50), &pod(10)])), [(0, 1, 10), (0, 1, 20)]);
}

#[test]
fn a_runtime_class_adds_its_overhead_to_all_and_its_selector_and_tolerations_to_stored_pods() {
    let class = "{kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: {cpu: 1}}, \
                 scheduling: {nodeSelector: {vm: kata}, tolerations: [{key: vm, operator: Exists}]}}";
    let pod = "runtimeClassName: vm, containers: [{resources: {requests: {cpu: 2}}}]";
    let of = |kind| given(&[&object(kind, "name: a", &format!("template: {{spec: {{{pod}}}}}"), ""), class]);
    let seen = |case: &Case| {
        let set = case.scenario().shape_of(FIRST).pod_sets[0].clone();
        (set.charged[0].1.0, set.constraints.selector.len(), set.constraints.tolerations.len())
    };
    assert_eq!((seen(&of("Deployment")), of("Deployment").warnings().as_str()), ((3000, 1, 1), ""));
    assert_eq!(seen(of("Job").warns("whose RuntimeClass has a node selector")), (3000, 0, 0));
}
