//! Reads JSON files that hold many values: one after another, or in one list.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::table::LineFinder;
use crate::input::{Diagnostic, Place, plainly};

pub const CUT_SHORT: &str = "the JSON is cut short";

/// Whether the text begins like a JSON object or a list of objects.
pub fn is_shown_by(text: &str) -> bool {
    let text = past_comments(text);
    text.strip_prefix('[').unwrap_or(text).trim_start().starts_with(['{', ']'])
}

/// Skips leading `#` and `//` lines. JSON has no comments, but people put notes at the top of a file.
fn past_comments(text: &str) -> &str {
    let mut rest = text.trim_start();
    while rest.starts_with('#') || rest.starts_with("//") {
        rest = rest.trim_start_matches(|each| each != '\n').trim_start();
    }
    rest
}

/// Calls `take` with each value and its line, one value at a time.
pub fn each_value<'t, T: Deserialize<'t>>(
    text: &'t str,
    file: &Place,
    mut take: impl FnMut(u32, T) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let mut lines = LineFinder::new(text);
    let text = past_comments(text);
    let first_line = lines.of(text);
    if text.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| malformed(&error, file, first_line))?;
        return items.into_iter().try_for_each(|item| {
            let line = lines.of(item.get());
            take(line, serde_json::from_str(item.get()).map_err(|error| malformed(&error, file, line))?)
        });
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    loop {
        let line = lines.of(text[values.byte_offset()..].trim_start());
        let Some(value) = values.next() else { return Ok(()) };
        take(line, value.map_err(|error| malformed(&error, file, first_line))?)?;
    }
}

fn malformed(error: &serde_json::Error, file: &Place, first_line: u32) -> Diagnostic {
    let place = file.line((first_line + error.line() as u32).saturating_sub(1));
    let text = plainly(error);
    let message = text.rsplit_once(" at line ").map_or(&*text, |(message, _)| message);
    match error.classify() {
        serde_json::error::Category::Data => <Diagnostic as serde::de::Error>::custom(message).at(&place),
        serde_json::error::Category::Eof => place.error(CUT_SHORT).help("export it again"),
        _ => place
            .error(format!("this is not valid JSON: {message}"))
            .help("check the quotes, commas and brackets here, and write null for NaN"),
    }
}
