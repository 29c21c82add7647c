//! Reads a real cluster's state at one instant, and its history up to then.

mod fleet;
mod objects;
mod observe;
mod past;
mod rewind;
mod state;
pub mod timeline;
mod usage;

pub use fleet::FleetNames;
pub use observe::{Instant, Observed, ObservedWorkload, observe};
pub use past::{Past, PastWork};
pub use usage::QueueUsage;
