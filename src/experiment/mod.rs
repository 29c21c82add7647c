//! Many runs to an answer: comparisons, searches for settings, and searches for timings.

mod axis;
mod command_line;
pub mod compare;
pub mod estimate;
pub mod explore;
mod fate;
pub mod forecast;
mod groups;
mod impact;
mod randomness;
mod range;
mod requirement;
mod roster;
mod simulate;
mod study;
pub mod tune;
mod workers;

pub use axis::Axis;
pub use command_line::CommandLine;
pub use fate::Fate;
pub use groups::{GroupDifference, GroupFigures};
pub use impact::{Count, Impact, Loss, Tolerance};
pub use requirement::{GroupStanding, Requirement, Standing};
pub use roster::{Grouping, Roster};
pub use simulate::{measure, sample};
pub use study::{Changes, Study, doubts};
pub use workers::Workers;

use crate::input::limits::Limit;

pub const RUNS: Limit = Limit { most: 200_000, of: "runs" };
