//! The ProvisioningRequests that the autoscaler has yet to finish with.

use std::collections::BTreeMap;

use crate::cluster::kube_scheduler::unplaced::KindId;
use crate::cluster::nodes::NodeRef;
use crate::model::{CheckId, JobId, NodeId, PoolId, Time};
use crate::runtime::{CloudTask, PendingCheck, Runtime};

pub type RequestKey = (JobId, CheckId);

/// Of requests with the same need, only the oldest is worth trying.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestNeed {
    /// Each pod set, its kind and its pods.
    pub sets: Vec<(usize, KindId, u32)>,
    pub adds_nodes: bool,
}

pub enum RequestStage {
    Waiting(RequestNeed),
    /// Each pod that has yet to get its room: its set, and its node.
    Booting(Vec<(usize, NodeId)>),
    /// The nodes of these pools will not come.
    Failing(Vec<PoolId>),
    Booked,
}

pub struct OpenRequest {
    pub pending: PendingCheck,
    /// Tells its stage from every other stage, of any request.
    step: u32,
    pub stage: RequestStage,
    /// The room that is kept for its pods.
    pub held: Vec<(usize, NodeRef)>,
}

#[derive(Default)]
pub struct OpenRequests {
    pub open: BTreeMap<RequestKey, OpenRequest>,
    /// By need, and then oldest first.
    pub waiting: BTreeMap<RequestNeed, BTreeMap<u32, RequestKey>>,
    steps: u32,
}

impl OpenRequests {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn is_at(&self, workload: JobId, check: CheckId, step: u32) -> bool {
        self.open.get(&(workload, check)).is_some_and(|open| open.step == step)
    }

    /// The stage ends at `until`, unless the request moves on before.
    pub fn put(
        &mut self,
        rt: &mut Runtime,
        pending: PendingCheck,
        stage: RequestStage,
        held: Vec<(usize, NodeRef)>,
        until: Time,
    ) {
        self.steps += 1;
        let (PendingCheck { workload, check, .. }, step) = (pending, self.steps);
        if let RequestStage::Waiting(need) = &stage {
            self.waiting.entry(need.clone()).or_default().insert(step, (workload, check));
        }
        self.open.insert((workload, check), OpenRequest { pending, step, stage, held });
        rt.at(until, CloudTask::RequestDue { workload, check, step });
    }

    pub fn take(&mut self, key: RequestKey) -> Option<OpenRequest> {
        let open = self.open.remove(&key)?;
        if let RequestStage::Waiting(need) = &open.stage
            && let Some(line) = self.waiting.get_mut(need)
        {
            line.remove(&open.step);
            if line.is_empty() {
                self.waiting.remove(need);
            }
        }
        Some(open)
    }

    pub fn take_one_of(&mut self, workload: JobId) -> Option<OpenRequest> {
        let (&key, _) = self.open.range((workload, CheckId(0))..=(workload, CheckId(u32::MAX))).next()?;
        self.take(key)
    }
}
