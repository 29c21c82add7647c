//! What a column can give.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use super::table::same_name;
use crate::input::values::refused;
use crate::input::{InputError, suggest};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Own(Own),
    /// A workload field that many jobs share.
    Field(&'static str, Kind),
    Resource(String),
}

/// What differs from job to job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Own {
    Name,
    Submit,
    Runtime,
    ObservedStart,
    Uid,
    /// From submit to start: another way to give `observedStart`.
    Wait,
    /// When it ended: with its start, another way to give `runtime`.
    End,
}

/// How a field's cell is read, unless it holds JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Text,
    Number,
    Duration,
    Json,
}

pub const OWN: [(&str, Own); 7] = [
    ("name", Own::Name),
    ("submit", Own::Submit),
    ("runtime", Own::Runtime),
    ("observedStart", Own::ObservedStart),
    ("uid", Own::Uid),
    ("wait", Own::Wait),
    ("end", Own::End),
];

/// In the order of a native trace's columns.
pub const FIELDS: [(&str, Kind); 30] = [
    ("namespace", Kind::Text),
    ("queue", Kind::Text),
    ("priority", Kind::Number),
    ("priorityClass", Kind::Text),
    ("pods", Kind::Number),
    ("minPods", Kind::Number),
    ("requests", Kind::Json),
    ("nodeSelector", Kind::Json),
    ("nodeAffinity", Kind::Json),
    ("tolerations", Kind::Json),
    ("podSets", Kind::Json),
    ("checkpoint", Kind::Duration),
    ("startup", Kind::Duration),
    ("startupPer", Kind::Text),
    ("startFailureRate", Kind::Number),
    ("brokenRate", Kind::Number),
    ("termination", Kind::Duration),
    ("quotaRelease", Kind::Duration),
    ("resubmit", Kind::Duration),
    ("maxExecutionTime", Kind::Duration),
    ("checks", Kind::Json),
    ("topologyRequest", Kind::Json),
    ("slowdown", Kind::Json),
    ("fromAdmission", Kind::Text),
    ("completions", Kind::Number),
    ("reclaimablePods", Kind::Json),
    ("backoffLimit", Kind::Number),
    ("activeDeadline", Kind::Duration),
    ("podPriorityClass", Kind::Text),
    ("podPriority", Kind::Number),
];

const PLAIN_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

impl Target {
    pub const SUBMIT: Target = Target::Own(Own::Submit);

    /// The target of that name, however it is spelled.
    pub fn named(name: &str) -> Option<Target> {
        let own = OWN.iter().find(|(each, _)| same_name(each, name)).map(|&(_, own)| Target::Own(own));
        own.or_else(|| {
            FIELDS.iter().find(|(each, _)| same_name(each, name)).map(|&(key, kind)| Target::Field(key, kind))
        })
        .or_else(|| resource_named(name).map(Target::Resource))
    }

    /// What a native trace's column gives. `wait` and `end` are not workload fields, so only a mapping names them.
    pub fn of_column(name: &str) -> Option<Target> {
        Target::named(name).filter(|target| !matches!(target, Target::Own(Own::Wait | Own::End)))
    }

    pub fn name(&self) -> &str {
        match self {
            Target::Own(own) => OWN[*own as usize].0,
            Target::Field(name, _) => name,
            Target::Resource(name) => name,
        }
    }

    pub fn is_size(&self) -> bool {
        matches!(self, Target::Resource(_) | Target::Field("requests" | "podSets", _))
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        let resources = PLAIN_RESOURCES.into_iter().chain(["nvidia.com/gpu"]);
        OWN.iter().map(|own| own.0).chain(resources).chain(FIELDS.iter().map(|field| field.0))
    }
}

fn resource_named(name: &str) -> Option<String> {
    if let Some(plain) = PLAIN_RESOURCES.iter().find(|each| same_name(each, name)) {
        return Some((*plain).to_owned());
    }
    let (domain, _) = name.split_once('/').or_else(|| name.starts_with("hugepages-").then_some(("", "")))?;
    let sound = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || "./-_".contains(each));
    // A domain is in lower case, so one that is not shows that the whole header has had its case changed.
    sound.then(|| if domain.contains(char::is_uppercase) { name.to_lowercase() } else { name.to_owned() })
}

impl FromStr for Target {
    type Err = InputError;

    fn from_str(name: &str) -> Result<Target, InputError> {
        Target::named(name).ok_or_else(|| suggest::unknown("field or resource", name, Target::names()))
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Target, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(refused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::workload::WorkloadFields;

    #[test]
    fn every_workload_field_can_be_a_column() {
        let schema = schemars::schema_for!(WorkloadFields);
        for field in schema.get("properties").unwrap().as_object().unwrap().keys() {
            // This one is a step of a scenario's script, which a trace has none of.
            let column = Some(field.as_str()).filter(|&field| field != "submitAfter");
            assert_eq!(Target::of_column(field).as_ref().map(Target::name), column);
        }
    }

    #[test]
    fn a_resource_keeps_its_capitals_unless_the_header_is_in_capitals() {
        let names = ["NVIDIA.COM/GPU", "nvidia.com/A100", "Memory", "cost / hour"].map(resource_named);
        assert_eq!(
            names.each_ref().map(Option::as_deref),
            [Some("nvidia.com/gpu"), Some("nvidia.com/A100"), Some("memory"), None]
        );
    }
}
