//! Tracks who held the quota that a workload waited for.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::meter::{MeterReading, WaitMeter};
use super::{Cause, Holdings};
use crate::analysis::setup::Setup;
use crate::model::{Admission, Amount, ClusterQueueId, Duration, Event, EventKind, FlavorResource, JobId};

pub struct Holders {
    /// The workload that is being explained.
    waiter: JobId,
    /// Every reservation, in any queue.
    admissions: FxHashMap<JobId, Arc<Admission>>,
    /// An account is opened when the waiter first waits for that cause.
    accounts: BTreeMap<Cause, QuotaAccount>,
}

/// One resource of one flavor in the waiter's cohort tree.
struct QuotaAccount {
    key: FlavorResource,
    jobs: WaitMeter<(JobId, ClusterQueueId)>,
    used: FxHashMap<ClusterQueueId, Amount>,
    borrowed: WaitMeter<ClusterQueueId>,
    total: WaitMeter<()>,
    /// The cohort tree's nominal quota minus its usage.
    free: Amount,
}

/// A workload's reservation before and after an event.
pub type ReservationChange = [Option<Arc<Admission>>; 2];

impl Holders {
    pub fn new(waiter: JobId) -> Holders {
        Holders { waiter, admissions: FxHashMap::default(), accounts: BTreeMap::new() }
    }

    pub fn waited(&mut self, setup: &Setup, cause: Cause, span: Duration) {
        if let Some(account) = self.account(setup, cause) {
            account.jobs.waited += span;
            account.borrowed.waited += span;
            account.total.waited += span;
        }
    }

    /// What nobody in the cohort tree uses, of the quota that the cause is about.
    pub fn free(&mut self, setup: &Setup, cause: Cause) -> Amount {
        self.account(setup, cause).map_or(Amount::ZERO, |account| account.free)
    }

    pub fn on_event(&mut self, setup: &Setup, event: &Event) -> ReservationChange {
        let holder = event.workload;
        let after = match &event.kind {
            EventKind::QuotaReserved(admission) | EventKind::TopologyAssigned(admission) => Some(admission.clone()),
            kind if let Some(shrunk) = kind.admission_change()
                && self.admissions.contains_key(&holder) =>
            {
                Some(shrunk.to.clone())
            }
            EventKind::QuotaReleased | EventKind::Finished(_) | EventKind::Deleted | EventKind::Deactivated { .. } => {
                None
            }
            _ => return [None, None],
        };
        [self.set(setup, holder, after.as_ref()), after]
    }

    /// Gives the holder another reservation, or none. Returns the one that it had.
    pub fn set(&mut self, setup: &Setup, holder: JobId, after: Option<&Arc<Admission>>) -> Option<Arc<Admission>> {
        let before = self.admissions.remove(&holder);
        for (admission, sign) in [(before.as_ref(), -1), (after, 1)] {
            if let Some(admission) = admission.filter(|each| self.shares(setup, each)) {
                for account in self.accounts.values_mut() {
                    account.count(setup, holder, admission, sign);
                }
            }
        }
        if let Some(admission) = after {
            self.admissions.insert(holder, admission.clone());
        }
        before
    }

    /// Whether the admission is in the waiter's cohort tree.
    pub fn shares(&self, setup: &Setup, admission: &Admission) -> bool {
        setup.cluster_queue_of(self.waiter).is_some_and(|own| setup.share_quota(own, admission.cluster_queue))
    }

    /// Recomputes every account. Call when the queues have changed.
    pub fn recount(&mut self, setup: &Setup) {
        for (cause, mut account) in std::mem::take(&mut self.accounts) {
            self.fill(setup, &mut account);
            self.accounts.insert(cause, account);
        }
    }

    pub fn holdings(&mut self, setup: &Setup, cause: Cause, reading: MeterReading) -> Option<Holdings> {
        let account = self.account(setup, cause)?;
        let resource = account.key.resource;
        let jobs = account.jobs.read(reading, resource);
        let jobs: Vec<_> = jobs.into_iter().map(|((job, queue), amount)| (job, queue, amount)).collect();
        let borrowed = FxHashMap::from_iter(account.borrowed.read(reading, resource));
        let total = account.total.read(reading, resource).iter().map(|(_, total)| total).sum();
        Some(Holdings::new(setup.scenario, resource, total, &jobs, |queue| *borrowed.get(&queue).unwrap_or(&0.0)))
    }

    fn account(&mut self, setup: &Setup, cause: Cause) -> Option<&mut QuotaAccount> {
        let (Cause::Quota(key) | Cause::Limit(key, _)) = cause else { return None };
        if !self.accounts.contains_key(&cause) {
            let (jobs, used, borrowed, total, free) = Default::default();
            let mut account = QuotaAccount { key, jobs, used, borrowed, total, free };
            self.fill(setup, &mut account);
            self.accounts.insert(cause, account);
        }
        self.accounts.get_mut(&cause)
    }

    /// Sets every amount of the account from the queues and the reservations as they are now.
    fn fill(&self, setup: &Setup, account: &mut QuotaAccount) {
        let queue = setup.cluster_queue_of(self.waiter);
        account.free = queue.map_or(Amount::ZERO, |queue| setup.shared_quota(queue, account.key));
        account.total.set((), account.free);
        for queue in std::mem::take(&mut account.used).into_keys() {
            account.borrowed.set(queue, Amount::ZERO);
        }
        for (&holder, admission) in &self.admissions {
            account.jobs.set((holder, admission.cluster_queue), Amount::ZERO);
            if self.shares(setup, admission) {
                account.count(setup, holder, admission, 1);
            }
        }
    }
}

impl QuotaAccount {
    /// Adds the admission's usage if `sign` is 1, or removes the usage if `sign` is -1.
    fn count(&mut self, setup: &Setup, holder: JobId, admission: &Admission, sign: i64) {
        let Some(&(_, amount)) = admission.usage.iter().find(|(key, _)| *key == self.key) else { return };
        let (queue, amount) = (admission.cluster_queue, Amount(amount.0 * sign));
        self.jobs.add((holder, queue), amount);
        self.free -= amount;
        let used = self.used.entry(queue).or_default();
        *used += amount;
        self.borrowed.set(queue, (*used - setup.nominal_quota(queue, self.key)).at_least_zero());
    }
}
