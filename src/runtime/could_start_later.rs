//! Decides whether a later admission could start a workload, given enough quota, nodes and retries.

use super::draws::{could_start, nth};
use crate::model::{
    Action, CheckAnswer, CheckController, CheckId, CheckState, ClusterQueueSpec, Dist, Duration, FlavorId, JobId,
    Object, PodSet, Pool, Reply, RequestState, ResourceGroup, ResourceId, Scenario, Time, When,
};

/// What a workload has been through so far.
pub struct Attempts<'a> {
    pub until: Time,
    pub starts: u32,
    pub reservations: u32,
    /// How many ProvisioningRequests the workload has made for a check.
    pub requests: &'a dyn Fn(CheckId) -> u32,
}

pub fn could_have_started(scenario: &Scenario, seed: u64, workload: JobId, attempts: &Attempts) -> bool {
    let future_attempts = FutureAttempts { scenario, workload, attempts };
    could_start(scenario, seed, workload, attempts.starts)
        && scenario.shape_of(workload).claim_fault().is_none()
        && !future_attempts.starts_fail_for_ever()
        && scenario.shape_of(workload).pod_sets.iter().all(|set| fits_some_node(scenario, set))
        && future_attempts.has_usable_queue()
}

fn fits_some_node(scenario: &Scenario, set: &PodSet) -> bool {
    let fits = |pool: &Pool| set.requests.iter().all(|&(resource, amount)| amount <= pool.room(resource));
    set.min_pods == 0 || scenario.pools.is_empty() || scenario.pools.values().any(fits)
}

fn admits(answer: &CheckAnswer) -> bool {
    answer.after != Dist::NEVER
        && matches!(
            answer.reply,
            Reply::Check { state: CheckState::Ready, .. } | Reply::Request { state: RequestState::Provisioned, .. }
        )
}

struct FutureAttempts<'a> {
    scenario: &'a Scenario,
    workload: JobId,
    attempts: &'a Attempts<'a>,
}

impl<'a> FutureAttempts<'a> {
    /// The scripted actions that have begun and never end.
    fn endless_actions(&self) -> impl Iterator<Item = &'a Action> {
        let has_begun = |when| matches!(when, When::At(time) if time <= self.attempts.until);
        let begun = self.scenario.events.iter().filter(move |event| has_begun(event.when));
        begun.map(|event| &event.action).filter(|action| action.lasts() == Duration::NEVER)
    }

    fn starts_fail_for_ever(&self) -> bool {
        let own = self.scenario.workloads[self.workload].queue;
        self.endless_actions()
            .any(|action| matches!(action, Action::FailStarts { queue, .. } if queue.is_none_or(|queue| queue == own)))
    }

    /// Whether some version of the workload's ClusterQueue has flavors that are in stock and whose checks could pass.
    /// True if there is no such queue, since a missing queue is no fault of the workload.
    fn has_usable_queue(&self) -> bool {
        if self.scenario.behaviour_of(self.workload).checks.is_empty() && self.endless_actions().next().is_none() {
            return true;
        }
        let own = self.scenario.workloads[self.workload].queue;
        let targets = self.scenario.all_objects().filter_map(|object| match object {
            Object::LocalQueue(id, spec) if *id == own => Some(spec.cluster_queue),
            _ => None,
        });
        let targets: Vec<_> = targets.collect();
        let versions = self.scenario.all_objects().filter_map(|object| match object {
            Object::ClusterQueue(id, spec) if targets.contains(id) => Some(spec),
            _ => None,
        });
        let mut versions = versions.peekable();
        versions.peek().is_none() || versions.any(|queue| self.has_usable_flavors(queue))
    }

    fn has_usable_flavors(&self, queue: &ClusterQueueSpec) -> bool {
        self.scenario.shape_of(self.workload).pod_sets.iter().all(|set| {
            let is_needed = |group: &&ResourceGroup| {
                group.resources.contains(&ResourceId::PODS)
                    || set.charged.iter().any(|(resource, _)| group.resources.contains(resource))
            };
            queue.quota.groups.iter().filter(is_needed).all(|group| {
                let suitable = group.flavors.iter().map(|&(flavor, _)| flavor).filter(|&id| self.suits(id, set));
                let mut suitable = suitable.peekable();
                suitable.peek().is_none() || suitable.any(|flavor| self.is_usable(queue, flavor))
            })
        })
    }

    fn suits(&self, flavor: FlavorId, set: &PodSet) -> bool {
        self.scenario
            .all_objects()
            .any(|object| matches!(object, Object::Flavor(id, spec) if *id == flavor && spec.suits(&set.constraints)))
    }

    fn is_usable(&self, queue: &ClusterQueueSpec, id: FlavorId) -> bool {
        let is_out_of_stock = self
            .endless_actions()
            .any(|action| matches!(action, Action::Stockout { flavor, .. } if flavor.is_none_or(|each| each == id)));
        let mut checks = queue.checks.iter().filter(|(_, flavors)| flavors.is_empty() || flavors.contains(&id));
        // Where pools autoscale, a stock-out leaves the nodes that are there.
        (!is_out_of_stock || self.scenario.autoscales()) && checks.all(|&(check, _)| self.could_pass(check))
    }

    fn could_pass(&self, check: CheckId) -> bool {
        let behaviour = self.scenario.behaviour_of(self.workload);
        let Some(answers) = behaviour.answers(check) else { return true };
        let answered = match self.scenario.answers_requests(behaviour, check) {
            true if !self.needs_request(check) => return true,
            true => (self.attempts.requests)(check),
            false => self.attempts.reservations,
        };
        nth(answers, answered + 1).iter().any(admits)
    }

    /// False if the check's ProvisioningRequestConfig manages none of the workload's resources.
    fn needs_request(&self, check: CheckId) -> bool {
        let name = self.scenario.all_objects().find_map(|object| match object {
            Object::AdmissionCheck(id, CheckController::Provisioning { config }) if *id == check => Some(*config),
            _ => None,
        });
        let sets = &self.scenario.shape_of(self.workload).pod_sets;
        self.scenario.all_objects().all(|object| match object {
            Object::RequestConfig(id, config) if Some(*id) == name => sets.iter().any(|set| config.manages(set)),
            _ => true,
        })
    }
}
