//! How much longer work takes when its pods are far apart.

use crate::model::{JobId, NodeId, Scenario, Slowdown};

/// The largest factor among the workload's slowdowns for which these nodes span several domains, or else 1.
pub fn slowdown(scenario: &Scenario, workload: JobId, nodes: impl Iterator<Item = NodeId> + Clone) -> f64 {
    if scenario.pools.is_empty() {
        return 1.0;
    }
    let label = |node: NodeId, key| scenario.pools[node.pool].label_of(node.index, key);
    let applies = |slowdown: &&Slowdown| {
        let (mut rest, labels) = (nodes.clone(), &slowdown.labels);
        rest.next()
            .is_some_and(|first| rest.any(|node| labels.iter().any(|&key| label(node, key) != label(first, key))))
    };
    let factors = scenario.behaviour_of(workload).slowdowns.iter().filter(applies).map(|slowdown| slowdown.factor);
    factors.reduce(f64::max).unwrap_or(1.0)
}
