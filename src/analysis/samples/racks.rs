//! Records how full each rack, or other small topology domain, is over time.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::series::{Series, SeriesRecorder};
use super::stranded::{Stranded, StrandedRecorder};
use crate::analysis::metrics::main_resource;
use crate::analysis::stage::Stage;
use crate::model::{
    Action, Admission, Amount, DomainId, Event, EventKind, Id, JobId, NodeChange, NodeId, Note, PoolId, ResourceId,
    Scenario, SharedSort, Table, Time, TopologyId, WorkerId,
};
use crate::text::placement::level_name;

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
    /// The capacity of the nodes that are gone or not yet there. `None` if the rack always has all its nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    absent: Option<Series>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stranded: Option<Stranded>,
}

/// The recorder of the manager and then of each worker. It is empty if no cluster has racks.
#[derive(Default)]
pub struct FleetRacks<'s>(Vec<Option<RacksRecorder<'s>>>);

impl<'s> FleetRacks<'s> {
    pub fn new(fleet: &'s Scenario, most_points: usize) -> Self {
        let with_racks = fleet.clusters().filter(|cluster| largest_topology(cluster).is_some()).count();
        if with_racks == 0 {
            return FleetRacks::default();
        }
        let names = [None].into_iter().chain(fleet.workers.values().map(|worker| Some(worker.name.as_str())));
        let recorder = |(cluster, name)| RacksRecorder::new(cluster, name, most_points / with_racks);
        FleetRacks(fleet.clusters().zip(names).map(recorder).collect())
    }

    pub fn of(&mut self, cluster: Option<WorkerId>) -> Option<&mut RacksRecorder<'s>> {
        self.0.get_mut(cluster.map_or(0, |worker| worker.index() + 1))?.as_mut()
    }

    /// One chart has one resource, so a cluster whose main resource differs from the first one's is left out.
    pub fn finish(self, end: Time) -> Option<Racks> {
        self.0.into_iter().flatten().map(|recorder| recorder.finish(end)).reduce(|mut all, more| {
            if more.resource == all.resource {
                all.drawn.extend(more.drawn);
            } else {
                all.left_out += more.drawn.len();
            }
            all
        })
    }
}

fn largest_topology(scenario: &Scenario) -> Option<TopologyId> {
    let with_nodes = scenario.topologies.iter().filter(|(_, topology)| !topology.nodes.is_empty());
    Some(with_nodes.max_by_key(|(_, topology)| topology.nodes.len())?.0)
}

pub struct RacksRecorder<'s> {
    /// The cluster whose topology is recorded, with its name if it is a worker.
    scenario: &'s Scenario,
    worker: Option<&'s str>,
    topology: TopologyId,
    level: usize,
    resource: ResourceId,
    held: FxHashMap<JobId, Arc<Admission>>,
    /// Two channels for each rack: what is assigned, and what is absent.
    series: SeriesRecorder,
    stranded: StrandedRecorder,
    absent: FxHashSet<NodeId>,
    /// Where nodes are not rented, the run does not report them, and these follow the scripted events instead.
    sizes: Table<PoolId, u32>,
    lost_until: IndexMap<NodeId, Time, FxBuildHasher>,
}

impl<'s> RacksRecorder<'s> {
    /// Records the topology with the most nodes, at the level above the hosts. `None` if no topology has nodes.
    fn new(scenario: &'s Scenario, worker: Option<&'s str>, most_points: usize) -> Option<Self> {
        let id = largest_topology(scenario)?;
        let topology = &scenario.topologies[id];
        let level = topology.lowest().saturating_sub(topology.has_hosts.into());
        let mut recorder = RacksRecorder {
            scenario,
            worker,
            topology: id,
            level,
            resource: main_resource(scenario),
            held: FxHashMap::default(),
            series: SeriesRecorder::new(2 * topology.domains_at(level).len(), most_points),
            stranded: StrandedRecorder::new(topology.domains_at(level).len()),
            absent: FxHashSet::default(),
            sizes: scenario.pools.values().map(|pool| pool.count).collect(),
            lost_until: IndexMap::default(),
        };
        let is_rented = scenario.rents_nodes();
        for &node in &topology.nodes {
            recorder.set_absent(Time::ZERO, node, is_rented || node.index >= scenario.pools[node.pool].count);
        }
        Some(recorder)
    }

    pub fn on_note(&mut self, time: Time, note: &Note) {
        match *note {
            Note::Node { node, change } => self.set_absent(time, node, change != NodeChange::Ready),
            Note::Stranded(ref free) => {
                self.bring_back(time);
                let is_stranded = free.iter().any(|&(resource, free)| resource == self.resource && free.0 > 0);
                self.stranded.set_stranded(time, is_stranded);
            }
            Note::Acted { index } => match self.scenario.events[index].action {
                Action::Scale { pool, count, .. } if !self.scenario.rents_nodes() => {
                    self.bring_back(time);
                    let before = std::mem::replace(&mut self.sizes[pool], count);
                    for index in before.min(count)..before.max(count) {
                        self.follow_script(time, NodeId { pool, index });
                    }
                }
                Action::LoseNode { node, lasts } if !self.scenario.rents_nodes() => {
                    self.bring_back(time);
                    let until = self.lost_until.entry(node).or_insert(time);
                    *until = (*until).max(time + lasts);
                    self.follow_script(time, node);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Ends the losses of nodes that are over by `time`.
    fn bring_back(&mut self, time: Time) {
        let mut over: Vec<_> = self.lost_until.iter().map(|(&node, &until)| (until, node)).collect();
        over.retain(|&(until, _)| until <= time);
        over.shared_sort();
        for (until, node) in over {
            self.lost_until.swap_remove(&node);
            self.follow_script(until, node);
        }
    }

    fn follow_script(&mut self, time: Time, node: NodeId) {
        self.set_absent(time, node, node.index >= self.sizes[node.pool] || self.lost_until.contains_key(&node));
    }

    fn set_absent(&mut self, time: Time, node: NodeId, is_absent: bool) {
        let Some(leaf) = self.scenario.topologies[self.topology].leaf_of(node) else { return };
        let is_change = if is_absent { self.absent.insert(node) } else { self.absent.remove(&node) };
        if is_change {
            let room = self.scenario.pools[node.pool].room(self.resource).0 as f64;
            let (row, change) = (self.row_of(leaf), if is_absent { room } else { -room });
            self.series.add(time, 2 * row + 1, change);
            self.stranded.take(time, row, None, change);
        }
    }

    fn row_of(&self, leaf: DomainId) -> usize {
        let topology = &self.scenario.topologies[self.topology];
        topology.ancestor(leaf, self.level).index() - topology.levels[self.level].domains.start as usize
    }

    /// An event that leaves its workload in `stage`.
    pub fn on_event(&mut self, event: &Event, stage: Stage) {
        let admission = match &event.kind {
            EventKind::TopologyAssigned(admission) => Some(admission),
            // A workload that holds its nodes when a forecast begins has no event for the assignment.
            EventKind::QuotaReserved(admission) if !admission.topology.is_empty() => Some(admission),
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
        let topology = self.topology;
        for assignment in admission.topology.iter().filter(|each| each.topology == topology) {
            let requests = &self.scenario.shape_of(workload).pod_set(assignment.pod_set).requests;
            let Some(&(_, amount)) = requests.iter().find(|(each, _)| *each == self.resource) else { continue };
            for &(leaf, pods) in &assignment.leaves {
                let (row, change) = (self.row_of(leaf), sign * amount.times(pods).0 as f64);
                self.series.add(time, 2 * row, change);
                self.stranded.take(time, row, Some(workload), change);
            }
        }
    }

    fn finish(mut self, end: Time) -> Racks {
        self.bring_back(end);
        let Self { scenario, worker, level, resource, .. } = self;
        let (topology, names) = (&scenario.topologies[self.topology], &scenario.names);
        let mut series = self.series.finish(end).into_iter().map(|series| series.scaled(Amount(1).units(resource)));
        let capacity = |domain| -> Amount {
            topology.nodes_in(domain).iter().map(|node| scenario.pools[node.pool].room(resource)).sum()
        };
        let capacities = Vec::from_iter(topology.domains_at(level).map(|domain| capacity(domain).0 as f64));
        let stranded = self.stranded.finish(end, &capacities);
        let rack = |(domain, (free, holders)): (DomainId, (f64, Vec<JobId>))| {
            let nodes = topology.nodes_in(domain);
            let value = |label| scenario.pools[nodes[0].pool].label_of(nodes[0].index, label);
            let values =
                topology.levels[..=level].iter().filter_map(|level| Some(&names.symbols[value(level.label)?][..]));
            Rack {
                name: worker.into_iter().chain(values).collect::<Vec<_>>().join("/"),
                capacity: capacity(domain).units(resource),
                stranded: (free > 0.0).then(|| Stranded {
                    amount: (free * Amount(1).units(resource)).round(),
                    holders: holders.into_iter().map(|holder| names.workloads[holder].to_string()).collect(),
                }),
                assigned: series.next().unwrap_or_default(),
                absent: series.next().filter(|series| !series.is_zero()),
            }
        };
        Racks {
            level: level_name(names, topology.levels[level].label).into(),
            resource: names.resources[resource].clone(),
            drawn: topology.domains_at(level).zip(stranded).map(rack).collect(),
            left_out: 0,
        }
    }
}
