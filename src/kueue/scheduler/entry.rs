//! One head in a cycle, and what the scheduler would do for it (`entry` in `pkg/scheduler/scheduler.go`).

use std::sync::Arc;

use super::assignment::Assignment;
use super::undo_log::Usage;
use crate::kueue::cache::NodeId;
use crate::kueue::client::StaleCopy;
use crate::kueue::queue::HeapKey;
use crate::model::{Admission, Amount, ClusterQueueId, Eviction, FlavorResource, Verdict, WorkloadId};

/// A workload to preempt.
#[derive(Clone)]
pub struct Target {
    pub workload: WorkloadId,
    pub reason: Eviction,
    pub admission: Arc<Admission>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    WrongNamespace,
    Failed,
    Skipped,
    Preempting,
    Admitted,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub cluster_queue: ClusterQueueId,
    pub root: NodeId,
    pub key: HeapKey,
    pub copy: StaleCopy,
    pub is_preemptor: bool,
    /// Whether it is processed. One that fails and keeps nothing from the others need not be.
    pub competes: bool,
    /// Breaks a full tie. One that was just skipped goes first, as it would by chance in a spin.
    pub tie: (bool, u64),
    /// Its queue's generation when it was popped.
    pub generation: u64,
    /// Its tree's count of retries when it was popped.
    pub retries: u32,
    pub outcome: Outcome,
}

/// What an entry was nominated for. Kept from cycle to cycle for its memory.
#[derive(Default)]
pub struct Nomination {
    pub assignment: Assignment,
    pub targets: Vec<Target>,
    /// What it holds for the rest of the cycle if it needs targets and has none.
    pub reserved: Vec<(FlavorResource, Amount)>,
}

impl Target {
    pub fn usage(&self) -> Usage<'_> {
        Usage::of(self.workload, &self.admission)
    }
}

impl Entry {
    pub fn usage<'a>(&self, assignment: &'a Assignment) -> Usage<'a> {
        let Assignment { usage: quota, topology, .. } = assignment;
        Usage { workload: self.key.workload, cluster_queue: self.cluster_queue, quota, topology }
    }

    /// Why it is not admitted.
    pub fn verdict(&self, nomination: &Nomination) -> Verdict {
        match (self.outcome, nomination.assignment.lack) {
            (Outcome::WrongNamespace, _) => Verdict::WrongNamespace,
            (Outcome::Preempting, _) => {
                Verdict::Preempting(nomination.targets.iter().map(|each| each.workload).collect())
            }
            (Outcome::Failed, Some(lack)) => lack.into(),
            _ => Verdict::Skipped,
        }
    }
}
