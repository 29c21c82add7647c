//! The baseline's workloads, and the groups that they fall in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::metrics::{main_amounts, main_resource};
use crate::model::{Id, Scenario, ShapeId, Table, WorkloadNames};
use crate::text::words::resource_unit;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Roster {
    pub names: WorkloadNames,
    /// By queue, by priority and by size.
    pub groupings: [Grouping; 3],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grouping {
    pub by: String,
    /// Each group's name, and how many workloads it has.
    pub groups: Vec<(String, usize)>,
    /// Each workload's group.
    pub group_of: Vec<u32>,
}

impl Roster {
    pub fn of(scenario: &Scenario) -> Roster {
        let names = &scenario.names;
        let resource = main_resource(scenario);
        let (unit, unit_size) = resource_unit(&names.resources[resource]);
        let ceilings: Table<ShapeId, u64> =
            main_amounts(scenario).values().map(|amount| size_class((amount / unit_size).ceil() as u64)).collect();
        let size = |ceiling: u64| match ceiling {
            ..=2 => format!("{ceiling} {unit}"),
            _ => format!("{} to {ceiling} {unit}", ceiling / 2 + 1),
        };
        let all = || scenario.workloads.values();
        Roster {
            names: names.workloads.clone(),
            groupings: [
                Grouping::new("queue", all().map(|each| each.queue), |queue| names.local_queues[queue].clone()),
                Grouping::new("priority", all().map(|each| scenario.shapes[each.shape].priority), |p| p.to_string()),
                Grouping::new("size", all().map(|each| ceilings[each.shape]), size),
            ],
        }
    }

    pub fn queues(&self) -> &Grouping {
        &self.groupings[0]
    }

    pub fn len(&self) -> usize {
        self.queues().group_of.len()
    }

    /// Where each of the roster's workloads is among a variant's, by name; `None` if the two lists are the same.
    pub fn positions_in(&self, theirs: &WorkloadNames) -> Option<Vec<Option<usize>>> {
        (self.names != *theirs).then(|| {
            let index: rustc_hash::FxHashMap<&str, usize> =
                theirs.iter().map(|(id, name)| (name, id.index())).collect();
            self.names.iter().map(|(_, name)| index.get(name).copied()).collect()
        })
    }
}

/// The power of two at or above it.
fn size_class(size: u64) -> u64 {
    if size == 0 { 0 } else { size.checked_next_power_of_two().unwrap_or(u64::MAX) }
}

impl Grouping {
    fn new<K: Ord + Copy>(by: &str, keys: impl Iterator<Item = K> + Clone, name: impl Fn(K) -> String) -> Grouping {
        let mut counts = BTreeMap::new();
        keys.clone().for_each(|key| *counts.entry(key).or_insert(0) += 1);
        let sorted: Vec<K> = counts.keys().copied().collect();
        Grouping {
            by: by.to_owned(),
            group_of: keys.map(|key| sorted.partition_point(|&each| each < key) as u32).collect(),
            groups: counts.into_iter().map(|(key, count)| (name(key), count)).collect(),
        }
    }

    pub fn name_of(&self, workload: usize) -> &str {
        &self.groups[self.group_of[workload] as usize].0
    }
}
