//! Counts what stood free in each rack while a workload that had the quota found no place, and who held the rest.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{JobId, SharedSort, Time};

const MOST_HOLDERS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stranded {
    /// In units of the resource, times milliseconds.
    pub amount: f64,
    /// The workloads that held most of the rack meanwhile.
    pub holders: Vec<String>,
}

/// The area under a level, by a clock. Changes may be added in any order.
#[derive(Clone, Copy, Default, PartialEq)]
struct Area {
    level: f64,
    before_changes: f64,
}

impl Area {
    fn add(&mut self, clock: f64, change: f64) {
        self.level += change;
        self.before_changes += change * clock;
    }

    fn until(self, clock: f64) -> f64 {
        self.level * clock - self.before_changes
    }
}

/// Its clock runs only while something is stranded, so an event costs the same however many racks there are.
pub struct StrandedRecorder {
    elapsed: f64,
    running_since: Option<Time>,
    /// By rack: what is assigned or absent.
    taken: Vec<Area>,
    held: FxHashMap<(usize, JobId), Area>,
}

impl StrandedRecorder {
    pub fn new(racks: usize) -> Self {
        let (taken, held) = (vec![Area::default(); racks], FxHashMap::default());
        StrandedRecorder { elapsed: 0.0, running_since: None, taken, held }
    }

    fn clock(&self, time: Time) -> f64 {
        self.elapsed + self.running_since.map_or(0.0, |since| (time - since).0.max(0) as f64)
    }

    pub fn set_stranded(&mut self, time: Time, is_stranded: bool) {
        (self.elapsed, self.running_since) = (self.clock(time), is_stranded.then_some(time));
    }

    /// Takes room from a rack, or gives it back. Without a holder, it is the room of a node that is gone.
    pub fn take(&mut self, time: Time, rack: usize, holder: Option<JobId>, change: f64) {
        let clock = self.clock(time);
        self.taken[rack].add(clock, change);
        let Some(holder) = holder else { return };
        let area = self.held.entry((rack, holder)).or_default();
        area.add(clock, change);
        if *area == Area::default() {
            self.held.remove(&(rack, holder));
        }
    }

    /// By rack: the area of what was free, and the largest holders. `capacities` are by rack too.
    pub fn finish(self, end: Time, capacities: &[f64]) -> Vec<(f64, Vec<JobId>)> {
        let clock = self.clock(end);
        let free = |(taken, capacity): (&Area, &f64)| ((capacity * clock - taken.until(clock)).max(0.0), Vec::new());
        let mut racks = Vec::from_iter(self.taken.iter().zip(capacities).map(free));
        let mut held = Vec::from_iter(self.held.iter().map(|(&key, area)| (key, area.until(clock))));
        held.shared_sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        for ((rack, holder), area) in held {
            if area > 0.0 && racks[rack].1.len() < MOST_HOLDERS {
                racks[rack].1.push(holder);
            }
        }
        racks
    }
}
