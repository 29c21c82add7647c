use serde_json::json;

use crate::kueue::client::{Write, write};
use crate::kueue::test_bed::{reserve, scenario, store};
use crate::model::{Deactivation, Eviction, Span, Time, WorkloadId};
use crate::runtime::Runtime;
use crate::testing::Log;

const ONLY: WorkloadId = WorkloadId(0);

/// The workload's place in time after an eviction at 90.5 s.
fn queue_time_after(reason: Eviction, timestamp: &str) -> Time {
    let kueue = json!({"waitForPodsReady": {"timeout": "1m", "requeuingStrategy": {"timestamp": timestamp}}});
    let (scenario, mut log) = (scenario(kueue, &[(1, json!({}))], &[(0, 1, 0)]), Log::default());
    let rt = &mut Runtime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    reserve(rt, &mut store, ONLY);
    rt.agenda.advance(Time(90_500), |_, _| false);
    write(rt, &mut store, ONLY, Write::Evict(reason, None));
    store.workloads[ONLY].queue_time(&scenario.settings)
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
    let rt = &mut Runtime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    reserve(rt, &mut store, ONLY);
    assert!(store.workloads[ONLY].holds_reservation(1));
    write(rt, &mut store, ONLY, Write::Evict(Eviction::PodsReadyTimeout, None));
    assert!(!store.workloads[ONLY].holds_reservation(1) && !store.workloads[ONLY].is_pending());
    write(rt, &mut store, ONLY, Write::ReleaseQuota);
    assert!(store.workloads[ONLY].is_pending() && store.workloads[ONLY].is_backing_off(Time::ZERO + Span::DAY));
    write(rt, &mut store, ONLY, Write::Deactivate(Deactivation::User));
    assert!(!store.workloads[ONLY].is_pending());
}
