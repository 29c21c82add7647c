//! Works out what the nodes cost, and how much of that cost each ready workload used.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{GrowingTotal, Windowed, ranked_resources};
use crate::model::{
    Amount, Duration, Ended, Ending, JobId, NodeChange, NodeId, PoolId, ResourceId, Scenario, SharedSort, Table, Time,
    WorkerId,
};

/// Prices pods. A pod's share of its node's price is its share of a single resource, so that the shares never exceed
/// the whole.
pub struct PodPrices<'s> {
    scenario: &'s Scenario,
    /// The resource that prices each pool: the first of `ranked_resources` that the pool bounds, or else the pod count.
    by: Table<PoolId, Option<ResourceId>>,
}

impl<'s> PodPrices<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut ranked = if scenario.rents_nodes() { ranked_resources(scenario) } else { Vec::new() };
        ranked.push(ResourceId::PODS);
        let is_bounded = |room: Amount| room > Amount::ZERO && room < Amount::UNLIMITED;
        let by = scenario.pools.values().map(|pool| ranked.iter().copied().find(|&each| is_bounded(pool.room(each))));
        PodPrices { scenario, by: by.collect() }
    }

    /// How much a pod of the pod set takes of the resource that prices `pool`.
    pub fn amount(&self, workload: JobId, set: usize, pool: PoolId) -> Amount {
        let requests = &self.scenario.shape_of(workload).pod_sets[set].requests;
        let asked = requests.iter().find(|&&(resource, _)| Some(resource) == self.by[pool]);
        asked.map_or(Amount((self.by[pool] == Some(ResourceId::PODS)).into()), |&(_, amount)| amount)
    }

    pub fn cost(&self, pool: PoolId, amount: Amount, span: Duration) -> f64 {
        let spec = &self.scenario.pools[pool];
        let share = self.by[pool].map_or(0.0, |resource| amount.0 as f64 / spec.room(resource).0 as f64);
        spec.terms.price.unwrap_or(0.0) * share * hours(span)
    }
}

fn hours(span: Duration) -> f64 {
    span.0 as f64 / Duration::HOUR.0 as f64
}

#[derive(Clone, Debug, Default)]
pub struct PoolBill {
    pub name: String,
    /// The worker whose pool it is.
    pub worker: Option<WorkerId>,
    pub price: Option<f64>,
    pub most_nodes: u32,
    /// How many nodes the autoscaler ordered.
    pub nodes_added: u64,
    pub nodes_lost: u64,
    pub boots_failed: u64,
    /// The current number of nodes, including booting nodes.
    nodes: u32,
    since: Time,
    node_millis: i128,
    /// The node-hours that are paid for.
    paid: GrowingTotal,
    /// The cost of the share that ready workloads used.
    used: GrowingTotal,
    /// The end of the run's own window.
    billed_until: Time,
}

impl PoolBill {
    pub fn node_hours(&self) -> f64 {
        self.paid.at(self.billed_until)
    }

    pub fn cost(&self) -> Option<f64> {
        self.cost_line().map(|line| line.at(self.billed_until))
    }

    pub fn cost_idle(&self) -> Option<f64> {
        self.idle_line().map(|line| line.at(self.billed_until))
    }

    pub(super) fn cost_line(&self) -> Option<GrowingTotal> {
        let mut line = GrowingTotal::default();
        line.add(&self.paid, self.price?);
        Some(line)
    }

    pub(super) fn idle_line(&self) -> Option<GrowingTotal> {
        let mut line = self.cost_line()?;
        line.add(&self.used, -1.0);
        Some(line)
    }

    fn resize(&mut self, now: Time, by: i32) {
        self.node_millis += i128::from(self.nodes) * i128::from((now - self.since).0);
        (self.since, self.nodes) = (now, self.nodes.saturating_add_signed(by));
        self.most_nodes = self.most_nodes.max(self.nodes);
        if by != 0 {
            self.paid.changes.push((now, f64::from(by) * hours(Duration::SECOND)));
        }
    }
}

/// What a workload's pods take of each pool.
#[derive(Default)]
struct PoolUse {
    /// The time from which the ready workload has not been charged yet; `None` while it is not ready.
    ready_since: Option<Time>,
    amounts: SmallVec<[(PoolId, Amount); 1]>,
}

pub struct Bill<'s> {
    prices: PodPrices<'s>,
    /// Empty where no pool is rented. The pools of a fleet's workers follow once the run is over.
    pub pools: Table<PoolId, PoolBill>,
    /// The nodes that are paid for, each with its pods.
    nodes: FxHashMap<NodeId, Vec<(JobId, Amount)>>,
    holdings: FxHashMap<JobId, PoolUse>,
    /// `None` where no pool has a price.
    by_workload: Option<Table<JobId, f64>>,
    /// Each change in a workload's cost per second in a pool, since the last workload finished.
    changes: Vec<(Time, JobId, PoolId, f64)>,
    /// The cost of each workload whose cost depends on the window's end. Filled in when the run is over.
    open: FxHashMap<JobId, GrowingTotal>,
    billed_until: Time,
}

impl<'s> Bill<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let pools = scenario.pools.values().zip(scenario.names.pools.values()).filter(|_| scenario.rents_nodes());
        let since = scenario.window.start;
        Bill {
            prices: PodPrices::new(scenario),
            pools: pools
                .map(|(pool, name)| PoolBill {
                    name: name.clone(),
                    price: pool.terms.price,
                    since,
                    ..PoolBill::default()
                })
                .collect(),
            changes: Vec::new(),
            open: FxHashMap::default(),
            billed_until: Time::ZERO,
            nodes: FxHashMap::default(),
            holdings: FxHashMap::default(),
            by_workload: scenario.has_prices().then(|| vec![0.0; scenario.workloads.len()].into()),
        }
    }

    /// Adds a worker's bill to its manager's. Both are finished.
    pub(super) fn add_worker(&mut self, worker: WorkerId, name: &str, bill: Bill) {
        for pool in bill.pools.values() {
            self.pools.push(PoolBill { name: format!("{name}/{}", pool.name), worker: Some(worker), ..pool.clone() });
        }
        let (Some(sums), Some(costs)) = (&mut self.by_workload, &bill.by_workload) else { return };
        for (workload, &cost) in costs.iter() {
            let before = sums[workload];
            sums[workload] = before + cost;
            if let Some(line) = bill.open.get(&workload) {
                let so_far = || GrowingTotal { total: before, ..GrowingTotal::default() };
                self.open.entry(workload).or_insert_with(so_far).add(line, 1.0);
            } else if let Some(line) = self.open.get_mut(&workload) {
                line.total += cost;
            }
        }
    }

    /// The sum over the pools that have a price, if any has: of one worker, or of all clusters.
    pub(super) fn total(&self, worker: Option<WorkerId>, of: fn(&PoolBill) -> Option<GrowingTotal>) -> Windowed {
        let sum = self.pools.values().filter(|pool| worker.is_none() || pool.worker == worker).filter_map(of).reduce(
            |mut sum, line| {
                sum.add(&line, 1.0);
                sum
            },
        );
        sum.map(Windowed::from).unwrap_or_default()
    }

    /// The cost of the share of the nodes that the workload used while it was ready. `None` if no pool has a price.
    pub fn of(&self, workload: JobId) -> Option<f64> {
        let whole = self.by_workload.as_ref()?[workload];
        Some(self.open.get(&workload).map_or(whole, |line| line.at(self.billed_until)))
    }

    /// Adds the workload's cost to `sum`, as a function of the window's end.
    pub(super) fn add_cost(&self, workload: JobId, sum: &mut GrowingTotal) {
        match self.open.get(&workload) {
            Some(line) => sum.add(line, 1.0),
            None => sum.total += self.of(workload).unwrap_or(0.0),
        }
    }

    /// Drops the recorded changes. Called when the run makes progress, since no window can then end earlier.
    pub(super) fn forget_changes(&mut self) {
        self.changes.clear();
    }

    pub(super) fn node(&mut self, now: Time, node: NodeId, change: NodeChange) {
        let now = now.max(self.prices.scenario.window.start);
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
            for (workload, amount) in pods {
                self.hold(now, workload, node.pool, -amount);
            }
        }
    }

    pub(super) fn pod(&mut self, now: Time, workload: JobId, set: usize, node: NodeId, is_bound: bool) {
        let Some(pods) = self.nodes.get_mut(&node).filter(|_| self.by_workload.is_some()) else { return };
        let amount = self.prices.amount(workload, set, node.pool);
        if is_bound {
            pods.push((workload, amount));
            self.hold(now, workload, node.pool, amount);
        } else if let Some(at) = pods.iter().position(|&pod| pod == (workload, amount)) {
            pods.swap_remove(at);
            self.hold(now, workload, node.pool, -amount);
        }
    }

    #[inline]
    pub(super) fn set_ready(&mut self, now: Time, workload: JobId, is_ready: bool) {
        if self.by_workload.is_some() {
            self.change(now, workload, |holding| holding.ready_since = is_ready.then_some(now));
        }
    }

    pub(super) fn finish(&mut self, ending: &Ending, billed_until: Time) {
        let (end, is_in_tail) = (ending.time, |time| ending.ended == Ended::Stalled && time > ending.last_progress);
        let mut holders: Vec<_> = self.holdings.keys().copied().collect();
        holders.shared_sort();
        // Collects each rate at the end of the run (with no time), and each change of a rate in a stalled tail.
        let mut rates = Vec::new();
        for workload in holders {
            self.change(end, workload, |_| {});
            rates.extend(self.rates(workload).into_iter().map(|(pool, rate)| (None, workload, pool, rate)));
        }
        let in_tail = self.changes.drain(..).filter(|&(time, ..)| is_in_tail(time));
        rates.extend(in_tail.map(|(time, workload, pool, by)| (Some(time), workload, pool, by)));
        for (time, workload, pool, rate) in rates {
            let total = self.by_workload.as_ref().map_or(0.0, |costs| costs[workload]);
            let own =
                self.open.entry(workload).or_insert_with(|| GrowingTotal { end, total, ..GrowingTotal::default() });
            for line in [own, &mut self.pools[pool].used] {
                match time {
                    Some(time) => line.changes.push((time, rate)),
                    None => line.rate += rate,
                }
            }
        }
        self.billed_until = billed_until;
        for pool in self.pools.values_mut() {
            pool.resize(end, 0);
            pool.paid.changes.retain(|&(time, _)| is_in_tail(time));
            pool.paid.total = pool.node_millis as f64 / Duration::HOUR.0 as f64;
            pool.paid.rate = f64::from(pool.nodes) * hours(Duration::SECOND);
            (pool.paid.end, pool.used.end, pool.billed_until) = (end, end, billed_until);
        }
    }

    /// The workload's current cost per second in each pool.
    fn rates(&self, workload: JobId) -> SmallVec<[(PoolId, f64); 1]> {
        let mut rates = SmallVec::new();
        if let Some(holding) = self.holdings.get(&workload).filter(|holding| holding.ready_since.is_some()) {
            for &(pool, amount) in &holding.amounts {
                rates.push((pool, self.prices.cost(pool, amount, Duration::SECOND)));
            }
        }
        rates
    }

    fn hold(&mut self, now: Time, workload: JobId, pool: PoolId, amount: Amount) {
        self.change(now, workload, |holding| {
            match holding.amounts.iter_mut().find(|(each, _)| *each == pool) {
                Some((_, held)) => *held += amount,
                None => holding.amounts.push((pool, amount)),
            }
            holding.amounts.retain(|(_, held)| *held != Amount::ZERO);
        });
    }

    /// Charges the workload up to now, and then changes what it holds.
    fn change(&mut self, now: Time, workload: JobId, change: impl FnOnce(&mut PoolUse)) {
        let before = self.rates(workload);
        let holding = self.holdings.entry(workload).or_default();
        if let (Some(since), Some(costs)) = (&mut holding.ready_since, &mut self.by_workload) {
            let span = now - std::mem::replace(since, now);
            for &(pool, amount) in &holding.amounts {
                let cost = self.prices.cost(pool, amount, span);
                costs[workload] += cost;
                self.pools[pool].used.total += cost;
            }
        }
        change(holding);
        if holding.ready_since.is_none() && holding.amounts.is_empty() {
            self.holdings.remove(&workload);
        }
        let after = self.rates(workload);
        if after != before {
            let changes = before.into_iter().map(|(pool, rate)| (pool, -rate)).chain(after);
            self.changes.extend(changes.map(|(pool, by)| (now, workload, pool, by)));
        }
    }
}
