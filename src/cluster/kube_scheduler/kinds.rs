//! Sorts pods into kinds, and works out once which nodes suit each kind.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::KubeScheduler;
use super::node_filter::{NodeFilter, NodeSet, tolerations};
use super::unplaced::{KindId, UnplacedKind};
use crate::cluster::nodes::groups::GroupId;
use crate::cluster::nodes::{NodeLoad, holds, load_on};
use crate::model::{Admission, FlavorId, JobId, NodeConstraints, PodPriority, PodSet, PoolId, ShapeId, SharedSort};

pub type Flavors = SmallVec<[FlavorId; 2]>;

/// A group of pools in which some pool suits a kind of pod.
pub struct SuitableGroup {
    pub id: GroupId,
    pub pools: Arc<[PoolId]>,
    /// How many PreferNoSchedule taints of each of the pools the pod does not tolerate.
    pub aversion: usize,
    /// What one pod takes of a node.
    pub load: NodeLoad,
}

/// The nodes whose labels and taints allow some pods, whatever those request.
struct AllowedNodes {
    /// Each group with its aversion, the least aversion first.
    groups: Vec<(usize, GroupId)>,
    filter: Arc<NodeFilter>,
}

#[derive(Default)]
pub struct KnownKinds {
    kinds: FxHashMap<(ShapeId, usize, PodPriority, Flavors), KindId>,
    allowed: FxHashMap<(NodeConstraints, Flavors), AllowedNodes>,
}

impl KubeScheduler<'_, '_> {
    #[inline]
    pub fn kind_of(&mut self, workload: JobId, set: usize, admission: &Admission) -> KindId {
        let mut flavors = Flavors::new();
        for each in &admission.pod_sets[set].flavors {
            if flavors.last() != Some(&each.flavor) {
                flavors.push(each.flavor);
            }
        }
        let shape = self.scenario.workloads[workload].shape;
        let key = (shape, set, self.scenario.behaviour_of(workload).pod_priority, flavors);
        if let Some(&kind) = self.pending.known.kinds.get(&key) {
            return kind;
        }
        let kind = self.new_kind(shape, set, &key.3);
        if !self.nodes.taints.is_empty() {
            self.follow_taints(kind);
        }
        self.pending.known.kinds.insert(key, kind);
        kind
    }

    /// Brings the kind's filter up to date with the scripted taints.
    #[cold]
    pub fn follow_taints(&mut self, kind: KindId) {
        let UnplacedKind { pods: (shape, set), flavors, filter, .. } = &mut self.pending.unplaced.kinds[kind];
        let flavors = Vec::from_iter(flavors.iter().map(|&flavor| &self.nodes.flavors.specs[flavor]));
        self.nodes.taints.apply_to(Arc::make_mut(filter), &self.scenario.shapes[*shape].pod_sets[*set], &flavors);
    }

    fn new_kind(&mut self, shape: ShapeId, set: usize, flavors: &Flavors) -> KindId {
        let (pools, pods) = (&self.scenario.pools, &self.scenario.shapes[shape].pod_sets[set]);
        if pools.is_empty() {
            // A cluster without nodes has one pool, which takes anything.
            let all = SuitableGroup { id: GroupId(0), pools: [PoolId(0)].into(), aversion: 0, load: NodeLoad::new() };
            return self.pending.unplaced.add_kind(UnplacedKind::new((shape, set), flavors, vec![all], Arc::default()));
        }
        let key = (pods.constraints.clone(), flavors.clone());
        if !self.pending.known.allowed.contains_key(&key) {
            let allowed = self.allowed_nodes(pods, flavors);
            self.pending.known.allowed.insert(key.clone(), allowed);
        }
        let allowed = &self.pending.known.allowed[&key];
        let mut groups = Vec::with_capacity(allowed.groups.len());
        for &(aversion, id) in &allowed.groups {
            let group = &self.nodes.groups.all[id];
            if let Some(load) = load_on(&group.largest, &pods.requests)
                && group.pools.iter().any(|&pool| holds(&pools[pool].allocatable, &load))
            {
                groups.push(SuitableGroup { id, pools: group.pools.clone(), aversion, load });
            }
        }
        self.pending.unplaced.add_kind(UnplacedKind::new((shape, set), flavors, groups, allowed.filter.clone()))
    }

    fn allowed_nodes(&mut self, pods: &PodSet, flavors: &Flavors) -> AllowedNodes {
        let specs: Vec<_> = flavors.iter().map(|&flavor| &self.nodes.flavors.specs[flavor]).collect();
        let (mut pools, mut filter) = (Vec::new(), NodeFilter::default());
        for (id, pool) in self.scenario.pools.iter() {
            let nodes = NodeSet::allowed(pool, pods, &specs);
            if !nodes.is_empty() {
                let taints = pool.taints.iter();
                let aversion = taints.filter(|taint| !taint.is_tolerated(tolerations(pods, specs.iter().copied())));
                pools.push(((aversion.count(), self.nodes.groups.of_pool(id)[0]), id));
                filter.restrict(id, nodes);
            }
        }
        pools.shared_sort();
        let groups = pools.chunk_by(|a, b| a.0 == b.0).map(|alike| {
            let ((aversion, _), _) = alike[0];
            (aversion, self.nodes.group_of(&Vec::from_iter(alike.iter().map(|&(_, pool)| pool))))
        });
        AllowedNodes { groups: groups.collect(), filter: Arc::new(filter) }
    }
}
