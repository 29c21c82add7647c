//! Checks elastic workloads, and resolves the changes of their size.

use super::catalog::Catalog;
use super::job::{KeyPlace, find_pod_set};
use super::warnings::Warnings;
use crate::input::fields::workload::{ResizeFields, WorkloadFields};
use crate::input::syntax::document::Node;
use crate::input::syntax::limits;
use crate::input::{Diagnostic, quoted};
use crate::model::{
    Action, Amount, Behaviour, BehaviourId, Duration, EventName, EventRef, LevelRequest, Moment, PodSet, Resize,
    Scenario, ScriptedEvent, Shape, ShapeId, Table, When,
};

/// What the jobs' rows point to.
#[derive(Clone, Copy)]
pub struct JobTemplates<'a> {
    pub shapes: &'a Table<ShapeId, Shape>,
    pub behaviours: &'a Table<BehaviourId, Behaviour>,
}

const MAKE_ELASTIC: &str = "give it `elastic: true`, and leave the feature gate ElasticJobsViaWorkloadSlices on";

/// Refuses what Kueue's webhook refuses in an elastic job, and pods that end early, whose number a resize would upset.
fn check_elastic(fields: &WorkloadFields, sets: &[PodSet]) -> Result<(), Diagnostic> {
    let names_a_level = |set: &PodSet| {
        matches!(set.topology_request().level, Some(LevelRequest::Required(_) | LevelRequest::Preferred(_)))
    };
    let other = if sets.iter().any(|set| set.min_pods < set.pods) {
        "`minPods`"
    } else if sets.iter().any(names_a_level) {
        "a required or preferred topology"
    } else if fields.reclaimable_pods.as_ref().is_some_and(|pods| !pods.is_empty()) {
        "`reclaimablePods`"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("an elastic workload cannot have {other}")).help("take one of the two out"))
}

/// Checks a workload's `elastic`, and resolves its own `resizes`. `is_on` is the feature gate.
pub fn resolve_resizes(
    names: &Catalog,
    fields: &WorkloadFields,
    sets: &[PodSet],
    is_on: bool,
    at: KeyPlace,
) -> Result<Vec<(Duration, Resize)>, Diagnostic> {
    let resizes = fields.resizes.as_deref().unwrap_or_default();
    if is_on && fields.elastic == Some(true) {
        check_elastic(fields, sets).map_err(|error| error.at(&at("elastic")))?;
    } else if !resizes.is_empty() {
        return Err(at("resizes").error("the workload has `resizes`, and is not elastic").help(MAKE_ELASTIC));
    }
    let resolve = |ResizeFields { after, pods, pod_set }: &ResizeFields| {
        let resize = new_size(names, sets, fields.completions, pod_set.as_deref(), *pods);
        Ok((after.0, resize.map_err(|error| error.at(&at("resizes")))?))
    };
    resizes.iter().map(resolve).collect()
}

/// Resolves the event `resize`.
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
        return Err(Diagnostic::error(format!("the workload {} is not elastic", quoted(name))).help(MAKE_ELASTIC));
    }
    let pods = pods.ok_or_else(|| Diagnostic::error("`resize` needs `pods`").help("add them, as in `pods: 8`"))?;
    Ok(Action::Resize(workload, new_size(names, sets, behaviour.completions, pod_set, pods)?))
}

fn new_size(
    names: &Catalog,
    sets: &[PodSet],
    completions: Option<u32>,
    pod_set: Option<&str>,
    pods: u32,
) -> Result<Resize, Diagnostic> {
    limits::PODS.check(pods)?;
    let set = match pod_set {
        Some(name) => find_pod_set(names, sets, name)?,
        None if sets.len() == 1 => 0,
        None => {
            let last = &names.symbols.table()[sets[sets.len() - 1].name];
            return Err(Diagnostic::error("the workload has several pod sets")
                .help(format!("say which is resized, as in `podSet: {last}`")));
        }
    };
    if pods == 0 && sets.iter().position(|set| set.pods > 0) == Some(set) {
        return Err(Diagnostic::error("a workload's first pod set cannot be resized to no pods")
            .help("give 1 or more, or end the workload with `delete`"));
    }
    if sets[set].requests.iter().chain(&sets[set].charged).any(|(_, each)| each.times(pods) == Amount::UNLIMITED) {
        return Err(Diagnostic::error("the pods ask for more than Kueue can count").help("give fewer `pods`"));
    }
    // A Job never has more pods than completions.
    Ok(Resize { set, pods: pods.min(completions.unwrap_or(pods)) })
}

/// Makes a scripted event of each entry of each job's `resizes`.
pub fn resize_events(names: &Catalog, templates: JobTemplates) -> Result<Vec<ScriptedEvent>, Diagnostic> {
    let mut events = Vec::new();
    if templates.behaviours.values().any(|behaviour| !behaviour.resizes.is_empty()) {
        for (workload, job) in names.jobs.jobs.iter() {
            let event = EventRef { workload, name: EventName::Admitted, occurrence: 1 };
            for &(delay, resize) in &templates.behaviours[job.behaviour].resizes {
                let action = Action::Resize(workload, resize);
                events.push(ScriptedEvent { when: When::After { event: Moment::Event(event), delay }, action });
            }
            limits::RESIZES.check(events.len())?;
        }
    }
    Ok(events)
}

pub fn note_resizes_in_topology(warnings: &mut Warnings, document: &Node, scenario: &Scenario) {
    if scenario.events.iter().any(|event| matches!(event.action, Action::Resize(..)))
        && scenario.topology_flavors().values().any(Option::is_some)
    {
        let message = "how an elastic job is resized on a flavor with a topology; here a new slice needs room for all \
            its pods, and a smaller job keeps its domains";
        warnings.add(document.place_of("events").not_modelled(message));
    }
}
