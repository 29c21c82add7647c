//! The flavors that a head would get, and how (the types of `pkg/scheduler/flavorassigner`).

use std::sync::Arc;

use crate::kueue::cache::PodSetRequest;
use crate::kueue::queue::NextFlavor;
use crate::model::{
    Admission, Amount, ClusterQueueId, FlavorId, FlavorResource, PodSetAdmission, ResourceId, TopologyAssignment,
    TopologyFailure, Verdict,
};

/// How a resource can be had, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// It would take preemption, and there is nobody to preempt.
    NoVictims,
    /// By preempting in its own queue, perhaps among others.
    Preempt,
    Reclaim,
    Fit,
}

/// What stands in a head's way, from the most hopeless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoFitReason {
    Flavor(ResourceId),
    Ceiling(FlavorResource),
    Quota(FlavorResource),
    Topology(FlavorId, TopologyFailure),
}

impl From<NoFitReason> for Verdict {
    fn from(no_fit: NoFitReason) -> Verdict {
        match no_fit {
            NoFitReason::Flavor(resource) => Verdict::NoFlavor(resource),
            NoFitReason::Ceiling(key) => Verdict::TooLarge(key),
            NoFitReason::Topology(flavor, misfit) => Verdict::Topology(flavor, misfit),
            NoFitReason::Quota(key) => Verdict::NoQuota(key),
        }
    }
}

/// One resource of one pod set.
#[derive(Clone, Copy, Debug)]
pub struct FlavorAssignment {
    pub set: usize,
    pub key: FlavorResource,
    pub amount: Amount,
    pub mode: Mode,
    /// The height of the subtree that it draws on; 0 is no borrowing.
    pub level: u32,
}

#[derive(Default)]
pub struct Assignment {
    /// By pod set.
    pub pods: Vec<u32>,
    pub picks: Vec<FlavorAssignment>,
    pub usage: Vec<(FlavorResource, Amount)>,
    pub borrowing: u32,
    /// The pod sets that topology-aware scheduling places.
    pub requests: Vec<PodSetRequest>,
    pub topology: Vec<TopologyAssignment>,
    pub delayed: Vec<(usize, FlavorId)>,
    pub next_flavors: Vec<NextFlavor>,
    /// Every pod set has its flavors. If not, the fields above cover those before the one that failed.
    pub is_complete: bool,
    /// `None` if it fits as things are.
    pub no_fit: Option<NoFitReason>,
}

impl Assignment {
    fn flavors_of(&self, set: usize) -> impl Iterator<Item = FlavorResource> {
        self.picks.iter().filter(move |pick| pick.set == set).map(|pick| pick.key)
    }

    pub fn is(&self, admission: &Admission) -> bool {
        let same_set = |(index, set): (usize, &PodSetAdmission)| {
            set.pods == self.pods[index] && self.flavors_of(index).eq(set.flavors.iter().copied())
        };
        admission.usage[..] == self.usage[..]
            && admission.topology == self.topology
            && admission.delayed == self.delayed
            && admission.borrowing == (self.borrowing > 0)
            && admission.pod_sets.iter().enumerate().all(same_set)
    }

    pub fn to_admission(&self, cluster_queue: ClusterQueueId) -> Arc<Admission> {
        let set = |(index, &pods)| PodSetAdmission { pods, flavors: self.flavors_of(index).collect() };
        Arc::new(Admission {
            cluster_queue,
            pod_sets: self.pods.iter().enumerate().map(set).collect(),
            usage: self.usage[..].into(),
            borrowing: self.borrowing > 0,
            topology: self.topology.clone(),
            delayed: self.delayed.clone(),
        })
    }
}
