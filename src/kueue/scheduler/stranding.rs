//! Reports what is free on the nodes while a workload that fits its quota finds no topology placement.
//!
//! Waiters are sorted by how much they need of each quota and each total of free room. When one of those goes from 12
//! GPUs to 20, only the waiters that need 13 to 20 are visited.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assignment::{Assignment, NoFitReason};
use super::entry::Entry;
use crate::kueue::cache::{Cache, FreeTotal, PodSetRequest};
use crate::model::{
    Amount, ClusterQueueId, FlavorId, FlavorResource, JobId, Note, Resources, ShapeId, SharedSort, TopologyFailure,
    WorkloadId,
};
use crate::runtime::KueueRuntime;

const LAST_WORKLOAD: WorkloadId = WorkloadId { job: JobId(u32::MAX), slot: u32::MAX };

/// Something of which a waiter needs an amount.
#[derive(PartialEq)]
enum Source {
    Quota(ClusterQueueId, FlavorResource),
    Nodes(FreeTotal),
}

struct Supply {
    source: Source,
    /// What the source had when it was last read.
    amount: Amount,
    needs: BTreeSet<(Amount, WorkloadId)>,
}

/// A head that found no topology placement.
struct Waiter {
    flavor: FlavorId,
    shape: ShapeId,
    requests: SmallVec<[PodSetRequest; 2]>,
    /// Each index into `Stranding::supplies` that the head draws on, with the amount.
    needs: Vec<(usize, Amount)>,
    /// How many of `needs` are not met, and how many of those are for quota.
    unmet: i32,
    unmet_quota: i32,
    /// Whether the quota fits and the flavor's nodes have enough free in total, as last sent in `Note::Scattered`.
    is_scattered: bool,
    is_in_changed: bool,
}

#[derive(Default)]
pub struct Stranding {
    /// The heads that have failed for lack of a topology placement, until `forget` is called.
    waiters: FxHashMap<WorkloadId, Waiter>,
    supplies: Vec<Supply>,
    /// The waiters whose quota fits.
    within_quota: BTreeSet<(FlavorId, WorkloadId)>,
    /// The waiters whose last `Note::Scattered` may be out of date.
    changed: Vec<WorkloadId>,
    /// The free capacity in the last `Note::Stranded`.
    last_noted: Resources,
    /// A waiter is new or may use other nodes, so the next review reads the nodes even if as much is free as before.
    must_read_nodes: bool,
}

impl Stranding {
    /// Makes the head a waiter, if it has failed for lack of a topology placement.
    pub fn failed(&mut self, rt: &mut KueueRuntime, cache: &mut Cache, entry: &Entry, assignment: &Assignment) {
        let Some(NoFitReason::Topology(flavor, TopologyFailure::NoRoom(shortfall))) = assignment.no_fit else { return };
        let head = entry.key.workload;
        let quota = assignment.usage.iter().map(|&(key, amount)| (Source::Quota(entry.cluster_queue, key), amount));
        let mut needs: Vec<_> = quota.map(|(source, amount)| (self.supply_of(source), amount)).collect();
        let (shape, requests) = (entry.first_shape, &assignment.requests);
        self.add_node_needs(&mut needs, cache.topology.needs_in_all(flavor, shape, requests));
        let is_scattered = match self.waiters.get(&head) {
            Some(known) if known.flavor == flavor && known.needs == needs && known.requests[..] == requests[..] => {
                return;
            }
            Some(known) => known.is_scattered,
            None => {
                self.must_read_nodes = true;
                rt.note(Note::NoPlacement { head: head.job, flavor, shortfall });
                false
            }
        };
        self.forget(head);
        let requests = SmallVec::from_slice(requests);
        let waiter =
            Waiter { flavor, shape, requests, needs, unmet: 0, unmet_quota: 0, is_scattered, is_in_changed: false };
        self.insert(head, waiter);
    }

    /// Works out again which nodes each waiter may use. That cannot be left to the waiter's next cycle, which may be
    /// skipped or never come.
    #[cold]
    pub fn taints_changed(&mut self, cache: &mut Cache) {
        let mut workloads: Vec<_> = self.waiters.keys().copied().collect();
        workloads.shared_sort();
        for workload in workloads {
            let Some(mut waiter) = self.remove(workload) else { continue };
            waiter.needs.retain(|&(index, _)| matches!(self.supplies[index].source, Source::Quota(..)));
            let room = cache.topology.needs_in_all(waiter.flavor, waiter.shape, &waiter.requests);
            self.add_node_needs(&mut waiter.needs, room);
            self.insert(workload, waiter);
            self.must_read_nodes = true;
        }
    }

    fn add_node_needs(&mut self, needs: &mut Vec<(usize, Amount)>, room: Vec<(FreeTotal, Amount)>) {
        needs.extend(room.into_iter().map(|(total, amount)| (self.supply_of(Source::Nodes(total)), amount)));
    }

    /// Enters the waiter's needs in the supplies, and counts those that are not met.
    fn insert(&mut self, workload: WorkloadId, mut waiter: Waiter) {
        (waiter.unmet, waiter.unmet_quota, waiter.is_in_changed) = (0, 0, true);
        for &(index, amount) in &waiter.needs {
            let supply = &mut self.supplies[index];
            if supply.needs.insert((amount, workload)) && amount > supply.amount {
                waiter.unmet += 1;
                waiter.unmet_quota += i32::from(matches!(supply.source, Source::Quota(..)));
            }
        }
        if waiter.unmet_quota == 0 {
            self.within_quota.insert((waiter.flavor, workload));
        }
        self.changed.push(workload);
        self.waiters.insert(workload, waiter);
    }

    fn supply_of(&mut self, source: Source) -> usize {
        self.supplies.iter().position(|supply| supply.source == source).unwrap_or_else(|| {
            self.supplies.push(Supply { source, amount: Amount::ZERO, needs: BTreeSet::new() });
            self.supplies.len() - 1
        })
    }

    pub fn forget(&mut self, workload: WorkloadId) {
        self.remove(workload);
    }

    fn remove(&mut self, workload: WorkloadId) -> Option<Waiter> {
        let waiter = self.waiters.remove(&workload)?;
        self.within_quota.remove(&(waiter.flavor, workload));
        for &(index, amount) in &waiter.needs {
            self.supplies[index].needs.remove(&(amount, workload));
        }
        Some(waiter)
    }

    /// Notes the free capacity in the waiters' flavors, if it has changed since the last note.
    #[inline(always)]
    pub fn review(&mut self, rt: &mut KueueRuntime, cache: &mut Cache) {
        if !self.waiters.is_empty() || !self.last_noted.is_empty() {
            self.note_free_capacity(rt, cache);
        }
    }

    #[inline(never)]
    fn note_free_capacity(&mut self, rt: &mut KueueRuntime, cache: &Cache) {
        self.read_supplies(|source| match *source {
            Source::Quota(queue, key) => Some(cache.quota.available(cache.quota.cell(queue, key))),
            Source::Nodes(_) => None,
        });
        let free = cache.topology.free_in(&self.flavors_within_quota());
        if std::mem::take(&mut self.must_read_nodes) || free != self.last_noted {
            self.read_supplies(|source| match source {
                Source::Quota(..) => None,
                Source::Nodes(total) => Some(cache.topology.free_total(total)),
            });
            for workload in self.changed.drain(..) {
                let Some(waiter) = self.waiters.get_mut(&workload) else { continue };
                waiter.is_in_changed = false;
                let is_scattered = waiter.unmet == 0;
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

    /// Updates each supply for which `read` gives an amount, and the waiters whose need lies between the old and the new.
    fn read_supplies(&mut self, read: impl Fn(&Source) -> Option<Amount>) {
        for supply in self.supplies.iter_mut().filter(|supply| !supply.needs.is_empty()) {
            let Some(new) = read(&supply.source).filter(|&new| new != supply.amount) else { continue };
            let old = std::mem::replace(&mut supply.amount, new);
            let step = if new < old { 1 } else { -1 };
            for &(_, workload) in supply.needs.range((old.min(new), LAST_WORKLOAD)..(old.max(new), LAST_WORKLOAD)) {
                let waiter = self.waiters.get_mut(&workload).expect("a waiter's needs are forgotten with it");
                waiter.unmet += step;
                if (waiter.unmet == 0) != waiter.is_scattered && !std::mem::replace(&mut waiter.is_in_changed, true) {
                    self.changed.push(workload);
                }
                if let Source::Quota(..) = supply.source {
                    waiter.unmet_quota += step;
                    if waiter.unmet_quota == 0 {
                        self.within_quota.insert((waiter.flavor, workload));
                    } else if waiter.unmet_quota == step {
                        self.within_quota.remove(&(waiter.flavor, workload));
                    }
                }
            }
        }
    }

    /// The flavors that have a waiter whose quota fits, in the order of the first such waiter of each.
    fn flavors_within_quota(&self) -> SmallVec<[FlavorId; 2]> {
        let next_flavor =
            |&&(flavor, _): &&(FlavorId, WorkloadId)| self.within_quota.range((flavor, LAST_WORKLOAD)..).next();
        let mut firsts: SmallVec<[_; 2]> = std::iter::successors(self.within_quota.first(), next_flavor).collect();
        firsts.shared_sort_by_key(|&&(_, workload)| workload);
        firsts.into_iter().map(|&(flavor, _)| flavor).collect()
    }
}
