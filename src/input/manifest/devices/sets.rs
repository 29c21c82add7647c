//! Turns devices into amounts that a node can count.
//!
//! Each kind of request may get a set of devices. A node has so many of each set, and a request takes from its own set
//! and from every set that includes it. With the unions of overlapping sets among them, these counts say exactly
//! whether a node's devices can be shared out among its pods (Hall's theorem).

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Inventory, class_of, requests_of};
use crate::input::syntax::document::Node;

/// No union is added to more sets than this, since unions can double with each set.
const MOST_SETS: usize = 64;

pub struct DeviceSet<'a> {
    pub class: &'a str,
    pub is_whole_class: bool,
    /// For each device of the inventory, whether it is in the set.
    pub members: Vec<bool>,
}

impl DeviceSet<'_> {
    pub fn includes(&self, members: &[bool]) -> bool {
        self.members.iter().zip(members).all(|(&own, &other)| own || !other)
    }
}

impl<'a> Inventory<'a> {
    /// The devices that kube-scheduler may give to a request. `None` if one of them cannot be counted on a node,
    /// because several pods or several nodes share it.
    pub fn members(&mut self, class: &str, selectors: &[Node]) -> Option<Vec<bool>> {
        let matches = self.matching(None, class, selectors);
        let members = self.devices.iter().zip(matches).map(|(device, passes)| {
            let is_member = device.is_current && passes == Some(true);
            (!is_member || device.node.is_some() && !device.is_shared()).then_some(is_member)
        });
        members.collect()
    }

    /// The different sets that templates and extended resources ask for, whole classes first, and their unions.
    pub fn sets(&mut self) -> Vec<DeviceSet<'a>> {
        let requests = self.templates.values().flat_map(|&template| requests_of(template));
        let requests: Vec<_> = requests.map(|request| (class_of(request), request.items_at("selectors"))).collect();
        let classes = requests.iter().map(|&(class, _)| class).chain(self.extended_resources().into_values());
        let (mut sets, mut seen) = (Vec::<DeviceSet>::new(), FxHashSet::default());
        for (class, selectors) in classes.map(|class| (class, &[][..])).chain(requests.iter().copied()) {
            if seen.insert((class, selectors.iter().map(Node::flow).collect::<String>()))
                && let Some(members) = self.members(class, selectors)
                && sets.iter().all(|set| set.members != members)
            {
                sets.push(DeviceSet { class, is_whole_class: selectors.is_empty(), members });
            }
        }
        let mut next = 0;
        while next < sets.len() && sets.len() < MOST_SETS {
            for earlier in 0..next {
                let pairs = || sets[earlier].members.iter().zip(&sets[next].members);
                let members: Vec<bool> = pairs().map(|(&one, &other)| one || other).collect();
                if pairs().any(|(&one, &other)| one && other) && sets.iter().all(|set| set.members != members) {
                    sets.push(DeviceSet { class: sets[next].class, is_whole_class: false, members });
                }
            }
            next += 1;
        }
        sets
    }

    /// By the name of each node that has devices, how many it has of each set.
    pub fn counts_by_node(&self, sets: &[DeviceSet]) -> FxHashMap<&'a str, Vec<i64>> {
        let mut by_node = FxHashMap::default();
        for (position, set) in sets.iter().enumerate() {
            let members = self.devices.iter().zip(&set.members).filter(|(_, is_member)| **is_member);
            for node in members.filter_map(|(device, _)| device.node) {
                by_node.entry(node).or_insert_with(|| vec![0; sets.len()])[position] += 1;
            }
        }
        by_node
    }
}
