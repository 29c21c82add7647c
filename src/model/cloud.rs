//! The terms on which a pool has its nodes: how they come, how they go and what they cost.

use super::{Dist, Duration};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PoolTerms {
    pub autoscale: Option<Autoscale>,
    /// The time from when a node is ready until it is lost, as a spot node is.
    pub lifetime: Dist,
    /// In a pool that does not autoscale, the time from the end of a node's lifetime until the node is back.
    pub replace_after: Dist,
    /// The price of one node for an hour.
    pub price: Option<f64>,
}

impl PoolTerms {
    /// The terms of a fixed pool: no autoscaling, no lifetime and no price.
    pub const OWNED: PoolTerms = PoolTerms {
        autoscale: None,
        lifetime: Dist::NEVER,
        replace_after: Dist::Fixed(Duration::MINUTE.times(5)),
        price: None,
    };

    pub fn is_spot(&self) -> bool {
        self.lifetime != Dist::NEVER
    }

    pub fn is_random(&self) -> bool {
        let draws = |rules: Autoscale| rules.boot.is_random() || (rules.failure_rate > 0.0 && rules.failure_rate < 1.0);
        self.lifetime.is_random() || self.replace_after.is_random() || self.autoscale.is_some_and(draws)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Autoscale {
    pub min: u32,
    pub max: u32,
    pub boot: Dist,
    /// A node that has been empty for this long is removed.
    pub idle: Duration,
    /// The probability that a scale-up fails. Drawn per node for pending pods, and once for a whole
    /// ProvisioningRequest.
    pub failure_rate: f64,
    /// A ProvisioningRequest that has found no room for so long fails.
    pub request_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeChange {
    /// The node begins to boot, and billing starts.
    Ordered,
    /// The node accepts pods. Billing starts here for a node that the autoscaler did not order.
    Ready,
    /// The node failed to boot, and cost nothing.
    Failed,
    Removed,
    Lost,
}
