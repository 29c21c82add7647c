//! Lists the kinds that a snapshot reads, and the fields that it keeps. deploy/snapshot-role.yaml allows these kinds.

use serde_json::Value;

use super::kubectl::KubectlRefusal;
use super::slim::{items, keep, text};
use crate::input::Diagnostic;

pub struct SnapshotKind {
    pub resource: &'static str,
    /// The fields to keep, besides the API version, kind, name and namespace.
    fields: &'static str,
    /// How the results differ if this kind cannot be read.
    without: &'static str,
}

const fn kind(resource: &'static str, fields: &'static str, without: &'static str) -> SnapshotKind {
    SnapshotKind { resource, fields, without }
}

/// Kueue's own kinds come first. Other code relies on ClusterQueues being at index 0.
pub const OBJECTS: [SnapshotKind; 11] = [
    kind("clusterqueues.kueue.x-k8s.io", "spec", "there are no quotas, so nothing can be forecast or admitted"),
    kind(
        "localqueues.kueue.x-k8s.io",
        "spec status.fairSharing",
        "each queue that a workload names is taken to lead to the ClusterQueue of that name, with no past usage",
    ),
    kind("resourceflavors.kueue.x-k8s.io", "spec", "every ClusterQueue that names one is inactive"),
    kind("cohorts.kueue.x-k8s.io", "spec", "cohorts have no parents, weights or quota of their own"),
    kind("admissionchecks.kueue.x-k8s.io", "spec", "every ClusterQueue that names one is inactive"),
    kind("provisioningrequestconfigs.kueue.x-k8s.io", "spec", "ProvisioningRequests are retried by Kueue's defaults"),
    kind("topologies.kueue.x-k8s.io", "spec", "every ClusterQueue with a flavor that names one is inactive"),
    kind("workloadpriorityclasses.kueue.x-k8s.io", "value", "a new job cannot name one; Workloads keep their priority"),
    kind(
        "priorityclasses.scheduling.k8s.io",
        "value globalDefault preemptionPolicy",
        "a new job cannot name one, and pods do not preempt each other",
    ),
    kind("namespaces", "metadata.labels", "a `namespaceSelector` that tests labels matches no namespace"),
    kind("limitranges", "spec", "a request that a job leaves out takes no quota"),
];

/// The kinds of a MultiKueue manager. A MultiKueueCluster's spec is left out, since it says where a kubeconfig is.
pub const MULTIKUEUE: [SnapshotKind; 2] = [
    kind("multikueueconfigs.kueue.x-k8s.io", "spec", "in a fleet no job is sent to a worker"),
    kind(
        "multikueueclusters.kueue.x-k8s.io",
        "status.conditions.type status.conditions.status",
        "the workers are known only from the MultiKueueConfigs",
    ),
];

/// The kinds of dynamic resource allocation. The `config` of a class or a claim is left out, since it is a driver's own
/// text. `basic` and the fields beside `exactly` are those of v1beta1.
pub const DEVICES: [SnapshotKind; 3] = [
    kind(
        "deviceclasses.resource.k8s.io",
        "metadata.creationTimestamp spec.selectors spec.extendedResourceName",
        "no claim finds a device, and extended resources are charged under their own names",
    ),
    kind(
        "resourceclaimtemplates.resource.k8s.io",
        "spec.spec.devices.requests spec.spec.devices.constraints",
        "a Workload with a claim takes the quota that its admission shows, and one that waits is never queued",
    ),
    kind(
        "resourceslices.resource.k8s.io",
        "spec.driver spec.nodeName spec.pool spec.devices",
        "pods find devices on any node, and a claim with selectors is never queued",
    ),
];

pub const NODES: SnapshotKind = kind(
    "nodes",
    "metadata.labels spec.taints spec.unschedulable status.allocatable status.conditions.type status.conditions.status
    status.conditions.lastTransitionTime",
    "pods always find room, except that a flavor with a topology admits nothing",
);

pub const PODS: SnapshotKind =
    kind("pods", "", "nodes have all their room for Kueue's pods, and running workloads are placed anew");

pub const WORKLOADS: SnapshotKind = kind(
    "workloads.kueue.x-k8s.io",
    "metadata.uid metadata.resourceVersion metadata.creationTimestamp metadata.deletionTimestamp
    metadata.ownerReferences.kind metadata.ownerReferences.name metadata.ownerReferences.uid
    metadata.annotations.kueue.x-k8s.io/admission-gated-by metadata.annotations.kueue.x-k8s.io/pod-group-serving
    metadata.annotations.kueue.x-k8s.io/elastic-job metadata.annotations.kueue.x-k8s.io/workload-slice-replacement-for
    metadata.annotations.kueue.x-k8s.io/wait-for-pods-ready metadata.labels.kueue.x-k8s.io/multikueue-origin
    status.clusterName status.nominatedClusterNames
    spec.podSets.template.metadata.annotations.kueue.x-k8s.io/pod-group-serving
    spec.queueName spec.priority spec.priorityClassRef spec.priorityClassName spec.priorityClassSource spec.active
    spec.maximumExecutionTimeSeconds spec.podSets.name spec.podSets.count spec.podSets.minCount
    spec.podSets.topologyRequest spec.podSets.template.spec
    status.conditions.type status.conditions.status status.conditions.reason status.conditions.lastTransitionTime
    status.conditions.message status.admission status.requeueState status.reclaimablePods status.schedulingStats
    status.admissionChecks.name status.admissionChecks.state status.admissionChecks.lastTransitionTime
    status.admissionChecks.retryCount status.accumulatedPastExecutionTimeSeconds
    status.accumulatedPastExexcutionTimeSeconds",
    "nothing is added to the history",
);

/// The fields of a pod spec to keep. Of a feature that is not modelled, only enough is kept to warn about it.
const POD_SPEC: &str = "containers.resources.requests containers.resources.limits initContainers.resources.requests
    initContainers.resources.limits initContainers.restartPolicy overhead resources nodeSelector tolerations priority
    restartPolicy priorityClassName runtimeClassName resourceClaims topologySpreadConstraints.topologyKey
    affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
    affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.topologyKey
    affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.topologyKey";

impl SnapshotKind {
    pub fn keep(&self, object: &Value) -> Value {
        keep(object, &format!("apiVersion kind metadata.name metadata.namespace {}", self.fields))
    }

    pub fn warning(&self, refusal: KubectlRefusal) -> Diagnostic {
        refused(self.resource.split('.').next().unwrap_or_default(), refusal, self.without)
    }
}

pub fn refused(what: &str, refusal: KubectlRefusal, without: &str) -> Diagnostic {
    match refusal {
        KubectlRefusal::Missing => Diagnostic::warning(format!("the cluster has no {what}, so {without}")),
        KubectlRefusal::Forbidden => Diagnostic::warning(format!("this account may not list {what}, so {without}"))
            .help("ask for the ClusterRole in deploy/snapshot-role.yaml"),
    }
}

/// Reduces a Workload. Of a condition's message only the preemptor's UID is kept: the rest can quote the job's own
/// text.
pub fn workload(object: &Value) -> Value {
    let mut workload = WORKLOADS.keep(object);
    for set in each(&mut workload, "/spec/podSets") {
        if let Some(spec) = set.pointer_mut("/template/spec") {
            *spec = keep(spec, POD_SPEC);
        }
    }
    for condition in each(&mut workload, "/status/conditions").filter_map(Value::as_object_mut) {
        let message = condition.shift_remove("message").unwrap_or_default();
        let rest = text(&message).strip_prefix("Preempted to accommodate a workload (UID: ");
        let uid = rest.and_then(|rest| rest.split([',', ')']).next());
        condition.extend(uid.map(|uid| ("message".to_owned(), format!("(UID: {uid})").into())));
    }
    workload
}

pub fn is_multikueue(object: &Value) -> bool {
    object["kind"] == "AdmissionCheck" && object["spec"]["controllerName"] == "kueue.x-k8s.io/multikueue"
}

pub fn has_claims(workload: &Value) -> bool {
    items(&workload["spec"]["podSets"]).iter().any(|set| !items(&set["template"]["spec"]["resourceClaims"]).is_empty())
}

pub fn node(object: &Value) -> Value {
    let mut node = NODES.keep(object);
    let conditions = node.pointer_mut("/status/conditions").and_then(Value::as_array_mut);
    if let Some(conditions) = conditions {
        conditions.retain(|each| each["type"] == "Ready");
    }
    node
}

fn each<'a>(object: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}
