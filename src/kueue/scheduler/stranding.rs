//! Reports what is free on the nodes while a workload that fits its quota finds no topology placement.
//!
//! Waiters are sorted by how much they need of each quota and each total of free room. When one of those goes from 12
//! GPUs to 20, only the waiters that need 13 to 20 are visited.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assignment::{Assignment, NoFitReason};
use super::entry::Entry;
use crate::kueue::cache::{Cache, FreeTotal};
use crate::model::{
    Amount, ClusterQueueId, FlavorId, FlavorResource, JobId, Note, Resources, SharedSort, TopologyFailure, WorkloadId,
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
    has_new_waiter: bool,
}

impl Stranding {
    /// Makes the head a waiter, if it has failed for lack of a topology placement.
    pub fn failed(&mut self, rt: &mut KueueRuntime, cache: &mut Cache, entry: &Entry, assignment: &Assignment) {
        let Some(NoFitReason::Topology(flavor, TopologyFailure::NoRoom(shortfall))) = assignment.no_fit else { return };
        let head = entry.key.workload;
        let quota = assignment.usage.iter().map(|&(key, amount)| (Source::Quota(entry.cluster_queue, key), amount));
        let room = cache.topology.needs_in_all(flavor, entry.first_shape, &assignment.requests);
        let sources = quota.chain(room.into_iter().map(|(total, amount)| (Source::Nodes(total), amount)));
        let needs: Vec<_> = sources.map(|(source, amount)| (self.supply_of(source), amount)).collect();
        let is_scattered = match self.waiters.get(&head) {
            Some(known) if known.flavor == flavor && known.needs == needs => return,
            Some(known) => known.is_scattered,
            None => {
                self.has_new_waiter = true;
                rt.note(Note::NoPlacement { head: head.job, flavor, shortfall });
                false
            }
        };
        self.forget(head);
        let (mut unmet, mut unmet_quota) = (0, 0);
        for &(index, amount) in &needs {
            let supply = &mut self.supplies[index];
            if supply.needs.insert((amount, head)) && amount > supply.amount {
                unmet += 1;
                unmet_quota += i32::from(matches!(supply.source, Source::Quota(..)));
            }
        }
        if unmet_quota == 0 {
            self.within_quota.insert((flavor, head));
        }
        self.changed.push(head);
        self.waiters.insert(head, Waiter { flavor, needs, unmet, unmet_quota, is_scattered, is_in_changed: true });
    }

    fn supply_of(&mut self, source: Source) -> usize {
        self.supplies.iter().position(|supply| supply.source == source).unwrap_or_else(|| {
            self.supplies.push(Supply { source, amount: Amount::ZERO, needs: BTreeSet::new() });
            self.supplies.len() - 1
        })
    }

    pub fn forget(&mut self, workload: WorkloadId) {
        let Some(waiter) = self.waiters.remove(&workload) else { return };
        self.within_quota.remove(&(waiter.flavor, workload));
        for (index, amount) in waiter.needs {
            self.supplies[index].needs.remove(&(amount, workload));
        }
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
        if std::mem::take(&mut self.has_new_waiter) || free != self.last_noted {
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
