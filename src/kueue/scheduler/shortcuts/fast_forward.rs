//! Leaving out cycles in which every head is sure to fail.
//!
//! After a retry, Kueue spends a cycle on each shape of each backlog. While no head of a cohort tree can be admitted or
//! find targets, no usage changes, so one bound on what each queue could reach holds for all of those cycles.

use crate::kueue::cache::QuotaNodeId;
use crate::kueue::queue::{CyclesToFail, HeapKey, InadmissiblePrefix, QuotaBound};
use crate::kueue::scheduler::context::SchedulerContext;
use crate::kueue::scheduler::preemption::Preemptor;
use crate::kueue::scheduler::snapshot::lane_usage;
use crate::model::{ClusterQueueId, Decisions, ShapeId, Time};

/// `explain` reads the verdicts on the last heads that its workload's queue fails.
const LAST_VERDICTS: u32 = 2;

/// What the next cycles hold for some trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipDecision {
    /// It takes a cycle to tell.
    Open,
    /// Kueue would spend so many cycles on failing the leading shapes, which are now failed.
    PassedOver(u32),
    /// Only StrictFIFO heads are left, and none can fit.
    Stuck,
}

/// The heads under consideration.
#[derive(Default)]
pub struct FastForward {
    strict: Vec<(ClusterQueueId, HeapKey)>,
    best_effort: Vec<(ClusterQueueId, InadmissiblePrefix)>,
    /// By index in `best_effort`.
    rooms: Vec<QuotaBound>,
    /// The rate limit has cut the last jump short, and what was found of these trees holds up to this time.
    unfinished: Option<Time>,
    roots: Vec<QuotaNodeId>,
    was_alone: bool,
}

impl FastForward {
    /// Something has changed that the last jump counted on.
    pub fn forget(&mut self) {
        self.unfinished = None;
    }

    /// `alone` says that no other tree has a turn coming, so that the exact number of cycles does not matter.
    pub fn pass_over(&mut self, context: &mut SchedulerContext, roots: &[QuotaNodeId], alone: bool) -> SkipDecision {
        let watched = match context.rt.wants.decisions {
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
        let (mut until_hope, mut until_empty, mut limit) = (None, 0, u32::MAX);
        for &(id, found) in &self.best_effort {
            if watched.is_some_and(|(queue, _)| queue == id) {
                limit = found.shapes.saturating_sub(LAST_VERDICTS);
            }
            match found.end {
                Some(_) => until_hope = Some(until_hope.unwrap_or(u32::MAX).min(found.shapes)),
                None => until_empty = until_empty.max(found.shapes),
            }
        }
        let mut cycles = until_hope.unwrap_or(until_empty);
        if limit != u32::MAX {
            cycles = cycles.saturating_sub(LAST_VERDICTS).min(limit);
        }
        // Under a rate limit the cycles take time, and all must begin before anything else happens.
        let heads =
            |cycles: u32| self.best_effort.iter().map(|(_, found)| u64::from(cycles.min(found.shapes))).sum::<u64>();
        if cycles > 1 {
            let budget = context.pending_budget().saturating_sub(self.strict.len() as u64);
            if heads(cycles) > budget {
                cycles = cycles.min((budget / self.best_effort.len() as u64) as u32 + 1);
            }
        }
        if cycles == 0 && !self.best_effort.is_empty() {
            return SkipDecision::Open;
        }
        let mut last_patched = heads(cycles) as u32;
        let usage = lane_usage(&context.store.objects, &context.cache.local_usage, context.rt.now());
        for (id, found) in &mut self.best_effort {
            context.queues.fail_inadmissible_prefix(*id, *found, cycles.min(found.shapes), &usage);
            found.shapes = found.shapes.saturating_sub(cycles);
        }
        if cycles > 0 && self.best_effort.iter().all(|(_, found)| found.shapes > 0) {
            self.unfinished = Some(context.cache.local_usage.steady_until(context.rt.now()));
            self.was_alone = alone;
            roots.clone_into(&mut self.roots);
        }
        for &(id, head) in &self.strict {
            let queue = context.queues.queue_mut(id);
            (queue.last_head, queue.last_head_was_skipped) = (Some(head), false);
            last_patched += u32::from(queue.needs_pending_patch(head.workload));
        }
        drop(usage);
        context.patch_pending_status(last_patched);
        if cycles == 0 { SkipDecision::Stuck } else { SkipDecision::PassedOver(cycles) }
    }

    /// Finds the hopeless shapes at the front of each queue. Returns false if some queue has none.
    fn survey(
        &mut self,
        context: &mut SchedulerContext,
        roots: &[QuotaNodeId],
        alone: bool,
        watched: Option<(ClusterQueueId, ShapeId)>,
    ) -> bool {
        self.strict.clear();
        self.best_effort.clear();
        self.rooms.clear();
        let alone = alone && roots.iter().map(|&root| context.queues.with_heads(root).len()).sum::<usize>() == 1;
        for &root in roots {
            let failing = self.best_effort.len();
            // Where trees are coupled, it matters whether one with only StrictFIFO heads still spins.
            if !self.all_heads_fail(context, root, alone)
                || context.trees_are_coupled() && self.best_effort.len() == failing
            {
                return false;
            }
        }
        if watched.is_some_and(|(queue, _)| self.strict.iter().any(|&(each, _)| each == queue)) {
            return false;
        }
        let usage = lane_usage(&context.store.objects, &context.cache.local_usage, context.rt.now());
        self.best_effort.iter_mut().zip(&self.rooms).all(|((id, found), room)| {
            let stop = watched.filter(|(queue, _)| queue == id).map(|(_, shape)| shape);
            *found = context.queues.queue_mut(*id).hopeless(room, stop, &usage);
            found.shapes > 0
        })
    }

    fn all_heads_fail(&mut self, context: &mut SchedulerContext, root: QuotaNodeId, alone: bool) -> bool {
        for index in 0..context.queues.with_heads(root).len() {
            let id = context.queues.with_heads(root)[index];
            let Some(key) = context.head_of(id) else { continue };
            let shapes = &context.store.shapes;
            let (snapshot, head, queues) = context.look_at(id, &key);
            let queue = queues.queue(id);
            let is_regular = match queue.cycles_to_fail {
                CyclesToFail::OneCycle => true,
                CyclesToFail::SomeCycles => alone && !queue.strict,
                CyclesToFail::Unknown => false,
            };
            if !is_regular || queue.strict && queue.by_usage || queue.last_assignment(key.workload).is_some() {
                return false;
            }
            let least = queues.demands.least(shapes, key.shape, queue.has_choice);
            let room =
                Preemptor::new(snapshot, head).room(&queue.offers, &queues.demands.resources, &least, queue.by_usage);
            match room {
                None => return false,
                Some(_) if queue.strict => self.strict.push((id, key)),
                Some(room) => {
                    self.best_effort.push((id, InadmissiblePrefix::default()));
                    self.rooms.push(room);
                }
            }
        }
        true
    }
}
