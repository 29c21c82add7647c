//! Copies that the manager cannot delete, since their worker is lost or has left the MultiKueueConfig.

use super::controller::Controller;
use super::sites::Sites;
use crate::model::{Duration, JobId, Note, WorkerId};
use crate::runtime::runtime;

impl Sites<'_> {
    /// The work that the last checkpoint of the job's Job on the worker holds.
    pub fn checkpoint(&mut self, worker: WorkerId, job: JobId) -> Duration {
        self.change(Some(worker), |site| site.cluster.job_controller.checkpoint(&site.rt.shared, job))
    }
}

impl Controller<'_> {
    /// Called before the job gets a new Job, which goes on from the checkpoint of any Job that is out of reach. What a
    /// lost worker has saved since the cut may be as far out of reach as the worker.
    pub(super) fn leave_jobs_behind(&mut self, sites: &mut Sites, job: JobId) {
        for index in 0..self.dispatches[job].remotes.len() {
            let remote = self.dispatches[job].remotes[index];
            let worker = remote.worker;
            let has_job = remote.has_copy && sites.copy(worker, job).is_none_or(|copy| !copy.job.is_missing);
            if has_job && !remote.is_left_behind && !self.reaches(sites, job, worker) {
                let kept = remote.kept_at_cut.unwrap_or_else(|| sites.checkpoint(worker, job));
                let dispatch = &mut self.dispatches[job];
                dispatch.remotes[index].is_left_behind = true;
                dispatch.kept_work = dispatch.kept_work.max(kept);
                sites.note(Note::LeftBehind { workload: job, worker, kept: dispatch.kept_work });
            }
        }
    }

    /// Whether the worker has nothing left but copies that are out of reach, that no job needs, and that are not
    /// running towards an end. Such copies may time out and start again for ever.
    pub(super) fn has_only_left_copies(&self, sites: &Sites, worker: WorkerId) -> bool {
        let site = sites.get(Some(worker));
        let is_left = |job: JobId| {
            let Some(dispatch) = self.dispatches.get(job) else { return false };
            let is_needless = dispatch.cluster.is_some_and(|winner| winner != worker)
                || sites.manager().workload(job).is_none_or(|own| !own.active);
            let is_running = site.kueue.workload(job).is_some_and(|copy| copy.job.running && copy.job.all_ready);
            let will_end = is_running && runtime(&site.rt.shared, job, 0) != Duration::NEVER;
            is_needless && !will_end && !self.reaches(sites, job, worker)
        };
        let is_deactivated =
            |job: JobId| site.kueue.workload(job).is_some_and(|own| !own.active && own.reservation.is_none());
        let mut live = site.kueue.unfinished().filter(|&job| !is_deactivated(job)).peekable();
        !site.has_input_ahead() && live.peek().is_some() && live.all(is_left)
    }
}
