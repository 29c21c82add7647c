//! Turns a pod's requests into a size that a `FitTree` can index, and back.

use super::{DIMENSIONS, FitSize};
use crate::model::{Amount, ResourceId, Resources};

/// The first `DIMENSIONS` resources of a request, and their amounts. Without the rest, the request is only smaller.
pub fn split_request(requests: &Resources) -> (Vec<ResourceId>, FitSize) {
    let resources = requests.iter().take(DIMENSIONS).map(|&(resource, _)| resource).collect();
    (resources, std::array::from_fn(|d| requests.get(d).map_or(0, |(_, amount)| amount.0)))
}

pub fn join_request(resources: &[ResourceId], size: &FitSize) -> Resources {
    resources.iter().copied().zip(size.map(Amount)).collect()
}
