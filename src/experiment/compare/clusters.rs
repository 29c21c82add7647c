//! Compares each worker of a fleet with the same worker in the baseline.

use indexmap::IndexMap;

use super::Measure;
use crate::analysis::metrics::{Measured, WindowedValues};
use crate::experiment::estimate::{Estimate, difference};
use crate::model::{Figure, FigureKind, GroupBy, GroupSelector, Metric, OfResource, Time};

/// The figures that a worker has, over the jobs that last ran there. Shards store them in this order.
pub const OF_CLUSTER: [Measure; 6] = [
    Measure::Flat(Metric::Workloads),
    Measure::Flat(Metric::Finished),
    Measure::Flat(Metric::DelayMean),
    Measure::Flat(Metric::WaitP95),
    Measure::Resource(OfResource::Goodput, 0),
    Measure::COST,
];

/// By worker, for each of `OF_CLUSTER`: its value, and its difference from the baseline.
pub type ClusterStatistics = IndexMap<String, [(Estimate, Estimate); OF_CLUSTER.len()]>;

/// Each of `OF_CLUSTER`, for each worker. Empty if there are no workers.
pub fn read(measured: &Measured, main_resource: &str) -> Vec<WindowedValues> {
    let read = |&measure: &Measure| {
        let kind = match measure {
            Measure::Flat(metric) => FigureKind::Flat(metric),
            Measure::Resource(figure, _) => FigureKind::Resource(figure, Some(main_resource.to_owned())),
            _ => unreachable!("a worker has no paired figure"),
        };
        measured.read(&Figure { kind, selector: Some(GroupSelector { by: GroupBy::Cluster, name: None }) })
    };
    OF_CLUSTER.iter().filter(|_| !measured.scenario.workers.is_empty()).map(read).collect()
}

/// Adds one seed. `ends` has the window's end for `run`, then for `baseline`.
pub fn add(statistics: &mut ClusterStatistics, run: &[WindowedValues], baseline: &[WindowedValues], ends: [Time; 2]) {
    for (index, of_workers) in run.iter().enumerate().take(OF_CLUSTER.len()) {
        for (worker, value) in &of_workers.0 {
            let theirs = baseline.get(index).and_then(|all| all.0.iter().find(|(name, _)| name == worker));
            let (value, theirs) = (value.at(ends[0]), theirs.and_then(|(_, value)| value.at(ends[1])));
            let (values, differences) = &mut statistics.entry(worker.clone()).or_default()[index];
            values.add(value);
            differences.add(difference(value, theirs));
        }
    }
}
