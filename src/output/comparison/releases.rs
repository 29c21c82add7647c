//! Words which of Kueue's changes make two releases differ.

use crate::experiment::compare::{ReleaseChange, ReleaseDifference, Sweep};
use crate::output::document::{Block, Document, Medium, Topic};
use crate::text::{Prose, words};

/// By quirk or gate, Kueue's pull request, if it is known, and what it changed.
const CHANGES: &[(&str, &str, &str)] = &[
    ("stuckAfterAutomaticDeactivation", "14874", "a workload that Kueue deactivated is queued again once reactivated"),
    ("limitRangeBeforeLimit", "15023", "a missing request is the container's limit before a LimitRange's default"),
    ("rejectionLostInEviction", "14309", "a rejected check deactivates a workload even while it is being evicted"),
    ("failedPreemptorStaysAtHead", "14863", "a preemptor that can no longer preempt leaves the head of its queue"),
    ("completedPodSetKeepsDomains", "15219", "a pod set that has completed frees its domains"),
    ("nodeChangeRetriesEveryQueue", "16152", "a change of nodes wakes only the queues that use their flavor"),
    ("lowerRateLimit", "15206", "`qps` and `burst` are 1000 by default"),
    ("exclusionBeforeTransformation", "16041", "excluded resources still feed transformations"),
    ("podRequestBelowContainers", "16047", "a pod's own request counts as at least that of its containers"),
    ("WorkloadPriorityClassDefaulting", "13719", "a job with no priority-class label gets the class `default`"),
    ("WaitForPodsReadyUnscheduledTimeout", "15402", "pods that get no node have a timeout of their own"),
    ("WorkloadLevelWaitForPodsReady", "15503", "a job may have its own pods-ready timeouts"),
    ("SchedulerLongRequeueInterval", "14089", "this gate is gone, so waiting workloads are retried each second"),
    ("SchedulerTimestampPreemptionBuffer", "14115", "this gate is gone, so any newer workload may be preempted"),
    ("RecomputeAssignmentUponPreemptionTargetsOverlap", "13863", "preemptors with the same victims go on in one cycle"),
    ("AdmissionFairSharingAnchorAtQuotaReservation", "15000", "a LocalQueue's usage counts from the reservation"),
    ("SchedulingEquivalenceHashingIgnorePodSetName", "14784", "workloads that differ only in pod set names are alike"),
    ("TASNodeFeasibilityForAllLevels", "14191", "pods are counted node by node, even with no level for hosts"),
    ("TASPartialSlices", "15640", "pods that are left over form a smaller slice"),
    ("MultiKueueOrchestratedPreemption", "", "a job preempts on one worker at a time"),
    ("MultiKueueReuseClientConnectionConfigForWorkers", "", "the manager's `qps` and `burst` hold for its workers too"),
    ("TASLeaderPodSetFeasibility", "15447", "a leader's node must suit the leader"),
];

pub fn add(document: &mut Document, sweep: &Sweep) {
    for difference in &sweep.release_differences {
        let ReleaseDifference { older, newer, seed, .. } = difference;
        let under = match sweep.release_differences.iter().filter(|each| each.newer == *newer).count() {
            1 => String::new(),
            _ => format!(" under {}", sweep.variants[difference.variant].name),
        };
        if difference.workloads == 0 {
            let seeds = match sweep.seeds {
                1 => String::new(),
                _ => format!(", on the seeds {} to {seed}", sweep.first_seed),
            };
            let alike = format!("Every workload starts and ends alike in Kueue {older} and {newer}{under}{seeds}.");
            document.add(Topic::Context, alike);
            continue;
        }
        let workloads = words::counted(difference.workloads, "workload");
        let on_seed = if sweep.seeds == 1 { String::new() } else { format!(" on seed {seed}") };
        let title = format!("What changed from Kueue {older} to {newer}{under}: {workloads}{on_seed}");
        let (cases, advice) = match difference.causes.first() {
            None => (
                vec!["No one change of Kueue's makes this difference alone.".into()],
                "Switch several quirks or feature gates at once, with `--set`.".to_owned(),
            ),
            Some(first) => {
                let advice = match first.is_of_older {
                    true => format!("To see that change alone, run {older} with `--set {}`.", first.switch),
                    false => format!("To see {newer} without that change, add `--set {}`.", first.switch),
                };
                (difference.causes.iter().map(sentence).collect(), advice)
            }
        };
        if document.parts(Medium::Text).all(|part| part.topic != Topic::Findings) {
            document.add_only(Medium::Text, Topic::Findings, "What the release changes".to_owned());
        }
        document.attach_in_all(Block::Finding { title, cases, advice: Prose::with_code(&advice) });
    }
}

fn sentence(change: &ReleaseChange) -> Prose {
    let what = match CHANGES.iter().find(|(name, ..)| *name == change.name) {
        Some((_, "", what)) => format!(": {what}"),
        Some((_, request, what)) => format!(" (kueue#{request}): {what}"),
        None => String::new(),
    };
    let [without, with] = change.waits.map(|wait| words::or_dash(wait, words::duration));
    let wait =
        if without == with { String::new() } else { format!(", and the mean wait goes from {without} to {with}") };
    let workloads = words::counted(change.workloads, "workload");
    Prose::with_code(&format!("`{}`{what}. That changes the start or end of {workloads}{wait}.", change.name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::input::Source;
    use crate::model::Release;

    #[test]
    fn every_change_since_the_recorded_release_has_its_words() {
        let [old, new] = [Release::RECORDED, Release::NEWEST].map(|release| {
            let scenario = json!({"release": release.to_string(), "workloads": [{"requests": {"cpu": 1}}]});
            Source::of_json(&scenario).unwrap().resolve(&[]).unwrap().mechanisms(None)
        });
        let changed: Vec<_> = old.iter().zip(&new).filter(|(old, new)| old.is_on != new.is_on).collect();
        assert!(changed.len() >= 7);
        for (mechanism, _) in changed {
            assert!(CHANGES.iter().any(|(name, ..)| *name == mechanism.name), "{}", mechanism.name);
        }
    }
}
