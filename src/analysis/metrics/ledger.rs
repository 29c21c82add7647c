//! Quota and its use, summed over time: for the cluster, each ClusterQueue and each priority.

use std::cmp::Reverse;

use super::life::Phase;
use super::{Curve, Usage};
use crate::model::{
    Admission, Amount, ClusterQueueId, CohortId, CohortSpec, Ending, Id, Object, ResourceId, Resources, Scenario,
    Shape, ShapeId, Span, Table, Time, WorkloadId,
};

/// The curve gains a point once the clock has grown by one part in so many.
const CURVE_RESOLUTION: i64 = 1000;

/// Whose use is summed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Account {
    Cluster,
    Queue(ClusterQueueId),
    /// An index into `Ledger::priorities`.
    Priority(usize),
}

/// What stands now, and its sum over time up to `since`, in amounts times milliseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Meter {
    pub quota: Amount,
    pub ready: Amount,
    pub not_ready: Amount,
    stranded: Amount,
    since: Time,
    sums: Usage,
}

impl Meter {
    fn advance(&mut self, now: Time) -> &mut Meter {
        if now == self.since && self.quota != Amount::UNLIMITED {
            return self;
        }
        let elapsed = (now - self.since).0 as f64;
        self.sums.ready += self.ready.0 as f64 * elapsed;
        self.sums.not_ready += self.not_ready.0 as f64 * elapsed;
        self.sums.stranded += self.stranded.0 as f64 * elapsed;
        match self.quota {
            Amount::UNLIMITED => self.sums.unlimited = true,
            quota => self.sums.quota += quota.0 as f64 * elapsed,
        }
        self.since = now;
        self
    }

    fn usage(mut self, resource: ResourceId, end: Time) -> Usage {
        let sums = self.advance(end).sums;
        let [quota, ready, not_ready, lost, stranded] =
            [sums.quota, sums.ready, sums.not_ready, sums.lost, sums.stranded]
                .map(|sum| sum / 1000.0 * Amount(1).units(resource));
        Usage { quota, ready, not_ready, lost, stranded, ..sums }
    }
}

pub(super) struct Ledger<'s> {
    scenario: &'s Scenario,
    /// Sorted.
    pub priorities: Vec<i32>,
    priority_of: Table<ShapeId, usize>,
    cohorts: Table<CohortId, Option<&'s CohortSpec>>,
    /// A row of one meter per resource for each account.
    meters: Vec<Meter>,
    /// The cluster's usage so far, at ever wider steps: `compare` learns its window only after the run.
    history: Vec<(Time, Vec<Usage>)>,
    next_point: Time,
    /// The first submit and the last, each with the meters as they stood then, once the clock has passed it.
    arrivals: [(Time, Option<Vec<Meter>>); 2],
}

impl<'s> Ledger<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut priorities: Vec<i32> = scenario.shapes.values().map(|shape| shape.priority).collect();
        priorities.sort_unstable();
        priorities.dedup();
        let rank = |priority| priorities.partition_point(|&each| each < priority);
        let names = &scenario.names;
        let accounts = 1 + names.cluster_queues.len() + priorities.len();
        let submits =
            || scenario.workloads.values().map(|workload| workload.submit).filter(|&time| time != Time::NEVER);
        let mut ledger = Ledger {
            scenario,
            priority_of: scenario.shapes.values().map(|shape| rank(shape.priority)).collect(),
            priorities,
            cohorts: Table::filled(names.cohorts.len(), || None),
            meters: vec![Meter::default(); accounts * names.resources.len()],
            history: Vec::new(),
            next_point: Time::ZERO,
            arrivals: [submits().min(), submits().max()].map(|time| (time.unwrap_or_default(), None)),
        };
        ledger.apply(Time::ZERO, &scenario.objects);
        ledger
    }

    fn row(&self, account: Account) -> usize {
        let names = &self.scenario.names;
        let row = match account {
            Account::Cluster => 0,
            Account::Priority(_) if self.priorities.len() == 1 => 0,
            Account::Queue(queue) => 1 + queue.index(),
            Account::Priority(rank) => 1 + names.cluster_queues.len() + rank,
        };
        row * names.resources.len()
    }

    /// By resource.
    pub fn meters(&self, account: Account) -> &[Meter] {
        &self.meters[self.row(account)..][..self.scenario.names.resources.len()]
    }

    pub fn priority_rank(&self, workload: WorkloadId) -> usize {
        // Looking the workload up misses the cache, and most traces have one priority.
        if self.priorities.len() == 1 { 0 } else { self.priority_of[self.scenario.workloads[workload].shape] }
    }

    /// Changes every meter that the admission counts in.
    fn post(&mut self, workload: WorkloadId, admission: &Admission, change: impl Fn(&mut Meter, Amount)) {
        let priority = Account::Priority(self.priority_rank(workload));
        let rows = [Account::Cluster, Account::Queue(admission.cluster_queue), priority].map(|each| self.row(each));
        // The only priority shares the cluster's row.
        let rows = if rows[2] == rows[0] { &rows[..2] } else { &rows };
        for &(key, amount) in &admission.usage {
            for row in rows {
                change(&mut self.meters[row + key.resource.index()], amount);
            }
        }
    }

    /// Moves a workload's quota from one phase to another. It counts only while the workload holds it.
    pub fn shift(&mut self, now: Time, workload: WorkloadId, admission: &Admission, from: Phase, to: Phase) {
        let sign = |phase: Phase| i64::from(to == phase) - i64::from(from == phase);
        let (ready, not_ready) = (sign(Phase::Running), sign(Phase::NotReady));
        if (ready, not_ready) == (0, 0) {
            return;
        }
        self.extend_history(now);
        self.post(workload, admission, |meter, amount| {
            meter.advance(now);
            // Wrapping, unlike saturating, is undone exactly.
            meter.ready.0 = meter.ready.0.wrapping_add(amount.0.wrapping_mul(ready));
            meter.not_ready.0 = meter.not_ready.0.wrapping_add(amount.0.wrapping_mul(not_ready));
        });
    }

    /// A submit that was not known beforehand.
    pub fn arrive(&mut self, now: Time) {
        if now > self.arrivals[1].0 {
            self.arrivals[1] = (now, None);
        }
    }

    pub fn lose(&mut self, workload: WorkloadId, admission: &Admission, lost: Span) {
        self.post(workload, admission, |meter, amount| meter.sums.lost += amount.0 as f64 * lost.0 as f64);
    }

    pub fn strand(&mut self, now: Time, free: &Resources) {
        self.extend_history(now);
        let cluster = &mut self.meters[..self.scenario.names.resources.len()];
        cluster.iter_mut().for_each(|meter| meter.advance(now).stranded = Amount::ZERO);
        free.iter().for_each(|&(resource, amount)| cluster[resource.index()].stranded = amount);
    }

    pub fn apply(&mut self, now: Time, objects: &'s [Object]) {
        self.extend_history(now);
        for object in objects {
            match object {
                Object::Cohort(id, spec) => self.cohorts[*id] = Some(spec),
                Object::ClusterQueue(id, spec) => self.set_quota(now, Account::Queue(*id), self.nominal([&spec.quota])),
                _ => {}
            }
        }
        let mut total = self.nominal(self.cohorts.values().flatten().copied());
        for queue in self.scenario.names.cluster_queues.ids() {
            total.iter_mut().zip(self.meters(Account::Queue(queue))).for_each(|(sum, meter)| *sum += meter.quota);
        }
        self.set_quota(now, Account::Cluster, total);
    }

    fn nominal<'a>(&self, specs: impl IntoIterator<Item = &'a CohortSpec>) -> Vec<Amount> {
        let mut sums = vec![Amount::ZERO; self.scenario.names.resources.len()];
        for (key, quota) in specs.into_iter().flat_map(CohortSpec::quotas) {
            sums[key.resource.index()] += quota.nominal;
        }
        sums
    }

    fn set_quota(&mut self, now: Time, account: Account, quotas: Vec<Amount>) {
        let row = self.row(account);
        self.meters[row..].iter_mut().zip(quotas).for_each(|(meter, quota)| meter.advance(now).quota = quota);
    }

    fn extend_history(&mut self, now: Time) {
        for (time, meters) in &mut self.arrivals {
            if meters.is_none() && now > *time {
                *meters = Some(self.meters.clone());
            }
        }
        if now >= self.next_point {
            self.history.push((now, self.usage_in(&self.meters, Account::Cluster, now)));
            self.next_point = now + Span(1 + now.0 / CURVE_RESOLUTION);
        }
    }

    /// By resource, from time zero.
    pub fn usage(&self, account: Account, end: Time) -> Vec<Usage> {
        let [first, last] = self
            .arrivals
            .each_ref()
            .map(|(time, meters)| self.usage_in(meters.as_ref().unwrap_or(&self.meters), account, end.min(*time)));
        let mut usage = self.usage_in(&self.meters, account, end);
        for (usage, (first, last)) in usage.iter_mut().zip(first.iter().zip(last)) {
            let between = Usage { quota: last.quota - first.quota, ready: last.ready - first.ready, ..last };
            usage.utilization_arrivals = between.utilization();
        }
        usage
    }

    /// A priority has no quota of its own, so it is set against the cluster's.
    fn usage_in(&self, meters: &[Meter], account: Account, end: Time) -> Vec<Usage> {
        let of = |account| {
            let meters = meters[self.row(account)..][..self.scenario.names.resources.len()].iter().enumerate();
            meters.map(move |(resource, meter)| meter.usage(ResourceId::new(resource), end))
        };
        match account {
            Account::Priority(_) => {
                let against = |(own, all): (Usage, Usage)| Usage { quota: all.quota, unlimited: all.unlimited, ..own };
                of(account).zip(of(Account::Cluster)).map(against).collect()
            }
            _ => of(account).collect(),
        }
    }

    pub fn curve(&self, ending: &Ending, resource: ResourceId) -> Curve {
        let history = self.history.iter().map(|(time, usage)| (*time, usage[resource.index()]));
        Curve::new(ending, history, |time| self.usage(Account::Cluster, time)[resource.index()])
    }
}

/// The resources that workloads take quota of: devices, then `cpu`, then the rest, the most asked for first.
pub fn ranked_resources(scenario: &Scenario) -> Vec<ResourceId> {
    let mut of_shape: Table<ShapeId, usize> = Table::filled(scenario.shapes.len(), || 0);
    scenario.workloads.values().for_each(|workload| of_shape[workload.shape] += 1);
    let mut askers: Table<ResourceId, usize> = Table::filled(scenario.names.resources.len(), || 0);
    for (id, shape) in scenario.shapes.iter() {
        let charged = shape.pod_sets.iter().flat_map(|set| &set.charged).filter(|(_, amount)| amount.0 > 0);
        charged.for_each(|&(resource, _)| askers[resource] += of_shape[id]);
    }
    let mut ranked: Vec<_> = askers.ids().filter(|&id| askers[id] > 0).collect();
    ranked.sort_by_key(|&id| Reverse((scenario.names.resources[id].contains('/'), id == ResourceId::CPU, askers[id])));
    ranked
}

/// The resource that tables speak of.
pub fn main_resource(scenario: &Scenario) -> ResourceId {
    ranked_resources(scenario).first().copied().unwrap_or(ResourceId::CPU)
}

/// How much of the main resource a workload of each shape asks for, in the resource's own unit.
pub fn main_amounts(scenario: &Scenario) -> Table<ShapeId, f64> {
    let resource = main_resource(scenario);
    let amount = |shape: &Shape| {
        let asked = shape.pod_sets.iter().flat_map(|set| {
            set.charged.iter().filter(|(id, _)| *id == resource).map(|(_, amount)| amount.times(set.pods))
        });
        asked.sum::<Amount>().units(resource)
    };
    scenario.shapes.values().map(amount).collect()
}
