//! What Kueue writes into a job's pods when it starts it, and an export then shows (`pkg/podset/podset.go`).

use serde::Deserialize;

use crate::input::document::Node;
use crate::input::manifest::nodes::HOSTNAME;
use crate::input::workload::{LabelMap, PodSetFields, Toleration};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Flavor {
    node_labels: LabelMap,
    tolerations: Vec<Toleration>,
    topology_name: Option<String>,
}

/// A flavor that cannot be read is reported where it is resolved.
pub fn flavors(scenario: &Node) -> Vec<Flavor> {
    let objects = scenario.items_at("manifests").iter().filter(|each| each.text_at("kind") == Some("ResourceFlavor"));
    objects.filter_map(|flavor| flavor.get("spec")?.read().ok()).collect()
}

/// Takes out the marks of each flavor whose labels are all there. Tells whether there was one.
pub fn take_out(set: &mut PodSetFields, flavors: &[Flavor]) -> bool {
    let written = set.node_selector.take().unwrap_or_default();
    let mut own = written.clone();
    let is_shown = |flavor: &&Flavor| {
        !flavor.node_labels.is_empty() && flavor.node_labels.iter().all(|(key, value)| written.get(key) == Some(value))
    };
    for flavor in flavors.iter().filter(is_shown) {
        own.retain(|key, _| !flavor.node_labels.contains_key(key));
        set.tolerations.iter_mut().for_each(|all| all.retain(|each| !flavor.tolerations.contains(each)));
        if flavor.topology_name.is_some() {
            own.remove(HOSTNAME);
            set.topology_request = set.topology_request.take().and_then(|mut request| {
                request.unconstrained.take_if(|is_on| *is_on);
                request.essentials()
            });
        }
    }
    set.tolerations.take_if(|all| all.is_empty());
    let has_changed = own != written;
    set.node_selector = Some(own).filter(|own| !own.is_empty());
    has_changed
}
