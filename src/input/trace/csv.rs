//! Reads a CSV trace: the native format, or any other through a column mapping or a preset.

use std::cell::LazyCell;

use super::jobs::Jobs;
use super::presets::{self, PRESETS, Preset};
use super::sample::{self, FileSample};
use super::spec::TraceSettings;
use super::table::{Cells, CsvTable, position, same_name};
use super::tally::Remark;
use super::target::ColumnTarget;
use super::{Source, hints};
use crate::input::{Diagnostic, Place, Trace};

const TOTALS: Remark = Remark::left_out("a row of totals");
const NAMED_TOTAL: Remark =
    Remark::kept("named like a row of totals, and read as a job").help("if it is no job, delete the row");
const SHORT: Remark = Remark::kept("fewer cells than the header has, so the last columns are taken as empty");

pub fn read(source: Source) -> Result<Trace, Diagnostic> {
    let Source { text, file, spec } = source;
    let table = match spec.header_names() {
        Some(header) => CsvTable::headed(text, file, header),
        None => find_table(text, file, spec)?,
    };
    let at_header = |error: Diagnostic| error.at(&table.place);
    let preset = preset(&table.header, spec).map_err(at_header)?;
    let mut rows = table.first_rows(sample::ROWS);
    rows.retain(|row| totals_label(&row.iter().map(String::as_str).collect::<Cells>()).is_none());
    let sample = FileSample { header: &table.header, rows, table: Some(&table) };
    let (layout, mismatches) = match preset {
        Some(preset) => (preset.layout(spec), Vec::new()),
        None => sample.native_layout(spec, &table.place),
    };
    let places = |names: &[&str]| names.iter().map(|name| table.column(name)).collect::<Vec<_>>();
    let mut header = table.header.clone();
    let mut derived = Vec::new();
    for column in preset.iter().flat_map(|preset| preset.derived) {
        let index = position(&header, column.name).unwrap_or_else(|| {
            header.push(column.name.to_owned());
            header.len() - 1
        });
        derived.push((index, places(column.from), column.cell));
    }
    let mut jobs = Jobs::new(source, &header, layout, Some(&table)).map_err(at_header)?;
    let is_read = |index: &usize| jobs.columns().any(|column| column.index == Some(*index));
    let place = |name: &&str| table.column(name).or_else(|| position(&header, name).filter(is_read));
    let caveats = preset.iter().flat_map(|preset| preset.caveats);
    let caveats: Vec<(Vec<_>, _)> = caveats.map(|caveat| (caveat.from.iter().map(place).collect(), caveat)).collect();
    let unread = match preset {
        Some(_) => None,
        None => hints::review(source, &jobs, &sample, &table.place)?,
    };
    let sums = LazyCell::new(|| column_sums(&table));
    table.each_row(|line, cells| {
        if let Some(label) = totals_label(cells) {
            if !is_job(cells, label, &jobs) || holds_sums(cells, &sums) {
                jobs.tally.count(&TOTALS, line);
                return Ok(());
            }
            jobs.tally.count(&NAMED_TOTAL, line);
        }
        if cells.len() < table.header.len() {
            jobs.tally.count(&SHORT, line);
        }
        if derived.is_empty() && caveats.is_empty() {
            return jobs.add(line, cells);
        }
        let made: Vec<String> = derived.iter().map(|(_, places, cell)| cell(&cells_at(cells, places))).collect();
        let mut row = Cells::from(cells);
        row.resize(header.len(), "");
        let mut own = row.clone();
        for (&(index, ..), cell) in derived.iter().zip(&made) {
            row[index] = cell;
            if index >= table.header.len() {
                own[index] = cell;
            }
        }
        for (places, caveat) in &caveats {
            if (caveat.applies)(&cells_at(&own, places)) {
                jobs.tally.count(&caveat.remark, line);
            }
        }
        jobs.add(line, &row)
    })?;
    let mut trace = jobs.finish()?;
    trace.warnings.extend(mismatches.into_iter().chain(unread));
    Ok(trace)
}

/// The cells at the given column indexes. A column that the file lacks gives an empty cell.
fn cells_at<'a>(cells: &[&'a str], places: &[Option<usize>]) -> Cells<'a> {
    places.iter().map(|place| place.and_then(|index| cells.get(index).copied()).unwrap_or_default()).collect()
}

fn find_table<'t>(text: &'t str, file: &Place, spec: &TraceSettings) -> Result<CsvTable<'t>, Diagnostic> {
    let table = CsvTable::find(text, file, |name| is_known(name, spec))?;
    if table.header.iter().any(|name| is_known(name, spec)) {
        return Ok(table);
    }
    let header = presets::TASKS_2020.map(str::to_owned).into();
    Ok(CsvTable::from_first_row(text, file, header, presets::is_task_of_2020).unwrap_or(table))
}

fn is_known(name: &str, spec: &TraceSettings) -> bool {
    let mapped = spec.columns.values().filter_map(|mapping| mapping.column.as_deref());
    // Any name with a slash could be a resource, so only the usual resources count as known.
    let mut usual = ColumnTarget::names().chain(PRESETS.iter().flat_map(|preset| preset.shown_by).copied());
    usual.any(|column| same_name(column, name))
        || hints::synonym_of(name).is_some()
        || mapped.filter(|column| column.parse::<usize>().is_err()).any(|column| same_name(column, name))
}

/// The preset that `format` names, or that the header matches. No preset is detected if the scenario maps the submit
/// column.
fn preset(header: &[String], spec: &TraceSettings) -> Result<Option<&'static Preset>, Diagnostic> {
    let Some(format) = spec.format else {
        let stands_alone = spec.columns.get(&ColumnTarget::SUBMIT).is_some_and(|mapping| mapping.column.is_some());
        return Ok(PRESETS.iter().find(|preset| !stands_alone && preset.missing_from(header).is_empty()));
    };
    let preset = PRESETS.iter().find(|preset| preset.format == format);
    match preset.map(|preset| preset.missing_from(header)).unwrap_or_default().as_slice() {
        [] => Ok(preset),
        missing => Err(Diagnostic::error(format!("this format needs the columns {}", missing.join(", ")))
            .help("leave `format` out, and map the columns with `columns`")),
    }
}

/// The index of the cell that labels a row as a spreadsheet's totals, if there is such a cell.
pub fn totals_label(cells: &[&str]) -> Option<usize> {
    let first = cells.iter().position(|cell| !cell.is_empty())?;
    ["total", "totals", "sum", "grand total", "total:"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(cells[first]))
        .then_some(first)
}

/// Each column's sum over the rows that are not labelled as totals. Empty for a single row, which a job may equal.
fn column_sums(table: &CsvTable) -> Vec<f64> {
    let (mut sums, mut rows) = (vec![0.0; table.header.len()], 0);
    // A row that cannot be read ends the sums, and is reported by the reader.
    let _ = table.each_row(|_, cells| {
        if totals_label(cells).is_none() {
            rows += 1;
            for (sum, cell) in sums.iter_mut().zip(cells) {
                *sum += cell.parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(0.0);
            }
        }
        Ok(())
    });
    if rows > 1 { sums } else { Vec::new() }
}

fn holds_sums(cells: &[&str], sums: &[f64]) -> bool {
    let is_sum = |cell: &str, sum: f64| sum > 0.0 && cell.parse().is_ok_and(|number: f64| (number - sum).abs() < 0.01);
    cells.iter().zip(sums).filter(|&(cell, &sum)| is_sum(cell, sum)).count() >= 3
}

/// Whether a row labelled `total` is a job: the label is in the name column, and submit time and queue are not empty.
fn is_job(cells: &[&str], label: usize, jobs: &Jobs) -> bool {
    let is_name = jobs.columns().any(|column| column.index == Some(label) && column.target.name() == "name");
    let mut needed = jobs.columns().filter(|column| matches!(column.target.name(), "submit" | "queue"));
    is_name && needed.all(|column| !column.cell(cells).is_empty())
}
