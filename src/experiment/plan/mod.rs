//! Designs the queues for a job log and its nodes.

mod design;
mod flavors;
mod goal;
mod objects;
mod options;
mod planner;
mod quotas;
mod shortlist;
mod teams;

pub use goal::NOBODY_FAR_BEHIND;
pub use planner::{Choice, HIGHER_LOAD, Plan, PlanOptions, Planner};
