//! Finds, before a run, the workloads that can never be admitted or start.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::preflight_of_fleet::FleetObstacles;
use crate::cluster::{NodeSet, pods_per_node};
use crate::kueue::{EmptyCluster, Objects};
use crate::model::{
    Action, Admission, Behaviour, Dist, FlavorId, JobId, LocalQueueId, NodeConstraints, Pool, Scenario, Shape, ShapeId,
    SharedSort, Table, Time, Verdict, When,
};
use crate::text::placement;

pub(super) type Obstacles = FxHashMap<(LocalQueueId, ShapeId), String>;

/// Workloads that have the same problem.
pub struct PreflightWarning {
    pub workloads: Vec<JobId>,
    /// The problem, worded to follow the workloads' names: `can never be admitted: ...`.
    pub problem: String,
}

pub fn problems(scenario: &Scenario) -> Vec<PreflightWarning> {
    let obstacles = lasting_obstacles(scenario);
    let cannot_start: Table<_, bool> = scenario.behaviours.values().map(never_starts).collect();
    let mut problems = FxHashMap::<Cow<str>, Vec<JobId>>::default();
    let fleet = (!scenario.workers.is_empty()).then(|| FleetObstacles::new(scenario));
    for (id, workload) in scenario.workloads.iter() {
        let own = obstacles.get(&(workload.queue, workload.shape));
        if let Some(problem) = fleet.as_ref().map_or(own.map(Cow::from), |fleet| fleet.of(id, own).map(Cow::from)) {
            problems.entry(problem).or_default().push(id);
        } else if cannot_start[workload.behaviour] {
            problems.entry("can never start: `startup` is never, or a failure rate is 1".into()).or_default().push(id);
        }
    }
    for event in &scenario.events {
        if let (When::At(time), Some(id)) = (event.when, event.action.workload())
            && scenario.workloads[id].submit != Time::NEVER
            && time < scenario.workloads[id].submit
        {
            problems
                .entry("will not exist yet at an event that needs it, so that event does nothing".into())
                .or_default()
                .push(id);
        }
    }
    let mut problems = Vec::from_iter(problems);
    problems.shared_sort();
    problems.into_iter().map(|(problem, workloads)| PreflightWarning { workloads, problem: problem.into() }).collect()
}

fn never_starts(behaviour: &Behaviour) -> bool {
    behaviour.startup.iter().all(|&startup| startup == Dist::NEVER)
        || behaviour.broken_rate >= 1.0
        || behaviour.start_failure_rate >= 1.0
}

/// For each LocalQueue and shape, an obstacle at time zero, if some obstacle also remains after every `apply`.
pub(super) fn lasting_obstacles(scenario: &Scenario) -> Obstacles {
    let mut objects = Objects::new(scenario);
    let mut obstacles = FxHashMap::default();
    let mut cleared: Table<ShapeId, Option<LocalQueueId>> = Table::filled(scenario.shapes.len(), || None);
    let mut probe = PreflightCheck::new(scenario, &objects);
    for workload in scenario.workloads.values() {
        let pair = (workload.queue, workload.shape);
        if cleared[workload.shape].replace(workload.queue) != Some(workload.queue) {
            obstacles.entry(pair).or_insert_with(|| probe.obstacle(pair));
        }
    }
    let mut obstacles: FxHashMap<_, _> =
        obstacles.into_iter().filter_map(|(pair, problem)| Some((pair, problem?))).collect();
    for event in &scenario.events {
        if let (Action::Apply(applied), false) = (&event.action, obstacles.is_empty()) {
            objects.store(applied);
            let mut probe = PreflightCheck::new(scenario, &objects);
            obstacles.retain(|&pair, _| probe.obstacle(pair).is_some());
        }
    }
    obstacles
}

struct PreflightCheck<'a> {
    scenario: &'a Scenario,
    objects: &'a Objects<'a>,
    empty: EmptyCluster<'a>,
    /// The pools that allow such pods, each with its number of nodes that do.
    allowed: FxHashMap<PodKind<'a>, Vec<(&'a Pool, u32)>>,
}

/// What pods ask of a node's labels and taints, their flavors, and whether they wait for nodes to exist.
type PodKind<'a> = (&'a NodeConstraints, Vec<FlavorId>, bool);

impl<'a> PreflightCheck<'a> {
    fn new(scenario: &'a Scenario, objects: &'a Objects<'a>) -> Self {
        PreflightCheck { scenario, objects, empty: EmptyCluster::new(scenario, objects), allowed: FxHashMap::default() }
    }

    fn obstacle(&mut self, (queue, shape): (LocalQueueId, ShapeId)) -> Option<String> {
        let (names, shape) = (&self.scenario.names, &self.scenario.shapes[shape]);
        if let Some(fault) = shape.claim_fault() {
            return Some(format!("can never be queued: {}", names.symbols[fault]));
        }
        let never = |cause: String| Some(format!("can never be admitted: {cause}"));
        let Some(local) = self.objects.local_queues[queue].filter(|_| self.objects.is_open(queue)) else {
            return never(format!("LocalQueue {} is missing or stopped", names.local_queues[queue]));
        };
        let name = &names.cluster_queues[local.cluster_queue];
        let spec = self.objects.cluster_queues[local.cluster_queue];
        if let Some(fault) = spec.and_then(|spec| self.objects.multikueue_fault(spec)) {
            return never(format!("ClusterQueue {name} is inactive, since {fault}"));
        }
        if !self.objects.active[local.cluster_queue] {
            return never(format!(
                "ClusterQueue {name} is missing or stopped, or names a missing flavor, Topology or check"
            ));
        }
        if !self.objects.is_selected(queue) {
            return never(format!("the namespaceSelector of ClusterQueue {name} does not match"));
        }
        match self.empty.try_shape(local.cluster_queue, shape) {
            Some(Verdict::NoFlavor(resource)) => {
                never(format!("ClusterQueue {name} has no flavor of {} for such pods", names.resources[resource]))
            }
            Some(Verdict::TooLarge(key) | Verdict::NoQuota(key)) => never(format!(
                "the request for {} is above all that ClusterQueue {name} can have",
                names.resources[key.resource]
            )),
            Some(Verdict::Topology(flavor, misfit)) => never(placement::misfit(self.scenario, shape, flavor, misfit)),
            _ if self.scenario.pools.is_empty() || self.objects.workers_behind(queue).is_some() => None,
            _ => self.node_obstacle(shape, &self.empty.admission(local.cluster_queue)),
        }
    }

    fn node_obstacle(&mut self, shape: &'a Shape, admission: &Admission) -> Option<String> {
        shape.pod_sets.iter().zip(&admission.pod_sets).find_map(|(set, admitted)| {
            if let Some(placed) =
                admission.topology.iter().find(|each| each.pod_set == set.name && each.pods() < admitted.pods)
            {
                let (placed, pods) = (placed.pods(), admitted.pods);
                return Some(format!(
                    "can never start: its slices do not divide its {pods} pods, so Kueue places only {placed}"
                ));
            }
            let awaits_nodes = admission.topology.iter().any(|each| each.pod_set == set.name);
            let nodes =
                |pool: &Pool| if awaits_nodes && pool.terms.autoscale.is_some() { pool.count } else { pool.most };
            let key = (&set.constraints, admitted.flavors.iter().map(|key| key.flavor).collect(), awaits_nodes);
            let allowed = self.allowed.entry(key).or_insert_with_key(|(_, flavors, _)| {
                let flavors: Vec<_> = flavors.iter().filter_map(|&flavor| self.objects.flavors[flavor]).collect();
                let count = |pool| (pool, NodeSet::allowed(pool, set, &flavors).count_among(nodes(pool)));
                self.scenario.pools.values().map(count).filter(|&(_, nodes)| nodes > 0).collect()
            });
            let mut room: u64 = 0;
            for &(pool, nodes) in allowed.iter() {
                room = room.saturating_add(pods_per_node(pool, &set.requests).saturating_mul(nodes.into()));
                if room >= admitted.pods.max(1).into() {
                    return None;
                }
            }
            let flavor = admitted
                .flavors
                .first()
                .map_or(String::new(), |key| format!(" in flavor {}", self.scenario.names.flavors[key.flavor]));
            match room {
                room if room < admitted.pods.into() && awaits_nodes && self.scenario.autoscales() => Some(format!(
                    "can never be admitted{flavor}: under a topology Kueue waits for the nodes, and with no \
                     ProvisioningRequest nothing asks the autoscaler for them"
                )),
                0 if set.requests.iter().any(|&(resource, _)| self.scenario.is_claimed(resource)) => Some(format!(
                    "can never start{flavor}: a pod fits no node, by the devices that it claims, or by its requests, \
                     labels or taints"
                )),
                0 => Some(format!("can never start{flavor}: a pod fits no node, by its requests, labels or taints")),
                _ => Some(format!("can never start{flavor}: the nodes cannot hold all the pods at once")),
            }
        })
    }
}
