//! Lists the changes of a branch that the assembled scenario does not show.

use std::collections::BTreeMap;
use std::path::Path;

use crate::input::manifest::jobs::JobManifest;
use crate::input::manifest::{Identity, Kind, Manifests};
use crate::input::scenario::difference;
use crate::input::scenario::difference::{Difference, Subject};
use crate::input::syntax::document::Node;
use crate::model::AsStr;

/// Stands for a value that may be a password. The list of changes is posted where others can read it.
const HIDDEN: &str = "(hidden)";

/// The differences in what the simulation does not read. `with_nodes` says that Node objects are not simulated either.
pub fn differences(old: &Manifests, new: &Manifests, with_nodes: bool) -> Vec<Difference> {
    let mut pairs: BTreeMap<Subject, [Option<Node>; 2]> = BTreeMap::new();
    for (side, manifests) in [old, new].into_iter().enumerate() {
        for (subject, fields) in manifests.documents.iter().filter_map(|document| unread(document, with_nodes)) {
            pairs.entry(subject).or_default()[side] = Some(fields);
        }
    }
    // A simulated object that is added or removed is listed already, with its simulated fields.
    let is_simulated =
        |subject: &Subject| matches!(subject, Subject::Object { kind, .. } if Kind::from_word(kind).is_some());
    pairs.retain(|subject, pair| !is_simulated(subject) || pair.iter().all(Option::is_some));
    let mut found = difference::of_pairs(pairs);
    for each in &mut found {
        if matches!(&each.subject, Subject::NotModelled { kind, .. } if kind.contains("Secret") || kind == "file") {
            [&mut each.old, &mut each.new].into_iter().flatten().for_each(|value| *value = HIDDEN.into());
        }
    }
    found
}

/// The fields of a document that assembling drops. `None` if the document's changes are all listed elsewhere.
fn unread(document: &Node, with_nodes: bool) -> Option<(Subject, Node)> {
    let kind = document.text_at("kind").unwrap_or("file");
    let mut fields = document.clone();
    for key in ["kind", "metadata", "status"] {
        fields.remove(key);
    }
    let identity = Identity::of(document).ok().filter(|each| {
        document
            .text_at("apiVersion")
            .is_none_or(|version| version.rsplit_once('/').unwrap_or_default().0 == each.kind.group())
    });
    if identity.is_some() {
        fields = Node::empty_map(&document.place);
    }
    // A Namespace's labels are simulated.
    for key in ["labels", "annotations"].into_iter().filter(|&key| (kind, key) != ("Namespace", "labels")) {
        if let Some(value) = document.get("metadata").and_then(|metadata| metadata.get(key)) {
            *fields.entry("metadata").entry(key) = value.clone();
        }
    }
    let is_configuration = |value: &Node| value.text().is_some_and(|text| text.contains("config.kueue.x-k8s.io"));
    fields.prune(&|key, value| {
        key.ends_with("last-applied-configuration") || key == "featureGates" || is_configuration(value)
    });
    if let Some(identity) = identity {
        return Some((Subject::Object { kind: kind.into(), name: identity.full_name() }, fields));
    }
    let name = match (document.text_at("metadata.namespace"), document.text_at("metadata.name")) {
        (Some(namespace), Some(name)) => format!("{namespace}/{name}"),
        (_, Some(name)) => name.to_owned(),
        (_, None) => Path::new(&*document.place.file).file_name()?.to_string_lossy().into_owned(),
    };
    match kind {
        "Configuration" | "Kueue" => None,
        "Node" if !with_nodes => None,
        "LimitRange" | "RuntimeClass" => Some((Subject::Object { kind: kind.into(), name }, fields)),
        _ if JobManifest::of(document)
            .is_some_and(|job| job.label(crate::input::manifest::jobs::job::QUEUE).is_some()) =>
        {
            None
        }
        _ => Some((Subject::NotModelled { kind: kind.into(), name }, fields)),
    }
}
