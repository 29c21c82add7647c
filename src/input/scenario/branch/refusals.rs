//! Finds what a cluster with the baseline's objects would refuse of a branch, and the references that the branch
//! breaks.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::input::manifest::{Identity, Kind, Manifests, all_objects, cluster_refuses, release, wrong_kind};
use crate::input::scenario::assemble::Assembly;
use crate::input::scenario::overrides::is_class_used;
use crate::input::scenario::resolve::{Resolved, assume, immutable};
use crate::input::scenario::swap::Swap;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

/// The faults that the branch has and the baseline does not.
pub fn of(baseline: &Assembly, branch: &Assembly, swap: &Swap, resolved: Option<&Resolved>) -> Vec<Diagnostic> {
    let known: BTreeSet<_> = faults(&swap.old, baseline).into_iter().map(|error| error.message.clone()).collect();
    let mut found = faults(&swap.new, branch);
    found.retain(|error| !known.contains(&error.message));

    let (before, after) = (objects(baseline), objects(branch));
    for (identity, old) in &before {
        match after.get(identity) {
            Some(new) => found.extend(immutable::refusal(release::of(&branch.document), identity, old, new)),
            None => found.extend(still_needed(identity, old, baseline, &after)),
        }
    }
    let old_keys: FxHashSet<_> = swap.old.documents.iter().flat_map(Node::descendants).map(|(key, _)| key).collect();
    let new_files: FxHashSet<_> = swap.new.documents.iter().map(|document| &*document.place.file).collect();
    for unknown in resolved.iter().flat_map(|resolved| &resolved.unknown_keys) {
        if new_files.contains(&*unknown.place.file) && !old_keys.contains(&unknown.key[..]) {
            let message = format!("there is no field {}", quoted(&unknown.key));
            found.push(cluster_refuses(&unknown.place, message).help("check its spelling and its indentation"));
        }
    }
    found
}

/// The faults that `validate` finds in both the old and the new manifests. A scenario's shorthand objects, which have
/// no `apiVersion`, never give such a fault.
pub fn inherited(swap: &Swap) -> Vec<Diagnostic> {
    let stays = |old: &&Diagnostic| swap.new.refusals.faults.iter().any(|new| new.message == old.message);
    swap.old.refusals.faults.iter().filter(stays).cloned().collect()
}

fn objects(assembly: &Assembly) -> BTreeMap<Identity, &Node> {
    let given = assembly.document.items_at("manifests").iter().filter(|object| !assume::is_assumed(object));
    given.filter_map(|object| Some((Identity::of(object).ok()?, object))).collect()
}

/// The faults of `manifests`, and of `assembly`, the scenario that the manifests are part of.
fn faults(manifests: &Manifests, assembly: &Assembly) -> Vec<Diagnostic> {
    let mut found = [&assembly.refusals.faults[..], &assembly.refusals.gaps].concat();
    found.extend(manifests.documents.iter().filter_map(wrong_kind::refusal));
    let defined: BTreeSet<_> = all_objects(&assembly.document).filter_map(|object| Identity::of(object).ok()).collect();
    for (owner, object) in objects(assembly) {
        for (kind, name) in references(owner.kind, object) {
            let wanted = Identity::new(kind, name.text().unwrap_or_default());
            if !defined.contains(&wanted) {
                let message = format!("{owner} cannot work without {wanted}, which is not there");
                found.push(name.error(message).help("add its manifest, or correct the name"));
            }
        }
        found.extend(webhook_refusal(&owner, object));
    }
    let is_default = |class: &&Node| class.get("globalDefault").is_some_and(|value| value.read() == Ok(true));
    if let Some(second) = assembly.document.items_at("manifests").iter().filter(is_default).nth(1) {
        let error = cluster_refuses(&second.place, "two PriorityClasses have `globalDefault`");
        found.push(error.help("keep it in one"));
    }
    found
}

fn flavors(object: &Node) -> impl Iterator<Item = &Node> {
    let flavors = object.items_at("spec.resourceGroups").iter().flat_map(|group| group.items_at("flavors"));
    flavors.filter_map(|flavor| flavor.get("name"))
}

fn references(kind: Kind, object: &Node) -> Vec<(Kind, &Node)> {
    let mut found: Vec<_> = flavors(object).map(|name| (Kind::ResourceFlavor, name)).collect();
    let checks =
        object.items_at("spec.admissionChecksStrategy.admissionChecks").iter().filter_map(|check| check.get("name"));
    found.extend(checks.chain(object.items_at("spec.admissionChecks")).map(|name| (Kind::AdmissionCheck, name)));
    found.extend(object.find("spec.topologyName").map(|name| (Kind::Topology, name)));
    found.extend(object.find("spec.clusterQueue").map(|name| (Kind::ClusterQueue, name)));
    for config in [Kind::ProvisioningRequestConfig, Kind::MultiKueueConfig] {
        if kind == Kind::AdmissionCheck && object.text_at("spec.parameters.kind") == Some(config.word()) {
            found.extend(object.find("spec.parameters.name").map(|name| (config, name)));
        }
    }
    found
}

/// What Kueue's webhooks would refuse of the object. A run only warns of these faults, since an export from an older
/// release may have them.
fn webhook_refusal(identity: &Identity, object: &Node) -> Option<Diagnostic> {
    if object.find("spec.topologyName").is_some()
        && object.find("spec.nodeLabels").is_none_or(|labels| labels.entries().is_empty())
    {
        let message = format!("{identity} has a `topologyName` and no `nodeLabels`");
        return Some(cluster_refuses(&object.place, message).help("add a label that its nodes have"));
    }
    let checks = object.items_at("spec.admissionChecksStrategy.admissionChecks").iter();
    let foreign = checks
        .flat_map(|check| check.items_at("onFlavors"))
        .find(|name| flavors(object).all(|own| own.text() != name.text()))?;
    let message = format!("{identity} has no flavor {}", quoted(foreign.text()?));
    Some(cluster_refuses(&foreign.place, message).help("take it out of `onFlavors`"))
}

/// An error if the cluster still needs an object that the branch deletes, though no other object names it.
fn still_needed(
    deleted: &Identity,
    old: &Node,
    baseline: &Assembly,
    left: &BTreeMap<Identity, &Node>,
) -> Option<Diagnostic> {
    let why = match deleted.kind {
        Kind::Namespace => format!("{} is in it", left.keys().find(|each| each.namespace == deleted.name)?),
        kind if kind.is_priority_class() && is_class_used(deleted, &baseline.document, &baseline.jobs) => {
            "workloads name it, so they could not be submitted".to_owned()
        }
        _ => return None,
    };
    Some(old.error(format!("{deleted} is deleted, but {why}")).help("keep it"))
}
