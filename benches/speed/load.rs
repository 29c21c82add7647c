//! Puts a generated scenario together, and writes its files.

use std::fs;

use serde_json::{Value, json};

use crate::jobs::Job;
use crate::objects::{BLOCK, GPU, RACK, list, merged, pool, queues, requests, share, topology, workload};
use crate::stopwatch::{Outcome, Stopwatch};

pub const SCENARIO: &str = "scenario.json";

/// A column of the trace: its name, and a job's cell.
type Column = (&'static str, fn(&Job) -> String);

const JOB_COLUMNS: [Column; 5] = [
    ("name", |job| job.name.clone()),
    ("submit", |job| job.submit.to_string()),
    ("runtime", |job| job.runtime.to_string()),
    ("queue", |job| format!("q{}", job.queue)),
    ("priority", |job| job.priority.to_string()),
];
const POD_COLUMNS: [Column; 4] = [
    ("pods", |job| job.pods.to_string()),
    (GPU, |job| job.gpus.to_string()),
    ("cpu", |job| job.cores.to_string()),
    ("memory", |job| format!("{}Mi", job.mebibytes)),
];

#[derive(Default)]
pub struct Load {
    scenario: Value,
    manifests: Vec<Value>,
    jobs: Vec<Job>,
    columns: Vec<Column>,
    files: Vec<(&'static str, String)>,
    /// The arguments of `kueue-sim generate`, if that writes the trace.
    generate: Option<String>,
}

impl Load {
    pub fn new(manifests: Vec<Value>) -> Load {
        Load { manifests, columns: [&JOB_COLUMNS[..], &POD_COLUMNS].concat(), ..Load::default() }
    }

    /// Teams that each have a ClusterQueue with this `spec` and that many GPUs.
    pub fn teams(teams: u32, gpus: u32, spec: Value) -> Load {
        Load::flavors(teams, gpus, 1, spec)
    }

    /// Like [`Self::teams`], with that many GPUs of each flavor.
    pub fn flavors(teams: u32, gpus: u32, flavors: u32, spec: Value) -> Load {
        Load::new(queues(teams, share(gpus), flavors, |_| spec.clone()))
    }

    /// Short cpu jobs that keep each team's `cores` about 85% full. One start in twenty times out.
    pub fn steady(workloads: u32, teams: u32, cores: u32) -> Load {
        // A job takes 3.5 cores for 10 minutes, and about a minute and a half more to start.
        let per_hour = f64::from(teams * cores) * 0.85 / 3.5 * 60.0 / 11.5;
        let names = Vec::from_iter((0..teams).map(|team| format!("q{team}"))).join(",");
        let sizes = "--pods 1,2,4 --request cpu=1,2 --request memory=2Gi";
        let generate = Some(format!("--count {workloads} --rate {per_hour:.0}/h --queues {names} {sizes}"));
        let quota = json!({"cpu": cores, "memory": format!("{}Gi", cores * 4)});
        Load { generate, ..Load::new(queues(teams, quota, 1, |_| json!({}))) }.with(json!({
            "trace": "jobs.csv", "kueue": {"waitForPodsReady": {"timeout": "10m"}},
            "defaults": {"startup": {"lognormal": {"median": "30s", "p95": "2m"}}, "startFailureRate": 0.05},
        }))
    }

    /// Sets keys of the scenario.
    pub fn with(self, keys: Value) -> Load {
        Load { scenario: merged(self.scenario, keys), ..self }
    }

    /// Sets a key of Kueue's Configuration.
    pub fn configured(mut self, key: &str, value: Value) -> Load {
        self.scenario["kueue"][key] = value;
        self
    }

    pub fn objects(mut self, objects: impl IntoIterator<Item = Value>) -> Load {
        self.manifests.extend(objects);
        self
    }

    pub fn nodes(self, count: u32, more: Value) -> Load {
        self.with(json!({"nodes": pool(count, more)}))
    }

    /// Nodes in racks of 8 and blocks of 64, under a Topology.
    pub fn racks(mut self, count: u32, more: Value) -> Load {
        self.manifests[0]["spec"]["topologyName"] = "site".into();
        self.objects([topology()]).nodes(count, merged(json!({"domains": {BLOCK: 64, RACK: 8}}), more))
    }

    pub fn node_objects(mut self, nodes: impl Iterator<Item = Value>) -> Load {
        self.files.push(("nodes.json", list(nodes)));
        self.objects([json!("nodes.json")])
    }

    pub fn jobs(self, jobs: Vec<Job>) -> Load {
        Load { jobs, ..self }.with(json!({"trace": "jobs.csv"}))
    }

    pub fn column(mut self, name: &'static str, cell: fn(&Job) -> String) -> Load {
        self.columns.push((name, cell));
        self
    }

    pub fn in_one_rack(self) -> Load {
        self.column("topologyRequest", |_| json!({"required": RACK}).to_string())
    }

    /// Gives each job the pod sets of `cell` in place of its pods.
    pub fn pod_sets(self, cell: fn(&Job) -> String) -> Load {
        Load { columns: JOB_COLUMNS.into(), ..self }.column("podSets", cell)
    }

    /// Gives the jobs as a dump of Workloads. It is taken a minute after the last of `past`, as `waiting` are created.
    pub fn dump(mut self, past: Vec<Job>, waiting: Vec<Job>) -> Load {
        let now = past.last().map_or(0, |job| job.submit) + 60;
        let waiting = waiting.into_iter().map(|job| Job { name: job.name.replace('j', "w"), submit: now, ..job });
        let now = if waiting.len() == 0 { u64::MAX } else { now };
        self.files.push(("workloads.json", list(past.into_iter().chain(waiting).map(|job| workload(&job, now)))));
        self.with(json!({"trace": "workloads.json"}))
    }

    /// Writes [`SCENARIO`] and its files to the stopwatch's folder.
    pub fn write(self, watch: &Stopwatch) -> Outcome<()> {
        if let Some(arguments) = &self.generate {
            watch.once(&format!("generate {arguments} --out jobs.csv"))?;
        }
        if !self.jobs.is_empty() {
            let mut trace = csv::Writer::from_path(watch.path("jobs.csv"))?;
            trace.write_record(self.columns.iter().map(|(name, _)| name))?;
            for job in &self.jobs {
                trace.write_record(self.columns.iter().map(|(_, cell)| cell(job)))?;
            }
            trace.flush()?;
        }
        for (name, text) in self.files {
            fs::write(watch.path(name), text)?;
        }
        Ok(fs::write(watch.path(SCENARIO), merged(self.scenario, json!({"manifests": self.manifests})).to_string())?)
    }
}

/// The pod sets of a job with a launcher, `others`, and its own pods as workers.
pub fn with_launcher(job: &Job, others: &[Value]) -> String {
    let workers = json!({"name": "worker", "pods": job.pods, "requests": requests(job)});
    json!([&[json!({"name": "launcher", "requests": {"cpu": 1}})], others, &[workers]].concat()).to_string()
}
