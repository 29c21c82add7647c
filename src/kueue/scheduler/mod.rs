//! The scheduler: when it wakes, which cycles it runs, and when it sleeps.
//!
//! Real Kueue spins on a head that cannot be admitted. Here a cohort tree takes part in cycles
//! from the time that something stirs it until its state repeats.

mod admit;
mod cycle;
mod flavors;
mod loops;
mod nominate;
mod order;
mod preemption;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::cycle::Cycle;
pub use self::loops::Rounds;
pub use self::nominate::{EmptyCluster, Scan};
use super::queue::Outlook;
use super::quota::NodeId;
use super::{Kueue, QuotaTree, Shortcuts};
use crate::model::{Admission, ClusterQueueId, Note, Quirk, Reaction, ShapeId, Table, Time, WorkloadId};
use crate::runtime::{KueueTask, Runtime};

/// Flavor scans can make a tree's state repeat only after many cycles. It sleeps after this many.
const LONGEST_PERIOD: usize = 256;

#[derive(Default)]
struct TreeState {
    /// It has a turn coming, or is in the running cycle.
    unsettled: bool,
    /// It sleeps with heads on its heaps, and is in `spinning`.
    spins: bool,
    /// When it was last stirred. Keys the order of its tied heads.
    stirred: Time,
    /// Something has changed for good since the running cycle began.
    moved: bool,
    /// Fingerprints of its heads' states since it last moved, and in the running cycle.
    seen: Vec<u64>,
    before: u64,
    after: u64,
    /// Counts what happens to it apart from preemption.
    disturbances: u32,
}

pub struct Scheduler {
    /// A wake-up is on its way, or cycles are running.
    awake: bool,
    /// By root.
    trees: Table<NodeId, TreeState>,
    /// The next cycle of each unsettled tree.
    turns: BinaryHeap<Reverse<(u64, NodeId)>>,
    spinning: Vec<NodeId>,
    cycle_number: u64,
    cycle: Cycle,
    /// The last admission of each shape, which the next one usually repeats.
    admissions: FxHashMap<(ClusterQueueId, ShapeId), Arc<Admission>>,
}

impl Scheduler {
    pub fn new(quota: &QuotaTree) -> Scheduler {
        Scheduler {
            awake: false,
            trees: Table::filled(quota.len(), TreeState::default),
            turns: BinaryHeap::new(),
            spinning: Vec::new(),
            cycle_number: 0,
            cycle: Cycle::default(),
            admissions: FxHashMap::default(),
        }
    }

    pub fn disturb(&mut self, root: NodeId) {
        self.trees[root].disturbances = self.trees[root].disturbances.wrapping_add(1);
    }

    /// Frees quota. A blocked cycle goes on with the snapshot that it took, so it does not see that.
    pub fn give_back(&mut self, quota: &mut QuotaTree, admission: &Admission) {
        if self.cycle.blocked.is_some() {
            self.cycle
                .claims
                .extend(admission.usage.iter().map(|&(key, amount)| (admission.cluster_queue, key, amount)));
        } else {
            quota.remove(admission.cluster_queue, &admission.usage);
        }
    }

    fn unsettle(&mut self, root: NodeId) {
        if !std::mem::replace(&mut self.trees[root].unsettled, true) {
            self.trees[root].seen.clear();
            self.turns.push(Reverse((self.cycle_number + 1, root)));
        }
    }
}

impl Kueue<'_> {
    /// Something has changed that could change the scheduler's answer in this queue's tree.
    pub(super) fn stir(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId) {
        let root = self.quota.root(cluster_queue);
        let tree = &mut self.scheduler.trees[root];
        tree.stirred = rt.now();
        self.rouse(rt, root);
    }

    /// Has the scheduler look at a tree's heads again.
    pub(super) fn rouse(&mut self, rt: &mut Runtime, root: NodeId) {
        self.scheduler.trees[root].moved = true;
        if !self.queues.trees[root].with_heads.is_empty() {
            self.scheduler.unsettle(root);
            if self.scheduler.cycle.blocked.is_none() {
                self.wake(rt);
            }
        }
    }

    fn wake(&mut self, rt: &mut Runtime) {
        if !self.scheduler.awake {
            self.scheduler.awake = rt.react(Reaction::Scheduler, None, KueueTask::Schedule);
        }
    }

    /// Who is not ready has changed.
    pub(super) fn review_block(&mut self, rt: &mut Runtime) {
        let Some(block) = &mut self.scheduler.cycle.blocked else { return };
        match self.holders.not_ready.first() {
            None => self.wake(rt),
            Some(_) if self.holders.not_ready.contains(&block.waiting_for) => {}
            Some(&waiting_for) => {
                block.waiting_for = waiting_for;
                rt.note(Note::Blocked { head: block.head, waiting_for });
            }
        }
    }

    pub(super) fn schedule(&mut self, rt: &mut Runtime) {
        self.scheduler.awake = true;
        // Under `blockAdmission` a cycle can be cut short, so it matters where a spinning tree is.
        if self.holders.tracks_readiness || self.shortcuts != Shortcuts::All {
            while let Some(root) = self.scheduler.spinning.pop() {
                self.scheduler.trees[root].spins = false;
                self.scheduler.unsettle(root);
            }
        }
        while self.scheduler.cycle.blocked.is_some() || self.begin_cycle(rt) {
            if !self.continue_cycle(rt) {
                break;
            }
            self.plan_next_turns(rt);
        }
        self.scheduler.awake = false;
    }

    /// Starts the next cycle in which any tree takes part.
    fn begin_cycle(&mut self, rt: &mut Runtime) -> bool {
        self.scheduler.cycle.roots.clear();
        while self.scheduler.cycle.roots.is_empty() {
            let Some(&Reverse((number, _))) = self.scheduler.turns.peek() else { return false };
            self.gather_roots(rt, number);
        }
        self.take_heads(rt);
        true
    }

    fn gather_roots(&mut self, rt: &Runtime, number: u64) {
        self.scheduler.cycle_number = number;
        let every_head_counts = self.holders.tracks_readiness
            || rt.wants.decisions
            || rt.shows_steps()
            || self.has_quirk(Quirk::ResetOnlyInWebhook);
        while let Some(&Reverse((_, root))) = self.scheduler.turns.peek().filter(|turn| turn.0.0 == number) {
            self.scheduler.turns.pop();
            let lone = self.quota.as_cluster_queue(root).filter(|&id| !every_head_counts && self.objects.active[id]);
            match lone.map_or(Outlook::Open, |id| self.pass_over(id, rt.now())) {
                Outlook::Open => self.scheduler.cycle.roots.push(root),
                Outlook::Stuck => self.scheduler.trees[root].unsettled = false,
                // It sits those cycles out, so that its admissions keep their order among the others'.
                Outlook::PassedOver(passed) => self.scheduler.turns.push(Reverse((number + u64::from(passed), root))),
            }
        }
    }

    fn plan_next_turns(&mut self, rt: &mut Runtime) {
        for index in 0..self.scheduler.cycle.roots.len() {
            let root = self.scheduler.cycle.roots[index];
            let (has_heads, tree) = (self.queues.has_heads(root), &mut self.scheduler.trees[root]);
            if tree.moved {
                tree.seen.clear();
            } else {
                tree.seen.push(tree.before);
            }
            tree.unsettled = has_heads && !tree.seen.contains(&tree.after) && tree.seen.len() < LONGEST_PERIOD;
            if tree.unsettled {
                self.scheduler.turns.push(Reverse((self.scheduler.cycle_number + 1, root)));
            } else if has_heads {
                if !std::mem::replace(&mut tree.spins, true) {
                    self.scheduler.spinning.push(root);
                }
                self.await_usage_samples(rt, root);
            }
        }
    }

    fn await_usage_samples(&mut self, rt: &mut Runtime, root: NodeId) {
        if self.ledger.is_on() {
            for index in 0..self.queues.trees[root].with_heads.len() {
                self.await_usage_sample(
                    rt,
                    self.queues.trees[root].with_heads[index],
                    self.scheduler.trees[root].stirred,
                );
            }
        }
    }

    /// Something other than a preemption has happened to this workload.
    pub(super) fn disturb(&mut self, workload: WorkloadId) {
        if let Some(cluster_queue) = self.cluster_queue_of(workload) {
            self.scheduler.disturb(self.quota.root(cluster_queue));
        }
    }

    /// Makes a sleeping scheduler look at every head again. Returns false if it is not asleep.
    #[cfg(test)]
    pub fn look_again(&mut self, rt: &mut Runtime) -> bool {
        let asleep = !self.scheduler.awake && self.scheduler.cycle.blocked.is_none() && self.outage.is_none();
        if asleep {
            self.queues.reconfigure(&self.objects, &self.quota, self.shortcuts);
            self.objects.cluster_queues.ids().for_each(|id| self.scheduler.unsettle(self.quota.root(id)));
            self.schedule(rt);
        }
        asleep
    }
}
