//! Admits a lone head as the last workload of its shape was admitted, without assigning flavors again.
//!
//! For example, a queue with one flavor has admitted a job of 8 GPUs. An hour later another such job is the only head
//! of the cohort tree, and 8 GPUs are available. It gets the very same admission.
//!
//! That is safe because, with no choice of flavors and no topology, an assignment that fits depends only on the shape,
//! the queue's objects and whether it borrows. So the admission is known only until objects are applied, and borrowing
//! is checked again. A lone head has no other entry to be ordered against.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::kueue::cache::QuotaTree;
use crate::kueue::scheduler::assignment::Assignment;
use crate::model::{Admission, ClusterQueueId, Shape, ShapeId};

#[derive(Default)]
pub struct KnownAdmissions {
    /// The last admission for each ClusterQueue and shape. If it had all the shape's pods, also the value of
    /// `spec_changes` at which it was nominated.
    last: FxHashMap<(ClusterQueueId, ShapeId), (Arc<Admission>, Option<u32>)>,
    spec_changes: u32,
    /// The value of `spec_changes` when the running cycle began.
    nominated_at: u32,
}

impl KnownAdmissions {
    pub fn spec_changed(&mut self) {
        self.spec_changes = self.spec_changes.wrapping_add(1);
    }

    #[inline]
    pub fn cycle_begins(&mut self) {
        self.nominated_at = self.spec_changes;
    }

    /// Whether no objects have been applied since the running cycle began.
    pub fn is_cycle_current(&self) -> bool {
        self.nominated_at == self.spec_changes
    }

    /// The admission that `assignment` stands for. It shares the `Arc` of the last one if it is equal, as it usually is.
    pub fn of(&mut self, queue: ClusterQueueId, id: ShapeId, shape: &Shape, assignment: &Assignment) -> Arc<Admission> {
        let mut is_new = false;
        let (admission, known_at) = self.last.entry((queue, id)).or_insert_with(|| {
            is_new = true;
            (assignment.to_admission(queue), None)
        });
        if !is_new && !assignment.is(admission) {
            *admission = assignment.to_admission(queue);
        }
        let is_whole = shape.pod_sets.iter().zip(&assignment.pods).all(|(set, &pods)| set.pods == pods);
        *known_at = is_whole.then_some(self.nominated_at);
        admission.clone()
    }

    /// The shape's known admission, if it fits now as it did then.
    #[inline]
    pub fn fitting(&self, queue: ClusterQueueId, shape: ShapeId, quota: &QuotaTree) -> Option<Arc<Admission>> {
        let (admission, known_at) = self.last.get(&(queue, shape))?;
        if *known_at != Some(self.spec_changes) {
            return None;
        }
        let mut borrows = false;
        for &(key, amount) in &admission.usage {
            let cell = quota.cell(queue, key);
            if amount > quota.available(cell) {
                return None;
            }
            borrows |= quota.above(cell).is_some() && cell.borrows_with(amount);
        }
        (borrows == admission.borrowing).then(|| admission.clone())
    }
}
