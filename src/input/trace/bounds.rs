//! Checks the limits on row length and row count against a table's text, before any row is built.

use super::table::{line_count, lines};
use crate::input::syntax::limits::{ROW_BYTES, WORKLOADS};
use crate::input::{Diagnostic, Place};

pub fn check_row_lengths(text: &str, file: &Place) -> Result<(), Diagnostic> {
    // A row that is too long contains a whole chunk with no line break. Searching a chunk stops at its first break.
    let mut stretches = text.as_bytes().chunks_exact(ROW_BYTES.most as usize / 2);
    if stretches.all(|stretch| stretch.iter().any(|byte| matches!(byte, b'\n' | b'\r'))) {
        return Ok(());
    }
    lines(text).try_for_each(|(line, row)| ROW_BYTES.check(row.len()).map_err(|error| error.at(&file.line(line))))
}

/// Checks the limit on workloads, for a format with a job on each line and perhaps a header.
pub fn check_row_count(text: &str) -> Result<(), Diagnostic> {
    if WORKLOADS.check(text.len()).is_ok() || WORKLOADS.check(line_count(text)).is_ok() {
        return Ok(());
    }
    let is_row = |row: &str| !row.starts_with(['#', ';']) && row.bytes().any(|byte| byte.is_ascii_alphanumeric());
    let rows = lines(text).filter(|(_, row)| is_row(row)).count();
    WORKLOADS.check(rows.saturating_sub(1)).map_err(|error| error.help("split the file by time"))
}
