//! Checks that an override can have an effect. In a comparison, an override with no effect would look like a tie.

use super::key::EACH;
use super::switch::{SWITCHES, USAGE_SHARING};
use super::{Change, Stage};
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::{Identity, Kind};
use crate::input::scenario::resolve::gates::Gate;
use crate::input::syntax::document::Node;
use crate::input::{Code, Diagnostic, Trace, quoted};
use crate::model::{AsStr, ClusterQueueSpec, Object, ResourceId, Scenario};

/// The fields through which a ClusterQueue with no workloads still affects its cohort.
const SHARED_FIELDS: [&str; 6] = ["quota", "resourceGroups", "cohort", "cohortName", "stopPolicy", "fairSharing"];

impl Change {
    /// Fails for a key that the simulation never reads.
    pub fn check_modelled(&self) -> Result<(), Diagnostic> {
        let kind = self.key.object.as_ref().map(|&(kind, _)| kind);
        let is_modelled = match (kind, &self.key.words()[..]) {
            (None, ["description" | "version" | "compare" | "variants" | "$schema", ..]) => false,
            (None, ["kueue", "featureGates", gate]) => Gate::from_word(gate).is_some(),
            (None, ["kueue", "resources", field, ..]) => *field != "deviceClassMappings",
            (None, ["kueue", "clientConnection", ..] | ["kueue", "controller", "groupKindConcurrency", ..]) => true,
            (None, ["kueue", section, ..]) => {
                SWITCHES.contains(section) || ["resources", "featureGates", "apiVersion"].contains(section)
            }
            (None, _) => true,
            (Some(Kind::Namespace), steps) => steps.starts_with(&["metadata", "labels"]),
            (Some(Kind::PriorityClass), ["preemptionPolicy"]) => true,
            (Some(Kind::PriorityClass | Kind::WorkloadPriorityClass), steps) => {
                matches!(steps, ["value" | "globalDefault"])
            }
            (Some(Kind::ProvisioningRequestConfig), steps) => {
                matches!(steps, ["spec"] | ["spec", "retryStrategy" | "managedResources" | "provisioningClassName", ..])
            }
            (Some(Kind::AdmissionCheck), _) | (_, ["spec", "concurrentAdmissionPolicy", ..]) => false,
            (Some(_), steps) => matches!(steps, ["spec" | "quota", ..]),
        };
        if is_modelled { Ok(()) } else { Err(self.has_no_effect("it is not modelled")) }
    }

    /// Fails for a key that affects no workload of this scenario. `scenario` was resolved from `document`.
    pub fn check_used(&self, document: &Node, trace: Option<&Trace>, scenario: &Scenario) -> Result<(), Diagnostic> {
        let workloads = Workloads { listed: document.items_at("workloads"), trace };
        let reason = match (&self.key.object, &self.key.words()[..]) {
            (None, ["defaults", field, ..]) if !workloads.take_default(field) => "every workload has its own",
            (None, ["placement" | "headStart"]) | (Some(_), ["preemptionPolicy"]) if scenario.pools.is_empty() => {
                "there are no `nodes`"
            }
            (None, ["checks", check, ..]) if !is_check_needed(scenario, check) => "no ClusterQueue has that check",
            (None, ["checks", ..]) if scenario.names.checks.is_empty() => "there is no AdmissionCheck",
            (None, ["kueue", USAGE_SHARING]) if self.stage() == Stage::Switch => return Ok(()),
            (None, ["kueue", USAGE_SHARING, ..]) if !cluster_queues(scenario).any(|(_, spec)| spec.usage_based) => {
                "no ClusterQueue has `spec.admissionScope.admissionMode: UsageBasedAdmissionFairSharing`"
            }
            (Some((_, name)), _) if name == EACH => return Ok(()),
            (Some((kind, name)), steps) => match unused_object(*kind, name, steps, scenario) {
                Some(reason) => reason,
                None if kind.is_priority_class() && !workloads.have_class(*kind, name, document) => {
                    "no workload has that class"
                }
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        Err(self.has_no_effect(reason))
    }

    fn has_no_effect(&self, reason: &str) -> Diagnostic {
        let error = self.place().error(format!("{} can have no effect: {reason}", quoted(&self.name)));
        let error = if &*self.name == "defaults.runtime" { error.code(Code::RunTime) } else { error };
        if self.must_matter { error.help("its values would read as a tie, so vary another key") } else { error }
    }
}

/// Whether a workload of an assembled scenario names that priority class.
pub fn is_class_used(class: &Identity, document: &Node, trace: Option<&Trace>) -> bool {
    Workloads { listed: document.items_at("workloads"), trace }.name_class(class.kind, &class.name, document)
}

struct Workloads<'a> {
    listed: &'a [Node],
    trace: Option<&'a Trace>,
}

impl Workloads<'_> {
    fn templates(&self) -> impl Iterator<Item = &WorkloadFields> {
        self.trace.into_iter().flat_map(|trace| trace.templates().values().map(|template| &**template))
    }

    /// Whether some workload leaves `field` out, and so takes it from `defaults`.
    fn take_default(&self, field: &str) -> bool {
        let lacks = |workload: &Node| match (field, workload.get("podSets")) {
            ("priority" | "priorityClass", _) => workload.get("priority").or(workload.get("priorityClass")).is_none(),
            ("podSets", _) => ["podSets", "pods", "requests"].iter().all(|key| workload.get(key).is_none()),
            ("pods" | "requests", Some(sets)) => sets.items().iter().any(|set| set.get(field).is_none()),
            _ => workload.get(field).is_none(),
        };
        self.listed.iter().any(lacks)
            || self.trace.is_some_and(|trace| match field {
                "submit" | "observedStart" => false,
                "runtime" => trace.rows_without_runtime() > 0,
                _ => self.templates().any(|template| lacks(&Node::of(template, &trace.file))),
            })
    }

    fn name_class(&self, kind: Kind, class: &str, document: &Node) -> bool {
        let means =
            |written: &str| Identity::priority_classes(written).any(|each| each.kind == kind && each.name == class);
        let written = self.listed.iter().chain(document.get("defaults"));
        let written = written.map(|workload| ["priorityClass", "podPriorityClass"].map(|key| workload.text_at(key)));
        let traced = self.templates().map(|each| [each.priority_class.as_deref(), each.pod_priority_class.as_deref()]);
        written
            .chain(traced)
            .any(|[own, of_pods]| own.is_some_and(means) || kind == Kind::PriorityClass && of_pods.is_some_and(means))
    }

    fn have_class(&self, kind: Kind, class: &str, document: &Node) -> bool {
        self.name_class(kind, class, document)
            || document.items_at("manifests").iter().any(|object| {
                object.text_at("metadata.name") == Some(class)
                    && object.get("globalDefault").is_some_and(|flag| flag.read() == Ok(true))
            })
    }
}

fn cluster_queues(scenario: &Scenario) -> impl Iterator<Item = (&str, &ClusterQueueSpec)> {
    scenario.all_objects().filter_map(|object| match object {
        Object::ClusterQueue(id, spec) => Some((scenario.names.cluster_queues[*id].as_str(), spec)),
        _ => None,
    })
}

fn is_check_needed(scenario: &Scenario, name: &str) -> bool {
    cluster_queues(scenario).flat_map(|(_, spec)| &spec.checks).any(|&(check, _)| scenario.names.checks[check] == name)
}

/// Why a change to this field of the object affects no workload; `None` if the change may have an effect.
fn unused_object(kind: Kind, name: &str, steps: &[&str], scenario: &Scenario) -> Option<&'static str> {
    let names = &scenario.names;
    let bare = |shown: &'_ str| shown.rsplit('/').next().map(str::to_owned);
    let has_workloads = |is_it: &dyn Fn(&str, &str) -> bool| {
        scenario.all_objects().any(|object| {
            matches!(object, Object::LocalQueue(id, spec)
                if is_it(&names.local_queues[*id], &names.cluster_queues[spec.cluster_queue])
                    && scenario.workloads.values().any(|workload| workload.queue == *id))
        })
    };
    let lends = || {
        steps.iter().take(2).any(|step| SHARED_FIELDS.contains(step))
            && (steps.get(1).is_some_and(|step| step.starts_with("cohort"))
                || cluster_queues(scenario).any(|(each, spec)| each == name && spec.quota.parent.is_some()))
    };
    let is_charged = |resource: &str| {
        let mut charged = scenario.shapes.values().flat_map(|shape| &shape.pod_sets).flat_map(|set| &set.charged);
        resource == names.resources[ResourceId::PODS] || charged.any(|&(id, _)| names.resources[id] == resource)
    };
    let is_listed = || {
        let mut quotas = cluster_queues(scenario).flat_map(|(_, spec)| spec.quota.quotas());
        quotas.any(|(key, _)| names.flavors[key.flavor] == name)
    };
    match (kind, steps) {
        (_, ["quota", _, resource, ..]) if *resource != EACH && !is_charged(resource) => {
            Some("no workload requests that resource")
        }
        (Kind::ClusterQueue, _) if !has_workloads(&|_, target| target == name) && !lends() => {
            Some("no workload goes to that queue")
        }
        (Kind::LocalQueue, _) if !has_workloads(&|shown, _| bare(shown) == bare(name)) => {
            Some("no workload goes to that queue")
        }
        (Kind::ProvisioningRequestConfig, _)
            if !names.symbols.iter().any(|(id, each)| each == name && scenario.makes_requests_by(id)) =>
        {
            Some("no request is made by it, for want of a check, of answers in `checks` or of `autoscale`")
        }
        (Kind::ResourceFlavor, _) if !is_listed() => Some("no ClusterQueue has that flavor"),
        _ => None,
    }
}
