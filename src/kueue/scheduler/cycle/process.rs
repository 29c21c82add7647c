//! Decides on one entry of a cycle, given the earlier ones (`processEntry` in `pkg/scheduler/scheduler.go`).

use super::Cycle;
use crate::kueue::Shortcuts;
use crate::kueue::scheduler::context::SchedulerContext;
use crate::kueue::scheduler::entry::{Entry, EntryOutcome, Nomination, Target};
use crate::kueue::scheduler::nominate::Nominator;
use crate::kueue::scheduler::snapshot::Snapshot;
use crate::kueue::scheduler::undo_log::WorkloadUsage;
use crate::kueue::store::PreemptionGate;
use crate::model::{Eviction, PreemptionPolicy};
use crate::runtime::WorkloadChange;

impl Cycle {
    /// Decides whether the entry is admitted, preempts, is skipped or fails (Kueue's `processEntry`).
    pub(super) fn process(&mut self, context: &mut SchedulerContext, index: usize) -> EntryOutcome {
        if !self.preempted.is_empty() && self.recomputes_upon_overlap(context, index) {
            if self.nominate_without_earlier_targets(context, index) {
                return EntryOutcome::DeferredFit;
            }
        } else if self.entries.len() > 1 && !self.nominations[index].assignment.requests.is_empty() {
            self.update_assignment_if_needed(context, index);
        }
        let (entry, Nomination { assignment, targets, replaced, reserved, .. }) =
            (&self.entries[index], &self.nominations[index]);
        let usage = entry.usage(assignment);
        if assignment.no_fit.is_some() && targets.is_empty() {
            if keeps_capacity(context, entry) {
                self.log.add(context.cache, WorkloadUsage { quota: reserved, ..usage });
            }
            return EntryOutcome::Failed;
        }
        if !targets.is_empty() && entry.was_gated && is_still_gated(context, entry) {
            return EntryOutcome::Gated;
        }
        if targets.iter().chain(replaced).any(|target| self.preempted_workloads.contains(&target.workload)) {
            return EntryOutcome::Skipped;
        }
        let mark = self.log.mark();
        for target in targets.iter().chain(replaced) {
            self.log.remove(context.cache, target.usage());
        }
        if !context.cache.quota.fits(entry.cluster_queue, usage.quota) || !context.pods_fit(usage) {
            self.log.roll_back(context.cache, mark);
            return EntryOutcome::Skipped;
        }
        if let Some(old) = replaced {
            self.preempted.push(old.clone());
            self.preempted_workloads.insert(old.workload);
        }
        if targets.is_empty() {
            return EntryOutcome::Admitted;
        }
        self.log.add(context.cache, usage);
        self.preempted.extend(targets.iter().cloned());
        self.preempted_workloads.extend(targets.iter().map(|target| target.workload));
        EntryOutcome::Preempting
    }

    /// Whether an earlier entry has taken one of this entry's targets, and Kueue then nominates the entry again. A slice
    /// whose predecessor was taken is skipped instead.
    fn recomputes_upon_overlap(&self, context: &SchedulerContext, index: usize) -> bool {
        let is_taken = |target: &Target| self.preempted_workloads.contains(&target.workload);
        let Nomination { targets, replaced, .. } = &self.nominations[index];
        context.store.scenario.settings.gates.recompute_assignment_upon_preemption_targets_overlap
            && targets.iter().any(is_taken)
            && !replaced.iter().any(is_taken)
    }

    /// Nominates the entry again in the same flavors, as if the targets of earlier entries had left. Returns true if it
    /// then fits. Its usage then counts for the rest of the cycle, and its targets are those that it shared.
    #[inline(never)]
    fn nominate_without_earlier_targets(&mut self, context: &mut SchedulerContext, index: usize) -> bool {
        let (entry, nomination) = (&self.entries[index], &mut self.nominations[index]);
        let (picks, mut shared) = (nomination.assignment.picks.clone(), std::mem::take(&mut nomination.targets));
        let gone = self.preempted.iter().map(|target| target.workload);
        let unseen: Vec<_> = self.admitted.iter().copied().chain(gone).collect();
        let (snapshot, head, _) = context.look_at(entry.cluster_queue, &entry.key);
        Nominator::new(Snapshot { unseen: &unseen, ..snapshot }, head).within(&picks).nominate(&[], nomination);
        if nomination.assignment.no_fit.is_none() {
            self.log.add(context.cache, entry.usage(&nomination.assignment));
            shared.retain(|target| self.preempted_workloads.contains(&target.workload));
            nomination.targets = shared;
            return true;
        }
        nomination.replaced = replaced_slice(context, entry, &nomination.targets);
        context.place_as_if_empty(entry, nomination);
        // What a head reserves is measured against usage that still includes the earlier targets.
        let mark = self.log.mark();
        for target in self.preempted.iter() {
            self.log.add(context.cache, target.usage());
        }
        let (snapshot, head, _) = context.look_at(entry.cluster_queue, &entry.key);
        Nominator::new(snapshot, head).reserve_again(nomination);
        self.log.roll_back(context.cache, mark);
        false
    }

    /// Nominates the entry again if an earlier entry has taken its nodes, which can happen because each head is placed
    /// without regard to the others.
    fn update_assignment_if_needed(&mut self, context: &mut SchedulerContext, index: usize) {
        let (entry, nomination, mark) = (&self.entries[index], &mut self.nominations[index], self.log.mark());
        context.place_as_if_empty(entry, nomination);
        let targets = nomination.targets.iter().filter(|target| !self.preempted_workloads.contains(&target.workload));
        for target in targets {
            self.log.remove(context.cache, target.usage());
        }
        let usage = entry.usage(&nomination.assignment);
        let lacks_only_nodes = context.cache.quota.fits(entry.cluster_queue, usage.quota) && !context.pods_fit(usage);
        self.log.roll_back(context.cache, mark);
        if lacks_only_nodes && context.store.scenario.settings.gates.tas_recompute_assignment_within_scheduling_cycle {
            for target in self.preempted.iter() {
                self.log.add(context.cache, target.usage());
            }
            let picks = nomination.assignment.picks.clone();
            let (snapshot, head, _) = context.look_at(entry.cluster_queue, &entry.key);
            Nominator::new(Snapshot { unseen: &self.admitted, ..snapshot }, head)
                .within(&picks)
                .nominate(&[], nomination);
            self.log.roll_back(context.cache, mark);
            context.place_as_if_empty(entry, nomination);
        }
    }
}

#[cold]
pub(super) fn replaced_slice(context: &SchedulerContext, entry: &Entry, targets: &[Target]) -> Option<Target> {
    let (workload, admission) = context.store.replaced_in(entry.key.workload, entry.cluster_queue)?;
    // The reason is never written, since a slice that is replaced is finished and not evicted.
    let (first_shape, reason) = (entry.first_shape, Eviction::InClusterQueue);
    let is_target = targets.iter().any(|target| target.workload == workload);
    (!is_target).then(|| Target { workload, first_shape, reason, admission: admission.clone() })
}

/// Whether the head's preemption gate has stayed closed, which it then tells the manager. A head that was deleted while
/// `blockAdmission` held the cycle is judged by the cycle's copy.
#[cold]
fn is_still_gated(context: &mut SchedulerContext, entry: &Entry) -> bool {
    let Some(stored) = context.store.workloads.get(entry.key.workload) else { return true };
    if stored.gate == PreemptionGate::Closed {
        context.rt.changed(entry.key.workload.job, WorkloadChange::BlockedOnGate);
    }
    stored.gate == PreemptionGate::Closed
}

/// Whether a head that needs targets and has none keeps its part of the quota from later entries.
fn keeps_capacity(context: &SchedulerContext, entry: &Entry) -> bool {
    let reclaim = context.store.objects.cluster_queue(entry.cluster_queue).preemption.reclaim_within_cohort;
    reclaim != PreemptionPolicy::Any || entry.is_preemptor
}

/// Whether processing the entry could have any effect, on itself or on other entries.
pub(super) fn bears_on_others(
    context: &SchedulerContext,
    entry: &Entry,
    Nomination { assignment, targets, reserved, .. }: &Nomination,
) -> bool {
    // In fair sharing's tournament between cohorts, even a head that fails takes its cohort's turn.
    let is_in_tournament =
        || context.store.scenario.settings.fair_sharing.is_some() && context.cache.quota.node(entry.root).height > 1;
    assignment.no_fit.is_none()
        || !targets.is_empty()
        || !assignment.requests.is_empty()
        || !reserved.is_empty() && keeps_capacity(context, entry)
        || is_in_tournament()
        || context.shortcuts != Shortcuts::All
}
