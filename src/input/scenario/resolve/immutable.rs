//! Checks changes to immutable fields. The API server refuses the whole update, so the old object stays.

use rustc_hash::FxHashMap;

use super::rejected;
use super::warnings::Warnings;
use crate::input::Diagnostic;
use crate::input::fields::identity::HOSTNAME;
use crate::input::manifest::compare::is_same;
use crate::input::manifest::{Identity, Kind, cluster_refuses};
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::DurationField;
use crate::model::{Duration, Release, SharedSort};

/// The immutable fields of an object, from the CRDs' rules, `pkg/webhooks/clusterqueue_webhook.go`, and Kubernetes' own
/// rule for a PriorityClass.
fn fixed_fields(kind: Kind, old: &Node) -> &'static [&'static str] {
    match kind {
        Kind::LocalQueue => &["spec.clusterQueue"],
        Kind::AdmissionCheck => &["spec.controllerName"],
        Kind::ClusterQueue => &["spec.concurrentAdmissionPolicy"],
        Kind::Topology => &["spec.levels"],
        Kind::PriorityClass => &["value", "preemptionPolicy"],
        Kind::ResourceFlavor if old.find("spec.topologyName").is_some() => {
            &["spec.topologyName", "spec.nodeLabels", "spec.tolerations"]
        }
        _ => &[],
    }
}

/// Whether the release allows a change that 0.19.2 refuses.
fn is_relaxed(release: Release, path: &str, old: &Node, new: &Node) -> bool {
    let ends_in_hosts = |topology: &Node| {
        topology.items_at("spec.levels").last().is_some_and(|level| level.text_at("nodeLabel") == Some(HOSTNAME))
    };
    release >= Release::V0_20
        && match path {
            "spec.nodeLabels" | "spec.tolerations" => true,
            "spec.levels" => ends_in_hosts(old) && ends_in_hosts(new),
            _ => false,
        }
}

fn changed_fields(kind: Kind, old: &Node, new: &Node) -> impl Iterator<Item = &'static str> {
    let key = |path: &'static str| path.trim_start_matches("spec.");
    fixed_fields(kind, old).iter().copied().filter(move |path| !is_same(key(path), old.find(path), new.find(path)))
}

/// The error with which the API server would refuse to update `old` to `new`, if it would refuse.
pub fn refusal(release: Release, identity: &Identity, old: &Node, new: &Node) -> Option<Diagnostic> {
    let path = changed_fields(identity.kind, old, new).find(|path| !is_relaxed(release, path, old, new))?;
    let error = cluster_refuses(new.place_of(path), format!("the `{path}` of {identity} cannot change"));
    Some(error.help("add an object with a new name, or delete this one in a change of its own"))
}

/// The first version of each object that an event may change.
pub(super) struct Originals(FxHashMap<Identity, Node>);

impl Originals {
    /// An event with `after` and no `at` is taken to come last.
    pub fn of(document: &Node) -> Originals {
        let mut originals = FxHashMap::default();
        let mut events: Vec<_> =
            document.items_at("events").iter().filter(|each| each.get("apply").is_some()).collect();
        if events.is_empty() {
            return Originals(originals);
        }
        events.shared_sort_by_key(|event| {
            event.get("at").and_then(|at| at.read().ok()).map_or(Duration::NEVER, |DurationField(at)| at)
        });
        for object in document.items_at("manifests").iter().chain(events.iter().flat_map(|each| each.items_at("apply")))
        {
            // ResourceFlavors are skipped, since `with_topology` guards their immutable fields.
            if let Some(identity) = Identity::of(object).ok().filter(|each| each.kind > Kind::ResourceFlavor) {
                originals.entry(identity).or_insert_with(|| object.clone());
            }
        }
        Originals(originals)
    }

    /// Whether the API server would take this version of an object. Warns if not.
    pub fn accepts(&self, object: &Node, warnings: &mut Warnings) -> bool {
        let Ok(identity) = Identity::of(object) else { return true };
        let changed = self.0.get(&identity).and_then(|original| changed_fields(identity.kind, original, object).next());
        if let Some(path) = changed {
            let why = format!("the `{path}` of {identity} cannot change, so the object stays as it was");
            warnings.add(rejected(object.place_of(path), why).help("apply one with a new name").into_warning());
        }
        changed.is_none()
    }
}
