//! Warns where `SchedulingEquivalenceHashingIgnorePodSetName` would treat as equal two workloads that a run tells apart.

use rustc_hash::{FxHashMap, FxHashSet};

use super::warnings::Warnings;
use crate::input::quoted;
use crate::input::syntax::document::Node;
use crate::model::{Id, Object, PodSet, Scenario, Symbol};

/// Names the first two workloads of one BestEffortFIFO queue that differ only in the names of their pod sets.
pub fn note_shapes_that_differ_in_name(warnings: &mut Warnings, document: &Node, scenario: &Scenario) {
    let sets = || scenario.shapes.values().flat_map(|shape| &shape.pod_sets);
    if !scenario.settings.gates.scheduling_equivalence_hashing_ignore_pod_set_name
        || sets().is_sorted_by(|one, next| one.name == next.name)
    {
        return;
    }
    let (mut best_effort, mut targets) = (FxHashSet::default(), FxHashMap::default());
    for object in scenario.all_objects() {
        match object {
            Object::ClusterQueue(id, spec) if !spec.is_strict() => _ = best_effort.insert(*id),
            Object::LocalQueue(id, spec) => _ = targets.insert(*id, spec.cluster_queue),
            _ => {}
        }
    }
    let (mut seen, mut firsts) = (FxHashSet::default(), FxHashMap::default());
    for (id, job) in scenario.workloads.iter() {
        let Some(&queue) = targets.get(&job.queue).filter(|queue| best_effort.contains(queue)) else { continue };
        if !seen.insert((queue, job.shape)) {
            continue;
        }
        let mut nameless = scenario.shapes[job.shape].clone();
        for PodSet { name, .. } in &mut nameless.pod_sets {
            *name = Symbol::new(0);
        }
        if let Some(first) = firsts.insert((queue, nameless), id) {
            let [first, second] = [first, id].map(|id| quoted(&scenario.names.workloads[id]).to_string());
            return warnings.add(document.place_of("release").not_modelled(format!(
                "the gate SchedulingEquivalenceHashingIgnorePodSetName is not modelled. {first} and {second} differ \
                 only in the names of their pod sets, so when one does not fit, the real cluster sets both aside. \
                 Here each is tried in a cycle of its own, and other queues may get ahead"
            )));
        }
    }
}
