//! A workload that has the quota, and waits although the nodes have enough free in all.

use std::collections::BTreeMap;

use super::log::{FindingKind, Log};
use crate::model::{Amount, FlavorId, Misfit, Resources, Scenario, Shortfall, Span, Time, WorkloadId};
use crate::text::placement;
use crate::text::words::duration;

/// Shorter waits for a domain are part of any busy cluster's day.
const LONG: Span = Span::MINUTE.times(10);

struct Wait {
    flavor: FlavorId,
    shortfall: Shortfall,
    since: Time,
    /// For so much of its wait, what was free would have been enough.
    in_vain: Span,
}

pub struct Fragmentation<'s> {
    scenario: &'s Scenario,
    waits: BTreeMap<WorkloadId, Wait>,
    free: Resources,
    clock: Time,
}

impl<'s> Fragmentation<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        Fragmentation { scenario, waits: BTreeMap::new(), free: Resources::default(), clock: Time::ZERO }
    }

    pub fn found_no_place(&mut self, time: Time, workload: WorkloadId, flavor: FlavorId, shortfall: Shortfall) {
        self.advance(time);
        self.waits.entry(workload).or_insert(Wait { flavor, shortfall, since: time, in_vain: Span::ZERO });
    }

    pub fn stranded(&mut self, time: Time, free: &Resources) {
        self.advance(time);
        self.free.clone_from(free);
    }

    pub fn left_queue(&mut self, time: Time, workload: WorkloadId, log: &mut Log) {
        if self.waits.contains_key(&workload) {
            self.advance(time);
            self.waits.remove(&workload).inspect(|wait| self.judge(workload, wait, log));
        }
    }

    pub fn finish(mut self, end: Time, log: &mut Log) {
        self.advance(end);
        self.waits.iter().for_each(|(&workload, wait)| self.judge(workload, wait, log));
    }

    fn advance(&mut self, time: Time) {
        let elapsed = time - std::mem::replace(&mut self.clock, time);
        if elapsed <= Span::ZERO || self.free.is_empty() {
            return;
        }
        for (&workload, wait) in &mut self.waits {
            let set = self.scenario.shape_of(workload).pod_set(wait.shortfall.set);
            let is_free = |&(resource, amount): &(_, Amount)| {
                // A resource that the nodes do not bound is never listed.
                let free = self.free.iter().find(|(each, _)| *each == resource).map(|&(_, free)| free);
                let is_unbounded = || self.scenario.pools.values().any(|pool| pool.room(resource) == Amount::UNLIMITED);
                free.map_or_else(
                    || amount == Amount::ZERO || is_unbounded(),
                    |free| free >= amount.times(wait.shortfall.pods),
                )
            };
            if set.requests.iter().all(is_free) {
                wait.in_vain += elapsed;
            }
        }
    }

    fn judge(&self, workload: WorkloadId, wait: &Wait, log: &mut Log) {
        if wait.in_vain >= LONG {
            log.flag(FindingKind::Fragmentation, wait.in_vain.0, wait.since, &[workload], |names| {
                let shape = self.scenario.shape_of(workload);
                let why = placement::misfit(self.scenario, shape, wait.flavor, Misfit::NoRoom(wait.shortfall));
                let long = duration(wait.in_vain.seconds());
                format!("{} waited {long} while the nodes had enough free in all; at first {why}", names[0])
            });
        }
    }
}
