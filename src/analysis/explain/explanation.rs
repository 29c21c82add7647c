//! What an explanation holds: a workload's story, and its time by cause.

use super::{Cause, Holdings};
use crate::model::{CheckId, Duration, EventKind, JobId, NodeId, NodeTaint, Precedence, RequestState, Time, WorkerId};

#[derive(Debug)]
pub struct Explanation {
    pub workload: JobId,
    /// The worker whose Workload this is about, and whose ids the causes have.
    pub cluster: Option<WorkerId>,
    /// For a job that a manager has sent to workers, what became of it on each.
    pub copies: Vec<Explanation>,
    pub submit: Time,
    /// When the workload finished, was deleted or was deactivated for good; otherwise the end of the run.
    pub end: Time,
    pub story: Vec<(Time, StoryStep)>,
    /// The time spent on each cause, longest first. The parts add up to `end - submit`.
    pub parts: Vec<CauseTime>,
    /// What the workload was doing when the run ended, unless its life was over.
    pub unfinished: Option<Cause>,
    /// The wait that the workload is left in, if the run ended because nothing more could happen.
    pub endless: Option<EndlessWait>,
}

#[derive(Debug)]
pub struct EndlessWait {
    /// The cause of the wait. The holdings are those at the end of the run, not means.
    pub part: CauseTime,
    /// If the workload is behind the head of its StrictFIFO queue: that head, and what the head waits for.
    pub head: Option<(JobId, Cause)>,
}

#[derive(Debug)]
pub enum StoryStep {
    Event(EventKind),
    WorkLost(Duration),
    /// How many pods failed, and when the Job may create new pods.
    PodsFailed(u32, Time),
    /// A pod was preempted for a pod of the given workload.
    PodPreempted(JobId),
    /// See `Note::PodRepelled`.
    PodRepelled(NodeId),
    /// The workload waits for nodes, while this taint keeps it off a node that suits it.
    KeptOff(NodeTaint),
    PrioritySet(i32),
    /// The owner of an elastic job gives one of its pod sets this size.
    SizeSet(u32),
    /// Why the slice that would let the job grow is not admitted.
    SliceWaits(Cause),
    Overtaken(JobId, Precedence),
    /// The simulator paused the workload's endless retries. See `Note::RetryLoop`.
    LoopPaused,
    Request(CheckId, RequestState),
    /// The manager picks this worker.
    Won(WorkerId),
    GateOpened(WorkerId),
    /// Whether the manager can reach the job's worker from now on.
    Connection(WorkerId, bool),
    /// See `Note::StatusRefused`.
    StatusRefused(WorkerId),
    /// An unbroken period with one cause.
    Stretch(CauseTime),
}

#[derive(Clone, Debug)]
pub struct CauseTime {
    pub cause: Cause,
    pub span: Duration,
    /// The workloads responsible, most to blame first.
    pub blamed: Vec<JobId>,
    /// The most pods that the topology had room for during this time.
    pub most_room: u32,
    /// Who held the quota or nodes that the workload waited for, as means over the wait. `None` in a `StoryStep`.
    pub holdings: Option<Holdings>,
}
