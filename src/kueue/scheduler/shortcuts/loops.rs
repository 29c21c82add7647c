//! Detects preemption loops and pauses them, so that a run can end.
//!
//! In a loop a target wins its quota back and is preempted again, which real Kueue repeats without end. For example, A
//! preempts B, B is admitted again ahead of A, and A preempts B again, once a second. After 100 evictions of B the loop
//! is reported, and A's next evictions are not issued. A gets one more round whenever something else happens in the
//! cohort tree: a workload is created, finishes, is requeued, deactivated or evicted for another reason, or objects are
//! applied.
//!
//! Unlike the other shortcuts, the pause changes the result. If the tree is quiet for an hour, Kueue would evict B
//! 3,600 more times. Here B keeps its quota for that hour, so it may finish, and the run counts fewer preemptions.

use rustc_hash::FxHashMap;

use crate::kueue::cache::{QuotaNodeId, QuotaTree};
use crate::kueue::client::WatchEvent;
use crate::kueue::scheduler::entry::Target;
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, Duration, Note, Table, Time, WorkloadId};
use crate::runtime::KueueRuntime;

/// A preemptor that has evicted one target this often is in a loop.
const ROUNDS: u32 = 100;

/// A workload that is preempted after holding quota for longer than this has its own counts as a preemptor reset.
const LOOP_RESET_AFTER: Duration = Duration::SECOND.times(10);

/// The evictions that one preemptor has issued since its counts were last reset.
struct LoopRounds {
    since: Time,
    /// Each target, and how often the preemptor has evicted that target.
    evictions: Vec<(WorkloadId, u32)>,
    /// The tree's count of disturbances at the preemptor's last round.
    disturbances: u32,
    reported: bool,
}

pub struct PreemptionLoops {
    /// By preemptor.
    rounds: FxHashMap<WorkloadId, LoopRounds>,
    /// By root: counts the events in the tree other than preemptions, any of which might end a loop.
    disturbances: Table<QuotaNodeId, u32>,
    /// By root: whether a loop has been paused since the tree's last disturbance.
    is_paused: Table<QuotaNodeId, bool>,
}

impl PreemptionLoops {
    pub fn new(quota: &QuotaTree) -> PreemptionLoops {
        let (disturbances, is_paused) = (Table::filled(quota.len(), || 0), Table::filled(quota.len(), || false));
        PreemptionLoops { rounds: FxHashMap::default(), disturbances, is_paused }
    }

    /// Counts a disturbance in the tree. Returns whether a loop was paused there, and so is due another round.
    pub fn disturb(&mut self, root: QuotaNodeId) -> bool {
        self.disturbances[root] = self.disturbances[root].wrapping_add(1);
        std::mem::take(&mut self.is_paused[root])
    }

    /// Follows a watch event. Returns the workload's ClusterQueue if the event ends a pause in that queue's tree.
    #[inline(always)]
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
            WatchEvent::Updated | WatchEvent::NeedsSecondPass => return None,
        };
        if starts_afresh && !self.rounds.is_empty() {
            self.rounds.remove(&workload);
        }
        store.cluster_queue_of(workload).filter(|&queue| disturbs && self.disturb(quota.root(queue)))
    }

    /// Whether to withhold these evictions: the preemptor is in a loop, and its tree has had no disturbance since the
    /// last round. Outside a loop, counts the evictions.
    pub fn should_pause(
        &mut self,
        rt: &mut KueueRuntime,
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
            self.is_paused[root] |= should_pause;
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
