//! Reads JSON files that hold many values: one after another, or in one list.

use serde::Deserialize;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::table::LineFinder;
use crate::input::syntax::document;
use crate::input::syntax::document::Node;
use crate::input::{Code, Diagnostic, Place};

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

/// Reads a value from a document, only to say what is wrong with it.
type Check = fn(&Node) -> Result<(), Diagnostic>;

/// Calls `take` with each value and its line, one value at a time. serde_json's messages name Rust's types, so a value
/// that is not a `T` is explained by `check`.
pub fn each_value<'t, T: Deserialize<'t>>(
    text: &'t str,
    file: &Place,
    check: Check,
    take: &mut dyn FnMut(u32, T) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let mut lines = LineFinder::new(text);
    let text = past_comments(text);
    let first_line = lines.of(text);
    let parts = if text.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| malformed(&error, file, first_line))?;
        items.into_iter().map(RawValue::get).collect()
    } else {
        vec![text]
    };
    for part in parts {
        let (first_line, mut values) = (lines.of(part), serde_json::Deserializer::from_str(part).into_iter());
        loop {
            let rest = part[values.byte_offset()..].trim_start();
            let line = lines.of(rest);
            let Some(value) = values.next() else { break };
            let value = value.map_err(|error| {
                let is_valid = |item| serde_json::from_str::<T>(item).is_ok();
                let exact = error.is_data().then(|| explain(rest, &file.line(line), &is_valid, check));
                exact.flatten().unwrap_or_else(|| malformed(&error, file, first_line))
            });
            take(line, value?)?;
        }
    }
    Ok(())
}

/// The `items` of a list, not yet parsed.
#[derive(Deserialize)]
pub struct RawItems<'a> {
    #[serde(borrow)]
    pub items: Vec<&'a RawValue>,
}

/// What `check` says of the first value of `text`, which starts at `place`. Of a list, only the faulty item is read.
fn explain<'t>(text: &'t str, place: &Place, is_valid: &dyn Fn(&'t str) -> bool, check: Check) -> Option<Diagnostic> {
    let value = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().next()?.ok()?.get();
    let items = serde_json::from_str::<RawItems>(value).map_or(Vec::new(), |list| list.items);
    let faulty = items.into_iter().map(RawValue::get).find(|item| !is_valid(item)).unwrap_or(value);
    let start = place.line + LineFinder::new(text).of(faulty) - 1;
    let node = document::parse(faulty, &place.line(start - 1)).ok()?.pop()?;
    let mut error = check(&node).err()?.at(&node.place);
    error.place = error.place.as_ref().map(|place| place.line(place.line));
    Some(error)
}

fn malformed(error: &serde_json::Error, file: &Place, first_line: u32) -> Diagnostic {
    let (line, column) = (error.line(), error.column());
    let mut place = file.line((first_line + line as u32).saturating_sub(1));
    if first_line == 1 || line > 1 {
        place.column = column as u32;
    }
    let text = error.to_string();
    let why = text.trim_end_matches(&format!(" at line {line} column {column}"));
    match error.classify() {
        Category::Data => place
            .error("this value is not of the type that its key takes")
            .help("write numbers without quotes and text with them, or export it again")
            .code(Code::BadValue),
        Category::Eof => place.error("the JSON is cut short").help("export it again").code(Code::CutShort),
        _ => place
            .error(format!("this is not valid JSON: {why}"))
            .help("check the quotes, commas and brackets here, and write null for NaN")
            .code(Code::Syntax),
    }
}
