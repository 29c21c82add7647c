//! Kubernetes's scheduler: which waiting pod goes next, and to which node.

mod kinds;
pub mod node_filter;
mod pinned;
mod placement;
mod pod_preemption;
mod scattered;
pub mod score;
#[cfg(test)]
mod tests;
pub mod unplaced;
mod victims;

use self::kinds::KnownKinds;
use self::pinned::Ungated;
use self::scattered::Scattered;
use self::unplaced::Unplaced;
use self::victims::VictimIndex;
use super::job_controller::Gangs;
use super::nodes::Nodes;
use crate::model::{JobId, Scenario};
use crate::runtime::{ClusterTask, Runtime};

/// kube-scheduler's own state: the pods that have no node.
pub struct PendingPods {
    pub unplaced: Unplaced,
    known: KnownKinds,
    victims: VictimIndex,
    ungated: Ungated,
    /// For `place_set`, a count of pods by domain. All are zero between calls.
    pods_in_domain: Vec<u32>,
    scattered: Scattered,
    highest_priority: i32,
    autoscales: bool,
    /// The gangs that have had a pod bound in the running pass.
    moved: Vec<JobId>,
    /// A `ClusterTask::Place` is in the event queue for this instant.
    pass_due: bool,
}

/// kube-scheduler at work: its state, and the nodes and gangs that it binds.
pub struct KubeScheduler<'c, 'a> {
    pub scenario: &'a Scenario,
    pub pending: &'c mut PendingPods,
    pub nodes: &'c mut Nodes,
    pub gangs: &'c mut Gangs,
}

impl PendingPods {
    pub fn new(scenario: &Scenario) -> PendingPods {
        PendingPods {
            unplaced: Unplaced::default(),
            known: KnownKinds::default(),
            victims: VictimIndex::default(),
            ungated: Ungated::new(),
            pods_in_domain: vec![0; scenario.topologies.values().map(|each| each.domains.len()).max().unwrap_or(0)],
            scattered: Scattered::default(),
            highest_priority: scenario.behaviours.values().map(|each| each.pod_priority.value).max().unwrap_or(0),
            autoscales: scenario.autoscales(),
            moved: Vec::new(),
            pass_due: false,
        }
    }

    pub fn ask_for_pass(&mut self, rt: &mut Runtime) {
        if !std::mem::replace(&mut self.pass_due, true) {
            rt.at(rt.now(), ClusterTask::Place);
        }
    }

    /// Clears the cache of kinds after a flavor has changed, so that new pods use the changed flavor.
    pub fn forget_kinds(&mut self) {
        self.known = KnownKinds::default();
    }

    pub fn has_ungated(&self) -> bool {
        !self.ungated.is_empty()
    }
}
