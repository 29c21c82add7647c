//! A scenario, validated and resolved: all that a run needs.

use super::{
    Action, Behaviour, BehaviourId, CheckId, Delay, Expectation, Flavor, FlavorId, Latency, Names, Object, Placement,
    Pool, PoolId, Reply, Scripted, Settings, Shape, ShapeId, Span, Table, TieBreak, Time, Topology, TopologyId,
    Workload, WorkloadId,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub names: Names,
    pub seed: u64,
    pub until: Option<Time>,
    /// How far into a whole second time zero falls; under one second.
    pub phase: Span,
    pub settings: Settings,
    /// What exists at time zero.
    pub objects: Vec<Object>,
    /// Empty when pods always find room.
    pub pools: Table<PoolId, Pool>,
    /// Those that a flavor names.
    pub topologies: Table<TopologyId, Topology>,
    pub placement: Placement,
    pub head_start: u32,
    pub tie_break: TieBreak,
    pub latency: Latency,
    pub delays: Vec<Delay>,
    pub workloads: Table<WorkloadId, Workload>,
    pub shapes: Table<ShapeId, Shape>,
    pub behaviours: Table<BehaviourId, Behaviour>,
    pub events: Vec<Scripted>,
    pub expectations: Vec<Expectation>,
}

impl Scenario {
    pub fn shape_of(&self, workload: WorkloadId) -> &Shape {
        &self.shapes[self.workloads[workload].shape]
    }

    /// Each flavor that has a topology at some time in the run.
    pub fn topology_flavors(&self) -> Table<FlavorId, Option<&Flavor>> {
        let applied = self.events.iter().flat_map(|event| match &event.action {
            Action::Apply(objects) => &objects[..],
            _ => &[],
        });
        let mut flavors = Table::filled(self.names.flavors.len(), || None);
        for object in self.objects.iter().chain(applied) {
            if let Object::Flavor(id, flavor @ Flavor { topology: Some(_), .. }) = object {
                flavors[*id] = Some(flavor);
            }
        }
        flavors
    }

    /// Whether anything answers the ProvisioningRequests that the check makes for such workloads.
    pub fn answers_requests(&self, behaviour: &Behaviour, check: CheckId) -> bool {
        match behaviour.answers(check) {
            Some(answers) => answers.iter().any(|answer| matches!(answer.reply, Reply::Request { .. })),
            None => false,
        }
    }

    pub fn behaviour_of(&self, workload: WorkloadId) -> &Behaviour {
        &self.behaviours[self.workloads[workload].behaviour]
    }
}
