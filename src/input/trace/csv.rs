//! The native CSV, and any other through a mapping or a preset.

use super::columns::Layout;
use super::jobs::Jobs;
use super::presets::{PRESETS, Preset};
use super::spec::Settings;
use super::table::{Table, same_name};
use super::tally::Remark;
use super::target::Target;
use super::{Source, hints};
use crate::input::{InputError, Trace};

const TOTALS: Remark = Remark::left_out("a row of totals");
const NAMED_TOTAL: Remark =
    Remark::kept("named like a row of totals, and read as a job").fix("if it is no job, delete the row");
const SHORT: Remark = Remark::kept("fewer cells than the header has, so the last columns are taken as empty");

pub fn read(source: Source) -> Result<Trace, InputError> {
    let Source { text, file, spec } = source;
    let table = match spec.header_names() {
        Some(header) => Table::headed(text, file, header),
        None => Table::find(text, file, |name| is_known(name, spec))?,
    };
    let at_header = |error: InputError| error.at(&table.place);
    let preset = preset(&table.header, spec).map_err(at_header)?;
    let layout = preset.map_or_else(|| Layout::native(&table.header), Preset::layout);
    let mut jobs = Jobs::new(source, &table.header, layout, Some(&table)).map_err(at_header)?;
    let unread = hints::review(&jobs, &table.header, preset.is_some() || !spec.columns.is_empty(), &table.place)?;
    let caveats = preset.iter().flat_map(|preset| preset.caveats);
    let caveats = caveats.filter_map(|caveat| Some((table.column(caveat.column)?, caveat)));
    let caveats: Vec<_> = caveats.filter(|&(index, _)| jobs.columns().all(|read| read.index != Some(index))).collect();
    table.each_row(|line, cells| {
        if let Some(label) = totals_label(cells) {
            if !is_job(cells, label, &jobs) {
                jobs.tally.count(&TOTALS, line);
                return Ok(());
            }
            jobs.tally.count(&NAMED_TOTAL, line);
        }
        if cells.len() < table.header.len() {
            jobs.tally.count(&SHORT, line);
        }
        for (_, caveat) in
            caveats.iter().filter(|(index, caveat)| cells.get(*index).is_some_and(|cell| (caveat.applies)(cell)))
        {
            jobs.tally.count(&caveat.remark, line);
        }
        jobs.add(line, cells)
    })?;
    let mut trace = jobs.finish()?;
    trace.warnings.extend(unread);
    Ok(trace)
}

fn is_known(name: &str, spec: &Settings) -> bool {
    let mapped = spec.columns.values().filter_map(|mapping| mapping.column.as_deref());
    // Any cell may have a slash, so only the usual resources count.
    let mut usual = Target::names().chain(PRESETS.iter().flat_map(Preset::column_names));
    usual.any(|column| same_name(column, name))
        || hints::is_synonym(name)
        || mapped.filter(|column| column.parse::<usize>().is_err()).any(|column| same_name(column, name))
}

/// The one that `format` names, or that the header shows. A mapping of the submit column stands on its own.
fn preset(header: &[String], spec: &Settings) -> Result<Option<&'static Preset>, InputError> {
    let Some(format) = spec.format else {
        let stands_alone = spec.columns.get(&Target::SUBMIT).is_some_and(|mapping| mapping.column.is_some());
        return Ok(PRESETS.iter().find(|preset| !stands_alone && preset.missing_from(header).is_empty()));
    };
    let preset = PRESETS.iter().find(|preset| preset.format == format);
    match preset.map(|preset| preset.missing_from(header)).unwrap_or_default().as_slice() {
        [] => Ok(preset),
        missing => Err(InputError::new(format!("this format needs the columns {}", missing.join(", ")))
            .fix("leave `format` out, and map the columns with `columns`")),
    }
}

/// The cell that labels a row as a spreadsheet's totals.
pub fn totals_label(cells: &[&str]) -> Option<usize> {
    let first = cells.iter().position(|cell| !cell.is_empty())?;
    ["total", "totals", "sum", "grand total", "total:"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(cells[first]))
        .then_some(first)
}

/// A job may be called `total` too, but then the word is its name, and it has a submit time and a queue.
fn is_job(cells: &[&str], label: usize, jobs: &Jobs) -> bool {
    let is_name = jobs.columns().any(|column| column.index == Some(label) && column.target.name() == "name");
    let mut needed = jobs.columns().filter(|column| matches!(column.target.name(), "submit" | "queue"));
    is_name && needed.all(|column| !column.cell(cells).is_empty())
}
