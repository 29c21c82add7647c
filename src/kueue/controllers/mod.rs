//! Kueue's reconcilers, one in each file.
//!
//! The Job, workload and provisioning reconcilers each have a `due` function that reads the stored status and gives the
//! next write. `due` is called when the status changes, to choose the delay, and again when that delay is over.

mod job;
mod node;
mod provisioning;
mod workload;

pub use self::job::JobReconciler;
pub use self::node::{NodeController, node_deleted, node_tainted};
pub use self::provisioning::ProvisioningController;
pub use self::workload::WorkloadController;
