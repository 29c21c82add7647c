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

pub use aim::{Aim, Goal};
pub use levers::Lever;
pub use reading::{Effect, Reading, Total};
pub use search::{FRESH_OFFSET, Trial, Tuning};
pub use supply::{PoolSize, PoolSupply, Supply};
pub use tuner::{Advice, Brief, Tuned, Tuner};
