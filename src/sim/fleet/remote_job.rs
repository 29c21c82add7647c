//! Creates and deletes the Job on a worker, and copies its status to the manager's Job
//! (`pkg/controller/jobs/job/job_multikueue_adapter.go`).

use smallvec::SmallVec;

use super::controller::Controller;
use super::sites::Sites;
use crate::kueue::{Workload, Write};
use crate::model::{Duration, JobId, Note, WorkerId};
use crate::runtime::JobReport;

/// How soon a status is copied that had to wait for the manager's Job to be unsuspended.
const DEFERRAL: Duration = Duration::SECOND.times(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobSync {
    Done,
    /// The manager's API server did not take the status.
    Refused,
}

impl Controller<'_> {
    /// Creates the remote Job or, if it exists, copies its status.
    pub(super) fn sync_job(&mut self, sites: &mut Sites, job: JobId, worker: WorkerId) -> JobSync {
        // A copy that has finished is no longer in the worker's store.
        let (Some(local), copy) = (sites.manager().workload(job), sites.copy(worker, job)) else {
            return JobSync::Done;
        };
        if copy.is_some_and(|copy| copy.job.is_missing) {
            // The Job's next start is the manager's present attempt, whichever worker had the earlier ones.
            let attempts = local.reservations.saturating_sub(1);
            self.leave_jobs_behind(sites, job);
            let dispatch = &mut self.dispatches[job];
            let (starts, work) = (dispatch.starts.max(attempts), dispatch.kept_work);
            dispatch.starts = starts + 1;
            sites.change(Some(worker), |site| {
                site.cluster.job_controller.take_over(job, work);
                site.kueue.write_for_job(&mut site.rt, job, Write::CreateJob { starts });
            });
            self.add_with_next_batch(sites, job);
            return JobSync::Done;
        }
        if !local.job.running && copy.is_some_and(|copy| copy.job.running) {
            self.add_at(job, sites.now + DEFERRAL);
            return JobSync::Done;
        }
        let (site, dispatch) = (sites.get(Some(worker)), &mut self.dispatches[job]);
        let (start, counters) = site.cluster.job_controller.status(&site.rt.shared, job);
        // Kubernetes refuses a batch Job's status whose counters go down, or whose start time changes while it runs.
        let is_new_start = start.zip(dispatch.copied_start).is_some_and(|(new, old)| new != old);
        let goes_back = counters.failed < dispatch.counters.failed || counters.succeeded < dispatch.counters.succeeded;
        if (goes_back || is_new_start && local.job.running) && self.scenario.shape_of(job).pod_sets.len() == 1 {
            if !std::mem::replace(&mut dispatch.is_refusal_noted, true) {
                sites.note(Note::StatusRefused { workload: job, worker });
            }
            return JobSync::Refused;
        }
        dispatch.counters = counters;
        dispatch.copied_start = start.filter(|_| local.job.running);
        let start = local.job.starts;
        for report in copy.map(|copy| differences(local, copy)).unwrap_or_default() {
            sites.write(None, job, Write::JobStatus { start, report });
        }
        JobSync::Done
    }

    /// Deletes the worker's copy and its Job, if there is a copy.
    pub(super) fn remove_copy(&mut self, sites: &mut Sites, job: JobId, worker: WorkerId) {
        let dispatch = &mut self.dispatches[job];
        let Some(remote) = dispatch.copy_on(worker) else { return };
        remote.has_copy = false;
        dispatch.starts = dispatch.starts.max(sites.copy(worker, job).map_or(0, |copy| copy.job.starts));
        let mut kept = Duration::ZERO;
        self.write_to(sites, job, worker, |site| {
            site.cluster.stop(&mut site.rt.shared, job);
            kept = site.cluster.job_controller.hand_over(&site.rt.shared, job);
            site.kueue.delete_copy(&mut site.rt, job);
        });
        let dispatch = &mut self.dispatches[job];
        dispatch.kept_work = dispatch.kept_work.max(kept);
    }
}

/// The reports that bring the status of the manager's Job up to that of the copy's Job.
fn differences(local: &Workload, copy: &Workload) -> SmallVec<[JobReport; 3]> {
    let mut reports = SmallVec::new();
    if local.job.has_active_pods != copy.job.has_active_pods {
        reports.push(if copy.job.has_active_pods { JobReport::ActivePods } else { JobReport::NoActivePods });
    }
    if local.job.all_ready != copy.job.all_ready {
        reports.push(if copy.job.all_ready { JobReport::Ready } else { JobReport::NotReady });
    }
    for (set, pods) in copy.reclaimable.iter().map(|set| set.reported).enumerate() {
        if pods > local.reclaimable.get(set).map_or(0, |set| set.reported) {
            reports.push(JobReport::Reclaimable { set: set as u32, pods });
        }
    }
    reports
}
