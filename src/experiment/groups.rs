//! Compares the figures of the whole cluster, and of each queue, priority and size, with the baseline's.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::WorkloadGroups;
use super::estimate::{Contrast, Pair};
use crate::analysis::metrics::{Measured, Windowed, WindowedFigures};
use crate::model::{Id, JobId, Metric, Time};

/// The index of the whole cluster among the groups of `WorkloadGroups`.
pub const WHOLE_CLUSTER: usize = 0;

/// The figures that a group has. Shards store them in this order.
const METRICS: [Metric; 10] = [
    Metric::WaitMean,
    Metric::WaitP95,
    Metric::DelayMean,
    Metric::DelayP95,
    Metric::Lost,
    Metric::Deactivated,
    Metric::NeverStarted,
    Metric::DelayMeanWeighted,
    Metric::DelayMeanByWork,
    Metric::Cost,
];

/// The figures that decide a group's verdict; less is better in each. Cost is left out, since a group that runs less
/// costs less.
pub const JUDGED: [Metric; 9] = *METRICS.first_chunk().unwrap();

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupFigures<T>([T; METRICS.len()]);

/// A group's figures against the baseline's, over several seeds.
pub type GroupDifference = GroupFigures<Contrast>;

fn position(metric: Metric) -> usize {
    METRICS.iter().position(|&each| each == metric).expect("a metric that groups have")
}

impl<T> Index<Metric> for GroupFigures<T> {
    type Output = T;

    fn index(&self, metric: Metric) -> &T {
        &self.0[position(metric)]
    }
}

impl<T> IndexMut<Metric> for GroupFigures<T> {
    fn index_mut(&mut self, metric: Metric) -> &mut T {
        &mut self.0[position(metric)]
    }
}

impl GroupDifference {
    /// Adds one seed to the differences of all groups.
    pub fn add_all(groups: &mut Vec<GroupDifference>, seed: &[GroupFigures<Pair>]) {
        groups.resize(seed.len(), GroupDifference::default());
        for (group, pairs) in groups.iter_mut().zip(seed) {
            for (contrast, &pair) in group.0.iter_mut().zip(&pairs.0) {
                contrast.add(pair);
            }
        }
    }
}

/// One group in one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupRun {
    figures: GroupFigures<Windowed>,
    /// How many of the group's workloads will never finish, for whatever reason.
    dropped: usize,
}

impl GroupRun {
    /// Measures each group of `roster`, in order. A workload that the run lacks counts as never started.
    pub fn of_all(measured: &Measured, roster: &WorkloadGroups) -> Vec<GroupRun> {
        let positions = roster.positions_in(&measured.scenario.names.workloads);
        let in_run = |index: usize| positions.as_ref().map_or(Some(index), |all| all[index]).map(JobId::new);
        let group = |members: Vec<usize>| {
            let present = || members.iter().filter_map(|&index| in_run(index));
            let absent = members.len() - present().count();
            let is_everyone = absent == 0 && members.len() == measured.lives.len() && !measured.scenario.has_prices();
            let all = if is_everyone { measured.windowed.clone() } else { WindowedFigures::of(measured, present()) };
            let mut figures = GroupFigures(METRICS.map(|metric| all[metric].clone()));
            if let Windowed::Fixed(Some(count)) = &mut figures[Metric::NeverStarted] {
                *count += absent as f64;
            }
            GroupRun { figures, dropped: absent + present().filter(|&id| measured.lives[id].is_dropped).count() }
        };
        roster.members().map(group).collect()
    }

    /// Pairs each group's figures with the baseline's. `ends` has the window's end for `run`, then for `baseline`.
    pub fn pair_all(run: &[GroupRun], baseline: &[GroupRun], ends: [Time; 2]) -> Vec<GroupFigures<Pair>> {
        run.iter().zip(baseline).map(|(here, there)| here.pair(there, ends)).collect()
    }

    fn pair(&self, baseline: &GroupRun, ends: [Time; 2]) -> GroupFigures<Pair> {
        let pair = |metric| [self.figures[metric].at(ends[0]), baseline.figures[metric].at(ends[1])];
        let mut pairs = GroupFigures(METRICS.map(pair));
        // A workload that the variant itself breaks, deletes or leaves out could have finished too.
        if let [Some(here), Some(there)] = &mut pairs[Metric::Lost] {
            *here = here.max(*there + self.dropped as f64 - baseline.dropped as f64);
        }
        pairs
    }
}
