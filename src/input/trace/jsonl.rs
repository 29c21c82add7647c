//! Reads a trace in JSON lines: an object per job, whose keys are the columns.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;

use super::jobs::Jobs;
use super::sample::{self, FileSample};
use super::table::{Cells, trim};
use super::{Source, hints, json};
use crate::input::syntax::document::Node;
use crate::input::syntax::limits;
use crate::input::{Diagnostic, Trace};

use serde_json::Value as Json;

pub fn read(source: Source) -> Result<Trace, Diagnostic> {
    let (header, first_jobs) = header(source)?;
    let row = |job| header.iter().map(|key| trim(&cell(job, key)).to_owned()).collect();
    let rows = first_jobs.iter().map(row).collect();
    let sample = FileSample { header: &header, rows, table: None };
    let (layout, mismatches) = sample.native_layout(source.spec, source.file);
    let mut jobs = Jobs::new(source, &header, layout, None)?;
    let unread = hints::review(source, &jobs, &sample, source.file)?;
    let read: Vec<usize> = jobs.columns().filter_map(|column| column.index).collect();
    json::each_value(source.text, source.file, Node::check_is_map, &mut |line, job: Json| {
        let values: Vec<Cow<str>> = read.iter().map(|&index| cell(&job, &header[index])).collect();
        let mut cells = Cells::from_elem("", header.len());
        for (&index, value) in read.iter().zip(&values) {
            cells[index] = trim(value);
        }
        jobs.add(line, &cells)
    })?;
    let mut trace = jobs.finish()?;
    trace.warnings.extend(mismatches.into_iter().chain(unread));
    Ok(trace)
}

/// Returns the header (every key of any job, and the nested paths that the mapping names) and the first jobs.
fn header(source: Source) -> Result<(Vec<String>, Vec<Json>), Diagnostic> {
    let (mut keys, mut first_jobs) = (BTreeSet::new(), Vec::new());
    json::each_value(source.text, source.file, Node::check_is_map, &mut |_, job: BTreeMap<String, &RawValue>| {
        if first_jobs.len() < sample::ROWS {
            let parsed = |raw: &RawValue| serde_json::from_str::<Json>(raw.get()).unwrap_or_default();
            first_jobs.push(job.iter().map(|(key, raw)| (key.clone(), parsed(raw))).collect());
        }
        keys.extend(job.into_keys());
        limits::COLUMNS.check(keys.len())
    })?;
    let mapped = source.spec.columns.values().filter_map(|mapping| mapping.column.as_ref());
    let paths: Vec<_> = mapped.filter(|path| path.split_once('.').is_some_and(|(key, _)| keys.contains(key))).collect();
    keys.extend(paths.into_iter().cloned());
    Ok((keys.into_iter().collect(), first_jobs))
}

fn cell<'a>(job: &'a Json, path: &str) -> Cow<'a, str> {
    match find(job, path) {
        None | Some(Json::Null) => "".into(),
        Some(Json::String(text)) => text.into(),
        Some(other) => other.to_string().into(),
    }
}

/// A key may have dots of its own, as in `limits.nvidia.com/gpu`.
fn find<'a>(value: &'a Json, path: &str) -> Option<&'a Json> {
    value.get(path).or_else(|| path.split_once('.').and_then(|(key, rest)| find(value.get(key)?, rest)))
}
