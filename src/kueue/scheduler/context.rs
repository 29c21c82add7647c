//! The components that the scheduler borrows while it runs.

use super::entry::{Entry, Nomination};
use super::snapshot::{Head, Snapshot, lane_usage};
use super::undo_log::WorkloadUsage;
use crate::kueue::Shortcuts;
use crate::kueue::cache::{Cache, View};
use crate::kueue::client::Limiter;
use crate::kueue::queue::{HeapKey, Manager};
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, Quirk, Time};
use crate::runtime::KueueRuntime;

pub struct SchedulerContext<'w, 'r, 's> {
    pub rt: &'w mut KueueRuntime<'r>,
    pub store: &'w Store<'s>,
    pub cache: &'w mut Cache<'s>,
    pub queues: &'w mut Manager,
    pub limiter: Option<&'w mut Limiter>,
    /// The scheduler runs no cycle before this.
    pub busy_until: Time,
    pub shortcuts: Shortcuts,
}

impl<'s> SchedulerContext<'_, '_, 's> {
    pub fn head_of(&mut self, id: ClusterQueueId) -> Option<HeapKey> {
        self.queues.queue_mut(id).head(&lane_usage(&self.store.objects, &self.cache.local_usage, self.rt.now()))
    }

    /// The snapshot and the head that a nomination needs, and the queue manager.
    #[inline(always)]
    pub fn look_at(&mut self, id: ClusterQueueId, key: &HeapKey) -> (Snapshot<'_, 's>, Head<'_>, &Manager) {
        let Store { scenario, objects, .. } = self.store;
        let snapshot = Snapshot::new(scenario, objects, self.cache, self.rt.now(), self.shortcuts);
        (snapshot, Head::new(self.store, id, key), self.queues)
    }

    pub fn pods_fit(&self, usage: WorkloadUsage) -> bool {
        usage.topology.is_empty() || self.cache.topology.fits(&self.store.shapes[usage.first_shape], usage.topology)
    }

    /// Gives a head that needs targets and has none the nodes that it would take in an empty cluster, so that it can
    /// reserve them against later entries.
    pub fn place_as_if_empty(&mut self, entry: &Entry, Nomination { assignment, targets, .. }: &mut Nomination) {
        if assignment.is_complete && assignment.no_fit.is_some() && targets.is_empty() {
            let shape = &self.store.shapes[entry.key.shape];
            assignment.topology =
                self.cache.topology.find(View::Emptied, shape, &assignment.requests).unwrap_or_default();
        }
    }

    /// Charges the rate limit for the status patches of this many pending heads. The scheduler waits for each patch.
    pub fn patch_pending_status(&mut self, heads: u32) {
        if let Some(limiter) = self.limiter.as_mut().filter(|_| heads > 0) {
            self.busy_until = self.busy_until.max(limiter.patch_pending_status(self.rt.now(), heads));
        }
    }

    /// How many pending statuses the rate limit allows before the next event.
    pub fn pending_budget(&self) -> u64 {
        let now = self.rt.now();
        // Each sample of usage can reorder the heads.
        let then = self.rt.quiet_until().min(self.cache.local_usage.steady_until(now));
        self.limiter.as_ref().map_or(u64::MAX, |limiter| limiter.pending_by(now, then))
    }

    /// Whether one cohort tree's heads can change what becomes of another's in the same cycle.
    pub fn trees_are_coupled(&self) -> bool {
        self.cache.blocks_admission || self.cache.topology.is_on()
    }

    /// Whether the write that says why a head is not admitted can be seen, or changes anything.
    pub fn pending_matters(&self) -> bool {
        self.rt.shows_steps() || self.store.has_quirk(Quirk::ResetOnlyInWebhook)
    }
}
