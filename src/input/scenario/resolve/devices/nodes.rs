//! Gives each node pool the devices of its ResourceSlices, as resources that kube-scheduler counts.

use rustc_hash::FxHashMap;

use super::Devices;
use crate::input::manifest::devices::sets::DeviceSet;
use crate::input::scenario::resolve::catalog::Catalog;
use crate::input::scenario::resolve::file::PoolFields;
use crate::input::scenario::resolve::warnings::Warnings;
use crate::input::syntax::document::At;
use crate::input::{Code, quoted};
use crate::model::{Amount, Pool, PoolId, ResourceId, SharedSort, Table};

impl Devices<'_> {
    /// Returns the resources that this adds to the nodes, each with what Kueue takes a node to have of it.
    pub fn add_to_pools(
        &mut self,
        names: &mut Catalog,
        warnings: &mut Warnings,
        raw: &[At<PoolFields>],
        pools: &mut Table<PoolId, Pool>,
    ) -> Vec<(ResourceId, Amount)> {
        self.has_nodes = !pools.is_empty();
        if !self.has_nodes || self.inventory.slices.is_empty() {
            return Vec::new();
        }
        let sets = self.inventory.sets();
        let by_node = self.inventory.counts_by_node(&sets);
        let counts: Vec<_> =
            raw.iter().zip(pools.values()).map(|(raw, pool)| counts_of(warnings, raw, pool, &by_node)).collect();
        let is_listed = |names: &Catalog, pools: &Table<PoolId, Pool>, name: &str| {
            names.resources.get(name).is_some_and(|id| pools.values().any(|pool| pool.room(id) > Amount::ZERO))
        };
        let give = |pools: &mut Table<PoolId, Pool>, resource, set: usize| {
            for (pool, counts) in pools.values_mut().zip(&counts) {
                if let Some(counts) = counts.filter(|counts| counts[set] > 0 && pool.room(resource) == Amount::ZERO) {
                    pool.allocatable.retain(|&(each, _)| each != resource);
                    pool.allocatable.push((resource, Amount(counts[set])));
                    pool.allocatable.shared_sort();
                }
            }
        };
        let mut seen_by_kueue = Vec::new();
        for (position, set) in sets.into_iter().enumerate() {
            let name = self.quota_name(&set).filter(|name| !is_listed(names, pools, name)).unwrap_or_else(|| {
                let part = if set.is_whole_class { String::new() } else { format!(" (selection {position})") };
                format!("{} devices{part}", set.class)
            });
            let resource = names.resources.id(&name[..]);
            give(pools, resource, position);
            seen_by_kueue.push((resource, Amount::UNLIMITED));
            self.sets.push((name, set));
        }
        for (name, class) in self.extended.clone() {
            let members = self.inventory.members(class, &[]);
            let Some(set) = self.sets.iter().position(|(_, set)| Some(&set.members) == members.as_ref()) else {
                continue;
            };
            let resource = names.resources.id(name);
            if !is_listed(names, pools, name) {
                seen_by_kueue.push((resource, Amount::ZERO));
                let resources = self.resources_for(class, &[]);
                self.extended_on_nodes.insert(name, resources.unwrap_or_default());
            } else if pools.values().zip(&counts).any(|(pool, own)| own.is_some() && pool.room(resource).0 == 0) {
                let message = format!(
                    "some nodes list {} and others have it as devices. On those, claims and requests for it are \
                     counted apart here, so pods may start too soon",
                    quoted(name)
                );
                warnings.add(self.inventory.classes[class].place.not_modelled(message));
            }
            give(pools, resource, set);
        }
        seen_by_kueue
    }

    /// The resource whose quota counts just the devices of this set. Nodes have the set under that name, so that prices
    /// and sizes go by it.
    fn quota_name(&self, set: &DeviceSet) -> Option<String> {
        let mapping = self.rules.of(set.class).next().filter(|_| set.is_whole_class)?;
        let is_only = mapping.sources.is_empty() && mapping.device_class_names.len() == 1;
        (is_only && !self.extended.contains_key(&mapping.name[..])).then(|| mapping.name.clone())
    }
}

/// The devices of each node of a pool: those of its first node that has any.
fn counts_of<'c>(
    warnings: &mut Warnings,
    raw: &At<PoolFields>,
    pool: &Pool,
    by_node: &'c FxHashMap<&str, Vec<i64>>,
) -> Option<&'c Vec<i64>> {
    let mut known = (0..pool.most.max(pool.host_names.len() as u32).max(1)).filter_map(|index| {
        let given = raw.node_names.as_ref().and_then(|names| names.get(index as usize));
        let name = given.map_or_else(|| pool.node_name(&raw.name, index), Into::into);
        let counts = by_node.get(&*name);
        (counts.is_some() || (index as usize) < pool.host_names.len()).then_some(counts)
    });
    let first = known.clone().flatten().next()?;
    if known.any(|counts| counts != Some(first)) {
        let message = format!(
            "the nodes of the pool {} differ in their devices; here each has those of the first that has any",
            quoted(&raw.name)
        );
        let fix = "make a pool of each kind, or give the Node objects with -f";
        warnings.add(raw.place.warning(message).code(Code::Assumed).help(fix));
    }
    Some(first)
}
