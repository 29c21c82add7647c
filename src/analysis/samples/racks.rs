//! Records how full each rack, or other small topology domain, is over time.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::series::{Series, SeriesRecorder};
use crate::analysis::metrics::main_resource;
use crate::analysis::stage::Stage;
use crate::model::{
    Admission, Amount, DomainId, Event, EventKind, Id, JobId, ResourceId, Scenario, Time, TopologyId, WorkerId,
};
use crate::text::placement::level_name;

/// More rows than this do not fit a page.
const MOST_DRAWN: usize = 48;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Racks {
    /// The name of the topology level, such as `rack`.
    level: String,
    resource: String,
    drawn: Vec<Rack>,
    left_out: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rack {
    name: String,
    /// The capacity of all nodes that the rack ever has.
    capacity: f64,
    assigned: Series,
}

pub struct RacksRecorder<'s> {
    /// The cluster whose topology is recorded, with its name if it is a worker.
    scenario: &'s Scenario,
    worker: Option<(WorkerId, &'s str)>,
    topology: TopologyId,
    level: usize,
    resource: ResourceId,
    held: FxHashMap<JobId, Arc<Admission>>,
    series: SeriesRecorder,
}

impl<'s> RacksRecorder<'s> {
    /// Records the topology with the most nodes, at the level above the hosts. `None` if no topology has nodes.
    pub fn new(fleet: &'s Scenario, most_points: usize) -> Option<Self> {
        let workers = fleet.workers.iter().map(|(id, worker)| Some((id, worker.name.as_str())));
        let all = [None].into_iter().chain(workers).zip(fleet.clusters());
        let all = all.flat_map(|cluster| cluster.1.topologies.iter().map(move |(id, each)| (cluster, id, each)));
        let with_nodes = all.filter(|(.., topology)| !topology.nodes.is_empty());
        let ((worker, scenario), id, topology) = with_nodes.max_by_key(|(.., topology)| topology.nodes.len())?;
        let level = topology.lowest().saturating_sub(topology.has_hosts.into());
        let series = SeriesRecorder::new(topology.domains_at(level).len().min(MOST_DRAWN), most_points);
        Some(RacksRecorder {
            scenario,
            worker,
            topology: id,
            level,
            resource: main_resource(scenario),
            held: FxHashMap::default(),
            series,
        })
    }

    /// An event on that cluster, which leaves its workload in `stage`.
    pub fn on_event(&mut self, cluster: Option<WorkerId>, event: &Event, stage: Stage) {
        let admission = match &event.kind {
            _ if cluster != self.worker.map(|(id, _)| id) => return,
            EventKind::TopologyAssigned(admission) => Some(admission),
            kind if let Some(change) = kind.admission_change()
                && change.to.topology.len() < change.from.topology.len() =>
            {
                Some(&change.to)
            }
            _ if !stage.holds_quota() => None,
            _ => return,
        };
        self.assign(event.time, event.workload, admission);
    }

    /// Sets the workload's topology assignment. `admission` is `None` once the workload holds no quota.
    fn assign(&mut self, time: Time, workload: JobId, admission: Option<&Arc<Admission>>) {
        if let Some(old) = self.held.remove(&workload) {
            self.count(time, workload, &old, -1.0);
        }
        if let Some(new) = admission {
            self.count(time, workload, new, 1.0);
            self.held.insert(workload, new.clone());
        }
    }

    fn count(&mut self, time: Time, workload: JobId, admission: &Admission, sign: f64) {
        let topology = &self.scenario.topologies[self.topology];
        for assignment in admission.topology.iter().filter(|each| each.topology == self.topology) {
            let requests = &self.scenario.shape_of(workload).pod_set(assignment.pod_set).requests;
            let Some(&(_, amount)) = requests.iter().find(|(each, _)| *each == self.resource) else { continue };
            for &(leaf, pods) in &assignment.leaves {
                let row =
                    topology.ancestor(leaf, self.level).index() - topology.levels[self.level].domains.start as usize;
                if row < MOST_DRAWN {
                    self.series.add(time, row, sign * amount.times(pods).0 as f64);
                }
            }
        }
    }

    pub fn finish(self, end: Time) -> Racks {
        let Self { scenario, worker, level, resource, .. } = self;
        let (topology, names) = (&scenario.topologies[self.topology], &scenario.names);
        let rack = |(domain, series): (DomainId, Series)| {
            let nodes = topology.nodes_in(domain);
            let value = |label| scenario.pools[nodes[0].pool].label_of(nodes[0].index, label);
            let values =
                topology.levels[..=level].iter().filter_map(|level| Some(&names.symbols[value(level.label)?][..]));
            Rack {
                name: worker.map(|(_, name)| name).into_iter().chain(values).collect::<Vec<_>>().join("/"),
                capacity: nodes
                    .iter()
                    .map(|node| scenario.pools[node.pool].room(resource))
                    .sum::<Amount>()
                    .units(resource),
                assigned: series.scaled(Amount(1).units(resource)),
            }
        };
        Racks {
            level: level_name(names, topology.levels[level].label).into(),
            resource: names.resources[resource].clone(),
            drawn: topology.domains_at(level).zip(self.series.finish(end)).map(rack).collect(),
            left_out: topology.domains_at(level).len().saturating_sub(MOST_DRAWN),
        }
    }
}
