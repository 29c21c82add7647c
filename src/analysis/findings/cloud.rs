//! Detects problems with rented nodes: gangs that hold nodes and never assemble, and timeouts shorter than a boot.

use std::collections::BTreeMap;

use super::log::{FindingKind, Log, Remedy};
use crate::analysis::metrics::PodPrices;
use crate::model::{Amount, Duration, JobId, NodeId, Scenario, Time};
use crate::text::prose;
use crate::text::words::{counted, duration, money};

/// A gang that has been partly placed for less than this at the end of a run may be about to assemble.
const STUCK_AT_THE_END: Duration = Duration::MINUTE.times(30);

pub struct CloudFindings<'s> {
    scenario: &'s Scenario,
    prices: PodPrices<'s>,
    /// The workloads that have not had all their pods placed since they were admitted.
    attempts: BTreeMap<JobId, StartAttempt>,
    /// For each workload, the totals of its failed start attempts.
    waste: BTreeMap<JobId, Waste>,
}

#[derive(Default)]
struct StartAttempt {
    /// The workload's pods on rented nodes: when each was bound, the node, and how much of the node it takes.
    pods: Vec<(Time, NodeId, Amount)>,
    /// When the last awaited node is due, and when the workload began to wait.
    boot: Option<(Time, Time)>,
}

#[derive(Clone, Copy)]
struct Waste {
    since: Time,
    attempts: usize,
    held: Duration,
    cost: f64,
}

impl<'s> CloudFindings<'s> {
    pub fn new(scenario: &'s Scenario) -> Self {
        CloudFindings { scenario, prices: PodPrices::new(scenario), attempts: BTreeMap::new(), waste: BTreeMap::new() }
    }

    pub fn pod_bound(&mut self, time: Time, workload: JobId, set: usize, node: NodeId) {
        let terms = &self.scenario.pools[node.pool].terms;
        if terms.price.map_or(terms.autoscale.is_some(), |price| price > 0.0) {
            let amount = self.prices.amount(workload, set, node.pool);
            self.attempts.entry(workload).or_default().pods.push((time, node, amount));
        }
    }

    pub fn booting(&mut self, time: Time, workload: JobId, until: Time) {
        let boot = &mut self.attempts.entry(workload).or_default().boot;
        *boot = Some((until, boot.map_or(time, |(_, since)| since)));
    }

    /// Drops the workload's attempt, once all its pods have nodes or it has released its quota.
    #[inline]
    pub fn forget(&mut self, workload: JobId) {
        if !self.attempts.is_empty() {
            self.attempts.remove(&workload);
        }
    }

    pub fn timed_out(&mut self, time: Time, workload: JobId, log: &mut Log) {
        let Some(attempt) = self.attempts.remove(&workload) else { return };
        if let Some((until, since)) = attempt.boot.filter(|&(until, _)| until > time) {
            log.flag(FindingKind::TimeoutBeforeBoot, (until - time).0, since, &[workload], |names| {
                let [waited, short] = [time - since, until - time].map(|span| duration(span.seconds()));
                prose![&names[0], " timed out after waiting ", waited, " for nodes whose boot had ", short, " to go"]
            });
            let own = self.scenario.behaviour_of(workload).timeouts.start;
            let unscheduled =
                self.scenario.settings.pods_ready.map_or(Duration::NEVER, |rules| rules.unscheduled_timeout);
            let remedy = match own {
                _ if unscheduled < own.unwrap_or(Duration::NEVER) => Some(Remedy::UnscheduledTimeout),
                own => own.map(|_| Remedy::OwnTimeout),
            };
            log.advise(FindingKind::TimeoutBeforeBoot, workload, remedy);
        }
        self.wasted(time, workload, &attempt, log);
    }

    pub fn finish(mut self, end: Time, log: &mut Log) {
        for (workload, attempt) in std::mem::take(&mut self.attempts) {
            if attempt.pods.first().is_some_and(|&(since, ..)| end - since >= STUCK_AT_THE_END) {
                self.wasted(end, workload, &attempt, log);
            }
        }
    }

    fn wasted(&mut self, time: Time, workload: JobId, attempt: &StartAttempt, log: &mut Log) {
        let Some(&(since, ..)) = attempt.pods.first() else { return };
        let waste = self.waste.entry(workload).or_insert(Waste { since, attempts: 0, held: Duration::ZERO, cost: 0.0 });
        waste.attempts += 1;
        for &(bound, node, amount) in &attempt.pods {
            waste.held += time - bound;
            waste.cost += self.prices.cost(node.pool, amount, time - bound);
        }
        let Waste { since, attempts, held, cost } = *waste;
        log.flag(FindingKind::GangNeverAssembles, held.0, since, &[workload], |names| {
            let cost = if cost > 0.0 { format!(", which cost {}", money(cost)) } else { String::new() };
            let (attempts, held) = (counted(attempts, "admission"), duration(held.seconds()));
            let held = format!("those pods held them for {held} in all{cost}");
            prose![&names[0], " got nodes for only some pods in ", attempts, "; ", held]
        });
    }
}
