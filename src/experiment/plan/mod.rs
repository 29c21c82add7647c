//! Designs the queues for a job log and its nodes.

mod design;
mod flavors;
mod objects;
mod planner;
mod quotas;
mod shortlist;
mod teams;

pub use planner::{Choice, HIGHER_LOAD, Plan, PlanOptions, Planner};
