//! Reports when pods find no node although the nodes together have enough free for those pods.

use smallvec::SmallVec;

use super::KubeScheduler;
use super::kinds::SuitableGroup;
use super::node_filter::NodeFilter;
use super::unplaced::{FirstInLine, KindId};
use crate::cluster::nodes::fit_blocks::count_entry;
use crate::cluster::nodes::groups::GroupId;
use crate::cluster::nodes::holds;
use crate::cluster::nodes::search::amount_in;
use crate::engine::{FitSize, within};
use crate::model::{JobId, Note, PoolId, ResourceId, Resources, SharedSort};
use crate::runtime::Runtime;

/// Only the first few kinds of waiting pods, and the first few pod sets of each kind, are checked. This bounds the cost
/// however many pods wait.
const KINDS_PER_POOL: usize = 8;
const SETS_PER_KIND: usize = 16;

/// What was last reported in `Note::Scattered` and `Note::StrandedForPods`.
#[derive(Default)]
pub struct Scattered {
    /// In ascending order.
    workloads: Vec<JobId>,
    free: Resources,
    /// Kept between reviews, to save allocating it.
    buffer: Resources,
}

type Kinds = SmallVec<[KindId; KINDS_PER_POOL]>;

impl KubeScheduler<'_, '_> {
    /// Reports changes in which workloads wait because room is scattered. Call after a placement pass, when no waiting
    /// pod has a node with room.
    #[inline]
    pub(super) fn review_scattered(&mut self, rt: &mut Runtime) {
        if !self.pending.unplaced.is_empty() && !self.scenario.pools.is_empty() {
            self.report_scattered(rt);
        } else {
            self.review_scattered_if_any(rt);
        }
    }

    /// Reviews again if any workload is reported as scattered. Call when pods stop waiting or nodes are removed, since
    /// neither triggers a placement pass.
    pub fn review_scattered_if_any(&mut self, rt: &mut Runtime) {
        if !self.pending.scattered.workloads.is_empty() {
            self.report_scattered(rt);
        }
    }

    fn report_scattered(&mut self, rt: &mut Runtime) {
        let mut free = std::mem::take(&mut self.pending.scattered.buffer);
        let (mut workloads, mut most_free, mut kinds) = (Vec::new(), Resources::new(), Kinds::new());
        for id in self.kinds_that_may_fit_in_all(&mut free) {
            let (kind, before) = (&self.pending.unplaced.kinds[id], workloads.len());
            free.clear();
            for group in &kind.groups {
                self.nodes.add_free_in(&mut free, group.id, &group.load, &kind.filter);
            }
            let first_pool = |group: &&SuitableGroup| group.pools.iter().copied().find(|&pool| self.suits(pool, group));
            let Some(first) = kind.groups.iter().min_by_key(first_pool) else { continue };
            for (workload, set) in kind.members().take(SETS_PER_KIND) {
                let pods = self.gangs[workload].waiting[set].pods;
                let mut needs = self.nodes.groups.all[first.id].largest.iter().zip(&first.load);
                if needs.all(|(&(resource, _), amount)| amount.times(pods) <= *amount_in(&mut free, resource)) {
                    workloads.push(workload);
                }
            }
            if workloads.len() > before {
                kinds.push(id);
                raise(&mut most_free, &free);
            }
        }
        if kinds.len() > 1 {
            self.free_for_any_of(&kinds, &mut free);
            raise(&mut most_free, &free);
        }
        most_free.retain(|&(resource, _)| resource != ResourceId::PODS);
        workloads.shared_sort();
        workloads.dedup();
        let old = &self.pending.scattered;
        if workloads != old.workloads {
            let mut all = [&workloads[..], &old.workloads].concat();
            all.shared_sort();
            for changed in all.chunk_by(|a, b| a == b).filter(|equal| equal.len() == 1) {
                let is_scattered = workloads.binary_search(&changed[0]).is_ok();
                rt.note(Note::Scattered { workload: changed[0], is_scattered });
            }
        }
        if most_free != old.free {
            rt.note(Note::StrandedForPods(most_free.clone()));
        }
        self.pending.scattered = Scattered { workloads, free: most_free, buffer: free };
    }

    fn suits(&self, pool: PoolId, group: &SuitableGroup) -> bool {
        holds(&self.scenario.pools[pool].allocatable, &group.load)
    }

    fn suits_all(&self, group: &SuitableGroup) -> bool {
        holds(&self.nodes.groups.all[group.id].smallest, &group.load)
    }

    /// Sets `free` to what is free in the pools of which every node suits one of the kinds.
    fn free_for_any_of(&self, kinds: &[KindId], free: &mut Resources) {
        let (groups, every_node) = (&self.nodes.groups, NodeFilter::default());
        let kinds = kinds.iter().map(|&kind| &self.pending.unplaced.kinds[kind]);
        let mut all = Vec::from_iter(kinds.flat_map(|kind| kind.groups.iter().map(move |group| (group, &kind.filter))));
        all.shared_sort_by_key(|(group, _)| groups.all[group.id].class);
        free.clear();
        for alike in all.chunk_by(|a, b| groups.all[a.0.id].class == groups.all[b.0.id].class) {
            let covers_all = |id| id == groups.all[id].class || alike.iter().all(|(other, _)| other.id == id);
            let widest =
                alike.iter().find(|(group, filter)| filter.is_empty() && self.suits_all(group) && covers_all(group.id));
            if let Some((group, _)) = widest {
                self.nodes.add_free_in(free, group.id, &[], &every_node);
                continue;
            }
            let mut pools = Vec::new();
            for (group, filter) in alike {
                pools.extend(group.pools.iter().filter(|&&pool| self.suits(pool, group) && filter.passes_all(pool)));
            }
            pools.shared_sort();
            pools.dedup();
            for pool in pools {
                self.nodes.add_free_of(free, pool, &every_node);
            }
        }
    }

    /// For each pool, the first waiting kinds of pods for which a single pod needs no more than the cluster has free in
    /// total. Sets `free` to that total.
    fn kinds_that_may_fit_in_all(&self, free: &mut Resources) -> Kinds {
        let (groups, unplaced) = (&self.nodes.groups, &self.pending.unplaced);
        free.clear();
        for &class in &groups.classes {
            self.nodes.add_free_in(free, class, &[], &NodeFilter::default());
        }
        let mut fronts = SmallVec::<[(GroupId, FirstInLine, &SuitableGroup); KINDS_PER_POOL]>::new();
        for &id in unplaced.groups_in_line() {
            let mut room = FitSize::default();
            for (room, &(resource, _)) in room.iter_mut().zip(&groups.all[id].largest) {
                *room = amount_in(free, resource).0;
            }
            let (mut past, mut for_all_pools) = (None, 0);
            while for_all_pools < KINDS_PER_POOL
                && let Some(front) = unplaced.next_in(id, past, &|size| within(size, &room))
                && let Some(group) = unplaced.kinds[front.kind].groups.iter().find(|group| group.id == id)
            {
                fronts.push((id, front, group));
                for_all_pools += usize::from(self.suits_all(group));
                past = Some(front);
            }
        }
        let is_among_first = |pool: PoolId, front: FirstInLine| {
            count_entry();
            let of_group = |&id: &GroupId| {
                fronts[fronts.partition_point(|each| each.0 < id)..].iter().take_while(move |each| each.0 == id)
            };
            let others = groups.of_pool(pool).iter().flat_map(of_group);
            others
                .filter(|(_, other, group)| *other < front && self.suits(pool, group))
                .nth(KINDS_PER_POOL - 1)
                .is_none()
        };
        // Unless some pod is too large for some pools of a group, pools that are in the same groups give one answer.
        let is_even = fronts.iter().all(|(.., group)| self.suits_all(group));
        let pools = |id| if is_even { groups.samples_of(id) } else { &groups.all[id].pools[..] };
        let mut kinds = Kinds::new();
        for &(id, front, group) in &fronts {
            if !self.is_stocked_out(front.kind)
                && (fronts.len() <= KINDS_PER_POOL
                    || pools(id).iter().any(|&pool| self.suits(pool, group) && is_among_first(pool, front)))
                && let Err(at) = kinds.binary_search(&front.kind)
            {
                kinds.insert(at, front.kind);
            }
        }
        kinds
    }
}

/// Raises each amount in `most` to the amount in `other`. Two sets of nodes may overlap, so amounts are not added.
fn raise(most: &mut Resources, other: &Resources) {
    for &(resource, amount) in other {
        let most = amount_in(most, resource);
        *most = amount.max(*most);
    }
}
