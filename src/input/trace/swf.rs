//! The Standard Workload Format: 18 numbers a job, where -1 is unknown.

use super::Source;
use super::columns::Layout;
use super::jobs::Jobs;
use super::table::lines;
use super::tally::{NO_SIZE, Remark};
use crate::input::{InputError, Trace};

const FIELDS: usize = 18;
/// The file's fields, then the size: requested processors, else allocated.
const HEADER: [&str; FIELDS + 1] = [
    "job",
    "submit",
    "wait",
    "runtime",
    "allocatedProcessors",
    "cpuTime",
    "usedMemory",
    "requestedProcessors",
    "requestedTime",
    "requestedMemory",
    "status",
    "user",
    "group",
    "executable",
    "queue",
    "partition",
    "precedingJob",
    "thinkTime",
    "processors",
];
const SUBMIT: usize = 1;
const ALLOCATED: usize = 4;
const REQUESTED: usize = 7;
const STATUS: usize = 10;

const PART: Remark = Remark::left_out("part of a job that was swapped out, which has a row of its own");

pub fn is_shown_by(top: &str) -> bool {
    let is_job = |line: &str| {
        let fields: Vec<&str> = line.split_ascii_whitespace().collect();
        fields.len() >= FIELDS && fields[..5].iter().all(|field| field.parse::<f64>().is_ok())
    };
    let is_header =
        |line: &str| ["; Version:", "; Computer:", "; MaxJobs:"].iter().any(|start| line.starts_with(start));
    lines(top).any(|(_, line)| is_header(line))
        || lines(top).map(|(_, line)| line).find(|line| !is_comment(line)).is_some_and(is_job)
}

fn is_comment(line: &str) -> bool {
    matches!(line.trim_ascii_start().as_bytes(), [] | [b';' | b'#', ..])
}

pub fn read(source: Source) -> Result<Trace, InputError> {
    let pairs =
        [("name", "job"), ("submit", "submit"), ("wait", "wait"), ("runtime", "runtime"), ("cpu", "processors")];
    let layout = Layout { totals: true, ..Layout::of(&pairs) };
    let mut jobs = Jobs::new(source, &HEADER.map(str::to_owned), layout, None)?;
    let needs_processors = jobs.columns().any(|column| column.index == Some(FIELDS));
    let mut width = None;
    for (line, text) in lines(source.text).filter(|(_, text)| !is_comment(text)) {
        let mut cells = [""; FIELDS + 1];
        let count = split(text, &mut cells[..FIELDS]);
        // Some logs add fields to every line. One more on a single line has shifted the others.
        let width = *width.get_or_insert(count.max(FIELDS));
        if count != width {
            let message = format!("a job of this log has {width} fields, and this line has {count}");
            return Err(source
                .file
                .line(line)
                .error(message)
                .fix("write -1 for what is unknown, and `;` before a comment"));
        }
        let is_a_size = |cell: &&str| !cell.starts_with('-') && cell.bytes().any(|byte| !matches!(byte, b'0' | b'.'));
        cells[FIELDS] = [cells[REQUESTED], cells[ALLOCATED]].into_iter().find(is_a_size).unwrap_or_default();
        if cells[SUBMIT].is_empty() {
            cells[SUBMIT] = "unknown";
        }
        if matches!(cells[STATUS], "2" | "3" | "4") {
            jobs.tally.count(&PART, line);
        } else if needs_processors && cells[FIELDS].is_empty() {
            jobs.tally.count(&NO_SIZE, line);
        } else {
            jobs.add(line, &cells)?;
        }
    }
    jobs.finish()
}

/// Fills `cells`, leaving the unknown ones empty, and gives how many the line has.
fn split<'a>(line: &'a str, cells: &mut [&'a str]) -> usize {
    let mut count = 0;
    for field in line.split_ascii_whitespace() {
        if count < cells.len() && !matches!(field, "-1" | "-1.0" | "-1.00") {
            cells[count] = field;
        }
        count += 1;
    }
    count
}
