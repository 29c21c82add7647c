//! Reconstructs one Workload's history from its conditions, which keep only the latest transition of each type.

use std::sync::Arc;

use super::merge::Version;
use super::object::{DumpedPodSet, Metadata, Owner, Spec};
use super::partial::Partial;
use super::reclaimed::Reclaimed;
use super::slices::SliceHistory;
use super::status::{Condition, WorkloadStatus};
use crate::input::fields::workload::{PodSetFields, WorkloadFields};
use crate::input::trace::tally::{NO_SIZE, Remark};
use crate::model::{Duration, Hold, SharedSort, Time};

const OTHER_KIND: Remark = Remark::left_out("not a Workload")
    .help("a dump comes from `kubectl get workloads -A -o json`; give queues and Jobs with -f");
const NEVER_RAN: Remark = Remark::left_out("finished without being admitted");
const WITHDRAWN: Remark = Remark::left_out("deleted while it waited");
const NOT_WON: Remark =
    Remark::left_out("a copy of a MultiKueue manager's Workload, whose job this cluster has not won");
const SWITCHED_OFF: Remark = Remark::left_out("deactivated by its owner");
const NOT_QUEUED: Remark =
    Remark::left_out("gated, on hold or waiting for replacement pods, so Kueue does not queue it");
const QUEUED_LATER: Remark =
    Remark::kept("gated, on hold or waiting for replacement pods at first, so it is submitted when that ended");
const NOT_A_JOB: Remark =
    Remark::kept("no Job owns the Workload; it is assumed to start, stop and release its quota as a Job does")
        .help("for a kind that holds quota longer after an eviction, such as plain Pods, set defaults.quotaRelease");
const NO_PODS_READY: Remark = Remark::kept(
    "admitted, with no PodsReady condition to show the start-up time, so the run time counts from admission, and \
     any `defaults.startup` would count twice",
);
const INTERRUPTED: Remark = Remark::kept(
    "evicted or interrupted on the way, so the first start is not known, and earlier runs count only where they \
     show that it has more work than the last",
);
const OUT_OF_TIME: Remark =
    Remark::kept("deactivated at its maximum execution time, so the run time is that and the median of its queue");
const STOPPED: Remark = Remark::kept("deactivated by its owner, so the time that it had run is taken as its run time");
const DEACTIVATED: Remark =
    Remark::kept("deactivated on the cluster, for a reason that is not replayed, so it may finish here");
const CHECKED: Remark = Remark::kept("waited for admission checks after it got its quota, which is not replayed")
    .help("say how long they take in the scenario's `checks`");
/// Timestamps are whole seconds, so a shorter gap may be none.
const NOTICEABLE: Duration = Duration(2000);

/// Why a Workload is inactive.
#[derive(Clone, Copy, PartialEq)]
pub enum Deactivation {
    /// The Workload reached the requeuing limit with every start failed.
    NeverStarted,
    /// The Workload reached its maximum execution time, which is the value.
    OutOfTime(Duration),
    /// The owner deactivated the Workload after it had run.
    Stopped,
    Other,
}

pub struct WorkloadHistory {
    pub name: String,
    pub uid: String,
    pub owners: Box<[Owner]>,
    /// Shared with the Workloads that have equal fields.
    pub fields: Arc<WorkloadFields>,
    /// `spec.priority`.
    pub priority: Option<i32>,
    pub created: Option<Time>,
    /// When the Workload's last run began.
    pub started: Option<Time>,
    /// Whether `started` is known to be the first start.
    pub is_first_start: bool,
    pub finished: Option<Time>,
    pub startup: Option<Duration>,
    /// Admissions whose pods were never ready.
    pub failed_starts: u32,
    /// The mean length of a failed start, if the status shows it and the Workload has no timeout of its own.
    pub timeout: Option<Duration>,
    /// Earlier admissions that ran until they were evicted.
    pub earlier_runs: u32,
    /// The total time for which the earlier runs were admitted.
    pub earlier_time: Duration,
    pub deactivation: Option<Deactivation>,
    pub reclaimed: Reclaimed,
    pub partial: Partial,
    /// Set if the job is elastic.
    pub slice: Option<Box<SliceHistory>>,
    pub has_pods: bool,
    pub has_checks: bool,
    /// Whether a MultiKueue manager made the Workload, and gave it no Job. Only the copy that wins gets one.
    pub is_copy_without_job: bool,
    pub left_out: Option<&'static Remark>,
    pub remarks: Vec<&'static Remark>,
    pub unmodelled: Vec<&'static str>,
}

impl WorkloadHistory {
    /// Ends the history of a Workload that was deleted at `gone` before it finished.
    pub fn end_at(&mut self, gone: Time) {
        match self.started {
            _ if self.finished.is_some() || self.left_out.is_some() => {}
            Some(_) => self.finished = Some(gone),
            None => self.left_out = Some(&WITHDRAWN),
        }
    }

    /// Whether the Workload runs until it is deleted.
    pub fn serves(&self) -> bool {
        self.fields.runtime.is_some()
    }

    pub fn mark_as_serving(&mut self) {
        if !self.serves() {
            Arc::make_mut(&mut self.fields).runtime = Some(Duration::NEVER.into());
        }
    }

    /// Moves the creation time past any hold, since time outside the queue is not a wait. A Workload that is still held
    /// is replayed only as far as it is seen to have run.
    pub fn skip_holds(&mut self, versions: &[Version]) {
        let is_held = |version: &Version| version.hold(true).is_some();
        let is_admitted = |version: &Version| version.status.since("Admitted").is_some();
        if let Some(last) = versions.last().filter(|last| is_held(last) && self.finished.is_none()) {
            let Some(Version { status, .. }) = versions.iter().rfind(|version| is_admitted(version)) else {
                self.left_out.get_or_insert(&NOT_QUEUED);
                return;
            };
            (self.started, self.startup) = last_start(status, status.since("Admitted").map(|(time, _)| time), None);
            self.finished = last
                .status
                .condition("QuotaReserved")
                .filter(|each| !each.holds())
                .and_then(Condition::time)
                .or(Some(last.time));
            if self.started.is_none() {
                self.left_out.get_or_insert(&NOT_QUEUED);
            }
        }
        // The run that is replayed is the last.
        let run = versions.iter().rposition(is_admitted).map_or(versions, |last| &versions[..=last]);
        // Pods that are replaced after an eviction are part of that eviction, which the replay makes by itself.
        let first_run = run.iter().position(is_admitted).unwrap_or(run.len());
        let delays =
            |&index: &usize| run[index].hold(true).is_some_and(|hold| index < first_run || hold == Hold::OnHold);
        let Some(freed) = (0..run.len()).rfind(delays).and_then(|held| run.get(held + 1)) else { return };
        let reserved = freed.status.since("QuotaReserved").map(|(time, _)| time);
        self.created = self.created.max(Some(reserved.unwrap_or(freed.time).min(self.started.unwrap_or(Time::NEVER))));
        self.remarks.push(&QUEUED_LATER);
    }

    pub fn new(is_workload: bool, metadata: Metadata, spec: Spec, status: &WorkloadStatus) -> WorkloadHistory {
        let created = metadata.creation_timestamp.map(|stamp| stamp.0);
        let admitted = status.since("Admitted").map(|(time, _)| time);
        let finished = status.since("Finished").map(|(time, _)| time);
        let (started, startup) = last_start(status, admitted, finished);
        let (failed_starts, earlier_runs) = status.evictions_after_admission();
        let was_interrupted = status.condition("PodsReady").is_some_and(|ready| ready.reason.contains("Recover"));
        let (past, is_dispatched) = (status.executed(), status.cluster_name.is_some());
        // A manager counts a worker's eviction as one for an admission check, although the job may have started there.
        let has_left_a_worker = is_dispatched && status.all_evictions() > failed_starts && past > Duration::ZERO;
        let is_first_start = earlier_runs == 0 && !was_interrupted && !has_left_a_worker;
        let earlier_time =
            past.scaled(f64::from(earlier_runs) / (f64::from(earlier_runs) + f64::from(failed_starts)).max(1.0));
        let limit = spec.maximum_execution_time_seconds.map(|limit| Duration::SECOND.times(limit.into()));
        let cause = status.condition("Evicted").map_or("", |evicted| &evicted.reason);
        let is_inactive = spec.active == Some(false) && finished.is_none();
        let deactivation = is_inactive.then_some(match limit {
            _ if cause.contains("RequeuingLimitExceeded") && is_first_start => Deactivation::NeverStarted,
            Some(limit) if cause.contains("MaximumExecutionTime") => Deactivation::OutOfTime(limit),
            _ if !cause.contains("DueTo") && earlier_time > Duration::ZERO => Deactivation::Stopped,
            _ => Deactivation::Other,
        });
        let is_switched_off =
            deactivation == Some(Deactivation::Other) && !cause.contains("DueTo") && failed_starts == 0;
        let checking = admitted.zip(status.since("QuotaReserved")).map(|(admitted, (reserved, _))| admitted - reserved);
        let has_pods = is_workload && spec.pod_sets.iter().any(|set| set.count != Some(0));
        let is_copy = metadata.labels.as_ref().is_some_and(|labels| labels.origin.is_some());
        let is_copy_without_job = is_copy && metadata.owner_references.is_empty() && started.is_none();
        let left_out = [
            (!is_workload, &OTHER_KIND),
            (!has_pods, &NO_SIZE),
            (is_copy_without_job, &NOT_WON),
            (finished.is_some() && started.is_none(), &NEVER_RAN),
            (is_switched_off, &SWITCHED_OFF),
        ];
        let slice = SliceHistory::of(&metadata, &spec, status);
        let reclaimed = Reclaimed::of(&spec, status, finished.is_some() || slice.is_some());
        let partial = Partial::of(&spec, status);
        let remarks = [
            (!metadata.owner_references.iter().any(|owner| owner.kind == "Job"), &NOT_A_JOB),
            (started.is_some() && startup.is_none() && !was_interrupted, &NO_PODS_READY),
            (started.is_some() && !is_first_start, &INTERRUPTED),
            // The wait for a worker is simulated, or has a warning of its own.
            (checking >= Some(NOTICEABLE) && !is_dispatched, &CHECKED),
            (matches!(deactivation, Some(Deactivation::OutOfTime(_))), &OUT_OF_TIME),
            (deactivation == Some(Deactivation::Stopped), &STOPPED),
            (deactivation == Some(Deactivation::Other), &DEACTIVATED),
        ];
        let mut unmodelled: Vec<_> = spec.pod_sets.iter().flat_map(|set| set.template.spec.unmodelled()).collect();
        unmodelled.shared_sort();
        unmodelled.dedup();
        let (priority_class, timeouts) = (spec.priority_class(), metadata.timeouts());
        let mut fields = WorkloadFields {
            runtime: metadata.serves(&spec).then(|| Duration::NEVER.into()),
            namespace: metadata.namespace,
            pod_priority_class: spec.pod_priority_class(),
            queue: spec.queue_name,
            elastic: slice.as_ref().map(|_| true),
            // The numeric priority is used if the scenario does not define the class.
            priority: spec.priority.or(priority_class.as_ref().map(|_| 0)),
            priority_class,
            max_execution_time: limit.map(Into::into),
            ..WorkloadFields::default()
        };
        // A pod set of an elastic job may grow from nothing.
        let sets = spec.pod_sets.into_iter().filter(|set| set.count != Some(0) || slice.is_some());
        if let Some(timeouts) = timeouts {
            timeouts.add_to(&mut fields);
        }
        WorkloadHistory {
            has_checks: !status.admission_checks.is_empty(),
            is_copy_without_job,
            name: metadata.name.into_owned(),
            uid: metadata.uid,
            // Collecting from `drain` gives a new list of the exact size, where the parser left room for more.
            owners: { metadata.owner_references }.drain(..).collect(),
            fields: Arc::new(fields.with_pod_sets(sets.map(|set| set.fields(status)).collect())),
            slice,
            priority: spec.priority,
            created,
            started,
            is_first_start,
            finished,
            startup,
            failed_starts,
            timeout: (failed_starts > 0 && is_first_start && past > Duration::ZERO && timeouts.is_none())
                .then(|| past.scaled(1.0 / f64::from(failed_starts))),
            earlier_runs,
            earlier_time,
            deactivation,
            has_pods,
            left_out: left_out.into_iter().find_map(|(applies, reason)| applies.then_some(reason)),
            remarks: remarks
                .into_iter()
                .filter_map(|(applies, remark)| applies.then_some(remark))
                .chain(reclaimed.remark)
                .chain(partial.remark)
                .collect(),
            reclaimed,
            partial,
            unmodelled,
        }
    }
}

/// When the last run began and, if the conditions show it, the start-up time since admission.
fn last_start(
    status: &WorkloadStatus,
    admitted: Option<Time>,
    finished: Option<Time>,
) -> (Option<Time>, Option<Duration>) {
    let is_starting =
        finished.is_none() && status.condition("PodsReady").is_some_and(|ready| !ready.reason.contains("Recover"));
    match (status.since("PodsReady"), admitted) {
        (Some((ready, reason)), Some(admitted)) if reason != "Recovered" && ready >= admitted => {
            (Some(ready), Some(ready - admitted))
        }
        (Some((ready, _)), None) if finished.is_some() => (Some(ready), None),
        (None, _) if is_starting => (None, None),
        _ => (admitted, None),
    }
}

impl DumpedPodSet {
    fn fields(self, status: &WorkloadStatus) -> PodSetFields {
        let mut set = PodSetFields {
            name: self.name,
            pods: self.count.or(Some(1)),
            // Kueue 0.20 takes a `minCount` of 0. Here a pod set is admitted with one pod at least.
            min_pods: self.min_count.map(|least| least.max(1)),
            topology_request: self.topology_request.essentials(),
            ..self.template.spec.pod_set()
        };
        if let Some(claim) = set.resource_claims.iter_mut().flatten().next()
            && let Some(admission) = &status.admission
        {
            let name = set.name.as_deref().unwrap_or("main");
            let assigned = admission.pod_set_assignments.iter().find(|each| each.name == name);
            claim.admitted_with = assigned.map(|assigned| assigned.usage_beyond(set.requests.as_ref(), set.pods));
        }
        set
    }
}
