//! The ProvisioningRequests that the autoscaler has yet to finish with.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::waiting::WaitingRequests;
use crate::cluster::kube_scheduler::unplaced::KindId;
use crate::cluster::nodes::NodeRef;
use crate::model::{CheckId, JobId, NodeId, PoolId, Time};
use crate::runtime::{CloudTask, PendingCheck, Runtime};

pub type RequestKey = (JobId, CheckId);

/// What a request asks for. If the oldest request with some need finds no room, the later ones need not be tried.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RequestNeed {
    /// For each pod set: its index, its kind and its number of pods.
    pub sets: Vec<(usize, KindId, u32)>,
    pub adds_nodes: bool,
}

pub enum RequestStage {
    Waiting(RequestNeed),
    /// New nodes are booting. Lists the pod set and the planned node of each pod that has no room yet.
    Booting(Vec<(usize, NodeId)>),
    /// The scale-up of these pools will fail when the boot time is over.
    Failing(Vec<PoolId>),
    /// The request is Provisioned, and its room is kept until the pods arrive or the booking expires.
    Booked,
}

pub struct OpenRequest {
    pub pending: PendingCheck,
    /// A serial number for the current stage, unique across requests, by which a stale `RequestDue` is recognized.
    step: u32,
    pub stage: RequestStage,
    /// The room that is kept for the request's pods: a pod set and a node for each pod.
    pub held: Vec<(usize, NodeRef)>,
}

#[derive(Default)]
pub struct OpenRequests {
    pub open: BTreeMap<RequestKey, OpenRequest>,
    pub waiting: WaitingRequests,
    /// The open requests that were given room to hold.
    pub holding: FxHashSet<RequestKey>,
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

    /// Stores a request at a new stage, which ends at `until` unless the request moves on before. Returns the step.
    pub fn put(
        &mut self,
        rt: &mut Runtime,
        pending: PendingCheck,
        stage: RequestStage,
        held: Vec<(usize, NodeRef)>,
        until: Time,
    ) -> u32 {
        self.steps += 1;
        let (PendingCheck { workload, check, .. }, step) = (pending, self.steps);
        if !held.is_empty() {
            self.holding.insert((workload, check));
        }
        self.open.insert((workload, check), OpenRequest { pending, step, stage, held });
        rt.at(until, CloudTask::RequestDue { workload, check, step });
        step
    }

    pub fn take(&mut self, key: RequestKey) -> Option<OpenRequest> {
        let open = self.open.remove(&key)?;
        match &open.stage {
            RequestStage::Waiting(need) => self.waiting.remove(need, open.step),
            _ => _ = self.holding.remove(&key),
        }
        Some(open)
    }

    #[inline]
    pub fn take_one_of(&mut self, workload: JobId) -> Option<OpenRequest> {
        let (&key, _) = self.open.range((workload, CheckId(0))..=(workload, CheckId(u32::MAX))).next()?;
        self.take(key)
    }
}
