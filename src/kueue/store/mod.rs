//! What the API server holds: the Workloads and the other objects. Only the client changes a Workload.

mod objects;
mod provisioning;
mod shapes;
mod slots;
#[cfg(test)]
mod tests;
mod workload;

use std::sync::Arc;

pub use self::objects::Objects;
pub use self::shapes::Shapes;
pub use self::slots::{Slots, WorkloadIds};
pub use self::workload::{
    Evicted, JobStatus, PodsCondition, PreemptionGate, Provisioning, Reclaimable, Reservation, Slice, Workload,
};
use crate::model::{
    Admission, CheckId, ClusterQueueId, JobId, LocalQueueId, Quirk, Role, Scenario, Shape, StopPolicy, WorkloadId,
};

pub struct Store<'a> {
    pub scenario: &'a Scenario,
    pub objects: Objects<'a>,
    pub shapes: Shapes<'a>,
    /// The Workloads that exist and are neither finished nor deleted.
    pub workloads: Slots<Workload>,
    pub ids: WorkloadIds,
    pub has_elastic_jobs: bool,
}

impl<'a> Store<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        Store {
            scenario,
            objects: Objects::new(scenario),
            shapes: Shapes::new(&scenario.shapes),
            workloads: Slots::default(),
            ids: WorkloadIds::default(),
            has_elastic_jobs: scenario.behaviours.values().any(|behaviour| behaviour.elastic),
        }
    }

    /// The job's newest Workload, if it exists.
    #[inline]
    pub fn workload_of(&self, job: JobId) -> Option<&Workload> {
        self.workloads.get(self.ids.newest(job)?)
    }

    #[inline]
    pub fn is_elastic(&self, id: WorkloadId) -> bool {
        self.has_elastic_jobs
            && self.scenario.behaviours[self.workloads[id].behaviour].elastic
            && self.workloads[id].role == Role::Local
    }

    /// Makes `new` the replacement of `old`. Both are slices.
    pub fn link_slices(&mut self, old: WorkloadId, new: WorkloadId) {
        self.workloads[old].slice.iter_mut().for_each(|slice| slice.replaced_by = Some(new));
        self.workloads[new].slice.iter_mut().for_each(|slice| slice.replaces = Some(old));
    }

    /// Returns the older slice that the Workload leaves behind, if any.
    #[inline]
    pub fn remove(&mut self, id: WorkloadId) -> Option<WorkloadId> {
        let older = if self.has_elastic_jobs { self.unlink_slice(id) } else { None };
        self.workloads.delete(id);
        self.ids.release(id);
        older
    }

    #[cold]
    fn unlink_slice(&mut self, id: WorkloadId) -> Option<WorkloadId> {
        let Slice { replaces, replaced_by, .. } = *self.workloads[id].slice.take()?;
        if let Some(slice) = replaced_by.and_then(|newer| self.workloads[newer].slice.as_mut()) {
            slice.replaces = replaces;
        }
        let (older, job) = (replaces?, self.workloads[id].job);
        self.workloads[older].slice.as_mut()?.replaced_by = replaced_by;
        if replaced_by.is_none() && older.job == id.job {
            self.workloads[older].job = job;
            self.ids.make_newest(older);
        }
        Some(older)
    }

    /// The slice that the Workload would replace and its admission, if that slice holds quota in `cluster_queue`.
    #[inline]
    pub fn replaced_in(&self, id: WorkloadId, cluster_queue: ClusterQueueId) -> Option<(WorkloadId, &Arc<Admission>)> {
        if !self.has_elastic_jobs {
            return None;
        }
        let old = self.workloads.get(id)?.replaces()?;
        let held = &self.workloads[old].reservation.as_ref().filter(|_| self.workloads[old].active)?.admission;
        (held.cluster_queue == cluster_queue).then_some((old, held))
    }

    /// The pod sets and the priority with which the Workload was created.
    pub fn first_shape_of(&self, workload: WorkloadId) -> &'a Shape {
        &self.scenario.shapes[self.workloads[workload].first_shape]
    }

    /// The Workload's current shape: with any changed priority, and without reclaimed pods.
    pub fn shape_of(&self, workload: WorkloadId) -> &Shape {
        &self.shapes[self.workloads[workload].shape]
    }

    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        self.scenario.settings.quirks.has(quirk)
    }

    /// Before 0.6.3 deactivation left the requeue count alone, and there was no Requeued condition
    /// to keep a reactivated workload out of the queue.
    pub fn keeps_count_while_inactive(&self) -> bool {
        self.has_quirk(Quirk::ResetOnlyInWebhook) || self.has_quirk(Quirk::ResetOnReactivation)
    }

    /// The ClusterQueue that a workload's LocalQueue leads to, if both exist.
    #[inline]
    pub fn cluster_queue_of(&self, workload: WorkloadId) -> Option<ClusterQueueId> {
        self.cluster_queue_behind(self.workloads[workload].queue)
    }

    /// The ClusterQueue that a LocalQueue leads to, if both exist.
    #[inline(always)]
    pub fn cluster_queue_behind(&self, queue: LocalQueueId) -> Option<ClusterQueueId> {
        let local = self.objects.local_queues[queue]?;
        self.objects.cluster_queues[local.cluster_queue].map(|_| local.cluster_queue)
    }

    /// The workload's ClusterQueue, unless its LocalQueue is stopped.
    pub fn open_cluster_queue_of(&self, workload: WorkloadId) -> Option<ClusterQueueId> {
        self.cluster_queue_of(workload).filter(|_| self.objects.is_open(self.workloads[workload].queue))
    }

    /// The stop policies of the workload's LocalQueue and ClusterQueue. A missing queue counts as `Hold`.
    #[inline]
    pub fn stop_policies(&self, workload: WorkloadId) -> [StopPolicy; 2] {
        let local = self.objects.local_queues[self.workloads[workload].queue];
        let cluster = local.and_then(|local| self.objects.cluster_queues[local.cluster_queue]);
        [local.map_or(StopPolicy::Hold, |local| local.stop), cluster.map_or(StopPolicy::Hold, |cluster| cluster.stop)]
    }

    /// The admission checks that the ClusterQueue requires for this admission (`pkg/workload/admissionchecks.go`).
    pub fn required_checks(&self, admission: &Admission) -> impl Iterator<Item = CheckId> {
        let checks = self.objects.cluster_queue(admission.cluster_queue).checks.iter();
        let uses = |flavor| admission.usage.iter().any(|(key, _)| key.flavor == flavor);
        // A check that names no flavor applies to every flavor, so the admission must use at least one.
        let uses_any = !admission.usage.is_empty();
        checks
            .filter(move |(_, flavors)| flavors.is_empty() && uses_any || flavors.iter().copied().any(uses))
            .map(|&(check, _)| check)
    }
}
