//! The order in which a cycle's entries are processed (`pkg/scheduler/fair_sharing_iterator.go`, and
//! the classical iterator of `scheduler.go`).

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::entry::{Entry, Nomination, Target};
use crate::kueue::cache::{QuotaNodeId, QuotaTree, Share};
use crate::model::{Amount, ClusterQueueId, FlavorResource, Settings, Time};

/// An entry's sort key: the lowest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EntryRank {
    no_preemptor: bool,
    /// The borrowing level or, with fair sharing, whether it would borrow what it asks for.
    borrowing: u32,
    share: Share,
    priority: Reverse<i32>,
    time: Time,
    /// With fair sharing, a child cohort wins a full tie against a ClusterQueue.
    from_queue: bool,
    tie: (bool, u64),
    entry: usize,
}

#[derive(Default)]
pub struct EntryOrder {
    /// The entries yet to be processed, the next one last. A tournament may pick another entry of the same tree.
    left: Vec<EntryRank>,
    /// For each cohort of a tree with several levels, the entries of its own queues, the best last.
    brackets: FxHashMap<QuotaNodeId, Vec<EntryRank>>,
}

fn standing(entry: &Entry, index: usize, borrowing: u32) -> EntryRank {
    EntryRank {
        no_preemptor: !entry.is_preemptor,
        borrowing,
        share: Share::default(),
        priority: entry.key.priority,
        time: entry.key.time,
        from_queue: true,
        tie: entry.tie,
        entry: index,
    }
}

/// What the order is made from.
pub struct OrderingContext<'a> {
    pub settings: &'a Settings,
    pub quota: &'a mut QuotaTree,
    pub entries: &'a [Entry],
    pub nominations: &'a [Nomination],
}

impl EntryOrder {
    pub fn put_in_order(&mut self, field: &mut OrderingContext) {
        self.left.clear();
        let has_rivals = field.entries.iter().filter(|entry| entry.competes).nth(1).is_some();
        for (index, entry) in field.entries.iter().enumerate().filter(|(_, entry)| entry.competes) {
            let standing = match field.settings.fair_sharing {
                // A queue's own share does not change during the cycle, as it has one entry.
                Some(_) if has_rivals => field.fair_standing(index, entry.cluster_queue.into()),
                _ => standing(entry, index, field.nominations[index].assignment.borrowing),
            };
            self.left.push(standing);
        }
        self.left.sort_unstable_by(|a, b| b.cmp(a));
        if field.settings.fair_sharing.is_some() {
            self.brackets.values_mut().for_each(Vec::clear);
            for standing in &self.left {
                let entry = &field.entries[standing.entry];
                if let Some(parent) =
                    field.quota.node(entry.cluster_queue).parent.filter(|_| field.quota.node(entry.root).height > 1)
                {
                    self.brackets.entry(parent).or_default().push(*standing);
                }
            }
        }
    }

    #[inline]
    pub fn next_entry(&mut self, field: &mut OrderingContext, preempted: &[Target]) -> Option<usize> {
        let next = self.left.pop()?.entry;
        let root = field.entries[next].root;
        if field.settings.fair_sharing.is_none() || self.brackets.is_empty() || field.quota.node(root).height <= 1 {
            return Some(next);
        }
        // Shares count this cycle's victims, who have not left yet.
        for Target { admission, .. } in preempted.iter() {
            field.quota.add(admission.cluster_queue, &admission.usage);
        }
        let winner = self.tournament(field, root);
        for Target { admission, .. } in preempted.iter() {
            field.quota.remove(admission.cluster_queue, &admission.usage);
        }
        match winner {
            Some((bracket, _)) => self.brackets.get_mut(&bracket)?.pop().map(|standing| standing.entry),
            // The tree was rearranged while the cycle was blocked.
            None => self.next_entry(field, preempted),
        }
    }

    /// The winning entry under `cohort`, and the cohort whose bracket holds that entry.
    fn tournament(&self, field: &mut OrderingContext, cohort: QuotaNodeId) -> Option<(QuotaNodeId, EntryRank)> {
        let mut best =
            self.brackets.get(&cohort).and_then(|bracket| bracket.last()).map(|&standing| (cohort, standing));
        // Cohorts are numbered after the queues, and so are the last children.
        for index in (0..field.quota.node(cohort).children.len()).rev() {
            let child = field.quota.node(cohort).children[index];
            if field.quota.as_cluster_queue(child).is_some() {
                break;
            }
            if let Some((bracket, below)) = self.tournament(field, child) {
                let standing = EntryRank { from_queue: false, ..field.fair_standing(below.entry, child) };
                best = best.filter(|(_, best)| *best < standing).or(Some((bracket, standing)));
            }
        }
        best
    }
}

impl OrderingContext<'_> {
    /// The entry's rank by the share that `node` would have with the entry admitted.
    fn fair_standing(&mut self, index: usize, node: QuotaNodeId) -> EntryRank {
        let (entry, usage) = (&self.entries[index], &self.nominations[index].assignment.usage);
        let (borrows, share) = fair_rank(self.settings, self.quota, entry.cluster_queue, usage, node);
        EntryRank { share, ..standing(entry, index, borrows.into()) }
    }
}

/// Whether `node` would borrow, where that counts, and its share, if `queue` admitted this usage.
pub fn fair_rank(
    settings: &Settings,
    quota: &mut QuotaTree,
    queue: ClusterQueueId,
    usage: &[(FlavorResource, Amount)],
    node: QuotaNodeId,
) -> (bool, Share) {
    quota.add(queue, usage);
    let borrows = settings.gates.fair_sharing_prioritize_non_borrowing
        && quota.node(node).parent.is_some()
        && usage.iter().any(|&(key, amount)| amount > Amount::ZERO && quota.borrows(node, &[key]));
    let share = quota.share(node);
    quota.remove(queue, usage);
    (borrows, share)
}
