//! Samples a fleet. A job has one lane, which follows the manager's Workload until a worker has won the job, and then
//! that worker's.

use super::clusters::{ChartClusters, ClustersRecorder};
use super::histories::HistoryRecorder;
use super::lanes::LaneMark;
use super::outages::{ChartOutage, Outages};
use crate::analysis::stage::Stage;
use crate::analysis::tracker::{StageChange, Tracker};
use crate::model::{Action, Event, EventKind, JobId, Note, Scenario, Table, Time, WorkerId};

pub struct FleetSampler<'s> {
    scenario: &'s Scenario,
    /// The worker that has won each job, until the manager evicts the job.
    winners: Table<JobId, Option<WorkerId>>,
    outages: Table<WorkerId, Outages>,
    clusters: Option<ClustersRecorder<'s>>,
}

impl<'s> FleetSampler<'s> {
    /// `most_points` is `None` for a run that keeps only lanes.
    pub fn new(scenario: &'s Scenario, most_points: Option<usize>) -> Self {
        FleetSampler {
            scenario,
            winners: Table::filled(scenario.workloads.len(), || None),
            outages: scenario.workers.values().map(|worker| Outages::new(&worker.scenario)).collect(),
            clusters: most_points.map(|points| ClustersRecorder::new(scenario, points)),
        }
    }

    /// An event of the manager.
    pub fn event(&mut self, lanes: &mut HistoryRecorder, tracker: &Tracker, event: &Event, moved: StageChange) {
        if let Some(clusters) = &mut self.clusters {
            clusters.on_event(None, tracker, event, moved);
        }
        let (job, setup) = (event.workload, &tracker.setup);
        if self.winners[job].is_some() {
            if moved.to == Stage::Checks || moved.to.is_admitted() {
                return;
            }
            self.winners[job] = None;
            // The lane has the worker's eviction already, with its real reason.
            if matches!(moved.to, Stage::Leaving(_)) && lanes.last_mark(job) == Some(LaneMark::Evicted) {
                return;
            }
        }
        if moved.is_change() {
            lanes.on_event(setup, event, LaneMark::on_cluster(setup, job, moved.to));
        } else if matches!(event.kind, EventKind::Evicted { .. }) {
            lanes.evicted_in_place(setup, event);
        }
    }

    /// A note of the manager, or of that worker.
    pub fn note(
        &mut self,
        lanes: &mut HistoryRecorder,
        tracker: &Tracker,
        (cluster, time): (Option<WorkerId>, Time),
        note: &Note,
    ) {
        match *note {
            Note::Won { workload, worker } => {
                self.winners[workload] = Some(worker);
                // No pod exists before the manager has created the Job there.
                let mark = match tracker.workers[worker].stage(workload) {
                    Stage::Running => LaneMark::Running,
                    _ => LaneMark::NotReady,
                };
                lanes.enter_on_worker(worker, workload, time, mark, None);
            }
            Note::Connection { worker, is_up } => self.outages[worker].on_connection(time, is_up),
            Note::Acted { index } => {
                let own = self.scenario.cluster(cluster);
                let action = &own.events[index].action;
                if let Some(worker) = cluster {
                    self.outages[worker].on_event(&own.names, time, action);
                }
                if let (Action::Apply(_), Some(clusters)) = (action, &mut self.clusters) {
                    clusters.read_quota(cluster, &tracker.cluster(cluster).setup, time);
                }
            }
            Note::Placed { workload, .. } => {
                if let Some(worker) = cluster {
                    self.follow(lanes, worker, (workload, time), tracker.workers[worker].stage(workload), None);
                }
            }
            _ => {}
        }
    }

    pub fn worker_event(
        &mut self,
        lanes: &mut HistoryRecorder,
        tracker: &Tracker,
        worker: WorkerId,
        event: &Event,
        moved: StageChange,
    ) {
        if let Some(clusters) = &mut self.clusters {
            clusters.on_event(Some(worker), &tracker.workers[worker], event, moved);
        }
        let job = event.workload;
        if self.scenario.home_of(job) == Some(worker) {
            lanes.begin(job);
            if !moved.is_change() && matches!(event.kind, EventKind::Evicted { .. }) {
                return lanes.evicted_in_place(&tracker.setup, event);
            }
        }
        if moved.is_change() {
            self.follow(lanes, worker, (job, event.time), moved.to, Some(&event.kind));
        }
    }

    /// Adds the stage of a Workload on a worker to its job's lane, if the lane follows that Workload.
    fn follow(
        &self,
        lanes: &mut HistoryRecorder,
        worker: WorkerId,
        (job, time): (JobId, Time),
        stage: Stage,
        event: Option<&EventKind>,
    ) {
        // The manager withdraws an evicted copy, so the copy's backoff is none of the job's.
        let is_of_job = self.scenario.home_of(job) == Some(worker)
            || self.winners[job] == Some(worker) && (stage.is_admitted() || matches!(stage, Stage::Leaving(_)));
        if is_of_job && lanes.last_mark(job) != Some(stage.into()) {
            lanes.enter_on_worker(worker, job, time, stage.into(), event);
        }
    }

    /// Adds the workers' outages to the manager's. `ends` has the end of the charts, then that of the run.
    pub fn finish(self, outages: &mut (Vec<ChartOutage>, usize), ends: [Time; 2]) -> Option<ChartClusters> {
        for (own, worker) in self.outages.into_iter().zip(self.scenario.workers.values()) {
            let (kept, left_out) = own.finish(ends[1]);
            outages.0.extend(kept.into_iter().map(|each| ChartOutage { worker: Some(worker.name.clone()), ..each }));
            outages.1 += left_out;
        }
        self.clusters.map(|clusters| clusters.finish(ends[0]))
    }
}
