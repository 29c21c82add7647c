//! Deserializes the parts of a Workload that a replay needs, from v1beta1 or v1beta2. The rest is never stored.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;

use super::list::ObjectList;
use super::merge::ListedObject;
use super::status::{StatusTime, WorkloadStatus, or_nothing};
use crate::input::fields::job_kinds::KINDS;
use crate::input::fields::pod::PodSpec;
use crate::input::fields::timeouts::JobTimeouts;
use crate::input::fields::topology_request::TopologyRequestFields;

/// By pod set, the node of each pod.
pub type PodNodes = BTreeMap<String, Vec<String>>;

/// A Workload, a list of them, a watch event, or an object of another kind.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct DumpedObject<'a> {
    #[serde(default)]
    pub kind: String,
    #[serde(default)]
    pub metadata: Metadata<'a>,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default, deserialize_with = "or_nothing")]
    pub status: WorkloadStatus,
    /// The items of a list. Each is reduced to a `ListedObject` as soon as it is read.
    #[serde(default)]
    pub items: ObjectList<'a>,
    /// The type of a watch event, whose Workload is in `object`.
    #[serde(default)]
    pub r#type: String,
    pub object: Option<Box<ListedObject<'a>>>,
    /// `snapshot` adds `at` (the time), `missing` (the UIDs that are gone) and `nodes` (the pods' nodes, by UID).
    pub at: Option<StatusTime>,
    #[serde(default)]
    pub missing: Vec<String>,
    #[serde(default, rename = "podNodes")]
    pub nodes: BTreeMap<String, PodNodes>,
    /// `snapshot` adds `serving` (the UIDs whose pods show that they run until deleted) and `is_kueue_down` (whether
    /// Kueue had no ready replica).
    #[serde(default)]
    pub serving: Vec<String>,
    #[serde(default, rename = "kueueDown")]
    pub is_kueue_down: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    /// Borrowed where it can be, since its place in the text gives the Workload's line.
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub deletion_timestamp: Option<StatusTime>,
    pub creation_timestamp: Option<StatusTime>,
    pub owner_references: Vec<Owner>,
    pub annotations: Option<Annotations>,
    pub labels: Option<Labels>,
}

#[derive(Deserialize)]
pub struct Labels {
    /// Set on each copy that a MultiKueue manager makes.
    #[serde(rename = "kueue.x-k8s.io/multikueue-origin")]
    pub origin: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Annotations {
    #[serde(rename = "kueue.x-k8s.io/admission-gated-by")]
    gated_by: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/pod-group-serving")]
    serving: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/wait-for-pods-ready")]
    timeouts: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/elastic-job")]
    pub elastic: Option<String>,
    #[serde(rename = "kueue.x-k8s.io/workload-slice-replacement-for")]
    pub replaces: Option<String>,
}

impl Metadata<'_> {
    /// Kueue's controller passes over an annotation that it cannot read.
    pub fn timeouts(&self) -> Option<JobTimeouts> {
        JobTimeouts::parse(self.annotations.as_ref()?.timeouts.as_ref()?)
    }

    pub fn has_admission_gate(&self) -> bool {
        self.annotations.as_ref().and_then(|each| each.gated_by.as_ref()).is_some_and(|gates| !gates.is_empty())
    }

    /// Whether the Workload runs until it is deleted. The Workload of a Deployment's pod is owned by the pod, so only
    /// the restart policy shows this. Any other owner, such as a RayJob, ends pods that always restart.
    pub fn serves(&self, spec: &Spec) -> bool {
        let kinds = || self.owner_references.iter().map(|owner| owner.kind.as_str());
        let templates = || spec.pod_sets.iter().map(|set| &set.template);
        let of_pods = templates().filter_map(|template| template.metadata.as_ref()?.annotations.as_ref());
        kinds().any(|name| KINDS.iter().any(|kind| kind.serves && kind.name == name))
            || self.annotations.iter().chain(of_pods).any(|each| each.serving.as_deref() == Some("true"))
            || kinds().all(|name| name == "Pod")
                && templates().any(|template| template.spec.restart_policy.as_deref() == Some("Always"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub pod_sets: Vec<DumpedPodSet>,
    pub queue_name: Option<String>,
    pub priority: Option<i32>,
    pub priority_class_ref: Option<Owner>,
    /// v1beta1 has this field and `priority_class_source` in place of `priority_class_ref`.
    pub priority_class_name: String,
    pub priority_class_source: String,
    pub active: Option<bool>,
    pub maximum_execution_time_seconds: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DumpedPodSet {
    pub name: Option<String>,
    pub count: Option<u32>,
    pub min_count: Option<u32>,
    pub template: PodTemplate,
    pub topology_request: TopologyRequestFields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodTemplate {
    metadata: Option<TemplateMetadata>,
    pub spec: PodSpec,
}

#[derive(Deserialize)]
struct TemplateMetadata {
    annotations: Option<Annotations>,
}

impl Spec {
    /// The Workload's priority class, as `KIND/NAME`.
    pub fn priority_class(&self) -> Option<String> {
        let (kind, name) = match &self.priority_class_ref {
            Some(class) => (&*class.kind, &class.name),
            None if self.priority_class_source.starts_with("kueue") => {
                ("WorkloadPriorityClass", &self.priority_class_name)
            }
            None => ("PriorityClass", &self.priority_class_name),
        };
        (!name.is_empty()).then(|| format!("{kind}/{name}"))
    }

    /// The first PriorityClass that the pod templates name, unless it is the Workload's own class.
    pub fn pod_priority_class(&self) -> Option<String> {
        let mut named = self.pod_sets.iter().filter_map(|set| set.template.spec.priority_class_name.as_ref());
        let name = named.find(|name| !name.is_empty())?;
        (self.priority_class() != Some(format!("PriorityClass/{name}"))).then(|| name.clone())
    }
}
