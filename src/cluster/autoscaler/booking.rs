//! Keeps room on nodes for the pods of a ProvisioningRequest, from when the room is found until the pods are created.

use std::collections::BTreeMap;

use super::Autoscaler;
use super::open::{OpenRequest, RequestKey};
use crate::cluster::kube_scheduler::node_filter::NodeFilter;
use crate::cluster::nodes::{NodeRef, pods_per_node};
use crate::model::{JobId, NodeChange, NodeId, PoolId, Resources, SharedSort, Symbol, Time};
use crate::runtime::Runtime;

impl Autoscaler<'_, '_> {
    /// Keeps room for one pod on an allowed node of these pools or, if `domain` is given, on one of those nodes.
    pub(super) fn book(
        &mut self,
        pools: &[PoolId],
        domain: Option<&[NodeId]>,
        requests: &Resources,
        is_allowed: impl Fn(NodeId) -> bool,
    ) -> Option<NodeRef> {
        let node = match domain {
            Some(nodes) => nodes.iter().copied().find(|&node| self.nodes.room_for(node, requests) > 0),
            None => self.nodes.find(pools.iter().map(|&pool| (0, pool)), requests, is_allowed),
        };
        self.nodes.book(node?, requests)
    }

    /// The nodes of the domain at level `label` that can hold all the pods and leaves the fewest pods to new nodes.
    pub(super) fn best_domain(
        &self,
        pools: &[PoolId],
        filter: &NodeFilter,
        label: Symbol,
        (requests, pods): (&Resources, u32),
        now: Time,
    ) -> Option<Vec<NodeId>> {
        let mut domains = BTreeMap::<Symbol, Vec<NodeId>>::new();
        for (pool, spec) in pools.iter().map(|&pool| (pool, &self.scenario.pools[pool])) {
            for (index, value) in (0..spec.most).filter_map(|index| Some((index, spec.label_of(index, label)?))) {
                let node = NodeId { pool, index };
                if filter.passes(node) {
                    domains.entry(value).or_default().push(node);
                }
            }
        }
        let offers = domains.into_values().filter_map(|nodes| {
            let there = nodes.iter().map(|&node| self.nodes.room_for(node, requests)).fold(0, u64::saturating_add);
            let vacant = nodes.iter().filter(|&&node| self.vacancy(node, now) == Some(node));
            let to_come = vacant.map(|node| pods_per_node(&self.scenario.pools[node.pool], requests));
            let lacking = u64::from(pods).saturating_sub(there);
            (to_come.fold(0, u64::saturating_add) >= lacking).then_some((lacking, nodes))
        });
        offers.min().map(|(_, nodes)| nodes)
    }

    /// The workload's new pods go straight to the room that was kept for them.
    pub fn take_up_booking(&mut self, rt: &mut Runtime, workload: JobId) {
        let Some(OpenRequest { held, .. }) = self.cloud.requests.take_one_of(workload) else { return };
        let mut spare = Vec::new();
        for (set, node) in held {
            if self.gangs[workload].waiting[set].pods > 0
                && !self.nodes.is_gone(Some(node))
                && let Some(taken) = self.nodes.occupy(node.id(), self.scenario.requests_of(workload, set), false)
            {
                self.nodes.give_back(Some(node), self.scenario.requests_of(workload, set));
                self.nodes.bind(rt, &mut self.gangs[workload], set, taken, rt.now());
            } else {
                spare.push((set, node));
            }
        }
        self.gangs[workload].review(rt);
        self.release(rt, workload, &spare);
        self.delete_requests(rt, workload);
    }

    /// Gives back the room of every booking, and returns each pod's request, pod set and node.
    pub fn lift_bookings(&mut self) -> Vec<(RequestKey, usize, NodeRef)> {
        let mut lifted = Vec::new();
        let mut holding: Vec<_> = self.cloud.requests.holding.iter().copied().collect();
        holding.shared_sort();
        for key in holding {
            let held = self.cloud.requests.open.get_mut(&key).into_iter().flat_map(|open| open.held.drain(..));
            lifted.extend(held.map(|(set, node)| (key, set, node)));
        }
        lifted.retain(|&(.., node)| !self.nodes.is_gone(Some(node)));
        for &(key, set, node) in lifted.iter() {
            self.nodes.give_back(Some(node), self.scenario.requests_of(key.0, set));
        }
        lifted
    }

    /// Returns each lifted booking to its node, or lets it take what room is left in the same pool.
    pub fn restore_bookings(&mut self, rt: &mut Runtime, lifted: &[(RequestKey, usize, NodeRef)]) {
        for &(key, set, node) in lifted {
            let requests = self.scenario.requests_of(key.0, set);
            let (pods, pool) = (&self.scenario.shape_of(key.0).pod_sets[set], &self.scenario.pools[node.pool]);
            let is_allowed = |other: NodeId| pods.constraints.accept_node_of(pool, other.index);
            let kept =
                self.nodes.book(node.id(), requests).or_else(|| self.book(&[node.pool], None, requests, is_allowed));
            self.cloud.requests.open.entry(key).and_modify(|open| open.held.extend(kept.map(|node| (set, node))));
        }
        for (.., node) in lifted {
            self.room_left(rt, node.id());
        }
    }

    pub(super) fn release(&mut self, rt: &mut Runtime, workload: JobId, held: &[(usize, NodeRef)]) {
        for &(set, node) in held {
            if !self.nodes.is_gone(Some(node)) {
                self.nodes.give_back(Some(node), self.scenario.requests_of(workload, set));
                self.room_left(rt, node.id());
            }
        }
        if !held.is_empty() {
            self.room_appeared(rt);
        }
    }

    /// Called when a node may have become empty. An empty node is removed if it is being drained, or else begins to
    /// idle.
    pub fn room_left(&mut self, rt: &mut Runtime, node: NodeId) {
        self.follow_node(rt, node, NodeChange::Removed);
        self.start_idling(rt, node);
    }
}
