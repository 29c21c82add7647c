//! Searches settings for a goal, within a budget of runs.

mod aim;
mod search;

pub use aim::{Aim, Constraint, Goal, Reading};
pub use search::{FRESH_OFFSET, Job, Point, Search, Trial, Tuning};
