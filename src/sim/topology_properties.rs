//! What must hold of every topology assignment, checked on random scenarios against the nodes' own labels.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{
    Admission, Amount, Event, EventKind, JobId, LevelRequest, NodeId, Scenario, Sink, Symbol, Time, TopologyAssignment,
};
use crate::testing::{Mix, for_each_scenario, for_each_seed, random_scenario_of};

/// The pods of an assignment by the values of the labels down to `label`.
fn pods_by_domain(
    scenario: &Scenario,
    assignment: &TopologyAssignment,
    label: Symbol,
) -> BTreeMap<Vec<Option<Symbol>>, u32> {
    let (topology, mut pods) = (&scenario.topologies[assignment.topology], BTreeMap::new());
    let depth = topology.levels.iter().position(|level| level.label == label).unwrap();
    for &(leaf, count) in &assignment.leaves {
        let NodeId { pool, index } = topology.nodes_in(leaf)[0];
        let values = topology.levels[..=depth].iter().map(|level| scenario.pools[pool].label_of(index, level.label));
        *pods.entry(values.collect()).or_default() += count;
    }
    pods
}

struct Surveyor<'s> {
    scenario: &'s Scenario,
    checks_room: bool,
    held: BTreeMap<JobId, Arc<Admission>>,
    last_assigned: Time,
    /// Assignments with a required level, with slices, and after a lost node.
    seen: &'s mut [u32; 3],
}

impl Surveyor<'_> {
    fn check_request(&mut self, workload: JobId, admission: &Admission) {
        let shape = self.scenario.shape_of(workload);
        for assignment in &admission.topology {
            let set = shape.pod_sets.iter().position(|set| set.name == assignment.pod_set).unwrap();
            let request = shape.pod_sets[set].topology_request();
            // Kueue may place whole slices only, and a replacement goes on counting pods that were reclaimed.
            let before = self
                .held
                .get(&workload)
                .and_then(|old| old.topology.iter().find(|old| old.pod_set == assignment.pod_set));
            let (pods, slice) = (admission.pod_sets[set].pods, request.slices.first().map_or(1, |slice| slice.size));
            // Of two pod sets with one pod each, Kueue takes the second as the leader, and ignores its slices.
            let is_leader = pods == 1 && shape.partner(set).is_some_and(|other| admission.pod_sets[other].pods > 0);
            let places_all = self.scenario.settings.gates.tas_partial_slices || is_leader;
            assert_eq!(
                assignment.pods(),
                before.map_or(if places_all { pods } else { pods / slice * slice }, TopologyAssignment::pods),
                "{workload:?}"
            );
            if let Some(LevelRequest::Required(label)) = request.level {
                assert_eq!(
                    pods_by_domain(self.scenario, assignment, label).len(),
                    assignment.pods().min(1) as usize,
                    "{workload:?}"
                );
                self.seen[0] += 1;
            }
            for slice in &request.slices {
                let domains = pods_by_domain(self.scenario, assignment, slice.label);
                let uneven = domains.values().filter(|&pods| pods % slice.size > 0).count();
                assert_eq!(uneven, usize::from(assignment.pods() % slice.size > 0), "{workload:?}");
                self.seen[1] += 1;
            }
        }
    }

    /// On the leaves that this workload has just got.
    fn check_room(&self, newcomer: JobId, has_rivals: bool) {
        let demand = |workload, each: &TopologyAssignment, (topology, leaf), resource| {
            let pods = each.leaves.iter().find(|(at, _)| (each.topology, *at) == (topology, leaf));
            let requests = &self.scenario.shape_of(workload).pod_set(each.pod_set).requests;
            let amount = requests.iter().find(|(each, _)| *each == resource);
            amount.zip(pods).map_or(Amount::ZERO, |((_, amount), &(_, pods))| amount.times(pods))
        };
        for set in &self.held[&newcomer].topology {
            for &(resource, _) in &self.scenario.shape_of(newcomer).pod_set(set.pod_set).requests {
                for &(leaf, _) in &set.leaves {
                    let sets =
                        self.held.iter().flat_map(|(&id, held)| held.topology.iter().map(move |each| (id, each)));
                    // After an earlier entry of its cycle, Kueue asks only whether each pod set still fits by itself.
                    let counted = sets.filter(|&(id, each)| !has_rivals || id != newcomer || each == set);
                    let used: Amount = counted.map(|(id, each)| demand(id, each, (set.topology, leaf), resource)).sum();
                    let nodes = self.scenario.topologies[set.topology].nodes_in(leaf).iter();
                    assert!(used <= nodes.map(|node| self.scenario.pools[node.pool].room(resource)).sum(), "{leaf:?}");
                }
            }
        }
    }
}

impl Sink for Surveyor<'_> {
    fn event(&mut self, event: &Event) {
        match &event.kind {
            EventKind::TopologyAssigned(admission) => {
                self.check_request(event.workload, admission);
                self.seen[2] += u32::from(self.held.insert(event.workload, admission.clone()).is_some());
                if self.checks_room {
                    let may_block = self.scenario.settings.pods_ready.is_some_and(|rules| rules.block_admission);
                    self.check_room(event.workload, may_block || self.last_assigned == event.time);
                }
                self.last_assigned = event.time;
            }
            kind if let Some(change) = kind.admission_change() => {
                self.held.entry(event.workload).and_modify(|held| *held = change.to.clone());
            }
            // Kueue admits into room that this cycle's targets are still leaving.
            EventKind::Evicted { .. } | EventKind::Finished(_) => _ = self.held.remove(&event.workload),
            _ => {}
        }
    }
}

#[test]
fn no_domain_is_overfilled_a_required_level_holds_and_slices_are_whole() {
    let mut seen = [0; 3];
    let mut survey = |scenario: Scenario, checks_room| {
        let (held, last_assigned) = (BTreeMap::new(), Time::NEVER);
        let surveyor = &mut Surveyor { scenario: &scenario, checks_room, held, last_assigned, seen: &mut seen };
        super::run(&scenario, scenario.seed, surveyor).unwrap();
    };
    for_each_scenario(
        "topology",
        |seed| vec![random_scenario_of(Mix::SteadyTopology, seed)],
        |each| survey(each, true),
    );
    for_each_seed(|seed| survey(random_scenario_of(Mix::Topology, seed), false));
    assert!(seen[0] > 1000 && seen[1] > 1000 && seen[2] > 5, "{seen:?}");
}
