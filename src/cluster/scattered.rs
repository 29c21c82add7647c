//! Tells the timeline's readers when pods find no node although the nodes together have enough free for them.

use std::collections::{BTreeMap, BTreeSet};

use super::Cluster;
use super::kube_scheduler::unplaced::{KindId, UnplacedGang};
use super::nodes::load_on;
use crate::engine::FitSize;
use crate::model::{Amount, JobId, Note, PoolId, ResourceId, Resources};
use crate::runtime::Runtime;

/// Only the front of a long line is looked at, so that a pass costs the same however many pods wait.
const KINDS_PER_POOL: usize = 8;
const SETS_PER_KIND: usize = 16;

/// What was last told.
#[derive(Default)]
pub struct Scattered {
    workloads: BTreeSet<JobId>,
    free: Resources,
}

type Free = BTreeMap<ResourceId, Amount>;

impl Cluster<'_> {
    /// Call after a pass, when no pod that still waits has a node with room.
    pub(super) fn review_scattered(&mut self, rt: &mut Runtime) {
        if self.scenario.pools.is_empty() || self.unplaced.is_empty() && self.scattered.workloads.is_empty() {
            return;
        }
        self.nodes.keep_totals();
        let (mut workloads, mut most_free, mut pools) = (BTreeSet::new(), Free::new(), BTreeSet::new());
        for id in self.kinds_that_may_fit_in_all() {
            let kind = &self.unplaced.kinds[id];
            let free: Vec<_> = kind.pools.iter().map(|&(pool, _)| self.nodes.free_in(pool, &kind.filter)).collect();
            let free = sum(free.iter().flatten());
            let mut is_scattered = false;
            for member in kind.members().take(SETS_PER_KIND) {
                if self.is_enough(id, member, &free) {
                    workloads.insert(member.0);
                    is_scattered = true;
                }
            }
            if is_scattered {
                pools.extend(kind.pools.iter().map(|&(pool, _)| pool).filter(|&pool| kind.filter.passes_all(pool)));
                raise(&mut most_free, free);
            }
        }
        raise(&mut most_free, self.free_in_pools(pools.into_iter()));
        for &workload in workloads.symmetric_difference(&self.scattered.workloads) {
            rt.note(Note::Scattered { workload, is_scattered: workloads.contains(&workload) });
        }
        let free: Resources = most_free.into_iter().filter(|&(resource, _)| resource != ResourceId::PODS).collect();
        if free != self.scattered.free {
            rt.note(Note::StrandedForPods(free.clone()));
        }
        self.scattered = Scattered { workloads, free };
    }

    /// Call when pods leave the line or nodes go, which brings no pass.
    pub(super) fn review_scattered_if_told(&mut self, rt: &mut Runtime) {
        if !self.scattered.workloads.is_empty() {
            self.review_scattered(rt);
        }
    }

    fn free_in_pools(&self, pools: impl Iterator<Item = PoolId>) -> Free {
        let free: Vec<_> = pools.map(|pool| self.nodes.free_in(pool, &Default::default())).collect();
        sum(free.iter().flatten())
    }

    /// The first kinds in line of which one pod is no larger than all that is free in the cluster.
    fn kinds_that_may_fit_in_all(&self) -> BTreeSet<KindId> {
        let free = self.free_in_pools(self.scenario.pools.ids());
        let mut kinds = BTreeSet::new();
        for (id, pool) in self.scenario.pools.iter() {
            let fits = |size: &FitSize| {
                pool.allocatable.iter().zip(size).all(|((resource, _), &need)| need <= free[resource].0)
            };
            let fronts = self.unplaced.fronts_in(id, &fits).take(KINDS_PER_POOL);
            kinds.extend(fronts.map(|front| front.kind).filter(|&kind| !self.is_stocked_out(kind)));
        }
        kinds
    }

    /// Whether `free` is as much as all the waiting pods of the pod set ask for.
    fn is_enough(&self, kind: KindId, (workload, set): UnplacedGang, free: &Free) -> bool {
        let pods = self.gangs[workload].waiting[set].pods;
        let requests = &self.scenario.shape_of(workload).pod_sets[set].requests;
        let allocatable = &self.scenario.pools[self.unplaced.kinds[kind].pools[0].0].allocatable;
        let load = load_on(allocatable, requests).unwrap_or_default();
        allocatable.iter().zip(load).all(|((resource, _), amount)| amount.times(pods) <= free[resource])
    }
}

fn sum<'a>(amounts: impl Iterator<Item = &'a (ResourceId, Amount)>) -> Free {
    let mut total = Free::new();
    for &(resource, amount) in amounts {
        *total.entry(resource).or_default() += amount;
    }
    total
}

/// Two sets of nodes may overlap, so the larger amount counts and not the sum.
fn raise(most: &mut Free, other: Free) {
    for (resource, amount) in other {
        let most = most.entry(resource).or_default();
        *most = amount.max(*most);
    }
}
