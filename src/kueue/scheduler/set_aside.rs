//! Finds why a workload waits that the scheduler never tried, because a workload of the same shape had already failed.

use super::diagnosis::{lack_from_first_flavor, verdict};
use super::snapshot::{Head, Snapshot};
use crate::kueue::Shortcuts;
use crate::kueue::cache::Cache;
use crate::kueue::queue::Manager;
use crate::kueue::store::Store;
use crate::model::{Note, WorkloadId};
use crate::runtime::KueueRuntime;

/// If the workload is inadmissible because its shape has failed, does a trial nomination and sends the reason in a
/// `Note::SetAside`.
#[inline(never)]
pub fn note_if_set_aside(
    rt: &mut KueueRuntime,
    store: &Store,
    cache: &mut Cache,
    queues: &mut Manager,
    workload: WorkloadId,
) {
    let Some((cluster_queue, key)) = queues.set_aside(workload) else { return };
    let head = Head::new(store, cluster_queue, &key);
    let snapshot = Snapshot::new(store.scenario, &store.objects, cache, rt.now(), Shortcuts::All);
    if let Some(no_fit) = lack_from_first_flavor(snapshot, head) {
        let snapshot = Snapshot::new(store.scenario, &store.objects, cache, rt.now(), Shortcuts::All);
        rt.note(Note::SetAside { workload: workload.job, verdict: verdict(&snapshot, &head, no_fit) });
    }
}
