//! Detects a workload that has the quota but finds no placement, although the nodes have enough free in total.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::log::{FindingKind, Log, Remedy};
use crate::analysis::metrics::ranked_resources;
use crate::model::{
    Duration, FlavorId, JobId, Placement, ResourceId, Resources, Scenario, Shortfall, Time, TopologyFailure,
};
use crate::text::placement;
use crate::text::prose;
use crate::text::words::{counted, duration, resource_time};

/// Shorter waits for room are normal in a busy cluster, and are reported only if they end in a timeout.
const LONG: Duration = Duration::MINUTE.times(10);

/// A workload's wait for room on the nodes, during one stay in the queue or one admission.
struct PlacementWait {
    /// The flavor and shortfall of the first failed placement. `None` for admitted pods that wait for kube-scheduler.
    misfit: Option<(FlavorId, Shortfall)>,
    since: Time,
    /// Since when the nodes have had enough free in total. `None` while they have too little.
    scattered_since: Option<Time>,
    /// For how long the nodes had enough free in total, not counting the period since `scattered_since`.
    scattered: Duration,
}

impl PlacementWait {
    fn new(time: Time, misfit: Option<(FlavorId, Shortfall)>) -> PlacementWait {
        PlacementWait { misfit, since: time, scattered_since: None, scattered: Duration::ZERO }
    }

    fn set_scattered(&mut self, time: Time, is_scattered: bool) {
        if let Some(since) = std::mem::replace(&mut self.scattered_since, is_scattered.then_some(time)) {
            self.scattered += (time - since).max(Duration::ZERO);
        }
    }
}

/// Totals over one workload's admissions in which scattered room left its pods without a node for `LONG`, or caused a
/// timeout.
struct WithoutNode {
    since: Time,
    scattered: Duration,
    timeouts: usize,
}

pub struct Fragmentation<'s> {
    scenario: &'s Scenario,
    waits: FxHashMap<JobId, PlacementWait>,
    without_node: BTreeMap<JobId, WithoutNode>,
    /// The free capacity in the latest `Note::StrandedForPods`, which came at `free_since`.
    free: Resources,
    free_since: Time,
    /// Stranded amount times seconds for each resource, up to `free_since`.
    stranded: BTreeMap<ResourceId, f64>,
}

impl<'s> Fragmentation<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        let (waits, without_node, free, stranded) = Default::default();
        Fragmentation { scenario, waits, without_node, free, free_since: Time::ZERO, stranded }
    }

    pub fn found_no_place(&mut self, time: Time, workload: JobId, flavor: FlavorId, shortfall: Shortfall) {
        self.waits.entry(workload).or_insert(PlacementWait::new(time, Some((flavor, shortfall))));
    }

    pub fn scattered(&mut self, time: Time, workload: JobId, is_scattered: bool, is_admitted: bool) {
        if is_scattered && is_admitted {
            self.waits.entry(workload).or_insert(PlacementWait::new(time, None));
        }
        if let Some(wait) = self.waits.get_mut(&workload) {
            wait.set_scattered(time, is_scattered);
        }
    }

    pub fn stranded_for_pods(&mut self, time: Time, free: &Resources) {
        let seconds = (time - std::mem::replace(&mut self.free_since, time)).max(Duration::ZERO).seconds();
        for (resource, amount) in std::mem::replace(&mut self.free, free.clone()) {
            *self.stranded.entry(resource).or_default() += amount.units(resource) * seconds;
        }
    }

    /// Call when the workload leaves its queue, or its admission ends.
    #[inline]
    pub fn wait_ended(&mut self, time: Time, workload: JobId, timed_out: bool, log: &mut Log) {
        if !self.waits.is_empty() {
            self.judge_wait(time, workload, timed_out, log);
        }
    }

    fn judge_wait(&mut self, time: Time, workload: JobId, timed_out: bool, log: &mut Log) {
        let Some(mut wait) = self.waits.remove(&workload) else { return };
        let ends_scattered = wait.scattered_since.is_some();
        wait.set_scattered(time, false);
        // A timeout is blamed on scattered room if the room was scattered at the end, or for most of the wait.
        let timed_out = timed_out && (ends_scattered || wait.scattered.times(2) > time - wait.since);
        if wait.scattered < LONG && !timed_out {
            return;
        }
        if let Some((flavor, shortfall)) = wait.misfit {
            log.flag(FindingKind::Fragmentation, wait.scattered.0, wait.since, &[workload], |names| {
                let shape = self.scenario.shape_of(workload);
                let why = placement::misfit(self.scenario, shape, flavor, TopologyFailure::NoRoom(shortfall));
                let long = duration(wait.scattered.seconds());
                prose![&names[0], " waited ", long, " although enough was free in total; at first ", why]
            });
            let needs_one_domain = shortfall.required.is_some() && shortfall.pods > 1;
            log.advise(FindingKind::Fragmentation, workload, (!needs_one_domain).then_some(Remedy::SmallerPods));
        } else {
            let first = WithoutNode { since: wait.since, scattered: Duration::ZERO, timeouts: 0 };
            let all = self.without_node.entry(workload).or_insert(first);
            all.scattered += wait.scattered;
            all.timeouts += usize::from(timed_out);
        }
    }

    pub fn finish(mut self, end: Time, log: &mut Log) {
        for workload in BTreeSet::from_iter(self.waits.keys().copied()) {
            self.wait_ended(end, workload, false, log);
        }
        if self.without_node.is_empty() {
            return;
        }
        self.stranded_for_pods(end, &Resources::new());
        let main = ranked_resources(self.scenario).into_iter().find_map(|id| self.stranded.get_key_value(&id));
        let in_all = main.map_or_else(String::new, |(&id, &amount)| {
            format!(". Over the run that stranded {}", resource_time(&self.scenario.names.resources[id], amount))
        });
        let remedy = if self.scenario.placement == Placement::Pack { Remedy::Topology } else { Remedy::Pack };
        for (&workload, all) in &self.without_node {
            log.flag(FindingKind::Fragmentation, all.scattered.0, all.since, &[workload], |names| {
                let long = duration(all.scattered.seconds());
                let timeouts = match all.timeouts {
                    0 => String::new(),
                    count => format!(", with {}", counted(count, "timeout")),
                };
                let why = "enough was free in total, but it was scattered over the nodes";
                prose![&names[0], format!(" had no node for a pod for {long}{timeouts}: {why}{in_all}")]
            });
            log.advise(FindingKind::Fragmentation, workload, Some(remedy));
        }
    }
}
