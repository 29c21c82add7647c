//! The life cycle of a rented node: it is ordered, boots, and is removed when it is idle or its lifetime is over.

use super::group::NodePhase;
use super::{Autoscaler, NodeLoss};
use crate::engine::KeyedRng;
use crate::model::{Duration, NodeChange, NodeId, Note, PoolId, Purpose, Time};
use crate::runtime::{CloudTask, Runtime};

fn report(rt: &mut Runtime, node: NodeId, change: NodeChange) {
    // The run must not end before the last change to a node, which affects the bill.
    rt.keep_open();
    rt.note(Note::Node { node, change });
}

/// The draw for the `life`th node with this id, which is the same under every policy.
pub(super) fn rng(rt: &Runtime, purpose: Purpose, node: NodeId, life: u32) -> KeyedRng {
    KeyedRng::new(rt.seed, purpose, rt.scenario.rng_key_of(&rt.scenario.names.pools[node.pool]))
        .nth(life)
        .part(node.index.into())
}

impl Autoscaler<'_, '_> {
    pub fn follow_pool(&mut self, rt: &mut Runtime, pool: PoolId) {
        if !self.cloud.groups.is_empty() {
            let nodes = (0..self.scenario.pools[pool].most).map(|index| NodeId { pool, index });
            for node in nodes {
                self.follow_node(rt, node, NodeChange::Removed);
            }
        }
    }

    /// Updates the autoscaler's state for a node that may have come or gone. `departure` is reported if the node has
    /// gone.
    pub fn follow_node(&mut self, rt: &mut Runtime, node: NodeId, departure: NodeChange) {
        if self.cloud.groups.is_empty() {
            return;
        }
        let group = &mut self.cloud.groups[node.pool];
        match (group.slots[node.index as usize].phase == NodePhase::Up, self.nodes.exists(node)) {
            (false, true) => {
                group.enter(node.index, NodePhase::Up);
                report(rt, node, NodeChange::Ready);
                let (life, terms) = (group.slots[node.index as usize].life, &self.scenario.pools[node.pool].terms);
                let lifetime = rng(rt, Purpose::Lifetime, node, life).span(terms.lifetime).max(Duration(1));
                rt.at(rt.now() + lifetime, CloudTask::Expires { node, life });
                self.start_idling(rt, node);
            }
            (true, false) => {
                group.enter(node.index, NodePhase::Absent);
                report(rt, node, departure);
                if group.rules.is_some() {
                    self.supply_changed(rt);
                }
            }
            _ => {}
        }
    }

    pub(super) fn start_idling(&mut self, rt: &mut Runtime, node: NodeId) {
        let group = &mut self.cloud.groups[node.pool];
        if let Some(rules) = group.rules.filter(|_| self.nodes.is_empty(node)) {
            group.kept.remove(&node.index);
            let idle_period = &mut group.slots[node.index as usize].idle_period;
            *idle_period = idle_period.wrapping_add(1);
            // Even with an idle time of zero, a new node must stay until the pods that it was ordered for are placed.
            let at_least = self.scenario.latency.pod_placement.median() + Duration::SECOND;
            let idle = if self.pending.unplaced.may_have_pods { rules.idle.max(at_least) } else { rules.idle };
            rt.at(rt.now() + idle, CloudTask::Idle { node, idle_period: *idle_period });
        }
    }

    pub(super) fn scale_down(&mut self, node: NodeId) -> Option<NodeLoss> {
        let group = &mut self.cloud.groups[node.pool];
        if !group.can_shrink() {
            group.kept.insert(node.index);
            return None;
        }
        Some(NodeLoss { node, change: NodeChange::Removed, until: Time::NEVER })
    }

    pub(super) fn expire(&self, rt: &Runtime, node: NodeId) -> NodeLoss {
        let life = self.cloud.groups[node.pool].slots[node.index as usize].life;
        let replace_after = self.scenario.pools[node.pool].terms.replace_after;
        let until = rt.now() + rng(rt, Purpose::Replacement, node, life).span(replace_after);
        NodeLoss { node, change: NodeChange::Lost, until }
    }

    /// How long the next node with this id takes to boot.
    pub(super) fn boot_time(&self, rt: &Runtime, node: NodeId) -> Duration {
        let group = &self.cloud.groups[node.pool];
        let rng = rng(rt, Purpose::Boot, node, group.slots[node.index as usize].life + 1);
        group.rules.map_or(Duration::ZERO, |rules| rng.span(rules.boot))
    }

    /// Orders a node that no ProvisioningRequest has booked. Returns when its boot ends.
    pub(super) fn order_one(&mut self, rt: &mut Runtime, node: NodeId) -> Time {
        let (group, until) = (&self.cloud.groups[node.pool], rt.now() + self.boot_time(rt, node));
        let rng = rng(rt, Purpose::BootFailure, node, group.slots[node.index as usize].life + 1);
        let fails = group.rules.is_some_and(|rules| rng.chance(rules.failure_rate));
        self.order(rt, node, until, false, fails);
        until
    }

    pub(super) fn order(&mut self, rt: &mut Runtime, node: NodeId, until: Time, booked: bool, fails: bool) {
        self.cloud.groups[node.pool].enter(node.index, NodePhase::Booting { until, booked, fails });
        if !fails {
            report(rt, node, NodeChange::Ordered);
        }
        rt.at(until, CloudTask::Booted(node));
    }

    pub(super) fn booted(&mut self, rt: &mut Runtime, node: NodeId) {
        let group = &mut self.cloud.groups[node.pool];
        if let NodePhase::Booting { fails: true, .. } = group.slots[node.index as usize].phase {
            group.enter(node.index, NodePhase::Absent);
            report(rt, node, NodeChange::Failed);
            rt.at(group.back_off(rt.now()), CloudTask::BackoffOver);
        } else {
            let kept = std::mem::take(&mut group.kept);
            self.nodes.add(node);
            self.follow_node(rt, node, NodeChange::Removed);
            for index in kept {
                self.start_idling(rt, NodeId { index, ..node });
            }
        }
        self.supply_changed(rt);
    }

    /// Orders nodes to bring each pool back up to its `min`, as a cloud provider does.
    pub(super) fn keep_minimums(&mut self, rt: &mut Runtime) {
        for pool in self.cloud.groups.ids() {
            while let group = &self.cloud.groups[pool]
                && group.rules.is_some_and(|rules| group.size() < rules.min)
                && self.can_grow(pool, rt.now())
                && let Some(&index) = group.absent.first()
            {
                self.order_one(rt, NodeId { pool, index });
            }
        }
    }

    pub(super) fn can_grow(&self, pool: PoolId, now: Time) -> bool {
        let has_its_labels = |flavor| self.scenario.pools[pool].has_labels(0, &self.nodes.flavors.specs[flavor].labels);
        self.cloud.groups[pool].can_grow(now) && !self.nodes.flavors.is_out(now, has_its_labels)
    }
}
