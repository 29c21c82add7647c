//! Works out from the scenario which keys and values `--search` tries.

use std::collections::BTreeMap;

use clap::ValueEnum;
use rustc_hash::FxHashMap;

use super::supply::size_key;
use crate::analysis::metrics::{main_amounts, main_resource};
use crate::experiment::Axis;
use crate::input::syntax::quantity::Quantity;
use crate::input::{Diagnostic, NodeGroup, Override};
use crate::model::{
    Amount, ClusterQueueId, ClusterQueueSpec, Duration, FlavorId, Id, Object, PodsReady, PoolId, Quota, ResourceId,
    Scenario, SharedSort, Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum SearchKind {
    /// Ordering, timeouts, backoff limit and backoff
    PodsReady,
    /// Each ClusterQueue's nominal quota, with each flavor's total kept
    Quotas,
    /// Borrowing and lending limits
    Limits,
    /// Fair-sharing weights
    Weights,
    /// The retry limit and backoff of each ProvisioningRequestConfig
    Retries,
    /// How many nodes each pool has, with the quotas that go with them
    Nodes,
}

#[derive(Default)]
pub struct SearchAxes {
    pub axes: Vec<Axis>,
    /// For each axis, the index of the baseline's value, if known.
    pub home: Vec<Option<usize>>,
    pub balances: Vec<Balance>,
}

/// The quota that absorbs changes to the other quotas of its flavor, so that the flavor's total is kept.
pub struct Balance {
    pub key: String,
    resource: ResourceId,
    own: i64,
    least: i64,
    /// For each other quota: its axis, and how much each of its values adds to that quota.
    moves: Vec<(usize, Vec<i64>)>,
}

impl Balance {
    fn left(&self, point: &[usize]) -> i64 {
        match self.moves.iter().fold(self.own, |left, (axis, adds)| left.saturating_sub(adds[point[*axis]])) {
            left if left == self.own => left,
            left => rounded(self.resource, left),
        }
    }

    pub fn moves_with(&self, axis: usize) -> bool {
        self.moves.iter().any(|(each, _)| *each == axis)
    }

    pub fn allows(&self, point: &[usize]) -> bool {
        self.left(point) >= self.least
    }

    pub fn value(&self, point: Option<&[usize]>) -> String {
        written(self.resource, point.map_or(self.own, |point| self.left(point)))
    }

    /// The override of the balancing quota at `point`, or `None` if the quota is unchanged.
    pub fn set(&self, point: &[usize]) -> Option<Override> {
        (self.left(point) != self.own).then(|| Override { key: self.key.clone(), value: self.value(Some(point)) })
    }
}

/// One ClusterQueue's quota of the main resource in one flavor.
struct QueueQuota {
    queue: ClusterQueueId,
    key: String,
    quota: Quota,
    in_cohort: bool,
}

impl SearchAxes {
    pub fn new(
        search_axes: &[SearchKind],
        baseline: &Scenario,
        groups: &[NodeGroup],
        vary: &[Axis],
    ) -> Result<SearchAxes, Diagnostic> {
        let (mut all, asks) = (SearchAxes::default(), |search_kind| search_axes.contains(&search_kind));
        for &search_kind in SearchKind::value_variants().iter().filter(|&&kind| asks(kind)) {
            let before = all.axes.len();
            let (lack, fix) = match search_kind {
                SearchKind::PodsReady => {
                    all.add_pods_ready(baseline);
                    continue;
                }
                SearchKind::Nodes if asks(SearchKind::Quotas) || asks(SearchKind::Limits) => {
                    let error =
                        Diagnostic::error("--search nodes sets the quotas, so it does not go with quotas or limits");
                    return Err(error.help("size the pools first, then search the quotas of the pick.yaml that gives"));
                }
                SearchKind::Nodes => {
                    if all.add_sizes(baseline, groups, vary) {
                        continue;
                    }
                    (
                        "no node pool is of a flavor that the workloads use",
                        "give `nodes` with the flavors' labels, or --nodes",
                    )
                }
                SearchKind::Quotas => {
                    for (worker, cluster) in baseline.named_clusters() {
                        shares(worker, cluster).values().for_each(|shares| all.add_quotas(shares, cluster));
                    }
                    ("no two ClusterQueues share a flavor", "to change the total, vary `capacity`")
                }
                SearchKind::Limits => {
                    for (worker, cluster) in baseline.named_clusters() {
                        for share in shares(worker, cluster).into_values().flatten().filter(|share| share.in_cohort) {
                            all.add_limits(&share, main_resource(cluster), asks(SearchKind::Quotas));
                        }
                    }
                    ("no ClusterQueue is in a cohort", "limits need one: --set 'ClusterQueue/*.spec.cohortName=all'")
                }
                SearchKind::Weights => {
                    baseline.named_clusters().for_each(|(worker, cluster)| all.add_weights(worker, cluster));
                    ("no cohort has fair sharing", "weights need a cohort, and --set fairSharing=on")
                }
                SearchKind::Retries => {
                    baseline.named_clusters().for_each(|(worker, cluster)| all.add_retries(worker, cluster));
                    (
                        "no ProvisioningRequestConfig is in use",
                        "give its manifest, with `autoscale` or `checks` to answer it",
                    )
                }
            };
            if all.axes.len() == before {
                return Err(Diagnostic::error(format!("--search has nothing to try: {lack}")).help(fix));
            }
        }
        Ok(all)
    }

    /// `own` is the baseline's value, which is one of `values`.
    fn add(&mut self, key: &str, values: &[impl AsRef<str>], own: Option<&str>) {
        let axis = Axis::new(key, values);
        self.home.push(axis.values.iter().position(|value| Some(value.as_str()) == own));
        self.axes.push(axis);
    }

    /// Among settings that tie, the first listed is picked, so each list starts with the most cautious value.
    fn add_pods_ready(&mut self, baseline: &Scenario) {
        let own = baseline.settings.pods_ready;
        let timeouts = |own: Option<PodsReady>| {
            let mut timeouts = [60, 30, 15, 10, 5, 2, 1].map(|minutes| Duration::MINUTE.times(minutes)).to_vec();
            timeouts.extend(own.map(|own| own.timeout));
            timeouts.shared_sort_by(|a, b| b.cmp(a));
            timeouts.iter().map(Duration::to_string).collect()
        };
        let mut limits: Vec<_> = [10, 5, 3, 2, 1].into_iter().chain(own.and_then(|own| own.backoff_limit)).collect();
        limits.shared_sort_by(|a, b| b.cmp(a));
        // Any base from the maximum up gives the same backoff.
        let cap = own.map_or(Duration::NEVER, |own| own.backoff.max);
        let differs = |base: &Duration| own.is_none_or(|own| (*base).min(cap) != own.backoff.base.min(cap));
        let bases = [60, 10, 300].map(|seconds| Duration::SECOND.times(seconds).min(cap)).into_iter().filter(differs);
        let bases = own.map(|own| own.backoff.base).into_iter().chain(bases);
        let axes = [
            ("timestamp", vec!["Eviction".to_owned(), "Creation".to_owned()]),
            ("timeout", timeouts(own)),
            ("backoffLimitCount", ["none".to_owned()].into_iter().chain(limits.iter().map(u32::to_string)).collect()),
            ("backoffBaseSeconds", bases.map(|base| base.seconds().to_string()).collect()),
        ];
        let is_set = baseline.settings.tracks_scheduling();
        let unscheduled = (is_set || baseline.may_use_unscheduled_timeout()).then(|| {
            let mut spans = [30, 10, 5, 2, 1].map(|minutes| Duration::MINUTE.times(minutes)).to_vec();
            spans.extend(own.filter(|_| is_set).map(|own| own.unscheduled_timeout));
            spans.shared_sort_by(|a, b| b.cmp(a));
            (
                "unscheduledTimeout",
                ["none".to_owned()].into_iter().chain(spans.iter().map(Duration::to_string)).collect(),
            )
        });
        // Each dispatch makes a fresh copy, so a worker's ordering and backoff have no effect on the manager's jobs.
        let of_workers = baseline.workers.values().find_map(|worker| worker.scenario.settings.pods_ready);
        let of_workers = of_workers.map(|own| ("workers[*].timeout", timeouts(Some(own))));
        for (key, values) in axes.into_iter().chain(unscheduled).chain(of_workers) {
            self.add(key, &values, Axis::new(key, &values).value_in(baseline).as_deref());
        }
    }

    /// Leaves out the pools whose sizes the user gives. Returns whether any pool can be sized.
    fn add_sizes(&mut self, baseline: &Scenario, groups: &[NodeGroup], vary: &[Axis]) -> bool {
        let clusters: FxHashMap<_, _> =
            baseline.named_clusters().map(|(worker, cluster)| (worker, (cluster, main_resource(cluster)))).collect();
        let matters = |group: &NodeGroup| {
            let (cluster, resource) = clusters[&group.worker.as_deref()];
            let pool = &cluster.pools[PoolId::new(group.pools[0])];
            !group.flavors.is_empty() && (pool.terms.price.is_some() || pool.room(resource) > Amount::ZERO)
        };
        let sized: Vec<_> = groups.iter().enumerate().filter(|(_, group)| matters(group)).collect();
        let (least, all) = (u64::from(sized.len() == 1), sized.iter().map(|(_, group)| group.nodes).sum::<u64>());
        for &(index, group) in &sized {
            if vary.iter().all(|axis| !axis.set(0).sized(groups).contains(&index)) {
                // One pool may have to do the work of all.
                let most = (2 * group.nodes).max(group.nodes + 4).max(all);
                let values: Vec<_> = (least.min(group.nodes)..=most).map(|nodes| nodes.to_string()).collect();
                self.add(&size_key(group), &values, Some(&group.nodes.to_string()));
            }
        }
        !sized.is_empty()
    }

    fn add_retries(&mut self, worker: Option<&str>, baseline: &Scenario) {
        for object in &baseline.objects {
            let Object::RequestConfig(name, own) = object else { continue };
            if baseline.makes_requests_by(*name) {
                let (limit, base) = (own.backoff_limit.into(), own.backoff.base.0 / 1000);
                let axes = [
                    ("backoffLimitCount", limit, [20, 10, 5, 3, 1]),
                    ("backoffBaseSeconds", base, [60, 10, 30, 120, 300]),
                ];
                for (field, own, others) in axes {
                    let key = format!(
                        "ProvisioningRequestConfig/{}.spec.retryStrategy.{field}",
                        baseline.names.symbols[*name]
                    );
                    let values: Vec<_> = [own].into_iter().chain(others).map(|value| value.to_string()).collect();
                    self.add(&Override::key_on(worker, &key), &values, Some(&values[0]));
                }
            }
        }
    }

    fn add_quotas(&mut self, shares: &[QueueQuota], baseline: &Scenario) {
        let (resource, demands) = (main_resource(baseline), demands(baseline));
        let demand = |share: &QueueQuota| demands.get(&share.queue).copied().unwrap_or_default();
        let spare = |share: &&QueueQuota| share.quota.nominal.units(resource) - demand(share).mean;
        let Some(donor) = shares.iter().max_by(|a, b| spare(a).total_cmp(&spare(b))).filter(|_| shares.len() > 1)
        else {
            return;
        };
        let unit = unit(resource);
        // Kueue refuses a quota below the lending limit, and a queue that cannot borrow must hold its largest workload.
        let least = |share: &QueueQuota| {
            let largest = if share.in_cohort { 0 } else { (demand(share).largest * unit as f64).ceil() as i64 };
            largest.max(share.quota.lending_limit.map_or(0, |limit| limit.0)).min(share.quota.nominal.0)
        };
        let mut moves = Vec::new();
        let (own, floor) = (donor.quota.nominal.0, least(donor));
        for share in shares.iter().filter(|share| share.queue != donor.queue) {
            let nominal = share.quota.nominal.0;
            let step = part_of(if nominal == 0 { own } else { nominal }, 4, resource).max(unit);
            let add = |steps: i64| if steps == 0 { 0 } else { rounded(resource, nominal + steps * step) - nominal };
            let mut adds = [-2, -1, 0, 1, 2, 4].map(add).to_vec();
            adds.dedup();
            let adds = adds.into_iter();
            let adds: Vec<_> = adds.filter(|add| nominal + add >= least(share) && own - add >= floor).collect();
            let values: Vec<_> = adds.iter().map(|add| written(resource, nominal + add)).collect();
            moves.push((self.axes.len(), adds));
            self.add(&share.key, &values, Some(&written(resource, nominal)));
        }
        self.balances.push(Balance { key: donor.key.clone(), resource, own, least: floor, moves });
    }

    fn add_limits(&mut self, share: &QueueQuota, resource: ResourceId, quota_moves: bool) {
        let Quota { nominal: Amount(nominal), borrowing_limit, lending_limit } = share.quota;
        let half = part_of(nominal, 2, resource);
        // A lending limit must stay within the quota, wherever that moves to.
        let lending = if quota_moves { vec![0] } else { vec![0, half] };
        let limits = [
            ("borrowingLimit", borrowing_limit, vec![0, half, nominal, 2 * nominal]),
            ("lendingLimit", lending_limit, lending),
        ];
        for (field, own, mut amounts) in limits {
            amounts.extend(own.map(|own| own.0));
            amounts.shared_sort_by(|a, b| b.cmp(a));
            let show = |amount: Option<i64>| amount.map_or("none".into(), |amount| written(resource, amount));
            let values: Vec<_> = [None].into_iter().chain(amounts.into_iter().map(Some)).map(show).collect();
            self.add(&format!("{}.{field}", share.key), &values, Some(&show(own.map(|own| own.0))));
        }
    }

    fn add_weights(&mut self, worker: Option<&str>, baseline: &Scenario) {
        let is_on = baseline.settings.fair_sharing.is_some();
        for (queue, spec) in cluster_queues(baseline).filter(|(_, spec)| is_on && spec.quota.parent.is_some()) {
            let own = spec.quota.fair_weight;
            let weights =
                if own == 0.0 { [0.0, 0.5, 1.0, 2.0] } else { [0.5, 1.0, 2.0, 4.0].map(|factor| own * factor) };
            let key = format!("ClusterQueue/{}.spec.fairSharing.weight", baseline.names.cluster_queues[queue]);
            self.add(
                &Override::key_on(worker, &key),
                &weights.map(|weight| weight.to_string()),
                Some(&own.to_string()),
            );
        }
    }
}

/// The amount that one core or one device is.
fn unit(resource: ResourceId) -> i64 {
    Quantity::whole(1).amount(resource).0
}

/// Divides `amount` by `parts`, rounding down to whole cores, devices or Gi.
fn part_of(amount: i64, parts: i64, resource: ResourceId) -> i64 {
    let step = if resource == ResourceId::MEMORY && amount / parts >= 1 << 30 { 1 << 30 } else { unit(resource) };
    rounded(resource, amount / parts / step * step)
}

/// Memory is rounded down to what a person would write.
fn rounded(resource: ResourceId, amount: i64) -> i64 {
    match u64::try_from(amount) {
        Ok(bytes) if resource == ResourceId::MEMORY => Quantity::whole(bytes).rounded_down("memory").amount(resource).0,
        _ => amount,
    }
}

fn written(resource: ResourceId, amount: i64) -> String {
    Quantity::from_nanos(amount.max(0) as u128 * Quantity::whole(1).nanos() / unit(resource) as u128).to_string()
}

fn cluster_queues(scenario: &Scenario) -> impl Iterator<Item = (ClusterQueueId, &ClusterQueueSpec)> {
    scenario
        .objects
        .iter()
        .filter_map(|object| if let Object::ClusterQueue(id, spec) = object { Some((*id, spec)) } else { None })
}

/// The ClusterQueues' quotas of the main resource, by flavor. Leaves out a queue with no workloads and no cohort.
fn shares(worker: Option<&str>, scenario: &Scenario) -> BTreeMap<FlavorId, Vec<QueueQuota>> {
    /// A quota this large stands for no limit, and its multiples would overflow.
    const HUGE: i64 = i64::MAX / 8;
    let (names, resource, demands) = (&scenario.names, main_resource(scenario), demands(scenario));
    let mut shares: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (queue, spec) in cluster_queues(scenario) {
        let in_cohort = spec.quota.parent.is_some();
        let quotas = spec.quota.quotas().filter(|(key, quota)| key.resource == resource && quota.nominal.0 < HUGE);
        for (at, quota) in quotas.filter(|_| in_cohort || demands.contains_key(&queue)) {
            let (name, flavor) = (&names.cluster_queues[queue], &names.flavors[at.flavor]);
            let key = format!("ClusterQueue/{name}.quota[{flavor}][{}]", names.resources[resource]);
            let key = Override::key_on(worker, &key);
            shares.entry(at.flavor).or_default().push(QueueQuota { queue, key, quota, in_cohort });
        }
    }
    shares
}

/// A ClusterQueue's demand for the main resource, in the resource's own unit.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The amount in use at any time, if the work were spread evenly.
    mean: f64,
    largest: f64,
}

fn demands(scenario: &Scenario) -> FxHashMap<ClusterQueueId, Demand> {
    let target = |object: &Object| {
        if let Object::LocalQueue(id, spec) = object { Some((*id, spec.cluster_queue)) } else { None }
    };
    let (targets, amounts): (FxHashMap<_, _>, _) =
        (scenario.objects.iter().filter_map(target).collect(), main_amounts(scenario));
    let ends = scenario.workloads.values().map(|workload| workload.submit + workload.runtime.median());
    let span = ends.filter(|&end| end != Time::NEVER).max().unwrap_or_default().seconds().max(1.0);
    let mut demands: FxHashMap<_, Demand> = FxHashMap::default();
    for workload in scenario.workloads.values() {
        let Some(&queue) = targets.get(&workload.queue) else { continue };
        let (demand, amount) = (demands.entry(queue).or_default(), amounts[workload.shape]);
        demand.mean += amount * (workload.runtime.median().seconds() / span).min(1.0);
        demand.largest = demand.largest.max(amount);
    }
    demands
}
