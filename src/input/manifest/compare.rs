//! Compares two versions of an object field by field, by what the fields mean and not by how they are spelt.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::input::syntax::document::Node;
use crate::input::syntax::duration;
use crate::input::syntax::quantity::Quantity;
use crate::model::SharedSort;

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

pub fn without(map: &Node, keys: &[&str]) -> Node {
    let kept = map.entries().iter().filter(|(key, _)| !keys.contains(&&**key));
    Node::map(kept.cloned().collect(), &map.place)
}

/// The fields that differ between two values of `key`. The key is empty for whole objects.
pub fn changed_fields(key: &str, old: Option<&Node>, new: Option<&Node>) -> Found {
    let mut fields = Vec::new();
    compare(&ChangedField::default().child(key), old, new, &mut fields);
    fields
}

/// Whether two values of `key` are equal, however they are written.
pub fn is_same(key: &str, old: Option<&Node>, new: Option<&Node>) -> bool {
    changed_fields(key, old, new).is_empty()
}

/// A canonical text of the node: equal values give equal texts, however they are written.
pub fn leaves(node: &Node) -> String {
    let mut fields = changed_fields("", None, Some(node));
    fields.shared_sort();
    format!("{fields:?}")
}

type ObjectKey<'a> = &'a dyn Fn(&Node) -> Option<String>;

/// Pairs the positions of old and new items, trying each of `keys` in turn on the items that are still unpaired. The
/// result has every old item in order, then the new items that have no partner.
pub fn pair_up(before: &[Node], after: &[Node], keys: &[ObjectKey]) -> Vec<(Option<usize>, Option<usize>)> {
    let (mut partners, mut is_taken) = (vec![None; before.len()], vec![false; after.len()]);
    for key in keys {
        let mut free: FxHashMap<String, Vec<usize>> = FxHashMap::default();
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
