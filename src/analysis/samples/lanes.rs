//! The rows of the Gantt chart: what one holds, and which workloads get one by lot.

use std::collections::{BTreeMap, BinaryHeap};

use serde::{Deserialize, Serialize};

use super::outages::Outages;
use crate::analysis::stage::Stage;
use crate::model::{JobId, Luck, Scenario, Span, Time};

const LANES: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub name: String,
    #[serde(flatten)]
    pub kind: Kind,
    /// From its submission to its first PodsReady.
    pub wait: Option<Span>,
    /// Each lasts until the next begins. The text says more of how it began.
    pub bars: Vec<(Time, Mark, Option<String>)>,
    /// What its merged bars stand for, if that is known.
    pub merged: Option<Setbacks>,
}

impl Lane {
    /// The same, but for the names of preemptors that have no lane.
    pub fn naming_only(mut self, has_lane: impl Fn(&str) -> bool) -> Lane {
        for text in self.bars.iter_mut().filter(|bar| bar.1 == Mark::Evicted).filter_map(|bar| bar.2.as_mut()) {
            if let Some((reason, _)) = text.split_once(" by ").filter(|(_, by)| !has_lane(by)) {
                *text = format!("{reason} by another workload");
            }
        }
        self
    }
}

/// What many workloads have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    /// The ClusterQueue.
    pub queue: String,
    pub local_queue: String,
    pub pods: u32,
    pub priority: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setbacks {
    pub evictions: u32,
    pub backoffs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Queued,
    Checks,
    NoNode,
    /// Its pods have nodes and are not all ready, whether starting or recovering.
    NotReady,
    Running,
    Evicted,
    Backoff,
    Deactivated,
    /// Stands for many bars.
    Merged,
    Gone,
}

impl Mark {
    pub fn word(self) -> &'static str {
        match self {
            Mark::Queued => "queued",
            Mark::Checks => "checks",
            Mark::NoNode => "no node",
            Mark::NotReady => "not ready",
            Mark::Running => "running",
            Mark::Evicted => "evicted",
            Mark::Backoff => "backoff",
            Mark::Deactivated => "deactivated",
            Mark::Merged => "too much to draw",
            Mark::Gone => "",
        }
    }
}

impl From<Stage> for Mark {
    fn from(stage: Stage) -> Mark {
        match stage {
            Stage::Absent => Mark::Gone,
            Stage::Queued | Stage::Drained | Stage::Reactivated => Mark::Queued,
            Stage::Checks => Mark::Checks,
            Stage::NoNode => Mark::NoNode,
            Stage::Starting | Stage::Recovering => Mark::NotReady,
            Stage::Running => Mark::Running,
            Stage::Leaving(_) => Mark::Evicted,
            Stage::Backoff => Mark::Backoff,
            Stage::Deactivated { .. } => Mark::Deactivated,
        }
    }
}

/// All workloads of a small scenario. Of a large one, as many from each queue, in and out of the
/// outages, drawn by name: so every variant shows the same ones, and rare cases still appear.
pub fn choose(scenario: &Scenario, group_of: impl Fn(JobId) -> usize) -> Vec<JobId> {
    let outages = Outages::planned(scenario);
    let mut strata: BTreeMap<(usize, bool), BinaryHeap<(u64, JobId)>> = BTreeMap::new();
    for (id, workload) in scenario.workloads.iter() {
        let in_outage = outages.iter().any(|outage| (outage.from..outage.to).contains(&workload.submit));
        let lowest = strata.entry((group_of(id), in_outage)).or_default();
        let entry = (scrambled(workload.luck), id);
        if lowest.len() < LANES {
            lowest.push(entry);
        } else if let Some(mut highest) = lowest.peek_mut().filter(|highest| entry < **highest) {
            *highest = entry;
        }
    }
    let ranked = strata.into_values().flat_map(|lowest| lowest.into_sorted_vec().into_iter().enumerate());
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable();
    let mut chosen: Vec<_> = ranked.into_iter().take(LANES).map(|(_, (_, id))| id).collect();
    chosen.sort_unstable_by_key(|&id| (scenario.workloads[id].submit, id));
    chosen
}

/// Names that differ only at the end have nearly the same high bits, and would be drawn in runs.
fn scrambled(luck: Luck) -> u64 {
    luck.0.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
