//! Reads a pod set's topology request from a scenario, a Workload, or a pod template's annotations.

use std::fmt;
use std::str::FromStr;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::input::syntax::document::{Node, parse_value};
use crate::input::syntax::suggest;
use crate::input::syntax::values::scalar;
use crate::input::{Diagnostic, quoted};

/// As in a Workload's pod set. Give at most one of `required`, `preferred` and `unconstrained`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct TopologyRequestFields {
    /// All pods must share one domain of the level with this node label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<String>,
    /// As `required`; failing that, the level above is tried, and in the end the pods are spread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred: Option<String>,
    /// The pods may go anywhere, and fill the gaps that others leave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconstrained: Option<bool>,
    /// Two pod sets of one group, a leader and its workers, are placed together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_group_name: Option<String>,
    /// Each slice of `podSetSliceSize` pods must share one domain of this level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_slice_required_topology: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_slice_size: Option<u32>,
    /// Up to three layers of slices, from the outermost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub podset_slice_required_topology_constraints: Vec<SliceFields>,
    /// Has no effect here: it tells which pod goes to which of the chosen nodes.
    #[serde(skip_serializing)]
    pub pod_index_label: Option<String>,
    /// Has no effect here.
    #[serde(skip_serializing)]
    pub sub_group_index_label: Option<String>,
    /// Has no effect here.
    #[serde(skip_serializing)]
    pub sub_group_count: Option<i32>,
}

/// Each slice of so many pods must share one domain of that level.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SliceFields {
    pub topology: String,
    pub size: u32,
}

impl TopologyRequestFields {
    /// Drops the fields that have no effect on the simulation. `None` if no field is left.
    pub fn essentials(self) -> Option<Box<Self>> {
        let request = Self { pod_index_label: None, sub_group_index_label: None, sub_group_count: None, ..self };
        (request != Self::default()).then(|| Box::new(request))
    }

    /// Reads the request from the `metadata.annotations` of a pod template.
    pub fn of_template(template: &Node) -> Result<Option<Box<Self>>, Diagnostic> {
        let annotation =
            |name: &str| template.find("metadata.annotations")?.get(&format!("kueue.x-k8s.io/podset-{name}"));
        let text = |name| annotation(name).map(Node::read::<String>).transpose();
        let request = TopologyRequestFields {
            required: text("required-topology")?,
            preferred: text("preferred-topology")?,
            unconstrained: annotation("unconstrained-topology").map(switch).transpose()?,
            pod_set_group_name: text("group-name")?,
            pod_set_slice_required_topology: text("slice-required-topology")?,
            pod_set_slice_size: annotation("slice-size").map(Node::read).transpose()?,
            podset_slice_required_topology_constraints: annotation("slice-required-topology-constraints")
                .map_or(Ok(Vec::new()), layers)?,
            ..Self::default()
        };
        Ok(request.essentials())
    }
}

/// An entry of the scenario's `topologyRequests`: how to rewrite the request of each pod set in a queue.
pub enum Replacement {
    /// A request that names a level gets it as `required`.
    Required,
    Preferred,
    Unconstrained,
    Whole(TopologyRequestFields),
}

impl Replacement {
    pub fn of(node: &Node) -> Result<Replacement, Diagnostic> {
        match node.text() {
            None => node.read().map(Replacement::Whole),
            Some("required") => Ok(Replacement::Required),
            Some("preferred") => Ok(Replacement::Preferred),
            Some("unconstrained") => Ok(Replacement::Unconstrained),
            Some(other) => {
                Err(suggest::unknown("request", other, ["required", "preferred", "unconstrained"]).at(&node.place))
            }
        }
    }

    /// Rewrites a pod set's `own` request. `podSetGroupName` is kept, so that a leader stays with its workers.
    pub fn in_place_of(&self, own: TopologyRequestFields) -> TopologyRequestFields {
        let level = own.required.clone().or(own.preferred.clone());
        match self {
            Replacement::Required => TopologyRequestFields { required: level, preferred: None, ..own },
            Replacement::Preferred => TopologyRequestFields { required: None, preferred: level, ..own },
            Replacement::Unconstrained if level.is_none() => own,
            Replacement::Unconstrained => {
                TopologyRequestFields { required: None, preferred: None, unconstrained: Some(true), ..own }
            }
            Replacement::Whole(whole) => {
                TopologyRequestFields { pod_set_group_name: own.pod_set_group_name, ..whole.clone() }
            }
        }
    }
}

/// Reads a boolean annotation, in any of the spellings that Kueue accepts.
fn switch(annotation: &Node) -> Result<bool, Diagnostic> {
    match annotation.text().unwrap_or_default() {
        "true" | "True" | "TRUE" | "t" | "T" | "1" => Ok(true),
        "false" | "False" | "FALSE" | "f" | "F" | "0" => Ok(false),
        other => Err(annotation.error(format!("{} is neither true nor false", quoted(other))).help("write \"true\"")),
    }
}

fn layers(annotation: &Node) -> Result<Vec<SliceFields>, Diagnostic> {
    let text = annotation.text().unwrap_or_default();
    let layers = match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => parse_value(text, &annotation.place).and_then(|list| list.read()),
        Err(_) => Err(annotation.error("this is not valid JSON")),
    };
    let help = r#"write it like '[{"topology": "example.com/rack", "size": 4}]'"#;
    layers.map_err(|error| error.about("the layers of slices cannot be read").help(help))
}

/// How many times as long work takes. The `f64` is stored as bits, so that the type can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlowdownFactor(u64);

scalar!(SlowdownFactor, "a factor of 1 or more, such as 1.25", Serialize);

impl SlowdownFactor {
    const MOST: f64 = 1000.0;

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl FromStr for SlowdownFactor {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<SlowdownFactor, Diagnostic> {
        let factor = text.trim().parse().ok().filter(|factor| (1.0..=SlowdownFactor::MOST).contains(factor));
        factor.map(|factor: f64| SlowdownFactor(factor.to_bits())).ok_or_else(|| {
            Diagnostic::error(format!("{} is not a slowdown", quoted(text))).help(format!(
                "write a factor from 1 to {}: 1.25 makes the work take a quarter longer",
                SlowdownFactor::MOST
            ))
        })
    }
}

impl fmt::Display for SlowdownFactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
