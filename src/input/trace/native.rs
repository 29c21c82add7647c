//! Writes the native CSV. Reading it back gives the same workloads.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde_json::Value as Json;

use super::target::{CellKind, ColumnTarget, FIELDS};
use super::window::EPOCH_FROM;
use crate::input::Trace;
use crate::input::fields::workload::WorkloadFields;
use crate::input::syntax::quantity::Quantity;
use crate::model::{Duration, SharedSort, Table, Time};
use crate::text::cell;

/// The cells of the fields that are set, by column.
pub(super) fn cells(fields: &WorkloadFields) -> impl Iterator<Item = (String, String)> + use<> {
    let Ok(Json::Object(values)) = serde_json::to_value(fields) else { unreachable!("fields are a map") };
    let cell = |(key, value): (String, Json)| match value {
        Json::String(text) if FIELDS.contains(&(&key, CellKind::Text)) => (key, cell::guard(&text).into_owned()),
        Json::String(text) => (key, text),
        other => (key, serde_json::to_string(&other).unwrap_or_default()),
    };
    values.into_iter().map(cell)
}

/// As [`cells`], with a column for each resource whose name can head one.
fn spread_cells(fields: &WorkloadFields) -> BTreeMap<String, String> {
    let mut cells: BTreeMap<_, _> = cells(fields).collect();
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
    // A dump has about a template a job, so each keeps only its cells, in one buffer, and their columns' numbers.
    let mut columns = IndexSet::<String, FxBuildHasher>::default();
    let pack = |fields: &Arc<WorkloadFields>| {
        let cells = spread_cells(fields);
        let (text, mut start) = (cells.values().map(String::as_str).collect::<Vec<_>>().concat(), 0);
        let place = |(name, cell): (String, String)| {
            start += cell.len() as u32;
            (columns.insert_full(name).0 as u32, start - cell.len() as u32..start)
        };
        (text, cells.into_iter().map(place).collect::<Vec<_>>())
    };
    let templates: Table<_, _> = trace.templates().values().map(pack).collect();
    let mut shared: Vec<&str> = columns.iter().map(String::as_str).collect();
    let rank = |name: &str| FIELDS.iter().position(|&(field, _)| field == name);
    shared.shared_sort();
    shared.retain(|&name| name != "runtime");
    shared.shared_sort_by_key(|name| rank(name).or(rank("requests")));

    let has_starts = trace.rows.iter().any(|row| row.observed_start.is_some());
    let has_uids = (0..trace.rows.len()).any(|index| trace.uid(index).is_some());
    let last =
        [("observedStart", has_starts), ("uid", has_uids)].into_iter().filter_map(|(name, has)| has.then_some(name));

    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(["name", "submit", "runtime"].into_iter().chain(shared.iter().copied()).chain(last))?;
    let runtime = columns.get_index_of("runtime");
    let shared: Vec<_> = shared.iter().map(|&name| columns.get_index_of(name)).collect();
    for (index, row) in trace.rows.iter().enumerate() {
        let (text, places) = &templates[row.template];
        let of_template = |column: Option<usize>| {
            let place = places.iter().find(|(each, _)| Some(*each as usize) == column);
            place.map_or("", |(_, range)| &text[range.start as usize..range.end as usize])
        };
        let own = [
            cell::guard(trace.name(index)).into_owned(),
            instant(row.submit),
            row.runtime.map_or_else(|| of_template(runtime).to_owned(), seconds),
        ];
        let start = has_starts.then(|| row.observed_start.map(instant).unwrap_or_default());
        let uid = has_uids.then(|| cell::guard(trace.uid(index).unwrap_or_default()));
        let cells = own.iter().map(String::as_str).chain(shared.iter().map(|&column| of_template(column)));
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
    match span.0 {
        _ if span == Duration::NEVER => span.to_string(),
        // Printing a whole number costs a tenth of printing a float.
        millis @ 0..1_000_000_000_000_000 if millis % 1000 == 0 => itoa::Buffer::new().format(millis / 1000).into(),
        _ => span.seconds().to_string(),
    }
}

/// A time in seconds. A time after `EPOCH_FROM` gets the unit `s`, or it would read back as a date.
pub(super) fn instant(time: Time) -> String {
    seconds(time - Time::ZERO) + if time > EPOCH_FROM { "s" } else { "" }
}
