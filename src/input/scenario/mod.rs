//! Turns a scenario file and the command line into a resolved scenario.
//!
//! `source` reads the files once. For each variant, `assemble` makes one document of them with the `overrides`
//! applied, and `resolve` turns that into the values of `model`.

pub mod assemble;
pub mod branch;
pub mod check;
pub mod difference;
pub mod edits;
pub mod files;
pub mod job_list;
pub mod lookup;
pub mod overrides;
pub mod present;
pub mod redesign;
pub mod resolve;
pub mod source;
mod swap;
mod workers;
