//! Finds a job's priority for Kueue, and that of its pods (`ExtractPriority` in `jobframework/reconciler.go`).

use std::collections::BTreeSet;

use super::job::{JobManifest, PRIORITY_CLASS, read};
use super::notes::Notes;
use super::pod_sets::TemplatePods;
use crate::input::Diagnostic;
use crate::input::fields::identity::{Identity, Kind};
use crate::input::fields::workload::WorkloadFields;
use crate::input::manifest::gates::is_on_in;
use crate::input::syntax::document::Node;
use crate::model::AsStr;

/// The WorkloadPriorityClass that a job with no label gets, under the gate WorkloadPriorityClassDefaulting.
pub const DEFAULT_CLASS: &str = "default";

pub struct Classes {
    /// The priority classes in the scenario. `None` if other files may hold more.
    given: Option<BTreeSet<Identity>>,
    has_default: bool,
}

impl Classes {
    pub fn of(scenario: &Node, is_whole: bool) -> Classes {
        let objects = scenario.items_at("manifests").iter().filter_map(|object| Identity::of(object).ok());
        let given: BTreeSet<_> = objects.filter(|each| each.kind.is_priority_class()).collect();
        let has_default = given.contains(&Identity::new(Kind::WorkloadPriorityClass, DEFAULT_CLASS))
            && is_on_in(scenario, "WorkloadPriorityClassDefaulting");
        Classes { given: is_whole.then_some(given), has_default }
    }

    pub fn priorities(
        &self,
        job: &JobManifest,
        sets: &[TemplatePods],
        notes: &mut Notes,
    ) -> Result<WorkloadFields, Diagnostic> {
        let of_policy = job.object.text_at("spec.runPolicy.schedulingPolicy.priorityClass");
        let of_pods = sets.iter().filter_map(|set| set.template.text_at("spec.priorityClassName"));
        let of_pods = of_policy.into_iter().chain(of_pods).find(|name| !name.is_empty());
        // The API server writes a Pod's priority beside its class.
        let pod_priority = read(job.object.find("spec.priority"))?;
        // A job that names no priority at all is left to the scenario's `defaults`, and gets the default class last.
        let is_defaulted = self.has_default && (of_pods.is_some() || pod_priority.is_some());
        let own = job.label(PRIORITY_CLASS).and_then(Node::text).or(is_defaulted.then_some(DEFAULT_CLASS));
        let class = (own.map(|name| Identity::new(Kind::WorkloadPriorityClass, name)))
            .or(of_pods.map(|name| Identity::new(Kind::PriorityClass, name)));
        let mut priority = pod_priority.filter(|_| own.is_none());
        if let Some(class) = class.as_ref().filter(|class| priority.is_none() && self.can_do_without(class, job)) {
            let message = format!("jobs that have priority 0 here because {class} is not given");
            let fix =
                format!("add it with -f; {PRIORITY_CLASS} names a WorkloadPriorityClass, and a pod a PriorityClass");
            notes.add(job, &message, &fix);
            priority = Some(0);
        }
        Ok(WorkloadFields {
            priority,
            // The name includes the kind, since a WorkloadPriorityClass and a PriorityClass may share a name.
            priority_class: class.map(|class| format!("{}/{}", class.kind.word(), class.name)),
            pod_priority,
            pod_priority_class: of_pods.filter(|_| own.is_some()).map(str::to_owned),
            ..WorkloadFields::default()
        })
    }

    /// Whether `class` is missing and the job gets priority 0 with a warning. For a batch Job, a name that no class of
    /// either kind has is an error instead.
    fn can_do_without(&self, class: &Identity, job: &JobManifest) -> bool {
        let is_missing = |given: &&BTreeSet<_>| !given.contains(class) && !class.name.starts_with("system-");
        let Some(given) = self.given.as_ref().filter(is_missing) else { return false };
        job.kind.name != "Job" || given.iter().any(|each| each.name == class.name)
    }
}
