//! Joins the rows of a resized job. Under `--duplicates` it has a row for each size, and all but the last are
//! `RESIZING`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::records::Records;
use super::size::Sources;
use crate::input::Diagnostic;
use crate::input::trace::spelling::{clock_span, iso_date};
use crate::input::trace::table::position;
use crate::model::{Duration, SharedSort};

/// The rows of one run, joined into one row.
pub struct Joined {
    pub cells: Vec<String>,
    /// The nodes that the job gave back, as the JSON of `reclaimablePods`. Empty if it gave none back.
    pub reclaimable_pods: String,
}

struct ResizedPart {
    line: u32,
    cells: Vec<String>,
}

/// Maps the line of a resized run's first row to the joined run, and the lines of its other rows to `None`.
pub fn join(text: &str, records: &Records, sources: &Sources) -> Result<FxHashMap<u32, Option<Joined>>, Diagnostic> {
    let column = |name| position(&records.header, name);
    let mut by_line = FxHashMap::default();
    let (Some(id), Some(state)) = (column("JobID").or_else(|| column("JobIDRaw")), column("State")) else {
        return Ok(by_line);
    };
    if !text.contains("RESIZING") {
        return Ok(by_line);
    }
    let mut resized = FxHashSet::default();
    records.each(|_, cells| {
        let cells = cells.filter(|cells| cells[state] == "RESIZING" && !cells[id].contains('.'));
        resized.extend(cells.map(|cells| cells[id].to_owned()));
        Ok(())
    })?;
    let mut jobs: FxHashMap<String, Vec<ResizedPart>> = FxHashMap::default();
    records.each(|line, cells| {
        if let Some(cells) = cells.filter(|cells| resized.contains(cells[id])) {
            let part = ResizedPart { line, cells: cells.iter().map(|&cell| cell.to_owned()).collect() };
            jobs.entry(cells[id].to_owned()).or_default().push(part);
        }
        Ok(())
    })?;
    let start = column("Start").or_else(|| column("Submit"));
    for mut parts in jobs.into_values() {
        parts.shared_sort_by_key(|part| {
            start.and_then(|start| iso_date(&part.cells[start])).map_or(i64::MAX, |time| time.0)
        });
        // Exports that overlap repeat a row.
        parts.dedup_by(|later, earlier| {
            let is_repeat = later.cells == earlier.cells;
            if is_repeat {
                by_line.insert(later.line, None);
            }
            is_repeat
        });
        for run in parts.split_inclusive(|part| part.cells[state] != "RESIZING").filter(|run| run.len() > 1) {
            by_line.extend(run.iter().map(|part| (part.line, None)));
            by_line.insert(run[0].line, Some(joined(run, &records.header, sources)));
        }
    }
    Ok(by_line)
}

/// The joined job has the size of its largest part, since a Job cannot grow.
fn joined(run: &[ResizedPart], header: &[String], sources: &Sources) -> Joined {
    let column = |name| position(header, name);
    let nodes = |part: &ResizedPart| {
        let cells: Vec<&str> = part.cells.iter().map(String::as_str).collect();
        sources.size(&cells).nodes.unwrap_or(1.0) as u64
    };
    let (first, last) = (&run[0], &run[run.len() - 1]);
    let largest = (0..run.len()).rev().max_by_key(|&index| nodes(&run[index])).unwrap_or(0);
    let mut cells = run[largest].cells.clone();
    for (name, part) in [("Submit", first), ("Eligible", first), ("Start", first), ("End", last), ("State", last)] {
        if let Some(index) = column(name) {
            cells[index].clone_from(&part.cells[index]);
        }
    }
    let elapsed = column("ElapsedRaw").or_else(|| column("Elapsed"));
    let length = |part: &ResizedPart| match elapsed.map(|index| &part.cells[index]) {
        Some(cell) => {
            clock_span(&super::elapsed(cell)).or_else(|| Some(Duration::from_seconds(cell.parse::<u32>().ok()?.into())))
        }
        None => Some(iso_date(&part.cells[column("End")?])? - iso_date(&part.cells[column("Start")?])?),
    };
    let (mut ran, mut held, mut given_back) = (Some(Duration::ZERO), nodes(&run[largest]), Vec::new());
    for (index, part) in run.iter().enumerate() {
        let needed = if index > largest { run[index..].iter().map(nodes).max().unwrap_or(held) } else { held };
        if let Some(after) = ran.filter(|&ran| needed < held && ran > Duration::ZERO) {
            given_back.push(serde_json::json!({"count": held - needed, "after": after.to_string()}));
            held = needed;
        }
        ran = ran.zip(length(part)).map(|(ran, length)| ran + length);
    }
    if let Some(index) = elapsed {
        cells[index] = ran.map(|ran| ran.seconds().to_string()).unwrap_or_default();
    }
    let reclaimable_pods =
        if given_back.is_empty() { String::new() } else { serde_json::Value::from(given_back).to_string() };
    Joined { cells, reclaimable_pods }
}
