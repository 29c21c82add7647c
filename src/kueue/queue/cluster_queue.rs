//! One ClusterQueue's waiting workloads, and what is remembered of its heads (`pkg/cache/queue/cluster_queue.go`).

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::backlog::{Backlog, HeapKey, InadmissiblePrefix, LaneUsage, PrefixBound};
use super::demands::{Demands, FlavorChoice};
use super::grouped::Grouped;
use super::sorted::Sorted;
use crate::engine::{FitSize, mix};
use crate::kueue::Shortcuts;
use crate::kueue::cache::PlacementClass;
use crate::kueue::store::Store;
use crate::model::{ClusterQueueId, ClusterQueueSpec, Quirk, Scenario, ShapeId, WorkloadId};

/// The flavor at which the next search for a pod set starts in a resource group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NextFlavor {
    pub set: usize,
    pub group: usize,
    pub flavor: usize,
}

/// Where a head's next search for flavors resumes.
pub struct LastAssignment {
    pub shape: ShapeId,
    pub next_flavors: Vec<NextFlavor>,
    /// The ClusterQueue's generation when the search stopped.
    pub generation: u64,
}

/// How many cycles it takes to fail a head that needs more than any flavor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CyclesToFail {
    OneCycle,
    /// A pod set that fits tries each of its flavors first.
    SomeCycles,
    /// The flavor scans of two pod sets that fit can take turns for ever, while a third never fits.
    SomeOrEndless,
    /// The number of cycles is not known, and the head may never be marked inadmissible.
    Unknown,
}

pub struct ClusterQueue {
    backlog: Box<dyn Backlog>,
    /// The only workload on the heap, with its least request, while it is not in `backlog`. Most workloads are admitted
    /// at once, and so are never indexed.
    newcomer: Option<(HeapKey, FitSize)>,
    /// How many workloads `backlog` has.
    indexed: u32,
    shortcuts: Shortcuts,
    /// Whether the queue has no choice of flavors, selects all its LocalQueues, and may take shortcuts.
    pub has_one_way: bool,
    /// The queue has always been StrictFIFO, and `backlog` is a `Sorted`.
    sorted: bool,
    pub strict: bool,
    /// Whether admission fair sharing orders the queue. As in Kueue, this is fixed when the queue is created.
    pub by_usage: bool,
    /// Whether some resource group had several flavors when the queue was created. Decides how shapes are sized.
    pub has_choice: bool,
    pub offers: Vec<FlavorChoice>,
    /// Whether the `namespaceSelector` matches every LocalQueue that points to the queue.
    pub selects_all: bool,
    pub cycles_to_fail: CyclesToFail,
    /// The head that waits for its targets to leave. Under BestEffortFIFO it is sticky: it stays the head.
    pub preemptor: Option<HeapKey>,
    /// The head in the queue's last cycle, while that workload is still queued.
    pub last_head: Option<HeapKey>,
    pub last_head_was_skipped: bool,
    /// The head that stayed on the heap and whose pending status has been patched already.
    last_patched: Option<WorkloadId>,
    last_assignments: FxHashMap<WorkloadId, LastAssignment>,
    /// The queued slices that replace another, and so need less than their shape says.
    pub replacements: Vec<HeapKey>,
    /// How many shapes have failed since the last retry.
    pub failed_shapes: u32,
}

fn groups_with_choice(spec: &ClusterQueueSpec) -> usize {
    spec.quota.groups.iter().filter(|group| group.flavors.len() > 1).count()
}

impl ClusterQueue {
    pub fn new(scenario: &Scenario, spec: &ClusterQueueSpec, shortcuts: Shortcuts) -> ClusterQueue {
        let by_usage = spec.usage_based && scenario.settings.admission_fair_sharing.is_some();
        let sorted = spec.is_strict() && !by_usage && shortcuts == Shortcuts::All;
        ClusterQueue {
            backlog: match shortcuts {
                Shortcuts::All if sorted => Box::new(Sorted::default()),
                Shortcuts::All => Box::new(Grouped::new(by_usage)),
                #[cfg(test)]
                Shortcuts::None => Box::new(super::plain::Plain::default()),
            },
            newcomer: None,
            indexed: 0,
            shortcuts,
            has_one_way: false,
            sorted,
            strict: spec.is_strict(),
            by_usage,
            has_choice: groups_with_choice(spec) > 0,
            offers: Vec::new(),
            selects_all: false,
            cycles_to_fail: CyclesToFail::OneCycle,
            preemptor: None,
            last_head: None,
            last_head_was_skipped: false,
            last_assignments: FxHashMap::default(),
            last_patched: None,
            replacements: Vec::new(),
            failed_shapes: 0,
        }
    }

    pub fn follow_spec(&mut self, store: &Store, id: ClusterQueueId, demands: &Demands) {
        let (objects, spec) = (&store.objects, store.objects.cluster_queue(id));
        (self.strict, self.offers) = (spec.is_strict(), demands.offers(spec));
        self.index_newcomer();
        self.backlog.forget_placeless();
        if !self.strict && std::mem::take(&mut self.sorted) {
            self.indexed = 0;
            let mut sorted = std::mem::replace(&mut self.backlog, Box::new(Grouped::default()));
            while let Some(key) = sorted.head(None, &|_| 0) {
                sorted.remove(&key);
                self.push(store, demands, key, false);
            }
        }
        self.selects_all = objects.feeders[id].iter().all(|&queue| objects.is_selected(queue));
        let fails_by_shape = store.scenario.settings.gates.scheduling_equivalence_hashing;
        self.has_one_way =
            self.selects_all && fails_by_shape && groups_with_choice(spec) == 0 && self.shortcuts == Shortcuts::All;
        if groups_with_choice(spec) != usize::from(self.has_choice) || !self.selects_all || !fails_by_shape {
            self.cycles_to_fail = CyclesToFail::Unknown;
        }
    }

    /// Adds a workload. With `force`, the workload goes onto the heap even if its shape has failed.
    #[inline]
    pub fn push(&mut self, store: &Store, demands: &Demands, key: HeapKey, force: bool) {
        if self.has_choice {
            self.cycles_to_fail = self.cycles_to_fail.max(match store.shapes[key.shape].pod_sets.len() {
                1 => CyclesToFail::OneCycle,
                3.. if demands.counts_scans => CyclesToFail::SomeOrEndless,
                _ => CyclesToFail::SomeCycles,
            });
        }
        if store.has_elastic_jobs && store.workloads[key.workload].replaces().is_some() {
            self.replacements.push(key);
        }
        let least = demands.least(&store.shapes, key.shape, self.has_choice);
        if self.shortcuts == Shortcuts::All && !self.has_head() && !self.has_failed(key.shape) {
            self.newcomer = Some((key, least));
            return;
        }
        self.index_newcomer();
        self.indexed += 1;
        if force { self.backlog.force(key, &least) } else { self.backlog.push(key, &least) }
    }

    fn index_newcomer(&mut self) {
        if let Some((key, least)) = self.newcomer.take() {
            self.indexed += 1;
            self.backlog.push(key, &least);
        }
    }

    #[inline]
    pub fn remove(&mut self, key: &HeapKey) {
        if self.newcomer.as_ref().is_some_and(|(newcomer, _)| newcomer.workload == key.workload) {
            self.newcomer = None;
        } else {
            self.indexed -= 1;
            self.backlog.remove(key);
        }
        if !self.replacements.is_empty() {
            self.replacements.retain(|each| each.workload != key.workload);
        }
        self.set_last_assignment(key.workload, None);
        self.preemptor.take_if(|preemptor| preemptor.workload == key.workload);
        self.last_head.take_if(|head| head.workload == key.workload);
        self.last_patched.take_if(|last_patched| *last_patched == key.workload);
    }

    pub fn has_failed(&mut self, shape: ShapeId) -> bool {
        self.failed_shapes > 0 && self.backlog.has_failed(shape)
    }

    pub fn has_head(&self) -> bool {
        self.newcomer.is_some() || self.indexed > 0 && (self.failed_shapes == 0 || self.backlog.has_head())
    }

    pub fn head(&mut self, usage: LaneUsage) -> Option<HeapKey> {
        if let Some((key, _)) = self.newcomer {
            return Some(key);
        }
        self.backlog.head(self.preemptor.as_ref().filter(|_| !self.strict), usage)
    }

    /// Records that a cycle takes `head`, and drops its last assignment if that is outdated.
    #[inline]
    pub fn pop(&mut self, head: HeapKey, generation: u64, preserves_progress: bool) {
        if !self.last_assignments.is_empty() && self.resume(&head, generation, preserves_progress).is_none() {
            self.set_last_assignment(head.workload, None);
        }
        self.last_head_was_skipped &= self.last_head.replace(head) == Some(head);
    }

    /// The head's last assignment, unless it is outdated. With `preserves_progress`, that of the last head never is.
    pub fn resume(&self, head: &HeapKey, generation: u64, preserves_progress: bool) -> Option<&LastAssignment> {
        let is_kept = preserves_progress && self.last_head == Some(*head);
        self.last_assignment(head.workload).filter(|last| is_kept || generation <= last.generation)
    }

    /// Follows a head that is requeued without targets to wait for.
    #[inline]
    pub fn stop_preempting(&mut self, store: &Store, head: WorkloadId) {
        self.preemptor.take_if(|key| key.workload == head && !store.has_quirk(Quirk::FailedPreemptorStaysAtHead));
    }

    /// Whether a head that stays on the heap still needs its pending status patched. Records the patch as made.
    pub fn needs_pending_patch(&mut self, head: WorkloadId) -> bool {
        self.last_patched.replace(head) != Some(head)
    }

    pub fn last_assignment(&self, workload: WorkloadId) -> Option<&LastAssignment> {
        if self.last_assignments.is_empty() { None } else { self.last_assignments.get(&workload) }
    }

    #[inline(always)]
    pub fn set_last_assignment(&mut self, workload: WorkloadId, last: Option<LastAssignment>) {
        match last {
            Some(last) => _ = self.last_assignments.insert(workload, last),
            None if self.last_assignments.is_empty() => {}
            None => _ = self.last_assignments.remove(&workload),
        }
    }

    /// A hash of the head's state that can differ between cycles even if nothing is admitted, evicted or failed.
    #[inline]
    pub fn fingerprint(&self, head: &HeapKey) -> u64 {
        let flags = u64::from(self.preemptor == Some(*head)) << 1 | u64::from(self.last_head_was_skipped);
        let next = self.last_assignment(head.workload).into_iter().flat_map(|last| &last.next_flavors);
        let parts = next.flat_map(|each| [each.set, each.group, each.flavor]);
        mix(parts.fold(0, |hash, part| mix(hash, part as u64)), u64::from(head.workload.job.0) << 2 | flags)
    }

    pub(super) fn fail(&mut self, head: &HeapKey) {
        self.index_newcomer();
        self.backlog.fail(head);
        self.failed_shapes += 1;
        self.last_patched = None;
    }

    pub(super) fn retry(&mut self) {
        self.index_newcomer();
        self.backlog.retry();
        self.failed_shapes = 0;
    }

    pub fn is_placeless(&self, head: &HeapKey) -> bool {
        self.backlog.is_placeless(head)
    }

    pub fn set_placeless(&mut self, head: HeapKey, class: PlacementClass, size: FitSize) {
        self.backlog.set_placeless(head, class, size);
    }

    /// The leading shapes that need more than `room`. Ends at `stop`, at one of `replacements`, or at a shape with a
    /// flavor scan under way other than that of `head`. Empty while a sticky preemptor is on the heap.
    #[inline]
    pub fn inadmissible_prefix(
        &mut self,
        room: PrefixBound,
        head: WorkloadId,
        stop: Option<ShapeId>,
        usage: LaneUsage,
    ) -> InadmissiblePrefix {
        self.index_newcomer();
        if self.preemptor.is_some_and(|sticky| !self.backlog.has_failed(sticky.shape)) {
            return InadmissiblePrefix::default();
        }
        let mut stops: SmallVec<[_; 4]> = stop.into_iter().collect();
        if !self.last_assignments.is_empty() {
            stops.extend(self.last_assignments.iter().filter(|(each, _)| **each != head).map(|(_, last)| last.shape));
        }
        for slice in &self.replacements {
            stops.push(slice.shape);
        }
        self.backlog.inadmissible_prefix(room, &stops, usage)
    }

    /// The first `count` shapes on the heap, in order. `inadmissible_prefix` must be called first.
    pub fn leading_shapes(&mut self, count: usize) -> Vec<ShapeId> {
        self.backlog.leading_shapes(count)
    }

    pub(super) fn fail_inadmissible_prefix(&mut self, found: InadmissiblePrefix, shapes: u32, usage: LaneUsage) {
        self.backlog.fail_inadmissible_prefix(found, shapes, usage);
        self.failed_shapes += shapes;
        self.last_patched = None;
        (self.last_head, self.last_head_was_skipped) = (None, false);
    }
}
