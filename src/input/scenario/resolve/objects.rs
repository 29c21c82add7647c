//! Resolves Kueue's objects, and checks their references to each other.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::catalog::Catalog;
use super::cluster_queue::resolve_cluster_queue;
use super::multikueue::{is_multikueue, resolve_config};
use super::nodes::{resolve_taint, resolve_toleration};
use super::provisioning::{check_controller, is_provisioning, resolve_request_config};
use super::quota::{FairWeight, QuotaGroup, resolve_quota};
use super::topology::{Topologies, declare_topology, with_topology};
use super::warnings::Warnings;
use crate::input::Diagnostic;
use crate::input::fields::workload::{LabelMap, TaintFields, TolerationFields};
use crate::input::manifest::selector::NAME_LABEL;
use crate::input::manifest::{Identity, Kind, all_objects};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::limits;
use crate::input::syntax::values::Word;
use crate::model::{CohortSpec, Flavor, LocalQueueSpec, Object, PodPriority, SharedSort, StopPolicy};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct FlavorFields {
    node_labels: LabelMap,
    node_taints: Vec<TaintFields>,
    tolerations: Vec<At<TolerationFields>>,
    topology_name: Option<At<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct CohortFields {
    /// v1alpha1 calls this field `parent`.
    #[serde(alias = "parent")]
    parent_name: String,
    resource_groups: Vec<At<QuotaGroup>>,
    fair_sharing: FairWeight,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct LocalQueueFields {
    cluster_queue: Option<At<String>>,
    stop_policy: Word<StopPolicy>,
    fair_sharing: FairWeight,
}

/// A first pass that records every object that ever exists, since an object may refer to another that comes later.
pub fn declare_objects(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    document: &Node,
) -> Result<(), Diagnostic> {
    let mut namespaces = FxHashMap::<String, LabelMap>::default();
    let mut parents = BTreeMap::<String, Vec<&Node>>::new();
    for node in all_objects(document) {
        let identity = Identity::of(node)?;
        match identity.kind {
            Kind::LocalQueue => names.define_local_queue(&identity.namespace, &identity.name),
            Kind::Namespace => {
                let labels = node.find("metadata.labels").map(Node::read).transpose()?;
                namespaces.insert(identity.name.clone(), labels.unwrap_or_default());
            }
            Kind::PriorityClass | Kind::WorkloadPriorityClass => declare_priority_class(names, &identity, node)?,
            Kind::Cohort => parents
                .entry(identity.name.clone())
                .or_default()
                .extend(node.find("spec.parentName").or(node.find("spec.parent"))),
            Kind::AdmissionCheck => {
                let check = names.checks.id(&identity.name[..]);
                if is_provisioning(node) {
                    names.provisioning_checks.insert(check);
                } else if is_multikueue(node) {
                    names.multikueue_checks.insert(check);
                }
            }
            Kind::ResourceFlavor => _ = names.flavors.id(&identity.name[..]),
            Kind::Topology => declare_topology(names, warnings, topologies, &identity, node)?,
            Kind::ClusterQueue | Kind::ProvisioningRequestConfig | Kind::MultiKueueConfig | Kind::MultiKueueCluster => {
            }
            Kind::DeviceClass | Kind::ResourceSlice | Kind::ResourceClaimTemplate => {}
        }
        names.defined.insert(identity);
    }
    for name in names.namespaces.table().clone().values() {
        let mut labels = namespaces.remove(name).unwrap_or_default();
        labels.insert(NAME_LABEL.to_owned(), name.clone());
        let labels = names.labels(&labels);
        names.namespace_labels.push(labels);
    }
    let mut heights = FxHashMap::default();
    parents.keys().try_for_each(|cohort| ancestors(cohort, &parents, &mut heights, &mut Vec::new()).map(drop))
}

fn declare_priority_class(names: &mut Catalog, identity: &Identity, node: &Node) -> Result<(), Diagnostic> {
    let missing = || node.error(format!("{identity} has no `value`")).help("add it, beside `metadata`");
    let value = node.get("value").ok_or_else(missing)?.read::<i32>().map_err(|error| error.about("value"))?;
    if identity.kind == Kind::PriorityClass {
        let of_pods = PodPriority { value, preempts: node.text_at("preemptionPolicy") != Some("Never") };
        names.pod_priorities.insert(identity.name.clone(), of_pods);
        if node.get("globalDefault").map(Node::read).transpose()? == Some(true) {
            (names.default_priority, names.default_pod_priority) = (value, of_pods);
        }
    }
    names.priorities.insert(identity.clone(), value);
    Ok(())
}

/// Resolves the objects, sorted so that each kind comes before the kinds that refer to it.
pub fn resolve_objects(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    nodes: &[Node],
) -> Result<Vec<Object>, Diagnostic> {
    let mut objects = Vec::new();
    for node in nodes {
        let identity = Identity::of(node)?;
        objects.extend(
            resolve_object(names, warnings, topologies, &identity, node)?.map(|object| (identity.kind, object)),
        );
    }
    objects.shared_sort_by_key(|&(kind, _)| kind);
    Ok(objects.into_iter().map(|(_, object)| object).collect())
}

fn resolve_object(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    identity: &Identity,
    node: &Node,
) -> Result<Option<Object>, Diagnostic> {
    let name = identity.name.as_str();
    Ok(Some(match identity.kind {
        Kind::ResourceFlavor => {
            Object::Flavor(names.flavors.id(name), resolve_flavor(names, warnings, topologies, identity, node)?)
        }
        Kind::ProvisioningRequestConfig => {
            Object::RequestConfig(names.symbols.id(name), resolve_request_config(names, warnings, identity, node)?)
        }
        Kind::MultiKueueConfig => {
            Object::MultiKueueConfig(names.symbols.id(name), resolve_config(names, warnings, identity, node)?)
        }
        Kind::AdmissionCheck => {
            Object::AdmissionCheck(names.checks.id(name), check_controller(names, warnings, identity, node))
        }
        Kind::Cohort => Object::Cohort(names.cohorts.id(name), resolve_cohort(names, warnings, identity, node)?),
        Kind::ClusterQueue => {
            Object::ClusterQueue(names.cluster_queues.id(name), resolve_cluster_queue(names, warnings, identity, node)?)
        }
        Kind::LocalQueue => Object::LocalQueue(
            names.local_queue(&identity.namespace, name),
            resolve_local_queue(names, warnings, identity, node)?,
        ),
        Kind::WorkloadPriorityClass | Kind::PriorityClass | Kind::Namespace | Kind::Topology => return Ok(None),
        Kind::DeviceClass | Kind::ResourceSlice | Kind::ResourceClaimTemplate | Kind::MultiKueueCluster => {
            return Ok(None);
        }
    }))
}

fn resolve_flavor(
    names: &mut Catalog,
    warnings: &mut Warnings,
    topologies: &mut Topologies,
    identity: &Identity,
    node: &Node,
) -> Result<Flavor, Diagnostic> {
    let fields: FlavorFields = warnings.read_spec(node)?;
    let tolerations =
        fields.tolerations.iter().map(|each| resolve_toleration(names, each).map_err(|error| error.at(&each.place)));
    let flavor = Flavor {
        tolerations: tolerations.collect::<Result<_, _>>()?,
        labels: names.labels(&fields.node_labels),
        taints: fields.node_taints.iter().map(|taint| resolve_taint(names, taint)).collect(),
        topology: None,
    };
    Ok(with_topology(names, warnings, topologies, identity, node, flavor, fields.topology_name.as_ref()))
}

fn resolve_cohort(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> Result<CohortSpec, Diagnostic> {
    let fields: CohortFields = warnings.read_spec(node)?;
    resolve_quota(names, warnings, identity, &fields.parent_name, &fields.resource_groups, &fields.fair_sharing)
}

fn resolve_local_queue(
    names: &mut Catalog,
    warnings: &mut Warnings,
    identity: &Identity,
    node: &Node,
) -> Result<LocalQueueSpec, Diagnostic> {
    let fields: LocalQueueFields = warnings.read_spec(node)?;
    let Some(target) = &fields.cluster_queue else {
        return Err(node.error(format!("{identity} names no ClusterQueue")).help("add `spec.clusterQueue`"));
    };
    names.check_reference(warnings, identity, Kind::ClusterQueue, target, &target.place);
    Ok(LocalQueueSpec {
        namespace: names.namespaces.id(&identity.namespace[..]),
        cluster_queue: names.cluster_queues.id(&target[..]),
        stop: fields.stop_policy.0,
        fair_weight: fields.fair_sharing.get()?,
    })
}

/// The most ancestors that a cohort ever has. Fails on a cycle, even one whose links hold at different times.
fn ancestors<'a>(
    cohort: &'a str,
    parents: &BTreeMap<String, Vec<&'a Node>>,
    known: &mut FxHashMap<&'a str, usize>,
    below: &mut Vec<&'a str>,
) -> Result<usize, Diagnostic> {
    if let Some(&count) = known.get(cohort) {
        return Ok(count);
    }
    below.push(cohort);
    let mut most = 0;
    for link in parents.get(cohort).into_iter().flatten() {
        let parent = link.text().unwrap_or_default();
        if below.contains(&parent) {
            let message = format!("the cohorts form a cycle: {} > {parent}", below.join(" > "));
            return Err(link.error(message).help("take `parentName` out of the one that is the root"));
        }
        let too_deep = |error: Diagnostic| error.at(&link.place);
        limits::COHORT_DEPTH.check(below.len()).map_err(too_deep)?;
        most = most.max(1 + ancestors(parent, parents, known, below)?);
        limits::COHORT_DEPTH.check(most).map_err(too_deep)?;
    }
    below.pop();
    known.insert(cohort, most);
    Ok(most)
}
