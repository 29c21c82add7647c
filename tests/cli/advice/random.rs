//! Small random clusters, written as a user's files, and a way to check many of them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sandbox, figure};

pub const GPU: &str = "nvidia.com/gpu";
pub const RACK: &str = "example.com/rack";
const TEAMS: [&str; 4] = ["vision", "speech", "search", "robots"];

/// Seeded random choices.
pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(ChaCha8Rng::seed_from_u64(seed))
    }

    /// Both ends are included.
    pub fn between(&mut self, least: u64, most: u64) -> u64 {
        self.0.random_range(least..=most)
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.0.random_bool(chance)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() as u64 - 1) as usize].clone()
    }
}

/// A row of `jobs.csv`. Times are in seconds.
#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    /// Its namespace and its LocalQueue.
    pub team: &'static str,
    pub submit: u64,
    pub runtime: u64,
    pub pods: u64,
    /// Of each pod.
    pub gpus: u64,
    pub priority_class: &'static str,
    pub checkpoint: Option<u64>,
}

/// A cluster with nodes of 8 GPUs. Each flavor has a pool of the same name.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// Each is the name of a namespace, of the LocalQueue in it, and of that queue's ClusterQueue.
    pub teams: Vec<&'static str>,
    /// `gpu`, and in some clouds `spot` too.
    pub flavors: Vec<&'static str>,
    /// `scenario.yaml`.
    pub scenario: Value,
    /// What is in `queues/`: the Configuration and Kueue's objects.
    pub objects: Vec<Value>,
    pub jobs: Vec<Job>,
    /// Whether start-ups, failures or nodes depend on the seed of a run.
    pub random: bool,
    pub racks: bool,
    /// Whether the nodes have prices.
    pub priced: bool,
    pub autoscaled: bool,
}

/// Checks the cluster of each seed, in a sandbox that holds its files. The dice are for the check's own choices.
/// There are so many seeds, unless `KUEUE_SIM_CASES` gives another number, or a range such as `424..425`.
pub fn for_each_cluster(usual: u64, check: impl Fn(&Sandbox, &Cluster, &mut Dice) + Sync) {
    let failed: Vec<String> = seeds(usual)
        .into_par_iter()
        .filter_map(|seed| {
            let (sandbox, mut dice) = (Sandbox::new(), Dice::new(seed));
            let cluster = Cluster::draw(&mut dice);
            cluster.write(&sandbox);
            let panic = catch_unwind(AssertUnwindSafe(|| check(&sandbox, &cluster, &mut dice))).err()?;
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Some(format!("seed {seed}, kept in {}: {}", sandbox.keep().display(), message.unwrap_or_default()))
        })
        .collect();
    assert!(failed.is_empty(), "{} seeds fail:\n{}", failed.len(), failed.join("\n"));
}

pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(cases) = std::env::var("KUEUE_SIM_CASES") else { return 0..usual };
    let (from, to) = cases.split_once("..").unwrap_or(("0", &cases));
    from.parse().expect("a first seed")..to.parse().expect("a number of cases")
}

/// Replaces a folder by one with these objects: `config.yaml`, `teams.yaml` for the queues, and `cluster.yaml`.
pub fn write_objects(sandbox: &Sandbox, folder: &str, objects: &[Value]) {
    let file_of = |object: &Value| match object["kind"].as_str() {
        Some("Configuration") => "config.yaml",
        Some("ClusterQueue" | "LocalQueue") => "teams.yaml",
        _ => "cluster.yaml",
    };
    std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    for file in ["config.yaml", "teams.yaml", "cluster.yaml"] {
        let path = format!("{folder}/{file}");
        let documents: Vec<String> = objects.iter().filter(|object| file_of(object) == file).map(yaml).collect();
        if !documents.is_empty() {
            sandbox.write(&path, documents.join("---\n"));
        } else if sandbox.path(&path).exists() {
            std::fs::remove_file(sandbox.path(&path)).unwrap();
        }
    }
}

pub fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

impl Cluster {
    /// Writes `scenario.yaml`, `queues/` and `jobs.csv`.
    pub fn write(&self, sandbox: &Sandbox) {
        sandbox.write("scenario.yaml", yaml(&self.scenario));
        write_objects(sandbox, "queues", &self.objects);
        let mut csv = format!("name,namespace,queue,submit,runtime,pods,{GPU},priorityClass,checkpoint\n");
        for Job { name, team, submit, runtime, pods, gpus, priority_class, checkpoint } in &self.jobs {
            let checkpoint = checkpoint.map(|every| every.to_string()).unwrap_or_default();
            csv += &format!("{name},{team},{team},{submit},{runtime},{pods},{gpus},{priority_class},{checkpoint}\n");
        }
        sandbox.write("jobs.csv", csv);
    }

    /// The object of this kind and name. The Configuration's name is empty.
    pub fn object(&mut self, kind: &str, name: &str) -> &mut Value {
        let is_it = |object: &&mut Value| {
            object["kind"] == kind && object["metadata"]["name"].as_str().unwrap_or_default() == name
        };
        self.objects.iter_mut().find(is_it).unwrap_or_else(|| panic!("no {kind} {name}"))
    }

    pub fn draw(dice: &mut Dice) -> Cluster {
        let (random, racks, priced) = (dice.chance(0.5), dice.chance(0.25), dice.chance(0.5));
        // Kueue admits a workload with a topology only onto nodes that exist, so such a pool would never grow.
        let autoscaled = priced && !racks && dice.chance(0.65);
        let mut cluster = Cluster {
            teams: TEAMS[..dice.between(2, 4) as usize].to_vec(),
            flavors: if autoscaled && dice.chance(0.5) { vec!["gpu", "spot"] } else { vec!["gpu"] },
            scenario: json!({"version": 1, "manifests": ["queues"], "trace": "jobs.csv"}),
            objects: vec![configuration(dice)],
            jobs: Vec::new(),
            random,
            racks,
            priced,
            autoscaled,
        };
        let nodes: Vec<u64> = cluster.teams.iter().map(|_| dice.between(1, 3)).collect();
        cluster.add_flavors_and_classes();
        cluster.add_queues(dice, &nodes);
        cluster.add_pools(dice, nodes.iter().sum());
        cluster.add_jobs(dice, &nodes);
        cluster.add_defaults(dice);
        cluster.add_outage(dice, nodes.iter().sum());
        cluster
    }

    fn add_flavors_and_classes(&mut self) {
        if self.racks {
            let levels = json!([{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}]);
            self.objects.push(object("Topology", "racks", json!({"levels": levels})));
        }
        for flavor in &self.flavors {
            let mut spec = json!({"nodeLabels": {"pool": flavor}});
            if self.racks {
                spec["topologyName"] = json!("racks");
            }
            self.objects.push(object("ResourceFlavor", flavor, spec));
        }
        for (name, value) in [("low", 10), ("high", 100)] {
            self.objects.push(json!({
                "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadPriorityClass",
                "metadata": {"name": name}, "value": value,
            }));
        }
    }

    /// `nodes` is each team's quota of the flavor `gpu`, in nodes. Each has one node of `spot`.
    fn add_queues(&mut self, dice: &mut Dice, nodes: &[u64]) {
        let cohort = dice.chance(0.7);
        if cohort && dice.chance(0.3) {
            self.objects.push(object("Cohort", "all", json!({})));
        }
        for (team, &nodes) in self.teams.iter().zip(nodes) {
            let mut flavors = Vec::new();
            for &flavor in &self.flavors {
                let mut quota = json!({"name": GPU, "nominalQuota": if flavor == "gpu" { 8 * nodes } else { 8 }});
                if cohort && dice.chance(0.3) {
                    quota[dice.pick(&["borrowingLimit", "lendingLimit"])] = json!(8);
                }
                flavors.push(json!({"name": flavor, "resources": [quota]}));
            }
            let mut spec = json!({
                "namespaceSelector": {},
                "queueingStrategy": dice.pick(&["BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"]),
                "preemption": {"withinClusterQueue": dice.pick(&["Never", "LowerPriority"])},
                "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}],
            });
            if cohort {
                spec["cohortName"] = json!("all");
                spec["preemption"]["reclaimWithinCohort"] = json!(dice.pick(&["Never", "LowerPriority", "Any"]));
            }
            self.objects.push(object("ClusterQueue", team, spec));
            let mut local = object("LocalQueue", team, json!({"clusterQueue": team}));
            local["metadata"]["namespace"] = json!(team);
            self.objects.push(local);
        }
    }

    fn add_pools(&mut self, dice: &mut Dice, nodes: u64) {
        let mut pools = Vec::new();
        for &flavor in &self.flavors {
            let count = if flavor == "gpu" { nodes } else { self.teams.len() as u64 };
            let mut pool = json!({"name": flavor, "labels": {"pool": flavor}, "allocatable": {GPU: 8}});
            if self.autoscaled && (flavor == "spot" || self.flavors.len() == 1 || dice.chance(0.5)) {
                let boot = if self.random { json!({"uniform": ["1m", "4m"]}) } else { json!("2m") };
                pool["autoscale"] = json!({"min": dice.between(0, 1), "max": count, "boot": boot, "idle": "10m"});
            } else {
                pool["count"] = json!(count);
            }
            if flavor == "spot" {
                pool["lifetime"] = if self.random { json!({"exponential": "8h"}) } else { json!("5h") };
            }
            if self.priced {
                pool["price"] = json!(if flavor == "spot" { dice.between(8, 15) } else { dice.between(20, 40) });
            }
            if self.racks {
                pool["domains"] = json!({RACK: 2});
            }
            pools.push(pool);
        }
        self.scenario["nodes"] = json!(pools);
        self.scenario["placement"] = json!(dice.pick(&["pack", "pack", "spread"]));
    }

    /// Every job fits its team's own quota, and they come faster than they can run.
    fn add_jobs(&mut self, dice: &mut Dice, nodes: &[u64]) {
        let (priorities, checkpoints) = (dice.chance(0.6), dice.chance(0.5));
        let mut submit = 0;
        for number in 0..dice.between(10, 30) as usize {
            let team = if number < nodes.len() { number } else { dice.between(0, nodes.len() as u64 - 1) as usize };
            let gpus = dice.pick(&[2, 4, 8, 8, 8]);
            self.jobs.push(Job {
                name: format!("job-{number}"),
                team: self.teams[team],
                submit,
                runtime: dice.between(1200, 3 * 3600),
                pods: if gpus == 8 { dice.between(1, nodes[team].min(2)) } else { 1 },
                gpus,
                priority_class: if priorities && dice.chance(0.3) { "high" } else { "low" },
                checkpoint: (checkpoints && dice.chance(0.7)).then(|| dice.pick(&[600, 1800])),
            });
            submit += dice.between(5, 600);
        }
    }

    fn add_defaults(&mut self, dice: &mut Dice) {
        let mut defaults = json!({"startup": dice.pick(&["0s", "30s", "2m"])});
        if self.random {
            defaults["startup"] = json!({"lognormal": {"median": "45s", "p95": "3m"}});
            if dice.chance(0.5) {
                defaults["startFailureRate"] = json!(dice.pick(&[0.05, 0.2]));
            }
        }
        if self.racks {
            defaults["topologyRequest"] = json!({dice.pick(&["required", "preferred"]): RACK});
            if dice.chance(0.5) {
                defaults["slowdown"] = json!({RACK: 1.3});
            }
        }
        self.scenario["defaults"] = defaults;
    }

    fn add_outage(&mut self, dice: &mut Dice, nodes: u64) {
        let (at, lasts) = (dice.between(600, 7200), dice.between(900, 5400));
        let event = match dice.between(0, 5) {
            0 => json!({"at": at, "stockout": "gpu", "for": lasts}),
            1 => json!({"at": at, "failStarts": "all", "for": lasts}),
            2 if !self.autoscaled => {
                json!({"at": at, "loseNode": format!("gpu-{}", dice.between(0, nodes - 1)), "for": lasts})
            }
            _ => return,
        };
        self.scenario["events"] = json!([event]);
    }
}

fn configuration(dice: &mut Dice) -> Value {
    let mut ready = json!({"timeout": dice.pick(&["10m", "15m", "30m"])});
    if dice.chance(0.4) {
        ready["requeuingStrategy"] = json!({"backoffLimitCount": dice.between(1, 5)});
    }
    json!({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "waitForPodsReady": ready})
}

#[test]
fn random_clusters_run_and_most_have_a_backlog() {
    let backlogs = std::sync::atomic::AtomicUsize::new(0);
    for_each_cluster(24, |sandbox, cluster, _| {
        sandbox.run("run scenario.yaml --out out").exits(0);
        let workloads = sandbox.csv("out/workloads.csv");
        assert_eq!(workloads.len(), cluster.jobs.len());
        if workloads.iter().any(|row| figure(row, "time_queued") > 1800.0) {
            backlogs.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        }
    });
    assert!(backlogs.into_inner() >= seeds(24).count() / 2);
}
