//! From a run's events to answers.

pub mod compare;
pub mod estimate;
pub mod explain;
pub mod findings;
pub mod metrics;
pub mod samples;
mod setup;
mod stage;
pub mod tune;
