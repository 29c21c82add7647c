//! The order in which a cycle's entries are processed.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::cycle::{Cycle, Entry};
use crate::kueue::QuotaTree;
use crate::kueue::quota::NodeId;
use crate::kueue::share::Share;
use crate::model::{Amount, Settings, Time};

/// How an entry stands against others: the lowest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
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
pub struct Order {
    /// The entries yet to be processed, the next one last. A tournament may pick another of its tree.
    left: Vec<Standing>,
    /// For each cohort of a tree with several levels, the entries of its own queues, the best last.
    brackets: FxHashMap<NodeId, Vec<Standing>>,
}

fn standing(entry: &Entry, index: usize, borrowing: u32) -> Standing {
    Standing {
        no_preemptor: !entry.is_preemptor,
        borrowing,
        share: Share::default(),
        priority: entry.ticket.priority,
        time: entry.ticket.time,
        from_queue: true,
        tie: entry.tie,
        entry: index,
    }
}

impl Cycle {
    pub(super) fn put_in_order(&mut self, settings: &Settings, quota: &mut QuotaTree) {
        self.order.left.clear();
        for (index, entry) in self.entries.iter().enumerate().filter(|(_, entry)| entry.is_nominated()) {
            let standing = match settings.fair_sharing {
                None => standing(entry, index, self.nominations[index].assignment.borrowing),
                // A queue's own share does not change during the cycle, as it has one entry.
                Some(_) => self.fair_standing(settings, quota, index, entry.cluster_queue.into()),
            };
            self.order.left.push(standing);
        }
        self.order.left.sort_unstable_by(|a, b| b.cmp(a));
        if settings.fair_sharing.is_some() {
            self.order.brackets.values_mut().for_each(Vec::clear);
            for standing in &self.order.left {
                let entry = &self.entries[standing.entry];
                if let Some(parent) =
                    quota.node(entry.cluster_queue).parent.filter(|_| quota.node(entry.root).height > 1)
                {
                    self.order.brackets.entry(parent).or_default().push(*standing);
                }
            }
        }
    }

    pub(super) fn next_entry(&mut self, settings: &Settings, quota: &mut QuotaTree) -> Option<usize> {
        let next = self.order.left.pop()?.entry;
        let root = self.entries[next].root;
        if settings.fair_sharing.is_none() || self.order.brackets.is_empty() || quota.node(root).height <= 1 {
            return Some(next);
        }
        // Shares count this cycle's victims, who have not left yet.
        self.doomed.iter().for_each(|admission| quota.add(admission.cluster_queue, &admission.usage));
        let winner = self.tournament(settings, quota, root);
        self.doomed.iter().for_each(|admission| quota.remove(admission.cluster_queue, &admission.usage));
        match winner {
            Some((bracket, _)) => self.order.brackets.get_mut(&bracket)?.pop().map(|standing| standing.entry),
            // The tree was rearranged while the cycle was blocked.
            None => self.next_entry(settings, quota),
        }
    }

    /// The entry that a cohort sends up, and the cohort whose bracket it is in.
    fn tournament(&self, settings: &Settings, quota: &mut QuotaTree, cohort: NodeId) -> Option<(NodeId, Standing)> {
        let mut best =
            self.order.brackets.get(&cohort).and_then(|bracket| bracket.last()).map(|&standing| (cohort, standing));
        // Cohorts are numbered after the queues, and so are the last children.
        for index in (0..quota.node(cohort).children.len()).rev() {
            let child = quota.node(cohort).children[index];
            if quota.as_cluster_queue(child).is_some() {
                break;
            }
            if let Some((bracket, below)) = self.tournament(settings, quota, child) {
                let standing =
                    Standing { from_queue: false, ..self.fair_standing(settings, quota, below.entry, child) };
                best = best.filter(|(_, best)| *best < standing).or(Some((bracket, standing)));
            }
        }
        best
    }

    /// How `node` would stand with this entry admitted.
    fn fair_standing(&self, settings: &Settings, quota: &mut QuotaTree, index: usize, node: NodeId) -> Standing {
        let (entry, usage) = (&self.entries[index], &self.nominations[index].assignment.usage);
        quota.add(entry.cluster_queue, usage);
        let borrows = settings.gates.fair_sharing_prioritize_non_borrowing
            && quota.node(node).parent.is_some()
            && usage.iter().any(|&(key, amount)| amount > Amount::ZERO && quota.borrows(node, &[key]));
        let share = quota.share(node);
        quota.remove(entry.cluster_queue, usage);
        Standing { share, ..standing(entry, index, borrows.into()) }
    }
}
