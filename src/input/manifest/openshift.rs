//! Builds the Configuration that the OpenShift operator writes for its `Kueue` object (`pkg/configmap/configmap.go` in
//! openshift/kueue-operator).

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use crate::input::fields::job_kinds::{KINDS, UNREAD_KINDS};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct OperatorConfig {
    integrations: Integrations,
    workload_management: WorkloadManagement,
    gang_scheduling: GangScheduling,
    preemption: OperatorPreemption,
    admission_fair_sharing: OperatorFairSharing,
    resources: OperatorResources,
    /// MultiKueue gets its warning where an AdmissionCheck uses it.
    #[serde(rename = "multiKueue")]
    _multi_kueue: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Integrations {
    frameworks: Vec<At<String>>,
    #[serde(rename = "externalFrameworks")]
    _external_frameworks: IgnoredAny,
    #[serde(rename = "labelKeysToCopy")]
    _label_keys_to_copy: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct WorkloadManagement {
    label_policy: Option<LabelPolicy>,
}

#[derive(PartialEq, Deserialize)]
enum LabelPolicy {
    QueueName,
    None,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct GangScheduling {
    policy: Option<At<GangPolicy>>,
    by_workload: ByWorkload,
}

#[derive(Deserialize)]
enum GangPolicy {
    ByWorkload,
    ByWorkloadDefaults,
    None,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ByWorkload {
    admission: Option<GangAdmission>,
    timeout_seconds: Option<u32>,
    recovery_timeout_seconds: Option<u32>,
    requeuing_strategy: OperatorRequeuing,
}

#[derive(PartialEq, Deserialize)]
enum GangAdmission {
    Parallel,
    Sequential,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct OperatorRequeuing {
    time_reference: Option<String>,
    retry_limit: Option<u32>,
    backoff_base_seconds: Option<u32>,
    backoff_max_seconds: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct OperatorPreemption {
    preemption_policy: Option<PreemptionPolicy>,
}

#[derive(PartialEq, Deserialize)]
enum PreemptionPolicy {
    Classical,
    FairSharing,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OperatorFairSharing {
    configuration: Option<UsageSettings>,
    custom: CustomUsage,
}

#[derive(Deserialize)]
enum UsageSettings {
    Default,
    Custom,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct CustomUsage {
    usage_half_life_time_seconds: Option<u32>,
    usage_sampling_interval_seconds: Option<u32>,
    resource_weights: Vec<ResourceWeight>,
}

#[derive(Deserialize)]
struct ResourceWeight {
    name: String,
    weight: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OperatorResources {
    /// Copied unchanged, since Kueue's Configuration has the same field.
    #[serde(rename = "deviceClassMappings")]
    _device_class_mappings: IgnoredAny,
}

pub fn configuration(object: &Node, warnings: &mut Vec<Diagnostic>) -> Result<Node, Diagnostic> {
    let mut written = object.find("spec.config").cloned().unwrap_or_else(|| Node::empty_map(&object.place));
    // An empty string leaves the choice to the operator, as leaving the field out does.
    written.prune(&|_, value| value.text() == Some(""));
    let (config, unknown) = written.read_noting::<OperatorConfig>()?;
    for each in unknown {
        let message =
            format!("{} is not a field of the operator that is known here, so it is ignored", quoted(&each.key));
        let fix = "if the operator has it, give its ConfigMap kueue-manager-config in place of this object";
        warnings.push(each.place.warning(message).help(fix));
    }
    let frameworks = config.integrations.frameworks.iter().map(framework).collect::<Result<Vec<_>, _>>()?;
    let shares_fairly = config.preemption.preemption_policy == Some(PreemptionPolicy::FairSharing);
    let strategies = json!({"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]});
    let translated = json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "namespace": "openshift-kueue-operator",
        "clientConnection": {"qps": 50, "burst": 100},
        "controller": {"groupKindConcurrency": {"Job.batch": 5, "Workload.kueue.x-k8s.io": 5}},
        "managedJobsNamespaceSelector": {"matchLabels": {"kueue.openshift.io/managed": "true"}},
        "manageJobsWithoutQueueName": config.workload_management.label_policy == Some(LabelPolicy::None),
        "integrations": {"frameworks": frameworks},
        "waitForPodsReady": wait_for_pods_ready(config.gang_scheduling, warnings),
        "fairSharing": shares_fairly.then_some(strategies),
        "admissionFairSharing": admission_fair_sharing(config.admission_fair_sharing),
    });
    let mut configuration = Node::from_json(&translated, &written.place);
    if let Some(mappings) = written.find("resources.deviceClassMappings") {
        *configuration.entry("resources").entry("deviceClassMappings") = mappings.clone();
    }
    configuration.prune(&|_, value| value.is_null());
    Ok(configuration)
}

/// The operator names a framework after its kind.
fn framework(name: &At<String>) -> Result<&'static str, Diagnostic> {
    let of_kinds = KINDS.iter().map(|kind| (kind.name, kind.framework)).chain(UNREAD_KINDS);
    let known = of_kinds.map(|(kind, framework)| match kind {
        "Job" => ("BatchJob", framework),
        "JAXJob" => ("JaxJob", framework),
        _ => (kind, framework),
    });
    let found = known.clone().find(|(each, _)| *each == name.value).map(|(_, framework)| framework);
    found.ok_or_else(|| suggest::unknown("framework", &name.value, known.map(|(each, _)| each)).at(&name.place))
}

fn wait_for_pods_ready(gang: GangScheduling, warnings: &mut Vec<Diagnostic>) -> Option<Json> {
    let policy = gang.policy?;
    let ByWorkload { admission, timeout_seconds, recovery_timeout_seconds, requeuing_strategy } = gang.by_workload;
    match policy.value {
        GangPolicy::ByWorkloadDefaults => None,
        GangPolicy::None => Some(json!({"timeout": "8760h", "blockAdmission": false})),
        GangPolicy::ByWorkload => {
            let timeout = unless_zero(timeout_seconds).unwrap_or_else(|| {
                let message = "with no `timeoutSeconds` the timeout is taken to be 30m, but the operator's releases up \
                               to 1.4 give 5m";
                warnings.push(policy.place.warning(message).help("for one of those, add --set timeout=5m"));
                1800
            });
            Some(json!({
                "timeout": seconds(timeout),
                "recoveryTimeout": recovery_timeout_seconds.map(seconds),
                "blockAdmission": admission == Some(GangAdmission::Sequential),
                "requeuingStrategy": {
                    "timestamp": requeuing_strategy.time_reference,
                    "backoffLimitCount": unless_zero(requeuing_strategy.retry_limit),
                    "backoffBaseSeconds": unless_zero(requeuing_strategy.backoff_base_seconds),
                    "backoffMaxSeconds": unless_zero(requeuing_strategy.backoff_max_seconds),
                },
            }))
        }
    }
}

fn admission_fair_sharing(OperatorFairSharing { configuration, custom }: OperatorFairSharing) -> Option<Json> {
    Some(match configuration? {
        UsageSettings::Default => json!({"usageHalfLifeTime": "30m"}),
        UsageSettings::Custom => json!({
            "usageHalfLifeTime": custom.usage_half_life_time_seconds.map(seconds),
            "usageSamplingInterval": custom.usage_sampling_interval_seconds.map(seconds),
            "resourceWeights": Json::from_iter(custom.resource_weights.into_iter().map(|each| (each.name, each.weight))),
        }),
    })
}

/// The operator takes a zero for a field that is left out.
fn unless_zero(number: Option<u32>) -> Option<u32> {
    number.filter(|&number| number > 0)
}

fn seconds(count: u32) -> String {
    format!("{count}s")
}
