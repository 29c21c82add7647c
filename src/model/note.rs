//! What a run reports besides its timeline, and the `Sink` trait that receives both.

use serde::{Deserialize, Serialize};

use super::{
    Amount, CheckId, ClusterQueueId, CohortId, Delay, Duration, Event, FlavorId, FlavorResource, JobId, Names,
    NodeChange, NodeId, RequestState, ResourceId, Resources, ShapeId, Shortfall, Time, TopologyFailure, WorkerId,
    worded,
};

/// Receives a run's events and notes as they happen. A sink never changes the run.
pub trait Sink {
    /// Events come in time order.
    fn event(&mut self, event: &Event);

    #[inline]
    fn note(&mut self, _time: Time, _note: &Note) {}

    /// An event on a worker of a fleet, with the ids of that worker's scenario. `event` gets only the manager's.
    fn worker_event(&mut self, _worker: WorkerId, _event: &Event) {}

    fn worker_note(&mut self, _worker: WorkerId, _time: Time, _note: &Note) {}

    /// The optional detail that the sink wants. Called once, before the run.
    fn wants(&self) -> SinkOptions {
        SinkOptions::default()
    }
}

/// Detail that costs time, and so is sent only on request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SinkOptions {
    /// Whether to send `EventKind::Step`.
    pub steps: bool,
    pub decisions: Decisions,
    /// Whether to send `Note::Reacting`.
    pub reactions: bool,
}

/// Which heads get a `Note::Decided`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decisions {
    #[default]
    None,
    /// At least the heads that bear on why this workload waits.
    About(JobId),
    All,
}

impl Decisions {
    pub fn concern(self, workload: JobId) -> bool {
        self == Decisions::All || self == Decisions::About(workload)
    }

    fn or(self, other: Decisions) -> Decisions {
        match (self, other) {
            (Decisions::None, either) | (either, Decisions::None) => either,
            _ if self == other => self,
            _ => Decisions::All,
        }
    }
}

impl SinkOptions {
    /// The options that cover both `self` and `other`.
    pub fn or(self, other: SinkOptions) -> SinkOptions {
        SinkOptions {
            steps: self.steps || other.steps,
            decisions: self.decisions.or(other.decisions),
            reactions: self.reactions || other.reactions,
        }
    }
}

/// A pair of sinks. Both receive everything that either wants.
impl<A: Sink, B: Sink> Sink for (A, B) {
    #[inline]
    fn event(&mut self, event: &Event) {
        self.0.event(event);
        self.1.event(event);
    }

    #[inline]
    fn note(&mut self, time: Time, note: &Note) {
        self.0.note(time, note);
        self.1.note(time, note);
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.0.worker_event(worker, event);
        self.1.worker_event(worker, event);
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.0.worker_note(worker, time, note);
        self.1.worker_note(worker, time, note);
    }

    fn wants(&self) -> SinkOptions {
        self.0.wants().or(self.1.wants())
    }
}

/// A borrowed sink that may be absent.
impl<S: Sink> Sink for Option<&mut S> {
    #[inline]
    fn event(&mut self, event: &Event) {
        if let Some(sink) = self {
            sink.event(event);
        }
    }

    #[inline]
    fn note(&mut self, time: Time, note: &Note) {
        if let Some(sink) = self {
            sink.note(time, note);
        }
    }

    fn worker_event(&mut self, worker: WorkerId, event: &Event) {
        self.iter_mut().for_each(|sink| sink.worker_event(worker, event));
    }

    fn worker_note(&mut self, worker: WorkerId, time: Time, note: &Note) {
        self.iter_mut().for_each(|sink| sink.worker_note(worker, time, note));
    }

    fn wants(&self) -> SinkOptions {
        self.as_ref().map_or_else(SinkOptions::default, |sink| sink.wants())
    }
}

/// A fact about a run that analyses need and that is not an event of the timeline.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// `Scenario::events[index]` took effect.
    Acted {
        index: usize,
    },
    /// `placed` of an admitted workload's `pods` have a node. At admission, no pod has a node.
    Placed {
        workload: JobId,
        placed: u32,
        pods: u32,
    },
    /// The workload's ProvisioningRequest for this check is made, or has a new condition.
    Request {
        workload: JobId,
        check: CheckId,
        state: RequestState,
    },
    /// The nodes that the workload's pending pods or ProvisioningRequest wait for will all have booted by `until`.
    Booting {
        workload: JobId,
        until: Time,
    },
    /// A node changes state. Sent only if `Scenario::rents_nodes`, and then for the nodes of time zero too.
    Node {
        node: NodeId,
        change: NodeChange,
    },
    /// A pod of pod set `set` is bound to the node or leaves it. Sent only if `Scenario::rents_nodes`, and not for the
    /// pods that go with a lost node.
    Pod {
        workload: JobId,
        set: usize,
        node: NodeId,
        is_bound: bool,
    },
    /// Progress since the last checkpoint is thrown away. Comes before the quota is released,
    /// except after a deactivation.
    WorkLost {
        workload: JobId,
        lost: Duration,
    },
    /// A head has the quota, but its pods do not fit the topology. Sent once for each time that the head is queued.
    NoPlacement {
        head: JobId,
        flavor: FlavorId,
        shortfall: Shortfall,
    },
    /// From this time on, these resources are free on the nodes of the flavors in which a workload has the quota but no
    /// placement.
    Stranded(Resources),
    /// From this time on, these resources are free on the nodes that suit admitted pods which wait only because the
    /// free room is scattered over several nodes.
    StrandedForPods(Resources),
    /// Whether, from now on, the nodes together have enough free for a workload that finds no placement or no node.
    Scattered {
        workload: JobId,
        is_scattered: bool,
    },
    /// A pod of pod set `set` takes the node (`pods` is 1) or leaves the node (-1), for any reason. Sent with
    /// `Decisions::About`.
    NodeHeld {
        workload: JobId,
        set: usize,
        node: NodeId,
        /// Whether the pod was placed by a topology assignment.
        is_assigned: bool,
        pods: i32,
    },
    /// The scheduler's order puts `by` before `workload`, although `by` was created later or has a lower priority.
    /// Sent with `Decisions::About`.
    Overtaken {
        workload: JobId,
        by: JobId,
        reason: Precedence,
    },
    /// `pods` of the workload's pods have failed, and no new pod is created before `retry_at`.
    PodsFailed {
        workload: JobId,
        pods: u32,
        retry_at: Time,
    },
    /// kube-scheduler deletes a pod of `workload`, to give the node to a pod of `by`.
    PodPreempted {
        workload: JobId,
        by: JobId,
    },
    /// An API request about this workload waits for the rate limiter, until `GotToken`. Several requests can wait at
    /// once.
    AwaitsToken(JobId),
    GotToken(JobId),
    /// The scheduler waits for the rate limit until this time.
    SchedulerWaits(Time),
    /// A scheduling cycle that takes time has begun. At `until` it gives quota to the workloads of `admits`.
    Cycle {
        until: Time,
        admits: Vec<JobId>,
    },
    /// A pod of `workload` is deleted from the node because of a NoExecute taint, or is failed by Kueue because it
    /// waits for a tainted node.
    PodRepelled {
        workload: JobId,
        node: NodeId,
    },
    /// `blockAdmission` stops the scheduler at `head` until `waiting_for` is ready or gone. Sent again when the
    /// scheduler begins to wait for another workload.
    Blocked {
        head: JobId,
        waiting_for: JobId,
    },
    Unblocked,
    /// The workload is admitted after `shapes` shapes in its queue have failed since the last retry. Sent only for 100
    /// shapes or more.
    PassedOver {
        workload: JobId,
        shapes: u32,
    },
    /// The same preemptions keep repeating, so the simulator pauses the loop until something else changes.
    PreemptionLoop {
        preemptor: JobId,
        victims: Vec<JobId>,
        since: Time,
    },
    /// The workload can never start and keeps being retried within a minute, so the simulator pauses its retries.
    RetryLoop {
        workload: JobId,
        since: Time,
    },
    /// The scheduler did not admit a head. Under BestEffortFIFO a verdict that `fails` stands for
    /// every workload of that shape and queue until the next retry.
    Decided {
        head: JobId,
        cluster_queue: ClusterQueueId,
        verdict: Verdict,
    },
    /// The workload joins its queue as inadmissible, since a workload of the same shape has failed to fit. `verdict` is
    /// what the scheduler would decide.
    SetAside {
        workload: JobId,
        verdict: Verdict,
    },
    /// The workload has a new shape: its priority has changed, or some of its pods are not needed any more.
    Reshaped {
        workload: JobId,
        shape: ShapeId,
    },
    /// A reaction has begun. The `Delay` says which reaction, whose, and which occurrence.
    Reacting(Delay),
    /// The manager has picked the worker that runs the workload.
    Won {
        workload: JobId,
        worker: WorkerId,
    },
    /// The manager has lost the worker, or has it again.
    Connection {
        worker: WorkerId,
        is_up: bool,
    },
    /// The manager lets the worker's copy preempt.
    GateOpened {
        workload: JobId,
        worker: WorkerId,
    },
    /// The job gets a new Job while the manager cannot stop the one on `worker`. The new Job goes on from the work `kept`.
    LeftBehind {
        workload: JobId,
        worker: WorkerId,
        kept: Duration,
    },
    /// The manager's API server refuses the status of the worker's Job. Sent once for each reservation of the manager.
    StatusRefused {
        workload: JobId,
        worker: WorkerId,
    },
}

/// Why a head was not admitted.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// Too little quota is free for this resource, and preemption cannot free enough.
    NoQuota(FlavorResource),
    /// The head asks for more of this resource than its ClusterQueue could ever have.
    TooLarge(FlavorResource),
    /// The head's cohort tree has enough of this resource, but borrowing or lending limits keep the head's queue from
    /// using it.
    Limited(FlavorResource, BlockingLimits),
    /// The head's queue has no quota for the resource, or no flavor that suits the head's pods.
    NoFlavor(ResourceId),
    /// The head's pods do not fit this flavor's topology.
    Topology(FlavorId, TopologyFailure),
    /// The ClusterQueue's `namespaceSelector` does not match the head's namespace.
    WrongNamespace,
    /// The head waits for these victims to leave.
    Preempting(Vec<JobId>),
    /// An earlier head of the cycle, named if known, took this head's quota or victims. This head is tried again.
    Skipped(Option<JobId>),
    /// The head is a copy that would preempt, and the manager has not opened its preemption gate.
    Gated,
}

impl Verdict {
    /// Whether the head did not fit. Under BestEffortFIFO such a verdict holds for its whole shape in that queue.
    pub fn fails(&self) -> bool {
        !matches!(self, Verdict::WrongNamespace | Verdict::Preempting(_) | Verdict::Skipped(_) | Verdict::Gated)
    }
}

/// The limits that keep a workload from quota that its cohort tree has. At least one is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockingLimits {
    /// Whose `borrowingLimit` is in the way.
    pub borrowing: Option<QuotaOwner>,
    /// Whose `lendingLimit` keeps the most back, if such limits are in the way.
    pub lending: Option<QuotaOwner>,
    /// Lifting one `lendingLimit` would not be enough.
    pub has_more_lenders: bool,
    /// The least that the workload can be admitted with.
    pub need: Amount,
    /// The limits would keep the workload out even if nothing else were admitted.
    pub when_empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QuotaOwner {
    ClusterQueue(ClusterQueueId),
    Cohort(CohortId),
}

impl QuotaOwner {
    pub fn kind_and_name(self, names: &Names) -> (&'static str, &str) {
        match self {
            QuotaOwner::ClusterQueue(id) => ("ClusterQueue", &names.cluster_queues[id]),
            QuotaOwner::Cohort(id) => ("Cohort", &names.cohorts[id]),
        }
    }
}

/// Why the scheduler took one workload before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    /// Under admission fair sharing, the first workload's LocalQueue has used less.
    Usage,
    /// The first workload borrows less from the cohort, or nothing.
    Borrowing,
    /// Under fair sharing, the first workload's ClusterQueue or cohort has the lower share.
    Share,
    Priority,
    /// An eviction has renewed the overtaken workload's timestamp.
    Timestamp,
}

worded! {
    #[derive(Serialize, Deserialize)]
    Ended { Done = "done", Until = "until", Stalled = "stalled" }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub ended: Ended,
    /// The scenario's `until`, the time of the last event, or when the stall was detected.
    pub time: Time,
    /// The time of the last arrival, scripted event or first-time outcome. A stall counts from here.
    pub last_progress: Time,
}

/// Why a run was aborted.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// These workloads loop without the clock advancing.
    StuckClock { time: Time, workloads: Vec<JobId> },
    /// The run passed the limit on events.
    TooManyEvents { time: Time, limit: u64 },
}
