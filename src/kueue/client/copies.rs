//! The writes that MultiKueue's manager makes to a worker's copy of a Workload, and to the copy's Job.

use std::sync::Arc;

use super::WatchEvent;
use crate::kueue::store::{JobStatus, PreemptionGate, Store, Workload};
use crate::model::{Admission, EventKind, Note, Role, WorkloadId};
use crate::runtime::KueueRuntime;

/// What a copy takes from the manager's Workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CopySpec {
    pub active: bool,
    pub priority: i32,
    pub is_gated: bool,
    /// How many reservations the job's earlier copies on this worker have had.
    pub reservations: u32,
}

/// A copy has no status and no Job, and its creation time is that of the dispatch.
#[inline(never)]
pub fn create_copy(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, spec: CopySpec) -> WatchEvent {
    let new = Workload::new(rt, id.job, None);
    let has_gate = spec.is_gated && store.scenario.settings.gates.multikueue_orchestrated_preemption;
    let copy = Workload {
        role: Role::Copy,
        active: spec.active,
        gate: if has_gate { PreemptionGate::Closed } else { PreemptionGate::None },
        reservations: spec.reservations,
        job: JobStatus { is_missing: true, ..new.job },
        has_had_outcome: true,
        ..new
    };
    store.workloads.insert(id, copy);
    rt.emit(id, EventKind::Created);
    if store.shape_of(id).priority != spec.priority {
        set_priority(rt, store, id, spec.priority);
    }
    WatchEvent::Created
}

pub fn set_priority(rt: &mut KueueRuntime, store: &mut Store, id: WorkloadId, priority: i32) {
    let workload = &mut store.workloads[id];
    workload.shape = store.shapes.changed(workload.shape, |shape| shape.priority = priority);
    rt.note(Note::Reshaped { workload: id.job, shape: workload.shape });
}

/// Gives a new Workload of the manager its role. Kueue's webhook decides that once, when the Job is created.
#[inline(never)]
pub fn set_role(store: &mut Store, id: WorkloadId) {
    if store.objects.workers_behind(store.workloads[id].queue).is_some() {
        store.workloads[id].role = Role::Dispatched;
    }
}

/// Ends the manager's wait for a topology assignment, which the winning copy has.
pub fn clear_delayed_topology(workload: &mut Workload) {
    if let Some(held) = &mut workload.reservation {
        held.admission = Arc::new(Admission { delayed: Vec::new(), ..Admission::clone(&held.admission) });
    }
}
