//! The line of pods that wait for a node, and kube-scheduler's pass over it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use priority_queue::PriorityQueue;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Cluster;
use super::nodes::pods_per_node;
use crate::model::{Flavor, FlavorId, PodSet, Pool, PoolId, ShapeId, Table, Time, WorkloadId, ids, label};
use crate::runtime::{ClusterTask, Runtime};

ids! {
    /// Pods of one kind fit the same nodes, so when one finds none the rest need not try.
    KindId
}

/// A pod's place in line. Gangs started at one instant take turns after a head start each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    started: Time,
    position: u64,
    gang: u64,
}

impl Turn {
    fn after(self, pods: u32) -> Turn {
        Turn { position: self.position + u64::from(pods), ..self }
    }
}

/// One pod set of a gang.
type Member = (WorkloadId, usize);

type Flavors = SmallVec<[FlavorId; 2]>;

struct Kind {
    flavors: Flavors,
    pools: Vec<PoolId>,
    /// By the turn of each one's next pod.
    line: PriorityQueue<Member, Reverse<Turn>, FxBuildHasher>,
    listed: bool,
}

#[derive(Default)]
pub struct Unplaced {
    kinds: Table<KindId, Kind>,
    known: FxHashMap<(ShapeId, usize, Flavors), KindId>,
    /// Holds every kind that has pods in line.
    listed: Vec<KindId>,
    gangs: u64,
    /// A pass is on the agenda for this instant.
    pass_due: bool,
    // Kept between passes only for their memory.
    fronts: BinaryHeap<Reverse<(Turn, Member, KindId)>>,
    moved: Vec<WorkloadId>,
}

impl Unplaced {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn next_turn(&mut self, rt: &Runtime) -> Turn {
        self.gangs += 1;
        Turn { started: rt.now(), position: self.gangs * u64::from(rt.scenario.head_start), gang: self.gangs }
    }

    fn offer_front(&mut self, id: KindId) {
        let front = self.kinds[id].line.peek();
        self.fronts.extend(front.map(|(&member, &Reverse(turn))| Reverse((turn, member, id))));
    }

    /// Pods made from now on see the flavors as they are now.
    pub fn forget_kinds(&mut self) {
        self.known.clear();
    }
}

/// Whether a pod, with what its flavors add to it, can run on an empty node of the pool.
pub fn suits(pool: &Pool, set: &PodSet, flavors: &[&Flavor]) -> bool {
    let tolerations = || set.wishes.tolerations.iter().chain(flavors.iter().flat_map(|flavor| &flavor.tolerations));
    flavors.iter().flat_map(|flavor| &flavor.labels).all(|&(key, value)| label(&pool.labels, key) == Some(value))
        && set.wishes.accept_node(&pool.labels)
        && !pool.taints.iter().any(|taint| taint.repels(tolerations()))
        && pods_per_node(pool, &set.requests) > 0
}

impl Cluster<'_> {
    pub(super) fn create_pods(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if self.scenario.pools.is_empty() && self.stockouts.is_empty() {
            let gang = &mut self.gangs[workload];
            for set in 0..gang.waiting.len() {
                gang.placed(rt, set, gang.waiting[set].pods, None);
            }
            return gang.review(rt);
        }
        self.offer(workload);
        if !std::mem::replace(&mut self.unplaced.pass_due, true) {
            rt.at(rt.now(), ClusterTask::Place);
        }
    }

    /// Puts a gang's waiting pods in line.
    pub(super) fn offer(&mut self, workload: WorkloadId) {
        let mut turn = self.gangs[workload].turn;
        for set in 0..self.gangs[workload].waiting.len() {
            let pods = self.gangs[workload].waiting[set].pods;
            if pods > 0 {
                let id = self.kind_of(workload, set);
                self.gangs[workload].waiting[set].line = Some(id);
                let kind = &mut self.unplaced.kinds[id];
                kind.line.push((workload, set), Reverse(turn));
                if !std::mem::replace(&mut kind.listed, true) {
                    self.unplaced.listed.push(id);
                }
                turn = turn.after(pods);
            }
        }
    }

    pub(super) fn withdraw(&mut self, workload: WorkloadId) {
        for (set, waiting) in self.gangs[workload].waiting.iter_mut().enumerate() {
            if let Some(kind) = waiting.line.take() {
                self.unplaced.kinds[kind].line.remove(&(workload, set));
            }
        }
    }

    fn kind_of(&mut self, workload: WorkloadId, set: usize) -> KindId {
        let mut flavors: Flavors =
            self.gangs[workload].admission.pod_sets[set].flavors.iter().map(|each| each.flavor).collect();
        flavors.dedup();
        let shape = self.scenario.workloads[workload].shape;
        *self.unplaced.known.entry((shape, set, flavors)).or_insert_with_key(|(_, _, flavors)| {
            let specs: Vec<_> = flavors.iter().map(|&flavor| &self.flavors[flavor]).collect();
            let pools = self.scenario.pools.iter();
            let pools = pools.filter(|(_, pool)| suits(pool, &self.scenario.shapes[shape].pod_sets[set], &specs));
            let pools = pools.map(|(id, _)| id).collect();
            self.unplaced.kinds.push(Kind { flavors: flavors.clone(), pools, line: Default::default(), listed: false })
        })
    }

    /// Tries the waiting pods, oldest first.
    pub(super) fn place(&mut self, rt: &mut Runtime) {
        self.unplaced.pass_due = false;
        self.stockouts.retain(|&(_, until)| until > rt.now());
        for index in 0..self.unplaced.listed.len() {
            let id = self.unplaced.listed[index];
            let kind = &self.unplaced.kinds[id];
            if !self.stockouts.iter().any(|(flavor, _)| flavor.is_none_or(|flavor| kind.flavors.contains(&flavor))) {
                self.unplaced.offer_front(id);
            }
        }
        while let Some(Reverse((turn, member, id))) = self.unplaced.fronts.pop() {
            if self.place_front(rt, turn, member, id) {
                self.unplaced.offer_front(id);
            }
        }
        let Unplaced { kinds, listed, moved, .. } = &mut self.unplaced;
        listed.retain(|&id| {
            kinds[id].listed = !kinds[id].line.is_empty();
            kinds[id].listed
        });
        moved.sort_unstable();
        moved.dedup();
        moved.drain(..).for_each(|workload| self.gangs[workload].review(rt));
    }

    fn place_front(&mut self, rt: &Runtime, turn: Turn, (workload, set): Member, id: KindId) -> bool {
        let (gang, kind) = (&mut self.gangs[workload], &mut self.unplaced.kinds[id]);
        if self.scenario.pools.is_empty() {
            gang.placed(rt, set, gang.waiting[set].pods, None);
        } else if let Some(node) =
            self.nodes.take(&kind.pools, &self.scenario.shape_of(workload).pod_sets[set].requests)
        {
            gang.placed(rt, set, 1, Some(node));
        } else {
            return false;
        }
        if gang.waiting[set].pods > 0 {
            kind.line.change_priority(&(workload, set), Reverse(turn.after(1)));
        } else {
            kind.line.remove(&(workload, set));
            gang.waiting[set].line = None;
        }
        self.unplaced.moved.push(workload);
        true
    }
}
