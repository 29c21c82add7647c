//! The control plane's reactions, and how long each takes.

use super::{Dist, Duration, JobId, WorkerId, worded};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latency {
    pub controller: Dist,
    pub scheduler: Dist,
    pub cycle: Dist,
    pub pod_placement: Dist,
    pub pod_removal: Dist,
    pub job_status: Dist,
    pub requeue_batch: Dist,
    pub sync_workers: Dist,
    pub worker_request: Dist,
    /// Zero unless `explore` draws it.
    pub reset_pods_ready: Dist,
}

impl Latency {
    pub const NONE: Latency = Latency {
        controller: Dist::ZERO,
        scheduler: Dist::ZERO,
        cycle: Dist::ZERO,
        pod_placement: Dist::ZERO,
        pod_removal: Dist::ZERO,
        job_status: Dist::ZERO,
        requeue_batch: Dist::ZERO,
        sync_workers: Dist::ZERO,
        worker_request: Dist::ZERO,
        reset_pods_ready: Dist::ZERO,
    };

    pub fn of(&self, reaction: Reaction) -> Dist {
        match reaction {
            Reaction::Scheduler => self.scheduler,
            Reaction::Cycle => self.cycle,
            Reaction::ResetPodsReady => self.reset_pods_ready,
            Reaction::SyncWorkers => self.sync_workers,
            Reaction::WorkerRequest => self.worker_request,
            Reaction::PodPlacement => self.pod_placement,
            Reaction::PodRemoval => self.pod_removal,
            Reaction::JobStatus => self.job_status,
            _ if reaction.is_batch() => self.requeue_batch,
            // The measured `podPlacement` and `jobStatus` latencies already include these reactions.
            Reaction::StartJob | Reaction::UpdatePodsReady | Reaction::ReclaimPods | Reaction::Finish => Dist::ZERO,
            _ => self.controller,
        }
    }
}

/// The latencies that best fit the recordings of real Kueue.
impl Default for Latency {
    fn default() -> Self {
        Latency {
            controller: Dist::Fixed(Duration(50)),
            scheduler: Dist::Fixed(Duration(50)),
            cycle: Dist::ZERO,
            pod_placement: Dist::Fixed(Duration(100)),
            pod_removal: Dist::Fixed(Duration(100)),
            job_status: Dist::Fixed(Duration::SECOND),
            requeue_batch: Dist::Fixed(Duration::SECOND),
            worker_request: Dist::Fixed(Duration(100)),
            sync_workers: Dist::Fixed(Duration(30)),
            reset_pods_ready: Dist::ZERO,
        }
    }
}

worded! {
    /// One step that some part of the control plane takes after a delay.
    Reaction {
        CreateWorkload = "createWorkload",
        DeleteWorkload = "deleteWorkload",
        ApplyObject = "applyObject",
        SyncChecks = "syncChecks",
        Provision = "provision",
        Admit = "admit",
        Evict = "evict",
        MarkForDeactivation = "markForDeactivation",
        Deactivate = "deactivate",
        ResetRequeueCount = "resetRequeueCount",
        ClearRequeueAt = "clearRequeueAt",
        Requeue = "requeue",
        CancelReservation = "cancelReservation",
        StartJob = "startJob",
        SuspendJob = "suspendJob",
        ReleaseQuota = "releaseQuota",
        UpdatePodsReady = "updatePodsReady",
        ResetPodsReady = "resetPodsReady",
        ReclaimPods = "reclaimPods",
        Finish = "finish",
        Scheduler = "scheduler",
        Cycle = "cycle",
        SyncNode = "syncNode",
        PodPlacement = "podPlacement",
        PodRemoval = "podRemoval",
        JobStatus = "jobStatus",
        RequeueBatch = "requeueBatch",
        UngatePods = "ungatePods",
        NodeBatch = "nodeBatch",
        ResizeWorkload = "resizeWorkload",
        FinishSlice = "finishSlice",
        SyncWorkers = "syncWorkers",
        WorkerRequest = "workerRequest",
        WorkerBatch = "workerBatch",
    }
}

impl Reaction {
    /// Whether the reaction is Kueue's batch period, a timer that is the same for all of them.
    pub fn is_batch(self) -> bool {
        use Reaction::*;
        matches!(self, RequeueBatch | UngatePods | NodeBatch | WorkerBatch)
    }

    /// Whether the reaction never belongs to one workload. `podPlacement` is not cluster-wide: it belongs to a workload
    /// after an admission, though not when room appears on a node.
    pub fn is_cluster_wide(self) -> bool {
        use Reaction::*;
        matches!(self, Scheduler | Cycle | RequeueBatch | NodeBatch | SyncNode | ApplyObject)
    }
}

/// Sets how long a reaction takes. If several delays match, the first listed applies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delay {
    /// If this and `occurrence` are both `None`, the delay also matches the reactions of every workload.
    pub workload: Option<JobId>,
    pub reaction: Reaction,
    /// Counted from 1; `None` is every time.
    pub occurrence: Option<u32>,
    /// `NEVER` means that the reaction never happens.
    pub takes: Duration,
    /// The worker whose reaction it is.
    pub cluster: Option<WorkerId>,
}
