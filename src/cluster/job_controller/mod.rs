//! Kubernetes's Job controller: it creates pods, replaces them, and says when a Job has failed
//! (`pkg/controller/job/job_controller.go`). What Kueue reads from a Job is in its `pkg/controller/jobs/job`.

pub mod failures;
pub mod gang;
pub mod lockstep;
pub mod slowdown;
pub mod tasks;

use std::sync::Arc;

use self::failures::Failures;
use self::gang::{Gang, GangWork, PodList};
use self::tasks::Tasks;
use super::Cluster;
use crate::model::{Admission, Completion, Duration, JobId, Note, Purpose, Reaction, Time};
use crate::runtime::{ClusterTask, JobReport, KueueTask, Runtime};

impl Cluster<'_> {
    pub(super) fn start(&mut self, rt: &mut Runtime, workload: JobId, start: u32, admission: Arc<Admission>) {
        let queue = self.scenario.workloads[workload].queue;
        self.failing_starts.retain(|&(_, until)| until > rt.now());
        let failing = self.failing_starts.iter().any(|(each, _)| each.is_none_or(|each| each == queue));
        let mut gang = Gang::new(rt, workload, start, admission, failing, self.gangs.remove(workload));
        if start > 1 {
            for report in status(rt, &gang) {
                gang.report_at(rt, rt.now(), report);
            }
        }
        self.gangs.insert(workload, gang);
        self.create_missing_pods(rt, workload);
        self.plan_deadline(rt, workload, rt.second());
    }

    /// Kueue clears the Job's start time at each eviction, so every start has the whole deadline.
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

    pub(super) fn sync(&mut self, rt: &mut Runtime, workload: JobId) {
        self.gangs[workload].sync_due = false;
        if self.is_past_backoff_limit(workload) {
            return self.fail(rt, workload, Completion::BackoffLimitExceeded);
        }
        let gang = &mut self.gangs[workload];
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
            self.create_missing_pods(rt, workload);
        }
    }

    fn create_missing_pods(&mut self, rt: &mut Runtime, workload: JobId) {
        let gang = &mut self.gangs[workload];
        let start = gang.start;
        if rt.now() < gang.failures.wait_until {
            return rt.at(gang.failures.wait_until, ClusterTask::Sync { workload, start });
        }
        if gang.waiting.iter().all(|set| set.pods == 0) {
            gang.turn = self.unplaced.next_turn(rt, workload);
        }
        for set in gang.waiting.iter_mut() {
            set.pods += std::mem::take(&mut set.missing);
        }
        rt.react(Reaction::PodPlacement, Some(workload), ClusterTask::PodsCreated { workload, start });
    }

    fn is_past_backoff_limit(&self, workload: JobId) -> bool {
        let limit = self.scenario.behaviour_of(workload).backoff_limit;
        limit.is_some_and(|limit| self.gangs[workload].failures.in_all > limit)
    }

    /// Deletes the Job's pods. The Job is Failed once the controller has seen the last pod go.
    pub(super) fn fail(&mut self, rt: &mut Runtime, workload: JobId, how: Completion) {
        let had_pods = !self.gangs[workload].pods.is_empty();
        let gone_at = self.stop(rt, workload);
        let seen_at = if had_pods {
            gone_at + (rt.reaction_time(Reaction::JobStatus, Some(workload), rt.scenario.latency.job_status) - rt.now())
        } else {
            rt.now()
        };
        let gang = &mut self.gangs[workload];
        gang.outcome = Some(how);
        gang.report_at(rt, rt.now(), JobReport::NotReady);
        gang.report_at(rt, seen_at, JobReport::Finished(how));
    }

    /// Ends a Job for `Action::Finish`: the pods leave at once, and no work is lost.
    pub fn finish(&mut self, rt: &mut Runtime, workload: JobId) {
        if self.gangs.get(workload).is_some_and(|gang| !gang.stopped) {
            self.withdraw(rt, workload);
            let gang = &mut self.gangs[workload];
            (gang.stopped, gang.version) = (true, gang.version + 1);
            let pods = std::mem::take(&mut gang.pods);
            self.vacate(rt, workload, &pods);
        }
    }

    /// Takes a workload's pods away. Returns when they have terminated.
    pub fn stop(&mut self, rt: &mut Runtime, workload: JobId) -> Time {
        if self.gangs.get(workload).is_none_or(|gang| gang.stopped) {
            return rt.now();
        }
        self.withdraw(rt, workload);
        let pods = self.gangs[workload].stop(rt);
        self.terminate(rt, workload, pods)
    }

    /// Suspends the Job. The Job controller syncs at once, so any status that it has yet to report goes out too.
    pub(super) fn suspend(&mut self, rt: &mut Runtime, workload: JobId, evicted: Option<Time>) {
        self.stop(rt, workload);
        let gang = &self.gangs[workload];
        let start = gang.start;
        let outcome = gang.outcome.or(self.is_past_backoff_limit(workload).then_some(Completion::BackoffLimitExceeded));
        let (time, report) = match (outcome, evicted, self.scenario.behaviour_of(workload).quota_release) {
            (Some(how), ..) => (rt.now(), JobReport::Finished(how)),
            (_, Some(evicted), Some(release)) => {
                (evicted + rt.rng(Purpose::QuotaRelease, workload).nth(start).span(release), JobReport::NoActivePods)
            }
            _ => {
                let usual = self.scenario.latency.pod_removal;
                (rt.reaction_time(Reaction::PodRemoval, Some(workload), usual), JobReport::NoActivePods)
            }
        };
        for report in status(rt, gang).into_iter().filter(|_| outcome.is_none()) {
            rt.at(rt.now(), KueueTask::JobChanged { workload, start, report });
        }
        rt.at(time, KueueTask::JobChanged { workload, start, report });
    }

    /// Terminates the pods, which hold their nodes meanwhile. Returns when the pods are gone.
    pub(super) fn terminate(&mut self, rt: &mut Runtime, workload: JobId, pods: PodList) -> Time {
        let termination = self.scenario.behaviour_of(workload).termination;
        let lasts = rt.rng(Purpose::Termination, workload).nth(self.gangs[workload].start).span(termination);
        if lasts == Duration::ZERO || self.scenario.pools.is_empty() {
            self.vacate(rt, workload, &pods);
        } else {
            for pod in pods.iter() {
                self.pods_by_node.give_notice(workload, pod, rt.now() + lasts);
            }
            self.terminations += 1;
            self.terminating.insert(self.terminations, (workload, pods.into_vec()));
            rt.at(rt.now() + lasts, ClusterTask::Vacate(self.terminations));
        }
        rt.now() + lasts
    }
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
            let parallelism = if is_lowered { gang.admission.pods() } else { sets[0].pods };
            let is_ready = tasks.ready + tasks.succeeded >= parallelism;
            let readiness = if is_ready { JobReport::Ready } else { JobReport::NotReady };
            reclaimable(0, parallelism.saturating_sub(tasks.remaining())).into_iter().chain([readiness]).collect()
        }
    }
}
