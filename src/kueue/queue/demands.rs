//! What the backlog's index compares: the least that a shape needs, and the most that a queue could find.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::engine::{DIMENSIONS, FitSize, within};
use crate::kueue::store::Shapes;
use crate::model::{
    Amount, ClusterQueueSpec, FlavorId, FlavorResource, Id, Object, PodSet, ResourceGroup, ResourceId, Scenario, Shape,
    ShapeId, SharedSort,
};

/// The most of each indexed resource that a head could get, for each flavor that it could choose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QuotaBound(SmallVec<[FitSize; 2]>);

impl QuotaBound {
    #[inline]
    pub fn add(&mut self, flavor: FitSize) {
        if !self.holds(&flavor) {
            self.0.retain(|each| !within(each, &flavor));
            self.0.push(flavor);
        }
    }

    pub fn holds(&self, size: &FitSize) -> bool {
        self.0.iter().any(|room| within(size, room))
    }
}

/// One way in which a queue can serve a head: the quota that each dimension of a size would draw on.
pub struct FlavorChoice {
    /// `None` where the queue has no choice: each resource then has one flavor.
    pub flavor: Option<FlavorId>,
    pub keys: [Option<FlavorResource>; DIMENSIONS],
}

pub struct Demands {
    /// The resources that are the dimensions of a `FitSize`: those that most pod sets ask for.
    pub resources: Vec<ResourceId>,
    /// The cached result of `least`, for the scenario's shapes that have one pod set.
    known: Vec<Option<FitSize>>,
    /// Whether the scheduler can count the cycles of flavor scans (`flavor_scans.rs`). If not, a shape with three pod sets
    /// and a choice of flavors is never known to fail, and so it is taken to need nothing.
    pub counts_scans: bool,
}

impl Demands {
    pub fn new(scenario: &Scenario) -> Demands {
        let mut askers = vec![0_usize; scenario.names.resources.len()];
        for set in scenario.shapes.values().flat_map(|shape| &shape.pod_sets) {
            for (resource, _) in set.charged.iter() {
                askers[resource.index()] += 1;
            }
        }
        let counts_pods = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if spec.quota.quotas().any(|(key, _)| key.resource == ResourceId::PODS));
        askers[ResourceId::PODS.index()] = usize::from(scenario.objects.iter().any(counts_pods));
        let mut resources: Vec<_> = scenario.names.resources.ids().filter(|id| askers[id.index()] > 0).collect();
        resources.shared_sort_by_key(|id| Reverse(askers[id.index()]));
        resources.truncate(DIMENSIONS);
        let counts_scans = scenario.topologies.is_empty() && scenario.settings.admission_fair_sharing.is_none();
        let demands = Demands { resources, known: Vec::new(), counts_scans };
        let known = |shape: &Shape| if let [set] = &shape.pod_sets[..] { Some(demands.least_of(set)) } else { None };
        Demands { known: scenario.shapes.values().map(known).collect(), ..demands }
    }

    /// The queue's choices: one for each flavor of the first resource group that has several, or else a single choice.
    pub fn offers(&self, spec: &ClusterQueueSpec) -> Vec<FlavorChoice> {
        let offer = |flavor: Option<FlavorId>, groups: &[ResourceGroup]| {
            let key = |&resource: &ResourceId| {
                let group = groups.iter().find(|group| group.resources.contains(&resource))?;
                Some(FlavorResource { flavor: flavor.or(group.flavors.first().map(|each| each.0))?, resource })
            };
            FlavorChoice { flavor, keys: std::array::from_fn(|d| self.resources.get(d).and_then(key)) }
        };
        match spec.quota.groups.iter().find(|group| group.flavors.len() > 1) {
            None => vec![offer(None, &spec.quota.groups)],
            Some(choice) => {
                choice.flavors.iter().map(|&(flavor, _)| offer(Some(flavor), std::slice::from_ref(choice))).collect()
            }
        }
    }

    /// The least that the shape needs of one flavor, in a queue that has a choice of flavors or has none.
    #[inline]
    pub fn least(&self, shapes: &Shapes, id: ShapeId, has_choice: bool) -> FitSize {
        self.known.get(id.index()).copied().flatten().unwrap_or_else(|| self.work_out(&shapes[id], has_choice))
    }

    fn work_out(&self, shape: &Shape, has_choice: bool) -> FitSize {
        if has_choice && shape.pod_sets.len() > 2 && !self.counts_scans {
            return FitSize::default();
        }
        if has_choice {
            // Pod sets may take different flavors, so their sum says nothing.
            return self.least_of(&shape.pod_sets[self.largest_pod_set(shape)]);
        }
        let sets = shape.pod_sets.iter().map(|set| self.least_of(set));
        sets.fold(FitSize::default(), |sum, set| std::array::from_fn(|d| sum[d].saturating_add(set[d])))
    }

    /// The pod set that needs the most of the resources that the fewest ask for, such as GPUs. Of equal ones, the last.
    pub fn largest_pod_set(&self, shape: &Shape) -> usize {
        let rarest_first = |&set: &usize| {
            let mut size = self.least_of(&shape.pod_sets[set]);
            size.reverse();
            size
        };
        (0..shape.pod_sets.len()).max_by_key(rarest_first).unwrap_or(0)
    }

    fn least_of(&self, set: &PodSet) -> FitSize {
        let each = |&resource: &ResourceId| match resource {
            ResourceId::PODS => Some(Amount(1)),
            _ => set.charged.iter().find(|(each, _)| *each == resource).map(|&(_, amount)| amount),
        };
        std::array::from_fn(|d| self.resources.get(d).and_then(each).map_or(0, |amount| amount.times(set.min_pods).0))
    }
}
