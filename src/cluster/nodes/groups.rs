//! Groups similar pools, so that the cost of a pod does not grow with the number of pools.
//!
//! Node objects that differ in a label or by a few bytes of memory each make a pool, so there can be thousands. Pools
//! that have the same resources, in amounts within the same power of two, make a class. A group is the pools of one
//! class that suit some pods.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::group_index::GroupIndex;
use super::pool::PoolState;
use crate::model::{NodeId, PoolId, Resources, Table, ids};

ids! {
    /// A group of pools.
    GroupId
}

/// A group of at most so many pools is searched pool by pool.
const FEW_POOLS: usize = 4;
/// The most indexes that a change to one node has to update, beside that of its class.
const INDEXES_PER_POOL: usize = 8;

pub struct PoolGroup {
    /// In ascending order.
    pub pools: Arc<[PoolId]>,
    /// The least and the most that a node of the group has of each resource.
    pub smallest: Resources,
    pub largest: Resources,
    /// The group of all pools of the same class.
    pub class: GroupId,
    /// The group whose indexes serve this group: itself, or its class if its pools are in too many indexes already.
    pub indexed_by: GroupId,
    pub(super) index: Option<GroupIndex>,
    samples: OnceCell<Vec<PoolId>>,
}

impl PoolGroup {
    pub fn contains(&self, pool: PoolId) -> bool {
        self.pools.binary_search(&pool).is_ok()
    }
}

#[derive(Default)]
pub struct PoolGroups {
    pub all: Table<GroupId, PoolGroup>,
    pub classes: Vec<GroupId>,
    known: FxHashMap<Arc<[PoolId]>, GroupId>,
    /// The groups that each pool is in, its class first.
    of_pool: Table<PoolId, Vec<GroupId>>,
    /// The groups that each pool is in and that are indexed by themselves, its class first.
    indexed: Table<PoolId, Vec<GroupId>>,
}

impl PoolGroups {
    pub(super) fn new(pools: &Table<PoolId, PoolState>) -> PoolGroups {
        let (mut classes, mut places) = (Vec::<Vec<PoolId>>::new(), FxHashMap::default());
        for (id, pool) in pools.iter() {
            let scale = Vec::from_iter(pool.allocatable.iter().map(|&(each, room)| (each, room.0.leading_zeros())));
            let place = *places.entry(scale).or_insert(classes.len());
            classes.resize_with(places.len(), Vec::new);
            classes[place].push(id);
        }
        let none = || Table::filled(pools.len(), Vec::new);
        let mut groups = PoolGroups { of_pool: none(), indexed: none(), ..PoolGroups::default() };
        groups.classes = classes.iter().map(|members| groups.group_of(members, pools)).collect();
        groups
    }

    pub fn of_pool(&self, pool: PoolId) -> &[GroupId] {
        &self.of_pool[pool]
    }

    /// Some of the group's pools: one for all those that are in just the same groups.
    pub fn samples_of(&self, group: GroupId) -> &[PoolId] {
        self.all[group].samples.get_or_init(|| {
            let mut seen = FxHashSet::default();
            self.all[group].pools.iter().copied().filter(|&pool| seen.insert(self.of_pool(pool))).collect()
        })
    }

    pub fn indexes_of(&self, pool: PoolId) -> &[GroupId] {
        &self.indexed[pool]
    }

    /// The group of these pools, which are of one class and in ascending order.
    pub(super) fn group_of(&mut self, members: &[PoolId], pools: &Table<PoolId, PoolState>) -> GroupId {
        if let Some(&id) = self.known.get(members) {
            return id;
        }
        let id = GroupId(self.all.len() as u32);
        let class = self.of_pool[members[0]].first().copied().unwrap_or(id);
        let has_index = members.iter().all(|&pool| self.indexed[pool].len() <= INDEXES_PER_POOL);
        let mut smallest = pools[members[0]].allocatable.clone();
        let mut largest = smallest.clone();
        for &pool in members {
            for (d, &room) in pools[pool].allocatable.iter().enumerate() {
                (smallest[d], largest[d]) = (room.min(smallest[d]), room.max(largest[d]));
            }
            for &overlapping in &self.of_pool[pool] {
                self.all[overlapping].samples.take();
            }
            self.of_pool[pool].push(id);
            if has_index {
                self.indexed[pool].push(id);
            }
        }
        let index = (has_index && members.len() > FEW_POOLS).then(|| GroupIndex::new(members, pools));
        let indexed_by = if has_index { id } else { class };
        self.known.insert(members.into(), id);
        self.all.push(PoolGroup {
            pools: members.into(),
            smallest,
            largest,
            class,
            indexed_by,
            index,
            samples: OnceCell::new(),
        })
    }

    /// Adds a node to the indexes, or with -1 takes it out.
    #[inline]
    pub(super) fn count(&mut self, pool: &PoolState, node: NodeId, sign: i64) {
        for &group in &self.indexed[node.pool] {
            if let Some(index) = &mut self.all[group].index {
                index.count(pool, node, sign);
            }
        }
    }
}
