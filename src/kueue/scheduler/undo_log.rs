//! Records the running cycle's temporary changes to quota and topology usage, so that they can be undone.

use crate::kueue::cache::Cache;
use crate::model::{Admission, Amount, ClusterQueueId, FlavorResource, ShapeId, TopologyAssignment};

/// What one workload takes, or would take.
#[derive(Clone, Copy)]
pub struct WorkloadUsage<'a> {
    pub first_shape: ShapeId,
    pub cluster_queue: ClusterQueueId,
    pub quota: &'a [(FlavorResource, Amount)],
    pub topology: &'a [TopologyAssignment],
}

impl<'a> WorkloadUsage<'a> {
    pub fn of(first_shape: ShapeId, admission: &'a Admission) -> Self {
        WorkloadUsage {
            first_shape,
            cluster_queue: admission.cluster_queue,
            quota: &admission.usage,
            topology: &admission.topology,
        }
    }
}

#[derive(Default)]
pub struct UndoLog {
    quota: Vec<(ClusterQueueId, FlavorResource, Amount)>,
    topology: Vec<(ShapeId, Vec<TopologyAssignment>, i64)>,
}

/// A point in an [`UndoLog`]. The default is its beginning.
#[derive(Clone, Copy, Default)]
pub struct UndoMark(usize, usize);

impl UndoLog {
    pub fn add(&mut self, cache: &mut Cache, usage: WorkloadUsage) {
        self.shift(cache, usage, 1);
    }

    pub fn remove(&mut self, cache: &mut Cache, usage: WorkloadUsage) {
        self.shift(cache, usage, -1);
    }

    fn shift(&mut self, cache: &mut Cache, usage: WorkloadUsage, sign: i64) {
        for &(key, amount) in usage.quota {
            let amount = if sign > 0 { amount } else { -amount };
            cache.quota.shift(usage.cluster_queue, key, amount);
            self.quota.push((usage.cluster_queue, key, -amount));
        }
        if !usage.topology.is_empty() {
            cache.topology.add_in_snapshot(usage.first_shape, usage.topology, sign);
            self.topology.push((usage.first_shape, usage.topology.to_vec(), -sign));
        }
    }

    pub fn mark(&self) -> UndoMark {
        UndoMark(self.quota.len(), self.topology.len())
    }

    #[inline]
    pub fn roll_back(&mut self, cache: &mut Cache, UndoMark(quota, topology): UndoMark) {
        if (self.quota.len(), self.topology.len()) == (quota, topology) {
            return;
        }
        for (id, key, amount) in self.quota.drain(quota..) {
            cache.quota.shift(id, key, amount);
        }
        for (shape, pods, sign) in self.topology.drain(topology..) {
            cache.topology.add_in_snapshot(shape, &pods, sign);
        }
    }
}
