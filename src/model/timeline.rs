//! The events that make up a run's timeline: what happened to which workload, and when.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Amount, AsStr, CheckId, CheckState, ClusterQueueId, FlavorId, FlavorResource, JobId, Time, TopologyAssignment,
    worded,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub time: Time,
    pub workload: JobId,
    /// Which of an elastic job's Workloads the event is of, from 1. It is 0 for any other job.
    pub slice: u32,
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// Emitted again when the owner resubmits a deactivated workload.
    Created,
    QuotaReserved(Arc<Admission>),
    /// Emitted again when a lost node is replaced.
    TopologyAssigned(Arc<Admission>),
    CheckAnswered(CheckId, CheckState),
    Admitted,
    /// Admitted is taken back and the quota stays reserved (quirk `admitBeforeChecksSync`).
    AdmissionRevoked,
    PodsReady(Readiness),
    PodsNotReady,
    /// A total of `pods` pods need no more quota. `shrunk` is set if the reservation gives quota back.
    PodsReclaimed {
        pods: u32,
        shrunk: Option<Arc<AdmissionChange>>,
    },
    /// An elastic job's Workload is changed in place to `pods` pods. `change` is set if its reservation changes too.
    Resized {
        pods: u32,
        change: Option<Arc<AdmissionChange>>,
    },
    /// A slice of an elastic job is finished, and the job goes on.
    SliceReplaced,
    /// `requeue_count` is set after a timeout, `by` after a preemption.
    Evicted {
        reason: Eviction,
        requeue_count: Option<u32>,
        by: Option<JobId>,
    },
    /// Finished, Deleted and Deactivated free the quota at once; of those, only Deactivated is followed by this event.
    QuotaReleased,
    Requeued(Requeue),
    /// `could_have_started` is true if some later admission could have started the workload.
    Deactivated {
        cause: Deactivation,
        could_have_started: bool,
    },
    Reactivated,
    Deleted,
    Finished(Completion),
    /// Sent only to a sink that asks for steps. `requeue_count` is the one that the step saw or wrote.
    Step {
        step: Step,
        requeue_count: u32,
    },
}

/// The quota that a reservation holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Admission {
    pub cluster_queue: ClusterQueueId,
    /// One per pod set of the shape.
    pub pod_sets: SmallVec<[PodSetAdmission; 1]>,
    /// The quota used, summed over the pod sets.
    pub usage: SmallVec<[(FlavorResource, Amount); 3]>,
    pub borrowing: bool,
    /// One per pod set that topology-aware scheduling places.
    pub topology: Vec<TopologyAssignment>,
    /// The pod sets that a second pass will place, once a ProvisioningRequest has brought their nodes.
    pub delayed: Vec<(usize, FlavorId)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodSetAdmission {
    pub pods: u32,
    pub flavors: SmallVec<[FlavorResource; 3]>,
}

/// No pods and no quota.
impl Default for Admission {
    fn default() -> Admission {
        let (pod_sets, usage, topology, delayed) = Default::default();
        Admission { cluster_queue: ClusterQueueId(0), pod_sets, usage, topology, delayed, borrowing: false }
    }
}

impl Admission {
    pub fn pods(&self) -> u32 {
        self.pod_sets.iter().map(|set| set.pods).sum()
    }

    pub fn usage_of(&self, key: FlavorResource) -> Amount {
        amount_of(&self.usage, key)
    }
}

/// Zero if `usage` does not list `key`.
#[inline]
pub(crate) fn amount_of(usage: &[(FlavorResource, Amount)], key: FlavorResource) -> Amount {
    usage.iter().find(|(each, _)| *each == key).map_or(Amount::ZERO, |&(_, amount)| amount)
}

/// A reservation before and after its number of pods changed.
#[derive(Clone, Debug, PartialEq)]
pub struct AdmissionChange {
    pub from: Arc<Admission>,
    pub to: Arc<Admission>,
}

/// How a Job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    Succeeded,
    BackoffLimitExceeded,
    DeadlineExceeded,
}

worded! {
    Readiness { Started = "Started", Recovered = "Recovered" }
}

worded! {
    Eviction {
        PodsReadyTimeout = "PodsReadyTimeout",
        AdmissionCheck = "AdmissionCheck",
        Deactivated = "Deactivated",
        DeactivatedByLimit = "DeactivatedDueToRequeuingLimitExceeded",
        DeactivatedByExecutionTime = "DeactivatedDueToMaximumExecutionTimeExceeded",
        DeactivatedByCheck = "DeactivatedDueToAdmissionCheck",
        DeactivatedByManager = "DeactivatedDueToEvictedOnManagerCluster",
        ClusterQueueStopped = "ClusterQueueStopped",
        LocalQueueStopped = "LocalQueueStopped",
        InClusterQueue = "Preempted/InClusterQueue",
        InCohortReclamation = "Preempted/InCohortReclamation",
        InCohortReclaimWhileBorrowing = "Preempted/InCohortReclaimWhileBorrowing",
        InCohortFairSharing = "Preempted/InCohortFairSharing",
        NodeFailures = "NodeFailures",
    }
}

impl Eviction {
    pub fn is_deactivation(self) -> bool {
        use Eviction::*;
        matches!(
            self,
            Deactivated | DeactivatedByLimit | DeactivatedByExecutionTime | DeactivatedByCheck | DeactivatedByManager
        )
    }

    pub fn is_preemption(self) -> bool {
        use Eviction::*;
        matches!(self, InClusterQueue | InCohortReclamation | InCohortReclaimWhileBorrowing | InCohortFairSharing)
    }
}

worded! {
    Requeue {
        BackoffFinished = "BackoffFinished",
        Preempted = "Preempted",
        Reactivated = "Reactivated",
        ClusterQueueRestarted = "ClusterQueueRestarted",
        LocalQueueRestarted = "LocalQueueRestarted",
        NodeFailures = "NodeFailures",
    }
}

worded! {
    Deactivation {
        User = "User",
        RequeuingLimitExceeded = "RequeuingLimitExceeded",
        MaximumExecutionTimeExceeded = "MaximumExecutionTimeExceeded",
        AdmissionCheck = "AdmissionCheck",
        EvictedOnManager = "EvictedOnManagerCluster",
    }
}

/// An internal step of Kueue's controllers. Steps show the order of events in a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Queued,
    Popped,
    StatusWritten,
    ChecksAdded,
    CountReset,
    JobStarted,
    JobSuspended,
}

worded! {
    /// The `event` column.
    EventName {
        Created = "Created",
        QuotaReserved = "QuotaReserved",
        TopologyAssigned = "TopologyAssigned",
        CheckAnswered = "CheckAnswered",
        Admitted = "Admitted",
        AdmissionRevoked = "AdmissionRevoked",
        PodsReady = "PodsReady",
        PodsNotReady = "PodsNotReady",
        PodsReclaimed = "PodsReclaimed",
        Resized = "Resized",
        Evicted = "Evicted",
        QuotaReleased = "QuotaReleased",
        Requeued = "Requeued",
        Deactivated = "Deactivated",
        Reactivated = "Reactivated",
        Deleted = "Deleted",
        Finished = "Finished",
        Queued = "Queued",
        Popped = "Popped",
        StatusWritten = "StatusWritten",
        ChecksAdded = "ChecksAdded",
        CountReset = "CountReset",
        JobStarted = "JobStarted",
        JobSuspended = "JobSuspended",
    }
}

impl EventName {
    pub fn is_step(self) -> bool {
        self >= EventName::Queued
    }

    /// Every word that the `reason` column can hold for this event.
    pub fn reasons(self) -> Vec<&'static str> {
        fn words<W: AsStr>() -> Vec<&'static str> {
            W::ALL.iter().map(|each| each.word()).collect()
        }
        match self {
            EventName::CheckAnswered => words::<CheckState>(),
            EventName::PodsReady => words::<Readiness>(),
            EventName::Evicted => words::<Eviction>(),
            EventName::Requeued => words::<Requeue>(),
            EventName::Deactivated => words::<Deactivation>(),
            EventName::Finished => vec!["Succeeded", "Failed", SLICE_REPLACED],
            _ => Vec::new(),
        }
    }
}

/// The reason of a `Finished` that ends a slice and not its job.
pub const SLICE_REPLACED: &str = "WorkloadSliceReplaced";

impl EventKind {
    /// How the event changes a reservation that goes on.
    #[inline(always)]
    pub fn admission_change(&self) -> Option<&AdmissionChange> {
        match self {
            EventKind::PodsReclaimed { shrunk: change, .. } | EventKind::Resized { change, .. } => change.as_deref(),
            _ => None,
        }
    }

    pub fn name(&self) -> EventName {
        match self {
            EventKind::Created => EventName::Created,
            EventKind::QuotaReserved(_) => EventName::QuotaReserved,
            EventKind::TopologyAssigned(_) => EventName::TopologyAssigned,
            EventKind::CheckAnswered(..) => EventName::CheckAnswered,
            EventKind::Admitted => EventName::Admitted,
            EventKind::AdmissionRevoked => EventName::AdmissionRevoked,
            EventKind::PodsReady(_) => EventName::PodsReady,
            EventKind::PodsNotReady => EventName::PodsNotReady,
            EventKind::PodsReclaimed { .. } => EventName::PodsReclaimed,
            EventKind::Evicted { .. } => EventName::Evicted,
            EventKind::QuotaReleased => EventName::QuotaReleased,
            EventKind::Requeued(_) => EventName::Requeued,
            EventKind::Deactivated { .. } => EventName::Deactivated,
            EventKind::Reactivated => EventName::Reactivated,
            EventKind::Deleted => EventName::Deleted,
            EventKind::Resized { .. } => EventName::Resized,
            EventKind::Finished(_) | EventKind::SliceReplaced => EventName::Finished,
            EventKind::Step { step, .. } => match step {
                Step::Queued => EventName::Queued,
                Step::Popped => EventName::Popped,
                Step::StatusWritten => EventName::StatusWritten,
                Step::ChecksAdded => EventName::ChecksAdded,
                Step::CountReset => EventName::CountReset,
                Step::JobStarted => EventName::JobStarted,
                Step::JobSuspended => EventName::JobSuspended,
            },
        }
    }

    /// The `reason` column; empty for an event that has none.
    pub fn reason(&self) -> &'static str {
        match *self {
            EventKind::CheckAnswered(_, state) => state.word(),
            EventKind::PodsReady(readiness) => readiness.word(),
            EventKind::Evicted { reason, .. } => reason.word(),
            EventKind::Requeued(reason) => reason.word(),
            EventKind::Deactivated { cause, .. } => cause.word(),
            EventKind::Finished(Completion::Succeeded) => "Succeeded",
            EventKind::Finished(_) => "Failed",
            EventKind::SliceReplaced => SLICE_REPLACED,
            _ => "",
        }
    }

    /// Whether the event is a `waitForPodsReady` timeout, including the last timeout, which deactivates the workload.
    pub fn is_timeout(&self) -> bool {
        matches!(
            self,
            EventKind::Evicted { reason: Eviction::PodsReadyTimeout, .. }
                | EventKind::Deactivated { cause: Deactivation::RequeuingLimitExceeded, .. }
        )
    }

    /// The `pods` column.
    pub fn pods(&self) -> Option<u32> {
        match self {
            EventKind::QuotaReserved(admission) => Some(admission.pods()),
            EventKind::PodsReclaimed { pods, .. } | EventKind::Resized { pods, .. } => Some(*pods),
            _ => None,
        }
    }

    /// The `requeue_count` column.
    pub fn requeue_count(&self) -> Option<u32> {
        match *self {
            EventKind::Evicted { requeue_count, .. } => requeue_count,
            EventKind::Step { requeue_count, .. } => Some(requeue_count),
            _ => None,
        }
    }
}
