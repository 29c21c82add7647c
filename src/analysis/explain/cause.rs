//! The causes to which a workload's time is charged, in a run and in a forecast.

use crate::model::{BlockingLimits, FlavorId, FlavorResource, JobId, ResourceId, TopologyFailure};

/// What a workload's time is spent on. To blame a workload is to name it as responsible for the wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Quota(FlavorResource),
    /// The cohort tree has the quota, but a `borrowingLimit` or `lendingLimit` keeps the queue from using that quota.
    Limit(FlavorResource, BlockingLimits),
    TooLarge(FlavorResource),
    NoFlavor(ResourceId),
    /// The pods do not fit the flavor's topology. In a `CauseTime` a shortfall's `room` is zero, since it varies over
    /// time.
    Topology(FlavorId, TopologyFailure),
    WrongNamespace,
    /// Blames the head of the workload's StrictFIFO queue.
    BehindHead,
    /// Blames the head of the workload's BestEffortFIFO queue, which stays the head while it preempts.
    BehindPreemptor,
    /// Blames the head of the workload's BestEffortFIFO queue, which stays the head while it has flavors left to try.
    BehindFlavorSearch,
    /// Another queue's head took the quota or the victims in the same scheduling cycle.
    Skipped,
    /// The head of the workload's queue was skipped, and so stays the head.
    BehindSkipped,
    /// The workload waits for its preemption victims to leave. Blames the first victim.
    Victims,
    /// `blockAdmission` holds up admissions. Blames the workload that is not ready.
    BlockAdmission,
    /// Blames the preemptor. Lasts while the workload lacks the quota that the preemptor took.
    Preempted,
    QueueClosed,
    KueueDown,
    Backoff,
    Checks,
    /// A ProvisioningRequest is open.
    Request,
    /// The backoff after a ProvisioningRequest has failed.
    RequestRetry,
    /// Nodes are booting, for the workload's ProvisioningRequest or for its pods.
    Boot,
    NoNode,
    /// Some pod has no node, while this flavor is out of stock.
    Stockout(FlavorId),
    Starting,
    Running,
    /// Running, on work that was later thrown away.
    WorkLost,
    Recovering,
    Deactivated,
    NotRequeued,
    /// The workload has the annotation `kueue.x-k8s.io/admission-gated-by`.
    Gated,
    /// The workload's job is on hold, as a StatefulSet that is scaled to zero is.
    OnHold,
    /// The workload's pod group lacks pods, and Kueue does not queue the workload until they are replaced.
    ReplacementPods,
    /// Kueue cannot work out the quota of the workload's devices, and so does not queue it.
    ClaimFault,
    /// The workload is evicted, and has not released its quota yet.
    Leaving,
    /// One of Kueue's API requests waits for the client's rate limiter.
    RateLimit,
    /// Scheduling cycles take time, and admit at most one workload of a ClusterQueue each.
    Cycles,
    /// The job has the manager's quota, and no worker has admitted it.
    Workers,
    /// The job is admitted on the manager, which has not seen its pods ready on the worker.
    StartingOnWorker,
    /// A worker's copy would preempt, and the manager has not let it.
    PreemptionGate,
    /// A worker's copy is admitted, and the manager has yet to pick a worker.
    NotPicked,
    /// The worker has no copy of the job.
    NotAsked,
    /// Kueue's own reaction times.
    ControlPlane,
}

impl Cause {
    /// The name for programs, which stays the same from release to release.
    pub fn code(self) -> &'static str {
        match self {
            Cause::Quota(..) => "quota",
            Cause::Limit(..) => "quota-limit",
            Cause::TooLarge(..) => "too-large",
            Cause::NoFlavor(..) => "no-flavor",
            Cause::Topology(..) => "topology",
            Cause::WrongNamespace => "wrong-namespace",
            Cause::BehindHead => "behind-head",
            Cause::BehindPreemptor => "behind-preemptor",
            Cause::BehindFlavorSearch => "behind-flavor-search",
            Cause::Skipped => "skipped",
            Cause::BehindSkipped => "behind-skipped",
            Cause::Victims => "victims",
            Cause::BlockAdmission => "block-admission",
            Cause::Preempted => "preempted",
            Cause::QueueClosed => "queue-closed",
            Cause::KueueDown => "kueue-down",
            Cause::Backoff => "backoff",
            Cause::Checks => "admission-checks",
            Cause::Request => "provisioning-request",
            Cause::RequestRetry => "provisioning-retry",
            Cause::Boot => "boot",
            Cause::NoNode => "no-node",
            Cause::Stockout(..) => "stockout",
            Cause::Starting => "starting",
            Cause::Running => "running",
            Cause::WorkLost => "work-lost",
            Cause::Recovering => "recovering",
            Cause::Deactivated => "deactivated",
            Cause::NotRequeued => "not-requeued",
            Cause::Gated => "gated",
            Cause::OnHold => "on-hold",
            Cause::ReplacementPods => "replacement-pods",
            Cause::ClaimFault => "claim-fault",
            Cause::Leaving => "leaving",
            Cause::RateLimit => "rate-limit",
            Cause::Cycles => "cycles",
            Cause::Workers => "workers",
            Cause::StartingOnWorker => "starting-on-worker",
            Cause::PreemptionGate => "preemption-gate",
            Cause::NotPicked => "not-picked",
            Cause::NotAsked => "not-asked",
            Cause::ControlPlane => "control-plane",
        }
    }
}

/// A cause, and the workload that is responsible, if any.
pub type BlamedCause = (Cause, Option<JobId>);
