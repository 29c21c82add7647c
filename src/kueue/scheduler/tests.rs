use serde_json::json;

use super::Scheduler;
use crate::kueue::Shortcuts;
use crate::kueue::cache::Cache;
use crate::kueue::client::{Write, write};
use crate::kueue::queue::Manager;
use crate::kueue::test_bed::{cpu, nth, reserve, scenario, store};
use crate::model::{Amount, ClusterQueueId, Scenario, Time};
use crate::runtime::KueueRuntime;
use crate::testing::Log;

/// What the scheduler writes until it sleeps, when the first `running` workloads hold quota; and `q0`'s usage then.
fn writes(scenario: &Scenario, running: u32) -> (Vec<String>, Amount) {
    let [tuned, plain] = [Shortcuts::All, Shortcuts::None].map(|shortcuts| {
        let mut log = Log::default();
        let rt = &mut KueueRuntime::new(scenario, 0, &mut log);
        let mut store = store(rt);
        for id in 0..running {
            reserve(rt, &mut store, nth(id));
        }
        let mut cache = Cache::new(&store, shortcuts);
        let mut queues = Manager::new(&store, &cache.quota, shortcuts);
        let mut scheduler = Scheduler::new(scenario, &cache.quota, shortcuts);
        let (mut changed, mut said): (Vec<_>, _) = (store.workloads.ids().into_iter().collect(), Vec::new());
        loop {
            for id in changed.drain(..) {
                cache.sync(&store, id, Time::ZERO);
                queues.sync(rt, &store, id);
            }
            scheduler.handle_changes(rt, &mut cache, &mut queues);
            let Some((id, next)) = scheduler.next_write(rt, &store, &mut cache, &mut queues, None) else { break };
            said.push(match &next {
                Write::ReserveQuota(..) => format!("reserve w{}", id.job.0),
                Write::Evict(reason, Some(by)) => format!("{reason:?} w{} for w{}", id.job.0, by.0),
                other => format!("{other:?} w{}", id.job.0),
            });
            write(rt, &mut store, id, next);
            changed.push(id);
        }
        (said, cache.quota.cell(ClusterQueueId(0), cpu(&store)).used)
    });
    assert_eq!(tuned, plain);
    tuned
}

#[test]
fn best_effort_goes_past_a_head_that_does_not_fit_and_strict_does_not() {
    let workloads = [(0, 2, 0), (0, 4, 9), (0, 3, 8), (0, 1, 0)];
    let under = |strategy| writes(&scenario(json!({}), &[(4, json!({"queueingStrategy": strategy}))], &workloads), 1).0;
    assert_eq!(under("BestEffortFIFO"), ["reserve w3"]);
    assert!(under("StrictFIFO").is_empty());
}

#[test]
fn a_cycle_takes_the_head_that_does_not_borrow_first() {
    let member = (4, json!({"cohortName": "all"}));
    let scenario = scenario(json!({}), &[member.clone(), member], &[(0, 6, 9), (1, 4, 0)]);
    assert_eq!(writes(&scenario, 0).0, ["reserve w1"]);
}

#[test]
fn a_preemptor_evicts_once_and_leaves_no_usage_behind() {
    let member = (4, json!({"cohortName": "all", "preemption": {"reclaimWithinCohort": "Any"}}));
    let scenario = scenario(json!({}), &[member.clone(), member], &[(1, 4, 9), (1, 4, 1), (0, 3, 0)]);
    assert_eq!(writes(&scenario, 2), (vec!["InCohortReclamation w1 for w2".to_owned()], Amount::ZERO));
}

#[test]
fn block_admission_stops_the_cycle_at_the_head_that_would_be_admitted() {
    let kueue = json!({"waitForPodsReady": {"timeout": "1m", "blockAdmission": true}});
    let scenario = scenario(kueue, &[(4, json!({}))], &[(0, 1, 9), (0, 1, 0)]);
    assert_eq!(writes(&scenario, 0).0, ["reserve w0", "Pending w1"]);
}
