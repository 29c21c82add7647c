//! Reads a job's completions, its deadline, and how many failed pods it tolerates.

use super::job::{COMPLETIONS_FOLLOW, JobManifest, MIN_PARALLELISM, is_true, read};
use super::notes::Notes;
use super::pod_sets::TemplatePods;
use crate::input::Diagnostic;
use crate::input::fields::workload::WorkloadFields;
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::{DurationField, Timing};
use crate::model::Duration;

/// Kubernetes's default `backoffLimit` for a Job.
const BACKOFF_LIMIT: u32 = 6;
const LIMIT_BY_HAND: &str = "limit a whole Job's failures with --set 'workloads[NAME].backoffLimit=3'";

/// `lasted` is how long the whole job ran, if that is known.
pub fn fields(
    job: &JobManifest,
    sets: &[TemplatePods],
    lasted: Option<Duration>,
    notes: &mut Notes,
) -> Result<WorkloadFields, Diagnostic> {
    let object = &job.object;
    let deadline = object.find("spec.activeDeadlineSeconds").or(object.find("spec.runPolicy.activeDeadlineSeconds"));
    let of_parts = object.items_at("spec.replicatedJobs").iter().filter_map(|each| each.get("template"));
    let mut inner = sets.iter().map(|set| &set.template).chain(of_parts).filter(|_| job.kind.name != "Pod");
    if inner.any(|template| template.find("spec.activeDeadlineSeconds").is_some()) {
        let message =
            "jobs whose pods or parts have a deadline of their own, which is not modelled, so they may run too long";
        notes.not_modelled(job, message, "end one with --set 'workloads[NAME].activeDeadline=8h'");
    }
    let completions = if job.kind.name == "Job" { tasks(job, sets[0].count, notes)? } else { None };
    let waves = completions.map_or(1, |tasks| tasks.div_ceil(sets[0].count));
    Ok(WorkloadFields {
        completions,
        runtime: lasted.map(|lasted| lasted.scaled(1.0 / f64::from(waves)).into()),
        backoff_limit: backoff_limit(job, notes)?,
        active_deadline: read(deadline)?.map(|DurationField(span)| Timing::from(span)),
        ..WorkloadFields::default()
    })
}

/// The Job's `completions`. `None` for a Job that always runs all its pods at once, which is modelled as a gang.
fn tasks(job: &JobManifest, pods: u32, notes: &mut Notes) -> Result<Option<u32>, Diagnostic> {
    let completions: Option<u32> = read(job.object.find("spec.completions"))?;
    let may_shrink = job.annotation(MIN_PARALLELISM).is_some() && !is_true(job.annotation(COMPLETIONS_FOLLOW));
    if may_shrink && completions.is_none() {
        let message = "Jobs with partial admission and no `completions`, which take no longer here with fewer pods";
        notes.add(job, message, "say how many tasks one has, as in --set 'workloads[NAME].completions=8'");
    }
    if job.annotation(MIN_PARALLELISM).is_some() && !may_shrink {
        let message = "Jobs with partial admission whose `completions` follow their parallelism, which take no longer \
                       here with fewer pods";
        notes.add(job, message, "if the work stays the same, add --set 'workloads[NAME].completions=8' with its size");
    }
    Ok(completions.filter(|&completions| completions > pods || may_shrink))
}

fn backoff_limit(job: &JobManifest, notes: &mut Notes) -> Result<Option<u32>, Diagnostic> {
    match job.kind.name {
        "Job" => limit_of_job(job, &job.object, notes),
        "JobSet" => limit_of_set(job, notes),
        _ => read(job.object.find("spec.runPolicy.backoffLimit")),
    }
}

/// Without restarts a JobSet fails with the first of its Jobs, each of which counts its own failed pods.
fn limit_of_set(job: &JobManifest, notes: &mut Notes) -> Result<Option<u32>, Diagnostic> {
    let parts = job.object.items_at("spec.replicatedJobs");
    let templates: Vec<_> = parts.iter().filter_map(|each| each.get("template")).collect();
    let limits: Vec<_> = templates.iter().map(|each| limit_of_job(job, each, notes)).collect::<Result<_, _>>()?;
    let restarts = read::<u32>(job.object.find("spec.failurePolicy.maxRestarts"))? > Some(0)
        || !job.object.items_at("spec.failurePolicy.rules").is_empty();
    let is_one_job = matches!(parts, [only] if read::<u32>(only.get("replicas"))? <= Some(1));
    if !restarts && (is_one_job || limits.iter().all(|&limit| limit == Some(0))) {
        return Ok(limits.first().copied().flatten());
    }
    if restarts || templates.iter().any(|each| each.find("spec.backoffLimit").is_some()) {
        let message = "JobSets that restart, or whose Jobs each bear some failed pods, which is not modelled, so here \
                       a failed pod is only replaced";
        notes.not_modelled(job, message, LIMIT_BY_HAND);
    }
    Ok(None)
}

/// `object` is the job, or the template of one of its Jobs.
fn limit_of_job(job: &JobManifest, object: &Node, notes: &mut Notes) -> Result<Option<u32>, Diagnostic> {
    // A simulated pod fails only by node loss or preemption by kube-scheduler, and both set DisruptionTarget.
    let is_about_disruption = |rule: &&Node| {
        rule.items_at("onPodConditions").iter().any(|each| each.text_at("type") == Some("DisruptionTarget"))
    };
    let rule = object.items_at("spec.podFailurePolicy.rules").iter().find(is_about_disruption);
    Ok(match rule.and_then(|rule| rule.text_at("action")) {
        Some("Ignore") => None,
        Some("FailJob") => Some(0),
        _ if object.find("spec.backoffLimitPerIndex").is_some() => {
            let message = "Jobs with `backoffLimitPerIndex`, which is not modelled, so they may outlive failed pods \
                           that would fail them";
            notes.not_modelled(job, message, LIMIT_BY_HAND);
            read(object.find("spec.backoffLimit"))?
        }
        _ => read(object.find("spec.backoffLimit"))?.or(Some(BACKOFF_LIMIT)),
    })
}
