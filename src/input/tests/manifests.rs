use super::{Case, START_LATENCY, WORKLOADS, cluster_queue, nominal_quotas, workload_names};
use crate::model::{Action, Amount, Dist, Duration, JobId, PoolId, ScriptedEvent, Time, WhenCan};

const FLAVOR: &str = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}}";
const LOCAL: &str = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: lab}, spec: {clusterQueue: main}}";
const ALL: &str = "namespaceSelector: {}";

fn queue(version: &str, spec: &str) -> String {
    format!("{{apiVersion: kueue.x-k8s.io/{version}, kind: ClusterQueue, metadata: {{name: main}}, spec: {{{spec}}}}}")
}

fn groups(covered: &str, resources: &str) -> String {
    format!("resourceGroups: [{{coveredResources: [{covered}], flavors: [{{name: spot, resources: [{resources}]}}]}}]")
}

fn with_cpus(count: u32) -> String {
    queue("v1beta2", &format!("{ALL}, {}", groups("cpu", &format!("{{name: cpu, nominalQuota: {count}}}"))))
}

/// The ClusterQueue is on line 1 of `q.yaml`.
fn given(version: &str, spec: &str) -> Case {
    Case::new(WORKLOADS).file("q.yaml", &[&queue(version, spec), FLAVOR, LOCAL].join("\n---\n"))
}

#[test]
fn documents_lists_and_folders_give_the_same_scenario() {
    let objects = [FLAVOR, &with_cpus(4), LOCAL];
    let expected = Case::new(WORKLOADS).file("q.yaml", &objects.join("\n---\n# a comment\n---\n")).scenario();
    let list = format!("{{apiVersion: v1, kind: List, items: [{}]}}", objects.join(", "));
    assert_eq!(Case::new(WORKLOADS).file("q.json", &list).scenario(), expected);
    let folder = Case::new(&format!("{WORKLOADS}manifests: k"))
        .beside("k/1.yml", FLAVOR)
        .beside("k/sub/2.yaml", &objects.join("\n---\n"))
        .beside("k/empty.yaml", "")
        .beside("k/README.md", "{{ not: yaml");
    assert_eq!(folder.scenario(), expected);
}

#[test]
fn v1beta1_has_its_own_field_names() {
    let old = "cohort: all, admissionChecks: [ok], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}";
    let new = "cohortName: all, admissionChecksStrategy: {admissionChecks: [{name: ok}]}, flavorFungibility: {whenCanPreempt: MayStopSearch}";
    let scenario = given("v1beta1", old).scenario();
    assert_eq!(scenario, given("v1beta2", new).scenario());
    assert_eq!(cluster_queue(&scenario.objects).fungibility.when_can_preempt, WhenCan::MayStopSearch);
    given("v1beta2", old).fails("`cohort` is a field of v1beta1, not of v1beta2\n  fix: write `cohortName`");
}

#[test]
fn what_kueue_would_reject_is_rejected() {
    let cpu = |more: &str| groups("cpu", &format!("{{name: cpu, nominalQuota: 4, {more}}}"));
    let cases = [
        (cpu("borrowingLimit: 1"), "needs a cohort"),
        (format!("cohortName: all, {}", cpu("lendingLimit: 5")), "above the nominal quota of 4"),
        (
            groups("cpu, memory", "{name: memory, nominalQuota: 1}, {name: cpu, nominalQuota: 1}"),
            "list cpu, memory, in that order",
        ),
        (groups("cpu, cpu", ""), "covered twice"),
        (groups("", ""), "is empty"),
        (groups("cpu", "{name: cpu, nominalQuota: -1}"), "is negative"),
        ("preemption: {borrowWithinCohort: {policy: LowerPriority}}".into(), "`reclaimWithinCohort` is Never"),
        ("preemption: {withinClusterQueue: Any}".into(), "use one of Never, LowerPriority, LowerOrNewerEqualPriority"),
        ("flavorFungibility: {preference: PreemptionOverBorrowing}".into(), "set both"),
        ("queueingStrategy: strictfifo".into(), "did you mean `StrictFIFO`?"),
    ];
    for (spec, message) in cases {
        given("v1beta2", &spec).fails("q.yaml:1: ").fails(message);
    }
}

#[test]
fn a_cycle_of_cohorts_is_refused() {
    let cohort =
        |name, parent| format!("{{kind: Cohort, metadata: {{name: {name}}}, spec: {{parentName: {parent}}}}}\n---\n");
    Case::usual("")
        .file("c.yaml", &(cohort("x", "y") + &cohort("y", "x")))
        .fails("c.yaml:3: the cohorts form a cycle: x > y > x");
}

#[test]
fn an_unknown_field_is_an_error_if_it_looks_like_a_slip() {
    given("v1beta2", "queuingStrategy: StrictFIFO").fails("did you mean `queueingStrategy`?");
    given("v1beta2", "fromTheFuture: true").warns("q.yaml:1: `fromTheFuture` is not a field");
    Case::usual("kueue: {fromTheFuture: true}").fails("s.yaml:1: unknown key `fromTheFuture`");
}

#[test]
fn a_later_file_replaces_an_object_but_one_file_cannot_have_two() {
    let case = Case::usual("").file("q.yaml", &with_cpus(9));
    assert_eq!(
        nominal_quotas(&case.warns("ClusterQueue/main replaces the one at s.yaml:5").scenario().objects),
        [9000]
    );
    Case::usual("")
        .file("q.yaml", &format!("{}\n---\n{}", with_cpus(1), with_cpus(2)))
        .fails("q.yaml:3: ClusterQueue/main is given twice");
    Case::new(&format!("manifests: [{FLAVOR}, {FLAVOR}]")).fails("given twice");
}

#[test]
fn a_selector_matches_namespaces_by_their_labels() {
    let matched = |case: &Case| cluster_queue(&case.scenario().objects).namespaces.len();
    let by_team = || given("v1beta2", "namespaceSelector: {matchLabels: {team: ml}}");
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {team: ml}}}";
    assert_eq!(matched(by_team().warns("kubectl get namespaces")), 0);
    assert_eq!(matched(&by_team().file("n.yaml", namespace)), 1);
    assert_eq!(matched(&given("v1beta2", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}")), 1);
    assert_eq!(matched(given("v1beta2", "").warns("admits from no namespace")), 0);
}

#[test]
fn what_is_missing_or_not_modelled_is_named() {
    let others = "
{kind: ResourceFlavor, metadata: {name: rack}, spec: {topologyName: racks}}
---
{kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request}}
---
{kind: LocalQueue, metadata: {name: stray, namespace: lab}, spec: {clusterQueue: mian}}
---
[{apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: ResourceQuota}]";
    Case::usual("defaults: {queue: main}")
        .file("o.yaml", others)
        .warns("o.yaml:2: ResourceFlavor/rack refers to Topology/racks, which is not given")
        .warns("the ProvisioningRequestConfig of AdmissionCheck/p is not given")
        .warns("refers to ClusterQueue/mian, which is not given")
        .warns("passed over: 1 ResourceQuota, 2 Secret")
        .warns("ResourceQuotas are not modelled");
}

#[test]
fn an_unrendered_template_or_a_failed_export_is_named() {
    for spec in ["cohortName: '{{ .Values.cohort }}'", "cohortName: $(COHORT)", "cohortName: {{ .Values.cohort }}"] {
        given("v1beta2", spec).fails("q.yaml:1: this is a template");
    }
    Case::usual("").file("q.json", "").fails("q.json: it is empty");
    Case::new("manifests: [queus.yaml]")
        .beside("queues.yaml", "")
        .fails("s.yaml:1: no such file")
        .fails("`queues.yaml`?");
}

#[test]
fn equal_nodes_make_one_pool() {
    let node = |name, cpus, spec| {
        format!(
            "{{metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}, agentpool: batch}}}}, spec: {{{spec}}}, \
             status: {{allocatable: {{cpu: {cpus}}}}}}}"
        )
    };
    let nodes = [node("a", 8, ""), node("b", 8, ""), node("c", 2, ""), node("d", 8, "unschedulable: true")];
    let case =
        Case::usual("").file("n.json", &format!("{{apiVersion: v1, kind: NodeList, items: [{}]}}", nodes.join(", ")));
    let scenario = case.warns("cordoned: 1").scenario();
    let pools: Vec<_> = scenario
        .pools
        .iter()
        .map(|(id, pool)| (&scenario.names.pools[id][..], pool.count, pool.allocatable[0].1))
        .collect();
    assert_eq!(pools, [("batch", 2, Amount(8000)), ("batch~2", 1, Amount(2000))]);
    assert_eq!(case.set("nodes[batch].count=5").scenario().pools[PoolId(0)].count, 5);
}

#[test]
fn jobs_that_name_a_queue_become_workloads() {
    let jobs = "
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: high}, value: 7}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: train
    creationTimestamp: 2026-01-01T00:01:00Z
    labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: high}
    annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}
  spec: {parallelism: 4, completions: 3, template: {spec: {containers: [{args: ['${X}'], resources: {limits: {cpu: 500m}}}]}}}
  status: {startTime: 2026-01-01T00:02:00Z, completionTime: 2026-01-01T01:02:00Z}
- apiVersion: batch/v1
  kind: Job
  metadata: {generateName: try-, creationTimestamp: 2026-01-01T00:00:00Z, labels: {kueue.x-k8s.io/queue-name: main}}
  spec: {template: {spec: {containers: []}}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: unmanaged}}";
    let scenario = Case::queued("").file("j.yaml", jobs).warns("name no queue: 1").warns("runs forever").scenario();
    assert_eq!(workload_names(&scenario), ["train", "try-2"]);
    let (train, shape) = (&scenario.workloads[JobId(0)], scenario.shape_of(JobId(0)));
    assert_eq!((train.submit, train.runtime), (Time(60_000), Dist::Fixed(Duration::HOUR - START_LATENCY)));
    let set = &shape.pod_sets[0];
    assert_eq!((shape.priority, set.pods, set.min_pods, set.requests[0].1), (7, 3, 2, Amount(500)));
}

#[test]
fn a_folder_may_hold_files_of_other_tools_that_cannot_be_read() {
    let folder = |name: &str, text: &str| Case::new("manifests: k").beside("k/q.yaml", FLAVOR).beside(name, text);
    for (name, text) in [
        ("k/kustomization.yaml", "patches:\npatches:\n- target:\n    kind: ClusterQueue"),
        ("k/chart/service.yaml", "kind: Service\nmetadata:\n{{- include \"labels\" . }}"),
        ("k/words.json", r#"["a", "b"]"#),
    ] {
        folder(name, text).warns("passed over: 1 unreadable file of another tool");
    }
    folder("k/own.yaml", "kind: ClusterQueue\nspec:\nspec:").fails("`spec` is given twice");
}

#[test]
fn an_apply_that_changes_a_fixed_field_has_no_effect() {
    let check =
        |controller| format!("{{kind: AdmissionCheck, metadata: {{name: c}}, spec: {{controllerName: {controller}}}}}");
    let moved = "{kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: other, stopPolicy: Hold}}";
    let case = Case::usual(&format!(
        "events: [{{at: 2m, apply: [{moved}, {}]}}, {{at: 1m, apply: {}}}]",
        check("a.io/new"),
        check("a.io/old")
    ));
    case.warns("`spec.clusterQueue` of LocalQueue/main cannot change").warns("of AdmissionCheck/c cannot change");
    let is_empty = |event: &ScriptedEvent| matches!(&event.action, Action::Apply(objects) if objects.is_empty());
    assert_eq!(case.scenario().events.iter().map(is_empty).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_disruption_budget_is_named_also_in_an_apply() {
    const SAID: &str = "p.yaml:2: PodDisruptionBudgets are not modelled";
    let budget = "
{apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {kueue.x-k8s.io/queue-name: main}}}}";
    Case::usual("").file("p.yaml", budget).warns(SAID);
    Case::usual(&format!("events: [{{at: 1m, apply: [p.yaml, {FLAVOR}]}}]")).beside("p.yaml", budget).warns(SAID);
}

#[test]
fn pods_on_a_topology_that_outrank_others_are_named() {
    let given = |topology: &str, policy: &str| {
        let objects = format!(
            "{{kind: Topology, metadata: {{name: racks}}, spec: {{levels: [{{nodeLabel: rack}}]}}}}\n---\n\
             {{kind: ResourceFlavor, metadata: {{name: spot}}, spec: {{nodeLabels: {{a: b}}, {topology}}}}}\n---\n\
             {{kind: PriorityClass, metadata: {{name: high}}, value: 9, {policy}}}"
        );
        Case::usual("nodes: [{name: n, labels: {a: b, rack: r}}]").file("t.yaml", &objects)
    };
    let (racks, high) = ("topologyName: racks", "workloads[b].podPriorityClass=high");
    given(racks, "")
        .set(high)
        .warns("t.yaml:3: ResourceFlavor/spot has a topology, and its pods preempt no others")
        .warns("those of `b` could");
    for harmless in [given(racks, ""), given("", "").set(high), given(racks, "preemptionPolicy: Never").set(high)] {
        assert!(!harmless.warnings().contains("preempt no others"));
    }
}
