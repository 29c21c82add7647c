//! Kueue's reconcilers, one a file.
//!
//! Each has a `due` function that reads the stored status and gives the one next write. It is asked
//! when the status changes, to name the delay, and again when that delay is over.

mod job;
mod node;
mod provisioning;
mod workload;

pub use self::job::JobReconciler;
pub use self::node::{NodeController, node_deleted};
pub use self::provisioning::ProvisioningController;
pub use self::workload::WorkloadController;
