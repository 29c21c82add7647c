//! A cluster as it stands at one instant, and what its history shows up to then.

mod objects;
mod observe;
mod past;
mod rewind;
mod state;
pub mod timeline;
mod usage;

pub use observe::{Observed, ObservedWorkload, observe};
pub use past::{Past, PastWork};
pub use usage::QueueUsage;
