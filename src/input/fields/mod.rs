//! Jobs, pods and Kubernetes objects as every source writes them, before any name is resolved.

pub mod identity;
pub mod job_kinds;
pub mod origin;
pub mod pod;
pub mod rows;
pub mod topology_request;
pub mod workload;
