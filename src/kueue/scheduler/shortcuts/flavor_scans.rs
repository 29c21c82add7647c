//! Lets `fast_forward` skip heads that take several cycles to fail, while other queues have heads too.
//!
//! For example, a queue has three flavors, and a head has a launcher that fits in each and workers that fit in none.
//! Kueue tries the launcher in one flavor after the other, so the head fails in its third cycle. The number of cycles
//! decides which queue reaches a head that fits first, and so it has to be counted.
//!
//! That is cheap because the last pod set fails wherever the others go, so the count depends only on the other pod
//! sets, and many shapes have those in common.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::fast_forward::LAST_VERDICTS;
use crate::kueue::queue::{HeapKey, InadmissiblePrefix, LastAssignment, NextFlavor};
use crate::kueue::scheduler::assignment::Assignment;
use crate::kueue::scheduler::context::SchedulerContext;
use crate::kueue::scheduler::flavor_assigner::FlavorAssigner;
use crate::kueue::scheduler::snapshot::{Head, lane_usage};
use crate::model::{ClusterQueueId, Id, PodSet, ShapeId};

/// A scan that has neither ended nor repeated after this many cycles is not skipped. It is below `LONGEST_PERIOD` in
/// `run_queue.rs`, so that a tree does not sleep before the end of a scan that is skipped.
const LONGEST_SCAN: usize = 128;

/// The cycle in which a head that never fails is said to fail.
const NEVER: u32 = u32::MAX;

/// The cycles of one head, against usage that does not change.
struct Scan {
    /// Where the search resumes after each cycle that leaves the head on the heap.
    steps: Vec<Vec<NextFlavor>>,
    /// The step that follows the last, if two pod sets take turns for ever.
    repeats_from: Option<usize>,
}

impl Scan {
    fn after(&self, cycles: u32) -> &[NextFlavor] {
        let step = cycles as usize - 1;
        let repeating = self.repeats_from.filter(|&from| step >= from);
        &self.steps[repeating.map_or(step, |from| from + (step - from) % (self.steps.len() - from))]
    }
}

/// How far one queue has got in a skip.
struct Progress {
    /// The queue's head before the skip.
    first: HeapKey,
    /// The leading shapes of the heap, as far as they have been read.
    shapes: Vec<ShapeId>,
    failed: u32,
    /// The cycle in which the last of `failed` did.
    since: u32,
    /// The cycle in which the present head fails.
    until: u32,
    /// The present head's scan, as an index into `FlavorScans::scans`. `None` if that is not known.
    scan: Option<usize>,
}

#[derive(Default)]
pub struct FlavorScans {
    /// The pod sets of a shape but for its last.
    leading_sets: IndexSet<Vec<PodSet>, FxBuildHasher>,
    /// By shape, the index into `leading_sets`. The inner `None` is for a shape whose cycles cannot be counted.
    leading_of: Vec<Option<Option<usize>>>,
    /// Usage or a queue has changed since `known` was filled.
    pub is_outdated: bool,
    /// The scan from the first flavor, for a queue and an index into `leading_sets`.
    known: FxHashMap<(ClusterQueueId, usize), Option<usize>>,
    scans: Vec<Scan>,
    assignment: Assignment,
}

impl FlavorScans {
    /// Fails the shapes of the prefixes until a queue reaches a head that may fit, or more than `budget` have failed.
    /// Returns the numbers of cycles and of failed shapes.
    ///
    /// `may_repeat` allows a queue to stay on a head that never fails while the other queues go on. The last heads of the
    /// `watched` queue are left to cycles that run.
    #[inline(never)]
    pub fn pass_over(
        &mut self,
        context: &mut SchedulerContext,
        prefixes: &mut [(ClusterQueueId, InadmissiblePrefix)],
        (budget, may_repeat): (u64, bool),
        watched: Option<ClusterQueueId>,
    ) -> (u32, u32) {
        if std::mem::take(&mut self.is_outdated) {
            self.known.clear();
            self.scans.clear();
        }
        let watched = prefixes.iter().position(|&(id, _)| Some(id) == watched);
        let may_repeat = may_repeat && watched.is_none();
        let mut skip = self.advance(context, prefixes, budget, may_repeat);
        if let (Some(index), Some((_, queues))) = (watched, &skip) {
            let (shapes, end) = (queues[index].failed.saturating_sub(LAST_VERDICTS), Some(Default::default()));
            prefixes[index].1 = InadmissiblePrefix { shapes, end };
            skip = if shapes > 0 { self.advance(context, prefixes, budget, may_repeat) } else { None };
        }
        let Some((cycles @ 1.., queues)) = skip else { return (0, 0) };
        for (queue, &(id, found)) in queues.iter().zip(&*prefixes) {
            self.apply(context, id, found, queue, cycles);
        }
        (cycles, queues.iter().map(|queue| queue.failed).sum())
    }

    /// Counts the cycles that can be skipped, and how far each queue gets in them. Changes no queue.
    fn advance(
        &mut self,
        context: &mut SchedulerContext,
        prefixes: &[(ClusterQueueId, InadmissiblePrefix)],
        budget: u64,
        may_repeat: bool,
    ) -> Option<(u32, Vec<Progress>)> {
        let begun = prefixes.iter().map(|&(id, _)| self.begin(context, id, may_repeat));
        let mut queues = begun.collect::<Option<Vec<_>>>()?;
        let (mut cycles, mut failed, mut goes_on) = (0, 0, true);
        while goes_on
            && failed <= budget
            && let Some(next) = queues.iter().map(|queue| queue.until).min().filter(|&next| next != NEVER)
        {
            cycles = next;
            for (queue, &(id, found)) in queues.iter_mut().zip(prefixes).filter(|(queue, _)| queue.until == next) {
                failed += 1;
                (queue.failed, queue.since, queue.until, queue.scan) = (queue.failed + 1, next, NEVER, None);
                goes_on &= if queue.failed == found.shapes {
                    found.end.is_none()
                } else {
                    let scan = self.of_next_shape(context, id, queue);
                    self.follow(queue, scan, may_repeat).is_some()
                };
            }
        }
        Some((cycles, queues))
    }

    fn begin(&mut self, context: &mut SchedulerContext, id: ClusterQueueId, may_repeat: bool) -> Option<Progress> {
        let first = context.head_of(id)?;
        let preserves_progress = context.store.scenario.settings.gates.flavor_fungibility_preserve_scan_progress;
        let resume = context.queues.queue(id).resume(&first, context.cache.generations[id], preserves_progress);
        let scan = match resume.map(|last| last.next_flavors.clone()) {
            Some(resume) => {
                self.leading_sets_of(context, first.shape).and_then(|_| self.work_out(context, id, &first, resume))
            }
            None => self.of_shape(context, id, &first),
        };
        let mut queue = Progress { first, shapes: Vec::new(), failed: 0, since: 0, until: NEVER, scan: None };
        self.follow(&mut queue, scan, may_repeat).map(|()| queue)
    }

    /// Has the queue go through the scan of its next head. `None` if that head's cycles must be run.
    fn follow(&self, queue: &mut Progress, scan: Option<usize>, may_repeat: bool) -> Option<()> {
        queue.until = match &self.scans[scan?] {
            Scan { steps, repeats_from: None } => queue.since + steps.len() as u32 + 1,
            Scan { .. } => may_repeat.then_some(NEVER)?,
        };
        queue.scan = scan;
        Some(())
    }

    /// Leaves the queue as `cycles` cycles would have.
    fn apply(
        &self,
        context: &mut SchedulerContext,
        id: ClusterQueueId,
        found: InadmissiblePrefix,
        queue: &Progress,
        cycles: u32,
    ) {
        if queue.failed > 0 {
            let usage = lane_usage(&context.store.objects, &context.cache.local_usage, context.rt.now());
            context.queues.queue_mut(id).set_last_assignment(queue.first.workload, None);
            context.queues.fail_inadmissible_prefix(id, found, queue.failed, &usage);
        }
        if let Some(scan) = queue.scan.filter(|_| cycles > queue.since)
            && let Some(head) = context.head_of(id)
        {
            let next_flavors = self.scans[scan].after(cycles - queue.since).to_vec();
            let last = LastAssignment { shape: head.shape, next_flavors, generation: context.cache.generations[id] };
            let queue = context.queues.queue_mut(id);
            (queue.last_head, queue.last_head_was_skipped) = (Some(head), false);
            queue.set_last_assignment(head.workload, Some(last));
        }
    }

    fn of_next_shape(
        &mut self,
        context: &mut SchedulerContext,
        id: ClusterQueueId,
        queue: &mut Progress,
    ) -> Option<usize> {
        let position = queue.failed as usize;
        if queue.shapes.len() <= position {
            queue.shapes = context.queues.queue_mut(id).leading_shapes(4 * position + 16);
        }
        self.of_shape(context, id, &HeapKey { shape: *queue.shapes.get(position)?, ..queue.first })
    }

    /// The scan from the first flavor of a head with that key's shape.
    #[inline]
    fn of_shape(&mut self, context: &mut SchedulerContext, id: ClusterQueueId, key: &HeapKey) -> Option<usize> {
        let sets = self.leading_sets_of(context, key.shape)?;
        if let Some(&scan) = self.known.get(&(id, sets)) {
            return scan;
        }
        let scan = self.work_out(context, id, key, Vec::new());
        self.known.insert((id, sets), scan);
        scan
    }

    #[inline]
    fn leading_sets_of(&mut self, context: &SchedulerContext, id: ShapeId) -> Option<usize> {
        if self.leading_of.len() <= id.index() {
            self.leading_of.resize(id.index() + 1, None);
        }
        *self.leading_of[id.index()].get_or_insert_with(|| {
            let shape = &context.store.shapes[id];
            let last = shape.pod_sets.len() - 1;
            let is_plain = context.queues.demands.largest_pod_set(shape) == last
                && (0..last).all(|set| shape.partner(set).is_none());
            is_plain.then(|| self.leading_sets.insert_full(shape.pod_sets[..last].to_vec()).0)
        })
    }

    #[inline(never)]
    fn work_out(
        &mut self,
        context: &mut SchedulerContext,
        id: ClusterQueueId,
        key: &HeapKey,
        resume: Vec<NextFlavor>,
    ) -> Option<usize> {
        let (snapshot, head, _) = context.look_at(id, key);
        // The key's workload only stands in for one of that shape, none of which replaces a slice.
        let mut assigner = FlavorAssigner::without_preemption(snapshot, Head { replaces: None, ..head });
        let mut scan = Scan { steps: Vec::new(), repeats_from: None };
        while scan.repeats_from.is_none() {
            let next =
                assigner.next_flavors_if_last_set_fails(scan.steps.last().unwrap_or(&resume), &mut self.assignment);
            let next = next.filter(|_| scan.steps.len() < LONGEST_SCAN)?;
            if next.is_empty() {
                break;
            }
            scan.repeats_from = scan.steps.iter().position(|step| step == next);
            if scan.repeats_from.is_none() {
                scan.steps.push(next.to_vec());
            }
        }
        self.scans.push(scan);
        Some(self.scans.len() - 1)
    }
}
