//! Defines the lanes (rows) of the Gantt chart, and samples the workloads that get a lane.

use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use rustc_hash::FxHashMap;

use super::outages::Outages;
use crate::analysis::setup::Setup;
use crate::analysis::stage::Stage;
use crate::model::{Duration, JobId, RngKey, Scenario, SharedSort, Time};

const LANES: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartLane {
    pub name: String,
    #[serde(flatten)]
    pub kind: LaneKind,
    /// The time from the workload's submission to its first PodsReady.
    pub wait: Option<Duration>,
    /// A bar lasts until the next begins.
    pub bars: Vec<ChartBar>,
    /// The evictions and backoffs in the lane's merged bars, if known.
    pub merged: Option<EvictionCounts>,
    /// The workers that have had the job, with the latest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<String>,
}

/// A bar's start, its mark, text on how it began, and the preemptor. Shards before format 3 have the preemptor in the
/// text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartBar(
    pub Time,
    pub LaneMark,
    pub Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<String>,
);

impl ChartLane {
    /// Replaces the name of each preemptor that has no lane with "another workload".
    pub fn naming_only(mut self, has_lane: impl Fn(&str) -> bool) -> ChartLane {
        for ChartBar(_, _, text, by) in &mut self.bars {
            if by.take_if(|by| !has_lane(by)).is_some() {
                text.get_or_insert_default().push_str(" by another workload");
            }
        }
        self
    }
}

/// What many workloads have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneKind {
    /// The ClusterQueue.
    pub queue: String,
    pub local_queue: String,
    pub pods: u32,
    pub priority: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EvictionCounts {
    pub evictions: u32,
    pub backoffs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaneMark {
    Queued,
    Checks,
    /// The workload has the manager's quota, and no worker has won it.
    NoWorker,
    NoNode,
    /// The workload's pods have nodes and are not all ready, whether starting or recovering.
    NotReady,
    Running,
    Evicted,
    Backoff,
    Deactivated,
    /// Stands for many bars.
    Merged,
    Gone,
}

impl LaneMark {
    /// The mark of a Workload on the cluster of `setup`. A manager has no pods of a job that it sends to workers.
    pub fn on_cluster(setup: &Setup, job: JobId, stage: Stage) -> LaneMark {
        match stage {
            Stage::Checks if setup.dispatches(job) => LaneMark::NoWorker,
            Stage::NoNode if setup.dispatches(job) => LaneMark::NotReady,
            _ => stage.into(),
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            LaneMark::Queued => "queued",
            LaneMark::Checks => "checks",
            LaneMark::NoWorker => "no worker",
            LaneMark::NoNode => "no node",
            LaneMark::NotReady => "not ready",
            LaneMark::Running => "running",
            LaneMark::Evicted => "evicted",
            LaneMark::Backoff => "backoff",
            LaneMark::Deactivated => "deactivated",
            LaneMark::Merged => "too much to draw",
            LaneMark::Gone => "",
        }
    }
}

impl From<Stage> for LaneMark {
    fn from(stage: Stage) -> LaneMark {
        match stage {
            Stage::Absent => LaneMark::Gone,
            Stage::Queued | Stage::Drained | Stage::Reactivated => LaneMark::Queued,
            Stage::Checks => LaneMark::Checks,
            Stage::NoNode => LaneMark::NoNode,
            Stage::Starting | Stage::Recovering => LaneMark::NotReady,
            Stage::Running => LaneMark::Running,
            Stage::Leaving(_) => LaneMark::Evicted,
            Stage::Backoff => LaneMark::Backoff,
            Stage::Deactivated { .. } => LaneMark::Deactivated,
        }
    }
}

/// Chooses the workloads that get a lane: all of a small scenario. A large scenario gives equally many from each queue,
/// in and out of outages, so that rare cases appear. The choice hashes names, so every variant shows the same
/// workloads.
pub fn choose(scenario: &Scenario, group_of: impl Fn(JobId) -> usize) -> Vec<JobId> {
    let mut outages: Vec<_> = scenario.clusters().flat_map(Outages::planned).map(|each| each.from..each.to).collect();
    outages.shared_sort_by_key(|times| (times.start, times.end));
    outages.dedup();
    let mut strata: FxHashMap<(usize, bool), BinaryHeap<(u64, JobId)>> = FxHashMap::default();
    for (id, workload) in scenario.workloads.iter() {
        let in_outage = outages.iter().any(|times| times.contains(&workload.submit));
        let lowest = strata.entry((group_of(id), in_outage)).or_default();
        let entry = (scrambled(workload.rng_key), id);
        if lowest.len() < LANES {
            lowest.push(entry);
        } else if let Some(mut highest) = lowest.peek_mut().filter(|highest| entry < **highest) {
            *highest = entry;
        }
    }
    let ranked = strata.into_values().flat_map(|lowest| lowest.into_sorted_vec().into_iter().enumerate());
    let mut ranked: Vec<_> = ranked.collect();
    ranked.shared_sort();
    let mut chosen: Vec<_> = ranked.into_iter().take(LANES).map(|(_, (_, id))| id).collect();
    chosen.shared_sort_by_key(|&id| (scenario.workloads[id].submit, id));
    chosen
}

/// Mixes a name's hash. Names that differ only at the end have nearly the same high bits, and would be chosen together.
fn scrambled(rng_key: RngKey) -> u64 {
    rng_key.0.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
