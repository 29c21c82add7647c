//! Gives a random scenario a later release, and that release's timeouts. It has its own generator, so the rest is drawn
//! as without it.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Two seeds in seven get it.
pub fn add_release(mut scenario: Value, seed: u64) -> Value {
    if !matches!(seed % 7, 2 | 4) {
        return scenario;
    }
    let rng = &mut ChaCha8Rng::seed_from_u64(seed ^ 0x0020_0000_0000);
    if rng.random_bool(0.2) {
        scenario["release"] = json!("0.19.3");
        return scenario;
    }
    scenario["release"] = json!("0.20.0");
    if rng.random_bool(0.7) {
        scenario["kueue"]["featureGates"]["WaitForPodsReadyUnscheduledTimeout"] = json!(true);
        scenario["kueue"]["waitForPodsReady"]["unscheduledTimeout"] = json!(rng.random_range(2..=4));
    }
    if rng.random_bool(0.6) {
        scenario["kueue"]["featureGates"]["WorkloadLevelWaitForPodsReady"] = json!(true);
        for workload in scenario["workloads"].as_array_mut().unwrap() {
            if rng.random_bool(0.4) {
                workload["podsReadyTimeout"] = json!(rng.random_range(3..20));
                workload["recoveryTimeout"] = json!(rng.random_bool(0.5).then(|| rng.random_range(1..20)));
            }
        }
    }
    scenario
}
