//! Passes pods from one part of the cluster to the next: from their Job to a node, and off that node again.

use super::Cluster;
use super::job_controller::gang::{PodBatch, PodList};
use crate::model::{Completion, JobId, Note, Time};
use crate::runtime::Runtime;

impl Cluster<'_> {
    pub(super) fn create_pods(&mut self, rt: &mut Runtime, workload: JobId) {
        let gang = &mut self.job_controller.gangs[workload];
        if self.scenario.pools.is_empty() && !self.nodes.flavors.has_stockouts() {
            for set in 0..gang.waiting.len() {
                gang.placed(rt, set, gang.waiting[set].pods, None, rt.now());
            }
            return gang.review(rt);
        }
        if self.scenario.settings.tracks_scheduling() {
            gang.report_scheduling(rt);
        }
        if gang.admission.topology.is_empty() {
            self.autoscaler().take_up_booking(rt, workload);
        }
        self.kube_scheduler().offer(rt, workload);
        self.cloud.look_again();
        self.pending.ask_for_pass(rt);
    }

    /// Runs a pass of kube-scheduler, and then one of the autoscaler.
    #[inline(never)]
    pub(super) fn place(&mut self, rt: &mut Runtime) {
        if self.nodes.flavors.end_stockouts(rt.now()) {
            self.cloud.look_again();
        }
        if self.pending.has_ungated() {
            // Kueue assigns a topology without knowing of bookings.
            let lifted = self.autoscaler().lift_bookings();
            self.kube_scheduler().place_pinned(rt);
            self.autoscaler().restore_bookings(rt, &lifted);
        }
        let mut past = None;
        while let Some(preemption) = self.kube_scheduler().place_until_preemption(rt, &mut past) {
            let (preemptor, mut free_at) = (preemption.front.member.0, None);
            for victim in &preemption.victims {
                let leaves = victim.leaves.unwrap_or_else(|| {
                    rt.note(Note::PodPreempted { workload: victim.workload, by: preemptor });
                    let gang = &mut self.job_controller.gangs[victim.workload];
                    let pods = gang.lose_pods(rt, rt.now(), |pod| pod.serial == victim.pod.serial);
                    self.terminate(rt, victim.workload, pods)
                });
                free_at = free_at.max(Some(leaves));
            }
            self.kube_scheduler().bind_preemptor(rt, &preemption, free_at.unwrap_or(rt.now()));
        }
        self.kube_scheduler().end_pass(rt);
        if !self.nodes.taints.is_empty() {
            self.evict_from_tainted_nodes(rt);
        }
        self.autoscaler().run(rt);
    }

    /// Deletes the Job's pods. The Job is Failed once its controller has seen the last pod go.
    #[inline(never)]
    pub(super) fn fail(&mut self, rt: &mut Runtime, workload: JobId, how: Completion) {
        let had_pods = !self.job_controller.gangs[workload].pods.is_empty();
        let gone_at = self.stop(rt, workload);
        self.job_controller.report_failure(rt, workload, how, had_pods.then_some(gone_at));
    }

    /// Ends a Job for `Action::Finish`: the pods leave at once, and no work is lost.
    pub fn finish(&mut self, rt: &mut Runtime, workload: JobId) {
        if self.job_controller.is_running(workload) {
            self.kube_scheduler().withdraw(rt, workload);
            let pods = self.job_controller.gangs[workload].end();
            self.vacate(rt, workload, &pods);
        }
    }

    /// Takes a workload's pods away. Returns when they have terminated.
    pub fn stop(&mut self, rt: &mut Runtime, workload: JobId) -> Time {
        if !self.job_controller.is_running(workload) {
            return rt.now();
        }
        self.kube_scheduler().withdraw(rt, workload);
        let pods = self.job_controller.gangs[workload].stop(rt);
        self.terminate(rt, workload, pods)
    }

    /// Terminates the pods, which hold their nodes meanwhile. Returns when the pods are gone.
    pub(super) fn terminate(&mut self, rt: &mut Runtime, workload: JobId, pods: PodList) -> Time {
        let gone_at = self.job_controller.end_of_termination(rt, workload);
        if gone_at == rt.now() || self.scenario.pools.is_empty() {
            self.vacate(rt, workload, &pods);
        } else {
            for pod in &pods {
                self.nodes.pods.give_notice(workload, pod, gone_at);
            }
            self.nodes.taints.pods_end(rt, &pods);
            self.job_controller.terminate(rt, workload, pods, gone_at);
        }
        gone_at
    }

    pub(super) fn vacate(&mut self, rt: &mut Runtime, workload: JobId, pods: &[PodBatch]) {
        if self.scenario.pools.is_empty() || pods.is_empty() {
            return;
        }
        self.nodes.taints.pods_end(rt, pods);
        for pod in pods {
            if let Some(rented) = self.nodes.unbind(rt, workload, pod) {
                self.autoscaler().room_left(rt, rented);
            }
        }
        self.autoscaler().room_appeared(rt);
    }
}
