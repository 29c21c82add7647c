//! Turns the GPU models that a log names for a job into a node affinity.

use super::spelling::is_unknown;
use crate::input::fields::identity::GPU_MODEL;
use crate::model::SharedSort;

/// Converts GPU models such as `V100|A10` to a node affinity for any of them.
pub fn gpu_affinity(cells: &[&str]) -> String {
    let mut models: Vec<&str> = cells[0].split('|').map(str::trim).filter(|model| !is_unknown(model)).collect();
    if models.is_empty() {
        return String::new();
    }
    models.shared_sort();
    models.dedup();
    serde_json::json!([{"matchExpressions": [{"key": GPU_MODEL, "operator": "In", "values": models}]}]).to_string()
}
