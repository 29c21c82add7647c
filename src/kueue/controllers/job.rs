//! Starts and suspends the Job, and copies its status to the Workload (`pkg/controller/jobframework/reconciler.go`).

use crate::kueue::client::Write;
use crate::kueue::store::{PodsCondition, Reservation, Slice, Slots, Store, Workload};
use crate::model::{Completion, Reaction, Time, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

#[derive(Default)]
pub struct JobReconciler {
    /// The Workloads for which a reconcile is scheduled.
    pending: Slots<()>,
}

/// What a reconcile would do next.
#[inline(always)]
fn due(store: &Store, workload: &Workload) -> Option<Reaction> {
    let (job, admitted, evicted) = (&workload.job, workload.admitted().is_some(), workload.evicted.is_some());
    let has_spare_pods = workload.reclaimable.iter().any(|set| set.counted < set.reported);
    if job.is_missing {
        None
    } else if has_spare_pods && job.finished.is_none() && store.scenario.settings.gates.reclaimable_pods {
        Some(Reaction::ReclaimPods)
    } else if admitted && job.all_ready != (workload.pods == PodsCondition::Ready) {
        Some(Reaction::UpdatePodsReady)
    } else if job.finished.is_some() {
        Some(Reaction::Finish)
    } else if job.running {
        (evicted || !admitted).then_some(Reaction::SuspendJob)
    } else if job.has_active_pods {
        None
    } else if evicted {
        workload.reservation.is_some().then_some(Reaction::ReleaseQuota)
    } else {
        (admitted && workload.active).then_some(Reaction::StartJob)
    }
}

/// What a reconcile would do next to one of an elastic job's slices (`EnsureWorkloadSlices`).
#[inline(never)]
fn due_for_slice(rt: &KueueRuntime, store: &Store, id: WorkloadId, slice: &Slice) -> Option<Reaction> {
    let workload = &store.workloads[id];
    // The reconciler works only on the newer slice, so this one's PodsReady and reclaimable pods stay as they are.
    if let Some(newer_id) = slice.replaced_by {
        let newer = &store.workloads[newer_id];
        let has_ended = newer_id.job != id.job && workload.job.finished.is_some();
        let is_over = has_ended || workload.evicted.is_some() || newer.reservation.is_some() || newer.evicted.is_some();
        return is_over.then_some(Reaction::FinishSlice);
    }
    let counts = rt.pod_counts(id.job);
    if counts != slice.counts {
        if workload.reservation.is_none() || counts.iter().zip(&slice.counts).all(|(new, old)| new <= old) {
            return Some(Reaction::ResizeWorkload);
        }
        // A slice that is smaller than its finished Job is never finished, and keeps its quota.
        return workload.job.finished.is_none().then_some(Reaction::CreateWorkload);
    }
    let has_gated_pods = |held: &Reservation| held.admitted.is_some() && !held.job_started;
    match due(store, workload) {
        Some(Reaction::SuspendJob) if workload.evicted.is_none() => None,
        None if workload.job.running && workload.reservation.as_ref().is_some_and(has_gated_pods) => {
            Some(Reaction::StartJob)
        }
        reaction => reaction,
    }
}

impl JobReconciler {
    pub fn forget(&mut self, id: WorkloadId) {
        self.pending.remove(id);
    }

    /// Keeps `notify` from scheduling a reconcile, because the Job is in the work queue already.
    pub fn hold(&mut self, id: WorkloadId) {
        self.pending.insert(id, ());
    }

    #[inline(always)]
    pub fn notify(&mut self, rt: &mut KueueRuntime, store: &Store, id: WorkloadId) {
        let workload = &store.workloads[id];
        if workload.slice.is_some() {
            return self.notify_slice(rt, store, id);
        }
        self.schedule(rt, id, workload, due(store, workload));
    }

    /// Looks at a slice, and at the one that it replaces.
    #[inline(never)]
    pub fn notify_slice(&mut self, rt: &mut KueueRuntime, store: &Store, id: WorkloadId) {
        for id in std::iter::successors(Some(id), |&id| store.workloads[id].replaces()) {
            let workload = &store.workloads[id];
            let reaction = workload.slice.as_ref().and_then(|slice| due_for_slice(rt, store, id, slice));
            self.schedule(rt, id, workload, reaction);
        }
    }

    #[inline(always)]
    fn schedule(&mut self, rt: &mut KueueRuntime, id: WorkloadId, workload: &Workload, reaction: Option<Reaction>) {
        let Some(reaction) = reaction.filter(|_| !self.pending.contains(id)) else { return };
        // The `podRemoval` latency includes the release of quota, so a Job that had pods gets no further delay.
        let had_pods = || workload.reservation.as_ref().is_some_and(|reservation| reservation.job_started);
        let time = if reaction == Reaction::ReleaseQuota && had_pods() {
            rt.prompt_reaction_time(reaction, Some(id.job))
        } else {
            rt.reaction_time(reaction, Some(id.job))
        };
        self.pending.set(id, time != Time::NEVER);
        rt.at(time, KueueTask::ReconcileJob(id));
    }

    #[inline(always)]
    pub fn reconcile(&mut self, rt: &KueueRuntime, store: &Store, id: WorkloadId) -> Option<Write> {
        self.pending.remove(id);
        let workload = store.workloads.get(id)?;
        let reaction = match &workload.slice {
            Some(slice) => due_for_slice(rt, store, id, slice),
            None => due(store, workload),
        };
        Some(match reaction? {
            Reaction::CreateWorkload => Write::CreateSlice(id),
            Reaction::ResizeWorkload => Write::Resize,
            // In a cluster's state each slice is a job of its own, whose pods the newer slice starts afresh.
            Reaction::FinishSlice if workload.slice.as_ref()?.replaced_by?.job != id.job => {
                Write::Finish(Completion::Succeeded)
            }
            Reaction::FinishSlice => Write::FinishSlice,
            Reaction::StartJob => Write::StartJob,
            Reaction::UpdatePodsReady => Write::UpdatePodsReady,
            Reaction::ReclaimPods => Write::ReclaimPods,
            Reaction::SuspendJob => Write::SuspendJob,
            Reaction::ReleaseQuota => Write::ReleaseQuota,
            _ => Write::Finish(workload.job.finished?),
        })
    }
}
