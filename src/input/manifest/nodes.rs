//! Groups Node objects into node pools.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::devices::Inventory;
use crate::input::fields::identity::HOSTNAME;
use crate::input::syntax::document::Node;
use crate::input::trace::iso_date;
use crate::input::{Code, Diagnostic};
use crate::model::SharedSort;

const POOL_LABELS: [&str; 6] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "node.kubernetes.io/instance-type",
];

/// Kubernetes puts these on a node that is not ready, and takes them off again.
const TAINTS_OF_A_FAULT: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/// Nodes that differ only in their host name make one pool. Cordoned and not-ready nodes are not in its `count`.
pub fn pools(nodes: &[Node], mut devices: Inventory, warnings: &mut Vec<Diagnostic>) -> Vec<Node> {
    let sets = devices.sets();
    let devices = devices.counts_by_node(&sets);
    let mut open: Vec<_> = nodes.iter().collect();
    let mut leave_out = |is_closed: fn(&Node) -> bool, state: &str| {
        let closed: Vec<_> = open.extract_if(.., |node| is_closed(node)).collect();
        if let Some(first) = closed.first() {
            warnings.push(
                first
                    .place
                    .warning(format!("nodes left out because they are {state}: {}", closed.len()))
                    .code(Code::LeftOut),
            );
        }
        closed
    };
    leave_out(|node| node.text_at("spec.unschedulable") == Some("true"), "cordoned");
    let mut down = leave_out(|node| not_ready(node).is_some(), "not ready");
    down.retain(|node| down_since(node).is_some());
    down.shared_sort_by_key(|node| Reverse(down_since(node).and_then(Node::text).and_then(iso_date)));
    let mut groups: Vec<Vec<&Node>> = Vec::new();
    let mut positions = FxHashMap::default();
    for node in open.into_iter().chain(down) {
        let own_devices = node.text_at("metadata.name").and_then(|name| devices.get(name));
        let position = *positions.entry((description(node).flow(), own_devices)).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(members) => members.push(node),
            None => groups.push(vec![node]),
        }
    }
    let mut uses = FxHashMap::<&str, u32>::default();
    let pools = groups.into_iter().map(|members| {
        let first = members[0];
        let base = name(first);
        let nth = *uses.entry(base).and_modify(|nth| *nth += 1).or_insert(1);
        let name = if nth == 1 { base.to_owned() } else { format!("{base}~{nth}") };
        let mut pool = description(first);
        *pool.entry("name") = Node::string(&name, &first.place);
        let dates: Vec<_> = members.iter().filter_map(|node| down_since(node).cloned()).collect();
        *pool.entry("count") = Node::of(&(members.len() - dates.len()), &first.place);
        if !dates.is_empty() {
            *pool.entry("downSince") = Node::list(dates, &first.place);
        }
        let hosts: Option<Vec<_>> = members.iter().map(|node| host_name(node).cloned()).collect();
        let names: Option<Vec<_>> = members.iter().map(|node| node.find("metadata.name").cloned()).collect();
        let has_other_name = |node: &&Node| host_name(node).and_then(Node::text) != node.text_at("metadata.name");
        if let Some(names) = names.filter(|_| members.iter().any(has_other_name)) {
            *pool.entry("nodeNames") = Node::list(names, &first.place);
        }
        if let Some(hosts) = hosts {
            *pool.entry("hostNames") = Node::list(hosts, &first.place);
        }
        pool
    });
    pools.collect()
}

/// Renames each of `pools` that has the name of a pool which the scenario lists. A pool that shares a host with a
/// listed pool keeps its name, so that it is refused and not counted twice.
pub fn name_apart(pools: &mut [Node], listed: &[Node]) {
    let has = |pools: &[Node], name: &str| pools.iter().any(|pool| pool.text_at("name") == Some(name));
    for at in 0..pools.len() {
        let Some(name) = pools[at].text_at("name").filter(|name| has(listed, name)) else { continue };
        let hosts: FxHashSet<_> = pools[at].items_at("hostNames").iter().filter_map(Node::text).collect();
        if listed
            .iter()
            .flat_map(|pool| pool.items_at("hostNames"))
            .filter_map(Node::text)
            .any(|host| hosts.contains(host))
        {
            continue;
        }
        let free = (2..).map(|nth| format!("{name}~{nth}")).find(|name| !has(listed, name) && !has(pools, name));
        *pools[at].entry("name") = Node::string(&free.unwrap_or_default(), &pools[at].place);
    }
}

/// The node's Ready condition, if that is not true. A Node that is written by hand has none, and counts as ready.
fn not_ready(node: &Node) -> Option<&Node> {
    let ready = node.items_at("status.conditions").iter().find(|each| each.text_at("type") == Some("Ready"));
    ready.filter(|ready| ready.text_at("status").is_some_and(|status| !status.eq_ignore_ascii_case("true")))
}

fn down_since(node: &Node) -> Option<&Node> {
    not_ready(node)?.get("lastTransitionTime").filter(|date| date.text().and_then(iso_date).is_some())
}

fn host_name(node: &Node) -> Option<&Node> {
    node.find("metadata.labels").and_then(|labels| labels.get(HOSTNAME)).or(node.find("metadata.name"))
}

fn name(node: &Node) -> &str {
    let labelled = POOL_LABELS.iter().find_map(|label| node.find("metadata.labels")?.get(label)?.text());
    labelled.or(node.text_at("metadata.name")).unwrap_or("nodes")
}

/// The fields of the node's pool, except for the names and the count.
fn description(node: &Node) -> Node {
    let mut pool = Node::empty_map(&node.place);
    let room = node.find("status.allocatable").or(node.find("status.capacity"));
    for (key, value) in
        [("labels", node.find("metadata.labels")), ("taints", node.find("spec.taints")), ("allocatable", room)]
    {
        *pool.entry(key) = value.cloned().unwrap_or(Node::null(&node.place));
    }
    if not_ready(node).is_some() {
        let is_own = |taint: &&Node| taint.text_at("key").is_none_or(|key| !TAINTS_OF_A_FAULT.contains(&key));
        let own: Vec<_> = node.items_at("spec.taints").iter().filter(is_own).cloned().collect();
        *pool.entry("taints") = if own.is_empty() { Node::null(&node.place) } else { Node::list(own, &node.place) };
    }
    pool.prune(&|key, _| key == "timeAdded" || key == HOSTNAME);
    pool
}
