//! Searches settings for a goal, within a budget of runs.

mod aim;
mod levers;
mod reading;
mod runner;
mod search;
mod space;
mod supply;
#[cfg(test)]
mod tests;
mod tuner;

pub use aim::{Goal, Objective};
pub use levers::SearchKind;
pub use reading::{Effect, PairedRun, Total};
pub use search::{FRESH_OFFSET, Trial, Tuning};
pub use supply::{PoolSize, PoolSupply, Supply};
pub use tuner::{Advice, TuneOptions, Tuned, Tuner};
