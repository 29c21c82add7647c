//! Turns one run's events into figures, findings and explanations.

mod conditions;
pub mod diff;
pub mod expect;
pub mod explain;
pub mod findings;
pub mod metrics;
pub mod preflight;
mod preflight_of_fleet;
pub mod samples;
pub mod setup;
mod slices;
pub mod stage;
pub mod tracker;
