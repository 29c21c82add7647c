//! Adds resource claims to a random scenario. It has its own generator, so the rest is drawn as without it.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// One seed in seven gets it. Devices take quota of `cpu`, which every random queue covers.
pub fn add_devices(mut scenario: Value, seed: u64) -> Value {
    if seed % 7 != 5 {
        return scenario;
    }
    let rng = &mut ChaCha8Rng::seed_from_u64(seed ^ 0xd0a);
    let object = |kind: &str, name: &str, spec: Value| json!({"kind": kind, "metadata": {"name": name}, "spec": spec});
    let template = |name, class: &str, selectors: Value| {
        let request = json!({"exactly": {"deviceClassName": class, "selectors": selectors}});
        object("ResourceClaimTemplate", name, json!({"spec": {"devices": {"requests": [request]}}}))
    };
    let mut objects = vec![
        object("DeviceClass", "gpu", json!({})),
        template("any", "gpu", json!([])),
        template("large", "gpu", json!([{"cel": {"expression": "device.attributes['d'].large"}}])),
        template("unmapped", "other", json!([])),
    ];
    for pool in scenario["nodes"].as_array().into_iter().flatten() {
        let node = format!("{}-0", pool["name"].as_str().unwrap());
        let device = |_| json!({"attributes": {"large": {"bool": rng.random_bool(0.5)}}});
        let devices: Value = (0..3).map(device).collect();
        objects.push(object("ResourceSlice", &node, json!({"driver": "d", "nodeName": node, "devices": devices})));
    }
    scenario["manifests"].as_array_mut().unwrap().extend(objects);
    scenario["kueue"]["resources"]["deviceClassMappings"] = json!([{"name": "cpu", "deviceClassNames": ["gpu"]}]);
    for workload in scenario["workloads"].as_array_mut().unwrap() {
        if let Some(name) = ["any", "any", "large", "unmapped"].get(rng.random_range(0..10)) {
            workload["resourceClaims"] = json!([{"resourceClaimTemplateName": name}]);
        }
    }
    scenario
}
