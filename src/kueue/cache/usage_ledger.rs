//! Admission fair sharing: each LocalQueue's decaying usage (`pkg/cache/queue/afs/usage_ledger.go`
//! and `entry_penalties.go`).
//!
//! Kueue samples on a timer. Usage is constant between admissions and releases, so here the missed samples are applied
//! in closed form when the usage is read.

use std::cell::Cell;
use std::collections::BTreeMap;

use crate::model::{
    Admission, AdmissionFairSharing, Duration, LocalQueueId, LocalUsage, ResourceId, Scenario, Shape, Table, Time,
    WorkloadId,
};

/// One LocalQueue's usage. Amounts are weighted sums over the resources.
#[derive(Default)]
struct LocalQueueAccount {
    /// The decayed usage as of `sampled`.
    consumed: f64,
    sampled: Time,
    /// What the admitted workloads use at present.
    in_use: f64,
    admitted: u32,
    /// Entry penalties of reservations that are not yet admitted.
    penalties: BTreeMap<WorkloadId, f64>,
    /// The cached usage, and the time of the next sample, until which the cached value holds.
    known: Cell<Option<(f64, Time)>>,
}

pub struct UsageLedger {
    rules: Option<AdmissionFairSharing>,
    accounts: Table<LocalQueueId, LocalQueueAccount>,
}

impl LocalQueueAccount {
    fn last_sample(&self, rules: &AdmissionFairSharing, now: Time) -> Time {
        Time(now.0 - (now - self.sampled).0 % rules.sampling_interval.0)
    }

    fn consumed_at(&self, rules: &AdmissionFairSharing, sample: Time) -> f64 {
        let alpha = rules.alpha(sample - self.sampled);
        self.consumed * (1.0 - alpha) + self.in_use * alpha
    }

    fn usage(&self, rules: &AdmissionFairSharing, now: Time) -> f64 {
        let known = self.known.get().filter(|&(_, until)| now < until).unwrap_or_else(|| {
            let sample = self.last_sample(rules, now);
            (self.consumed_at(rules, sample) + self.penalties.values().sum::<f64>(), sample + rules.sampling_interval)
        });
        self.known.set(Some(known));
        known.0
    }

    fn next_sample(&self, rules: &AdmissionFairSharing, now: Time) -> Time {
        let known = self.known.get().map(|(_, until)| until).filter(|&until| now < until);
        known.unwrap_or_else(|| self.last_sample(rules, now) + rules.sampling_interval)
    }

    fn changed(&mut self) -> &mut LocalQueueAccount {
        self.known.set(None);
        self
    }

    fn sample(&mut self, rules: &AdmissionFairSharing, at: Time) {
        (self.consumed, self.sampled) = (self.consumed_at(rules, at), at);
    }
}

impl UsageLedger {
    pub fn new(scenario: &Scenario) -> UsageLedger {
        let accounts = Table::filled(scenario.names.local_queues.len(), LocalQueueAccount::default);
        UsageLedger { rules: scenario.settings.admission_fair_sharing.clone(), accounts }
    }

    pub fn is_on(&self) -> bool {
        self.rules.is_some()
    }

    /// A LocalQueue's usage divided by its weight. The queue with the lower value goes first.
    pub fn usage(&self, queue: LocalQueueId, weight: f64, now: Time) -> f64 {
        let Some(rules) = &self.rules else { return 0.0 };
        if weight > 0.0 { self.accounts[queue].usage(rules, now) / weight } else { f64::INFINITY }
    }

    /// The time of the next sample that could reorder these LocalQueues. `None` once their order is settled: usage
    /// converges within 64 half-lives of `last_change`, and with nothing in use or reserved all usage decays alike.
    pub fn next_sample(&self, queues: &[LocalQueueId], now: Time, last_change: Time) -> Option<Time> {
        let rules = self.rules.as_ref()?;
        let accounts = || queues.iter().map(|&queue| &self.accounts[queue]);
        let next = accounts().map(|account| account.next_sample(rules, now)).min()?;
        let is_busy = |account: &LocalQueueAccount| account.admitted > 0 || !account.penalties.is_empty();
        let settling = if accounts().any(is_busy) { rules.half_life.times(64) } else { Duration::ZERO };
        (next <= last_change + settling + rules.sampling_interval).then_some(next)
    }

    /// The last instant before the next sample of any LocalQueue.
    pub fn steady_until(&self, now: Time) -> Time {
        let Some(rules) = &self.rules else { return Time::NEVER };
        let samples = self.accounts.values().map(|account| account.next_sample(rules, now));
        samples.min().map_or(Time::NEVER, |next| Time(next.0 - 1).max(now))
    }

    /// Records a reservation's entry penalty. A resource that got no flavor is not covered by the queue, and adds
    /// nothing.
    pub fn charge_penalty(&mut self, queue: LocalQueueId, workload: WorkloadId, shape: &Shape, given: &Admission) {
        let Some(rules) = &self.rules else { return };
        let is_covered =
            |(resource, _): &&(ResourceId, _)| given.usage.iter().any(|(key, _)| key.resource == *resource);
        let totals = shape.pod_sets.iter().flat_map(|set| {
            set.charged.iter().filter(is_covered).map(|&(each, amount)| rules.weigh(each, amount.times(set.pods)))
        });
        self.accounts[queue]
            .changed()
            .penalties
            .insert(workload, totals.sum::<f64>() * rules.alpha(rules.sampling_interval));
    }

    /// Removes the workload's entry penalty. Returns whether it had one.
    pub fn drop_penalty(&mut self, queue: LocalQueueId, workload: WorkloadId) -> bool {
        self.is_on() && self.accounts[queue].changed().penalties.remove(&workload).is_some()
    }

    pub fn resume(&mut self, LocalUsage { queue, consumed, sampled }: LocalUsage) {
        let account = self.accounts[queue].changed();
        (account.consumed, account.sampled) = (consumed, sampled);
    }

    /// Each LocalQueue's usage as of its last sample.
    pub fn state(&self, now: Time) -> Vec<LocalUsage> {
        let Some(rules) = &self.rules else { return Vec::new() };
        let usage = |(queue, account): (_, &LocalQueueAccount)| {
            let sampled = account.last_sample(rules, now);
            LocalUsage { queue, consumed: account.consumed_at(rules, sampled), sampled }
        };
        self.accounts.iter().map(usage).collect()
    }

    pub fn forget_penalties(&mut self) {
        for account in self.accounts.values_mut() {
            account.changed().penalties.clear();
        }
    }

    /// Starts (`admitted`) or stops counting a workload's usage. Admission also moves the workload's entry penalty into
    /// the consumed usage.
    #[inline]
    pub fn count(
        &mut self,
        queue: LocalQueueId,
        workload: WorkloadId,
        admission: &Admission,
        admitted: bool,
        now: Time,
    ) {
        let Some(rules) = &self.rules else { return };
        let account = self.accounts[queue].changed();
        account.sample(rules, account.last_sample(rules, now));
        let amount: f64 = admission.usage.iter().map(|&(key, amount)| rules.weigh(key.resource, amount)).sum();
        if !admitted {
            account.admitted -= 1;
            account.in_use = if account.admitted == 0 { 0.0 } else { (account.in_use - amount).max(0.0) };
            return;
        }
        account.admitted += 1;
        account.in_use += amount;
        if let Some(penalty) = account.penalties.remove(&workload) {
            account.sample(rules, now);
            account.consumed += penalty;
        }
    }
}
