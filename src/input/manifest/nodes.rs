//! Node objects as pools.

use rustc_hash::FxHashMap;

use crate::input::Warning;
use crate::input::document::Node;

const HOSTNAME: &str = "kubernetes.io/hostname";
const POOL_LABELS: [&str; 6] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "node.kubernetes.io/instance-type",
];

/// Nodes that differ only in their host name make one pool. Cordoned nodes are left out.
pub fn pools(nodes: &[Node], warnings: &mut Vec<Warning>) -> Vec<Node> {
    let (cordoned, open): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|node| node.text_at("spec.unschedulable") == Some("true"));
    if let Some(first) = cordoned.first() {
        warnings.push(first.place.warning(format!("nodes left out because they are cordoned: {}", cordoned.len())));
    }
    let mut groups: Vec<(&Node, u32)> = Vec::new();
    let mut positions = FxHashMap::default();
    for node in open {
        let position = *positions.entry(description(node, false).flow()).or_insert(groups.len());
        match groups.get_mut(position) {
            Some((_, count)) => *count += 1,
            None => groups.push((node, 1)),
        }
    }
    let mut uses = FxHashMap::<&str, u32>::default();
    let pools = groups.into_iter().map(|(first, count)| {
        let base = name(first);
        let nth = *uses.entry(base).and_modify(|nth| *nth += 1).or_insert(1);
        let name = if nth == 1 { base.to_owned() } else { format!("{base}~{nth}") };
        let mut pool = description(first, count == 1);
        *pool.entry("name") = Node::string(&name, &first.place);
        *pool.entry("count") = Node::of(&count, &first.place);
        pool
    });
    pools.collect()
}

fn name(node: &Node) -> &str {
    let labelled = POOL_LABELS.iter().find_map(|label| node.find("metadata.labels")?.get(label)?.text());
    labelled.or(node.text_at("metadata.name")).unwrap_or("nodes")
}

/// A pool's fields, but for its name and count.
fn description(node: &Node, with_hostname: bool) -> Node {
    let mut pool = Node::empty_map(&node.place);
    let room = node.find("status.allocatable").or(node.find("status.capacity"));
    for (key, value) in
        [("labels", node.find("metadata.labels")), ("taints", node.find("spec.taints")), ("allocatable", room)]
    {
        *pool.entry(key) = value.cloned().unwrap_or(Node::null(&node.place));
    }
    pool.prune(&|key, _| key == "timeAdded" || (key == HOSTNAME && !with_hostname));
    pool
}
