//! Reads a Kubernetes pod template, and totals its requests as Kueue does.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::workload::{ClaimFields, LabelMap, NodeSelectorTerm, PodSetFields, Requests, TolerationFields};
use crate::input::syntax::quantity::Quantity;

/// The `spec` of a pod template. Keys that are not listed here are ignored.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    pub overhead: Requests,
    resources: ContainerResources,
    pub node_selector: LabelMap,
    pub tolerations: Vec<TolerationFields>,
    affinity: Affinity,
    topology_spread_constraints: Vec<IgnoredAny>,
    resource_claims: Vec<PodClaim>,
    scheduling_gates: Vec<SchedulingGate>,
    pub runtime_class_name: Option<String>,
    pub priority_class_name: Option<String>,
    pub restart_policy: Option<String>,
    /// Whether a pod-level request counts as at least what the containers ask for, as from Kueue 0.20.
    #[serde(skip)]
    pub covers_containers: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Container {
    resources: ContainerResources,
    restart_policy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct PodClaim {
    name: Option<String>,
    resource_claim_template_name: Option<String>,
    resource_claim_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SchedulingGate {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerResources {
    pub requests: Requests,
    pub limits: Requests,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Affinity {
    node_affinity: Required<NodeSelector>,
    pod_affinity: Required<Vec<IgnoredAny>>,
    pod_anti_affinity: Required<Vec<IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "T: Default + Deserialize<'de>")]
struct Required<T> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: T,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct NodeSelector {
    node_selector_terms: Vec<NodeSelectorTerm>,
}

impl PodSpec {
    /// Converts the spec to a pod set, without a name, pod counts or a topology request.
    pub fn pod_set(self) -> PodSetFields {
        let terms = self.affinity.node_affinity.required.node_selector_terms.clone();
        let claim = |PodClaim { name, resource_claim_template_name, resource_claim_name }| ClaimFields {
            name,
            resource_claim_template_name,
            resource_claim_name,
            admitted_with: None,
        };
        PodSetFields {
            requests: Some(self.requests()),
            resource_claims: (!self.resource_claims.is_empty())
                .then(|| self.resource_claims.into_iter().map(claim).collect()),
            node_selector: Some(self.node_selector).filter(|labels| !labels.is_empty()),
            node_affinity: Some(terms).filter(|terms| !terms.is_empty()),
            tolerations: Some(self.tolerations).filter(|tolerations| !tolerations.is_empty()),
            ..PodSetFields::default()
        }
    }

    /// A warning for each feature that the pod uses and the simulator does not model, saying how results may be off.
    pub fn unmodelled(&self) -> impl Iterator<Item = &'static str> + use<> {
        let Affinity { pod_affinity, pod_anti_affinity, .. } = &self.affinity;
        let spreads = !(pod_affinity.required.is_empty()
            && pod_anti_affinity.required.is_empty()
            && self.topology_spread_constraints.is_empty());
        let uses = [
            (spreads, "pod affinity and topology spread are not modelled, so pods may find nodes too easily"),
            (
                self.runtime_class_name.is_some() && self.overhead.is_empty(),
                "any overhead of the RuntimeClass is not counted, nor any node selector or tolerations that it adds",
            ),
            (
                self.scheduling_gates.iter().any(|gate| !gate.name.starts_with("kueue.x-k8s.io/")),
                "scheduling gates of other controllers are not modelled, so pods may start too soon",
            ),
        ];
        uses.into_iter().filter_map(|(is_used, text)| is_used.then_some(text))
    }

    /// The `resources` of each container, init containers included.
    pub fn resources(&self) -> impl Iterator<Item = &ContainerResources> {
        self.init_containers.iter().chain(&self.containers).map(|container| &container.resources)
    }

    pub fn resources_mut(&mut self) -> impl Iterator<Item = &mut ContainerResources> {
        self.init_containers.iter_mut().chain(&mut self.containers).map(|container| &mut container.resources)
    }

    /// The most that the pod needs at any moment. Init containers run one by one, each beside the
    /// sidecars that started before it; then all sidecars run beside the containers.
    pub fn requests(&self) -> Requests {
        let (mut running, mut peak) = (Requests::new(), Requests::new());
        for container in &self.init_containers {
            let beside = sum(running.clone(), container.resources.asked());
            raise(&mut peak, &beside);
            if container.restart_policy.as_deref() == Some("Always") {
                running = beside;
            }
        }
        raise(&mut peak, &self.containers.iter().fold(running, |total, each| sum(total, each.resources.asked())));
        let is_pod_level = |name: &str| matches!(name, "cpu" | "memory") || name.starts_with("hugepages-");
        for (name, &amount) in self.resources.asked().filter(|(name, _)| is_pod_level(name)) {
            let least = peak.get(name).copied().filter(|_| self.covers_containers);
            peak.insert(name.clone(), least.map_or(amount, |least| amount.max(least)));
        }
        sum(peak, self.overhead.iter())
    }
}

impl ContainerResources {
    /// The container's effective requests: as in Kubernetes, a limit stands in for a missing request.
    fn asked(&self) -> impl Iterator<Item = (&String, &Quantity)> {
        self.requests.iter().chain(self.limits.iter().filter(|(name, _)| !self.requests.contains_key(*name)))
    }
}

/// Whether the resource is an extended resource, such as `nvidia.com/gpu`.
pub fn is_device(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// Adds a toleration for each requested extended resource, as the admission plugin ExtendedResourceToleration does.
pub fn tolerate_devices(set: &mut PodSetFields) {
    for device in set.requests.iter().flat_map(Requests::keys).filter(|name| is_device(name)) {
        let (operator, effect) = ("Exists".into(), "NoSchedule".into());
        let toleration = TolerationFields { key: device.clone(), operator, effect, ..TolerationFields::default() };
        let tolerations = set.tolerations.get_or_insert_default();
        if !tolerations.contains(&toleration) {
            tolerations.push(toleration);
        }
    }
}

fn sum<'a>(mut total: Requests, more: impl Iterator<Item = (&'a String, &'a Quantity)>) -> Requests {
    for (name, &amount) in more {
        total.entry(name.clone()).and_modify(|sum| *sum = *sum + amount).or_insert(amount);
    }
    total
}

/// Raises each amount in `peak` to at least the amount in `moment`.
fn raise(peak: &mut Requests, moment: &Requests) {
    for (name, &amount) in moment {
        peak.entry(name.clone()).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn requests(spec: Json) -> Json {
        json!(serde_json::from_value::<PodSpec>(spec).unwrap().pod_set().requests)
    }

    fn cpu(amount: u32) -> Json {
        json!({"resources": {"requests": {"cpu": amount}}})
    }

    #[test]
    fn a_limit_stands_in_for_a_missing_request() {
        let container = json!({"resources": {"requests": {"cpu": 1}, "limits": {"cpu": 4, "nvidia.com/gpu": 2}}});
        assert_eq!(requests(json!({"containers": [container, cpu(2)]})), json!({"cpu": "3", "nvidia.com/gpu": "2"}));
    }

    #[test]
    fn an_init_container_runs_beside_only_the_sidecars_before_it() {
        let sidecar = json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": 2}}});
        let with = |init: Json| requests(json!({"containers": [cpu(1)], "initContainers": init}))["cpu"].clone();
        assert_eq!(with(json!([cpu(4), sidecar])), "4");
        assert_eq!(with(json!([sidecar, cpu(4)])), "6");
        assert_eq!(with(json!([cpu(2), sidecar])), "3");
    }

    #[test]
    fn pod_level_requests_replace_the_containers_and_overhead_comes_on_top() {
        let spec = json!({"containers": [cpu(1)], "resources": {"limits": {"cpu": 8}}, "overhead": {"cpu": "250m"}});
        assert_eq!(requests(spec), json!({"cpu": "8250m"}));
    }
}
