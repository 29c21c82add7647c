//! What can be on the agenda, and what Kueue can ask of the cluster.

use std::sync::Arc;

use crate::model::{
    Admission, CheckId, CheckState, ClusterQueueId, Completion, JobId, NodeId, RequestState, Resources, Time,
    WorkloadId,
};

#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// `Scenario::events[index]` is due.
    Act(u32),
    /// The check's controller answers.
    Check(PendingCheck, CheckState),
    /// The check's ProvisioningRequest gets a condition.
    Request(PendingCheck, RequestState),
    Kueue(KueueTask),
    Cluster(ClusterTask),
}

/// A controller's task names only its object: it reads the stored state when it runs.
#[derive(Clone, Copy, Debug)]
pub enum KueueTask {
    Create(JobId),
    Resubmit(WorkloadId),
    Delete(JobId),
    /// Kueue sees the objects of `Scenario::events[index]`.
    Apply(u32),
    Reconcile(WorkloadId),
    ReconcileJob(WorkloadId),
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
    /// The request that is first in line has its token.
    TokenGranted,
    Restart,
    /// The Job's status changes. `start` tells which of its starts this is about.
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
    /// Which of the scripted answers it gets, counted from 1.
    pub turn: u32,
}

/// A ProvisioningRequest.
#[derive(Clone, Debug)]
pub struct ProvisioningRequest {
    pub pending: PendingCheck,
    pub admission: Arc<Admission>,
    /// By pod set, how many pods it wants room for.
    pub pods: Vec<u32>,
    pub adds_nodes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobReport {
    Ready,
    NotReady,
    /// So many pods of this set, in all, will not be needed again.
    Reclaimable {
        set: u32,
        pods: u32,
    },
    Finished(Completion),
    NoActivePods,
}

/// `version` voids a task when the gang has changed since it was planned.
#[derive(Clone, Copy, Debug)]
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
    /// The Job controller looks at the Job.
    Sync {
        workload: JobId,
        start: u32,
    },
    Deadline {
        workload: JobId,
        start: u32,
    },
    /// The Node objects of lost nodes go.
    DeleteNodes,
    NodeBack(NodeId),
    Cloud(CloudTask),
    /// The terminating pods with this number leave their nodes.
    Vacate(u32),
}

/// `life`, `spell` and `step` void a task when the node or the request has moved on.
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
        spell: u32,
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
    /// Its pods are to go by this topology assignment from now on.
    Reassign {
        workload: JobId,
        admission: Arc<Admission>,
    },
}

/// What the API server shows of a node. Only topology-aware scheduling watches it.
#[derive(Clone, Debug)]
pub enum NodeEvent {
    /// It is there, ready and not cordoned, or it is no longer.
    Usable(bool),
    Deleted,
    /// A pod without a topology assignment has taken it (1) or left it (−1).
    OtherPod(Resources, i64),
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
