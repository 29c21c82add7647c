//! Builds the pod sets of a job, or of a group of plain Pods (`jobs/pod/pod_controller.go`).

use super::job::{GROUP_SIZE, JobManifest, annotation, follow, is_true, read};
use super::ray;
use crate::input::Diagnostic;
use crate::input::fields::job_kinds::{Name, PodCountFactor, Role};
use crate::input::syntax::document::Node;
use crate::model::{SharedSort, Time};

/// A pod set as the manifest has it: a pod template and a count.
pub struct TemplatePods {
    pub name: String,
    pub count: u32,
    pub template: Node,
    /// In a pod group, when each pod that has succeeded did so.
    pub successes: Vec<Time>,
}

pub fn of_job(job: &JobManifest) -> Result<Vec<TemplatePods>, Diagnostic> {
    let kind = job.kind;
    let missing = |node: &Node, paths: &[&str]| {
        let path: Vec<_> = paths.iter().copied().filter(|path| !path.is_empty()).collect();
        node.error(format!("the {} has no pod template", kind.name)).help(format!("add `{}`", path.join(".")))
    };
    let lacks_all = || missing(&job.object, &[kind.root, kind.roles[0].at, kind.roles[0].template]);
    let root = follow(&job.object, kind.root).ok_or_else(lacks_all)?;
    let root = if kind.group == "ray.io" { ray::complete(job, root) } else { root.clone() };
    let mut sets = Vec::new();
    for role in kind.roles {
        let Some(found) = find_role(&root, role) else { continue };
        for part in found.one_or_more() {
            let template = follow(part, role.template).filter(|template| template.get("spec").is_some());
            let template = template.ok_or_else(|| missing(part, &[kind.root, role.at, role.template, "spec"]))?;
            let name = match role.name {
                Name::Is(name) => name,
                Name::At(path) => part.text_at(path).ok_or_else(|| {
                    part.error(format!("an item of `{}` has no name", role.at)).help(format!("add `{path}`"))
                })?,
                Name::OfKey => role.at,
                Name::WorkerOrMain if sets.is_empty() => "main",
                Name::WorkerOrMain => "worker",
            };
            let factors = role.count.iter().map(|each| factor(each, part, &sets));
            let count = factors.collect::<Result<Vec<_>, _>>()?.into_iter().fold(1, u32::saturating_mul);
            sets.push(TemplatePods {
                name: name.to_lowercase(),
                count,
                template: template.clone(),
                successes: Vec::new(),
            });
        }
    }
    if sets.is_empty() { Err(lacks_all()) } else { Ok(sets) }
}

/// Kubeflow takes the names of its replica types in any letter case.
fn find_role<'a>(root: &'a Node, role: &Role) -> Option<&'a Node> {
    let alike = || root.entries().iter().find(|(key, value)| key.eq_ignore_ascii_case(role.at) && value.is_map());
    follow(root, role.at).or_else(|| alike().map(|(_, value)| value))
}

fn factor(factor: &PodCountFactor, part: &Node, before: &[TemplatePods]) -> Result<u32, Diagnostic> {
    let number = |path| read::<u32>(part.find(path)).map(|number| number.unwrap_or(1));
    Ok(match *factor {
        PodCountFactor::At(path) => number(path)?,
        PodCountFactor::AtLeastOne(path) => number(path)?.max(1),
        PodCountFactor::RestOf(path) => before.iter().fold(number(path)?, |rest, set| rest.saturating_sub(set.count)),
        PodCountFactor::PodsOfJob(path) => {
            let number = |key| read::<u32>(follow(part, path).and_then(|spec| spec.get(key)));
            number("parallelism")?.unwrap_or(1).min(number("completions")?.unwrap_or(u32::MAX))
        }
    })
}

/// Pods of one shape make a pod set. `None` while pods are missing: Kueue makes no Workload until all are there.
pub fn of_group(pods: &[&JobManifest]) -> Result<Option<Vec<TemplatePods>>, Diagnostic> {
    let first = &pods[0].object;
    let no_size =
        || first.error("the pod group has no size").help(format!("give each pod the annotation {GROUP_SIZE}"));
    let size: u32 = read(annotation(first, GROUP_SIZE))?.ok_or_else(no_size)?;
    let is_fast = is_true(annotation(first, "kueue.x-k8s.io/pod-group-fast-admission"));
    // A pod that failed counts only if it was not replaced.
    let mut members = pods.to_vec();
    members.shared_sort_by_key(|pod| pod.object.text_at("status.phase") == Some("Failed"));
    if !is_fast && members.len() < size as usize {
        return Ok(None);
    }
    let mut sets: Vec<(String, TemplatePods)> = Vec::new();
    for member in members.into_iter().take(size as usize) {
        let pod = &member.object;
        let hash = annotation(pod, "kueue.x-k8s.io/role-hash").and_then(Node::text);
        let shape = hash.map_or_else(|| shape(pod), str::to_owned);
        let position = sets.iter().position(|(each, _)| is_fast || *each == shape).unwrap_or(sets.len());
        if position == sets.len() {
            let name = hash.map_or_else(|| format!("role-{}", sets.len() + 1), str::to_owned);
            sets.push((shape, TemplatePods { name, count: 0, template: pod.clone(), successes: Vec::new() }));
        }
        let (_, set) = &mut sets[position];
        set.count = if is_fast { size } else { set.count + 1 };
        if pod.text_at("status.phase") == Some("Succeeded") {
            set.successes.extend(member.times()?.ended);
        }
    }
    sets.shared_sort_by(|(_, one), (_, other)| one.name.cmp(&other.name));
    Ok(Some(sets.into_iter().map(|(_, set)| set).collect()))
}

/// The parts of a pod by which Kueue distinguishes roles, as a string to compare.
fn shape(pod: &Node) -> String {
    const OF_POD: &str = "nodeSelector affinity tolerations runtimeClassName priorityClassName overhead resources \
                          topologySpreadConstraints resourceClaims";
    let containers = pod.items_at("spec.initContainers").iter().chain(pod.items_at("spec.containers"));
    let of_containers = containers.flat_map(|each| [each.get("resources"), each.get("ports")]);
    let parts = OF_POD.split_whitespace().map(|key| pod.get("spec")?.get(key)).chain(of_containers);
    let mut parts = serde_json::Value::from_iter(parts.map(|part| part.map(Node::to_json)));
    parts.sort_all_objects();
    parts.to_string()
}
