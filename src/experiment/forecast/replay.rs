//! Simulates a scenario up to some time, to give a forecast its present when there is no real cluster state.

use std::sync::Arc;

use indexmap::IndexMap;

use super::fleet::{align_ids, share_jobs};
use crate::input::live::{Observed, ObservedWorkload, Past, QueueUsage};
use crate::kueue::uid;
use crate::model::{
    Action, CheckState, ClusterState, Duration, Event, EventKind, Eviction, Halt, JobId, NodeId, Note, PodCounts, Pool,
    Readiness, Role, Scenario, ScriptedEvent, Shape, Sink, SinkOptions, Table, Time, When, WorkerId, WorkloadState,
};
use crate::sim;

/// The date of the scenario's time zero, in the statuses that are written. Any whole second would do.
const EPOCH: Time = Time(1_000_000_000_000);

pub struct Replay {
    pub observed: Observed,
    pub at: Time,
    acted: Vec<Acted>,
    /// For each cluster, the nodes that have pods. An autoscaler may have added some of them.
    nodes: Vec<Vec<NodeId>>,
    /// The size of each elastic job's slice.
    sizes: Vec<(JobId, PodCounts)>,
}

/// The cluster, the time and the index of a scripted event that has fired.
type Acted = (Option<WorkerId>, Time, usize);

impl Replay {
    pub fn new(scenario: &Scenario, at: Time) -> Result<Replay, Halt> {
        let lives = Table::filled(scenario.workloads.len(), ReplayedWorkload::default);
        let mut recorder = Recorder { scenario, at, lives, acted: Vec::new() };
        let state = sim::cut(scenario, scenario.seed, at, &mut recorder)?;
        let nodes_of = |cluster| {
            let held = state.cluster(cluster).workloads.iter().filter_map(|(_, state)| state.holding.as_ref());
            held.flat_map(|holding| holding.nodes.iter().flatten()).filter_map(|&(_, node)| node).collect()
        };
        let nodes = scenario.cluster_ids().map(nodes_of).collect();
        // A disruption ends when the pods that it affected are gone.
        recorder.acted.retain(|&(cluster, time, index)| match scenario.cluster(cluster).events[index].action {
            Action::Disrupt { workload, .. } => {
                let life = &recorder.lives[workload];
                life.past.started.is_some() && life.admitted <= Time::ZERO + (time - at)
            }
            _ => true,
        });
        let sizes = state.originals().filter_map(|(id, state)| Some((*id, state.slice_counts.clone()?))).collect();
        Ok(Replay { observed: recorder.observed(&state), at, nodes, sizes, acted: recorder.acted })
    }

    /// Moves a scenario's time zero to `self.at`. The last `planned` scripted events are still to come. Events that
    /// have fired are applied to the scenario, or kept for the time that they have left.
    pub fn catch_up(&self, scenario: &mut Scenario, planned: usize) {
        align_ids(scenario);
        for id in scenario.workloads.ids() {
            Arc::make_mut(&mut scenario.workloads)[id].uid = Some(uid(scenario, scenario.seed, id));
        }
        for (workload, counts) in &self.sizes {
            reshape(scenario, *workload, &|shape| {
                shape.pod_sets.iter_mut().zip(counts).for_each(|(set, &pods)| (set.pods, set.min_pods) = (pods, pods))
            });
        }
        for &(cluster, time, index) in &self.acted {
            if let Action::SetPriority { workload, priority } = scenario.cluster(cluster).events[index].action
                && scenario.workloads[workload].submit < time
            {
                reshape(scenario, workload, &|shape| shape.priority = priority);
            }
        }
        share_jobs(scenario);
        for (cluster, nodes) in scenario.cluster_ids().zip(&self.nodes) {
            self.catch_up_cluster(scenario.cluster_mut(cluster), cluster, nodes, planned);
        }
    }

    fn catch_up_cluster(&self, scenario: &mut Scenario, cluster: Option<WorkerId>, nodes: &[NodeId], planned: usize) {
        for (id, pool) in
            scenario.pools.ids().zip(scenario.pools.values_mut()).filter(|(_, pool)| pool.terms.autoscale.is_some())
        {
            let in_use = nodes.iter().filter(|node| node.pool == id).map(|node| node.index + 1);
            pool.count = in_use.fold(pool.count, u32::max).min(pool.capacity());
        }
        let mut last_resizes = IndexMap::new();
        let past = std::mem::take(&mut scenario.events);
        scenario.events = past[past.len() - planned..].to_vec();
        for &(_, time, index) in self.acted.iter().filter(|acted| acted.0 == cluster) {
            let mut action = past[index].action.clone();
            let left = time + action.lasts() - self.at;
            match &mut action {
                Action::Apply(objects) => scenario.objects.append(objects),
                &mut Action::Scale { pool, count, drain } if (pool.0 as usize) < scenario.pools.len() => {
                    let date = self.observed.now + (time - self.at);
                    scale(&mut scenario.pools[pool], count, (!drain).then_some(date));
                }

                // The last resize is made again, since its slice may still wait.
                &mut Action::Resize(workload, to) => _ = last_resizes.insert((workload, to.set), action),
                Action::Stockout { lasts, .. }
                | Action::FailStarts { lasts, .. }
                | Action::LoseNode { lasts, .. }
                | Action::TaintNode { lasts, .. }
                | Action::Disrupt { lasts, .. }
                | Action::KueueDown { lasts }
                | Action::Disconnect { lasts, .. }
                | Action::SlowControlPlane { lasts, .. }
                    if left > Duration::ZERO =>
                {
                    *lasts = left;
                    scenario.events.push(ScriptedEvent { when: When::At(Time::ZERO), action });
                }
                Action::Lose { .. } => scenario.events.push(ScriptedEvent { when: When::At(Time::ZERO), action }),
                _ => {}
            }
        }
        let now = When::At(Time::ZERO);
        scenario.events.extend(last_resizes.into_values().map(|action| ScriptedEvent { when: now, action }));
    }
}

/// Changes a job's shape in every cluster. The ids must be aligned.
fn reshape(scenario: &mut Scenario, workload: JobId, change: &dyn Fn(&mut Shape)) {
    let old = scenario.workloads[workload].shape;
    let changed = |cluster: &Scenario| {
        let mut shape = cluster.shapes[old].clone();
        change(&mut shape);
        shape
    };
    let shapes: Vec<_> = scenario.clusters().map(changed).collect();
    let is_it = |&id: &_| scenario.clusters().zip(&shapes).all(|(cluster, shape)| cluster.shapes[id] == *shape);
    let mut id = scenario.shapes.ids().find(is_it);
    if id.is_none() {
        for (cluster, shape) in scenario.cluster_ids().zip(shapes) {
            id = Some(scenario.cluster_mut(cluster).shapes.push(shape));
        }
    }
    Arc::make_mut(&mut scenario.workloads)[workload].shape = id.unwrap_or(old);
}

/// Resizes a pool. `date` is when the removed nodes went down, or `None` if they were drained, which is not an outage.
fn scale(pool: &mut Pool, count: u32, date: Option<Time>) {
    let before = std::mem::replace(&mut pool.count, count);
    let down = &mut pool.down_since;
    match date {
        _ if count >= before => _ = down.drain(..down.len().min((count - before) as usize)),
        Some(date) if pool.terms.autoscale.is_none() => _ = down.splice(..0, (count..before).map(|_| date)),
        _ => down.clear(),
    }
}

#[derive(Default)]
struct ReplayedWorkload {
    past: Past,
    is_created: bool,
    reserved: Time,
    admitted: Time,
    winner: Option<WorkerId>,
    /// Whether the winner's copy has finished, which the manager may not have heard yet.
    has_finished_on_worker: bool,
}

struct Recorder<'a> {
    scenario: &'a Scenario,
    at: Time,
    lives: Table<JobId, ReplayedWorkload>,
    acted: Vec<Acted>,
}

impl Recorder<'_> {
    fn observed(&mut self, state: &ClusterState) -> Observed {
        let (fleet, now) = (self.scenario, EPOCH + Duration(self.at.0) + self.scenario.phase);
        let just_submitted = WorkloadState::default();
        let mut observe = |cluster: Option<WorkerId>| {
            let (scenario, state, mut workloads) = (fleet.cluster(cluster), state.cluster(cluster), Vec::new());
            for id in fleet.workloads.ids().filter(|&id| fleet.home_of(id) == cluster) {
                let ReplayedWorkload { mut past, is_created, has_finished_on_worker, .. } =
                    std::mem::take(&mut self.lives[id]);
                if is_created || fleet.workloads[id].submit <= self.at {
                    let own = state.of(id).filter(|_| !has_finished_on_worker);
                    past.created = own.map_or(past.created, |own| own.created);
                    let own = own.or((!is_created).then_some(&just_submitted));
                    workloads.push(ObservedWorkload::of_run(scenario, id, past, own, now));
                }
            }
            for (id, copy) in state.workloads.iter().filter(|(_, state)| state.role == Role::Copy) {
                let past = Past { created: copy.created, ..Past::default() };
                workloads.push(ObservedWorkload::of_run(scenario, *id, past, Some(copy), now));
            }
            let usage = state.usage.iter().filter_map(|usage| QueueUsage::of_run(usage, scenario, now)).collect();
            Observed { now, workloads, usage, ..Observed::default() }
        };
        let workers = fleet.workers.iter().map(|(id, worker)| (worker.name.clone(), observe(Some(id)))).collect();
        Observed { workers, ..observe(None) }
    }

    fn note_on(&mut self, cluster: Option<WorkerId>, time: Time, note: &Note) {
        match *note {
            Note::Acted { index } => self.acted.push((cluster, time, index)),
            Note::Won { workload, worker } => self.lives[workload].winner = Some(worker),
            // A `lose` event is used up by the next reaction that it matches.
            Note::Reacting(delay) => {
                let events = &self.scenario.cluster(cluster).events;
                let takes_it = |&(place, _, index): &Acted| {
                    place == cluster
                        && matches!(events[index].action, Action::Lose { reaction, workload }
                            if reaction == delay.reaction && (workload.is_none() || workload == delay.workload))
                };
                if let Some(spent) = self.acted.iter().position(takes_it) {
                    self.acted.remove(spent);
                }
            }
            _ => {}
        }
    }
}

impl Sink for Recorder<'_> {
    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        let life = &mut self.lives[event.workload];
        if self.scenario.home_of(event.workload) == Some(worker) {
            self.event(event);
        } else if matches!(event.kind, EventKind::Finished(_)) && life.winner == Some(worker) {
            (life.has_finished_on_worker, life.past.ended) = (true, Some(Time::ZERO + (event.time - self.at)));
        }
    }

    /// Follows the Workload that the job's owner submitted.
    fn event(&mut self, event: &Event) {
        let (life, time) = (&mut self.lives[event.workload], Time::ZERO + (event.time - self.at));
        let past = &mut life.past;
        match event.kind {
            // An elastic job that grows has been running all along.
            EventKind::Created | EventKind::PodsReady(_) if event.slice > 1 && past.started.is_some() => {}
            EventKind::Created => (past.created, life.is_created) = (time, true),
            EventKind::QuotaReserved(_) => life.reserved = time,
            EventKind::CheckAnswered(check, CheckState::Ready) => {
                let names = &self.scenario.cluster(self.scenario.home_of(event.workload)).names;
                past.checks.push((names.checks[check].clone(), time - life.reserved));
            }
            EventKind::Admitted => life.admitted = time,
            EventKind::PodsReady(Readiness::Started) => {
                past.startups.push(time - life.admitted);
                past.started = Some(time);
            }
            EventKind::Evicted { reason, .. } => match past.started.take() {
                Some(started) => past.cut_short.push(time - started),
                None => past.failed_starts += u32::from(reason == Eviction::PodsReadyTimeout),
            },
            EventKind::Finished(_) | EventKind::Deleted => past.ended = Some(time),
            _ => {}
        }
    }

    fn note(&mut self, time: Time, note: &Note) {
        self.note_on(None, time, note);
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.note_on(Some(worker), time, note);
    }

    fn wants(&self) -> SinkOptions {
        let mut events = self.scenario.clusters().flat_map(|cluster| &cluster.events);
        let reactions = events.any(|event| matches!(event.action, Action::Lose { .. }));
        SinkOptions { reactions, ..SinkOptions::default() }
    }
}
