//! What the backlog's index compares: the least that a shape needs, and the most that a queue could find.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::engine::{DIMENSIONS, Size, within};
use crate::model::{Amount, Id, Object, PodSet, ResourceId, Scenario, Shape};

/// The most of each indexed resource that a head could get, for each flavor that it could choose.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Room(SmallVec<[Size; 2]>);

impl Room {
    pub fn add(&mut self, flavor: Size) {
        if !self.holds(&flavor) {
            self.0.retain(|each| !within(each, &flavor));
            self.0.push(flavor);
        }
    }

    pub fn holds(&self, size: &Size) -> bool {
        self.0.iter().any(|room| within(size, room))
    }
}

pub struct Demands {
    /// The dimensions of a size: the resources that most shapes ask for.
    pub resources: Vec<ResourceId>,
}

impl Demands {
    pub fn new(scenario: &Scenario) -> Demands {
        let mut askers = vec![0_usize; scenario.names.resources.len()];
        for set in scenario.shapes.values().flat_map(|shape| &shape.pod_sets) {
            set.charged.iter().for_each(|(resource, _)| askers[resource.index()] += 1);
        }
        let counts_pods = |object: &Object| matches!(object, Object::ClusterQueue(_, spec) if spec.quota.quotas().any(|(key, _)| key.resource == ResourceId::PODS));
        askers[ResourceId::PODS.index()] = usize::from(scenario.objects.iter().any(counts_pods));
        let mut resources: Vec<_> = scenario.names.resources.ids().filter(|id| askers[id.index()] > 0).collect();
        resources.sort_by_key(|id| Reverse(askers[id.index()]));
        resources.truncate(DIMENSIONS);
        Demands { resources }
    }

    /// The least that the shape needs of one flavor, in a queue that has a choice of flavors or has none.
    pub fn least(&self, shape: &Shape, has_choice: bool) -> Size {
        let sets = shape.pod_sets.iter().map(|set| self.least_of(set));
        match (shape.pod_sets.len(), has_choice) {
            (1, _) | (_, false) => {
                sets.fold(Size::default(), |sum, set| std::array::from_fn(|d| sum[d].saturating_add(set[d])))
            }
            // Two pod sets may take different flavors, so their sum says nothing.
            (2, true) => sets.max().unwrap_or_default(),
            // The scans of two pod sets that fit can take turns for ever, while a third never fits.
            (_, true) => Size::default(),
        }
    }

    fn least_of(&self, set: &PodSet) -> Size {
        let each = |&resource: &ResourceId| match resource {
            ResourceId::PODS => Some(Amount(1)),
            _ => set.charged.iter().find(|(each, _)| *each == resource).map(|&(_, amount)| amount),
        };
        std::array::from_fn(|d| self.resources.get(d).and_then(each).map_or(0, |amount| amount.times(set.min_pods).0))
    }
}
