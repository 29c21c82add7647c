//! Finds Kueue's Configuration: bare, in a ConfigMap, in Helm values, or in the OpenShift operator's object.

use serde::Deserialize;
use serde_json::json;

use super::identity::group_of;
use crate::input::InputError;
use crate::input::document::{self, Node};

const GROUP: &str = "config.kueue.x-k8s.io";
const HELM_KEY: &str = "controllerManagerConfigYaml";

pub fn found_in(document: &Node) -> Result<Vec<Node>, InputError> {
    let (kind, group) = (document.text_at("kind"), group_of(document));
    if group == Some(GROUP) || (kind == Some("Configuration") && group.is_none()) {
        return Ok(vec![document.clone()]);
    }
    if kind == Some("Kueue") && group.is_some_and(|group| group.ends_with("openshift.io")) {
        return of_operator(document).map(|configuration| vec![configuration]);
    }
    let in_data = document.get("data").map_or(&[][..], Node::entries).iter().map(|(_, value)| value);
    let in_data = in_data.filter(|value| value.text().is_some_and(|text| text.contains(GROUP)));
    let in_values = document.descendants().filter(|&(key, _)| key == HELM_KEY).map(|(_, value)| value);
    let mut found = Vec::new();
    for holder in in_data.chain(in_values) {
        let inside = document::parse(holder.text().unwrap_or_default(), &holder.place)?;
        found.extend(inside.into_iter().filter(|inner| group_of(inner) == Some(GROUP)));
    }
    Ok(found)
}

/// The gates in Helm's `controllerManager.featureGates`, or in the arguments of Kueue's Deployment.
pub fn gates_in(document: &Node) -> Option<Node> {
    let mut gates = Node::null(&document.place);
    let managers = document.descendants().filter(|&(key, _)| key == "controllerManager");
    for gate in managers.flat_map(|(_, manager)| manager.items_at("featureGates")) {
        if let (Some(name), Some(enabled)) = (gate.text_at("name"), gate.get("enabled")) {
            *gates.entry(name) = enabled.clone();
        }
    }
    if document.text_at("metadata.name").is_some_and(|name| name.contains("kueue")) {
        for (_, argument) in document.descendants() {
            let list = argument.text().and_then(|text| text.strip_prefix("--feature-gates=")).unwrap_or_default();
            for (name, enabled) in list.split(',').filter_map(|gate| gate.split_once('=')) {
                *gates.entry(name.trim()) = Node::string(enabled.trim(), &argument.place);
            }
        }
    }
    gates.is_map().then(|| Node::map(vec![("featureGates".into(), gates)], &document.place))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct OperatorConfig {
    gang_scheduling: GangScheduling,
    preemption: Preemption,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct GangScheduling {
    policy: String,
    by_workload: ByWorkload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ByWorkload {
    admission: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Preemption {
    preemption_policy: String,
}

/// The operator's fields that have no bearing on a run.
const OPERATIONAL: [&str; 3] = ["integrations", "workloadManagement", "multiKueue"];

/// The Configuration that the operator writes. Fields that it does not translate here are kept, so
/// that they are read if Kueue has them by the same name, and reported if not.
fn of_operator(object: &Node) -> Result<Node, InputError> {
    let mut rest = object.find("spec.config").cloned().unwrap_or_else(|| Node::empty_map(&object.place));
    let OperatorConfig { gang_scheduling, preemption } = rest.read()?;
    let written = json!({
        "apiVersion": format!("{GROUP}/v1beta1"),
        "waitForPodsReady": {
            "enable": gang_scheduling.policy == "ByWorkload",
            "blockAdmission": gang_scheduling.by_workload.admission == "Sequential",
        },
        "fairSharing": {"enable": preemption.preemption_policy == "FairSharing"},
    });
    for key in OPERATIONAL.into_iter().chain(["gangScheduling", "preemption"]) {
        rest.remove(key);
    }
    rest.overlay(&Node::from_json(&written, &rest.place));
    Ok(rest)
}
