//! Errors and warnings for a header that is not the native one. A column mapping is only proposed, never applied.

use super::Source;
use super::columns::ColumnLayout;
use super::jobs::Jobs;
use super::sample::FileSample;
use super::spec::{Mapping, ShortOrLong, TraceSettings};
use super::spelling::{DateOrder, Decimal};
use super::table::{Cells, same_name};
use super::target::{ColumnTarget, RowField};
use crate::input::{Diagnostic, Place, quoted};

/// What other logs call a field.
const SYNONYMS: [(&str, &[&str]); 8] = [
    (
        "submit",
        &[
            "submitTime",
            "submitted",
            "submittedAt",
            "submittedTime",
            "submissionTime",
            "arrival",
            "arrivalTime",
            "created",
            "createdAt",
            "creationTime",
            "timestamp",
            "timeSubmit",
        ],
    ),
    ("runtime", &["duration", "elapsed", "executionTime", "runSeconds", "runtimeSeconds"]),
    ("observedStart", &["start", "startTime", "started", "startedAt", "timeStart", "scheduledTime"]),
    ("end", &["end", "endTime", "ended", "endedAt", "finished", "finishedAt", "finishTime", "timeEnd", "deletionTime"]),
    ("nvidia.com/gpu", &["gpu", "gpus", "numGpu", "numGpus", "gpuNum", "gpuCount", "nGpus"]),
    ("cpu", &["cpus", "cores", "numCpus", "cpuNum", "numCpu", "nCpus", "cpusReq", "processors"]),
    ("memory", &["mem", "ram"]),
    ("queue", &["team", "localQueue", "queueName"]),
];

/// How a column's name spells the unit of a time, and of an amount.
const TIME_UNITS: [(&str, &[&str]); 5] = [
    ("ms", &["ms", "millis"]),
    ("s", &["s", "sec", "secs", "seconds"]),
    ("m", &["m", "min", "mins", "minutes"]),
    ("h", &["h", "hr", "hrs", "hours"]),
    ("d", &["d", "days"]),
];
const AMOUNT_UNITS: [(&str, &[&str]); 5] = [
    ("m", &["milli", "millicores"]),
    ("10m", &["%", "percent"]),
    ("Ki", &["kb", "kib"]),
    ("Mi", &["mb", "mib"]),
    ("Gi", &["gb", "gib"]),
];

struct Proposal<'a> {
    field: ColumnTarget,
    column: &'a str,
    unit: Option<&'static str>,
}

pub fn synonym_of(column: &str) -> Option<&'static str> {
    SYNONYMS.iter().find(|(_, others)| others.iter().any(|other| same_name(other, column))).map(|&(field, _)| field)
}

/// The field with that name or a synonym of it, allowing a typo of one letter.
fn field_named(name: &str) -> Option<ColumnTarget> {
    let is_typo =
        |field: &&str| name.len() > 4 && strsim::osa_distance(&name.to_lowercase(), &field.to_lowercase()) <= 1;
    ColumnTarget::named(synonym_of(name).or_else(|| ColumnTarget::names().find(is_typo)).unwrap_or(name))
}

/// Proposes a field for an unread column by its name. `Runtime (min)` and `runtime_min` suggest `runtime`, in minutes.
fn by_name(column: &str) -> Option<Proposal<'_>> {
    let bracketed = column.split_once(['(', '[']).map(|(name, unit)| (name.trim(), unit.trim_end_matches([')', ']'])));
    let with_unit = bracketed.or_else(|| column.rsplit_once(['_', ' ', '-'])).and_then(|(name, word)| {
        let field = field_named(name)?;
        let units = if field.is_size() { AMOUNT_UNITS } else { TIME_UNITS };
        let (unit, _) = units.into_iter().find(|(_, words)| words.iter().any(|each| same_name(each, word)))?;
        Some(Proposal { field, column, unit: Some(unit) })
    });
    with_unit.or_else(|| {
        Some(Proposal { field: field_named(bracketed.map_or(column, |(name, _)| name))?, column, unit: None })
    })
}

/// The proposal with a unit under which the sample's cells can be read, if there is one.
fn tried<'a>(proposal: Proposal<'a>, source: Source, sample: &FileSample) -> Option<Proposal<'a>> {
    let works = |unit: Option<&str>, decimal, date_order| {
        let mapping = Mapping { unit: unit.map(str::to_owned), ..proposal.column.into() };
        let columns = [(proposal.field.clone(), ShortOrLong(mapping))].into();
        let spec = TraceSettings { columns, decimal, date_order, ..TraceSettings::default() };
        let mut jobs =
            Jobs::new(Source { spec: &spec, ..source }, sample.header, ColumnLayout::default(), sample.table).ok()?;
        for row in &sample.rows {
            jobs.add(0, &row.iter().map(String::as_str).collect::<Cells>()).ok()?;
        }
        // A start or an end cannot be converted without a submit time, so `finish` is not tried for them.
        let is_on_its_own = !matches!(proposal.field, ColumnTarget::Own(RowField::ObservedStart | RowField::End));
        (!is_on_its_own || sample.rows.is_empty() || jobs.finish().is_ok()).then_some(())
    };
    let is_instant =
        matches!(proposal.field, ColumnTarget::Own(RowField::Submit | RowField::ObservedStart | RowField::End));
    let others = ["ms", "us", "ns"].into_iter().filter(|_| is_instant && proposal.unit.is_none()).map(Some);
    // Also try a fixed style: an ambiguous number or date is reported later, when the file is read.
    let styles = [(source.spec.decimal, source.spec.date_order), (Some(Decimal::Point), Some(DateOrder::DayFirst))];
    let mut units = [proposal.unit].into_iter().chain(others);
    let unit = units.find(|&unit| styles.iter().any(|&(decimal, order)| works(unit, decimal, order).is_some()))?;
    Some(Proposal { unit, ..proposal })
}

/// Refuses a header whose submit times, run times or sizes would go unread; warns of other unread columns.
pub fn review(
    source: Source,
    jobs: &Jobs,
    sample: &FileSample,
    place: &Place,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let (header, is_mapped) = (sample.header, !source.spec.columns.is_empty());
    let is_read = |index| jobs.columns().any(|column| column.index == Some(index));
    // A column with a field's name that goes unread has had a warning of its own, or is turned off.
    let unread = (0..header.len()).filter(|&index| !is_read(index)).map(|index| &*header[index]);
    let unread: Vec<&str> = unread.filter(|column| ColumnTarget::of_column(column).is_none()).collect();
    let mut proposed: Vec<Proposal> = Vec::new();
    for proposal in unread.iter().filter_map(|&column| by_name(column)) {
        let mut taken = jobs.columns().map(|read| &read.target).chain(proposed.iter().map(|each| &each.field));
        if !taken.any(|field| *field == proposal.field) {
            proposed.extend(tried(proposal, source, sample));
        }
    }
    let is_proposed = |test: fn(&ColumnTarget) -> bool| proposed.iter().any(|each| test(&each.field));
    let needs = [
        ("`submit`", jobs.has(RowField::Submit), is_proposed(|field| *field == ColumnTarget::SUBMIT)),
        (
            "`runtime`",
            jobs.has_runtime(),
            is_proposed(|field| matches!(field, ColumnTarget::Own(RowField::Runtime | RowField::End))),
        ),
        ("a resource", jobs.has_size(), is_proposed(ColumnTarget::is_size)),
    ];
    let missing: Vec<&str> = needs.iter().filter(|(_, has, _)| !has).map(|&(name, ..)| name).collect();
    let is_hidden = needs.iter().any(|&(_, has, is_proposed)| !has && is_proposed);
    let has_no_times = !jobs.has(RowField::Submit) && !jobs.has_runtime() && !unread.is_empty();
    let gives = |own| jobs.has(own) || proposed.iter().any(|each| each.field == ColumnTarget::Own(own));
    let gives_start = gives(RowField::ObservedStart) || gives(RowField::Wait);
    let has_spare_columns = unread.len() > proposed.len();
    let to_fill = [
        ("submit", !gives(RowField::Submit) && (gives_start || proposed.is_empty())),
        ("runtime", !(gives(RowField::Runtime) || gives(RowField::End) && gives_start)),
        ("cpu", !jobs.has_size() && !is_proposed(ColumnTarget::is_size) && (has_spare_columns || proposed.is_empty())),
    ];
    let to_fill: Vec<&str> = to_fill.into_iter().filter_map(|(field, is_open)| is_open.then_some(field)).collect();
    if !is_mapped && (is_hidden || has_no_times) {
        let message = format!("no column gives {}; the columns are {}", missing.join(" or "), listed(header));
        return Err(place.error(message).help(how_to_map(&proposed, &to_fill)));
    }
    let worth_telling = !unread.is_empty() && (!is_mapped || is_hidden);
    Ok(worth_telling.then(|| {
        let warning = place.warning(format!("these columns are not read: {}", listed(&unread)));
        if proposed.is_empty() { warning } else { warning.help(how_to_map(&proposed, &[])) }
    }))
}

fn listed(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 20;
    let shown: Vec<String> = names.iter().take(MOST).map(|name| quoted(name.as_ref())).collect();
    shown.join(", ") + if names.len() > MOST { ", ..." } else { "" }
}

/// The fix that shows how to map the columns. `to_fill` are the fields whose column the user must name.
fn how_to_map(proposed: &[Proposal], to_fill: &[&str]) -> String {
    let pair = |Proposal { field, column, unit }: &Proposal| {
        let is_plain = column.chars().all(|each| each.is_alphanumeric() || each == '_');
        let column = if is_plain { (*column).to_owned() } else { serde_json::Value::from(*column).to_string() };
        let column = column.replace('\'', "'\\''");
        match unit {
            Some(unit) => format!("{}: {{column: {column}, unit: {unit}}}", field.name()),
            None => format!("{}: {column}", field.name()),
        }
    };
    let pairs: Vec<_> =
        proposed.iter().map(pair).chain(to_fill.iter().map(|field| format!("{field}: COLUMN"))).collect();
    format!("rename the columns, or map them: --set 'trace.columns={{{}}}'", pairs.join(", "))
}
