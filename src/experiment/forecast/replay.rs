//! Simulates a scenario up to some time, to give a forecast its present when there is no real cluster state.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::input::live::{Observed, ObservedWorkload, Past, QueueUsage};
use crate::kueue::uid;
use crate::model::{
    Action, CheckState, ClusterState, Duration, Event, EventKind, Eviction, Halt, JobId, NodeId, Note, PodCounts, Pool,
    Readiness, Scenario, ScriptedEvent, Shape, Sink, SinkOptions, Table, Time, When, WorkloadState,
};
use crate::sim;

/// The date of the scenario's time zero, in the statuses that are written. Any whole second would do.
const EPOCH: Time = Time(1_000_000_000_000);

pub struct Replay {
    pub observed: Observed,
    pub at: Time,
    /// The time and index of each scripted event that has fired.
    acted: Vec<(Time, usize)>,
    /// The nodes that have pods. An autoscaler may have added some of them.
    nodes: Vec<NodeId>,
    /// The size of each elastic job's slice.
    sizes: Vec<(JobId, PodCounts)>,
}

impl Replay {
    pub fn new(scenario: &Scenario, at: Time) -> Result<Replay, Halt> {
        let lives = Table::filled(scenario.workloads.len(), ReplayedWorkload::default);
        let mut recorder = Recorder { scenario, at, lives, acted: Vec::new() };
        let state = sim::cut(scenario, scenario.seed, at, &mut recorder)?;
        let placed = state.workloads.iter().filter_map(|(_, state)| state.holding.as_ref()?.nodes.as_ref()).flatten();
        let nodes = placed.filter_map(|&(_, node)| node).collect();
        // A disruption ends when the pods that it affected are gone.
        recorder.acted.retain(|&(time, index)| match scenario.events[index].action {
            Action::Disrupt { workload, .. } => {
                let life = &recorder.lives[workload];
                life.past.started.is_some() && life.admitted <= Time::ZERO + (time - at)
            }
            _ => true,
        });
        let sizes = state.workloads.iter().filter_map(|(id, state)| Some((*id, state.slice_counts.clone()?))).collect();
        Ok(Replay { observed: recorder.observed(&state), at, nodes, sizes, acted: recorder.acted })
    }

    /// Moves a scenario's time zero to `self.at`. The last `planned` scripted events are still to come. Events that
    /// have fired are applied to the scenario, or kept for the time that they have left.
    pub fn catch_up(&self, scenario: &mut Scenario, planned: usize) {
        for id in scenario.workloads.ids() {
            Arc::make_mut(&mut scenario.workloads)[id].uid = Some(uid(scenario, scenario.seed, id));
        }
        for (id, pool) in
            scenario.pools.ids().zip(scenario.pools.values_mut()).filter(|(_, pool)| pool.terms.autoscale.is_some())
        {
            let in_use = self.nodes.iter().filter(|node| node.pool == id).map(|node| node.index + 1);
            pool.count = in_use.fold(pool.count, u32::max).min(pool.capacity());
        }
        for (workload, counts) in &self.sizes {
            reshape(scenario, *workload, |shape| {
                shape.pod_sets.iter_mut().zip(counts).for_each(|(set, &pods)| (set.pods, set.min_pods) = (pods, pods))
            });
        }
        let mut last_resizes = IndexMap::new();
        let past = std::mem::take(&mut scenario.events);
        scenario.events = past[past.len() - planned..].to_vec();
        for &(time, index) in &self.acted {
            let mut action = past[index].action.clone();
            let left = time + action.lasts() - self.at;
            match &mut action {
                Action::Apply(objects) => scenario.objects.append(objects),
                &mut Action::Scale { pool, count, drain } if (pool.0 as usize) < scenario.pools.len() => {
                    let date = self.observed.now + (time - self.at);
                    scale(&mut scenario.pools[pool], count, (!drain).then_some(date));
                }
                &mut Action::SetPriority { workload, priority } if scenario.workloads[workload].submit < time => {
                    reshape(scenario, workload, |shape| shape.priority = priority);
                }
                // The last resize is made again, since its slice may still wait.
                &mut Action::Resize(workload, to) => _ = last_resizes.insert((workload, to.set), action),
                Action::Stockout { lasts, .. }
                | Action::FailStarts { lasts, .. }
                | Action::LoseNode { lasts, .. }
                | Action::TaintNode { lasts, .. }
                | Action::Disrupt { lasts, .. }
                | Action::KueueDown { lasts }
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

fn reshape(scenario: &mut Scenario, workload: JobId, change: impl FnOnce(&mut Shape)) {
    let mut shape = scenario.shape_of(workload).clone();
    change(&mut shape);
    let known = scenario.shapes.iter().find(|(_, each)| **each == shape).map(|(id, _)| id);
    Arc::make_mut(&mut scenario.workloads)[workload].shape = known.unwrap_or_else(|| scenario.shapes.push(shape));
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
}

struct Recorder<'a> {
    scenario: &'a Scenario,
    at: Time,
    lives: Table<JobId, ReplayedWorkload>,
    acted: Vec<(Time, usize)>,
}

impl Recorder<'_> {
    fn observed(&mut self, state: &ClusterState) -> Observed {
        let (scenario, now) = (self.scenario, EPOCH + Duration(self.at.0) + self.scenario.phase);
        let mut states = Table::<JobId, _>::filled(self.lives.len(), || None);
        for (id, state) in state.workloads.iter() {
            states[*id] = Some(state);
        }
        let just_submitted = WorkloadState::default();
        let is_submitted = |&id: &JobId| self.lives[id].is_created || scenario.workloads[id].submit <= self.at;
        let submitted: Vec<_> = scenario.workloads.ids().filter(is_submitted).collect();
        let seen = submitted.into_iter().map(|id| {
            let ReplayedWorkload { mut past, is_created, .. } = std::mem::take(&mut self.lives[id]);
            past.created = states[id].map_or(past.created, |state| state.created);
            ObservedWorkload::of_run(scenario, id, past, states[id].or((!is_created).then_some(&just_submitted)), now)
        });
        let usage = state.usage.iter().filter_map(|usage| QueueUsage::of_run(usage, scenario, now));
        Observed {
            now,
            workloads: seen.collect(),
            usage: usage.collect(),
            coverage: Default::default(),
            is_kueue_down: false,
        }
    }
}

impl Sink for Recorder<'_> {
    fn event(&mut self, event: &Event) {
        let (life, time) = (&mut self.lives[event.workload], Time::ZERO + (event.time - self.at));
        let past = &mut life.past;
        match event.kind {
            // An elastic job that grows has been running all along.
            EventKind::Created | EventKind::PodsReady(_) if event.slice > 1 && past.started.is_some() => {}
            EventKind::Created => (past.created, life.is_created) = (time, true),
            EventKind::QuotaReserved(_) => life.reserved = time,
            EventKind::CheckAnswered(check, CheckState::Ready) => {
                past.checks.push((self.scenario.names.checks[check].clone(), time - life.reserved));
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
        match *note {
            Note::Acted { index } => self.acted.push((time, index)),
            // A `lose` event is used up by the next reaction that it matches.
            Note::Reacting(delay) => {
                let takes_it = |&(_, index): &(Time, usize)| {
                    matches!(self.scenario.events[index].action, Action::Lose { reaction, workload }
                        if reaction == delay.reaction && (workload.is_none() || workload == delay.workload))
                };
                if let Some(spent) = self.acted.iter().position(takes_it) {
                    self.acted.remove(spent);
                }
            }
            _ => {}
        }
    }

    fn wants(&self) -> SinkOptions {
        let reactions = self.scenario.events.iter().any(|event| matches!(event.action, Action::Lose { .. }));
        SinkOptions { reactions, ..SinkOptions::default() }
    }
}
