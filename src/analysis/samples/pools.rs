//! Records the number of paid nodes and their hourly cost over time.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::series::{Series, SeriesRecorder};
use crate::model::{Id, NodeChange, NodeId, Scenario, Time};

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
    paid_for: FxHashSet<NodeId>,
    /// One channel for each of `POOLS`, then a channel for the spend.
    series: SeriesRecorder,
}

impl<'s> PoolsRecorder<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        PoolsRecorder { scenario, paid_for: FxHashSet::default(), series: SeriesRecorder::new(POOLS + 1, POINTS) }
    }

    pub fn on_event(&mut self, time: Time, node: NodeId, change: NodeChange) {
        let by = match change {
            NodeChange::Ordered | NodeChange::Ready => f64::from(self.paid_for.insert(node)),
            NodeChange::Failed | NodeChange::Removed | NodeChange::Lost => -f64::from(self.paid_for.remove(&node)),
        };
        let price = self.scenario.pools[node.pool].terms.price.unwrap_or(0.0);
        self.series.add(time, node.pool.index().min(POOLS - 1), by);
        self.series.add(time, POOLS, by * (price * PRICE_PARTS).round());
    }

    pub fn finish(self, end: Time) -> PoolSeries {
        let (mut series, names) = (self.series.finish(end), &self.scenario.names.pools);
        let spend = series.pop().filter(|_| self.scenario.has_prices()).map(|spend| spend.scaled(1.0 / PRICE_PARTS));
        let mut nodes: Vec<_> = names.values().cloned().zip(series).collect();
        if names.len() > POOLS {
            nodes[POOLS - 1].0 = format!("{} other pools", names.len() - POOLS + 1);
        }
        PoolSeries { nodes, spend }
    }
}
