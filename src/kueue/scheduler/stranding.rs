//! Reports what is free on the nodes while a workload that fits its quota finds no topology placement.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::assignment::{Assignment, NoFitReason};
use super::entry::Entry;
use crate::kueue::cache::{Cache, PodSetRequest};
use crate::model::{
    Amount, ClusterQueueId, FlavorId, FlavorResource, Note, Resources, ShapeId, TopologyFailure, WorkloadId,
};
use crate::runtime::KueueRuntime;

/// A head that found no topology placement, with the quota and the placement that the head asked for.
struct Waiter {
    cluster_queue: ClusterQueueId,
    first_shape: ShapeId,
    flavor: FlavorId,
    usage: Vec<(FlavorResource, Amount)>,
    requests: Vec<PodSetRequest>,
    /// Whether the quota fits and the flavor's nodes have enough free in total, as last sent in `Note::Scattered`.
    is_scattered: bool,
}

#[derive(Default)]
pub struct Stranding {
    /// The heads that have failed for lack of a topology placement, until `forget` is called.
    waiters: BTreeMap<WorkloadId, Waiter>,
    /// The free capacity in the last `Note::Stranded`.
    last_noted: Resources,
    has_new_waiter: bool,
}

impl Stranding {
    pub fn failed(&mut self, rt: &mut KueueRuntime, entry: &Entry, assignment: &Assignment) {
        if let Some(NoFitReason::Topology(flavor, TopologyFailure::NoRoom(shortfall))) = assignment.no_fit {
            let (head, cluster_queue) = (entry.key.workload, entry.cluster_queue);
            let is_scattered = self.waiters.get(&head).is_some_and(|known| known.is_scattered);
            let (usage, requests) = (assignment.usage.clone(), assignment.requests.clone());
            let waiter =
                Waiter { cluster_queue, first_shape: entry.first_shape, flavor, usage, requests, is_scattered };
            if self.waiters.insert(head, waiter).is_none() {
                self.has_new_waiter = true;
                rt.note(Note::NoPlacement { head: head.job, flavor, shortfall });
            }
        }
    }

    pub fn forget(&mut self, workload: WorkloadId) {
        self.waiters.remove(&workload);
    }

    /// Notes the free capacity in the waiters' flavors, if it has changed since the last note.
    #[inline(always)]
    pub fn review(&mut self, rt: &mut KueueRuntime, cache: &mut Cache) {
        if !self.waiters.is_empty() || !self.last_noted.is_empty() {
            self.note_free_capacity(rt, cache);
        }
    }

    #[inline(never)]
    fn note_free_capacity(&mut self, rt: &mut KueueRuntime, cache: &mut Cache) {
        let mut flavors = SmallVec::<[FlavorId; 2]>::new();
        for Waiter { cluster_queue, flavor, usage, .. } in self.waiters.values() {
            if !flavors.contains(flavor) && cache.quota.fits(*cluster_queue, usage) {
                flavors.push(*flavor);
            }
        }
        let free = cache.topology.free_in(&flavors);
        if std::mem::take(&mut self.has_new_waiter) || free != self.last_noted {
            for (&workload, waiter) in &mut self.waiters {
                let is_scattered = cache.quota.fits(waiter.cluster_queue, &waiter.usage)
                    && cache.topology.has_enough_in_all(waiter.flavor, waiter.first_shape, &waiter.requests);
                if std::mem::replace(&mut waiter.is_scattered, is_scattered) != is_scattered {
                    rt.note(Note::Scattered { workload: workload.job, is_scattered });
                }
            }
        }
        if free != self.last_noted {
            self.last_noted = free.clone();
            rt.note(Note::Stranded(free));
        }
    }
}
