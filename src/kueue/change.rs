//! What the cache and the queue manager tell the scheduler. They say what changed; it decides whether to wake.

use std::sync::Arc;

use crate::model::{Admission, ClusterQueueId, WorkloadId};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The queue has taken quota, one of its workloads has begun to leave, or a LocalQueue's usage has moved.
    Usage(ClusterQueueId),
    /// This quota is given back.
    Freed(WorkloadId, Arc<Admission>),
    /// The queue's generation has risen, which outdates its workloads' last assignments.
    Generation(ClusterQueueId),
    /// The queue may have another head.
    Heap(ClusterQueueId),
    /// Objects were applied.
    Spec(ClusterQueueId),
    /// Admission fair sharing has taken a sample.
    UsageSampled(ClusterQueueId),
    /// A preemption loop in this queue's tree is due for another round.
    LoopPauseOver(ClusterQueueId),
    /// Room on the nodes of some topology has changed, which every cohort tree sees.
    Topology,
    /// Who is not ready under `blockAdmission`.
    PodsReady,
}
