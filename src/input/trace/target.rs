//! Lists the workload fields and resources that a trace's column can give.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use super::table::same_name;
use crate::input::Diagnostic;
use crate::input::syntax::document::refused;
use crate::input::syntax::suggest;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnTarget {
    Own(RowField),
    /// A workload field that many jobs share.
    Field(&'static str, CellKind),
    Resource(String),
}

/// A field that differs from job to job, and so is not part of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowField {
    Name,
    Submit,
    Runtime,
    ObservedStart,
    Uid,
    /// From submit to start: another way to give `observedStart`.
    Wait,
    /// When the job ended: with its start, another way to give `runtime`.
    End,
}

/// How a field's cell is read, unless it holds JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CellKind {
    Text,
    Number,
    /// `true` or `false`.
    Flag,
    Duration,
    Json,
}

pub const OWN: [(&str, RowField); 7] = [
    ("name", RowField::Name),
    ("submit", RowField::Submit),
    ("runtime", RowField::Runtime),
    ("observedStart", RowField::ObservedStart),
    ("uid", RowField::Uid),
    ("wait", RowField::Wait),
    ("end", RowField::End),
];

/// The fields that jobs share through a template, in the order of a native trace's columns.
pub const FIELDS: [(&str, CellKind); 36] = [
    ("namespace", CellKind::Text),
    ("queue", CellKind::Text),
    ("cluster", CellKind::Text),
    ("priority", CellKind::Number),
    ("priorityClass", CellKind::Text),
    ("pods", CellKind::Number),
    ("minPods", CellKind::Number),
    ("requests", CellKind::Json),
    ("resourceClaims", CellKind::Json),
    ("nodeSelector", CellKind::Json),
    ("nodeAffinity", CellKind::Json),
    ("tolerations", CellKind::Json),
    ("podSets", CellKind::Json),
    ("checkpoint", CellKind::Duration),
    ("startup", CellKind::Duration),
    ("startupPer", CellKind::Text),
    ("startFailureRate", CellKind::Number),
    ("brokenRate", CellKind::Number),
    ("termination", CellKind::Duration),
    ("quotaRelease", CellKind::Duration),
    ("resubmit", CellKind::Duration),
    ("maxExecutionTime", CellKind::Duration),
    ("checks", CellKind::Json),
    ("topologyRequest", CellKind::Json),
    ("slowdown", CellKind::Json),
    ("fromAdmission", CellKind::Text),
    ("completions", CellKind::Number),
    ("reclaimablePods", CellKind::Json),
    ("backoffLimit", CellKind::Number),
    ("activeDeadline", CellKind::Duration),
    ("podPriorityClass", CellKind::Text),
    ("podPriority", CellKind::Number),
    ("podsReadyTimeout", CellKind::Duration),
    ("recoveryTimeout", CellKind::Duration),
    ("elastic", CellKind::Flag),
    ("resizes", CellKind::Json),
];

const PLAIN_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

impl ColumnTarget {
    pub const SUBMIT: ColumnTarget = ColumnTarget::Own(RowField::Submit);

    /// The target of that name, however it is spelled.
    pub fn named(name: &str) -> Option<ColumnTarget> {
        let own = OWN.iter().find(|(each, _)| same_name(each, name)).map(|&(_, own)| ColumnTarget::Own(own));
        own.or_else(|| {
            FIELDS.iter().find(|(each, _)| same_name(each, name)).map(|&(key, kind)| ColumnTarget::Field(key, kind))
        })
        .or_else(|| resource_named(name).map(ColumnTarget::Resource))
    }

    /// What a native trace's column gives. `wait` and `end` are not workload fields, so only a mapping names them.
    pub fn of_column(name: &str) -> Option<ColumnTarget> {
        ColumnTarget::named(name).filter(|target| !matches!(target, ColumnTarget::Own(RowField::Wait | RowField::End)))
    }

    pub fn name(&self) -> &str {
        match self {
            ColumnTarget::Own(own) => OWN[*own as usize].0,
            ColumnTarget::Field(name, _) => name,
            ColumnTarget::Resource(name) => name,
        }
    }

    pub fn is_size(&self) -> bool {
        matches!(self, ColumnTarget::Resource(_) | ColumnTarget::Field("requests" | "podSets", _))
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
    let is_valid = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|each| each.is_ascii_alphanumeric() || "./-_".contains(each));
    // A domain is in lower case, so one that is not shows that the whole header has had its case changed.
    is_valid.then(|| if domain.contains(char::is_uppercase) { name.to_lowercase() } else { name.to_owned() })
}

impl FromStr for ColumnTarget {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<ColumnTarget, Diagnostic> {
        ColumnTarget::named(name).ok_or_else(|| suggest::unknown("field or resource", name, ColumnTarget::names()))
    }
}

impl<'de> Deserialize<'de> for ColumnTarget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<ColumnTarget, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(refused)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::fields::workload::WorkloadFields;

    #[test]
    fn every_workload_field_can_be_a_column() {
        let schema = schemars::schema_for!(WorkloadFields);
        for field in schema.get("properties").unwrap().as_object().unwrap().keys() {
            // `submitAfter` is a step of a scenario's script, and a trace has no script.
            let column = Some(field.as_str()).filter(|&field| field != "submitAfter");
            assert_eq!(ColumnTarget::of_column(field).as_ref().map(ColumnTarget::name), column);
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
