//! Nominating a head: flavors, then targets, then fewer pods (`getAssignments` in `pkg/scheduler/scheduler.go`).

use super::assignment::{Assignment, FlavorAssignment};
use super::entry::{Nomination, Target};
use super::flavor_assigner::FlavorAssigner;
use super::snapshot::{Head, Snapshot};
use crate::kueue::queue::NextFlavor;
use crate::model::{Amount, FlavorResource};

/// Works out what one head could get, and leaves the snapshot's usage as it was.
pub struct Nominator<'a, 's> {
    assigner: FlavorAssigner<'a, 's>,
}

impl<'a, 's> Nominator<'a, 's> {
    pub fn new(snapshot: Snapshot<'a, 's>, head: Head<'a>) -> Self {
        Nominator { assigner: FlavorAssigner::new(snapshot, head) }
    }

    /// Tries only the flavors that an earlier nomination in this cycle picked.
    pub fn within(mut self, nominated: &'a [FlavorAssignment]) -> Self {
        self.assigner.nominated = nominated;
        self
    }

    fn head(&self) -> &Head<'a> {
        &self.assigner.oracle.head
    }

    #[inline]
    pub fn nominate(mut self, resume: &[NextFlavor], nomination: &mut Nomination) {
        nomination.reserved.clear();
        nomination.fewest = None;
        if self.try_dropping(0, resume, nomination) {
            return;
        }
        // Kueue bisects on the number of pods dropped, whether or not fewer always fit better.
        let spare = self.spare_pods();
        if spare > 0 {
            let (mut low, mut high) = (0, spare + 1);
            while low < high {
                let middle = low.midpoint(high);
                if self.try_dropping(middle, resume, nomination) { high = middle } else { low = middle + 1 }
            }
            if low > spare {
                nomination.fewest = Some(std::mem::take(&mut nomination.assignment));
            }
            if self.try_dropping(if low <= spare { low } else { 0 }, resume, nomination) {
                return;
            }
        }
        if nomination.assignment.is_complete {
            self.resources_to_reserve(&nomination.assignment, &mut nomination.reserved);
        }
    }

    /// Works out again what a head that has no targets reserves, from this snapshot's usage.
    pub fn reserve_again(self, nomination: &mut Nomination) {
        if !nomination.reserved.is_empty() {
            nomination.reserved.clear();
            self.resources_to_reserve(&nomination.assignment, &mut nomination.reserved);
        }
    }

    fn spare_pods(&self) -> u64 {
        self.head().shape.pod_sets.iter().map(|set| u64::from(set.pods - set.min_pods)).sum()
    }

    /// Nominates the head with `dropped` fewer pods. Returns whether it fits, at once or after its targets have left.
    #[inline]
    fn try_dropping(&mut self, dropped: u64, resume: &[NextFlavor], nomination: &mut Nomination) -> bool {
        let Nomination { assignment, targets, .. } = nomination;
        targets.clear();
        assignment.pods.clear();
        let spare = if dropped == 0 { 1 } else { self.spare_pods() };
        let sets = self.head().shape.pod_sets.iter();
        assignment
            .pods
            .extend(sets.map(|set| set.pods - (u64::from(set.pods - set.min_pods) * dropped / spare) as u32));
        self.assigner.assign(resume, assignment);
        if assignment.is_complete && assignment.no_fit.is_some() {
            let found = self.assigner.oracle.targets_for(assignment);
            if !found.is_empty() && !assignment.requests.is_empty() {
                assignment.topology = self.assigner.oracle.place_without(&found, &assignment.requests);
            }
            for (candidate, reason) in found {
                targets.push(Target {
                    workload: candidate.order.workload,
                    first_shape: candidate.first_shape,
                    reason,
                    admission: candidate.admission.clone(),
                });
            }
        }
        assignment.no_fit.is_none() || !targets.is_empty()
    }

    /// What a head with nobody to preempt keeps from later entries: up to its nominal quota or, if
    /// it would borrow, its borrowing limit.
    fn resources_to_reserve(&self, assignment: &Assignment, kept: &mut Vec<(FlavorResource, Amount)>) {
        if self.head().spec.quota.parent.is_some() {
            kept.extend(assignment.usage.iter().map(|&(key, need)| {
                let cell = self.assigner.oracle.snapshot.quota.cell(self.head().cluster_queue, key);
                let most = if assignment.borrowing > 0 { cell.cap } else { cell.total };
                (key, need.min(most - cell.used).at_least_zero())
            }));
        }
    }
}
