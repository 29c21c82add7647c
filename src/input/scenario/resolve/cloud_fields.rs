//! Defines a node pool's `autoscale` and `price` as a scenario writes them.

use std::str::FromStr;

use serde::Deserialize;

use crate::input::syntax::document::At;
use crate::input::syntax::duration::{DurationField, Timing};
use crate::input::syntax::values::{Chance, scalar};
use crate::input::{Diagnostic, quoted};

const HIGHEST_PRICE: f64 = 1e12;

/// How a pool grows and shrinks.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AutoscaleFields {
    /// The fewest nodes; 0 by default.
    pub min: Option<At<u32>>,
    /// The most nodes, booting ones included.
    pub max: Option<At<u32>>,
    /// From when a pod finds no node until a new one takes it.
    pub boot: Option<At<Timing>>,
    /// A node that is empty for so long goes; 10m by default.
    pub idle: Option<DurationField>,
    /// The chance that a new node fails to come, or that a ProvisioningRequest for new nodes fails.
    pub failure_rate: Option<Chance>,
    /// A ProvisioningRequest that has found no room for so long fails; 7d by default.
    pub request_timeout: Option<DurationField>,
}

/// The price of one node for an hour. Any currency will do, if all pools use the same.
#[derive(Clone, Copy)]
pub struct Price(pub f64);

scalar!(Price, "the price of one node for an hour, such as 28.5");

impl FromStr for Price {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Price, Diagnostic> {
        let fault = match text.trim().parse::<f64>() {
            Ok(price) if (0.0..=HIGHEST_PRICE).contains(&price) => return Ok(Price(price.abs())),
            Ok(price) if price < 0.0 => "is negative",
            _ => "is not a price",
        };
        Err(Diagnostic::error(format!("{} {fault}", quoted(text)))
            .help("write what one node costs for an hour as a plain number from 0 up, such as 28.5"))
    }
}
