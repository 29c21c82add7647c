//! Adds cycles that take time, taints, cordons and events that wait for conditions to a random scenario. It has its own
//! generator, so the rest is drawn as without it.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// One seed in five gets them.
pub fn add_timing(mut scenario: Value, seed: u64) -> Value {
    if seed % 5 != 3 {
        return scenario;
    }
    let (rng, mut events) = (&mut ChaCha8Rng::seed_from_u64(seed ^ 0xc7c1e), Vec::new());
    if scenario["latency"] != "none" && rng.random_bool(0.7) {
        scenario["latency"]["cycle"] = json!(["10ms", "200ms", "700ms"].choose(rng));
    }
    if rng.random_bool(0.3) {
        scenario["kueue"]["featureGates"]["SchedulingEquivalenceHashing"] = json!(false);
    }
    for pool in scenario["nodes"].as_array().into_iter().flatten() {
        for _ in 0..rng.random_range(0..4) {
            let Some(count @ 1..) = pool["count"].as_u64() else { continue };
            let node = format!("{}-{}", pool["name"].as_str().unwrap(), rng.random_range(0..count));
            let mut event = match ["NoSchedule", "NoExecute", "NoExecute", "PreferNoSchedule", ""].choose(rng) {
                Some(&"") => json!({"cordonNode": node}),
                effect => json!({"taintNode": node, "taint": {"key": "repair", "effect": effect}}),
            };
            (event["at"], event["for"]) = (json!(rng.random_range(0..60)), json!(rng.random_range(1..60)));
            events.push(event);
        }
    }
    let workloads = scenario["workloads"].as_array_mut().unwrap();
    for workload in workloads.iter_mut().filter(|each| each["podSets"].is_null() && each["tolerations"].is_null()) {
        if rng.random_bool(0.2) {
            let seconds = rng.random_range(1..20);
            workload["tolerations"] = json!([{"key": "repair", "effect": "NoExecute", "tolerationSeconds": seconds}]);
        }
    }
    let [one, other] = [(); 2].map(|()| workloads.choose(rng).unwrap()["name"].clone());
    events.push(json!({"name": "first", "waitFor": {"workload": one, "is": "Admitted"}}));
    events
        .push(json!({"after": "first", "waitFor": {"workload": other, "is": "PodsReady"}, "disrupt": other, "for": 2}));
    scenario["events"].as_array_mut().unwrap().extend(events);
    scenario
}
