//! Records what every workload did when, since the workloads that the report names are known only after the run.

use std::cmp::Reverse;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::lanes::{ChartBar, ChartLane, EvictionCounts, LaneKind, LaneMark};
use super::totals::{NO_QUEUE, ON_WORKERS};
use crate::analysis::setup::Setup;
use crate::model::{
    AsStr, ClusterQueueId, Completion, Duration, Event, EventKind, FlavorId, Id, JobId, LocalQueueId, Scenario,
    ShapeId, SharedSort, Table, Time, WorkerId, WorkloadNames,
};

/// A history with no eviction or backoff has at most this many bars.
const PLAIN_BARS: usize = 6;
/// A history has its middle merged past a limit that lies between `FEWEST_BARS` and `MOST_BARS`.
const MOST_BARS: usize = 4000;
const FEWEST_BARS: usize = 24;
/// How many bars all histories together may hold beyond `PLAIN_BARS` each.
const SPARE_BARS: usize = 2_000_000;

/// What the lanes of one run may hold.
#[derive(Clone, Copy)]
pub struct LaneBudget {
    bars: usize,
    preemptors: usize,
}

impl LaneBudget {
    pub const WHOLE: LaneBudget = LaneBudget { bars: 40_000, preemptors: 300 };
    /// A small budget, since a shard holds the named workloads' lanes for each of thousands of runs.
    pub const NAMED_ONLY: LaneBudget = LaneBudget { bars: 1000, preemptors: 0 };
}

type Interned<T> = IndexSet<T, FxBuildHasher>;

/// When the bar began, and an index into the states.
type Bar = (Time, u32);
/// The state that stands for many bars.
const MERGED: u32 = 0;

/// An index into the kinds, the bars, the evictions and backoffs that were merged away, and the time to start.
/// A shard holds millions, so they go without field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct LaneHistory(u32, Vec<Bar>, [u32; 2], Option<Duration>);

impl LaneHistory {
    /// Keeps how a history longer than `most` begins and ends, and gives the number of bars saved.
    fn merge_middle(&mut self, most: usize, mark_of: impl Fn(u32) -> LaneMark) -> usize {
        let LaneHistory(_, bars, [evictions, backoffs], _) = self;
        if bars.len() <= most {
            return 0;
        }
        let (first, last) = (most / 2, bars.len() - most / 4);
        for mark in bars[first..last].iter().map(|bar| mark_of(bar.1)) {
            *evictions += u32::from(mark == LaneMark::Evicted);
            *backoffs += u32::from(mark == LaneMark::Backoff);
        }
        bars[first].1 = MERGED;
        bars.drain(first + 1..last).count()
    }
}

/// How a bar began.
#[derive(Clone, PartialEq, Eq, Hash)]
enum BarCause {
    Flavors(SmallVec<[FlavorId; 4]>),
    /// With the preemptor, if there is one.
    Reason(&'static str, Option<JobId>),
    /// The worker that has the job, and any reason with its preemptor.
    OnWorker(WorkerId, Option<(&'static str, Option<JobId>)>),
}

/// Why a workload was evicted or has ended, with the preemptor if there is one.
#[inline(always)]
fn reason_of(event: &EventKind) -> Option<(&'static str, Option<JobId>)> {
    match event {
        EventKind::Evicted { by, .. } => Some((event.reason(), *by)),
        EventKind::Deactivated { .. } => Some((event.reason(), None)),
        EventKind::Finished(how) if *how != Completion::Succeeded => Some((event.reason(), None)),
        EventKind::Finished(_) | EventKind::Deleted => Some((event.name().word(), None)),
        _ => None,
    }
}

pub struct HistoryRecorder<'s> {
    scenario: &'s Scenario,
    histories: Table<JobId, LaneHistory>,
    kinds: Interned<(Option<ClusterQueueId>, LocalQueueId, ShapeId)>,
    /// The kinds of the jobs that are submitted to a worker. The manager's ClusterQueues do not apply to them.
    worker_kinds: Vec<(JobId, LocalQueueId, ShapeId)>,
    states: Interned<(LaneMark, Option<BarCause>)>,
    /// By mark, the index in `states` of the mark without a cause. Most bars have none, and this saves them a hash.
    plain_states: [Option<u32>; LaneMark::Gone as usize + 1],
    bars: usize,
    bars_each: usize,
}

impl<'s> HistoryRecorder<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        HistoryRecorder {
            scenario,
            histories: Table::filled(scenario.workloads.len(), LaneHistory::default),
            kinds: Interned::default(),
            worker_kinds: Vec::new(),
            states: [(LaneMark::Merged, None)].into_iter().collect(),
            plain_states: Default::default(),
            bars: 0,
            bars_each: MOST_BARS,
        }
    }

    /// An event that gave its workload a new stage.
    pub fn on_event(&mut self, setup: &Setup, event: &Event, mark: LaneMark) {
        let LaneHistory(kind, bars, ..) = &mut self.histories[event.workload];
        if bars.is_empty() {
            let workload = &self.scenario.workloads[event.workload];
            *kind = self.kinds.insert_full((setup.cluster_queue_of(event.workload), workload.queue, workload.shape)).0
                as u32;
            bars.reserve_exact(PLAIN_BARS);
        }
        let cause = match &event.kind {
            EventKind::QuotaReserved(admission) => {
                let mut flavors: SmallVec<_> = admission.usage.iter().map(|(key, _)| key.flavor).collect();
                flavors.shared_sort();
                flavors.dedup();
                Some(BarCause::Flavors(flavors))
            }
            kind => reason_of(kind).map(|(reason, by)| BarCause::Reason(reason, by)),
        };
        self.push(event.workload, event.time, mark, cause);
    }

    /// Begins the history of a job that is submitted to a worker, unless it has begun.
    pub fn begin(&mut self, job: JobId) {
        if self.histories[job].1.is_empty() {
            let workload = &self.scenario.workloads[job];
            self.worker_kinds.push((job, workload.queue, workload.shape));
        }
    }

    /// Records a stage of the job on a worker, and the event that led to it if there is one.
    pub fn enter_on_worker(
        &mut self,
        worker: WorkerId,
        job: JobId,
        time: Time,
        mark: LaneMark,
        event: Option<&EventKind>,
    ) {
        self.push(job, time, mark, Some(BarCause::OnWorker(worker, event.and_then(reason_of))));
    }

    pub fn last_mark(&self, job: JobId) -> Option<LaneMark> {
        self.histories[job].1.last().map(|&(_, state)| self.states[state as usize].0)
    }

    /// Records an eviction that leaves the stage unchanged, as after a deactivation. The deactivation's bar then starts
    /// at the eviction.
    pub fn evicted_in_place(&mut self, setup: &Setup, event: &Event) {
        let bars = &mut self.histories[event.workload].1;
        let Some(&(_, state)) = bars.last() else { return };
        let (mark, cause) = self.states[state as usize].clone();
        if mark == LaneMark::Deactivated && bars.len() > 1 {
            bars.pop();
            self.bars -= 1;
        }
        self.on_event(setup, event, LaneMark::Evicted);
        if mark != LaneMark::Evicted {
            self.push(event.workload, event.time, mark, cause);
        }
    }

    /// Records a stage change that has no event.
    pub fn enter(&mut self, workload: JobId, time: Time, mark: LaneMark) {
        self.push(workload, time, mark, None);
    }

    fn push(&mut self, workload: JobId, time: Time, mark: LaneMark, mut cause: Option<BarCause>) {
        let (history, states) = (&mut self.histories[workload], &mut self.states);
        // A stage that took no time is not drawn, but its flavors still apply. An eviction is always drawn.
        if let Some((_, state)) =
            history.1.pop_if(|last| last.0 == time && states[last.1 as usize].0 < LaneMark::Evicted)
        {
            cause = cause.or_else(|| states[state as usize].1.clone());
            self.bars -= 1;
        }
        let mut intern = |cause| states.insert_full((mark, cause)).0 as u32;
        let state = match cause {
            None => *self.plain_states[mark as usize].get_or_insert_with(|| intern(None)),
            cause => intern(cause),
        };
        history.1.push((time, state));
        // A workload with a `submitAfter` has no fixed submit time, so its wait counts from its first bar.
        let submit = self.scenario.workloads[workload].submit.min(history.1[0].0);
        history.3 = history.3.or((mark == LaneMark::Running).then(|| time - submit));
        let mark_of = |state: u32| states[state as usize].0;
        self.bars = self.bars + 1 - history.merge_middle(self.bars_each, mark_of);
        while self.bars > PLAIN_BARS * self.histories.len() + SPARE_BARS && self.bars_each > FEWEST_BARS {
            self.bars_each = self.bars_each * 3 / 4;
            let saved = self.histories.values_mut().map(|history| history.merge_middle(self.bars_each, mark_of));
            self.bars -= saved.sum::<usize>();
        }
    }

    pub fn finish(mut self) -> Histories {
        let (scenario, names) = (self.scenario, &self.scenario.names);
        let kind = |(cluster_queue, local_queue, shape): (Option<ClusterQueueId>, LocalQueueId, ShapeId)| LaneKind {
            queue: cluster_queue.map_or(NO_QUEUE, |queue| &names.cluster_queues[queue]).to_owned(),
            local_queue: names.local_queues[local_queue].clone(),
            pods: scenario.shapes[shape].pod_sets.iter().map(|set| set.pods).sum(),
            priority: scenario.shapes[shape].priority,
        };
        let state = |(mark, cause)| {
            let (text, by, worker) = match cause {
                Some(BarCause::Flavors(flavors)) => {
                    let flavors: Vec<_> = flavors.iter().map(|&flavor| names.flavors[flavor].as_str()).collect();
                    (Some(flavors.join(", ")), None, None)
                }
                Some(BarCause::Reason(reason, by)) => (Some(reason.into()), by, None),
                Some(BarCause::OnWorker(worker, reason)) => {
                    let name = &scenario.workers[worker].name;
                    let text = reason.map_or(format!("on {name}"), |(reason, _)| format!("{reason} on {name}"));
                    (Some(text), reason.and_then(|(_, by)| by), Some(name.clone()))
                }
                None => (None, None, None),
            };
            LaneState { mark, text, by: by.map(Id::index), worker }
        };
        let (first_of_workers, mut of_workers) = (self.kinds.len(), Interned::default());
        for (job, queue, shape) in self.worker_kinds {
            self.histories[job].0 = (first_of_workers + of_workers.insert_full((None, queue, shape)).0) as u32;
        }
        let of_workers = of_workers.into_iter().map(|each| LaneKind { queue: ON_WORKERS.into(), ..kind(each) });
        Histories {
            names: (*names.workloads).clone(),
            kinds: self.kinds.into_iter().map(kind).chain(of_workers).collect(),
            states: self.states.into_iter().map(state).collect(),
            histories: self.histories.values_mut().map(std::mem::take).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LaneState {
    mark: LaneMark,
    text: Option<String>,
    by: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    worker: Option<String>,
}

/// All workloads' histories. They need no scenario, so that `merge` can draw them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histories {
    names: WorkloadNames,
    kinds: Vec<LaneKind>,
    states: Vec<LaneState>,
    /// One history for each workload.
    histories: Vec<LaneHistory>,
}

impl Histories {
    pub fn name(&self, workload: JobId) -> &str {
        &self.names[workload]
    }

    fn delay(&self, LaneHistory(_, bars, ..): &LaneHistory, end: Time) -> i64 {
        let ends = bars.iter().skip(1).map(|bar| bar.0).chain([end]);
        let is_delay =
            |bar: &Bar| !matches!(self.mark(bar.1), LaneMark::Running | LaneMark::Deactivated | LaneMark::Gone);
        bars.iter().zip(ends).filter(|(bar, _)| is_delay(bar)).map(|(bar, end)| (end - bar.0).0).sum()
    }

    /// The workloads of `lanes`: those that are `named` first, and the most delayed first among equals.
    pub fn worth_explaining(&self, lanes: &[ChartLane], named: FxHashSet<&str>, end: Time) -> Vec<JobId> {
        let drawn: FxHashSet<&str> = lanes.iter().map(|lane| lane.name.as_str()).collect();
        let mut jobs: Vec<_> = self.names.iter().filter(|(_, name)| drawn.contains(name)).map(|(id, _)| id).collect();
        jobs.shared_sort_by_cached_key(|&job| {
            Reverse((named.contains(self.name(job)), self.delay(&self.histories[job.index()], end)))
        });
        jobs
    }

    /// The `count` workloads that spent longest waiting to run, in no particular order.
    pub fn most_delayed(&self, count: usize, end: Time) -> Vec<JobId> {
        let mut ranked: Vec<_> = self.histories.iter().map(|each| Reverse(self.delay(each, end))).zip(0..).collect();
        if count < ranked.len() {
            ranked.select_nth_unstable(count);
            ranked.truncate(count);
        }
        ranked.into_iter().map(|(_, index)| JobId::new(index)).collect()
    }

    /// The lanes of the `wanted` workloads and of their preemptors, in order of creation.
    pub fn lanes<'a>(&self, wanted: impl IntoIterator<Item = &'a str>, room: LaneBudget) -> Vec<ChartLane> {
        let wanted: FxHashSet<&str> = wanted.into_iter().collect();
        let found = self.names.iter().filter(|(_, name)| wanted.contains(name));
        let mut chosen: Interned<usize> = found.map(|(id, _)| id.index()).collect();
        let (most, mut next) = (chosen.len() + room.preemptors, 0);
        while let Some(&workload) = chosen.get_index(next) {
            for by in self.histories[workload].1.iter().filter_map(|bar| self.states[bar.1 as usize].by) {
                if chosen.len() < most {
                    chosen.insert(by);
                }
            }
            next += 1;
        }
        chosen.retain(|&workload| !self.histories[workload].1.is_empty());
        let mut chosen: Vec<usize> = chosen.into_iter().collect();
        chosen.shared_sort_by_key(|&workload| (self.histories[workload].1[0].0, workload));
        let bars = |each: usize| chosen.iter().map(|&at| self.histories[at].1.len().min(each)).sum::<usize>();
        let mut bars_each = MOST_BARS;
        while bars(bars_each) > room.bars && bars_each > FEWEST_BARS {
            bars_each = bars_each * 3 / 4;
        }
        let drawn: FxHashSet<_> = chosen.iter().map(|&workload| self.name(JobId::new(workload))).collect();
        chosen.iter().map(|&workload| self.lane(workload, bars_each).naming_only(|name| drawn.contains(name))).collect()
    }

    fn lane(&self, workload: usize, most_bars: usize) -> ChartLane {
        let mut history = self.histories[workload].clone();
        let latest_first = history.1.iter().rev().filter_map(|bar| self.states[bar.1 as usize].worker.as_ref());
        let workers = Interned::from_iter(latest_first).into_iter().rev().cloned().collect();
        history.merge_middle(most_bars, |state| self.mark(state));
        let LaneHistory(kind, bars, [evictions, backoffs], wait) = history;
        let bar = |(time, state): Bar| {
            let LaneState { mark, text, by, .. } = &self.states[state as usize];
            ChartBar(time, *mark, text.clone(), by.map(|by| self.name(JobId::new(by)).to_owned()))
        };
        ChartLane {
            name: self.name(JobId::new(workload)).to_owned(),
            kind: self.kinds[kind as usize].clone(),
            wait,
            workers,
            bars: bars.into_iter().map(bar).collect(),
            merged: Some(EvictionCounts { evictions, backoffs }),
        }
    }

    fn mark(&self, state: u32) -> LaneMark {
        self.states[state as usize].mark
    }
}
