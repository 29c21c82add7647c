//! Lists the baseline's workloads, and groups them by queue, priority and size.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Loss, WHOLE_CLUSTER};
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::model::{Id, Scenario, ShapeId, SharedSort, Table, WorkloadNames};
use crate::text::words::resource_unit;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkloadGroups {
    pub names: Arc<WorkloadNames>,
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

/// The whole cluster, or one group of a grouping.
#[derive(Clone, Copy, Debug)]
pub struct WorkloadGroup<'a> {
    /// The group's index among all groups.
    pub index: usize,
    /// What the group is grouped by: `queue`, `priority` or `size`. `None` for the whole cluster.
    pub by: Option<&'a str>,
    pub name: &'a str,
    pub workloads: usize,
}

impl WorkloadGroups {
    /// The group at `index`. The order is the whole cluster, then each queue, each priority and each size.
    pub fn group(&self, index: usize) -> WorkloadGroup<'_> {
        let mut rest = index.wrapping_sub(1);
        for grouping in &self.groupings {
            if let Some((name, workloads)) = grouping.groups.get(rest) {
                return WorkloadGroup { index, by: Some(&grouping.by), name, workloads: *workloads };
            }
            rest -= grouping.groups.len();
        }
        WorkloadGroup { index, by: None, name: "", workloads: self.len() }
    }

    /// The indexes of the queues, of the priorities and of the sizes.
    pub fn ranges(&self) -> [Range<usize>; 3] {
        let mut next = 1;
        self.groupings.each_ref().map(|grouping| {
            next += grouping.groups.len();
            next - grouping.groups.len()..next
        })
    }

    pub fn queue_groups(&self) -> impl Iterator<Item = WorkloadGroup<'_>> {
        self.ranges()[0].clone().map(|index| self.group(index))
    }

    /// The workloads of each group, in the order of the groups.
    pub fn members(&self) -> impl Iterator<Item = Vec<usize>> {
        let split = |grouping: &Grouping| {
            let mut members: Vec<_> = grouping.groups.iter().map(|&(_, count)| Vec::with_capacity(count)).collect();
            for (workload, &group) in grouping.group_of.iter().enumerate() {
                members[group as usize].push(workload);
            }
            members
        };
        std::iter::once((0..self.len()).collect()).chain(self.groupings.iter().flat_map(split))
    }

    /// The first of `losses` for each group. Queues come first, since teams own them. Any other group is left out if
    /// its figures repeat an earlier group's, as a sole priority repeats the whole cluster.
    pub fn losers<'a>(&self, losses: impl Iterator<Item = &'a Loss>) -> Vec<&'a Loss> {
        let (queues, mut named, mut seen) = (self.ranges()[0].clone(), FxHashSet::default(), FxHashSet::default());
        let mut losers: Vec<_> = losses.filter(|loss| named.insert(loss.group)).collect();
        losers.shared_sort_by_key(|loss| (!queues.contains(&loss.group), loss.group != WHOLE_CLUSTER));
        losers.retain(|loss| {
            let means = loss.contrast.means().map(|(baseline, by)| [baseline, by].map(|x| (x as f32).to_bits()));
            seen.insert((self.group(loss.group).workloads, means)) || queues.contains(&loss.group)
        });
        losers
    }

    pub fn of(scenario: &Scenario) -> WorkloadGroups {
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
        WorkloadGroups {
            names: names.workloads.clone(),
            groupings: [
                Grouping::new("queue", all().map(|each| each.queue), |queue| names.local_queues[queue].clone()),
                Grouping::new("priority", all().map(|each| scenario.shapes[each.shape].priority), |p| p.to_string()),
                Grouping::new("size", all().map(|each| ceilings[each.shape]), size),
            ],
        }
    }

    pub fn len(&self) -> usize {
        self.groupings[0].group_of.len()
    }

    /// The index in `theirs` of each baseline workload, matched by name. `None` if the two lists are the same.
    pub fn positions_in(&self, theirs: &WorkloadNames) -> Option<Vec<Option<usize>>> {
        (*self.names != *theirs).then(|| {
            let index: rustc_hash::FxHashMap<&str, usize> =
                theirs.iter().map(|(id, name)| (name, id.index())).collect();
            self.names.iter().map(|(_, name)| index.get(name).copied()).collect()
        })
    }
}

/// Rounds `size` up to a power of two. Zero stays zero.
fn size_class(size: u64) -> u64 {
    if size == 0 { 0 } else { size.checked_next_power_of_two().unwrap_or(u64::MAX) }
}

impl Grouping {
    fn new<K: Ord + Hash + Copy>(
        by: &str,
        keys: impl Iterator<Item = K> + Clone,
        name: impl Fn(K) -> String,
    ) -> Grouping {
        let mut counts = FxHashMap::default();
        for key in keys.clone() {
            *counts.entry(key).or_insert(0) += 1;
        }
        let mut sorted: Vec<K> = counts.keys().copied().collect();
        sorted.shared_sort();
        Grouping {
            by: by.to_owned(),
            group_of: keys.map(|key| sorted.partition_point(|&each| each < key) as u32).collect(),
            groups: sorted.iter().map(|key| (name(*key), counts[key])).collect(),
        }
    }

    pub fn name_of(&self, workload: usize) -> &str {
        &self.groups[self.group_of[workload] as usize].0
    }
}
