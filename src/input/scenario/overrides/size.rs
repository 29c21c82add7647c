//! Implements `size[POOL]=N`, which gives a pool N nodes and scales the quotas of its flavors in proportion.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::key::OverrideKey;
use super::pools::{self, NodeGroup};
use super::quotas::{self, QuotaEntry};
use super::{Change, Stage};
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};

pub const SIZE: &str = "size";

/// Applies all `size` changes at once, so that the quota of a flavor on several pools is rounded only once.
pub fn set_sizes(document: &mut Node, changes: &[Change]) -> Result<(), Diagnostic> {
    let mut changes = changes.iter().filter(|change| change.stage() == Stage::Size).peekable();
    if changes.peek().is_none() {
        return Ok(());
    }
    let (before, groups) = (document.clone(), pools::groups(document));
    let mut sizes = BTreeMap::new();
    for change in changes {
        let (group, nodes) = read(change, &groups).map_err(|error| error.at(change.place()))?;
        sizes.insert(group, nodes);
    }
    sizes.retain(|&group, nodes| groups[group].nodes != *nodes);
    for (&group, &nodes) in &sizes {
        let group = &groups[group];
        let scaled = |count: u64| if group.nodes == 0 { count } else { (count * nodes).div_ceil(group.nodes) };
        pools::resize(document, group, nodes, scaled);
        pools::move_outages(&before, document, group);
    }
    let is_resized = |flavor: &str| sizes.keys().any(|&group| groups[group].has(flavor));
    let mut totals: FxHashMap<(String, String), Total> = FxHashMap::default();
    let key = |quota: &QuotaEntry| (quota.flavor.to_owned(), quota.resource.to_owned());
    quotas::change(document, |quota| {
        if is_resized(quota.flavor) && !quota.is_later {
            let total = totals.entry(key(&quota)).or_default();
            total.old = total.old + quota.nominal;
            total.holders += 1;
        }
        None
    });
    totals.retain(|(flavor, resource), total| {
        let held = [&before, &*document].map(|document| FlavorCapacity::by(document, &groups, flavor, resource));
        total.follow(held).is_some()
    });
    quotas::change(document, |quota| totals.get_mut(&key(&quota)).map(|total| total.share(&quota)));
    Ok(())
}

/// The index of the group whose size the key sets.
pub fn sized(key: &OverrideKey, groups: &[NodeGroup]) -> Option<usize> {
    match key.in_scenario()[..] {
        [SIZE] if groups.len() == 1 => Some(0),
        [SIZE, name] => NodeGroup::find(groups, name),
        _ => None,
    }
}

/// The index of the group that the change names, and its number of nodes.
fn read(change: &Change, groups: &[NodeGroup]) -> Result<(usize, u64), Diagnostic> {
    if groups.is_empty() {
        return Err(Diagnostic::error("there are no `nodes` to size").help("give them, as in --nodes 8x8"));
    }
    let group = sized(&change.key, groups).ok_or_else(|| match change.key.words()[..] {
        [_, name] => suggest::unknown("node pool", name, groups.iter().map(|group| group.name.as_str())),
        _ => Diagnostic::error("a size is of one pool").help(format!("write size[{}]", groups[0].name)),
    })?;
    match change.value.text().and_then(|text| text.parse::<u32>().ok()) {
        Some(nodes) => Ok((group, nodes.into())),
        None => Err(Diagnostic::error(format!("{} is not a number of nodes", quoted(&change.value.flow())))
            .help("write a whole number from 0 up; for a factor, use `capacity`")),
    }
}

/// How many nodes the pools of a flavor have, and how much of one resource.
struct FlavorCapacity {
    nodes: u64,
    /// `None` where the nodes set no bound on the resource.
    amount: Option<Quantity>,
}

impl FlavorCapacity {
    fn by(document: &Node, groups: &[NodeGroup], flavor: &str, resource: &str) -> FlavorCapacity {
        let is_unbounded_if_omitted = ["cpu", "memory", "pods"].contains(&resource);
        let (mut nodes, mut amount, mut is_listed, mut is_bounded) = (0, Quantity::ZERO, false, true);
        for &position in groups.iter().filter(|group| group.has(flavor)).flat_map(|group| &group.pools) {
            let pool = &document.items_at("nodes")[position];
            nodes += pools::most_nodes(pool);
            match pool.get("allocatable").and_then(|all| all.get(resource)?.text()?.parse::<Quantity>().ok()) {
                Some(each) => {
                    amount = amount + each.times(Quantity::whole(pools::most_nodes(pool)));
                    is_listed = true;
                }
                None => is_bounded &= !is_unbounded_if_omitted,
            }
        }
        FlavorCapacity { nodes, amount: (is_listed && is_bounded).then_some(amount) }
    }
}

/// The quotas of one resource in one flavor, at time zero.
#[derive(Default)]
struct Total {
    old: Quantity,
    new: Quantity,
    holders: u64,
    /// `weighed` sums the weights of the quotas that have had their share so far, and `given` sums those shares.
    weighed: Quantity,
    given: Quantity,
}

impl Total {
    /// Works out the new total from the change in capacity. `None` if the quotas do not change.
    fn follow(&mut self, [before, after]: [FlavorCapacity; 2]) -> Option<()> {
        self.new = match (before.amount, after.amount) {
            // A pool that had no nodes gives no proportion to keep.
            (Some(Quantity::ZERO), Some(after)) if before.nodes == 0 => after,
            (Some(before), Some(after)) if before != after => self.old.share(after, before)?.min(after),
            (Some(_), Some(_)) => return None,
            _ => self.old.share(Quantity::whole(after.nodes), Quantity::whole(before.nodes))?,
        };
        Some(())
    }

    /// One quota's share of the new total. What a quota loses in rounding goes to the next quota, so that no device is
    /// left out of the total.
    fn share(&mut self, quota: &QuotaEntry) -> Quantity {
        let (weight, all) = match self.old {
            Quantity::ZERO => (Quantity::whole(1), Quantity::whole(self.holders)),
            old => (quota.nominal, old),
        };
        if quota.is_later {
            return self.new.share(weight, all).unwrap_or_default().min(self.new).rounded_down(quota.resource);
        }
        if weight == Quantity::ZERO {
            return weight;
        }
        self.weighed = self.weighed + weight;
        let due = self.new.share(self.weighed, all).unwrap_or_default().nanos().saturating_sub(self.given.nanos());
        let share = Quantity::from_nanos(due).rounded_down(quota.resource);
        self.given = self.given + share;
        share
    }
}
