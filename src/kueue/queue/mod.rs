//! The queue manager: who waits in which ClusterQueue, and the batched retry of the inadmissible.

mod backlog;
mod grouped;
mod index;
mod lane;
#[cfg(test)]
mod plain;
mod sorted;

use std::cmp::Reverse;

use self::backlog::Backlog;
pub use self::backlog::Ticket;
use self::grouped::Grouped;
use self::index::Demands;
pub use self::index::Outlook;
use self::sorted::Sorted;
use super::quota::NodeId;
use super::{Kueue, Objects, QuotaTree, Shortcuts};
use crate::model::{ClusterQueueId, LocalQueueId, Reaction, Scenario, Step, Table, Time, WorkloadId};
use crate::runtime::{KueueTask, Runtime};

/// Where the queue manager has a workload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Outside,
    /// On the heap, or inadmissible with its shape.
    Queued(ClusterQueueId, Ticket),
    /// Inadmissible until its ClusterQueue's `namespaceSelector` changes.
    Parked,
}

/// One ClusterQueue's waiting workloads.
pub struct Line {
    pub backlog: Box<dyn Backlog>,
    /// It has always been StrictFIFO, and its backlog is a `Sorted`.
    sorted: bool,
    /// As in Kueue, this is settled when the queue is created.
    pub by_usage: Option<bool>,
    /// The head that waits for its victims. Under BestEffortFIFO it is sticky.
    pub preemptor: Option<Ticket>,
    /// The head of its last cycle, while that is still queued.
    pub last_head: Option<Ticket>,
    pub last_head_was_skipped: bool,
    /// Rises when quota may have come free, which outdates the flavor scans.
    pub generation: u64,
    /// Since the last retry.
    pub failed_shapes: u32,
    /// Whether a head that cannot fit may be failed without a cycle.
    pub indexed: bool,
    /// A workload in backoff has been on its heap, where it takes a cycle of its own.
    has_had_backoff: bool,
    pub sample_due: bool,
    parked: Vec<WorkloadId>,
    spec_changed: bool,
    in_with_heads: bool,
    in_to_retry: bool,
}

impl Line {
    fn regroup(&mut self, demands: &Demands) {
        let mut sorted = std::mem::replace(&mut self.backlog, Box::new(Grouped::default()));
        self.sorted = false;
        while let Some(ticket) = sorted.head(None, &|_| 0) {
            sorted.remove(&ticket);
            self.backlog.push(ticket, &demands.least[ticket.shape]);
        }
    }
}

/// The ClusterQueues of one cohort tree.
#[derive(Default)]
pub struct Tree {
    /// Holds every active one that has a head.
    pub with_heads: Vec<ClusterQueueId>,
    pub retries: u32,
    to_retry: Vec<ClusterQueueId>,
    retry_due: Option<Time>,
}

pub struct Queues {
    pub lines: Table<ClusterQueueId, Line>,
    /// By root.
    pub trees: Table<NodeId, Tree>,
    demands: Demands,
    usage_is_kept: bool,
}

impl Queues {
    pub fn new(scenario: &Scenario, objects: &Objects, quota: &QuotaTree, shortcuts: Shortcuts) -> Queues {
        let line = || Line {
            backlog: Box::new(Grouped::default()),
            sorted: false,
            by_usage: None,
            preemptor: None,
            last_head: None,
            last_head_was_skipped: false,
            generation: 0,
            failed_shapes: 0,
            indexed: false,
            has_had_backoff: false,
            sample_due: false,
            parked: Vec::new(),
            spec_changed: false,
            in_with_heads: false,
            in_to_retry: false,
        };
        let mut queues = Queues {
            lines: Table::filled(objects.cluster_queues.len(), line),
            trees: Table::filled(quota.len(), Tree::default),
            demands: Demands::new(scenario),
            usage_is_kept: scenario.settings.admission_fair_sharing.is_some(),
        };
        queues.reconfigure(objects, quota, shortcuts);
        queues
    }

    /// Queues may have been created, stopped, or moved to another tree.
    pub fn reconfigure(&mut self, objects: &Objects, quota: &QuotaTree, shortcuts: Shortcuts) {
        for tree in self.trees.values_mut() {
            tree.with_heads.clear();
            tree.to_retry.clear();
        }
        for (id, spec) in objects.cluster_queues.iter() {
            let Some(spec) = spec else { continue };
            let line = &mut self.lines[id];
            let strict = spec.is_strict();
            if line.by_usage.is_none() {
                let by_usage = spec.usage_based && self.usage_is_kept;
                line.by_usage = Some(by_usage);
                line.sorted = strict && !by_usage && shortcuts == Shortcuts::All;
                line.backlog = match shortcuts {
                    Shortcuts::All if line.sorted => Box::new(Sorted::default()),
                    Shortcuts::All => Box::new(Grouped::new(by_usage)),
                    #[cfg(test)]
                    Shortcuts::None => Box::new(plain::Plain::default()),
                };
            }
            if line.sorted && !strict {
                line.regroup(&self.demands);
            }
            line.indexed = (line.sorted || !strict) && index::is_exact_for(id, objects);
            line.in_with_heads = false;
            if line.in_to_retry {
                self.trees[quota.root(id)].to_retry.push(id);
            }
            self.list_if_it_has_a_head(id, objects, quota);
        }
    }

    pub fn spec_changed(&mut self, id: ClusterQueueId, quota: &QuotaTree) {
        self.lines[id].generation += 1;
        self.lines[id].spec_changed = true;
        self.list_for_retry(id, quota);
    }

    pub fn list_for_retry(&mut self, id: ClusterQueueId, quota: &QuotaTree) {
        if !std::mem::replace(&mut self.lines[id].in_to_retry, true) {
            self.trees[quota.root(id)].to_retry.push(id);
        }
    }

    fn list_if_it_has_a_head(&mut self, id: ClusterQueueId, objects: &Objects, quota: &QuotaTree) {
        let line = &mut self.lines[id];
        if !line.in_with_heads && objects.active[id] && line.backlog.has_head() {
            line.in_with_heads = true;
            self.trees[quota.root(id)].with_heads.push(id);
        }
    }

    /// Strikes the queues with empty heaps off a tree's list. Returns whether any is left.
    pub fn has_heads(&mut self, root: NodeId) -> bool {
        let with_heads = &mut self.trees[root].with_heads;
        with_heads.retain(|&id| {
            let line = &mut self.lines[id];
            line.in_with_heads = line.backlog.has_head();
            line.in_with_heads
        });
        !with_heads.is_empty()
    }
}

impl Kueue<'_> {
    /// Where a workload belongs if it is to be queued at all.
    fn rightful_place(&self, workload: WorkloadId) -> Option<(ClusterQueueId, Ticket)> {
        let (record, spec) = (&self.records[workload], &self.scenario.workloads[workload]);
        if !record.is_pending() || !self.objects.is_open(spec.queue) {
            return None;
        }
        let cluster_queue = self.cluster_queue_of(workload)?;
        let ticket = Ticket {
            priority: Reverse(self.scenario.shapes[spec.shape].priority),
            time: record.queue_time(&self.scenario.settings),
            uid: record.uid,
            workload,
            shape: spec.shape,
            lane: if self.queues.lines[cluster_queue].by_usage == Some(true) { spec.queue } else { LocalQueueId(0) },
        };
        Some((cluster_queue, ticket))
    }

    pub(super) fn sync_queue(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let rightful = self.rightful_place(workload);
        match (self.records[workload].place, rightful) {
            (Place::Outside, None) | (Place::Parked, Some(_)) => return,
            (Place::Queued(queue, ticket), Some(rightful)) if (queue, ticket) == rightful => return,
            _ => self.dequeue(rt, workload),
        }
        if let Some((cluster_queue, ticket)) = rightful.filter(|_| !self.records[workload].is_backing_off(rt.now())) {
            self.queues.lines[cluster_queue].backlog.push(ticket, &self.queues.demands.least[ticket.shape]);
            self.queued(rt, cluster_queue, ticket);
        }
    }

    /// A restarted LocalQueue's workloads pass neither the test for backoff nor that for failed shapes.
    pub(super) fn push_straight_to_heap(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        if let Some((cluster_queue, ticket)) = self.rightful_place(workload) {
            let line = &mut self.queues.lines[cluster_queue];
            line.backlog.force(ticket, &self.queues.demands.least[ticket.shape]);
            line.has_had_backoff |= self.records[workload].is_backing_off(rt.now());
            self.queued(rt, cluster_queue, ticket);
        }
    }

    fn queued(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId, ticket: Ticket) {
        let record = &mut self.records[ticket.workload];
        record.place = Place::Queued(cluster_queue, ticket);
        rt.step(ticket.workload, Step::Queued, record.requeue_count);
        self.queues.list_if_it_has_a_head(cluster_queue, &self.objects, &self.quota);
        let line = &self.queues.lines[cluster_queue];
        let is_behind_the_head =
            line.last_head.is_some_and(|head| head < ticket) && line.by_usage == Some(false) && !line.in_to_retry;
        if !(is_behind_the_head && self.objects.cluster_queue(cluster_queue).is_strict()) {
            self.stir(rt, cluster_queue);
        }
    }

    pub(super) fn dequeue(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let record = &mut self.records[workload];
        record.scan = None;
        if let Place::Queued(cluster_queue, ticket) = std::mem::replace(&mut record.place, Place::Outside) {
            let line = &mut self.queues.lines[cluster_queue];
            line.backlog.remove(&ticket);
            line.preemptor.take_if(|preemptor| *preemptor == ticket);
            line.last_head.take_if(|head| *head == ticket);
            self.stir(rt, cluster_queue);
        }
    }

    pub(super) fn park(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId, workload: WorkloadId) {
        self.dequeue(rt, workload);
        self.records[workload].place = Place::Parked;
        self.queues.lines[cluster_queue].parked.push(workload);
    }

    pub(super) fn head_of(&mut self, cluster_queue: ClusterQueueId, now: Time) -> Option<Ticket> {
        let line = &mut self.queues.lines[cluster_queue];
        let strict = self.objects.cluster_queue(cluster_queue).is_strict();
        let usage = |lane| self.ledger.usage(lane, self.objects.local_weight(lane), now).to_bits();
        line.backlog.head(line.preemptor.as_ref().filter(|_| !strict), &usage)
    }

    /// The retry comes `requeueBatch` after the first request; later ones join it.
    pub(super) fn ask_retry(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId) {
        let tree = &mut self.queues.trees[self.quota.root(cluster_queue)];
        if tree.retry_due.is_none_or(|due| due < rt.now()) {
            let time = rt.reaction_time(Reaction::RequeueBatch, None, self.scenario.latency.requeue_batch);
            tree.retry_due = (time != Time::NEVER).then_some(time);
            rt.at(time, KueueTask::Retry(cluster_queue));
        }
    }

    pub(super) fn retry_inadmissible(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId) {
        let root = self.quota.root(cluster_queue);
        let tree = &mut self.queues.trees[root];
        (tree.retry_due, tree.retries) = (None, tree.retries.wrapping_add(1));
        if tree.to_retry.is_empty() {
            return;
        }
        while let Some(id) = self.queues.trees[root].to_retry.pop() {
            let line = &mut self.queues.lines[id];
            line.backlog.retry();
            (line.in_to_retry, line.failed_shapes) = (false, 0);
            if std::mem::take(&mut line.spec_changed) {
                self.unpark(rt, id);
            }
            self.queues.list_if_it_has_a_head(id, &self.objects, &self.quota);
        }
        self.stir(rt, cluster_queue);
    }

    fn unpark(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId) {
        for workload in std::mem::take(&mut self.queues.lines[cluster_queue].parked) {
            let Some(record) = self.records.get_mut(workload).filter(|record| record.place == Place::Parked) else {
                continue;
            };
            if self.objects.is_selected(self.scenario.workloads[workload].queue) {
                record.place = Place::Outside;
                self.sync_queue(rt, workload);
            } else {
                self.queues.lines[cluster_queue].parked.push(workload);
            }
        }
    }

    /// A head that waits on the heap can be overtaken when usage is next sampled.
    pub(super) fn await_usage_sample(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId, last_change: Time) {
        let (line, feeders) = (&mut self.queues.lines[cluster_queue], &self.objects.feeders[cluster_queue]);
        if line.by_usage == Some(true)
            && !line.sample_due
            && feeders.len() > 1
            && let Some(time) = self.ledger.next_sample(feeders, rt.now(), last_change)
        {
            line.sample_due = true;
            rt.at(time, KueueTask::SampleUsage(cluster_queue));
        }
    }

    pub(super) fn usage_sampled(&mut self, rt: &mut Runtime, cluster_queue: ClusterQueueId) {
        self.queues.lines[cluster_queue].sample_due = false;
        self.rouse(rt, self.quota.root(cluster_queue));
    }
}
