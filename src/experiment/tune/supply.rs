//! Works out the quota and nodes that each value of a sizing search gives.

use indexmap::IndexMap;

use crate::analysis::metrics::main_resource;
use crate::input::{NodeGroup, Override};
use crate::model::{Amount, Id, Object, PoolId, Scenario};

/// Totals over the flavors and pools that the searched values change. A total is `None` if they change none.
#[derive(Clone, Copy, Debug)]
pub struct Supply {
    /// Nominal quota of the main resource, in the resource's own unit.
    pub quota: Option<f64>,
    pub nodes: Option<f64>,
}

/// Nominal quota by flavor, and nodes by pool, at time zero.
pub struct Stock([Vec<f64>; 2]);

impl Stock {
    /// A manager's quota is left out, since it stands for that of its workers.
    pub fn of(scenario: &Scenario) -> Stock {
        let mut all = Stock::of_cluster(scenario);
        if !scenario.workers.is_empty() {
            all.0[0].clear();
        }
        for worker in scenario.workers.values() {
            all.0.iter_mut().zip(Stock::of_cluster(&worker.scenario).0).for_each(|(all, own)| all.extend(own));
        }
        all
    }

    fn of_cluster(scenario: &Scenario) -> Stock {
        let (resource, mut quotas) = (main_resource(scenario), vec![0.0; scenario.names.flavors.len()]);
        let specs = scenario.objects.iter().filter_map(|object| match object {
            Object::ClusterQueue(_, spec) => Some(&spec.quota),
            Object::Cohort(_, spec) => Some(spec),
            _ => None,
        });
        for (key, quota) in specs.flat_map(|spec| spec.quotas()).filter(|(key, _)| key.resource == resource) {
            quotas[key.flavor.index()] += quota.nominal.units(resource);
        }
        Stock([quotas, scenario.pools.values().map(|pool| pool.capacity().into()).collect()])
    }

    pub fn nodes(&self) -> f64 {
        self.0[1].iter().sum()
    }
}

pub fn supplies(stocks: &[Stock]) -> Vec<Supply> {
    let sums = |kind: usize| {
        let varies = |at: &usize| stocks.iter().any(|stock| stock.0[kind].get(*at) != stocks[0].0[kind].get(*at));
        let varied: Vec<usize> =
            (0..stocks.iter().map(|stock| stock.0[kind].len()).max().unwrap_or(0)).filter(varies).collect();
        let sum = move |stock: &Stock| {
            (!varied.is_empty()).then(|| varied.iter().filter_map(|&at| stock.0[kind].get(at)).sum())
        };
        stocks.iter().map(sum)
    };
    sums(0).zip(sums(1)).map(|(quota, nodes)| Supply { quota, nodes }).collect()
}

/// The pools that have the same flavors, and the quota of those flavors. Amounts are of the main resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoolSupply {
    pub pools: Vec<PoolSize>,
    pub quota: f64,
    /// The amount that the pools' nodes hold, or `None` if a pool sets no bound.
    pub held: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PoolSize {
    /// `WORKER/POOL` for a worker's.
    pub name: String,
    /// The key of the pool's `size`.
    pub key: String,
    pub nodes: u64,
    pub autoscales: bool,
}

pub fn size_key(group: &NodeGroup) -> String {
    Override::key_on(group.worker.as_deref(), &format!("size[{}]", group.name))
}

/// Groups each cluster's pools by their flavors. Pools with no flavor are left out.
pub fn pool_supplies(scenario: &Scenario, groups: &[NodeGroup]) -> Vec<PoolSupply> {
    scenario.named_clusters().flat_map(|(worker, cluster)| supplies_on(worker, cluster, groups)).collect()
}

fn supplies_on(worker: Option<&str>, scenario: &Scenario, groups: &[NodeGroup]) -> Vec<PoolSupply> {
    let Stock([quotas, _]) = Stock::of_cluster(scenario);
    let mut by_flavors: IndexMap<&[String], Vec<&NodeGroup>> = IndexMap::new();
    for group in
        groups.iter().filter(|group| group.worker.as_deref() == worker).filter(|group| !group.flavors.is_empty())
    {
        by_flavors.entry(&group.flavors).or_default().push(group);
    }
    let supply = |(flavors, groups): (&[String], Vec<&NodeGroup>)| {
        let size = |group: &&NodeGroup| {
            let autoscales = scenario.pools[PoolId::new(group.pools[0])].terms.autoscale.is_some();
            let name = worker.map_or(group.name.clone(), |worker| format!("{worker}/{}", group.name));
            PoolSize { name, key: size_key(group), nodes: group.nodes, autoscales }
        };
        let ours = scenario.names.flavors.iter().filter(|(_, name)| flavors.contains(name));
        let pools = groups.iter().flat_map(|group| &group.pools).map(|&position| PoolId::new(position));
        PoolSupply {
            pools: groups.iter().map(size).collect(),
            quota: ours.map(|(flavor, _)| quotas[flavor.index()]).sum(),
            held: held_by(pools, scenario),
        }
    };
    by_flavors.into_iter().map(supply).collect()
}

/// How much of the main resource the pools hold, in its own unit. `None` if a pool sets no bound on the resource.
pub fn held_by(pools: impl Iterator<Item = PoolId>, scenario: &Scenario) -> Option<f64> {
    let resource = main_resource(scenario);
    let held = pools.map(|id| &scenario.pools[id]).map(|pool| {
        let room = Some(pool.room(resource)).filter(|&room| room != Amount::UNLIMITED)?;
        Some(room.units(resource) * f64::from(pool.capacity()))
    });
    held.sum()
}
