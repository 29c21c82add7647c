//! Tells the timeline's readers what is free on the nodes while a workload that has the quota finds no placement.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::assignment::{Assignment, Lack};
use crate::kueue::cache::Cache;
use crate::model::{Amount, ClusterQueueId, FlavorId, FlavorResource, Misfit, Note, Resources, WorkloadId};
use crate::runtime::Runtime;

struct Waiter {
    cluster_queue: ClusterQueueId,
    flavor: FlavorId,
    usage: Vec<(FlavorResource, Amount)>,
}

#[derive(Default)]
pub struct Stranding {
    /// The heads whose last try failed only for want of a placement.
    waiters: BTreeMap<WorkloadId, Waiter>,
    told: Resources,
}

impl Stranding {
    pub fn failed(
        &mut self,
        rt: &mut Runtime,
        head: WorkloadId,
        cluster_queue: ClusterQueueId,
        assignment: &Assignment,
    ) {
        if let Some(Lack::Topology(flavor, Misfit::NoRoom(shortfall))) = assignment.lack {
            let waiter = Waiter { cluster_queue, flavor, usage: assignment.usage.clone() };
            if self.waiters.insert(head, waiter).is_none() {
                rt.note(Note::NoPlacement { head, flavor, shortfall });
            }
        }
    }

    pub fn forget(&mut self, workload: WorkloadId) {
        self.waiters.remove(&workload);
    }

    #[inline]
    pub fn review(&mut self, rt: &mut Runtime, cache: &Cache) {
        if !self.waiters.is_empty() || !self.told.is_empty() {
            self.tell_what_is_free(rt, cache);
        }
    }

    fn tell_what_is_free(&mut self, rt: &mut Runtime, cache: &Cache) {
        let mut flavors = SmallVec::<[FlavorId; 2]>::new();
        for Waiter { cluster_queue, flavor, usage } in self.waiters.values() {
            if !flavors.contains(flavor) && cache.quota.fits(*cluster_queue, usage) {
                flavors.push(*flavor);
            }
        }
        let free = cache.topology.free_in(&flavors);
        if free != self.told {
            self.told = free.clone();
            rt.note(Note::Stranded(free));
        }
    }
}
