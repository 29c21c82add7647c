//! Sums up who holds a resource: by team, which is a LocalQueue, and then by job.

use rustc_hash::FxHashMap;

use crate::model::{ClusterQueueId, JobId, LocalQueueId, ResourceId, Scenario, SharedSort};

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
    /// `borrowed` gives how much a ClusterQueue has borrowed. The queue's teams share that amount in
    /// proportion to what they hold.
    pub fn new(
        scenario: &Scenario,
        resource: ResourceId,
        total: f64,
        jobs: &[JobHolding],
        borrowed: impl Fn(ClusterQueueId) -> f64,
    ) -> Holdings {
        let mut used = FxHashMap::<ClusterQueueId, f64>::default();
        for &(_, cluster_queue, amount) in jobs {
            *used.entry(cluster_queue).or_default() += amount;
        }
        let mut teams = FxHashMap::default();
        for &(workload, cluster_queue, amount) in jobs.iter().filter(|job| job.2 > 0.0) {
            let queue = scenario.workloads[workload].queue;
            let team = teams.entry(queue).or_insert(TeamHolding { queue, amount: 0.0, borrowed: 0.0, jobs: vec![] });
            team.amount += amount;
            team.borrowed += borrowed(cluster_queue) * amount / used[&cluster_queue];
            team.jobs.push((workload, amount));
        }
        let mut teams: Vec<_> = teams.into_values().collect();
        for team in &mut teams {
            team.jobs.shared_sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        }
        teams.shared_sort_by(|a, b| b.amount.total_cmp(&a.amount).then(a.queue.cmp(&b.queue)));
        Holdings { resource, total, teams }
    }
}
