//! kube-scheduler's queue of pending pods, indexed by what the pods ask of a node.

use std::cmp::Reverse;
use std::sync::Arc;

use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

use super::kinds::{Flavors, SuitableGroup};
use super::node_filter::NodeFilter;
use crate::cluster::nodes::groups::GroupId;
use crate::cluster::nodes::{holds, leading};
use crate::engine::{FitSize, FitTree};
use crate::model::{Id, JobId, Pool, PoolId, Scenario, ShapeId, SharedSort, Table, Time, ids};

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
    /// The shape, and the index of the pod set in it.
    pub pods: (ShapeId, usize),
    pub flavors: Flavors,
    /// The groups of pools that suit this kind of pod, the least aversion first. No pool is in two of them.
    pub groups: Vec<SuitableGroup>,
    /// The nodes of those pools that suit this kind of pod.
    pub filter: Arc<NodeFilter>,
    /// The queued pod sets, ordered by the position of each set's next pod. A pod set that has been alone
    /// since it came is only in `front`.
    line: PriorityQueue<UnplacedGang, Reverse<LinePosition>, FxBuildHasher>,
    /// The first queued pod.
    front: Option<FirstInLine>,
}

impl UnplacedKind {
    pub(super) fn new(
        pods: (ShapeId, usize),
        flavors: &Flavors,
        groups: Vec<SuitableGroup>,
        filter: Arc<NodeFilter>,
    ) -> UnplacedKind {
        UnplacedKind { pods, flavors: flavors.clone(), groups, filter, line: PriorityQueue::default(), front: None }
    }

    /// The pools that suit this kind of pod, group by group.
    pub(super) fn pools(&self, specs: &Table<PoolId, Pool>) -> impl Iterator<Item = PoolId> {
        self.groups.iter().flat_map(move |group| {
            group.pools.iter().copied().filter(move |&pool| holds(&specs[pool].allocatable, &group.load))
        })
    }

    /// The pod sets in its line, in no order that means anything.
    pub fn members(&self) -> impl Iterator<Item = UnplacedGang> {
        let alone = self.front.filter(|_| self.line.is_empty());
        self.line.iter().map(|(&member, _)| member).chain(alone.map(|front| front.member))
    }
}

/// The first pod of each kind that suits a group of pools.
struct GroupFronts {
    pools: Arc<[PoolId]>,
    fronts: FitTree<FirstInLine>,
}

#[derive(Default)]
pub struct Unplaced {
    pub kinds: Table<KindId, UnplacedKind>,
    groups: Table<GroupId, GroupFronts>,
    /// The groups that suit some queued pod, in ascending order.
    groups_in_line: Vec<GroupId>,
    /// A kind that came to an empty queue and is still alone in it. Most pods leave before others come, so the kind is
    /// not put in `groups`.
    lone: Option<KindId>,
    kinds_in_line: usize,
    /// A pod was queued at the end of the last pass, or has been queued since.
    pub may_have_pods: bool,
}

impl Unplaced {
    pub(super) fn add_kind(&mut self, kind: UnplacedKind) -> KindId {
        for group in &kind.groups {
            while self.groups.len() <= group.id.index() {
                self.groups.push(GroupFronts { pools: Arc::default(), fronts: FitTree::new() });
            }
            self.groups[group.id].pools = group.pools.clone();
        }
        self.kinds.push(kind)
    }

    /// The pools that suit the kind, in ascending order.
    pub fn pools_of(&self, scenario: &Scenario, kind: KindId) -> Vec<PoolId> {
        let mut pools = Vec::from_iter(self.kinds[kind].pools(&scenario.pools));
        pools.shared_sort();
        pools
    }

    /// Sets a pod set's position in the queue, or with `None` removes the pod set.
    #[inline]
    pub fn set_turn(&mut self, id: KindId, member: UnplacedGang, turn: Option<LinePosition>) {
        let kind = &mut self.kinds[id];
        self.may_have_pods |= turn.is_some();
        let front = if kind.line.is_empty() && kind.front.is_none_or(|front| front.member == member) {
            turn.map(|turn| FirstInLine { turn, member, kind: id })
        } else {
            if let Some(alone) = kind.front.filter(|_| kind.line.is_empty()) {
                kind.line.push(alone.member, Reverse(alone.turn));
            }
            match turn {
                Some(turn) => _ = kind.line.push(member, Reverse(turn)),
                None => _ = kind.line.remove(&member),
            }
            kind.line.peek().map(|(&member, &Reverse(turn))| FirstInLine { turn, member, kind: id })
        };
        let old = std::mem::replace(&mut kind.front, front);
        if old == front {
            return;
        }
        self.kinds_in_line = self.kinds_in_line + usize::from(front.is_some()) - usize::from(old.is_some());
        if self.lone == Some(id) {
            if front.is_none() {
                self.lone = None;
                self.groups_in_line.clear();
            }
        } else if old.is_none() && self.kinds_in_line == 1 {
            self.lone = Some(id);
            for group in &kind.groups {
                insert_sorted(&mut self.groups_in_line, group.id);
            }
        } else {
            if let Some(lone) = self.lone.take() {
                self.replace_front(lone, None);
            }
            self.replace_front(id, old);
        }
    }

    /// Puts the kind's first pod in its groups, in place of `old`.
    fn replace_front(&mut self, kind: KindId, old: Option<FirstInLine>) {
        let kind = &self.kinds[kind];
        for group in &kind.groups {
            let fronts = &mut self.groups[group.id].fronts;
            if let Some(old) = old {
                fronts.remove(&old);
            }
            if let Some(front) = kind.front {
                fronts.insert(front, leading(&group.load), true);
                insert_sorted(&mut self.groups_in_line, group.id);
            } else if fronts.len() == 0 {
                self.groups_in_line.retain(|&each| each != group.id);
            }
        }
    }

    /// The queued pod sets of a kind, in queue order.
    pub fn line(&self, kind: KindId) -> Vec<UnplacedGang> {
        if self.kinds[kind].line.is_empty() {
            return self.kinds[kind].members().collect();
        }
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
        self.next_in_groups(past, &|group, size| self.groups[group].pools.iter().any(|&pool| has_room(pool, size)))
    }

    /// The first pod behind `past` for which some group of pools may have room.
    #[inline]
    pub(super) fn next_in_groups(
        &self,
        past: Option<FirstInLine>,
        has_room: &dyn Fn(GroupId, &FitSize) -> bool,
    ) -> Option<FirstInLine> {
        if let Some(lone) = self.lone.map(|lone| &self.kinds[lone]) {
            let fits = || lone.groups.iter().any(|group| has_room(group.id, &leading(&group.load)));
            return lone.front.filter(|_| lone.front > past && fits());
        }
        self.groups_in_line.iter().filter_map(|&id| self.next_in(id, past, &|size| has_room(id, size))).min()
    }

    /// The first pod behind `past` that suits the group and whose size passes.
    pub(super) fn next_in(
        &self,
        group: GroupId,
        past: Option<FirstInLine>,
        passes: &dyn Fn(&FitSize) -> bool,
    ) -> Option<FirstInLine> {
        match self.lone {
            Some(_) => self.next_in_groups(past, &|each, size| each == group && passes(size)),
            None => self.groups[group].fronts.first_passing(past.as_ref(), &passes),
        }
    }

    pub(super) fn groups_in_line(&self) -> &[GroupId] {
        &self.groups_in_line
    }

    pub(super) fn kinds_in_line(&self) -> usize {
        self.kinds_in_line
    }

    pub fn is_empty(&self) -> bool {
        self.kinds_in_line == 0
    }

    pub fn end_pass(&mut self) {
        self.may_have_pods = !self.is_empty();
    }
}

fn insert_sorted(groups: &mut Vec<GroupId>, group: GroupId) {
    if let Err(at) = groups.binary_search(&group) {
        groups.insert(at, group);
    }
}
