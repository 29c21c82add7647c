//! Builds a Topology and its Nodes from the `topology` of a generator file, the input of Kueue's performance test
//! runner. Each level is uniform, and all nodes are equal.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::input::Diagnostic;
use crate::input::fields::identity::HOSTNAME;
use crate::input::syntax::limits;
use crate::input::syntax::quantity::Quantity;

/// The label that Kueue's runner gives every node, and its value.
pub const NODE_GROUP: (&str, &str) = ("tas-node-group", "tas");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GeneratorTopology {
    pub name: String,
    levels: Vec<GeneratorLevel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GeneratorLevel {
    name: String,
    count: u32,
    node_label: String,
    #[serde(default)]
    capacity: GeneratorCapacity,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct GeneratorCapacity {
    cpu: Option<Quantity>,
    memory: Option<Quantity>,
}

impl GeneratorTopology {
    pub fn spec(&self) -> Json {
        json!({"levels": self.levels.iter().map(|level| json!({"nodeLabel": level.node_label})).collect::<Vec<_>>()})
    }

    /// The Node manifests. Kueue's runner repeats the host names in every rack; here each host name is unique.
    pub fn nodes(&self) -> Result<Vec<Json>, Diagnostic> {
        let Some(GeneratorLevel { capacity, .. }) = self.levels.last() else { return Ok(Vec::new()) };
        let count = self.levels.iter().fold(1, |count: u64, level| count.saturating_mul(level.count.into()));
        limits::GENERATED_NODES.check(count)?;
        let amount = |given: Option<Quantity>, default| given.map_or(json!(default), |given| json!(given));
        let allocatable =
            json!({"cpu": amount(capacity.cpu, "96"), "memory": amount(capacity.memory, "256Gi"), "pods": 110});
        let node = |index: u64| {
            let (mut labels, mut path, mut nodes_in_each) = (json!({NODE_GROUP.0: NODE_GROUP.1}), Vec::new(), count);
            for level in &self.levels {
                nodes_in_each /= u64::from(level.count);
                let value = format!("{}-{}", level.name, index / nodes_in_each % u64::from(level.count));
                labels[&level.node_label] = json!(value);
                path.push(value);
            }
            labels[HOSTNAME] = json!(path.join("-"));
            let metadata = json!({"name": path.join("-"), "labels": labels});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": allocatable}})
        };
        Ok((0..count).map(node).collect())
    }
}
