//! Chooses preemption targets: the part that classical preemption and fair sharing have in common
//! (`pkg/scheduler/preemption/preemption.go`).

mod bound;
mod candidates;
mod classical;
mod fair;
mod ranking;

use smallvec::SmallVec;

use super::assignment::{Assignment, Mode};
use super::snapshot::{Head, Snapshot};
use crate::kueue::Shortcuts;
use crate::kueue::cache::{Candidate, PodSetRequest, View};
use crate::model::{Amount, Duration, Eviction, FlavorResource, Preemption, PreemptionPolicy, TopologyAssignment};

/// With `SchedulerTimestampPreemptionBuffer`, how much newer than the head a victim of equal priority must be.
const TIMESTAMP_BUFFER: Duration = Duration::MINUTE.times(5);

/// A victim, and the reason that it would be given.
pub type PreemptionTarget<'a> = (&'a Candidate, Eviction);

/// What a search must make room for.
#[derive(Clone, Copy)]
struct PreemptionNeed<'n> {
    usage: &'n [(FlavorResource, Amount)],
    /// The keys of `usage` that do not fit without preemption.
    short: &'n [FlavorResource],
    /// The pods that must find a place in a topology.
    pods: &'n [PodSetRequest],
}

/// Finds the workloads that one head could preempt. A search leaves the snapshot's usage as it was.
pub struct Preemptor<'a, 's> {
    pub snapshot: Snapshot<'a, 's>,
    pub head: Head<'a>,
    /// The last search for a single resource, and its targets. Reused when the head asks for nothing else.
    last_search: Option<((FlavorResource, Amount), Vec<PreemptionTarget<'a>>)>,
}

impl<'a, 's> Preemptor<'a, 's> {
    pub fn new(snapshot: Snapshot<'a, 's>, head: Head<'a>) -> Self {
        Preemptor { snapshot, head, last_search: None }
    }

    /// The mode and borrowing level that the head would have after preempting for this one resource. `None` if there
    /// are no targets.
    pub fn simulate_preemption(&mut self, key: FlavorResource, amount: Amount) -> Option<(Mode, u32)> {
        if self.head.spec.preemption == Preemption::default() {
            return None;
        }
        let need = PreemptionNeed { usage: &[(key, amount)], short: &[key], pods: &[] };
        let targets = self.search(need);
        let outcome = (!targets.is_empty()).then(|| {
            for (candidate, _) in targets.iter() {
                self.lift(candidate, need);
            }
            let (level, _) =
                self.snapshot.quota.borrowing_level(self.snapshot.quota.cell(self.head.cluster_queue, key), amount);
            for (candidate, _) in targets.iter() {
                self.restore(candidate, need);
            }
            let in_own_queue = targets.iter().any(|&(_, reason)| reason == Eviction::InClusterQueue);
            (if in_own_queue { Mode::Preempt } else { Mode::Reclaim }, level)
        });
        self.last_search = Some(((key, amount), targets));
        outcome
    }

    pub fn targets_for(&mut self, assignment: &Assignment) -> Vec<PreemptionTarget<'a>> {
        if self.head.spec.preemption == Preemption::default() {
            return Vec::new();
        }
        let usage = || assignment.usage.iter().copied().filter(|&(_, amount)| amount > Amount::ZERO);
        if let Some((searched, targets)) = self.last_search.take()
            && usage().eq([searched])
            && assignment.requests.is_empty()
        {
            return targets;
        }
        let usage: SmallVec<[_; 4]> = usage().collect();
        let short: SmallVec<[_; 4]> =
            assignment.picks.iter().filter(|pick| pick.mode != Mode::Fit).map(|pick| pick.key).collect();
        self.search(PreemptionNeed { usage: &usage, short: &short, pods: &assignment.requests })
    }

    fn search(&mut self, need: PreemptionNeed) -> Vec<PreemptionTarget<'a>> {
        if self.snapshot.shortcuts == Shortcuts::All && !self.is_within_reach(need) {
            return Vec::new();
        }
        match &self.snapshot.settings.fair_sharing {
            Some(strategies) => self.fair_targets(need, strategies),
            None => self.classical_targets(need),
        }
    }

    /// Whether the policy reaches a candidate of that priority.
    fn outranks(&self, candidate: &Candidate, policy: PreemptionPolicy) -> bool {
        match policy {
            PreemptionPolicy::Never => false,
            PreemptionPolicy::LowerPriority => candidate.order.priority < self.head.shape.priority,
            PreemptionPolicy::LowerOrNewerEqualPriority => candidate.order.priority <= self.head.shape.priority,
            PreemptionPolicy::Any => true,
        }
    }

    /// Kueue's `SatisfiesPreemptionPolicy`.
    fn may_preempt(&self, candidate: &Candidate, policy: PreemptionPolicy) -> bool {
        let has_margin = self.snapshot.settings.gates.scheduler_timestamp_preemption_buffer;
        let is_protected_equal = candidate.order.priority == self.head.shape.priority
            && candidate.queue_time
                <= self.head.queue_time + if has_margin { TIMESTAMP_BUFFER } else { Duration::ZERO };
        self.outranks(candidate, policy)
            && !self.snapshot.unseen.contains(&candidate.order.workload)
            && (policy == PreemptionPolicy::Any || !is_protected_equal)
    }

    /// Removes a candidate's usage from the snapshot, as if it were preempted. `restore` undoes that.
    fn lift(&mut self, candidate: &Candidate, need: PreemptionNeed) {
        self.shift(candidate, need, -1);
    }

    fn restore(&mut self, candidate: &Candidate, need: PreemptionNeed) {
        self.shift(candidate, need, 1);
    }

    fn shift(&mut self, Candidate { admission, first_shape, .. }: &Candidate, need: PreemptionNeed, sign: i64) {
        // Without fair sharing, a search for one resource reads the usage of no other.
        let only = match need.usage {
            &[(key, _)] if need.short == [key] && self.snapshot.settings.fair_sharing.is_none() => Some(key),
            _ => None,
        };
        for &(key, amount) in &admission.usage {
            if only.is_none_or(|only| only == key) {
                self.snapshot.quota.shift(admission.cluster_queue, key, Amount(sign * amount.0));
            }
        }
        if !need.pods.is_empty() {
            self.snapshot.topology.add_in_snapshot(*first_shape, &admission.topology, sign);
        }
    }

    /// Kueue's `workloadFits`.
    fn has_room(&mut self, need: PreemptionNeed, may_borrow: bool) -> bool {
        let has_quota = need.usage.iter().all(|&(key, amount)| {
            let cell = self.snapshot.quota.cell(self.head.cluster_queue, key);
            amount <= self.snapshot.quota.available(cell) && (may_borrow || !cell.borrows_with(amount))
        });
        has_quota
            && (need.pods.is_empty() || self.snapshot.topology.check(View::AsItIs, self.head.shape, need.pods).is_ok())
    }

    /// Where the head's pods would go once its targets have left.
    pub fn place_without(&mut self, targets: &[PreemptionTarget], pods: &[PodSetRequest]) -> Vec<TopologyAssignment> {
        let need = PreemptionNeed { usage: &[], short: &[], pods };
        for (candidate, _) in targets.iter() {
            self.lift(candidate, need);
        }
        let found = self.snapshot.topology.find(View::AsItIs, self.head.shape, pods);
        for (candidate, _) in targets.iter() {
            self.restore(candidate, need);
        }
        found.unwrap_or_default()
    }

    /// Ends a search and restores the targets' usage. If the targets are `enough`, drops those that the head can do
    /// without, the latest first. Otherwise drops every target.
    fn fill_back_workloads(
        &mut self,
        targets: &mut Vec<PreemptionTarget<'a>>,
        enough: bool,
        need: PreemptionNeed,
        may_borrow: bool,
    ) {
        let doubtful = if enough { targets.len() - 1 } else { 0 };
        for index in (0..doubtful).rev() {
            self.restore(targets[index].0, need);
            if self.has_room(need, may_borrow) {
                targets.remove(index);
            } else {
                self.lift(targets[index].0, need);
            }
        }
        for (candidate, _) in targets.iter() {
            self.restore(candidate, need);
        }
        if !enough {
            targets.clear();
        }
    }
}
