//! Lists the kinds of job that Kueue queues, and where each kind keeps its pod sets (`pkg/controller/jobs`).

use super::identity::group_of;
use crate::input::syntax::document::Node;

pub struct JobKind {
    pub name: &'static str,
    pub group: &'static str,
    /// The kind's entry in the Configuration's `integrations.frameworks`.
    pub framework: &'static str,
    /// The path in the manifest from which each role's `at` starts.
    pub root: &'static str,
    pub roles: &'static [Role],
    /// The path of a replica count, for a kind whose one object makes that many equal workloads.
    pub copies: Option<&'static str>,
    /// Whether a job of this kind runs until it is deleted.
    pub serves: bool,
}

/// Where a job's manifest describes one sort of pod. A role gives one pod set if the path `at` leads to a map, one for
/// each item if `at` leads to a list, and none if nothing is there.
pub struct Role {
    pub at: &'static str,
    pub name: Name,
    /// The path of the pod template. Like the paths in `name` and `count`, it starts from `at`.
    pub template: &'static str,
    /// The number of pods is the product of these factors.
    pub count: &'static [PodCountFactor],
}

/// How a role's pod set gets its name.
pub enum Name {
    Is(&'static str),
    At(&'static str),
    /// The last key of `at`.
    OfKey,
    /// `worker` if another role comes before this role, and otherwise `main`.
    WorkerOrMain,
}

/// One factor of a pod set's size, with the path of its number. A number that the manifest leaves out counts as 1.
pub enum PodCountFactor {
    At(&'static str),
    AtLeastOne(&'static str),
    /// The pods that the batch/v1 Job spec at this path runs at a time.
    PodsOfJob(&'static str),
    /// The number at this path, less the pods of the earlier roles.
    RestOf(&'static str),
}

const fn role(at: &'static str, name: Name, template: &'static str, count: &'static [PodCountFactor]) -> Role {
    Role { at, name, template, count }
}

const fn replicas(at: &'static str) -> Role {
    role(at, Name::OfKey, "template", &[PodCountFactor::At("replicas")])
}

const fn kind(name: &'static str, group: &'static str, framework: &'static str, root: &'static str) -> JobKind {
    JobKind { name, group, framework, root, roles: &[], copies: None, serves: false }
}

const MAIN: Name = Name::Is("main");
const KUBEFLOW: &str = "kubeflow.org";
const MASTER_AND_WORKERS: &[Role] = &[replicas("Master"), replicas("Worker")];
const RAY: &[Role] = &[
    role("headGroupSpec", Name::Is("head"), "template", &[]),
    role(
        "workerGroupSpecs",
        Name::At("groupName"),
        "template",
        &[PodCountFactor::At("replicas"), PodCountFactor::AtLeastOne("numOfHosts")],
    ),
    role(RAY_SUBMITTER, Name::OfKey, "", &[]),
];
/// Where `ray::complete` puts the template of a RayJob's submitter.
pub const RAY_SUBMITTER: &str = "submitter";

pub static KINDS: [JobKind; 15] = [
    JobKind {
        roles: &[role("", MAIN, "template", &[PodCountFactor::PodsOfJob("")])],
        ..kind("Job", "batch", "batch/job", "spec")
    },
    JobKind {
        roles: &[role(
            "replicatedJobs",
            Name::At("name"),
            "template.spec.template",
            &[PodCountFactor::At("replicas"), PodCountFactor::PodsOfJob("template.spec")],
        )],
        ..kind("JobSet", "jobset.x-k8s.io", "jobset.x-k8s.io/jobset", "spec")
    },
    JobKind { roles: RAY, ..kind("RayJob", "ray.io", "ray.io/rayjob", "spec.rayClusterSpec") },
    JobKind { roles: RAY, serves: true, ..kind("RayCluster", "ray.io", "ray.io/raycluster", "spec") },
    JobKind { roles: RAY, serves: true, ..kind("RayService", "ray.io", "ray.io/rayservice", "spec.rayClusterConfig") },
    JobKind {
        roles: MASTER_AND_WORKERS,
        ..kind("PyTorchJob", KUBEFLOW, "kubeflow.org/pytorchjob", "spec.pytorchReplicaSpecs")
    },
    JobKind {
        roles: &[replicas("Launcher"), replicas("Worker")],
        ..kind("MPIJob", KUBEFLOW, "kubeflow.org/mpijob", "spec.mpiReplicaSpecs")
    },
    JobKind {
        roles: &[replicas("Chief"), replicas("Master"), replicas("PS"), replicas("Worker"), replicas("Evaluator")],
        ..kind("TFJob", KUBEFLOW, "kubeflow.org/tfjob", "spec.tfReplicaSpecs")
    },
    JobKind {
        roles: MASTER_AND_WORKERS,
        ..kind("XGBoostJob", KUBEFLOW, "kubeflow.org/xgboostjob", "spec.xgbReplicaSpecs")
    },
    JobKind {
        roles: MASTER_AND_WORKERS,
        ..kind("PaddleJob", KUBEFLOW, "kubeflow.org/paddlejob", "spec.paddleReplicaSpecs")
    },
    JobKind { roles: &[replicas("Worker")], ..kind("JAXJob", KUBEFLOW, "kubeflow.org/jaxjob", "spec.jaxReplicaSpecs") },
    JobKind {
        roles: &[
            role("leaderTemplate", Name::Is("leader"), "", &[]),
            role("", Name::WorkerOrMain, "workerTemplate", &[PodCountFactor::RestOf("size")]),
        ],
        copies: Some("spec.replicas"),
        serves: true,
        ..kind(
            "LeaderWorkerSet",
            "leaderworkerset.x-k8s.io",
            "leaderworkerset.x-k8s.io/leaderworkerset",
            "spec.leaderWorkerTemplate",
        )
    },
    JobKind {
        roles: &[role("", MAIN, "template", &[])],
        copies: Some("spec.replicas"),
        serves: true,
        ..kind("Deployment", "apps", "deployment", "spec")
    },
    JobKind {
        roles: &[role("", MAIN, "template", &[PodCountFactor::At("replicas")])],
        serves: true,
        ..kind("StatefulSet", "apps", "statefulset", "spec")
    },
    JobKind { roles: &[role("", MAIN, "", &[])], ..kind("Pod", "", "pod", "") },
];

/// Kinds that Kueue queues but whose pod sets cannot be read from the object alone, each with its framework name.
pub const UNREAD_KINDS: [(&str, &str); 3] = [
    ("AppWrapper", "workload.codeflare.dev/appwrapper"),
    ("SparkApplication", "sparkoperator.k8s.io/sparkapplication"),
    ("TrainJob", "trainer.kubeflow.org/trainjob"),
];

impl JobKind {
    pub fn of(object: &Node) -> Option<&'static JobKind> {
        let name = object.text_at("kind")?;
        KINDS.iter().find(|kind| kind.name == name && group_of(object).is_none_or(|group| group == kind.group))
    }

    pub fn is_queued_by_kueue(name: &str) -> bool {
        KINDS.iter().any(|kind| kind.name == name) || UNREAD_KINDS.iter().any(|&(kind, _)| kind == name)
    }
}
