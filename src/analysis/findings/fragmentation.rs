//! Detects a workload that has the quota but finds no placement, although the nodes have enough free in total.

use std::collections::BTreeMap;

use super::log::{FindingKind, Log, Remedy};
use crate::analysis::metrics::ranked_resources;
use crate::model::{
    Duration, FlavorId, JobId, Placement, ResourceId, Resources, Scenario, Shortfall, Time, TopologyFailure,
};
use crate::text::placement;
use crate::text::words::{counted, duration, resource_time};

/// Shorter waits for room are part of any busy cluster's day.
const LONG: Duration = Duration::MINUTE.times(10);

/// One stay in the queue, or one admission.
struct PlacementWait {
    /// `None` for admitted pods that wait for kube-scheduler.
    misfit: Option<(FlavorId, Shortfall)>,
    since: Time,
    /// Since when what is free would be enough, while it would.
    scattered_since: Option<Time>,
    /// For so much of the wait, what was free would have been enough.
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

/// All of one workload's admissions in which its pods were long without a node, or timed out.
struct WithoutNode {
    since: Time,
    scattered: Duration,
    timeouts: usize,
}

pub struct Fragmentation<'s> {
    scenario: &'s Scenario,
    waits: BTreeMap<JobId, PlacementWait>,
    without_node: BTreeMap<JobId, WithoutNode>,
    /// What is stranded for admitted pods now, since when, and the amounts times seconds before that.
    free: Resources,
    free_since: Time,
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

    /// The workload leaves its queue, or is no longer admitted.
    pub fn wait_ended(&mut self, time: Time, workload: JobId, timed_out: bool, log: &mut Log) {
        let Some(mut wait) = self.waits.remove(&workload) else { return };
        let ends_scattered = wait.scattered_since.is_some();
        wait.set_scattered(time, false);
        // A timeout is put down to scattered room if that was so at the end, or for most of the wait.
        let timed_out = timed_out && (ends_scattered || wait.scattered.times(2) > time - wait.since);
        if wait.scattered < LONG && !timed_out {
            return;
        }
        if let Some((flavor, shortfall)) = wait.misfit {
            log.flag(FindingKind::Fragmentation, wait.scattered.0, wait.since, &[workload], |names| {
                let shape = self.scenario.shape_of(workload);
                let why = placement::misfit(self.scenario, shape, flavor, TopologyFailure::NoRoom(shortfall));
                let long = duration(wait.scattered.seconds());
                format!("{} waited {long} while the nodes had enough free in all; at first {why}", names[0])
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
        while let Some((&workload, _)) = self.waits.first_key_value() {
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
                format!(
                    "{} had no node for a pod for {long}{timeouts}: the nodes had enough free in all, \
                     but it was scattered among them{in_all}",
                    names[0]
                )
            });
            log.advise(FindingKind::Fragmentation, workload, Some(remedy));
        }
    }
}
