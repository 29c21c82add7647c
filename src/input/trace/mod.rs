//! Job histories. Each format turns its file into rows of text cells and says what they mean (a `Layout`);
//! `Jobs` does the rest, so mappings, filters and spellings work alike in all of them.

mod bounds;
mod columns;
mod csv;
mod detect;
mod dump;
mod generator;
mod generator_topology;
mod hints;
mod jobs;
mod json;
mod jsonl;
pub mod native;
pub mod pod;
mod presets;
mod sacct;
mod spec;
mod spelling;
mod swf;
pub mod synthetic;
pub mod table;
mod tally;
mod target;
mod template;
mod window;

#[cfg(test)]
mod tests;

use std::path::Path;

pub use dump::other_timeout;
pub use spec::{Format, TraceSpec};

use super::{InputError, Place, Trace, limits, text};

/// Reads the trace at `path`, which is the spec's own once it is joined to its scenario's folder.
pub fn read(path: &Path, spec: &TraceSpec) -> Result<Trace, InputError> {
    parse(&text::read(path, limits::FILE_BYTES)?, &Place::file(path), spec)
}

pub fn parse(text: &str, file: &Place, spec: &TraceSpec) -> Result<Trace, InputError> {
    let source = Source { text: text::unfenced(text), file, spec };
    if source.text.trim_start().is_empty() {
        return Err(file.error("the file is empty").fix("export the jobs again"));
    }
    if !json::is_shown_by(source.text) {
        bounds::check_row_lengths(source.text, file)?;
    }
    let format = spec.format.unwrap_or_else(|| Format::of(source.text, spec));
    let has_a_job_a_line = match format {
        Format::Csv | Format::Philly | Format::Alibaba | Format::Swf => true,
        Format::Jsonl => source.text.lines().next().is_some_and(|first| first.trim_end().ends_with('}')),
        _ => false,
    };
    if has_a_job_a_line {
        bounds::check_row_count(source.text).map_err(|error| error.at(file))?;
    }
    let trace = match format {
        Format::Csv | Format::Philly | Format::Alibaba => csv::read(source),
        Format::Jsonl => jsonl::read(source),
        Format::Swf => swf::read(source),
        Format::Sacct => sacct::read(source),
        Format::Workloads => dump::read(source),
        Format::Generator => generator::read(source),
    };
    trace.map_err(|error| error.at(file))
}

/// What every reader starts from.
#[derive(Clone, Copy)]
struct Source<'a> {
    text: &'a str,
    file: &'a Place,
    spec: &'a spec::Settings,
}
