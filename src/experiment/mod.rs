//! Many runs to an answer: comparisons, searches for settings, and searches for timings.

mod axis;
mod command_line;
pub mod compare;
pub mod estimate;
pub mod explore;
mod randomness;
mod simulate;
mod study;
pub mod tune;
mod workers;

pub use axis::Axis;
pub use command_line::CommandLine;
pub use simulate::measure;
pub use study::{Study, doubts};
pub use workers::Workers;

use crate::input::limits::Limit;

pub const RUNS: Limit = Limit { most: 200_000, of: "runs" };
