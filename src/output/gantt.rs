//! Draws a small run's timeline as a Gantt chart in text.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::TextTable;
use crate::analysis::samples::{ChartLane, LaneMark, Samples};
use crate::model::Time;
use crate::text::words::duration;

const MOST_WORKLOADS: usize = 30;
const COLUMNS: i64 = 72;
const COLUMNS_PER_TICK: usize = 12;

/// `None` for a run with no workloads or too many.
pub fn gantt(samples: &Samples) -> Option<String> {
    if samples.workloads > MOST_WORKLOADS || samples.lanes.is_empty() {
        return None;
    }
    let width = column_width(samples.end);
    let columns = 0..samples.end.0 / width + 1;
    let tick = |column: i64| format!("|{:<1$}", duration(Time(column * width).seconds()), COLUMNS_PER_TICK - 1);
    let mut table = TextTable::new([String::new(), columns.clone().step_by(COLUMNS_PER_TICK).map(tick).collect()])
        .with_text_columns([0, 1]);
    let mut used = BTreeSet::new();
    for lane in &samples.lanes {
        let marks: Vec<_> = columns.clone().map(|at| mark(lane, Time(at * width), Time((at + 1) * width))).collect();
        table.row([lane.name.clone(), marks.iter().map(|&mark| symbol(mark)).collect()]);
        used.extend(marks);
    }
    for outage in samples.outages.iter().take(MOST_WORKLOADS) {
        let covers = |at: i64| outage.from.0 < (at + 1) * width && at * width < outage.to.0;
        table.row([
            format!("({})", outage.what),
            columns.clone().map(|at| if covers(at) { '!' } else { ' ' }).collect(),
        ]);
    }
    let mut text = format!("{table}\nA column is {}.", duration(Time(width).seconds()));
    for mark in used.into_iter().filter(|&mark| mark != LaneMark::Gone) {
        let _ = write!(text, "  {} {}", symbol(mark), mark.word());
    }
    Some(text)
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
        Some((&(start, LaneMark::Deactivated, _), _)) if start < from => LaneMark::Gone,
        found => found.map_or(LaneMark::Gone, |(bar, _)| bar.1),
    }
}

fn symbol(mark: LaneMark) -> char {
    match mark {
        LaneMark::Queued => '.',
        LaneMark::Checks => '?',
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
