//! Small MultiKueue fleets drawn from a seed.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::model::Scenario;

const TEAMS: [&str; 2] = ["a", "b"];

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A flavor, and a ClusterQueue with its LocalQueue for each team. `more` has further fields of each ClusterQueue.
fn queues(teams: &[&str], quota: u32, has_topology: bool, more: &Value) -> Vec<Value> {
    let flavor = if has_topology { json!({"nodeLabels": {"pool": "cpu"}, "topologyName": "hosts"}) } else { json!({}) };
    let mut objects = vec![object("ResourceFlavor", "default", flavor)];
    objects.push(object("Topology", "hosts", json!({"levels": [{"nodeLabel": "kubernetes.io/hostname"}]})));
    for team in teams {
        let flavors = json!([{"name": "default", "resources": [{"name": "cpu", "nominalQuota": quota}]}]);
        let mut spec = more.clone();
        (spec["namespaceSelector"], spec["cohortName"]) = (json!({}), json!("all"));
        spec["resourceGroups"] = json!([{"coveredResources": ["cpu"], "flavors": flavors}]);
        objects.extend([object("ClusterQueue", team, spec), object("LocalQueue", team, json!({"clusterQueue": team}))]);
    }
    objects
}

fn manager(teams: &[&str], quota: u32, workers: &[String], mut more: Value, config: Value) -> Vec<Value> {
    more["admissionChecksStrategy"] = json!({"admissionChecks": [{"name": "fleet"}]});
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "fleet"});
    let check = json!({"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters});
    let mut config = config;
    config["clusters"] = json!(workers);
    let mut objects = queues(teams, quota, false, &more);
    objects.extend([object("MultiKueueConfig", "fleet", config), object("AdmissionCheck", "fleet", check)]);
    objects
}

fn seconds(rng: &mut ChaCha8Rng, below: u32) -> String {
    format!("{}ms", rng.random_range(1..below * 10) * 100)
}

fn policies(rng: &mut ChaCha8Rng) -> Value {
    let within = ["Never", "LowerPriority"].choose(rng);
    let preemption = json!({"withinClusterQueue": within, "reclaimWithinCohort": (["Never", "Any"].choose(rng))});
    json!({"preemption": preemption, "queueingStrategy": (["BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"].choose(rng))})
}

fn configuration(rng: &mut ChaCha8Rng, is_orchestrated: bool) -> Value {
    let strategy = json!({"timestamp": (["Creation", "Eviction"].choose(rng)), "backoffBaseSeconds": 2, "backoffLimitCount": rng.random_range(0..4)});
    let rules = json!({"timeout": (["8s", "20s", "60s"].choose(rng)), "blockAdmission": rng.random_bool(0.1), "requeuingStrategy": strategy});
    json!({"waitForPodsReady": rules, "featureGates": {"MultiKueueOrchestratedPreemption": is_orchestrated}})
}

fn worker(rng: &mut ChaCha8Rng, name: &str, is_orchestrated: bool, events: &mut Vec<Value>) -> Value {
    let (mut more, has_check, has_nodes) = (policies(rng), rng.random_bool(0.3), rng.random_bool(0.5));
    let mut worker = json!({"name": name, "kueue": configuration(rng, is_orchestrated)});
    if has_check {
        more["admissionChecksStrategy"] = json!({"admissionChecks": [{"name": "slow"}]});
        worker["checks"] = json!({"slow": [{"after": seconds(rng, 5), "state": (["Ready", "Retry"].choose(rng))}, {"after": "2s", "state": "Ready"}]});
    }
    if has_nodes {
        worker["nodes"] = json!([{"name": "cpu", "count": rng.random_range(1..4), "labels": {"pool": "cpu"}, "allocatable": {"cpu": 4}, "price": 1}]);
        events.extend(
            rng.random_bool(0.5).then(
                || json!({"at": seconds(rng, 60), "cluster": name, "loseNode": "cpu-0", "for": seconds(rng, 30)}),
            ),
        );
    }
    if rng.random_bool(0.15) {
        events.push(json!({"at": seconds(rng, 60), "cluster": name, "kueue": "down", "for": seconds(rng, 10)}));
    }
    if rng.random_bool(0.15) {
        worker["kueue"]["clientConnection"] = json!({"qps": 5, "burst": 5});
    }
    let mut objects = queues(&TEAMS, rng.random_range(1..6), has_nodes && rng.random_bool(0.4), &more);
    objects.push(object("AdmissionCheck", "slow", json!({"controllerName": "example.com/check"})));
    worker["manifests"] = objects.into();
    worker
}

fn job(rng: &mut ChaCha8Rng, index: u32, workers: &[String], events: &mut Vec<Value>) -> Value {
    let name = format!("w{index}");
    let mut job = json!({
        "name": name, "submit": seconds(rng, 40), "queue": TEAMS.choose(rng), "pods": rng.random_range(1..3),
        "requests": {"cpu": rng.random_range(1..4)}, "runtime": seconds(rng, 25), "priority": ([0, 0, 5].choose(rng)),
    });
    let extras = [
        ("cluster", json!(workers.choose(rng))),
        ("startup", json!(["never", "1s"])),
        ("completions", json!(4)),
        ("checkpoint", json!("3s")),
        ("termination", json!("2s")),
        ("maxExecutionTime", json!("15s")),
    ];
    for (key, value) in extras {
        if rng.random_bool(0.15) {
            job[key] = value;
        }
    }
    for action in ["delete", "deactivate", "reactivate", "finish", "setPriority", "disrupt"] {
        if rng.random_bool(0.06) {
            let mut event = json!({"at": seconds(rng, 70), action: name});
            match action {
                "setPriority" => event["priority"] = json!(9),
                "disrupt" => event["for"] = json!("12s"),
                _ => {}
            }
            events.push(event);
        }
    }
    job
}

/// One seed in three cuts links.
pub fn random_fleet(seed: u64) -> Scenario {
    let (rng, mut events) = (&mut ChaCha8Rng::seed_from_u64(seed ^ 0xf1ee7), Vec::new());
    let names: Vec<_> = (0..rng.random_range(1..=4)).map(|index| format!("c{index}")).collect();
    let is_orchestrated = rng.random_bool(0.3);
    let workers: Vec<_> = names.iter().map(|name| worker(rng, name, is_orchestrated, &mut events)).collect();
    let jobs: Vec<_> = (0..rng.random_range(3..16)).map(|index| job(rng, index, &names, &mut events)).collect();
    for _ in 0..if seed.is_multiple_of(3) { rng.random_range(1..4) } else { 0 } {
        events.push(json!({"at": seconds(rng, 60), "disconnect": names.choose(rng), "for": seconds(rng, 40)}));
    }
    events.extend(
        rng.random_bool(0.1).then(|| json!({"at": seconds(rng, 60), "kueue": "down", "for": seconds(rng, 10)})),
    );
    let mut kueue = configuration(rng, is_orchestrated);
    kueue["multiKueue"] = json!({"workerLostTimeout": "12s", "gcInterval": "10s"});
    if rng.random_bool(0.3) {
        kueue["multiKueue"]["dispatcherName"] = json!("kueue.x-k8s.io/multikueue-dispatcher-incremental");
        kueue["multiKueue"]["incrementalDispatcherConfig"] = json!({"stepSize": 1});
    }
    let is_automated = rng.random_bool(0.2);
    kueue["featureGates"]["MultiKueueManagerQuotaAutomation"] = json!(is_automated);
    let config = json!({"quotaManagement": if is_automated { "Automated" } else { "Manual" }});
    let manifests = manager(&TEAMS, rng.random_range(2..12), &names, policies(rng), config);
    let mut document = json!({"seed": seed, "until": "20m", "kueue": kueue, "manifests": manifests, "workers": workers, "workloads": jobs, "events": events});
    match rng.random_range(0..6) {
        0 => document["latency"] = json!("none"),
        1 => {
            let uneven = json!({"lognormal": {"median": "50ms", "p95": "500ms"}});
            document["latency"] = json!({"controller": uneven, "syncWorkers": uneven});
        }
        _ => {}
    }
    super::generated(&document)
}

/// A cluster that evicts nothing, and the same cluster as the one worker of a manager with ample quota. Without
/// `has_latency` the control planes take no time.
pub fn alone_and_in_a_fleet(seed: u64, has_latency: bool) -> [Scenario; 2] {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed ^ 0xa10e);
    // With delays, a job that only just missed its turn would let another go first, unless the order is strict.
    let is_strict = has_latency || rng.random_bool(0.5);
    let strategy = json!({"queueingStrategy": if is_strict { "StrictFIFO" } else { "BestEffortFIFO" }});
    let own = queues(&TEAMS[..1], rng.random_range(4..12), false, &strategy);
    let mut second = 0;
    let job = |index: u32| {
        second += rng.random_range(3..40);
        // Each job has its own part of a second, so that no job ends in the very instant in which another comes.
        let submit = format!("{}ms", second * 1000 + index * 10);
        let priority = if has_latency { 0 } else { rng.random_range(0..3) };
        json!({"submit": submit, "requests": {"cpu": rng.random_range(1..5)}, "runtime": rng.random_range(5..120), "priority": priority})
    };
    let mut alone = json!({"seed": seed, "workloads": Vec::from_iter((0..20).map(job))});
    if !has_latency {
        alone["latency"] = json!("none");
    }
    let mut fleet = alone.clone();
    fleet["workers"] = json!([{"name": "only", "manifests": own}]);
    fleet["manifests"] = manager(&TEAMS[..1], 1000, &["only".into()], json!({}), json!({})).into();
    alone["manifests"] = own.into();
    [alone, fleet].map(|document| super::generated(&document))
}
