//! Passing over the shapes that cannot fit, without a cycle for each.

use std::cmp::Reverse;

use super::Ticket;
use crate::engine::{DIMENSIONS, Size, within};
use crate::kueue::{Kueue, Objects};
use crate::model::{
    Amount, ClusterQueueId, FlavorResource, Id, PreemptionPolicy, ResourceId, Scenario, Shape, ShapeId, Table, Time,
    WhenCan,
};

/// The least that each shape can be admitted with, in the resources that most shapes ask for.
pub struct Demands {
    resources: Vec<ResourceId>,
    pub least: Table<ShapeId, Size>,
}

impl Demands {
    pub fn new(scenario: &Scenario) -> Demands {
        let mut askers = vec![0_usize; scenario.names.resources.len()];
        for set in scenario.shapes.values().flat_map(|shape| &shape.pod_sets) {
            set.charged.iter().for_each(|(resource, _)| askers[resource.index()] += 1);
        }
        let mut resources: Vec<_> = scenario.names.resources.ids().filter(|id| askers[id.index()] > 0).collect();
        resources.sort_by_key(|id| Reverse(askers[id.index()]));
        resources.truncate(DIMENSIONS);
        let least = |shape: &Shape| -> Size {
            // Pod sets may take different flavors, so their sum says nothing.
            if shape.pod_sets.len() > 1 && scenario.names.flavors.len() > 1 {
                return Size::default();
            }
            let charged = || {
                shape
                    .pod_sets
                    .iter()
                    .flat_map(|set| set.charged.iter().map(|&(each, amount)| (each, amount.times(set.min_pods))))
            };
            let total =
                |resource| charged().filter(|&(each, _)| each == resource).map(|(_, amount)| amount).sum::<Amount>();
            std::array::from_fn(|d| resources.get(d).map_or(0, |&resource| total(resource).0))
        };
        Demands { least: scenario.shapes.values().map(least).collect(), resources }
    }
}

/// Whether a head that needs more than is free takes exactly one cycle to fail, and
/// meets no other head that it could affect.
pub fn is_exact_for(id: ClusterQueueId, objects: &Objects) -> bool {
    let spec = objects.cluster_queue(id);
    let groups = &spec.quota.groups;
    let scan_can_pause = groups.iter().any(|group| group.flavors.len() > 1)
        && (groups.len() > 1 || spec.fungibility.when_can_preempt == WhenCan::MayStopSearch);
    spec.quota.parent.is_none()
        && !scan_can_pause
        && objects.feeders[id].iter().all(|&queue| objects.is_selected(queue))
}

/// What the next cycles hold for a ClusterQueue that shares nothing.
pub enum Outlook {
    /// It takes a cycle to tell.
    Open,
    /// Kueue would spend so many cycles on failing the leading shapes, which are now failed.
    PassedOver(u32),
    /// Its StrictFIFO head cannot fit.
    Stuck,
}

impl Kueue<'_> {
    /// Fails the leading shapes that cannot fit.
    pub(in crate::kueue) fn pass_over(&mut self, id: ClusterQueueId, now: Time) -> Outlook {
        let line = &self.queues.lines[id];
        if !line.indexed || line.has_had_backoff || self.head_may_preempt(id, now) {
            return Outlook::Open;
        }
        let room = self.room(id);
        let line = &mut self.queues.lines[id];
        if line.sorted {
            let is_stuck = |head: &Ticket| {
                !within(&self.queues.demands.least[head.shape], &room) && self.records[head.workload].scan.is_none()
            };
            let Some(head) = line.backlog.head(None, &|_| 0).filter(is_stuck) else { return Outlook::Open };
            (line.last_head, line.last_head_was_skipped) = (Some(head), false);
            return Outlook::Stuck;
        }
        let passed = line.backlog.pass_over(&room);
        if passed == 0 {
            return Outlook::Open;
        }
        line.failed_shapes += passed;
        (line.last_head, line.last_head_was_skipped) = (None, false);
        self.queues.list_for_retry(id, &self.quota);
        Outlook::PassedOver(passed)
    }

    /// The most of each resource that any one flavor has free.
    fn room(&self, id: ClusterQueueId) -> Size {
        let groups = &self.objects.cluster_queue(id).quota.groups;
        let most_free = |resource: ResourceId| match groups.iter().find(|group| group.resources.contains(&resource)) {
            None => Amount::UNLIMITED,
            Some(group) => {
                let cells =
                    group.flavors.iter().map(|&(flavor, _)| self.quota.cell(id, FlavorResource { flavor, resource }));
                cells.map(|cell| self.quota.available(cell)).max().unwrap_or_default()
            }
        };
        let mut room = Size::default();
        room.iter_mut().zip(&self.queues.demands.resources).for_each(|(room, &resource)| *room = most_free(resource).0);
        room
    }

    /// If the head cannot, neither can those behind it, whose priority is no higher.
    fn head_may_preempt(&mut self, id: ClusterQueueId, now: Time) -> bool {
        let policy = self.objects.cluster_queue(id).preemption.within_cluster_queue;
        if policy == PreemptionPolicy::Never && self.queues.lines[id].preemptor.is_none() {
            return false;
        }
        let Some(head) = self.head_of(id, now) else { return false };
        let outranks = |lowest: i32| {
            lowest < head.priority.0 || policy != PreemptionPolicy::LowerPriority && lowest == head.priority.0
        };
        // Those who are leaving come first whatever their priority; the rest are in order of it.
        let first = self.holders.by_queue[id].keys().next();
        self.queues.lines[id].preemptor == Some(head)
            || first.is_some_and(|first| !first.staying || outranks(first.priority))
    }
}
