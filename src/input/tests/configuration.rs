use super::Case;
use crate::model::{Backoff, Dist, Duration, FairStrategy, Gates, JobId, PodsReady, Quirk, RequeuingTimestamp};

const V1BETA1: &str = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n";

fn seconds(count: i64) -> Duration {
    Duration::SECOND.times(count)
}

fn pods_ready(case: &Case) -> Option<PodsReady> {
    case.scenario().settings.pods_ready
}

fn under(release: &str, fields: &str) -> Case {
    Case::usual(&format!("release: {release}\nkueue: {{waitForPodsReady: {{{fields}}}}}"))
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

#[test]
fn with_no_configuration_kueues_defaults_hold() {
    let expected = PodsReady {
        timeout: seconds(1800),
        recovery_timeout: seconds(1800),
        unscheduled_timeout: Duration::NEVER,
        max_timeout_on_workload: None,
        block_admission: false,
        timestamp: RequeuingTimestamp::Eviction,
        backoff_limit: None,
        backoff: Backoff { base: seconds(60), factor: 2.0, max: seconds(3600) },
    };
    for keys in ["", "kueue: {waitForPodsReady: {timeout: 0s, requeuingStrategy: {backoffLimitCount: none}}}"] {
        let case = Case::usual(keys);
        assert_eq!((pods_ready(&case), case.scenario().settings.gates), (Some(expected), Gates::default()));
        assert_eq!(case.warnings(), "");
    }
}

#[test]
fn each_release_has_its_own_defaults() {
    let rows = [
        ("0.5", (0, Duration::NEVER), true, Duration::NEVER),
        ("0.6.2", (1, Duration::NEVER), true, Duration::NEVER),
        ("0.6", (10, Duration::NEVER), true, Duration::NEVER),
        ("0.10", (60, Duration::HOUR), true, Duration::NEVER),
        ("0.15", (60, Duration::HOUR), false, Duration::NEVER),
        ("v0.16.0", (60, Duration::HOUR), false, Duration::MINUTE),
    ];
    for (release, (base, max), blocks, recovery) in rows {
        let got = pods_ready(under(release, "timeout: 1m").warns("taken from its source code")).unwrap();
        let got = (got.backoff.base, got.backoff.max, got.block_admission, got.recovery_timeout);
        assert_eq!(got, (seconds(base), max, blocks, recovery), "{release}");
    }
    assert_eq!(pods_ready(&under("0.14", "")).unwrap().timeout, seconds(300));
    assert_eq!(pods_ready(&Case::usual("release: 0.18")), None);
    under("0.17", "").fails("needs a `timeout`");
    under("0.21", "").fails("s.yaml:1: release: `0.21` is not a Kueue release");
}

#[test]
fn zero_changed_its_meaning_between_releases() {
    let zeros = |release| {
        let got =
            pods_ready(&under(release, "timeout: 1m, recoveryTimeout: 0s, requeuingStrategy: {backoffMaxSeconds: 0}"));
        got.map(|got| (got.backoff.max, got.recovery_timeout)).unwrap()
    };
    assert_eq!(zeros("0.14"), (Duration::ZERO, Duration::ZERO));
    assert_eq!(zeros("0.15"), (Duration::NEVER, Duration::ZERO));
    assert_eq!(zeros("0.16"), (Duration::NEVER, Duration::NEVER));
}

#[test]
fn a_setting_that_the_release_lacked_or_dropped_is_ignored_with_a_warning() {
    let limit = |case: &Case| pods_ready(case).unwrap().backoff_limit;
    let alone = "requeuingStrategy: {backoffLimitCount: 2}";
    assert_eq!(limit(under("0.5", alone).warns("s.yaml:2: `backoffLimitCount` came with Kueue 0.6.0")), None);
    assert_eq!(limit(under("0.6.2", alone).warns("unless `timestamp` is set")), None);
    assert_eq!(limit(&under("0.6.2", alone).set("timestamp=Eviction")), Some(2));
    assert_eq!(limit(&under("0.6.3", alone)), Some(2));
}

#[test]
fn quirks_follow_the_release_unless_they_are_set() {
    let has = |keys| Case::usual(keys).scenario().settings.quirks.has(Quirk::ResetOnReactivation);
    assert!(has("release: 0.6.1") && has("quirks: {resetOnReactivation: true}"));
    assert!(!has("release: 0.6.1\nquirks: {resetOnReactivation: false}"));
}

#[test]
fn the_configuration_is_found_in_each_of_its_homes() {
    let bare = format!("{V1BETA1}health: {{}}\nwaitForPodsReady: {{enable: true}}\nfairSharing: {{enable: true}}\n");
    let homes = [
        format!("apiVersion: v1\nkind: ConfigMap\ndata:\n  controller_manager_config.yaml: |\n{}", indented(&bare)),
        format!("managerConfig:\n  controllerManagerConfigYaml: |-\n{}", indented(&bare)),
        format!(
            "kind: Application\nspec:\n  values: |\n{}",
            indented(&format!("managerConfig:\n  controllerManagerConfigYaml: |-\n{}", indented(&bare)))
        ),
    ];
    let expected = Case::usual("kueue: k.yaml").beside("k.yaml", &bare).scenario().settings;
    assert_eq!(expected.pods_ready.map(|got| (got.timeout, got.block_admission)), Some((seconds(300), true)));
    assert_eq!(expected.fair_sharing.as_ref().unwrap()[1], FairStrategy::LessThanInitialShare);
    for home in homes {
        let case = Case::usual("").file("k.yaml", &home);
        assert_eq!((&case.scenario().settings, case.warnings().as_str()), (&expected, ""), "{home}");
    }
}

#[test]
fn helm_values_that_kueue_would_not_read_are_named() {
    let values = "managerConfig: {controllerManagerConfigYaml: {waitForPodsReady: {timeout: 1m}}}";
    Case::usual("").file("k.yaml", values).warns("k.yaml:1: this holds no Configuration that Kueue reads");
}

#[test]
fn the_gates_may_be_an_argument_of_their_own() {
    let deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: kueue-controller-manager}, spec: \
        {template: {spec: {containers: [{args: [--feature-gates, DisableWaitForPodsReady=true]}]}}}}";
    assert_eq!(pods_ready(&Case::usual("").file("k.yaml", deployment)), None);
}

#[test]
fn a_fault_inside_a_config_map_has_the_files_line() {
    let inner = indented(&format!("{V1BETA1}waitForPodsReady:\n  timeout: soon"));
    Case::usual("").file("k.yaml", &format!("data:\n  config: |\n{inner}")).fails("k.yaml:6: timeout: `soon`");
}

#[test]
fn v1beta1_needs_enable_and_v1beta2_refuses_it() {
    let off = Case::usual("").file("k.yaml", &format!("{V1BETA1}waitForPodsReady: {{timeout: 7m}}"));
    assert_eq!(pods_ready(&off), None);
    let on = pods_ready(off.set("timestamp=Creation").warns("turns it on")).unwrap();
    assert_eq!((on.timeout, on.block_admission), (seconds(420), true));
    Case::usual("kueue: {waitForPodsReady: {enable: true}}").fails("`enable` is a field of v1beta1");
}

#[test]
fn gates_are_resolved_or_reported() {
    let gated = |gates: &str| {
        Case::queued(&format!("kueue: {{featureGates: {{{gates}}}}}\nworkloads: [{{pods: 4, minPods: 2}}]"))
    };
    let min_pods = |case: Case| case.scenario().shape_of(JobId(0)).pod_sets[0].min_pods;
    assert_eq!((min_pods(gated("")), min_pods(gated("PartialAdmission: false"))), (2, 4));
    assert_eq!(pods_ready(&gated("DisableWaitForPodsReady: true")), None);
    assert_eq!(gated("SchedulerLongRequeueInterval: true").scenario().latency.requeue_batch, Dist::Fixed(seconds(10)));
    assert_eq!(gated("FlavorFungibility: true, LocalQueueMetrics: true").warnings(), "");
    gated("FlavorFungibility: false").warns("is not modelled; on the real cluster");
    gated("PartialAdmision: false").fails("did you mean `PartialAdmission`?");
}

#[test]
fn gates_are_also_read_from_helm_values() {
    let values = "controllerManager: {featureGates: [{name: PrioritizePreemptorWorkloads, enabled: true}]}";
    assert!(Case::usual("").file("values.yaml", values).scenario().settings.gates.prioritize_preemptor_workloads);
}

#[test]
fn exclusions_and_transformations_change_the_charge_but_not_the_request() {
    let scenario = Case::queued(
        "kueue: {resources: {excludeResourcePrefixes: [mem], transformations: [
           {input: x/slice, strategy: Replace, multiplyBy: cpu, outputs: {credits: 500m}},
           {input: cpu, outputs: {credits: -1, refund: -1}}]}}
workloads: [{requests: {cpu: 2, memory: 1Ki, x/slice: 6}}]",
    )
    .scenario();
    let set = &scenario.shape_of(JobId(0)).pod_sets[0];
    let shown = |amounts: &crate::model::Resources| -> Vec<_> {
        amounts.iter().map(|&(id, amount)| (scenario.names.resources[id].as_str(), amount.0)).collect()
    };
    assert_eq!(shown(&set.charged), [("cpu", 2000), ("credits", 4), ("refund", 0)]);
    assert_eq!(shown(&set.requests), [("cpu", 2000), ("memory", 1024), ("x/slice", 6)]);
}
