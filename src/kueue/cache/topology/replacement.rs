//! Where the pods of a lost node may go, so that the pod set's request still holds.

use std::collections::BTreeMap;

use super::levels::{RequestedLevels, SliceLayer, Strictness};
use crate::model::{DomainId, PodsByLeaf, Topology, TopologyFailure, TopologyRequest};

/// The domain, with its level, that the `missing` pods must stay in. `kept` is the rest of the assignment.
pub fn required_domain(
    topology: &Topology,
    levels: &RequestedLevels,
    kept: &PodsByLeaf,
    missing: u32,
) -> Option<(usize, DomainId)> {
    let &(any_leaf, _) = kept.first()?;
    let Some(broken) = levels.layers.innermost_first().find(|layer| !divides(layer, missing)) else {
        let is_required = levels.strictness == Strictness::Required;
        return is_required.then(|| (levels.level, topology.ancestor(any_leaf, levels.level)));
    };
    let mut pods = BTreeMap::new();
    for &(leaf, count) in kept {
        *pods.entry(topology.ancestor(leaf, broken.level)).or_insert(missing) += count;
    }
    pods.into_iter().find(|&(_, pods)| divides(&broken, pods)).map(|(domain, _)| (broken.level, domain))
}

/// The request for the `missing` pods alone, inside the required domain. If those pods are not whole outermost slices,
/// only the innermost layer whose size divides `missing` is kept.
pub fn narrowed(request: &TopologyRequest, missing: u32) -> Result<TopologyRequest, TopologyFailure> {
    let mut narrowed = request.clone();
    if request.slices.first().is_some_and(|outermost| !missing.is_multiple_of(outermost.size)) {
        narrowed.slices =
            request.slices.iter().rfind(|slice| missing.is_multiple_of(slice.size)).into_iter().copied().collect();
        // A request that named only slices is left with no level, and Kueue gives up.
        if !narrowed.is_explicit() {
            return Err(TopologyFailure::Levels);
        }
    }
    Ok(narrowed)
}

pub fn merged(mut kept: PodsByLeaf, added: &PodsByLeaf) -> PodsByLeaf {
    for &(leaf, pods) in added {
        match kept.binary_search_by_key(&leaf, |&(each, _)| each) {
            Ok(position) => kept[position].1 += pods,
            Err(position) => kept.insert(position, (leaf, pods)),
        }
    }
    kept
}

fn divides(layer: &SliceLayer, pods: u32) -> bool {
    u64::from(pods).is_multiple_of(layer.size)
}
