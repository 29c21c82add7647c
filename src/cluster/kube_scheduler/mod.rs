//! Kubernetes's scheduler: which waiting pod goes next, and to which node.

pub mod node_filter;
pub mod pinned;
pub mod placement;
pub mod pod_preemption;
pub mod score;
pub mod unplaced;
