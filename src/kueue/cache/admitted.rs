//! The workloads that hold quota, in the order in which they would be preempted
//! (`pkg/scheduler/preemption/common/ordering.go`).

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{
    Admission, Amount, ClusterQueueId, FlavorId, FlavorResource, LocalQueueId, Scenario, ShapeId, Table, Time, Uid,
    WorkloadId, amount_of,
};

/// The sort key of a preemption candidate: the first to be preempted sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CandidateOrder {
    /// False once the workload is evicted. An evicted workload sorts first, since it is leaving anyway.
    pub not_evicted: bool,
    pub priority: i32,
    pub reserved: Reverse<Time>,
    pub uid: Uid,
    pub workload: WorkloadId,
}

impl CandidateOrder {
    /// Packs the priority, the reservation time and the top bits of the UID into one number, which is quick to compare.
    pub fn abridged(&self) -> u128 {
        let priority = (i64::from(self.priority) - i64::from(i32::MIN)) as u128;
        let age = ((1 << 47) - 1 - self.reserved.0.0.clamp(-(1 << 47), (1 << 47) - 1)) as u128;
        priority << 93 | age << 45 | u128::from(self.uid.0 >> 19)
    }
}

/// A workload that holds quota, as preemption sees it.
#[derive(Clone)]
pub struct Candidate {
    pub order: CandidateOrder,
    pub queue_time: Time,
    pub local_queue: LocalQueueId,
    pub first_shape: ShapeId,
    pub admission: Arc<Admission>,
}

/// A list of candidates in preemption order.
#[derive(Default)]
pub struct InOrder {
    pub candidates: BTreeMap<CandidateOrder, Candidate>,
    /// A lower bound on the usage of every candidate in the list.
    pub least: Vec<(FlavorResource, Amount)>,
}

impl InOrder {
    fn insert(&mut self, candidate: &Candidate) {
        let usage = &candidate.admission.usage;
        if self.candidates.is_empty() {
            self.least.clear();
            self.least.extend_from_slice(usage);
        }
        for (key, least) in &mut self.least {
            *least = amount_of(usage, *key).min(*least);
        }
        self.candidates.insert(candidate.order, candidate.clone());
    }
}

#[derive(Default)]
struct OfQueue {
    all: InOrder,
    /// Empty if the scenario has one flavor.
    by_flavor: FxHashMap<FlavorId, InOrder>,
}

/// The candidates for preemption, by ClusterQueue and by flavor.
pub struct Admitted {
    queues: Table<ClusterQueueId, OfQueue>,
    several_flavors: bool,
}

impl Admitted {
    pub fn new(scenario: &Scenario) -> Admitted {
        let queues = Table::filled(scenario.names.cluster_queues.len(), OfQueue::default);
        Admitted { queues, several_flavors: scenario.names.flavors.len() > 1 }
    }

    /// The queue's candidates that use any of `keys`, and perhaps others. All of them if `keys` is empty.
    pub fn using(&self, cluster_queue: ClusterQueueId, keys: &[FlavorResource]) -> &InOrder {
        static NONE: InOrder = InOrder { candidates: BTreeMap::new(), least: Vec::new() };
        let queue = &self.queues[cluster_queue];
        match keys.split_first() {
            Some((first, rest)) if self.several_flavors && rest.iter().all(|key| key.flavor == first.flavor) => {
                queue.by_flavor.get(&first.flavor).unwrap_or(&NONE)
            }
            _ => &queue.all,
        }
    }

    pub fn insert(&mut self, candidate: &Candidate) {
        self.each_list(candidate, |list| list.insert(candidate));
    }

    pub fn remove(&mut self, candidate: &Candidate) {
        self.each_list(candidate, |list| _ = list.candidates.remove(&candidate.order));
    }

    fn each_list(&mut self, candidate: &Candidate, mut change: impl FnMut(&mut InOrder)) {
        let queue = &mut self.queues[candidate.admission.cluster_queue];
        change(&mut queue.all);
        if self.several_flavors {
            for usage in candidate.admission.usage.chunk_by(|a, b| a.0.flavor == b.0.flavor) {
                change(queue.by_flavor.entry(usage[0].0.flavor).or_default());
            }
        }
    }
}
