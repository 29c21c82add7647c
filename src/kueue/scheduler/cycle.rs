//! One scheduling cycle: take the heads, nominate, order, process each entry, requeue the rest.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::flavors::Assignment;
use super::nominate::{Head, Nominator, Scan};
use super::order::Order;
use crate::engine::mix;
use crate::kueue::queue::{Place, Ticket};
use crate::kueue::quota::NodeId;
use crate::kueue::{Kueue, QuotaTree};
use crate::model::{
    Admission, Amount, ClusterQueueId, Eviction, FlavorResource, Note, PreemptionPolicy, Purpose, Step, Verdict,
    WorkloadId,
};
use crate::runtime::Runtime;

#[derive(Clone)]
pub struct Victim {
    pub workload: WorkloadId,
    pub reason: Eviction,
    pub admission: Arc<Admission>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    WrongNamespace,
    Failed,
    Skipped,
    Preempting,
    Admitted,
}

/// What the scheduler copied from a head's status when it popped it.
#[derive(Clone, Copy)]
pub struct StaleCopy {
    pub requeue_count: u32,
    pub checks_added: bool,
}

/// One head, and what the scheduler would do for it.
pub struct Entry {
    pub cluster_queue: ClusterQueueId,
    pub root: NodeId,
    pub ticket: Ticket,
    pub copy: StaleCopy,
    pub is_preemptor: bool,
    /// Breaks a full tie. One that was just skipped goes first, as it would by chance in a spin.
    pub tie: (bool, u64),
    /// Its queue's generation, and its tree's count of retries, when it was popped.
    generation: u64,
    retries: u32,
    outcome: Outcome,
}

impl Entry {
    pub fn is_nominated(&self) -> bool {
        self.outcome != Outcome::WrongNamespace
    }
}

/// What an entry was nominated for. Kept from cycle to cycle for its memory.
#[derive(Default)]
pub struct Nomination {
    pub assignment: Assignment,
    pub victims: Vec<Victim>,
    /// What it holds for the rest of the cycle if it needs victims and has none.
    pub kept_back: Vec<(FlavorResource, Amount)>,
}

/// `blockAdmission` has stopped the cycle at this entry.
pub struct Block {
    entry: usize,
    pub head: WorkloadId,
    pub waiting_for: WorkloadId,
}

#[derive(Default)]
pub struct Cycle {
    pub roots: Vec<NodeId>,
    pub entries: Vec<Entry>,
    /// By the index of the entry.
    pub nominations: Vec<Nomination>,
    pub order: Order,
    /// Usage that counts until the cycle ends.
    pub claims: Vec<(ClusterQueueId, FlavorResource, Amount)>,
    /// Everyone's victims so far, whose usage does not count until the cycle ends.
    pub doomed: Vec<Arc<Admission>>,
    doomed_workloads: FxHashSet<WorkloadId>,
    pub blocked: Option<Block>,
}

impl Kueue<'_> {
    /// Takes a head from each queue of the cycle's trees, and nominates all against the same usage.
    pub(super) fn take_heads(&mut self, rt: &mut Runtime) {
        for index in 0..self.scheduler.cycle.roots.len() {
            let root = self.scheduler.cycle.roots[index];
            let tree = &mut self.scheduler.trees[root];
            (tree.moved, tree.before, tree.after) = (false, 0, 0);
            for index in 0..self.queues.trees[root].with_heads.len() {
                let cluster_queue = self.queues.trees[root].with_heads[index];
                if let Some(ticket) = self.head_of(cluster_queue, rt.now()) {
                    let entry = self.pop(rt, root, cluster_queue, ticket);
                    self.nominate(rt, entry);
                }
            }
        }
        self.scheduler.cycle.put_in_order(&self.scenario.settings, &mut self.quota);
    }

    fn pop(&mut self, rt: &mut Runtime, root: NodeId, cluster_queue: ClusterQueueId, ticket: Ticket) -> Entry {
        let (line, record) = (&mut self.queues.lines[cluster_queue], &mut self.records[ticket.workload]);
        rt.step(ticket.workload, Step::Popped, record.requeue_count);
        // A scan that goes on from the cycle before outlives a change in usage.
        let again = line.last_head.replace(ticket) == Some(ticket);
        let preserved = again && self.scenario.settings.gates.flavor_fungibility_preserve_scan_progress;
        record.scan.take_if(|scan| !preserved && line.generation > scan.generation);
        line.last_head_was_skipped &= again;
        let fingerprint = self.fingerprint(cluster_queue, &ticket);
        let (line, record) = (&self.queues.lines[cluster_queue], &self.records[ticket.workload]);
        let tree = &mut self.scheduler.trees[root];
        tree.before = tree.before.wrapping_add(fingerprint);
        let chance = rt.dice(Purpose::TiedHeads, ticket.workload).part(tree.stirred.0 as u64).hash();
        Entry {
            cluster_queue,
            root,
            ticket,
            copy: StaleCopy { requeue_count: record.requeue_count, checks_added: record.checks_added },
            is_preemptor: line.preemptor == Some(ticket) && self.scenario.settings.gates.prioritize_preemptor_workloads,
            tie: (!line.last_head_was_skipped, chance),
            generation: line.generation,
            retries: self.queues.trees[root].retries,
            outcome: Outcome::Failed,
        }
    }

    /// All that a cycle which changes nothing for good can still change about a head.
    fn fingerprint(&self, cluster_queue: ClusterQueueId, ticket: &Ticket) -> u64 {
        let line = &self.queues.lines[cluster_queue];
        let flags = u64::from(line.preemptor == Some(*ticket)) << 1 | u64::from(line.last_head_was_skipped);
        let scan = self.records[ticket.workload].scan.as_ref().map_or(0, |scan| scan.fingerprint());
        mix(scan, u64::from(ticket.workload.0) << 2 | flags)
    }

    fn nominate(&mut self, rt: &Runtime, mut entry: Entry) {
        let (workload, cycle) = (entry.ticket.workload, &mut self.scheduler.cycle);
        if cycle.nominations.len() == cycle.entries.len() {
            cycle.nominations.push(Nomination::default());
        }
        if self.objects.is_selected(self.scenario.workloads[workload].queue) {
            let (nomination, record) = (&mut cycle.nominations[cycle.entries.len()], &mut self.records[workload]);
            let head = Head {
                cluster_queue: entry.cluster_queue,
                spec: self.objects.cluster_queue(entry.cluster_queue),
                shape: &self.scenario.shapes[entry.ticket.shape],
                queue_time: entry.ticket.time,
            };
            let nominator = Nominator::new(
                self.scenario,
                &self.objects,
                &mut self.quota,
                &self.holders,
                &self.ledger,
                rt.now(),
                head,
            );
            nominator.nominate(record.scan.as_deref(), nomination);
        } else {
            entry.outcome = Outcome::WrongNamespace;
        }
        cycle.entries.push(entry);
    }

    /// Processes the entries that are left. Returns false if `blockAdmission` stops it.
    pub(super) fn continue_cycle(&mut self, rt: &mut Runtime) -> bool {
        if let Some(block) = self.scheduler.cycle.blocked.take_if(|_| self.holders.not_ready.is_empty()) {
            rt.note(Note::Unblocked);
            self.reserve(rt, block.entry);
        }
        while self.scheduler.cycle.blocked.is_none() {
            let Some(index) = self.scheduler.cycle.next_entry(&self.scenario.settings, &mut self.quota) else {
                self.drop_claims();
                self.requeue_the_rest(rt);
                return true;
            };
            self.scheduler.cycle.entries[index].outcome = self.process(rt, index);
        }
        false
    }

    fn process(&mut self, rt: &mut Runtime, index: usize) -> Outcome {
        let cycle = &mut self.scheduler.cycle;
        let (entry, nomination) = (&cycle.entries[index], &cycle.nominations[index]);
        let (cluster_queue, head) = (entry.cluster_queue, entry.ticket.workload);
        let Nomination { assignment, victims, kept_back } = nomination;
        let mut claim = |quota: &mut QuotaTree, usage: &[(FlavorResource, Amount)]| {
            quota.add(cluster_queue, usage);
            cycle.claims.extend(usage.iter().map(|&(key, amount)| (cluster_queue, key, amount)));
        };
        if assignment.lack.is_some() && victims.is_empty() {
            let reclaim = self.objects.cluster_queue(cluster_queue).preemption.reclaim_within_cohort;
            if reclaim != PreemptionPolicy::Any || entry.is_preemptor {
                claim(&mut self.quota, kept_back);
            }
            return Outcome::Failed;
        }
        if victims.iter().any(|victim| cycle.doomed_workloads.contains(&victim.workload)) {
            return Outcome::Skipped;
        }
        victims.iter().for_each(|victim| self.quota.remove(victim.admission.cluster_queue, &victim.admission.usage));
        if !self.quota.fits(cluster_queue, &assignment.usage) {
            victims.iter().for_each(|victim| self.quota.add(victim.admission.cluster_queue, &victim.admission.usage));
            return Outcome::Skipped;
        }
        if !victims.is_empty() {
            claim(&mut self.quota, &assignment.usage);
            cycle.doomed.extend(victims.iter().map(|victim| victim.admission.clone()));
            cycle.doomed_workloads.extend(victims.iter().map(|victim| victim.workload));
            self.issue_preemptions(rt, index);
            return Outcome::Preempting;
        }
        match self.holders.not_ready.first() {
            None => self.reserve(rt, index),
            Some(&waiting_for) => {
                cycle.blocked = Some(Block { entry: index, head, waiting_for });
                rt.note(Note::Blocked { head, waiting_for });
                if self.records.get(head).is_some() {
                    self.write_status(rt, head);
                }
            }
        }
        Outcome::Admitted
    }

    fn drop_claims(&mut self) {
        let cycle = &mut self.scheduler.cycle;
        cycle.claims.drain(..).for_each(|(cluster_queue, key, amount)| self.quota.shift(cluster_queue, key, -amount));
        if !cycle.doomed.is_empty() {
            cycle.doomed.drain(..).for_each(|admission| self.quota.add(admission.cluster_queue, &admission.usage));
            cycle.doomed_workloads.clear();
        }
    }

    /// Kueue goes down, perhaps in mid-cycle.
    pub(in crate::kueue) fn abandon_cycle(&mut self, rt: &mut Runtime) {
        if self.scheduler.cycle.blocked.take().is_some() {
            rt.note(Note::Unblocked);
            self.drop_claims();
        }
    }

    fn requeue_the_rest(&mut self, rt: &mut Runtime) {
        let mut entries = std::mem::take(&mut self.scheduler.cycle.entries);
        for (index, entry) in entries.iter().enumerate() {
            self.queues.lines[entry.cluster_queue].last_head_was_skipped = entry.outcome == Outcome::Skipped;
            let place = self.records.get(entry.ticket.workload).map(|record| record.place);
            if entry.outcome != Outcome::Admitted && place == Some(Place::Queued(entry.cluster_queue, entry.ticket)) {
                self.requeue(rt, entry, index);
                if rt.wants.decisions {
                    self.tell_verdict(rt, entry, index);
                }
            }
        }
        entries.clear();
        self.scheduler.cycle.entries = entries;
    }

    fn requeue(&mut self, rt: &mut Runtime, entry: &Entry, index: usize) {
        let Entry { cluster_queue, ticket, outcome, .. } = *entry;
        self.write_status(rt, ticket.workload);
        if outcome == Outcome::WrongNamespace {
            return self.park(rt, cluster_queue, ticket.workload);
        }
        let (line, record) = (&mut self.queues.lines[cluster_queue], &mut self.records[ticket.workload]);
        if record.is_backing_off(rt.now()) {
            return self.dequeue(rt, ticket.workload);
        }
        let resume = &self.scheduler.cycle.nominations[index].assignment.resume;
        let paused = outcome != Outcome::Preempting && !resume.is_empty();
        record.scan = paused.then(|| Box::new(Scan { resume: resume.clone(), generation: entry.generation }));
        if outcome == Outcome::Preempting {
            line.preemptor = Some(ticket);
        }
        let strict = self.objects.cluster_queue(cluster_queue).is_strict();
        let retried_since = self.queues.trees[entry.root].retries != entry.retries;
        if outcome == Outcome::Failed && !strict && !paused && !retried_since {
            line.backlog.fail(&ticket);
            line.failed_shapes += 1;
            self.queues.list_for_retry(cluster_queue, &self.quota);
            self.scheduler.trees[entry.root].moved = true;
        } else {
            let fingerprint = self.fingerprint(cluster_queue, &ticket);
            let tree = &mut self.scheduler.trees[entry.root];
            tree.after = tree.after.wrapping_add(fingerprint);
            tree.moved |= retried_since;
        }
    }

    fn tell_verdict(&self, rt: &mut Runtime, entry: &Entry, index: usize) {
        let nomination = &self.scheduler.cycle.nominations[index];
        let verdict = match (entry.outcome, &nomination.assignment.lack) {
            (Outcome::WrongNamespace, _) => Verdict::WrongNamespace,
            (Outcome::Preempting, _) => {
                Verdict::Preempting(nomination.victims.iter().map(|victim| victim.workload).collect())
            }
            (Outcome::Failed, Some(lack)) => (*lack).into(),
            _ => Verdict::Skipped,
        };
        rt.note(Note::Decided { head: entry.ticket.workload, cluster_queue: entry.cluster_queue, verdict });
    }
}
