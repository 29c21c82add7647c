//! Groups and resizes a scenario's node pools for the overrides `capacity` and `size`.

use indexmap::IndexMap;

use crate::input::fields::pod::is_device;
use crate::input::manifest;
use crate::input::syntax::document::{MapEntry, Node};
use crate::model::SharedSort;

/// Nodes that are resized together: a pool that the scenario lists, or named nodes with the same pool name, flavors and
/// devices. Named nodes make several entries of `nodes` if they differ in something else, such as a rack's label.
#[derive(Clone, Debug)]
pub struct NodeGroup {
    pub name: String,
    /// The worker that has the nodes.
    pub worker: Option<String>,
    /// The positions of the group's pools in its cluster's `nodes`.
    pub pools: Vec<usize>,
    pub flavors: Vec<String>,
    /// The number of nodes. A pool that autoscales counts with its `max`.
    pub nodes: u64,
}

impl NodeGroup {
    pub fn has(&self, flavor: &str) -> bool {
        self.flavors.iter().any(|each| each == flavor)
    }

    /// The index of the group called `name`, or else of the only group that has a flavor called `name`.
    pub fn find(groups: &[NodeGroup], name: &str) -> Option<usize> {
        let of_flavor: Vec<_> = (0..groups.len()).filter(|&index| groups[index].has(name)).collect();
        let only = of_flavor.first().copied().filter(|_| of_flavor.len() == 1);
        groups.iter().position(|group| group.name == name).or(only)
    }
}

/// The `nodeLabels` of each flavor.
pub fn flavor_labels(document: &Node) -> IndexMap<&str, &[MapEntry]> {
    let mut flavors = IndexMap::new();
    for flavor in manifest::all_objects(document).filter(|object| object.text_at("kind") == Some("ResourceFlavor")) {
        if let Some(name) = flavor.text_at("metadata.name") {
            flavors.entry(name).or_insert(flavor.find("spec.nodeLabels").map_or(&[][..], Node::entries));
        }
    }
    flavors
}

/// The flavors whose node labels the pool has. A flavor with no labels is on the pools that no labelled flavor matches.
fn flavors_on(pool: &Node, flavors: &IndexMap<&str, &[MapEntry]>) -> Vec<String> {
    let has = |(key, value): &MapEntry| pool.get("labels").and_then(|all| all.get(key)?.text()) == value.text();
    let matching = flavors.iter().filter(|(_, labels)| labels.iter().all(has));
    let (labelled, unlabelled): (Vec<_>, Vec<_>) = matching.partition(|(_, labels)| !labels.is_empty());
    if labelled.is_empty() { unlabelled } else { labelled }.into_iter().map(|(name, _)| name.to_string()).collect()
}

pub fn groups(document: &Node) -> Vec<NodeGroup> {
    let (labels, pools) = (flavor_labels(document), document.items_at("nodes"));
    let mut members: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (position, pool) in pools.iter().enumerate() {
        let name = pool.text_at("name").unwrap_or_default();
        let hosts = || pool.items_at("hostNames").iter().chain(pool.items_at("nodeNames"));
        let is_listed = hosts().next().is_some() && ["autoscale", "price"].iter().all(|key| pool.get(key).is_none());
        // A Node object with no pool label makes a pool named after the node, and that name must not split the group.
        let name = match is_listed {
            true if hosts().any(|host| host.text() == Some(name)) => None,
            true => name.split('~').next(),
            false => Some(name),
        };
        let resources = pool.get("allocatable").map_or(&[][..], Node::entries).iter();
        let mut devices: Vec<_> =
            resources.filter(|(name, _)| is_device(name)).map(|(name, amount)| (name, amount.text())).collect();
        devices.shared_sort();
        members.entry((name, flavors_on(pool, &labels), devices)).or_default().push(position);
    }
    let mut groups: Vec<NodeGroup> = Vec::new();
    for ((name, flavors, _), positions) in &members {
        let is_only = |flavor: &&String| members.keys().filter(|(_, each, _)| each.contains(flavor)).count() == 1;
        let is_free = |name: &&str| groups.iter().all(|group| group.name != *name);
        let name = name.or_else(|| flavors.iter().find(is_only).map(String::as_str)).filter(is_free);
        groups.push(NodeGroup {
            name: name.or(pools[positions[0]].text_at("name")).unwrap_or_default().to_owned(),
            worker: document.text_at("name").map(str::to_owned),
            pools: positions.clone(),
            flavors: flavors.clone(),
            nodes: positions.iter().map(|&position| most_nodes(&pools[position])).sum(),
        });
    }
    groups
}

fn number(map: &Node, keys: &str) -> Option<u64> {
    map.text_at(keys)?.parse::<u32>().ok().map(u64::from)
}

pub fn most_nodes(pool: &Node) -> u64 {
    number(pool, "autoscale.max").or(number(pool, "count")).unwrap_or(1)
}

pub fn items<'a>(node: &'a mut Node, key: &str) -> impl Iterator<Item = &'a mut Node> + use<'a> {
    node.get_mut(key).into_iter().flat_map(Node::items_mut)
}

/// Writes a count, capped at `u32::MAX`. The limit on nodes refuses too large a count later.
fn put(map: &mut Node, key: &str, count: u64) {
    *map.entry(key) = Node::of(&count.min(u32::MAX.into()), &map.place);
}

/// Gives the group `total` nodes, shared among its pools in proportion. `scaled` converts the other counts: an
/// autoscaling pool's `min` and `count`, and the counts of `scale` events. Malformed values are left for resolving to
/// report.
pub fn resize(document: &mut Node, group: &NodeGroup, total: u64, scaled: impl Fn(u64) -> u64) {
    let (mut before, mut given) = (0, 0);
    for &position in &group.pools {
        let pool = &mut document.entry("nodes").items_mut()[position];
        before += most_nodes(pool);
        let so_far = match group.nodes {
            0 => total,
            all => (u128::from(before) * u128::from(total)).div_ceil(all.into()) as u64,
        };
        let count = so_far - std::mem::replace(&mut given, so_far);
        if number(pool, "autoscale.max").is_some() {
            put(pool.entry("autoscale"), "max", count);
            if let Some(min) = number(pool, "autoscale.min") {
                put(pool.entry("autoscale"), "min", scaled(min).min(count));
            }
            if let Some(first) = number(pool, "count") {
                put(pool, "count", scaled(first).min(count));
            }
        } else if pool.get("autoscale").is_none() && (pool.get("count").is_none() || number(pool, "count").is_some()) {
            put(pool, "count", count);
        }
        let name = pool.text_at("name").map(str::to_owned);
        for event in items(document, "events").filter(|event| event.text_at("scale") == name.as_deref()) {
            if let Some(count) = number(event, "count") {
                put(event, "count", scaled(count));
            }
        }
    }
}

/// Each pool of the group, with the most nodes that the pool ever has.
fn largest<'a>(document: &'a Node, group: &NodeGroup) -> Vec<(&'a Node, u64)> {
    let with_size = |&position: &usize| {
        let pool = &document.items_at("nodes")[position];
        let scales = document.items_at("events").iter().filter(|event| event.text_at("scale") == pool.text_at("name"));
        let own = most_nodes(pool) + pool.items_at("downSince").len() as u64;
        (pool, scales.filter_map(|event| number(event, "count")).fold(own, u64::max))
    };
    group.pools.iter().map(with_size).collect()
}

fn has_node(pools: &[(&Node, u64)], node: &str) -> bool {
    pools.iter().any(|&(pool, count)| {
        let hosted = pool.items_at("hostNames").iter().position(|host| host.text() == Some(node));
        let numbered = || node.strip_prefix(pool.text_at("name")?)?.strip_prefix('-')?.parse().ok();
        hosted.or_else(numbered).is_some_and(|index| (index as u64) < count)
    })
}

/// Keeps the outages of a group that shrank: a `loseNode` event for a removed node takes the group's last node instead.
/// If the group has no node left, the event is dropped.
pub fn move_outages(before: &Node, document: &mut Node, group: &NodeGroup) {
    let (earlier, after) = (largest(before, group), document.clone());
    let left = largest(&after, group);
    let is_gone =
        |event: &Node| event.text_at("loseNode").is_some_and(|node| has_node(&earlier, node) && !has_node(&left, node));
    let last = left.iter().rfind(|&&(_, count)| count > 0).map(|&(pool, count)| {
        let host = pool.items_at("hostNames").get(count as usize - 1).and_then(Node::text);
        host.map_or_else(|| format!("{}-{}", pool.text_at("name").unwrap_or_default(), count - 1), str::to_owned)
    });
    let Some(events) = document.get_mut("events") else { return };
    match last {
        None => events.retain_items(|event| !is_gone(event)),
        Some(last) => {
            for event in events.items_mut().iter_mut().filter(|event| is_gone(event)) {
                *event.entry("loseNode") = Node::string(&last, &event.place);
            }
        }
    }
}
