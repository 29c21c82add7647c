use serde_json::json;

use super::{HeapKey, Manager, QuotaBound};
use crate::kueue::Shortcuts;
use crate::kueue::cache::QuotaTree;
use crate::kueue::store::Store;
use crate::kueue::test_bed::{scenario, store};
use crate::model::ClusterQueueId;
use crate::runtime::KueueRuntime;
use crate::testing::Log;

const QUEUE: ClusterQueueId = ClusterQueueId(0);

/// Two of 4 cores, then one each of 3 and 1, by priority.
fn with_backlog(shortcuts: Shortcuts, test: impl FnOnce(&mut KueueRuntime, &Store, &mut Manager)) {
    let scenario = scenario(json!({}), &[(4, json!({}))], &[(0, 1, 0), (0, 4, 9), (0, 4, 9), (0, 3, 5)]);
    let mut log = Log::default();
    let rt = &mut KueueRuntime::new(&scenario, 0, &mut log);
    let store = store(rt);
    let mut manager = Manager::new(&store, &QuotaTree::new(&store.objects), shortcuts);
    for id in store.workloads.ids() {
        manager.sync(rt, &store, id);
    }
    test(rt, &store, &mut manager);
}

fn head(manager: &mut Manager) -> Option<u32> {
    manager.queue_mut(QUEUE).head(&|_| 0).map(|key| key.workload.job.0)
}

#[test]
fn a_failed_head_takes_its_shape_off_the_heap_until_the_retry() {
    for shortcuts in [Shortcuts::All, Shortcuts::None] {
        with_backlog(shortcuts, |rt, store, manager| {
            let mut heads = Vec::new();
            while let Some(key) = manager.queue_mut(QUEUE).head(&|_| 0) {
                heads.push(key.workload.job.0);
                manager.fail(QUEUE, &key);
            }
            assert_eq!(heads, [1, 3, 0]);
            assert!(!manager.has_heads(QUEUE.into()));
            manager.queue_inadmissible(rt, store, QUEUE);
            assert_eq!((head(manager), manager.with_heads(QUEUE.into())), (Some(1), &[QUEUE][..]));
        });
    }
}

#[test]
fn hopeless_shapes_are_counted_once_each_and_can_be_failed_in_part() {
    with_backlog(Shortcuts::All, |_, _, manager| {
        let mut room = QuotaBound::default();
        room.add([2000, 0, 0, 0]);
        let found = manager.queue_mut(QUEUE).inadmissible_prefix(
            super::PrefixBound::Quota(&room),
            HeapKey::default().workload,
            None,
            &|_| 0,
        );
        assert_eq!((found.shapes, found.end.map(|(_, key)| key.workload.job.0)), (2, Some(0)));
        manager.fail_inadmissible_prefix(QUEUE, found, 1, &|_| 0);
        assert_eq!(head(manager), Some(3));
    });
}
