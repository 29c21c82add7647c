//! Gives a random scenario the scheduler of Kueue 0.20, with some of its changes switched off again. It has its own
//! generator, so the rest is drawn as without it.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const GATES: [&str; 5] = [
    "AdmissionFairSharingAnchorAtQuotaReservation",
    "RecomputeAssignmentUponPreemptionTargetsOverlap",
    "TASLeaderPodSetFeasibility",
    "TASNodeFeasibilityForAllLevels",
    "TASPartialSlices",
];
const QUIRKS: [&str; 3] = ["failedPreemptorStaysAtHead", "completedPodSetKeepsDomains", "nodeChangeRetriesEveryQueue"];

/// Three seeds in seven get it.
pub fn add_later_scheduler(mut scenario: Value, seed: u64) -> Value {
    if seed % 7 < 4 {
        return scenario;
    }
    let rng = &mut ChaCha8Rng::seed_from_u64(seed ^ 0x0200);
    scenario["release"] = json!("0.20.0");
    for gate in GATES {
        scenario["kueue"]["featureGates"][gate] = json!(rng.random_bool(0.8));
    }
    for quirk in QUIRKS {
        scenario["quirks"][quirk] = json!(rng.random_bool(0.2));
    }
    for workload in scenario["workloads"].as_array_mut().unwrap() {
        if !workload["topologyRequest"]["podSetSliceSize"].is_null() && workload["completions"].is_null() {
            workload["pods"] = json!(rng.random_range(2..8));
        } else if !workload["podSets"][0]["topologyRequest"].is_null() {
            vary_group(rng, workload);
        }
    }
    scenario
}

/// Gives a leader nodes of its own or an early end, and its workers slices.
fn vary_group(rng: &mut ChaCha8Rng, workload: &mut Value) {
    if rng.random_bool(0.3) {
        workload["podSets"][0]["nodeSelector"] = json!({"example.com/block": "new-0"});
    }
    if workload["reclaimablePods"].is_null() && rng.random_bool(0.5) {
        workload["reclaimablePods"] = json!([{"name": "leader", "count": 1, "after": rng.random_range(0..10)}]);
    }
    let request = &mut workload["podSets"][1]["topologyRequest"];
    if rng.random_bool(0.5) {
        request["podSetSliceRequiredTopology"] = request["required"].clone();
        request["podSetSliceSize"] = json!(2);
    }
}
