//! Objects that change in mid-run.

use super::Kueue;
use crate::model::{Action, ClusterQueueId, Object};
use crate::runtime::Runtime;

impl Kueue<'_> {
    pub(super) fn apply(&mut self, rt: &mut Runtime, index: u32) {
        let Action::Apply(objects) = &self.scenario.events[index as usize].action else { return };
        let local_queues = self.objects.local_queues.ids();
        let was_open: Vec<bool> = local_queues.map(|queue| self.objects.is_open(queue)).collect();
        self.objects.store(objects);
        self.quota.reconfigure(&self.objects);
        self.queues.reconfigure(&self.objects, &self.quota, self.shortcuts);
        for cluster_queue in self.objects.cluster_queues.ids() {
            if objects.iter().any(|object| self.bears_on(object, cluster_queue)) {
                self.queues.spec_changed(cluster_queue, &self.quota);
                self.ask_retry(rt, cluster_queue);
            }
            self.scheduler.disturb(self.quota.root(cluster_queue));
            self.stir(rt, cluster_queue);
        }
        for workload in self.records.ids() {
            let queue = self.scenario.workloads[workload].queue;
            if !was_open[queue.0 as usize] && self.objects.is_open(queue) {
                self.push_straight_to_heap(rt, workload);
            }
            self.sync_queue(rt, workload);
            self.notify_workload_controller(rt, workload);
        }
    }

    fn bears_on(&self, object: &Object, cluster_queue: ClusterQueueId) -> bool {
        let Some(spec) = self.objects.cluster_queues[cluster_queue] else { return false };
        let root = self.quota.root(cluster_queue);
        match *object {
            Object::Flavor(flavor, _) => spec.quota.quotas().any(|(each, _)| each.flavor == flavor),
            Object::AdmissionCheck(check) => spec.checks.iter().any(|&(each, _)| each == check),
            Object::Cohort(cohort, _) => self.quota.node(self.quota.cohort(cohort)).root == root,
            Object::ClusterQueue(other, _) => self.quota.root(other) == root,
            Object::LocalQueue(..) => false,
        }
    }
}
