//! What the readers' tests share.

use crate::input::syntax::document::parse_value;
use crate::input::trace::{TraceSpec, native, parse};
use crate::input::{Diagnostic, Place, Trace};

pub const NATIVE: &str = include_str!("../../../../traces/native.csv");
pub const EXPORT: &str = include_str!("../../../../traces/export.csv");
pub const JSONL: &str = include_str!("../../../../traces/jobs.jsonl");
pub const SWF: &str = include_str!("../../../../traces/small.swf");
pub const SACCT: &str = include_str!("../../../../traces/sacct.txt");
pub const DUMP: &str = include_str!("../../../../traces/workloads.yaml");
pub const GENERATOR: &str = include_str!("../../../../traces/generator.yaml");

/// `settings` are those of the long form, without the braces.
pub fn read(text: &str, settings: &str) -> Result<Trace, Diagnostic> {
    let file = Place::named("t");
    let spec: TraceSpec = parse_value(&format!("{{path: t, {settings}}}"), &file)?.read()?;
    parse(text, &file, &spec)
}

pub fn csv(trace: &Trace) -> String {
    let mut bytes = Vec::new();
    native::write(trace, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The lines of the import.
#[track_caller]
pub fn imported(text: &str, settings: &str) -> Vec<String> {
    csv(&read(text, settings).unwrap()).lines().map(str::to_owned).collect()
}

#[track_caller]
pub fn warns(text: &str, settings: &str, expected: &str) {
    let warnings: Vec<String> = read(text, settings).unwrap().warnings.iter().map(ToString::to_string).collect();
    assert!(warnings.iter().any(|warning| warning.contains(expected)), "no {expected:?} in {warnings:#?}");
}

#[track_caller]
pub fn refuses(text: &str, settings: &str, expected: &str) {
    let error = read(text, settings).map(|trace| csv(&trace)).unwrap_err().to_string();
    assert!(error.contains(expected), "no {expected:?} in {error}");
}
