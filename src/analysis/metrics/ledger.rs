//! Sums quota and its use over time: for the cluster, each ClusterQueue and each priority.

use std::cmp::Reverse;
use std::sync::Arc;

use super::life::TimeCategory;
use super::{GrowingTotal, Usage};
use crate::model::{
    Admission, Amount, ClusterQueueId, CohortId, CohortSpec, Duration, Ended, Ending, Id, JobId, Object, ResourceId,
    Resources, Scenario, Shape, ShapeId, SharedSort, Table, Time, WorkerId,
};

/// Whose use is summed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Account {
    Cluster,
    Queue(ClusterQueueId),
    /// An index into `Ledger::priorities`.
    Priority(usize),
    /// All of one worker. Only `Measured::usage_of` knows this account.
    Worker(WorkerId),
}

/// One resource's current amounts in one account, and their sums up to `since`, in amounts times milliseconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Meter {
    pub quota: Amount,
    pub ready: Amount,
    pub not_ready: Amount,
    stranded: Amount,
    /// The part of `ready` that goes on doing useful work after the run's end.
    keeping: Amount,
    since: Time,
    /// The sums of `ready` and `not_ready`, which change far more often than the rest, run up to this later time.
    used_since: Time,
    sums: Sums,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    quota: f64,
    /// Some of the quota has no limit, and is left out of `quota`.
    unlimited: bool,
    ready: f64,
    not_ready: f64,
    stranded: f64,
    /// Work that an eviction threw away.
    lost: f64,
    /// Other time of ready pods that left no work: that of a slowdown, or of a workload that never finished.
    discarded: f64,
}

impl Meter {
    #[inline(always)]
    fn advance_use(&mut self, now: Time) {
        if now > self.used_since {
            let elapsed = now.0.wrapping_sub(self.used_since.0) as f64;
            self.sums.ready += self.ready.0 as f64 * elapsed;
            self.sums.not_ready += self.not_ready.0 as f64 * elapsed;
            self.used_since = now;
        }
    }

    fn advance(&mut self, now: Time) -> &mut Meter {
        let now = now.max(self.used_since);
        self.advance_use(now);
        if now <= self.since && self.quota != Amount::UNLIMITED {
            return self;
        }
        let elapsed = (now - self.since).0.max(0) as f64;
        self.sums.stranded += self.stranded.0 as f64 * elapsed;
        match self.quota {
            Amount::UNLIMITED => self.sums.unlimited = true,
            quota => self.sums.quota += quota.0 as f64 * elapsed,
        }
        self.since = self.since.max(now);
        self
    }

    fn usage(mut self, resource: ResourceId, end: Time) -> Usage {
        let (sums, unit) = (self.advance(end).sums, Amount(1).units(resource));
        let line = |sum: f64, level: Amount| GrowingTotal {
            end: self.since,
            total: sum / 1000.0 * unit,
            rate: if level == Amount::UNLIMITED { 0.0 } else { level.0 as f64 * unit },
            changes: Vec::new(),
        };
        Usage {
            quota: line(sums.quota, self.quota),
            unlimited: sums.unlimited,
            ready: line(sums.ready, self.ready),
            not_ready: line(sums.not_ready, self.not_ready),
            kept: Some(line(sums.ready - sums.lost - sums.discarded, self.keeping)),
            stranded: line(sums.stranded, self.stranded),
            lost: sums.lost / 1000.0 * unit,
            utilization_arrivals: None,
        }
    }
}

/// A workload's quota entering (1) or leaving (-1) the ready and the not-ready amounts, in that order in `signs`.
struct QuotaMove {
    time: Time,
    workload: JobId,
    admission: Arc<Admission>,
    signs: [i8; 2],
}

pub(super) struct Ledger<'s> {
    scenario: &'s Scenario,
    /// The distinct priorities, ascending.
    pub priorities: Vec<i32>,
    priority_of: Table<ShapeId, usize>,
    cohorts: Table<CohortId, Option<&'s CohortSpec>>,
    /// A row of one meter per resource for each account.
    meters: Vec<Meter>,
    /// The changes since the last submit and the last finish. If the run stalls, its window ends among these changes.
    shifts: Vec<QuotaMove>,
    strandings: Vec<(Time, ResourceId, Amount)>,
    /// The times of the first and the last submit, each with a copy of the meters once the clock has passed that time.
    arrivals: [(Time, Option<Vec<Meter>>); 2],
    /// No copy is due until the clock has passed this time.
    next_copy: Time,
}

impl<'s> Ledger<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let mut priorities: Vec<i32> = scenario.shapes.values().map(|shape| shape.priority).collect();
        priorities.shared_sort();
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
            meters: vec![
                Meter { since: scenario.window.start, used_since: scenario.window.start, ..Meter::default() };
                accounts * names.resources.len()
            ],
            shifts: Vec::new(),
            strandings: Vec::new(),
            next_copy: Time::ZERO,
            arrivals: [submits().min(), submits().max()].map(|time| (time.unwrap_or_default(), None)),
        };
        ledger.apply(Time::ZERO, &scenario.objects);
        ledger
    }

    fn row(&self, account: Account) -> usize {
        let names = &self.scenario.names;
        let row = match account {
            Account::Cluster | Account::Worker(_) => 0,
            Account::Priority(_) if self.priorities.len() == 1 => 0,
            Account::Queue(queue) => 1 + queue.index(),
            Account::Priority(rank) => 1 + names.cluster_queues.len() + rank,
        };
        row * names.resources.len()
    }

    /// The account's meters, one for each resource.
    pub fn meters(&self, account: Account) -> &[Meter] {
        &self.meters[self.row(account)..][..self.scenario.names.resources.len()]
    }

    pub fn priority_rank(&self, workload: JobId) -> usize {
        // Looking the workload up misses the cache, and most traces have one priority.
        if self.priorities.len() == 1 { 0 } else { self.priority_of[self.scenario.workloads[workload].shape] }
    }

    fn rows(&self, workload: JobId, admission: &Admission) -> [usize; 3] {
        let priority = Account::Priority(self.priority_rank(workload));
        [self.row(Account::Cluster), self.row(Account::Queue(admission.cluster_queue)), self.row(priority)]
    }

    /// Changes every meter that the admission counts in.
    #[inline(always)]
    fn post(&mut self, workload: JobId, admission: &Admission, change: impl Fn(&mut Meter, Amount)) {
        let [cluster, queue, priority] = self.rows(workload, admission);
        for &(key, amount) in &admission.usage {
            change(&mut self.meters[cluster + key.resource.index()], amount);
            change(&mut self.meters[queue + key.resource.index()], amount);
            // If there is only one priority, it shares the cluster's row.
            if priority != cluster {
                change(&mut self.meters[priority + key.resource.index()], amount);
            }
        }
    }

    /// Moves a workload's quota from one time category to another. Only `Running` and `NotReady` count as holding
    /// quota.
    #[inline(always)]
    pub fn shift(
        &mut self,
        now: Time,
        workload: JobId,
        admission: &Arc<Admission>,
        from: TimeCategory,
        to: TimeCategory,
    ) {
        let sign = |phase: TimeCategory| i64::from(to == phase) - i64::from(from == phase);
        let (ready, not_ready) = (sign(TimeCategory::Running), sign(TimeCategory::NotReady));
        if (ready, not_ready) == (0, 0) {
            return;
        }
        if now > self.next_copy {
            self.pass_arrivals(now);
        }
        if self.may_stall(now) {
            let signs = [ready as i8, not_ready as i8];
            self.shifts.push(QuotaMove { time: now, workload, admission: admission.clone(), signs });
        }
        self.post(workload, admission, |meter, amount| {
            meter.advance_use(now);
            // Wrapping arithmetic can be undone exactly, and saturating arithmetic cannot.
            meter.ready.0 = meter.ready.0.wrapping_add(amount.0.wrapping_mul(ready));
            meter.not_ready.0 = meter.not_ready.0.wrapping_add(amount.0.wrapping_mul(not_ready));
        });
    }

    /// Records a submit whose time was not known before the run.
    pub fn arrive(&mut self, now: Time) {
        if now > self.arrivals[1].0 {
            self.arrivals[1] = (now, None);
            self.next_copy = self.next_copy.min(now);
        }
    }

    pub fn lose(&mut self, workload: JobId, admission: &Admission, lost: Duration) {
        self.post(workload, admission, |meter, amount| meter.sums.lost += amount.0 as f64 * lost.0 as f64);
    }

    pub fn discard(&mut self, workload: JobId, admission: &Admission, time: Duration) {
        self.post(workload, admission, |meter, amount| meter.sums.discarded += amount.0 as f64 * time.0 as f64);
    }

    pub fn keep_running(&mut self, workload: JobId, admission: &Admission) {
        self.post(workload, admission, |meter, amount| meter.keeping += amount);
    }

    fn may_stall(&self, now: Time) -> bool {
        now >= self.arrivals[1].0 && self.scenario.until.is_none()
    }

    /// Drops the recorded changes. Called when the run makes progress, since no window can then end earlier.
    pub fn forget_changes(&mut self) {
        self.shifts.clear();
        self.strandings.clear();
    }

    /// The lists may count the same nodes, so the largest amount of each resource is taken.
    pub fn strand(&mut self, now: Time, free: &[Resources]) {
        self.pass_arrivals(now);
        let may_stall = self.may_stall(now);
        for (resource, meter) in self.scenario.names.resources.ids().zip(&mut self.meters) {
            let amount = free
                .iter()
                .flatten()
                .filter(|(each, _)| *each == resource)
                .map(|&(_, amount)| amount)
                .max()
                .unwrap_or_default();
            let before = std::mem::replace(&mut meter.advance(now).stranded, amount);
            if may_stall && before != amount {
                self.strandings.push((now, resource, Amount(amount.0.saturating_sub(before.0))));
            }
        }
    }

    pub fn apply(&mut self, now: Time, objects: &'s [Object]) {
        self.pass_arrivals(now);
        for object in objects {
            match object {
                Object::Cohort(id, spec) => self.cohorts[*id] = Some(spec),
                Object::ClusterQueue(id, spec) => self.set_quota(now, Account::Queue(*id), self.nominal([&spec.quota])),
                _ => {}
            }
        }
        let mut total = self.nominal(self.cohorts.values().flatten().copied());
        for queue in self.scenario.names.cluster_queues.ids() {
            for (sum, meter) in total.iter_mut().zip(self.meters(Account::Queue(queue))) {
                *sum += meter.quota;
            }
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
        for (meter, quota) in self.meters[row..].iter_mut().zip(quotas) {
            meter.advance(now).quota = quota;
        }
    }

    #[inline]
    fn pass_arrivals(&mut self, now: Time) {
        for (time, meters) in &mut self.arrivals {
            if meters.is_none() && now > *time {
                *meters = Some(self.meters.clone());
            }
        }
        let uncopied = self.arrivals.iter().filter(|(_, meters)| meters.is_none());
        self.next_copy = uncopied.map(|&(time, _)| time).min().unwrap_or(Time::NEVER);
    }

    /// The account's usage of each resource.
    pub fn usage(&self, account: Account, ending: &Ending) -> Vec<Usage> {
        let [first, last] = self.arrivals.each_ref().map(|(time, meters)| {
            self.usage_in(meters.as_ref().unwrap_or(&self.meters), account, ending.time.min(*time))
        });
        let mut usage = self.usage_in(&self.meters, account, ending.time);
        for (usage, (first, last)) in usage.iter_mut().zip(first.iter().zip(last)) {
            let (ready, quota) = (last.ready.total - first.ready.total, last.quota.total - first.quota.total);
            usage.utilization_arrivals = (quota > 0.0 && !last.unlimited).then(|| ready / quota);
        }
        if ending.ended == Ended::Stalled {
            self.add_changes(&mut usage, account, ending.last_progress);
        }
        usage
    }

    fn add_changes(&self, usage: &mut [Usage], account: Account, after: Time) {
        let row = self.row(account);
        let counts =
            |shift: &&QuotaMove| shift.time > after && self.rows(shift.workload, &shift.admission).contains(&row);
        for shift in self.shifts.iter().filter(counts) {
            for &(key, amount) in &shift.admission.usage {
                let Usage { ready, not_ready, .. } = &mut usage[key.resource.index()];
                for (line, sign) in [ready, not_ready].into_iter().zip(shift.signs).filter(|&(_, sign)| sign != 0) {
                    line.changes.push((shift.time, amount.units(key.resource) * f64::from(sign)));
                }
            }
        }
        for &(time, resource, by) in self.strandings.iter().filter(|&&(time, ..)| row == 0 && time > after) {
            usage[resource.index()].stranded.changes.push((time, by.units(resource)));
        }
        for line in usage.iter_mut().flat_map(|each| [&mut each.ready, &mut each.not_ready, &mut each.stranded]) {
            *line = std::mem::take(line).thinned();
        }
    }

    /// A priority has no quota of its own, so its usage is measured against the cluster's quota.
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
}

/// The resources that workloads take quota of: devices, then `cpu`, then the rest. Within each class, the most often
/// requested comes first.
pub fn ranked_resources(scenario: &Scenario) -> Vec<ResourceId> {
    let mut of_shape: Table<ShapeId, usize> = Table::filled(scenario.shapes.len(), || 0);
    for workload in scenario.workloads.values() {
        of_shape[workload.shape] += 1;
    }
    let mut askers: Table<ResourceId, usize> = Table::filled(scenario.names.resources.len(), || 0);
    for (id, shape) in scenario.shapes.iter() {
        let charged = shape.pod_sets.iter().flat_map(|set| &set.charged).filter(|(_, amount)| amount.0 > 0);
        for &(resource, _) in charged {
            askers[resource] += of_shape[id];
        }
    }
    let mut ranked: Vec<_> = askers.ids().filter(|&id| askers[id] > 0).collect();
    ranked.shared_sort_by_key(|&id| {
        Reverse((scenario.names.resources[id].contains('/'), id == ResourceId::CPU, askers[id]))
    });
    ranked
}

/// The resource that the output tables report on: the first of `ranked_resources`, or else `cpu`.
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
