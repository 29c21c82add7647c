//! Finds what differs between two versions of a scenario, object by object and field by field.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;

use super::assemble::{AssembledCluster, Assembly};
use super::resolve::assume;
use crate::input::Diagnostic;
use crate::input::manifest::Identity;
use crate::input::manifest::compare::{changed_fields, leaves, pair_up, without};
use crate::input::syntax::document::Node;
use crate::model::AsStr;

/// One field that differs.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Difference {
    #[serde(default, skip_serializing_if = "ChangedCluster::is_only")]
    pub cluster: ChangedCluster,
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

/// The cluster that a [`Difference`] is on.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum ChangedCluster {
    /// The scenario has no workers.
    #[default]
    Only,
    Manager,
    Worker(String),
}

impl ChangedCluster {
    pub fn is_only(&self) -> bool {
        *self == ChangedCluster::Only
    }

    pub fn worker(&self) -> Option<&str> {
        if let ChangedCluster::Worker(name) = self { Some(name) } else { None }
    }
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

/// The differences between two scenarios, cluster by cluster: first the pools, then the Configuration, the objects and
/// the other keys.
pub fn of(before: &mut Assembly, after: &mut Assembly) -> Result<Vec<Difference>, Diagnostic> {
    // Where an override edits a row of the trace, the rows of both sides are compared.
    let with_rows = before.jobs.has_edited_rows() || after.jobs.has_edited_rows();
    before.write_jobs(with_rows)?;
    after.write_jobs(with_rows)?;
    let mut clusters = IndexMap::<_, [Option<AssembledCluster>; 2]>::new();
    for (side, assembly) in [&*before, &*after].into_iter().enumerate() {
        for cluster in assembly.clusters() {
            let pair = clusters.entry(cluster.worker).or_default();
            pair[side] = Some(cluster);
        }
    }
    let own = if clusters.len() > 1 { ChangedCluster::Manager } else { ChangedCluster::Only };
    let mut found = Vec::new();
    for (worker, both) in clusters {
        let mut pairs: BTreeMap<Subject, [Option<Node>; 2]> = BTreeMap::new();
        for (side, cluster) in both.iter().enumerate() {
            for (subject, node) in cluster.iter().flat_map(subjects) {
                pairs.entry(subject).or_default()[side] = Some(node);
            }
        }
        let [old, new] = both.map(|cluster| cluster.map_or(&[][..], |cluster| cluster.document.items_at("nodes")));
        let cluster = worker.map_or(own.clone(), |name| ChangedCluster::Worker(name.to_owned()));
        let differences = of_pairs(pool_pairs(old, new).into_iter().chain(pairs));
        found.extend(differences.into_iter().map(|each| Difference { cluster: cluster.clone(), ..each }));
    }
    Ok(found)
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
        let mut fields = changed_fields("", old.as_ref(), new.as_ref());
        if fields.is_empty() && action != DifferenceKind::Changed {
            fields.push((String::new(), None, None));
        }
        for (field, old, new) in fields {
            found.push(Difference { cluster: ChangedCluster::Only, subject: subject.clone(), action, field, old, new });
        }
    }
    found
}

/// Every subject but the pools, each without the fields that name the subject.
fn subjects(assembly: &AssembledCluster) -> Vec<(Subject, Node)> {
    let mut found = Vec::new();
    for object in assembly.document.items_at("manifests") {
        let Ok(identity) = Identity::of(object) else { continue };
        let mut fields = without(object, &["apiVersion", "kind"]);
        *fields.entry("metadata") = without(fields.entry("metadata"), &["name", "namespace"]);
        found.push((Subject::Object { kind: identity.kind.word().into(), name: identity.full_name() }, fields));
    }
    for (key, value) in assembly.document.entries() {
        match &**key {
            "manifests" | "nodes" | "workers" => {}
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
