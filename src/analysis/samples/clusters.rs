//! Records the main resource's quota, its use and the backlog on each cluster of a fleet.

use serde::{Deserialize, Serialize};

use super::series::{Series, SeriesRecorder};
use crate::analysis::metrics::main_resource;
use crate::analysis::setup::Setup;
use crate::analysis::stage::Stage;
use crate::analysis::tracker::{StageChange, Tracker};
use crate::model::{Admission, Amount, Event, Id, ResourceId, Scenario, Time, WorkerId};

/// The most workers that are drawn.
const MOST_WORKERS: usize = 64;

/// A cluster's channels, in the order of `ClusterLevels::levels`.
const NOMINAL: usize = 0;
const HELD: usize = 1;
const READY: usize = 2;
const PENDING: usize = 3;
const CHANNELS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartClusters {
    resource: String,
    /// The manager comes first.
    drawn: Vec<ClusterLevels>,
    left_out: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ClusterLevels {
    /// `None` for the manager.
    worker: Option<String>,
    /// Nominal quota, quota held, quota held with every pod ready, and pending workloads.
    levels: Vec<Series>,
}

pub struct ClustersRecorder<'s> {
    scenario: &'s Scenario,
    /// The id that each drawn cluster has for the manager's main resource.
    resources: Vec<Option<ResourceId>>,
    series: SeriesRecorder,
}

impl<'s> ClustersRecorder<'s> {
    pub fn new(scenario: &'s Scenario, most_points: usize) -> Self {
        let main = &scenario.names.resources[main_resource(scenario)];
        let own_id = |cluster: &Scenario| Some(cluster.names.resources.iter().find(|(_, name)| *name == main)?.0);
        let resources: Vec<_> = scenario.clusters().take(1 + MOST_WORKERS).map(own_id).collect();
        let series = SeriesRecorder::new(resources.len() * CHANNELS, most_points);
        let mut recorder = ClustersRecorder { scenario, resources, series };
        for worker in [None].into_iter().chain(scenario.workers.ids().map(Some)) {
            recorder.read_quota(worker, &Setup::new(scenario.cluster(worker)), Time::ZERO);
        }
        recorder
    }

    /// The cluster's first channel, and its id of the resource. `None` if the cluster is not drawn.
    fn channels_of(&self, worker: Option<WorkerId>) -> Option<(usize, Option<ResourceId>)> {
        let index = worker.map_or(0, |worker| worker.index() + 1);
        Some((index * CHANNELS, *self.resources.get(index)?))
    }

    pub fn read_quota(&mut self, worker: Option<WorkerId>, setup: &Setup, time: Time) {
        let Some((first, resource)) = self.channels_of(worker) else { return };
        let queues = setup.scenario.names.cluster_queues.ids().filter_map(|id| Some(&setup.spec(id)?.quota));
        let quotas = queues.chain(setup.cohorts()).flat_map(|spec| spec.quotas());
        let nominal = quotas.filter(|(key, _)| Some(key.resource) == resource).map(|(_, quota)| quota.nominal.0 as f64);
        self.series.set(time, first + NOMINAL, nominal.sum());
    }

    /// `tracker` is that of the event's cluster.
    pub fn on_event(&mut self, worker: Option<WorkerId>, tracker: &Tracker, event: &Event, moved: StageChange) {
        let Some((first, resource)) = self.channels_of(worker) else { return };
        let amount = |admission: &Admission| {
            let usage = admission.usage.iter().filter(|(key, _)| Some(key.resource) == resource);
            usage.map(|(_, amount)| amount.0 as f64).sum::<f64>()
        };
        let after = tracker.admission(event.workload).map_or(0.0, |admission| amount(admission));
        let before = event.kind.admission_change().map_or(after, |change| amount(&change.from));
        for (stage, amount, sign) in [(moved.from, before, -1.0), (moved.to, after, 1.0)] {
            let counts = [
                (HELD, stage.holds_quota(), amount),
                (READY, stage == Stage::Running, amount),
                (PENDING, stage.is_pending(), 1.0),
            ];
            for (channel, _, by) in counts.into_iter().filter(|&(_, is_counted, _)| is_counted) {
                self.series.add(event.time, first + channel, sign * by);
            }
        }
    }

    pub fn finish(self, end: Time) -> ChartClusters {
        let (scenario, mut series) = (self.scenario, self.series.finish(end).into_iter());
        let resource = main_resource(scenario);
        let names = [None].into_iter().chain(scenario.workers.values().map(|worker| Some(worker.name.clone())));
        let in_units = |(channel, series): (usize, Series)| {
            series.scaled(if channel == PENDING { 1.0 } else { Amount(1).units(resource) })
        };
        let cluster = |worker| ClusterLevels {
            worker,
            levels: series.by_ref().take(CHANNELS).enumerate().map(in_units).collect(),
        };
        ChartClusters {
            resource: scenario.names.resources[resource].clone(),
            drawn: names.take(self.resources.len()).map(cluster).collect(),
            left_out: scenario.workers.len().saturating_sub(MOST_WORKERS),
        }
    }
}
