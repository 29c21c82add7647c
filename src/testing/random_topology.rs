//! Small scenarios drawn from a seed, in which a topology decides who is admitted.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const LEVELS: [&str; 3] = ["example.com/block", "example.com/rack", "kubernetes.io/hostname"];
const GPU: &str = "example.com/gpu";
const POOLS: [&str; 2] = ["new", "old"];

struct Writer(ChaCha8Rng);

/// `steady` leaves out what lets Kueue overfill a node: lost nodes, and pods outside the topology.
pub fn document(seed: u64, steady: bool) -> Value {
    let mut writer = Writer(ChaCha8Rng::seed_from_u64(seed));
    let (queues, depth) = (1 + writer.below(3), if writer.below(6) == 0 { 2 } else { 3 });
    let object = |kind: &str, name: &str, spec| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let levels: Value = LEVELS[..depth].iter().map(|label| json!({"nodeLabel": label})).collect();
    let mut manifests =
        vec![object("Topology", "site", json!({"levels": levels})), object("ResourceFlavor", "plain", json!({}))];
    manifests.extend(
        POOLS.map(|pool| object("ResourceFlavor", pool, json!({"nodeLabels": {"kind": pool}, "topologyName": "site"}))),
    );
    manifests.push(object("Cohort", "all", json!({})));
    for name in (0..queues).map(|queue| format!("q{queue}")) {
        manifests.push(object("ClusterQueue", &name, writer.cluster_queue(steady)));
        manifests.push(object("LocalQueue", &name, json!({"clusterQueue": name})));
    }
    let nodes = POOLS.map(|pool| {
        let domains = json!({LEVELS[0]: 4, LEVELS[1]: 2});
        json!({"name": pool, "count": 2 + writer.below(7), "labels": {"kind": pool}, "domains": domains, "allocatable": {GPU: 4, "cpu": 8}})
    });
    let events: Vec<_> = (0..if steady { 0 } else { writer.below(4) }).map(|_| writer.event()).collect();
    json!({
        "version": 1, "seed": seed, "until": "4m", "manifests": manifests, "nodes": nodes, "events": events,
        "kueue": {
            "waitForPodsReady": {"timeout": "12s", "blockAdmission": writer.below(8) == 0, "requeuingStrategy": {"backoffBaseSeconds": 2}},
            "fairSharing": (writer.below(3) == 0).then(|| json!({"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]})),
            "featureGates": {
                "TASProfileMixed": writer.below(4) > 0,
                "TASFailedNodeReplacementFailFast": writer.below(4) > 0,
                "TASRecomputeAssignmentWithinSchedulingCycle": writer.below(4) > 0,
            },
        },
        "workloads": (0..24).map(|index| writer.workload(index, queues, depth)).collect::<Value>(),
    })
}

impl Writer {
    fn below(&mut self, limit: u32) -> u32 {
        self.0.random_range(0..limit)
    }

    fn one_of(&mut self, options: Value) -> Value {
        options.as_array().and_then(|options| options.choose(&mut self.0)).cloned().unwrap()
    }

    fn cluster_queue(&mut self, steady: bool) -> Value {
        let names = [POOLS[0], POOLS[1], "plain"];
        let count = 1 + self.below(if steady { 2 } else { 3 }) as usize;
        let flavor = |name| {
            let quotas =
                json!([{"name": GPU, "nominalQuota": 6 + self.below(20)}, {"name": "cpu", "nominalQuota": 100}]);
            json!({"name": name, "resources": quotas})
        };
        json!({
            "namespaceSelector": {},
            "resourceGroups": [{"coveredResources": [GPU, "cpu"], "flavors": names[..count].iter().map(flavor).collect::<Value>()}],
            "cohortName": self.one_of(json!([null, "all", "all"])),
            "queueingStrategy": self.one_of(json!([null, null, "StrictFIFO"])),
            "preemption": {
                "withinClusterQueue": self.one_of(json!([null, "LowerPriority"])),
                "reclaimWithinCohort": self.one_of(json!([null, "LowerPriority", "Any"])),
            },
        })
    }

    fn workload(&mut self, index: u32, queues: u32, depth: usize) -> Value {
        let (level, sliced) = (self.below(depth as u32) as usize, self.below(4) == 0);
        let mut request = self
            .one_of(json!([{"required": LEVELS[level]}, {"preferred": LEVELS[level]}, {"unconstrained": true}, {}]));
        let pods = (1 + self.below(3)) * (1 + u32::from(sliced));
        if sliced {
            request["podSetSliceRequiredTopology"] = json!(LEVELS[(level + 1).min(depth - 1)]);
            request["podSetSliceSize"] = json!(2);
        }
        let requests = json!({GPU: 1 + self.below(4), "cpu": 1 + self.below(5)});
        let mut workload = if !sliced && request.get("required").is_some() && self.below(3) == 0 {
            request["podSetGroupName"] = json!("group");
            let leader = json!({"name": "leader", "requests": {GPU: 1}, "topologyRequest": request});
            json!({"podSets": [leader, {"name": "workers", "pods": pods, "requests": requests, "topologyRequest": request}]})
        } else {
            let min_pods = (!sliced && pods > 1 && self.below(5) == 0).then_some(1);
            json!({"pods": pods, "minPods": min_pods, "requests": requests, "topologyRequest": request})
        };
        workload["name"] = json!(format!("w{index}"));
        workload["submit"] = json!(self.below(30));
        workload["queue"] = json!(format!("q{}", self.below(queues)));
        workload["priority"] = json!(self.below(3));
        workload["runtime"] = json!(3 + self.below(25));
        workload["startup"] = self.one_of(json!(["1s", "1s", "2s", ["never", "1s"]]));
        workload["termination"] = self.one_of(json!([null, "3s"]));
        workload
    }

    fn event(&mut self) -> Value {
        json!({"at": self.below(60), "scale": self.one_of(json!(POOLS)), "count": 1 + self.below(8), "drain": self.below(3) == 0})
    }
}
