//! batch/v1 Jobs as workloads.

use serde::de::DeserializeOwned;

use super::{DEFAULT_NAMESPACE, Identity, Kind};
use crate::input::document::{Node, unrendered};
use crate::input::duration::{Duration, Timing};
use crate::input::topology_request::TopologyRequestFields;
use crate::input::trace::pod::PodSpec;
use crate::input::workload::{PodSetFields, WorkloadFields};
use crate::input::{InputError, Warning, quoted};
use crate::model::Span;

pub const QUEUE: &str = "kueue.x-k8s.io/queue-name";
const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";
const MAX_EXECUTION_TIME: &str = "kueue.x-k8s.io/max-exec-time-seconds";
const MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";
const ELASTIC: &str = "kueue.x-k8s.io/elastic-job";

/// A label or, failing that, an annotation.
pub fn label<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    ["metadata.labels", "metadata.annotations"].iter().find_map(|keys| object.find(keys)?.get(key))
}

/// The entries of `workloads` for the Jobs that Kueue would queue. The earliest is created at time zero.
pub fn workloads(
    jobs: &[Node],
    objects: &[(Identity, Node)],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Node>, InputError> {
    let (queued, others): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| queue(job, objects).is_some());
    if let Some(first) = others.first() {
        let message = format!("Jobs left out because they name no queue: {}", others.len());
        warnings.push(first.place.warning(message).fix(format!("give each the label {QUEUE}")));
    }
    let created = queued.iter().map(|job| instant(job, "metadata.creationTimestamp")).collect::<Result<Vec<_>, _>>()?;
    let zero = created.iter().flatten().copied().min().unwrap_or(0);
    let mut workloads = Vec::new();
    for (job, created) in queued.into_iter().zip(created) {
        let fields = WorkloadFields {
            name: Some(name(job, workloads.len() + 1)?),
            queue: queue(job, objects).map(str::to_owned),
            submit: created.map(|created| Span(created - zero).into()),
            ..workload(job, warnings)?
        };
        workloads.push(Node::of(&fields, &job.place));
    }
    Ok(workloads)
}

/// With no label, Kueue takes the LocalQueue named `default`, if the Job's namespace has one.
fn queue<'a>(job: &'a Node, objects: &[(Identity, Node)]) -> Option<&'a str> {
    label(job, QUEUE).and_then(Node::text).or_else(|| {
        let namespace = job.text_at("metadata.namespace").unwrap_or(DEFAULT_NAMESPACE).to_owned();
        let fallback = Identity { namespace, ..Identity::new(Kind::LocalQueue, "default") };
        objects.iter().any(|(identity, _)| *identity == fallback).then_some("default")
    })
}

fn name(job: &Node, number: usize) -> Result<String, InputError> {
    match (job.text_at("metadata.name"), job.text_at("metadata.generateName")) {
        (Some(name), _) if name.contains(['{', '$']) => Err(unrendered().at(job.place_of("metadata.name"))),
        (Some(name), _) => Ok(name.to_owned()),
        (None, prefix) => Ok(format!("{}{number}", prefix.unwrap_or("job-"))),
    }
}

fn workload(job: &Node, warnings: &mut Vec<Warning>) -> Result<WorkloadFields, InputError> {
    let no_pod = || job.error("the Job has no pod template").fix("add `spec.template.spec`");
    let pod: PodSpec = read(job.find("spec.template.spec"))?.ok_or_else(no_pod)?;
    let parallelism = read(job.find("spec.parallelism"))?.unwrap_or(1);
    let completions = read(job.find("spec.completions"))?.unwrap_or(parallelism);
    let span = instant(job, "status.startTime")?.zip(instant(job, "status.completionTime")?);
    let caveats = [
        (
            completions > parallelism,
            "a Job with more completions than parallelism is one gang here, for its whole run time",
        ),
        (
            label(job, ELASTIC).is_some(),
            "elastic jobs are not modelled: each keeps its size, so its later demand is missing",
        ),
    ];
    for message in pod.unmodelled().chain(caveats.into_iter().filter_map(|(holds, message)| holds.then_some(message))) {
        if warnings.iter().all(|given| given.message != message) {
            warnings.push(job.place.warning(message));
        }
    }
    let pods = PodSetFields {
        pods: Some(completions.min(parallelism)),
        min_pods: read(label(job, MIN_PARALLELISM))?,
        topology_request: job.find("spec.template").map(TopologyRequestFields::of_template).transpose()?.flatten(),
        ..pod.pod_set()
    };
    let fields = WorkloadFields {
        namespace: read(job.find("metadata.namespace"))?,
        priority_class: read(label(job, PRIORITY_CLASS).or(job.find("spec.template.spec.priorityClassName")))?,
        max_execution_time: read(label(job, MAX_EXECUTION_TIME))?.map(|Duration(span)| Timing::from(span)),
        runtime: span.map(|(start, end)| Span((end - start).max(0)).into()),
        ..WorkloadFields::default()
    };
    Ok(fields.with_pod_sets(vec![pods]))
}

fn read<T: DeserializeOwned>(node: Option<&Node>) -> Result<Option<T>, InputError> {
    node.map(Node::read).transpose()
}

/// In milliseconds since 1970.
fn instant(job: &Node, keys: &str) -> Result<Option<i64>, InputError> {
    let Some(text) = job.text_at(keys) else { return Ok(None) };
    let stamp = text.parse::<jiff::Timestamp>().map_err(|_| {
        job.place_of(keys).error(format!("{} is not a time", quoted(text))).fix("write it like 2026-01-31T09:00:00Z")
    })?;
    Ok(Some(stamp.as_millisecond()))
}
