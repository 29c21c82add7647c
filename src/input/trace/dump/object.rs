//! The parts of a Workload that a replay needs, in v1beta1 and v1beta2 alike. The rest is never stored.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};

use crate::input::topology_request::TopologyRequestFields;
use crate::input::trace::pod::PodSpec;
use crate::input::trace::spelling::iso_date;
use crate::input::values::refused;
use crate::input::{InputError, quoted};
use crate::model::Time;

/// A Workload, a list of them, or an object of another kind.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a, Item: Deserialize<'de>"))]
pub struct Object<'a, Item> {
    #[serde(default)]
    pub kind: String,
    #[serde(default)]
    pub metadata: Metadata<'a>,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
    /// Each is cut down to an `Item` as soon as it is read.
    #[serde(default)]
    pub items: Vec<Item>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    /// Borrowed where it can be, since its place in the text gives the Workload's line.
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub namespace: Option<String>,
    pub uid: String,
    pub creation_timestamp: Option<Stamp>,
    pub owner_references: Vec<Owner>,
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
    pub pod_sets: Vec<PodSet>,
    pub queue_name: Option<String>,
    pub priority: Option<i32>,
    pub priority_class_ref: Option<Owner>,
    /// v1beta1 has these two in its place.
    pub priority_class_name: String,
    pub priority_class_source: String,
    pub active: Option<bool>,
    pub maximum_execution_time_seconds: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSet {
    pub name: Option<String>,
    pub count: Option<u32>,
    pub min_count: Option<u32>,
    pub template: Template,
    pub topology_request: TopologyRequestFields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Template {
    pub spec: PodSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub conditions: Vec<Condition>,
    pub requeue_state: RequeueState,
    pub reclaimable_pods: Vec<ReclaimablePod>,
    pub scheduling_stats: SchedulingStats,
    /// v1beta1 has the misspelt key.
    #[serde(alias = "accumulatedPastExexcutionTimeSeconds")]
    pub accumulated_past_execution_time_seconds: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub last_transition_time: Option<Stamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RequeueState {
    pub count: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SchedulingStats {
    pub evictions: Vec<Evictions>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evictions {
    pub reason: String,
    pub underlying_cause: String,
    pub count: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReclaimablePod {
    pub name: String,
    pub count: u32,
}

#[derive(Clone, Copy)]
pub struct Stamp(pub Time);

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Stamp, D::Error> {
        let text = String::deserialize(deserializer)?;
        let no_time =
            || InputError::new(format!("{} is not a timestamp", quoted(&text))).fix("write it as 2024-01-31T14:05:00Z");
        iso_date(text.trim()).map(Stamp).ok_or_else(|| refused(no_time()))
    }
}

impl Spec {
    /// As `KIND/NAME`.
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
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    /// Since when the condition has held, and why.
    pub fn since(&self, kind: &str) -> Option<(Time, &str)> {
        let condition = self.condition(kind).filter(|condition| condition.status.eq_ignore_ascii_case("true"))?;
        Some((condition.last_transition_time?.0, &condition.reason))
    }
}
