//! What a namespace's LimitRanges do to its jobs (`pkg/workload/resources.go`).

use super::Case;
use crate::model::JobId;

const METADATA: &str = "metadata: {name: x, labels: {kueue.x-k8s.io/queue-name: main}}";
const BOUNDS: &str = "j.yaml:1: pod sets that break the bounds of a LimitRange";

fn range(metadata: &str, limits: &str) -> String {
    format!("{{apiVersion: v1, kind: LimitRange, metadata: {{{metadata}}}, spec: {{limits: [{{{limits}}}]}}}}\n---\n")
}

fn of_containers(name: &str, limits: &str) -> String {
    range(&format!("name: {name}"), &format!("type: Container, {limits}"))
}

fn given(ranges: &str, kind: &str, spec: &str) -> Case {
    let job = format!("{{kind: {kind}, {METADATA}, spec: {{{spec}}}}}");
    Case::queued("defaults: {runtime: 1m}").file("r.yaml", ranges).file("j.yaml", &job)
}

/// A Job with one container, which has these `resources`.
fn job(ranges: &str, resources: &str) -> Case {
    given(ranges, "Job", &format!("template: {{spec: {{containers: [{{resources: {{{resources}}}}}]}}}}"))
}

/// In thousandths.
#[track_caller]
fn cpu(case: &Case) -> i64 {
    case.scenario().shape_of(JobId(0)).pod_sets[0].charged.first().map_or(0, |(_, amount)| amount.0)
}

#[test]
fn each_container_gets_the_requests_that_it_leaves_out() {
    let ranges = of_containers("a", "defaultRequest: {cpu: 2}");
    let spec = "template: {spec: {initContainers: [{restartPolicy: Always}], \
                containers: [{}, {resources: {requests: {cpu: 500m}}}]}}";
    let case = given(&ranges, "Job", spec);
    assert_eq!((cpu(&case), case.warnings()), (4500, String::new()));
    assert_eq!(cpu(&job(&range("name: a, namespace: lab", "type: Container, defaultRequest: {cpu: 2}"), "")), 0);
}

#[test]
fn a_default_request_follows_from_the_default_limit_or_the_bounds() {
    let all = ["defaultRequest: {cpu: 2}", "default: {cpu: 3}", "max: {cpu: 4}", "min: {cpu: 1}"];
    let from = |first: usize| cpu(&job(&of_containers("a", &all[first..].join(", ")), ""));
    assert_eq!([0, 1, 2, 3].map(from), [2000, 3000, 4000, 1000]);
}

#[test]
fn a_containers_own_limit_comes_before_the_default_only_in_a_pod() {
    let (ranges, limit) = (of_containers("a", "defaultRequest: {cpu: 1}"), "limits: {cpu: 3}");
    assert_eq!(cpu(&job(&ranges, limit)), 1000);
    assert_eq!(cpu(&given(&ranges, "Pod", &format!("containers: [{{resources: {{{limit}}}}}]"))), 3000);
}

#[test]
fn the_first_default_counts_unless_a_namesake_replaces_it() {
    let first = of_containers("a", "defaultRequest: {cpu: 1}");
    let then = |name| cpu(&job(&first, "").file("more.yaml", &of_containers(name, "defaultRequest: {cpu: 2}")));
    assert_eq!([then("b"), then("a")], [1000, 2000]);
}

#[test]
fn a_job_out_of_bounds_is_named() {
    let (asked, with_limit) = ("requests: {cpu: 2}", "requests: {cpu: 2}, limits: {cpu: 6}");
    for (limits, resources) in [
        ("type: Container, min: {cpu: 3}", asked),
        ("type: Container, max: {cpu: 4}", with_limit),
        ("type: Container, default: {cpu: 1}", asked),
        ("type: Container, maxLimitRequestRatio: {cpu: 2}", with_limit),
        ("type: Pod, max: {cpu: 1}", asked),
    ] {
        job(&range("name: a", limits), resources).warns(BOUNDS);
    }
    let widest = of_containers("a", "min: {cpu: 2}, max: {cpu: 6}, maxLimitRequestRatio: {cpu: 3}");
    assert_eq!(job(&widest, with_limit).warnings(), "");
}

#[test]
fn workloads_that_show_no_containers_are_named() {
    let replayed = |namespace: &str| {
        let ranges = range(&format!("name: a, namespace: {namespace}"), "type: Container, default: {cpu: 1}");
        Case::queued("trace: t.csv").beside("t.csv", "namespace,runtime,cpu\ndefault,60,1").file("r.yaml", &ranges)
    };
    replayed("default").warns("r.yaml:1: LimitRanges apply only to jobs that are given as manifests");
    assert_eq!(replayed("lab").warnings(), "");
    Case::usual("").file("r.yaml", &of_containers("a", "max: {cpu: 1}")).warns("LimitRanges apply only to jobs");
}

#[test]
fn one_that_cannot_be_read_is_ignored() {
    assert_eq!(
        cpu(job(&of_containers("a", "default: {cpu: lots}"), "").warns("r.yaml:1: this LimitRange is ignored")),
        0
    );
}
