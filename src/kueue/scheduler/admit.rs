//! What the scheduler writes: a reservation for an entry, or evictions for its victims.

use std::sync::Arc;

use super::flavors::Assignment;
use crate::kueue::Kueue;
use crate::kueue::record::Reservation;
use crate::model::{Admission, ClusterQueueId, EventKind, Note, PodSetAdmission, Quirk};
use crate::runtime::Runtime;

/// From this many failed shapes up, an admission is worth a note.
const MANY_SHAPES: u32 = 100;

impl Assignment {
    fn flavors_of(&self, set: usize) -> impl Iterator<Item = crate::model::FlavorResource> {
        self.picks.iter().filter(move |pick| pick.set == set).map(|pick| pick.key)
    }

    fn is(&self, admission: &Admission) -> bool {
        let same_set = |(index, set): (usize, &PodSetAdmission)| {
            set.pods == self.pods[index] && self.flavors_of(index).eq(set.flavors.iter().copied())
        };
        admission.usage[..] == self.usage[..]
            && admission.borrowing == (self.borrowing > 0)
            && admission.pod_sets.iter().enumerate().all(same_set)
    }

    pub(super) fn to_admission(&self, cluster_queue: ClusterQueueId) -> Arc<Admission> {
        let sets = self
            .pods
            .iter()
            .enumerate()
            .map(|(index, &pods)| PodSetAdmission { pods, flavors: self.flavors_of(index).collect() });
        Arc::new(Admission {
            cluster_queue,
            pod_sets: sets.collect(),
            usage: self.usage[..].into(),
            borrowing: self.borrowing > 0,
        })
    }
}

impl Kueue<'_> {
    pub(super) fn reserve(&mut self, rt: &mut Runtime, index: usize) {
        let writes_old_count = self.keeps_count_while_inactive();
        let skips_checks = self.has_quirk(Quirk::AdmitBeforeChecksSync);
        let (entry, assignment) =
            (&self.scheduler.cycle.entries[index], &self.scheduler.cycle.nominations[index].assignment);
        let (cluster_queue, workload, copy) = (entry.cluster_queue, entry.ticket.workload, entry.copy);
        self.scheduler.trees[entry.root].moved = true;
        // While the cycle was blocked, the workload may have been deleted or deactivated.
        let Some(record) = self.records.get_mut(workload).filter(|record| record.is_pending()) else { return };
        let last = self.scheduler.admissions.entry((cluster_queue, entry.ticket.shape));
        let admission = last.or_insert_with(|| assignment.to_admission(cluster_queue));
        if !assignment.is(admission) {
            *admission = assignment.to_admission(cluster_queue);
        }
        let (checks, since) = (Vec::new(), rt.second());
        record.reservation =
            Some(Reservation { admission: admission.clone(), since, admitted: None, checks, job_started: false });
        (record.evicted, record.held_back, record.requeue_at) = (None, None, None);
        record.reservations += 1;
        if writes_old_count {
            record.requeue_count = copy.requeue_count;
        }
        rt.emit(workload, EventKind::QuotaReserved(admission.clone()));
        let line = &self.queues.lines[cluster_queue];
        if line.failed_shapes >= MANY_SHAPES {
            rt.note(Note::PassedOver { workload, shapes: line.failed_shapes });
        }
        if line.by_usage == Some(true) {
            self.ledger.charge_penalty(
                self.scenario.workloads[workload].queue,
                workload,
                self.scenario.shape_of(workload),
            );
        }
        if copy.checks_added || !skips_checks {
            self.sync_checks(rt, workload);
        }
        if self.records[workload].reservation.as_ref().is_some_and(|reservation| reservation.checks.is_empty()) {
            self.admit(rt, workload);
        }
        self.changed(rt, workload);
    }

    pub(super) fn issue_preemptions(&mut self, rt: &mut Runtime, index: usize) {
        let entry = &self.scheduler.cycle.entries[index];
        let (preemptor, root) = (entry.ticket.workload, entry.root);
        let mut victims = self.scheduler.cycle.nominations[index].victims.clone();
        victims.retain(|victim| {
            self.records.get(victim.workload).is_some_and(|record| record.booked.is_some() && record.evicted.is_none())
        });
        if victims.is_empty() || self.rests(rt, preemptor, root, &victims) {
            return;
        }
        for victim in victims {
            self.evict(rt, victim.workload, victim.reason, Some(preemptor));
            self.changed(rt, victim.workload);
        }
    }
}
