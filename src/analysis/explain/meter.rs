//! Averages amounts over the time that a workload waits.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::model::{Amount, Duration, ResourceId, SharedSort};

/// A time-weighted mean for each key. The clock, `waited`, runs only while the workload waits. An amount's weight is
/// the difference of two readings of that clock, so adding waiting time need not visit the rows.
pub struct WaitMeter<K> {
    pub waited: Duration,
    rows: FxHashMap<K, MeterRow>,
}

#[derive(Default)]
struct MeterRow {
    amount: Amount,
    /// The value of `WaitMeter::waited` when the amount last changed.
    reading: Duration,
    /// Amount times seconds waited, up to `reading`.
    sum: f64,
}

/// Which amounts to read.
#[derive(Clone, Copy, PartialEq)]
pub enum MeterReading {
    Mean,
    Latest,
}

impl<K> Default for WaitMeter<K> {
    fn default() -> Self {
        WaitMeter { waited: Duration::ZERO, rows: FxHashMap::default() }
    }
}

impl<K: Ord + Hash + Copy> WaitMeter<K> {
    pub fn get(&self, key: K) -> Amount {
        self.rows.get(&key).map_or(Amount::ZERO, |row| row.amount)
    }

    pub fn set(&mut self, key: K, amount: Amount) {
        let row = self.rows.entry(key).or_default();
        row.sum += row.amount.0 as f64 * (self.waited - row.reading).seconds();
        (row.amount, row.reading) = (amount, self.waited);
        if amount == Amount::ZERO && row.sum == 0.0 {
            self.rows.remove(&key);
        }
    }

    pub fn add(&mut self, key: K, amount: Amount) {
        self.set(key, self.get(key) + amount);
    }

    /// Each key's mean or latest amount, in the resource's own unit, sorted by key.
    pub fn read(&self, reading: MeterReading, resource: ResourceId) -> Vec<(K, f64)> {
        let value = |row: &MeterRow| match reading {
            MeterReading::Mean if self.waited > Duration::ZERO => {
                (row.sum + row.amount.0 as f64 * (self.waited - row.reading).seconds()) / self.waited.seconds()
            }
            _ => row.amount.0 as f64,
        };
        let mut rows =
            Vec::from_iter(self.rows.iter().map(|(&key, row)| (key, value(row) * Amount(1).units(resource))));
        rows.shared_sort_by_key(|&(key, _)| key);
        rows
    }
}
