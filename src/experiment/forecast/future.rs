//! Simulates one future from the initial state, and records what happens to the workloads known in that state.

use std::cell::Cell;

use super::initial_state::InitialState;
use super::outages;
use crate::analysis::metrics::{Metrics, WindowedValues};
use crate::experiment::{GroupRun, Halted, Requirement, Simulation, WorkloadGroups};
use crate::model::{
    ClusterState, Dist, Duration, Ending, Event, EventKind, Eviction, Id, JobId, Note, Scenario, Sink, Table, Time,
    WorkerId, WorkloadState,
};
use crate::runtime::undisturbed_runtime;

pub struct Future {
    pub trajectories: Table<JobId, Trajectory>,
    /// `None` if there are no requirements to check and no groups to measure.
    pub figures: Option<FutureFigures>,
}

pub struct FutureFigures {
    pub ending: Ending,
    /// One reading for each requirement.
    pub readings: Vec<WindowedValues>,
    pub groups: Vec<GroupRun>,
}

/// A workload's next start, finish and eviction in one future. A start or finish that does not happen is `NEVER`.
#[derive(Clone, Copy)]
pub struct Trajectory {
    pub start: Time,
    pub finish: Time,
    /// The time, the reason and the preemptor, if any.
    pub eviction: Option<(Time, Eviction, Option<JobId>)>,
    /// In a fleet, the worker on which it starts, or on which it runs already.
    pub worker: Option<WorkerId>,
}

impl Future {
    /// Simulates the future of `seed`. If workload groups are given in `roster`, each group is measured.
    pub fn new(
        initial_state: &InitialState,
        seed: u64,
        requirements: &[Requirement],
        roster: Option<&WorkloadGroups>,
    ) -> Result<Future, Halted> {
        let (scenario, state) = initial_state.draw(seed, Time::NEVER);
        if requirements.is_empty() && roster.is_none() {
            let (trajectories, _) = follow(initial_state, (&scenario, &state, seed), Until::Over, |run| run.run())?;
            return Ok(Future { trajectories, figures: None });
        }
        let mut work_left: Table<JobId, _> =
            initial_state.scenario.workloads.ids().map(|id| undisturbed_runtime(&scenario, seed, id)).collect();
        for (id, state) in state.originals().filter(|(id, _)| scenario.workloads[*id].runtime != Dist::NEVER) {
            work_left[*id] = (work_left[*id] - state.work_done).max(Duration::ZERO);
        }
        let known = &initial_state.scenario;
        let metrics = Metrics::new(known, seed).with_work(work_left.values().copied());
        let (trajectories, run) = follow(initial_state, (&scenario, &state, seed), Until::Over, |run| {
            run.metrics(metrics, Some(known)).measure()
        })?;
        let (measured, ending) = (&run.measured, run.measured.ending);
        let figures = FutureFigures {
            ending,
            readings: requirements.iter().map(|each| measured.read_for(&each.constraint)).collect(),
            groups: roster.map(|roster| GroupRun::of_all(measured, roster)).unwrap_or_default(),
        };
        Ok(Future { trajectories, figures: Some(figures) })
    }
}

/// The time at which the future of `seed` ends, once the initial state's workloads are over.
pub fn end(initial_state: &InitialState, seed: u64) -> Result<Time, Halted> {
    let (scenario, state) = initial_state.draw(seed, Time::NEVER);
    Ok(follow(initial_state, (&scenario, &state, seed), Until::Over, |run| run.run())?.1.time)
}

/// When each workload of the initial state starts in the future of `seed`, if the nodes that are down return at
/// `nodes_back`.
pub fn starts_if(initial_state: &InitialState, seed: u64, nodes_back: Time) -> Result<Table<JobId, Time>, Halted> {
    let (mut scenario, state) = initial_state.draw(seed, Time::NEVER);
    outages::end_all_at(&initial_state.outages, &mut scenario, nodes_back);
    let (trajectories, _) = follow(initial_state, (&scenario, &state, seed), Until::Started, |run| run.run())?;
    Ok(trajectories.values().map(|trajectory| trajectory.start).collect())
}

/// How far the initial state's workloads are followed, if the horizon does not come first.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Started,
    Over,
}

/// Runs one future until the workloads of interest reach `until`, and returns the known workloads' trajectories.
fn follow<'s, T>(
    initial_state: &InitialState,
    (scenario, state, seed): (&'s Scenario, &ClusterState, u64),
    until: Until,
    run: impl FnOnce(Simulation<'s, '_>) -> Result<T, Halted>,
) -> Result<(Table<JobId, Trajectory>, T), Halted> {
    let count = initial_state.scenario.workloads.len();
    let unknown = |id| {
        let worker = scenario.home_of(id).or_else(|| state.of(id)?.worker);
        Trajectory { start: Time::NEVER, finish: Time::NEVER, eviction: None, worker }
    };
    let trajectories = initial_state.scenario.workloads.ids().map(unknown).collect();
    let open = Cell::new(count);
    let mut trajectories =
        Trajectories { scenario, until, trajectories, is_over: Table::filled(count, || false), open: &open };
    for &(id, _) in state.originals().filter(|(_, state)| state.inactive) {
        trajectories.deactivated(id);
    }
    if let Some(focus) = initial_state.focus {
        for id in initial_state.scenario.workloads.ids().filter(|&id| id != focus) {
            trajectories.close(id);
        }
        if !initial_state.original(focus).is_some_and(WorkloadState::is_running) {
            trajectories.until = Until::Started;
        }
    }
    let outcome =
        run(Simulation::new(scenario, seed).resume(state, &|| open.get() == 0).sink(Some(&mut trajectories)))?;
    Ok((trajectories.trajectories, outcome))
}

struct Trajectories<'a> {
    scenario: &'a Scenario,
    until: Until,
    trajectories: Table<JobId, Trajectory>,
    is_over: Table<JobId, bool>,
    /// How many workloads are still followed. The run stops when none is.
    open: &'a Cell<usize>,
}

impl Trajectories<'_> {
    fn close(&mut self, id: JobId) {
        self.open.set(self.open.get() - usize::from(!std::mem::replace(&mut self.is_over[id], true)));
    }

    /// Stops following a deactivated workload, unless a scripted event or a resubmission could bring the workload back.
    fn deactivated(&mut self, id: JobId) {
        let has_no_events = self.scenario.clusters().all(|cluster| cluster.events.is_empty());
        if has_no_events && self.scenario.behaviour_of(id).resubmit == Dist::NEVER {
            self.close(id);
        }
    }
}

impl Sink for Trajectories<'_> {
    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        if self.scenario.home_of(event.workload) == Some(worker) {
            return self.event(event);
        }
        if event.workload.index() >= self.trajectories.len() || self.is_over[event.workload] {
            return;
        }
        // The manager would give the reason AdmissionCheck, and misses a start that is over within its next batch.
        let trajectory = &self.trajectories[event.workload];
        let is_told = matches!(event.kind, EventKind::Evicted { .. } | EventKind::PodsReady(_));
        if is_told && trajectory.worker == Some(worker) {
            self.event(event);
        }
    }

    fn note(&mut self, _: Time, note: &Note) {
        if let Note::Won { workload, worker } = *note
            && workload.index() < self.trajectories.len()
            && self.trajectories[workload].start == Time::NEVER
        {
            self.trajectories[workload].worker = Some(worker);
        }
    }

    fn event(&mut self, &Event { time, workload, ref kind, .. }: &Event) {
        // The other workloads are randomly drawn arrivals.
        if workload.index() >= self.trajectories.len() {
            return;
        }
        let trajectory = &mut self.trajectories[workload];
        match *kind {
            EventKind::PodsReady(_) => {
                trajectory.start = trajectory.start.min(time);
                if self.until == Until::Started {
                    self.close(workload);
                }
            }
            EventKind::Evicted { reason, by, .. } => _ = trajectory.eviction.get_or_insert((time, reason, by)),
            EventKind::Finished(_) => {
                trajectory.finish = time;
                self.close(workload);
            }
            EventKind::Deleted => self.close(workload),
            EventKind::Deactivated { .. } => self.deactivated(workload),
            _ => {}
        }
    }
}
