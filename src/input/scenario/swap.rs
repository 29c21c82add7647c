//! Makes each change of a branch take effect, whatever else the scenario and the flags say.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::manifest::compare::is_same;
use crate::input::manifest::{Identity, Kind, Manifests, all_objects, nodes};
use crate::input::scenario::resolve::assume;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, Place, quoted};
use crate::model::SharedSort;

/// The manifests that a branch removes (`old`), and the manifests that take their place (`new`).
pub struct Swap {
    pub old: Manifests,
    pub new: Manifests,
    /// The baseline's assembled document.
    baseline: Node,
    place: Place,
}

fn name(node: &Node) -> &str {
    node.text_at("metadata.name").unwrap_or_default()
}

fn by_identity(manifests: &Manifests) -> FxHashMap<&Identity, &Node> {
    manifests.objects.iter().map(|(identity, object)| (identity, object)).collect()
}

fn node_names(pool: &Node) -> impl Iterator<Item = &str> {
    pool.get("nodeNames").or(pool.get("hostNames")).into_iter().flat_map(Node::items).filter_map(Node::text)
}

impl Swap {
    pub fn new(old: Manifests, new: Manifests, baseline: &Node, path: &Path) -> Swap {
        Swap { old, new, baseline: baseline.clone(), place: Place::file(path) }
    }

    /// Drops the objects and Nodes that the branch deletes, even if a trace or another file has them too. The rest are
    /// put in the baseline's order: order means nothing to a cluster, but it breaks ties in the simulation.
    pub fn arrange(&self, all: &mut Manifests) {
        let (old, new) = (by_identity(&self.old), by_identity(&self.new));
        all.objects.retain(|(identity, _)| new.contains_key(identity) || !old.contains_key(identity));
        let identities = self.baseline.items_at("manifests").iter().filter_map(|object| Identity::of(object).ok());
        let positions: FxHashMap<Identity, usize> = identities.zip(0..).collect();
        all.objects.shared_sort_by_key(|(identity, _)| positions.get(identity).copied().unwrap_or(usize::MAX));

        let [old, new] = [&self.old, &self.new].map(|each| each.nodes.iter().map(name).collect::<FxHashSet<_>>());
        all.nodes.retain(|node| new.contains(name(node)) || !old.contains(name(node)));
        let positions: FxHashMap<&str, usize> =
            self.baseline.items_at("nodes").iter().flat_map(node_names).zip(0..).collect();
        all.nodes.shared_sort_by_key(|node| positions.get(name(node)).copied().unwrap_or(usize::MAX));
    }

    /// The Nodes that only the branch has.
    pub fn added_nodes(&self) -> Vec<Node> {
        let old: FxHashSet<_> = self.old.nodes.iter().map(name).collect();
        self.new.nodes.iter().filter(|node| !old.contains(name(node))).cloned().collect()
    }

    /// Keeps the branch from adding the first Nodes or removing the last. A scenario with no nodes has room for every
    /// pod, so either change would distort the comparison.
    pub fn settle_nodes(&self, all: &mut Manifests, document: &mut Node, warnings: &mut Vec<Diagnostic>) {
        if self.baseline.items_at("nodes").is_empty() && !all.nodes.is_empty() {
            let message = "the baseline has no nodes, so pods always find room and these Nodes are not modelled";
            warnings.push(self.place.warning(message).help("give the scenario the cluster's `nodes`"));
            all.nodes.clear();
        }
        // If Node objects repeat names from the scenario's own list, they replace the pools that list names.
        let given: FxHashSet<_> = all.nodes.iter().map(name).collect();
        if document.items_at("nodes").iter().flat_map(node_names).any(|each| given.contains(each)) {
            document.entry("nodes").retain_items(|pool| node_names(pool).next().is_none());
        }
        if all.nodes.is_empty() && document.items_at("nodes").is_empty() {
            for mut pool in self.baseline.items_at("nodes").iter().cloned() {
                pool.prune(&|key, _| matches!(key, "hostNames" | "nodeNames" | "downSince"));
                *pool.entry("count") = Node::of(&0, &self.place);
                document.entry("nodes").extend([pool]);
            }
        }
    }

    /// An error if the branch changes a Node and the simulation would not show the change. `shows_nodes` says whether
    /// any simulated pool differs from the baseline's.
    pub fn hidden_nodes(&self, shows_nodes: bool) -> Option<Diagnostic> {
        let pool = |node: &Node| {
            Node::list(nodes::pools(std::slice::from_ref(node), Default::default(), &mut Vec::new()), &node.place)
        };
        let new: FxHashMap<_, _> = self.new.nodes.iter().map(|node| (name(node), node)).collect();
        let is_changed =
            |old: &&Node| new.get(name(old)).is_none_or(|new| !is_same("nodes", Some(&pool(old)), Some(&pool(new))));
        let simulated: FxHashSet<_> = self.baseline.items_at("nodes").iter().flat_map(node_names).collect();
        let takes_pods = |old: &&Node| !pool(old).items().is_empty();
        let mut changed = self.old.nodes.iter().filter(takes_pods).filter(is_changed);
        let hidden = changed.find(|old| !shows_nodes || !simulated.contains(name(old)))?;
        let message =
            format!("the change to the Node {} is hidden by the nodes that a flag gives", quoted(name(hidden)));
        Some(self.place.error(message).help("leave out --nodes, and any --set of `nodes`"))
    }

    /// Gives the branch the baseline's assumed queues, if there are any. Returns true instead if the baseline's
    /// ClusterQueue is assumed too, so that the branch's queues must be assumed afresh.
    pub fn keep_assumed_queues(&self, document: &mut Node) -> bool {
        let has = |document: &Node, kind: Kind| {
            all_objects(document)
                .any(|object| !assume::is_assumed(object) && Identity::of(object).is_ok_and(|each| each.kind == kind))
        };
        let assumed: Vec<_> =
            all_objects(&self.baseline).filter(|object| assume::is_assumed(object)).cloned().collect();
        if assumed.is_empty() || has(document, Kind::LocalQueue) {
            return false;
        }
        if !has(&self.baseline, Kind::ClusterQueue) {
            return true;
        }
        document.entry("manifests").extend(assumed);
        if let Some(queue) = self.baseline.find("defaults.queue") {
            *document.entry("defaults").entry("queue") = queue.clone();
        }
        false
    }

    /// Restores the branch's changes to the Configuration where the scenario or a flag overrode them.
    pub fn keep_settings(&self, document: &mut Node, warnings: &mut Vec<Diagnostic>) {
        let [old, new] = [&self.old, &self.new].map(|manifests| {
            let mut whole = Node::empty_map(&self.place);
            manifests.configuration.iter().chain(&manifests.gates).for_each(|part| whole.overlay(part));
            whole
        });
        if !is_same("", Some(&old), Some(&new)) {
            keep("", Some(&old), Some(&new), document.entry("kueue"), warnings);
        }
    }

    /// Restores the branch's changes to objects where the scenario or a flag overrode them.
    pub fn keep_objects(&self, document: &mut Node, warnings: &mut Vec<Diagnostic>) {
        let (old, new) = (by_identity(&self.old), by_identity(&self.new));
        for object in document.get_mut("manifests").into_iter().flat_map(Node::items_mut) {
            let Ok(identity) = Identity::of(object) else { continue };
            if let (Some(old), Some(new)) = (old.get(&identity), new.get(&identity)) {
                keep("", Some(old), Some(new), object, warnings);
            }
        }
    }
}

/// Wherever `new` differs from `old`, gives `simulated` the new value.
fn keep(key: &str, old: Option<&Node>, new: Option<&Node>, simulated: &mut Node, warnings: &mut Vec<Diagnostic>) {
    if is_same(key, old, new) || is_same(key, new, Some(simulated)) {
        return;
    }
    let both = || old.into_iter().chain(new);
    let names =
        |list: &Node| list.items().iter().map(|item| item.text_at("name").map(str::to_owned)).collect::<Vec<_>>();
    if both().all(Node::is_map) && simulated.is_map() && both().all(|map| !map.entries().is_empty() || key.is_empty()) {
        let mut keys: Vec<_> = both().flat_map(Node::entries).map(|(key, _)| key).collect();
        keys.shared_sort();
        keys.dedup();
        for key in keys {
            let [old, new] = [old, new].map(|map| map?.get(key));
            keep(key, old, new, simulated.entry(key), warnings);
            if simulated.get(key).is_none() {
                simulated.remove(key);
            }
        }
    } else if let (Some(old), Some(new)) = (old, new)
        && [old, new].iter().all(|list| list.is_list() && names(list) == names(simulated))
    {
        for ((old, new), item) in old.items().iter().zip(new.items()).zip(simulated.items_mut()) {
            keep(key, Some(old), Some(new), item, warnings);
        }
    } else {
        let message =
            format!("{} is overridden here, but the branch changes it, so the branch's value holds", quoted(key));
        if !simulated.is_null() {
            warnings.push(simulated.place.warning(message));
        }
        *simulated = new.cloned().unwrap_or_else(|| Node::null(&simulated.place));
    }
}
