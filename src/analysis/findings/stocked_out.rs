//! Detects a workload that is sent back to a flavor with no nodes, or whose ProvisioningRequests fail, while another
//! flavor has room.

use rustc_hash::FxHashMap;

use super::log::{FindingKind, Log};
use crate::analysis::setup::Setup;
use crate::model::{
    Admission, AdmissionChange, Amount, ClusterQueueId, FlavorId, FlavorResource, JobId, Scenario, Time,
};
use crate::text::prose;

const RETURNS: u32 = 2;

pub struct StockedOutRetries {
    /// With one flavor there is no choice to get wrong, and nothing is tracked.
    has_choice: bool,
    usage: FxHashMap<(ClusterQueueId, FlavorResource), Amount>,
    stranded: FxHashMap<JobId, Stranded>,
    /// For each workload: how many ProvisioningRequests in a row failed while another flavor had room, and when the
    /// first failed.
    failures: FxHashMap<JobId, (u32, Time)>,
}

/// A workload whose last admission timed out with a pod unplaced.
#[derive(Default)]
struct Stranded {
    flavors: Vec<FlavorResource>,
    returns: u32,
    first_return: Option<Time>,
}

impl StockedOutRetries {
    pub fn new(scenario: &Scenario) -> Self {
        StockedOutRetries {
            has_choice: scenario.names.flavors.len() > 1,
            usage: FxHashMap::default(),
            stranded: FxHashMap::default(),
            failures: FxHashMap::default(),
        }
    }

    pub fn found_no_node(&mut self, workload: JobId, admission: &Admission) {
        if !self.has_choice {
            return;
        }
        let stranded = self.stranded.entry(workload).or_default();
        if !keys(admission).eq(stranded.flavors.iter().copied()) {
            *stranded = Stranded { flavors: keys(admission).collect(), ..Stranded::default() };
        }
    }

    #[inline]
    pub fn found_nodes(&mut self, workload: JobId) {
        if !self.stranded.is_empty() {
            self.stranded.remove(&workload);
        }
        if !self.failures.is_empty() {
            self.failures.remove(&workload);
        }
    }

    pub fn request_failed(&mut self, setup: &Setup, time: Time, workload: JobId, held: &Admission, log: &mut Log) {
        let Some((taken, free)) = self.alternative(setup, time, workload, held) else { return };
        let (failures, since) = self.failures.entry(workload).or_insert((0, time));
        *failures += 1;
        let (taken, free) = (&log.names.flavors[taken], &log.names.flavors[free]);
        if *failures >= RETURNS {
            log.flag(FindingKind::RequestsKeepFailing, (*failures).into(), *since, &[workload], |names| {
                prose![
                    format!("{failures} requests of "),
                    &names[0],
                    " failed on ",
                    taken,
                    " while ",
                    free,
                    " had room"
                ]
            });
        }
    }

    pub fn reserved(&mut self, setup: &Setup, time: Time, workload: JobId, admission: &Admission, log: &mut Log) {
        self.count(admission, |amount| amount);
        let is_back = self.stranded.get(&workload).is_some_and(|was| keys(admission).eq(was.flavors.iter().copied()));
        if is_back
            && let Some((taken, free)) = self.alternative(setup, time, workload, admission)
            && let Some(stranded) = self.stranded.get_mut(&workload)
        {
            stranded.returns += 1;
            let (returns, since) = (stranded.returns, *stranded.first_return.get_or_insert(time));
            let (taken, free) = (&log.names.flavors[taken], &log.names.flavors[free]);
            if returns >= RETURNS {
                log.flag(FindingKind::StockedOutFlavor, returns.into(), since, &[workload], |names| {
                    let back = format!("was sent back there {returns} times while {free} stood free");
                    prose![&names[0], " found no node on ", taken, " and ", back]
                });
            }
        }
    }

    #[inline]
    pub fn released(&mut self, admission: &Admission) {
        self.count(admission, |amount| -amount);
    }

    pub fn shrunk(&mut self, shrunk: &AdmissionChange) {
        self.released(&shrunk.from);
        self.count(&shrunk.to, |amount| amount);
    }

    fn count(&mut self, admission: &Admission, signed: fn(Amount) -> Amount) {
        if self.has_choice {
            for &(key, amount) in &admission.usage {
                *self.usage.entry((admission.cluster_queue, key)).or_default() += signed(amount);
            }
        }
    }

    /// A flavor that the workload was assigned, and another flavor of the same resource group that has nodes and enough
    /// unused nominal quota.
    fn alternative(
        &self,
        setup: &Setup,
        time: Time,
        workload: JobId,
        admission: &Admission,
    ) -> Option<(FlavorId, FlavorId)> {
        let queue = admission.cluster_queue;
        let pod_sets = &setup.scenario.shape_of(workload).pod_sets;
        setup.spec(queue)?.quota.groups.iter().find_map(|group| {
            let taken = keys(admission).find(|key| group.resources.contains(&key.resource))?.flavor;
            let has_room = |flavor, resource, nominal| {
                let asked = admission.usage.iter().filter(|(key, _)| key.resource == resource).map(|used| used.1);
                let used = self.usage.get(&(queue, FlavorResource { flavor, resource }));
                asked.chain(used.copied()).sum::<Amount>() <= nominal
            };
            let (free, _) = group.flavors.iter().find(|&&(flavor, ref quotas)| {
                flavor != taken
                    && pod_sets.iter().all(|pods| setup.could_host(flavor, pods, time))
                    && group.resources.iter().zip(quotas).all(|(&each, quota)| has_room(flavor, each, quota.nominal))
            })?;
            Some((taken, *free))
        })
    }
}

fn keys(admission: &Admission) -> impl Iterator<Item = FlavorResource> {
    admission.usage.iter().map(|&(key, _)| key)
}
