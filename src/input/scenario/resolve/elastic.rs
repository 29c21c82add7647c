//! Checks elastic workloads, and resolves the events that resize them.

use super::catalog::Catalog;
use super::job::KeyPlace;
use crate::input::fields::workload::WorkloadFields;
use crate::input::syntax::{limits, suggest};
use crate::input::{Diagnostic, quoted};
use crate::model::{Action, Amount, Behaviour, BehaviourId, LevelRequest, PodSet, Shape, ShapeId, Table};

/// What the jobs' rows point to.
#[derive(Clone, Copy)]
pub struct JobTemplates<'a> {
    pub shapes: &'a Table<ShapeId, Shape>,
    pub behaviours: &'a Table<BehaviourId, Behaviour>,
}

/// Refuses what Kueue's webhook refuses in an elastic job, and pods that end early, whose number a resize would upset.
pub fn check_elastic(fields: &WorkloadFields, sets: &[PodSet], at: KeyPlace) -> Result<(), Diagnostic> {
    let other = if sets.iter().any(|set| set.min_pods < set.pods) {
        "minPods"
    } else if sets.iter().any(|set| matches!(set.topology_request().level, Some(LevelRequest::Required(_) | LevelRequest::Preferred(_)))) {
        "topologyRequest"
    } else if fields.reclaimable_pods.as_ref().is_some_and(|pods| !pods.is_empty()) {
        "reclaimablePods"
    } else {
        return Ok(());
    };
    Err(at("elastic").error(format!("an elastic workload cannot have `{other}`")).help("take one of the two out"))
}

pub fn resolve_resize(
    names: &Catalog,
    templates: JobTemplates,
    name: &str,
    pod_set: Option<&str>,
    pods: Option<u32>,
) -> Result<Action, Diagnostic> {
    let workload = names.jobs.find(name)?;
    let job = &names.jobs.jobs[workload];
    let (sets, behaviour) = (&templates.shapes[job.shape].pod_sets, &templates.behaviours[job.behaviour]);
    if !behaviour.elastic {
        return Err(Diagnostic::error(format!("the workload {} is not elastic", quoted(name)))
            .help("give it `elastic: true`, and leave the feature gate ElasticJobsViaWorkloadSlices on"));
    }
    let Some(pods @ 1..) = pods else {
        return Err(Diagnostic::error("`resize` needs `pods`, 1 or more").help("add the new size, as in `pods: 8`"));
    };
    limits::PODS.check(pods)?;
    let set_names = || sets.iter().map(|set| names.symbols.table()[set.name].as_str());
    let set = match pod_set {
        Some(name) => {
            set_names().position(|each| each == name).ok_or_else(|| suggest::unknown("pod set", name, set_names()))?
        }
        None if sets.len() == 1 => 0,
        None => {
            let last = set_names().next_back().unwrap_or_default();
            return Err(Diagnostic::error(format!("the workload {} has several pod sets", quoted(name)))
                .help(format!("say which is resized, as in `podSet: {last}`")));
        }
    };
    if sets[set].requests.iter().chain(&sets[set].charged).any(|(_, each)| each.times(pods) == Amount::UNLIMITED) {
        return Err(Diagnostic::error("the pods ask for more than Kueue can count").help("give fewer `pods`"));
    }
    // A Job never has more pods than completions.
    Ok(Action::Resize { workload, set, pods: pods.min(behaviour.completions.unwrap_or(pods)) })
}
