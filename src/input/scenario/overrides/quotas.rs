//! Rewrites the nominal quotas in a scenario's objects for the overrides `capacity` and `size`.

use super::pools::items;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;

/// One resource of one flavor, in a ClusterQueue or a Cohort.
pub struct QuotaEntry<'a> {
    pub flavor: &'a str,
    pub resource: &'a str,
    pub nominal: Quantity,
    /// Whether the quota is in an object that an event applies, and not in an object of time zero.
    pub is_later: bool,
}

/// Sets each quota to what `new` returns; `None` leaves the quota. Malformed values are left for resolving to report.
pub fn change(document: &mut Node, mut new: impl FnMut(QuotaEntry) -> Option<Quantity>) {
    for object in items(document, "manifests") {
        change_in(object, false, &mut new);
    }
    let applied = items(document, "events").flat_map(|event| items(event, "apply"));
    for object in applied {
        change_in(object, true, &mut new);
    }
}

fn change_in(object: &mut Node, is_later: bool, new: &mut dyn FnMut(QuotaEntry) -> Option<Quantity>) {
    let groups = object.get_mut("spec").into_iter().flat_map(|spec| items(spec, "resourceGroups"));
    for flavor in groups.flat_map(|group| items(group, "flavors")) {
        let name = flavor.text_at("name").unwrap_or_default().to_owned();
        for quota in items(flavor, "resources") {
            let [Some(nominal), lending] = ["nominalQuota", "lendingLimit"]
                .map(|key| quota.text_at(key).and_then(|text| text.parse::<Quantity>().ok()))
            else {
                continue;
            };
            let resource = quota.text_at("name").unwrap_or_default();
            let amount = new(QuotaEntry { flavor: &name, resource, nominal, is_later });
            let Some(amount) = amount.filter(|&amount| amount != nominal) else { continue };
            let raw = match amount.to_string() {
                text if let Ok(number) = text.parse::<i32>() => Node::of(&number, &quota.place),
                text => Node::string(&text, &quota.place),
            };
            // Kueue refuses a queue that lends more than it has.
            if lending.is_some_and(|lending| lending > amount) {
                *quota.entry("lendingLimit") = raw.clone();
            }
            *quota.entry("nominalQuota") = raw;
        }
    }
}
