//! The objects that a change touches, ready for `kubectl apply`.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{Identity, Kind};
use crate::input::document::Node;

/// The rest is the API server's, and would make it refuse the object.
const METADATA: [&str; 4] = ["name", "namespace", "labels", "annotations"];

/// Those of `after` that are not in `before` as they are.
pub fn changed(before: &[Node], after: &[Node]) -> Vec<Value> {
    let known: BTreeSet<String> = before.iter().map(Node::flow).collect();
    after.iter().filter(|object| !known.contains(&object.flow())).filter_map(for_apply).collect()
}

fn for_apply(object: &Node) -> Option<Value> {
    let usual = match Identity::of(object).ok()?.kind {
        Kind::Namespace => "v1".to_owned(),
        kind @ Kind::PriorityClass => format!("{}/v1", kind.group()),
        kind => format!("{}/v1beta2", kind.group()),
    };
    let mut object = object.clone();
    object.remove("status");
    object.prune(&|key, value| value.is_null() || key == "kubectl.kubernetes.io/last-applied-configuration");
    let Value::Object(fields) = object.to_json() else { return None };
    let mut manifest = Map::from_iter([("apiVersion".to_owned(), usual.into())]);
    manifest.extend(fields);
    manifest.get_mut("metadata")?.as_object_mut()?.retain(|key, _| METADATA.contains(&key.as_str()));
    Some(manifest.into())
}
