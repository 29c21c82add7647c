//! The queue manager: which workloads wait in which ClusterQueue, and the batched retry of inadmissible workloads
//! (`pkg/cache/queue/manager.go` and `inadmissible_workloads.go`).

mod backlog;
mod cluster_queue;
mod demands;
mod grouped;
mod lane;
mod placeless;
#[cfg(test)]
mod plain;
mod sorted;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::VecDeque;

pub use self::backlog::{HeapKey, InadmissiblePrefix, LaneUsage, PrefixBound};
pub use self::cluster_queue::{ClusterQueue, CyclesToFail, LastAssignment, NextFlavor};
pub use self::demands::{Demands, FlavorChoice, QuotaBound};
use super::Shortcuts;
use super::cache::{QuotaNodeId, QuotaTree};
use super::change::Change;
use super::store::{Slots, Store};
use crate::model::{ClusterQueueId, LocalQueueId, Reaction, Step, Table, Time, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

/// Where the manager has a workload.
#[derive(Clone, Copy, PartialEq, Eq)]
enum QueuePosition {
    /// On the heap, or inadmissible with its shape.
    Queued(ClusterQueueId, HeapKey),
    /// Inadmissible until its ClusterQueue's `namespaceSelector` changes.
    Parked,
    /// Inadmissible alone, without the rest of its shape, until the next retry.
    Inadmissible(ClusterQueueId, HeapKey),
}

/// A ClusterQueue, with flags for the lists of `CohortQueues` that it is in.
struct ManagedQueue {
    queue: Option<ClusterQueue>,
    root: QuotaNodeId,
    parked: Vec<WorkloadId>,
    /// The workloads that have been `QueuePosition::Inadmissible` since the last retry.
    inadmissible: Vec<WorkloadId>,
    spec_changed: bool,
    sample_due: bool,
    in_with_heads: bool,
    in_to_retry: bool,
}

/// The ClusterQueues of one cohort tree.
#[derive(Default)]
struct CohortQueues {
    /// Includes every active queue of the tree that has a head.
    with_heads: Vec<ClusterQueueId>,
    retries: u32,
    /// The queues that the next retry must visit.
    to_retry: Vec<ClusterQueueId>,
    retry_due: Option<Time>,
}

pub struct Manager {
    shortcuts: Shortcuts,
    members: Table<ClusterQueueId, ManagedQueue>,
    /// By root.
    trees: Table<QuotaNodeId, CohortQueues>,
    places: Slots<QueuePosition>,
    pub demands: Demands,
    /// The changes that the scheduler has not handled yet.
    pub changes: VecDeque<Change>,
}

impl Manager {
    pub fn new(store: &Store, quota: &QuotaTree, shortcuts: Shortcuts) -> Manager {
        let member = |id: ClusterQueueId| ManagedQueue {
            queue: None,
            root: id.into(),
            parked: Vec::new(),
            inadmissible: Vec::new(),
            spec_changed: false,
            sample_due: false,
            in_with_heads: false,
            in_to_retry: false,
        };
        let mut manager = Manager {
            shortcuts,
            members: store.objects.cluster_queues.ids().map(member).collect(),
            trees: Table::filled(quota.len(), CohortQueues::default),
            places: Slots::default(),
            demands: Demands::new(store.scenario),
            changes: VecDeque::new(),
        };
        manager.reconfigure(store, quota);
        manager
    }

    /// Updates the manager after objects were applied: queues may have been created, stopped, or moved to another tree.
    pub fn reconfigure(&mut self, store: &Store, quota: &QuotaTree) {
        for tree in self.trees.values_mut() {
            tree.with_heads.clear();
            tree.to_retry.clear();
        }
        for (id, spec) in store.objects.cluster_queues.iter() {
            let Some(spec) = spec else { continue };
            let member = &mut self.members[id];
            let queue = member.queue.get_or_insert_with(|| ClusterQueue::new(store.scenario, spec, self.shortcuts));
            queue.follow_spec(store, id, &self.demands);
            (member.root, member.in_with_heads) = (quota.root(id), false);
            if member.in_to_retry {
                self.trees[member.root].to_retry.push(id);
            }
            self.list_if_it_has_a_head(store, id);
        }
    }

    /// Panics if the ClusterQueue has not been created.
    pub fn queue(&self, id: ClusterQueueId) -> &ClusterQueue {
        self.members[id].queue.as_ref().expect("a ClusterQueue is never deleted")
    }

    pub fn queue_mut(&mut self, id: ClusterQueueId) -> &mut ClusterQueue {
        self.members[id].queue.as_mut().expect("a ClusterQueue is never deleted")
    }

    /// Every active queue of the tree that has a head, and perhaps some that have lost theirs.
    pub fn with_heads(&self, root: QuotaNodeId) -> &[ClusterQueueId] {
        &self.trees[root].with_heads
    }

    /// Removes the queues with empty heaps from the tree's list. Returns whether any queue is left.
    #[inline(always)]
    pub fn has_heads(&mut self, root: QuotaNodeId) -> bool {
        let with_heads = &mut self.trees[root].with_heads;
        with_heads.retain(|&id| {
            let member = &mut self.members[id];
            member.in_with_heads = member.queue.as_ref().is_some_and(ClusterQueue::has_head);
            member.in_with_heads
        });
        !with_heads.is_empty()
    }

    /// How often the tree's inadmissible workloads have been retried.
    pub fn retries(&self, root: QuotaNodeId) -> u32 {
        self.trees[root].retries
    }

    pub fn is_queued(&self, id: ClusterQueueId, key: HeapKey) -> bool {
        self.places.get(key.workload) == Some(&QueuePosition::Queued(id, key))
    }

    /// The workload's queue and key, if the workload is inadmissible because its shape has failed.
    pub fn set_aside(&mut self, workload: WorkloadId) -> Option<(ClusterQueueId, HeapKey)> {
        let (id, key) = self.place_of(workload)?;
        self.queue_mut(id).has_failed(key.shape).then_some((id, key))
    }

    pub fn place_of(&self, workload: WorkloadId) -> Option<(ClusterQueueId, HeapKey)> {
        let &QueuePosition::Queued(id, key) = self.places.get(workload)? else { return None };
        Some((id, key))
    }

    /// Follows a workload's status.
    #[inline]
    pub fn sync(&mut self, rt: &mut KueueRuntime, store: &Store, workload: WorkloadId) {
        if !store.workloads[workload].is_pending() {
            return self.delete(workload);
        }
        let rightful = self.queue_and_key(store, workload);
        match (self.places.get(workload), rightful) {
            (None, None) | (Some(QueuePosition::Parked), Some(_)) => return,
            (Some(&(QueuePosition::Queued(queue, key) | QueuePosition::Inadmissible(queue, key))), Some(rightful))
                if (queue, key) == rightful =>
            {
                return;
            }
            _ => self.delete(workload),
        }
        if let Some((queue, key)) = rightful.filter(|_| !store.workloads[workload].is_backing_off(rt.now())) {
            self.push(rt, store, queue, key, false);
        }
    }

    /// Queues a workload of a restarted LocalQueue, which skips the tests for backoff and for failed shapes.
    pub fn push_straight_to_heap(&mut self, rt: &mut KueueRuntime, store: &Store, workload: WorkloadId) {
        if let Some((queue, key)) = self.queue_and_key(store, workload) {
            if store.workloads[workload].is_backing_off(rt.now()) {
                self.queue_mut(queue).cycles_to_fail = CyclesToFail::Unknown;
            }
            self.push(rt, store, queue, key, true);
        }
    }

    /// Where a workload belongs if it is to be queued at all.
    #[inline(always)]
    fn queue_and_key(&self, store: &Store, workload: WorkloadId) -> Option<(ClusterQueueId, HeapKey)> {
        let stored = Some(&store.workloads[workload]).filter(|stored| stored.is_pending())?;
        let queue = store.open_cluster_queue_of(workload)?;
        let key = HeapKey {
            priority: Reverse(store.shapes[stored.shape].priority),
            time: stored.queue_time(&store.scenario.settings),
            uid: stored.uid,
            workload,
            shape: stored.shape,
            lane: if self.queue(queue).by_usage { stored.queue } else { LocalQueueId(0) },
        };
        Some((queue, key))
    }

    #[inline(always)]
    fn push(&mut self, rt: &mut KueueRuntime, store: &Store, id: ClusterQueueId, key: HeapKey, force: bool) {
        let ManagedQueue { queue: Some(queue), in_to_retry, .. } = &mut self.members[id] else { return };
        queue.push(store, &self.demands, key, force);
        let is_behind_the_head = queue.last_head.is_some_and(|head| head < key) && !queue.by_usage && !*in_to_retry;
        if !(queue.strict && is_behind_the_head) {
            self.changes.push_back(Change::Heap(id));
        }
        self.places.insert(key.workload, QueuePosition::Queued(id, key));
        rt.step(key.workload, Step::Queued, store.workloads[key.workload].requeue_count);
        self.list_if_it_has_a_head(store, id);
    }

    #[inline]
    pub fn delete(&mut self, workload: WorkloadId) {
        if let Some(QueuePosition::Queued(id, key)) = self.places.remove(workload) {
            self.queue_mut(id).remove(&key);
            self.changes.push_back(Change::Heap(id));
        }
    }

    /// Sets aside a workload whose namespace the ClusterQueue does not select.
    pub fn park(&mut self, id: ClusterQueueId, workload: WorkloadId) {
        self.delete(workload);
        self.places.insert(workload, QueuePosition::Parked);
        self.members[id].parked.push(workload);
    }

    /// Makes only the head inadmissible, as Kueue does without the gate SchedulingEquivalenceHashing.
    #[cold]
    pub fn fail_alone(&mut self, id: ClusterQueueId, head: &HeapKey) {
        self.delete(head.workload);
        self.places.insert(head.workload, QueuePosition::Inadmissible(id, *head));
        self.members[id].inadmissible.push(head.workload);
        self.list_for_retry(id);
    }

    #[cold]
    fn retry_one_by_one(&mut self, rt: &mut KueueRuntime, store: &Store, id: ClusterQueueId) {
        for workload in std::mem::take(&mut self.members[id].inadmissible) {
            if let Some(QueuePosition::Inadmissible(..)) = self.places.get(workload) {
                self.places.remove(workload);
                self.sync(rt, store, workload);
            }
        }
    }

    /// Makes the head, and every workload of the same shape, inadmissible.
    pub fn fail(&mut self, id: ClusterQueueId, head: &HeapKey) {
        self.queue_mut(id).fail(head);
        self.list_for_retry(id);
    }

    /// Fails the first `shapes` shapes of `found`, as if each had been the head in a cycle.
    pub fn fail_inadmissible_prefix(
        &mut self,
        id: ClusterQueueId,
        found: InadmissiblePrefix,
        shapes: u32,
        usage: LaneUsage,
    ) {
        self.queue_mut(id).fail_inadmissible_prefix(found, shapes, usage);
        self.list_for_retry(id);
    }

    fn list_for_retry(&mut self, id: ClusterQueueId) {
        let member = &mut self.members[id];
        if !std::mem::replace(&mut member.in_to_retry, true) {
            self.trees[member.root].to_retry.push(id);
        }
    }

    #[inline]
    fn list_if_it_has_a_head(&mut self, store: &Store, id: ClusterQueueId) {
        let member = &mut self.members[id];
        if !member.in_with_heads
            && store.objects.active[id]
            && member.queue.as_ref().is_some_and(ClusterQueue::has_head)
        {
            member.in_with_heads = true;
            self.trees[member.root].with_heads.push(id);
        }
    }

    pub fn spec_changed(&mut self, rt: &mut KueueRuntime, id: ClusterQueueId) {
        self.members[id].spec_changed = true;
        self.list_for_retry(id);
        self.request_retry(rt, id);
    }

    /// Schedules a retry of the queue's tree, `requeueBatch` after the first request. Later requests join that retry.
    #[inline]
    pub fn request_retry(&mut self, rt: &mut KueueRuntime, id: ClusterQueueId) {
        let tree = &mut self.trees[self.members[id].root];
        if tree.retry_due.is_none_or(|due| due < rt.now()) {
            let time = rt.reaction_time(Reaction::RequeueBatch, None);
            tree.retry_due = (time != Time::NEVER).then_some(time);
            rt.at(time, KueueTask::Retry(id));
        }
    }

    /// Puts the inadmissible workloads of this queue's tree back on their heaps.
    pub fn queue_inadmissible(&mut self, rt: &mut KueueRuntime, store: &Store, asker: ClusterQueueId) {
        let root = self.members[asker].root;
        let tree = &mut self.trees[root];
        (tree.retry_due, tree.retries) = (None, tree.retries.wrapping_add(1));
        if !tree.to_retry.is_empty() {
            self.changes.push_back(Change::Heap(asker));
        }
        while let Some(id) = self.trees[root].to_retry.pop() {
            self.queue_mut(id).retry();
            self.members[id].in_to_retry = false;
            if !self.members[id].inadmissible.is_empty() {
                self.retry_one_by_one(rt, store, id);
            }
            if std::mem::take(&mut self.members[id].spec_changed) {
                self.unpark(rt, store, id);
            }
            self.list_if_it_has_a_head(store, id);
        }
    }

    fn unpark(&mut self, rt: &mut KueueRuntime, store: &Store, id: ClusterQueueId) {
        for workload in std::mem::take(&mut self.members[id].parked) {
            if self.places.get(workload) != Some(&QueuePosition::Parked) {
                continue;
            }
            if store.objects.is_selected(store.workloads[workload].queue) {
                self.places.remove(workload);
                self.sync(rt, store, workload);
            } else {
                self.members[id].parked.push(workload);
            }
        }
    }

    /// Schedules a wake-up for the next sample of usage, at which another workload may overtake the queue's head.
    pub fn await_usage_sample(
        &mut self,
        rt: &mut KueueRuntime,
        id: ClusterQueueId,
        when: impl FnOnce() -> Option<Time>,
    ) {
        if self.queue(id).by_usage
            && !self.members[id].sample_due
            && let Some(time) = when()
        {
            self.members[id].sample_due = true;
            rt.at(time, KueueTask::SampleUsage(id));
        }
    }

    pub fn usage_sampled(&mut self, id: ClusterQueueId) {
        self.members[id].sample_due = false;
        self.changes.push_back(Change::UsageSampled(id));
    }
}
