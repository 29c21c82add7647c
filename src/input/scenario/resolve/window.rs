//! Resolves the period over which figures are measured, from the trace's `from` and the scenario's `window`.

use crate::input::syntax::document::Node;
use crate::input::syntax::duration::DurationField;
use crate::input::{Diagnostic, Trace, quoted};
use crate::model::{Job, JobId, Table, Time, Window};

pub fn read(document: &Node, trace: Option<&Trace>, workloads: &Table<JobId, Job>) -> Result<Window, Diagnostic> {
    // A listed workload may come before the trace's `from`.
    let start = match trace.map_or(Time::ZERO, |trace| trace.start) {
        Time::ZERO => Time::ZERO,
        from => workloads.values().map(|workload| workload.submit).fold(from, Time::min),
    };
    let of_seed = |seed: &str, value: &Node| match seed.parse() {
        Ok(seed) => Ok((Some(seed), end(value)?)),
        Err(_) => {
            Err(value.error(format!("{} is not a seed", quoted(seed))).help("write it like window: {0: 30d, 1: 31d}"))
        }
    };
    let ends = match document.get("window") {
        None => Vec::new(),
        Some(map) if map.is_map() => {
            map.entries().iter().map(|(seed, value)| of_seed(seed, value)).collect::<Result<_, _>>()?
        }
        Some(value) => vec![(None, end(value)?)],
    };
    Ok(Window { start, ends })
}

fn end(value: &Node) -> Result<Time, Diagnostic> {
    match value.read::<DurationField>()?.instant() {
        Time::NEVER => Err(value.error("a window needs an end").help("give a duration such as 30d")),
        end => Ok(end),
    }
}
