//! How much of a quota was used.

use serde::{Deserialize, Serialize};

use crate::model::OfResource;

/// One resource over a stretch of time, in its own unit (cores, bytes, devices) times seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub quota: f64,
    /// Some of the quota has no limit, and is left out of `quota`.
    pub unlimited: bool,
    pub ready: f64,
    pub not_ready: f64,
    pub lost: f64,
    /// Over the span of the arrivals, whatever the stretch; `None` where they all come at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub utilization_arrivals: Option<f64>,
    /// Of the whole cluster only.
    #[serde(default)]
    pub stranded: f64,
}

impl Usage {
    /// Ready pods over nominal quota.
    pub fn utilization(&self) -> Option<f64> {
        (self.quota > 0.0 && !self.unlimited).then(|| self.ready / self.quota)
    }

    pub fn figure(&self, figure: OfResource) -> Option<f64> {
        match figure {
            OfResource::Utilization => self.utilization(),
            OfResource::HeldNotReady => Some(self.not_ready),
            OfResource::WorkLost => Some(self.lost),
            // Only a comparison has a window, and so a tail.
            OfResource::HeldInTail => None,
            OfResource::UtilizationArrivals => self.utilization_arrivals,
            OfResource::Stranded => Some(self.stranded),
        }
    }

    /// Whether there was any quota or any use.
    pub fn is_relevant(&self) -> bool {
        *self != Usage::default()
    }
}
