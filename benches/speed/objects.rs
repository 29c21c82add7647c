//! Builds the Kubernetes objects and node pools of the generated loads.

use serde_json::{Value, json};

use crate::jobs::Job;

pub const GPU: &str = "nvidia.com/gpu";
pub const BLOCK: &str = "example.com/block";
pub const RACK: &str = "example.com/rack";
const HOST: &str = "kubernetes.io/hostname";

/// `base` with the keys of `more`.
pub fn merged(mut base: Value, more: Value) -> Value {
    for (key, value) in more.as_object().into_iter().flatten() {
        base[key] = value.clone();
    }
    base
}

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn list(items: impl Iterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)}).to_string()
}

/// That many GPUs, with their share of a node's cpu and memory.
pub fn share(gpus: u32) -> Value {
    json!({"cpu": gpus * 12, "memory": format!("{}Gi", gpus * 128), GPU: gpus})
}

pub fn local_queue(number: u32, cluster_queue: u32) -> Value {
    object("LocalQueue", &format!("q{number}"), json!({"clusterQueue": format!("q{cluster_queue}")}))
}

/// The flavors, then for each team a ClusterQueue with `quota` of each flavor, and a LocalQueue.
pub fn queues(teams: u32, quota: Value, flavors: u32, spec: impl Fn(u32) -> Value) -> Vec<Value> {
    let quota = quota.as_object().expect("a map of resources");
    let resources = Vec::from_iter(quota.iter().map(|(name, amount)| json!({"name": name, "nominalQuota": amount})));
    let (mut objects, mut quotas) = (Vec::new(), Vec::new());
    for name in (0..flavors).map(|number| format!("f{number}")) {
        objects.push(object("ResourceFlavor", &name, json!({"nodeLabels": {"pool": name}})));
        quotas.push(json!({"name": name, "resources": resources}));
    }
    let groups = json!([{"coveredResources": Vec::from_iter(quota.keys()), "flavors": quotas}]);
    for team in 0..teams {
        let spec = merged(json!({"namespaceSelector": {}, "resourceGroups": groups}), spec(team));
        objects.extend([object("ClusterQueue", &format!("q{team}"), spec), local_queue(team, team)]);
    }
    objects
}

pub fn topology() -> Value {
    object("Topology", "site", json!({"levels": ([BLOCK, RACK, HOST].map(|label| json!({"nodeLabel": label})))}))
}

/// One pool of nodes with 8 GPUs each.
pub fn pool(count: u32, more: Value) -> Value {
    json!([merged(json!({"name": "gpu", "count": count, "labels": {"pool": "f0"}, "allocatable": share(8)}), more)])
}

/// A Node of that pool, which lacks `missing` Ki of its memory.
pub fn node(number: u32, missing: u32) -> Value {
    let name = format!("n{number}");
    let labels =
        json!({"pool": "f0", HOST: name, RACK: format!("r{}", number / 8), BLOCK: format!("b{}", number / 64)});
    let room = merged(share(8), json!({"pods": 110, "memory": format!("{}Ki", 1_074_000_000 - missing)}));
    let status = json!({"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status})
}

pub fn requests(job: &Job) -> Value {
    json!({"cpu": job.cores.to_string(), "memory": format!("{}Mi", job.mebibytes), GPU: job.gpus.to_string()})
}

/// The job's Workload in a dump taken at `now`. It was admitted a second after it was created.
pub fn workload(job: &Job, now: u64) -> Value {
    let date = |after: u64| {
        jiff::Timestamp::from_second((1_750_000_000 + job.submit + after) as i64).expect("a near date").to_string()
    };
    let (queue, pod) = (format!("q{}", job.queue), json!({"name": "main", "resources": {"requests": requests(job)}}));
    let set = json!({"name": "main", "count": job.pods, "template": {"spec": {"containers": [pod]}}});
    let mut workload = object("Workload", "", json!({"queueName": queue, "priority": job.priority, "podSets": [set]}));
    workload["metadata"] =
        json!({"name": job.name, "namespace": "default", "uid": job.name, "creationTimestamp": date(0)});
    if job.submit < now {
        let steps = [("QuotaReserved", 1), ("Admitted", 1), ("PodsReady", 40), ("Finished", 40 + job.runtime)];
        let reached = steps.into_iter().filter(|&(_, after)| job.submit + after <= now).map(
            |(kind, after)| json!({"type": kind, "status": "True", "reason": kind, "lastTransitionTime": date(after)}),
        );
        let set = json!({"name": "main", "count": job.pods, "flavors": {"cpu": "f0", "memory": "f0", GPU: "f0"}});
        let admission = json!({"clusterQueue": queue, "podSetAssignments": [set]});
        workload["status"] = json!({"conditions": Vec::from_iter(reached), "admission": admission});
    }
    workload
}
