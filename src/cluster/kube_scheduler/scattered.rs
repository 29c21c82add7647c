//! Reports when pods find no node although the nodes together have enough free for those pods.

use std::collections::{BTreeMap, BTreeSet};

use super::KubeScheduler;
use super::unplaced::{KindId, UnplacedGang};
use crate::cluster::nodes::load_on;
use crate::engine::FitSize;
use crate::model::{Amount, JobId, Note, PoolId, ResourceId, Resources};
use crate::runtime::Runtime;

/// Only the first few kinds of waiting pods, and the first few pod sets of each kind, are checked. This bounds the cost
/// however many pods wait.
const KINDS_PER_POOL: usize = 8;
const SETS_PER_KIND: usize = 16;

/// What was last reported in `Note::Scattered` and `Note::StrandedForPods`.
#[derive(Default)]
pub struct Scattered {
    workloads: BTreeSet<JobId>,
    free: Resources,
}

type Free = BTreeMap<ResourceId, Amount>;

impl KubeScheduler<'_, '_> {
    /// Reports changes in which workloads wait because room is scattered. Call after a placement pass, when no waiting
    /// pod has a node with room.
    pub(super) fn review_scattered(&mut self, rt: &mut Runtime) {
        if self.scenario.pools.is_empty()
            || self.pending.unplaced.is_empty() && self.pending.scattered.workloads.is_empty()
        {
            return;
        }
        self.nodes.keep_totals();
        let (mut workloads, mut most_free, mut pools) = (BTreeSet::new(), Free::new(), BTreeSet::new());
        for id in self.kinds_that_may_fit_in_all() {
            let kind = &self.pending.unplaced.kinds[id];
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
        for &workload in workloads.symmetric_difference(&self.pending.scattered.workloads) {
            rt.note(Note::Scattered { workload, is_scattered: workloads.contains(&workload) });
        }
        let free: Resources = most_free.into_iter().filter(|&(resource, _)| resource != ResourceId::PODS).collect();
        if free != self.pending.scattered.free {
            rt.note(Note::StrandedForPods(free.clone()));
        }
        self.pending.scattered = Scattered { workloads, free };
    }

    /// Reviews again if any workload is reported as scattered. Call when pods stop waiting or nodes are removed, since
    /// neither triggers a placement pass.
    pub fn review_scattered_if_any(&mut self, rt: &mut Runtime) {
        if !self.pending.scattered.workloads.is_empty() {
            self.review_scattered(rt);
        }
    }

    fn free_in_pools(&self, pools: impl Iterator<Item = PoolId>) -> Free {
        let free: Vec<_> = pools.map(|pool| self.nodes.free_in(pool, &Default::default())).collect();
        sum(free.iter().flatten())
    }

    /// The first waiting kinds of pods for which a single pod needs no more than the cluster has free in total.
    fn kinds_that_may_fit_in_all(&self) -> BTreeSet<KindId> {
        let free = self.free_in_pools(self.scenario.pools.ids());
        let mut kinds = BTreeSet::new();
        for (id, pool) in self.scenario.pools.iter() {
            let fits = |size: &FitSize| {
                pool.allocatable.iter().zip(size).all(|((resource, _), &need)| need <= free[resource].0)
            };
            let fronts = self.pending.unplaced.fronts_in(id, &fits).take(KINDS_PER_POOL);
            kinds.extend(fronts.map(|front| front.kind).filter(|&kind| !self.is_stocked_out(kind)));
        }
        kinds
    }

    /// Whether `free` is as much as all the waiting pods of the pod set ask for.
    fn is_enough(&self, kind: KindId, (workload, set): UnplacedGang, free: &Free) -> bool {
        let pods = self.gangs[workload].waiting[set].pods;
        let requests = &self.scenario.shape_of(workload).pod_sets[set].requests;
        let allocatable = &self.scenario.pools[self.pending.unplaced.kinds[kind].pools[0].0].allocatable;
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

/// Raises each amount in `most` to the amount in `other`. Two sets of nodes may overlap, so amounts are not added.
fn raise(most: &mut Free, other: Free) {
    for (resource, amount) in other {
        let most = most.entry(resource).or_default();
        *most = amount.max(*most);
    }
}
