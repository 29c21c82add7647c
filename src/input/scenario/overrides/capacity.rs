//! Implements `capacity[FLAVOR]=F`, which multiplies a flavor's nominal quotas and its node pools by one factor.
//!
//! Quota is rounded down and nodes up, so that rounding never admits what the nodes cannot hold.

use super::pools::{self, NodeGroup};
use super::quotas;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;
use crate::input::syntax::suggest;
use crate::input::{Diagnostic, quoted};

pub const CAPACITY: &str = "capacity";

/// Scales the quotas and pools of `flavor`, or of every flavor and every pool if `flavor` is `None`.
pub fn scale(document: &mut Node, flavor: Option<&str>, factor: &Node) -> Result<(), Diagnostic> {
    let plain = factor.text().filter(|text| text.parse::<f64>().is_ok()).and_then(|text| text.parse().ok());
    let factor: Quantity = plain.ok_or_else(|| {
        let error = Diagnostic::error(format!("{} is not a factor", quoted(&factor.flow())));
        error.help("write a number from 0 up, such as 1.5 for half as much again")
    })?;
    let groups = match flavor {
        Some(flavor) => groups_of(document, flavor)?,
        None => pools::groups(document),
    };
    if factor == Quantity::whole(1) {
        return Ok(());
    }
    let scaled = |count| {
        let nodes = Quantity::whole(count).times(factor).nanos().div_ceil(Quantity::whole(1).nanos());
        nodes.min(u32::MAX.into()) as u64
    };
    let before = document.clone();
    for group in &groups {
        pools::resize(document, group, scaled(group.nodes), scaled);
        pools::move_outages(&before, document, group);
    }
    quotas::change(document, |quota| {
        let is_ours = flavor.is_none_or(|flavor| flavor == quota.flavor);
        is_ours.then(|| quota.nominal.times(factor).rounded_down(quota.resource))
    });
    Ok(())
}

/// The node groups of the flavor `name`. Fails if the flavor has no labels and shares its nodes with another flavor.
fn groups_of(document: &Node, name: &str) -> Result<Vec<NodeGroup>, Diagnostic> {
    let flavors = pools::flavor_labels(document);
    let Some(labels) = flavors.get(name) else {
        return Err(suggest::unknown("flavor", name, flavors.keys().copied()));
    };
    let mut groups = pools::groups(document);
    groups.retain(|group| group.has(name));
    match groups.iter().flat_map(|group| &group.flavors).find(|other| labels.is_empty() && *other != name) {
        Some(other) => {
            let message = format!("nothing tells the nodes of {} from those of {}", quoted(name), quoted(other));
            Err(Diagnostic::error(message)
                .help("give the flavors `nodeLabels`, or write `capacity` alone for all of them"))
        }
        None => Ok(groups),
    }
}
