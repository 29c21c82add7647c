//! The flavors that a head would get, and whether it must borrow or preempt (the types of
//! `pkg/scheduler/flavorassigner`).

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
    /// The resource can be had only by preemption, and there is nobody to preempt.
    NoVictims,
    /// By preempting in its own queue, perhaps among others.
    Preempt,
    /// By preempting only in other queues.
    Reclaim,
    Fit,
}

/// Why a head does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoFitReason {
    /// No flavor of the queue offers this resource to the pod set.
    Flavor(ResourceId),
    /// The request is more than the queue could get even in an empty cohort tree.
    Ceiling(FlavorResource),
    /// Too little quota is free.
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
    /// The height of the subtree whose quota the request draws on; 0 is no borrowing.
    pub level: u32,
}

#[derive(Default)]
pub struct Assignment {
    /// The number of pods, by pod set.
    pub pods: Vec<u32>,
    pub picks: Vec<FlavorAssignment>,
    pub usage: Vec<(FlavorResource, Amount)>,
    /// The highest borrowing level among `picks`.
    pub borrowing: u32,
    /// The pod sets that topology-aware scheduling places.
    pub requests: Vec<PodSetRequest>,
    pub topology: Vec<TopologyAssignment>,
    /// The pod sets, with their flavors, whose placement waits for a ProvisioningRequest.
    pub delayed: Vec<(usize, FlavorId)>,
    pub next_flavors: Vec<NextFlavor>,
    /// Every pod set has its flavors. If not, the fields above cover the pod sets before the one that failed.
    pub is_complete: bool,
    /// `None` if the head fits without preemption.
    pub no_fit: Option<NoFitReason>,
}

impl Assignment {
    fn flavors_of(&self, set: usize) -> impl Iterator<Item = FlavorResource> {
        self.picks.iter().filter(move |pick| pick.set == set).map(|pick| pick.key)
    }

    /// Whether `admission` is what `to_admission` would build, so that it can be reused.
    #[inline]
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

    /// The admission of a slice whose `usage` is only what it adds to `old`.
    pub fn to_admission_replacing(&self, old: &Admission) -> Arc<Admission> {
        let mut admission = self.to_admission(old.cluster_queue);
        for (key, amount) in Arc::make_mut(&mut admission).usage.iter_mut() {
            *amount += old.usage_of(*key);
        }
        admission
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
