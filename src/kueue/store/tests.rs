use serde_json::json;

use crate::kueue::client::{Write, write};
use crate::kueue::test_bed::{nth, reserve, scenario, store};
use crate::kueue::{Cache, Manager, Shortcuts};
use crate::model::{ClusterQueueId, Deactivation, Duration, Eviction, Time, WorkloadId};
use crate::runtime::KueueRuntime;
use crate::testing::Log;

const ONLY: WorkloadId = nth(0);

/// The workload's place in time after an eviction at 90.5 s.
fn queue_time_after(reason: Eviction, timestamp: &str) -> Time {
    let kueue = json!({"waitForPodsReady": {"timeout": "1m", "requeuingStrategy": {"timestamp": timestamp}}});
    let (scenario, mut log) = (scenario(kueue, &[(1, json!({}))], &[(0, 1, 0)]), Log::default());
    let rt = &mut KueueRuntime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    reserve(rt, &mut store, ONLY);
    rt.shared.event_queue.advance(Time(90_500), |_, _| false);
    write(rt, &mut store, ONLY, Write::Evict(reason, None));
    store.workloads[ONLY].queue_time(&scenario.settings)
}

#[test]
fn a_job_can_have_two_workloads_with_a_state_each() {
    let (scenario, mut log) = (scenario(json!({}), &[(4, json!({}))], &[(0, 1, 0)]), Log::default());
    let rt = &mut KueueRuntime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    let (first, second) = (ONLY, store.ids.add(ONLY.job));
    write(rt, &mut store, second, Write::Create);
    let mut cache = Cache::new(&store, Shortcuts::All);
    let mut queues = Manager::new(&store, &cache.quota, Shortcuts::All);
    reserve(rt, &mut store, first);
    for id in [first, second] {
        cache.sync(&store, id, Time::ZERO);
        queues.sync(rt, &store, id);
    }
    assert_eq!(store.workloads.ids(), [first, second]);
    assert_eq!([first, second].map(|id| cache.holds_quota_unevicted(id)), [true, false]);
    assert_eq!(queues.queue_mut(ClusterQueueId(0)).head(&|_| 0).map(|key| key.workload), Some(second));
    store.remove(first);
    assert_eq!((store.ids.newest(ONLY.job), store.workloads.ids()), (Some(second), vec![second]));
}

#[test]
fn an_old_id_finds_nothing_in_a_slot_that_is_used_again() {
    let (scenario, mut log) = (scenario(json!({}), &[(4, json!({}))], &[(0, 1, 0), (0, 1, 0)]), Log::default());
    let rt = &mut KueueRuntime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    store.remove(nth(0));
    let later = store.ids.add(nth(1).job);
    write(rt, &mut store, later, Write::Create);
    assert_eq!(later.slot, nth(0).slot);
    assert_eq!(write(rt, &mut store, nth(0), Write::Delete), None);
    assert!(store.workloads[later].active);
}

#[test]
fn only_a_timeout_under_eviction_ordering_or_a_check_moves_a_workload_back() {
    assert_eq!(queue_time_after(Eviction::PodsReadyTimeout, "Eviction"), Time(90_000));
    assert_eq!(queue_time_after(Eviction::PodsReadyTimeout, "Creation"), Time::ZERO);
    assert_eq!(queue_time_after(Eviction::AdmissionCheck, "Creation"), Time(90_000));
    assert_eq!(queue_time_after(Eviction::InClusterQueue, "Eviction"), Time::ZERO);
}

#[test]
fn a_timed_out_workload_is_pending_once_it_lets_go_and_backs_off_until_it_is_requeued() {
    let kueue = json!({"waitForPodsReady": {"timeout": "1m"}});
    let (scenario, mut log) = (scenario(kueue, &[(1, json!({}))], &[(0, 1, 0)]), Log::default());
    let rt = &mut KueueRuntime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    reserve(rt, &mut store, ONLY);
    assert!(store.workloads[ONLY].holds_reservation(1));
    write(rt, &mut store, ONLY, Write::Evict(Eviction::PodsReadyTimeout, None));
    assert!(!store.workloads[ONLY].holds_reservation(1) && !store.workloads[ONLY].is_pending());
    write(rt, &mut store, ONLY, Write::ReleaseQuota);
    assert!(store.workloads[ONLY].is_pending() && store.workloads[ONLY].is_backing_off(Time::ZERO + Duration::DAY));
    write(rt, &mut store, ONLY, Write::Deactivate(Deactivation::User));
    assert!(!store.workloads[ONLY].is_pending());
}
