//! Kubernetes's Job controller: it creates pods, replaces them, and says when a Job has failed
//! (`pkg/controller/job/job_controller.go`). What Kueue reads from a Job is in its `pkg/controller/jobs/job`.

pub mod failures;
pub mod gang;
pub mod lockstep;
pub mod remote;
pub mod slowdown;
pub mod tasks;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::failures::Failures;
use self::gang::{Gang, GangWork, PodList};
use self::tasks::Tasks;
use super::kube_scheduler::unplaced::LinePosition;
use crate::engine::Slab;
use crate::model::{
    Admission, Completion, Dist, Duration, JobId, LocalQueueId, Note, Purpose, Reaction, Scenario, Time,
};
use crate::runtime::{ClusterTask, JobReport, KueueTask, Runtime};

pub type Gangs = Slab<JobId, Gang>;

pub struct JobController {
    pub(super) gangs: Gangs,
    /// Terminating pods that still hold their nodes, keyed by the number in their `ClusterTask::Vacate`.
    pub(super) terminating: FxHashMap<u32, (JobId, PodList)>,
    terminations: u32,
    /// How many times the pods of a gang have been created, which orders them in kube-scheduler's queue.
    creations: u64,
    /// The LocalQueue (`None` for all) and end time of each `Action::FailStarts`.
    failing_starts: Vec<(Option<LocalQueueId>, Time)>,
    /// For each remote Job that has yet to start, the work that an earlier Job's checkpoint holds.
    taken_over: FxHashMap<JobId, Duration>,
}

impl JobController {
    pub(super) fn new(scenario: &Scenario) -> JobController {
        let (gangs, terminating) = (Slab::new(scenario.workloads.len()), FxHashMap::default());
        let (failing_starts, taken_over) = Default::default();
        JobController { gangs, terminating, terminations: 0, creations: 0, failing_starts, taken_over }
    }

    pub(super) fn is_running(&self, workload: JobId) -> bool {
        self.gangs.get(workload).is_some_and(|gang| !gang.stopped)
    }

    /// Whether the task is about pods that have stopped or started again since.
    #[inline(always)]
    pub(super) fn is_stale(&self, task: &ClusterTask) -> bool {
        match *task {
            ClusterTask::PodsCreated { workload, start }
            | ClusterTask::Ungate { workload, start }
            | ClusterTask::PodsFail { workload, start }
            | ClusterTask::Sync { workload, start }
            | ClusterTask::Deadline { workload, start } => {
                self.gangs.get(workload).is_none_or(|gang| gang.start != start || gang.stopped)
            }
            ClusterTask::AllReady { workload, version } | ClusterTask::WorkDone { workload, version } => {
                self.gangs.get(workload).is_none_or(|gang| gang.version != version)
            }
            ClusterTask::PodDue { workload, pod } => {
                let gang = self.gangs.get(workload).filter(|gang| !gang.stopped);
                !matches!(gang, Some(Gang { work: GangWork::Tasks(tasks), .. }) if tasks.has_pod(pod))
            }
            _ => false,
        }
    }

    pub fn fail_starts(&mut self, queue: Option<LocalQueueId>, until: Time) {
        self.failing_starts.push((queue, until));
    }

    pub fn disrupt(&mut self, rt: &mut Runtime, workload: JobId, until: Time) {
        if let Some(gang) = self.gangs.get_mut(workload) {
            gang.disrupt(rt, until);
        }
    }

    pub(super) fn start(&mut self, rt: &mut Runtime, workload: JobId, start: u32, admission: Arc<Admission>) {
        let failing = !self.failing_starts.is_empty() && self.fails_now(rt, workload);
        let gang = Gang::new(rt, workload, start, admission, failing, self.gangs.get_mut(workload));
        self.gangs.insert(workload, gang);
        if start > 1 {
            let gang = &mut self.gangs[workload];
            if let Some(work) = self.taken_over.remove(&workload) {
                gang.follow_earlier_job(work);
            }
            for report in status(rt, gang) {
                gang.report_at(rt, rt.now(), report);
            }
        }
        self.create_missing_pods(rt, workload, false);
        if rt.scenario.behaviour_of(workload).active_deadline != Dist::NEVER {
            self.plan_deadline(rt, workload, rt.second());
        }
    }

    /// Whether a scripted event makes the workload's starts fail.
    fn fails_now(&mut self, rt: &Runtime, workload: JobId) -> bool {
        let queue = rt.scenario.workloads[workload].queue;
        self.failing_starts.retain(|&(_, until)| until > rt.now());
        self.failing_starts.iter().any(|(each, _)| each.is_none_or(|each| each == queue))
    }

    /// Kueue clears the Job's start time at each eviction, so every start has the whole deadline.
    #[inline]
    pub(super) fn plan_deadline(&self, rt: &mut Runtime, workload: JobId, started: Time) {
        let deadline =
            rt.rng(Purpose::ActiveDeadline, workload).span(rt.scenario.behaviour_of(workload).active_deadline);
        rt.at(started + deadline, ClusterTask::Deadline { workload, start: self.gangs[workload].start });
    }

    /// The owner makes a new Job, with no failed pods. Lockstep work resumes from its checkpoint; tasks begin again.
    pub(super) fn resubmit(&mut self, workload: JobId) {
        let Some(gang) = self.gangs.get_mut(workload) else { return };
        (gang.failures, gang.is_resubmitted) = (Failures::default(), true);
        if let GangWork::Tasks(tasks) = &mut gang.work {
            **tasks = Tasks::new(tasks.completions);
        }
    }

    #[inline(never)]
    pub(super) fn pods_fail(&mut self, rt: &mut Runtime, workload: JobId) {
        let (gang, now) = (&mut self.gangs[workload], rt.now());
        let before = gang.failing.len();
        for (_, set) in gang.failing.extract_if(.., |(at, _)| *at <= now) {
            gang.failures.pod_failed(rt.second());
            gang.waiting[set as usize].missing += 1;
        }
        if let pods @ 1.. = (before - gang.failing.len()) as u32 {
            rt.note(Note::PodsFailed { workload, pods, retry_at: gang.failures.wait_until });
            gang.ask_for_sync(rt);
        }
    }

    /// Reconciles the Job. Returns its failure, if it has failed.
    #[inline(never)]
    pub(super) fn sync(&mut self, rt: &mut Runtime, workload: JobId) -> Option<Completion> {
        let gang = &mut self.gangs[workload];
        gang.sync_due = false;
        if let Some(failure) = failure(rt, gang) {
            return Some(failure);
        }
        let is_short = gang.waiting.iter().any(|set| set.missing > 0);
        // While the Job controller waits to replace a pod, it counts no pod as active, and a status with more ready
        // pods than active pods is refused.
        if let GangWork::Tasks(tasks) = &gang.work
            && !(is_short && rt.now() < gang.failures.wait_until && tasks.ready > 0)
        {
            for report in status(rt, gang) {
                gang.report_at(rt, rt.now(), report);
            }
        }
        if is_short {
            self.create_missing_pods(rt, workload, false);
        }
        None
    }

    /// Follows a change of the Job's parallelism or of its admission. Returns the pods that must leave their nodes.
    pub(super) fn resize(&mut self, rt: &mut Runtime, workload: JobId, before: &[u32]) -> PodList {
        let gang = &mut self.gangs[workload];
        let (surplus, sizes) = (gang.resize(rt, before), gang.sizes(rt));
        let has_grown = sizes.iter().zip(before).any(|(after, before)| after > before);
        if matches!(gang.work, GangWork::Lockstep(_)) && (has_grown || sizes != rt.pod_counts(workload)) {
            gang.report_at(rt, rt.now(), JobReport::NotReady);
        }
        for report in status(rt, gang) {
            gang.report_at(rt, rt.now(), report);
        }
        gang.review(rt);
        if has_grown {
            self.create_missing_pods(rt, workload, true);
        }
        surplus
    }

    /// Kueue ungates an elastic job's new pods with its next batch. With `were_gated` the pods exist already, and a
    /// slice that is admitted ungates them at once.
    #[inline]
    fn create_missing_pods(&mut self, rt: &mut Runtime, workload: JobId, were_gated: bool) {
        let gang = &mut self.gangs[workload];
        let start = gang.start;
        if rt.now() < gang.failures.wait_until {
            return rt.at(gang.failures.wait_until, ClusterTask::Sync { workload, start });
        }
        if gang.waiting.iter().all(|set| set.pods == 0) {
            self.creations += 1;
            gang.turn = LinePosition::new(rt.scenario, workload, rt.now(), self.creations);
        }
        for set in gang.waiting.iter_mut() {
            set.pods += std::mem::take(&mut set.missing);
        }
        let mut time = rt.reaction_time(Reaction::PodPlacement, Some(workload));
        if gang.is_elastic && !were_gated {
            time = time + (rt.reaction_time(Reaction::UngatePods, Some(workload)) - rt.now());
        }
        rt.at(time, ClusterTask::PodsCreated { workload, start });
    }

    /// Reports that the Job has failed, once the last of its pods is gone. `gone_at` is `None` if it had none.
    pub(super) fn report_failure(&mut self, rt: &mut Runtime, workload: JobId, how: Completion, gone_at: Option<Time>) {
        let seen_at = gone_at
            .map_or(rt.now(), |gone_at| gone_at + (rt.reaction_time(Reaction::JobStatus, Some(workload)) - rt.now()));
        let gang = &mut self.gangs[workload];
        gang.outcome = Some(how);
        gang.report_at(rt, rt.now(), JobReport::NotReady);
        gang.report_at(rt, seen_at, JobReport::Finished(how));
    }

    /// Follows the suspension of a Job. The controller syncs at once, so any status that it has yet to report goes out.
    pub(super) fn report_suspension(&mut self, rt: &mut Runtime, workload: JobId, evicted: Option<Time>) {
        let gang = &self.gangs[workload];
        let start = gang.start;
        let outcome = gang.outcome.or(failure(rt, gang));
        let (time, report) = match (outcome, evicted, rt.scenario.behaviour_of(workload).quota_release) {
            (Some(how), ..) => (rt.now(), JobReport::Finished(how)),
            (_, Some(evicted), Some(release)) => {
                (evicted + rt.rng(Purpose::QuotaRelease, workload).nth(start).span(release), JobReport::NoActivePods)
            }
            _ => (rt.reaction_time(Reaction::PodRemoval, Some(workload)), JobReport::NoActivePods),
        };
        for report in status(rt, gang).into_iter().filter(|_| outcome.is_none()) {
            rt.at(rt.now(), KueueTask::JobChanged { workload, start, report });
        }
        rt.at(time, KueueTask::JobChanged { workload, start, report });
    }

    /// When the workload's pods are gone, if they begin to terminate now.
    pub(super) fn end_of_termination(&self, rt: &Runtime, workload: JobId) -> Time {
        let termination = rt.scenario.behaviour_of(workload).termination;
        rt.now() + rt.rng(Purpose::Termination, workload).nth(self.gangs[workload].start).span(termination)
    }

    pub(super) fn terminate(&mut self, rt: &mut Runtime, workload: JobId, pods: PodList, gone_at: Time) {
        self.terminations += 1;
        self.terminating.insert(self.terminations, (workload, pods));
        rt.at(gone_at, ClusterTask::Vacate(self.terminations));
    }
}

fn failure(rt: &Runtime, gang: &Gang) -> Option<Completion> {
    let limit = rt.scenario.behaviour_of(gang.workload).backoff_limit?;
    (gang.failures.in_all > limit).then_some(Completion::BackoffLimitExceeded)
}

/// The reports that Kueue reads from the Job's status. Succeeded pods count as ready, and need no quota unless
/// replaced.
fn status(rt: &Runtime, gang: &Gang) -> Vec<JobReport> {
    let sets = &rt.scenario.shape_of(gang.workload).pod_sets;
    let reclaimable = |set: usize, pods| (pods > 0).then_some(JobReport::Reclaimable { set: set as u32, pods });
    match &gang.work {
        GangWork::Lockstep(work) => {
            (0..sets.len()).filter_map(|set| reclaimable(set, work.succeeded(rt, gang.workload, set))).collect()
        }
        GangWork::Tasks(tasks) => {
            // Partial admission lowers the Job's parallelism for as long as it runs.
            let is_lowered = sets[0].min_pods < sets[0].pods && !gang.stopped;
            let parallelism = if is_lowered { gang.admission.pods() } else { rt.pod_count(gang.workload, 0) };
            let is_ready = tasks.ready + tasks.succeeded >= parallelism;
            let readiness = if is_ready { JobReport::Ready } else { JobReport::NotReady };
            reclaimable(0, parallelism.saturating_sub(tasks.remaining())).into_iter().chain([readiness]).collect()
        }
    }
}
