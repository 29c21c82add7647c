//! Reads the Standard Workload Format: 18 numbers a job, where -1 is unknown.

use super::Source;
use super::columns::ColumnLayout;
use super::jobs::Jobs;
use super::table::lines;
use super::tally::{NO_SIZE, Remark};
use crate::input::{Diagnostic, Trace};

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
    let has_header = |start: &&str| top.contains(start) && lines(top).any(|(_, line)| line.starts_with(start));
    ["; Version:", "; Computer:", "; MaxJobs:"].iter().any(has_header)
        || lines(top).map(|(_, line)| line).find(|line| !is_comment(line)).is_some_and(is_job)
}

fn is_comment(line: &str) -> bool {
    matches!(line.as_bytes().trim_ascii_start(), [] | [b';' | b'#', ..])
}

pub fn read(source: Source) -> Result<Trace, Diagnostic> {
    let pairs =
        [("name", "job"), ("submit", "submit"), ("wait", "wait"), ("runtime", "runtime"), ("cpu", "processors")];
    let layout = ColumnLayout { totals: true, ..ColumnLayout::of(&pairs) };
    let mut jobs = Jobs::new(source, &HEADER.map(str::to_owned), layout, None)?;
    let needs_processors = jobs.columns().any(|column| column.index == Some(FIELDS));
    let read = jobs.columns().filter_map(|column| column.index).filter(|&index| index < FIELDS);
    let needed = read.fold(STATUS, usize::max) + 1;
    // Every line that is read fills the same cells.
    let (mut width, mut cells) = (None, [""; FIELDS + 1]);
    for (line, text) in lines(source.text).filter(|(_, text)| !is_comment(text)) {
        let count = split(text, &mut cells[..needed]);
        // Some logs add fields to every line. An extra field on a single line would shift the others, so it is an
        // error.
        let width = *width.get_or_insert(count.max(FIELDS));
        if count != width {
            let message = format!("a job of this log has {width} fields, and this line has {count}");
            return Err(source
                .file
                .line(line)
                .error(message)
                .help("write -1 for what is unknown, and `;` before a comment"));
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

/// Fills `cells`, leaving the unknown ones empty, and gives how many fields the line has.
fn split<'a>(line: &'a str, cells: &mut [&'a str]) -> usize {
    let known = |field: &'a str| if matches!(field, "-1" | "-1.0" | "-1.00") { "" } else { field };
    let Some(filled) = filled_bytes(line) else {
        for (cell, field) in cells.iter_mut().zip(line.split_ascii_whitespace()) {
            *cell = known(field);
        }
        return line.split_ascii_whitespace().count();
    };
    let count = (filled & !(filled << 1)).count_ones() as usize;
    // The bits that mark where fields start and end, in turn. Half of them at a time fit in a register.
    let edges = filled ^ (filled << 1);
    let (mut half, mut later, mut offset) = (edges as u64, (edges >> 64) as u64, 0);
    let mut next_edge = || {
        if half == 0 {
            (half, later, offset) = (later, 0, 64);
        }
        let edge = offset + half.trailing_zeros() as usize;
        half &= half.wrapping_sub(1);
        edge
    };
    for cell in cells.iter_mut().take(count) {
        *cell = known(&line[next_edge()..next_edge()]);
    }
    count
}

/// A bit for each byte that is not blank, if the line is short enough. Columns of ragged width defeat
/// the processor's branch prediction, so this looks at eight bytes at a time with no branch.
fn filled_bytes(line: &str) -> Option<u128> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut padded = [0; 128];
    padded[..127].get_mut(..line.len())?.copy_from_slice(line.as_bytes());
    let bits = |word: u64| {
        // Adding 0x5f carries into a byte's top bit just when the byte is above a space.
        let tops = word | ((word & (0x7f * EACH_BYTE)) + 0x5f * EACH_BYTE);
        (((tops >> 7) & EACH_BYTE).wrapping_mul(GATHER) >> 56) as u8
    };
    let words = padded.as_chunks().0;
    Some(u128::from_le_bytes(std::array::from_fn(|index| bits(u64::from_le_bytes(words[index])))))
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn a_line_splits_at_its_blanks(line in "[ \t09.!~é]{0,140}") {
            let fields: Vec<&str> = line.split_ascii_whitespace().collect();
            let mut cells = [""; 140];
            assert_eq!(super::split(&line, &mut cells), fields.len());
            assert_eq!(cells[..fields.len()], fields);
        }
    }
}
