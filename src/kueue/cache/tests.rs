use serde_json::json;

use super::{Cache, Share};
use crate::kueue::Shortcuts;
use crate::kueue::change::Change;
use crate::kueue::client::{Write, write};
use crate::kueue::test_bed::{cores, cpu, nth, reserve, scenario, store};
use crate::model::{Amount, ClusterQueueId, Deactivation, Eviction, Time};
use crate::runtime::KueueRuntime;
use crate::testing::Log;

const QUEUES: [ClusterQueueId; 2] = [ClusterQueueId(0), ClusterQueueId(1)];

#[test]
fn borrowed_quota_counts_against_the_cohort_until_the_workload_is_inactive() {
    let member = json!({"cohortName": "all"});
    let (scenario, mut log) = (scenario(json!({}), &[(4, member.clone()), (4, member)], &[(0, 6, 0)]), Log::default());
    let (rt, id) = (&mut KueueRuntime::new(&scenario, 0, &mut log), nth(0));
    let mut store = store(rt);
    let (mut cache, key) = (Cache::new(&store, Shortcuts::All), cpu(&store));
    let available = |cache: &Cache| cache.quota.available(cache.quota.cell(QUEUES[1], key));
    assert_eq!(cache.quota.share(QUEUES[0].into()), Share::default());

    reserve(rt, &mut store, id);
    assert!(!cache.sync(&store, id, Time::ZERO));
    assert_eq!(available(&cache), cores(2));
    assert!(cache.quota.share(QUEUES[0].into()) > Share::default());
    // With all of two cores it would tie, and a tie allows no preemption.
    assert_eq!(cache.quota.borrowable_within_top_share(QUEUES[1].into(), key.resource), cores(2) - Amount(1));

    write(rt, &mut store, id, Write::Deactivate(Deactivation::User));
    assert!(cache.sync(&store, id, Time::ZERO));
    assert_eq!(available(&cache), cores(8));
    assert_eq!(cache.quota.borrowable_within_top_share(QUEUES[1].into(), key.resource), cores(0));
    assert!(matches!(cache.changes.back(), Some(Change::Freed(..))));
}

#[test]
fn candidates_come_evicted_first_and_then_by_priority() {
    let queue = (9, json!({"preemption": {"withinClusterQueue": "LowerPriority"}}));
    let (scenario, mut log) = (scenario(json!({}), &[queue], &[(0, 1, 5), (0, 1, 9), (0, 1, 1)]), Log::default());
    let rt = &mut KueueRuntime::new(&scenario, 0, &mut log);
    let mut store = store(rt);
    let mut cache = Cache::new(&store, Shortcuts::All);
    for id in store.workloads.ids() {
        reserve(rt, &mut store, id);
        cache.sync(&store, id, Time::ZERO);
    }
    write(rt, &mut store, nth(1), Write::Evict(Eviction::InClusterQueue, None));
    cache.sync(&store, nth(1), Time::ZERO);
    let order: Vec<_> =
        cache.admitted.using(QUEUES[0], &[]).candidates.keys().map(|order| order.workload.job.0).collect();
    assert_eq!(order, [1, 2, 0]);
    assert!(!cache.holds_quota_unevicted(nth(1)) && cache.holds_quota_unevicted(nth(0)));
}
