use super::{Case, nominal_quotas, workload_names};
use crate::model::{Dist, Duration, JobId, RngKey};

const TWO_TEAMS: &str = "
- {kind: LocalQueue, metadata: {name: gpu, namespace: red}, spec: {clusterQueue: main}}
- {kind: LocalQueue, metadata: {name: gpu, namespace: blue}, spec: {clusterQueue: main}}
- {kind: LocalQueue, metadata: {name: solo, namespace: red}, spec: {clusterQueue: main}}";

fn listed(workloads: &str) -> Case {
    Case::queued(&format!("workloads: [{workloads}]"))
}

#[test]
fn a_queue_is_found_in_any_namespace_where_its_name_is_unique() {
    let case = |workloads| listed(workloads).file("teams.yaml", TWO_TEAMS);
    let scenario = case("{name: a, queue: solo}, {name: a, namespace: blue}, {queue: red/gpu}").scenario();
    let queues: Vec<_> = scenario.workloads.values().map(|each| &scenario.names.local_queues[each.queue][..]).collect();
    assert_eq!((workload_names(&scenario), queues), (vec!["a", "blue/a", "3"], vec!["solo", "blue/gpu", "red/gpu"]));
    case("{queue: gpu}").fails("several namespaces have a LocalQueue `gpu`");
    case("{name: a}").fails("names no queue, and there are several");
}

#[test]
fn a_missing_queue_is_an_error_if_it_is_a_slip_or_leaves_nothing_to_run() {
    listed("{queue: main}, {queue: mian}").fails("did you mean `main`?");
    listed("{queue: main, namespace: lab}").fails("one of that name is in the namespace `default`");
    listed("{queue: retired}").fails("unknown LocalQueue `retired`");
    listed("{queue: main}, {queue: retired}").warns("stay pending for that: 1");
}

#[test]
fn defaults_fill_only_what_is_left_out() {
    let scenario = Case::queued(
        "defaults: {priorityClass: system-node-critical, pods: 4, minPods: 3, requests: {cpu: 1}}
workloads: [{}, {priority: 5, pods: 2}, {podSets: [{name: driver, pods: 1}, {name: workers}]}]",
    )
    .scenario();
    let shape = |id| {
        let shape = scenario.shape_of(JobId(id));
        (
            shape.priority,
            shape.pod_sets.iter().map(|set| (set.pods, set.min_pods, set.requests.len())).collect::<Vec<_>>(),
        )
    };
    assert_eq!(shape(0), (2_000_001_000, vec![(4, 3, 1)]));
    assert_eq!(shape(1), (5, vec![(2, 2, 1)]));
    assert_eq!(shape(2).1, [(1, 1, 1), (4, 4, 1)]);
}

#[test]
fn a_faulty_workload_is_refused_at_the_line_of_its_key() {
    let cases = [
        ("name: a", "two workloads are named `a`; the first is at s.yaml:2"),
        ("pods: 0", "has no pods"),
        ("pods: 1000001", "past the limit of 1000000 pods"),
        ("minPods: 2", "give 1 to 1"),
        ("requests: {pods: 1}", "cannot be requested"),
        ("priorityClass: high", "unknown priority class"),
        ("submit: never", "submit is `never`"),
        ("brokenRate: 1.5", "not a chance"),
        ("startup: []", "the list is empty"),
        ("tolerations: [{operator: Exist}]", "did you mean `Exists`?"),
        ("checks: {capacity: {state: Ready}}", "unknown AdmissionCheck"),
    ];
    for (field, message) in cases {
        Case::queued(&format!("workloads:\n- name: a\n- runtime: 1h\n  {field}")).fails("s.yaml:4: ").fails(message);
    }
}

#[test]
fn uids_keep_their_string_order() {
    let scenario = listed("{uid: b}, {uid: 10}, {}, {uid: 9}").scenario();
    let uids: Vec<_> = scenario.workloads.values().map(|each| each.uid).collect();
    assert!(uids[2].is_none() && uids[1] < uids[3] && uids[3] < uids[0] && uids[1].is_some());
}

#[test]
fn rows_share_their_shapes_and_keep_their_luck() {
    let scenario = Case::queued("trace: t.csv\nworkloads: [{name: x, requests: {cpu: 1}}]")
        .beside("t.csv", "name,submit,runtime,cpu\na,0,1,1\nb,0,2,2\nc,0,3,1\n")
        .scenario();
    assert_eq!(
        (workload_names(&scenario), scenario.shapes.len(), scenario.behaviours.len()),
        (vec!["x", "a", "b", "c"], 2, 1)
    );
    assert_eq!(scenario.workloads[JobId(3)].rng_key, RngKey::of("c"));
}

#[test]
fn an_unknown_run_time_takes_the_default_or_leaves_the_row_out() {
    let case = Case::queued("trace: t.csv").beside("t.csv", "name,submit,runtime,cpu\na,0,1,1\nb,0,,1\n");
    assert_eq!(workload_names(&case.warns("t.csv:3: rows left out").scenario()), ["a"]);
    assert_eq!(
        case.vary(&["defaults.runtime=1h"]).unwrap().scenario.workloads[JobId(1)].runtime,
        Dist::Fixed(Duration::HOUR)
    );
}

#[test]
fn a_trace_with_no_manifests_gets_a_quota_that_can_be_set() {
    let alone = |rows: &str| Case::new("trace: t.csv").beside("t.csv", rows);
    let by_demand = alone("submit,runtime,cpu,queue\n0,100,8,red\n0,100,8,blue\n");
    assert_eq!(
        nominal_quotas(
            &by_demand.warns("cpu=20").warns("--set 'ClusterQueue/main.quota[default][cpu]=20'").scenario().objects
        ),
        [20_000]
    );
    assert_eq!(nominal_quotas(&by_demand.set("ClusterQueue/main.quota[default][cpu]=9").scenario().objects), [9000]);
    alone("submit,runtime,cpu\n0,1,64\n9000,1,1\n").warns("cpu=64");
    alone("submit,runtime,cpu,observedStart\n0,10,4,0\n0,10,3,5\n0,10,4,10\n")
        .warns("cpu=7: the most that the jobs really used");
}

#[test]
fn with_only_a_cluster_queue_every_queue_leads_to_it() {
    let case = Case::new("workloads: [{queue: red}, {}]\nmanifests: [{kind: ClusterQueue, metadata: {name: one}}]");
    assert_eq!(case.warns("lead to ClusterQueue/one").scenario().names.local_queues.len(), 2);
}

#[test]
fn a_topology_request_can_name_a_queue_that_is_assumed() {
    let named = |queue: &str| {
        Case::new(&format!("workloads: [{{queue: a, runtime: 1m}}]\ntopologyRequests: {{{queue}: {{required: rack}}}}"))
    };
    assert!(named("a").scenario().shape_of(JobId(0)).pod_sets[0].topology.is_some());
    named("other").fails("unknown LocalQueue `other`");
}
