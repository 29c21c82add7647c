//! A deactivated workload is sound only if a later admission could have started it.

use crate::support::Sandbox;

/// The flavor `a` has the check `capacity`. The flavor `b` has none, and a taint.
const QUEUES: &str = "manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: gpus}, spec: {managedResources: [nvidia.com/gpu], retryStrategy: {backoffLimitCount: 1}}}
  - {kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: gpus}}}
  - {kind: ResourceFlavor, metadata: {name: a}}
  - {kind: ResourceFlavor, metadata: {name: b}, spec: {nodeTaints: [{key: b, effect: NoSchedule}]}}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - {kind: ClusterQueue, metadata: {name: main}, spec: {namespaceSelector: {},
     admissionChecksStrategy: {admissionChecks: [{name: capacity, onFlavors: [a]}]},
     resourceGroups: [{coveredResources: [cpu, nvidia.com/gpu], flavors: [
       {name: a, resources: [{name: cpu, nominalQuota: 8}, {name: nvidia.com/gpu, nominalQuota: 8}]},
       {name: b, resources: [{name: cpu, nominalQuota: 8}, {name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}
kueue: {waitForPodsReady: {timeout: 5m, requeuingStrategy: {backoffLimitCount: 1}}}
defaults: {requests: {nvidia.com/gpu: 8}, runtime: 1d}
";

/// Of one job with these fields, which must end up deactivated.
#[track_caller]
fn is_sound(fields: &str, rest: &str) -> bool {
    let sandbox = Sandbox::with("s.yaml", format!("{QUEUES}workloads: [{{name: job, {fields} }}]\n{rest}"));
    sandbox.run("run s.yaml --summary-only --out out").exits(0);
    let summary = sandbox.json("out/summary.json");
    assert_eq!(summary["deactivated"], 1);
    summary["deactivated_sound"] == 1
}

fn answers(states: &str) -> String {
    let answers: Vec<_> = states.split(' ').map(|state| format!("{{after: 1m, state: {state}}}")).collect();
    format!("checks: {{capacity: [{}]}}", answers.join(", "))
}

const GIVE_UP: &str = "events: [{at: 1h, deactivate: job}]";

#[test]
fn a_check_that_never_passes_leaves_nothing_sound() {
    for states in ["Failed", "BookingExpired", "Rejected", "Retry Rejected"] {
        assert!(!is_sound(&answers(states), ""), "{states}");
        assert!(!is_sound("", &answers(states)), "{states}");
    }
    for states in ["Retry", "Pending"] {
        assert!(!is_sound(&answers(states), GIVE_UP), "{states}");
    }
    assert!(!is_sound("checks: {capacity: [{after: never, state: Ready}]}", GIVE_UP));
}

#[test]
fn only_the_answers_that_are_still_to_come_count() {
    for (later, past) in
        [("Rejected Ready", "Ready Rejected"), ("Failed Failed Failed Provisioned", "Provisioned Failed")]
    {
        assert!(is_sound(&answers(later), ""), "{later}");
        assert!(!is_sound(&format!("startup: [never, 1m], {}", answers(past)), ""), "{past}");
    }
}

#[test]
fn a_check_that_a_workload_can_avoid_leaves_it_sound() {
    assert!(is_sound("tolerations: [{key: b, operator: Exists}]", &answers("Rejected")));
    assert!(is_sound(&format!("requests: {{cpu: 1}}, {}", answers("Failed")), GIVE_UP));
    let unchecked = "{kind: ClusterQueue, metadata: {name: main}, spec: {namespaceSelector: {}, resourceGroups: [
        {coveredResources: [nvidia.com/gpu], flavors: [{name: a, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}";
    assert!(is_sound(&answers("Rejected"), &format!("events: [{{at: 1h, apply: {unchecked}}}]")));
}

#[test]
fn an_outage_leaves_a_workload_sound_only_if_it_ends() {
    for outage in ["stockout: all", "stockout: a", "failStarts: all", "failStarts: main"] {
        assert!(is_sound("", &format!("events: [{{at: 0, {outage}, for: 2h}}]")), "{outage}");
        assert!(!is_sound("", &format!("events: [{{at: 0, {outage}}}]")), "{outage}");
    }
    assert!(is_sound("", "events: [{at: 1h, deactivate: job}, {at: 2h, stockout: all}]"));
}

#[test]
fn a_pod_that_is_larger_than_any_node_is_not_sound_but_a_gang_that_lacks_nodes_is() {
    let nodes = "nodes: [{name: small, allocatable: {nvidia.com/gpu: 4}}]";
    assert!(!is_sound("", nodes));
    assert!(is_sound("pods: 2, requests: {nvidia.com/gpu: 4}", nodes));
}
