//! Fields that the API server lets nobody change. It refuses the whole object, so the old one stays.

use super::{Resolver, rejected};
use crate::input::document::Node;
use crate::input::duration::Duration;
use crate::input::manifest::{Identity, Kind};
use crate::model::Span;

fn fixed_field(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::LocalQueue => Some("spec.clusterQueue"),
        Kind::AdmissionCheck => Some("spec.controllerName"),
        Kind::ClusterQueue => Some("spec.concurrentAdmissionPolicy"),
        _ => None,
    }
}

impl Resolver<'_> {
    /// Events that wait for others are taken to come last.
    pub(super) fn note_originals(&mut self, document: &Node) {
        let mut events: Vec<_> =
            document.items_at("events").iter().filter(|each| each.get("apply").is_some()).collect();
        if events.is_empty() {
            return;
        }
        events
            .sort_by_key(|event| event.get("at").and_then(|at| at.read().ok()).map_or(Span::NEVER, |Duration(at)| at));
        for object in document.items_at("manifests").iter().chain(events.iter().flat_map(|each| each.items_at("apply")))
        {
            if let Some(identity) = Identity::of(object).ok().filter(|each| fixed_field(each.kind).is_some()) {
                self.originals.entry(identity).or_insert_with(|| object.clone());
            }
        }
    }

    /// Whether the API server would take this version of an object. Warns if not.
    pub(super) fn accepts(&mut self, object: &Node) -> bool {
        let Ok(identity) = Identity::of(object) else { return true };
        let Some((original, path)) = self.originals.get(&identity).zip(fixed_field(identity.kind)) else { return true };
        let is_same = original.find(path).map(Node::to_json) == object.find(path).map(Node::to_json);
        if !is_same {
            let why = format!("the `{path}` of {identity} cannot change, so the object stays as it was");
            self.warn(rejected(object.place_of(path), why).fix("apply one with a new name").into_warning());
        }
        is_same
    }
}
