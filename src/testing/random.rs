//! Small scenarios drawn from a seed, which mix all that Kueue and the cluster can do.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::random_devices::add_devices;
use super::random_elastic::add_elastic_jobs;
use super::random_jobs::add_job_lives;
use super::random_release::add_release;
use super::random_scheduler::add_later_scheduler;
use super::random_timing::add_timing;
use super::random_topology;
use crate::model::Scenario;

const API: &str = "kueue.x-k8s.io/v1beta2";
const FLAVORS: [&str; 3] = ["spot", "reserved", "tainted"];
const GATES: [&str; 5] = [
    "PrioritizePreemptorWorkloads",
    "FairSharingPreemptWithinNominal",
    "FairSharingPrioritizeNonBorrowing",
    "FlavorFungibilityPreserveScanProgress",
    "SchedulerTimestampPreemptionBuffer",
];

/// What a random scenario may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mix {
    Everything,
    /// Nothing that lets Kueue act on an outdated view: no faults, no `blockAdmission`.
    Orderly,
    /// Queues without a cohort, and a backlog of many shapes.
    LoneQueues,
    /// Such a backlog in queues that share cohorts.
    Contended,
    /// The same with one flavor, and few requests a second.
    Throttled,
    /// Flavors with a topology, on nodes that come and go and that other pods use too.
    Topology,
    /// The same on nodes that stay, and that only Kueue fills.
    SteadyTopology,
}

pub fn random_scenario(seed: u64) -> Scenario {
    random_scenario_of(Mix::Everything, seed)
}

pub fn random_scenario_of(mix: Mix, seed: u64) -> Scenario {
    if let Mix::Topology | Mix::SteadyTopology = mix {
        let document = random_topology::document(seed, mix == Mix::SteadyTopology);
        let document = if mix == Mix::Topology { add_timing(add_job_lives(document, seed), seed) } else { document };
        return super::generated(&without_nulls(add_later_scheduler(document, seed)));
    }
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (queues, flavors) = (rng.random_range(1..=4), rng.random_range(1..=3));
    let flavors = if mix == Mix::Throttled { 1 } else { flavors };
    let workloads =
        if matches!(mix, Mix::LoneQueues | Mix::Contended | Mix::Throttled) { 60 } else { rng.random_range(4..=24) };
    let (memory, fair, by_usage) = (rng.random_bool(0.4), rng.random_bool(0.3), rng.random_bool(0.15));
    let mut writer = Writer { rng, mix, queues, flavors, workloads, memory, fair, by_usage };
    let scenario = add_elastic_jobs(add_job_lives(writer.scenario(seed), seed), seed);
    let scenario = add_release(scenario, seed);
    let scenario = add_devices(scenario, seed);
    let scenario = add_later_scheduler(scenario, seed);
    super::generated(&without_nulls(add_timing(super::random_cloud::add_cloud(scenario, seed), seed)))
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        value => value,
    }
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

struct Writer {
    rng: ChaCha8Rng,
    mix: Mix,
    queues: u32,
    flavors: usize,
    workloads: u32,
    memory: bool,
    fair: bool,
    by_usage: bool,
}

impl Writer {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn below(&mut self, limit: u32) -> u32 {
        self.rng.random_range(0..limit)
    }

    fn one_of(&mut self, options: Value) -> Value {
        options.as_array().and_then(|options| options.choose(&mut self.rng)).cloned().unwrap()
    }

    fn maybe(&mut self, probability: f64, options: Value) -> Value {
        if self.chance(probability) { self.one_of(options) } else { Value::Null }
    }

    fn seconds(&mut self, limit: u32) -> String {
        format!("{}ms", self.below(limit * 10) * 100)
    }

    fn scenario(&mut self, seed: u64) -> Value {
        let mut manifests = vec![
            object("ResourceFlavor", FLAVORS[0], json!({"nodeLabels": {"tier": "spot"}})),
            object("ResourceFlavor", FLAVORS[1], json!({"nodeLabels": {"tier": "reserved"}})),
            object("ResourceFlavor", FLAVORS[2], json!({"nodeTaints": [{"key": "special", "effect": "NoSchedule"}]})),
            object("AdmissionCheck", "capacity", json!({"controllerName": "example.com/capacity"})),
        ];
        for (cohort, parent) in [("top", None), ("left", Some("top")), ("right", Some("top"))] {
            let groups = self.chance(0.3).then(|| self.groups(parent.is_some()));
            manifests.push(object("Cohort", cohort, json!({"parentName": parent, "resourceGroups": groups})));
        }
        for queue in 0..self.queues {
            manifests.extend([
                self.cluster_queue(queue),
                self.local_queue(queue * 2, "None"),
                self.local_queue(queue * 2 + 1, "None"),
            ]);
        }
        let nodes = self.chance(0.4).then(|| {
            let pool = |name: &str, count: u32| json!({"name": name, "count": count, "labels": {"tier": name}, "allocatable": {"cpu": 4, "memory": "8Gi"}});
            [pool("spot", 1 + self.below(4)), pool("reserved", self.below(3))]
        });
        let drawn = json!({"controller": {"exponential": "80ms"}, "jobStatus": {"uniform": ["0s", "1s"]}});
        json!({
            "version": 1, "seed": seed, "until": "4m",
            "kueue": self.configuration(seed),
            "latency": self.maybe(0.3, json!(["none", drawn])),
            "quirks": self.maybe(0.3, json!([{"stuckAfterAutomaticDeactivation": false}, {"retryDelayHoldsQuota": false}])),
            "manifests": manifests,
            "placement": self.one_of(json!(["spread", "pack"])),
            "checks": {"capacity": [
                {"after": self.seconds(4), "state": self.one_of(json!(["Ready", "Ready", "Retry", "Rejected"]))},
                {"after": "1s", "state": self.one_of(json!(["Ready", "Retry"])), "requeueAfter": null},
                {"after": "1s", "state": "Ready"},
            ]},
            "workloads": (0..self.workloads).map(|index| self.workload(index)).collect::<Value>(),
            "events": (0..self.below(7)).map(|_| self.event(nodes.is_some())).collect::<Value>(),
            "nodes": nodes,
        })
    }

    fn configuration(&mut self, seed: u64) -> Value {
        let strategies = json!([
            ["LessThanOrEqualToFinalShare", "LessThanInitialShare"],
            ["LessThanOrEqualToFinalShare"],
            ["LessThanInitialShare"]
        ]);
        json!({
            "waitForPodsReady": {
                "timeout": format!("{}s", 4 + self.below(8)),
                "blockAdmission": matches!(self.mix, Mix::Everything | Mix::Contended | Mix::Throttled) && self.chance(0.2),
                "requeuingStrategy": {
                    "timestamp": self.one_of(json!(["Eviction", "Creation"])),
                    "backoffLimitCount": self.maybe(0.5, json!([0, 1, 2, 3])),
                    "backoffBaseSeconds": self.below(5),
                },
            },
            "fairSharing": self.fair.then(|| json!({"preemptionStrategies": self.one_of(strategies)})),
            "admissionFairSharing": self.by_usage.then(|| json!({"usageHalfLifeTime": "20s", "usageSamplingInterval": "5s"})),
            "clientConnection": (self.mix == Mix::Throttled).then(|| json!({"qps": 5 + self.below(40), "burst": 1 + self.below(30)})),
            "featureGates": self.gates(seed),
        })
    }

    /// Every third seed goes through the settings of all gates in turn.
    fn gates(&mut self, seed: u64) -> Value {
        let usual = self.maybe(0.2, json!([{GATES[0]: true}]));
        let setting = |(bit, gate): (usize, &&str)| (gate.to_string(), Value::from((seed / 3) >> bit & 1 == 1));
        if seed.is_multiple_of(3) { GATES.iter().enumerate().map(setting).collect() } else { usual }
    }

    fn groups(&mut self, has_parent: bool) -> Value {
        let resources = if self.memory { vec![("cpu", ""), ("memory", "Gi")] } else { vec![("cpu", "")] };
        let mut flavor = |name: &&str| {
            let quotas = resources.iter().map(|(resource, unit)| {
                let nominal = self.below(10);
                let mut limit = |most: u32| (has_parent && self.chance(0.25)).then(|| format!("{}{unit}", self.below(most + 1)));
                json!({"name": resource, "nominalQuota": format!("{nominal}{unit}"), "borrowingLimit": limit(6), "lendingLimit": limit(nominal)})
            });
            json!({"name": name, "resources": quotas.collect::<Value>()})
        };
        let flavors: Vec<_> = FLAVORS.iter().map(&mut flavor).collect();
        json!([{"coveredResources": resources.iter().map(|(name, _)| name).collect::<Vec<_>>(), "flavors": flavors[..self.flavors]}])
    }

    fn cluster_queue(&mut self, index: u32) -> Value {
        let cohort =
            self.maybe(if self.mix == Mix::LoneQueues { 0.0 } else { 0.8 }, json!(["top", "left", "left", "right"]));
        let reclaim = self.maybe(0.6, json!(["LowerPriority", "Any"]));
        let may_borrow = if reclaim.is_null() { 0.0 } else { 0.3 };
        let spec = json!({
            "namespaceSelector": {},
            "queueingStrategy": self.maybe(0.25, json!(["StrictFIFO"])),
            "resourceGroups": self.groups(!cohort.is_null()),
            "cohortName": cohort,
            "preemption": {
                "withinClusterQueue": self.maybe(0.5, json!(["LowerPriority", "LowerOrNewerEqualPriority"])),
                "reclaimWithinCohort": reclaim,
                "borrowWithinCohort": self.maybe(may_borrow, json!([{"policy": "LowerPriority"}, {"policy": "LowerPriority", "maxPriorityThreshold": 0}])),
            },
            "flavorFungibility": self.maybe(0.4, json!([
                {"whenCanPreempt": "MayStopSearch"},
                {"whenCanBorrow": "TryNextFlavor"},
                {"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "TryNextFlavor", "preference": "PreemptionOverBorrowing"},
            ])),
            "fairSharing": self.maybe(0.3, json!([{"weight": 2}, {"weight": 0}])),
            "admissionChecksStrategy": self.maybe(0.15, json!([{"admissionChecks": [{"name": "capacity"}]}, {"admissionChecks": [{"name": "capacity", "onFlavors": ["spot"]}]}])),
            "admissionScope": self.by_usage.then(|| json!({"admissionMode": "UsageBasedAdmissionFairSharing"})),
        });
        object("ClusterQueue", &format!("cq{index}"), spec)
    }

    fn local_queue(&mut self, index: u32, stop: &str) -> Value {
        object(
            "LocalQueue",
            &format!("lq{index}"),
            json!({"clusterQueue": format!("cq{}", index / 2), "stopPolicy": stop}),
        )
    }

    fn pod_set(&mut self) -> Value {
        let pods = 1 + self.below(3);
        let cpu = if matches!(self.mix, Mix::LoneQueues | Mix::Contended | Mix::Throttled) {
            100 + self.below(25) * 100
        } else {
            1000 + self.below(2) * 1000
        };
        json!({
            "pods": pods,
            "minPods": (pods > 1 && self.chance(0.1)).then_some(1),
            "requests": {"cpu": format!("{cpu}m"), "memory": self.memory.then(|| format!("{}Gi", 1 + self.below(2)))},
            "nodeSelector": self.maybe(0.1, json!([{"tier": "spot"}, {"tier": "reserved"}])),
            "tolerations": self.maybe(0.3, json!([[{"key": "special", "operator": "Exists"}]])),
        })
    }

    fn workload(&mut self, index: u32) -> Value {
        let mut workload = self.pod_set();
        if self.chance(0.1) {
            workload["name"] = json!("workers");
            let memory = self.memory.then_some("1Gi");
            workload = json!({"podSets": [{"name": "leader", "requests": {"cpu": 1, "memory": memory}}, workload]});
        }
        let rest = json!({
            "name": format!("w{index}"),
            "submit": self.seconds(30),
            "queue": format!("lq{}", self.below(self.queues * 2)),
            "priority": self.maybe(0.5, json!([1, 2, 3])),
            "runtime": self.seconds(25),
            "startup": self.maybe(0.8, json!(["1s", "2.5s", {"exponential": "3s"}, ["never", "1s"], ["never", "never", "2s"], "never"])),
            "startFailureRate": self.maybe(0.2, json!([0.3])),
            "checkpoint": self.maybe(0.3, json!(["4s"])),
            "termination": self.maybe(0.3, json!(["3s"])),
            "quotaRelease": self.maybe(0.1, json!(["2s"])),
            "resubmit": self.maybe(0.2, json!(["0s", "10s"])),
            "maxExecutionTime": self.maybe(0.1, json!(["12s"])),
            "checks": self.maybe(0.2, json!([{"capacity": [{"after": "1s", "state": "Retry", "requeueAfter": "6s"}, {"after": "1s", "state": "Ready"}]}])),
        });
        workload.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        workload
    }

    fn event(&mut self, has_nodes: bool) -> Value {
        let (workload, lasts) = (format!("w{}", self.below(self.workloads)), self.seconds(20));
        let (queue, local) = (self.below(self.queues), self.below(self.queues * 2));
        let mut event = match self.below(if matches!(self.mix, Mix::Everything | Mix::Throttled) { 13 } else { 11 }) {
            0 | 1 if has_nodes => json!({"scale": "spot", "count": self.below(5), "drain": self.chance(0.3)}),
            0..=2 => json!({"stockout": self.one_of(json!(["all", "spot"])), "for": lasts}),
            3 => json!({"failStarts": "all", "for": lasts}),
            4 => json!({"disrupt": workload, "for": lasts}),
            5 => json!({"deactivate": workload}),
            6 => {
                return json!({"after": format!("{workload}.Deactivated"), "delay": self.seconds(2), "reactivate": workload});
            }
            7 => json!({"delete": workload}),
            8 => json!({"apply": self.cluster_queue(queue)}),
            9 => json!({"apply": self.local_queue(local / 4, "None")}),
            10 => {
                let stop = if self.chance(0.5) { "Hold" } else { "HoldAndDrain" };
                json!({"apply": self.local_queue(local / 4, stop)})
            }
            11 => json!({"kueue": "down", "for": lasts}),
            _ => json!({"slowControlPlane": 8, "for": lasts}),
        };
        event["at"] = json!(self.seconds(60));
        event
    }
}
