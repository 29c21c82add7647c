//! One Workload's spec and status, and the rules that read them (`pkg/workload/workload.go`).

use std::sync::Arc;

pub use crate::model::PodsCondition;
use crate::model::{
    Admission, BehaviourId, CheckId, CheckState, Completion, Deactivation, Duration, Eviction, Hold, JobId,
    LocalQueueId, NodeId, PodCounts, RequestState, RequeuingTimestamp, Role, Settings, ShapeId, Time, Uid, WorkloadId,
};
use crate::runtime::KueueRuntime;

/// Times in the status are whole seconds, as Kueue stores them.
pub struct Workload {
    pub uid: Uid,
    pub created: Time,
    pub active: bool,
    /// What keeps the Workload out of its queue, if anything. Never cleared.
    pub hold: Option<Hold>,
    pub queue: LocalQueueId,
    /// The current pod sets and priority. A new priority, or reclaimed pods, give the Workload another shape.
    pub shape: ShapeId,
    pub first_shape: ShapeId,
    pub behaviour: BehaviourId,
    pub reservation: Option<Reservation>,
    /// The Evicted condition, which lasts until the next reservation.
    pub evicted: Option<Evicted>,
    /// The reason of a Requeued condition that is false.
    pub requeued_false_reason: Option<Eviction>,
    pub deactivation_target: Option<Deactivation>,
    pub pods: PodsCondition,
    pub requeue_count: u32,
    pub requeue_at: Option<Time>,
    /// What is left of `maximumExecutionTimeSeconds` before this admission.
    pub execution_time_left: Duration,
    /// Whether the workload controller has synced the admission checks yet.
    pub checks_added: bool,
    pub provisioning: Vec<Provisioning>,
    /// When the Workload last came back to its queue.
    pub requeued: Time,
    pub job: JobStatus,
    /// By pod set. Ends at the last pod set that has reclaimable pods.
    pub reclaimable: Vec<Reclaimable>,
    /// Set if the job is elastic.
    pub slice: Option<Box<Slice>>,
    pub role: Role,
    pub gate: PreemptionGate,

    // The simulation's own counts, which run on across resubmissions.
    pub reservations: u32,
    pub submissions: u32,
    /// How many ProvisioningRequests each check has made.
    pub requests_made: Vec<(CheckId, u32)>,
    /// When the owner submits the deactivated workload again, or `NEVER`.
    pub resubmit_at: Time,
    /// Whether the job has been deactivated before, so that only the first deactivation counts as progress of the run.
    pub has_had_outcome: bool,
}

/// MultiKueue's gate on a copy. While it is closed, the copy preempts nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreemptionGate {
    None,
    Closed,
    Open,
}

/// What makes a Workload one of an elastic job's slices. Both links name Workloads that exist.
pub struct Slice {
    /// The counts in the Workload's spec, reclaimable pods included.
    pub counts: PodCounts,
    pub replaces: Option<WorkloadId>,
    pub replaced_by: Option<WorkloadId>,
}

pub struct Reservation {
    pub admission: Arc<Admission>,
    pub since: Time,
    pub admitted: Option<Time>,
    pub checks: Vec<(CheckId, CheckState)>,
    pub job_started: bool,
    /// A node of the topology assignment that is gone and not yet replaced.
    pub unhealthy_node: Option<NodeId>,
}

impl Reservation {
    pub fn are_checks_ready(&self) -> bool {
        self.checks.iter().all(|&(_, state)| state == CheckState::Ready)
    }

    /// Whether the reservation needs only its delayed topology assignment to be admitted.
    pub fn awaits_topology(&self) -> bool {
        !self.admission.delayed.is_empty() && self.are_checks_ready()
    }
}

/// A check that has made a ProvisioningRequest.
pub struct Provisioning {
    pub check: CheckId,
    /// The check's `lastTransitionTime`.
    pub pending_since: Time,
    pub retries: u32,
    /// `None` between an eviction and the next request.
    pub request: Option<RequestState>,
}

#[derive(Clone, Copy)]
pub struct Evicted {
    pub reason: Eviction,
    /// The time as the status stores it.
    pub stamp: Time,
    /// The time without rounding.
    pub exactly: Time,
}

/// The Job's own spec and status.
#[derive(Clone, Copy, Default)]
pub struct JobStatus {
    /// A copy has no Job until it wins.
    pub is_missing: bool,
    pub starts: u32,
    pub running: bool,
    pub has_active_pods: bool,
    pub all_ready: bool,
    /// The PodsScheduled condition of this admission: `None` until a pod exists, and true for good once all pods have
    /// had nodes. Kept only under an `unscheduledTimeout`.
    pub all_scheduled: Option<bool>,
    pub finished: Option<Completion>,
}

/// The pods of a set that will not be needed again.
#[derive(Clone, Copy, Default)]
pub struct Reclaimable {
    /// The count in the Job's status.
    pub reported: u32,
    /// The count that has been copied to the Workload's status.
    pub counted: u32,
}

impl Workload {
    /// `earlier` is the Workload that a resubmission replaces.
    #[inline(always)]
    pub fn new(rt: &KueueRuntime, workload: JobId, earlier: Option<&Workload>) -> Workload {
        let spec = rt.job(workload);
        let submissions = earlier.map_or(0, |earlier| earlier.submissions);
        Workload {
            uid: rt.uid(workload, submissions),
            created: rt.second(),
            active: true,
            hold: rt.has_claim_fault(spec).then_some(Hold::ClaimFault),
            queue: spec.queue,
            shape: spec.shape,
            first_shape: spec.shape,
            behaviour: spec.behaviour,
            reclaimable: Vec::new(),
            slice: None,
            role: Role::Local,
            gate: PreemptionGate::None,
            reservation: None,
            evicted: None,
            requeued_false_reason: None,
            deactivation_target: None,
            pods: PodsCondition::WaitForStart,
            requeue_count: 0,
            requeue_at: None,
            execution_time_left: rt.max_execution_time(workload),
            checks_added: false,
            provisioning: Vec::new(),
            requeued: rt.now(),
            job: JobStatus { starts: earlier.map_or(0, |earlier| earlier.job.starts), ..JobStatus::default() },
            reservations: earlier.map_or(0, |earlier| earlier.reservations),
            submissions: submissions + 1,
            requests_made: earlier.map_or_else(Vec::new, |earlier| earlier.requests_made.clone()),
            resubmit_at: Time::NEVER,
            has_had_outcome: earlier.is_some(),
        }
    }

    /// The older slice whose place this Workload takes.
    pub fn replaces(&self) -> Option<WorkloadId> {
        self.slice.as_ref()?.replaces
    }

    pub fn admitted(&self) -> Option<Time> {
        self.reservation.as_ref()?.admitted
    }

    /// Whether the Workload holds its `number`th reservation and is not evicted.
    pub fn holds_reservation(&self, number: u32) -> bool {
        self.reservation.is_some() && self.evicted.is_none() && self.reservations == number
    }

    /// Whether the Workload holds its `number`th reservation, evicted or not.
    pub fn has_reservation(&self, number: u32) -> bool {
        self.reservation.is_some() && self.reservations == number
    }

    pub fn is_pending(&self) -> bool {
        self.active && self.reservation.is_none() && self.hold.is_none()
    }

    /// Whether backoff or a false Requeued condition keeps the Workload off the heap.
    pub fn is_backing_off(&self, now: Time) -> bool {
        self.requeued_false_reason.is_some() || self.requeue_at.is_some_and(|at| at > now)
    }

    pub fn is_evicted_by_deactivation(&self) -> bool {
        self.evicted.is_some_and(|evicted| evicted.reason.is_deactivation())
    }

    /// The timestamp that orders the Workload in its queue.
    pub fn queue_time(&self, settings: &Settings) -> Time {
        let by_eviction = || settings.pods_ready.is_none_or(|rules| rules.timestamp == RequeuingTimestamp::Eviction);
        match self.evicted {
            Some(Evicted { reason: Eviction::AdmissionCheck, stamp, .. }) => stamp,
            Some(Evicted { reason: Eviction::PodsReadyTimeout, stamp, .. }) if by_eviction() => stamp,
            _ => self.created,
        }
    }
}
