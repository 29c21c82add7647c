//! The terms on which a pool has its nodes: how they come, how they go and what they cost.

use super::{Dist, Duration};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PoolTerms {
    pub autoscale: Option<Autoscale>,
    /// From when a node is ready until it is lost.
    pub lifetime: Dist,
    /// In a pool that does not autoscale, from that loss until the node is back.
    pub replace_after: Dist,
    /// Of one node for an hour.
    pub price: Option<f64>,
}

impl PoolTerms {
    /// Of nodes that are simply there.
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
    /// A node that is empty for so long goes.
    pub idle: Duration,
    /// Of one node for waiting pods, or of all nodes for a ProvisioningRequest.
    pub failure_rate: f64,
    /// A ProvisioningRequest that has found no room for so long fails.
    pub request_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeChange {
    /// It begins to boot, and is paid for from now on.
    Ordered,
    /// It takes pods. A node that the autoscaler did not order is paid for from now on.
    Ready,
    /// It never came, and cost nothing.
    Failed,
    Removed,
    Lost,
}
