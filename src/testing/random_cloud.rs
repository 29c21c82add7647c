//! Puts a random scenario on a cloud. It has its own generator, so the rest is drawn as without it.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const ONE_IN: u64 = 7;

/// The nth seed whose scenario is on a cloud.
pub fn cloud_seed(nth: u64) -> u64 {
    nth * ONE_IN + 2
}

pub fn add_cloud(mut scenario: Value, seed: u64) -> Value {
    if seed % ONE_IN != cloud_seed(0) {
        return scenario;
    }
    let rng = &mut ChaCha8Rng::seed_from_u64(seed.rotate_left(17));
    if scenario["nodes"].is_null() {
        let pool = |name| json!({"name": name, "count": 1, "labels": {"tier": name}, "allocatable": {"cpu": 4, "memory": "8Gi"}});
        scenario["nodes"] = json!([pool("spot"), pool("reserved")]);
    }
    for pool in scenario["nodes"].as_array_mut().unwrap() {
        add_terms(rng, pool);
    }
    if !scenario["nodes"][0]["autoscale"].is_null() {
        scenario["events"].as_array_mut().unwrap().retain(|event| event["scale"].is_null());
    }
    if rng.random_bool(0.6) {
        add_requests(rng, &mut scenario);
    }
    scenario
}

fn one_of(rng: &mut ChaCha8Rng, options: Value) -> Value {
    options.as_array().and_then(|options| options.choose(rng)).cloned().unwrap()
}

fn add_terms(rng: &mut ChaCha8Rng, pool: &mut Value) {
    pool["price"] = json!(f64::from(rng.random_range(0..400)) * 9.0);
    pool["lifetime"] = one_of(rng, json!([null, "20s", {"exponential": "40s"}]));
    if rng.random_bool(0.7) {
        let count = pool["count"].as_u64().unwrap();
        pool["autoscale"] = json!({
            "min": rng.random_range(0..=count.min(1)),
            "max": count + rng.random_range(0..4),
            "boot": one_of(rng, json!(["0s", "3s", {"uniform": ["1s", "12s"]}])),
            "idle": one_of(rng, json!(["0s", "5s", "20s", "never"])),
            "failureRate": one_of(rng, json!([0, 0, 0.2])),
            "requestTimeout": one_of(rng, json!([null, "10s"])),
        });
    } else if !pool["lifetime"].is_null() {
        pool["replaceAfter"] = one_of(rng, json!(["0s", "6s"]));
    }
}

fn add_requests(rng: &mut ChaCha8Rng, scenario: &mut Value) {
    let retries = json!({"backoffLimitCount": rng.random_range(0..3), "backoffBaseSeconds": rng.random_range(0..5)});
    let manifests = scenario["manifests"].as_array_mut().unwrap();
    for object in manifests.iter_mut() {
        if object["kind"] == "AdmissionCheck" {
            object["spec"] =
                json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": {"name": "c"}});
        } else if object["kind"] == "ClusterQueue" && rng.random_bool(0.7) {
            let flavors = one_of(rng, json!([null, ["spot"]]));
            object["spec"]["admissionChecksStrategy"] =
                json!({"admissionChecks": [{"name": "capacity", "onFlavors": flavors}]});
        }
    }
    manifests.push(
        json!({"kind": "ProvisioningRequestConfig", "metadata": {"name": "c"}, "spec": {"retryStrategy": retries}}),
    );
    let answers = json!([
        {"after": "1s", "state": one_of(rng, json!(["Failed", "BookingExpired"]))},
        {"after": "2s", "state": "Provisioned", "revokeAfter": one_of(rng, json!([null, "15s"]))},
    ]);
    scenario["checks"] = json!(rng.random_bool(0.3).then(|| json!({"capacity": answers})));
}
