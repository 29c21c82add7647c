//! Removes from an exported job what Kueue wrote into its pods when it started the job (`pkg/podset/podset.go`).

use serde::Deserialize;

use super::job::JobManifest;
use super::notes::Notes;
use crate::input::fields::identity::HOSTNAME;
use crate::input::fields::workload::{LabelMap, PodSetFields, TolerationFields};
use crate::input::syntax::document::Node;

const SEE_DUMP: &str = "a dump of Workloads shows what their owners asked for";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct InjectedFlavor {
    node_labels: LabelMap,
    tolerations: Vec<TolerationFields>,
    topology_name: Option<String>,
}

/// The objects whose fields Kueue writes into pods.
pub struct Injected<'a> {
    flavors: Vec<InjectedFlavor>,
    topologies: Vec<&'a Node>,
    /// The keys that the `podSetUpdates` of a ProvisioningRequestConfig add to a node selector.
    keys_of_checks: Vec<&'a str>,
}

impl<'a> Injected<'a> {
    /// An object that cannot be read is reported where it is resolved.
    pub fn new(scenario: &'a Node) -> Self {
        let of_kind =
            |kind| scenario.items_at("manifests").iter().filter(move |each| each.text_at("kind") == Some(kind));
        let updates =
            of_kind("ProvisioningRequestConfig").flat_map(|each| each.items_at("spec.podSetUpdates.nodeSelector"));
        Injected {
            flavors: of_kind("ResourceFlavor").filter_map(|flavor| flavor.get("spec")?.read().ok()).collect(),
            topologies: of_kind("Topology").collect(),
            keys_of_checks: updates.filter_map(|update| update.text_at("key")).collect(),
        }
    }

    /// Restores a started job's pod set to what its owner wrote, as far as that can be inferred.
    pub fn take_out(&self, job: &JobManifest, set: &mut PodSetFields, notes: &mut Notes) {
        let raw = set.clone();
        let shown: Vec<_> = self.flavors.iter().filter(|flavor| flavor.is_shown_by(&raw)).collect();
        let mut selector = set.node_selector.take().unwrap_or_default();
        selector.retain(|key, _| !self.keys_of_checks.contains(&key.as_str()));
        for flavor in &shown {
            selector.retain(|key, _| !flavor.node_labels.contains_key(key));
            if let Some(tolerations) = &mut set.tolerations {
                tolerations.retain(|each| !flavor.tolerations.iter().any(|added| is_same(each, added)));
            }
            let Some(topology) = &flavor.topology_name else { continue };
            // Kueue writes the domain into each pod, and never into a template.
            if job.kind.name == "Pod" {
                selector.retain(|key, _| key != HOSTNAME && !self.has_level(topology, key));
            }
            set.topology_request = set.topology_request.take().and_then(|mut request| {
                request.unconstrained.take_if(|is_on| *is_on);
                request.essentials()
            });
        }
        let chooses_flavor = |key| self.flavors.iter().any(|flavor| flavor.node_labels.contains_key(key));
        if selector.keys().any(chooses_flavor) {
            let message = "pod sets of started jobs whose nodeSelector keeps them off some flavors, and may be what \
                           Kueue wrote for a flavor that is not given";
            notes.add(job, message, SEE_DUMP);
        }
        set.node_selector = Some(selector).filter(|selector| !selector.is_empty());
        set.tolerations.take_if(|all| all.is_empty());
        if set.node_selector != raw.node_selector {
            let message = "pod sets of started jobs that may take any flavor, since the labels of a flavor or an \
                           admission check in their nodeSelector are taken to be Kueue's";
            notes.add(job, message, SEE_DUMP);
        }
        if set.tolerations != raw.tolerations {
            let message = "pod sets of started jobs whose tolerations are those of a flavor, and so are taken to be \
                           Kueue's and open no other flavor";
            notes.add(job, message, SEE_DUMP);
        }
    }

    fn has_level(&self, topology: &str, label: &str) -> bool {
        let named = self.topologies.iter().filter(|each| each.text_at("metadata.name") == Some(topology));
        named.flat_map(|each| each.items_at("spec.levels")).any(|level| level.text_at("nodeLabel") == Some(label))
    }
}

impl InjectedFlavor {
    /// Whether the pod set has all the flavor's node labels or, for a flavor with no labels, all its tolerations.
    fn is_shown_by(&self, set: &PodSetFields) -> bool {
        if self.node_labels.is_empty() {
            let is_there = |added| set.tolerations.iter().flatten().any(|each| is_same(each, added));
            return self.tolerations.iter().all(is_there);
        }
        let selector = set.node_selector.as_ref();
        self.node_labels.iter().all(|(key, value)| selector.and_then(|selector| selector.get(key)) == Some(value))
    }
}

/// An operator that is left out is `Equal`.
fn is_same(one: &TolerationFields, other: &TolerationFields) -> bool {
    (&one.key, &one.value, &one.effect) == (&other.key, &other.value, &other.effect)
        && (one.operator == "Exists") == (other.operator == "Exists")
}
