//! Adds the life of Jobs to a random scenario. It has its own generator, so the rest is drawn as without it.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Two seeds in five get it.
pub fn add_job_lives(mut scenario: Value, seed: u64) -> Value {
    if !matches!(seed % 5, 1 | 3) {
        return scenario;
    }
    let rng = &mut ChaCha8Rng::seed_from_u64(!seed);
    let workloads = scenario["workloads"].as_array_mut().unwrap();
    for workload in workloads.iter_mut() {
        add_fields(rng, workload);
    }
    let count = workloads.len();
    let pool = scenario["nodes"][0]["name"].as_str().unwrap_or_default().to_owned();
    let nodes = scenario["nodes"][0]["count"].as_u64().unwrap_or(0);
    for _ in 0..rng.random_range(0..8) {
        let mut event = if nodes > 0 && rng.random_bool(0.6) {
            let lasts = rng.random_bool(0.8).then(|| rng.random_range(0..20));
            json!({"loseNode": format!("{pool}-{}", rng.random_range(0..nodes)), "for": lasts})
        } else {
            json!({"setPriority": format!("w{}", rng.random_range(0..count)), "priority": rng.random_range(0..5)})
        };
        event["at"] = json!(format!("{}ms", rng.random_range(0..600) * 100));
        scenario["events"].as_array_mut().unwrap().push(event);
    }
    scenario
}

fn add_fields(rng: &mut ChaCha8Rng, workload: &mut Value) {
    let has_sets = !workload["podSets"].is_null();
    let last_set = if has_sets { &workload["podSets"][1] } else { &*workload };
    let (pods, is_whole) = (last_set["pods"].as_u64().unwrap_or(1), last_set["minPods"].is_null());
    if !has_sets && rng.random_bool(0.4) {
        workload["completions"] = json!(pods + rng.random_range(0..5));
        workload["runtime"] = json!({"uniform": ["0s", "12s"]});
    } else if is_whole && (has_sets || pods > 1) && rng.random_bool(0.4) {
        workload["reclaimablePods"] = json!([{"count": 1, "after": rng.random_range(0..10)}]);
    }
    workload["backoffLimit"] = json!(rng.random_bool(0.4).then(|| rng.random_range(0..2)));
    workload["activeDeadline"] = json!(rng.random_bool(0.15).then(|| rng.random_range(1..20)));
    workload["podPriority"] = json!(rng.random_bool(0.4).then(|| rng.random_range(-1..3)));
}
