//! Builds the MultiKueue fleets of the benchmarks.

use std::fs;

use serde_json::{Value, json};

use crate::jobs::FEW_SIZES;
use crate::load::{Load, SCENARIO};
use crate::objects::{GPU, object, queues, share};
use crate::stopwatch::{Outcome, Reading, Stopwatch, data};

/// Kueue allows no more workers in one MultiKueueConfig.
const MOST_WORKERS: u32 = 20;

/// A MultiKueueConfig of these workers, and its AdmissionCheck.
fn check(name: &str, workers: &[String]) -> [Value; 2] {
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": name});
    let spec = json!({"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters});
    [object("MultiKueueConfig", name, json!({"clusters": workers})), object("AdmissionCheck", name, spec)]
}

fn with_check(name: &str) -> Value {
    json!({"admissionChecks": [{"name": name}]})
}

/// Workers of 64 GPUs each, and arrivals at 90% of them. Each team has as many workers as a MultiKueueConfig may.
pub fn generated(workers: u32, jobs: u32) -> Load {
    let names: Vec<_> = (0..workers).map(|number| format!("w{number}")).collect();
    let teams = workers.div_ceil(MOST_WORKERS);
    let shares: Vec<_> = names.chunks(workers.div_ceil(teams) as usize).collect();
    let spec = |team| json!({"admissionChecksStrategy": with_check(&format!("q{team}"))});
    let manager = queues(teams, share(64 * shares[0].len() as u32), 1, spec);
    let checks = (0..).zip(&shares).flat_map(|(team, names)| check(&format!("q{team}"), names));
    let worker = |name| json!({"name": name, "manifests": queues(teams, share(64), 1, |_| json!({}))});
    Load::new(manager)
        .objects(checks)
        .with(json!({"workers": Vec::from_iter(names.iter().map(worker))}))
        .jobs(FEW_SIZES.queues(teams).arriving(64 * workers, 0.9).draw(jobs))
}

/// Philly's teams keep their quotas on the manager. Each of four workers has a quarter of the nodes in one queue.
pub fn philly(watch: &Stopwatch) -> Outcome<Reading> {
    let path =
        |name: &str| Ok::<_, Box<dyn std::error::Error>>(shlex::split(&data(name)?).unwrap_or_default().concat());
    let mut scenario: Value = serde_saphyr::from_str(&fs::read_to_string(path("scenarios/philly.yaml")?)?)?;
    let teams: Vec<Value> = serde_saphyr::from_multiple(&fs::read_to_string(path("scenarios/philly-queues.yaml")?)?)?;
    let names = ["a", "b", "c", "d"].map(String::from);
    let (mut manager, mut own) = (check("fleet", &names).to_vec(), queues(1, json!({GPU: 232}), 1, |_| json!({})));
    for mut each in teams {
        match each["kind"].as_str() {
            Some("ClusterQueue") => each["spec"]["admissionChecksStrategy"] = with_check("fleet"),
            Some("LocalQueue") => {
                own.push(crate::objects::merged(each.clone(), json!({"spec": {"clusterQueue": "q0"}})))
            }
            _ => {}
        }
        manager.push(each);
    }
    let nodes = json!([{"name": "gpu", "count": 29, "labels": {"pool": "f0"}, "allocatable": {GPU: 8}}]);
    let worker = |name| json!({"name": name, "kueue": scenario["kueue"], "manifests": own, "nodes": nodes});
    scenario["workers"] = names.iter().map(worker).collect();
    (scenario["manifests"], scenario["nodes"]) = (manager.into(), Value::Null);
    scenario["trace"]["path"] = path("data/traces/philly/philly.csv")?.into();
    scenario["events"] = json!([{"at": "45d", "cluster": "a", "stockout": "all", "for": "4d"}]);
    fs::write(watch.path(SCENARIO), scenario.to_string())?;
    watch.best(crate::shapes::SUMMARY)
}
