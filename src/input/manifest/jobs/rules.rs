//! Checks a new job as the API server and Kueue's webhooks do (`jobframework/validation.go`, each kind's webhook).

use super::job::{COMPLETIONS_FOLLOW, ELASTIC, GROUP_SIZE, JobManifest, MIN_PARALLELISM, annotation, is_true};
use super::pod_sets::TemplatePods;
use crate::input::fields::pod::is_device;
use crate::input::manifest::rules::Rule::{self, *};
use crate::input::manifest::rules::{COUNT, EXPRESSION, LABELS, METADATA, Refusals, Rules, TOLERATION};
use crate::input::quoted;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;

use crate::input::manifest::rules::Syntax::*;

const MOST_POD_SETS: usize = 18;

const ANY_JOB: &Rules = &[
    ("metadata", &[METADATA]),
    ("metadata labels kueue.x-k8s.io/queue-name|kueue.x-k8s.io/prebuilt-workload-name", &[Is(Subdomain)]),
    ("metadata labels kueue.x-k8s.io/max-exec-time-seconds", &[Test(positive)]),
    ("metadata annotations kueue.x-k8s.io/pod-group-total-count", &[Test(positive)]),
    ("spec replicas", &[COUNT]),
];

/// The spec of a batch/v1 Job.
const BATCH: Rule = Each(&[
    ("", &[Test(indexed)]),
    ("parallelism|completions|backoffLimit|ttlSecondsAfterFinished", &[COUNT]),
    ("activeDeadlineSeconds", &[Whole(0, i64::MAX)]),
    ("suspend", &[Switch]),
    ("completionMode", &[OneOf("NonIndexed Indexed")]),
    ("template spec restartPolicy", &[OneOf("Never OnFailure")]),
]);

const JOB: &Rules =
    &[("metadata name", &[Most(63)]), ("spec", &[BATCH]), ("spec template spec", &[Needs("restartPolicy")])];
const JOB_SET: &Rules = &[
    ("spec replicatedJobs", &[Distinct("name")]),
    ("spec replicatedJobs * replicas", &[COUNT]),
    ("spec replicatedJobs * template spec", &[BATCH]),
];

const TEMPLATE: &Rules = &[
    ("metadata labels", &[LABELS]),
    ("metadata annotations *", &[Text]),
    (
        "metadata annotations kueue.x-k8s.io/podset-required-topology|kueue.x-k8s.io/podset-preferred-topology|\
         kueue.x-k8s.io/podset-slice-required-topology",
        &[Is(LabelKey)],
    ),
    ("", &[Test(pod_set_group)]),
    ("spec", &[Needs("containers")]),
    ("spec nodeSelector", &[LABELS]),
    ("spec tolerations *", &[TOLERATION]),
    (
        "spec affinity nodeAffinity requiredDuringSchedulingIgnoredDuringExecution nodeSelectorTerms * \
         matchExpressions *",
        &[EXPRESSION],
    ),
    ("spec containers|initContainers", &[Distinct("name")]),
    ("spec containers|initContainers * name", &[Is(DnsLabel)]),
    ("spec containers|initContainers * resources", &[Test(requests_within_limits)]),
    ("spec containers|initContainers * resources requests|limits", &[Keys(LabelKey), Test(resource_names)]),
];

const JOB_KEYS: Rule =
    Spelt("parallelism completions completionMode replicas minReplicas maxReplicas backoffLimit activeDeadlineSeconds");

const SPELLING_OF_JOB: &Rules = &[
    ("metadata", &[Spelt("namespace labels annotations")]),
    ("spec", &[JOB_KEYS]),
    ("spec replicatedJobs|workerGroupSpecs|pytorchReplicaSpecs|mpiReplicaSpecs|tfReplicaSpecs *", &[JOB_KEYS]),
    ("spec replicatedJobs * template spec", &[JOB_KEYS]),
];

const SPELLING_OF_POD: &Rules = &[
    ("spec", &[Spelt("containers initContainers nodeSelector affinity tolerations priorityClassName")]),
    ("spec containers|initContainers *", &[Spelt("resources")]),
    ("spec containers|initContainers * resources", &[Only("requests limits claims")]),
];

/// Checks only the spelling of keys for a job with no `apiVersion`, which is shorthand, and applies no other rule to an
/// export either: a cluster accepted it when it was new.
pub fn check(job: &JobManifest, sets: &[TemplatePods], groups_may_have_slices: bool, found: &mut Refusals) {
    let object = &job.object;
    // The API server stores no key that it does not know.
    if object.find("metadata.uid").is_none() {
        found.check(object, SPELLING_OF_JOB);
        for set in sets.iter() {
            found.check(&set.template, SPELLING_OF_POD);
        }
    }
    if object.get("apiVersion").is_none() || object.find("metadata.creationTimestamp").is_some() || job.was_started() {
        return;
    }
    found.check(object, ANY_JOB);
    for set in sets {
        found.check(&set.template, TEMPLATE);
        if !groups_may_have_slices {
            group_without_slices(&set.template, found);
        }
        if !DnsLabel.allows(&set.name) {
            found.add(&set.template, format!("a pod set cannot be named {}", quoted(&set.name)), DnsLabel.words().1);
        }
    }
    if sets.len() > MOST_POD_SETS {
        found.add(object, format!("there are more than {MOST_POD_SETS} pod sets"), "merge some, or split the job");
    }
    let is_elastic = is_true(job.annotation(ELASTIC));
    match job.kind.name {
        "Job" => batch_job(job, sets[0].count, found),
        "JobSet" => found.check(object, JOB_SET),
        "Pod" if job.pod_group().is_none() && job.annotation(GROUP_SIZE).is_some() => {
            found.add(object, "the pod has a group's size, but no group", "give it kueue.x-k8s.io/pod-group-name");
        }
        _ if job.kind.group == "ray.io" => ray(job, is_elastic, found),
        _ => {}
    }
    if is_elastic && job.kind.name != "Job" && job.kind.group != "ray.io" {
        found.add(object, format!("a {} cannot be elastic", job.kind.name), format!("take out {ELASTIC}"));
    }
}

fn batch_job(job: &JobManifest, pods: u32, found: &mut Refusals) {
    let object = &job.object;
    found.check(object, JOB);
    found.check(object, &[("spec template spec containers *", &[Needs("name image")])]);
    if let Some(least) = job.annotation(MIN_PARALLELISM) {
        if least.read::<u32>().is_ok_and(|least| least >= pods) {
            let why = format!("{MIN_PARALLELISM} is not below the Job's {pods} pods");
            found.add(least, why, "lower it, or take it out");
        }
        if is_true(job.annotation(ELASTIC)) {
            found.add(least, "an elastic Job cannot be admitted in part", "keep one of the two annotations");
        }
    }
    let count = |path| object.text_at(path).unwrap_or("1");
    let is_in_step = object.text_at("spec.completionMode") == Some("Indexed")
        && count("spec.parallelism") == count("spec.completions");
    if let Some(synced) = job.annotation(COMPLETIONS_FOLLOW).filter(|&value| is_true(Some(value)) && !is_in_step) {
        let fix = "set `completionMode: Indexed`, and `completions` to the same as `parallelism`";
        found.add(synced, format!("{COMPLETIONS_FOLLOW} does not fit this Job"), fix);
    }
}

fn ray(job: &JobManifest, is_elastic: bool, found: &mut Refusals) {
    let Some(cluster) = job.object.find(job.kind.root) else { return };
    if is_true(cluster.get("enableInTreeAutoscaling")) && !is_elastic {
        let fix = format!("turn it off, or add the annotation {ELASTIC}: \"true\"");
        found.add(cluster, "`enableInTreeAutoscaling` is on in a job that is not elastic", fix);
    }
    if job.kind.name == "RayJob" && !is_true(job.object.find("spec.shutdownAfterJobFinishes")) {
        found.add_gap(&job.object, "`shutdownAfterJobFinishes: true` is missing");
    }
}

fn positive(value: &Node, found: &mut Refusals) {
    let text = value.text().unwrap_or_default();
    if !text.parse::<i64>().is_ok_and(|number| number > 0) {
        found.add(value, format!("{} is not a whole number above zero", quoted(text)), "write it like \"600\"");
    }
}

fn indexed(spec: &Node, found: &mut Refusals) {
    let is_parallel = spec.get("parallelism").is_some() && spec.get("completions").is_none();
    if is_parallel && spec.text_at("completionMode") == Some("Indexed") {
        found.add(spec, "an Indexed Job has no `completions`", "add it");
    }
}

fn group_without_slices(template: &Node, found: &mut Refusals) {
    let own = |name: &str| annotation(template, &format!("kueue.x-k8s.io/podset-{name}"));
    if let Some(group) = own("group-name")
        && own("slice-size").or(own("slice-required-topology-constraints")).is_some()
    {
        found.add(group, "a pod set of a group has slices", "keep the group or the slices");
    }
}

fn pod_set_group(template: &Node, found: &mut Refusals) {
    let own = |name: &str| annotation(template, &format!("kueue.x-k8s.io/podset-{name}"));
    let Some(group) = own("group-name") else { return };
    let has = |names: &[&str]| names.iter().any(|name| own(name).is_some());
    if group.read::<u64>().is_ok() {
        found.add(group, "the name of a pod set group is a number", "give it a word");
    }
    if !has(&["required-topology", "preferred-topology"]) {
        found.add(group, "a pod set of a group names no level", "give it a required or a preferred topology");
    }
}

/// Devices and huge pages cannot be overcommitted.
fn requests_within_limits(resources: &Node, found: &mut Refusals) {
    for (name, request) in resources.get("requests").map_or(&[][..], Node::entries) {
        let limit = resources.get("limits").and_then(|limits| limits.get(name)?.read::<Quantity>().ok());
        let is_exact = is_device(name) || name.starts_with("hugepages-");
        match (request.read::<Quantity>().ok().zip(limit), quoted(name)) {
            (Some((asked, limit)), name) if asked > limit => {
                found.add(request, format!("the request for {name} is above its limit"), "raise the limit");
            }
            (Some((asked, limit)), name) if is_exact && asked != limit => {
                found.add(request, format!("the request for {name} differs from its limit"), "make them equal");
            }
            (None, name) if is_exact => found.add_gap(request, format!("the limit for {name} is missing")),
            _ => {}
        }
    }
}

fn resource_names(amounts: &Node, found: &mut Refusals) {
    for (name, amount) in amounts.entries() {
        let is_standard = ["cpu", "memory", "ephemeral-storage"].contains(&&**name) || name.starts_with("hugepages-");
        if !is_standard && !name.contains('/') {
            let fix = "use cpu, memory, ephemeral-storage, or a name with a domain such as nvidia.com/gpu";
            found.add(amount, format!("a container cannot ask for {}", quoted(name)), fix);
        } else if is_device(name) && amount.read::<Quantity>().is_ok_and(|each| each.as_f64().fract() != 0.0) {
            found.add(amount, format!("a container asks for a fraction of {}", quoted(name)), "give a whole number");
        }
    }
}
