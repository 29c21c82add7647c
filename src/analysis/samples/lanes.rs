//! The rows of the Gantt chart: which workloads get one, and what each did when.

use std::collections::{BTreeMap, BinaryHeap};

use serde::{Deserialize, Serialize};

use super::outages::Outages;
use crate::analysis::stage::Stage;
use crate::model::{Completion, Event, EventKind, Luck, Names, Scenario, Time, Worded, WorkloadId};

pub const LANES: usize = 300;
/// Over all lanes. Past it, the longest lanes have their middles merged.
const BARS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub name: String,
    pub queue: String,
    pub local_queue: String,
    pub pods: u32,
    pub priority: i32,
    /// Each lasts until the next begins. The text says more of how it began.
    pub bars: Vec<(Time, Mark, Option<String>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
pub fn choose(scenario: &Scenario, group_of: impl Fn(WorkloadId) -> usize) -> Vec<WorkloadId> {
    let outages = Outages::planned(scenario);
    let mut strata: BTreeMap<(usize, bool), BinaryHeap<(u64, WorkloadId)>> = BTreeMap::new();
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

pub struct Lanes {
    lanes: Vec<Lane>,
    bars: usize,
    bars_per_lane: usize,
}

impl Default for Lanes {
    fn default() -> Lanes {
        Lanes { lanes: Vec::new(), bars: 0, bars_per_lane: BARS / 8 }
    }
}

impl Lanes {
    pub fn open(&mut self, scenario: &Scenario, workload: WorkloadId, queue: String) -> u16 {
        let shape = scenario.shape_of(workload);
        self.lanes.push(Lane {
            name: scenario.names.workloads[workload].to_owned(),
            queue,
            local_queue: scenario.names.local_queues[scenario.workloads[workload].queue].clone(),
            pods: shape.pod_sets.iter().map(|set| set.pods).sum(),
            priority: shape.priority,
            bars: Vec::new(),
        });
        self.lanes.len() as u16 - 1
    }

    pub fn hear(&mut self, names: &Names, lane: u16, stage: Stage, event: &Event) {
        let detail = match &event.kind {
            EventKind::QuotaReserved(admission) => {
                let mut flavors: Vec<_> = admission.usage.iter().map(|(key, _)| &*names.flavors[key.flavor]).collect();
                flavors.sort_unstable();
                flavors.dedup();
                Some(flavors.join(", "))
            }
            EventKind::Evicted { by: Some(by), .. } => {
                Some(format!("{} by {}", event.kind.reason(), &names.workloads[*by]))
            }
            EventKind::Evicted { .. } | EventKind::Deactivated { .. } => Some(event.kind.reason().into()),
            EventKind::Finished(how) if *how != Completion::Succeeded => Some(event.kind.reason().into()),
            EventKind::Finished(_) | EventKind::Deleted => Some(event.kind.name().word().into()),
            _ => None,
        };
        self.enter(lane, event.time, stage.into(), detail);
    }

    pub fn enter(&mut self, lane: u16, time: Time, mark: Mark, mut detail: Option<String>) {
        let bars = &mut self.lanes[usize::from(lane)].bars;
        // A stage that took no time is not drawn, but its flavors still apply. An eviction always is.
        if let Some((.., earlier)) = bars.pop_if(|last| last.0 == time && last.1 < Mark::Evicted) {
            detail = detail.or(earlier);
            self.bars -= 1;
        }
        bars.push((time, mark, detail));
        self.bars = self.bars + 1 - merge_middle(bars, self.bars_per_lane);
        while self.bars > BARS {
            self.bars_per_lane = self.bars_per_lane * 3 / 4;
            self.bars -=
                self.lanes.iter_mut().map(|lane| merge_middle(&mut lane.bars, self.bars_per_lane)).sum::<usize>();
        }
    }

    pub fn finish(mut self) -> Vec<Lane> {
        self.lanes.retain(|lane| !lane.bars.is_empty());
        self.lanes
    }
}

/// Keeps how a lane longer than `most` begins and ends, and gives the number of bars saved.
fn merge_middle(bars: &mut Vec<(Time, Mark, Option<String>)>, most: usize) -> usize {
    if bars.len() <= most {
        return 0;
    }
    let (first, last) = (most / 2, bars.len() - most / 4);
    bars[first] = (bars[first].0, Mark::Merged, None);
    bars.drain(first + 1..last).count()
}
