//! Defines the scenario's `trace` setting.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::spelling::{DateOrder, Decimal};
use super::target::ColumnTarget;
use crate::input::fields::workload::Requests;
use crate::input::syntax::document::from_node;
use crate::input::syntax::values::OneOrMore;

/// A path, or the settings in full.
pub type TraceSpec = ShortOrLong<TraceSettings>;

/// A job history, and how to read it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[cfg_attr(test, schemars(rename = "Trace"))]
pub struct TraceSettings {
    /// A file, gzipped or not; a folder; or a list of such.
    pub path: OneOrMore<String>,
    /// Detected when left out.
    pub format: Option<Format>,
    /// By workload field or resource, the column that gives it; `off` leaves it unread.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, ShortOrLong<Mapping>>"))]
    pub columns: BTreeMap<ColumnTarget, ShortOrLong<Mapping>>,
    /// Amounts are job totals: each job becomes the fewest equal pods no larger than this.
    pub pod_size: Option<Requests>,
    /// The names of the columns, for a file that has no header.
    pub header: Option<OneOrMore<String>>,
    /// The decimal mark, where the file does not show it.
    pub decimal: Option<Decimal>,
    /// How to read 01/02/2024, where the file does not show it.
    pub date_order: Option<DateOrder>,
    /// Keeps the jobs submitted at or after this date, or this long after time zero.
    pub from: Option<DateOrDuration>,
    /// Keeps the jobs submitted before this date, or before this long after time zero.
    pub to: Option<DateOrDuration>,
    /// Keeps the jobs of these queues.
    pub queues: Option<OneOrMore<String>>,
    /// Moves time zero to the first job that is kept.
    #[serde(default)]
    pub start_at_zero: bool,
    /// Jobs arrive this many times as fast.
    pub load: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// The native CSV, or any other with `columns`.
    Csv,
    /// One JSON object per job.
    Jsonl,
    /// The Standard Workload Format.
    Swf,
    /// The output of Slurm's sacct.
    Sacct,
    /// The output of `kubectl get workloads`, in JSON or YAML.
    Workloads,
    /// A generator file of Kueue's scheduler benchmark.
    Generator,
    /// Microsoft's Philly trace, as a CSV.
    Philly,
    /// A pod list of Alibaba's GPU trace of 2023.
    Alibaba,
    /// The task table of Alibaba's GPU trace of 2020.
    Alibaba2020,
    /// Alibaba's trace of recommendation models (DLRM) of 2025.
    Alibaba2025,
    /// The jobs of Alibaba's spot GPU trace of 2026.
    Alibaba2026,
    /// A job log of SenseTime's Helios.
    Helios,
    /// A job log of Acme: Seren or Kalos.
    Acme,
    /// The Slurm log of MIT Supercloud.
    Supercloud,
}

/// A date or a duration; only the trace can tell how a date is spelled.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct DateOrDuration(#[cfg_attr(test, schemars(extend("type" = ["string", "number"])))] pub String);

/// Where a field's values come from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    /// Its name, or its number counted from 1. Left out, it is the column that the field has anyway.
    pub column: Option<String>,
    /// Of bare numbers: `ms`, `m`, `h` or `d` for a time, or a quantity's suffix such as `m` or `Mi`. It may have a
    /// number before it, as in `10m`.
    pub unit: Option<String>,
    /// Whether an amount is each pod's or the whole job's.
    pub per: Option<Per>,
    /// Replaces values.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "BTreeMap<String, serde_json::Value>"))]
    pub map: BTreeMap<String, String>,
    /// For an empty cell, and for a value that `map` does not list. With no `column` or `map`, for every job.
    #[cfg_attr(test, schemars(with = "Option<serde_json::Value>"))]
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Per {
    Pod,
    Job,
}

impl TraceSettings {
    /// The column names in `header`, which is a list, or one string such as sacct's `--format` takes.
    pub fn header_names(&self) -> Option<Vec<String>> {
        let names = self.header.as_ref()?.0.iter().flat_map(|names| names.split([',', '|']));
        Some(names.map(|name| name.trim().to_owned()).collect())
    }
}

impl From<&str> for TraceSettings {
    fn from(path: &str) -> TraceSettings {
        TraceSettings { path: OneOrMore(vec![path.to_owned()]), ..TraceSettings::default() }
    }
}

impl From<&str> for Mapping {
    fn from(column: &str) -> Mapping {
        Mapping { column: Some(column.to_owned()), ..Mapping::default() }
    }
}

/// A setting that is written as a map, or as just the value of its main key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShortOrLong<T>(pub T);

impl<T> Deref for ShortOrLong<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'de, T: DeserializeOwned + for<'a> From<&'a str>> Deserialize<'de> for ShortOrLong<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_node(deserializer, |node| match node.text() {
            Some(text) => Ok(ShortOrLong(text.into())),
            None if node.is_map() => T::deserialize(node).map(ShortOrLong),
            None => Err(node.mismatch("a name or a map")),
        })
    }
}
