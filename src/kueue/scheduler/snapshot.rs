//! What a cycle decides from (`pkg/cache/scheduler/snapshot.go`).
//!
//! Kueue copies its cache for every cycle. Here the cycle works on the cache's own quota tree and topology domains, and
//! undoes its changes afterwards.

use crate::kueue::Shortcuts;
use crate::kueue::cache::{Admitted, Cache, QuotaTree, TopologyCache, UsageLedger};
use crate::kueue::queue::HeapKey;
use crate::kueue::store::{Objects, Store};
use crate::model::{
    Admission, ClusterQueueId, ClusterQueueSpec, LocalQueueId, Scenario, Settings, Shape, Time, WorkloadId,
};

pub struct Snapshot<'a, 's> {
    pub scenario: &'a Scenario,
    pub settings: &'a Settings,
    pub objects: &'a Objects<'a>,
    pub quota: &'a mut QuotaTree,
    pub topology: &'a mut TopologyCache<'s>,
    pub admitted: &'a Admitted,
    /// The workloads admitted since Kueue would have taken its snapshot. Their usage counts, but they are not
    /// candidates for preemption.
    pub unseen: &'a [WorkloadId],
    pub local_usage: &'a UsageLedger,
    pub now: Time,
    pub shortcuts: Shortcuts,
}

impl<'a, 's> Snapshot<'a, 's> {
    pub fn new(
        scenario: &'a Scenario,
        objects: &'a Objects<'a>,
        cache: &'a mut Cache<'s>,
        now: Time,
        shortcuts: Shortcuts,
    ) -> Self {
        let Cache { quota, topology, admitted, local_usage, .. } = cache;
        Snapshot {
            scenario,
            settings: &scenario.settings,
            objects,
            quota,
            topology,
            unseen: &[],
            admitted,
            local_usage,
            now,
            shortcuts,
        }
    }

    pub fn lane_usage(&self, queue: LocalQueueId) -> u64 {
        lane_usage(self.objects, self.local_usage, self.now)(queue)
    }
}

/// Gives each LocalQueue's weighted usage as the bits of the float, which sort in the same order.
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
    /// What the slice that the head replaces holds. The head must take the same flavors, and needs only the difference.
    pub replaces: Option<&'a Admission>,
}

impl<'a> Head<'a> {
    #[inline]
    pub fn new(store: &'a Store, cluster_queue: ClusterQueueId, key: &HeapKey) -> Self {
        let (spec, shape) = (store.objects.cluster_queue(cluster_queue), &store.shapes[key.shape]);
        let replaces = store.replaced_in(key.workload, cluster_queue).map(|(_, held)| &**held);
        Head { cluster_queue, spec, shape, queue_time: key.time, replaces }
    }
}
