//! Defines the fields of jobs, pods and Kubernetes objects that all readers share, before any name is resolved.

pub mod identity;
pub mod job_kinds;
pub mod origin;
pub mod pod;
pub mod rows;
pub mod timeouts;
pub mod topology_request;
pub mod workload;
