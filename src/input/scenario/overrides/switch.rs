//! Turns a section of Kueue's Configuration `on` or `off`.

use super::Change;
use crate::input::Diagnostic;
use crate::input::manifest::gates::{UNSCHEDULED_TIMEOUT, default_of};
use crate::input::manifest::{self, Api, release};
use crate::input::scenario::resolve::gates::Gate;
use crate::input::syntax::document::Node;
use crate::input::syntax::values::words;
use crate::model::{AsStr, FairStrategy};

pub const PODS_READY: &str = "waitForPodsReady";
const FAIR_SHARING: &str = "fairSharing";
pub const USAGE_SHARING: &str = "admissionFairSharing";
pub const FAIR_SHARINGS: [&str; 2] = [FAIR_SHARING, USAGE_SHARING];
pub const SWITCHES: [&str; 3] = [PODS_READY, FAIR_SHARING, USAGE_SHARING];

/// Turns on the gate of `unscheduledTimeout` if an override sets that field, and none sets the gate.
pub fn open_unscheduled_gate(document: &mut Node, changes: &[Change]) {
    let sets = |path: [&str; 3]| changes.iter().rfind(|change| change.key.in_scenario() == path);
    if let Some(change) = sets(["kueue", PODS_READY, "unscheduledTimeout"]).filter(|change| !change.value.is_none())
        && sets(["kueue", "featureGates", UNSCHEDULED_TIMEOUT]).is_none()
        && default_of(UNSCHEDULED_TIMEOUT, release::of(document)).is_some()
    {
        *document.entry("kueue").entry("featureGates").entry(UNSCHEDULED_TIMEOUT) = Node::of(&true, change.place());
    }
}

/// Turns a section on or off. Turning a section on keeps its fields, and adds the fields that Kueue requires.
pub fn switch(configuration: &mut Node, section: &str, on: bool) -> Result<(), Diagnostic> {
    let place = configuration.place.clone();
    let gate = Gate::DisableWaitForPodsReady.word();
    match (section, on) {
        (PODS_READY, false) => {
            let gates = configuration.entry("featureGates");
            *gates.entry(gate) = Node::of(&true, &place);
            // Kueue does not start with both gates on, nor with the field and not its gate.
            gates.remove(UNSCHEDULED_TIMEOUT);
            drop(configuration.get_mut(PODS_READY).map(|fields| fields.remove("unscheduledTimeout")));
        }
        (PODS_READY, true) => drop(configuration.get_mut("featureGates").map(|gates| gates.remove(gate))),
        (_, false) => drop(configuration.remove(section)),
        (_, true) => {}
    }
    if !on {
        return Ok(());
    }
    let api = manifest::api_of(configuration)?;
    let fields = configuration.entry(section);
    if fields.is_null() {
        *fields = Node::empty_map(&place);
    }
    if api == Api::V1beta1 && section != USAGE_SHARING {
        *fields.entry("enable") = Node::of(&true, &place);
    }
    let strategies: Vec<_> = words::<FairStrategy>().collect();
    let required = match section {
        FAIR_SHARING => vec![("preemptionStrategies", Node::of(&strategies, &place))],
        USAGE_SHARING => vec![("usageHalfLifeTime", Node::string("168h", &place))],
        _ => Vec::new(),
    };
    for (key, value) in required {
        if fields.get(key).is_none() {
            *fields.entry(key) = value;
        }
    }
    Ok(())
}
