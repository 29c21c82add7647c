//! The state of a cluster at one instant, from which a run can resume. Times count from that instant.

use std::sync::Arc;

use super::{
    Admission, CheckId, CheckState, Deactivation, Duration, Eviction, Id, JobId, LocalQueueId, NodeId, PodCounts, Time,
    WorkerId,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterState {
    /// The workloads that exist and have not finished, by id.
    pub workloads: Vec<(JobId, WorkloadState)>,
    pub usage: Vec<LocalUsage>,
    /// How long the run that was cut had lasted, so that random draws keyed by time continue as they would have.
    pub ran_before: Duration,
    /// In a fleet, the state of each worker.
    pub workers: Vec<ClusterState>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkloadState {
    pub created: Time,
    pub inactive: bool,
    pub hold: Option<Hold>,
    pub holding: Option<Holding>,
    /// The Evicted condition.
    pub evicted: Option<(Eviction, Time)>,
    /// The reason of a Requeued condition that is false.
    pub requeued_false_reason: Option<Eviction>,
    pub deactivation_target: Option<Deactivation>,
    pub requeue_count: u32,
    pub requeue_at: Option<Time>,
    pub retries: Vec<CheckRetries>,
    /// What earlier admissions have used of `maximumExecutionTimeSeconds`.
    pub executed: Duration,
    /// By pod set, the pods that have succeeded and take no quota. `Holding::admission` is without them.
    pub reclaimed: Vec<u32>,
    /// How many quota reservations the workload has had. This count and `starts` include the current attempt.
    pub reservations: u32,
    pub starts: u32,
    /// For a slice of an elastic job, the counts in its spec.
    pub slice_counts: Option<PodCounts>,
    /// The slice whose place this one waits to take. A cluster's state has a job for each slice.
    pub replaces: Option<JobId>,
    /// The work done since the last start, plus what checkpoints kept from earlier starts.
    pub work_done: Duration,
    pub role: Role,
    /// Whether the Workload is a copy that has not won, and so has no Job.
    pub lacks_job: bool,
    /// Whether the Workload is a copy that may not preempt until the manager lets it.
    pub is_gated: bool,
    /// On the manager, the worker that has won the job: `status.clusterName`.
    pub worker: Option<WorkerId>,
}

/// A Workload's part in MultiKueue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// The Workload's pods run on its own cluster.
    #[default]
    Local,
    /// The manager's Workload of a job that runs on a worker. Its Job has no pods, and gets its status from there.
    Dispatched,
    /// A worker's copy of the manager's Workload.
    Copy,
}

/// Why Kueue leaves an active Workload out of its queue (`IsAdmissible`). Kueue never lifts a hold by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "the variants are Kueue's own words")]
pub enum Hold {
    AdmissionGated,
    OnHold,
    WaitingForReplacementPods,
    /// See `Shape::claim_fault`.
    ClaimFault,
}

/// A workload's quota reservation, and the pods that use the quota.
#[derive(Clone, Debug, PartialEq)]
pub struct Holding {
    pub admission: Arc<Admission>,
    pub since: Time,
    pub admitted: Option<Time>,
    pub checks: Vec<(CheckId, CheckState)>,
    pub pods: PodsCondition,
    /// Whether the PodsScheduled condition has become true since the admission.
    pub was_scheduled: bool,
    /// Each placed pod's set and node, where that is known. A node that the scenario lacks is `None`.
    pub nodes: Option<Vec<(u32, Option<NodeId>)>>,
    /// When the placed pods will be ready. No Kubernetes object records this.
    pub ready_at: Time,
    /// The workload's order among those whose pods were created in the same second, if known. No Kubernetes object
    /// records this.
    pub turn: Option<u64>,
}

/// What a check's status remembers of its ProvisioningRequests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CheckRetries {
    pub check: CheckId,
    pub retries: u32,
    pub pending_since: Time,
}

/// The PodsReady condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodsCondition {
    WaitForStart,
    Ready,
    WaitForRecovery { since: Time },
}

/// What admission fair sharing has counted against a LocalQueue, as a weighted sum over the resources.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalUsage {
    pub queue: LocalQueueId,
    pub consumed: f64,
    pub sampled: Time,
}

impl ClusterState {
    /// The state of a worker or, for `None`, this one.
    pub fn cluster(&self, worker: Option<WorkerId>) -> &ClusterState {
        worker.map_or(self, |worker| &self.workers[worker.index()])
    }

    pub fn cluster_mut(&mut self, worker: Option<WorkerId>) -> &mut ClusterState {
        match worker {
            Some(worker) => &mut self.workers[worker.index()],
            None => self,
        }
    }

    pub fn of(&self, job: JobId) -> Option<&WorkloadState> {
        self.position(job).map(|at| &self.workloads[at].1)
    }

    pub fn of_mut(&mut self, job: JobId) -> Option<&mut WorkloadState> {
        self.position(job).map(|at| &mut self.workloads[at].1)
    }

    fn position(&self, job: JobId) -> Option<usize> {
        self.workloads.binary_search_by_key(&job, |&(id, _)| id).ok()
    }

    /// The Workload that each job's owner submitted, on whichever cluster that was.
    pub fn originals(&self) -> impl Iterator<Item = &(JobId, WorkloadState)> {
        let all = [self].into_iter().chain(&self.workers).flat_map(|cluster| &cluster.workloads);
        all.filter(|(_, state)| state.role != Role::Copy)
    }
}

impl WorkloadState {
    /// The workload's reservation, if the workload is admitted and so has pods.
    pub fn admitted(&self) -> Option<&Holding> {
        self.holding.as_ref().filter(|holding| holding.admitted.is_some())
    }

    /// The workload's reservation, if the workload has pods on this cluster.
    pub fn with_pods(&self) -> Option<&Holding> {
        self.admitted().filter(|_| self.role != Role::Dispatched && !self.lacks_job)
    }

    /// Whether the workload is waiting out a requeue backoff, or will be once its eviction is over.
    pub fn is_backing_off(&self) -> bool {
        let leaving = self.holding.as_ref().and(self.evicted).map(|(reason, _)| reason);
        matches!(self.requeued_false_reason.or(leaving), Some(Eviction::PodsReadyTimeout | Eviction::AdmissionCheck))
            || self.requeue_at.is_some_and(|at| at > Time::ZERO)
    }

    pub fn is_running(&self) -> bool {
        !self.inactive
            && self.evicted.is_none()
            && self.admitted().is_some_and(|holding| holding.pods == PodsCondition::Ready)
    }
}
