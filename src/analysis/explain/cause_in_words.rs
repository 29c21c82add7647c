//! Describes a cause in words, for `explain` and for a workload's history in the report.

use super::{Cause, CauseTime, Explanation, holdings_in_words as holdings};
use crate::model::{Duration, JobId, Names, Scenario, TopologyFailure};
use crate::text::{placement, words};

pub struct CauseWriter<'a> {
    scenario: &'a Scenario,
    names: &'a Names,
    workload: JobId,
}

impl<'a> CauseWriter<'a> {
    /// `scenario` is the whole run's, whichever cluster `life` is on.
    pub fn new(scenario: &'a Scenario, life: &Explanation) -> Self {
        let scenario = scenario.cluster(life.cluster);
        CauseWriter { scenario, names: &scenario.names, workload: life.workload }
    }

    /// Completes "It spends an hour ...".
    pub fn doing(&self, part: &CauseTime) -> String {
        let mut cause = part.cause;
        if let Cause::Topology(_, TopologyFailure::NoRoom(shortfall)) = &mut cause {
            shortfall.room = part.most_room;
        }
        let state = self.state(self.workload, cause);
        if let Some(held) = &part.holdings {
            let (verb, mean) = if part.span == Duration::NEVER { ("holds", "") } else { ("held", "on average, ") };
            let nodes = match part.cause {
                Cause::Quota(_) | Cause::Limit(..) => String::new(),
                _ => format!("of the nodes' {}, ", self.names.resources[held.resource]),
            };
            return format!("{state}; {nodes}{mean}{}", holdings::holdings(self.names, held, verb));
        }
        let blamed = words::some_of(part.blamed.iter().map(|&id| &self.names.workloads[id]));
        match part.cause {
            _ if blamed.is_empty() => state,
            Cause::BlockAdmission => format!("{state}, waiting for {blamed} to be ready"),
            Cause::Preempted => format!("{state} by {blamed}"),
            _ => format!("{state}: {blamed}"),
        }
    }

    /// Completes "It was ...".
    pub fn state(&self, workload: JobId, cause: Cause) -> String {
        match cause {
            Cause::Quota(key) => return format!("waiting for quota: {}", holdings::quota(self.names, key)),
            Cause::Limit(key, limits) => {
                let (quota, names) = (holdings::quota(self.names, key), holdings::limits(self.names, limits));
                if limits.when_empty {
                    return format!("asking for more {quota} than its queue can ever have under {names}");
                }
                return format!("waiting for quota: {quota}, free in its cohort but held back by {names}");
            }
            Cause::Stockout(flavor) => {
                let flavor = &self.names.flavors[flavor];
                return format!("admitted, with no node for some pod while flavor {flavor} was out of stock");
            }
            Cause::TooLarge(key) => {
                return format!("asking for more {} than its queue can ever have", holdings::quota(self.names, key));
            }
            Cause::NoFlavor(resource) => {
                let resource = &self.names.resources[resource];
                return format!("asking for {resource}, of which its queue has no flavor that suits it");
            }
            Cause::Topology(flavor, misfit) => {
                let had_quota = if let TopologyFailure::NoRoom(_) = misfit { "quota was free, but " } else { "" };
                let why = placement::misfit(self.scenario, self.scenario.shape_of(workload), flavor, misfit);
                return format!("waiting for a placement: {had_quota}{why}");
            }
            Cause::WrongNamespace => "shut out by its ClusterQueue's namespaceSelector",
            Cause::BehindHead => "behind the head of its StrictFIFO queue",
            Cause::BehindPreemptor => "behind a head that was preempting",
            Cause::BehindFlavorSearch => "behind a head that had flavors left to try",
            Cause::Skipped => "beaten to the quota by another queue's head",
            Cause::BehindSkipped => "behind a head that was beaten to the quota by another queue's head",
            Cause::Victims => "waiting for the workloads that it preempts to leave",
            Cause::BlockAdmission => "held by blockAdmission",
            Cause::Preempted => "preempted",
            Cause::QueueClosed => "in a queue that was stopped, missing or inactive",
            Cause::KueueDown => "waiting while Kueue was down",
            Cause::Backoff => "in backoff",
            Cause::Checks => "waiting for admission checks",
            Cause::Request => "waiting for the answer to a ProvisioningRequest",
            Cause::RequestRetry => "waiting to retry a ProvisioningRequest",
            Cause::Boot => "waiting for nodes to boot",
            Cause::NoNode => "admitted, with no node for some pod",
            Cause::Starting => "starting its pods",
            Cause::Running => "running",
            Cause::WorkLost => "running, on work that was then lost",
            Cause::Recovering => "waiting for a pod to recover",
            Cause::Deactivated => "deactivated",
            Cause::NotRequeued => "reactivated, but not requeued",
            Cause::ClaimFault => "out of its queue, because Kueue cannot charge its devices",
            Cause::Gated => "not queued, because another controller gates its admission",
            Cause::OnHold => "not queued, because its job is on hold or scaled to zero",
            Cause::ReplacementPods => "not queued, because its pod group waits for replacement pods",
            Cause::Leaving => "evicted, and giving up its quota",
            Cause::RateLimit => "waiting for Kueue's limit on requests (clientConnection.qps)",
            Cause::Cycles => "waiting for scheduling cycles (latency.cycle)",
            Cause::Workers => "holding the manager's quota, and waiting for a worker to admit it",
            Cause::StartingOnWorker => "admitted, and waiting for its pods to be ready on the worker",
            Cause::PreemptionGate => "waiting for the manager to let it preempt",
            Cause::NotPicked => "admitted, and waiting for the manager to pick a worker",
            Cause::NotAsked => "not sent to this worker",
            Cause::ControlPlane => "waiting for Kueue to react",
        }
        .into()
    }
}
