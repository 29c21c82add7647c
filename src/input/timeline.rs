//! Reads a timeline CSV, which a run wrote or which was recorded on a cluster.

use std::path::Path;

use super::Diagnostic;
use super::syntax::{duration, limits, text};
use super::trace::table::CsvTable;
use crate::input::Place;
use crate::model::{AsStr, EventName, SharedSort, Time};
use crate::text::cell;
use crate::text::rows::{DETAILS, TimelineCells};

const NEEDED: [&str; 3] = ["time", "workload", "event"];
const COUNTS: [&str; 2] = ["pods", "requeue_count"];

/// Reads the rows of a timeline file, and sorts them by time.
pub fn read(path: &Path) -> Result<Vec<TimelineCells>, Diagnostic> {
    let contents = text::read(path, limits::FILE_BYTES)?;
    let table = CsvTable::find(&contents, &Place::file(path), |name| {
        NEEDED.iter().any(|each| each.eq_ignore_ascii_case(name))
    })?;
    let [Some(time), Some(workload), Some(event)] = NEEDED.map(|name| table.column(name)) else {
        let error = table.place.error("a timeline needs the columns `time`, `workload` and `event`");
        return Err(error.help("give the timeline.csv of a run or of a recording"));
    };
    let details = DETAILS.map(|(name, _)| (name, table.column(name)));
    let (mut rows, cluster) = (Vec::new(), table.column("cluster"));
    table.each_row(|_, cells| {
        let at = |column: usize| cells.get(column).map_or("", |text| cell::unguard(text));
        let time = Time::ZERO + duration::parse(&at(time).replace(',', "."))?;
        let known = EventName::ALL.iter().map(|name| name.word()).find(|word| word.eq_ignore_ascii_case(at(event)));
        let details = details.map(|(name, column)| {
            let cell = column.map_or("", at);
            // Dataframes save a column of counts that has gaps as 1.0, 2.0.
            let whole = cell.split_once(['.', ',']).filter(|(_, decimals)| decimals.bytes().all(|digit| digit == b'0'));
            whole.filter(|_| COUNTS.contains(&name)).map_or(cell, |(whole, _)| whole)
        });
        rows.push(
            TimelineCells::new(time, at(workload), known.unwrap_or(at(event)), details)
                .on_worker(cluster.map_or("", at)),
        );
        Ok(())
    })?;
    rows.shared_sort_by_key(|row| row.time);
    Ok(rows)
}
