//! Writes the native CSV. Reading it back gives the same workloads.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::Value as Json;

use super::target::{CellKind, ColumnTarget, FIELDS};
use super::window::EPOCH_FROM;
use crate::input::Trace;
use crate::input::fields::workload::WorkloadFields;
use crate::input::syntax::quantity::Quantity;
use crate::model::{Duration, SharedSort, Table, Time};
use crate::text::cell;

/// The cells of the fields that are set, by column.
pub(super) fn cells(fields: &WorkloadFields) -> BTreeMap<String, String> {
    let Ok(Json::Object(values)) = serde_json::to_value(fields) else { unreachable!("fields are a map") };
    let cell = |(key, value): (String, Json)| match value {
        Json::String(text) if FIELDS.contains(&(&key, CellKind::Text)) => (key, cell::guard(&text).into_owned()),
        Json::String(text) => (key, text),
        other => (key, other.to_string()),
    };
    values.into_iter().map(cell).collect()
}

/// As [`cells`], with a column for each resource whose name can head one.
fn spread_cells(fields: &WorkloadFields) -> BTreeMap<String, String> {
    let mut cells = cells(fields);
    // A zero in a column reads back as no request, which gets no flavor.
    let can_head = |(name, &amount): (&String, &Quantity)| {
        amount > Quantity::ZERO && ColumnTarget::of_column(name) == Some(ColumnTarget::Resource(name.clone()))
    };
    if let Some(requests) = fields.requests.as_ref().filter(|all| !all.is_empty() && all.iter().all(can_head)) {
        cells.remove("requests");
        cells.extend(requests.iter().map(|(name, amount)| (name.clone(), amount.to_string())));
    }
    cells
}

pub fn write(trace: &Trace, out: &mut dyn Write) -> io::Result<()> {
    let templates: Table<_, _> = trace.templates().values().map(|fields| spread_cells(fields)).collect();
    let mut shared: Vec<&str> = templates.values().flat_map(BTreeMap::keys).map(String::as_str).collect();
    let rank = |name: &str| FIELDS.iter().position(|&(field, _)| field == name);
    shared.shared_sort();
    shared.dedup();
    shared.retain(|&name| name != "runtime");
    shared.shared_sort_by_key(|name| rank(name).or(rank("requests")));

    let has_starts = trace.rows.iter().any(|row| row.observed_start.is_some());
    let has_uids = (0..trace.rows.len()).any(|index| trace.uid(index).is_some());
    let last =
        [("observedStart", has_starts), ("uid", has_uids)].into_iter().filter_map(|(name, has)| has.then_some(name));

    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(["name", "submit", "runtime"].into_iter().chain(shared.iter().copied()).chain(last))?;
    for (index, row) in trace.rows.iter().enumerate() {
        let template = &templates[row.template];
        let of_template = |name: &str| template.get(name).map_or("", String::as_str);
        let own = [
            cell::guard(trace.name(index)).into_owned(),
            instant(row.submit),
            row.runtime.map_or_else(|| of_template("runtime").to_owned(), seconds),
        ];
        let start = has_starts.then(|| row.observed_start.map(instant).unwrap_or_default());
        let uid = has_uids.then(|| cell::guard(trace.uid(index).unwrap_or_default()));
        let cells = own.iter().map(String::as_str).chain(shared.iter().map(|name| of_template(name)));
        csv.write_record(cells.chain(start.as_deref()).chain(uid.as_deref())).map_err(io_error)?;
    }
    csv.flush()
}

/// Converts a CSV error and keeps its I/O kind, which distinguishes a closed pipe from a full disk.
pub(super) fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// A duration as a bare number of seconds, with no more decimals than it needs.
pub(super) fn seconds(span: Duration) -> String {
    if span == Duration::NEVER { span.to_string() } else { span.seconds().to_string() }
}

/// A time in seconds. A time after `EPOCH_FROM` gets the unit `s`, or it would read back as a date.
pub(super) fn instant(time: Time) -> String {
    seconds(time - Time::ZERO) + if time > EPOCH_FROM { "s" } else { "" }
}
