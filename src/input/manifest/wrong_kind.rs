//! Finds documents with a wrong or missing `kind` or `apiVersion`, which were meant as an object that the simulator
//! reads.

use super::{Kind, cluster_refuses};
use crate::input::fields::identity::{DEVICE_GROUP, KUEUE_GROUP, group_of};
use crate::input::syntax::document::Node;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

/// The kind that stands for a file which cannot be read, and shows no sign of Kueue.
pub const UNREADABLE: &str = "unreadable file of another tool";
const CONFIGURATION_GROUP: &str = "config.kueue.x-k8s.io";
const OTHER_KINDS: [(&str, &str); 5] = [
    ("Node", ""),
    ("LimitRange", ""),
    ("ConfigMap", ""),
    ("RuntimeClass", "node.k8s.io"),
    ("Configuration", CONFIGURATION_GROUP),
];

/// Why a cluster would refuse the document. The message names no folder, so it is the same for a copy of the file.
pub fn refusal(document: &Node) -> Option<Diagnostic> {
    let (kind, group) = (document.text_at("kind").unwrap_or_default(), group_of(document));
    let refuse = |why: String, help: String| Some(cluster_refuses(&document.place, why).help(help));
    if kind == UNREADABLE {
        let file = std::path::Path::new(&*document.place.file).file_name()?.to_string_lossy();
        return refuse(
            format!("{} cannot be read as manifests", quoted(&file)),
            "run `kueue-sim validate` on the file to see why".into(),
        );
    }
    let name = quoted(document.text_at("metadata.name").unwrap_or_default());
    if kind.is_empty() && (group.is_some() || document.get("metadata").is_some()) {
        return refuse(format!("the object {name} has no `kind`"), "add it".into());
    }
    let ours = Kind::ALL.iter().map(|kind| (kind.word(), kind.group()));
    let known: Vec<_> = ours.chain(OTHER_KINDS).chain([("Workload", KUEUE_GROUP)]).collect();
    let Some(&(_, wanted)) = known.iter().find(|&&(each, _)| each == kind) else {
        let near =
            suggest::nearest(kind, known.iter().filter(|&&(_, each)| Some(each) == group).map(|&(kind, _)| kind));
        let is_ours = matches!(group, Some(KUEUE_GROUP | CONFIGURATION_GROUP));
        let fix = near
            .map(|near| format!("did you mean {}?", quoted(near)))
            .or(is_ours.then(|| "check its spelling".into()))?;
        return refuse(format!("there is no kind {}", quoted(kind)), fix);
    };
    let usual = match wanted {
        "" => "v1".to_owned(),
        KUEUE_GROUP | CONFIGURATION_GROUP => format!("{wanted}/v1beta2"),
        _ => format!("{wanted}/v1"),
    };
    let fix = format!("write `apiVersion: {usual}`");
    let Some((raw, group)) = document.text_at("apiVersion").zip(group) else {
        return refuse(format!("the {kind} {name} has no `apiVersion`"), fix);
    };
    // Another project may have a kind of the same name. Kueue's own versions are checked where they are read.
    let is_wrong = match group == wanted {
        true => raw != usual && !wanted.ends_with(KUEUE_GROUP) && wanted != DEVICE_GROUP,
        false => !group.contains('.') || group.contains("kueue") || suggest::nearest(group, [wanted]).is_some(),
    };
    if is_wrong {
        return refuse(format!("a {kind} does not have the `apiVersion` {}", quoted(raw)), fix);
    }
    let mut texts = document.get("data").into_iter().flat_map(Node::entries).filter_map(|(_, value)| value.text());
    if name.contains("kueue")
        && texts.any(|text| text.contains("kind: Configuration") && !text.contains(CONFIGURATION_GROUP))
    {
        let fix = format!("write `apiVersion: {CONFIGURATION_GROUP}/v1beta2` in it");
        return Some(document.error(format!("Kueue would not start with the Configuration in {name}")).help(fix));
    }
    None
}
