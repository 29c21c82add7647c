//! Resolves dynamic resource allocation: what a pod's claims and extended resources take of quota and of a node.

pub mod mappings;
mod nodes;
mod quota;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::mappings::DeviceRules;
use self::quota::{ClaimFault, count_of, unsupported};
use super::warnings::Warnings;
use crate::input::fields::workload::{ClaimFields, Requests};
use crate::input::manifest::devices::sets::DeviceSet;
use crate::input::manifest::devices::{Inventory, class_of, requests_of};
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;
use crate::input::{Code, Diagnostic, quoted};

#[derive(Default)]
pub struct Devices<'a> {
    inventory: Inventory<'a>,
    rules: DeviceRules,
    /// The DeviceClass behind each extended resource that has one.
    extended: IndexMap<&'a str, &'a str, FxBuildHasher>,
    has_nodes: bool,
    /// The sets of devices that nodes count, each with the name of its resource.
    sets: Vec<(String, DeviceSet<'a>)>,
    /// For each extended resource that no node lists, the resources of `sets` that a request for it takes too.
    extended_on_nodes: FxHashMap<&'a str, Vec<String>>,
    /// By the template's index, its quota and what it takes of a node.
    resolved: FxHashMap<usize, (Result<Requests, ClaimFault>, Requests)>,
}

/// What one pod takes.
pub struct PodUse<'r> {
    pub of_node: &'r mut Requests,
    pub of_quota: &'r mut Requests,
}

fn add(total: &mut Requests, resource: &str, amount: Quantity) {
    let sum = total.entry(resource.to_owned()).or_default();
    *sum = *sum + amount;
}

impl<'a> Devices<'a> {
    pub fn new(document: &'a Node, rules: DeviceRules) -> Result<Self, Diagnostic> {
        let inventory = Inventory::of(&mut document.items_at("manifests").iter());
        for request in inventory.templates.values().flat_map(|template| requests_of(template)) {
            request.read_at::<u32>("count")?;
            if class_of(request).is_empty() && unsupported(request).is_none() {
                let fix = "write it like {name: gpu, exactly: {deviceClassName: gpu.example.com, count: 1}}";
                return Err(request.error("this request for devices names no DeviceClass").help(fix));
            }
        }
        Ok(Devices { extended: inventory.extended_resources(), inventory, rules, ..Devices::default() })
    }

    pub fn has_extended_resources(&self) -> bool {
        !self.extended.is_empty()
    }

    /// Adds a pod's devices to what it takes. Kueue charges them after its exclusions and transformations. Returns why
    /// Kueue would never queue the pod's workload, if so.
    #[inline(never)]
    pub fn add_to_pod(
        &mut self,
        warnings: &mut Warnings,
        namespace: &str,
        claims: &[ClaimFields],
        mut pod: PodUse,
    ) -> Option<ClaimFault> {
        let of_extended = self.add_extended_resources(&mut pod);
        let (mut claimed, mut fault, mut is_known) = (Requests::new(), None, true);
        for claim in claims {
            let name = claim.resource_claim_template_name.as_deref();
            let Some(index) = name.and_then(|name| self.inventory.templates.get_index_of(&(namespace, name))) else {
                is_known = false;
                fault = fault.or(without_template(claim, namespace));
                continue;
            };
            let (quota, of_node) = self.template(warnings, index);
            for (resource, &amount) in of_node {
                add(pod.of_node, resource, amount);
            }
            for (resource, &amount) in quota.iter().flatten() {
                add(&mut claimed, resource, amount);
            }
            fault = fault.or(quota.as_ref().err().cloned());
        }
        warnings.list.append(&mut self.inventory.warnings);
        if !self.rules.charges_claims {
            let why = "the gate KueueDRAIntegration is off, and a pod has a resource claim; turn the gate on";
            return (self.rules.refuses_claims && !claims.is_empty()).then(|| why.into());
        }
        if !is_known && let Some(admitted) = claims.iter().find_map(|claim| claim.admitted_with.as_ref()) {
            (claimed, fault) = (admitted.clone(), None);
            claimed.retain(|resource, _| !pod.of_quota.contains_key(resource));
        }
        if !is_known && fault.is_none() {
            let message = "some Workloads have claims whose ResourceClaimTemplate is not given. These take the quota \
                           that an admission shows, or else none, and no device of a node";
            let fix = "take a new snapshot, or give `kubectl get resourceclaimtemplates -A -o json` with -f";
            warnings.add(Diagnostic::warning(message).code(Code::Assumed).help(fix));
        }
        for (resource, &amount) in &claimed {
            add(pod.of_quota, resource, amount);
        }
        fault.or(of_extended)
    }

    /// Charges each extended resource of a DeviceClass under the name that the class is mapped to, or else its own.
    fn add_extended_resources(&self, pod: &mut PodUse) -> Option<ClaimFault> {
        let asked = |(&name, &class): (&&'a str, &&'a str)| Some((name, class, *pod.of_node.get(name)?));
        let asked: Vec<_> = self.extended.iter().filter_map(asked).filter(|each| each.2 > Quantity::ZERO).collect();
        for &(name, _, amount) in &asked {
            for resource in self.extended_on_nodes.get(name).into_iter().flatten() {
                add(pod.of_node, resource, amount);
            }
        }
        if !self.rules.charges_extended_resources {
            return None;
        }
        pod.of_quota.retain(|resource, _| asked.iter().all(|(name, ..)| name != resource));
        for (name, class, amount) in asked {
            let mapping = self.rules.of(class).next();
            if mapping.is_some_and(|mapping| !mapping.sources.is_empty()) {
                return Some(format!(
                    "a pod requests {}, whose DeviceClass {} is mapped with `sources`; ask by a ResourceClaimTemplate",
                    quoted(name),
                    quoted(class)
                ));
            }
            add(pod.of_quota, mapping.map_or(name, |mapping| &mapping.name), amount);
        }
        None
    }

    fn template(&mut self, warnings: &mut Warnings, index: usize) -> &(Result<Requests, ClaimFault>, Requests) {
        if !self.resolved.contains_key(&index) {
            let template = self.inventory.templates[index];
            let quota = quota::charge(template, &mut self.inventory, &self.rules);
            let is_placed = self.has_nodes && (quota.is_ok() || !self.rules.charges_claims);
            let of_node = if is_placed { self.on_node(warnings, template) } else { Requests::new() };
            self.resolved.insert(index, (quota, of_node));
        }
        &self.resolved[&index]
    }

    /// What a template takes of a node. Warns of all that kube-scheduler heeds and that is left out of that.
    fn on_node(&mut self, warnings: &mut Warnings, template: &Node) -> Requests {
        let mut taken = Requests::new();
        if self.inventory.slices.is_empty() {
            let message = "no ResourceSlice is given, so a pod finds the devices that it claims on any node";
            let fix = "give `kubectl get deviceclasses,resourceslices -o json` with -f";
            warnings.add(Diagnostic::warning(message).code(Code::Assumed).help(fix));
            return taken;
        }
        let mut not_modelled = |node: &Node, what: &str| {
            warnings.add(node.place.not_modelled(format!("{what}, so pods may find devices too easily")));
        };
        if let Some(constraints) = template.items_at("spec.spec.devices.constraints").first() {
            not_modelled(constraints, "the `constraints` of a claim are not modelled");
        }
        for request in requests_of(template) {
            let (class, selectors) = (class_of(request), request.items_at("selectors"));
            let Some(resources) = self.resources_for(class, selectors).filter(|_| unsupported(request).is_none())
            else {
                not_modelled(request, "nodes count only an exact number of devices that no other pod or node shares");
                continue;
            };
            for resource in resources {
                add(&mut taken, &resource, Quantity::whole(count_of(request)));
            }
            let members = self.inventory.members(class, selectors).unwrap_or_default();
            for key in ["consumesCounters", "taints"] {
                let mut devices = self.inventory.devices.iter().zip(&members).filter(|(_, is_member)| **is_member);
                if let Some(field) = devices.find_map(|(device, _)| device.fields.items_at(key).first()) {
                    not_modelled(field, &format!("the `{key}` of devices are not modelled on nodes"));
                }
            }
        }
        for request in requests_of(template).filter(|request| unsupported(request).is_none()) {
            if !self.inventory.classes.contains_key(class_of(request)) {
                let message = format!("the DeviceClass {} is not given, so no node has it", quoted(class_of(request)));
                warnings.add(request.place.warning(message).code(Code::UnknownName).help("add its manifest"));
            }
        }
        taken
    }

    /// The node resources that one device of such a request takes. `None` if nodes cannot count its devices.
    fn resources_for(&mut self, class: &str, selectors: &[Node]) -> Option<Vec<String>> {
        let members = self.inventory.members(class, selectors)?;
        Some(self.sets.iter().filter(|(_, set)| set.includes(&members)).map(|(name, _)| name.clone()).collect())
    }
}

/// The fault of a claim for which no template is found. An older snapshot has only a claim's `name`, which is no fault.
fn without_template(claim: &ClaimFields, namespace: &str) -> Option<ClaimFault> {
    match (&claim.resource_claim_name, &claim.resource_claim_template_name) {
        (Some(name), _) => Some(format!(
            "a pod names the ResourceClaim {}, and Kueue supports only templates; use `resourceClaimTemplateName`",
            quoted(name)
        )),
        (None, Some(name)) => Some(format!(
            "the ResourceClaimTemplate {} is not in the namespace {}; create it there, or give its manifest with -f",
            quoted(name),
            quoted(namespace)
        )),
        (None, None) => None,
    }
}
