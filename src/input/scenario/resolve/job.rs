//! Resolves the fields that a workload has as a Job: completions, pods that end early, and pod priority.

use super::catalog::Catalog;
use super::warnings::Warnings;
use crate::input::fields::workload::{ReclaimablePodsFields, WorkloadFields};
use crate::input::manifest::{Identity, Kind};
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, Place, quoted};
use crate::model::{PodPriority, PodSet, ReclaimablePods, SharedSort};

/// Gives the place in the input of one of a workload's keys, for error messages.
pub type KeyPlace<'a> = &'a dyn Fn(&str) -> Place;

/// Caps `pods` and `minPods` at `completions`, since a Job never has more pods than that.
pub fn fit_to_completions(fields: &mut WorkloadFields, at: KeyPlace) -> Result<(), Diagnostic> {
    let Some(completions) = fields.completions else { return Ok(()) };
    limits::COMPLETIONS.check(completions).map_err(|error| error.at(&at("completions")))?;
    if completions == 0 {
        return Err(at("completions").error("completions is zero").help("give 1 or more, or leave the key out"));
    }
    match fields.pod_sets.as_deref_mut() {
        None => [&mut fields.pods, &mut fields.min_pods],
        Some([only]) => [&mut only.pods, &mut only.min_pods],
        Some(_) => {
            let message = "`completions` counts the tasks of one kind of pod, and `podSets` has several";
            return Err(at("completions").error(message).help("take one of the two out"));
        }
    }
    .into_iter()
    .flatten()
    .for_each(|pods| *pods = completions.min(*pods));
    Ok(())
}

/// The position of the pod set with this name.
pub fn find_pod_set(names: &Catalog, sets: &[PodSet], name: &str) -> Result<usize, Diagnostic> {
    let set_names = || sets.iter().map(|set| names.symbols.table()[set.name].as_str());
    set_names().position(|each| each == name).ok_or_else(|| suggest::unknown("pod set", name, set_names()))
}

/// Resolves `reclaimablePods`, sorted by when the pods end.
pub fn resolve_reclaimable_pods(
    names: &Catalog,
    fields: &WorkloadFields,
    sets: &[PodSet],
) -> Result<Vec<ReclaimablePods>, Diagnostic> {
    let Some(raw) = fields.reclaimable_pods.as_ref().filter(|all| !all.is_empty()) else {
        return Ok(Vec::new());
    };
    if fields.completions.is_some() || sets.iter().any(|set| set.min_pods < set.pods) {
        return Err(Diagnostic::error("`reclaimablePods` does not go with `completions` or `minPods`")
            .help("take it out; with `completions`, pods give their quota back as the tasks run out"));
    }
    let mut left: Vec<u32> = sets.iter().map(|set| set.pods).collect();
    let mut ends = Vec::new();
    for ReclaimablePodsFields { name, count, after } in raw {
        let set = name.as_ref().map_or(Ok(0), |name| find_pod_set(names, sets, name))?;
        match left[set].checked_sub(*count) {
            Some(rest) if left.iter().sum::<u32>() > *count => left[set] = rest,
            _ => {
                let name = quoted(&names.symbols.table()[sets[set].name]);
                return Err(Diagnostic::error(format!("too many pods of the pod set {name} end early"))
                    .help("count no more than it has, and leave the workload one pod"));
            }
        }
        if *count > 0 {
            ends.push(ReclaimablePods { set, pods: *count, after: after.0 });
        }
    }
    ends.shared_sort_by_key(|end| end.after);
    Ok(ends)
}

/// The priority of the workload's pods. As with Kueue's priority, a defined class takes precedence over a number.
pub fn resolve_pod_priority(
    names: &Catalog,
    warnings: &mut Warnings,
    fields: &WorkloadFields,
    at: KeyPlace,
) -> PodPriority {
    let classes = &names.pod_priorities;
    let defined = |class: &Option<String>| {
        let meant = Identity::priority_classes(class.as_ref()?).find(|each| each.kind == Kind::PriorityClass)?;
        classes.get(&meant.name).copied()
    };
    let number = fields.pod_priority.map(|value| PodPriority { value, preempts: true });
    let (own, inherited) = (defined(&fields.pod_priority_class).or(number), defined(&fields.priority_class));
    // Warn of an unknown class only if there are nodes: without nodes, pod priority changes nothing.
    if let (None, Some(class), false) = (own, &fields.pod_priority_class, names.pools.table().is_empty()) {
        let known = classes.keys().map(String::as_str).filter(|name| !name.starts_with("system-"));
        let unknown = suggest::unknown("PriorityClass", class, known).at(&at("podPriorityClass"));
        warnings.add(unknown.into_warning());
    }
    own.or(inherited).unwrap_or(names.default_pod_priority)
}
