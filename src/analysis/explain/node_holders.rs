//! Tracks who held the nodes that a workload waited for.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::meter::{MeterReading, WaitMeter};
use super::{Cause, Holdings};
use crate::analysis::setup::Setup;
use crate::cluster::NodeSet;
use crate::model::{
    Admission, Amount, ClusterQueueId, Duration, FlavorId, JobId, NodeId, Note, PodSet, PoolId, ResourceId, Scenario,
    Table, TopologyFailure,
};

/// How a workload holds a node. Kueue and kube-scheduler count different claims.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NodeClaim {
    /// A topology assignment. Kueue counts the assignment whether or not its pods are on the node.
    Assignment,
    /// A pod that was placed by a topology assignment. Only kube-scheduler counts the pod itself.
    AssignedPod,
    /// A pod without a topology assignment. Both Kueue and kube-scheduler count such a pod.
    OtherPod,
}

/// A workload, the index of its pod set, a node, and how the workload holds that node.
type NodeHolder = (JobId, usize, NodeId, NodeClaim);

/// Pod sets of the waiter, by index, each with its flavors.
type Wanted = Vec<(usize, Vec<FlavorId>)>;

pub struct NodeHolders {
    /// The workload that is being explained.
    waiter: JobId,
    pods: FxHashMap<NodeHolder, i64>,
    /// An account is opened when the waiter first waits for that cause with those pod sets and flavors.
    accounts: BTreeMap<(Cause, Wanted), NodeAccount>,
}

struct NodeAccount {
    /// The kind of claim that does not count for this cause: `AssignedPod` in Kueue, `Assignment` in kube-scheduler.
    ignored: NodeClaim,
    /// The nodes that suit each of the waiter's pod sets.
    nodes: Table<PoolId, Vec<NodeSet>>,
    /// A meter for each resource that the waiter's pods request and the suitable nodes list as allocatable.
    meters: BTreeMap<ResourceId, WaitMeter<JobId>>,
    waited: Duration,
}

impl NodeHolders {
    pub fn new(waiter: JobId) -> NodeHolders {
        NodeHolders { waiter, pods: FxHashMap::default(), accounts: BTreeMap::new() }
    }

    pub fn note(&mut self, scenario: &Scenario, note: &Note) {
        if let Note::NodeHeld { workload, set, node, is_assigned, pods } = *note {
            let claim = if is_assigned { NodeClaim::AssignedPod } else { NodeClaim::OtherPod };
            self.count(scenario, (workload, set, node, claim), pods.into());
        }
    }

    /// Records that `pods` pods take the node, or leave the node if `pods` is negative.
    fn count(&mut self, scenario: &Scenario, node_holder: NodeHolder, pods: i64) {
        if node_holder.0 == self.waiter {
            return;
        }
        let now = self.pods.remove(&node_holder).unwrap_or(0) + pods;
        if now != 0 {
            self.pods.insert(node_holder, now);
        }
        for account in self.accounts.values_mut() {
            account.count(scenario, node_holder, pods);
        }
    }

    /// Adds (`sign` 1) or removes (-1) a reservation's topology assignments. A leaf domain's pods are all counted on
    /// its first node.
    pub fn count_assignments(&mut self, scenario: &Scenario, holder: JobId, admission: &Admission, sign: i64) {
        for assignment in &admission.topology {
            let sets = &scenario.shape_of(holder).pod_sets;
            let Some(set) = sets.iter().position(|set| set.name == assignment.pod_set) else { continue };
            for &(leaf, pods) in &assignment.leaves {
                if let Some(&node) = scenario.topologies[assignment.topology].nodes_in(leaf).first() {
                    self.count(scenario, (holder, set, node, NodeClaim::Assignment), sign * i64::from(pods));
                }
            }
        }
    }

    /// `own` is the waiter's admission, if it has one.
    pub fn waited(&mut self, setup: &Setup, own: Option<&Arc<Admission>>, cause: Cause, span: Duration) {
        if let Some(account) = self.account(setup, own, cause) {
            account.waited += span;
            for meter in account.meters.values_mut() {
                meter.waited += span;
            }
        }
    }

    /// Who holds the scarcest resource, on the nodes that the waiter waited for longest (`Mean`) or is waiting for
    /// (`Latest`).
    pub fn holdings(
        &mut self,
        setup: &Setup,
        own: Option<&Arc<Admission>>,
        cause: Cause,
        reading: MeterReading,
    ) -> Option<Holdings> {
        let (scenario, waiter) = (setup.scenario, self.waiter);
        let account = match reading {
            MeterReading::Latest => &*self.account(setup, own, cause)?,
            MeterReading::Mean => {
                self.accounts.iter().filter(|(key, _)| key.0 == cause).max_by_key(|(_, each)| each.waited)?.1
            }
        };
        let read = |(&resource, meter): (&ResourceId, &WaitMeter<JobId>)| {
            let held = meter.read(reading, resource);
            let asked = scenario.shape_of(waiter).pod_sets.iter().map(|set| request(set, resource).times(set.pods));
            let demand = held.iter().map(|(_, amount)| amount).sum::<f64>() + asked.sum::<Amount>().units(resource);
            (demand / account.room(scenario, resource).units(resource), resource, held)
        };
        let (_, resource, held) = account.meters.iter().map(read).max_by(|a, b| a.0.total_cmp(&b.0))?;
        // Nothing on a node is borrowed, so any ClusterQueue id will do.
        let jobs: Vec<_> = held.into_iter().map(|(job, amount)| (job, ClusterQueueId(0), amount)).collect();
        // Nodes come and go, so no total is given.
        Some(Holdings::new(scenario, resource, 0.0, &jobs, |_| 0.0))
    }

    fn account(&mut self, setup: &Setup, own: Option<&Arc<Admission>>, cause: Cause) -> Option<&mut NodeAccount> {
        let scenario = setup.scenario;
        let sets = &scenario.shape_of(self.waiter).pod_sets;
        let (wanted, ignored): (Wanted, _) = match cause {
            Cause::Topology(flavor, TopologyFailure::NoRoom(shortfall)) => {
                (vec![(sets.iter().position(|set| set.name == shortfall.set)?, vec![flavor])], NodeClaim::AssignedPod)
            }
            Cause::NoNode => {
                let admitted = own?.pod_sets.iter();
                let flavors = admitted.map(|set| set.flavors.iter().map(|key| key.flavor).collect());
                (flavors.enumerate().collect(), NodeClaim::Assignment)
            }
            _ => return None,
        };
        Some(self.accounts.entry((cause, wanted)).or_insert_with_key(|(_, wanted)| {
            let mut account = NodeAccount::new(setup, sets, wanted, ignored);
            for (&node_holder, &pods) in &self.pods {
                account.count(scenario, node_holder, pods);
            }
            account
        }))
    }
}

impl NodeAccount {
    fn new(setup: &Setup, sets: &[PodSet], wanted: &Wanted, ignored: NodeClaim) -> NodeAccount {
        let scenario = setup.scenario;
        let (mut nodes, mut meters) = (Table::filled(scenario.pools.len(), Vec::new), BTreeMap::new());
        for (set, flavors) in wanted {
            let flavors: Vec<_> = flavors.iter().filter_map(|&flavor| setup.flavor(flavor)).collect();
            for (id, pool) in scenario.pools.iter() {
                let suitable = NodeSet::suitable(pool, &sets[*set], &flavors);
                if suitable.is_empty() {
                    continue;
                }
                nodes[id].push(suitable);
                for &(resource, _) in &pool.allocatable {
                    if request(&sets[*set], resource) > Amount::ZERO {
                        meters.insert(resource, WaitMeter::default());
                    }
                }
            }
        }
        NodeAccount { ignored, nodes, meters, waited: Duration::ZERO }
    }

    fn count(&mut self, scenario: &Scenario, (holder, set, node, claim): NodeHolder, pods: i64) {
        if claim != self.ignored && self.nodes[node.pool].iter().any(|nodes| nodes.contains(node.index)) {
            let set = &scenario.shape_of(holder).pod_sets[set];
            for (&resource, meter) in &mut self.meters {
                meter.add(holder, Amount(request(set, resource).0.saturating_mul(pods)));
            }
        }
    }

    /// The suitable nodes' total of `resource`, with every pool at its largest.
    fn room(&self, scenario: &Scenario, resource: ResourceId) -> Amount {
        let of_pool = |(id, sets): (PoolId, &Vec<NodeSet>)| {
            let pool = &scenario.pools[id];
            pool.room(resource).times(sets.iter().map(|nodes| nodes.count_among(pool.most)).max().unwrap_or(0))
        };
        self.nodes.iter().map(of_pool).sum()
    }
}

fn request(set: &PodSet, resource: ResourceId) -> Amount {
    let omitted = Amount((resource == ResourceId::PODS).into());
    set.requests.iter().find(|(each, _)| *each == resource).map_or(omitted, |&(_, amount)| amount)
}
