//! How long `explain --what-if` takes on a snapshot of 5,000 Workloads and 1,000 nodes: `cargo bench --bench what_if`.
//! With `-- FOLDER` it only writes the snapshot there.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const NODES: usize = 1000;
const TEAMS: usize = 20;
/// The pending ones, and as many running ones as fill the nodes, leave the rest to those that have finished.
const WORKLOADS: usize = 5000;
const PENDING: usize = 1500;
const GPU: &str = "nvidia.com/gpu";
const MOST_SECONDS: f64 = 5.0;

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(folder) = std::env::args().skip(1).find(|word| !word.starts_with('-')) {
        return write_snapshot(Path::new(&folder));
    }
    let folder = tempfile::tempdir()?;
    write_snapshot(folder.path())?;
    // The job that has waited longest, one in the middle of the backlog, and the newest.
    for job in [0, PENDING / 2, PENDING - 1].map(|number| format!("pending-{number}")) {
        let began = Instant::now();
        let mut command = Command::new(env!("CARGO_BIN_EXE_kueue-sim"));
        let output =
            command.current_dir(&folder).args(["explain", "scenario.yaml", &job, "--what-if", "-j2"]).output()?;
        let seconds = began.elapsed().as_secs_f64();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let changes = String::from_utf8(output.stdout)?.lines().filter(|line| line.starts_with("   --set")).count();
        println!("{job}: {changes} changes in {seconds:.2} s");
        assert!(changes > 0 && seconds < MOST_SECONDS);
    }
    Ok(())
}

/// Twenty teams in one cohort share nodes of 8 GPUs, all of which are in use.
fn write_snapshot(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut workloads = Vec::new();
    let mut free_nodes = NODES;
    while free_nodes > 0 {
        let mut job = Job::draw(&mut rng, format!("running-{}", workloads.len()), 4 * 3600);
        job.pods = job.pods.min(free_nodes);
        // Small jobs come in sets that fill a node.
        free_nodes -= job.pods;
        for _ in 0..8 / job.gpus {
            job.name = format!("running-{}", workloads.len());
            workloads.push(job.workload(Some(job.age - 5), None));
        }
    }
    for number in 0..PENDING {
        let job = Job::draw(&mut rng, format!("pending-{number}"), 1);
        workloads.push(Job { age: 5 * (PENDING - number) as i64, priority: 0, ..job }.workload(None, None));
    }
    while workloads.len() < WORKLOADS {
        let (job, runtime) =
            (Job::draw(&mut rng, format!("done-{}", workloads.len()), 8 * 3600), rng.random_range(600..6 * 3600));
        let job = Job { age: job.age + runtime, ..job };
        workloads.push(job.workload(Some(job.age - 5), Some(job.age - runtime)));
    }
    let node = |number| {
        let name = format!("node-{number}");
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "agentpool": "gpu"}},
            "status": {"allocatable": {"cpu": "96", "memory": "768Gi", "pods": "110", GPU: "8"}},
        })
    };
    let list = |items: Vec<Value>| json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    fs::create_dir_all(folder)?;
    fs::write(folder.join("workloads.json"), list(workloads))?;
    fs::write(folder.join("nodes.json"), list((0..NODES).map(node).collect()))?;
    fs::write(folder.join("queues.json"), list(queues()))?;
    let scenario = "manifests: [queues.json, nodes.json]\ntrace: workloads.json\nplacement: pack\n";
    Ok(fs::write(folder.join("scenario.yaml"), scenario)?)
}

fn object(kind: &str, metadata: Value, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": metadata, "spec": spec})
}

fn amounts(gpus: usize) -> Value {
    json!({"cpu": (8 * gpus).to_string(), "memory": format!("{}Gi", 64 * gpus), GPU: gpus.to_string()})
}

fn queues() -> Vec<Value> {
    let mut objects =
        vec![object("ResourceFlavor", json!({"name": "gpu"}), json!({"nodeLabels": {"agentpool": "gpu"}}))];
    for (name, value) in [("normal", 100), ("urgent", 1000)] {
        let kind = "WorkloadPriorityClass";
        objects.push(
            json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "value": value}),
        );
    }
    let (resources, quota) = (["cpu", "memory", GPU], amounts(8 * NODES / TEAMS));
    let quotas =
        resources.map(|name| json!({"name": name, "nominalQuota": quota[name], "borrowingLimit": quota[name]}));
    for team in (0..TEAMS).map(|number| format!("team-{number}")) {
        let spec = json!({
            "cohortName": "all", "namespaceSelector": {}, "preemption": {"withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": resources, "flavors": [{"name": "gpu", "resources": quotas}]}],
        });
        objects.push(object("ClusterQueue", json!({"name": team}), spec));
        objects.push(object("LocalQueue", json!({"name": "main", "namespace": team}), json!({"clusterQueue": team})));
    }
    objects
}

struct Job {
    name: String,
    team: String,
    /// Seconds since it was created.
    age: i64,
    priority: i32,
    pods: usize,
    /// Of each pod.
    gpus: usize,
}

impl Job {
    fn draw(rng: &mut ChaCha8Rng, name: String, oldest: i64) -> Job {
        let (pods, gpus) = [(1, 1), (1, 2), (1, 4), (1, 8), (2, 8), (4, 8), (8, 8)][rng.random_range(0..7)];
        let (team, age) = (format!("team-{}", rng.random_range(0..TEAMS)), 60 + rng.random_range(0..oldest));
        Job { name, team, age, priority: if rng.random_bool(0.3) { 100 } else { 0 }, pods, gpus }
    }

    /// Admitted and finished so many seconds ago.
    fn workload(&self, admitted: Option<i64>, finished: Option<i64>) -> Value {
        let date = |ago: i64| jiff::Timestamp::from_second(1_770_000_000 - ago).unwrap().to_string();
        let condition = |kind, reason, ago| json!({"type": kind, "status": "True", "reason": reason, "lastTransitionTime": date(ago)});
        let pod = json!({"containers": [{"name": "main", "resources": {"requests": amounts(self.gpus)}}]});
        let mut workload = object(
            "Workload",
            json!({"name": self.name, "namespace": self.team, "uid": self.name, "creationTimestamp": date(self.age)}),
            json!({
                "queueName": "main", "priority": self.priority,
                "podSets": [{"name": "main", "count": self.pods, "template": {"spec": pod}}],
            }),
        );
        let Some(admitted) = admitted else { return workload };
        let mut conditions = vec![
            condition("QuotaReserved", "QuotaReserved", admitted),
            condition("Admitted", "Admitted", admitted),
            condition("PodsReady", "Started", admitted - 30),
        ];
        conditions.extend(finished.map(|ago| condition("Finished", "Succeeded", ago)));
        let (flavors, usage) = (json!({"cpu": "gpu", "memory": "gpu", GPU: "gpu"}), amounts(self.pods * self.gpus));
        let set = json!({"name": "main", "count": self.pods, "flavors": flavors, "resourceUsage": usage});
        workload["status"] =
            json!({"conditions": conditions, "admission": {"clusterQueue": self.team, "podSetAssignments": [set]}});
        workload
    }
}
