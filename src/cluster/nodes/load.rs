//! What a pod takes of a node.

use smallvec::SmallVec;

use crate::engine::{DIMENSIONS, FitSize};
use crate::model::{Amount, Pool, ResourceId, Resources};

/// Amounts in the order of a pool's `allocatable`.
pub type NodeLoad = SmallVec<[Amount; DIMENSIONS]>;

/// What a pod takes of a node of this pool; `None` if no such node can hold it.
#[inline]
pub fn load_on(allocatable: &Resources, requests: &Resources) -> Option<NodeLoad> {
    let mut load = NodeLoad::new();
    for &(resource, _) in allocatable.iter() {
        load.push(Amount((resource == ResourceId::PODS).into()));
    }
    for &(resource, amount) in requests {
        match allocatable.iter().position(|&(each, _)| each == resource) {
            Some(index) => load[index] = amount,
            None if amount == Amount::ZERO || resource <= ResourceId::PODS => {}
            None => return None,
        }
    }
    holds(allocatable, &load).then_some(load)
}

/// Whether an empty node has room for the load.
pub fn holds(allocatable: &Resources, load: &[Amount]) -> bool {
    load.iter().zip(allocatable).all(|(need, (_, room))| need <= room)
}

/// The first `DIMENSIONS` amounts, by which pods and nodes are indexed.
#[inline]
pub fn leading(load: &[Amount]) -> FitSize {
    std::array::from_fn(|d| load.get(d).map_or(0, |amount| amount.0))
}

/// How many such pods an empty node of the pool has room for.
pub fn pods_per_node(pool: &Pool, requests: &Resources) -> u64 {
    let Some(load) = load_on(&pool.allocatable, requests) else { return 0 };
    let counts = load.iter().zip(&pool.allocatable).filter_map(|(need, (_, room))| room.0.checked_div(need.0));
    counts.min().map_or(u64::MAX, |count| count as u64)
}
