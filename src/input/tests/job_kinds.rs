//! Each kind gives the pod sets that Kueue's integration builds. The Go files are under `pkg/controller/jobs`.

use super::{Case, START_LATENCY, workload_names};
use crate::model::{Dist, Duration, JobId, ResourceId, Time};

const QUEUED: &str = "name: x, labels: {kueue.x-k8s.io/queue-name: main}";

/// In `spec`, `CPU(n)` stands for a pod template that asks for so many.
fn object(version: &str, kind: &str, metadata: &str, spec: &str) -> String {
    let spec = spec.replace("CPU(", "{spec: {containers: [{resources: {requests: {cpu: ").replace(')', "}}}]}}");
    format!("{{apiVersion: {version}, kind: {kind}, metadata: {{{metadata}}}, spec: {spec}}}\n---\n")
}

fn given(version: &str, kind: &str, spec: &str) -> Case {
    Case::queued("").file("j.yaml", &object(version, kind, QUEUED, spec))
}

/// Each workload as its name and its pod sets, such as `x: head 1x500m`.
#[track_caller]
fn pod_sets(case: &Case) -> Vec<String> {
    let scenario = case.scenario();
    let show = |(id, name)| {
        let sets = scenario.shape_of(id).pod_sets.iter().map(|set| {
            let cpu = set.requests.iter().find(|(resource, _)| *resource == ResourceId::CPU).unwrap().1;
            format!("{} {}x{}m", scenario.names.symbols[set.name], set.pods, cpu.0)
        });
        format!("{name}: {}", sets.collect::<Vec<_>>().join(", "))
    };
    scenario.names.workloads.iter().map(show).collect()
}

/// jobset/jobset_controller.go
#[test]
fn a_jobset_has_a_pod_set_for_each_replicated_job() {
    let spec = "{replicatedJobs: [
        {name: driver, template: {spec: {template: CPU(1)}}},
        {name: idle, replicas: 0, template: {spec: {template: CPU(1)}}},
        {name: workers, replicas: 3, template: {spec: {parallelism: 4, completions: 2, template: CPU(2)}}}]}";
    assert_eq!(pod_sets(&given("jobset.x-k8s.io/v1alpha2", "JobSet", spec)), ["x: driver 1x1000m, workers 6x2000m"]);
}

#[test]
fn a_jobset_fails_with_its_first_job_or_is_named_in_a_warning() {
    let with = |replicas: u32, limit: u32, keys: &str| {
        let part = format!(
            "{{name: a, replicas: {replicas}, template: {{spec: {{backoffLimit: {limit}, template: CPU(1)}}}}}}"
        );
        let case = given("jobset.x-k8s.io/v1alpha2", "JobSet", &format!("{{replicatedJobs: [{part}], {keys}}}"));
        (case.scenario().behaviour_of(JobId(0)).backoff_limit, case.warnings().contains("JobSets that restart"))
    };
    assert_eq!([with(4, 0, ""), with(1, 2, "")], [(Some(0), false), (Some(2), false)]);
    assert_eq!([with(4, 2, ""), with(4, 0, "failurePolicy: {maxRestarts: 3}")], [(None, true); 2]);
}

const RAY: &str = "headGroupSpec: {template: CPU(100m)}, workerGroupSpecs: [{groupName: tpu, replicas: 2, numOfHosts: 4, template: CPU(2)}]";

/// rayjob/rayjob_controller.go
#[test]
fn a_rayjob_has_its_submitter_as_its_mode_says() {
    let with = |keys: &str| pod_sets(&given("ray.io/v1", "RayJob", &format!("{{rayClusterSpec: {{{RAY}}}, {keys}}}")));
    assert_eq!(with(""), ["x: head 1x100m, tpu 8x2000m, submitter 1x500m"]);
    assert_eq!(with("submitterPodTemplate: CPU(3)"), ["x: head 1x100m, tpu 8x2000m, submitter 1x3000m"]);
    assert_eq!(with("submissionMode: SidecarMode"), ["x: head 1x600m, tpu 8x2000m"]);
    assert_eq!(with("submissionMode: HTTPMode"), ["x: head 1x100m, tpu 8x2000m"]);
    given("ray.io/v1", "RayJob", "{clusterSelector: {ray.io/cluster: a}}").warns("RayCluster that is there already: 1");
}

/// raycluster/common.go, rayservice/rayservice_controller.go
#[test]
fn a_raycluster_counts_what_kuberay_adds_to_its_head() {
    let with = |keys: &str| pod_sets(&given("ray.io/v1", "RayCluster", &format!("{{{RAY}, {keys}}}")));
    assert_eq!(with(""), ["x: head 1x100m, tpu 8x2000m"]);
    assert_eq!(with("enableInTreeAutoscaling: true"), ["x: head 1x600m, tpu 8x2000m"]);
    assert_eq!(with("gcsFaultToleranceOptions: {redisAddress: r}"), ["x: head 1x200m, tpu 8x2000m"]);
    assert_eq!(pod_sets(&given("ray.io/v1", "RayService", &format!("{{rayClusterConfig: {{{RAY}}}}}"))), with(""));
}

/// kubeflow/kubeflowjob/kubeflowjob_controller.go, mpijob/mpijob_controller.go
#[test]
fn kubeflow_roles_come_in_kueues_order() {
    for (kind, key, first) in [
        ("PyTorchJob", "pytorch", "Master"),
        ("MPIJob", "mpi", "Launcher"),
        ("TFJob", "tf", "PS"),
        ("XGBoostJob", "xgb", "Master"),
        ("PaddleJob", "paddle", "Master"),
    ] {
        let spec = format!(
            "{{{key}ReplicaSpecs: {{Worker: {{replicas: 3, template: CPU(2)}}, {first}: {{template: CPU(1)}}}}}}"
        );
        let expected = format!("x: {} 1x1000m, worker 3x2000m", first.to_lowercase());
        assert_eq!(pod_sets(&given("kubeflow.org/v1", kind, &spec)), [expected]);
    }
    let spec = "{runPolicy: {schedulingPolicy: {priorityClass: system-node-critical}}, \
                jaxReplicaSpecs: {Worker: {replicas: 2, template: CPU(1)}}}";
    let case = given("kubeflow.org/v1", "JAXJob", spec);
    assert_eq!(pod_sets(&case), ["x: main 2x1000m"]);
    assert_eq!(case.scenario().shape_of(JobId(0)).priority, 2_000_001_000);
    given("kubeflow.org/v1", "MPIJob", "{}").fails("add `spec.mpiReplicaSpecs.Launcher.template`");
}

/// leaderworkerset/leaderworkerset_reconciler.go
#[test]
fn each_group_of_a_leaderworkerset_is_a_workload() {
    let with = |leader: &str| {
        let spec = format!("{{replicas: 2, leaderWorkerTemplate: {{size: 4, workerTemplate: CPU(2), {leader}}}}}");
        pod_sets(&given("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", &spec))
    };
    assert_eq!(with(""), ["x-0: main 4x2000m", "x-1: main 4x2000m"]);
    assert_eq!(with("leaderTemplate: CPU(1)")[1], "x-1: leader 1x1000m, worker 3x2000m");
}

/// deployment/deployment_webhook.go, statefulset/statefulset_reconciler.go
#[test]
fn a_deployment_is_queued_pod_by_pod_and_a_statefulset_whole() {
    let spec = "{replicas: 2, template: CPU(1)}";
    assert_eq!(pod_sets(&given("apps/v1", "StatefulSet", spec)), ["x: main 2x1000m"]);
    let case = given("apps/v1", "Deployment", spec).set("defaults.runtime=1h");
    assert_eq!(pod_sets(&case), ["x-0: main 1x1000m", "x-1: main 1x1000m"]);
    assert_eq!(case.warns("serve until they are deleted").scenario().workloads[JobId(0)].runtime, Dist::NEVER);
    given("apps/v1", "Deployment", "{replicas: 2000000000, template: CPU(1)}").fails("past the limit");
}

/// pod/pod_controller.go
#[test]
fn pods_of_a_group_make_one_workload_once_all_are_there() {
    let pod = |name: &str, cpus: u32, more: &str| {
        let metadata = format!(
            "name: {name}, labels: {{kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: g}}, \
             annotations: {{kueue.x-k8s.io/pod-group-total-count: '3', {more}}}"
        );
        object(
            "v1",
            "Pod",
            &metadata,
            &format!("{{containers: [{{name: {name}, resources: {{limits: {{cpu: {cpus}}}}}}}]}}"),
        )
    };
    let group = |pods: &[String]| Case::queued("").file("p.yaml", &pods.concat());
    let whole = group(&[pod("a", 1, ""), pod("b", 2, ""), pod("c", 2, "")]);
    assert_eq!(pod_sets(&whole), ["g: role-1 1x1000m, role-2 2x2000m"]);
    assert!(pod_sets(group(&[pod("a", 1, "")]).warns("lacks pods")).is_empty());
    assert_eq!(
        pod_sets(&group(&[pod("a", 1, "kueue.x-k8s.io/pod-group-fast-admission: 'true'")])),
        ["g: main 3x1000m"]
    );
    assert_eq!(pod_sets(&given("v1", "Pod", "{containers: [{resources: {limits: {cpu: 1}}}]}")), ["x: main 1x1000m"]);
}

#[test]
fn each_kind_shows_its_run_time_in_its_own_way() {
    let (start, end) = ("2026-01-01T00:01:00Z", "2026-01-01T01:01:00Z");
    let conditions = format!(
        "conditions: [{{type: Suspended, status: 'False', lastTransitionTime: {start}}}, \
         {{type: Completed, status: 'True', lastTransitionTime: {end}}}]"
    );
    let exited = format!(
        "startTime: {start}, phase: Failed, containerStatuses: [{{state: {{terminated: {{finishedAt: {end}}}}}}}]"
    );
    for (version, kind, spec, status) in [
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            "{replicatedJobs: [{name: a, template: {spec: {template: CPU(1)}}}]}",
            conditions,
        ),
        (
            "ray.io/v1",
            "RayJob",
            &format!("{{rayClusterSpec: {{{RAY}}}}}"),
            format!("startTime: {start}, endTime: {end}"),
        ),
        ("v1", "Pod", "{containers: []}", exited),
    ] {
        let workload = &given(version, kind, &format!("{spec}, status: {{{status}}}")).scenario().workloads[JobId(0)];
        assert_eq!(
            (workload.submit, workload.runtime),
            (Time::ZERO, Dist::Fixed(Duration::HOUR - START_LATENCY)),
            "{kind}"
        );
    }
}

#[test]
fn jobs_of_two_kinds_may_share_a_name() {
    let case = given("batch/v1", "Job", "{template: CPU(1)}")
        .file("s.json", &object("apps/v1", "StatefulSet", QUEUED, "{template: CPU(1)}"));
    assert_eq!(workload_names(&case.scenario()), ["x", "statefulset-x"]);
}
