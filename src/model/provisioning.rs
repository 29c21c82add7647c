//! The configuration of ProvisioningRequests, and the states that a request can reach.

use super::{Backoff, Duration, PodSet, ResourceId, Symbol, worded};

/// Who sets the state of an AdmissionCheck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckController {
    /// Kueue's provisioning controller, using the ProvisioningRequestConfig of this name.
    Provisioning {
        config: Symbol,
    },
    /// MultiKueue's controller, using the MultiKueueConfig of this name. Only a manager with workers has it.
    MultiKueue {
        config: Symbol,
    },
    Other,
}

/// A ProvisioningRequestConfig.
#[derive(Clone, Debug, PartialEq)]
pub struct RequestConfig {
    /// False for the provisioning class that only checks whether there is capacity.
    pub adds_nodes: bool,
    /// Empty means that every resource is managed.
    pub managed_resources: Vec<ResourceId>,
    pub backoff_limit: u32,
    pub backoff: Backoff,
}

impl RequestConfig {
    pub const DEFAULT: RequestConfig = RequestConfig {
        adds_nodes: true,
        managed_resources: Vec::new(),
        backoff_limit: 3,
        backoff: Backoff { base: Duration::MINUTE, factor: 2.0, max: Duration::MINUTE.times(30) },
    };

    /// Whether a ProvisioningRequest includes this pod set.
    pub fn manages(&self, set: &PodSet) -> bool {
        self.managed_resources.is_empty()
            || set.requests.iter().any(|(resource, _)| self.managed_resources.contains(resource))
    }
}

worded! {
    /// The latest condition of a ProvisioningRequest.
    RequestState {
        Created = "Created",
        Provisioned = "Provisioned",
        Failed = "Failed",
        BookingExpired = "BookingExpired",
        CapacityRevoked = "CapacityRevoked",
    }
}
