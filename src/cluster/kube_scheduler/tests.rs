//! Holds the indexed searches to plain ones, and counts their work on clusters of many pools.

use std::cell::Cell;

use serde_json::{Value, json};

use super::KubeScheduler;
use super::unplaced::{FirstInLine, KindId};
use super::victims::Harm;
use crate::cluster::nodes::fit_blocks::ENTRIES_SEARCHED;
use crate::engine::mix;
use crate::input::Source;
use crate::model::{NodeId, Resources};
use crate::testing::Log;

thread_local! {
    /// How many placements and preemptions have been compared with a plain search; `None` to compare none.
    static COMPARED: Cell<Option<[usize; 2]>> = const { Cell::new(None) };
}

impl KubeScheduler<'_, '_> {
    pub(super) fn compare_node(&self, kind: KindId, requests: &Resources, found: Option<NodeId>) {
        let Some([placements, preemptions]) = COMPARED.get() else { return };
        let kind = &self.pending.unplaced.kinds[kind];
        let pools = kind.groups.iter().flat_map(|group| group.pools.iter().map(|&pool| (group.aversion, pool)));
        assert_eq!(found, self.nodes.find(pools, requests, |node| kind.filter.passes(node)));
        COMPARED.set(Some([placements + usize::from(found.is_some()), preemptions]));
    }

    pub(super) fn compare_victims(&self, front: FirstInLine, priority: i32, found: Option<(Harm, NodeId)>) {
        let Some([placements, preemptions]) = COMPARED.get() else { return };
        let (kind, (workload, set)) = (&self.pending.unplaced.kinds[front.kind], front.member);
        let nodes = kind.pools(&self.scenario.pools).flat_map(|pool| self.nodes.in_pool(pool));
        let harms = nodes.filter(|&node| kind.filter.passes(node)).filter_map(|node| {
            Some((Harm::of(&self.victims_on(node, priority, self.scenario.requests_of(workload, set))?)?, node))
        });
        assert!(found == harms.min());
        COMPARED.set(Some([placements, preemptions + usize::from(found.is_some())]));
    }
}

/// Runs pods of many sizes on pools that all differ a little, at a load of about 100%. Returns the number of pods.
fn run_on_uneven_pools(pools: u64, placement: &str, priorities: u64, zones: u64) -> usize {
    let nodes = (0..pools).map(|pool| {
        let room = json!({"cpu": 96, "memory": format!("{}Ki", 1_074_000_000 + mix(pool, 1) % 5_000), "gpu": 8});
        let zone = format!("z{}", pool % zones);
        json!({"name": format!("p{pool}"), "count": 1 + pool % 5 / 4, "labels": {"zone": zone}, "allocatable": room})
    });
    let workloads = (0..8 * pools).map(|job| {
        let draw = |part: u64, below: u64| mix(job, part << 32) % below;
        let gpus = 1 << draw(1, 4);
        let mut workload = json!({
            "name": format!("j{job}"),
            "submit": format!("{}s", job * 1_200 / pools),
            "runtime": format!("{}s", 600 + draw(2, 6_000)),
            "podPriority": draw(3, priorities),
            "requests": {"cpu": gpus * (2 + draw(4, 11)), "memory": format!("{}Gi", gpus * (8 + draw(5, 120))), "gpu": gpus},
        });
        if draw(6, 2) == 0 {
            workload["nodeSelector"] = json!({"zone": format!("z{}", draw(7, zones))});
        }
        workload
    });
    let quotas = ["cpu", "memory", "gpu"].map(|name| json!({"name": name, "nominalQuota": "1P"}));
    let group = json!({"coveredResources": ["cpu", "memory", "gpu"], "flavors": [{"name": "f", "resources": quotas}]});
    let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let manifests = [
        object("ResourceFlavor", "f", json!({})),
        object("ClusterQueue", "q", json!({"namespaceSelector": {}, "resourceGroups": [group]})),
        object("LocalQueue", "q", json!({"clusterQueue": "q"})),
    ];
    let (nodes, workloads) = (Vec::from_iter(nodes), Vec::from_iter(workloads));
    let document = json!({"manifests": manifests, "nodes": nodes, "placement": placement, "workloads": workloads});
    let scenario = Source::of_json(&document).and_then(|source| source.resolve(&[])).unwrap().scenario;
    crate::sim::run(&scenario, scenario.seed, &mut Log::default()).unwrap();
    workloads.len()
}

#[test]
fn the_indexes_find_the_nodes_and_victims_that_trying_all_pools_finds() {
    COMPARED.set(Some([0, 0]));
    for (placement, priorities, zones) in [("spread", 3, 1), ("spread", 20, 3), ("pack", 2, 3), ("pack", 3, 20)] {
        run_on_uneven_pools(60, placement, priorities, zones);
    }
    let [placements, preemptions] = COMPARED.take().unwrap();
    assert!(placements > 1_000 && preemptions > 100, "{placements} placements, {preemptions} preemptions");
}

#[test]
fn the_work_for_a_pod_grows_far_slower_than_the_number_of_pools() {
    for (placement, priorities) in [("spread", 1), ("pack", 1), ("spread", 3)] {
        let [small, large] = [40, 320].map(|pools| {
            ENTRIES_SEARCHED.set(0);
            let pods = run_on_uneven_pools(pools, placement, priorities, 2);
            ENTRIES_SEARCHED.get() / pods
        });
        println!("{placement}, {priorities} priorities: {small} and {large} entries for each pod");
        assert!(large < 4 * small);
    }
}
