//! Finds what differs between two versions of a scenario, object by object and field by field.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::assemble::Assembly;
use super::resolve::assume;
use crate::input::Diagnostic;
use crate::input::manifest::Identity;
use crate::input::syntax::document::Node;
use crate::input::syntax::duration;
use crate::input::syntax::quantity::Quantity;
use crate::model::{AsStr, SharedSort};

/// One field that differs.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Difference {
    pub subject: Subject,
    /// What happens to the subject as a whole.
    pub action: DifferenceKind,
    /// The field's path, such as `spec.resourceGroups[0].flavors[a100].resources[cpu].nominalQuota`. Empty for the
    /// subject itself.
    pub field: String,
    /// The value as one line of YAML. `None` if the field is not set.
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The part of a scenario that a [`Difference`] is in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Subject {
    /// A node pool.
    Pool(String),
    Configuration,
    /// `name` is `NAMESPACE/NAME` for an object in a namespace other than the default.
    Object {
        kind: String,
        name: String,
    },
    /// An object that the simulation does not read.
    NotModelled {
        kind: String,
        name: String,
    },
    /// Any other key at the top of the scenario.
    Key(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum DifferenceKind {
    Added,
    Removed,
    Changed,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Pool(name) => write!(f, "node pool {name}"),
            Subject::Configuration => f.write_str("Configuration"),
            Subject::Object { kind, name } => write!(f, "{kind}/{name}"),
            Subject::NotModelled { kind, name } => write!(f, "{kind}/{name} (not modelled)"),
            Subject::Key(key) => write!(f, "the scenario's {key}"),
        }
    }
}

const QUANTITIES: [&str; 4] = ["nominalQuota", "borrowingLimit", "lendingLimit", "weight"];
const MAPS_OF_QUANTITIES: [&str; 7] =
    ["allocatable", "requests", "limits", "outputs", "default", "defaultRequest", "hard"];
const MAPS_OF_TEXT: [&str; 5] = ["labels", "nodeLabels", "matchLabels", "nodeSelector", "annotations"];
/// Lists whose order means nothing.
const SETS: [&str; 7] = ["coveredResources", "taints", "nodeTaints", "tolerations", "hostNames", "nodeNames", "values"];
/// Defaults that the API server fills in. An export has these fields and a file in Git may not, which is no difference.
const DEFAULTS: [(&str, &str); 9] = [
    ("spec.queueingStrategy", "BestEffortFIFO"),
    ("spec.stopPolicy", "None"),
    ("spec.preemption.withinClusterQueue", "Never"),
    ("spec.preemption.reclaimWithinCohort", "Never"),
    ("spec.preemption.borrowWithinCohort.policy", "Never"),
    ("spec.flavorFungibility.whenCanBorrow", "MayStopSearch"),
    ("spec.flavorFungibility.whenCanPreempt", "TryNextFlavor"),
    ("spec.fairSharing.weight", "1"),
    ("preemptionPolicy", "PreemptLowerPriority"),
];

/// The differences between two scenarios: first the pools, then the Configuration, the objects and the other keys.
pub fn of(before: &mut Assembly, after: &mut Assembly) -> Result<Vec<Difference>, Diagnostic> {
    // An override of one of a trace's workloads inlines the whole trace, so inline it on the other side too.
    if before.trace.is_some() != after.trace.is_some() {
        before.inline_trace()?;
        after.inline_trace()?;
    }
    Ok(between(before, after))
}

fn between(before: &Assembly, after: &Assembly) -> Vec<Difference> {
    let mut pairs: BTreeMap<Subject, [Option<Node>; 2]> = BTreeMap::new();
    for (side, assembly) in [before, after].into_iter().enumerate() {
        for (subject, node) in subjects(assembly) {
            pairs.entry(subject).or_default()[side] = Some(node);
        }
    }
    let pools = pool_pairs(before.document.items_at("nodes"), after.document.items_at("nodes"));
    of_pairs(pools.into_iter().chain(pairs))
}

/// The differences within each subject, given the subject's old fields and new fields.
pub fn of_pairs(pairs: impl IntoIterator<Item = (Subject, [Option<Node>; 2])>) -> Vec<Difference> {
    let mut found = Vec::new();
    for (subject, [old, new]) in pairs {
        let is_always_there = matches!(subject, Subject::Configuration | Subject::Key(_));
        let action = match (&old, &new) {
            (None, _) if !is_always_there => DifferenceKind::Added,
            (_, None) if !is_always_there => DifferenceKind::Removed,
            _ => DifferenceKind::Changed,
        };
        let mut fields = Vec::new();
        compare(&ChangedField::default(), old.as_ref(), new.as_ref(), &mut fields);
        if fields.is_empty() && action != DifferenceKind::Changed {
            fields.push((String::new(), None, None));
        }
        for (field, old, new) in fields {
            found.push(Difference { subject: subject.clone(), action, field, old, new });
        }
    }
    found
}

/// Every subject but the pools, each without the fields that name the subject.
fn subjects(assembly: &Assembly) -> Vec<(Subject, Node)> {
    let mut found = Vec::new();
    for object in assembly.document.items_at("manifests") {
        let Ok(identity) = Identity::of(object) else { continue };
        let mut fields = without(object, &["apiVersion", "kind"]);
        *fields.entry("metadata") = without(fields.entry("metadata"), &["name", "namespace"]);
        found.push((Subject::Object { kind: identity.kind.word().into(), name: identity.full_name() }, fields));
    }
    for (key, value) in assembly.document.entries() {
        match &**key {
            "manifests" | "nodes" => {}
            "kueue" => found.push((Subject::Configuration, without(value, &["apiVersion", "kind"]))),
            key => {
                let mut value = value.clone();
                value.prune(&|_, value| assume::is_assumed(value));
                found.push((Subject::Key(key.into()), value));
            }
        }
    }
    found.extend(assembly.trace_spec.clone().map(|spec| (Subject::Key("trace".into()), spec)));
    found
}

fn without(map: &Node, keys: &[&str]) -> Node {
    let kept = map.entries().iter().filter(|(key, _)| !keys.contains(&&**key));
    Node::map(kept.cloned().collect(), &map.place)
}

/// Pairs old pools with new pools. A pool of Node objects may be named after its first node, so such pools are matched
/// by their nodes' properties before their names.
fn pool_pairs(before: &[Node], after: &[Node]) -> Vec<(Subject, [Option<Node>; 2])> {
    const HOSTS: [&str; 3] = ["hostNames", "nodeNames", "downSince"];
    let similarity = |pool: &Node| {
        let node = pool.get("hostNames").map(|_| without(&without(pool, &HOSTS), &["name", "count"]));
        node.map(|node| leaves(&node))
    };
    let name = |pool: &Node| pool.text_at("name").map(str::to_owned);
    let count = |pool: Option<&Node>| pool.and_then(|pool| pool.text_at("count")).map(str::to_owned);
    let mut pairs = Vec::new();
    for (old, new) in pair_up(before, after, &[&similarity, &name]) {
        let (old, new) = (old.map(|at| &before[at]), new.map(|at| &after[at]));
        // If the count changes, leave out the lists of hosts, which would bury the change.
        let hidden: &[&str] = if count(old) == count(new) { &[] } else { &HOSTS };
        let fields = |pool: Option<&Node>| pool.map(|pool| without(&without(pool, hidden), &["name"]));
        pairs.push((Subject::Pool(old.or(new).and_then(name).unwrap_or_default()), [fields(old), fields(new)]));
    }
    pairs
}

/// Whether two values of `key` are equal, however they are written.
pub fn is_same(key: &str, old: Option<&Node>, new: Option<&Node>) -> bool {
    let mut fields = Vec::new();
    compare(&ChangedField::default().child(key), old, new, &mut fields);
    fields.is_empty()
}

/// A canonical text of the node: equal values give equal texts, however they are written.
fn leaves(node: &Node) -> String {
    let mut fields = Vec::new();
    compare(&ChangedField::default(), None, Some(node), &mut fields);
    fields.shared_sort();
    format!("{fields:?}")
}

type ObjectKey<'a> = &'a dyn Fn(&Node) -> Option<String>;

/// Pairs the positions of old and new items, trying each of `keys` in turn on the items that are still unpaired. The
/// result has every old item in order, then the new items that have no partner.
fn pair_up(before: &[Node], after: &[Node], keys: &[ObjectKey]) -> Vec<(Option<usize>, Option<usize>)> {
    let (mut partners, mut is_taken) = (vec![None; before.len()], vec![false; after.len()]);
    for key in keys {
        let mut free: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for at in (0..after.len()).rev().filter(|&at| !is_taken[at]) {
            if let Some(key) = key(&after[at]) {
                free.entry(key).or_default().push(at);
            }
        }
        for (item, partner) in before.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            *partner = key(item).and_then(|key| free.get_mut(&key)?.pop());
            for &at in partner.iter() {
                is_taken[at] = true;
            }
        }
    }
    let added = (0..after.len()).filter(|&at| !is_taken[at]).map(|at| (None, Some(at)));
    partners.into_iter().enumerate().map(|(at, partner)| (Some(at), partner)).chain(added).collect()
}

/// The field that is being compared: its whole path, its own key, and its parent's key.
#[derive(Default)]
struct ChangedField<'a> {
    path: String,
    key: &'a str,
    parent: &'a str,
}

impl<'a> ChangedField<'a> {
    fn child(&self, key: &'a str) -> ChangedField<'a> {
        let path = match &self.path {
            path if key.contains(['.', '/']) => format!("{path}[{key}]"),
            path if path.is_empty() => key.to_owned(),
            path => format!("{path}.{key}"),
        };
        ChangedField { path, key, parent: self.key }
    }

    fn item(&self, name: &str) -> ChangedField<'a> {
        ChangedField { path: format!("{}[{name}]", self.path), key: "", parent: self.key }
    }

    fn show(&self, value: &Node) -> String {
        let is_quantity = QUANTITIES.contains(&self.key) || MAPS_OF_QUANTITIES.contains(&self.parent);
        match value.text().filter(|_| is_quantity).and_then(|text| text.parse::<Quantity>().ok()) {
            Some(quantity) => quantity.to_string(),
            None => value.text().filter(|text| !text.is_empty()).map_or_else(|| value.flow(), str::to_owned),
        }
    }

    fn is_same(&self, old: Option<&str>, new: Option<&str>) -> bool {
        let default = DEFAULTS.iter().find(|(path, _)| *path == self.path).map(|&(_, value)| value);
        let is_text = MAPS_OF_TEXT.contains(&self.parent)
            || MAPS_OF_QUANTITIES.contains(&self.parent)
            || QUANTITIES.contains(&self.key);
        let span = |text: Option<&str>| text.filter(|_| !is_text).and_then(|text| duration::parse(text).ok());
        old.or(default) == new.or(default) || (span(old).is_some() && span(old) == span(new))
    }
}

/// For each field that differs: its path, its old value and its new value.
type Found = Vec<(String, Option<String>, Option<String>)>;

fn compare(field: &ChangedField, old: Option<&Node>, new: Option<&Node>, found: &mut Found) {
    let (old, new) = (old.filter(|node| !node.is_null()), new.filter(|node| !node.is_null()));
    let both = || old.into_iter().chain(new);
    // An empty selector matches every namespace and a missing selector matches none, so the two differ.
    let is_empty_selector = field.key.ends_with("amespaceSelector") && both().any(|node| node.entries().is_empty());
    if both().all(Node::is_map) && !is_empty_selector {
        let (before, after) = (old.map_or(&[][..], Node::entries), new.map_or(&[][..], Node::entries));
        let is_new = |key: &Arc<str>| before.iter().all(|(each, _)| each != key);
        for (key, _) in before.iter().chain(after.iter().filter(|(key, _)| is_new(key))) {
            compare(&field.child(key), old.and_then(|old| old.get(key)), new.and_then(|new| new.get(key)), found);
        }
    } else if both().all(Node::is_list) {
        compare_lists(field, old.map_or(&[], Node::items), new.map_or(&[], Node::items), found);
    } else {
        let (old, new) = (old.map(|node| field.show(node)), new.map(|node| field.show(node)));
        if !field.is_same(old.as_deref(), new.as_deref()) {
            found.push((field.path.clone(), old, new));
        }
    }
}

fn compare_lists(field: &ChangedField, before: &[Node], after: &[Node], found: &mut Found) {
    let name = |item: &Node| {
        let name = item.text_at("name")?;
        Some(item.text_at("namespace").map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}")))
    };
    let flow = |items: &[Node]| items.first().map(|first| Node::list(items.to_vec(), &first.place).flow());
    if SETS.contains(&field.key) || !before.iter().chain(after).all(Node::is_map) {
        let contents = |items: &[Node]| {
            let mut contents: Vec<_> = items.iter().map(leaves).collect();
            if SETS.contains(&field.key) {
                contents.shared_sort();
            }
            contents
        };
        if contents(before) != contents(after) {
            found.push((field.path.clone(), flow(before), flow(after)));
        }
        return;
    }
    let first_covered =
        |group: &Node| group.items_at("coveredResources").iter().filter_map(Node::text).min().map(str::to_owned);
    let content = |item: &Node| item.get("name").is_none().then(|| leaves(item));
    let any_unnamed = |item: &Node| item.get("name").is_none().then(String::new);
    let pairs = if field.key == "levels" {
        pair_up(before, after, &[&any_unnamed])
    } else {
        pair_up(before, after, &[&name, &first_covered, &content, &any_unnamed])
    };
    // Kueue tries flavors in their order, so a new order is a difference.
    let kept: Vec<_> = pairs.iter().filter_map(|&(_, new)| new).collect();
    if field.key == "flavors" && !kept.is_sorted() {
        let names = |items: &[Node]| format!("[{}]", items.iter().filter_map(name).collect::<Vec<_>>().join(", "));
        found.push((field.path.clone(), Some(names(before)), Some(names(after))));
    }
    for (old, new) in pairs {
        let position = old.or(new).unwrap_or_default();
        let (old, new) = (old.map(|at| &before[at]), new.map(|at| &after[at]));
        let item = field.item(&old.or(new).and_then(name).unwrap_or_else(|| position.to_string()));
        let fields = |item: Option<&Node>| item.map(|item| without(item, &["name"]));
        let known = found.len();
        compare(&item, fields(old).as_ref(), fields(new).as_ref(), found);
        if found.len() == known && old.is_some() != new.is_some() {
            found.push((item.path, old.map(Node::flow), new.map(Node::flow)));
        }
    }
}
