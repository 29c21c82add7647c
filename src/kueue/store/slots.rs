//! State for each Workload that exists, kept by its slot, so that memory follows the backlog and not the trace.

use std::ops::{Index, IndexMut};

use super::Workload;
use crate::model::{Id, JobId, SharedSort, WorkloadId};

/// A map from Workload to one component's state for it.
///
/// A slot is used again once its Workload is gone, while tasks may still name the old one. So each entry has its job,
/// and an id with another job finds nothing.
pub struct Slots<T>(Vec<Option<(JobId, T)>>);

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Slots(Vec::new())
    }
}

impl<T> Slots<T> {
    /// Replaces whatever the slot had, so the Workload must exist.
    #[inline(always)]
    pub fn insert(&mut self, id: WorkloadId, value: T) {
        let slot = id.slot as usize;
        if slot >= self.0.len() {
            self.grow(slot + 1);
        }
        self.0[slot] = Some((id.job, value));
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.0.resize_with(len, || None);
    }

    /// Like `remove`, without moving a large value.
    #[inline]
    pub fn delete(&mut self, id: WorkloadId) {
        if self.contains(id) {
            self.0[id.slot as usize] = None;
        }
    }

    #[inline]
    pub fn remove(&mut self, id: WorkloadId) -> Option<T> {
        self.0.get_mut(id.slot as usize)?.take_if(|(job, _)| *job == id.job).map(|(_, value)| value)
    }

    #[inline]
    pub fn get(&self, id: WorkloadId) -> Option<&T> {
        match self.0.get(id.slot as usize) {
            Some(Some((job, value))) if *job == id.job => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn get_mut(&mut self, id: WorkloadId) -> Option<&mut T> {
        match self.0.get_mut(id.slot as usize) {
            Some(Some((job, value))) if *job == id.job => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn contains(&self, id: WorkloadId) -> bool {
        self.get(id).is_some()
    }
}

impl Slots<()> {
    /// Adds the Workload to this set, or takes it out.
    #[inline]
    pub fn set(&mut self, id: WorkloadId, is_member: bool) {
        if is_member {
            self.insert(id, ());
        } else {
            self.remove(id);
        }
    }
}

impl<T> Index<WorkloadId> for Slots<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: WorkloadId) -> &T {
        let (job, value) = self.0[id.slot as usize].as_ref().expect("the Workload exists");
        debug_assert_eq!(*job, id.job);
        value
    }
}

impl<T> IndexMut<WorkloadId> for Slots<T> {
    #[inline]
    fn index_mut(&mut self, id: WorkloadId) -> &mut T {
        let (job, value) = self.0[id.slot as usize].as_mut().expect("the Workload exists");
        debug_assert_eq!(*job, id.job);
        value
    }
}

/// Gives out the slots that the store, the cache, the queues and the controllers share.
#[derive(Default)]
pub struct WorkloadIds {
    /// By job, one more than the slot of its newest Workload, or 0 if it has none.
    newest: Vec<u32>,
    free: Vec<u32>,
    slot_count: u32,
}

impl WorkloadIds {
    /// The job's newest Workload, which may still wait to be created.
    #[inline]
    pub fn newest(&self, job: JobId) -> Option<WorkloadId> {
        Some(WorkloadId { job, slot: self.newest.get(job.index())?.checked_sub(1)? })
    }

    /// An id for one more Workload of this job.
    pub fn add(&mut self, job: JobId) -> WorkloadId {
        let slot = self.free.pop().unwrap_or(self.slot_count);
        self.slot_count = self.slot_count.max(slot + 1);
        if job.index() >= self.newest.len() {
            self.newest.resize((job.index() + 1).next_multiple_of(1024), 0);
        }
        self.newest[job.index()] = slot + 1;
        WorkloadId { job, slot }
    }

    pub fn make_newest(&mut self, id: WorkloadId) {
        self.newest[id.job.index()] = id.slot + 1;
    }

    #[inline]
    pub fn newest_or_add(&mut self, job: JobId) -> WorkloadId {
        self.newest(job).unwrap_or_else(|| self.add(job))
    }

    #[inline]
    pub fn release(&mut self, id: WorkloadId) {
        if self.newest(id.job) == Some(id) {
            self.newest[id.job.index()] = 0;
        }
        self.free.push(id.slot);
    }
}

impl Slots<Workload> {
    /// The Workloads that exist, in the order of their jobs, so that no result depends on which slot each one got.
    pub fn ids(&self) -> Vec<WorkloadId> {
        let mut ids: Vec<_> = self.unordered_ids().collect();
        ids.shared_sort();
        ids
    }

    pub fn unordered_ids(&self) -> impl Iterator<Item = WorkloadId> {
        (0..).zip(&self.0).filter_map(|(slot, entry)| Some(WorkloadId { job: entry.as_ref()?.0, slot }))
    }
}
