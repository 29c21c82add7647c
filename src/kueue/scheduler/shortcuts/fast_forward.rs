//! Skips the scheduling cycles in which every head is sure to fail.
//!
//! After a retry, Kueue spends one cycle on each shape (set of identical workloads) in a BestEffortFIFO queue. For
//! example, a queue can get at most 4 GPUs, even by preempting, and its shapes ask for 8, 16, 6 and 2 GPUs, in that
//! order. Kueue fails the first three in three cycles. This file marks all three inadmissible in one step, and the next
//! cycle that runs has the 2-GPU head.
//!
//! That is safe because no usage changes while no head of the cohort tree is admitted or finds targets, so one upper
//! bound for each queue (`preemption/bound.rs`) holds for all the skipped cycles. The skip ends as soon as any queue of
//! the tree reaches a shape that might fit. Under a rate limit, the skipped status patches still take their tokens, and
//! the skip ends before the next event.
//!
//! A queue whose head may have the quota is bounded by the topology instead (`no_placement.rs`). Where a head with
//! several pod sets takes several cycles to fail, `flavor_scans.rs` counts them.

use super::flavor_scans::FlavorScans;
use super::no_placement::placeless_prefix;
use crate::kueue::cache::QuotaNodeId;
use crate::kueue::queue::{CyclesToFail, HeapKey, InadmissiblePrefix, PrefixBound, QuotaBound};
use crate::kueue::scheduler::context::SchedulerContext;
use crate::kueue::scheduler::preemption::Preemptor;
use crate::kueue::scheduler::snapshot::lane_usage;
use crate::model::{ClusterQueueId, Decisions, ShapeId, Time, WorkloadId};

/// How many cycles before the end of a skip are run in full, so that `explain` gets the verdicts on the last heads that
/// fail in its workload's queue.
pub(super) const LAST_VERDICTS: u32 = 2;

/// Whether the next cycles of some cohort trees can be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipDecision {
    /// Nothing is skipped: the next cycle must run.
    Open,
    /// This many cycles were skipped, and the shapes that would have failed in them are marked inadmissible.
    PassedOver(u32),
    /// Only StrictFIFO heads are left, and none can fit.
    Stuck,
}

/// Why the head of a BestEffortFIFO queue is expected to fail.
enum Lack {
    /// This head's queue can get at most this much.
    Quota(WorkloadId, QuotaBound),
    /// This head has found no topology placement before.
    Placement(HeapKey),
}

/// What the last survey found about the heads, kept so that a skip that was cut short can go on without a new survey.
#[derive(Default)]
pub struct FastForward {
    /// The heads of StrictFIFO queues, none of which can fit.
    strict: Vec<(ClusterQueueId, HeapKey)>,
    /// Each BestEffortFIFO queue, with its leading shapes that cannot fit.
    best_effort: Vec<(ClusterQueueId, InadmissiblePrefix)>,
    /// What each queue of `best_effort` lacks, in the same order.
    lacks: Vec<Lack>,
    /// Set if the last skip left failing shapes in every queue, as under a rate limit. The survey holds until this
    /// time.
    unfinished: Option<Time>,
    /// The trees that the unfinished skip was for.
    roots: Vec<QuotaNodeId>,
    /// The `alone` argument of the unfinished skip.
    was_alone: bool,
    /// Some head of `best_effort` may take several cycles to fail, and their number matters.
    counts_scans: bool,
    scans: FlavorScans,
}

impl FastForward {
    /// Discards the last survey, because usage or a queue has changed.
    pub fn forget(&mut self) {
        (self.unfinished, self.scans.is_outdated) = (None, true);
    }

    /// Whether a skip was cut short, and may go on.
    pub fn is_unfinished(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Skips as many cycles of these trees as are sure to fail.
    ///
    /// `alone` says that no other tree has a cycle coming, so that the exact number of cycles does not matter.
    #[inline]
    pub fn pass_over(&mut self, context: &mut SchedulerContext, roots: &[QuotaNodeId], alone: bool) -> SkipDecision {
        let watched = match context.rt.wants().decisions {
            Decisions::None => None,
            Decisions::About(id) => {
                let (job, stored) = (context.rt.job(id), context.store.workload_of(id));
                context.store.cluster_queue_behind(job.queue).zip(Some(stored.map_or(job.shape, |stored| stored.shape)))
            }
            Decisions::All => return SkipDecision::Open,
        };
        let holds = self.unfinished.take().is_some_and(|until| context.rt.now() <= until);
        if !(holds && self.roots == roots && self.was_alone == alone || self.survey(context, roots, alone, watched)) {
            return SkipDecision::Open;
        }
        let (cycles, mut patched) = if self.counts_scans {
            // The heads of StrictFIFO queues are patched in the first cycle, and the rest must begin in time.
            let Some(budget) = context.pending_budget().checked_sub(self.strict.len() as u64) else {
                return SkipDecision::Open;
            };
            // A tree with only heads that never fail goes to sleep, even while other trees go on.
            let may_repeat = roots.len() == 1;
            self.scans.pass_over(context, &mut self.best_effort, (budget, may_repeat), watched.map(|(queue, _)| queue))
        } else {
            self.fail_prefixes(context, roots, alone, watched)
        };
        if cycles == 0 && !self.best_effort.is_empty() {
            return SkipDecision::Open;
        }
        for &(id, head) in &self.strict {
            let queue = context.queues.queue_mut(id);
            (queue.last_head, queue.last_head_was_skipped) = (Some(head), false);
            queue.stop_preempting(context.store, head.workload);
            patched += u32::from(queue.needs_pending_patch(head.workload));
        }
        context.patch_pending_status(patched);
        if cycles == 0 { SkipDecision::Stuck } else { SkipDecision::PassedOver(cycles) }
    }

    /// Fails the shapes of the prefixes, one of each queue in a cycle. Returns the numbers of cycles and of failed shapes.
    #[inline]
    fn fail_prefixes(
        &mut self,
        context: &mut SchedulerContext,
        roots: &[QuotaNodeId],
        alone: bool,
        watched: Option<(ClusterQueueId, ShapeId)>,
    ) -> (u32, u32) {
        let (mut cycles_until_fit, mut until_empty, mut limit) = (None, 0, u32::MAX);
        for &(id, found) in &self.best_effort {
            if watched.is_some_and(|(queue, _)| queue == id) {
                limit = found.shapes.saturating_sub(LAST_VERDICTS);
            }
            match found.end {
                Some(_) => cycles_until_fit = Some(cycles_until_fit.unwrap_or(u32::MAX).min(found.shapes)),
                None => until_empty = until_empty.max(found.shapes),
            }
        }
        let mut cycles = cycles_until_fit.unwrap_or(until_empty);
        if limit != u32::MAX {
            cycles = cycles.saturating_sub(LAST_VERDICTS).min(limit);
        }
        // Under a rate limit the cycles take time, and every skipped cycle must begin before the next event.
        let heads =
            |cycles: u32| self.best_effort.iter().map(|(_, found)| u64::from(cycles.min(found.shapes))).sum::<u64>();
        if cycles > 1 {
            let budget = context.pending_budget().saturating_sub(self.strict.len() as u64);
            if heads(cycles) > budget {
                cycles = cycles.min((budget / self.best_effort.len() as u64) as u32 + 1);
            }
        }
        if cycles == 0 {
            return (0, 0);
        }
        let failed = heads(cycles) as u32;
        let usage = lane_usage(&context.store.objects, &context.cache.local_usage, context.rt.now());
        for (id, found) in &mut self.best_effort {
            context.queues.fail_inadmissible_prefix(*id, *found, cycles.min(found.shapes), &usage);
            found.shapes = found.shapes.saturating_sub(cycles);
        }
        if self.best_effort.iter().all(|(_, found)| found.shapes > 0) {
            self.unfinished = Some(context.cache.local_usage.steady_until(context.rt.now()));
            self.was_alone = alone;
            roots.clone_into(&mut self.roots);
        }
        (cycles, failed)
    }

    /// Finds the shapes that cannot fit at the front of each queue. Returns false if the next cycle must run.
    ///
    /// `watched` is the queue and shape of the workload that `explain` asks about, whose cycle is never skipped.
    fn survey(
        &mut self,
        context: &mut SchedulerContext,
        roots: &[QuotaNodeId],
        alone: bool,
        watched: Option<(ClusterQueueId, ShapeId)>,
    ) -> bool {
        self.strict.clear();
        self.best_effort.clear();
        self.lacks.clear();
        self.counts_scans = false;
        let alone = alone
            && match *roots {
                [root] => context.queues.with_heads(root).len() == 1,
                _ => roots.iter().map(|&root| context.queues.with_heads(root).len()).sum::<usize>() == 1,
            };
        for &root in roots {
            let failing = self.best_effort.len();
            // Where trees are coupled, a tree with only StrictFIFO heads must run, since its cycles affect the others.
            if !self.all_heads_fail(context, root, alone)
                || context.trees_are_coupled() && self.best_effort.len() == failing
            {
                return false;
            }
        }
        if watched.is_some_and(|(queue, _)| self.strict.iter().any(|&(each, _)| each == queue))
            || self.counts_scans && !self.best_effort.iter().all(|&(id, _)| can_count_scans(context, id))
        {
            return false;
        }
        self.best_effort.iter_mut().zip(&self.lacks).all(|((id, found), lack)| {
            let stop = watched.filter(|(queue, _)| queue == id).map(|(_, shape)| shape);
            *found = match lack {
                Lack::Quota(head, room) => {
                    let usage = lane_usage(&context.store.objects, &context.cache.local_usage, context.rt.now());
                    context.queues.queue_mut(*id).inadmissible_prefix(PrefixBound::Quota(room), *head, stop, &usage)
                }
                Lack::Placement(head) => placeless_prefix(context, *id, head, stop),
            };
            found.shapes > 0
        })
    }

    /// Whether every head of the tree lacks quota, or has lacked a placement. Adds the queues to `strict` or
    /// `best_effort` on the way.
    fn all_heads_fail(&mut self, context: &mut SchedulerContext, root: QuotaNodeId, alone: bool) -> bool {
        for index in 0..context.queues.with_heads(root).len() {
            let id = context.queues.with_heads(root)[index];
            let Some(key) = context.head_of(id) else { continue };
            let shapes = &context.store.shapes;
            let (snapshot, head, queues) = context.look_at(id, &key);
            let queue = queues.queue(id);
            let is_resumed = queue.last_assignment(key.workload).is_some();
            let counts_scans = match queue.cycles_to_fail {
                CyclesToFail::OneCycle => false,
                CyclesToFail::SomeCycles => !alone,
                CyclesToFail::SomeOrEndless => true,
                CyclesToFail::Unknown => return false,
            };
            self.counts_scans |= counts_scans;
            if queue.strict && queue.cycles_to_fail != CyclesToFail::OneCycle
                || if counts_scans { !queues.demands.counts_scans } else { is_resumed }
                || queue.replacements.iter().any(|slice| slice.shape == key.shape)
                || queue.strict && queue.by_usage
            {
                return false;
            }
            let least = queues.demands.least(shapes, key.shape, queue.has_choice);
            let room = Preemptor::new(snapshot, head).room(&queue.offers, &least, queue.by_usage);
            match room {
                Some(_) if queue.strict => self.strict.push((id, key)),
                None if queue.strict || !queue.is_placeless(&key) => return false,
                _ => {
                    self.best_effort.push((id, InadmissiblePrefix::default()));
                    self.lacks.push(room.map_or(Lack::Placement(key), |room| Lack::Quota(key.workload, room)));
                }
            }
        }
        true
    }
}

/// Whether the queue's flavor scans stop in the same places and prefer a flavor that fits, whoever could be preempted.
fn can_count_scans(context: &SchedulerContext, id: ClusterQueueId) -> bool {
    !context.queues.queue(id).has_choice || context.store.objects.cluster_queue(id).fungibility.prefers_any_fit()
}
