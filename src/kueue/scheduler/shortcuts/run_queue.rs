//! Decides which cohort trees take part in which cycle, so that a tree in which nothing changes costs nothing.
//!
//! Real Kueue spins: it runs cycle after cycle on a head that stays on its heap and cannot be admitted. Here a tree
//! takes part in cycles from a change until the state of its heads repeats, and then sleeps.
//!
//! For example, a StrictFIFO head needs 8 GPUs, 4 are free, and a job frees 4 more at 600 s. The first cycle fails the
//! head and leaves it as it was, so the tree sleeps. The release at 600 s wakes the tree, and the head is admitted.
//!
//! That is safe because the same heads in the same state, against the same usage, get the same answer, and any change
//! to those wakes the tree. The one approximation is that a tree also sleeps after `LONGEST_PERIOD` cycles without a
//! lasting change, even if its state has not repeated.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::kueue::cache::QuotaNodeId;
use crate::model::{Table, Time};

/// Flavor scans can make a tree's state repeat only after many cycles. After this many, the tree sleeps anyway.
const LONGEST_PERIOD: usize = 256;

/// Whether one cohort tree is awake, and what is needed to tell that its state repeats.
#[derive(Default)]
pub struct CohortState {
    /// The tree has a cycle coming, or is in the running cycle.
    dirty: bool,
    /// The tree is listed in `spinning`.
    spins: bool,
    /// When the tree's usage, heaps or objects last changed. Seeds the random order of its tied heads.
    pub has_changed: Time,
    /// The tree has had a lasting change since the running cycle began, so the fingerprints in `seen` are out of date.
    pub moved: bool,
    /// The value of `before` in each cycle since the last lasting change.
    seen: Vec<u64>,
    /// The fingerprint of the tree's heads as the running cycle began.
    pub before: u64,
    /// The fingerprint of the tree's heads as the running cycle ends.
    pub after: u64,
}

impl CohortState {
    /// A tree can change between two of its cycles, while the scheduler waits for the rate limit.
    #[inline]
    pub fn begin_turn(&mut self) {
        if std::mem::take(&mut self.moved) {
            self.seen.clear();
        }
        (self.before, self.after) = (0, 0);
    }
}

pub struct CohortRunQueue {
    /// By root.
    pub trees: Table<QuotaNodeId, CohortState>,
    /// The trees that take part in the very next cycle.
    next: Vec<QuotaNodeId>,
    /// The trees that skip some cycles, each with the number of the cycle that it comes back in, the earliest first.
    later: BinaryHeap<Reverse<(u64, QuotaNodeId)>>,
    /// The trees that went to sleep with heads on their heaps, on which real Kueue would spin.
    spinning: Vec<QuotaNodeId>,
    /// The number of the current cycle, skipped cycles included.
    cycle: u64,
}

impl CohortRunQueue {
    pub fn new(nodes: usize) -> CohortRunQueue {
        CohortRunQueue {
            trees: Table::filled(nodes, CohortState::default),
            next: Vec::new(),
            later: BinaryHeap::new(),
            spinning: Vec::new(),
            cycle: 0,
        }
    }

    /// Puts the tree in the next cycle, unless it is awake already.
    #[inline]
    pub fn enqueue_cohort(&mut self, root: QuotaNodeId) {
        if !std::mem::replace(&mut self.trees[root].dirty, true) {
            self.skip_cycles(root, 1);
        }
    }

    /// Wakes every tree that sleeps with heads on its heaps.
    pub fn enqueue_spinning_cohorts(&mut self) {
        while let Some(root) = self.spinning.pop() {
            self.trees[root].spins = false;
            self.enqueue_cohort(root);
        }
    }

    /// Moves on to the next cycle in which any tree takes part, and lists those trees.
    pub fn take_due(&mut self, due: &mut Vec<QuotaNodeId>) {
        due.clear();
        std::mem::swap(due, &mut self.next);
        self.cycle = self.later.peek().filter(|_| due.is_empty()).map_or(self.cycle + 1, |turn| turn.0.0);
        while let Some(&Reverse((_, root))) = self.later.peek().filter(|turn| turn.0.0 == self.cycle) {
            self.later.pop();
            due.push(root);
        }
        if due.len() > 1 {
            due.sort_unstable();
        }
    }

    /// Whether a tree has a turn in a later cycle.
    pub fn any_later(&self) -> bool {
        !self.next.is_empty() || !self.later.is_empty()
    }

    /// Has the tree come back after this many cycles, so that its admissions keep their order among other trees'.
    pub fn skip_cycles(&mut self, root: QuotaNodeId, cycles: u32) {
        self.trees[root].seen.clear();
        if cycles == 1 {
            self.next.push(root);
        } else {
            self.later.push(Reverse((self.cycle + u64::from(cycles), root)));
        }
    }

    /// Puts the tree to sleep without listing it in `spinning`.
    pub fn settle(&mut self, root: QuotaNodeId) {
        self.trees[root].dirty = false;
    }

    /// Gives these trees one combined fingerprint. They may share nodes, so they must go to sleep together.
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

    /// The trees that have gone to sleep with heads. Some may have lost them since.
    pub fn spinning(&self) -> &[QuotaNodeId] {
        &self.spinning
    }

    /// Whether some tree sleeps with heads on its heaps.
    pub fn any_spinning(&self) -> bool {
        !self.spinning.is_empty()
    }

    /// Puts the tree in the next cycle, or to sleep. Returns true if the tree goes to sleep although it has heads.
    #[inline]
    pub fn end_turn(&mut self, root: QuotaNodeId, has_heads: bool) -> bool {
        let tree = &mut self.trees[root];
        if tree.moved {
            tree.seen.clear();
        } else {
            tree.seen.push(tree.before);
        }
        tree.dirty = has_heads && !tree.seen.contains(&tree.after) && tree.seen.len() < LONGEST_PERIOD;
        if tree.dirty {
            self.next.push(root);
        } else if has_heads && !std::mem::replace(&mut tree.spins, true) {
            self.spinning.push(root);
        }
        has_heads && !tree.dirty
    }
}
