//! The other parts, as the scheduler is handed them.

use super::snapshot::{Head, Snapshot, lane_usage};
use crate::kueue::Shortcuts;
use crate::kueue::cache::Cache;
use crate::kueue::queue::{HeapKey, Manager};
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, Quirk};
use crate::runtime::Runtime;

pub struct World<'w, 'r, 's> {
    pub rt: &'w mut Runtime<'r>,
    pub store: &'w Store<'s>,
    pub cache: &'w mut Cache,
    pub queues: &'w mut Manager,
    pub shortcuts: Shortcuts,
}

impl World<'_, '_, '_> {
    pub fn head_of(&mut self, id: ClusterQueueId) -> Option<HeapKey> {
        self.queues.queue_mut(id).head(&lane_usage(&self.store.objects, &self.cache.local_usage, self.rt.now()))
    }

    /// What it takes to decide about a head, and the queues beside it.
    pub fn look_at(&mut self, id: ClusterQueueId, key: &HeapKey) -> (Snapshot<'_>, Head<'_>, &Manager) {
        let Store { scenario, objects, .. } = self.store;
        let snapshot = Snapshot::new(scenario, objects, self.cache, self.rt.now(), self.shortcuts);
        (snapshot, Head::new(scenario, objects, id, key), self.queues)
    }

    /// Whether the write that says why a head is not admitted can be seen, or changes anything.
    pub fn pending_matters(&self) -> bool {
        self.rt.shows_steps() || self.store.has_quirk(Quirk::ResetOnlyInWebhook)
    }
}
