//! Starts and suspends the Job, and copies its status to the Workload (`pkg/controller/jobframework/reconciler.go`).

use crate::kueue::client::Write;
use crate::kueue::store::{PodsCondition, Slots, Store, Workload};
use crate::model::{Reaction, Time, WorkloadId};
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
    if has_spare_pods && job.finished.is_none() && store.scenario.settings.gates.reclaimable_pods {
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
        let Some(reaction) = due(store, workload).filter(|_| !self.pending.contains(id)) else { return };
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
    pub fn reconcile(&mut self, store: &Store, id: WorkloadId) -> Option<Write> {
        self.pending.remove(id);
        let workload = store.workloads.get(id)?;
        Some(match due(store, workload)? {
            Reaction::StartJob => Write::StartJob,
            Reaction::UpdatePodsReady => Write::UpdatePodsReady,
            Reaction::ReclaimPods => Write::ReclaimPods,
            Reaction::SuspendJob => Write::SuspendJob,
            Reaction::ReleaseQuota => Write::ReleaseQuota,
            _ => Write::Finish(workload.job.finished?),
        })
    }
}
