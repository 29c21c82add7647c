//! Simulates short runs that follow one job up to its start.

use std::cell::Cell;

use crate::analysis::explain::{Cause, Explanation};
use crate::experiment::{Halted, Simulation};
use crate::model::{
    ClusterState, Duration, Event, EventKind, Id, JobId, Note, Scenario, SharedSort, Sink, Time, WorkerId,
};

/// What a run shows of one job's start, and of preemptions.
pub struct Start {
    /// When the job's pods were first ready, or `NEVER`.
    pub ready: Time,
    /// When all the job's pods last got nodes before `ready`. `NEVER` if they did not, or if the job was then preempted
    /// before they were ready.
    pub placed: Time,
    /// When the job was first deactivated, if that was before it started.
    deactivated: Option<Time>,
    /// Each victim with its preemptor, in order.
    pub preemptions: Vec<(JobId, JobId)>,
}

/// How the job waits on one cluster, with nothing changed.
#[derive(Clone)]
pub struct BaselineWait {
    /// The worker to which the job is submitted, or which has this copy of it.
    pub cluster: Option<WorkerId>,
    /// How the job's copies wait, the longest wait first.
    pub copies: Vec<BaselineWait>,
    pub submit: Time,
    pub causes: Vec<Cause>,
    /// When the job could be reactivated, if it was deactivated.
    pub deactivated: Option<Time>,
    /// Whether the job is in the cluster state that the run starts from. `holds_quota` and `has_reclaimed` describe
    /// that state.
    pub is_now: bool,
    pub holds_quota: bool,
    pub has_reclaimed: bool,
}

struct Follower<'a> {
    job: JobId,
    /// The worker to which the job is submitted.
    home: Option<WorkerId>,
    start: Start,
    has_started: &'a Cell<bool>,
}

impl Follower<'_> {
    fn follow(&mut self, cluster: Option<WorkerId>, &Event { time, workload, ref kind, .. }: &Event) {
        let start = &mut self.start;
        if let EventKind::Evicted { by: Some(by), .. } = *kind {
            start.preemptions.push((workload, by));
        }
        if workload != self.job || self.has_started.get() {
            return;
        }
        match kind {
            EventKind::Evicted { reason, .. } if reason.is_preemption() => start.placed = Time::NEVER,
            _ if cluster != self.home => {}
            EventKind::PodsReady(_) => {
                (start.ready, start.placed) = (time, start.placed.min(time));
                self.has_started.set(true);
            }
            EventKind::Deactivated { .. } => start.deactivated = start.deactivated.or(Some(time)),
            _ => {}
        }
    }
}

impl Sink for Follower<'_> {
    fn event(&mut self, event: &Event) {
        self.follow(None, event);
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.follow(Some(worker), event);
    }

    fn worker_note(&mut self, _: WorkerId, time: Time, note: &Note) {
        self.note(time, note);
    }

    fn note(&mut self, time: Time, note: &Note) {
        match *note {
            Note::Placed { workload, placed, pods }
                if workload == self.job && placed == pods && !self.has_started.get() =>
            {
                self.start.placed = time;
            }
            Note::PodPreempted { workload, by } => self.start.preemptions.push((workload, by)),
            _ => {}
        }
    }
}

/// Follows the job through a run from `state`, or else from the beginning. With `stops`, a run from a state ends once
/// the job has started.
pub fn follow<'s, T>(
    scenario: &'s Scenario,
    state: Option<&ClusterState>,
    job: JobId,
    stops: bool,
    run: impl FnOnce(Simulation<'s, '_>) -> Result<T, Halted>,
) -> Result<(Start, T), Halted> {
    let start = Start { ready: Time::NEVER, placed: Time::NEVER, deactivated: None, preemptions: Vec::new() };
    let has_started = &Cell::new(false);
    let (mut follower, is_enough) =
        (Follower { job, home: scenario.home_of(job), start, has_started }, || stops && has_started.get());
    let simulation = Simulation::new(scenario, scenario.seed).sink(Some(&mut follower));
    let outcome = run(match state {
        Some(state) => simulation.resume(state, &is_enough),
        None => simulation,
    })?;
    Ok((follower.start, outcome))
}

/// Runs until the job has started, and finds the causes of its wait.
pub fn wait(scenario: &Scenario, state: &ClusterState, job: JobId) -> Result<(Start, BaselineWait), Halted> {
    let (start, (mut life, _)) = follow(scenario, Some(state), job, true, |run| run.explain(job))?;
    let on_cluster = |life: &Explanation, deactivated: Option<Time>| {
        let state = life.cluster.map_or(Some(state), |worker| state.workers.get(worker.index()));
        let own = state.and_then(|state| state.workloads.iter().find(|(id, _)| *id == job)).map(|(_, own)| own);
        let is_inactive = own.is_some_and(|own| own.inactive) && life.cluster == scenario.home_of(job);
        BaselineWait {
            cluster: life.cluster,
            copies: Vec::new(),
            submit: life.submit,
            causes: life.parts.iter().map(|part| part.cause).chain(life.unfinished).collect(),
            deactivated: if is_inactive { Some(Time::ZERO) } else { deactivated.map(|time| time + Duration::SECOND) },
            is_now: own.is_some(),
            holds_quota: own.is_some_and(|own| own.holding.is_some()),
            has_reclaimed: own.is_some_and(|own| own.reclaimed.iter().any(|&pods| pods > 0)),
        }
    };
    // The worker that ran the job has the longest life of all that were asked with it.
    life.copies.shared_sort_by_key(|copy| std::cmp::Reverse(copy.parts.iter().map(|part| part.span.0).sum::<i64>()));
    let copies = life.copies.iter().map(|copy| on_cluster(copy, None)).collect();
    let wait = BaselineWait { copies, ..on_cluster(&life, start.deactivated) };
    Ok((start, wait))
}
