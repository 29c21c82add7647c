//! Words the pick's nodes and quota, pool by pool.

use crate::experiment::tune::{PoolSize, PoolSupply, Tuned};
use crate::text::words;

/// With more pools than this, only those that change are named.
const MOST_POOLS: usize = 6;

fn nodes(supply: &PoolSupply) -> String {
    let size = |pool: &PoolSize| {
        let most = if pool.autoscales && pool.nodes > 0 { "up to " } else { "" };
        format!("{most}{} of {}", words::counted(pool.nodes as usize, "node"), pool.name)
    };
    supply.pools.iter().map(size).collect::<Vec<_>>().join(" and ")
}

impl Tuned<'_> {
    /// A sentence on the pools' sizes, with a space before it. Empty if there is no pool to name.
    pub(super) fn pool_sizes(&self) -> String {
        let is_named = |supply: &&PoolSupply| self.pools.len() <= MOST_POOLS || !self.baseline_pools.contains(supply);
        let phrase = |supply: &PoolSupply| format!("{} of quota on {}", self.show_quota(supply.quota), nodes(supply));
        match self.pools.iter().filter(is_named).map(phrase).collect::<Vec<_>>() {
            phrases if phrases.is_empty() => String::new(),
            phrases => format!(" That is {}.", phrases.join(", and ")),
        }
    }

    /// A note for each flavor whose nodes change while its quota does not, so that the two differ.
    pub(super) fn quota_notes(&self) -> Vec<String> {
        let note = |(supply, before): (&PoolSupply, &PoolSupply)| {
            let held = supply.held.filter(|_| supply.held != before.held && supply.quota == before.quota)?;
            let outcome = match supply.quota.total_cmp(&held) {
                std::cmp::Ordering::Greater => "Kueue will admit workloads that find no room",
                std::cmp::Ordering::Less => "Kueue will leave some of them idle",
                std::cmp::Ordering::Equal => return None,
            };
            Some(format!(
                "The quota stays at {}, but {} would hold {}, so {outcome}. To change both, vary {}.",
                self.show_quota(supply.quota),
                nodes(supply),
                self.show_quota(held),
                supply.pools[0].key,
            ))
        };
        self.pools.iter().zip(&self.baseline_pools).filter_map(note).collect()
    }
}
