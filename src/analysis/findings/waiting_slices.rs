//! Detects what befalls an elastic job while the slice that would let it grow waits for quota.

use rustc_hash::FxHashMap;

use super::log::{FindingKind, Log};
use crate::analysis::tracker::Tracker;
use crate::model::{Duration, Event, EventKind, JobId, SharedSort, Time};
use crate::text::prose;
use crate::text::words::duration;

/// A slice that has waited for less than this when the run ends may just be in the ordinary backlog.
const LONG: Duration = Duration::HOUR;

/// For each job with a waiting slice: that slice, and when it was created.
#[derive(Default)]
pub struct WaitingSlices(FxHashMap<JobId, (u32, Time)>);

impl WaitingSlices {
    pub fn on_event(&mut self, tracker: &Tracker, event: &Event, log: &mut Log) {
        let job = event.workload;
        if event.kind == EventKind::Created && tracker.stage(job).holds_quota() {
            self.0.insert(job, (event.slice, event.time));
        }
        let Some(&(waiting, since)) = self.0.get(&job) else { return };
        let harm = match event.kind {
            EventKind::Finished(_) if event.slice == waiting => {
                Some(" ended while it waited to grow, so its old slice keeps its quota until the Job is deleted")
            }
            EventKind::SliceReplaced if event.slice + 1 == waiting => {
                Some(" was evicted while it waited to grow, so its pods run on without quota")
            }
            EventKind::QuotaReserved(_) | EventKind::Deleted | EventKind::Deactivated { .. }
                if event.slice == waiting =>
            {
                None
            }
            _ => return,
        };
        self.0.remove(&job);
        if let Some(harm) = harm {
            log.flag(FindingKind::WaitingSlice, i64::MAX, since, &[job], |names| prose![&names[0], harm]);
        }
    }

    pub fn finish(self, end: Time, log: &mut Log) {
        let mut waiting = Vec::from_iter(self.0.into_iter().filter(|&(_, (_, since))| end - since >= LONG));
        waiting.shared_sort_by_key(|&(job, _)| job);
        for (job, (_, since)) in waiting {
            log.flag(FindingKind::WaitingSlice, (end - since).0, since, &[job], |names| {
                prose![&names[0], format!(" waited {} to grow, and never did", duration((end - since).seconds()))]
            });
        }
    }
}
