//! The writes to a Job, and of the Job's status to its Workload.

use super::WatchEvent;
use crate::kueue::store::{PodsCondition, Reclaimable, Workload};
use crate::model::{EventKind, Readiness, Role, Step, WorkloadId};
use crate::runtime::{ClusterCommand, JobReport, KueueRuntime};

/// Starts the Job. An elastic job that runs already has its further pods ungated.
#[inline]
pub fn start_job(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    let (Some(reservation), job) = (&mut workload.reservation, &mut workload.job) else { return };
    (reservation.job_started, job.all_scheduled) = (true, None);
    if job.running {
        return rt.command(ClusterCommand::Grant { workload: id.job, admission: reservation.admission.clone() });
    }
    (job.running, job.starts) = (true, job.starts + 1);
    rt.step(id, Step::JobStarted, workload.requeue_count);
    if workload.role != Role::Dispatched {
        job.has_active_pods = true;
        let (start, admission) = (job.starts, reservation.admission.clone());
        rt.command(ClusterCommand::Start { workload: id.job, start, admission });
    }
}

pub fn suspend_job(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    (workload.job.running, workload.job.all_ready) = (false, false);
    // After an eviction, a wait for recovery is reset only once the quota is released.
    if workload.evicted.is_none() || workload.pods == PodsCondition::Ready {
        workload.pods = PodsCondition::WaitForStart;
    }
    workload.job.all_scheduled = None;
    rt.step(id, Step::JobSuspended, workload.requeue_count);
    if workload.role != Role::Dispatched {
        let evicted = workload.evicted.map(|evicted| evicted.exactly);
        rt.command(ClusterCommand::Suspend { workload: id.job, evicted });
    }
}

#[inline]
pub fn job_status(workload: &mut Workload, start: u32, report: JobReport) -> Option<WatchEvent> {
    let job = Some(&mut workload.job).filter(|job| job.starts == start)?;
    match report {
        JobReport::Ready | JobReport::NotReady => job.all_ready = job.running && report == JobReport::Ready,
        JobReport::Scheduled(are_all) => job.all_scheduled = job.all_scheduled.max(job.running.then_some(are_all)),
        JobReport::Finished(how) => job.finished = Some(how),
        JobReport::Reclaimable { set, pods } => {
            let (sets, set) = (&mut workload.reclaimable, set as usize);
            sets.resize(sets.len().max(set + 1), Reclaimable::default());
            sets[set].reported = sets[set].reported.max(pods);
        }
        JobReport::NoActivePods | JobReport::ActivePods => job.has_active_pods = report == JobReport::ActivePods,
    }
    Some(WatchEvent::Updated)
}

#[inline(always)]
pub fn update_pods_ready(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) {
    let (condition, event) = match workload.pods {
        PodsCondition::WaitForStart => (PodsCondition::Ready, EventKind::PodsReady(Readiness::Started)),
        PodsCondition::WaitForRecovery { .. } => (PodsCondition::Ready, EventKind::PodsReady(Readiness::Recovered)),
        PodsCondition::Ready => (PodsCondition::WaitForRecovery { since: rt.second() }, EventKind::PodsNotReady),
    };
    workload.pods = condition;
    if condition == PodsCondition::Ready || workload.evicted.is_none() {
        rt.emit(id, event);
    }
}
