//! Reads the objects of dynamic resource allocation, and finds the devices that a request may get.

mod cel;
pub mod sets;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::cel::Selector;
use super::Kind;
use crate::input::fields::identity::namespace_of;
use crate::input::syntax::document::Node;
use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

/// A device of a ResourceSlice.
pub struct Device<'a> {
    pub driver: &'a str,
    /// `None` for a device that several nodes can reach.
    pub node: Option<&'a str>,
    pub fields: &'a Node,
    /// Whether its slice is of the newest generation of its pool.
    pub is_current: bool,
    /// Whether its slice is current, and all other slices of its pool are there too.
    pub is_in_whole_pool: bool,
}

impl<'a> Device<'a> {
    /// The domain, name and value of each entry of `attributes` or `capacity`. The domain is the driver's by default.
    fn entries(&self, map: &str) -> impl Iterator<Item = (&'a str, &'a str, &'a Node)> + use<'a> {
        let driver = self.driver;
        self.fields.get(map).map_or(&[][..], Node::entries).iter().map(move |(key, value)| {
            let (domain, name) = key.split_once('/').unwrap_or((driver, key));
            (domain, name, value)
        })
    }

    fn entry(&self, map: &str, domain: &str, name: &str) -> Option<&'a Node> {
        self.entries(map).find(|&(each, key, _)| (each, key) == (domain, name)).map(|(.., value)| value)
    }

    pub fn is_shared(&self) -> bool {
        self.fields.text_at("allowMultipleAllocations") == Some("true")
    }
}

/// The requests of a ResourceClaimTemplate. In v1beta1, the fields of `exactly` stand in the request itself.
pub fn requests_of(template: &Node) -> impl Iterator<Item = &Node> {
    template.items_at("spec.spec.devices.requests").iter().map(|request| request.get("exactly").unwrap_or(request))
}

pub fn class_of(request: &Node) -> &str {
    request.text_at("deviceClassName").unwrap_or_default()
}

/// For each device in order, whether it passes. `None` where a selector ends in an error.
pub type Matches = Vec<Option<bool>>;

#[derive(Default)]
pub struct Inventory<'a> {
    pub devices: Vec<Device<'a>>,
    pub slices: Vec<&'a Node>,
    pub classes: IndexMap<&'a str, &'a Node, FxBuildHasher>,
    /// By namespace and name.
    pub templates: IndexMap<(&'a str, &'a str), &'a Node, FxBuildHasher>,
    /// A warning for each selector that was needed and cannot be evaluated.
    pub warnings: Vec<Diagnostic>,
    by_expression: FxHashMap<String, Matches>,
}

impl<'a> Inventory<'a> {
    pub fn of(objects: &mut dyn Iterator<Item = &'a Node>) -> Inventory<'a> {
        let mut inventory = Inventory::default();
        for object in objects {
            let name = || object.text_at("metadata.name").unwrap_or_default();
            match object.text_at("kind").and_then(Kind::from_word) {
                Some(Kind::DeviceClass) => _ = inventory.classes.insert(name(), object),
                Some(Kind::ResourceSlice) => inventory.slices.push(object),
                Some(Kind::ResourceClaimTemplate) => {
                    inventory.templates.insert((namespace_of(object), name()), object);
                }
                _ => {}
            }
        }
        inventory.list_devices();
        inventory
    }

    fn list_devices(&mut self) {
        let driver = |slice: &'a Node| slice.text_at("spec.driver").unwrap_or_default();
        let pool = |slice: &'a Node| (driver(slice), slice.text_at("spec.pool.name").unwrap_or_default());
        let number = |slice: &Node, path| slice.text_at(path).and_then(|text| text.parse::<u64>().ok());
        let mut newest = FxHashMap::<_, (Option<u64>, u64)>::default();
        for &slice in &self.slices {
            let (generation, (latest, count)) =
                (number(slice, "spec.pool.generation"), newest.entry(pool(slice)).or_default());
            if generation > *latest {
                (*latest, *count) = (generation, 0);
            }
            *count += u64::from(generation == *latest);
        }
        for &slice in &self.slices {
            let (latest, count) = newest[&pool(slice)];
            let is_current = number(slice, "spec.pool.generation") == latest;
            let is_whole = number(slice, "spec.pool.resourceSliceCount").is_none_or(|all| all == count);
            for device in slice.items_at("spec.devices") {
                // v1beta1 has a device's fields under `basic`.
                let fields = device.get("basic").unwrap_or(device);
                let node = slice.text_at("spec.nodeName").or(fields.text_at("nodeName"));
                let is_in_whole_pool = is_current && is_whole;
                self.devices.push(Device { driver: driver(slice), node, fields, is_current, is_in_whole_pool });
            }
        }
    }

    /// The devices that pass `first`, the selectors of the class, and `own`, in that order.
    pub fn matching(&mut self, first: Option<&Node>, class: &str, own: &[Node]) -> Matches {
        let class = self.classes.get(class).copied();
        let mut matches = vec![Some(class.is_some()); self.devices.len()];
        let selectors = first.into_iter().chain(class.map_or(&[][..], |class| class.items_at("spec.selectors")));
        for expression in selectors.chain(own).filter_map(|selector| selector.find("cel.expression")) {
            for (so_far, &next) in matches.iter_mut().zip(self.evaluate(expression)) {
                if *so_far == Some(true) {
                    *so_far = next;
                }
            }
        }
        matches
    }

    fn evaluate(&mut self, expression: &Node) -> &Matches {
        let text = expression.text().unwrap_or_default();
        self.by_expression.entry(text.to_owned()).or_insert_with(|| {
            let selector = Selector::parse(text);
            if selector.is_none() && !self.devices.is_empty() {
                let message = format!(
                    "the CEL selector {} cannot be evaluated here, so every device passes it, and pods may start too soon",
                    quoted(text.trim())
                );
                let fix = "write it as comparisons of the driver, attributes and capacity, joined by && and ||";
                self.warnings.push(expression.place.not_modelled(message).help(fix));
            }
            self.devices.iter().map(|device| selector.as_ref().map_or(Some(true), |it| it.matches(device))).collect()
        })
    }

    /// Each extended resource that a DeviceClass provides, with the class that counts: the newest, then the first by
    /// name.
    pub fn extended_resources(&self) -> IndexMap<&'a str, &'a str, FxBuildHasher> {
        let rank = |name: &'a str| (self.classes[name].text_at("metadata.creationTimestamp"), std::cmp::Reverse(name));
        let mut resources = IndexMap::default();
        for (&name, &class) in &self.classes {
            if let Some(resource) = class.text_at("spec.extendedResourceName") {
                let chosen = resources.entry(resource).or_insert(name);
                if rank(name) > rank(chosen) {
                    *chosen = name;
                }
            }
        }
        resources
    }
}
