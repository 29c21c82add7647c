//! Who holds quota: in the order in which they would be preempted, and who is not yet ready.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::{
    Action, Admission, ClusterQueueId, LocalQueueId, Object, Preemption, Scenario, Table, Time, Uid, WorkloadId,
};

/// The first to be preempted sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VictimOrder {
    /// False once it is evicted, and so on its way out anyway.
    pub staying: bool,
    pub priority: i32,
    pub reserved: Reverse<Time>,
    pub uid: Uid,
    pub workload: WorkloadId,
}

impl VictimOrder {
    /// All but `staying` and the last bits of the UID in one number, which is quick to compare.
    pub fn abridged(&self) -> u128 {
        let priority = (i64::from(self.priority) - i64::from(i32::MIN)) as u128;
        let age = ((1 << 47) - 1 - self.reserved.0.0.clamp(-(1 << 47), (1 << 47) - 1)) as u128;
        priority << 93 | age << 45 | u128::from(self.uid.0 >> 19)
    }
}

pub struct Holder {
    pub order: VictimOrder,
    pub queue_time: Time,
    pub local_queue: LocalQueueId,
    pub admission: Arc<Admission>,
}

pub struct Holders {
    /// Kept only if some queue can preempt.
    pub tracks_victims: bool,
    pub by_queue: Table<ClusterQueueId, BTreeMap<VictimOrder, Holder>>,
    /// Kept only under `blockAdmission`.
    pub tracks_readiness: bool,
    pub not_ready: BTreeSet<WorkloadId>,
}

impl Holders {
    pub fn new(scenario: &Scenario) -> Holders {
        let applied = scenario.events.iter().flat_map(|event| match &event.action {
            Action::Apply(objects) => objects.as_slice(),
            _ => &[],
        });
        let preempts = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if spec.preemption != Preemption::default());
        Holders {
            tracks_victims: scenario.objects.iter().chain(applied).any(preempts),
            by_queue: Table::filled(scenario.names.cluster_queues.len(), BTreeMap::new),
            tracks_readiness: scenario.settings.pods_ready.is_some_and(|rules| rules.block_admission),
            not_ready: BTreeSet::new(),
        }
    }
}
