//! Builds the Configuration that the OpenShift operator writes for its `Kueue` object (`pkg/configmap/configmap.go` in
//! openshift/kueue-operator).

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::jobs::job::follow;
use crate::input::fields::job_kinds::{KINDS, UNREAD_KINDS};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::suggest;
use crate::input::{Code, Diagnostic, quoted};

/// Each section of the operator's `spec.config`, with its fields. MultiKueue gets its warning where an AdmissionCheck
/// uses it.
const SECTIONS: [(&str, &str); 10] = [
    ("", "integrations workloadManagement gangScheduling preemption admissionFairSharing resources multiKueue"),
    ("integrations", "frameworks externalFrameworks labelKeysToCopy"),
    ("workloadManagement", "labelPolicy"),
    ("gangScheduling", "policy byWorkload"),
    ("gangScheduling.byWorkload", "admission timeoutSeconds recoveryTimeoutSeconds requeuingStrategy"),
    ("gangScheduling.byWorkload.requeuingStrategy", "timeReference retryLimit backoffBaseSeconds backoffMaxSeconds"),
    ("preemption", "preemptionPolicy"),
    ("admissionFairSharing", "configuration custom"),
    ("admissionFairSharing.custom", "usageHalfLifeTimeSeconds usageSamplingIntervalSeconds resourceWeights"),
    ("resources", "deviceClassMappings"),
];

#[derive(Deserialize)]
struct ResourceWeight {
    name: String,
    weight: f64,
}

pub fn configuration(object: &Node, warnings: &mut Vec<Diagnostic>) -> Result<Node, Diagnostic> {
    let mut config = object.find("spec.config").cloned().unwrap_or_else(|| Node::empty_map(&object.place));
    // An empty string leaves the choice to the operator, as leaving the field out does.
    config.prune(&|_, value| value.text() == Some(""));
    for (section, known) in SECTIONS.iter().filter_map(|(path, known)| Some((follow(&config, path)?, known))) {
        section.check_is_map().map_err(|error| error.at(&section.place))?;
        for (key, value) in section.entries().iter().filter(|(key, _)| known.split(' ').all(|each| each != &**key)) {
            let message =
                format!("{} is not a field of the operator that is known here, so it is ignored", quoted(key));
            let help = "if the operator has it, give its ConfigMap kueue-manager-config in place of this object";
            warnings.push(value.place.warning(message).help(help).code(Code::UnknownName));
        }
    }
    let frameworks: Vec<At<String>> = config.read_at("integrations.frameworks")?.unwrap_or_default();
    let frameworks = frameworks.iter().map(framework).collect::<Result<Vec<_>, _>>()?;
    let shares_fairly = keyword(&config, "preemption.preemptionPolicy", "Classical FairSharing")? == "FairSharing";
    let strategies = json!({"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]});
    let translated = json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "namespace": "openshift-kueue-operator",
        "clientConnection": {"qps": 50, "burst": 100},
        "controller": {"groupKindConcurrency": {"Job.batch": 5, "Workload.kueue.x-k8s.io": 5}},
        "managedJobsNamespaceSelector": {"matchLabels": {"kueue.openshift.io/managed": "true"}},
        "manageJobsWithoutQueueName": keyword(&config, "workloadManagement.labelPolicy", "QueueName None")? == "None",
        "integrations": {"frameworks": frameworks},
        "waitForPodsReady": wait_for_pods_ready(&config, warnings)?,
        "fairSharing": shares_fairly.then_some(strategies),
        "admissionFairSharing": admission_fair_sharing(&config)?,
    });
    let mut configuration = Node::from_json(&translated, &config.place);
    if let Some(mappings) = config.find("resources.deviceClassMappings") {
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

/// The word at `path`, which must be one of `words`. Empty if the field is left out.
fn keyword<'a>(config: &Node, path: &str, words: &'a str) -> Result<&'a str, Diagnostic> {
    let Some(word) = config.read_at::<String>(path)? else { return Ok("") };
    let unknown = || suggest::unknown("value", &word, words.split(' ')).about(path.rsplit('.').next().unwrap_or(path));
    words.split(' ').find(|each| *each == word).ok_or_else(|| unknown().at(config.place_of(path)))
}

fn wait_for_pods_ready(config: &Node, warnings: &mut Vec<Diagnostic>) -> Result<Option<Json>, Diagnostic> {
    let path = |key: &str| format!("gangScheduling.byWorkload.{key}");
    // The operator takes a zero for a field that is left out.
    let number = |key| config.read_at::<u32>(&path(key)).map(|number| number.filter(|&number| number > 0));
    let timeout = number("timeoutSeconds")?;
    let by_workload = json!({
        "timeout": seconds(timeout.unwrap_or(1800)),
        "recoveryTimeout": config.read_at(&path("recoveryTimeoutSeconds"))?.map(seconds),
        "blockAdmission": keyword(config, &path("admission"), "Parallel Sequential")? == "Sequential",
        "requeuingStrategy": {
            "timestamp": config.read_at::<String>(&path("requeuingStrategy.timeReference"))?,
            "backoffLimitCount": number("requeuingStrategy.retryLimit")?,
            "backoffBaseSeconds": number("requeuingStrategy.backoffBaseSeconds")?,
            "backoffMaxSeconds": number("requeuingStrategy.backoffMaxSeconds")?,
        },
    });
    let policy = keyword(config, "gangScheduling.policy", "ByWorkload ByWorkloadDefaults None")?;
    if policy == "ByWorkload" && timeout.is_none() {
        let message =
            "with no `timeoutSeconds` the timeout is taken to be 30m, but the operator's releases up to 1.4 give 5m";
        let warning = config.place_of("gangScheduling.policy").warning(message).code(Code::Assumed);
        warnings.push(warning.help("for one of those, add --set timeout=5m"));
    }
    Ok(match policy {
        "None" => Some(json!({"timeout": "8760h", "blockAdmission": false})),
        "ByWorkload" => Some(by_workload),
        _ => None,
    })
}

fn admission_fair_sharing(config: &Node) -> Result<Option<Json>, Diagnostic> {
    let path = |key: &str| format!("admissionFairSharing.custom.{key}");
    let weights: Vec<ResourceWeight> = config.read_at(&path("resourceWeights"))?.unwrap_or_default();
    let custom = json!({
        "usageHalfLifeTime": config.read_at(&path("usageHalfLifeTimeSeconds"))?.map(seconds),
        "usageSamplingInterval": config.read_at(&path("usageSamplingIntervalSeconds"))?.map(seconds),
        "resourceWeights": Json::from_iter(weights.into_iter().map(|each| (each.name, each.weight))),
    });
    Ok(match keyword(config, "admissionFairSharing.configuration", "Default Custom")? {
        "Default" => Some(json!({"usageHalfLifeTime": "30m"})),
        "Custom" => Some(custom),
        _ => None,
    })
}

fn seconds(count: u32) -> String {
    format!("{count}s")
}
