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
    let mut pods = pods_by_domain(topology, broken.level, kept).into_iter();
    pods.find(|&(_, pods)| divides(&broken, pods + missing)).map(|(domain, _)| (broken.level, domain))
}

/// As [`required_domain`], for an assignment `old` that has a partial slice, and has lost pods that are not whole
/// slices. If the partial slice's domain has lost all its pods, the last domain takes the partial slice over.
pub fn domain_beside_partial_slice(
    topology: &Topology,
    layer: SliceLayer,
    old: &PodsByLeaf,
    kept: &PodsByLeaf,
) -> Option<(usize, DomainId)> {
    let [old, kept] = [old, kept].map(|leaves| pods_by_domain(topology, layer.level, leaves));
    let damaged = kept.iter().find(|&(domain, pods)| old[domain] != *pods);
    damaged.or(kept.last_key_value()).map(|(&domain, _)| (layer.level, domain))
}

/// Whether more than one domain holds pods that make up no whole slice.
pub fn splits_a_slice(topology: &Topology, layer: SliceLayer, leaves: &PodsByLeaf) -> bool {
    pods_by_domain(topology, layer.level, leaves).into_values().filter(|&pods| !divides(&layer, pods)).count() > 1
}

fn pods_by_domain(topology: &Topology, level: usize, leaves: &PodsByLeaf) -> BTreeMap<DomainId, u32> {
    let mut pods = BTreeMap::new();
    for &(leaf, count) in leaves {
        *pods.entry(topology.ancestor(leaf, level)).or_insert(0) += count;
    }
    pods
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
