//! Reads the Configuration's `deviceClassMappings`, and checks them as Kueue does (`pkg/config/validation.go`).

use serde::Deserialize;

use crate::input::scenario::resolve::gates::{FeatureGates, Gate};
use crate::input::scenario::resolve::rejected;
use crate::input::syntax::document::{At, Node};
use crate::input::{Diagnostic, quoted};
use crate::model::AsStr;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeviceClassMapping {
    /// The resource under which the devices take quota.
    pub name: String,
    pub device_class_names: Vec<String>,
    /// What to charge in place of the number of devices.
    #[serde(default)]
    pub sources: Vec<ChargeSource>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChargeSource {
    /// A counter that each device consumes.
    pub counter: Option<SourceFields>,
    /// A capacity of each device, of which a claim may ask for a part.
    pub capacity: Option<SourceFields>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SourceFields {
    pub name: String,
    pub driver: String,
    #[cfg_attr(test, schemars(with = "serde_json::Value"))]
    pub device_selector: Node,
}

/// What the Configuration says of devices.
#[derive(Default)]
pub struct DeviceRules {
    mappings: Vec<At<DeviceClassMapping>>,
    pub charges_claims: bool,
    pub charges_extended_resources: bool,
    /// Whether a workload with a claim stays out of its queue while claims are not charged.
    pub refuses_claims: bool,
}

impl DeviceRules {
    pub fn new(mappings: Vec<At<DeviceClassMapping>>, gates: &FeatureGates) -> Result<DeviceRules, Diagnostic> {
        for (position, mapping) in mappings.iter().enumerate() {
            check(mapping, &mappings[..position], gates)?;
        }
        let charges_claims = gates.is_on_since(Gate::KueueDraIntegration, 18);
        Ok(DeviceRules {
            mappings,
            charges_claims,
            charges_extended_resources: charges_claims
                && gates.is_on_since(Gate::KueueDraIntegrationExtendedResource, 19),
            refuses_claims: gates.is_on_since(Gate::KueueDraRejectWorkloadsWhenDraDisabled, 18),
        })
    }

    /// The mappings that list the class. Only mappings of different counters can share a class.
    pub fn of(&self, class: &str) -> impl Iterator<Item = &DeviceClassMapping> {
        let mappings = self.mappings.iter().map(|mapping| &mapping.value);
        mappings.filter(move |mapping| mapping.device_class_names.iter().any(|each| each == class))
    }
}

fn counter(mapping: &DeviceClassMapping) -> Option<&str> {
    mapping.sources.iter().find_map(|source| Some(source.counter.as_ref()?.name.as_str()))
}

fn check(
    mapping: &At<DeviceClassMapping>,
    earlier: &[At<DeviceClassMapping>],
    gates: &FeatureGates,
) -> Result<(), Diagnostic> {
    let refuse = |why: String, fix: &str| {
        Err(rejected(&mapping.place, format!("the mapping {} {why}", quoted(&mapping.name))).help(fix))
    };
    if mapping.device_class_names.is_empty() {
        return refuse("has no DeviceClass".into(), "list one under `deviceClassNames`");
    }
    for other in earlier {
        if other.name == mapping.name {
            return refuse("is given twice".into(), "list all its classes in one");
        }
        let counts_apart = counter(mapping).zip(counter(other)).is_some_and(|(own, other)| own != other);
        let shared = mapping.device_class_names.iter().find(|class| other.device_class_names.contains(class));
        if let Some(class) = shared.filter(|_| !counts_apart) {
            let why = format!("has the DeviceClass {}, which {} has already", quoted(class), quoted(&other.name));
            return refuse(why, "keep the class in one of them");
        }
    }
    for source in &mapping.sources {
        let gate = match (&source.counter, &source.capacity) {
            (Some(_), None) => Gate::KueueDraIntegrationPartitionableDevices,
            (None, Some(_)) if counter(mapping).is_none() => Gate::KueueDraIntegrationConsumableCapacity,
            _ => {
                return refuse(
                    "has sources of both kinds, or of none".into(),
                    "give each a `counter`, or each a `capacity`",
                );
            }
        };
        if !gates.is_on(gate) {
            return refuse(format!("has a source that needs the gate {}", gate.word()), "turn it on in `featureGates`");
        }
    }
    Ok(())
}
