//! What 0.19.3 and 0.20.0 change in how files are read.

use super::Case;
use crate::model::{Duration, JobId, JobTimeouts};

const NEW: &str = "release: 0.20.0";
const OWN_TIMEOUTS: &str = "release: 0.20.0\nkueue: {featureGates: {WorkloadLevelWaitForPodsReady: true}}";

fn job(keys: &str, metadata: &str, pod: &str) -> Case {
    let metadata = format!("name: x, labels: {{kueue.x-k8s.io/queue-name: main}}, {metadata}");
    let job = format!("{{kind: Job, metadata: {{{metadata}}}, spec: {{template: {{spec: {{{pod}}}}}}}}}");
    Case::queued(&format!("{keys}\ndefaults: {{runtime: 1m}}")).file("j.yaml", &job)
}

fn millicores(case: Case) -> i64 {
    case.scenario().shape_of(JobId(0)).pod_sets[0].charged[0].1.0
}

#[test]
fn gates_come_and_go() {
    let gated = |release, gate| Case::usual(&format!("release: {release}\nkueue: {{featureGates: {{{gate}}}}}"));
    gated("0.19.3", "FairSharingRefill: true").warns("came with Kueue 0.20.0");
    gated("0.20.0", "FairSharingRefill: true").warns("is not modelled");
    assert_eq!(gated("0.20.0", "FairSharingRefill: false").warnings(), "");
    gated("0.20.0", "AdmissionFairSharing: false").warns("turn off AdmissionFairSharingAnchorAtQuotaReservation");
    assert_eq!(gated("0.19.3", "AdmissionFairSharing: false").warnings(), "");
    let gone = gated("0.20.0", "SchedulerTimestampPreemptionBuffer: true");
    assert!(!gone.warns("no longer has the gate").scenario().settings.gates.scheduler_timestamp_preemption_buffer);
}

#[test]
fn the_default_rate_limit_rises() {
    let limit = |keys| Case::usual(keys).scenario().settings.client.map(|limit| (limit.qps, limit.burst));
    assert_eq!([limit("release: 0.19.3"), limit(NEW)], [Some((300.0, 500)), Some((1000.0, 1000))]);
}

#[test]
fn a_limit_comes_before_a_limit_range() {
    let range =
        "{kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}";
    let charge =
        |keys| millicores(job(keys, "", "containers: [{resources: {limits: {cpu: 4}}}]").file("r.yaml", range));
    assert_eq!(["", "release: 0.19.3", "quirks: {limitRangeBeforeLimit: false}"].map(charge), [1000, 4000, 4000]);
}

#[test]
fn a_pods_request_covers_its_containers() {
    let pod = "resources: {requests: {cpu: 1}}, containers: [{resources: {requests: {cpu: 3}}}]";
    assert_eq!(["release: 0.19.3", NEW].map(|keys| millicores(job(keys, "", pod))), [1000, 3000]);
}

#[test]
fn excluded_resources_feed_transformations() {
    let rest = "kueue: {resources: {excludeResourcePrefixes: [x/], transformations: [{input: x/a, outputs: {cpu: 1}}]}}
workloads: [{requests: {cpu: 1, x/a: 2}}]";
    assert_eq!(["", NEW].map(|keys| millicores(Case::queued(&format!("{keys}\n{rest}")))), [1000, 3000]);
}

#[test]
fn jobs_without_a_label_get_the_default_class() {
    let classes = "[{kind: WorkloadPriorityClass, metadata: {name: default}, value: 100},
        {kind: WorkloadPriorityClass, metadata: {name: low}, value: 10}, {kind: PriorityClass, metadata: {name: pods}, value: 7}]";
    let priorities = |keys: &str| {
        let listed = "workloads: [{name: a}, {name: b, priority: 5}, {name: c, priorityClass: low}, {name: d, priorityClass: pods}]";
        let case = job(&format!("{keys}\n{listed}"), "", "priorityClassName: pods, containers: [{}]");
        let scenario = case.file("c.yaml", classes).scenario();
        assert_eq!(scenario.behaviour_of(JobId(4)).pod_priority.value, 7);
        Vec::from_iter(scenario.workloads.ids().map(|job| scenario.shape_of(job).priority))
    };
    assert_eq!(priorities(""), [0, 5, 10, 7, 7]);
    assert_eq!(priorities(NEW), [100, 5, 10, 100, 100]);
}

#[test]
fn unscheduled_timeout_is_checked_as_kueue_does() {
    let timeout = |case: Case| case.scenario().settings.pods_ready.unwrap().unscheduled_timeout;
    assert_eq!(timeout(Case::usual(NEW).set("unscheduledTimeout=5m")), Duration::MINUTE.times(5));
    assert_eq!(timeout(Case::usual(NEW).set("unscheduledTimeout=0s")), Duration::NEVER);
    assert_eq!(timeout(Case::usual(NEW).set("unscheduledTimeout=none")), Duration::NEVER);
    Case::usual(NEW).set("unscheduledTimeout=31m").fails("above the `timeout` of 30m");
    Case::usual("").set("unscheduledTimeout=5m").fails("--set release=0.20.0");
    Case::usual(&format!("{NEW}\nkueue: {{waitForPodsReady: {{unscheduledTimeout: 5m}}}}"))
        .fails("feature gate is off");
    let exported =
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, waitForPodsReady: {unscheduledTimeout: 5m}}";
    Case::usual("").file("k.yaml", exported).warns("so it is ignored");
}

#[test]
fn a_jobs_own_timeouts_are_checked_as_kueue_does() {
    let annotated = |keys, json: &str| {
        job(keys, &format!("annotations: {{kueue.x-k8s.io/wait-for-pods-ready: '{json}'}}"), "containers: [{}]")
    };
    let timeouts = |case: &Case| case.scenario().behaviour_of(JobId(0)).timeouts;
    let both = r#"{"timeoutSeconds": 120, "recoveryTimeoutSeconds": 60}"#;
    let expected = JobTimeouts { start: Some(Duration::MINUTE.times(2)), recovery: Some(Duration::MINUTE) };
    assert_eq!(timeouts(&annotated(OWN_TIMEOUTS, both)), expected);
    assert_eq!(timeouts(annotated(NEW, both).warns("WorkloadLevelWaitForPodsReady is off")), JobTimeouts::default());
    for json in [r#"{"recoveryTimeoutSeconds": 60}"#, r#"{"timeoutSeconds": 0}"#, r#"{"timeoutSeconds": 1.5}"#, "10m"] {
        annotated(OWN_TIMEOUTS, json).fails("needs a `timeoutSeconds`");
        assert_eq!(annotated(NEW, json).warnings(), "");
    }
    let long = || annotated(OWN_TIMEOUTS, r#"{"timeoutSeconds": 10800}"#);
    long().fails("above the `maxTimeoutOnWorkload` of 2h");
    assert_eq!(timeouts(&long().set("maxTimeoutOnWorkload=3h")).start, Some(Duration::HOUR.times(3)));
}

#[test]
fn an_eviction_during_growth_is_named_only_where_it_can_happen() {
    let warnings = |keys: &str, events: &str| {
        let workloads = "workloads: [{name: a, elastic: true, pods: 2, requests: {cpu: 1}}]";
        Case::queued(&format!("{keys}\n{workloads}\nevents: [{events}]")).warnings()
    };
    let (grow, shrink) = ("{at: 1m, resize: a, pods: 8}", "{at: 1m, resize: a, pods: 1}");
    let evicted = |resize| format!("{resize}, {{at: 2m, deactivate: a}}");
    assert!(warnings(NEW, &evicted(grow)).contains("while it waits to grow"));
    assert_eq!([warnings("", &evicted(grow)), warnings(NEW, grow), warnings(NEW, &evicted(shrink))], ["", "", ""]);
}
