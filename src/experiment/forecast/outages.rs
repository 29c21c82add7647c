//! Finds the nodes that are down at time zero, and draws when they come back.
//!
//! The only evidence of an outage's length is how long it has lasted. The backlog grows during an outage, so a waiting
//! workload is more often late in an outage than early: it is in the first fraction `x` with probability `x²`.

use crate::engine::KeyedRng;
use crate::input::Diagnostic;
use crate::model::{Action, Duration, Purpose, RngKey, Scenario, ScriptedEvent, SharedSort, Time, When, WorkerId};
use crate::text::words;

/// Nodes of one pool that went down together.
pub struct NodeOutage {
    cluster: Option<WorkerId>,
    nodes: usize,
    lasted: Duration,
    /// The index of the `scale` event that ends the outage.
    event: usize,
}

impl NodeOutage {
    /// The remaining time that the outage exceeds with probability `chance`.
    fn left(&self, chance: f64) -> Duration {
        self.lasted.scaled(1.0 / chance.sqrt() - 1.0)
    }

    fn end_at(&self, end: Time, scenario: &mut Scenario) {
        let is_in_sight = scenario.until.is_none_or(|horizon| end <= horizon);
        scenario.cluster_mut(self.cluster).events[self.event].when =
            When::At(if is_in_sight { end } else { Time::NEVER });
    }
}

/// Finds the outages, and adds a `scale` event with no time yet to end each. Skips pools that already have a `scale`
/// event.
pub fn find(scenario: &mut Scenario, now: Time) -> Vec<NodeOutage> {
    scenario.cluster_ids().flat_map(|cluster| find_on(scenario.cluster_mut(cluster), cluster, now)).collect()
}

fn find_on(scenario: &mut Scenario, cluster: Option<WorkerId>, now: Time) -> Vec<NodeOutage> {
    let mut outages = Vec::new();
    for (pool, spec) in scenario.pools.iter() {
        if scenario.events.iter().any(|event| matches!(event.action, Action::Scale { pool: each, .. } if each == pool))
        {
            continue;
        }
        let mut count = spec.count;
        for together in spec.down_since.chunk_by(Time::eq) {
            count += together.len() as u32;
            let lasted = (now - together[0]).max(Duration::ZERO);
            outages.push(NodeOutage { cluster, nodes: together.len(), lasted, event: scenario.events.len() });
            let action = Action::Scale { pool, count, drain: true };
            scenario.events.push(ScriptedEvent { when: When::At(Time::NEVER), action });
        }
    }
    outages
}

/// Draws when each outage ends. The outages share one draw, since one fault may take nodes of several pools. A pool's
/// outages then end in order.
pub fn draw_ends(outages: &[NodeOutage], scenario: &mut Scenario, seed: u64) {
    let chance = 1.0 - KeyedRng::new(seed, Purpose::NodesBack, RngKey(0)).quick_fraction();
    for outage in outages {
        outage.end_at(Time::ZERO + outage.left(chance), scenario);
    }
}

pub fn end_all_at(outages: &[NodeOutage], scenario: &mut Scenario, end: Time) {
    for outage in outages {
        outage.end_at(end, scenario);
    }
}

pub fn nodes(outages: &[NodeOutage]) -> usize {
    outages.iter().map(|outage| outage.nodes).sum()
}

/// The median estimate of when half of the nodes are back. `None` if no node is down.
pub fn median_end(outages: &[NodeOutage]) -> Option<Time> {
    let each_node = outages.iter().flat_map(|outage| std::iter::repeat_n(outage.left(0.5), outage.nodes));
    let mut left: Vec<_> = each_node.collect();
    left.shared_sort();
    Some(Time::ZERO + left[left.len().checked_sub(1)? / 2])
}

pub fn warning(outages: &[NodeOutage]) -> Option<Diagnostic> {
    let longest = words::duration(outages.iter().map(|outage| outage.lasted).max()?.seconds());
    let likely = words::duration(median_end(outages)?.seconds().round());
    let nodes = words::counted(nodes(outages), "node");
    let message = format!(
        "{nodes} went down up to {longest} ago; the forecast cannot know when the outage ends, and guesses in about {likely}"
    );
    Some(Diagnostic::warning(message).help("if you know when, give the pool of a snapshot a `scale` event"))
}
