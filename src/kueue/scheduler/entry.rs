//! One head in a cycle, and what the scheduler would do for it (`entry` in `pkg/scheduler/scheduler.go`).

use std::sync::Arc;

use super::assignment::Assignment;
use super::context::SchedulerContext;
use super::diagnosis::{is_permanent, lack_from_first_flavor, verdict};
use super::undo_log::WorkloadUsage;
use crate::kueue::cache::QuotaNodeId;
use crate::kueue::client::StaleCopy;
use crate::kueue::queue::HeapKey;
use crate::model::{Admission, Amount, ClusterQueueId, Eviction, FlavorResource, JobId, ShapeId, Verdict, WorkloadId};

/// A workload to preempt.
#[derive(Clone)]
pub struct Target {
    pub workload: WorkloadId,
    pub first_shape: ShapeId,
    pub reason: Eviction,
    pub admission: Arc<Admission>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryOutcome {
    WrongNamespace,
    Failed,
    /// The head fitted when nominated, but an earlier entry took the head's room or one of its targets.
    Skipped,
    Preempting,
    /// The head will fit once the targets of earlier entries have left, and waits for them as a preemptor does.
    DeferredFit,
    /// The head has targets, and its preemption gate is closed.
    Gated,
    Admitted,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub cluster_queue: ClusterQueueId,
    /// The root of the ClusterQueue's cohort tree.
    pub root: QuotaNodeId,
    pub key: HeapKey,
    pub first_shape: ShapeId,
    pub copy: StaleCopy,
    pub is_preemptor: bool,
    /// Whether the head's preemption gate was closed when it was popped.
    pub was_gated: bool,
    /// Whether the entry is processed. Processing can be skipped for an entry that fails and reserves nothing.
    pub competes: bool,
    /// Breaks a full tie: first whether the head was not skipped last time, then a random number. A skipped head goes
    /// first, as it soon would by chance in Kueue's repeated cycles.
    pub tie: (bool, u64),
    /// The ClusterQueue's generation when the head was popped.
    pub generation: u64,
    /// The cohort tree's count of retries when the head was popped.
    pub retries: u32,
    pub outcome: EntryOutcome,
}

/// What an entry was nominated for. Reused from cycle to cycle to save allocations.
#[derive(Default)]
pub struct Nomination {
    pub assignment: Assignment,
    pub targets: Vec<Target>,
    /// The slice that the entry replaces. Like a target's, its usage does not count for the rest of the cycle.
    pub replaced: Option<Target>,
    /// The quota that the entry reserves for the rest of the cycle if it needs targets and has none.
    pub reserved: Vec<(FlavorResource, Amount)>,
    /// Under partial admission, the assignment with the fewest pods, if that assignment failed too.
    pub fewest: Option<Assignment>,
}

impl Nomination {
    /// The smallest assignment that was tried. If the head failed, this assignment's `no_fit` says why the head waits.
    pub fn smallest(&self) -> &Assignment {
        self.fewest.as_ref().unwrap_or(&self.assignment)
    }
}

impl Target {
    pub fn usage(&self) -> WorkloadUsage<'_> {
        WorkloadUsage::of(self.first_shape, &self.admission)
    }
}

impl Entry {
    pub fn usage<'a>(&self, assignment: &'a Assignment) -> WorkloadUsage<'a> {
        let Assignment { usage: quota, topology, .. } = assignment;
        WorkloadUsage { first_shape: self.first_shape, cluster_queue: self.cluster_queue, quota, topology }
    }

    /// The head of this cycle that most likely took or reserved what this entry was nominated for.
    fn rival(&self, entries: &[Entry]) -> Option<JobId> {
        let rivals = entries.iter().filter(|other| other.competes && other.outcome != EntryOutcome::Skipped);
        let likeliest = rivals.min_by_key(|other| (other.root != self.root, other.outcome == EntryOutcome::Failed));
        likeliest.map(|other| other.key.workload.job)
    }

    /// Why this entry's head is not admitted. `entries` are all the entries of the cycle.
    pub fn verdict(&self, context: &mut SchedulerContext, nomination: &Nomination, entries: &[Entry]) -> Verdict {
        match (self.outcome, nomination.smallest().no_fit) {
            (EntryOutcome::WrongNamespace, _) => Verdict::WrongNamespace,
            (EntryOutcome::Gated, _) => Verdict::Gated,
            (EntryOutcome::Preempting | EntryOutcome::DeferredFit, _) => {
                Verdict::Preempting(nomination.targets.iter().map(|each| each.workload.job).collect())
            }
            (EntryOutcome::Failed, Some(mut no_fit)) => {
                // A search that was resumed has seen only the later flavors, and an earlier one may just be busy.
                if is_permanent(no_fit) && context.queues.queue(self.cluster_queue).has_choice {
                    let (snapshot, head, _) = context.look_at(self.cluster_queue, &self.key);
                    no_fit = lack_from_first_flavor(snapshot, head).unwrap_or(no_fit);
                }
                let (snapshot, head, _) = context.look_at(self.cluster_queue, &self.key);
                verdict(&snapshot, &head, no_fit)
            }
            _ => Verdict::Skipped(self.rival(entries)),
        }
    }
}
