//! Resolves topology requests, and checks them as Kueue's webhooks do.

use std::collections::BTreeMap;

use super::Scope;
use super::catalog::Catalog;
use super::topology::Topologies;
use crate::input::fields::topology_request::{Replacement, SliceFields, SlowdownFactor, TopologyRequestFields};
use crate::input::syntax::document::Node;
use crate::input::{Code, Diagnostic, quoted};
use crate::model::{LevelRequest, LocalQueueId, PodSet, Slice, Slowdown, TopologyRequest};

const MOST_LAYERS: usize = 3;

fn refused(why: impl std::fmt::Display, fix: impl Into<String>) -> Diagnostic {
    Diagnostic::error(format!("Kueue would reject this: {why}")).help(fix).code(Code::Refused)
}

/// Reads the scenario's `topologyRequests`.
pub fn read_replacements(
    names: &Catalog,
    topologies: &mut Topologies,
    scope: Scope,
    document: &Node,
) -> Result<(), Diagnostic> {
    for (name, node) in document.get("topologyRequests").map_or(&[][..], Node::entries) {
        let queue = match names.find_queue(None, name).map_err(|error| error.at(&node.place))? {
            None if &**name != "all" && matches!(scope, Scope::BeforeQueues) => continue,
            None if &**name != "all" => return Err(names.unknown_queue(name).at(&node.place)),
            queue => queue,
        };
        if !node.is_null() {
            topologies.replacements.insert(queue, Replacement::of(node)?);
        }
    }
    Ok(())
}

/// Resolves a pod set's request, after any replacement from `topologyRequests`. `job_pods` is the number of pods if
/// the workload is a Job: Kueue's webhook for Jobs is stricter than its webhook for Workloads.
pub fn resolve_topology_request(
    names: &mut Catalog,
    topologies: &Topologies,
    own: Option<&TopologyRequestFields>,
    queue: LocalQueueId,
    job_pods: Option<u32>,
) -> Result<Option<Box<TopologyRequest>>, Diagnostic> {
    let replacements = &topologies.replacements;
    let replacement = replacements.get(&Some(queue)).or(replacements.get(&None));
    let replaced = replacement.map(|each| each.in_place_of(own.cloned().unwrap_or_default()));
    let Some(fields) = replaced.as_ref().or(own) else { return Ok(None) };
    let layers = layers(fields)?;
    if let Some((outermost, pods)) = layers.first().zip(job_pods).filter(|(layer, pods)| layer.size > *pods) {
        let why = format!("a slice of {} pods is larger than the Job, which has {pods}", outermost.size);
        return Err(refused(why, "give a size that divides its pods"));
    }
    let mut label = |text: &String| match text.as_str() {
        "" => Err(refused("a topology level is empty", "give the node label of a level")),
        text => Ok(names.symbols.id(text)),
    };
    let level = match (&fields.required, &fields.preferred, fields.unconstrained) {
        (None, None, None) => None,
        (Some(level), None, None) => Some(LevelRequest::Required(label(level)?)),
        (None, Some(level), None) => Some(LevelRequest::Preferred(label(level)?)),
        (None, None, Some(is_on)) => Some(LevelRequest::Unconstrained(is_on)),
        _ => return Err(refused("`required`, `preferred` and `unconstrained` exclude each other", "keep one")),
    };
    let slices = layers.iter().map(|layer| Ok(Slice { label: label(&layer.topology)?, size: layer.size }));
    let slices = slices.collect::<Result<_, Diagnostic>>()?;
    let group = fields.pod_set_group_name.as_ref().map(|name| names.symbols.id(&name[..]));
    let request = TopologyRequest { level, slices, group };
    Ok((topologies.is_on && request != TopologyRequest::default()).then(|| Box::new(request)))
}

pub fn resolve_slowdowns(
    names: &mut Catalog,
    topologies: &Topologies,
    raw: Option<&BTreeMap<String, SlowdownFactor>>,
) -> Vec<Slowdown> {
    let slowdowns = raw.into_iter().flatten().map(|(label, factor)| {
        let label = names.symbols.id(&label[..]);
        let down_to = |levels: &Vec<_>| Some(levels[..=levels.iter().position(|&each| each == label)?].to_vec());
        let labels = topologies.levels.values().find_map(down_to).unwrap_or_else(|| vec![label]);
        Slowdown { labels, factor: factor.get() }
    });
    slowdowns.collect()
}

/// Checks that each pod set group is at most a leader of one pod and one set of workers.
pub fn check_pod_set_groups(names: &Catalog, sets: &[PodSet]) -> Result<(), Diagnostic> {
    for group in sets.iter().filter_map(|set| set.topology_request().group) {
        let members = || sets.iter().filter(|set| set.topology_request().group == Some(group));
        if members().count() > 2 || members().filter(|set| set.pods > 1).count() > 1 {
            let name = quoted(&names.symbols.table()[group]);
            let why = format!("the pod set group {name} is not one leader and its workers");
            return Err(refused(why, "give the name to two pod sets, one of which has a single pod"));
        }
    }
    Ok(())
}

/// With `TASPartialSlices`, only a single layer of slices may leave pods over.
pub fn check_layers_divide_pods(topologies: &Topologies, sets: &[PodSet]) -> Result<(), Diagnostic> {
    for set in sets.iter().filter(|_| topologies.has_partial_slices) {
        if let [Slice { size, .. }, _, ..] = set.topology_request().slices[..]
            && !set.pods.is_multiple_of(size)
        {
            let why =
                format!("there are several layers of slices, and slices of {size} do not divide {} pods", set.pods);
            return Err(refused(why, "give a size that divides the pods, or keep one layer"));
        }
    }
    Ok(())
}

/// The request's layers of slices, outermost first, whether they are written as one level or as a list.
fn layers(fields: &TopologyRequestFields) -> Result<Vec<SliceFields>, Diagnostic> {
    let listed = &fields.podset_slice_required_topology_constraints;
    let layers = match (&fields.pod_set_slice_required_topology, fields.pod_set_slice_size) {
        (None, None) => listed.clone(),
        (Some(topology), Some(size)) if listed.is_empty() => vec![SliceFields { topology: topology.clone(), size }],
        (Some(_), Some(_)) => return Err(refused("slices are given both as one level and as layers", "keep one")),
        _ => {
            let fix = "give both `podSetSliceRequiredTopology` and `podSetSliceSize`, or their annotations";
            return Err(refused("slices need a level and a size", fix));
        }
    };
    if layers.iter().any(|layer| layer.size == 0) {
        return Err(refused("a slice has no pods", "give a size of 1 or more"));
    }
    if layers.len() > MOST_LAYERS {
        return Err(refused(format!("there are {} layers of slices", layers.len()), format!("keep {MOST_LAYERS}")));
    }
    for (position, pair) in layers.windows(2).enumerate() {
        let (outer, inner) = (pair[0].size, pair[1].size);
        if !outer.is_multiple_of(inner) {
            let why = format!("slices of {inner} pods do not divide the slices of {outer} around them");
            return Err(refused(why, "list the layers from the largest, each size a multiple of the next"));
        }
        if layers[..=position].iter().any(|layer| layer.topology == pair[1].topology) {
            return Err(refused(format!("two layers name {}", quoted(&pair[1].topology)), "keep one"));
        }
    }
    Ok(layers)
}
