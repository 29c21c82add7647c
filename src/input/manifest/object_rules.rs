//! Checks Kueue's objects as its CRDs and webhooks do (`config/components/crd/bases`, `pkg/webhooks`).

use super::rules::Rule::{self, *};
use super::rules::{COUNT, INT32, LABELS, METADATA, Refusals, Rules, SELECTOR, TOLERATION};
use crate::input::syntax::document::Node;
use crate::model::Release;

use super::rules::Syntax::*;

const MOST_IN_QUEUE: usize = 256;
const MOST_QUOTAS_IN_GROUP: usize = 512;

const WEIGHT: (&str, &[Rule]) = ("spec fairSharing weight", &[Amount]);
const QUOTAS: (&str, &[Rule]) = (
    "spec resourceGroups *",
    &[Each(&[
        ("coveredResources *", &[Is(LabelKey)]),
        ("flavors * name", &[Is(Subdomain)]),
        ("flavors * resources * nominalQuota|borrowingLimit|lendingLimit", &[Amount]),
    ])],
);

const FLAVOR: &Rules = &[
    ("spec nodeLabels", &[Most(8), LABELS]),
    ("spec nodeTaints", &[Most(8), Distinct("key effect")]),
    ("spec nodeTaints * key", &[Is(LabelKey)]),
    ("spec nodeTaints * value", &[Is(LabelValue)]),
    ("spec tolerations", &[Most(8)]),
    ("spec tolerations *", &[TOLERATION]),
    ("spec topologyName", &[Is(Subdomain)]),
];

const CLUSTER_QUEUE: &Rules = &[
    QUOTAS,
    WEIGHT,
    ("spec", &[Test(totals), Test(concurrent_admission)]),
    ("spec cohortName|cohort", &[Is(Subdomain)]),
    ("spec namespaceSelector", &[SELECTOR]),
    ("spec preemption borrowWithinCohort maxPriorityThreshold", &[INT32]),
    ("spec admissionChecksStrategy admissionChecks", &[Most(64), Distinct("name")]),
    ("spec admissionChecksStrategy admissionChecks * name", &[Text, Most(316)]),
    ("spec admissionChecksStrategy admissionChecks * onFlavors", &[Most(64), Distinct("")]),
    ("spec admissionScope", &[Needs("admissionMode")]),
    ("spec concurrentAdmissionPolicy", &[Only("migration"), Needs("migration")]),
    ("spec concurrentAdmissionPolicy migration", &[Only("mode constraints"), Needs("mode")]),
    ("spec concurrentAdmissionPolicy migration mode", &[OneOf("TryPreferredFlavors RetainFirstAdmission")]),
    ("", &[Test(some_checks)]),
];

const CHECK: &Rules = &[
    ("spec", &[Only("controllerName parameters retryDelayMinutes"), Needs("controllerName")]),
    ("spec controllerName", &[Text, Most(253)]),
    ("spec parameters", &[Only("apiGroup kind name"), Needs("apiGroup kind name")]),
    ("spec parameters apiGroup", &[Is(Subdomain)]),
    ("spec parameters kind", &[Is(LabelValue)]),
    ("spec parameters name", &[Is(DnsLabel)]),
];

const PROVISIONING: &Rules = &[
    ("spec", &[Needs("provisioningClassName")]),
    ("spec provisioningClassName", &[Is(Subdomain)]),
    ("spec managedResources", &[Most(100), Distinct("")]),
    ("spec parameters", &[Most(100)]),
    ("spec parameters *", &[Text, Most(255)]),
    ("spec podSetMergePolicy", &[OneOf("IdenticalPodTemplates IdenticalWorkloadSchedulingRequirements")]),
    ("spec podSetUpdates nodeSelector", &[Most(8), Distinct("key")]),
    ("spec podSetUpdates nodeSelector *", &[Needs("key valueFromProvisioningClassDetail")]),
    ("spec podSetUpdates nodeSelector * key", &[Is(LabelKey)]),
    ("spec retryStrategy *", &[COUNT]),
];

const POD_PRIORITY: &Rules = &[
    ("", &[Test(reserved_priority)]),
    ("value", &[INT32]),
    ("globalDefault", &[Switch]),
    ("preemptionPolicy", &[OneOf("Never PreemptLowerPriority")]),
];

const WORKLOAD: &Rules = &[
    ("spec queueName", &[MayBe(Subdomain)]),
    ("spec priority", &[INT32]),
    ("spec maximumExecutionTimeSeconds", &[Whole(1, i32::MAX as i64)]),
    ("spec priorityClassRef", &[Needs("group kind name")]),
    ("spec priorityClassRef kind", &[OneOf("WorkloadPriorityClass PriorityClass")]),
    ("spec podSets", &[Most(18), Distinct("name")]),
    ("spec podSets * name", &[Is(DnsLabel)]),
    ("spec podSets * count", &[COUNT]),
    ("spec podSets * template spec nodeSelector", &[LABELS]),
];

/// Checks Workloads that are yet to be applied, given singly or in Lists.
pub fn of_workloads(documents: &[Node], release: Release) -> Refusals {
    let mut found = Refusals::default();
    let objects = documents.iter().flat_map(|document| std::iter::once(document).chain(document.items_at("items")));
    for object in objects {
        check(object, &mut found);
        if let Some(spec) = object.get("spec").filter(|_| object.get("apiVersion").is_some()) {
            partial_admission(spec, i64::from(release < Release::V0_20), &mut found);
        }
    }
    found
}

/// Skips an object with no `apiVersion`, which is a scenario's shorthand and is never applied to a cluster.
pub fn check(object: &Node, found: &mut Refusals) {
    let rules: &Rules = match object.text_at("kind").unwrap_or_default() {
        _ if object.get("apiVersion").is_none() => return,
        "ResourceFlavor" => FLAVOR,
        "ClusterQueue" => CLUSTER_QUEUE,
        "Cohort" => &[QUOTAS, WEIGHT, ("spec parentName|parent", &[Is(Subdomain)])],
        "LocalQueue" => &[WEIGHT, ("spec clusterQueue", &[Is(Subdomain)])],
        "AdmissionCheck" => CHECK,
        "ProvisioningRequestConfig" => PROVISIONING,
        "Topology" => &[("spec levels * nodeLabel", &[Is(LabelKey)])],
        "WorkloadPriorityClass" => &[("value", &[INT32]), ("description", &[Text, Most(2048)])],
        "PriorityClass" => POD_PRIORITY,
        "Workload" => WORKLOAD,
        "Namespace" => &[("metadata name", &[Is(DnsLabel)])],
        _ => return,
    };
    found.check(object, rules);
    found.check(object, &[("metadata", &[METADATA])]);
}

fn partial_admission(spec: &Node, lowest: i64, found: &mut Refusals) {
    let sets = spec.items_at("podSets").iter().filter_map(|set| Some((set, set.get("minCount")?)));
    for (position, (set, least)) in sets.enumerate() {
        let pods: i64 = set.get("count").and_then(|count| count.read().ok()).unwrap_or(1);
        if !least.read().is_ok_and(|least: i64| (lowest..=pods).contains(&least)) {
            found.add(least, "`minCount` does not fit the pod set", format!("give {lowest} to {pods}, its `count`"));
        } else if position > 0 {
            found.add(least, "several pod sets have a `minCount`", "keep it in one");
        }
    }
}

fn totals(spec: &Node, found: &mut Refusals) {
    let groups = spec.items_at("resourceGroups");
    for key in ["flavors", "coveredResources"] {
        if groups.iter().map(|group| group.items_at(key).len()).sum::<usize>() > MOST_IN_QUEUE {
            found.add(spec, format!("there are more than {MOST_IN_QUEUE} `{key}` in all"), "split the ClusterQueue");
        }
    }
    for group in groups {
        if group.items_at("flavors").len() * group.items_at("coveredResources").len() > MOST_QUOTAS_IN_GROUP {
            let why = format!("a resource group has more than {MOST_QUOTAS_IN_GROUP} quotas");
            found.add(group, why, "give it fewer flavors or resources");
        }
    }
}

/// Kueue's webhook checks `concurrentAdmissionPolicy` only with its feature gate on. With the gate off it does nothing.
fn concurrent_admission(spec: &Node, found: &mut Refusals) {
    let Some(policy) = spec.get("concurrentAdmissionPolicy") else { return };
    let flavors = if let [only] = spec.items_at("resourceGroups") { only.items_at("flavors") } else { &[] };
    let last = policy.text_at("migration.constraints.lastAcceptableFlavorName");
    let is_retained = policy.text_at("migration.mode") == Some("RetainFirstAdmission");
    let faults = [
        (!(1..=16).contains(&flavors.len()), "needs one resource group, of up to 16 flavors"),
        (spec.text_at("queueingStrategy") == Some("StrictFIFO"), "does not go with StrictFIFO"),
        (is_retained && policy.find("migration.constraints").is_some(), "has constraints, but never migrates"),
        (last.is_some() && flavors.iter().all(|each| each.text_at("name") != last), "names a flavor that is not there"),
    ];
    for (_, why) in faults.into_iter().filter(|&(applies, _)| applies) {
        found.add(policy, format!("`concurrentAdmissionPolicy` {why}"), "change the queue, or take the policy out");
    }
}

fn some_checks(queue: &Node, found: &mut Refusals) {
    let is_v1beta2 = queue.text_at("apiVersion").is_some_and(|version| version.ends_with("v1beta2"));
    let strategy = queue.find("spec.admissionChecksStrategy").filter(|_| is_v1beta2);
    if let Some(strategy) = strategy.filter(|strategy| strategy.items_at("admissionChecks").is_empty()) {
        found.add(strategy, "`admissionChecksStrategy` lists no check", "list one, or take it out");
    }
}

fn reserved_priority(class: &Node, found: &mut Refusals) {
    match class.text_at("metadata.name").unwrap_or_default() {
        "system-cluster-critical" | "system-node-critical" => {}
        name if name.starts_with("system-") => {
            found.add(class, "names that start with `system-` are reserved", "rename it")
        }
        _ => found.check(class, &[("value", &[Whole(i32::MIN as i64, 1_000_000_000)])]),
    }
}
