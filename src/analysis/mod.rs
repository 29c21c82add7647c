//! From a run's events to answers.

pub mod explain;
pub mod findings;
pub mod samples;
mod setup;
mod stage;
