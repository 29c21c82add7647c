//! The placement rules on small trees, and the shared counts against fresh ones.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::model::{Id, JobId, PoolId, Shortfall};
use crate::testing;

/// Two blocks of two racks of two nodes, each with 4 GPUs and 16 cores. The flavors `one` and `two` both have them all.
fn scenario(workloads: &[Json]) -> Scenario {
    scenario_in("0.19.2", &["block", "rack", "kubernetes.io/hostname"], workloads)
}

fn scenario_in(release: &str, levels: &[&str], workloads: &[Json]) -> Scenario {
    let object = |kind, name, spec| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let levels = levels.iter().map(|label| json!({"nodeLabel": label})).collect::<Json>();
    let flavor = |name| object("ResourceFlavor", name, json!({"nodeLabels": {"kind": "gpu"}, "topologyName": "dc"}));
    let manifests = [
        object("Topology", "dc", json!({"levels": levels})),
        flavor("one"),
        flavor("two"),
        object("ClusterQueue", "main", json!({"namespaceSelector": {}})),
        object("LocalQueue", "main", json!({"clusterQueue": "main"})),
    ];
    let named = workloads
        .iter()
        .enumerate()
        .map(|(index, sets)| json!({"name": format!("w{index}"), "queue": "main", "podSets": sets}));
    let nodes = json!([{"name": "n", "count": 8, "labels": {"kind": "gpu"}, "domains": {"block": 4, "rack": 2},
        "allocatable": {"example.com/gpu": 4, "cpu": 16}}]);
    testing::scenario(
        &json!({"release": release, "manifests": manifests, "nodes": nodes, "workloads": named.collect::<Vec<_>>()})
            .to_string(),
    )
}

fn set(name: &str, pods: u32, gpus: u32, request: Json) -> Json {
    json!({"name": name, "pods": pods, "requests": {"example.com/gpu": gpus}, "topologyRequest": request})
}

fn gang(pods: u32, gpus: u32, request: Json) -> Json {
    json!([set("main", pods, gpus, request)])
}

fn node(index: u32) -> NodeId {
    NodeId { pool: PoolId(0), index }
}

fn find(
    cache: &mut TopologyCache,
    view: View,
    shape: &Shape,
    flavor: usize,
) -> Result<Vec<TopologyAssignment>, Failure> {
    let sets = shape.pod_sets.iter().enumerate();
    let requests: Vec<_> =
        sets.map(|(set, spec)| PodSetRequest { set, pods: spec.pods, flavor: FlavorId::new(flavor) }).collect();
    let found = cache.find(view, shape, &requests);
    assert_eq!(cache.check(view, shape, &requests), found.clone().map(drop));
    found
}

fn shown(scenario: &Scenario, found: &Result<Vec<TopologyAssignment>, Failure>) -> String {
    let leaves = |each: &TopologyAssignment| {
        let names = &scenario.names.domains[each.topology];
        each.leaves.iter().map(|&(leaf, pods)| format!("{}={pods}", names[leaf])).collect::<Vec<_>>().join(" ")
    };
    match found {
        Ok(found) => found.iter().map(leaves).collect::<Vec<_>>().join(" | "),
        Err((_, TopologyFailure::NoRoom(Shortfall { pods, room, .. }))) => format!("room for {room} of {pods}"),
        Err((_, misfit)) => format!("{misfit:?}"),
    }
}

/// Admits each in turn.
fn placed(workloads: &[Json]) -> Vec<String> {
    placed_in(scenario(workloads))
}

fn placed_in(scenario: Scenario) -> Vec<String> {
    let mut cache = TopologyCache::new(&scenario, Shortcuts::All);
    let admit = |workload| {
        let found = find(&mut cache, View::AsItIs, scenario.shape_of(workload), 0);
        cache.add_admitted(scenario.shape_of(workload), found.as_deref().unwrap_or_default(), 1);
        shown(&scenario, &found)
    };
    scenario.workloads.ids().map(admit).collect()
}

#[test]
fn a_required_level_takes_the_fullest_domain_that_fits_or_none() {
    let rack = |pods, gpus| gang(pods, gpus, json!({"required": "rack"}));
    assert_eq!(
        placed(&[rack(1, 3), rack(2, 4), rack(5, 1), rack(3, 4)]),
        ["n-0=1", "n-2=1 n-3=1", "n-0=1 n-1=4", "room for 2 of 3"]
    );
}

#[test]
fn a_preferred_level_gives_way_to_the_one_above_and_then_to_all() {
    let rack = |pods| gang(pods, 4, json!({"preferred": "rack"}));
    assert_eq!(
        placed(&[rack(3), rack(5), rack(1)]),
        ["n-0=1 n-1=1 n-2=1", "n-3=1 n-4=1 n-5=1 n-6=1 n-7=1", "room for 0 of 1"]
    );
}

#[test]
fn an_unconstrained_gang_fills_gaps_first() {
    let host = |gpus| gang(1, gpus, json!({"required": "kubernetes.io/hostname"}));
    assert_eq!(placed(&[host(2), host(3), gang(5, 1, json!({}))])[2], "n-0=2 n-1=1 n-2=2");
}

#[test]
fn pods_that_fill_no_slice_get_no_place() {
    let request =
        json!({"required": "block", "podSetSliceRequiredTopology": "kubernetes.io/hostname", "podSetSliceSize": 3});
    assert_eq!(placed(&[gang(7, 1, request)]), ["n-0=3 n-1=3"]);
}

#[test]
fn a_partial_slice_joins_whole_slices_if_it_can_and_else_takes_a_domain_of_its_own() {
    let sliced = |mut request: Json| {
        request["podSetSliceRequiredTopology"] = json!("kubernetes.io/hostname");
        request["podSetSliceSize"] = json!(3);
        request
    };
    let rack = || sliced(json!({"required": "rack", "podSetGroupName": "g"}));
    let cases = [
        (gang(7, 1, rack()), "n-0=4 n-1=3"),
        (gang(8, 1, rack()), "room for 6 of 8"),
        (gang(8, 1, sliced(json!({"preferred": "rack"}))), "n-0=3 n-1=3 n-2=2"),
        (gang(2, 1, rack()), "n-0=2"),
        (gang(25, 1, sliced(json!({}))), "n-0=4 n-1=3 n-2=3 n-3=3 n-4=3 n-5=3 n-6=3 n-7=3"),
        (gang(26, 1, sliced(json!({}))), "room for 24 of 26"),
        (json!([set("leader", 1, 1, rack()), set("workers", 7, 1, rack())]), "n-0=1 | n-0=3 n-1=4"),
        (json!([set("leader", 1, 2, rack()), set("workers", 5, 1, rack())]), "n-0=1 | n-0=2 n-1=3"),
    ];
    for (workload, expected) in cases {
        assert_eq!(
            placed_in(scenario_in("0.20.0", &["block", "rack", "kubernetes.io/hostname"], &[workload])),
            [expected]
        );
    }
}

#[test]
fn without_a_host_level_a_domain_holds_the_smaller_of_its_nodes_and_its_remainder() {
    let rack = |pods, gpus| gang(pods, gpus, json!({"required": "rack"}));
    let workloads = [rack(2, 3), rack(1, 2), rack(1, 5), rack(3, 1)];
    let expected = ["n-0/n-0=2", "n-0/n-0=1", "room for 0 of 1", "n-0/n-1=3"];
    assert_eq!(placed_in(scenario_in("0.20.0", &["block", "rack"], &workloads)), expected);
}

#[test]
fn a_lost_node_of_a_gang_with_a_partial_slice_is_not_replaced_in_another_domain() {
    let request = json!({"required": "block", "podSetSliceRequiredTopology": "rack", "podSetSliceSize": 2});
    let scenario = scenario_in("0.20.0", &["block", "rack", "kubernetes.io/hostname"], &[gang(3, 4, request)]);
    for lost in [0, 2] {
        let (mut cache, shape) = (TopologyCache::new(&scenario, Shortcuts::All), scenario.shape_of(JobId(0)));
        let old = find(&mut cache, View::AsItIs, shape, 0);
        assert_eq!(shown(&scenario, &old), "n-0=1 n-1=1 n-2=1");
        let old = old.unwrap();
        cache.add_admitted(shape, &old, 1);
        cache.set_node(node(lost), false);
        // The free node n-3 is in the other rack, and Kueue looks only in a rack that still has pods.
        assert_eq!(shown(&scenario, &cache.replace(shape, &old, node(lost))), "room for 0 of 1");
    }
}

#[test]
fn slices_above_the_requested_level_fit_nowhere() {
    let request = json!({"required": "rack", "podSetSliceRequiredTopology": "block", "podSetSliceSize": 2});
    assert_eq!(placed(&[gang(2, 1, request)]), ["Levels"]);
}

#[test]
fn a_leader_needs_room_in_the_domain_of_its_workers() {
    let request = || json!({"required": "rack", "podSetGroupName": "g"});
    let group = |gpus| json!([set("leader", 1, 1, request()), set("workers", 2, gpus, request())]);
    assert_eq!(placed(&[group(3), group(4)]), ["n-0=1 | n-0=1 n-1=1", "room for 1 of 2"]);
}

#[test]
fn flavors_that_share_nodes_see_each_other_from_the_next_snapshot() {
    let scenario = scenario(&[gang(1, 4, json!({}))]);
    let (mut cache, shape) = (TopologyCache::new(&scenario, Shortcuts::All), scenario.shape_of(JobId(0)));
    let first = find(&mut cache, View::AsItIs, shape, 0).unwrap();
    cache.add_admitted(shape, &first, 1);
    assert_eq!(shown(&scenario, &find(&mut cache, View::AsItIs, shape, 1)), "n-0=1");
    cache.begin_snapshot();
    assert_eq!(shown(&scenario, &find(&mut cache, View::AsItIs, shape, 1)), "n-1=1");
    cache.add_other_pods(node(1), &shape.pod_sets[0].requests, 1);
    assert_eq!(shown(&scenario, &find(&mut cache, View::AsItIs, shape, 1)), "n-2=1");
    assert_eq!(shown(&scenario, &find(&mut cache, View::Emptied, shape, 1)), "n-0=1");
}

#[test]
fn a_lost_node_is_replaced_inside_the_required_domain_or_its_slice() {
    let slices = json!({"preferred": "block", "podSetSliceRequiredTopology": "rack", "podSetSliceSize": 2});
    let cases = [
        (gang(3, 4, json!({"required": "block"})), "n-0=1 n-2=1 n-3=1"),
        (gang(2, 4, json!({"required": "rack"})), "room for 0 of 1"),
        (gang(2, 4, json!({"preferred": "rack"})), "n-0=1 n-2=1"),
        (gang(2, 4, slices), "room for 0 of 1"),
    ];
    for (workload, expected) in cases {
        let scenario = scenario(&[workload]);
        let (mut cache, shape) = (TopologyCache::new(&scenario, Shortcuts::All), scenario.shape_of(JobId(0)));
        let old = find(&mut cache, View::AsItIs, shape, 0).unwrap();
        cache.add_admitted(shape, &old, 1);
        cache.set_node(node(1), false);
        assert_eq!(shown(&scenario, &cache.replace(shape, &old, node(1))), expected);
    }
}

fn any_workload() -> impl Strategy<Value = Json> {
    let level = || prop::sample::select(vec!["block", "rack", "kubernetes.io/hostname"]);
    let layers = json!([{"topology": "rack", "size": 4}, {"topology": "kubernetes.io/hostname", "size": 2}]);
    let request = prop_oneof![
        level().prop_map(|level| json!({"required": level})),
        level().prop_map(|level| json!({"preferred": level})),
        level().prop_map(|level| json!({"podSetSliceRequiredTopology": level, "podSetSliceSize": 2})),
        Just(json!({"preferred": "block", "podsetSliceRequiredTopologyConstraints": layers})),
        Just(json!({})),
    ];
    (1..9u32, 0..3u32, 1..10u32, request, any::<bool>()).prop_map(|(pods, gpus, cpu, mut request, has_leader)| {
        request["podSetGroupName"] = json!("g");
        let mut workers = set("workers", pods, gpus, request.clone());
        workers["requests"]["cpu"] = json!(cpu);
        if has_leader { json!([workers, set("leader", 1, 1, request)]) } else { json!([workers]) }
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn shared_counts_place_as_fresh_ones_do(
        workloads in prop::collection::vec(any_workload(), 12),
        steps in prop::collection::vec((0..12usize, 0..40u32), 200),
        (is_later, depth) in (any::<bool>(), 2..4usize),
    ) {
        let mut scenario = scenario_in("0.19.2", &["block", "rack", "kubernetes.io/hostname"][..depth], &workloads);
        let gates = &mut scenario.settings.gates;
        (gates.tas_node_feasibility_for_all_levels, gates.tas_partial_slices) = (is_later, is_later);
        let mut caches = [Shortcuts::All, Shortcuts::None].map(|shortcuts| TopologyCache::new(&scenario, shortcuts));
        let mut held: Vec<Option<Vec<TopologyAssignment>>> = vec![None; workloads.len()];
        for (workload, toss) in steps {
            let shape = scenario.shape_of(JobId::new(workload));
            if toss < 8 {
                for cache in caches.iter_mut() { cache.set_node(node(toss), workload > 3); }
            } else if let Some(old) = held[workload].take() {
                for cache in caches.iter_mut() { cache.add_admitted(shape, &old, -1); }
            } else {
                let [shared, fresh] = caches.each_mut().map(|cache| find(cache, View::AsItIs, shape, 0));
                prop_assert_eq!(&shared, &fresh);
                if let Ok(found) = shared {
                    prop_assert!(caches[0].fits(shape, &found));
                    for cache in caches.iter_mut() { cache.add_admitted(shape, &found, 1); }
                    held[workload] = Some(found);
                }
            }
        }
    }
}
