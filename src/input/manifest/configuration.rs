//! Finds Kueue's Configuration: bare, in a ConfigMap, in Helm values, or in the OpenShift operator's object.

use super::openshift;
use crate::input::Diagnostic;
use crate::input::fields::identity::group_of;
use crate::input::syntax::document;
use crate::input::syntax::document::Node;

const GROUP: &str = "config.kueue.x-k8s.io";
const HELM_KEY: &str = "controllerManagerConfigYaml";

pub fn found_in(document: &Node, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Node>, Diagnostic> {
    let (kind, group) = (document.text_at("kind"), group_of(document));
    if group == Some(GROUP) || (kind == Some("Configuration") && group.is_none()) {
        return Ok(vec![document.clone()]);
    }
    if kind == Some("Kueue") && group.is_some_and(|group| group.ends_with("openshift.io")) {
        return openshift::configuration(document, warnings).map(|configuration| vec![configuration]);
    }
    let in_data = document.get("data").map_or(&[][..], Node::entries).iter().map(|(_, value)| value);
    let in_data = in_data.filter(|value| value.text().is_some_and(|text| text.contains(GROUP)));
    let in_values = document.descendants().filter(|&(key, _)| key == HELM_KEY).map(|(_, value)| value);
    let mut found = Vec::new();
    for holder in in_data {
        found.extend(configurations_in(holder)?);
    }
    for holder in in_values {
        let inside = configurations_in(holder)?;
        if inside.is_empty() {
            let fix =
                format!("write it as text, after `{HELM_KEY}: |`, that starts with `apiVersion: {GROUP}/v1beta2`");
            warnings
                .push(holder.place.warning("this holds no Configuration that Kueue reads, so it is ignored").help(fix));
        }
        found.extend(inside);
    }
    Ok(found)
}

fn configurations_in(holder: &Node) -> Result<Vec<Node>, Diagnostic> {
    let inside = document::parse(holder.text().unwrap_or_default(), &holder.place)?;
    Ok(inside.into_iter().filter(|inner| group_of(inner) == Some(GROUP)).collect())
}

/// Kueue's Helm values that another object holds as text, as an Argo CD Application or a ConfigMap for Flux does.
pub fn helm_values_in(document: &Node) -> Result<Vec<Node>, Diagnostic> {
    let mut found = Vec::new();
    for (_, holder) in document.descendants().filter(|(key, _)| matches!(*key, "values" | "values.yaml")) {
        if let Some(text) = holder.text().filter(|text| text.contains(HELM_KEY) || text.contains("featureGates")) {
            found.extend(document::parse(text, &holder.place)?);
        }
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
        let mut follows_flag = false;
        for (_, argument) in document.descendants() {
            let text = argument.text().unwrap_or_default();
            let list = if follows_flag { text } else { text.strip_prefix("--feature-gates=").unwrap_or_default() };
            follows_flag = text == "--feature-gates";
            for (name, enabled) in list.split(',').filter_map(|gate| gate.split_once('=')) {
                *gates.entry(name.trim()) = Node::string(enabled.trim(), &argument.place);
            }
        }
    }
    gates.is_map().then(|| Node::map(vec![("featureGates".into(), gates)], &document.place))
}
