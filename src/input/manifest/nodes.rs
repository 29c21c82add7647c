//! Node objects as pools.

use rustc_hash::FxHashMap;

use crate::input::Warning;
use crate::input::document::Node;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
const POOL_LABELS: [&str; 6] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "node.kubernetes.io/instance-type",
];

/// Nodes that differ only in their host name make one pool. Those that take no pods are left out.
pub fn pools(nodes: &[Node], warnings: &mut Vec<Warning>) -> Vec<Node> {
    let is_cordoned: fn(&Node) -> bool = |node| node.text_at("spec.unschedulable") == Some("true");
    let mut open: Vec<_> = nodes.iter().collect();
    for (is_closed, state) in [(is_cordoned, "cordoned"), (is_not_ready, "not ready")] {
        let closed: Vec<_> = open.extract_if(.., |node| is_closed(node)).collect();
        if let Some(first) = closed.first() {
            warnings.push(first.place.warning(format!("nodes left out because they are {state}: {}", closed.len())));
        }
    }
    let mut groups: Vec<Vec<&Node>> = Vec::new();
    let mut positions = FxHashMap::default();
    for node in open {
        let position = *positions.entry(description(node).flow()).or_insert(groups.len());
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
        *pool.entry("count") = Node::of(&members.len(), &first.place);
        let hosts: Option<Vec<_>> = members.iter().map(|node| host_name(node).cloned()).collect();
        if let Some(hosts) = hosts {
            *pool.entry("hostNames") = Node::list(hosts, &first.place);
        }
        pool
    });
    pools.collect()
}

/// A Node that is written by hand has no conditions, and counts as ready.
fn is_not_ready(node: &Node) -> bool {
    let ready = node.items_at("status.conditions").iter().find(|each| each.text_at("type") == Some("Ready"));
    ready.and_then(|ready| ready.text_at("status")).is_some_and(|status| !status.eq_ignore_ascii_case("true"))
}

fn host_name(node: &Node) -> Option<&Node> {
    node.find("metadata.labels").and_then(|labels| labels.get(HOSTNAME)).or(node.find("metadata.name"))
}

fn name(node: &Node) -> &str {
    let labelled = POOL_LABELS.iter().find_map(|label| node.find("metadata.labels")?.get(label)?.text());
    labelled.or(node.text_at("metadata.name")).unwrap_or("nodes")
}

/// A pool's fields, but for its names and count.
fn description(node: &Node) -> Node {
    let mut pool = Node::empty_map(&node.place);
    let room = node.find("status.allocatable").or(node.find("status.capacity"));
    for (key, value) in
        [("labels", node.find("metadata.labels")), ("taints", node.find("spec.taints")), ("allocatable", room)]
    {
        *pool.entry(key) = value.cloned().unwrap_or(Node::null(&node.place));
    }
    pool.prune(&|key, _| key == "timeAdded" || key == HOSTNAME);
    pool
}
