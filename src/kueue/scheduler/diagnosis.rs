//! Works out, for `explain`, why a head that failed cannot be admitted. Nothing here changes a run.

use super::assignment::NoFitReason;
use super::entry::Nomination;
use super::nominate::Nominator;
use super::snapshot::{Head, Snapshot};
use super::topology::mismatch;
use crate::kueue::cache::{QuotaCell, QuotaNodeId, QuotaTree};
use crate::model::{
    Amount, BlockingLimits, ClusterQueueId, FlavorResource, Id, PodSet, QuotaOwner, ResourceId, TopologyFailure,
    Verdict,
};

/// Searches again from the first flavor, and returns why the head does not fit even with its fewest pods. `None` if the
/// head could fit or preempt.
pub fn lack_from_first_flavor(snapshot: Snapshot, head: Head) -> Option<NoFitReason> {
    let mut nomination = Nomination::default();
    Nominator::new(snapshot, head).nominate(&[], &mut nomination);
    nomination.smallest().no_fit.filter(|_| nomination.targets.is_empty())
}

/// Whether the head would still not fit if every other workload left.
pub fn is_permanent(no_fit: NoFitReason) -> bool {
    !matches!(no_fit, NoFitReason::Quota(_) | NoFitReason::Topology(_, TopologyFailure::NoRoom(_)))
}

/// Turns `no_fit` into a verdict, naming the borrowing or lending limits if only those are in the way.
pub fn verdict(snapshot: &Snapshot, head: &Head, no_fit: NoFitReason) -> Verdict {
    let limited = match no_fit {
        NoFitReason::Quota(key) => limited_flavor(snapshot, head, key.resource, false),
        NoFitReason::Ceiling(key) => limited_flavor(snapshot, head, key.resource, true),
        _ => None,
    };
    limited.map_or_else(|| no_fit.into(), |(key, limits)| Verdict::Limited(key, limits))
}

/// The first flavor of the resource in which only limits keep the head from its cohort tree's quota.
fn limited_flavor(
    snapshot: &Snapshot,
    head: &Head,
    resource: ResourceId,
    when_empty: bool,
) -> Option<(FlavorResource, BlockingLimits)> {
    head.spec.quota.parent?;
    let group = head.spec.quota.groups.iter().find(|group| group.resources.contains(&resource))?;
    'flavors: for &(flavor, _) in &group.flavors {
        let Some(spec) = snapshot.objects.flavors[flavor] else { continue };
        let suits = |set: &PodSet| spec.suits(&set.constraints) && mismatch(snapshot, head, set, spec, group).is_none();
        if !head.shape.pod_sets.iter().all(suits) {
            continue;
        }
        let mut found = None;
        for &resource in &group.resources {
            let key = FlavorResource { flavor, resource };
            let need = head.shape.pod_sets.iter().map(|set| set.charge(resource).times(set.min_pods)).sum();
            let tree = QuotaView { quota: snapshot.quota, key, when_empty };
            let cell = tree.quota.cell(head.cluster_queue, key);
            if need > if when_empty { cell.ceiling } else { tree.quota.available(cell) } {
                let Some(limits) = tree.limits(head.cluster_queue, need) else { continue 'flavors };
                found = found.or(Some((key, limits)));
            }
        }
        if found.is_some() {
            return found;
        }
    }
    None
}

/// How much quota of `resource` one pod of the pod set uses.
/// One resource of one flavor in the quota tree. With `when_empty`, usage is read as if nothing were admitted.
struct QuotaView<'a> {
    quota: &'a QuotaTree,
    key: FlavorResource,
    when_empty: bool,
}

impl QuotaView<'_> {
    /// The limits that keep `need` from the queue. `None` if the whole tree has too little free.
    fn limits(&self, queue: ClusterQueueId, need: Amount) -> Option<BlockingLimits> {
        let (mut cell, mut kept_below, mut borrowing) = (self.quota.cell(queue, self.key), Amount::ZERO, None);
        while let Some(parent) = self.quota.above(cell) {
            if kept_below + (cell.cap - self.used(cell)) < need {
                borrowing = borrowing.or(Some(self.owner(cell.node)));
            }
            kept_below += self.kept_free(cell);
            cell = parent;
        }
        let mut lenders = Vec::new();
        self.list_lenders(cell.node, queue, &mut lenders);
        let lent = kept_below + (cell.total - self.used(cell));
        if lent + lenders.iter().map(|&(kept, _)| kept).sum() < need {
            return None;
        }
        let lending = lenders.iter().max().filter(|_| lent < need).map(|&(_, node)| self.owner(node));
        let has_more_lenders = lending.is_some() && lenders.iter().all(|&(kept, _)| lent + kept < need);
        let limits = BlockingLimits { borrowing, lending, has_more_lenders, need, when_empty: self.when_empty };
        (borrowing.is_some() || lending.is_some()).then_some(limits)
    }

    /// Adds each node below `node` whose lendingLimit keeps free quota from `queue`, with the amount.
    fn list_lenders(&self, node: QuotaNodeId, queue: ClusterQueueId, lenders: &mut Vec<(Amount, QuotaNodeId)>) {
        for &child in &self.quota.node(node).children {
            if let Some(&(_, cell)) = self.quota.node(child).cells.iter().find(|(key, _)| *key == self.key) {
                let kept = self.kept_free(self.quota.cell_by_id(cell));
                if kept > Amount::ZERO && !self.quota.path_up(queue).any(|above| above == child) {
                    lenders.push((kept, child));
                }
                self.list_lenders(child, queue, lenders);
            }
        }
    }

    fn used(&self, cell: &QuotaCell) -> Amount {
        if self.when_empty { Amount::ZERO } else { cell.used }
    }

    fn kept_free(&self, cell: &QuotaCell) -> Amount {
        let mut cell = *cell;
        cell.used = self.used(&cell);
        cell.kept_free()
    }

    fn owner(&self, node: QuotaNodeId) -> QuotaOwner {
        match self.quota.as_cluster_queue(node) {
            Some(queue) => QuotaOwner::ClusterQueue(queue),
            None => QuotaOwner::Cohort(Id::new(node.index() - self.quota.cohort(Id::new(0)).index())),
        }
    }
}
