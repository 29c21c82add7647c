//! Joins several job logs into one trace.

use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::spec::TraceSettings;
use crate::input::{Diagnostic, Place, Trace, TraceRow};
use crate::model::{Duration, Time};

/// Logs with dates are put on one clock. A job that is in two such logs is taken from the later log.
pub fn join(logs: &[Trace], place: &Place, spec: &TraceSettings) -> Result<Trace, Diagnostic> {
    if spec.from.is_some() || spec.to.is_some() || spec.start_at_zero {
        let error = place.error("`from`, `to` and `startAtZero` cannot be used on several logs");
        return Err(error.help("join them first: kueue-sim import A B --out jobs.csv"));
    }
    if let Some(other) = logs.iter().find(|log| log.calendar.is_some() != logs[0].calendar.is_some()) {
        let error = other.file.error(format!("of this log and {}, only one has dates", logs[0].file));
        return Err(error.help("write the times of all in one way"));
    }
    let mut joined = Trace::new(place.clone());
    let calendars = || logs.iter().filter_map(|log| log.calendar);
    joined.calendar = calendars().min_by_key(|calendar| calendar.zero);
    for all in joined.calendar.iter_mut() {
        all.last = calendars().fold(all.last, |last, each| last.max(each.last));
    }
    let mut jobs = IndexMap::new();
    for log in logs {
        let shift = joined.calendar.zip(log.calendar).map_or(Duration::ZERO, |(all, own)| all.since_zero(own.zero));
        let templates: Vec<_> = log.templates().values().map(|fields| joined.intern((**fields).clone())).collect();
        for (index, row) in log.rows.iter().enumerate() {
            let (template, moved) = (templates[row.template.0 as usize], |time: Time| time + shift);
            let namespace = log.templates()[row.template].namespace.as_deref();
            let row = TraceRow {
                line: 0,
                template,
                submit: moved(row.submit),
                observed_start: row.observed_start.map(moved),
                ..*row
            };
            // Without dates, equal submit times in two logs do not show that the jobs are the same.
            let of_log = log.calendar.is_none().then_some(&log.file);
            jobs.insert((namespace, log.name(index), row.submit, of_log), (log, index, row));
        }
        joined.objects.extend_from_slice(&log.objects);
        joined.warnings.extend_from_slice(&log.warnings);
    }
    let mut taken = FxHashSet::default();
    for ((namespace, name, ..), (log, index, row)) in jobs {
        let file = Path::new(&*log.file.file).file_name().unwrap_or_default().to_string_lossy();
        let name = if taken.insert((namespace, name)) { name.to_owned() } else { format!("{name}~{file}") };
        joined.push(&name, log.uid(index), row)?;
    }
    Ok(joined)
}
