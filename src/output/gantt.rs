//! Draws a small run's timeline as a Gantt chart in text.

use super::document::{ColumnKind, Document, Medium, TextTable, Topic};
use crate::analysis::samples::{ChartBar, ChartLane, LaneMark, Samples};
use crate::model::{SharedSort, Time};
use crate::text::words::duration;

const MOST_WORKLOADS: usize = 30;
const COLUMNS: i64 = 72;
const COLUMNS_PER_TICK: usize = 12;

/// Adds nothing for a run with no workloads or too many.
pub fn add(document: &mut Document, samples: &Samples) {
    if samples.workloads > MOST_WORKLOADS || samples.lanes.is_empty() {
        return;
    }
    let width = column_width(samples.end);
    let columns = 0..samples.end.0 / width + 1;
    let tick = |column: i64| format!("|{:<1$}", duration(Time(column * width).seconds()), COLUMNS_PER_TICK - 1);
    let (mut rows, mut used) = (Vec::<(String, String, String)>::new(), Vec::new());
    for lane in &samples.lanes {
        let marks: Vec<_> = columns.clone().map(|at| mark(lane, Time(at * width), Time((at + 1) * width))).collect();
        rows.push((lane.name.clone(), lane.workers.join(", "), marks.iter().map(|&mark| symbol(mark)).collect()));
        used.extend(marks);
    }
    for outage in samples.outages.iter().take(MOST_WORKLOADS) {
        let covers = |at: i64| outage.from.0 < (at + 1) * width && at * width < outage.to.0;
        let marks = columns.clone().map(|at| if covers(at) { '!' } else { ' ' });
        rows.push((format!("({})", outage.what), outage.worker.clone().unwrap_or_default(), marks.collect()));
    }
    let mut table = TextTable::of(&rows);
    table.column(ColumnKind::Workload, "", |(name, ..)| name.clone());
    if rows.iter().any(|(_, workers, _)| !workers.is_empty()) {
        table.text("worker", |(_, workers, _)| workers.clone());
    }
    table.text(String::from_iter(columns.step_by(COLUMNS_PER_TICK).map(tick)), |(.., marks)| marks.clone());
    document.add_only(Medium::Text, Topic::Figures, table.finish(""));
    used.shared_sort();
    used.dedup();
    let legend =
        used.iter().filter(|&&mark| mark != LaneMark::Gone).map(|&mark| format!("  {} {}", symbol(mark), mark.word()));
    document.attach(format!("A column is {}.{}", duration(Time(width).seconds()), String::from_iter(legend)));
}

/// In milliseconds: the finest round width at which the run fits.
fn column_width(end: Time) -> i64 {
    const SECONDS: [i64; 16] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 43_200];
    let mut widths = [10, 50, 100, 250, 500].into_iter().chain(SECONDS.map(|seconds| seconds * 1000));
    widths.find(|width| end.0 / width < COLUMNS).unwrap_or((end.0 / COLUMNS / 86_400_000 + 1) * 86_400_000)
}

/// The state that fills most of the column. An eviction or a deactivation that begins in the column wins, however
/// short.
fn mark(lane: &ChartLane, from: Time, to: Time) -> LaneMark {
    let ends = lane.bars.iter().skip(1).map(|bar| bar.0).chain([Time::NEVER]);
    let inside = lane.bars.iter().zip(ends).filter(|(bar, end)| bar.0 < to && (*end > from || bar.0 >= from));
    let weight = |start: Time, mark: LaneMark, end: Time| match mark {
        LaneMark::Evicted | LaneMark::Deactivated if start >= from => i64::MAX,
        LaneMark::Gone | LaneMark::Deactivated => -1,
        _ => (end.min(to) - start.max(from)).0,
    };
    match inside.max_by_key(|&(bar, end)| weight(bar.0, bar.1, end)) {
        Some((&ChartBar(start, LaneMark::Deactivated, ..), _)) if start < from => LaneMark::Gone,
        found => found.map_or(LaneMark::Gone, |(bar, _)| bar.1),
    }
}

fn symbol(mark: LaneMark) -> char {
    match mark {
        LaneMark::Queued => '.',
        LaneMark::Checks => '?',
        LaneMark::NoWorker => '>',
        LaneMark::NoNode => '-',
        LaneMark::NotReady => '+',
        LaneMark::Running => '#',
        LaneMark::Evicted => 'x',
        LaneMark::Backoff => '~',
        LaneMark::Deactivated => 'D',
        LaneMark::Merged => '*',
        LaneMark::Gone => ' ',
    }
}
