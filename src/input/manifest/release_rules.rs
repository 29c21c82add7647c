//! What only some releases of Kueue refuse of a scenario's objects and Configuration.

use super::gates::is_on_in;
use super::rules::Refusals;
use super::{KUEUE_GROUP, all_objects, group_of, release};
use crate::input::syntax::document::Node;
use crate::model::Release;

/// `scenario` is assembled, with its overrides of settings applied.
pub fn check(scenario: &Node, found: &mut Refusals) {
    let release = release::of(scenario);
    if release <= Release::RECORDED {
        return;
    }
    if release >= Release::V0_20 {
        let versions = all_objects(scenario)
            .filter(|object| group_of(object) == Some(KUEUE_GROUP))
            .filter_map(|object| object.get("apiVersion"));
        for version in versions.filter(|version| version.text().is_some_and(|text| text.ends_with("/v1beta1"))) {
            let fix = "write the objects in v1beta2, as `kubectl get -o yaml` gives them before the upgrade";
            found.add(version, format!("Kueue {release} does not serve {KUEUE_GROUP}/v1beta1"), fix);
        }
    }
    if is_on_in(scenario, "ReservedResourceNameValidation") {
        let transformations = scenario.items_at("kueue.resources.transformations").iter().filter(|rule| {
            [rule.text_at("input"), rule.text_at("multiplyBy")].contains(&Some("pods"))
                || rule.find("outputs.pods").is_some()
        });
        let mappings = scenario.items_at("kueue.resources.deviceClassMappings").iter();
        for rule in transformations.chain(mappings.filter(|mapping| mapping.text_at("name") == Some("pods"))) {
            let why = format!("Kueue {release} does not start if a transformation or a device mapping names `pods`");
            found.add(rule, why, "use another resource name");
        }
    }
}
