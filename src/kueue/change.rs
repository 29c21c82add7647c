//! The changes that the cache and the queue manager report to the scheduler, which decides whether to wake.

use std::sync::Arc;

use crate::model::{Admission, ClusterQueueId, ShapeId};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The queue has taken quota, one of its workloads was evicted, or the usage of one of its LocalQueues has changed.
    Usage(ClusterQueueId),
    /// A workload that was created with this shape has given this quota back.
    Freed(ShapeId, Arc<Admission>),
    /// The queue's generation has risen, which outdates its workloads' last assignments.
    Generation(ClusterQueueId),
    /// The queue may have another head.
    Heap(ClusterQueueId),
    /// Objects were applied, which may have changed the queue's spec.
    Spec(ClusterQueueId),
    /// Admission fair sharing has taken a sample.
    UsageSampled(ClusterQueueId),
    /// A preemption loop in this queue's tree is due for another round.
    LoopPauseOver(ClusterQueueId),
    /// Room on the nodes of some topology has changed, which every cohort tree sees.
    Topology,
    /// The set of workloads that are not ready under `blockAdmission` may have changed.
    PodsReady,
}
