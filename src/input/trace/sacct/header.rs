//! Finds sacct's header, and distinguishes sacct's output from other tables.

use super::guess;
use crate::input::trace::spec::TraceSettings;
use crate::input::trace::table::{TITLE_LINES, lines, same_name};
use crate::input::trace::target::{ColumnTarget, RowField};

/// A header has at least two of these.
const KNOWN: [&str; 12] = [
    "JobID",
    "JobIDRaw",
    "State",
    "Submit",
    "Start",
    "End",
    "Elapsed",
    "ElapsedRaw",
    "AllocTRES",
    "ReqTRES",
    "AllocCPUS",
    "NCPUS",
];
/// Column names that only Slurm uses. Any CSV may have `job_id` and `submit`.
const SLURMS_OWN: [&str; 9] =
    ["JobIDRaw", "ElapsedRaw", "AllocTRES", "ReqTRES", "AllocCPUS", "ReqCPUS", "NCPUS", "NNodes", "ReqMem"];

pub fn is_known(name: &str) -> bool {
    KNOWN.iter().any(|known| same_name(known, name))
}

fn is_in_name(each: char) -> bool {
    each.is_ascii_alphanumeric() || matches!(each, '_' | ' ' | '"')
}

/// The header's delimiter. Empty if only spaces separate the names.
pub fn delimiter(header: &str) -> &str {
    header.split(is_in_name).find(|run| !run.is_empty()).unwrap_or_default()
}

fn names(line: &str) -> impl Iterator<Item = &str> {
    let is_aligned = delimiter(line).is_empty();
    line.split(move |each| !is_in_name(each) || is_aligned && each == ' ').map(|name| name.trim_matches([' ', '"']))
}

fn has_any(line: &str, wanted: &[&str]) -> bool {
    names(line).any(|name| wanted.iter().any(|each| same_name(each, name)))
}

fn is_header(line: &str) -> bool {
    // The command itself may stand above its output.
    names(line).filter(|name| is_known(name)).count() >= 2
        && !line.contains("sacct ")
        && (has_any(line, &["JobID"]) || has_any(line, &SLURMS_OWN))
}

pub fn find(text: &str) -> Option<(u32, &str)> {
    lines(text).take(TITLE_LINES).find(|(_, line)| is_header(line))
}

pub fn is_shown_by(top: &str, spec: &TraceSettings) -> bool {
    let is_slurms = |line: &str| {
        let has_own_runtime =
            has_any(line, &["runtime", "duration"]) || spec.columns.contains_key(&ColumnTarget::Own(RowField::Runtime));
        has_any(line, &["ReqTRES", "AllocTRES"])
            || !has_own_runtime && (line.contains('|') || line.contains("JobID") || has_any(line, &SLURMS_OWN))
    };
    match (spec.header_names().map(|names| names.join(",")), find(top)) {
        (Some(header), _) => is_header(&header) && is_slurms(&header),
        (None, Some((_, header))) => is_slurms(header),
        (None, None) => lines(top)
            .take(TITLE_LINES)
            .find(|(_, line)| line.contains('|'))
            .is_some_and(|(_, line)| guess::is_record(line)),
    }
}
