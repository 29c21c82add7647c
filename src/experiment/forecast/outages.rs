//! Nodes that are down now, and when they come back.
//!
//! Nothing tells how long an outage will last but how long it has lasted. If now is any moment of it alike, what is left
//! is as long again on the median.

use crate::engine::Dice;
use crate::input::Warning;
use crate::model::{Action, Luck, PoolId, Purpose, Scenario, Scripted, Span, Time, When};
use crate::text::words;

/// Nodes of one pool that went down together.
pub struct Outage {
    pool: PoolId,
    nodes: usize,
    lasted: Span,
    /// The index of the `scale` event that ends it.
    event: usize,
}

/// Adds an event for the end of each, which has no time yet. A pool that the user scales is left to them.
pub fn find(scenario: &mut Scenario, now: Time) -> Vec<Outage> {
    let mut outages = Vec::new();
    for (pool, spec) in scenario.pools.iter() {
        if scenario.events.iter().any(|event| matches!(event.action, Action::Scale { pool: each, .. } if each == pool))
        {
            continue;
        }
        let mut count = spec.count;
        for together in spec.down_since.chunk_by(Time::eq) {
            count += together.len() as u32;
            let lasted = (now - together[0]).max(Span::ZERO);
            outages.push(Outage { pool, nodes: together.len(), lasted, event: scenario.events.len() });
            let action = Action::Scale { pool, count, drain: true };
            scenario.events.push(Scripted { when: When::At(Time::NEVER), action });
        }
    }
    outages
}

/// A pool's outages share one draw, so they end in the order of their events.
pub fn draw_ends(outages: &[Outage], scenario: &mut Scenario, seed: u64) {
    for outage in outages {
        let dice = Dice::new(seed, Purpose::NodesBack, Luck::of(&scenario.names.pools[outage.pool]));
        let gone_by = 1.0 - dice.quick_fraction();
        let end = Time::ZERO + outage.lasted.scaled(1.0 / gone_by - 1.0);
        let is_in_sight = scenario.until.is_none_or(|horizon| end <= horizon);
        scenario.events[outage.event].when = When::At(if is_in_sight { end } else { Time::NEVER });
    }
}

pub fn warning(outages: &[Outage]) -> Option<Warning> {
    let longest = words::duration(outages.iter().map(|outage| outage.lasted).max()?.seconds());
    let nodes = words::counted(outages.iter().map(|outage| outage.nodes).sum(), "node");
    let message =
        format!("{nodes} went down up to {longest} ago; when each comes back is a guess, as long again on the median");
    Some(Warning::new(message).fix("if you know, give the pool a `scale` event"))
}
