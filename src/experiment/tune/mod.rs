//! Searches settings for a goal, within a budget of runs.

mod objective;
mod paired_run;
mod pairing;
mod runner;
mod search;
mod search_axes;
mod space;
mod supply;
#[cfg(test)]
mod tests;
mod tuner;

pub use self::objective::{Goal, Objective};
pub use self::paired_run::{Effect, PairedRun, TOTALS, flat, mean_total, of_main};
pub use self::search_axes::SearchKind;
pub use pairing::{Pairing, TuneRun};
pub use search::{FRESH_OFFSET, Point, Search, SearchGrid, Trial, Tuning};
pub use supply::{PoolSize, PoolSupply, Supply};
pub use tuner::{TuneOptions, Tuned, Tuner};
