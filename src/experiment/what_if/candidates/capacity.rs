//! The quotas, limits and node pools that could be raised for a job, and how far.

use std::collections::BTreeMap;

use super::{Candidates, CombinedChange, MOST_FLAVORS, charge};
use crate::cluster::NodeSet;
use crate::experiment::what_if::edit::{Edit, QuotaField};
use crate::experiment::what_if::search::SearchedSetting;
use crate::model::{
    Amount, ClusterQueueId, ClusterQueueSpec, CohortSpec, FlavorId, FlavorResource, QuotaOwner, ResourceId,
};
use crate::text::words::resource_unit;

/// How many lending limits are tried at most.
const MOST_LIMITS: usize = 16;

/// What the job would be charged, if it were given one choice of flavors.
type QuotaNeed = BTreeMap<FlavorResource, Amount>;

impl<'a> Candidates<'a> {
    /// With the first flavor that suits each pod set, then with the second, and so on.
    pub(super) fn needs(&self, queue: &ClusterQueueSpec) -> Vec<QuotaNeed> {
        let mut needs = vec![QuotaNeed::new(); MOST_FLAVORS];
        for set in &self.shape.pod_sets {
            for group in &queue.quota.groups {
                let charged = || group.resources.iter().copied().filter(|&each| charge(set, each) > Amount::ZERO);
                let suits =
                    |&id: &FlavorId| self.objects.flavors[id].is_some_and(|flavor| flavor.suits(&set.constraints));
                let mut flavors: Vec<_> = group.flavors.iter().map(|&(id, _)| id).filter(suits).collect();
                // A flavor of which no queue has any GPUs, say, stands for machines without them.
                let has_all = |&flavor: &FlavorId| {
                    charged().all(|resource| self.total_quota(FlavorResource { flavor, resource }) > Amount::ZERO)
                };
                if flavors.iter().any(has_all) {
                    flavors.retain(has_all);
                }
                for (nth, need) in needs.iter_mut().enumerate() {
                    let Some(&flavor) = flavors.get(nth).or(flavors.last()) else { break };
                    for resource in charged() {
                        *need.entry(FlavorResource { flavor, resource }).or_default() += charge(set, resource);
                    }
                }
            }
        }
        needs.dedup();
        needs
    }

    fn owners(&self) -> impl Iterator<Item = (QuotaOwner, &'a CohortSpec)> {
        let queues = self.objects.cluster_queues.iter();
        let queues = queues.filter_map(|(id, spec)| Some((QuotaOwner::ClusterQueue(id), &(*spec)?.quota)));
        queues.chain(self.objects.cohorts.iter().filter_map(|(id, spec)| Some((QuotaOwner::Cohort(id), (*spec)?))))
    }

    fn total_quota(&self, key: FlavorResource) -> Amount {
        self.owners().filter_map(|(_, spec)| spec.quota_of(key)).map(|quota| quota.nominal).sum()
    }

    /// The owner, and each cohort above it.
    fn path(&self, owner: QuotaOwner) -> Vec<QuotaOwner> {
        let parent = |owner: &QuotaOwner| match *owner {
            QuotaOwner::ClusterQueue(id) => self.objects.cluster_queues[id]?.quota.parent.map(QuotaOwner::Cohort),
            QuotaOwner::Cohort(id) => self.objects.cohorts[id]?.parent.map(QuotaOwner::Cohort),
        };
        std::iter::successors(Some(owner), parent).take(self.objects.cohorts.len() + 1).collect()
    }

    /// One setting for each quota that the job needs, of each of those owners, that has the field.
    fn raised(&self, is_wanted: impl Fn(QuotaOwner) -> bool, field: QuotaField, need: &QuotaNeed) -> CombinedChange {
        let mut settings = Vec::new();
        for (owner, spec) in self.owners().filter(|&(owner, _)| is_wanted(owner)) {
            for (&key, &amount) in need {
                let Some(quota) = spec.quota_of(key) else { continue };
                let total = self.total_quota(key);
                let (old, most) = match field {
                    QuotaField::Nominal => (Some(quota.nominal), quota.nominal + total.max(amount.times(64))),
                    QuotaField::BorrowingLimit => (quota.borrowing_limit, total),
                    QuotaField::LendingLimit if matches!(owner, QuotaOwner::Cohort(_)) => (quota.lending_limit, total),
                    QuotaField::LendingLimit => (quota.lending_limit, quota.nominal),
                };
                let Some(old) = old.filter(|&old| old < most) else { continue };
                let unit = whole_unit(key.resource, &self.scenario.names.resources[key.resource]);
                let whole = old.0.unsigned_abs() / unit;
                let new = move |step: u64| Amount(i64::try_from((whole + step) * unit).unwrap_or(i64::MAX)).min(most);
                let (first, last) =
                    (amount.0.unsigned_abs().div_ceil(unit), most.0.unsigned_abs().div_ceil(unit) - whole);
                settings.push(SearchedSetting::new(first, last, move |step| Edit::Quota {
                    owner,
                    key,
                    field,
                    old,
                    new: new(step),
                }));
            }
        }
        settings
    }

    pub(super) fn more_quota(&self, queue: ClusterQueueId, need: &QuotaNeed) -> CombinedChange {
        if self.wait.holds_quota {
            return Vec::new();
        }
        self.raised(|owner| owner == QuotaOwner::ClusterQueue(queue), QuotaField::Nominal, need)
    }

    pub(super) fn borrowing_limits(&self, queue: ClusterQueueId, need: &QuotaNeed) -> CombinedChange {
        let path = self.path(QuotaOwner::ClusterQueue(queue));
        self.raised(|owner| path.contains(&owner), QuotaField::BorrowingLimit, need)
    }

    pub(super) fn lending_limits(&self, queue: ClusterQueueId, need: &QuotaNeed) -> CombinedChange {
        let path = self.path(QuotaOwner::ClusterQueue(queue));
        let could_lend = |owner| !path.contains(&owner) && self.path(owner).last() == path.last();
        let mut limits = self.raised(could_lend, QuotaField::LendingLimit, need);
        limits.truncate(MOST_LIMITS);
        limits
    }

    /// For each pod set, the largest pool that its pods could use.
    pub(super) fn more_nodes(&self, need: &QuotaNeed) -> CombinedChange {
        let mut pods_by_pool = BTreeMap::new();
        for set in &self.shape.pod_sets {
            let flavors = need.keys().filter(|key| charge(set, key.resource) > Amount::ZERO);
            let flavors = flavors.filter_map(|key| self.objects.flavors[key.flavor]);
            let flavors: Vec<_> = flavors.filter(|flavor| flavor.suits(&set.constraints)).collect();
            let pools =
                self.scenario.pools.iter().filter(|(_, pool)| !NodeSet::suitable(pool, set, &flavors).is_empty());
            if let Some((pool, _)) = pools.min_by_key(|(_, pool)| std::cmp::Reverse(pool.capacity())) {
                *pods_by_pool.entry(pool).or_insert(0) += u64::from(set.pods);
            }
        }
        let setting = |(pool, pods): (_, u64)| {
            let old = self.scenario.pools[pool].capacity();
            SearchedSetting::new(pods, (16 * pods).max(old.into()), move |step| Edit::Nodes {
                pool,
                count: old + step as u32,
            })
        };
        pods_by_pool.into_iter().map(setting).collect()
    }
}

/// The step in which people write a quota: a core, a Gi or a device.
fn whole_unit(resource: ResourceId, name: &str) -> u64 {
    match name {
        _ if resource == ResourceId::CPU => 1000,
        _ if name.starts_with("hugepages-") => 1 << 30,
        _ => resource_unit(name).1 as u64,
    }
}
