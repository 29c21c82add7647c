//! Sums up who holds a resource: by team, which is a LocalQueue, and then by job.

use std::collections::BTreeMap;

use crate::analysis::setup::Setup;
use crate::model::{Admission, ClusterQueueId, FlavorResource, JobId, LocalQueueId, ResourceId, Scenario, SharedSort};

/// Who holds a resource, at one instant or as a mean over a wait. Amounts are in the resource's own unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Holdings {
    pub resource: ResourceId,
    /// How much of the resource there is, held or not.
    pub total: f64,
    /// Largest first.
    pub teams: Vec<TeamHolding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TeamHolding {
    pub queue: LocalQueueId,
    pub amount: f64,
    /// The team's part of what its ClusterQueue holds above the nominal quota.
    pub borrowed: f64,
    /// Largest first.
    pub jobs: Vec<(JobId, f64)>,
}

/// What one job holds, in the ClusterQueue that admitted it.
pub type JobHolding = (JobId, ClusterQueueId, f64);

impl Holdings {
    /// Who holds the quota that `queue` shares. Admissions outside the queue's cohort tree are left out.
    pub fn of_quota<'a>(
        setup: &Setup,
        queue: ClusterQueueId,
        key: FlavorResource,
        admissions: impl IntoIterator<Item = (JobId, &'a Admission)>,
    ) -> Holdings {
        let mut jobs = Vec::new();
        for (workload, admission) in admissions {
            if let Some(&(_, amount)) = admission.usage.iter().find(|(each, _)| *each == key)
                && setup.share_quota(queue, admission.cluster_queue)
            {
                jobs.push((workload, admission.cluster_queue, amount.units(key.resource)));
            }
        }
        let total = setup.shared_quota(queue, key).units(key.resource);
        let borrowed = |holder, used: f64| (used - setup.nominal_quota(holder, key).units(key.resource)).max(0.0);
        Holdings::new(setup.scenario, key.resource, total, &jobs, borrowed)
    }

    /// `borrowed` gives how much a ClusterQueue has borrowed, given its usage. The queue's teams share that amount in
    /// proportion to what they hold.
    pub fn new(
        scenario: &Scenario,
        resource: ResourceId,
        total: f64,
        jobs: &[JobHolding],
        borrowed: impl Fn(ClusterQueueId, f64) -> f64,
    ) -> Holdings {
        let mut used = BTreeMap::<ClusterQueueId, f64>::new();
        for &(_, cluster_queue, amount) in jobs {
            *used.entry(cluster_queue).or_default() += amount;
        }
        let mut teams = BTreeMap::new();
        for &(workload, cluster_queue, amount) in jobs.iter().filter(|job| job.2 > 0.0) {
            let queue = scenario.workloads[workload].queue;
            let team = teams.entry(queue).or_insert(TeamHolding { queue, amount: 0.0, borrowed: 0.0, jobs: vec![] });
            team.amount += amount;
            team.borrowed += borrowed(cluster_queue, used[&cluster_queue]) * amount / used[&cluster_queue];
            team.jobs.push((workload, amount));
        }
        let mut teams: Vec<_> = teams.into_values().collect();
        for team in &mut teams {
            team.jobs.shared_sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        }
        teams.shared_sort_by(|a, b| b.amount.total_cmp(&a.amount));
        Holdings { resource, total, teams }
    }
}
