//! The writes that keep an elastic job's Workloads at the job's size (`pkg/workloadslicing/workloadslicing.go`).

use super::WatchEvent;
use super::reclaim::{count_reclaimed, cut_reservation};
use crate::kueue::store::{Reclaimable, Slice, Store, Workload};
use crate::model::{EventKind, Note, WorkloadId};
use crate::runtime::{ClusterCommand, KueueRuntime};

/// Makes a new Workload the job's next slice, at the job's present size.
pub fn make_slice(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, replaces: Option<WorkloadId>) {
    let counts = rt.pod_counts(id.job);
    store.workloads[id].slice = Some(Box::new(Slice { counts, replaces, replaced_by: None }));
    rt.number_slice(id, store.workloads[id].submissions);
    count_reclaimed(store, id);
    rt.note(Note::Reshaped { workload: id.job, shape: store.workloads[id].shape });
}

/// Creates the slice that takes the place of `old` once it has quota. The Job runs on meanwhile.
pub fn create_replacement(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, old: WorkloadId) -> WatchEvent {
    let earlier = &store.workloads[old];
    let workload = Workload {
        shape: earlier.shape,
        job: earlier.job,
        reclaimable: earlier.reclaimable.clone(),
        has_had_outcome: earlier.has_had_outcome,
        ..Workload::new(rt, id.job, Some(earlier))
    };
    store.workloads.insert(id, workload);
    make_slice(rt, store, id, None);
    store.link_slices(old, id);
    rt.emit(id, EventKind::Created);
    WatchEvent::Created
}

/// Changes the slice's counts in place. If it holds quota, that of the pods that go is free at once.
pub fn resize(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    let counts = rt.pod_counts(id.job);
    let pods = counts.iter().sum();
    if let Some(slice) = &mut store.workloads[id].slice {
        slice.counts = counts;
    }
    let change = cut_reservation(rt, store, id);
    if let Some(change) = &change
        && store.workloads[id].reservation.as_ref().is_some_and(|reservation| reservation.job_started)
    {
        rt.command(ClusterCommand::Grant { workload: id.job, admission: change.to.clone() });
    }
    rt.emit(id, EventKind::Resized { pods, change });
}

/// Follows a change of the Job's parallelism. The Job controller counts the reclaimable pods afresh.
pub fn job_resized(workload: &mut Workload, has_grown: bool) {
    workload.job.all_ready &= !has_grown;
    for set in workload.reclaimable.iter_mut() {
        *set = Reclaimable { reported: 0, ..*set };
    }
}

/// Finishes a slice whose Job goes on.
pub fn finish_slice(rt: &mut KueueRuntime, workload: &mut Workload, id: WorkloadId) -> WatchEvent {
    workload.active = false;
    rt.emit(id, EventKind::SliceReplaced);
    WatchEvent::Gone
}
