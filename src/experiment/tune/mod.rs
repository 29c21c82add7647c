//! Searches settings for a goal, within a budget of runs.

mod aim;
mod parse;
mod search;
mod space;
mod tuner;

pub use aim::{Aim, Constraint, Goal, Reading};
pub use search::{FRESH_OFFSET, Trial, Tuning};
pub use tuner::{Brief, Tuned, Tuner};
