//! What the nodes cost, and which ready workloads used how much of that.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ranked_resources;
use crate::model::{Amount, NodeChange, NodeId, PoolId, ResourceId, Scenario, Span, Table, Time, WorkloadId};

/// A pod's share of its node's price is its share of one resource, so that the shares never add up to more than all.
pub struct Tariff<'s> {
    scenario: &'s Scenario,
    /// The resource: of those that the pool has, the one that workloads are most about.
    by: Table<PoolId, Option<ResourceId>>,
}

impl<'s> Tariff<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut ranked = if scenario.rents_nodes() { ranked_resources(scenario) } else { Vec::new() };
        ranked.push(ResourceId::PODS);
        let is_bounded = |room: Amount| room > Amount::ZERO && room < Amount::UNLIMITED;
        let by = scenario.pools.values().map(|pool| ranked.iter().copied().find(|&each| is_bounded(pool.room(each))));
        Tariff { scenario, by: by.collect() }
    }

    /// What such a pod takes of that resource.
    pub fn amount(&self, workload: WorkloadId, set: usize, pool: PoolId) -> Amount {
        let requests = &self.scenario.shape_of(workload).pod_sets[set].requests;
        let asked = requests.iter().find(|&&(resource, _)| Some(resource) == self.by[pool]);
        asked.map_or(Amount((self.by[pool] == Some(ResourceId::PODS)).into()), |&(_, amount)| amount)
    }

    pub fn cost(&self, pool: PoolId, amount: Amount, span: Span) -> f64 {
        let spec = &self.scenario.pools[pool];
        let share = self.by[pool].map_or(0.0, |resource| amount.0 as f64 / spec.room(resource).0 as f64);
        spec.terms.price.unwrap_or(0.0) * share * hours(span)
    }
}

fn hours(span: Span) -> f64 {
    span.0 as f64 / Span::HOUR.0 as f64
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PoolBill {
    pub price: Option<f64>,
    pub most_nodes: u32,
    /// By the autoscaler.
    pub nodes_added: u64,
    pub nodes_lost: u64,
    pub boots_failed: u64,
    /// Booting ones too, now.
    nodes: u32,
    since: Time,
    node_millis: i128,
    used: f64,
}

impl PoolBill {
    pub fn node_hours(&self) -> f64 {
        self.node_millis as f64 / Span::HOUR.0 as f64
    }

    pub fn cost(&self) -> Option<f64> {
        self.price.map(|price| price * self.node_hours())
    }

    pub fn cost_idle(&self) -> Option<f64> {
        self.cost().map(|cost| (cost - self.used).max(0.0))
    }

    fn resize(&mut self, now: Time, by: i32) {
        self.node_millis += i128::from(self.nodes) * i128::from((now - self.since).0);
        (self.since, self.nodes) = (now, self.nodes.saturating_add_signed(by));
        self.most_nodes = self.most_nodes.max(self.nodes);
    }
}

/// What a workload's pods take of each pool.
#[derive(Default)]
struct Holding {
    /// Since when it is ready and not yet charged; `None` while it is not ready.
    ready_since: Option<Time>,
    amounts: SmallVec<[(PoolId, Amount); 1]>,
}

pub struct Bill<'s> {
    tariff: Tariff<'s>,
    /// Empty where no pool is rented.
    pub pools: Table<PoolId, PoolBill>,
    /// The nodes that are paid for, each with its pods.
    nodes: FxHashMap<NodeId, Vec<(WorkloadId, Amount)>>,
    holdings: FxHashMap<WorkloadId, Holding>,
    /// `None` where no pool has a price.
    by_workload: Option<Table<WorkloadId, f64>>,
}

impl<'s> Bill<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let pools = scenario.pools.values().filter(|_| scenario.rents_nodes());
        Bill {
            tariff: Tariff::new(scenario),
            pools: pools.map(|pool| PoolBill { price: pool.terms.price, ..PoolBill::default() }).collect(),
            nodes: FxHashMap::default(),
            holdings: FxHashMap::default(),
            by_workload: scenario.has_prices().then(|| vec![0.0; scenario.workloads.len()].into()),
        }
    }

    /// The sum over the pools that have a price, if any has.
    pub fn total(&self, of: fn(&PoolBill) -> Option<f64>) -> Option<f64> {
        self.pools.values().filter_map(of).reduce(|sum, cost| sum + cost)
    }

    /// The share of the nodes that it used while it was ready.
    pub fn of(&self, workload: WorkloadId) -> Option<f64> {
        self.by_workload.as_ref().map(|costs| costs[workload])
    }

    pub(super) fn node(&mut self, now: Time, node: NodeId, change: NodeChange) {
        let pool = &mut self.pools[node.pool];
        pool.nodes_added += u64::from(change == NodeChange::Ordered);
        pool.nodes_lost += u64::from(change == NodeChange::Lost);
        pool.boots_failed += u64::from(change == NodeChange::Failed);
        if matches!(change, NodeChange::Ordered | NodeChange::Ready) {
            if self.nodes.insert(node, Vec::new()).is_none() {
                pool.resize(now, 1);
            }
        } else if let Some(pods) = self.nodes.remove(&node) {
            pool.resize(now, -1);
            pods.into_iter().for_each(|(workload, amount)| self.hold(now, workload, node.pool, -amount));
        }
    }

    pub(super) fn pod(&mut self, now: Time, workload: WorkloadId, set: usize, node: NodeId, is_bound: bool) {
        let Some(pods) = self.nodes.get_mut(&node).filter(|_| self.by_workload.is_some()) else { return };
        let amount = self.tariff.amount(workload, set, node.pool);
        if is_bound {
            pods.push((workload, amount));
            self.hold(now, workload, node.pool, amount);
        } else if let Some(at) = pods.iter().position(|&pod| pod == (workload, amount)) {
            pods.swap_remove(at);
            self.hold(now, workload, node.pool, -amount);
        }
    }

    pub(super) fn set_ready(&mut self, now: Time, workload: WorkloadId, is_ready: bool) {
        if self.by_workload.is_some() {
            self.change(now, workload, |holding| holding.ready_since = is_ready.then_some(now));
        }
    }

    pub(super) fn finish(&mut self, end: Time) {
        let mut holders: Vec<_> = self.holdings.keys().copied().collect();
        holders.sort_unstable();
        holders.into_iter().for_each(|workload| self.change(end, workload, |_| {}));
        self.pools.values_mut().for_each(|pool| pool.resize(end, 0));
    }

    fn hold(&mut self, now: Time, workload: WorkloadId, pool: PoolId, amount: Amount) {
        self.change(now, workload, |holding| {
            match holding.amounts.iter_mut().find(|(each, _)| *each == pool) {
                Some((_, held)) => *held += amount,
                None => holding.amounts.push((pool, amount)),
            }
            holding.amounts.retain(|(_, held)| *held != Amount::ZERO);
        });
    }

    /// Charges the workload up to now, and then changes what it holds.
    fn change(&mut self, now: Time, workload: WorkloadId, change: impl FnOnce(&mut Holding)) {
        let holding = self.holdings.entry(workload).or_default();
        if let (Some(since), Some(costs)) = (&mut holding.ready_since, &mut self.by_workload) {
            let span = now - std::mem::replace(since, now);
            for &(pool, amount) in &holding.amounts {
                let cost = self.tariff.cost(pool, amount, span);
                costs[workload] += cost;
                self.pools[pool].used += cost;
            }
        }
        change(holding);
        if holding.ready_since.is_none() && holding.amounts.is_empty() {
            self.holdings.remove(&workload);
        }
    }
}
