//! The ProvisioningRequests that have found no room, indexed so that a pass tries only those that may find some.
//!
//! For example, a pool is at its `max`, a job frees one node of 8 GPUs, and 5,000 requests wait for two or more such
//! nodes, each with its own cpu and memory. The room is counted once for each number of pods, with the least cpu and
//! memory that any of those requests asks for. It is too little, so no request is tried.
//!
//! That is safe because a request that finds no room changes nothing, a smaller pod fits wherever a larger one does,
//! and room only shrinks during a pass.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Autoscaler;
use super::open::{RequestKey, RequestNeed};
use crate::cluster::nodes::pods_per_node;
use crate::engine::{FitSize, FitTree, join_request, split_request};
use crate::model::{JobId, NodeId, PoolId, ResourceId, Symbol, Time};

/// What a request's largest pod set asks for, apart from the size of a pod.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct RequestClass {
    pools: Vec<PoolId>,
    pods: u32,
    /// The topology level of which one domain must hold all the pods.
    level: Option<Symbol>,
    adds_nodes: bool,
    /// The resources that are the dimensions of a pod's size.
    resources: Vec<ResourceId>,
}

/// The requests with one need.
struct Line {
    /// The step at which each began to wait.
    steps: BTreeSet<u32>,
    /// An index into `WaitingRequests::fronts`.
    class: usize,
    size: FitSize,
}

#[derive(Default)]
pub struct WaitingRequests {
    lines: FxHashMap<RequestNeed, Line>,
    /// For each class, the step of the oldest request of each line, with the size of a pod.
    fronts: IndexMap<RequestClass, FitTree<u32>, FxBuildHasher>,
    by_step: FxHashMap<u32, RequestKey>,
}

impl WaitingRequests {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// `step` must be later than that of any request so far.
    pub fn insert(&mut self, need: &RequestNeed, (class, size): (RequestClass, FitSize), step: u32, key: RequestKey) {
        let line = self.lines.entry(need.clone()).or_insert_with(|| {
            let entry = self.fronts.entry(class);
            let class = entry.index();
            entry.or_insert_with(FitTree::new).insert(step, size, true);
            Line { steps: BTreeSet::new(), class, size }
        });
        line.steps.insert(step);
        self.by_step.insert(step, key);
    }

    pub fn remove(&mut self, need: &RequestNeed, step: u32) {
        let Some(line) = self.lines.get_mut(need) else { return };
        self.by_step.remove(&step);
        line.steps.remove(&step);
        match line.steps.first() {
            Some(&first) if first < step => return,
            Some(&next) => self.fronts[line.class].insert(next, line.size, true),
            None => {}
        }
        self.fronts[line.class].remove(&step);
        if line.steps.is_empty() {
            self.lines.remove(need);
        }
    }

    /// How many classes there are. They are numbered from zero.
    pub fn classes(&self) -> usize {
        self.fronts.len()
    }
}

impl Autoscaler<'_, '_> {
    /// The class of a request, and the size of a pod in its largest pod set: the one that fills most of a pool's nodes.
    pub(super) fn classify(&self, workload: JobId, need: &RequestNeed) -> (RequestClass, FitSize) {
        let sets = need.sets.iter().enumerate().map(|(position, &(set, kind, pods))| {
            let (pools, set) = (self.pools_of(kind), &self.scenario.shape_of(workload).pod_sets[set]);
            let per_node = pools.first().map_or(0, |&pool| pods_per_node(&self.scenario.pools[pool], &set.requests));
            // A later pod set may also use the new nodes of an earlier one, in whatever domain they are.
            let level = set.topology_request().required().filter(|_| position == 0);
            let (resources, size) = split_request(&set.requests);
            (
                f64::from(pods) / per_node as f64,
                RequestClass { pools, pods, level, adds_nodes: need.adds_nodes, resources },
                size,
            )
        });
        sets.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, class, size)| (class, size)).unwrap_or_default()
    }

    /// The step and the key of the class's oldest request after the step `past` that heads its line and may find room.
    pub(super) fn next_request(&self, class: usize, past: u32, now: Time) -> Option<(u32, RequestKey)> {
        let waiting = &self.cloud.requests.waiting;
        let (class, fronts) = waiting.fronts.get_index(class)?;
        // A subtree often has the least size of its parent.
        let passed = Cell::new(None);
        let step = fronts.first_passing(Some(&past), &|size| {
            let passes = passed.get() == Some(*size) || self.may_have_room(class, size, now);
            passed.set(passes.then_some(*size));
            passes
        })?;
        Some((step, waiting.by_step[&step]))
    }

    /// False if the nodes that exist or may be ordered hold too few pods of this size.
    fn may_have_room(&self, class: &RequestClass, size: &FitSize, now: Time) -> bool {
        let requests = join_request(&class.resources, size);
        let (by_domain, is_enough) = (RefCell::new(FxHashMap::<_, u64>::default()), Cell::new(class.pods == 0));
        let count = |node: NodeId, pods: u64| {
            let domain = class.level.and_then(|level| self.scenario.pools[node.pool].label_of(node.index, level));
            let mut by_domain = by_domain.borrow_mut();
            let room = by_domain.entry(domain).or_default();
            *room = room.saturating_add(pods);
            is_enough.update(|is_enough| is_enough || *room >= class.pods.into());
            is_enough.get()
        };
        for &pool in class.pools.iter().filter(|&&pool| class.adds_nodes && self.can_grow(pool, now)) {
            let pods = pods_per_node(&self.scenario.pools[pool], &requests);
            if self.cloud.groups[pool].absent.iter().any(|&index| count(NodeId { pool, index }, pods)) {
                return true;
            }
        }
        // The search offers every node with room until one is allowed.
        let pools = class.pools.iter().map(|&pool| (0, pool));
        self.nodes.find(pools, &requests, |node| is_enough.get() || count(node, self.nodes.room_for(node, &requests)));
        is_enough.get()
    }
}
