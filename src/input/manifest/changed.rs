//! Prepares a changed object for `kubectl apply`.

use serde_json::{Map, Value};

use super::{Identity, Kind};
use crate::input::syntax::document::Node;

/// The metadata keys that are kept. The API server sets the others, and they would make it refuse the object.
const METADATA: [&str; 4] = ["name", "namespace", "labels", "annotations"];

/// `raw` is the object in the user's file. Applying it without its labels and annotations would remove them.
pub fn for_apply(object: &Node, raw: Option<&Node>) -> Option<Value> {
    let kind = Identity::of(object).ok()?.kind;
    let usual = match kind {
        Kind::Namespace => "v1".to_owned(),
        _ if kind == Kind::PriorityClass || kind.is_of_devices() => format!("{}/v1", kind.group()),
        _ => format!("{}/v1beta2", kind.group()),
    };
    let mut object = object.clone();
    for (key, value) in raw.and_then(|raw| raw.get("metadata")).map_or(&[][..], Node::entries) {
        let is_simulated = kind == Kind::Namespace && &**key == "labels";
        if !is_simulated && object.entry("metadata").get(key).is_none() {
            *object.entry("metadata").entry(key) = value.clone();
        }
    }
    if let Some(description) = raw.and_then(|raw| raw.get("description")) {
        *object.entry("description") = description.clone();
    }
    object.prune(&|key, value| value.is_null() || key == "kubectl.kubernetes.io/last-applied-configuration");
    let mut manifest = Map::from_iter([("apiVersion".to_owned(), usual.into())]);
    let Value::Object(fields) = with_fractions_as_text(object.to_json()) else { return None };
    manifest.extend(fields);
    manifest.get_mut("metadata")?.as_object_mut()?.retain(|key, _| METADATA.contains(&key.as_str()));
    Some(manifest.into())
}

/// The API server takes a quantity as an integer or a string, so it refuses `weight: 0.5`.
fn with_fractions_as_text(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => number.to_string().into(),
        Value::Array(items) => items.into_iter().map(with_fractions_as_text).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, with_fractions_as_text(value))).collect(),
        other => other,
    }
}
