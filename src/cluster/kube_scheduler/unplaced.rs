//! kube-scheduler's queue of pending pods, indexed by what the pods ask of a node.

use std::cmp::Reverse;

use priority_queue::PriorityQueue;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::node_filter::NodeFilter;
use crate::engine::{FitSize, FitTree};
use crate::model::{FlavorId, JobId, PodPriority, PoolId, Scenario, ShapeId, Table, Time, ids};

ids! {
    /// Pods of one kind fit the same nodes, so when one pod finds no node, the rest need not be tried.
    KindId
}

/// A pod's position in the queue: by priority, then by creation time. The pods of gangs created at the same instant are
/// interleaved, with each gang `Scenario::head_start` pods ahead of the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinePosition {
    priority: Reverse<i32>,
    started: Time,
    position: u64,
    gang: u64,
}

impl LinePosition {
    /// The position of the first pod of a gang. `gang` numbers the gangs in the order in which their pods were created.
    pub fn new(scenario: &Scenario, workload: JobId, started: Time, gang: u64) -> LinePosition {
        let priority = Reverse(scenario.behaviour_of(workload).pod_priority.value);
        LinePosition { priority, started, position: gang * u64::from(scenario.head_start), gang }
    }

    pub fn gang(self) -> u64 {
        self.gang
    }

    pub fn after(self, pods: u32) -> LinePosition {
        LinePosition { position: self.position + u64::from(pods), ..self }
    }
}

/// One pod set of a gang.
pub type UnplacedGang = (JobId, usize);

pub type Flavors = SmallVec<[FlavorId; 2]>;

/// The first queued pod of a kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FirstInLine {
    pub turn: LinePosition,
    pub member: UnplacedGang,
    pub kind: KindId,
}

impl Default for FirstInLine {
    fn default() -> Self {
        FirstInLine { turn: LinePosition::default(), member: (JobId(0), 0), kind: KindId(0) }
    }
}

pub struct UnplacedKind {
    pub flavors: Flavors,
    /// The pools that suit this kind of pod, each with what one pod takes of a node.
    pub pools: Vec<(PoolId, FitSize)>,
    /// The nodes of `pools` that suit this kind of pod.
    pub filter: NodeFilter,
    /// The queued pod sets, ordered by the position of each set's next pod.
    line: PriorityQueue<UnplacedGang, Reverse<LinePosition>, FxBuildHasher>,
    /// The first pod of `line`, as it is stored in `Unplaced::fronts`.
    front: Option<FirstInLine>,
}

impl UnplacedKind {
    /// The pod sets in its line, in no order that means anything.
    pub fn members(&self) -> impl Iterator<Item = UnplacedGang> {
        self.line.iter().map(|(&member, _)| member)
    }
}

pub struct Unplaced {
    pub kinds: Table<KindId, UnplacedKind>,
    known: FxHashMap<(ShapeId, usize, PodPriority, Flavors), KindId>,
    /// By pool, the first pod of each kind that suits the pool. A cluster without nodes has one pool, which takes
    /// anything.
    fronts: Table<PoolId, FitTree<FirstInLine>>,
    kinds_in_line: usize,
    /// A pod was queued at the end of the last pass, or has been queued since.
    pub may_have_pods: bool,
}

impl Unplaced {
    pub fn new(scenario: &Scenario) -> Unplaced {
        Unplaced {
            kinds: Table::default(),
            known: FxHashMap::default(),
            fronts: Table::filled(scenario.pools.len().max(1), FitTree::new),
            kinds_in_line: 0,
            may_have_pods: false,
        }
    }

    pub fn kind_of(
        &mut self,
        pods: (ShapeId, usize, PodPriority, Flavors),
        pools: impl FnOnce(&Flavors) -> (Vec<(PoolId, FitSize)>, NodeFilter),
    ) -> KindId {
        *self.known.entry(pods).or_insert_with_key(|(.., flavors)| {
            let (line, (pools, filter)) = (PriorityQueue::default(), pools(flavors));
            self.kinds.push(UnplacedKind { flavors: flavors.clone(), pools, filter, line, front: None })
        })
    }

    /// Clears the cache of kinds after a flavor has changed, so that new pods use the changed flavor.
    pub fn forget_kinds(&mut self) {
        self.known.clear();
    }

    /// Sets a pod set's position in the queue, or with `None` removes the pod set.
    #[inline]
    pub fn set_turn(&mut self, id: KindId, member: UnplacedGang, turn: Option<LinePosition>) {
        let kind = &mut self.kinds[id];
        match turn {
            Some(turn) => _ = kind.line.push(member, Reverse(turn)),
            None => _ = kind.line.remove(&member),
        }
        self.may_have_pods |= turn.is_some();
        let front = kind.line.peek().map(|(&member, &Reverse(turn))| FirstInLine { turn, member, kind: id });
        let old = std::mem::replace(&mut kind.front, front);
        if old != front {
            self.kinds_in_line = self.kinds_in_line + usize::from(front.is_some()) - usize::from(old.is_some());
            for &(pool, size) in &kind.pools {
                old.inspect(|old| _ = self.fronts[pool].remove(old));
                front.inspect(|&front| self.fronts[pool].insert(front, size, true));
            }
        }
    }

    /// The queued pod sets of a kind, in queue order.
    pub fn line(&self, kind: KindId) -> Vec<UnplacedGang> {
        let mut line: Vec<_> = self.kinds[kind].line.iter().map(|(&member, &Reverse(turn))| (turn, member)).collect();
        line.sort_unstable();
        line.into_iter().map(|(_, member)| member).collect()
    }

    /// The first pod behind `past` for which some pool may have room.
    pub fn next_front(
        &self,
        past: Option<FirstInLine>,
        has_room: impl Fn(PoolId, &FitSize) -> bool,
    ) -> Option<FirstInLine> {
        let first = |(pool, fronts): (PoolId, &FitTree<FirstInLine>)| {
            fronts.first_passing(past.as_ref(), &|size| has_room(pool, size))
        };
        self.fronts.iter().filter_map(first).min()
    }

    /// The first pod of each kind that suits the pool and whose size passes, in the order of their turns.
    pub fn fronts_in(&self, pool: PoolId, passes: &impl Fn(&FitSize) -> bool) -> impl Iterator<Item = FirstInLine> {
        let next = move |past: Option<&FirstInLine>| self.fronts[pool].first_passing(past, passes);
        std::iter::successors(next(None), move |past| next(Some(past)))
    }

    pub fn is_empty(&self) -> bool {
        self.kinds_in_line == 0
    }

    pub fn end_pass(&mut self) {
        self.may_have_pods = !self.is_empty();
    }
}
