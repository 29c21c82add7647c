//! The tasks that the event queue holds, and the messages between Kueue and the cluster.

use std::sync::Arc;

use crate::model::{
    Admission, CheckId, CheckState, ClusterQueueId, Completion, EventName, JobId, NodeId, RequestState, Resources,
    Taint, Time, WorkloadId,
};

/// Here and on the other enums of the event loop, `repr(u8)` gives a plain tag, which is quicker to match on.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Task {
    /// `Scenario::events[index]` is due.
    Act(u32),
    /// The scripted events that wait for a condition look at it.
    CheckConditions,
    /// The check's controller answers.
    Check(PendingCheck, CheckState),
    /// The check's ProvisioningRequest gets a condition.
    Request(PendingCheck, RequestState),
    Kueue(KueueTask),
    Cluster(ClusterTask),
}

/// Work for Kueue. A reconcile names only its object, and reads the stored state when it runs.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum KueueTask {
    Create(JobId),
    Resubmit(WorkloadId),
    Delete(JobId),
    /// Kueue sees the objects of `Scenario::events[index]`.
    Apply(u32),
    Reconcile(WorkloadId),
    ReconcileJob(WorkloadId),
    /// The Job reconciler finds that a Workload which waited for a pod to recover is no longer admitted.
    ResetPodsReady(WorkloadId),
    ReconcileRequests(WorkloadId),
    Alarm(WorkloadId),
    Schedule,
    /// Retry the inadmissible workloads of this queue's cohort tree.
    Retry(ClusterQueueId),
    SampleUsage(ClusterQueueId),
    /// `iteration` counts the tries that have failed.
    SecondPass {
        workload: WorkloadId,
        iteration: u32,
    },
    /// The batch of changes to nodes is over.
    NodesChanged,
    /// The tick at which Kueue looks at the room that pods outside the topology have freed.
    NodesFreed,
    /// The first API request that waits for the rate limit gets its token.
    TokenGranted,
    Restart,
    /// The Job's status changes. `start` says which of the Job's starts the report is about.
    JobChanged {
        workload: JobId,
        start: u32,
        report: JobReport,
    },
}

/// An admission check on a workload's nth reservation.
#[derive(Clone, Copy, Debug)]
pub struct PendingCheck {
    pub workload: JobId,
    pub reservation: u32,
    pub check: CheckId,
    /// Which of the scripted answers the check gets, counted from 1.
    pub turn: u32,
}

/// A ProvisioningRequest, as Kueue hands it to the autoscaler.
#[derive(Clone, Debug)]
pub struct ProvisioningRequest {
    pub pending: PendingCheck,
    pub admission: Arc<Admission>,
    /// By pod set, how many pods the request wants room for.
    pub pods: Vec<u32>,
    pub adds_nodes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobReport {
    Ready,
    NotReady,
    /// Whether every pod has a node or has succeeded. Sent only under an `unscheduledTimeout`.
    Scheduled(bool),
    /// A total of `pods` pods of this pod set will not be needed again.
    Reclaimable {
        set: u32,
        pods: u32,
    },
    Finished(Completion),
    NoActivePods,
    /// Sent only to the manager's Job of a fleet, which has no pods of its own.
    ActivePods,
}

/// A change to a Workload or its Job, as MultiKueue's controller sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadChange {
    Event(EventName),
    Finished(Completion),
    /// The copy would preempt if its gate were open.
    BlockedOnGate,
    /// A change that has no event in the timeline.
    Other,
}

impl WorkloadChange {
    pub fn event(self) -> Option<EventName> {
        match self {
            WorkloadChange::Event(name) => Some(name),
            WorkloadChange::Finished(_) => Some(EventName::Finished),
            WorkloadChange::BlockedOnGate | WorkloadChange::Other => None,
        }
    }
}

/// Work for the cluster. A task is stale if its `start` or `version` differs from the gang's when the task is due.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum ClusterTask {
    PodsCreated {
        workload: JobId,
        start: u32,
    },
    /// Kueue ties the new pods to the domains of their assignment.
    Ungate {
        workload: JobId,
        start: u32,
    },
    Place,
    AllReady {
        workload: JobId,
        version: u32,
    },
    WorkDone {
        workload: JobId,
        version: u32,
    },
    /// The pod of a task is due to become ready, or to succeed.
    PodDue {
        workload: JobId,
        pod: u32,
    },
    /// Pods that were lost fail.
    PodsFail {
        workload: JobId,
        start: u32,
    },
    /// The Job controller reconciles the Job.
    Sync {
        workload: JobId,
        start: u32,
    },
    Deadline {
        workload: JobId,
        start: u32,
    },
    /// The Node objects of lost nodes are deleted.
    DeleteNodes,
    NodeBack(NodeId),
    /// A scripted taint is over.
    TaintOver(NodeId),
    /// A pod's toleration of a NoExecute taint may have run out.
    TolerationOver,
    /// Kueue sees the node's taints, and which workloads have pods on the node.
    SyncNode(NodeId),
    Cloud(CloudTask),
    /// The terminating pods with this number leave their nodes.
    Vacate(u32),
}

/// Work for rented nodes. A task is stale if its `life`, `idle_period` or `step` differs from the node's or the request's.
#[derive(Clone, Copy, Debug)]
pub enum CloudTask {
    Booted(NodeId),
    /// The lifetime of a spot node is over.
    Expires {
        node: NodeId,
        life: u32,
    },
    /// The node has been empty for its pool's `idle`.
    Idle {
        node: NodeId,
        idle_period: u32,
    },
    RequestDue {
        workload: JobId,
        check: CheckId,
        step: u32,
    },
    /// A pool may grow again after a failure.
    BackoffOver,
}

#[derive(Clone, Debug)]
pub enum ClusterCommand {
    /// `start` counts from 1, across resubmissions.
    Start {
        workload: JobId,
        start: u32,
        admission: Arc<Admission>,
    },
    Suspend {
        workload: JobId,
        evicted: Option<Time>,
    },
    /// A new Job takes the place of the old one.
    Resubmit(JobId),
    /// The Job is finished or deleted.
    Forget(JobId),
    Check(PendingCheck),
    Provision(Box<ProvisioningRequest>),
    DeleteRequests(JobId),
    /// Fails the ungated pods that wait for this node.
    FailPendingPods {
        workload: JobId,
        node: NodeId,
    },
    /// A running elastic job may have as many pods as this admission counts.
    Grant {
        workload: JobId,
        admission: Arc<Admission>,
    },
    /// Replaces the topology assignment by which the workload's pods are placed.
    Reassign {
        workload: JobId,
        admission: Arc<Admission>,
    },
}

/// A change to a node, as the API server shows it. Only topology-aware scheduling watches nodes.
#[derive(Clone, Debug)]
pub enum NodeEvent {
    /// Whether the node exists, is ready and is not cordoned.
    Usable(bool),
    Deleted,
    /// A pod without a topology assignment was bound to the node (1) or has left the node (−1).
    OtherPod(Resources, i64),
    /// The node's taints have changed, or its pods have while it has a scripted taint.
    Tainted(Box<TaintedNode>),
}

#[derive(Clone, Debug)]
pub struct TaintedNode {
    /// The taints that the node has besides those of its pool.
    pub taints: Vec<Taint>,
    pub is_cordoned: bool,
    /// Whether the node exists, is ready and is not drained.
    pub is_ready: bool,
    /// The jobs with a pod on the node that is not terminating.
    pub running: Vec<JobId>,
}

impl From<KueueTask> for Task {
    fn from(task: KueueTask) -> Task {
        Task::Kueue(task)
    }
}

impl From<ClusterTask> for Task {
    fn from(task: ClusterTask) -> Task {
        Task::Cluster(task)
    }
}

impl From<CloudTask> for Task {
    fn from(task: CloudTask) -> Task {
        Task::Cluster(ClusterTask::Cloud(task))
    }
}
