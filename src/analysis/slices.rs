//! Turns the events of an elastic job's slices into those of one job, which has one stage and one admission.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::stage::Stage;
use crate::model::{Admission, AdmissionChange, Event, EventKind, JobId, Requeue};

#[derive(Default)]
pub struct Slices(FxHashMap<JobId, LiveSlices>);

#[derive(Default)]
struct LiveSlices {
    /// The slice whose stage is the job's.
    current: u32,
    /// The slice that waits for quota to replace `current`.
    waiting: Option<u32>,
}

impl Slices {
    /// What the event means for its job, which is in `stage` and holds `held`. Empty if the job's state is unchanged.
    pub fn of_job(&mut self, event: &Event, stage: Stage, held: Option<&Arc<Admission>>) -> SmallVec<[EventKind; 2]> {
        let (slices, kind) = (self.0.entry(event.workload).or_default(), event.kind.clone());
        let is_waiting = slices.waiting == Some(event.slice);
        let of_job = match (&event.kind, held) {
            (EventKind::Created, _) if stage.holds_quota() => {
                slices.waiting = Some(event.slice);
                return SmallVec::new();
            }
            (EventKind::Created, _) => {
                *slices = LiveSlices { current: event.slice, waiting: None };
                return smallvec![kind];
            }
            (EventKind::QuotaReserved(to), Some(from))
                if is_waiting && (stage.is_admitted() || stage == Stage::Checks) =>
            {
                let change = Arc::new(AdmissionChange { from: from.clone(), to: to.clone() });
                smallvec![EventKind::Resized { pods: to.pods(), change: Some(change) }]
            }
            (EventKind::QuotaReserved(_), _) if is_waiting => smallvec![EventKind::QuotaReleased, kind],
            (EventKind::Finished(_) | EventKind::Deleted | EventKind::Deactivated { .. }, _) if is_waiting => {
                smallvec![kind]
            }
            _ if event.slice != slices.current || stage == Stage::Absent => return SmallVec::new(),
            // The slice was evicted while its replacement waited, which is now all that the job has.
            (EventKind::SliceReplaced, _) => {
                let back = if stage.holds_quota() { EventKind::QuotaReleased } else { EventKind::Reactivated };
                smallvec![back, EventKind::Requeued(Requeue::Preempted)]
            }
            _ => return smallvec![kind],
        };
        slices.current = slices.waiting.take().unwrap_or(slices.current);
        of_job
    }
}
