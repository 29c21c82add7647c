//! Reads Kubernetes manifests, and sorts them into what a scenario needs.

mod changed;
pub mod compare;
mod configuration;
mod configuration_rules;
pub mod devices;
pub mod gates;
pub mod jobs;
mod limit_ranges;
pub mod nodes;
mod object_rules;
mod openshift;
pub mod release;
pub mod release_rules;
mod rules;
pub mod selector;
pub mod wrong_kind;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Diagnostic;
use super::fields::identity::{KUEUE_GROUP, group_of};
use super::fields::job_kinds::KINDS;
use super::syntax::document::unrendered;
use super::syntax::suggest;
use super::syntax::values::words;
use crate::input::syntax::document::Node;
use crate::input::{Code, Place};
use crate::model::AsStr;
use jobs::JobManifest;
use jobs::job::QUEUE;

pub use super::fields::identity::{Api, DEFAULT_NAMESPACE, Identity, Kind, api_of};
pub use changed::for_apply;
pub use limit_ranges::LimitRanges;
pub use object_rules::of_workloads;
pub use rules::{Refusals, cluster_refuses};

/// The contents of a set of manifest documents, sorted by use.
#[derive(Default)]
pub struct Manifests {
    /// Every document as it was written, with lists flattened. `overlay` adds none.
    pub documents: Vec<Node>,
    pub objects: Vec<(Identity, Node)>,
    pub configuration: Option<Node>,
    /// Feature gates that are set outside the Configuration, each as a partial Configuration.
    pub gates: Vec<Node>,
    pub nodes: Vec<Node>,
    pub limit_ranges: Vec<Node>,
    pub runtime_classes: Vec<Node>,
    pub jobs: Vec<JobManifest>,
    pub warnings: Vec<Diagnostic>,
    pub refusals: Refusals,
    /// For each kind that is ignored, the place of the first object and the number of objects.
    ignored: BTreeMap<String, (Place, usize)>,
    positions: FxHashMap<Identity, usize>,
}

/// The objects of an assembled scenario: those of time zero, then those that its events apply.
pub fn all_objects(document: &Node) -> impl Iterator<Item = &Node> {
    let applied = document.items_at("events").iter().flat_map(|event| event.items_at("apply"));
    document.items_at("manifests").iter().chain(applied)
}

/// Refuses an object that one list has twice. Separate files may repeat an object.
pub fn check_distinct(raw: &[Node]) -> Result<(), Diagnostic> {
    let mut seen = FxHashMap::default();
    for (identity, object) in raw.iter().filter_map(|object| Some((Identity::of(object).ok()?, object))) {
        if let Some(first) = seen.insert(identity.clone(), &object.place) {
            return Err(object.error(format!("{identity} is given twice; the first is at {first}")).help("keep one"));
        }
    }
    Ok(())
}

impl Manifests {
    /// Reads documents that belong together, so an object may be repeated only if the copies are equal.
    pub fn of(documents: &[Node]) -> Result<Manifests, Diagnostic> {
        let mut manifests = Manifests::default();
        documents.iter().try_for_each(|document| manifests.add(document))?;
        Ok(manifests)
    }

    /// Applies `top` over these manifests, as a later `kubectl apply` would.
    pub fn overlay(&mut self, top: Manifests) {
        for (identity, node) in top.objects {
            if let Some(earlier) = self.put(&identity, &node) {
                self.warnings
                    .push(node.place.warning(format!("{identity} replaces the one at {earlier}")).code(Code::Replaced));
            }
        }
        if let Some(configuration) = top.configuration {
            self.replace_configuration(configuration);
        }
        self.gates.extend(top.gates);
        let named: FxHashSet<_> = top.nodes.iter().filter_map(|node| node.text_at("metadata.name")).collect();
        self.nodes.retain(|node| node.text_at("metadata.name").is_none_or(|name| !named.contains(name)));
        self.nodes.extend(top.nodes);
        self.limit_ranges.extend(top.limit_ranges);
        self.runtime_classes.extend(top.runtime_classes);
        self.jobs.extend(top.jobs);
        self.warnings.extend(top.warnings);
        self.refusals.extend(top.refusals);
        for (kind, (place, count)) in top.ignored {
            self.ignored.entry(kind).or_insert((place, 0)).1 += count;
        }
    }

    pub fn replace_configuration(&mut self, configuration: Node) {
        if let Some(earlier) = self.configuration.as_ref().filter(|earlier| differ(earlier, &configuration)) {
            let message = format!("this Kueue configuration replaces the one at {}", earlier.place);
            self.warnings.push(configuration.place.warning(message).code(Code::Replaced));
        }
        self.configuration = Some(configuration);
    }

    pub fn ignored(&self) -> Option<Diagnostic> {
        let (place, _) = self.ignored.values().next()?;
        let counts: Vec<_> = self.ignored.iter().map(|(kind, (_, count))| format!("{count} {kind}")).collect();
        let mut warning = Diagnostic::warning(format!("passed over: {}", counts.join(", ")));
        warning.place = self.ignored.values().all(|(each, _)| each.file == place.file).then(|| place.line(0));
        Some(warning)
    }

    fn add(&mut self, document: &Node) -> Result<(), Diagnostic> {
        let kind = document.text_at("kind").unwrap_or_default();
        if document.is_list() || (kind.ends_with("List") && document.get("items").is_some()) {
            return self.add_list(document, kind.trim_end_matches("List"));
        }
        if !document.is_map() {
            return Err(document.error("this is not a Kubernetes manifest").help("a job history goes with --trace"));
        }
        self.documents.push(document.clone());
        let group = group_of(document);
        let is_in = |wanted: &str| group.is_none_or(|group| group == wanted);
        let is_typo_of = |name: &str| kind != name && kind.trim_matches([' ', '.']).eq_ignore_ascii_case(name);
        match Kind::from_word(kind).filter(|kind| is_in(kind.group())) {
            Some(_) => self.add_object(document)?,
            None if kind == "Node" && is_in("") => self.nodes.push(document.clone()),
            None if kind == "LimitRange" && is_in("") => self.limit_ranges.push(document.clone()),
            None if kind == "RuntimeClass" && is_in("node.k8s.io") => self.runtime_classes.push(document.clone()),
            None if let Some(job) =
                JobManifest::of(document).filter(|_| configuration::gates_in(document).is_none()) =>
            {
                self.jobs.push(job);
            }
            None if is_in(KUEUE_GROUP) && suggest::nearest(kind, words::<Kind>()).is_some() => {
                return Err(suggest::unknown("kind", kind, words::<Kind>()).at(document.place_of("kind")));
            }
            None if let Some(meant) = KINDS.iter().find(|each| is_in(each.group) && is_typo_of(each.name)) => {
                return Err(suggest::unknown("kind", kind, [meant.name]).at(document.place_of("kind")));
            }
            None if group == Some(KUEUE_GROUP) && kind.is_empty() => {
                return Err(document.error("the object has no `kind`").help("add it, such as `kind: ClusterQueue`"));
            }
            None => self.add_other(document, kind)?,
        }
        Ok(())
    }

    /// The API server leaves the kind out of the items of a typed list.
    fn add_list(&mut self, list: &Node, item_kind: &str) -> Result<(), Diagnostic> {
        for item in list.get("items").unwrap_or(list).items() {
            let mut item = item.clone();
            if item.is_map() && item.get("kind").is_none() && !item_kind.is_empty() {
                *item.entry("kind") = Node::string(item_kind, &item.place);
                *item.entry("apiVersion") = list.get("apiVersion").cloned().unwrap_or(Node::null(&item.place));
            }
            self.add(&item)?;
        }
        Ok(())
    }

    fn add_object(&mut self, document: &Node) -> Result<(), Diagnostic> {
        let object = essentials(document);
        let is_marked = |text: &str| text.contains("{{") || text.contains("${") || text.contains("$(");
        if let Some((_, node)) =
            object.descendants().find(|(key, node)| is_marked(key) || node.text().is_some_and(is_marked))
        {
            return Err(unrendered().at(&node.place));
        }
        let identity = Identity::of(&object)?;
        object_rules::check(document, &mut self.refusals);
        if let Some(quotas) = document.find("status.effectiveQuotas") {
            let message = "`status.effectiveQuotas` is not modelled, so the quotas here are those of the spec";
            self.warnings.push(quotas.place.not_modelled(message).help("write the effective quotas into the spec"));
        }
        if identity.kind == Kind::Namespace {
            self.warnings.extend(pod_defaults(document));
        }
        match self.put(&identity, &object) {
            Some(earlier) => Err(object
                .error(format!("{identity} is given twice, differently; the first is at {earlier}"))
                .help("keep one, or give each with its own -f so that the later replaces the earlier")),
            None => Ok(()),
        }
    }

    /// Adds or replaces an object. Returns the place of the replaced object, if it was different.
    fn put(&mut self, identity: &Identity, object: &Node) -> Option<Place> {
        let Some(&position) = self.positions.get(identity) else {
            self.positions.insert(identity.clone(), self.objects.len());
            self.objects.push((identity.clone(), object.clone()));
            return None;
        };
        let earlier = std::mem::replace(&mut self.objects[position].1, object.clone());
        differ(&earlier, object).then_some(earlier.place)
    }

    fn add_other(&mut self, document: &Node, kind: &str) -> Result<(), Diagnostic> {
        let values = configuration::helm_values_in(document)?;
        values.iter().try_for_each(|values| self.add_other(values, kind))?;
        let (found, gates) =
            (configuration::found_in(document, &mut self.warnings)?, configuration::gates_in(document));
        if values.is_empty() && found.is_empty() && gates.is_none() {
            self.ignore(document, kind);
        }
        self.gates.extend(gates);
        for configuration in found {
            if let Some(earlier) = self.configuration.as_ref().filter(|earlier| differ(earlier, &configuration)) {
                let message = format!("there are two Kueue configurations; the first is at {}", earlier.place);
                return Err(configuration.error(message).help("give only the one that the cluster runs"));
            }
            configuration_rules::check(&configuration, &mut self.refusals);
            self.configuration = Some(configuration);
        }
        Ok(())
    }

    fn ignore(&mut self, document: &Node, kind: &str) {
        let shown = if kind.is_empty() { "with no kind".into() } else { super::quoted(kind).replace('`', "") };
        let (_, count) = self.ignored.entry(shown).or_insert((document.place.clone(), 0));
        *count += 1;
        if *count == 1 {
            self.warnings.extend(consequence(document, kind).map(|message| document.place.not_modelled(message)));
        }
    }
}

/// How ignoring objects of this kind may make the results wrong.
fn consequence(document: &Node, kind: &str) -> Option<&'static str> {
    match kind {
        "PodDisruptionBudget" => {
            Some("PodDisruptionBudgets are not modelled: pod priority may delete pods here that one would have spared")
        }
        "ResourceQuota" => Some("ResourceQuotas are not modelled: pods that one would hold back start here"),
        "Workload" => Some("Workloads are a job history, and are replayed only when given with --trace"),
        _ if document.descendants().any(|(key, _)| key == QUEUE) => Some(
            "this kind names a queue but is not read here, so its demand is missing; give the output of \
             `kubectl get workloads -A -o json` with --trace",
        ),
        _ if group_of(document) == Some(KUEUE_GROUP) => {
            Some("this kind of Kueue's is not known here, so whatever it does is not modelled")
        }
        _ => None,
    }
}

/// Warns of the namespace annotations from which admission plugins add node selectors or tolerations to pods.
fn pod_defaults(namespace: &Node) -> Option<Diagnostic> {
    const KEYS: [&str; 3] = [
        "scheduler.alpha.kubernetes.io/node-selector",
        "scheduler.alpha.kubernetes.io/defaultTolerations",
        "openshift.io/node-selector",
    ];
    let annotations = namespace.find("metadata.annotations")?.entries();
    let (key, value) = annotations.iter().find(|(key, value)| KEYS.contains(&&**key) && value.text() != Some(""))?;
    let message =
        format!("the annotation {key} is not modelled, so the namespace's pods may take other nodes and flavors here");
    Some(value.place.not_modelled(message).help("write the same into the `nodeSelector` or `tolerations` of its jobs"))
}

/// The condition by which a MultiKueueCluster says that the manager cannot reach it.
pub fn inactive_condition(object: &Node) -> Option<&Node> {
    let is_inactive = |each: &&Node| each.text_at("type") == Some("Active") && each.text_at("status") == Some("False");
    let is_of_worker = object.text_at("kind") == Some(Kind::MultiKueueCluster.word());
    is_of_worker.then(|| object.items_at("status.conditions").iter().find(is_inactive))?
}

/// An object without what the API server and tools add to it.
fn essentials(document: &Node) -> Node {
    let mut object = document.clone();
    object.remove("description");
    if inactive_condition(document).is_none() {
        object.remove("status");
    }
    if let Some(metadata) = document.get("metadata") {
        let is_kept = |key: &str| {
            matches!(key, "name" | "namespace")
                || (key == "labels" && document.text_at("kind") == Some("Namespace"))
                // Of the DeviceClasses of one extended resource, the newest counts.
                || (key == "creationTimestamp" && document.find("spec.extendedResourceName").is_some())
        };
        let kept = metadata.entries().iter().filter(|(key, _)| is_kept(key));
        *object.entry("metadata") = Node::map(kept.cloned().collect(), &metadata.place);
    }
    object
}

fn differ(one: &Node, other: &Node) -> bool {
    one.to_json() != other.to_json()
}
