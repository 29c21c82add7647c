//! Finds the pods of an exported job that have succeeded, and whose quota Kueue has reclaimed (`ReclaimablePods` in
//! `jobs/job`, `jobs/jobset` and `jobs/pod`).

use super::job::{ExportedTimes, JobManifest, read};
use super::notes::Notes;
use super::pod_sets::TemplatePods;
use crate::input::Diagnostic;
use crate::input::fields::workload::{PodSetFields, ReclaimablePodsFields, WorkloadFields};
use crate::input::syntax::document::Node;
use crate::input::syntax::duration::DurationField;
use crate::model::{Duration, Time};

/// Adds the reclaimable pods to `fields`. `raw` and `sets` are the same pod sets, and `last` is the last date that
/// the files show.
pub fn add(
    job: &JobManifest,
    (times, last): (ExportedTimes, Option<Time>),
    raw: &[TemplatePods],
    sets: &mut Vec<PodSetFields>,
    fields: &mut WorkloadFields,
    notes: &mut Notes,
) -> Result<(), Diagnostic> {
    let done = raw.iter().map(|set| succeeded(job, set)).collect::<Result<Vec<_>, _>>()?;
    let began = times.started.or(times.created);
    let since_start =
        |time: Option<Time>| time.zip(began).map_or(Duration::ZERO, |(time, began)| (time - began).max(Duration::ZERO));
    let name = |set: &TemplatePods| (raw.len() > 1).then(|| set.name.clone());
    let mut ends = Vec::new();
    let all = fields.completions.map_or_else(|| raw.iter().map(|set| u64::from(set.count)).sum(), u64::from);
    let all_done: u64 = done.iter().copied().map(u64::from).sum();
    if job.pod_group().is_some() {
        let successes = || raw.iter().flat_map(|set| &set.successes).copied();
        let ended = if successes().count() as u64 == all { successes().max() } else { times.ended };
        for set in raw {
            let early = set.successes.iter().filter(|&&end| ended.is_none_or(|ended| end < ended));
            ends.extend(early.map(|&end| (name(set), 1, since_start(Some(end)))));
        }
    } else if all_done == 0 || all_done >= all {
        return Ok(());
    } else if job.is_suspended() && times.ended.is_none() {
        leave_out(&done, sets, fields);
        notes.add(job, "suspended jobs with pods that have succeeded, which ask only for the rest", "");
    } else if times.ended.is_some() || fields.completions.is_some() || sets.iter().any(|set| set.min_pods.is_some()) {
        let message = "jobs with some pods that had succeeded, which run all their pods here, so their quota may be \
                       reclaimed later than it was";
        notes.add(job, message, "");
    } else {
        let halfway = since_start(last).scaled(0.5);
        ends.extend(
            raw.iter().zip(done).filter(|&(_, count)| count > 0).map(|(set, count)| (name(set), count, halfway)),
        );
        let message = "running jobs with pods that have succeeded, whose quota is taken to be reclaimed halfway from \
                       their start to the last time that the files show";
        notes.add(job, message, "say when, as in --set 'workloads[NAME].reclaimablePods=[{count: 3, after: 30m}]'");
    }
    let ends =
        ends.into_iter().map(|(name, count, after)| ReclaimablePodsFields { name, count, after: DurationField(after) });
    fields.reclaimable_pods = Some(ends.collect::<Vec<_>>()).filter(|ends| !ends.is_empty());
    Ok(())
}

/// How many pods of the set will not run again.
fn succeeded(job: &JobManifest, set: &TemplatePods) -> Result<u32, Diagnostic> {
    let object = &job.object;
    let count = |node: Option<&Node>| read::<u32>(node).map(Option::unwrap_or_default);
    match job.kind.name {
        "Job" => {
            let failed = indexes(object.text_at("status.failedIndexes").unwrap_or_default());
            Ok(count(object.find("status.succeeded"))?.saturating_add(failed))
        }
        "JobSet" => {
            let field = |list, key| {
                let is_own =
                    |each: &&Node| each.text_at("name").is_some_and(|name| name.eq_ignore_ascii_case(&set.name));
                object.items_at(list).iter().find(is_own)?.get(key)
            };
            let replicas = count(field("spec.replicatedJobs", "replicas"))?.max(1);
            Ok(count(field("status.replicatedJobsStatus", "succeeded"))?.min(replicas) * (set.count / replicas))
        }
        _ => Ok(0),
    }
}

/// How many indexes a list such as `1,3-5` names.
fn indexes(list: &str) -> u32 {
    let size = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
    };
    list.split(',').filter_map(size).fold(0, u32::saturating_add)
}

/// Removes the succeeded pods: the export does not show their run, so only the rest of the job is replayed.
fn leave_out(done: &[u32], sets: &mut Vec<PodSetFields>, fields: &mut WorkloadFields) {
    if let Some(completions) = &mut fields.completions {
        *completions -= done[0];
        return;
    }
    for (set, done) in sets.iter_mut().zip(done) {
        set.pods = set.pods.map(|pods| pods - done);
        set.min_pods = set.min_pods.min(set.pods);
    }
    sets.retain(|set| set.pods != Some(0));
}
