//! Makes some jobs of a random scenario elastic. It has its own generator, so the rest is drawn as without it.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// One seed in four gets them.
pub fn add_elastic_jobs(mut scenario: Value, seed: u64) -> Value {
    if seed % 4 != 2 {
        return scenario;
    }
    let (rng, mut events) = (&mut ChaCha8Rng::seed_from_u64(seed ^ 0xe1a5), Vec::new());
    for workload in scenario["workloads"].as_array_mut().unwrap() {
        let has_sets = !workload["podSets"].is_null();
        let last_set = if has_sets { &workload["podSets"][1] } else { &*workload };
        if !last_set["minPods"].is_null() || !workload["reclaimablePods"].is_null() || rng.random_bool(0.6) {
            continue;
        }
        workload["elastic"] = json!(true);
        for _ in 0..rng.random_range(0..5) {
            let (at, pods) = (format!("{}ms", rng.random_range(0..600) * 100), rng.random_range(1..6));
            let set = has_sets.then_some("workers");
            events.push(json!({"at": at, "resize": workload["name"], "pods": pods, "podSet": set}));
        }
    }
    scenario["events"].as_array_mut().unwrap().extend(events);
    scenario
}
