//! Kubernetes's scheduler: which waiting pod goes next, and to which node.

pub mod node_filter;
mod pinned;
mod placement;
mod pod_preemption;
mod scattered;
pub mod score;
pub mod unplaced;

use self::pinned::Ungated;
use self::scattered::Scattered;
use self::unplaced::Unplaced;
use super::job_controller::Gangs;
use super::nodes::Nodes;
use crate::model::{JobId, Scenario};
use crate::runtime::{ClusterTask, Runtime};

/// kube-scheduler's own state: the pods that have no node.
pub struct PendingPods {
    pub unplaced: Unplaced,
    ungated: Ungated,
    scattered: Scattered,
    highest_priority: i32,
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
            unplaced: Unplaced::new(scenario),
            ungated: Ungated::new(),
            scattered: Scattered::default(),
            highest_priority: scenario.behaviours.values().map(|each| each.pod_priority.value).max().unwrap_or(0),
            moved: Vec::new(),
            pass_due: false,
        }
    }

    pub fn ask_for_pass(&mut self, rt: &mut Runtime) {
        if !std::mem::replace(&mut self.pass_due, true) {
            rt.at(rt.now(), ClusterTask::Place);
        }
    }

    pub fn has_ungated(&self) -> bool {
        !self.ungated.is_empty()
    }
}
