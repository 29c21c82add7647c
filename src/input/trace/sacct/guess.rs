//! Identifies sacct's columns by their values, for output that was written with `--noheader`.

use super::size::{memory, tres};
use crate::input::Diagnostic;
use crate::input::trace::spelling::{clock_span, is_unknown, iso_date};
use crate::model::{SharedSort, Time};

pub const NAME_THEM: &str = "run sacct without --noheader, or name the columns: --set trace.header=JobID,Submit,...";

const STATES: [&str; 15] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "COMPLETING",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PENDING",
    "PREEMPTED",
    "REQUEUED",
    "RESIZING",
    "RUNNING",
    "SUSPENDED",
    "TIMEOUT",
];

fn is_state(cell: &str) -> bool {
    STATES.iter().any(|state| cell.starts_with(state))
}

fn is_job_id(cell: &str) -> bool {
    let rest = cell.trim_start_matches(|each: char| each.is_ascii_digit());
    rest.len() < cell.len() && (rest.is_empty() || rest.starts_with(['_', '.', '+']))
}

fn is_tres(cell: &str) -> bool {
    tres(cell, "cpu").is_some_and(|count| count.parse::<u64>().is_ok())
}

pub fn is_record(line: &str) -> bool {
    let has = |test: fn(&str) -> bool| line.split('|').map(str::trim).any(test);
    has(is_job_id) && has(|cell| iso_date(cell).is_some()) && (has(is_state) || has(is_tres))
}

/// Whether a field of that name could have this value.
pub fn can_hold(name: &str, cell: &str) -> bool {
    is_unknown(cell)
        || match name.to_ascii_lowercase().as_str() {
            "jobid" | "jobidraw" => is_job_id(cell),
            "state" => is_state(cell),
            "submit" | "start" | "end" | "eligible" => {
                cell.starts_with(|first: char| first.is_ascii_digit()) && cell.len() > 8
            }
            "elapsed" => clock_span(&super::elapsed(cell)).is_some(),
            "elapsedraw" | "ncpus" | "reqcpus" | "alloccpus" => cell.parse::<u64>().is_ok(),
            "alloctres" | "reqtres" => cell.contains('='),
            _ => true,
        }
}

/// Guesses the header. A column that cannot be identified is named by its number.
pub fn header(sample: &[Vec<&str>]) -> Result<Vec<String>, Diagnostic> {
    let mut widths: Vec<usize> = sample.iter().map(Vec::len).filter(|&width| width > 1).collect();
    widths.shared_sort();
    let width = widths.get(widths.len() / 2).copied().unwrap_or_default();
    crate::input::syntax::limits::COLUMNS.check(width)?;
    let mut columns =
        Columns { rows: sample.iter().filter(|row| row.len() == width).collect(), names: vec![None; width] };
    let id = columns.all_of(is_job_id).into_iter().next().ok_or_else(no_header)?;
    columns.names[id] = Some("JobID");
    columns.rows.retain(|row| !row[id].contains('.'));
    columns.name("State", columns.all_of(is_state).first().copied());
    // Of two TRES columns, ReqTRES has fewer empty cells, since a waiting job has no allocation.
    let mut lists = columns.all_of(is_tres);
    lists.shared_sort_by_key(|&list| columns.rows.iter().filter(|row| row[list].is_empty()).count());
    let allocated = lists.pop();
    columns.name("AllocTRES", allocated);
    columns.name("ReqTRES", lists.first().copied());
    columns.name_times().ok_or_else(no_header)?;
    if let Some(list) = allocated {
        columns.name_equal("ReqCPUS", |row, cell| Some(tres(row[list], "cpu")? == cell));
        columns.name_equal("ReqNodes", |row, cell| Some(tres(row[list], "node")? == cell));
        columns.name_equal("ReqMem", |row, cell| Some(Some(memory(tres(row[list], "mem")?)?) == memory(cell)));
    }
    Ok((1..)
        .zip(columns.names)
        .map(|(number, name)| name.map_or_else(|| u32::to_string(&number), str::to_owned))
        .collect())
}

fn no_header() -> Diagnostic {
    Diagnostic::error("there is no header, and the values do not show which columns are JobID, Submit, Start and End")
        .help(NAME_THEM)
}

struct Columns<'a> {
    rows: Vec<&'a Vec<&'a str>>,
    names: Vec<Option<&'static str>>,
}

impl Columns<'_> {
    fn name(&mut self, name: &'static str, column: Option<usize>) {
        column.inspect(|&column| self.names[column] = Some(name));
    }

    fn unnamed(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|&column| self.names[column].is_none())
    }

    /// The unnamed columns that have values, all of which pass `test`.
    fn all_of(&self, test: fn(&str) -> bool) -> Vec<usize> {
        let values = |column: usize| self.rows.iter().map(move |row| row[column]).filter(|cell| !is_unknown(cell));
        self.unnamed().filter(|&column| values(column).next().is_some() && values(column).all(test)).collect()
    }

    /// Names the date columns by their order in time: Submit, perhaps Eligible, Start, End.
    fn name_times(&mut self) -> Option<()> {
        let mut times = self.all_of(|cell| iso_date(cell).is_some());
        let whole: Vec<_> =
            self.rows.iter().filter(|row| times.iter().all(|&column| iso_date(row[column]).is_some())).collect();
        let sum = |column: usize| {
            whole.iter().filter_map(|row| iso_date(row[column])).map(|Time(millis)| millis).sum::<i64>()
        };
        times.shared_sort_by_cached_key(|&column| sum(column));
        let (&[submit, start, end] | &[submit, _, start, end]) = &times[..] else { return None };
        whole.first()?;
        for (name, column) in [("Submit", submit), ("Start", start), ("End", end)] {
            self.name(name, Some(column));
        }
        let ran = |row: &[&str]| Some(iso_date(row[end])? - iso_date(row[start])?).filter(|span| span.0 > 0);
        self.name_equal("ElapsedRaw", |row, cell| Some(Ok(ran(row)?.0 / 1000) == cell.parse()));
        self.name_equal("Elapsed", |row, cell| Some(Some(ran(row)?) == clock_span(cell)));
        Some(())
    }

    /// Gives `name` to the first unnamed column that agrees in over 90% of the rows for which `agrees` has an answer.
    fn name_equal(&mut self, name: &'static str, agrees: impl Fn(&[&str], &str) -> Option<bool>) {
        let found = self.unnamed().find(|&column| {
            let verdicts = || self.rows.iter().filter_map(|row| agrees(row, row[column]));
            verdicts().filter(|&agrees| agrees).count() * 10 > verdicts().count() * 9
        });
        self.name(name, found);
    }
}
