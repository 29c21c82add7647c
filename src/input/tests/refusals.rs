//! What a cluster would refuse: `validate` refuses it too, and a run warns and goes on.

use super::{Case, WORKLOADS};
use crate::input::{Checked, check};

const QUEUED: &str = "name: a, labels: {kueue.x-k8s.io/queue-name: main}";
const POD: &str = "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}";

fn checked(case: &Case, file: &str) -> Checked {
    check(&[case.folder.path().join(file)], None).remove(0).1.unwrap_or_else(|error| panic!("{error}"))
}

fn refusals(text: &str) -> String {
    checked(&Case::new("").beside("m.yaml", text), "m.yaml").refusals.iter().map(ToString::to_string).collect()
}

/// Each case is what stands for `X` when it is wrong, and when it is right; then a part of the message.
#[track_caller]
fn refuses(frame: &str, cases: &[(&str, &str, &str)]) {
    for (wrong, right, message) in cases {
        let said = refusals(&frame.replace('X', wrong));
        assert!(said.contains(message) && said.contains("m.yaml:1: "), "no {message:?} of {wrong} in {said:?}");
        assert_eq!(refusals(&frame.replace('X', right)), "", "{right}");
    }
}

fn object(kind: &str, rest: &str) -> String {
    format!("{{apiVersion: kueue.x-k8s.io/v1beta2, kind: {kind}, metadata: {{name: a}}, {rest}}}")
}

fn job(metadata: &str, spec: &str) -> String {
    format!("{{apiVersion: batch/v1, kind: Job, metadata: {{{metadata}}}, spec: {{{spec}}}}}")
}

fn many(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect::<Vec<_>>().join(", ")
}

/// resourceflavor_types.go, resourceflavor_webhook.go
#[test]
fn a_flavor_has_few_and_well_formed_labels_taints_and_tolerations() {
    let labels = |count| format!("nodeLabels: {{{}}}", many(count, |n| format!("k{n}: v")));
    let tolerations = |count| format!("tolerations: [{}]", many(count, |n| format!("{{key: k{n}}}")));
    let taints = |effect| format!("nodeTaints: [{{key: a, effect: NoSchedule}}, {{key: a, effect: {effect}}}]");
    let seconds = |effect| format!("tolerations: [{{key: a, tolerationSeconds: 5, effect: {effect}}}]");
    refuses(
        &object("ResourceFlavor", "spec: {X}"),
        &[
            (&labels(9), &labels(8), "more than 8 entries"),
            (&tolerations(9), &tolerations(8), "more than 8 entries"),
            (&taints("NoSchedule"), &taints("NoExecute"), "`a NoSchedule` twice"),
            (&seconds("NoSchedule"), &seconds("NoExecute"), "goes only with"),
            ("nodeLabels: {gpu: Tesla T4}", "nodeLabels: {gpu: Tesla_T4}", "not a valid label value"),
            ("nodeLabels: {a/b/c: v}", "nodeLabels: {a.io/B: ''}", "not a valid key"),
            ("nodeLabels: {spot: true}", "nodeLabels: {spot: 'true'}", "put it in quotes"),
        ],
    );
}

/// clusterqueue_types.go, clusterqueue_webhook.go
#[test]
fn a_cluster_queue_is_held_to_its_schema() {
    let test = |test| format!("namespaceSelector: {{matchExpressions: [{{key: team, operator: {test}}}]}}");
    let checks = |names| format!("admissionChecksStrategy: {{admissionChecks: [{names}]}}");
    let quotas = |flavors| {
        let resources = many(32, |n| format!("{{name: r{n}, nominalQuota: 1}}"));
        let flavors = many(flavors, |n| format!("{{name: f{n}, resources: [{resources}]}}"));
        format!("resourceGroups: [{{coveredResources: [{}], flavors: [{flavors}]}}]", many(32, |n| format!("r{n}")))
    };
    refuses(
        &object("ClusterQueue", "spec: {X}"),
        &[
            ("cohortName: All_Teams", "cohortName: all.teams", "`All_Teams` in `cohortName` is not a valid name"),
            ("fairSharing: {weight: 0.5}", "fairSharing: {weight: '0.5'}", "a fraction without quotes"),
            (&test("In, values: []"), &test("In, values: [a]"), "`In` has no `values`"),
            (&test("Exists, values: [a]"), &test("Exists"), "`Exists` has `values`"),
            (&checks("{name: a}, {name: a}"), &checks("{name: a}, {name: b}"), "`a` twice"),
            (&checks(""), &checks("{name: a}"), "lists no check"),
            (&quotas(17), &quotas(16), "more than 512 quotas"),
        ],
    );
}

#[test]
fn the_other_kinds_are_held_to_theirs() {
    refuses(&object("Cohort", "spec: {parentName: X}"), &[("Root", "root", "not a valid name")]);
    refuses(&object("LocalQueue", "spec: {clusterQueue: X}"), &[("a_b", "a-b", "not a valid name")]);
    refuses(&object("WorkloadPriorityClass", "value: X"), &[("'5'", "5", "not a whole number")]);
    refuses(&object("Topology", "spec: {levels: [{nodeLabel: X}]}"), &[("my rack", "a.io/rack", "not a valid key")]);
    refuses(&object("AdmissionCheck", "spec: {X: a.io/b}"), &[("controller", "controllerName", "has no field")]);
    refuses(&object("ResourceFlavor", "").replace("name: a", "name: X"), &[("A100", "a100", "not a valid name")]);
    refuses(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: X}",
        &[("1000000001", "1000000000", "out of range")],
    );
}

/// workload_types.go, workload_webhook.go
#[test]
fn a_new_workload_may_shrink_one_pod_set() {
    let set = |name: &str, least: u32| format!("{{name: {name}, count: 2, minCount: {least}, {POD}}}");
    refuses(
        "spec: {podSets: [X]}\napiVersion: kueue.x-k8s.io/v1beta2\nkind: Workload\nmetadata: {name: a}",
        &[
            (&set("a", 3), &set("a", 2), "give 1 to 2"),
            (&format!("{}, {}", set("a", 1), set("b", 1)), &set("a", 1), "several pod sets"),
        ],
    );
}

/// configuration_types.go, pkg/config/validation.go
#[test]
fn kueue_does_not_start_with_a_faulty_configuration() {
    let spared = |names| {
        format!(
            "managedJobsNamespaceSelector: {{matchExpressions: \
             [{{key: kubernetes.io/metadata.name, operator: NotIn, values: [{names}]}}]}}"
        )
    };
    let base = |value| format!("waitForPodsReady: {{requeuingStrategy: {{backoffBaseSeconds: {value}}}}}");
    let gates = |value| format!("featureGates: {{TopologyAwareScheduling: {value}}}");
    refuses(
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, X}",
        &[
            (&spared("kueue-system"), &spared("kueue-system, kube-system"), "matches the namespace `kube-system`"),
            (&base("1m"), &base("60"), "not a whole number"),
            (&gates("false"), &gates("true"), "turn off TASProfileMixed"),
            (&gates("'true'"), &gates("true"), "not a boolean"),
            ("featureGates: {HierarchicalCohorts: false}", "featureGates: {HierarchicalCohorts: true}", "is locked"),
            ("waitForPodsReady: {timeout: 1d}", "waitForPodsReady: {timeout: 23h60m}", "not a valid duration"),
            ("waitForPodsReady: {timeout: 300}", "waitForPodsReady: {timeout: 300s}", "not a valid duration"),
            ("integrations: {frameworks: [batch/jobs]}", "integrations: {frameworks: [batch/job]}", "`batch/job`?"),
            ("integrations: {podOptions: {}}", "integrations: {}", "a field of v1beta1"),
            ("clientConnection: {QPS: 5}", "clientConnection: {qps: 5.5}", "did you mean `qps`?"),
        ],
    );
}

/// job_webhook.go, jobframework/validation.go, raycluster/common.go
#[test]
fn a_new_job_is_held_to_the_webhooks() {
    let least = |count| format!("annotations: {{kueue.x-k8s.io/job-min-parallelism: '{count}'}}");
    let synced = |value| format!("annotations: {{kueue.x-k8s.io/job-completions-equal-parallelism: '{value}'}}");
    let frame = job(&format!("{QUEUED}, X"), &format!("parallelism: 4, {POD}"));
    refuses(
        &frame,
        &[(&least(4), &least(3), "not below the Job's 4 pods"), (&synced(true), &synced(false), "not fit")],
    );
    let exported = format!("creationTimestamp: 2026-01-01T00:00:00Z, {}", least(4));
    assert_eq!(refusals(&frame.replace('X', &exported)), "");
    refuses(
        &job(&QUEUED.replace("main", "main, kueue.x-k8s.io/max-exec-time-seconds: X"), POD),
        &[("10m", "'600'", "not a whole number above zero"), ("600", "'600'", "put it in quotes")],
    );
    refuses(&job(QUEUED, &POD.replace("Never", "X")), &[("Always", "OnFailure", "use one of Never, OnFailure")]);
    refuses(
        &job(QUEUED, &POD.replace("image: a", "image: a, resources: {X}")),
        &[
            ("requests: {cpu: 2}, limits: {cpu: 1}", "requests: {cpu: 1}, limits: {cpu: 2}", "above its limit"),
            ("requests: {a.io/gpu: 1}, limits: {a.io/gpu: 2}", "limits: {a.io/gpu: 2}", "differs from its limit"),
            ("limits: {a.io/gpu: 500m}", "limits: {cpu: 500m}", "a fraction of"),
            ("limits: {gpu: 1}", "limits: {memory: 1}", "cannot ask for `gpu`"),
            ("limit: {cpu: 1}", "limits: {cpu: 1}", "did you mean `limits`?"),
        ],
    );
    refuses(
        &format!(
            "{{apiVersion: ray.io/v1, kind: RayCluster, metadata: {{{QUEUED}}}, \
             spec: {{enableInTreeAutoscaling: X, headGroupSpec: {{{POD}}}}}}}"
        ),
        &[("true", "false", "not elastic")],
    );
}

#[test]
fn a_run_warns_and_goes_on() {
    let flavor = object("ResourceFlavor", "spec: {nodeLabels: {gpu: Tesla T4}}");
    let case = Case::usual("").file("m.yaml", &flavor);
    case.warns("m.yaml:1: a cluster would refuse this: `Tesla T4` in `gpu`").warns("it is simulated as written");
    let named = Case::new(&format!("{WORKLOADS}manifests: m.yaml")).beside("m.yaml", &flavor);
    assert_eq!(checked(&named, "s.yaml").refusals.len(), 1);
}

#[test]
fn what_a_scenario_spells_out_is_never_refused() {
    let flavor = object("ResourceFlavor", "spec: {nodeLabels: {gpu: Tesla T4}}");
    let own = checked(&Case::new(&format!("{WORKLOADS}manifests: [{flavor}]")), "s.yaml");
    assert!(own.refusals.is_empty() && own.warnings.iter().any(|each| each.message.contains("Tesla T4")));
    let shorthand = Case::usual("kueue: {waitForPodsReady: {requeuingStrategy: {backoffBaseSeconds: 1m}}}");
    assert_eq!(shorthand.warnings(), "");
}

#[test]
fn a_field_that_only_a_cluster_needs_is_a_warning_of_validate_alone() {
    let case = Case::queued("defaults: {runtime: 1m}").file("m.yaml", &job(QUEUED, &POD.replace(", image: a", "")));
    let sketch = checked(&case, "m.yaml");
    assert!(
        sketch.refusals.is_empty() && sketch.warnings.iter().any(|each| each.message.contains("`image` is missing"))
    );
    assert_eq!(case.warnings(), "");
}
