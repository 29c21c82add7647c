//! Records the number of paid nodes and their hourly cost over time.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::series::{Series, SeriesRecorder};
use crate::model::{Id, NodeChange, NodeId, Scenario, Time, WorkerId};

/// The most pool series. With more pools, the last series sums all the rest.
const POOLS: usize = 6;
const POINTS: usize = 40_000;
/// A series holds whole numbers, so prices are multiplied by this factor.
const PRICE_PARTS: f64 = 1e4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolSeries {
    /// Each pool's name and node count, including booting nodes.
    pub nodes: Vec<(String, Series)>,
    /// The cost per hour; `None` if no pool has a price.
    pub spend: Option<Series>,
}

pub struct PoolsRecorder<'s> {
    scenario: &'s Scenario,
    paid_for: FxHashSet<(Option<WorkerId>, NodeId)>,
    /// The names of the pools of each cluster that rents nodes.
    names: Vec<String>,
    /// For the manager and then each worker, the index in `names` of its first pool.
    firsts: Vec<usize>,
    /// One channel for each of `POOLS`, then a channel for the spend.
    series: SeriesRecorder,
}

impl<'s> PoolsRecorder<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let (mut all, mut names, mut firsts) = (scenario.pool_names(), Vec::new(), Vec::new());
        for cluster in scenario.clusters() {
            let is_drawn = cluster.rents_nodes();
            firsts.push(names.len());
            names.extend(all.by_ref().take(cluster.names.pools.len()).filter(|_| is_drawn));
        }
        let series = SeriesRecorder::new(POOLS + 1, POINTS);
        PoolsRecorder { scenario, paid_for: FxHashSet::default(), names, firsts, series }
    }

    pub fn on_event(&mut self, worker: Option<WorkerId>, time: Time, node: NodeId, change: NodeChange) {
        let by = match change {
            NodeChange::Ordered | NodeChange::Ready => f64::from(self.paid_for.insert((worker, node))),
            NodeChange::Failed | NodeChange::Removed | NodeChange::Lost => {
                -f64::from(self.paid_for.remove(&(worker, node)))
            }
        };
        let price = self.scenario.cluster(worker).pools[node.pool].terms.price.unwrap_or(0.0);
        let first = self.firsts[worker.map_or(0, |worker| worker.index() + 1)];
        self.series.add(time, (first + node.pool.index()).min(POOLS - 1), by);
        self.series.add(time, POOLS, by * (price * PRICE_PARTS).round());
    }

    pub fn finish(self, end: Time) -> PoolSeries {
        let (mut series, names) = (self.series.finish(end), &self.names);
        let spend = series.pop().filter(|_| self.scenario.has_prices()).map(|spend| spend.scaled(1.0 / PRICE_PARTS));
        let mut nodes: Vec<_> = names.iter().cloned().zip(series).collect();
        if names.len() > POOLS {
            nodes[POOLS - 1].0 = format!("{} other pools", names.len() - POOLS + 1);
        }
        PoolSeries { nodes, spend }
    }
}
