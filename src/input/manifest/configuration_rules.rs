//! The rules that Kueue checks its Configuration against at start-up (`apis/config`, `pkg/config/validation.go`).

use super::rules::Rule::*;
use super::rules::Syntax::*;
use super::rules::{COUNT, INT32, Refusals, Rules, SELECTOR};
use super::selector::LabelSelector;
use crate::input::fields::job_kinds::{KINDS, UNREAD_KINDS};
use crate::input::fields::workload::LabelMap;
use crate::input::quoted;
use crate::input::syntax::document::Node;
use crate::input::syntax::suggest;

/// A framework that Configurations for older releases still list.
const MXJOB: &str = "kubeflow.org/mxjob";

/// The sections that are read for a run report their own unknown keys.
const RULES: &Rules = &[
    ("", &[Test(spared_namespaces)]),
    ("namespace", &[Is(DnsLabel)]),
    ("manageJobsWithoutQueueName", &[Switch]),
    ("managedJobsNamespaceSelector", &[Only("matchLabels matchExpressions"), SELECTOR]),
    ("featureGates *", &[Switch]),
    ("waitForPodsReady|fairSharing|internalCertManagement enable", &[Switch]),
    ("waitForPodsReady timeout|recoveryTimeout|unscheduledTimeout|maxTimeoutOnWorkload", &[Is(Duration)]),
    ("waitForPodsReady blockAdmission", &[Switch]),
    ("waitForPodsReady requeuingStrategy backoffLimitCount|backoffBaseSeconds|backoffMaxSeconds", &[COUNT]),
    ("admissionFairSharing usageHalfLifeTime|usageSamplingInterval", &[Is(Duration)]),
    ("admissionFairSharing resourceWeights *", &[Number]),
    ("resources deviceClassMappings", &[Most(16), Distinct("name")]),
    ("resources deviceClassMappings *", &[Only("name deviceClassNames sources"), Needs("name deviceClassNames")]),
    ("resources deviceClassMappings * name", &[Is(LabelKey)]),
    ("resources deviceClassMappings * deviceClassNames", &[List, Most(8), Distinct("")]),
    ("resources deviceClassMappings * deviceClassNames *", &[Is(LabelKey)]),
    ("integrations", &[Only("frameworks externalFrameworks labelKeysToCopy podOptions")]),
    ("integrations frameworks|externalFrameworks", &[List, Distinct("")]),
    ("integrations frameworks *", &[Test(framework)]),
    ("integrations externalFrameworks *", &[Is(KindArgument)]),
    ("integrations labelKeysToCopy", &[List]),
    ("clientConnection", &[Only("qps burst")]),
    ("clientConnection qps", &[Number]),
    ("clientConnection burst", &[INT32]),
    ("objectRetentionPolicies", &[Only("workloads")]),
    ("objectRetentionPolicies workloads", &[Only("afterFinished afterDeactivatedByKueue")]),
    ("objectRetentionPolicies workloads *", &[Is(Duration)]),
    (
        "multiKueue",
        &[
            Only(
                "gcInterval origin workerLostTimeout dispatcherName externalFrameworks clusterProfile \
                 incrementalDispatcherConfig",
            ),
            Test(dispatcher),
        ],
    ),
    ("multiKueue gcInterval|workerLostTimeout", &[Is(Duration)]),
    ("multiKueue origin", &[Is(LabelValue)]),
    ("multiKueue externalFrameworks", &[List, Distinct("name")]),
    ("multiKueue externalFrameworks * name", &[Is(KindArgument)]),
    ("multiKueue incrementalDispatcherConfig stepSize", &[Whole(1, i32::MAX as i64)]),
    ("multiKueue clusterProfile * *", &[Needs("name execConfig")]),
    ("multiKueue clusterProfile * * execConfig", &[Needs("command apiVersion interactiveMode")]),
    ("multiKueue clusterProfile * * execConfig interactiveMode", &[OneOf("Never IfAvailable Always")]),
    ("internalCertManagement", &[Only("enable webhookServiceName webhookSecretName")]),
    ("internalCertManagement webhookServiceName", &[Is(DnsLabel)]),
    ("internalCertManagement webhookSecretName", &[Is(Subdomain)]),
    ("webhook", &[Only("port host certDir")]),
    ("webhook port", &[INT32]),
    ("health", &[Only("healthProbeBindAddress readinessEndpointName livenessEndpointName")]),
    ("health *", &[Text]),
    ("pprofBindAddress", &[Text]),
    (
        "leaderElection",
        &[Only("leaderElect leaseDuration renewDeadline retryPeriod resourceLock resourceName resourceNamespace")],
    ),
    ("leaderElection leaderElect", &[Switch]),
    ("leaderElection leaseDuration|renewDeadline|retryPeriod", &[Is(Duration)]),
    ("controller", &[Only("groupKindConcurrency cacheSyncTimeout")]),
    ("controller groupKindConcurrency *", &[INT32]),
    ("controller cacheSyncTimeout", &[Whole(0, i64::MAX)]),
    ("metrics", &[Only("bindAddress enableClusterQueueResources customLabels localQueueMetrics")]),
    ("metrics bindAddress", &[Text]),
    ("metrics enableClusterQueueResources", &[Switch]),
    ("metrics localQueueMetrics localQueueSelector", &[SELECTOR]),
    ("metrics customLabels", &[List, Most(20), Distinct("name")]),
    ("metrics customLabels * name", &[Is(Identifier)]),
    ("metrics customLabels * sourceLabelKey|sourceAnnotationKey", &[MayBe(LabelKey)]),
    ("metrics customLabels * sourceKind", &[OneOf("Workload LocalQueue ClusterQueue Cohort")]),
    ("metrics customLabels * trackedValues", &[Most(16), Distinct("")]),
    ("tls", &[Only("minVersion cipherSuites curvePreferences"), Test(cipher_suites)]),
    ("tls minVersion", &[OneOf("VersionTLS12 VersionTLS13")]),
    ("visibilityServer", &[Only("bindAddress bindPort")]),
    ("visibilityServer bindAddress", &[Is(Address)]),
    ("visibilityServer bindPort", &[Whole(1, 65535)]),
];

/// Skips a Configuration with no `apiVersion`: that is a scenario's shorthand, which also takes `backoffBaseSeconds:
/// 1m`.
pub fn check(configuration: &Node, found: &mut Refusals) {
    let Some(version) = configuration.text_at("apiVersion") else { return };
    found.check(configuration, RULES);
    if !version.ends_with("v1beta2") {
        return;
    }
    for old in configuration.items_at("integrations.frameworks").iter().filter(|each| each.text() == Some(MXJOB)) {
        found.add(old, format!("no Kueue that reads v1beta2 has the framework {MXJOB}"), "take it out");
    }
    for field in ["queueVisibility", "integrations.podOptions"] {
        if let Some(node) = configuration.find(field) {
            found.add(node, format!("`{field}` is a field of v1beta1, not of v1beta2"), "take it out");
        }
    }
}

fn spared_namespaces(configuration: &Node, found: &mut Refusals) {
    let Some(raw) = configuration.get("managedJobsNamespaceSelector") else { return };
    let Ok(selector) = raw.read::<LabelSelector>() else { return };
    let spared = ["kube-system", configuration.text_at("namespace").unwrap_or("kueue-system")];
    if let Some(matched) = spared.into_iter().find(|name| selector.matches_namespace(name, &LabelMap::new())) {
        let fix = format!("add {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{}]}}", spared.join(", "));
        found.add(raw, format!("`managedJobsNamespaceSelector` matches the namespace {}", quoted(matched)), fix);
    }
}

fn framework(raw: &Node, found: &mut Refusals) {
    let known = || KINDS.iter().map(|kind| kind.framework).chain(UNREAD_KINDS.map(|(_, framework)| framework));
    let name = raw.text().unwrap_or_default();
    if name != MXJOB && !known().any(|each| each == name) {
        let error = suggest::unknown("framework", name, known());
        found.add(raw, &error.message, error.help.clone().unwrap_or_default());
    }
}

fn dispatcher(section: &Node, found: &mut Refusals) {
    const INCREMENTAL: &str = "kueue.x-k8s.io/multikueue-dispatcher-incremental";
    if section.get("incrementalDispatcherConfig").is_some() && section.text_at("dispatcherName") != Some(INCREMENTAL) {
        let fix = format!("set `dispatcherName: {INCREMENTAL}`, or take it out");
        found.add(section, "`incrementalDispatcherConfig` is set for another dispatcher", fix);
    }
}

fn cipher_suites(tls: &Node, found: &mut Refusals) {
    if tls.text_at("minVersion") == Some("VersionTLS13") && !tls.items_at("cipherSuites").is_empty() {
        found.add(tls, "`cipherSuites` does not go with VersionTLS13", "take it out");
    }
}
