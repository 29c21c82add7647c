//! Every write to a Workload or its Job: what it changes, and the watch event that it causes.

mod admission;
mod copies;
mod eviction;
mod fields;
mod job;
mod limiter;
mod provisioning;
mod reclaim;
mod requests;
mod slices;
mod throttle;

use std::sync::Arc;

use self::admission::{add_checks, admit, assign_topology, reserve_quota};
pub use self::copies::CopySpec;
use self::copies::{clear_delayed_topology, create_copy, set_priority, set_role};
use self::eviction::{deactivate, evict, finish_eviction, reactivate, release, reset_requeue_state, write_status};
pub use self::fields::Fields;
use self::job::{job_status, start_job, suspend_job, update_pods_ready};
pub use self::limiter::Limiter;
use self::provisioning::{create_request, retry_request, set_request};
pub use self::reclaim::count_reclaimed;
use self::reclaim::reclaim_pods;
pub use self::requests::{changes_queue_status, further_requests};
pub use self::slices::make_slice;
use self::slices::{create_replacement, finish_slice, job_resized, resize};
pub use self::throttle::{Controller, Delivery, ReconcileWork, Throttle};
use super::store::{PodsCondition, PreemptionGate, Reservation, Store, Workload};
use crate::model::{
    Admission, CheckId, CheckState, Completion, Deactivation, Duration, EventKind, Eviction, JobId, NodeId,
    RequestState, Requeue, Role, Time, WorkloadId,
};
use crate::runtime::{ClusterCommand, JobReport, KueueRuntime, WorkloadChange};

/// A change to a Workload or its Job, grouped by who makes it.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
pub enum Write {
    // By the Job reconciler.
    Create,
    StartJob,
    SuspendJob,
    UpdatePodsReady,
    /// Has no effect on a Workload that is admitted again.
    ResetPodsReady,
    /// The end of an eviction.
    ReleaseQuota,
    ReclaimPods,
    Finish(Completion),
    /// Creates the slice that will replace this one.
    CreateSlice(WorkloadId),
    Resize,
    FinishSlice,

    // By the scheduler.
    ReserveQuota(Arc<Admission>, StaleCopy),
    /// Says why a head is not admitted.
    Pending,
    /// The outcome of a second pass.
    AssignTopology(Arc<Admission>),

    // By the node controller.
    MarkUnhealthy(NodeId),
    MarkHealthy,

    // By the workload controller. The scheduler evicts too, and names the preemptor.
    Evict(Eviction, Option<JobId>),
    SyncChecks,
    Admit,
    MarkForDeactivation(Deactivation),
    Deactivate(Deactivation),
    ResetRequeueCount,
    ClearRequeueAt,
    Requeue(Requeue),
    CancelReservation,

    // By the provisioning controller, which also writes `AnswerCheck`.
    CreateRequest(CheckId),
    /// Sets the check to Retry, with a backoff that ends at `at`.
    RetryRequest {
        check: CheckId,
        at: Time,
    },

    // By MultiKueue's controller, which also writes `AnswerCheck`, `JobStatus`, `Finish` and `Delete`.
    CreateCopy(CopySpec),
    /// Gives a copy its Job. `starts` counts the job's earlier starts, on any worker.
    CreateJob {
        starts: u32,
    },
    OpenGate,
    ClearDelayedTopology,

    // By people and by other controllers.
    Delete,
    Reactivate,
    SetPriority(i32),
    /// The owner submits a deactivated workload again, once the old Workload has released its quota.
    Resubmit,
    AnswerCheck {
        check: CheckId,
        state: CheckState,
        requeue_after: Option<Duration>,
    },
    AnswerRequest {
        check: CheckId,
        state: RequestState,
    },
    /// A change in the Job's status. `start` is the number of the Job's start that the report is about.
    JobStatus {
        start: u32,
        report: JobReport,
    },
    /// The owner of an elastic job has changed its size.
    JobResized {
        has_grown: bool,
    },
}

/// The fields of a head's status as they were when the scheduler popped the head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StaleCopy {
    pub requeue_count: u32,
    pub checks_added: bool,
}

/// What a write did to a Workload, as the watch reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum WatchEvent {
    Created,
    /// Preempted after holding quota for this long.
    Preempted(Duration),
    /// Evicted for a reason other than preemption.
    Evicted,
    Requeued,
    Deactivated,
    NeedsSecondPass,
    /// Changed in any other way.
    Updated,
    /// Finished or deleted. The Workload stays in the store, inactive, until every component has been notified.
    Gone,
}

/// Applies a write to the store. Returns `None` if the write is refused, or changes nothing that Kueue acts on.
#[inline(always)]
pub fn write(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, write: Write) -> Option<WatchEvent> {
    match write {
        Write::Create => return Some(create(rt, store, id)),
        Write::CreateSlice(old) => return Some(create_replacement(rt, store, id, old)),
        Write::CreateCopy(spec) => return Some(create_copy(rt, store, id, spec)),
        _ => {}
    }
    let workload = store.workloads.get_mut(id)?;
    match write {
        Write::Create | Write::CreateSlice(_) | Write::CreateCopy(_) => return None,
        Write::CreateJob { starts } => (workload.job.is_missing, workload.job.starts) = (false, starts),
        Write::OpenGate => workload.gate = PreemptionGate::Open,
        Write::ClearDelayedTopology => clear_delayed_topology(workload),
        Write::Resubmit => {
            let is_due = workload.resubmit_at <= rt.now() && workload.reservation.is_none();
            if !is_due {
                return None;
            }
            rt.command(ClusterCommand::Resubmit(id.job));
            return Some(create(rt, store, id));
        }
        Write::Finish(how) => {
            workload.job.finished = Some(how);
            return Some(retire(rt, workload, id, EventKind::Finished(how)));
        }
        Write::FinishSlice => return Some(finish_slice(rt, workload, id)),
        Write::Delete => return Some(retire(rt, workload, id, EventKind::Deleted)),
        Write::JobStatus { start, report } => {
            if workload.role == Role::Copy {
                rt.changed(id.job, WorkloadChange::Other);
            }
            return job_status(workload, start, report);
        }
        Write::Evict(reason, by) => return Some(evict(rt, store, id, reason, by)),
        Write::Deactivate(cause) => return workload.active.then(|| deactivate(rt, store, id, cause)),
        Write::Reactivate => return (!workload.active).then(|| reactivate(rt, store, id)),
        Write::Requeue(reason) => {
            (workload.requeued_false_reason, workload.requeued) = (None, rt.now());
            rt.emit(id, EventKind::Requeued(reason));
            return Some(WatchEvent::Requeued);
        }
        Write::StartJob => {
            start_job(rt, workload, id);
            return None;
        }
        Write::Pending => {
            write_status(rt, store, id);
            return None;
        }
        Write::AnswerCheck { check, state, requeue_after } => {
            let mut checks = workload.reservation.iter_mut().flat_map(|reservation| &mut reservation.checks);
            checks.find(|(each, _)| *each == check)?.1 = state;
            workload.requeue_at = workload.requeue_at.max(requeue_after.map(|delay| rt.stamp(rt.second() + delay)));
            rt.emit(id, EventKind::CheckAnswered(check, state));
            return Some(checks_changed(workload));
        }
        Write::CreateRequest(check) => create_request(rt, store, id, check)?,
        Write::AnswerRequest { check, state } => set_request(rt, workload, id, check, state)?,
        Write::RetryRequest { check, at } => retry_request(rt, workload, id, check, at)?,
        Write::SetPriority(priority) => {
            set_priority(rt, store, id, priority);
            rt.changed(id.job, WorkloadChange::Other);
        }
        Write::ReclaimPods => reclaim_pods(rt, store, id),
        Write::Resize => resize(rt, store, id),
        Write::JobResized { has_grown } => job_resized(workload, has_grown),
        Write::SuspendJob => suspend_job(rt, workload, id),
        Write::UpdatePodsReady => update_pods_ready(rt, workload, id),
        Write::ReleaseQuota => finish_eviction(rt, store, id),
        Write::ReserveQuota(admission, copy) => reserve_quota(rt, store, id, admission, copy),
        Write::AssignTopology(admission) => {
            let reservation = workload.reservation.as_mut()?;
            let admits = reservation.awaits_topology();
            assign_topology(rt, reservation, id, admission);
            if admits {
                admit(rt, workload, id);
            }
        }
        Write::MarkUnhealthy(node) => {
            workload.reservation.as_mut()?.unhealthy_node = Some(node);
            return Some(WatchEvent::NeedsSecondPass);
        }
        Write::ResetPodsReady if workload.admitted().is_some() => return None,
        Write::ResetPodsReady => workload.pods = PodsCondition::WaitForStart,
        Write::MarkHealthy => workload.reservation.as_mut()?.unhealthy_node = None,
        Write::SyncChecks => {
            add_checks(rt, store, id);
            return Some(checks_changed(&store.workloads[id]));
        }
        Write::Admit => admit(rt, workload, id),
        Write::MarkForDeactivation(cause) => workload.deactivation_target = Some(cause),
        Write::ResetRequeueCount => reset_requeue_state(rt, workload, id),
        Write::ClearRequeueAt => workload.requeue_at = None,
        Write::CancelReservation => release(rt, workload, id),
    }
    Some(WatchEvent::Updated)
}

fn checks_changed(workload: &Workload) -> WatchEvent {
    let awaits_topology = workload.reservation.as_ref().is_some_and(Reservation::awaits_topology);
    if awaits_topology { WatchEvent::NeedsSecondPass } else { WatchEvent::Updated }
}

#[inline(always)]
fn create(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) -> WatchEvent {
    let earlier = store.workloads.get(id);
    let replaces = earlier.and_then(Workload::replaces);
    store.workloads.insert(id, Workload::new(rt, id.job, earlier));
    if store.objects.has_checks {
        set_role(store, id);
    }
    if store.is_elastic(id) {
        make_slice(rt, store, id, replaces);
    }
    rt.emit(id, EventKind::Created);
    WatchEvent::Created
}

#[inline(always)]
fn retire(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId, how: EventKind) -> WatchEvent {
    workload.active = false;
    if workload.role == Role::Copy {
        // Copies come and go without end for a job that cannot start. The Job of a finished copy stays until the
        // manager deletes it.
        let is_deleted = matches!(how, EventKind::Deleted);
        rt.emit(id, how);
        is_deleted.then(|| rt.command(ClusterCommand::Forget(id.job)));
        return WatchEvent::Gone;
    }
    rt.progress();
    rt.emit(id, how);
    rt.command(ClusterCommand::Forget(id.job));
    WatchEvent::Gone
}
