//! Gangs on thousands of nodes, with a topology and without.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::SUMMARY;
use crate::contention::write;
use crate::stopwatch::{Outcome, Stopwatch};

const LEVELS: [&str; 3] = ["example.com/block", "example.com/rack", "kubernetes.io/hostname"];

/// `gangs` of so many nodes, in blocks of 500 and racks of 20, where every workload prefers a rack.
fn in_racks(watch: &Stopwatch, nodes: u32) -> Outcome<PathBuf> {
    let path = write(watch, "gangs", nodes)?;
    let mut scenario: Value = serde_json::from_slice(&fs::read(&path)?)?;
    let levels = LEVELS.map(|label| json!({"nodeLabel": label}));
    let manifests = scenario["manifests"].as_array_mut().ok_or("no manifests")?;
    manifests[0]["spec"]["topologyName"] = "site".into();
    manifests.push(json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Topology", "metadata": {"name": "site"}, "spec": {"levels": levels}}));
    scenario["nodes"][0]["domains"] = json!({LEVELS[0]: 500, LEVELS[1]: 20});
    scenario["defaults"]["topologyRequest"] = json!({"preferred": LEVELS[1]});
    fs::write(&path, scenario.to_string())?;
    Ok(path)
}

fn ratio(small: f64, large: f64) -> String {
    format!("{small:.2} s to {large:.2} s: {:.1} times", large / small)
}

pub fn against_none(watch: &Stopwatch) -> Outcome<String> {
    let plain = watch.best(SUMMARY, &write(watch, "gangs", 5000)?)?;
    Ok(ratio(plain.seconds, watch.best(SUMMARY, &in_racks(watch, 5000)?)?.seconds))
}

pub fn tenfold(watch: &Stopwatch) -> Outcome<String> {
    let small = watch.best(SUMMARY, &in_racks(watch, 5000)?)?;
    Ok(ratio(small.seconds, watch.best(SUMMARY, &in_racks(watch, 50_000)?)?.seconds))
}
