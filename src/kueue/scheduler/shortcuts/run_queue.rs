//! Which cohort trees take part in which cycle.
//!
//! Real Kueue spins on a head that cannot be admitted. Here a tree takes part in cycles from the time that something
//! stirs it until its state repeats.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::kueue::cache::QuotaNodeId;
use crate::model::{Table, Time};

/// Flavor scans can make a tree's state repeat only after many cycles. It sleeps after this many.
const LONGEST_PERIOD: usize = 256;

#[derive(Default)]
pub struct CohortState {
    /// It has a turn coming, or is in the running cycle.
    unsettled: bool,
    /// It sleeps with heads on its heaps, and is in `spinning`.
    spins: bool,
    /// When it was last stirred. Keys the order of its tied heads.
    pub stirred: Time,
    /// Something has changed for good since the running cycle began.
    pub moved: bool,
    /// Fingerprints of its heads' states since it last moved.
    seen: Vec<u64>,
    /// The fingerprint as the running cycle began.
    pub before: u64,
    /// And as it ends.
    pub after: u64,
}

pub struct CohortRunQueue {
    /// By root.
    pub trees: Table<QuotaNodeId, CohortState>,
    /// The next cycle of each unsettled tree.
    next: BinaryHeap<Reverse<(u64, QuotaNodeId)>>,
    spinning: Vec<QuotaNodeId>,
    cycle: u64,
}

impl CohortRunQueue {
    pub fn new(nodes: usize) -> CohortRunQueue {
        CohortRunQueue {
            trees: Table::filled(nodes, CohortState::default),
            next: BinaryHeap::new(),
            spinning: Vec::new(),
            cycle: 0,
        }
    }

    pub fn enqueue_cohort(&mut self, root: QuotaNodeId) {
        if !std::mem::replace(&mut self.trees[root].unsettled, true) {
            self.skip_cycles(root, 1);
        }
    }

    pub fn unsettle_spinning(&mut self) {
        while let Some(root) = self.spinning.pop() {
            self.trees[root].spins = false;
            self.enqueue_cohort(root);
        }
    }

    /// Moves on to the next cycle in which any tree takes part, and lists those trees.
    pub fn take_due(&mut self, due: &mut Vec<QuotaNodeId>) {
        due.clear();
        self.cycle = self.next.peek().map_or(self.cycle, |turn| turn.0.0);
        while let Some(&Reverse((_, root))) = self.next.peek().filter(|turn| turn.0.0 == self.cycle) {
            self.next.pop();
            due.push(root);
        }
    }

    /// Whether a tree has a turn in a later cycle.
    pub fn any_later(&self) -> bool {
        !self.next.is_empty()
    }

    /// It comes back after so many cycles, so that its admissions keep their order among the other trees'.
    pub fn skip_cycles(&mut self, root: QuotaNodeId, cycles: u32) {
        self.trees[root].seen.clear();
        self.next.push(Reverse((self.cycle + u64::from(cycles), root)));
    }

    pub fn settle(&mut self, root: QuotaNodeId) {
        self.trees[root].unsettled = false;
    }

    /// Has trees that share nodes repeat their state, and so sleep, only together.
    pub fn join(&mut self, roots: &[QuotaNodeId]) {
        let sum = |(moved, before, after): (bool, u64, u64), tree: &CohortState| {
            (moved || tree.moved, before.wrapping_add(tree.before), after.wrapping_add(tree.after))
        };
        let all = roots.iter().map(|&root| &self.trees[root]).fold((false, 0, 0), sum);
        for &root in roots {
            let tree = &mut self.trees[root];
            (tree.moved, tree.before, tree.after) = all;
        }
    }

    /// Whether some tree sleeps with heads on its heaps.
    pub fn any_spinning(&self) -> bool {
        !self.spinning.is_empty()
    }

    /// Returns true if the tree goes to sleep although it has heads.
    pub fn end_turn(&mut self, root: QuotaNodeId, has_heads: bool) -> bool {
        let tree = &mut self.trees[root];
        if tree.moved {
            tree.seen.clear();
        } else {
            tree.seen.push(tree.before);
        }
        tree.unsettled = has_heads && !tree.seen.contains(&tree.after) && tree.seen.len() < LONGEST_PERIOD;
        if tree.unsettled {
            self.next.push(Reverse((self.cycle + 1, root)));
        } else if has_heads && !std::mem::replace(&mut tree.spins, true) {
            self.spinning.push(root);
        }
        has_heads && !tree.unsettled
    }
}
