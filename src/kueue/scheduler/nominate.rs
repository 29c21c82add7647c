//! Nominating a head: flavors, then victims, then fewer pods.

use std::sync::Arc;

use super::cycle::{Nomination, Victim};
use super::flavors::{Assignment, Resume};
use super::preemption::Target;
use crate::engine::mix;
use crate::kueue::holders::Holders;
use crate::kueue::ledger::Ledger;
use crate::kueue::{Objects, QuotaTree};
use crate::model::{
    Admission, Amount, ClusterQueueId, ClusterQueueSpec, FlavorResource, Scenario, Settings, Shape, Time, Verdict,
};

/// Where a head's search for flavors goes on.
pub struct Scan {
    pub resume: Vec<Resume>,
    /// Its queue's generation when the search stopped.
    pub generation: u64,
}

impl Scan {
    pub fn fingerprint(&self) -> u64 {
        self.resume
            .iter()
            .flat_map(|each| [each.set, each.group, each.flavor])
            .fold(0, |hash, part| mix(hash, part as u64))
    }
}

#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub cluster_queue: ClusterQueueId,
    pub spec: &'a ClusterQueueSpec,
    pub shape: &'a Shape,
    pub queue_time: Time,
}

/// Works out what one head could get. It leaves the usage as it found it.
pub struct Nominator<'a> {
    pub settings: &'a Settings,
    pub objects: &'a Objects<'a>,
    pub quota: &'a mut QuotaTree,
    pub holders: &'a Holders,
    pub ledger: &'a Ledger,
    pub now: Time,
    pub head: Head<'a>,
    /// The last search for victims for one resource, which is often all that the head lacks.
    pub last_search: Option<((FlavorResource, Amount), Vec<Target<'a>>)>,
}

impl<'a> Nominator<'a> {
    pub fn new(
        scenario: &'a Scenario,
        objects: &'a Objects<'a>,
        quota: &'a mut QuotaTree,
        holders: &'a Holders,
        ledger: &'a Ledger,
        now: Time,
        head: Head<'a>,
    ) -> Self {
        Nominator { settings: &scenario.settings, objects, quota, holders, ledger, now, head, last_search: None }
    }

    pub fn nominate(mut self, scan: Option<&Scan>, nomination: &mut Nomination) {
        let resume = scan.map_or(&[][..], |scan| &scan.resume);
        nomination.kept_back.clear();
        if self.try_dropping(0, resume, nomination) {
            return;
        }
        // Kueue bisects on the number of pods dropped, whether or not fewer always fit better.
        let spare = self.spare_pods();
        if spare > 0 {
            let (mut low, mut high) = (0, spare + 1);
            while low < high {
                let middle = low.midpoint(high);
                if self.try_dropping(middle, resume, nomination) { high = middle } else { low = middle + 1 }
            }
            if self.try_dropping(if low <= spare { low } else { 0 }, resume, nomination) {
                return;
            }
        }
        if nomination.assignment.is_complete {
            self.keep_back(&nomination.assignment, &mut nomination.kept_back);
        }
    }

    fn spare_pods(&self) -> u64 {
        self.head.shape.pod_sets.iter().map(|set| u64::from(set.pods - set.min_pods)).sum()
    }

    /// Returns whether it fits, now or once its victims have left.
    fn try_dropping(&mut self, dropped: u64, resume: &[Resume], nomination: &mut Nomination) -> bool {
        let Nomination { assignment, victims, .. } = nomination;
        victims.clear();
        assignment.pods.clear();
        let spare = if dropped == 0 { 1 } else { self.spare_pods() };
        let sets = self.head.shape.pod_sets.iter();
        assignment
            .pods
            .extend(sets.map(|set| set.pods - (u64::from(set.pods - set.min_pods) * dropped / spare) as u32));
        self.assign(resume, assignment);
        if assignment.is_complete && assignment.lack.is_some() {
            let targets = self.targets_for(assignment).into_iter();
            victims.extend(targets.map(|(holder, reason)| Victim {
                workload: holder.order.workload,
                reason,
                admission: holder.admission.clone(),
            }));
        }
        assignment.lack.is_none() || !victims.is_empty()
    }

    /// What a head with nobody to preempt keeps from later entries: up to its nominal quota or, if
    /// it would borrow, its borrowing limit.
    fn keep_back(&self, assignment: &Assignment, kept: &mut Vec<(FlavorResource, Amount)>) {
        if self.head.spec.quota.parent.is_some() {
            kept.extend(assignment.usage.iter().map(|&(key, need)| {
                let cell = self.quota.cell(self.head.cluster_queue, key);
                let most = if assignment.borrowing > 0 { cell.cap } else { cell.total };
                (key, need.min(most - cell.used).at_least_zero())
            }));
        }
    }
}

/// The scheduler with nothing running, to ask what could ever be admitted.
pub struct EmptyCluster<'a> {
    scenario: &'a Scenario,
    objects: &'a Objects<'a>,
    quota: QuotaTree,
    holders: Holders,
    ledger: Ledger,
    last: Nomination,
}

impl<'a> EmptyCluster<'a> {
    pub fn new(scenario: &'a Scenario, objects: &'a Objects<'a>) -> Self {
        let (quota, holders, ledger) = (QuotaTree::new(objects), Holders::new(scenario), Ledger::new(scenario));
        EmptyCluster { scenario, objects, quota, holders, ledger, last: Nomination::default() }
    }

    /// Why the shape would not be admitted, if it would not.
    pub fn try_shape(&mut self, cluster_queue: ClusterQueueId, shape: &Shape) -> Option<Verdict> {
        let EmptyCluster { scenario, objects, quota, holders, ledger, last } = self;
        let head = Head { cluster_queue, spec: objects.cluster_queue(cluster_queue), shape, queue_time: Time::ZERO };
        Nominator::new(scenario, objects, quota, holders, ledger, Time::ZERO, head).nominate(None, last);
        last.assignment.lack.map(Verdict::from)
    }

    /// What the shape last tried would get.
    pub fn admission(&self, cluster_queue: ClusterQueueId) -> Arc<Admission> {
        self.last.assignment.to_admission(cluster_queue)
    }
}
