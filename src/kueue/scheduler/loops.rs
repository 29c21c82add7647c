//! Preemption loops: a victim wins its quota back, and real Kueue repeats that without end.

use super::cycle::Victim;
use crate::kueue::Kueue;
use crate::kueue::quota::NodeId;
use crate::model::{Eviction, Note, Span, Time, WorkloadId};
use crate::runtime::Runtime;

/// A preemptor that has evicted one victim this often is in a loop.
const ROUNDS: u32 = 100;

/// One that kept its quota for this long was not, or is no longer.
const RESPITE: Span = Span::SECOND.times(10);

/// A workload's preemptions since it last got to keep its quota.
pub struct Rounds {
    since: Time,
    evictions: Vec<(WorkloadId, u32)>,
    /// Its tree's count of disturbances at its last round.
    disturbances: u32,
    reported: bool,
}

impl Kueue<'_> {
    /// Counts a round, unless the preemptor is in a loop and nothing else has happened since its last.
    pub(super) fn rests(&mut self, rt: &mut Runtime, preemptor: WorkloadId, root: NodeId, victims: &[Victim]) -> bool {
        let disturbances = self.scheduler.trees[root].disturbances;
        let Some(record) = self.records.get_mut(preemptor) else { return false };
        let fresh = || Box::new(Rounds { since: rt.now(), evictions: Vec::new(), disturbances, reported: false });
        let rounds = record.rounds.get_or_insert_with(fresh);
        let in_loop =
            |victim: &Victim| rounds.evictions.iter().any(|&(each, count)| each == victim.workload && count >= ROUNDS);
        if victims.iter().any(in_loop) {
            if !std::mem::replace(&mut rounds.reported, true) {
                let victims = victims.iter().map(|victim| victim.workload).collect();
                rt.note(Note::PreemptionLoop { preemptor, victims, since: rounds.since });
            }
            return std::mem::replace(&mut rounds.disturbances, disturbances) == disturbances;
        }
        rounds.disturbances = disturbances;
        for victim in victims {
            match rounds.evictions.iter_mut().find(|(each, _)| *each == victim.workload) {
                Some((_, count)) => *count += 1,
                None => rounds.evictions.push((victim.workload, 1)),
            }
        }
        false
    }

    pub(in crate::kueue) fn note_eviction(&mut self, rt: &Runtime, workload: WorkloadId, reason: Eviction) {
        let record = &mut self.records[workload];
        if !reason.is_preemption() || record.reservation.as_ref().is_some_and(|held| rt.now() - held.since > RESPITE) {
            record.rounds = None;
        }
        if !reason.is_preemption() {
            self.disturb(workload);
        }
    }
}
