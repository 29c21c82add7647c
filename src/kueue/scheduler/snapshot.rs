//! What a cycle decides from (`pkg/cache/scheduler/snapshot.go`).
//!
//! Kueue copies its cache for every cycle. Here the cycle works on the cache's own quota tree, and takes back what it did.

use crate::kueue::Shortcuts;
use crate::kueue::cache::{Admitted, Cache, QuotaTree, UsageLedger};
use crate::kueue::queue::HeapKey;
use crate::kueue::store::Objects;
use crate::model::{
    Amount, ClusterQueueId, ClusterQueueSpec, FlavorResource, LocalQueueId, Scenario, Settings, Shape, Time,
};

pub struct Snapshot<'a> {
    pub settings: &'a Settings,
    pub objects: &'a Objects<'a>,
    pub quota: &'a mut QuotaTree,
    pub admitted: &'a Admitted,
    pub local_usage: &'a UsageLedger,
    pub now: Time,
    pub shortcuts: Shortcuts,
}

impl<'a> Snapshot<'a> {
    pub fn new(
        scenario: &'a Scenario,
        objects: &'a Objects<'a>,
        cache: &'a mut Cache,
        now: Time,
        shortcuts: Shortcuts,
    ) -> Self {
        let Cache { quota, admitted, local_usage, .. } = cache;
        Snapshot { settings: &scenario.settings, objects, quota, admitted, local_usage, now, shortcuts }
    }

    pub fn lane_usage(&self, queue: LocalQueueId) -> u64 {
        lane_usage(self.objects, self.local_usage, self.now)(queue)
    }
}

/// Each LocalQueue's usage, as bits that order as it does.
pub fn lane_usage(objects: &Objects, ledger: &UsageLedger, now: Time) -> impl Fn(LocalQueueId) -> u64 {
    move |queue| if ledger.is_on() { ledger.usage(queue, objects.local_weight(queue), now).to_bits() } else { 0 }
}

/// The workload that a ClusterQueue puts forward.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub cluster_queue: ClusterQueueId,
    pub spec: &'a ClusterQueueSpec,
    pub shape: &'a Shape,
    pub queue_time: Time,
}

impl<'a> Head<'a> {
    pub fn new(scenario: &'a Scenario, objects: &'a Objects, cluster_queue: ClusterQueueId, key: &HeapKey) -> Self {
        let (spec, shape) = (objects.cluster_queue(cluster_queue), &scenario.shapes[key.shape]);
        Head { cluster_queue, spec, shape, queue_time: key.time }
    }
}

/// How the running cycle's view of the usage differs from the cache's.
#[derive(Default)]
pub struct UndoLog(Vec<(ClusterQueueId, FlavorResource, Amount)>);

/// A point in an [`UndoLog`]. The default is its beginning.
#[derive(Clone, Copy, Default)]
pub struct Mark(usize);

impl UndoLog {
    pub fn add_usage(&mut self, quota: &mut QuotaTree, id: ClusterQueueId, usage: &[(FlavorResource, Amount)]) {
        quota.add(id, usage);
        self.0.extend(usage.iter().map(|&(key, amount)| (id, key, -amount)));
    }

    pub fn remove_usage(&mut self, quota: &mut QuotaTree, id: ClusterQueueId, usage: &[(FlavorResource, Amount)]) {
        quota.remove(id, usage);
        self.0.extend(usage.iter().map(|&(key, amount)| (id, key, amount)));
    }

    pub fn mark(&self) -> Mark {
        Mark(self.0.len())
    }

    pub fn roll_back(&mut self, quota: &mut QuotaTree, Mark(kept): Mark) {
        self.0.drain(kept..).for_each(|(id, key, amount)| quota.shift(id, key, amount));
    }
}
