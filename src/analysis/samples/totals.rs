//! Records quota use, backlog and waits for the charts: of the whole cluster, and of each ClusterQueue.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::pools::{PoolSeries, PoolsRecorder};
use super::series::{Series, SeriesRecorder};
use crate::analysis::metrics::{main_resource, ranked_resources};
use crate::analysis::setup::Setup;
use crate::analysis::stage::Stage;
use crate::analysis::tracker::{StageChange, Tracker};
use crate::model::{Admission, Amount, ClusterQueueId, Duration, JobId, ResourceId, Scenario, SharedSort, Table, Time};

pub const NO_QUEUE: &str = "(no ClusterQueue)";
/// Stands for the ClusterQueue of a job that is submitted straight to a worker.
pub const ON_WORKERS: &str = "(submitted to a worker)";

/// This many of the busiest ClusterQueues are drawn separately, and the rest together.
const QUEUES: usize = 64;
const RESOURCES: usize = 3;
const WAIT_BINS_PER_DOUBLING: f64 = 32.0;
const CHANNELS_PER_GROUP: usize = 1 + 3 * RESOURCES;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartTotals {
    /// The names of the drawn resources, the main resource first.
    pub resources: Vec<String>,
    pub resources_left_out: usize,
    /// The whole cluster's levels. The quota includes the cohorts' own quota.
    pub cluster: QueueLevels,
    pub queues: Vec<QueueTotals>,
    /// `None` where no nodes are rented.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pools: Option<PoolSeries>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueLevels {
    pub pending: Series,
    /// By resource: nominal quota, quota held, and quota held with every pod ready.
    pub quota: Vec<[Series; 3]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueTotals {
    pub name: String,
    /// The LocalQueues of its workloads, by which other tables name the teams.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub local_queues: Vec<String>,
    /// `None` if the queue's levels equal the cluster's.
    pub levels: Option<QueueLevels>,
    pub created: u32,
    /// Times to start, in bins on a log scale: each bin's longest time and its count.
    pub waits: Vec<(Duration, u32)>,
}

#[derive(Clone, Copy)]
enum QuotaLevel {
    Nominal,
    Held,
    Ready,
}

#[derive(Default)]
struct WorkloadProgress {
    /// The group of queues that the workload was counted in when it was created.
    group: Option<u8>,
    started: bool,
}

pub struct TotalsRecorder<'s> {
    scenario: &'s Scenario,
    lives: Table<JobId, WorkloadProgress>,
    groups: Table<ClusterQueueId, u8>,
    /// The totals of each group of queues. In `series`, the cluster's channels come after the groups' channels.
    queues: Vec<QueueTotals>,
    resources: Vec<ResourceId>,
    series: SeriesRecorder,
    pub pools: PoolsRecorder<'s>,
}

impl<'s> TotalsRecorder<'s> {
    pub fn new(setup: &Setup<'s>, most_points: usize) -> Self {
        let scenario = setup.scenario;
        let (groups, queues) = group_queues(setup);
        let main = main_resource(scenario);
        let others = ranked_resources(scenario).into_iter().filter(|&id| id != main);
        let mut recorder = TotalsRecorder {
            lives: Table::filled(scenario.workloads.len(), WorkloadProgress::default),
            series: SeriesRecorder::new((queues.len() + 1) * CHANNELS_PER_GROUP, most_points),
            resources: [main].into_iter().chain(others).collect(),
            pools: PoolsRecorder::new(scenario),
            scenario,
            groups,
            queues,
        };
        recorder.read_quota(setup, Time::ZERO);
        let mut is_seen = Table::filled(scenario.names.local_queues.len(), || false);
        for (id, job) in scenario.workloads.iter() {
            if !std::mem::replace(&mut is_seen[job.queue], true) {
                let group = recorder.group_of(setup, id);
                recorder.queues[group].local_queues.push(scenario.names.local_queues[job.queue].clone());
            }
        }
        recorder
    }

    pub fn group_of(&self, setup: &Setup, workload: JobId) -> usize {
        if !self.scenario.workers.is_empty() && self.scenario.home_of(workload).is_some() {
            return self.queues.len() - 2;
        }
        setup.cluster_queue_of(workload).map_or(self.queues.len() - 1, |queue| self.groups[queue].into())
    }

    pub fn read_quota(&mut self, setup: &Setup, time: Time) {
        let cluster = self.queues.len();
        let queues = self.groups.iter().filter_map(|(id, &group)| Some((Some(group), &setup.spec(id)?.quota)));
        let mut nominal = vec![[0.0; RESOURCES]; cluster + 1];
        for (group, spec) in queues.chain(setup.cohorts().map(|spec| (None, spec))) {
            for (slot, amount) in
                spec.quotas().filter_map(|(key, quota)| Some((self.slot(key.resource)?, quota.nominal)))
            {
                group.map(usize::from).into_iter().chain([cluster]).for_each(|at| nominal[at][slot] += amount.0 as f64);
            }
        }
        for (group, amounts) in nominal.iter().enumerate() {
            for (slot, &amount) in amounts.iter().enumerate() {
                self.series.set(time, group * CHANNELS_PER_GROUP + channel(slot, QuotaLevel::Nominal), amount);
            }
        }
    }

    pub fn moved(&mut self, tracker: &Tracker, time: Time, StageChange { workload, from, to }: StageChange) {
        let held = (QuotaLevel::Held, from.holds_quota(), to.holds_quota());
        for (level, was, is) in [held, (QuotaLevel::Ready, from == Stage::Running, to == Stage::Running)] {
            if let Some(admission) = tracker.admission(workload).filter(|_| was != is) {
                self.count_usage(time, admission, level, is);
            }
        }
        let group = self.count_wait(tracker, time, workload, to == Stage::Running);
        if from.is_pending() != to.is_pending() {
            self.add(time, group, PENDING, sign(to.is_pending()));
        }
    }

    /// Counts the workload when it is first seen, and its wait when it first runs. Returns its group.
    #[inline(always)]
    pub fn count_wait(&mut self, tracker: &Tracker, time: Time, workload: JobId, is_running: bool) -> usize {
        let group = self.lives[workload].group.map(usize::from).unwrap_or_else(|| {
            let group = self.group_of(&tracker.setup, workload);
            self.lives[workload].group = Some(group as u8);
            self.queues[group].created += 1;
            group
        });
        if is_running && !std::mem::replace(&mut self.lives[workload].started, true) {
            let wait = time - tracker.submit(workload);
            let bin = (libm::log2(wait.0.max(1) as f64) * WAIT_BINS_PER_DOUBLING).round() as usize;
            let waits = &mut self.queues[group].waits;
            waits.resize(waits.len().max(bin + 1), (Duration::ZERO, 0));
            waits[bin] = (waits[bin].0.max(wait), waits[bin].1 + 1);
        }
        group
    }

    /// Records that a workload in `stage` holds the quota of `to` instead of `from`.
    pub fn resized(&mut self, time: Time, stage: Stage, from: &Admission, to: &Admission) {
        for level in [QuotaLevel::Held].into_iter().chain((stage == Stage::Running).then_some(QuotaLevel::Ready)) {
            self.count_usage(time, from, level, false);
            self.count_usage(time, to, level, true);
        }
    }

    pub fn finish(mut self, end: Time) -> ChartTotals {
        let drawn = &self.resources[..self.resources.len().min(RESOURCES)];
        let levels = |channels: &mut [Series]| {
            let pending = std::mem::take(&mut channels[PENDING]);
            let quota = drawn.iter().enumerate().map(|(slot, &resource)| {
                let levels = [QuotaLevel::Nominal, QuotaLevel::Held, QuotaLevel::Ready];
                levels
                    .map(|level| std::mem::take(&mut channels[channel(slot, level)]).scaled(Amount(1).units(resource)))
            });
            QueueLevels { pending, quota: quota.collect() }
        };
        let mut levels: Vec<_> = self.series.finish(end).chunks_mut(CHANNELS_PER_GROUP).map(levels).collect();
        let cluster = levels.pop().unwrap_or_default();
        for (queue, levels) in self.queues.iter_mut().zip(levels) {
            queue.waits.retain(|&(_, count)| count > 0);
            queue.levels = Some(levels).filter(|levels| *levels != cluster);
        }
        self.queues.retain(|queue| queue.created > 0);
        ChartTotals {
            resources: drawn.iter().map(|&id| self.scenario.names.resources[id].clone()).collect(),
            resources_left_out: self.resources.len() - drawn.len(),
            cluster,
            queues: self.queues,
            pools: self.scenario.clusters().any(Scenario::rents_nodes).then(|| self.pools.finish(end)),
        }
    }

    fn slot(&self, resource: ResourceId) -> Option<usize> {
        self.resources.iter().take(RESOURCES).position(|&each| each == resource)
    }

    fn count_usage(&mut self, time: Time, admission: &Admission, level: QuotaLevel, more: bool) {
        let group = self.groups[admission.cluster_queue].into();
        for &(key, amount) in &admission.usage {
            if let Some(slot) = self.slot(key.resource) {
                self.add(time, group, channel(slot, level), sign(more) * amount.0 as f64);
            }
        }
    }

    fn add(&mut self, time: Time, group: usize, channel: usize, change: f64) {
        for group in [group, self.queues.len()] {
            self.series.add(time, group * CHANNELS_PER_GROUP + channel, change);
        }
    }
}

fn sign(more: bool) -> f64 {
    if more { 1.0 } else { -1.0 }
}

/// The channel of the pending count. Channel numbers are relative to their group.
const PENDING: usize = 0;

fn channel(slot: usize, level: QuotaLevel) -> usize {
    PENDING + 1 + 3 * slot + level as usize
}

/// Assigns each ClusterQueue to a chart group. The last group takes the workloads whose LocalQueue does not exist. In a
/// fleet, the group before it takes those that are submitted to a worker.
fn group_queues(setup: &Setup) -> (Table<ClusterQueueId, u8>, Vec<QueueTotals>) {
    let names = &setup.scenario.names.cluster_queues;
    let mut workloads: Table<ClusterQueueId, usize> = Table::filled(names.len(), || 0);
    for queue in setup.scenario.workloads.ids().filter_map(|workload| setup.cluster_queue_of(workload)) {
        workloads[queue] += 1;
    }
    let mut apart: Vec<_> = names.ids().collect();
    apart.shared_sort_by_key(|&queue| Reverse(workloads[queue]));
    apart.truncate(QUEUES);
    apart.shared_sort_by_key(|&queue| &names[queue]);
    let groups =
        names.ids().map(|queue| apart.iter().position(|&each| each == queue).unwrap_or(QUEUES) as u8).collect();
    let rest = (names.len() > QUEUES).then(|| format!("({} other queues)", names.len() - QUEUES));
    let on_workers = (!setup.scenario.workers.is_empty()).then(|| ON_WORKERS.to_owned());
    let titles = apart.iter().map(|&queue| names[queue].clone()).chain(rest).chain(on_workers).chain([NO_QUEUE.into()]);
    (groups, titles.map(|name| QueueTotals { name, ..QueueTotals::default() }).collect())
}
