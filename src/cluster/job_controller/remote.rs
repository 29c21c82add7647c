//! What passes between the Jobs that MultiKueue makes for one job, on one worker after another.

use super::JobController;
use super::gang::GangWork;
use crate::model::{Completion, Duration, JobId};
use crate::runtime::{Runtime, last_checkpoint};

/// `status.failed` and `status.succeeded` of a Job.
#[derive(Clone, Copy, Default)]
pub struct PodCounters {
    pub failed: u32,
    pub succeeded: u32,
}

impl JobController {
    /// The Job's latest start, if it has had one, and its counters.
    pub fn status(&self, rt: &Runtime, workload: JobId) -> (Option<u32>, PodCounters) {
        let Some(gang) = self.gangs.get(workload) else { return Default::default() };
        let succeeded = match &gang.work {
            _ if gang.outcome == Some(Completion::Succeeded) => u32::MAX,
            GangWork::Tasks(tasks) => tasks.succeeded,
            GangWork::Lockstep(work) => work.succeeded(rt, workload, 0),
        };
        (Some(gang.start), PodCounters { failed: gang.failures.in_all, succeeded })
    }

    /// The checkpoint of a Job that is being deleted.
    pub fn hand_over(&mut self, rt: &Runtime, workload: JobId) -> Duration {
        self.taken_over.remove(&workload);
        self.checkpoint(rt, workload)
    }

    /// The work that the Job's last checkpoint holds. Tasks begin again in a new Job.
    pub fn checkpoint(&self, rt: &Runtime, workload: JobId) -> Duration {
        match self.gangs.get(workload).map(|gang| &gang.work) {
            Some(GangWork::Lockstep(work)) => last_checkpoint(rt, workload, work.done_by(rt.now())),
            _ => Duration::ZERO,
        }
    }

    /// Has the job's next Job go on from the checkpoint of an earlier Job.
    pub fn take_over(&mut self, workload: JobId, work: Duration) {
        self.taken_over.insert(workload, work);
    }
}
