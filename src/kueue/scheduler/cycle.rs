//! One scheduling cycle: take the heads, nominate, order, process each entry, requeue the rest
//! (`schedule` in `pkg/scheduler/scheduler.go`).

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::entry::{Entry, Nomination, Outcome, Target};
use super::loops::Loops;
use super::nominate::Nominator;
use super::order::{Field, Order};
use super::overtaking::tell_if_overtaken;
use super::snapshot::Snapshot;
use super::stranding::Stranding;
use super::turns::Turns;
use super::undo_log::{Mark, UndoLog, Usage};
use super::world::World;
use crate::kueue::Shortcuts;
use crate::kueue::cache::{Cache, NodeId};
use crate::kueue::client::{StaleCopy, Write};
use crate::kueue::queue::{HeapKey, LastAssignment};
use crate::model::{Admission, ClusterQueueId, Decisions, Note, PreemptionPolicy, Purpose, ShapeId, Step, WorkloadId};

/// From this many failed shapes up, an admission is worth a note.
const MANY_SHAPES: u32 = 100;

/// `blockAdmission` has stopped the cycle at this entry.
#[derive(Clone, Copy, PartialEq)]
pub struct Block {
    entry: usize,
    pub head: WorkloadId,
    pub waiting_for: WorkloadId,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Phase {
    #[default]
    Over,
    Processing,
    Blocked(Block),
    Requeueing,
}

#[derive(Default)]
pub struct Cycle {
    pub phase: Phase,
    pub roots: Vec<NodeId>,
    /// What it must write before it goes on.
    pub outbox: VecDeque<(WorkloadId, Write)>,
    pub log: UndoLog,
    entries: Vec<Entry>,
    /// By the index of the entry.
    nominations: Vec<Nomination>,
    order: Order,
    /// Everyone's targets so far, whose usage does not count until the cycle ends.
    doomed: Vec<Target>,
    doomed_workloads: FxHashSet<WorkloadId>,
    /// Under a topology an entry can be nominated again, and must not see these evictions before the cycle ends.
    held_back: Vec<(WorkloadId, Write)>,
    admitted: Vec<WorkloadId>,
    /// The last admission of each shape, which the next one usually repeats.
    admissions: FxHashMap<(ClusterQueueId, ShapeId), Arc<Admission>>,
}

impl Cycle {
    /// Takes a head from each queue of the cycle's trees, and nominates all against the same usage.
    pub fn begin(&mut self, world: &mut World, turns: &mut Turns) {
        world.cache.topology.begin_snapshot();
        self.admitted.clear();
        for index in 0..self.roots.len() {
            let root = self.roots[index];
            let tree = &mut turns.trees[root];
            (tree.moved, tree.before, tree.after) = (false, 0, 0);
            for index in 0..world.queues.with_heads(root).len() {
                let cluster_queue = world.queues.with_heads(root)[index];
                if let Some(key) = world.head_of(cluster_queue) {
                    let entry = pop(world, turns, root, cluster_queue, key);
                    self.nominate(world, entry);
                }
            }
        }
        let Cycle { entries, nominations, order, .. } = self;
        if entries.len() > 1 {
            for entry in entries.iter_mut().filter(|entry| entry.competes) {
                let stirred = turns.trees[entry.root].stirred + world.rt.ran_before;
                entry.tie.1 = world.rt.dice(Purpose::TiedHeads, entry.key.workload.job).part(stirred.0 as u64).hash();
            }
        }
        let settings = &world.store.scenario.settings;
        order.put_in_order(&mut Field { settings, quota: &mut world.cache.quota, entries, nominations });
        self.phase = Phase::Processing;
    }

    fn nominate(&mut self, world: &mut World, mut entry: Entry) {
        if self.nominations.len() == self.entries.len() {
            self.nominations.push(Nomination::default());
        }
        if world.queues.queue(entry.cluster_queue).selects_all
            || world.store.objects.is_selected(world.store.workloads[entry.key.workload].queue)
        {
            let (snapshot, head, queues) = world.look_at(entry.cluster_queue, &entry.key);
            let last = queues.queue(entry.cluster_queue).last_assignment(entry.key.workload);
            let resume = last.map_or(&[][..], |last| &last.next_flavors);
            let nomination = &mut self.nominations[self.entries.len()];
            Nominator::new(snapshot, head).nominate(resume, nomination);
            entry.competes = bears_on_others(world, &entry, nomination);
        } else {
            entry.outcome = Outcome::WrongNamespace;
        }
        self.entries.push(entry);
    }

    /// Processes the next entry or, if none is left, says why the others are not admitted.
    pub fn step(&mut self, world: &mut World, turns: &mut Turns, loops: &mut Loops) {
        let Cycle { entries, nominations, order, doomed, .. } = self;
        let settings = &world.store.scenario.settings;
        match order.next_entry(&mut Field { settings, quota: &mut world.cache.quota, entries, nominations }, doomed) {
            Some(index) => {
                self.entries[index].outcome = self.process(world, index);
                match self.entries[index].outcome {
                    Outcome::Preempting => self.issue_preemptions(world, loops, index),
                    Outcome::Admitted => self.admit_or_block(world, turns, index),
                    _ => {}
                }
            }
            None => {
                self.drop_snapshot(world.cache);
                self.outbox.extend(self.held_back.drain(..));
                if world.pending_matters() {
                    let left = self.entries.iter().filter(|entry| is_left_waiting(world, entry));
                    self.outbox.extend(left.map(|entry| (entry.key.workload, Write::Pending)));
                }
                self.phase = Phase::Requeueing;
            }
        }
    }

    /// Kueue's `processEntry`.
    fn process(&mut self, world: &mut World, index: usize) -> Outcome {
        if self.entries.len() > 1 && !self.nominations[index].assignment.requests.is_empty() {
            self.update_assignment_if_needed(world, index);
        }
        let (entry, Nomination { assignment, targets, reserved, .. }) =
            (&self.entries[index], &self.nominations[index]);
        let usage = entry.usage(assignment);
        if assignment.lack.is_some() && targets.is_empty() {
            if keeps_capacity(world, entry) {
                self.log.add(world.cache, Usage { quota: reserved, ..usage });
            }
            return Outcome::Failed;
        }
        if targets.iter().any(|target| self.doomed_workloads.contains(&target.workload)) {
            return Outcome::Skipped;
        }
        let mark = self.log.mark();
        targets.iter().for_each(|target| self.log.remove(world.cache, target.usage()));
        if !world.cache.quota.fits(entry.cluster_queue, usage.quota) || !world.pods_fit(usage) {
            self.log.roll_back(world.cache, mark);
            return Outcome::Skipped;
        }
        if targets.is_empty() {
            return Outcome::Admitted;
        }
        self.log.add(world.cache, usage);
        self.doomed.extend(targets.iter().cloned());
        self.doomed_workloads.extend(targets.iter().map(|target| target.workload));
        Outcome::Preempting
    }

    /// Heads are placed each by itself, so an earlier entry may have taken this one's nodes. It then looks again.
    fn update_assignment_if_needed(&mut self, world: &mut World, index: usize) {
        let (entry, nomination, mark) = (&self.entries[index], &mut self.nominations[index], self.log.mark());
        world.place_as_if_empty(entry, nomination);
        let targets = nomination.targets.iter().filter(|target| !self.doomed_workloads.contains(&target.workload));
        targets.for_each(|target| self.log.remove(world.cache, target.usage()));
        let usage = entry.usage(&nomination.assignment);
        let lacks_only_nodes = world.cache.quota.fits(entry.cluster_queue, usage.quota) && !world.pods_fit(usage);
        self.log.roll_back(world.cache, mark);
        if lacks_only_nodes && world.store.scenario.settings.gates.tas_recompute_assignment_within_scheduling_cycle {
            self.doomed.iter().for_each(|target| self.log.add(world.cache, target.usage()));
            let picks = nomination.assignment.picks.clone();
            let (snapshot, head, _) = world.look_at(entry.cluster_queue, &entry.key);
            Nominator::new(Snapshot { unseen: &self.admitted, ..snapshot }, head)
                .within(&picks)
                .nominate(&[], nomination);
            self.log.roll_back(world.cache, mark);
            world.place_as_if_empty(entry, nomination);
        }
    }

    fn issue_preemptions(&mut self, world: &mut World, loops: &mut Loops, index: usize) {
        let (preemptor, root) = (self.entries[index].key.workload, self.entries[index].root);
        let targets = self.nominations[index].targets.iter();
        let staying: SmallVec<[_; 8]> = targets.filter(|target| world.cache.is_staying(target.workload)).collect();
        if !staying.is_empty() && !loops.rests(world.rt, preemptor, root, &staying) {
            let evictions = staying.iter().map(|each| (each.workload, Write::Evict(each.reason, Some(preemptor.job))));
            if world.cache.topology.is_on() { self.held_back.extend(evictions) } else { self.outbox.extend(evictions) }
        }
    }

    fn admit_or_block(&mut self, world: &mut World, turns: &mut Turns, entry: usize) {
        let Some(&waiting_for) = world.cache.not_ready.first() else { return self.admit(world, turns, entry) };
        let head = self.entries[entry].key.workload;
        self.phase = Phase::Blocked(Block { entry, head, waiting_for });
        world.rt.note(Note::Blocked { head: head.job, waiting_for: waiting_for.job });
        world.limiter.iter_mut().for_each(|limiter| _ = limiter.take(world.rt.now(), 1));
        self.outbox.extend(self.held_back.drain(..));
        self.outbox.push_back((head, Write::Pending));
    }

    pub fn unblock(&mut self, world: &mut World, turns: &mut Turns, block: Block) {
        world.rt.note(Note::Unblocked);
        self.phase = Phase::Processing;
        self.admit(world, turns, block.entry);
    }

    fn admit(&mut self, world: &mut World, turns: &mut Turns, index: usize) {
        let Entry { cluster_queue, root, key: HeapKey { workload, shape, .. }, copy, .. } = self.entries[index];
        turns.trees[root].moved = true;
        // While the cycle was blocked, the workload may have been deleted or deactivated.
        if !world.store.workloads.get(workload).is_some_and(|stored| stored.is_pending()) {
            return;
        }
        let assignment = &self.nominations[index].assignment;
        tell_if_overtaken(world, &self.entries[index], assignment);
        let last = self.admissions.entry((cluster_queue, shape));
        let admission = last.or_insert_with(|| assignment.to_admission(cluster_queue));
        if !assignment.is(admission) {
            *admission = assignment.to_admission(cluster_queue);
        }
        let queue = world.queues.queue(cluster_queue);
        if queue.failed_shapes >= MANY_SHAPES {
            world.rt.note(Note::PassedOver { workload: workload.job, shapes: queue.failed_shapes });
        }
        if queue.by_usage {
            world.cache.local_usage.charge_penalty(
                world.store.workloads[workload].queue,
                workload,
                &world.store.shapes[shape],
                admission,
            );
        }
        self.admitted.push(workload);
        self.outbox.push_back((workload, Write::ReserveQuota(admission.clone(), copy)));
    }

    pub fn drop_snapshot(&mut self, cache: &mut Cache) {
        self.log.roll_back(cache, Mark::default());
        if !self.doomed.is_empty() {
            self.doomed.clear();
            self.doomed_workloads.clear();
        }
    }

    pub fn requeue_the_rest(&mut self, world: &mut World, turns: &mut Turns, stranding: &mut Stranding) {
        for (entry, nomination) in self.entries.iter().copied().zip(&self.nominations) {
            world.queues.queue_mut(entry.cluster_queue).last_head_was_skipped = entry.outcome == Outcome::Skipped;
            if is_left_waiting(world, &entry) {
                requeue(world, turns, &entry, nomination);
                stranding.failed(world.rt, &entry, nomination.smallest());
                if world.rt.wants.decisions != Decisions::None {
                    let (head, verdict) = (entry.key.workload, entry.verdict(world, nomination, &self.entries));
                    world.rt.note(Note::Decided { head: head.job, cluster_queue: entry.cluster_queue, verdict });
                    if let Decisions::About(waiter) = world.rt.wants.decisions
                        && world.store.cluster_queue_behind(world.rt.job(waiter).queue) == Some(entry.cluster_queue)
                        && world.queues.queue(entry.cluster_queue).strict
                    {
                        tell_if_overtaken(world, &entry, &nomination.assignment);
                    }
                }
            }
        }
        self.entries.clear();
        self.phase = Phase::Over;
    }
}

fn pop(world: &mut World, turns: &mut Turns, root: NodeId, cluster_queue: ClusterQueueId, key: HeapKey) -> Entry {
    let (stored, gates) = (&world.store.workloads[key.workload], &world.store.scenario.settings.gates);
    let (generation, retries) = (world.cache.generations[cluster_queue], world.queues.retries(root));
    let (queue, tree) = (world.queues.queue_mut(cluster_queue), &mut turns.trees[root]);
    world.rt.step(key.workload.job, Step::Popped, stored.requeue_count);
    queue.pop(key, generation, gates.flavor_fungibility_preserve_scan_progress);
    tree.before = tree.before.wrapping_add(queue.fingerprint(&key));
    Entry {
        cluster_queue,
        root,
        key,
        copy: StaleCopy { requeue_count: stored.requeue_count, checks_added: stored.checks_added },
        is_preemptor: queue.preemptor == Some(key) && gates.prioritize_preemptor_workloads,
        competes: false,
        tie: (!queue.last_head_was_skipped, 0),
        generation,
        retries,
        outcome: Outcome::Failed,
    }
}

/// Whether a head that needs targets and has none keeps its part of the quota from later entries.
fn keeps_capacity(world: &World, entry: &Entry) -> bool {
    let reclaim = world.store.objects.cluster_queue(entry.cluster_queue).preemption.reclaim_within_cohort;
    reclaim != PreemptionPolicy::Any || entry.is_preemptor
}

fn bears_on_others(
    world: &World,
    entry: &Entry,
    Nomination { assignment, targets, reserved, .. }: &Nomination,
) -> bool {
    // In a tournament even a head that fails takes its cohort's turn.
    let is_in_tournament =
        || world.store.scenario.settings.fair_sharing.is_some() && world.cache.quota.node(entry.root).height > 1;
    assignment.lack.is_none()
        || !targets.is_empty()
        || !assignment.requests.is_empty()
        || !reserved.is_empty() && keeps_capacity(world, entry)
        || is_in_tournament()
        || world.shortcuts != Shortcuts::All
}

fn is_left_waiting(world: &World, entry: &Entry) -> bool {
    entry.outcome != Outcome::Admitted && world.queues.is_queued(entry.cluster_queue, entry.key)
}

/// Kueue's `requeueAndUpdate`.
fn requeue(world: &mut World, turns: &mut Turns, entry: &Entry, nomination: &Nomination) {
    let Entry { cluster_queue, key, outcome, generation, .. } = *entry;
    if outcome == Outcome::WrongNamespace {
        return world.queues.park(cluster_queue, key.workload);
    }
    if world.store.workloads[key.workload].is_backing_off(world.rt.now()) {
        return world.queues.delete(key.workload);
    }
    let retried_since = world.queues.retries(entry.root) != entry.retries;
    let (queue, tree) = (world.queues.queue_mut(cluster_queue), &mut turns.trees[entry.root]);
    let next_flavors = &nomination.assignment.next_flavors;
    let paused = outcome != Outcome::Preempting && !next_flavors.is_empty();
    let last = paused.then(|| LastAssignment { shape: key.shape, next_flavors: next_flavors.clone(), generation });
    queue.set_last_assignment(key.workload, last);
    if outcome == Outcome::Preempting {
        queue.preemptor = Some(key);
    }
    if outcome == Outcome::Failed && !queue.strict && !paused && !retried_since {
        world.queues.fail(cluster_queue, &key);
        world.tell_pending(1);
        tree.moved = true;
    } else {
        tree.after = tree.after.wrapping_add(queue.fingerprint(&key));
        tree.moved |= retried_since;
        if !paused && queue.tell(key.workload) {
            world.tell_pending(1);
        }
    }
}
