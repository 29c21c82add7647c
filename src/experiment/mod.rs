//! Answers questions that take many runs: comparisons, forecasts, and searches for settings or timings.

mod axis;
mod command_line;
pub mod compare;
pub mod estimate;
pub mod explore;
pub mod forecast;
mod groups;
mod harm;
mod outcome;
pub mod plan;
mod randomness;
mod range;
mod requirement;
mod simulate;
mod single;
mod study;
mod tolerance;
pub mod tune;
pub mod what_if;
mod workers;
mod workload_groups;

pub use self::outcome::WorkloadOutcome;
pub use self::workload_groups::{WorkloadGroup, WorkloadGroups};
pub use axis::Axis;
pub use command_line::CommandLine;
pub use groups::{GroupDifference, GroupFigures, GroupRun, JUDGED, WHOLE_CLUSTER};
pub use harm::{Harm, Loss};
pub use requirement::{GroupResult, Requirement, RequirementResult};
pub use simulate::{Halted, RunError, RunOutcome, Simulation, measure};
pub use single::{RunAnswer, RunPlan};
pub use study::{BASELINE, Changes, ReportOrigin, Study, Warning, preflight_warnings};
pub use tolerance::Tolerance;
pub use workers::{Workers, in_parallel};

use crate::input::syntax::limits::Limit;

pub const RUNS: Limit = Limit { most: 200_000, of: "runs" };
