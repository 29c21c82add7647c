//! Preemption loops: a target wins its quota back, and real Kueue repeats that without end.

use rustc_hash::FxHashMap;

use super::entry::Target;
use crate::kueue::cache::{NodeId, QuotaTree};
use crate::kueue::client::WatchEvent;
use crate::kueue::store::Store;
use crate::model::{Note, Span, Table, Time, WorkloadId};
use crate::runtime::Runtime;

/// A preemptor that has evicted one target this often is in a loop.
const ROUNDS: u32 = 100;

/// One that kept its quota for this long was not, or is no longer.
const RESPITE: Span = Span::SECOND.times(10);

/// A workload's preemptions since it last got to keep its quota.
struct Rounds {
    since: Time,
    evictions: Vec<(WorkloadId, u32)>,
    /// Its tree's count of disturbances at its last round.
    disturbances: u32,
    reported: bool,
}

pub struct Loops {
    rounds: FxHashMap<WorkloadId, Rounds>,
    /// By root: counts what happens to a tree apart from preemption.
    disturbances: Table<NodeId, u32>,
}

impl Loops {
    pub fn new(quota: &QuotaTree) -> Loops {
        Loops { rounds: FxHashMap::default(), disturbances: Table::filled(quota.len(), || 0) }
    }

    pub fn disturb(&mut self, root: NodeId) {
        self.disturbances[root] = self.disturbances[root].wrapping_add(1);
    }

    pub fn hear(&mut self, store: &Store, quota: &QuotaTree, workload: WorkloadId, event: WatchEvent) {
        let (disturbs, starts_afresh) = match event {
            WatchEvent::Created | WatchEvent::Gone | WatchEvent::Evicted => (true, true),
            WatchEvent::Requeued | WatchEvent::Deactivated => (true, false),
            WatchEvent::Preempted(held) => (false, held > RESPITE),
            WatchEvent::Updated | WatchEvent::NeedsSecondPass | WatchEvent::JobUpdated => return,
        };
        if starts_afresh && !self.rounds.is_empty() {
            self.rounds.remove(&workload);
        }
        if disturbs && let Some(cluster_queue) = store.cluster_queue_of(workload) {
            self.disturb(quota.root(cluster_queue));
        }
    }

    /// Counts a round, unless the preemptor is in a loop and nothing else has happened since its last.
    pub fn rests(&mut self, rt: &mut Runtime, preemptor: WorkloadId, root: NodeId, targets: &[&Target]) -> bool {
        let disturbances = self.disturbances[root];
        let fresh = || Rounds { since: rt.now(), evictions: Vec::new(), disturbances, reported: false };
        let rounds = self.rounds.entry(preemptor).or_insert_with(fresh);
        let in_loop =
            |target: &&Target| rounds.evictions.iter().any(|&(each, count)| each == target.workload && count >= ROUNDS);
        if targets.iter().any(in_loop) {
            if !std::mem::replace(&mut rounds.reported, true) {
                let victims = targets.iter().map(|target| target.workload).collect();
                rt.note(Note::PreemptionLoop { preemptor, victims, since: rounds.since });
            }
            return std::mem::replace(&mut rounds.disturbances, disturbances) == disturbances;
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
