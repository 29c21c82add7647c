use super::{Case, nominal_quotas};
use crate::model::{Action, Dist, Duration, JobId, Latency, PodPriority, Time, When};

const MORE_QUOTA: &str = "{kind: ClusterQueue, metadata: {name: main}, spec: {namespaceSelector: {}, resourceGroups:
  [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 8}]}]}]}}";

#[test]
fn an_override_gives_what_the_file_would() {
    let raw = "kueue: {waitForPodsReady: {timeout: 5m, requeuingStrategy: {timestamp: Creation}}}
nodes: [{name: big, count: 3, allocatable: {nvidia.com/gpu: 8}}]
events: [{at: 1h, stockout: all, for: 2h}]
defaults: {startup: {uniform: [1s, 2s]}}";
    let edited = Case::usual("kueue: {waitForPodsReady: {requeuingStrategy: {backoffLimitCount: 1}}}\nnodes: [{name: big}]\nevents: [{at: 1h, stockout: all}]")
        .set("timeout=5m")
        .set("timestamp=Creation")
        .set("backoffLimitCount=none")
        .set("nodes[big].count=3")
        .set("nodes[0].allocatable.nvidia.com/gpu=8")
        .set("events[0].for=2h")
        .set("defaults.startup={uniform: [1s, 2s]}");
    assert_eq!(edited.scenario(), Case::usual(raw).scenario());
}

#[test]
fn one_variant_leaves_the_next_untouched() {
    let case = Case::usual("");
    let source = case.source();
    let quota = |overrides: &[_]| nominal_quotas(&source.resolve(overrides).unwrap().scenario.objects);
    assert_eq!(quota(&["ClusterQueue/main.quota[spot][cpu]=6".parse().unwrap()]), [6000]);
    assert_eq!(quota(&[]), [4000]);
}

#[test]
fn an_override_reaches_what_an_event_applies() {
    let case = Case::usual("events: [{at: 1h, apply: more.yaml}]").beside("more.yaml", MORE_QUOTA);
    let scenario = case.set("ClusterQueue/main.quota[spot][cpu]=6").scenario();
    let Action::Apply(objects) = &scenario.events[0].action else { panic!("not an apply") };
    assert_eq!([nominal_quotas(&scenario.objects), nominal_quotas(objects)], [[6000], [6000]]);
}

#[test]
fn changing_one_latency_after_none_keeps_the_others_zero() {
    let expected = Latency { controller: Dist::Fixed(Duration::SECOND), ..Latency::NONE };
    assert_eq!(Case::usual("latency: none").set("latency.controller=1s").scenario().latency, expected);
    assert_eq!(Case::usual("").set("latency=none").set("latency.controller=1s").scenario().latency, expected);
}

#[test]
fn off_holds_whatever_fields_are_set_beside_it() {
    let case = Case::usual("kueue: {waitForPodsReady: {timeout: 7m}}").set("waitForPodsReady=off");
    let timeout = |overrides| case.vary(overrides).unwrap().scenario.settings.pods_ready.map(|on| on.timeout);
    assert_eq!(timeout(&["timestamp=Creation"]), None);
    assert_eq!(timeout(&["waitForPodsReady=on"]), Some(Duration::MINUTE.times(7)));
}

#[test]
fn a_misspelt_key_gets_the_nearest_name() {
    let cases = [
        ("timeuot=1m", "`timeout`?"),
        ("startup=1m", "`defaults.startup`?"),
        ("defaults.strtup=none", "`startup`?"),
        ("workloads[aa].pods=2", "`a`?"),
        ("ClusterQueue/mian.spec.stopPolicy=Hold", "`main`?"),
        ("ClusterQueue/main.spec.stopPolcy=Hold", "`stopPolicy`?"),
        ("ClusterQueue/main.quota[sport][cpu]=1", "`spot`?"),
    ];
    for (set, fix) in cases {
        Case::usual("").set(set).fails(&format!("{set}: ")).fails(fix);
    }
}

#[test]
fn varying_a_key_with_no_effect_is_an_error_and_setting_it_a_warning() {
    let idle = "{kind: ClusterQueue, metadata: {name: idle}, spec: {namespaceSelector: {}}}\n---\n\
                {kind: WorkloadPriorityClass, metadata: {name: high}, value: 1}";
    let cases = [
        ("kueue.webhook.port=5", "not modelled"),
        ("kueue.featureGates.MultiKueue=false", "not modelled"),
        ("defaults.runtime=1h", "every workload has its own"),
        ("placement=pack", "there are no `nodes`"),
        ("ClusterQueue/idle.spec.queueingStrategy=StrictFIFO", "no workload goes to that queue"),
        ("WorkloadPriorityClass/high.value=2", "no workload has that class"),
    ];
    for (change, reason) in cases {
        let case = Case::usual("").file("idle.yaml", idle);
        assert!(case.vary(&[change]).unwrap_err().contains(reason), "{change}");
        case.set(change).warns(reason);
    }
    assert!(Case::usual("").vary(&["defaults.startup=1m", "LocalQueue/main.spec.stopPolicy=Hold"]).is_ok());
}

#[test]
fn variants_keep_their_lines_and_their_folder() {
    let case = Case::new(
        "compare: {timeout: [1m, soon], backoffLimitCount: [none, 1]}
variants: {proposal: {manifests: [new.yaml]}}
workloads: [{requests: {cpu: 1}}]",
    )
    .beside("new.yaml", MORE_QUOTA);
    let source = case.source();
    assert_eq!(source.compare()[1], ("backoffLimitCount".to_owned(), vec!["none".to_owned(), "1".to_owned()]));
    assert_eq!(nominal_quotas(&source.resolve(&source.variants()[0].1).unwrap().scenario.objects), [8000]);
    assert!(case.vary(&["timeout=soon"]).unwrap_err().starts_with("s.yaml:1: timeout: `soon`"));
}

#[test]
fn flags_add_to_the_scenario() {
    let mut case = Case::usual("seed: 1\nuntil: 1d");
    (case.request.seed, case.request.until) = (Some(u64::MAX), Some("2h".into()));
    case.request.stockouts = vec!["1h:30m:spot".into()];
    let scenario = case.scenario();
    assert_eq!((scenario.seed, scenario.until), (u64::MAX, Some(Time(7_200_000))));
    assert_eq!(
        (scenario.events[0].when, scenario.events[0].action.lasts()),
        (When::At(Time(3_600_000)), Duration(1_800_000))
    );
    case.request.stockouts = vec!["1h".into()];
    case.fails("--stockout 1h: expected AT:FOR");
}

#[test]
fn a_self_contained_document_resolves_to_the_same_scenario() {
    let case = Case::queued(
        "kueue: k.yaml
latency: none
trace: jobs.csv
defaults: {startup: [never, {exponential: 1m}], startFailureRate: 5%}
workloads: [{name: 6214e9, requests: {cpu: 1}}, {name: 007}, {name: 'null'}]
events: [{at: 1h, apply: more.yaml}, {after: 103959.Admitted, delete: 6214e9}]
expect: [{never: 007.Evicted}]",
    )
    .beside("k.yaml", "{apiVersion: config.kueue.x-k8s.io/v1beta1, kind: Configuration, fromTheFuture: 1}")
    .beside("jobs.csv", "name,submit,runtime,cpu\n103959,1m,1h,2\nunknown,2m,,1\nc,3m,never,1\n")
    .beside("more.yaml", MORE_QUOTA);
    let replay =
        ["seed=9", "phase=0.4s", "timeout=1m", "workloads[c].uid=0a", "delays=[{reaction: evict, takes: never}]"];
    let document = case.source().self_contained(&replay.map(|text| text.parse().unwrap())).unwrap();
    let expected = case.vary(&replay).unwrap().scenario;
    assert!(expected.workloads[JobId(4)].uid.is_some());
    assert_eq!(Case::new(&document.to_string()).scenario(), expected);
    assert_eq!(Case::new(&serde_saphyr::to_string(&document).unwrap()).scenario(), expected);
}

#[test]
fn a_class_that_only_pods_name_can_be_varied() {
    let given = |keys: &str| {
        let case = Case::usual(keys).file("c.yaml", "{kind: PriorityClass, metadata: {name: a.b}, value: 9}");
        case.set("workloads[a].podPriorityClass=a.b")
    };
    let (value, policy) = ("PriorityClass/a.b.value=5", "PriorityClass/a.b.preemptionPolicy=Never");
    let scenario = given("nodes: [{name: n}]").vary(&[value, policy]).unwrap().scenario;
    assert_eq!(scenario.behaviour_of(JobId(0)).pod_priority, PodPriority { value: 5, preempts: false });
    assert!(given("").vary(&[policy]).unwrap_err().contains("there are no `nodes`"));
}
