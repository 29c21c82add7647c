//! Works out the quota that a ResourceClaimTemplate takes, or why Kueue refuses it (`pkg/dra`).

use super::add;
use super::mappings::{DeviceRules, SourceFields};
use crate::input::fields::workload::Requests;
use crate::input::manifest::devices::{Device, Inventory, class_of, requests_of};
use crate::input::quoted;
use crate::input::syntax::document::Node;
use crate::input::syntax::quantity::Quantity;

/// Why Kueue leaves a workload out of its queue, and the fix.
pub type ClaimFault = String;

pub fn count_of(request: &Node) -> u64 {
    request.text_at("count").and_then(|count| count.parse().ok()).filter(|&count| count > 0).unwrap_or(1)
}

/// The field of the request that Kueue does not support, if any.
pub fn unsupported(request: &Node) -> Option<&'static str> {
    if request.get("firstAvailable").is_some() {
        Some("firstAvailable")
    } else if request.text_at("adminAccess") == Some("true") {
        Some("adminAccess")
    } else {
        (request.text_at("allocationMode") == Some("All")).then_some("allocationMode: All")
    }
}

pub fn charge(template: &Node, inventory: &mut Inventory, rules: &DeviceRules) -> Result<Requests, ClaimFault> {
    let name = quoted(template.text_at("metadata.name").unwrap_or_default());
    let fault = |why: String| format!("the ResourceClaimTemplate {name} {why}");
    if let Some(field) = requests_of(template).find_map(unsupported) {
        return Err(fault(format!(
            "has `{field}`, which Kueue does not support; ask for `exactly` a `count` of one class"
        )));
    }
    let (mut charged, mut taken) = (Requests::new(), vec![false; inventory.devices.len()]);
    for request in requests_of(template) {
        let (class, count) = (class_of(request), count_of(request));
        if rules.of(class).next().is_none() {
            return Err(format!(
                "a claim is for the DeviceClass {}, which Kueue's `resources.deviceClassMappings` does not list; \
                 map the class to a resource there, and give the ClusterQueue quota of that resource",
                quoted(class)
            ));
        }
        if !request.items_at("selectors").is_empty() {
            take_matching(request, inventory, &mut taken).map_err(fault)?;
        }
        for mapping in rules.of(class) {
            if mapping.sources.is_empty() {
                add(&mut charged, &mapping.name, Quantity::whole(count));
            }
            for source in &mapping.sources {
                let each = match (&source.counter, &source.capacity) {
                    (Some(counter), _) => largest(counter, request, inventory, consumed),
                    (_, Some(capacity)) => largest(capacity, request, inventory, capacity_taken),
                    _ => continue,
                };
                add(&mut charged, &mapping.name, each.map_err(fault)?.times(Quantity::whole(count)));
            }
        }
    }
    Ok(charged)
}

fn too_few(request: &Node, found: u64) -> String {
    format!(
        "asks for {} of the DeviceClass {}, and {found} in the ResourceSlices match; correct its selectors, or give \
         the cluster's DeviceClasses and ResourceSlices",
        count_of(request),
        quoted(class_of(request))
    )
}

const SELECTOR_FAILS: &str =
    "has a selector that fails on some device, as it does on a missing attribute; test for the attribute with `has()`";

/// Kueue's check that the cluster has the devices for one pod, in use or not. No device serves two requests.
fn take_matching(request: &Node, inventory: &mut Inventory, taken: &mut [bool]) -> Result<(), String> {
    let matches = inventory.matching(None, class_of(request), request.items_at("selectors"));
    let (mut found, count) = (0, count_of(request));
    for (is_taken, passes) in taken.iter_mut().zip(matches).filter(|(is_taken, _)| !**is_taken) {
        *is_taken = passes.ok_or(SELECTOR_FAILS)?;
        found += u64::from(*is_taken);
        if found == count {
            return Ok(());
        }
    }
    Err(too_few(request, found))
}

/// The largest charge for one device, among those that the request may get.
fn largest(
    source: &SourceFields,
    request: &Node,
    inventory: &mut Inventory,
    charge: fn(&Device, &str, &Node) -> Option<Quantity>,
) -> Result<Quantity, String> {
    let matches = inventory.matching(Some(&source.device_selector), class_of(request), request.items_at("selectors"));
    let (mut found, mut most) = (0, None);
    for (device, passes) in inventory.devices.iter().zip(matches) {
        if device.driver == source.driver && device.is_in_whole_pool && passes.ok_or(SELECTOR_FAILS)? {
            found += 1;
            most = most.max(charge(device, &source.name, request));
        }
    }
    if found < count_of(request) {
        return Err(too_few(request, found));
    }
    let name = quoted(&source.name);
    most.ok_or_else(|| format!("matches no device that can give it {name}; correct it, or the mapping's `sources`"))
}

fn quantity(node: Option<&Node>) -> Option<Quantity> {
    node?.text()?.parse().ok()
}

fn consumed(device: &Device, counter: &str, _: &Node) -> Option<Quantity> {
    let sets = device.fields.items_at("consumesCounters").iter();
    sets.filter_map(|set| quantity(set.get("counters")?.get(counter)?.get("value"))).max()
}

/// What the request takes of a capacity, rounded up by the device's `requestPolicy`. `None` if the policy refuses it.
fn capacity_taken(device: &Device, name: &str, request: &Node) -> Option<Quantity> {
    let capacity = device.fields.get("capacity")?.get(name)?;
    let asked = request.find("capacity.requests").and_then(|all| all.get(name));
    let asked = quantity(asked.or(capacity.find("requestPolicy.default")).or(capacity.get("value")))?;
    if let values @ [_, ..] = capacity.items_at("requestPolicy.validValues") {
        return values.iter().filter_map(|value| quantity(Some(value))).find(|&value| value >= asked);
    }
    let bound = |key| quantity(capacity.find("requestPolicy.validRange")?.get(key)).map(Quantity::nanos);
    let (least, step) = (bound("min").unwrap_or(0), bound("step").unwrap_or(1).max(1));
    let rounded = least + asked.nanos().saturating_sub(least).next_multiple_of(step);
    bound("max").is_none_or(|most| rounded <= most).then(|| Quantity::from_nanos(rounded))
}
