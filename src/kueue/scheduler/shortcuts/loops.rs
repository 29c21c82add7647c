//! Preemption loops: a target wins its quota back, and real Kueue repeats that without end.

use rustc_hash::FxHashMap;

use crate::kueue::cache::{QuotaNodeId, QuotaTree};
use crate::kueue::client::WatchEvent;
use crate::kueue::scheduler::entry::Target;
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, Duration, Note, Table, Time, WorkloadId};
use crate::runtime::Runtime;

/// A preemptor that has evicted one target this often is in a loop.
const ROUNDS: u32 = 100;

/// One that kept its quota for this long was not, or is no longer.
const LOOP_RESET_AFTER: Duration = Duration::SECOND.times(10);

/// A workload's preemptions since it last got to keep its quota.
struct LoopRounds {
    since: Time,
    evictions: Vec<(WorkloadId, u32)>,
    /// Its tree's count of disturbances at its last round.
    disturbances: u32,
    reported: bool,
}

pub struct PreemptionLoops {
    rounds: FxHashMap<WorkloadId, LoopRounds>,
    /// By root: counts what happens to a tree apart from preemption.
    disturbances: Table<QuotaNodeId, u32>,
    /// By root: a loop has been rested since the last of those.
    resting: Table<QuotaNodeId, bool>,
}

impl PreemptionLoops {
    pub fn new(quota: &QuotaTree) -> PreemptionLoops {
        let (disturbances, resting) = (Table::filled(quota.len(), || 0), Table::filled(quota.len(), || false));
        PreemptionLoops { rounds: FxHashMap::default(), disturbances, resting }
    }

    /// Returns whether a loop was resting there, which now has another round.
    pub fn disturb(&mut self, root: QuotaNodeId) -> bool {
        self.disturbances[root] = self.disturbances[root].wrapping_add(1);
        std::mem::take(&mut self.resting[root])
    }

    /// Returns the workload's queue, if the event ends a rest in its tree.
    pub fn on_change(
        &mut self,
        store: &Store,
        quota: &QuotaTree,
        workload: WorkloadId,
        event: WatchEvent,
    ) -> Option<ClusterQueueId> {
        let (disturbs, starts_afresh) = match event {
            WatchEvent::Created | WatchEvent::Gone | WatchEvent::Evicted => (true, true),
            WatchEvent::Requeued | WatchEvent::Deactivated => (true, false),
            WatchEvent::Preempted(held) => (false, held > LOOP_RESET_AFTER),
            WatchEvent::Updated | WatchEvent::NeedsSecondPass | WatchEvent::JobUpdated => return None,
        };
        if starts_afresh && !self.rounds.is_empty() {
            self.rounds.remove(&workload);
        }
        store.cluster_queue_of(workload).filter(|&queue| disturbs && self.disturb(quota.root(queue)))
    }

    /// Counts a round, unless the preemptor is in a loop and nothing else has happened since its last.
    pub fn should_pause(
        &mut self,
        rt: &mut Runtime,
        preemptor: WorkloadId,
        root: QuotaNodeId,
        targets: &[&Target],
    ) -> bool {
        let disturbances = self.disturbances[root];
        let fresh = || LoopRounds { since: rt.now(), evictions: Vec::new(), disturbances, reported: false };
        let rounds = self.rounds.entry(preemptor).or_insert_with(fresh);
        let in_loop =
            |target: &&Target| rounds.evictions.iter().any(|&(each, count)| each == target.workload && count >= ROUNDS);
        if targets.iter().any(in_loop) {
            if !std::mem::replace(&mut rounds.reported, true) {
                let victims = targets.iter().map(|target| target.workload.job).collect();
                rt.note(Note::PreemptionLoop { preemptor: preemptor.job, victims, since: rounds.since });
            }
            let should_pause = std::mem::replace(&mut rounds.disturbances, disturbances) == disturbances;
            self.resting[root] |= should_pause;
            return should_pause;
        }
        rounds.disturbances = disturbances;
        for target in targets {
            match rounds.evictions.iter_mut().find(|(each, _)| *each == target.workload) {
                Some((_, count)) => *count += 1,
                None => rounds.evictions.push((target.workload, 1)),
            }
        }
        false
    }
}
