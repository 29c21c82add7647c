//! `capacity[FLAVOR]=F`: a factor on a flavor's nominal quotas and on its node pools, together.
//!
//! Quota is rounded down and nodes up, so that rounding never admits what the nodes cannot hold.

use std::collections::BTreeSet;

use crate::input::document::Node;
use crate::input::manifest;
use crate::input::quantity::Quantity;
use crate::input::{InputError, quoted, suggest};

pub const CAPACITY: &str = "capacity";

const ONE: u128 = 1_000_000_000;

/// With no `flavor`, every flavor and every pool.
pub fn scale(document: &mut Node, flavor: Option<&str>, factor: &Node) -> Result<(), InputError> {
    let plain = factor.text().filter(|text| text.parse::<f64>().is_ok()).and_then(|text| text.parse().ok());
    let factor: Quantity = plain.ok_or_else(|| {
        let error = InputError::new(format!("{} is not a factor", quoted(&factor.flow())));
        error.fix("write a number from 0 up, such as 1.5 for half as much again")
    })?;
    let pools = match flavor {
        Some(flavor) => pools_of(document, flavor)?,
        None => document.items_at("nodes").iter().filter_map(|pool| pool.text_at("name")).map(Into::into).collect(),
    };
    if factor == Quantity::whole(1) {
        return Ok(());
    }
    // Pools are rounded together: Node objects may make a pool each.
    let (mut before, mut after) = (0, 0);
    for pool in items(document, "nodes").filter(|pool| pool.text_at("name").is_some_and(|name| pools.contains(name))) {
        if let Some(bounds) = pool.get_mut("autoscale").filter(|bounds| bounds.is_map()) {
            ["min", "max"].into_iter().for_each(|key| scale_nodes(bounds, key, factor));
            scale_nodes(pool, "count", factor);
            continue;
        }
        let Some(count) = pool.text_at("count").unwrap_or("1").parse::<u32>().ok() else { continue };
        before += u64::from(count);
        let total = nodes(before, factor);
        *pool.entry("count") = Node::of(&(total - std::mem::replace(&mut after, total)), &pool.place);
    }
    items(document, "manifests").for_each(|object| scale_quotas(object, flavor, factor));
    for event in items(document, "events") {
        items(event, "apply").for_each(|object| scale_quotas(object, flavor, factor));
        if event.text_at("scale").is_some_and(|pool| pools.contains(pool)) {
            scale_nodes(event, "count", factor);
        }
    }
    Ok(())
}

fn scale_nodes(map: &mut Node, key: &str, factor: Quantity) {
    if let Some(count) = map.text_at(key).and_then(|count| count.parse().ok()) {
        *map.entry(key) = Node::of(&nodes(count, factor), &map.place);
    }
}

/// Too many are left for the limit on nodes to refuse.
fn nodes(count: u64, factor: Quantity) -> u32 {
    u32::try_from(Quantity::whole(count).times(factor).nanos().div_ceil(ONE)).unwrap_or(u32::MAX)
}

fn items<'a>(node: &'a mut Node, key: &str) -> impl Iterator<Item = &'a mut Node> + use<'a> {
    node.get_mut(key).into_iter().flat_map(Node::items_mut)
}

/// What is malformed is left for the reader of the object to report.
fn scale_quotas(object: &mut Node, flavor: Option<&str>, factor: Quantity) {
    let groups = object.get_mut("spec").into_iter().flat_map(|spec| items(spec, "resourceGroups"));
    let flavors = groups.flat_map(|group| items(group, "flavors"));
    let ours = flavors.filter(|each| flavor.is_none() || each.text_at("name") == flavor);
    for quota in ours.flat_map(|each| items(each, "resources")) {
        let [Some(nominal), lending] = ["nominalQuota", "lendingLimit"]
            .map(|key| quota.text_at(key).and_then(|text| text.parse::<Quantity>().ok()))
        else {
            continue;
        };
        let step = if quota.text_at("name") == Some("cpu") { ONE / 1000 } else { ONE };
        let scaled = Quantity::from_nanos(nominal.times(factor).nanos() / step * step);
        let written = Node::string(&scaled.to_string(), &quota.place);
        // Kueue refuses a queue that lends more than it has.
        if lending.is_some_and(|lending| lending > scaled) {
            *quota.entry("lendingLimit") = written.clone();
        }
        *quota.entry("nominalQuota") = written;
    }
}

/// The pools that have its node labels. One with no labels has the pools that no other flavor's labels claim.
fn pools_of(document: &Node, name: &str) -> Result<BTreeSet<String>, InputError> {
    let flavors: Vec<_> = manifest::all_objects(document)
        .filter(|object| object.text_at("kind") == Some("ResourceFlavor"))
        .filter_map(|flavor| {
            Some((flavor.text_at("metadata.name")?, flavor.find("spec.nodeLabels").map_or(&[][..], Node::entries)))
        })
        .collect();
    let Some(&(_, own)) = flavors.iter().find(|(each, _)| *each == name) else {
        return Err(suggest::unknown("flavor", name, flavors.iter().map(|&(name, _)| name)));
    };
    let has = |pool: &Node, labels: &[(std::sync::Arc<str>, Node)]| {
        labels.iter().all(|(key, value)| pool.get("labels").and_then(|all| all.get(key)?.text()) == value.text())
    };
    let is_claimed = |pool: &Node| flavors.iter().any(|(_, labels)| !labels.is_empty() && has(pool, labels));
    let pools = document
        .items_at("nodes")
        .iter()
        .filter(|pool| if own.is_empty() { !is_claimed(pool) } else { has(pool, own) });
    let pools: BTreeSet<String> = pools.filter_map(|pool| pool.text_at("name")).map(Into::into).collect();
    match flavors.iter().find(|(other, labels)| own.is_empty() && labels.is_empty() && *other != name) {
        Some((other, _)) if !pools.is_empty() => {
            let message = format!("nothing tells the nodes of {} from those of {}", quoted(name), quoted(other));
            Err(InputError::new(message)
                .fix("give the flavors `nodeLabels`, or write `capacity` alone for all of them"))
        }
        _ => Ok(pools),
    }
}
