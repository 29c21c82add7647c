//! Passes each change to the components that read it, as the event handlers of Kueue's `pkg/controller/core` do.
//!
//! The cache and the queues follow at once, and the controllers after their delay.

use super::cache::QuotaTree;
use super::change::Change;
use super::client::{Fields, WatchEvent};
use super::controllers::{node_deleted, node_tainted};
use super::scheduler::{note_if_set_aside, queue_second_pass};
use super::store::Objects;
use super::{Kueue, Shortcuts};
use crate::model::{ClusterQueueId, NodeId, Object, WorkloadId};
use crate::runtime::{KueueRuntime, NodeEvent, TaintedNode};

impl<'a> Kueue<'a> {
    #[inline(never)]
    pub(super) fn watch(&mut self, rt: &mut KueueRuntime, workload: WorkloadId, event: WatchEvent) {
        self.notify_readers(rt, workload, event, Fields::ALL);
    }

    #[inline(always)]
    pub(super) fn watch_inline(
        &mut self,
        rt: &mut KueueRuntime,
        workload: WorkloadId,
        event: WatchEvent,
        changed: Fields,
    ) {
        if changed == Fields::JOB_STATUS {
            return self.job_reconciler.notify(rt, &self.store, workload);
        }
        // Any change to a Workload starts a lost reaction again, and any change to an inactive one asks for a retry.
        let is_routine = || !rt.may_lose_reactions() && self.store.workloads[workload].active;
        if changed == Fields::ALL || is_routine() && self.shortcuts == Shortcuts::All {
            self.notify_readers(rt, workload, event, changed);
        } else {
            self.watch(rt, workload, event);
        }
    }

    #[inline(always)]
    fn notify_readers(&mut self, rt: &mut KueueRuntime, workload: WorkloadId, event: WatchEvent, changed: Fields) {
        if let WatchEvent::Created | WatchEvent::Gone = event {
            self.workload_controller.forget(workload);
            self.job_reconciler.forget(workload);
        }

        if !changed.has(Fields::QUOTA) {
            self.cache.touch(&self.store, workload);
        } else if self.cache.sync(&self.store, workload, rt.now())
            // A stopped LocalQueue leads to no ClusterQueue, so nobody is asked to retry.
            && let Some(cluster_queue) = self.store.open_cluster_queue_of(workload)
        {
            self.queues.request_retry(rt, cluster_queue);
        }
        if changed.has(Fields::QUEUEING) && !self.cache.is_assumed(workload) {
            self.queues.sync(rt, &self.store, workload);
        }
        if rt.wants().decisions.concern(workload.job) {
            note_if_set_aside(rt, &self.store, &mut self.cache, &mut self.queues, workload);
        }
        if let Some(cluster_queue) = self.scheduler.loops.on_change(&self.store, &self.cache.quota, workload, event) {
            self.cache.changes.push_back(Change::LoopPauseOver(cluster_queue));
        }
        if event == WatchEvent::NeedsSecondPass {
            queue_second_pass(rt, workload, 0);
        }
        if self.cache.topology.is_on() && !self.store.workloads[workload].is_pending() {
            self.scheduler.stranding.forget(workload);
        }
        self.notify_scheduler(rt);
        if event == WatchEvent::Gone {
            if let Some(older) = self.store.remove(workload) {
                self.job_reconciler.notify_slice(rt, &self.store, older);
            }
            return;
        }
        self.workload_controller.notify(rt, &self.store, workload);
        if changed.has(Fields::QUOTA | Fields::PODS_READY) {
            self.job_reconciler.notify(rt, &self.store, workload);
        }
        if changed.has(Fields::QUOTA | Fields::CHECKS) {
            self.provisioning.notify(rt, &self.store, workload);
        }
    }

    /// Queues, cohorts, flavors or checks are created or changed in mid-run.
    #[inline(never)]
    pub(super) fn objects_applied(&mut self, rt: &mut KueueRuntime, applied: &'a [Object]) {
        let objects = &mut self.store.objects;
        let was_open: Vec<bool> = objects.local_queues.ids().map(|queue| objects.is_open(queue)).collect();
        objects.store(applied);
        let Kueue { store, cache, queues, .. } = self;
        cache.quota.reconfigure(&store.objects);
        queues.reconfigure(store, &cache.quota);
        for cluster_queue in store.objects.cluster_queues.ids() {
            if applied.iter().any(|object| bears_on(object, cluster_queue, &store.objects, &cache.quota)) {
                cache.outdate_assignments(cluster_queue);
                queues.spec_changed(rt, cluster_queue);
            }
            cache.changes.push_back(Change::Spec(cluster_queue));
        }
        for workload in store.workloads.ids().into_iter().filter(|&workload| !cache.is_assumed(workload)) {
            let queue = store.workloads[workload].queue;
            if !was_open[queue.0 as usize] && store.objects.is_open(queue) {
                queues.push_straight_to_heap(rt, store, workload);
            }
            queues.sync(rt, store, workload);
            self.workload_controller.notify(rt, store, workload);
            self.provisioning.notify(rt, store, workload);
        }
        self.notify_scheduler(rt);
    }

    /// Kueue lists the nodes when it starts, so the cache follows them during an outage too.
    #[inline(never)]
    pub fn node_changed(&mut self, rt: &mut KueueRuntime, node: NodeId, event: NodeEvent) {
        let (topology, controller) = (&mut self.cache.topology, &mut self.node_controller);
        if topology.flavors_of(node).next().is_none() {
            return;
        }
        match event {
            NodeEvent::Usable(is_usable) => topology.set_node(node, is_usable),
            NodeEvent::Deleted => topology.delete_node(node),
            NodeEvent::Tainted(state) => return self.node_tainted(rt, node, *state),
            NodeEvent::OtherPod(ref requests, pods) => topology.add_other_pods(node, requests, pods),
        }
        match (&mut self.outage, &event) {
            (Some(outage), NodeEvent::Deleted) => return outage.deleted_nodes.push(node),
            (Some(outage), NodeEvent::Usable(true)) => return outage.deleted_nodes.retain(|&each| each != node),
            (Some(_), _) => return,
            (None, NodeEvent::OtherPod(_, 1..)) => {}
            (None, NodeEvent::OtherPod(..)) => {
                topology.flavors_of(node).for_each(|flavor| controller.room_freed(rt, flavor))
            }
            (None, _) => controller.node_changed(rt, topology.flavors_of(node)),
        }
        self.cache.changes.push_back(Change::Topology);
        self.notify_scheduler(rt);
        if let NodeEvent::Deleted = event {
            self.node_deleted(rt, node);
        }
    }

    #[cold]
    fn node_tainted(&mut self, rt: &mut KueueRuntime, node: NodeId, state: TaintedNode) {
        let has_changed = self.cache.topology.set_taints(node, &state);
        if let Some(outage) = &mut self.outage {
            outage.tainted_nodes.retain(|(each, _)| *each != node);
            return outage.tainted_nodes.push((node, state));
        }
        if has_changed {
            self.scheduler.stranding.taints_changed(&mut self.cache);
            self.node_controller.node_changed(rt, self.cache.topology.flavors_of(node));
            self.cache.changes.push_back(Change::Topology);
            self.notify_scheduler(rt);
        }
        self.reconcile_taints(rt, node, &state);
    }

    pub(super) fn reconcile_taints(&mut self, rt: &mut KueueRuntime, node: NodeId, state: &TaintedNode) {
        for (workload, write) in node_tainted(rt, &self.store, node, state) {
            self.write(rt, workload, write);
        }
    }

    pub(super) fn node_deleted(&mut self, rt: &mut KueueRuntime, node: NodeId) {
        for (workload, write) in node_deleted(&self.store, node) {
            self.write(rt, workload, write);
        }
    }

    pub(super) fn notify_scheduler(&mut self, rt: &mut KueueRuntime) {
        self.scheduler.handle_changes(rt, &mut self.cache, &mut self.queues);
    }
}

fn bears_on(object: &Object, cluster_queue: ClusterQueueId, objects: &Objects, quota: &QuotaTree) -> bool {
    let Some(spec) = objects.cluster_queues[cluster_queue] else { return false };
    let root = quota.root(cluster_queue);
    match *object {
        Object::Flavor(flavor, _) => spec.quota.quotas().any(|(each, _)| each.flavor == flavor),
        Object::AdmissionCheck(check, _) => spec.checks.iter().any(|&(each, _)| each == check),
        Object::Cohort(cohort, _) => quota.node(quota.cohort(cohort)).root == root,
        Object::ClusterQueue(other, _) => quota.root(other) == root,
        Object::MultiKueueConfig(..) => spec.checks.iter().any(|&(check, _)| objects.is_multikueue(check)),
        Object::LocalQueue(..) | Object::RequestConfig(..) => false,
    }
}
