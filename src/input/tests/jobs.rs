//! Which jobs Kueue manages, and what an export of them shows.

use super::{Case, START_LATENCY, workload_names};
use crate::model::{Dist, Duration, JobId, Time};

const LABEL: &str = "labels: {kueue.x-k8s.io/queue-name: main}";
const DUMP: &str = "\
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: dumped
  creationTimestamp: 2026-01-01T08:00:00Z
  ownerReferences: [{kind: Job, name: ran, uid: u1}, {kind: JobSet, name: set}]
spec: {queueName: main, podSets: [{template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}]}
status:
  conditions:
    - {type: Admitted, status: 'True', lastTransitionTime: 2026-01-01T08:00:00Z}
    - {type: Finished, status: 'True', lastTransitionTime: 2026-01-01T10:00:00Z}
";

fn job_with(metadata: &str, pod: &str, status: &str) -> String {
    format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{{metadata}}}, \
         spec: {{template: {{spec: {{containers: [], {pod}}}}}}}, status: {{{status}}}}}\n---\n"
    )
}

fn job(metadata: &str) -> String {
    job_with(metadata, "", "")
}

fn given(keys: &str, jobs: &[String]) -> Case {
    Case::queued(keys).beside("dump.yaml", DUMP).file("j.yaml", &jobs.concat())
}

#[track_caller]
fn names(case: &Case) -> String {
    workload_names(&case.scenario()).join(" ")
}

#[test]
fn only_a_label_names_the_queue_and_the_class() {
    let stray = job("name: stray, annotations: {kueue.x-k8s.io/queue-name: main}");
    let case =
        given("", &[stray, job(&format!("name: a, {LABEL}, annotations: {{kueue.x-k8s.io/priority-class: no}}"))]);
    assert_eq!(names(case.warns("queue-name as an annotation").warns("priority-class as an annotation")), "a");
}

#[test]
fn the_configuration_says_which_namespaces_and_kinds_are_managed() {
    let jobs = ["default", "lab", "kube-system"].map(|each| {
        let queue =
            format!("{{kind: LocalQueue, metadata: {{name: main, namespace: {each}}}, spec: {{clusterQueue: main}}}}");
        format!("{}{queue}\n---\n", job(&format!("name: a, namespace: {each}, {LABEL}")))
    });
    assert_eq!(names(given("", &jobs).warns("does not match their namespace: 1")), "a lab/a");
    let by_name = "kueue: {managedJobsNamespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}";
    assert_eq!(names(&given(by_name, &jobs)), "a");
    let by_team = given("kueue: {managedJobsNamespaceSelector: {matchLabels: {team: ml}}}", &jobs[..2]);
    let by_team = by_team.file("n.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: lab}}");
    assert_eq!(names(by_team.warns("is assumed to match")), "a");
    assert_eq!(names(given("kueue: {integrations: {frameworks: [pod]}}", &jobs).warns("does not list batch/job")), "");
}

#[test]
fn a_job_that_a_queued_job_owns_gets_no_workload() {
    let child = |kind: &str| {
        job(&format!("name: child, {LABEL}, ownerReferences: [{{kind: {kind}, name: set, controller: true}}]"))
    };
    let parent = |labels: &str| {
        format!(
            "{{kind: JobSet, metadata: {{name: set, {labels}}}, \
             spec: {{replicatedJobs: [{{name: a, template: {{spec: {{template: {{spec: {{}}}}}}}}}}]}}}}"
        )
    };
    assert_eq!(names(&given("", &[child("JobSet"), parent(LABEL)])), "set");
    assert_eq!(names(&given("", &[child("JobSet"), parent("")])), "child");
    assert_eq!(names(given("", &[child("JobSet")]).warns("their owner, a JobSet, is not given")), "child");
    assert_eq!(names(&given("trace: dump.yaml", &[child("JobSet")])), "dumped");
    assert_eq!(names(&given("", &[child("CronJob")])), "child");
}

#[test]
fn a_job_counts_once_beside_its_workload_or_another_export() {
    let ran = |uid: &str| job(&format!("name: ran, uid: {uid}, {LABEL}"));
    assert_eq!(names(given("trace: dump.yaml", &[ran("u1")]).warns("count twice")), "dumped");
    assert_eq!(names(&given("trace: dump.yaml", &[ran("u2"), ran("u2")])), "ran dumped");
}

#[test]
fn beside_a_history_jobs_keep_its_clock_and_new_ones_come_at_its_end() {
    let jobs = [
        job(&format!("name: old, creationTimestamp: 2026-01-01T09:00:00Z, {LABEL}")),
        job(&format!("name: new, {LABEL}")),
    ];
    let minutes = |keys: &str| {
        let scenario = given(keys, &jobs).scenario();
        [0, 1].map(|id| (scenario.workloads[JobId(id)].submit - Time::ZERO).0 / Duration::MINUTE.0)
    };
    assert_eq!(minutes("trace: dump.yaml"), [60, 120]);
    assert_eq!(minutes("trace: {path: dump.yaml, load: 2}"), [30, 60]);
    assert_eq!(minutes("trace: dump.yaml\ndefaults: {submit: 5m}"), [60, 5]);
}

#[test]
fn a_failed_job_ends_when_it_failed() {
    let status = "startTime: 2026-01-01T08:00:00Z, \
                  conditions: [{type: Failed, status: 'True', lastTransitionTime: 2026-01-01T09:00:00Z}]";
    let scenario = given("", &[job_with(LABEL, "", status)]).scenario();
    assert_eq!(scenario.workloads[JobId(0)].runtime, Dist::Fixed(Duration::HOUR - START_LATENCY));
}

#[test]
fn the_labels_that_kueue_wrote_into_a_started_job_are_taken_out() {
    let selected = |status: &str| {
        let flavor = "{kind: ResourceFlavor, metadata: {name: cheap}, spec: {nodeLabels: {tier: spot}}}".to_owned();
        let case = given("", &[job_with(LABEL, "nodeSelector: {tier: spot, disk: ssd}", status), flavor]);
        case.scenario().shape_of(JobId(0)).pod_sets[0].constraints.selector.len()
    };
    assert_eq!([selected(""), selected("startTime: 2026-01-01T08:00:00Z")], [2, 1]);
}

#[test]
fn a_job_with_no_pods_is_left_out() {
    let idle = job(LABEL).replace("spec: {template", "spec: {parallelism: 0, template");
    assert_eq!(names(given("", &[idle]).warns("they have no pods")), "");
}

#[test]
fn a_run_time_given_later_stops_the_warning_of_an_endless_job() {
    let case = || given("", &[job(&format!("name: a, {LABEL}"))]);
    case().warns("runs forever");
    for set in ["defaults.runtime=1h", "workloads[a].runtime=1h"] {
        assert_eq!(case().set(set).warnings(), "");
    }
}

#[test]
fn a_label_and_a_pod_name_classes_of_different_kinds() {
    let class = |kind: &str, value: u32| format!("{{kind: {kind}, metadata: {{name: high}}, value: {value}}}\n---\n");
    let by_label = job("labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: high}");
    let by_pod = job_with(LABEL, "priorityClassName: high", "");
    let all = [by_label, by_pod, class("WorkloadPriorityClass", 1000), class("PriorityClass", 10)];
    let scenario = given("", &all).scenario();
    assert_eq!([0, 1].map(|id| scenario.shape_of(JobId(id)).priority), [1000, 10]);
    let lacking = given("", &all[..3]);
    assert_eq!(lacking.warns("PriorityClass/high is not given: 1").scenario().shape_of(JobId(1)).priority, 0);
    given("", &all[1..2]).fails("unknown PriorityClass `high`");
}

#[test]
fn a_limit_on_failures_per_index_is_named_unless_a_rule_decides() {
    let with = |keys: &str| given("", &[job(LABEL).replace("spec: {template", &format!("spec: {{{keys}, template"))]);
    let case = with("backoffLimitPerIndex: 1");
    let scenario = case.warns("j.yaml:1: Jobs with `backoffLimitPerIndex`, which is not modelled").scenario();
    assert_eq!(scenario.behaviour_of(JobId(0)).backoff_limit, None);
    let rule = "podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}";
    assert!(!with(&format!("backoffLimitPerIndex: 1, {rule}")).warnings().contains("backoffLimitPerIndex"));
}

#[test]
fn a_misspelt_kind_or_key_is_named() {
    let is_valid =
        job_with(LABEL, "initContainers: [{resources: {limits: {cpu: 1}}}], nodeSelector: {}, nodeName: a", "");
    let is_valid = is_valid.replace("spec: {template", "spec: {parallelism: 2, completionMode: NonIndexed, template");
    let with = |right, wrong| given("defaults: {runtime: 1h}", &[is_valid.replace(right, wrong)]);
    assert!(!with("Job", "Job").warnings().contains("unknown key"));
    with("kind: Job", "kind: JOB").fails("did you mean `Job`?");
    for (right, wrong) in [("parallelism", "paralellism"), ("resources", "resource"), ("nodeSelector", "nodeselector")]
    {
        with(right, wrong).warns(&format!("did you mean `{right}`?"));
    }
}
