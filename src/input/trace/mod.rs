//! Reads job histories. Each format turns its file into rows of text cells and says what they mean (a `ColumnLayout`).
//! `Jobs` does the rest, so mappings, filters and number and date styles work alike in all formats.

mod bounds;
mod columns;
mod csv;
mod detect;
pub mod dump;
mod generator;
mod generator_topology;
mod gpu_models;
mod hints;
mod jobs;
mod joined;
mod json;
mod jsonl;
pub mod native;
mod placeholder;
mod presets;
mod sacct;
mod sample;
mod shared_gpus;
mod spec;
mod spelling;
mod swf;
pub mod synthetic;
pub mod table;
mod tally;
mod target;
mod template;
mod texts;
mod window;

#[cfg(test)]
mod tests;

pub use csv::totals_label;
pub use dump::other_timeout;
pub use json::RawItems;
#[cfg(test)]
pub use spec::ShortOrLong;
pub use spec::{Format, TraceSpec};
pub use spelling::{NumberAndDateStyle, Spelling, is_unknown, iso_date};
pub use texts::Texts;
pub use window::epoch_date;

use super::{Diagnostic, Trace};
use crate::input::Place;
use crate::model::Time;

pub fn read(texts: Texts, spec: &TraceSpec) -> Result<Trace, Diagnostic> {
    let read_one: fn(Source) -> _ = match texts.format {
        Format::Jsonl => jsonl::read,
        Format::Swf => swf::read,
        Format::Sacct => sacct::read,
        Format::Generator => generator::read,
        Format::Workloads => {
            let place = texts.place.clone();
            return dump::read(texts, spec).map_err(|error| error.at(&place));
        }
        _ => csv::read,
    };
    let logs = texts.files().into_iter().map(|(file, text)| {
        let has_a_job_a_line = match texts.format {
            Format::Sacct | Format::Generator => false,
            Format::Jsonl => text.lines().next().is_some_and(|first| first.trim_end().ends_with('}')),
            _ => true,
        };
        let counted = if has_a_job_a_line { bounds::check_row_count(text) } else { Ok(()) };
        counted.and_then(|()| read_one(Source { text, file, spec })).map_err(|error| error.at(file))
    });
    match <[Trace; 1]>::try_from(logs.collect::<Result<Vec<_>, _>>()?) {
        Ok([only]) => Ok(only),
        Err(logs) => joined::join(&logs, &texts.place, spec),
    }
}

pub fn parse(text: &str, file: &Place, spec: &TraceSpec) -> Result<Trace, Diagnostic> {
    read(Texts::of(file.clone(), vec![(file.clone(), text.to_owned())], spec)?, spec)
}

/// Parses a date, or a duration from `zero`, which is the date of time zero if there is one.
pub fn instant(text: &str, zero: Option<Time>) -> Result<Time, Diagnostic> {
    let time = spec::DateOrDuration(text.trim().to_owned())
        .on_clock(zero, &Spelling::new(NumberAndDateStyle::default(), None));
    time.and_then(|time| if time == Time::NEVER { Err(Diagnostic::error("`never` is not a time")) } else { Ok(time) })
        .map_err(|error| error.help("give a date such as 2026-01-31T09:00:00Z, or a time into the history such as 36h"))
}

/// The input of a format's reader: one file's text, and the scenario's trace settings.
#[derive(Clone, Copy)]
struct Source<'a> {
    text: &'a str,
    file: &'a Place,
    spec: &'a spec::TraceSettings,
}
