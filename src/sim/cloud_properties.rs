//! What must hold of rented nodes and their bill, checked on random scenarios.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::metrics::PoolBill;
use crate::analysis::stage::Stage;
use crate::experiment::measure;
use crate::model::{Action, Dist, Ended, Event, EventKind, Metric, NodeChange, NodeId, Note, Scenario, Time};
use crate::testing::{Log, cloud_seed, for_each_scenario, for_each_seed, random_scenario};

fn notes(scenario: &Scenario) -> Vec<(Time, Note)> {
    let mut log = Log::default();
    super::run(scenario, scenario.seed, &mut log).unwrap();
    log.notes
}

#[test]
fn a_pool_stays_within_its_bounds_and_only_a_lost_node_goes_with_pods() {
    let mut seen = BTreeSet::new();
    for_each_seed(|nth| {
        let scenario = random_scenario(cloud_seed(nth));
        // By node that is paid for: its pods, or `None` while it boots.
        let (mut nodes, mut scaled_at) = (BTreeMap::<NodeId, Option<i64>>::new(), Time::NEVER);
        for (time, note) in notes(&scenario) {
            match note {
                Note::Acted { index } if matches!(scenario.events[index].action, Action::Scale { .. }) => {
                    scaled_at = time
                }
                Note::Pod { node, is_bound, .. } => {
                    let pods = nodes.get_mut(&node).and_then(Option::as_mut).expect("the node is ready");
                    *pods += if is_bound { 1 } else { -1 };
                    assert!(*pods >= 0);
                }
                Note::Node { node, change } => {
                    let before = match change {
                        NodeChange::Ordered => nodes.insert(node, None),
                        NodeChange::Ready => nodes.insert(node, Some(0)),
                        _ => nodes.remove(&node),
                    };
                    let pool = &scenario.pools[node.pool];
                    let of_pool = || nodes.iter().filter(|(each, _)| each.pool == node.pool);
                    let ready = of_pool().filter(|(_, pods)| pods.is_some()).count() as u32;
                    assert!(of_pool().count() as u32 <= pool.most);
                    match change {
                        NodeChange::Ordered | NodeChange::Failed => assert_eq!(before, None),
                        NodeChange::Ready => assert_eq!(before.flatten(), None),
                        NodeChange::Lost => assert!(before.flatten().is_some()),
                        NodeChange::Removed => {
                            assert!(before == Some(Some(0)) || (time == scaled_at && pool.terms.autoscale.is_none()));
                            assert!(pool.terms.autoscale.is_none_or(|rules| ready >= rules.min));
                        }
                    }
                    seen.insert(change as u8);
                }
                _ => {}
            }
        }
    });
    assert_eq!(seen.len(), 5);
}

#[test]
fn the_teams_costs_and_the_idle_cost_add_up_to_the_price_of_the_nodes() {
    let mut used = 0.0;
    for_each_seed(|nth| {
        let scenario = random_scenario(cloud_seed(nth));
        let measured = measure(&scenario, scenario.seed).unwrap();
        let (mut since, mut total) = (BTreeMap::new(), 0.0);
        let mut pay = |node: NodeId, from: Time, to: Time| {
            total += scenario.pools[node.pool].terms.price.unwrap() * (to - from).seconds() / 3600.0;
        };
        for (time, note) in notes(&scenario) {
            match note {
                Note::Node { node, change: NodeChange::Ordered | NodeChange::Ready } => {
                    _ = since.entry(node).or_insert(time)
                }
                Note::Node { node, .. } => since.remove(&node).into_iter().for_each(|from| pay(node, from, time)),
                _ => {}
            }
        }
        for (node, from) in since {
            pay(node, from, measured.ending.time);
        }
        let teams: f64 = measured.by_cluster_queue().iter().map(|team| team.figures[Metric::Cost].unwrap()).sum();
        let [cost, idle] = [Metric::Cost, Metric::CostIdle].map(|metric| measured.figures[metric].unwrap());
        let pools: f64 = measured.bill.pools.values().filter_map(PoolBill::cost).sum();
        for sum in [cost, pools, teams + idle] {
            assert!((sum - total).abs() < 1e-6, "{cost} and {pools} and {teams} + {idle} against {total}");
        }
        used += teams;
    });
    assert!(used > 100.0);
}

#[test]
fn a_run_with_nothing_left_to_do_ends_whatever_its_nodes_do() {
    let mut ended = 0;
    for_each_scenario(
        "ending",
        |nth| vec![random_scenario(cloud_seed(nth))],
        |mut scenario| {
            scenario.until = Some(Time(360_000));
            for behaviour in scenario.behaviours.values_mut() {
                behaviour.resubmit = Dist::NEVER;
            }
            let mut log = Log::default();
            let ending = super::run(&scenario, scenario.seed, &mut log).unwrap();
            let mut stages = BTreeMap::<_, Stage>::new();
            for &Event { workload, slice, ref kind, .. } in &log.events {
                let replacement_waits = stages.get(&(workload, slice + 1)) == Some(&Stage::Queued);
                let stage = stages.entry((workload, slice)).or_default();
                *stage = match kind {
                    // The pods of a slice that is evicted while its replacement waits run on.
                    EventKind::SliceReplaced if replacement_waits => Stage::Running,
                    EventKind::SliceReplaced => Stage::Absent,
                    _ => stage.after(kind),
                };
            }
            let stages = Vec::from_iter(stages.into_values());
            // The last node may yet be idling.
            let is_quiet = log.events.last().is_some_and(|event| event.time < Time(300_000));
            // As usage decays, a head that is stuck may yet be overtaken.
            let may_be_reordered =
                scenario.settings.admission_fair_sharing.is_some() && stages.contains(&Stage::Queued);
            if is_quiet
                && !may_be_reordered
                && stages.iter().all(|stage| !stage.holds_quota() && *stage != Stage::Backoff)
            {
                assert_eq!(ending.ended, Ended::Done);
                ended += 1;
            }
        },
    );
    assert!(ended > 10);
}
