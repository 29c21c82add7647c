//! The scheduler: when it wakes, which cycles it runs, and when it sleeps (`pkg/scheduler/scheduler.go`).

mod assignment;
mod context;
mod cycle;
mod diagnosis;
mod empty_cluster;
mod entry;
mod flavor_assigner;
mod nominate;
mod order;
mod overtaking;
mod preemption;
mod second_pass;
mod set_aside;
pub mod shortcuts;
mod snapshot;
mod stranding;
#[cfg(test)]
mod tests;
mod timed;
mod topology;
mod undo_log;

use std::collections::VecDeque;

use self::context::SchedulerContext;
use self::cycle::{Cycle, CyclePhase};
pub use self::empty_cluster::EmptyCluster;
pub use self::second_pass::queue_second_pass;
use self::second_pass::second_pass;
pub use self::set_aside::note_if_set_aside;
use self::shortcuts::fast_forward::{FastForward, SkipDecision};
use self::shortcuts::loops::PreemptionLoops;
use self::shortcuts::run_queue::CohortRunQueue;
use self::stranding::Stranding;
use self::undo_log::WorkloadUsage;
use super::Shortcuts;
use super::cache::{Cache, QuotaNodeId, QuotaTree};
use super::change::Change;
use super::client::{Limiter, Write};
use super::queue::Manager;
use super::store::Store;
use crate::model::{ClusterQueueId, Note, Reaction, Scenario, Time, WorkloadId};
use crate::runtime::{KueueRuntime, KueueTask};

pub struct Scheduler {
    shortcuts: Shortcuts,
    /// A wake-up is scheduled, or the scheduler is running.
    awake: bool,
    running: bool,
    /// The scheduler waits for a rate-limited request of its own until this time.
    busy_until: Time,
    /// See `Scenario::has_timed_cycles`.
    is_timed: bool,
    /// If cycles take time: when the scheduler went to sleep on heads for which Kueue goes on running cycles.
    spinning_since: Option<Time>,
    run_queue: CohortRunQueue,
    cycle: Cycle,
    fast_forward: FastForward,
    /// The workloads whose second pass is due, each with its count of failed tries.
    second_passes: VecDeque<(WorkloadId, u32)>,
    pub loops: PreemptionLoops,
    pub stranding: Stranding,
}

impl Scheduler {
    pub fn new(scenario: &Scenario, quota: &QuotaTree, shortcuts: Shortcuts) -> Scheduler {
        Scheduler {
            shortcuts,
            awake: false,
            running: false,
            busy_until: Time::ZERO,
            is_timed: scenario.has_timed_cycles(),
            spinning_since: None,
            run_queue: CohortRunQueue::new(quota.len()),
            cycle: Cycle::default(),
            fast_forward: FastForward::default(),
            second_passes: VecDeque::new(),
            loops: PreemptionLoops::new(quota),
            stranding: Stranding::default(),
        }
    }

    /// Runs the scheduler until it has a write to make. `None` if it has gone to sleep, waits for the rate limit, or is
    /// stopped by `blockAdmission`.
    pub fn next_write<'s>(
        &mut self,
        rt: &mut KueueRuntime,
        store: &Store<'s>,
        cache: &mut Cache<'s>,
        queues: &mut Manager,
        limiter: Option<&mut Limiter>,
    ) -> Option<(WorkloadId, Write)> {
        let context = &mut SchedulerContext {
            rt,
            store,
            cache,
            queues,
            limiter,
            busy_until: self.busy_until,
            shortcuts: self.shortcuts,
        };
        let write = self.run(context);
        self.busy_until = context.busy_until;
        write
    }

    pub fn wait_until(&mut self, time: Time) {
        self.busy_until = self.busy_until.max(time);
    }

    #[inline]
    fn run(&mut self, context: &mut SchedulerContext) -> Option<(WorkloadId, Write)> {
        // A tree that sleeps with heads is woken only if it can affect other trees, or usage can reorder its heads.
        if !self.running
            && (context.trees_are_coupled()
                || context.cache.local_usage.is_on()
                || self.is_timed
                || self.shortcuts != Shortcuts::All)
        {
            self.run_queue.enqueue_spinning_cohorts();
        }
        (self.awake, self.running) = (true, true);
        loop {
            if let Some(write) = self.cycle.outbox.pop_front() {
                return Some(write);
            }
            match self.cycle.phase {
                CyclePhase::Over if context.busy_until > context.rt.now() => {
                    context.rt.note(Note::SchedulerWaits(context.busy_until));
                    context.rt.at(context.busy_until, KueueTask::Schedule);
                    self.running = false;
                    return None;
                }
                CyclePhase::Over if let Some((workload, iteration)) = self.second_passes.pop_front() => {
                    self.cycle.outbox.extend(second_pass(context, workload, iteration));
                }
                CyclePhase::Over if self.is_timed => {
                    if !self.begin_timed_cycle(context) {
                        break;
                    }
                }
                CyclePhase::Deciding(until) if until > context.rt.now() => return None,
                CyclePhase::Deciding(_) => self.cycle.phase = CyclePhase::Processing,
                CyclePhase::Over if !self.run_queue.any_later() => break,
                CyclePhase::Over => {
                    self.run_queue.take_due(&mut self.cycle.roots);
                    if !self.fast_forward.is_unfinished()
                        && let Some(write) = self.cycle.admit_lone_head(context, &mut self.run_queue)
                    {
                        return Some(write);
                    }
                    self.skip_failing_cycles(context);
                    if !self.cycle.roots.is_empty() {
                        self.cycle.begin(context, &mut self.run_queue);
                    }
                }
                CyclePhase::Processing => self.cycle.step(context, &mut self.run_queue, &mut self.loops),
                CyclePhase::Blocked(block) if context.cache.not_ready.is_empty() => {
                    self.cycle.unblock(context, &mut self.run_queue, block);
                }
                CyclePhase::Requeueing => self.end_cycle(context),
                CyclePhase::Blocked(_) => break,
            }
        }
        (self.awake, self.running) = (false, false);
        if self.cycle.phase == CyclePhase::Over {
            self.stranding.review(context.rt, context.cache);
        }
        None
    }

    /// Takes the trees whose cycle can be skipped out of `cycle.roots`.
    fn skip_failing_cycles(&mut self, context: &mut SchedulerContext) {
        let Scheduler { run_queue, fast_forward, cycle: Cycle { roots, .. }, .. } = self;
        if context.shortcuts != Shortcuts::All || context.pending_matters() {
            return;
        }
        let alone = !run_queue.any_later();
        let mut follow = |queues: &mut Manager, root: QuotaNodeId, decision: SkipDecision| {
            match decision {
                SkipDecision::Open => {}
                SkipDecision::PassedOver(cycles) => run_queue.skip_cycles(root, cycles),
                SkipDecision::Stuck => {
                    queues.has_heads(root);
                    run_queue.settle(root);
                }
            }
            decision == SkipDecision::Open
        };
        // Trees that affect each other, or share the rate limit, must skip the same cycles.
        if context.trees_are_coupled() || context.limiter.is_some() {
            // All these trees come back in the very next cycle, so that they share it with any tree that is woken while
            // the scheduler waits for tokens.
            let decision = match fast_forward.pass_over(context, roots, alone) {
                SkipDecision::PassedOver(_) => SkipDecision::PassedOver(1),
                decision => decision,
            };
            roots.retain(|&root| follow(context.queues, root, decision));
        } else {
            let alone = alone && roots.len() == 1;
            roots.retain(|&root| {
                let decision = fast_forward.pass_over(context, &[root], alone);
                follow(context.queues, root, decision)
            });
        }
    }

    fn end_cycle(&mut self, context: &mut SchedulerContext) {
        self.cycle.requeue_the_rest(context, &mut self.run_queue, &mut self.stranding);
        self.handle_changes(context.rt, context.cache, context.queues);
        if context.cache.topology.is_on() {
            self.run_queue.join(&self.cycle.roots);
        }
        for &root in &self.cycle.roots {
            if self.run_queue.end_turn(root, context.queues.has_heads(root)) && context.cache.local_usage.is_on() {
                let (now, has_changed) = (context.rt.now(), self.run_queue.trees[root].has_changed);
                for index in 0..context.queues.with_heads(root).len() {
                    let id = context.queues.with_heads(root)[index];
                    let feeders = Some(&context.store.objects.feeders[id]).filter(|feeders| feeders.len() > 1);
                    let when = || context.cache.local_usage.next_sample(feeders?, now, has_changed);
                    context.queues.await_usage_sample(context.rt, id, when);
                }
            }
        }
    }

    /// Drains the changes of the cache and the queue manager, and wakes the scheduler if a decision could change.
    #[inline(always)]
    pub fn handle_changes(&mut self, rt: &mut KueueRuntime, cache: &mut Cache, queues: &mut Manager) {
        if !cache.changes.is_empty() || !queues.changes.is_empty() {
            self.drain_changes(rt, cache, queues);
        }
        if !self.running && self.cycle.phase == CyclePhase::Over {
            self.stranding.review(rt, cache);
        }
    }

    #[inline(never)]
    fn drain_changes(&mut self, rt: &mut KueueRuntime, cache: &mut Cache, queues: &mut Manager) {
        while let Some(change) = cache.changes.pop_front().or_else(|| queues.changes.pop_front()) {
            self.on_change(rt, change, cache, queues);
        }
    }

    pub fn second_pass_due(&mut self, rt: &mut KueueRuntime, workload: WorkloadId, iteration: u32) {
        self.second_passes.push_back((workload, iteration));
        self.wake_unless_blocked(rt);
    }

    #[inline(always)]
    fn on_change(&mut self, rt: &mut KueueRuntime, change: Change, cache: &mut Cache, queues: &Manager) {
        match change {
            Change::Usage(id) | Change::Heap(id) => self.mark_changed(rt, &cache.quota, queues, id),
            Change::Freed(shape, admission) => {
                // A cycle goes on with the snapshot that it took.
                if let CyclePhase::Processing | CyclePhase::Blocked(_) = self.cycle.phase {
                    self.cycle.log.add(cache, WorkloadUsage::of(shape, &admission));
                }
                self.mark_changed(rt, &cache.quota, queues, admission.cluster_queue);
            }
            Change::Spec(id) => {
                self.cycle.admissions.spec_changed();
                self.loops.disturb(cache.quota.root(id));
                self.mark_changed(rt, &cache.quota, queues, id);
            }
            Change::Generation(id) => {
                let queue = queues.queue(id);
                if queue.last_head.is_some_and(|head| queue.last_assignment(head.workload).is_some()) {
                    self.mark_dirty(rt, queues, cache.quota.root(id));
                }
            }
            Change::UsageSampled(id) | Change::LoopPauseOver(id) => self.mark_dirty(rt, queues, cache.quota.root(id)),
            Change::Topology => {
                self.fast_forward.forget();
                for &root in self.cycle.roots.iter() {
                    self.run_queue.trees[root].moved = true;
                }
                if self.run_queue.any_spinning() {
                    // A scheduler that is in mid-cycle does not wake, and so would leave these trees asleep.
                    if let CyclePhase::Deciding(_) = self.cycle.phase {
                        self.run_queue.enqueue_spinning_cohorts();
                    }
                    self.wake_unless_blocked(rt);
                }
            }
            Change::PodsReady => self.review_block(rt, cache),
        }
    }

    /// Records the time of a change in this queue's tree, and has the scheduler look at the tree again.
    #[inline(always)]
    fn mark_changed(&mut self, rt: &mut KueueRuntime, quota: &QuotaTree, queues: &Manager, id: ClusterQueueId) {
        self.run_queue.trees[quota.root(id)].has_changed = rt.now();
        self.mark_dirty(rt, queues, quota.root(id));
    }

    /// Has the scheduler look at a tree's heads again.
    #[inline(always)]
    fn mark_dirty(&mut self, rt: &mut KueueRuntime, queues: &Manager, root: QuotaNodeId) {
        self.run_queue.trees[root].moved = true;
        self.fast_forward.forget();
        if !queues.with_heads(root).is_empty() {
            self.run_queue.enqueue_cohort(root);
            self.wake_unless_blocked(rt);
        }
    }

    fn wake_unless_blocked(&mut self, rt: &mut KueueRuntime) {
        if !matches!(self.cycle.phase, CyclePhase::Blocked(_)) {
            self.wake(rt);
        }
    }

    fn wake(&mut self, rt: &mut KueueRuntime) {
        if !self.awake {
            self.awake = rt.react(Reaction::Scheduler, None, KueueTask::Schedule);
        }
    }

    /// Wakes a blocked cycle if all workloads are ready. Otherwise keeps track of the workload that it waits for.
    fn review_block(&mut self, rt: &mut KueueRuntime, cache: &Cache) {
        let CyclePhase::Blocked(block) = &mut self.cycle.phase else { return };
        match cache.not_ready.first() {
            None => self.wake(rt),
            Some(_) if cache.not_ready.contains(&block.waiting_for) => {}
            Some(&waiting_for) => {
                block.waiting_for = waiting_for;
                rt.note(Note::Blocked { head: block.head.job, waiting_for: waiting_for.job });
            }
        }
    }

    /// Kueue goes down, perhaps in mid-cycle.
    pub fn abandon_cycle(&mut self, rt: &mut KueueRuntime, cache: &mut Cache) {
        if let CyclePhase::Blocked(_) = std::mem::take(&mut self.cycle.phase) {
            rt.note(Note::Unblocked);
            self.cycle.drop_snapshot(cache);
        }
    }

    #[cfg(test)]
    pub fn is_asleep(&self) -> bool {
        // Where cycles take time, a further look would not be over within the instant.
        !self.awake && self.cycle.phase == CyclePhase::Over && !self.is_timed
    }

    #[cfg(test)]
    pub fn enqueue_all_cohorts(&mut self, queues: &Manager) {
        self.fast_forward.forget();
        for root in self.run_queue.trees.ids().filter(|&root| !queues.with_heads(root).is_empty()) {
            self.run_queue.enqueue_cohort(root);
        }
    }
}
