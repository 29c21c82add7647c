//! What the report draws of one run. Its size is bounded, however large the run.

mod lanes;
mod outages;
mod series;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use self::lanes::Lanes;
pub use self::lanes::{Lane, Mark};
use self::outages::{Outage, Outages};
use self::series::Series;
use super::metrics::{main_resource, ranked_resources};
use super::setup::Setup;
use super::stage::Stage;
use super::tracker::{Move, Observer, Tracker};
use crate::model::{
    Action, Admission, Amount, ClusterQueueId, Ended, Ending, Event, EventKind, Note, ResourceId, Scenario, Span,
    Table, Time, WorkloadId,
};

/// The busiest ClusterQueues are drawn apart, and the rest together.
const QUEUES: usize = 16;
const RESOURCES: usize = 3;
const WAIT_BINS_PER_DOUBLING: f64 = 32.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    pub workloads: usize,
    /// Only some workloads have a lane.
    pub sampled: bool,
    /// Where the charts end: at the end of the run, or early in a stalled tail.
    pub end: Time,
    pub run_end: Time,
    /// Each point of a series is the mean over so long.
    pub step: Span,
    pub resources: Vec<String>,
    pub resources_left_out: usize,
    pub queues: Vec<QueueSamples>,
    /// The quota of the cohorts themselves, by resource.
    pub cohort_quota: Vec<Vec<f32>>,
    pub lanes: Vec<Lane>,
    pub outages: Vec<Outage>,
    pub outages_left_out: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueSamples {
    pub name: String,
    pub pending: Vec<f32>,
    /// By resource: nominal quota, quota held, and quota held with every pod ready.
    pub quota: Vec<[Vec<f32>; 3]>,
    pub created: u32,
    /// Times to start, in bins on a log scale: the longest of each, and how many it holds.
    pub waits: Vec<(Span, u32)>,
}

#[derive(Clone, Copy)]
enum Level {
    Nominal,
    Held,
    Ready,
}

#[derive(Default)]
struct Life {
    created: bool,
    started: bool,
    /// Where it was counted when it was created.
    group: u8,
    lane: Option<u16>,
}

pub struct Sampler<'s> {
    scenario: &'s Scenario,
    lives: Table<WorkloadId, Life>,
    groups: Table<ClusterQueueId, u8>,
    queues: Vec<QueueSamples>,
    resources: Vec<ResourceId>,
    series: Series,
    lanes: Lanes,
    outages: Outages,
}

impl<'s> Sampler<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let setup = Setup::new(scenario);
        let (groups, queues) = group_queues(&setup);
        let resources = drawn_resources(scenario);
        let last_submit = scenario.workloads.values().map(|each| each.submit).max().unwrap_or_default();
        // One more group holds the cohorts' own quota.
        let channels = (queues.len() + 1) * (1 + 3 * RESOURCES);
        let mut sampler = Sampler {
            lives: Table::filled(scenario.workloads.len(), Life::default),
            series: Series::new(channels, last_submit.min(scenario.until.unwrap_or(Time::NEVER))),
            lanes: Lanes::default(),
            outages: Outages::new(scenario),
            scenario,
            groups,
            queues,
            resources,
        };
        for workload in lanes::choose(scenario, |workload| sampler.group_of(&setup, workload).into()) {
            let queue = sampler.queues[usize::from(sampler.group_of(&setup, workload))].name.clone();
            sampler.lives[workload].lane = Some(sampler.lanes.open(scenario, workload, queue));
        }
        sampler.read_quota(&setup, Time::ZERO);
        sampler
    }

    pub fn finish(mut self, ending: &Ending) -> Samples {
        let scenario = self.scenario;
        let end = charts_end(scenario, ending);
        let means = self.series.finish(ending.time, end);
        let drawn = &self.resources[..self.resources.len().min(RESOURCES)];
        let quota = |group: usize, slot: usize, level: Level| {
            means.of(channel(group, slot, level), Amount(1).units(drawn[slot]))
        };
        for (group, queue) in self.queues.iter_mut().enumerate() {
            queue.waits.retain(|&(_, count)| count > 0);
            queue.pending = means.of(pending_channel(group), 1.0);
            let levels = |slot| [Level::Nominal, Level::Held, Level::Ready].map(|level| quota(group, slot, level));
            queue.quota = (0..drawn.len()).map(levels).collect();
        }
        let cohort_quota = (0..drawn.len()).map(|slot| quota(self.queues.len(), slot, Level::Nominal)).collect();
        self.queues.retain(|queue| queue.created > 0 || queue.name != NO_QUEUE);
        let (outages, outages_left_out) = self.outages.finish(ending.time);
        Samples {
            workloads: scenario.workloads.len(),
            sampled: scenario.workloads.len() > lanes::LANES,
            end,
            run_end: ending.time,
            step: means.step,
            resources: drawn.iter().map(|&id| scenario.names.resources[id].clone()).collect(),
            resources_left_out: self.resources.len() - drawn.len(),
            queues: self.queues,
            cohort_quota,
            lanes: self.lanes.finish(),
            outages,
            outages_left_out,
        }
    }

    fn group_of(&self, setup: &Setup, workload: WorkloadId) -> u8 {
        setup.cluster_queue_of(workload).map_or(self.queues.len() as u8 - 1, |queue| self.groups[queue])
    }

    fn slot(&self, resource: ResourceId) -> Option<usize> {
        self.resources.iter().take(RESOURCES).position(|&each| each == resource)
    }

    fn read_quota(&mut self, setup: &Setup, time: Time) {
        let queues = self.groups.iter().filter_map(|(id, &group)| Some((group.into(), &setup.spec(id)?.quota)));
        let cohorts = setup.cohorts().map(|spec| (self.queues.len(), spec));
        let mut nominal = vec![[0.0; RESOURCES]; self.queues.len() + 1];
        for (group, spec) in queues.chain(cohorts) {
            for (key, quota) in spec.quotas() {
                if let Some(slot) = self.slot(key.resource) {
                    nominal[group][slot] += quota.nominal.0 as f64;
                }
            }
        }
        for (group, amounts) in nominal.iter().enumerate() {
            for (slot, &amount) in amounts.iter().enumerate() {
                self.series.set(time, channel(group, slot, Level::Nominal), amount);
            }
        }
    }

    fn count_quota(&mut self, tracker: &Tracker, time: Time, workload: WorkloadId, level: Level, from: bool, to: bool) {
        if let Some(admission) = tracker.admission(workload).filter(|_| from != to) {
            self.count_usage(time, admission, level, to);
        }
    }

    fn count_usage(&mut self, time: Time, admission: &Admission, level: Level, more: bool) {
        let group = self.groups[admission.cluster_queue].into();
        for &(key, amount) in &admission.usage {
            if let Some(slot) = self.slot(key.resource) {
                self.series.add(time, channel(group, slot, level), sign(more) * amount.0 as f64);
            }
        }
    }

    fn moved(&mut self, tracker: &Tracker, time: Time, Move { workload, from, to }: Move) {
        self.count_quota(tracker, time, workload, Level::Held, from.holds_quota(), to.holds_quota());
        self.count_quota(tracker, time, workload, Level::Ready, from == Stage::Running, to == Stage::Running);
        if !self.lives[workload].created {
            let group = self.group_of(&tracker.setup, workload);
            (self.lives[workload].created, self.lives[workload].group) = (true, group);
            self.queues[usize::from(group)].created += 1;
        }
        let life = &mut self.lives[workload];
        if from.is_pending() != to.is_pending() {
            self.series.add(time, pending_channel(life.group.into()), sign(to.is_pending()));
        }
        if to == Stage::Running && !std::mem::replace(&mut life.started, true) {
            let wait = time - self.scenario.workloads[workload].submit;
            let bin = (libm::log2(wait.0.max(1) as f64) * WAIT_BINS_PER_DOUBLING).round() as usize;
            let waits = &mut self.queues[usize::from(life.group)].waits;
            waits.resize(waits.len().max(bin + 1), (Span::ZERO, 0));
            waits[bin] = (waits[bin].0.max(wait), waits[bin].1 + 1);
        }
    }
}

impl Observer for Sampler<'_> {
    fn event(&mut self, tracker: &Tracker, event: &Event, moved: Move) {
        if let EventKind::PodsReclaimed { shrunk: Some(shrunk), .. } = &event.kind {
            for level in [Level::Held].into_iter().chain((moved.to == Stage::Running).then_some(Level::Ready)) {
                self.count_usage(event.time, &shrunk.from, level, false);
                self.count_usage(event.time, &shrunk.to, level, true);
            }
        } else if moved.is_change() {
            self.moved(tracker, event.time, moved);
            if let Some(lane) = self.lives[event.workload].lane {
                self.lanes.hear(&self.scenario.names, lane, moved.to, event);
            }
        }
    }

    fn note(&mut self, tracker: &Tracker, time: Time, note: &Note, moved: Option<Move>) {
        if let Some(moved) = moved.filter(|moved| moved.is_change())
            && let Some(lane) = self.lives[moved.workload].lane
        {
            self.lanes.enter(lane, time, moved.to.into(), None);
        }
        if let Note::Acted { index } = *note {
            let action = &self.scenario.events[index].action;
            self.outages.hear(&self.scenario.names, time, action);
            if let Action::Apply(_) = action {
                self.read_quota(&tracker.setup, time);
            }
        }
    }
}

fn sign(more: bool) -> f64 {
    if more { 1.0 } else { -1.0 }
}

fn pending_channel(group: usize) -> usize {
    group * (1 + 3 * RESOURCES)
}

fn channel(group: usize, slot: usize, level: Level) -> usize {
    pending_channel(group) + 1 + 3 * slot + level as usize
}

const NO_QUEUE: &str = "(no ClusterQueue)";

/// The last group takes the workloads whose LocalQueue does not exist.
fn group_queues(setup: &Setup) -> (Table<ClusterQueueId, u8>, Vec<QueueSamples>) {
    let names = &setup.scenario.names.cluster_queues;
    let mut workloads: Table<ClusterQueueId, usize> = Table::filled(names.len(), || 0);
    for queue in setup.scenario.workloads.ids().filter_map(|workload| setup.cluster_queue_of(workload)) {
        workloads[queue] += 1;
    }
    let mut apart: Vec<_> = names.ids().collect();
    apart.sort_by_key(|&queue| Reverse(workloads[queue]));
    apart.truncate(QUEUES);
    apart.sort_by_key(|&queue| &names[queue]);
    let groups =
        names.ids().map(|queue| apart.iter().position(|&each| each == queue).unwrap_or(QUEUES) as u8).collect();
    let rest = (names.len() > QUEUES).then(|| format!("({} other queues)", names.len() - QUEUES));
    let titles = apart.iter().map(|&queue| names[queue].clone()).chain(rest).chain([NO_QUEUE.into()]);
    (groups, titles.map(|name| QueueSamples { name, ..QueueSamples::default() }).collect())
}

/// The main one first.
fn drawn_resources(scenario: &Scenario) -> Vec<ResourceId> {
    let main = main_resource(scenario);
    let others = ranked_resources(scenario).into_iter().filter(|&id| id != main);
    [main].into_iter().chain(others).collect()
}

/// A stalled tail lasts a week or more, and would squeeze everything else into a corner.
fn charts_end(scenario: &Scenario, ending: &Ending) -> Time {
    let few_timeouts = scenario.settings.pods_ready.map_or(Span::MINUTE, |settings| settings.timeout.times(4));
    let glimpse = Span(ending.last_progress.0 / 4).max(few_timeouts);
    if ending.ended == Ended::Stalled { ending.time.min(ending.last_progress + glimpse) } else { ending.time }
}
