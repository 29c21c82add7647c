//! Keeps the scheduler's books in line with each workload's status.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Kueue;
use super::holders::{Holder, VictimOrder};
use super::record::PodsCondition;
use crate::model::{Admission, Time, WorkloadId};
use crate::runtime::Runtime;

/// What the books have of a workload that holds quota.
pub struct Booked {
    admission: Arc<Admission>,
    reserved: Time,
    staying: bool,
    admitted: bool,
}

impl Kueue<'_> {
    /// An inactive workload's quota is free at once, while its status still shows the reservation.
    pub(super) fn sync_books(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let record = &self.records[workload];
        let (active, holds, booked) =
            (record.active, record.active && record.reservation.is_some(), record.booked.is_some());
        match (booked, holds) {
            (false, false) => {}
            (false, true) => self.book(rt, workload),
            (true, true) => self.update_booking(rt, workload),
            (true, false) => self.unbook(rt, workload),
        }
        if self.holders.tracks_readiness {
            if holds && self.records[workload].pods != PodsCondition::Ready {
                self.holders.not_ready.insert(workload);
            } else {
                self.holders.not_ready.remove(&workload);
            }
            self.review_block(rt);
        }
        let queue = self.scenario.workloads[workload].queue;
        if !active
            && self.ledger.drop_penalty(queue, workload)
            && let Some(cluster_queue) = self.cluster_queue_of(workload)
        {
            self.stir(rt, cluster_queue);
        }
        // A stopped LocalQueue leads to no ClusterQueue, so nobody is asked to retry.
        if (!active || booked && !holds)
            && self.objects.is_open(queue)
            && let Some(cluster_queue) = self.cluster_queue_of(workload)
        {
            self.ask_retry(rt, cluster_queue);
        }
    }

    fn book(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let record = &mut self.records[workload];
        let Some(reservation) = &record.reservation else { return };
        let (admission, staying) = (reservation.admission.clone(), record.evicted.is_none());
        let cluster_queue = admission.cluster_queue;
        self.quota.add(cluster_queue, &admission.usage);
        record.booked = Some(Booked { admission, reserved: reservation.since, staying, admitted: false });
        self.list_holder(workload);
        self.update_booking(rt, workload);
        self.stir(rt, cluster_queue);
    }

    fn update_booking(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        let record = &mut self.records[workload];
        let (admitted, staying) = (record.admitted().is_some(), record.evicted.is_none());
        let Some(booked) = &mut record.booked else { return };
        let cluster_queue = booked.admission.cluster_queue;
        self.queues.lines[cluster_queue].generation += 1;
        let starts_leaving = booked.staying != staying;
        if std::mem::replace(&mut booked.admitted, admitted) != admitted && self.ledger.is_on() {
            let queue = self.scenario.workloads[workload].queue;
            self.ledger.count(queue, workload, &booked.admission, admitted, rt.now());
            self.stir(rt, cluster_queue);
        }
        if starts_leaving {
            self.unlist_holder(workload);
            self.records[workload].booked.iter_mut().for_each(|booked| booked.staying = staying);
            self.list_holder(workload);
            self.stir(rt, cluster_queue);
        }
        // Kueue spins on a head whose flavor scan is paused, so that scan meets the new generation at once.
        let head = self.queues.lines[cluster_queue].last_head;
        if head.is_some_and(|head| self.records[head.workload].scan.is_some()) {
            self.rouse(rt, self.quota.root(cluster_queue));
        }
    }

    fn unbook(&mut self, rt: &mut Runtime, workload: WorkloadId) {
        self.unlist_holder(workload);
        let Some(Booked { admission, admitted, .. }) = self.records[workload].booked.take() else { return };
        if admitted {
            self.ledger.count(self.scenario.workloads[workload].queue, workload, &admission, false, rt.now());
        }
        self.queues.lines[admission.cluster_queue].generation += 1;
        self.scheduler.give_back(&mut self.quota, &admission);
        self.stir(rt, admission.cluster_queue);
    }

    fn as_holder(&self, workload: WorkloadId) -> Option<Holder> {
        if !self.holders.tracks_victims {
            return None;
        }
        let record = &self.records[workload];
        let Booked { ref admission, reserved, staying, .. } = *record.booked.as_ref()?;
        let priority = self.scenario.shape_of(workload).priority;
        Some(Holder {
            order: VictimOrder { staying, priority, reserved: Reverse(reserved), uid: record.uid, workload },
            queue_time: record.queue_time(&self.scenario.settings),
            local_queue: self.scenario.workloads[workload].queue,
            admission: admission.clone(),
        })
    }

    fn list_holder(&mut self, workload: WorkloadId) {
        if let Some(holder) = self.as_holder(workload) {
            self.holders.by_queue[holder.admission.cluster_queue].insert(holder.order, holder);
        }
    }

    fn unlist_holder(&mut self, workload: WorkloadId) {
        if let Some(holder) = self.as_holder(workload) {
            self.holders.by_queue[holder.admission.cluster_queue].remove(&holder.order);
        }
    }
}
