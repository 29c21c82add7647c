//! The quota tree: what each ClusterQueue and cohort has, lends, borrows and uses
//! (`pkg/cache/scheduler/resource_node.go`).

use super::cell_index::CellIndex;
use super::share::KnownShares;
use crate::kueue::store::Objects;
use crate::model::{
    Admission, Amount, ClusterQueueId, CohortId, CohortSpec, FlavorResource, Id, Quota, ResourceId, SharedSort, Table,
    ids,
};

ids! {
    /// A node of the quota tree. ClusterQueues keep their own numbers, and cohorts are numbered after them.
    QuotaNodeId,
    /// Identifies a [`QuotaCell`].
    CellId,
}

pub struct QuotaNode {
    pub parent: Option<QuotaNodeId>,
    pub root: QuotaNodeId,
    pub children: Vec<QuotaNodeId>,
    /// The distance down to the node's furthest ClusterQueue.
    pub height: u32,
    pub fair_weight: f64,
    /// Sorted by resource, then flavor. A cohort has a cell for every key that its children have.
    pub cells: Vec<(FlavorResource, CellId)>,
    /// An index of `cells`. Empty where they are too scattered for one.
    by_key: CellIndex,
    /// For a cohort, the most of each resource that it could use if the tree were empty, summed over all flavors.
    pub lendable: Vec<(ResourceId, Amount)>,
}

impl QuotaNode {
    #[cold]
    fn search(&self, key: FlavorResource) -> Option<CellId> {
        let found =
            self.cells.binary_search_by_key(&(key.resource, key.flavor), |(each, _)| (each.resource, each.flavor));
        found.ok().map(|at| self.cells[at].1)
    }
}

/// One node's quota and usage of one resource in one flavor.
#[derive(Clone, Copy)]
pub struct QuotaCell {
    pub node: QuotaNodeId,
    parent: Option<CellId>,
    /// The height of `node`.
    height: u32,
    /// The node's nominal quota plus what its children lend it.
    pub total: Amount,
    /// The part of `total` that a lending limit keeps from the parent.
    kept: Amount,
    /// `total` plus the borrowing limit.
    pub cap: Amount,
    /// The most that the node could use if no other node used anything.
    pub ceiling: Amount,
    /// A ClusterQueue's usage or, for a cohort, what its children use beyond their `kept` quota.
    pub used: Amount,
}

impl QuotaCell {
    pub fn kept_free(&self) -> Amount {
        (self.kept - self.used).at_least_zero()
    }

    pub fn borrows_with(&self, more: Amount) -> bool {
        self.used + more > self.total
    }

    fn used_of_parent(&self) -> Amount {
        (self.used - self.kept).at_least_zero()
    }
}

pub struct QuotaTree {
    nodes: Table<QuotaNodeId, QuotaNode>,
    cells: Table<CellId, QuotaCell>,
    cluster_queues: usize,
    /// Cached shares. Stored apart from `nodes` for speed, as a search for targets scans the shares of a whole cohort.
    pub(super) known: Table<QuotaNodeId, KnownShares>,
}

impl From<ClusterQueueId> for QuotaNodeId {
    fn from(id: ClusterQueueId) -> QuotaNodeId {
        QuotaNodeId(id.0)
    }
}

impl QuotaTree {
    pub fn new(objects: &Objects) -> QuotaTree {
        let mut tree = QuotaTree {
            nodes: Table::default(),
            cells: Table::default(),
            cluster_queues: objects.cluster_queues.len(),
            known: Table::default(),
        };
        tree.reconfigure(objects);
        tree
    }

    /// Builds the tree anew from the objects. The queues' usage is carried over.
    pub fn reconfigure(&mut self, objects: &Objects) {
        let queues = objects.cluster_queues.values().map(|spec| spec.map(|spec| &spec.quota));
        let specs: Table<QuotaNodeId, Option<&CohortSpec>> = queues.chain(objects.cohorts.values().copied()).collect();
        let (nodes, cells, known) =
            (Table::default(), Table::default(), Table::filled(specs.len(), KnownShares::default));
        let old = std::mem::replace(self, QuotaTree { nodes, cells, known, ..*self });
        for (id, spec) in specs.iter() {
            let parent = spec.and_then(|spec| spec.parent).map(|parent| self.cohort(parent));
            let fair_weight = spec.map_or(1.0, |spec| spec.fair_weight);
            let (children, cells, by_key, lendable) = Default::default();
            self.nodes.push(QuotaNode { parent, root: id, children, height: 0, fair_weight, cells, by_key, lendable });
        }
        for id in specs.ids() {
            if let Some(parent) = self.nodes[id].parent {
                self.nodes[parent].children.push(id);
            }
        }
        let mut top_down: Vec<QuotaNodeId> = specs.ids().filter(|&id| self.nodes[id].parent.is_none()).collect();
        let mut next = 0;
        while let Some(&id) = top_down.get(next) {
            top_down.extend(&self.nodes[id].children);
            next += 1;
        }
        for &id in top_down.iter().rev() {
            self.sum_up(id, specs[id], &old);
        }
        for &id in top_down.iter() {
            self.hand_down(id);
        }
    }

    /// Adds any cell that the admission needs, since usage counts even where the queue's spec has lost that quota.
    pub fn keep_cells_for(&mut self, admission: &Admission, objects: &Objects) {
        let node = admission.cluster_queue.into();
        for &(key, _) in &admission.usage {
            if self.find(node, key).is_none() {
                let [total, kept, cap, ceiling, used] = [Amount::ZERO; 5];
                let cell =
                    self.cells.push(QuotaCell { node, parent: None, height: 0, total, kept, cap, ceiling, used });
                self.nodes[node].cells.push((key, cell));
                self.reconfigure(objects);
            }
        }
    }

    /// Gives a node its cells, once its children have theirs.
    fn sum_up(&mut self, id: QuotaNodeId, spec: Option<&CohortSpec>, old: &QuotaTree) {
        let children = self.nodes[id].children.clone();
        let height = children.iter().map(|&child| self.nodes[child].height + 1).max().unwrap_or(0);
        let own: Vec<_> = spec.iter().flat_map(|spec| spec.quotas()).collect();
        let carried =
            if self.as_cluster_queue(id).is_some() && !old.nodes.is_empty() { &old.nodes[id].cells[..] } else { &[] };
        let below = children.iter().flat_map(|&child| &self.nodes[child].cells);
        let mut keys: Vec<_> =
            below.chain(carried).map(|&(key, _)| key).chain(own.iter().map(|&(key, _)| key)).collect();
        keys.shared_sort_by_key(|key| (key.resource, key.flavor));
        keys.dedup();
        self.nodes[id].height = height;
        for key in keys {
            let none = Quota { nominal: Amount::ZERO, borrowing_limit: None, lending_limit: None };
            let quota = own.iter().find(|(each, _)| *each == key).map_or(none, |&(_, quota)| quota);
            let mut total = quota.nominal;
            let mut used =
                carried.iter().find(|(each, _)| *each == key).map_or(Amount::ZERO, |&(_, cell)| old.cells[cell].used);
            let cell = CellId::new(self.cells.len());
            for &child in &children {
                if let Some(below) = self.find(child, key) {
                    let below = &mut self.cells[below];
                    below.parent = Some(cell);
                    total += below.total - below.kept;
                    used += below.used_of_parent();
                }
            }
            let kept = quota.lending_limit.map_or(Amount::ZERO, |limit| (total - limit).at_least_zero());
            let cap = quota.borrowing_limit.map_or(Amount::UNLIMITED, |limit| total + limit);
            self.cells.push(QuotaCell { node: id, parent: None, height, total, kept, cap, ceiling: total, used });
            self.nodes[id].cells.push((key, cell));
        }
        self.nodes[id].by_key = CellIndex::of(&self.nodes[id].cells).unwrap_or_default();
    }

    /// Computes a node's root, ceilings and lendable amounts. Its ancestors must be done first.
    fn hand_down(&mut self, id: QuotaNodeId) {
        self.nodes[id].root = self.nodes[id].parent.map_or(id, |parent| self.nodes[parent].root);
        for &(_, cell) in &self.nodes[id].cells {
            if let QuotaCell { parent: Some(parent), kept, cap, .. } = self.cells[cell] {
                self.cells[cell].ceiling = cap.min(kept + self.cells[parent].ceiling);
            }
        }
        if !self.nodes[id].children.is_empty() {
            let nearest = |key| self.path_up(id).find_map(|node| self.find(node, key));
            let ceiling = |&(key, _): &(FlavorResource, CellId)| {
                nearest(key).map_or(Amount::ZERO, |cell| self.cells[cell].ceiling)
            };
            let by_resource = self.nodes[self.nodes[id].root].cells.chunk_by(|a, b| a.0.resource == b.0.resource);
            self.nodes[id].lendable =
                by_resource.map(|cells| (cells[0].0.resource, cells.iter().map(ceiling).sum())).collect();
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn cohort(&self, id: CohortId) -> QuotaNodeId {
        QuotaNodeId::new(self.cluster_queues + id.index())
    }

    pub fn as_cluster_queue(&self, id: QuotaNodeId) -> Option<ClusterQueueId> {
        (id.index() < self.cluster_queues).then_some(ClusterQueueId(id.0))
    }

    pub fn node(&self, id: impl Into<QuotaNodeId>) -> &QuotaNode {
        &self.nodes[id.into()]
    }

    pub fn root(&self, id: ClusterQueueId) -> QuotaNodeId {
        self.node(id).root
    }

    /// The node, then its ancestors.
    pub fn path_up(&self, id: impl Into<QuotaNodeId>) -> impl Iterator<Item = QuotaNodeId> {
        std::iter::successors(Some(id.into()), |&id| self.nodes[id].parent)
    }

    #[inline(always)]
    fn find(&self, id: QuotaNodeId, key: FlavorResource) -> Option<CellId> {
        let node = &self.nodes[id];
        node.by_key.get(key).or_else(|| node.search(key))
    }

    /// The node's cell for `key`. Panics unless the node's subtree has, or once had, quota for `key`.
    #[inline(always)]
    pub fn cell(&self, id: impl Into<QuotaNodeId>, key: FlavorResource) -> &QuotaCell {
        &self.cells[self.find(id.into(), key).expect("a queue keeps every cell that it ever had")]
    }

    pub fn cell_by_id(&self, id: CellId) -> &QuotaCell {
        &self.cells[id]
    }

    /// The parent's cell for the same flavor and resource.
    pub fn above(&self, cell: &QuotaCell) -> Option<&QuotaCell> {
        cell.parent.map(|parent| &self.cells[parent])
    }

    /// Whether the node uses more than its own quota of any of `keys`.
    pub fn borrows(&self, id: impl Into<QuotaNodeId>, keys: &[FlavorResource]) -> bool {
        let id = id.into();
        keys.iter().any(|&key| self.find(id, key).is_some_and(|cell| self.cells[cell].borrows_with(Amount::ZERO)))
    }

    /// What can be taken without preempting anyone.
    #[inline]
    pub fn available<'t>(&'t self, mut cell: &'t QuotaCell) -> Amount {
        let (mut most, mut kept_below) = (Amount::UNLIMITED, Amount::ZERO);
        while let Some(parent) = self.above(cell) {
            most = most.min(kept_below + (cell.cap - cell.used));
            (cell, kept_below) = (parent, kept_below + cell.kept_free());
        }
        most.min(kept_below + (cell.total - cell.used)).at_least_zero()
    }

    pub fn fits(&self, id: ClusterQueueId, usage: &[(FlavorResource, Amount)]) -> bool {
        usage.iter().all(|&(key, amount)| amount <= self.available(self.cell(id, key)))
    }

    /// The height of the lowest subtree that has room for `need` in its own quota, or of the whole
    /// tree; and whether that subtree has a parent.
    pub fn borrowing_level<'t>(&'t self, mut cell: &'t QuotaCell, mut need: Amount) -> (u32, bool) {
        while let Some(parent) = cell.parent.filter(|_| cell.borrows_with(need)) {
            need -= cell.kept_free();
            cell = &self.cells[parent];
        }
        (cell.height, cell.parent.is_some())
    }

    pub fn add(&mut self, id: ClusterQueueId, usage: &[(FlavorResource, Amount)]) {
        for &(key, amount) in usage.iter() {
            self.shift(id, key, amount);
        }
    }

    pub fn remove(&mut self, id: ClusterQueueId, usage: &[(FlavorResource, Amount)]) {
        for &(key, amount) in usage.iter() {
            self.shift(id, key, -amount);
        }
    }

    /// Changes a queue's usage of `key`, and carries the change up the tree as far as it affects each parent.
    #[inline]
    pub fn shift(&mut self, id: ClusterQueueId, key: FlavorResource, mut by: Amount) {
        let mut at = self.find(id.into(), key);
        while let Some(cell) = at.filter(|_| by != Amount::ZERO) {
            let cell = &mut self.cells[cell];
            let Some(parent) = cell.parent else { return cell.used += by };
            let (node, before, borrowed) = (cell.node, cell.used_of_parent(), cell.used > cell.total);
            cell.used += by;
            (at, by) = (Some(parent), cell.used_of_parent() - before);
            if borrowed || cell.used > cell.total {
                self.known[node].own.forget();
                self.known[self.cells[parent].node].top_of_children.forget();
            }
        }
    }
}
