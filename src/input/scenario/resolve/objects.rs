//! Resolves Kueue's objects, and checks their references to each other.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::provisioning::is_provisioning;
use super::quota::{FairWeight, QuotaGroup};
use super::{Resolver, Scope};
use crate::input::fields::workload::{LabelMap, TaintFields, TolerationFields};
use crate::input::manifest::selector::NAME_LABEL;
use crate::input::manifest::{Identity, Kind, all_objects};
use crate::input::syntax::document::{At, Node};
use crate::input::syntax::values::Word;
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{CohortSpec, Flavor, LocalQueueSpec, Object, PodPriority, SharedSort, StopPolicy};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<Spec> {
    #[serde(rename = "apiVersion")]
    _api_version: Option<IgnoredAny>,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(rename = "metadata")]
    _metadata: IgnoredAny,
    spec: Option<Spec>,
}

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

impl Resolver<'_> {
    /// A first pass that records every object that ever exists, since an object may refer to another that comes later.
    pub(super) fn survey(&mut self, document: &Node) -> Result<(), Diagnostic> {
        let mut namespaces = BTreeMap::<String, LabelMap>::new();
        let mut parents = BTreeMap::<String, Vec<&Node>>::new();
        for node in all_objects(document) {
            let identity = Identity::of(node)?;
            match identity.kind {
                Kind::LocalQueue => self.names.define_local_queue(&identity.namespace, &identity.name),
                Kind::Namespace => {
                    let labels = node.find("metadata.labels").map(Node::read).transpose()?;
                    namespaces.insert(identity.name.clone(), labels.unwrap_or_default());
                }
                Kind::PriorityClass | Kind::WorkloadPriorityClass => self.priority_class(&identity, node)?,
                Kind::Cohort => parents
                    .entry(identity.name.clone())
                    .or_default()
                    .extend(node.find("spec.parentName").or(node.find("spec.parent"))),
                Kind::AdmissionCheck => {
                    let check = self.names.checks.id(&identity.name[..]);
                    if is_provisioning(node) {
                        self.provisioning_checks.insert(check);
                    }
                }
                Kind::ResourceFlavor => _ = self.names.flavors.id(&identity.name[..]),
                Kind::Topology => self.topology(&identity, node)?,
                Kind::ClusterQueue | Kind::ProvisioningRequestConfig => {}
            }
            self.names.defined.insert(identity);
        }
        for name in self.names.namespaces.table().clone().values() {
            let mut labels = namespaces.remove(name).unwrap_or_default();
            labels.insert(NAME_LABEL.to_owned(), name.clone());
            let labels = self.names.labels(&labels);
            self.names.namespace_labels.push(labels);
        }
        let mut heights = BTreeMap::new();
        parents.keys().try_for_each(|cohort| ancestors(cohort, &parents, &mut heights, &mut Vec::new()).map(drop))
    }

    fn priority_class(&mut self, identity: &Identity, node: &Node) -> Result<(), Diagnostic> {
        let missing = || node.error(format!("{identity} has no `value`")).help("add it, beside `metadata`");
        let value = node.get("value").ok_or_else(missing)?.read::<i32>().map_err(|error| error.about("value"))?;
        if identity.kind == Kind::PriorityClass {
            let of_pods = PodPriority { value, preempts: node.text_at("preemptionPolicy") != Some("Never") };
            self.names.pod_priorities.insert(identity.name.clone(), of_pods);
            if node.get("globalDefault").map(Node::read).transpose()? == Some(true) {
                (self.names.default_priority, self.names.default_pod_priority) = (value, of_pods);
            }
        }
        self.names.priorities.insert(identity.clone(), value);
        Ok(())
    }

    /// Resolves the objects, sorted so that each kind comes before the kinds that refer to it.
    pub(super) fn objects(&mut self, nodes: &[Node]) -> Result<Vec<Object>, Diagnostic> {
        let mut objects = Vec::new();
        for node in nodes {
            let identity = Identity::of(node)?;
            objects.extend(self.object(&identity, node)?.map(|object| (identity.kind, object)));
        }
        objects.shared_sort_by_key(|&(kind, _)| kind);
        Ok(objects.into_iter().map(|(_, object)| object).collect())
    }

    fn object(&mut self, identity: &Identity, node: &Node) -> Result<Option<Object>, Diagnostic> {
        let name = identity.name.as_str();
        Ok(Some(match identity.kind {
            Kind::ResourceFlavor => Object::Flavor(self.names.flavors.id(name), self.flavor(identity, node)?),
            Kind::ProvisioningRequestConfig => {
                Object::RequestConfig(self.names.symbols.id(name), self.request_config(identity, node)?)
            }
            Kind::AdmissionCheck => {
                Object::AdmissionCheck(self.names.checks.id(name), self.check_controller(identity, node))
            }
            Kind::Cohort => Object::Cohort(self.names.cohorts.id(name), self.cohort(identity, node)?),
            Kind::ClusterQueue => {
                Object::ClusterQueue(self.names.cluster_queues.id(name), self.cluster_queue(identity, node)?)
            }
            Kind::LocalQueue => {
                Object::LocalQueue(self.names.local_queue(&identity.namespace, name), self.local_queue(identity, node)?)
            }
            Kind::WorkloadPriorityClass | Kind::PriorityClass | Kind::Namespace | Kind::Topology => return Ok(None),
        }))
    }

    pub(super) fn spec<Spec: Default + DeserializeOwned>(&mut self, node: &Node) -> Result<Spec, Diagnostic> {
        Ok(self.read_kueue::<Envelope<Spec>>(node)?.spec.unwrap_or_default())
    }

    pub(super) fn defined(&self) -> &BTreeSet<Identity> {
        if let Scope::PartOf(set) = self.scope { set } else { &self.names.defined }
    }

    /// Warns if `owner` names an object that never exists. Kueue accepts such a reference, and waits for the object.
    pub(super) fn refer(&mut self, owner: &Identity, kind: Kind, name: &str, place: &Place) {
        let wanted = Identity::new(kind, name);
        let defined = self.defined();
        if defined.contains(&wanted) {
            return;
        }
        let others = defined.range(Identity::new(kind, "")..).take_while(|each| each.kind == kind).take(1000);
        let fix = match suggest::nearest(name, others.map(|each| each.name.as_str())) {
            Some(near) => format!("did you mean {}?", quoted(near)),
            None => "add its manifest".to_owned(),
        };
        let effect = if owner.kind == Kind::Cohort { "that quota cannot be used" } else { "it admits nothing" };
        self.warn(
            place.warning(format!("{owner} refers to {wanted}, which is not given; without it {effect}")).help(fix),
        );
    }

    fn flavor(&mut self, identity: &Identity, node: &Node) -> Result<Flavor, Diagnostic> {
        let fields: FlavorFields = self.spec(node)?;
        let tolerations =
            fields.tolerations.iter().map(|each| self.toleration(each).map_err(|error| error.at(&each.place)));
        let flavor = Flavor {
            tolerations: tolerations.collect::<Result<_, _>>()?,
            labels: self.names.labels(&fields.node_labels),
            taints: fields.node_taints.iter().map(|taint| self.taint(taint)).collect(),
            topology: None,
        };
        Ok(self.with_topology(identity, node, flavor, fields.topology_name.as_ref()))
    }

    fn cohort(&mut self, identity: &Identity, node: &Node) -> Result<CohortSpec, Diagnostic> {
        let fields: CohortFields = self.spec(node)?;
        self.quota(identity, &fields.parent_name, &fields.resource_groups, &fields.fair_sharing)
    }

    fn local_queue(&mut self, identity: &Identity, node: &Node) -> Result<LocalQueueSpec, Diagnostic> {
        let fields: LocalQueueFields = self.spec(node)?;
        let Some(target) = &fields.cluster_queue else {
            return Err(node.error(format!("{identity} names no ClusterQueue")).help("add `spec.clusterQueue`"));
        };
        self.refer(identity, Kind::ClusterQueue, target, &target.place);
        Ok(LocalQueueSpec {
            namespace: self.names.namespaces.id(&identity.namespace[..]),
            cluster_queue: self.names.cluster_queues.id(&target[..]),
            stop: fields.stop_policy.0,
            fair_weight: fields.fair_sharing.get()?,
        })
    }
}

/// The most ancestors that a cohort ever has. Fails on a cycle, even one whose links hold at different times.
fn ancestors<'a>(
    cohort: &'a str,
    parents: &BTreeMap<String, Vec<&'a Node>>,
    known: &mut BTreeMap<&'a str, usize>,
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
