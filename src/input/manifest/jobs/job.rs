//! Reads the metadata and status of one job manifest, of any kind that Kueue queues.

use serde::de::DeserializeOwned;

use crate::input::fields::identity::namespace_of;
use crate::input::fields::job_kinds::JobKind;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, JobName, quoted};
use crate::model::Time;

pub const QUEUE: &str = "kueue.x-k8s.io/queue-name";
pub const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";
pub const MAX_EXECUTION_TIME: &str = "kueue.x-k8s.io/max-exec-time-seconds";
pub const MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";
pub const COMPLETIONS_FOLLOW: &str = "kueue.x-k8s.io/job-completions-equal-parallelism";
pub const ELASTIC: &str = "kueue.x-k8s.io/elastic-job";
const GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";
pub const GROUP_SIZE: &str = "kueue.x-k8s.io/pod-group-total-count";

#[derive(Clone)]
pub struct JobManifest {
    pub kind: &'static JobKind,
    pub object: Node,
}

/// The dates at which an exported job was created, started and ended.
#[derive(Clone, Copy, Default)]
pub struct ExportedTimes {
    pub created: Option<Time>,
    pub started: Option<Time>,
    pub ended: Option<Time>,
}

pub fn label<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    object.find("metadata.labels")?.get(key)
}

pub fn annotation<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    object.find("metadata.annotations")?.get(key)
}

pub fn has_admission_gate(object: &Node) -> bool {
    annotation(object, "kueue.x-k8s.io/admission-gated-by").is_some_and(|gates| gates.text() != Some(""))
}

/// An empty path leads to the node itself.
pub fn follow<'a>(node: &'a Node, path: &str) -> Option<&'a Node> {
    if path.is_empty() { Some(node) } else { node.find(path) }
}

pub fn read<T: DeserializeOwned>(node: Option<&Node>) -> Result<Option<T>, Diagnostic> {
    node.map(Node::read).transpose()
}

pub fn is_true(node: Option<&Node>) -> bool {
    node.is_some_and(|node| node.read() == Ok(true))
}

impl JobManifest {
    pub fn of(object: &Node) -> Option<JobManifest> {
        JobKind::of(object).map(|kind| JobManifest { kind, object: object.clone() })
    }

    pub fn namespace(&self) -> &str {
        namespace_of(&self.object)
    }

    pub fn name(&self) -> Option<JobName> {
        Some(JobName::new(self.kind.name, self.namespace(), self.object.text_at("metadata.name")?))
    }

    /// The job's label, unless empty. A Deployment's pods are queued one by one, so its pod template's label counts
    /// too.
    pub fn label(&self, key: &str) -> Option<&Node> {
        let template = self.object.find("spec.template").filter(|_| self.kind.name == "Deployment");
        label(&self.object, key).or_else(|| label(template?, key)).filter(|value| value.text() != Some(""))
    }

    pub fn annotation(&self, key: &str) -> Option<&Node> {
        annotation(&self.object, key)
    }

    pub fn pod_group(&self) -> Option<&str> {
        self.annotation(GROUP_NAME).or(self.label(GROUP_NAME)).filter(|_| self.kind.name == "Pod")?.text()
    }

    /// The job's controlling owner. A ReplicaSet is reported as its Deployment, and a StatefulSet of a LeaderWorkerSet
    /// as the LeaderWorkerSet.
    pub fn owner(&self) -> Option<JobName> {
        let owners = self.object.items_at("metadata.ownerReferences");
        let owner = owners.iter().find(|owner| is_true(owner.get("controller")))?;
        let name = owner.text_at("name")?;
        let (kind, name) = match (self.label("leaderworkerset.sigs.k8s.io/name"), owner.text_at("kind")?) {
            (Some(set), _) => ("LeaderWorkerSet", set.text()?),
            (None, "ReplicaSet") => ("Deployment", name.rsplit_once('-')?.0),
            (None, kind) => (kind, name),
        };
        Some(JobName::new(kind, self.namespace(), name))
    }

    /// Reads the job's dates. The status fields of the different kinds do not clash, so all are tried for any kind.
    pub fn times(&self) -> Result<ExportedTimes, Diagnostic> {
        let object = &self.object;
        let since = |kinds: &[&str], status: &str| {
            let holds = |each: &&Node| {
                each.text_at("type").is_some_and(|kind| kinds.contains(&kind))
                    && each.text_at("status").is_some_and(|each| each.eq_ignore_ascii_case(status))
            };
            object.items_at("status.conditions").iter().find(holds)?.get("lastTransitionTime")
        };
        let is_over = matches!(object.text_at("status.phase"), Some("Succeeded" | "Failed"));
        let containers = object.items_at("status.containerStatuses").iter().filter(|_| is_over);
        let last_exit =
            containers.filter_map(|each| each.find("state.terminated.finishedAt")).max_by_key(|at| at.text());
        let end = (object.find("status.completionTime").or(object.find("status.endTime")))
            .or_else(|| since(&["Complete", "Completed", "Succeeded", "Failed"], "True"))
            .or(last_exit)
            .or_else(|| {
                object.find("status.startTime").or(object.find("metadata.creationTimestamp")).filter(|_| is_over)
            });
        let started = date(object.find("status.startTime").or_else(|| since(&["Suspended"], "False")))?;
        Ok(ExportedTimes {
            created: date(object.find("metadata.creationTimestamp"))?.or(started),
            started,
            ended: date(end)?,
        })
    }

    /// Whether the job runs until it is deleted.
    pub fn serves(&self) -> bool {
        self.kind.serves || is_true(self.annotation("kueue.x-k8s.io/pod-group-serving"))
    }

    /// Whether Kueue makes its Workload from pods that the API server has stored, and not from its templates.
    pub fn is_queued_as_pods(&self) -> bool {
        matches!(self.kind.name, "Pod" | "Deployment")
    }

    pub fn is_suspended(&self) -> bool {
        ["spec.suspend", "spec.runPolicy.suspend"].iter().any(|path| is_true(self.object.find(path)))
    }

    /// Whether the manifest is an export of a job that Kueue has started, and has written the admission into.
    pub fn was_started(&self) -> bool {
        let object = &self.object;
        let is_admission_gate = |gate: &Node| gate.text_at("name") == Some("kueue.x-k8s.io/admission");
        let is_exported = object.find("metadata.creationTimestamp").or(object.find("status.startTime")).is_some();
        match self.kind.name {
            "Deployment" | "StatefulSet" | "LeaderWorkerSet" => false,
            "Pod" => is_exported && !object.items_at("spec.schedulingGates").iter().any(is_admission_gate),
            _ => is_exported && !self.is_suspended() && object.get("status").is_some(),
        }
    }
}

fn date(node: Option<&Node>) -> Result<Option<Time>, Diagnostic> {
    let Some((node, text)) = node.zip(node.and_then(Node::text)) else { return Ok(None) };
    let stamp = text.parse::<jiff::Timestamp>().map_err(|_| {
        node.error(format!("{} is not a time", quoted(text))).help("write it like 2026-01-31T09:00:00Z")
    })?;
    Ok(Some(Time(stamp.as_millisecond())))
}
