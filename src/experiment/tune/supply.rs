//! What each value of a sizing search comes to, in quota and in nodes.

use crate::analysis::metrics::main_resource;
use crate::model::{Id, Object, Scenario};

/// Of the flavors and the pools that the values change; `None` where they change none.
#[derive(Clone, Copy, Debug)]
pub struct Supply {
    /// Of the main resource, in its own unit.
    pub quota: Option<f64>,
    pub nodes: Option<f64>,
}

/// Nominal quota by flavor, and nodes by pool, at time zero.
pub struct Stock([Vec<f64>; 2]);

impl Stock {
    pub fn of(scenario: &Scenario) -> Stock {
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
