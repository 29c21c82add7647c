//! Gives back the quota of pods that a Job will not need again (`podSetsCountsAfterReclaim` in
//! `pkg/workload/workload.go`).

use std::sync::Arc;

use crate::kueue::store::Store;
use crate::model::{Admission, AdmissionChange, EventKind, Note, Quirk, Shape, WorkloadId};
use crate::runtime::KueueRuntime;

/// Copies the Job's counts of reclaimable pods to the Workload, which if queued again asks only for the other pods.
pub fn count_reclaimed(store: &mut Store, id: WorkloadId) {
    let (written, workload) = (store.first_shape_of(id), &mut store.workloads[id]);
    for set in workload.reclaimable.iter_mut() {
        set.counted = set.reported;
    }
    workload.shape = store.shapes.changed(workload.shape, |shape| {
        for (index, set) in shape.pod_sets.iter_mut().enumerate() {
            let count = workload.slice.as_ref().map_or(written.pod_sets[index].pods, |slice| slice.counts[index]);
            set.pods = count.saturating_sub(workload.reclaimable.get(index).map_or(0, |each| each.counted));
            set.min_pods = if workload.slice.is_some() { set.pods } else { set.min_pods.min(set.pods) };
        }
    });
}

pub fn reclaim_pods(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) {
    let shrunk = cut_reservation(rt, store, id);
    let pods = store.workloads[id].reclaimable.iter().map(|set| set.counted).sum();
    rt.emit(id, EventKind::PodsReclaimed { pods, shrunk });
}

/// Gives the Workload the shape of the pods that it still needs, and takes the other pods out of its reservation.
pub fn cut_reservation(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId) -> Option<Arc<AdmissionChange>> {
    count_reclaimed(store, id);
    let keeps_domains = store.has_quirk(Quirk::CompletedPodSetKeepsDomains);
    let workload = &mut store.workloads[id];
    rt.note(Note::Reshaped { workload: id.job, shape: workload.shape });
    // A deactivated workload's quota is free already.
    let held = workload.reservation.as_mut().filter(|_| workload.active)?;
    let to = Arc::new(cut_to(&held.admission, &store.shapes[workload.shape], keeps_domains)?);
    Some(Arc::new(AdmissionChange { from: std::mem::replace(&mut held.admission, to.clone()), to }))
}

/// The admission cut down to the shape's pod counts. `None` if there is nothing to cut, as after a partial admission.
fn cut_to(held: &Admission, shape: &Shape, keeps_domains: bool) -> Option<Admission> {
    let mut cut = held.clone();
    for (admitted, set) in cut.pod_sets.iter_mut().zip(&shape.pod_sets) {
        let spare = admitted.pods.saturating_sub(set.pods);
        admitted.pods -= spare;
        if admitted.pods == 0 && !keeps_domains {
            cut.topology.retain(|each| each.pod_set != set.name);
        }
        for (key, used) in cut.usage.iter_mut().filter(|(key, _)| admitted.flavors.contains(key)) {
            *used -= set.charge(key.resource).times(spare);
        }
    }
    (cut.pods() < held.pods()).then_some(cut)
}
