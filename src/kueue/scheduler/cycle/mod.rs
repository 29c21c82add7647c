//! One scheduling cycle: take the heads, nominate, order, process each entry, requeue the rest
//! (`schedule` in `pkg/scheduler/scheduler.go`).

mod process;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::process::{bears_on_others, replaced_slice};
use super::context::SchedulerContext;
use super::entry::{Entry, EntryOutcome, Nomination, Target};
use super::nominate::Nominator;
use super::order::{EntryOrder, OrderingContext};
use super::overtaking::note_if_overtaken;
use super::shortcuts::known_admissions::KnownAdmissions;
use super::shortcuts::loops::PreemptionLoops;
use super::shortcuts::no_placement;
use super::shortcuts::run_queue::CohortRunQueue;
use super::stranding::Stranding;
use super::undo_log::{UndoLog, UndoMark};
use crate::kueue::cache::{Cache, QuotaNodeId};
use crate::kueue::client::{StaleCopy, Write};
use crate::kueue::queue::{HeapKey, LastAssignment};
use crate::kueue::store::PreemptionGate;
use crate::model::{Admission, ClusterQueueId, Decisions, Note, Purpose, Step, Time, WorkloadId};
use crate::runtime::KueueTask;

/// An admission that comes after at least this many failed shapes in its queue gets a `Note::PassedOver`.
const MANY_SHAPES: u32 = 100;

/// `blockAdmission` has stopped the cycle at this entry.
#[derive(Clone, Copy, PartialEq)]
pub struct BlockedEntry {
    entry: usize,
    pub head: WorkloadId,
    pub waiting_for: WorkloadId,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum CyclePhase {
    #[default]
    Over,
    /// The cycle takes time. It has decided on its snapshot, and makes its writes at this time.
    Deciding(Time),
    Processing,
    Blocked(BlockedEntry),
    Requeueing,
}

#[derive(Default)]
pub struct Cycle {
    pub phase: CyclePhase,
    /// The roots of the cohort trees that take part in the cycle.
    pub roots: Vec<QuotaNodeId>,
    /// The writes that must be made before the cycle goes on.
    pub outbox: VecDeque<(WorkloadId, Write)>,
    pub log: UndoLog,
    entries: Vec<Entry>,
    /// Each entry's nomination, at the same index as in `entries`.
    nominations: Vec<Nomination>,
    order: EntryOrder,
    /// The targets of all entries so far, whose usage does not count until the cycle ends.
    preempted: Vec<Target>,
    preempted_workloads: FxHashSet<WorkloadId>,
    /// Evictions that are written when processing ends or blocks. With topology-aware scheduling an entry can be
    /// nominated again, and must not see these evictions.
    deferred_evictions: Vec<(WorkloadId, Write)>,
    admitted: Vec<WorkloadId>,
    /// The slice that the last entry has replaced. The cache counts the new slice whole, and the snapshot must count
    /// only what it adds.
    counted_twice: Option<Target>,
    /// In a cycle that takes time, the entries that have writes to make, in order.
    decided: VecDeque<usize>,
    pub admissions: KnownAdmissions,
}

impl Cycle {
    /// Runs the whole cycle if it has one head, whose admission is known. Returns the write that reserves the quota.
    #[inline]
    pub fn admit_lone_head(
        &mut self,
        context: &mut SchedulerContext,
        run_queue: &mut CohortRunQueue,
    ) -> Option<(WorkloadId, Write)> {
        let &[root] = &self.roots[..] else { return None };
        let &[cluster_queue] = context.queues.with_heads(root) else { return None };
        let is_plain = context.queues.queue(cluster_queue).has_one_way
            && context.queues.queue(cluster_queue).replacements.is_empty()
            && !context.cache.topology.is_on()
            && context.cache.not_ready.is_empty()
            && context.rt.wants().decisions == Decisions::None;
        let key = is_plain.then(|| context.head_of(cluster_queue))??;
        let admission = self.admissions.fitting(cluster_queue, key.shape, &context.cache.quota)?;
        let stored = &context.store.workloads[key.workload];
        context.rt.step(key.workload, Step::Popped, stored.requeue_count);
        let queue = context.queues.queue_mut(cluster_queue);
        (queue.last_head, queue.last_head_was_skipped) = (Some(key), false);
        run_queue.trees[root].moved = true;
        self.phase = CyclePhase::Requeueing;
        let copy = StaleCopy { requeue_count: stored.requeue_count, checks_added: stored.checks_added };
        Some(reserve(context, &key, admission, copy))
    }

    /// Takes a head from each queue of the cycle's cohort trees, and nominates all heads against the same usage.
    #[inline(never)]
    pub fn begin(&mut self, context: &mut SchedulerContext, run_queue: &mut CohortRunQueue) {
        #[cfg(test)]
        crate::testing::count(crate::testing::Work::Cycle);
        context.cache.topology.begin_snapshot();
        self.admitted.clear();
        self.admissions.cycle_begins();
        for index in 0..self.roots.len() {
            let root = self.roots[index];
            run_queue.trees[root].begin_turn();
            for index in 0..context.queues.with_heads(root).len() {
                let cluster_queue = context.queues.with_heads(root)[index];
                if let Some(key) = context.head_of(cluster_queue) {
                    let entry = pop(context, run_queue, root, cluster_queue, key);
                    self.nominate(context, entry);
                }
            }
        }
        let Cycle { entries, nominations, order, .. } = self;
        if entries.len() > 1 {
            for entry in entries.iter_mut().filter(|entry| entry.competes) {
                let has_changed = run_queue.trees[entry.root].has_changed + context.rt.ran_before();
                entry.tie.1 =
                    context.rt.rng(Purpose::TiedHeads, entry.key.workload.job).part(has_changed.0 as u64).hash();
            }
        }
        let settings = &context.store.scenario.settings;
        order.put_in_order(&mut OrderingContext { settings, quota: &mut context.cache.quota, entries, nominations });
        self.phase = CyclePhase::Processing;
    }

    fn nominate(&mut self, context: &mut SchedulerContext, mut entry: Entry) {
        if self.nominations.len() == self.entries.len() {
            self.nominations.push(Nomination::default());
        }
        if context.queues.queue(entry.cluster_queue).selects_all
            || context.store.objects.is_selected(context.store.workloads[entry.key.workload].queue)
        {
            let (snapshot, head, queues) = context.look_at(entry.cluster_queue, &entry.key);
            let last = queues.queue(entry.cluster_queue).last_assignment(entry.key.workload);
            let resume = last.map_or(&[][..], |last| &last.next_flavors);
            let nomination = &mut self.nominations[self.entries.len()];
            Nominator::new(snapshot, head).nominate(resume, nomination);
            if context.store.has_elastic_jobs {
                nomination.replaced = replaced_slice(context, &entry, &nomination.targets);
            }
            entry.competes = bears_on_others(context, &entry, nomination);
        } else {
            entry.outcome = EntryOutcome::WrongNamespace;
        }
        self.entries.push(entry);
    }

    /// Processes the next entry. If none is left, ends processing and queues the writes that were put off.
    #[inline(never)]
    pub fn step(
        &mut self,
        context: &mut SchedulerContext,
        run_queue: &mut CohortRunQueue,
        loops: &mut PreemptionLoops,
    ) {
        if let Some(old) = self.counted_twice.take() {
            self.log.remove(context.cache, old.usage());
        }
        let next = self.decide_next(context).or_else(|| self.decided.pop_front());
        match next {
            Some(index) => match self.entries[index].outcome {
                EntryOutcome::Preempting => self.issue_preemptions(context, loops, index),
                EntryOutcome::Admitted => self.admit_or_block(context, run_queue, index),
                _ => {}
            },
            None => {
                self.drop_snapshot(context.cache);
                if !self.deferred_evictions.is_empty() {
                    self.outbox.extend(self.deferred_evictions.drain(..));
                }
                if context.pending_matters() {
                    let left = self.entries.iter().filter(|entry| is_left_waiting(context, entry));
                    self.outbox.extend(left.map(|entry| (entry.key.workload, Write::Pending)));
                }
                self.phase = CyclePhase::Requeueing;
            }
        }
    }

    /// Gives the next entry its outcome, and returns its index.
    #[inline(always)]
    fn decide_next(&mut self, context: &mut SchedulerContext) -> Option<usize> {
        let Cycle { entries, nominations, order, preempted, .. } = self;
        let (settings, quota) = (&context.store.scenario.settings, &mut context.cache.quota);
        let index = order.next_entry(&mut OrderingContext { settings, quota, entries, nominations }, preempted)?;
        self.entries[index].outcome = self.process(context, index);
        Some(index)
    }

    pub fn has_entries(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Decides on every entry now, and puts all writes off to `until`. Nothing that happens meanwhile changes a
    /// decision.
    #[cold]
    pub fn decide_ahead(&mut self, context: &mut SchedulerContext, until: Time) {
        let mut admits = Vec::new();
        while let Some(index) = self.decide_next(context) {
            let entry = &self.entries[index];
            if entry.outcome == EntryOutcome::Admitted {
                self.log.add(context.cache, entry.usage(&self.nominations[index].assignment));
                admits.push(entry.key.workload.job);
            }
            self.decided.push_back(index);
        }
        self.drop_snapshot(context.cache);
        self.phase = CyclePhase::Deciding(until);
        context.rt.note(Note::Cycle { until, admits });
        context.rt.at(until, KueueTask::Schedule);
    }

    fn issue_preemptions(&mut self, context: &mut SchedulerContext, loops: &mut PreemptionLoops, index: usize) {
        let (preemptor, root) = (self.entries[index].key.workload, self.entries[index].root);
        let targets = self.nominations[index].targets.iter();
        let not_evicted: SmallVec<[_; 8]> =
            targets.filter(|target| context.cache.holds_quota_unevicted(target.workload)).collect();
        if !not_evicted.is_empty() && !loops.should_pause(context.rt, preemptor, root, &not_evicted) {
            let evictions =
                not_evicted.iter().map(|each| (each.workload, Write::Evict(each.reason, Some(preemptor.job))));
            if context.cache.topology.is_on() {
                self.deferred_evictions.extend(evictions)
            } else {
                self.outbox.extend(evictions)
            }
        }
    }

    fn admit_or_block(&mut self, context: &mut SchedulerContext, run_queue: &mut CohortRunQueue, entry: usize) {
        let Some(&waiting_for) = context.cache.not_ready.first() else { return self.admit(context, run_queue, entry) };
        let head = self.entries[entry].key.workload;
        self.phase = CyclePhase::Blocked(BlockedEntry { entry, head, waiting_for });
        context.rt.note(Note::Blocked { head: head.job, waiting_for: waiting_for.job });
        for limiter in context.limiter.iter_mut() {
            limiter.take(context.rt.now(), 1);
        }
        self.outbox.extend(self.deferred_evictions.drain(..));
        self.outbox.push_back((head, Write::Pending));
    }

    pub fn unblock(&mut self, context: &mut SchedulerContext, run_queue: &mut CohortRunQueue, block: BlockedEntry) {
        context.rt.note(Note::Unblocked);
        self.phase = CyclePhase::Processing;
        self.admit(context, run_queue, block.entry);
    }

    #[inline]
    fn admit(&mut self, context: &mut SchedulerContext, run_queue: &mut CohortRunQueue, index: usize) {
        let Entry { cluster_queue, root, key: key @ HeapKey { workload, shape, .. }, copy, .. } = self.entries[index];
        run_queue.trees[root].moved = true;
        // While the cycle was blocked, the workload may have been deleted or deactivated.
        if !context.store.workloads.get(workload).is_some_and(|stored| stored.is_pending()) {
            return;
        }
        let assignment = &self.nominations[index].assignment;
        note_if_overtaken(context, &self.entries[index], assignment);
        let admission = match &self.nominations[index].replaced {
            None => self.admissions.of(cluster_queue, shape, &context.store.shapes[shape], assignment),
            Some(old) => assignment.to_admission_replacing(&self.counted_twice.insert(old.clone()).admission),
        };
        self.admitted.push(workload);
        self.outbox.push_back(reserve(context, &key, admission, copy));
    }

    /// Undoes the cycle's tentative changes to the cache's usage, and forgets the cycle's targets.
    #[inline]
    pub fn drop_snapshot(&mut self, cache: &mut Cache) {
        self.log.roll_back(cache, UndoMark::default());
        if !self.preempted.is_empty() {
            self.preempted.clear();
            self.preempted_workloads.clear();
        }
    }

    pub fn requeue_the_rest(
        &mut self,
        context: &mut SchedulerContext,
        run_queue: &mut CohortRunQueue,
        stranding: &mut Stranding,
    ) {
        for (entry, nomination) in self.entries.iter().copied().zip(&self.nominations) {
            context.queues.queue_mut(entry.cluster_queue).last_head_was_skipped =
                entry.outcome == EntryOutcome::Skipped;
            if is_left_waiting(context, &entry) {
                requeue(context, run_queue, &entry, nomination);
                if context.cache.topology.is_on() {
                    stranding.failed(context.rt, context.cache, &entry, nomination.smallest());
                    if self.admissions.is_cycle_current() {
                        no_placement::remember(context, &entry, nomination.smallest());
                    }
                }
                if context.rt.wants().decisions != Decisions::None {
                    let (head, verdict) = (entry.key.workload, entry.verdict(context, nomination, &self.entries));
                    context.rt.note(Note::Decided { head: head.job, cluster_queue: entry.cluster_queue, verdict });
                    if let Decisions::About(waiter) = context.rt.wants().decisions
                        && context.store.cluster_queue_behind(context.rt.job(waiter).queue) == Some(entry.cluster_queue)
                        && context.queues.queue(entry.cluster_queue).strict
                    {
                        note_if_overtaken(context, &entry, &nomination.assignment);
                    }
                }
            }
        }
        self.entries.clear();
        self.phase = CyclePhase::Over;
    }
}

/// The write that gives a head its quota.
#[inline]
fn reserve(
    context: &mut SchedulerContext,
    &HeapKey { workload, shape, .. }: &HeapKey,
    admission: Arc<Admission>,
    copy: StaleCopy,
) -> (WorkloadId, Write) {
    let queue = context.queues.queue(admission.cluster_queue);
    if queue.failed_shapes >= MANY_SHAPES {
        context.rt.note(Note::PassedOver { workload: workload.job, shapes: queue.failed_shapes });
    }
    if queue.by_usage {
        let local_queue = context.store.workloads[workload].queue;
        context.cache.local_usage.charge_penalty(local_queue, workload, &context.store.shapes[shape], &admission);
    }
    (workload, Write::ReserveQuota(admission, copy))
}

fn pop(
    context: &mut SchedulerContext,
    run_queue: &mut CohortRunQueue,
    root: QuotaNodeId,
    cluster_queue: ClusterQueueId,
    key: HeapKey,
) -> Entry {
    let (stored, gates) = (&context.store.workloads[key.workload], &context.store.scenario.settings.gates);
    let (generation, retries) = (context.cache.generations[cluster_queue], context.queues.retries(root));
    let (queue, tree) = (context.queues.queue_mut(cluster_queue), &mut run_queue.trees[root]);
    context.rt.step(key.workload, Step::Popped, stored.requeue_count);
    queue.pop(key, generation, gates.flavor_fungibility_preserve_scan_progress);
    tree.before = tree.before.wrapping_add(queue.fingerprint(&key));
    Entry {
        cluster_queue,
        root,
        key,
        first_shape: stored.first_shape,
        copy: StaleCopy { requeue_count: stored.requeue_count, checks_added: stored.checks_added },
        is_preemptor: queue.preemptor == Some(key) && gates.prioritize_preemptor_workloads,
        was_gated: stored.gate == PreemptionGate::Closed,
        competes: false,
        tie: (!queue.last_head_was_skipped, 0),
        generation,
        retries,
        outcome: EntryOutcome::Failed,
    }
}

fn is_left_waiting(context: &SchedulerContext, entry: &Entry) -> bool {
    entry.outcome != EntryOutcome::Admitted && context.queues.is_queued(entry.cluster_queue, entry.key)
}

/// Puts a head that was not admitted back in its queue, or marks it inadmissible (Kueue's `requeueAndUpdate`).
fn requeue(context: &mut SchedulerContext, run_queue: &mut CohortRunQueue, entry: &Entry, nomination: &Nomination) {
    let Entry { cluster_queue, key, outcome, generation, .. } = *entry;
    if outcome == EntryOutcome::WrongNamespace {
        return context.queues.park(cluster_queue, key.workload);
    }
    if context.store.workloads[key.workload].is_backing_off(context.rt.now()) {
        return context.queues.delete(key.workload);
    }
    let retried_since = context.queues.retries(entry.root) != entry.retries;
    let (queue, tree) = (context.queues.queue_mut(cluster_queue), &mut run_queue.trees[entry.root]);
    let next_flavors = &nomination.assignment.next_flavors;
    let awaits_targets = matches!(outcome, EntryOutcome::Preempting | EntryOutcome::DeferredFit);
    let paused = !awaits_targets && outcome != EntryOutcome::Gated && !next_flavors.is_empty();
    let last = paused.then(|| LastAssignment { shape: key.shape, next_flavors: next_flavors.clone(), generation });
    queue.set_last_assignment(key.workload, last);
    if awaits_targets {
        queue.preemptor = Some(key);
    } else {
        queue.stop_preempting(context.store, key.workload);
    }
    if matches!(outcome, EntryOutcome::Failed | EntryOutcome::Gated) && !queue.strict && !paused && !retried_since {
        if outcome == EntryOutcome::Failed && context.store.scenario.settings.gates.scheduling_equivalence_hashing {
            context.queues.fail(cluster_queue, &key);
        } else {
            context.queues.fail_alone(cluster_queue, &key);
        }
        context.patch_pending_status(1);
        tree.moved = true;
    } else {
        tree.after = tree.after.wrapping_add(queue.fingerprint(&key));
        tree.moved |= retried_since;
        if !paused && queue.needs_pending_patch(key.workload) {
            context.patch_pending_status(1);
        }
    }
}
