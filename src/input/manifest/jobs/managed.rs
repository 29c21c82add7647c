//! Decides which jobs get a Workload of their own, and in which queue (`jobframework/reconciler.go`, `defaults.go`).

use rustc_hash::FxHashMap;

use super::job::{JobManifest, MAX_EXECUTION_TIME, MIN_PARALLELISM, PRIORITY_CLASS, QUEUE, is_true, read};
use super::notes::Notes;
use crate::input::fields::identity::{Identity, Kind, namespace_of};
use crate::input::fields::job_kinds::JobKind;
use crate::input::fields::workload::LabelMap;
use crate::input::manifest::selector::LabelSelector;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, JobName, Trace};

/// How far Kueue follows a chain of owners.
const MOST_OWNERS: usize = 10;

pub struct Management<'a> {
    configuration: Option<&'a Node>,
    selector: Option<LabelSelector>,
    namespaces: FxHashMap<&'a str, LabelMap>,
    /// The namespaces that have a LocalQueue named `default`.
    with_default_queue: Vec<&'a str>,
    given: FxHashMap<JobName, &'a JobManifest>,
    trace: Option<&'a Trace>,
}

impl<'a> Management<'a> {
    pub fn new(scenario: &'a Node, jobs: &'a [JobManifest], trace: Option<&'a Trace>) -> Result<Self, Diagnostic> {
        let mut management = Management {
            configuration: scenario.get("kueue"),
            selector: read(scenario.find("kueue.managedJobsNamespaceSelector"))?,
            namespaces: FxHashMap::default(),
            with_default_queue: Vec::new(),
            given: jobs.iter().filter_map(|job| Some((job.name()?, job))).collect(),
            trace,
        };
        for object in scenario.items_at("manifests") {
            let name = object.text_at("metadata.name").unwrap_or_default();
            match Identity::of(object)?.kind {
                Kind::Namespace => {
                    management.namespaces.insert(name, read(object.find("metadata.labels"))?.unwrap_or_default());
                }
                Kind::LocalQueue if name == "default" => {
                    management.with_default_queue.push(namespace_of(object));
                }
                _ => {}
            }
        }
        Ok(management)
    }

    /// The job's LocalQueue; or nothing, with a note of why it is left out.
    pub fn queue(&self, job: &'a JobManifest, notes: &mut Notes) -> Option<&'a str> {
        let owner = job.owner().filter(|owner| JobKind::is_queued_by_kueue(&owner.kind));
        let (reason, fix) = if !self.watches(job.namespace()) {
            ("`managedJobsNamespaceSelector` does not match their namespace".to_owned(), String::new())
        } else if !self.integrates(job) {
            (format!("`integrations.frameworks` does not list {}", job.kind.framework), String::new())
        } else if self.is_replayed(job) {
            ("the dump has their Workloads, which would count twice".to_owned(), String::new())
        } else if self.has_queued_ancestor(job) {
            ("their pods count in the Workload of their owner".to_owned(), String::new())
        } else if !job.object.find("spec.clusterSelector").is_none_or(|selector| selector.entries().is_empty()) {
            ("they run on a RayCluster that is there already".to_owned(), String::new())
        } else if let Some(queue) = self.own_queue(job) {
            self.note_assumptions(job, owner, notes);
            return Some(queue);
        } else if let Some(owner) = owner.filter(|owner| !self.given.contains_key(owner)) {
            (
                format!("their owner, a {}, is not given", owner.kind),
                "add it with -f, or give a dump of Workloads".into(),
            )
        } else if job.annotation(QUEUE).is_some() {
            (format!("they have {QUEUE} as an annotation, which Kueue does not read"), "make it a label".into())
        } else {
            let outcome =
                if is_true(self.setting("manageJobsWithoutQueueName")) { ", and so stay suspended" } else { "" };
            (format!("they name no queue{outcome}"), format!("give each the label {QUEUE}"))
        };
        notes.leave_out(job, &reason, &fix);
        None
    }

    fn note_assumptions(&self, job: &JobManifest, owner: Option<JobName>, notes: &mut Notes) {
        let is_alone = |owner: &JobName| &*owner.kind != "Deployment" && !self.given.contains_key(owner);
        if let Some(JobName { kind, .. }) = owner.filter(is_alone) {
            let message = format!("jobs that are queued on their own because their owner, a {kind}, is not given");
            notes.add(job, &message, "if Kueue queues the owner, add it with -f");
        }
        if self.is_unlabelled(job.namespace()) {
            let message = "jobs whose namespace has no object, and is assumed to match `managedJobsNamespaceSelector`";
            notes.add(job, message, "add the output of `kubectl get namespaces -o json` with -f");
        }
        for key in [QUEUE, PRIORITY_CLASS, MAX_EXECUTION_TIME] {
            if job.annotation(key).is_some() && job.label(key).is_none() {
                let message = format!("jobs with {key} as an annotation, which Kueue does not read");
                notes.add(job, &message, "make it a label");
            }
        }
        if job.label(MIN_PARALLELISM).is_some() && job.annotation(MIN_PARALLELISM).is_none() {
            let message = format!("jobs with {MIN_PARALLELISM} as a label, which Kueue does not read");
            notes.add(job, &message, "make it an annotation");
        }
    }

    fn setting(&self, path: &str) -> Option<&'a Node> {
        self.configuration?.find(path)
    }

    fn watches(&self, namespace: &str) -> bool {
        let Some(selector) = &self.selector else {
            let own = self.setting("namespace").and_then(Node::text).unwrap_or("kueue-system");
            return namespace != "kube-system" && namespace != own;
        };
        self.is_unlabelled(namespace)
            || selector.matches_namespace(namespace, self.namespaces.get(namespace).unwrap_or(&LabelMap::new()))
    }

    /// Whether the selector tests labels of a namespace whose Namespace object is not given.
    fn is_unlabelled(&self, namespace: &str) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.other_label().is_some())
            && !self.namespaces.contains_key(namespace)
    }

    /// Whether `integrations.frameworks` enables the job's kind. With no list, every kind is taken to be enabled.
    fn integrates(&self, job: &JobManifest) -> bool {
        let listed = self.setting("integrations.frameworks").map_or(&[][..], Node::items);
        let lists = |framework| listed.iter().any(|each| each.text() == Some(framework));
        let is_pods_of_deployment = job.kind.name == "Deployment" && lists("pod");
        listed.is_empty() || lists(job.kind.framework) || is_pods_of_deployment
    }

    /// The queue in the job's label. With no label, Kueue takes the LocalQueue named `default`, unless the job's owner
    /// is of a kind that Kueue queues.
    fn own_queue(&self, job: &'a JobManifest) -> Option<&'a str> {
        let is_owned = job.owner().is_some_and(|owner| JobKind::is_queued_by_kueue(&owner.kind));
        let has_default = !is_owned && self.with_default_queue.contains(&job.namespace());
        job.label(QUEUE).and_then(Node::text).or(has_default.then_some("default"))
    }

    fn is_replayed(&self, job: &JobManifest) -> bool {
        let uid = job.object.text_at("metadata.uid");
        self.trace.zip(job.name()).is_some_and(|(trace, name)| trace.owners.has(&name, uid))
    }

    fn has_queued_ancestor(&self, job: &JobManifest) -> bool {
        let ancestors = std::iter::successors(job.owner(), |name| self.given.get(name)?.owner());
        ancestors.take(MOST_OWNERS).any(|name| {
            self.trace.is_some_and(|trace| trace.owners.has(&name, None))
                || self.given.get(&name).is_some_and(|owner| self.integrates(owner) && self.own_queue(owner).is_some())
        })
    }
}
