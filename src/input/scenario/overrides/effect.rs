//! Checks that an override can have an effect. In a comparison, an override with no effect would look like a tie.

use std::borrow::Cow;

use super::key::EACH;
use super::switch::{SWITCHES, USAGE_SHARING};
use super::{Change, Stage};
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::gates::is_on_in;
use crate::input::manifest::jobs::DEFAULT_CLASS;
use crate::input::manifest::{Identity, Kind};
use crate::input::scenario::job_list::JobList;
use crate::input::scenario::resolve::MultiKueueFields;
use crate::input::scenario::resolve::gates::Gate;
use crate::input::syntax::document::{Node, keys_of};
use crate::input::{Code, Diagnostic, quoted};
use crate::model::{AsStr, ClusterQueueSpec, Dispatcher, Object, ResourceId, Scenario};

/// The fields through which a ClusterQueue with no workloads still affects its cohort.
const SHARED_FIELDS: [&str; 6] = ["quota", "resourceGroups", "cohort", "cohortName", "stopPolicy", "fairSharing"];

impl Change {
    /// Fails for a key that the simulation never reads.
    pub fn check_modelled(&self) -> Result<(), Diagnostic> {
        let kind = self.key.object.as_ref().map(|&(kind, _)| kind);
        let is_modelled = match (kind, &self.key.words()[..]) {
            (None, ["description" | "version" | "compare" | "variants" | "$schema", ..]) => false,
            (None, ["kueue", "featureGates", gate]) => Gate::from_word(gate).is_some(),
            (None, ["kueue", "clientConnection", ..] | ["kueue", "controller", "groupKindConcurrency", ..]) => true,
            (None, ["kueue", "multiKueue", field, ..]) => keys_of::<MultiKueueFields>().contains(field),
            (None, ["kueue", section, ..]) => {
                SWITCHES.contains(section)
                    || ["resources", "featureGates", "apiVersion", "multiKueue"].contains(section)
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
            (Some(Kind::AdmissionCheck | Kind::MultiKueueCluster), _)
            | (_, ["spec", "concurrentAdmissionPolicy", ..]) => false,
            (Some(_), steps) => matches!(steps, ["spec" | "quota", ..]),
        };
        if is_modelled { Ok(()) } else { Err(self.has_no_effect("it is not modelled")) }
    }

    /// Fails for a key that affects no workload on any cluster that it names. `scenario` was resolved from `document`.
    pub fn check_used_in_fleet(&self, document: &Node, jobs: &JobList, scenario: &Scenario) -> Result<(), Diagnostic> {
        let workers = scenario.workers.values().zip(document.items_at("workers"));
        let named = workers.filter(|(worker, _)| self.is_for(Some(&worker.name)));
        let outcomes = named.map(|(worker, document)| self.check_used(document, jobs, &worker.scenario));
        outcomes.reduce(Result::or).unwrap_or_else(|| self.check_used(document, jobs, scenario))
    }

    fn check_used(&self, document: &Node, jobs: &JobList, scenario: &Scenario) -> Result<(), Diagnostic> {
        let is_incremental = scenario.settings.multikueue.dispatcher == Dispatcher::Incremental;
        let reason = match (&self.key.object, &self.key.words()[..]) {
            (None, ["kueue", "multiKueue", ..]) | (Some((Kind::MultiKueueConfig, _)), _)
                if scenario.workers.is_empty() =>
            {
                "this cluster has no `workers`"
            }
            (None, ["kueue", "multiKueue", "incrementalDispatcherConfig", ..]) if !is_incremental => {
                "the dispatcher is not the incremental one"
            }
            (None, ["defaults", field, ..]) if !takes_default(jobs, field) => "every workload has its own",
            (None, ["placement" | "headStart"]) | (Some(_), ["preemptionPolicy"])
                if scenario.clusters().all(|cluster| cluster.pools.is_empty()) =>
            {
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
                None if kind.is_priority_class() && !has_class(&Identity::new(*kind, name), document, jobs) => {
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
        let error = error.code(if &*self.name == "defaults.runtime" { Code::RunTime } else { Code::NoEffect });
        if self.must_matter { error.help("its values would read as a tie, so vary another key") } else { error }
    }
}

/// Whether a workload of an assembled scenario names that priority class.
pub fn is_class_used(class: &Identity, document: &Node, jobs: &JobList) -> bool {
    let means = |name: &Option<String>| {
        name.iter().flat_map(|name| Identity::priority_classes(name)).any(|each| each == *class)
    };
    let defaults = document.read_at("defaults").ok().flatten().map(Cow::Owned);
    let mut all = jobs.listed().chain(jobs.templates()).chain(defaults);
    all.any(|job| means(&job.priority_class) || class.kind == Kind::PriorityClass && means(&job.pod_priority_class))
}

/// Whether a workload names the class, or gets it as the cluster's default.
fn has_class(class: &Identity, document: &Node, jobs: &JobList) -> bool {
    let is_default = |object: &Node| {
        object.text_at("metadata.name") == Some(&class.name) && object.read_at("globalDefault") == Ok(Some(true))
    };
    let is_default_of_jobs = *class == Identity::new(Kind::WorkloadPriorityClass, DEFAULT_CLASS)
        && is_on_in(document, Gate::WorkloadPriorityClassDefaulting.word());
    is_default_of_jobs || is_class_used(class, document, jobs) || document.items_at("manifests").iter().any(is_default)
}

/// Whether some workload leaves `field` out, and so takes it from `defaults`.
fn takes_default(jobs: &JobList, field: &str) -> bool {
    let lacks = |job: Cow<WorkloadFields>| match (field, &job.pod_sets) {
        ("priority" | "priorityClass", _) => job.priority.is_none() && job.priority_class.is_none(),
        ("podSets", _) => !["podSets", "pods", "requests"].iter().any(|key| job.has(key)),
        ("pods" | "requests", Some(sets)) => sets.iter().any(|set| !set.has(field)),
        _ => !job.has(field),
    };
    jobs.listed().any(lacks)
        || match field {
            "submit" | "observedStart" => false,
            "runtime" => jobs.trace.as_ref().is_some_and(|trace| trace.rows_without_runtime() > 0),
            _ => jobs.templates().any(lacks),
        }
}

fn cluster_queues(scenario: &Scenario) -> impl Iterator<Item = (&str, &ClusterQueueSpec)> {
    scenario.all_objects().filter_map(|object| match object {
        Object::ClusterQueue(id, spec) => Some((scenario.names.cluster_queues[*id].as_str(), spec)),
        _ => None,
    })
}

fn is_check_needed(scenario: &Scenario, name: &str) -> bool {
    scenario.names.checks.iter().any(|(check, each)| each == name && scenario.needs_check(check))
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
