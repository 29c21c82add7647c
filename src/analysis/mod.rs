//! From a run's events to answers.

pub mod compare;
pub mod diff;
pub mod estimate;
pub mod expect;
pub mod explain;
pub mod explore;
pub mod findings;
pub mod metrics;
pub mod preflight;
pub mod samples;
mod setup;
pub mod stage;
pub mod tracker;
pub mod tune;
