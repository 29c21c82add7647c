//! `capacity` and `size`.

use serde_json::{Value, json};

use crate::input::Source;

const GPU: &str = "nvidia.com/gpu";

/// Two flavors. Each ClusterQueue has so many GPUs of `h100`, with 12 cores and 100Gi for each.
fn scenario(quotas: &[u32], nodes: Value) -> Value {
    let flavor =
        |name| json!({"kind": "ResourceFlavor", "metadata": {"name": name}, "spec": {"nodeLabels": {"gpu": name}}});
    let mut manifests = Vec::new();
    for (index, gpus) in quotas.iter().enumerate() {
        let resources = json!([
            {"name": GPU, "nominalQuota": gpus},
            {"name": "cpu", "nominalQuota": 12 * gpus},
            {"name": "memory", "nominalQuota": format!("{}Gi", 100 * gpus)},
        ]);
        let group =
            json!({"coveredResources": [GPU, "cpu", "memory"], "flavors": [{"name": "h100", "resources": resources}]});
        let spec = json!({"namespaceSelector": {}, "resourceGroups": [group]});
        manifests.push(json!({"kind": "ClusterQueue", "metadata": {"name": format!("q{index}")}, "spec": spec}));
    }
    manifests.extend(["h100", "a100"].map(flavor));
    json!({"manifests": manifests, "nodes": nodes})
}

fn pool(name: &str, count: u32) -> Value {
    json!({"name": name, "count": count, "labels": {"gpu": "h100"}, "allocatable": {GPU: 8}})
}

fn changed(scenario: &Value, sets: &[&str]) -> Value {
    let sets: Vec<_> = sets.iter().map(|set| set.parse().unwrap()).collect();
    Source::of_json(scenario).unwrap().self_contained(&sets).unwrap()
}

fn counts(document: &Value) -> Vec<u64> {
    document["nodes"].as_array().unwrap().iter().map(|pool| pool["count"].as_u64().unwrap()).collect()
}

/// Of GPUs, cores and memory.
fn quotas(document: &Value, queue: usize) -> Value {
    let resources = &document["manifests"][queue]["spec"]["resourceGroups"][0]["flavors"][0]["resources"];
    resources.as_array().unwrap().iter().map(|each| each["nominalQuota"].clone()).collect()
}

#[test]
fn capacity_rounds_each_pool_up_and_each_quota_down() {
    let scenario = scenario(&[56], json!([pool("a", 3), pool("b", 3), pool("c", 1)]));
    let document = changed(&scenario, &["capacity=0.333"]);
    assert_eq!(counts(&document), [1, 1, 1]);
    assert_eq!(quotas(&document, 0), json!([18, 223, "1864Gi"]));
}

#[test]
fn node_objects_that_make_a_pool_each_count_as_one() {
    let mut scenario = scenario(&[64], Value::Null);
    for number in 0..8 {
        let labels = json!({"gpu": "h100", "serial": format!("s{number}")});
        let (metadata, status) =
            (json!({"name": format!("n{number}"), "labels": labels}), json!({"allocatable": {GPU: 8}}));
        let node = json!({"kind": "Node", "metadata": metadata, "status": status});
        scenario["manifests"].as_array_mut().unwrap().push(node);
    }
    for (set, nodes) in [("capacity=0.5", 4), ("capacity[h100]=1.125", 9), ("size[h100]=3", 3), ("size=11", 11)] {
        let document = changed(&scenario, &[set]);
        assert_eq!(counts(&document).iter().sum::<u64>(), nodes, "{set}");
        assert_eq!(quotas(&document, 0)[0], 8 * nodes, "{set}");
    }
}

#[test]
fn quotas_follow_a_size_with_no_device_left_over() {
    let document = changed(&scenario(&[22, 21, 21], json!([pool("a", 5), pool("b", 3)])), &["size[a]=2", "size[b]=7"]);
    assert_eq!(counts(&document), [2, 7]);
    assert_eq!([0, 1, 2].map(|queue| quotas(&document, queue)[0].clone()), [24, 24, 24]);
    assert_eq!(quotas(&document, 0), json!([24, 297, "2475Gi"]));
}

#[test]
fn a_size_leaves_no_more_quota_than_the_nodes_hold() {
    let sized =
        |quota, nodes| quotas(&changed(&scenario(&[quota], json!([pool("a", nodes)])), &["size=4"]), 0)[0].clone();
    assert_eq!([sized(100, 8), sized(48, 8), sized(0, 0)], [32, 24, 32]);
}

#[test]
fn a_size_is_an_autoscalers_max() {
    let mut nodes = json!([pool("a", 4)]);
    nodes[0]["autoscale"] = json!({"min": 3, "max": 8, "boot": "1m"});
    let document = changed(&scenario(&[64], nodes), &["size[a]=2"]);
    assert_eq!(document["nodes"][0]["autoscale"], json!({"min": 1, "max": 2, "boot": "1m"}));
    assert_eq!((counts(&document), &quotas(&document, 0)[0]), (vec![1], &json!(16)));
}

#[test]
fn a_smaller_pool_meets_the_same_outages() {
    let mut scenario = scenario(&[64], json!([pool("a", 8)]));
    scenario["events"] = json!([{"at": "1h", "loseNode": "a-7"}, {"at": "2h", "scale": "a", "count": 4}]);
    for set in ["size=4", "capacity=0.5"] {
        let events = json!([{"at": "1h", "loseNode": "a-3"}, {"at": "2h", "scale": "a", "count": 2}]);
        assert_eq!(changed(&scenario, &[set])["events"], events);
    }
    assert_eq!(changed(&scenario, &["size=0"])["events"], json!([{"at": "2h", "scale": "a", "count": 0}]));
}
