//! Finds where two timelines diverge. Each workload is compared separately, so the order of different workloads' events
//! does not matter.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{AsStr, Duration, EventName, SharedSort, Time};
use crate::text::rows::TimelineCells;
use crate::text::words::job_of_workload;

/// One workload's events in each timeline, and the index of the first that differs.
pub struct Divergence<'r> {
    pub sides: [Vec<&'r TimelineCells>; 2],
    pub index: usize,
    pub time: Time,
}

/// Every workload that differs, the earliest first. Differences from `until` on do not count.
pub fn divergences<'r>(timelines: [&'r [TimelineCells]; 2], tolerance: Duration, until: Time) -> Vec<Divergence<'r>> {
    let [in_first, in_second] =
        timelines.map(|rows| rows.iter().map(|row| row.event.as_str()).collect::<FxHashSet<_>>());
    let counts = |event: &str| is_recorded(event) || in_first.contains(event) && in_second.contains(event);
    let mut by_workload = FxHashMap::<&str, [Vec<&TimelineCells>; 2]>::default();
    for (side, rows) in timelines.into_iter().enumerate() {
        for row in rows.iter().filter(|row| counts(&row.event)) {
            by_workload.entry(&row.workload).or_default()[side].push(row);
        }
    }
    let is_copy = |row: &TimelineCells| row.name_on_worker().is_some_and(|name| by_workload.contains_key(name));
    let copies: Vec<_> = by_workload
        .iter()
        .filter(|(_, sides)| sides.iter().flatten().take(1).any(|row| is_copy(row)))
        .map(|(&name, _)| name)
        .collect();
    for name in &copies {
        by_workload.get_mut(name).into_iter().flatten().for_each(drop_losing_copies);
    }
    // The manager notices a worker's admission at once or a second later, by chance, and all later times follow.
    let is_dispatch =
        |row: &&TimelineCells| row.name_on_worker().is_none() && row.event == EventName::QuotaReserved.word();
    let dispatches: Vec<_> =
        timelines[0].iter().filter(|_| !copies.is_empty()).filter(is_dispatch).map(|row| row.time).collect();
    let slack = |time: Time| Duration::SECOND.times(dispatches.partition_point(|&each| each <= time) as i64);
    let agree = |(a, b): &(&&TimelineCells, &&TimelineCells)| {
        a.is_like(b) && a.time.max(b.time) - a.time.min(b.time) <= tolerance + slack(a.time)
    };
    let parted = by_workload.into_values().filter_map(|sides| {
        let index = sides[0].iter().zip(&sides[1]).take_while(agree).count();
        let time = sides.iter().filter_map(|side| side.get(index)).map(|row| row.time).min()?;
        (time + slack(Time::NEVER) < until).then_some(Divergence { sides, index, time })
    });
    let mut parted: Vec<_> = parted.collect();
    parted.shared_sort_by_key(|each| (each.time, each.sides.iter().flatten().next().copied().map(|row| &row.workload)));
    parted
}

/// Leaves out the copies that their worker never admitted. How far such a copy gets before it is deleted is a race.
fn drop_losing_copies(rows: &mut Vec<&TimelineCells>) {
    let copies = rows.chunk_by(|_, next| next.event != EventName::Created.word());
    *rows = copies
        .filter(|copy| copy.iter().any(|row| row.event == EventName::Admitted.word()))
        .flatten()
        .copied()
        .collect();
}

/// Renames Workloads to their jobs if the timelines share names only that way, and returns whether it did. A cluster's
/// timeline names Workloads, while a scenario's timeline names their jobs.
pub fn name_by_job(timelines: [&mut [TimelineCells]; 2]) -> bool {
    let job = |name: &str| job_of_workload(name).unwrap_or(name).to_owned();
    let share = |name: &dyn Fn(&str) -> String| {
        let first: FxHashSet<_> = timelines[0].iter().map(|row| name(&row.workload)).collect();
        timelines[1].iter().any(|row| first.contains(&name(&row.workload)))
    };
    if share(&str::to_owned) || !share(&job) {
        return false;
    }
    for row in timelines.into_iter().flatten() {
        (row.workload, row.by) = (job(&row.workload), job(&row.by));
    }
    true
}

/// Whether every timeline records this kind of event. Other events are compared only if both timelines have them.
fn is_recorded(event: &str) -> bool {
    EventName::from_word(event)
        .is_some_and(|name| !name.is_step() && !matches!(name, EventName::CheckAnswered | EventName::AdmissionRevoked))
}
