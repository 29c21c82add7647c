//! Generated scenarios, in which one start in twenty times out.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::stopwatch::{Outcome, Stopwatch};

pub struct Load {
    pub workloads: u32,
    pub queues: u32,
    /// Each ClusterQueue's quota, with 4Gi of memory a core.
    pub cores: u32,
    /// Of eight cores each; with none, pods always find room.
    pub nodes: u32,
    pub pods: &'static str,
    pub requests: [&'static str; 2],
    /// Everything is submitted at once. Otherwise arrivals keep the quota about 85% full.
    pub at_once: bool,
    /// Whether Kueue's default rate limit applies.
    pub is_throttled: bool,
}

impl Load {
    pub const STEADY: Load = Load {
        workloads: 0,
        queues: 1,
        cores: 128,
        nodes: 0,
        pods: "1,2,4",
        requests: ["cpu=1,2", "memory=2Gi"],
        at_once: false,
        is_throttled: true,
    };
    pub const BACKLOG: Load = Load { at_once: true, ..Load::STEADY };
    /// For 500 busy ClusterQueues, which make more requests than the default limit serves.
    pub const UNTHROTTLED: Load = Load { is_throttled: false, ..Load::STEADY };

    /// Returns the scenario's path.
    pub fn write(&self, watch: &Stopwatch) -> Outcome<PathBuf> {
        // A job takes 3.5 cores for 10 minutes, and about a minute and a half more to start.
        let per_hour = f64::from(self.queues * self.cores) * 0.85 / 3.5 * 60.0 / 11.5;
        let rate = if self.at_once { "all".into() } else { format!("{per_hour:.0}/h") };
        let names: Vec<_> = (0..self.queues).map(|queue| format!("q{queue}")).collect();
        let (count, queues, [cpu, memory]) = (self.workloads.to_string(), names.join(","), self.requests);
        let shape = ["--pods", self.pods, "--request", cpu, "--request", memory];
        let generate = ["generate", "--count", &count, "--rate", &rate, "--queues", &queues, "--out", "jobs.csv"];
        watch.once(&[&generate[..], &shape].concat())?;

        let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec});
        let quotas = json!([{"name": "cpu", "nominalQuota": self.cores}, {"name": "memory", "nominalQuota": format!("{}Gi", self.cores * 4)}]);
        let groups =
            json!([{"coveredResources": ["cpu", "memory"], "flavors": [{"name": "default", "resources": quotas}]}]);
        let mut manifests = vec![object("ResourceFlavor", "default", json!({}))];
        for name in &names {
            manifests.push(object("ClusterQueue", name, json!({"namespaceSelector": {}, "resourceGroups": groups})));
            manifests.push(object("LocalQueue", name, json!({"clusterQueue": name})));
        }
        let mut scenario = json!({
            "version": 1, "manifests": manifests, "trace": "jobs.csv",
            "kueue": {"waitForPodsReady": {"timeout": "10m"}},
            "defaults": {"startup": {"lognormal": {"median": "30s", "p95": "2m"}}, "startFailureRate": 0.05},
        });
        if !self.is_throttled {
            scenario["kueue"]["clientConnection"] = json!({"qps": -1});
        }
        if self.nodes > 0 {
            scenario["nodes"] =
                json!([{"name": "pool", "count": self.nodes, "allocatable": {"cpu": 8, "memory": "32Gi"}}]);
        }
        fs::write(watch.path("scenario.json"), scenario.to_string())?;
        Ok(watch.path("scenario.json"))
    }
}
