//! Kueue's cache: the usage of the workloads that hold quota (`pkg/cache/scheduler/cache.go` and `clusterqueue.go`).

mod admitted;
mod cell_index;
mod fair_sharing;
mod quota;
mod share;
#[cfg(test)]
mod tests;
mod topology;
mod usage_ledger;

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

pub use self::admitted::{Admitted, Candidate, CandidateOrder};
pub use self::quota::{QuotaCell, QuotaNodeId, QuotaTree};
pub use self::share::Share;
pub use self::topology::{Failure, FreeTotal, PlacementClass, PodSetRequest, TopologyCache, View};
pub use self::usage_ledger::UsageLedger;
use super::Shortcuts;
use super::change::Change;
use super::store::{PodsCondition, Reservation, Slots, Store, Workload};
use crate::model::{
    Admission, ClusterQueueId, ClusterQueueSpec, Object, Preemption, Scenario, Table, Time, WorkloadId,
};

pub struct Cache<'a> {
    pub quota: QuotaTree,
    pub topology: TopologyCache<'a>,
    /// Empty unless some queue can preempt.
    pub admitted: Admitted,
    pub local_usage: UsageLedger,
    /// The workloads that hold quota but whose pods are not ready. Empty unless `blockAdmission` is on.
    pub not_ready: BTreeSet<WorkloadId>,
    /// A counter for each ClusterQueue. A rise outdates the last assignments of the queue's pending workloads.
    pub generations: Table<ClusterQueueId, u64>,
    /// The changes that the scheduler has not handled yet.
    pub changes: VecDeque<Change>,
    pub blocks_admission: bool,
    may_preempt: bool,
    /// Whether some queue has a choice of flavors. Otherwise no head has a last assignment to outdate.
    may_scan_flavors: bool,
    held: Slots<CachedWorkload>,
}

/// What the cache has of a workload that holds quota.
struct CachedWorkload {
    candidate: Candidate,
    /// Admission fair sharing counts the workload's usage.
    is_sampled: bool,
    /// The scheduler has reserved the quota, but the status patch still waits for a token of the rate limit.
    is_assumed: bool,
}

fn any_queue(scenario: &Scenario, test: fn(&ClusterQueueSpec) -> bool) -> bool {
    scenario.all_objects().any(|object| matches!(object, Object::ClusterQueue(_, spec) if test(spec)))
}

impl<'a> Cache<'a> {
    pub fn new(store: &Store<'a>, shortcuts: Shortcuts) -> Self {
        Cache::over(store.scenario, QuotaTree::new(&store.objects), shortcuts)
    }

    pub fn over(scenario: &'a Scenario, quota: QuotaTree, shortcuts: Shortcuts) -> Self {
        let cluster_queues = scenario.names.cluster_queues.len();
        Cache {
            quota,
            topology: TopologyCache::new(scenario, shortcuts),
            admitted: Admitted::new(scenario),
            local_usage: UsageLedger::new(scenario),
            not_ready: BTreeSet::new(),
            generations: Table::filled(cluster_queues, || 0),
            changes: VecDeque::new(),
            blocks_admission: scenario.settings.pods_ready.is_some_and(|rules| rules.block_admission),
            may_preempt: any_queue(scenario, |spec| spec.preemption != Preemption::default()),
            may_scan_flavors: any_queue(scenario, |spec| spec.quota.groups.iter().any(|group| group.flavors.len() > 1)),
            held: Slots::default(),
        }
    }

    /// Whether the workload holds quota and has not been evicted.
    pub fn holds_quota_unevicted(&self, id: WorkloadId) -> bool {
        self.held.get(id).is_some_and(|held| held.candidate.order.not_evicted)
    }

    pub fn is_assumed(&self, id: WorkloadId) -> bool {
        self.held.get(id).is_some_and(|held| held.is_assumed)
    }

    /// Counts an admission before the Workload's status shows it.
    pub fn assume(&mut self, store: &Store, id: WorkloadId, admission: Arc<Admission>, since: Time) {
        self.outdate_assignments(admission.cluster_queue);
        self.add(store, id, &store.workloads[id], admission, since);
        if self.blocks_admission {
            self.not_ready.insert(id);
        }
    }

    /// Ends the assumption of `admission`, so that the cache follows the workload's status again. Returns false if that
    /// admission was not the one assumed.
    pub fn confirm(&mut self, id: WorkloadId, admission: &Arc<Admission>) -> bool {
        let held = self.held.get_mut(id).filter(|held| Arc::ptr_eq(&held.candidate.admission, admission));
        held.is_some_and(|held| std::mem::take(&mut held.is_assumed))
    }

    pub fn outdate_assignments(&mut self, cluster_queue: ClusterQueueId) {
        if self.may_scan_flavors {
            self.generations[cluster_queue] += 1;
            self.changes.push_back(Change::Generation(cluster_queue));
        }
    }

    /// Updates the cache from a workload's status. Returns whether Kueue would conclude that quota may have come free.
    ///
    /// An inactive workload's quota is free at once, while its status still shows the reservation.
    #[inline]
    pub fn sync(&mut self, store: &Store, id: WorkloadId, now: Time) -> bool {
        let workload = &store.workloads[id];
        if workload.active && self.is_assumed(id) {
            return false;
        }
        let (reservation, was_held) =
            (workload.reservation.as_ref().filter(|_| workload.active), self.held.get(id).is_some());
        let mut has_changed = false;
        match reservation {
            Some(reservation) => {
                if was_held {
                    self.move_pods(store, id, &reservation.admission);
                    has_changed = self.follow_shape(store, id, reservation, now);
                } else {
                    self.add(store, id, workload, reservation.admission.clone(), reservation.since);
                }
                self.update(store, id, workload, now);
            }
            None if was_held => self.delete(store, id, now),
            None => {}
        }
        self.follow_readiness(id, reservation.is_some() && workload.pods != PodsCondition::Ready);
        if !workload.active && self.local_usage.drop_penalty(workload.queue, id) {
            self.changes.extend(store.cluster_queue_of(id).map(Change::Usage));
        }
        has_changed || !workload.active || was_held && reservation.is_none()
    }

    /// Follows a change to an active workload that leaves its quota as it is.
    pub fn touch(&mut self, store: &Store, id: WorkloadId) {
        match self.held.get(id) {
            Some(held) if held.is_assumed => {}
            Some(held) => {
                self.outdate_assignments(held.candidate.admission.cluster_queue);
                self.follow_readiness(id, store.workloads[id].pods != PodsCondition::Ready);
            }
            None => self.follow_readiness(id, false),
        }
    }

    fn follow_readiness(&mut self, id: WorkloadId, is_awaited: bool) {
        if self.blocks_admission {
            if is_awaited {
                self.not_ready.insert(id);
            } else {
                self.not_ready.remove(&id);
            }
            self.changes.push_back(Change::PodsReady);
        }
    }

    #[inline(always)]
    fn add(&mut self, store: &Store, id: WorkloadId, workload: &Workload, admission: Arc<Admission>, since: Time) {
        let scenario = store.scenario;
        self.quota.add(admission.cluster_queue, &admission.usage);
        self.changes.push_back(Change::Usage(admission.cluster_queue));
        self.place(store, id, &admission, 1);
        let order = CandidateOrder {
            // An assumed workload still shows its last eviction.
            not_evicted: workload.evicted.is_none() || workload.reservation.is_none(),
            priority: store.shape_of(id).priority,
            reserved: Reverse(since),
            uid: workload.uid,
            workload: id,
        };
        let (queue_time, local_queue) = (workload.queue_time(&scenario.settings), workload.queue);
        let candidate = Candidate { order, queue_time, local_queue, first_shape: workload.first_shape, admission };
        if self.may_preempt {
            self.admitted.insert(&candidate);
        }
        self.held
            .insert(id, CachedWorkload { candidate, is_sampled: false, is_assumed: workload.reservation.is_none() });
    }

    /// Applies a changed priority, and frees the quota of reclaimed pods. Returns whether either had changed.
    fn follow_shape(&mut self, store: &Store, id: WorkloadId, reservation: &Reservation, now: Time) -> bool {
        let CachedWorkload { candidate, is_sampled, .. } = &mut self.held[id];
        let (priority, kept) = (store.shape_of(id).priority, &reservation.admission);
        if candidate.order.priority == priority
            && (Arc::ptr_eq(&candidate.admission, kept)
                || candidate.admission.usage == kept.usage && candidate.admission.topology.len() == kept.topology.len())
        {
            return false;
        }
        if self.may_preempt {
            self.admitted.remove(candidate);
        }
        candidate.order.priority = priority;
        let before = std::mem::replace(&mut candidate.admission, kept.clone());
        if self.may_preempt {
            self.admitted.insert(candidate);
        }
        if *is_sampled {
            self.local_usage.count(candidate.local_queue, id, &before, false, now);
            self.local_usage.count(candidate.local_queue, id, kept, true, now);
        }
        // Kueue goes on counting reclaimed pods in their topology domains, unless their whole pod set has given them up.
        let mut freed = Admission::clone(&before);
        freed.topology.retain(|old| kept.topology.iter().all(|each| each.pod_set != old.pod_set));
        for ((_, amount), &(_, kept)) in freed.usage.iter_mut().zip(&kept.usage) {
            *amount -= kept;
        }
        self.quota.remove(freed.cluster_queue, &freed.usage);
        let first_shape = candidate.first_shape;
        self.place(store, id, &freed, -1);
        self.changes.push_back(Change::Freed(first_shape, freed.into()));
        true
    }

    fn update(&mut self, store: &Store, id: WorkloadId, workload: &Workload, now: Time) {
        let CachedWorkload { candidate, is_sampled, .. } = &mut self.held[id];
        let (scenario, cluster_queue) = (store.scenario, candidate.admission.cluster_queue);
        let sampled = self.local_usage.is_on()
            && (workload.admitted().is_some()
                || scenario.settings.gates.admission_fair_sharing_anchor_at_quota_reservation
                    && store.objects.cluster_queues[cluster_queue].is_some_and(|spec| spec.usage_based));
        if std::mem::replace(is_sampled, sampled) != sampled {
            self.local_usage.count(candidate.local_queue, id, &candidate.admission, sampled, now);
            self.changes.push_back(Change::Usage(cluster_queue));
        }
        if candidate.order.not_evicted != workload.evicted.is_none() {
            if self.may_preempt {
                self.admitted.remove(candidate);
            }
            candidate.order.not_evicted = workload.evicted.is_none();
            candidate.queue_time = workload.queue_time(&scenario.settings);
            if self.may_preempt {
                self.admitted.insert(candidate);
            }
            self.changes.push_back(Change::Usage(cluster_queue));
        }
        self.outdate_assignments(cluster_queue);
    }

    fn delete(&mut self, store: &Store, id: WorkloadId, now: Time) {
        let Some(CachedWorkload { candidate, is_sampled, .. }) = self.held.remove(id) else { return };
        if self.may_preempt {
            self.admitted.remove(&candidate);
        }
        let Candidate { admission, local_queue, first_shape, .. } = candidate;
        if is_sampled {
            self.local_usage.count(local_queue, id, &admission, false, now);
        }
        self.generations[admission.cluster_queue] += 1;
        self.quota.remove(admission.cluster_queue, &admission.usage);
        self.place(store, id, &admission, -1);
        self.changes.push_back(Change::Freed(first_shape, admission));
    }

    fn place(&mut self, store: &Store, id: WorkloadId, admission: &Admission, sign: i64) {
        if !admission.topology.is_empty() {
            self.topology.add_admitted(store.first_shape_of(id), &admission.topology, sign);
            self.changes.push_back(Change::Topology);
        }
    }

    /// Moves the workload's topology usage if a second pass has changed its topology assignment.
    fn move_pods(&mut self, store: &Store, id: WorkloadId, admission: &Arc<Admission>) {
        let candidate = &mut self.held[id].candidate;
        let (old, new) = (&candidate.admission.topology, &admission.topology);
        // `follow_shape` frees the domains of a pod set that has none any more.
        if Arc::ptr_eq(&candidate.admission, admission) || old == new || new.len() < old.len() {
            return;
        }
        let old = std::mem::replace(&mut candidate.admission, admission.clone());
        if self.may_preempt {
            self.admitted.insert(candidate);
        }
        self.place(store, id, &old, -1);
        self.place(store, id, admission, 1);
    }
}
